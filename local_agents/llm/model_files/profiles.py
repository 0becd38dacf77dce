"""The pairs of models that suit each kind of machine, and the settings that choose among them."""

import os
from datetime import date
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from local_agents.config import Frozen
from local_agents.errors import BadInputError
from local_agents.llm.backends.llama_cpp.placement import CONTEXT
from local_agents.llm.model_files.catalogue import training_cutoff
from local_agents.llm.model_files.hardware import is_apple_silicon, survey

ON_SERVER = "server:"
_PARALLEL, _TIMEOUT = 8, 300
_STORIES_ON_A_CPU = 20


class Profile(Frozen):
    """Two models and where they run. With `exact`, a reply does not depend on the rest of its batch."""

    name: str
    quick: str
    deep: str
    gpu: bool = False
    exact: bool = False
    context: int = CONTEXT
    server: str | None = None
    parallel: int = _PARALLEL
    timeout: float = _TIMEOUT

    @property
    def stories(self) -> int:
        """How many an analyst skims by default, with 0 for all."""
        return _STORIES_ON_A_CPU if self.name.startswith("cpu") else 0

    @property
    def models(self) -> list[str]:
        """The quick one and the deep one, or just one if it is both."""
        return list(dict.fromkeys((self.quick, self.deep)))

    @property
    def on_engine(self) -> list[str]:
        """The models that the built-in engine runs."""
        return [name for name in self.models if not name.startswith(ON_SERVER)]

    @property
    def idle_server_notice(self) -> str | None:
        if self.server and self.on_engine == self.models:
            return "models.server is not used, since neither model is named as in server:NAME."
        return None


CPU = Profile(name="cpu", quick="smollm2-135m", deep="smollm2-360m", exact=True)
# Each with the least GPU memory, in GiB, for which it is the default. Cards report a little under their
# size, or 6% under with ECC; a Mac lends its GPU two thirds or three quarters of its memory.
# Each pair stays on its GPU beside a desktop of 1 GiB, gpu-24gb by keeping some experts in host memory.
FOR_CARDS = {
    7.4: Profile(name="gpu-8gb", quick="qwen3-1.7b", deep="qwen3-4b", gpu=True),
    10.8: Profile(name="gpu-12gb", quick="qwen3-4b", deep="qwen3-8b", gpu=True),
    14.9: Profile(name="gpu-16gb", quick="qwen3-4b", deep="qwen3-14b", gpu=True),
    22.4: Profile(name="gpu-24gb", quick="qwen3-4b", deep="qwen3-30b-a3b", gpu=True),
    44.0: Profile(name="gpu-48gb", quick="qwen3-30b-a3b", deep="qwen3.5-27b", gpu=True),
}
# A Mac reads prompts slowly for its memory, so its larger pairs have few active weights.
FOR_MACS = {
    10.6: Profile(name="mac-16gb", quick="qwen3-1.7b", deep="qwen3-4b", gpu=True),
    15.9: Profile(name="mac-24gb", quick="qwen3-4b", deep="qwen3-8b", gpu=True),
    21.3: Profile(name="mac-32gb", quick="qwen3-4b", deep="gpt-oss-20b", gpu=True),
    26.9: Profile(name="mac-36gb", quick="qwen3-4b", deep="qwen3-30b-a3b", gpu=True),
}
_CPU_3B = Profile(name="cpu-3b", quick="smollm2-360m", deep="smollm3-3b", exact=True)
PROFILES = {profile.name: profile for profile in (CPU, _CPU_3B, *FOR_CARDS.values(), *FOR_MACS.values())}


def _optional(description: str, **bounds: Any) -> Any:
    """Unless it is set it is left out of a dump, which names a study's folder and its uses of a holdout."""
    return Field(default=None, description=description, exclude_if=lambda value: value is None, **bounds)


class ModelSettings(Frozen):
    profile: str | None = Field(
        default=None, description="a named pair of models; unset, it follows the hardware"
    )
    quick: str | None = Field(
        default=None,
        min_length=1,
        description="the quick model: a name, GGUF path, `OWNER/REPO:QUANT` or `server:NAME`",
    )
    deep: str | None = Field(default=None, min_length=1, description="the deep model, named the same way")
    exact: bool = Field(default=True, description="make replies on a CPU repeat bit for bit")
    training_cutoff: date | None = Field(
        default=None, description="the later of the two models' training cut-off dates"
    )
    context: int | None = _optional(f"maximum tokens in a call; unset, {CONTEXT:,}", ge=512, le=262_144)
    server: str | None = _optional("the address of Ollama or an OpenAI-compatible server")
    parallel: int | None = _optional(f"concurrent requests to the server; unset, {_PARALLEL}", ge=1, le=512)
    timeout: float | None = _optional(f"seconds to wait for the server; unset, {_TIMEOUT}", gt=0, le=86_400)

    @field_validator("server")
    @classmethod
    def _plain_address(cls, address: str | None) -> str | None:
        """Settings are recorded, so an address may hold no secret, and a refusal does not repeat it."""
        if address is None:
            return None
        parts = urlsplit(address)
        if "@" in address or parts.query or parts.fragment:
            raise BadInputError(
                "models.server may hold no password or query, as settings are recorded. Give the address "
                "alone, and put the key in LOCAL_AGENTS_API_KEY."
            )
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("Give an address such as http://127.0.0.1:11434")
        return address


def cpu_only() -> bool:
    return os.environ.get("LOCAL_AGENTS_DEVICE") == "cpu"


def choose_profile(settings: ModelSettings) -> Profile:
    """The named profile, or the largest that fits this machine, with the settings' own models put in."""
    if settings.profile is None:
        profile = CPU if cpu_only() else _largest_that_fits(survey().memory_gb)
    elif settings.profile in PROFILES:
        profile = PROFILES[settings.profile]
    else:
        raise BadInputError(f"There is no profile {settings.profile!r}. Use one of: {', '.join(PROFILES)}.")
    gpu = profile.gpu and not cpu_only()
    own = settings.model_dump(exclude={"profile", "training_cutoff"}, exclude_none=True)
    return profile.model_copy(update={**own, "gpu": gpu, "exact": settings.exact and not gpu})


def why_cpu(settings: ModelSettings) -> str:
    """For settings whose profile runs on the CPU."""
    if cpu_only():
        return "LOCAL_AGENTS_DEVICE=cpu keeps the models off any GPU."
    found = survey()
    if not found.cards:
        return found.why_none
    if (fitting := _largest_that_fits(found.memory_gb)).gpu:
        return f"models.profile={settings.profile} leaves the GPU idle. {fitting.name} would use it."
    least, smallest = min(_for_this_machine().items())
    return (
        f"The GPU has {found.memory_gb:.1f} GiB, and {smallest.name} is for {least} or more. To use it all "
        f"the same, with the two models taking turns, add --set models.profile={smallest.name}."
    )


def small_model_notice(profile: Profile) -> str | None:
    small = [name for name in (CPU.quick, CPU.deep) if name in (profile.quick, profile.deep)]
    if not small:
        return None
    return f"These models ({', '.join(small)}) show the machinery and are too small to judge a market."


def contamination_warning(settings: ModelSettings, first: date) -> str | None:
    """For a window of real data that starts on `first`: whether the models may have read of it."""
    profile, risk = choose_profile(settings), "may remember what followed; masking names only blunts that."
    stated = {
        name: (training_cutoff(name), settings.training_cutoff) for name in (profile.quick, profile.deep)
    }
    cutoffs = {name: max(filter(None, days), default=None) for name, days in stated.items()}
    if unknown := [name for name, cutoff in cutoffs.items() if cutoff is None]:
        return f"No training cut-off is known for {' or '.join(unknown)}, so the desk {risk}"
    latest = max(filter(None, cutoffs.values()))
    return (
        f"The window starts before the training cut-off of {latest}, so the desk {risk}"
        if first <= latest
        else None
    )


def _for_this_machine() -> dict[float, Profile]:
    return FOR_MACS if is_apple_silicon() else FOR_CARDS


def _largest_that_fits(memory_gb: float) -> Profile:
    return [CPU, *(each for least, each in _for_this_machine().items() if least <= memory_gb)][-1]
