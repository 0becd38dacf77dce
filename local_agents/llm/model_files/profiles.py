"""The models that can be pulled by name, and the pairs of them that fit each kind of machine."""

import os
from datetime import date

from pydantic import Field

from local_agents.config import Frozen
from local_agents.errors import BadInputError
from local_agents.llm.backends.llama_cpp.placement import BUFFER_BYTES, LEAST_CELLS, f16_kv_bytes
from local_agents.llm.model_files.hardware import GB, gpu_memory_gb


class CatalogueEntry(Frozen):
    repository: str
    gguf_file: str | None = None  # None: the repository holds safetensors, which are converted to Q8_0
    size: int  # of the GGUF file in bytes, rounded up
    kv_bytes_per_token: int
    training_cutoff: date | None = None  # only as its makers state it; none was found for the models below


CATALOGUE = {
    "smollm2-135m": CatalogueEntry(
        repository="HuggingFaceTB/SmolLM2-135M-Instruct",
        size=145_000_000,
        kv_bytes_per_token=f16_kv_bytes(layers=30, kv_heads=3, head_size=64),
    ),
    "smollm2-360m": CatalogueEntry(
        repository="HuggingFaceTB/SmolLM2-360M-Instruct",
        size=387_000_000,
        kv_bytes_per_token=f16_kv_bytes(layers=32, kv_heads=5, head_size=64),
    ),
    "smollm2-1.7b": CatalogueEntry(
        repository="HuggingFaceTB/SmolLM2-1.7B-Instruct",
        size=1_830_000_000,
        kv_bytes_per_token=f16_kv_bytes(layers=24, kv_heads=32, head_size=64),
    ),
    "qwen3-4b": CatalogueEntry(
        repository="unsloth/Qwen3-4B-Instruct-2507-GGUF",
        gguf_file="Qwen3-4B-Instruct-2507-Q4_K_M.gguf",
        size=2_500_000_000,
        kv_bytes_per_token=f16_kv_bytes(layers=36, kv_heads=8, head_size=128),
    ),
    "qwen3-8b": CatalogueEntry(
        repository="unsloth/Qwen3-8B-GGUF",
        gguf_file="Qwen3-8B-Q4_K_M.gguf",
        size=5_100_000_000,
        kv_bytes_per_token=f16_kv_bytes(layers=36, kv_heads=8, head_size=128),
    ),
    "qwen3-30b-a3b": CatalogueEntry(
        repository="unsloth/Qwen3-30B-A3B-Instruct-2507-GGUF",
        gguf_file="Qwen3-30B-A3B-Instruct-2507-Q4_K_M.gguf",
        size=18_600_000_000,
        kv_bytes_per_token=f16_kv_bytes(layers=48, kv_heads=4, head_size=128),
    ),
}


class Profile(Frozen):
    """Two models and where they run. With `exact`, a reply does not depend on the rest of its batch."""

    name: str
    quick: str
    deep: str
    gpu: bool = False
    exact: bool = False


CPU = Profile(name="cpu", quick="smollm2-135m", deep="smollm2-360m", exact=True)
PROFILES = {
    profile.name: profile
    for profile in (
        CPU,
        Profile(name="gpu-12gb", quick="qwen3-4b", deep="qwen3-8b", gpu=True),
        Profile(name="gpu-24gb", quick="qwen3-4b", deep="qwen3-30b-a3b", gpu=True),
    )
}


class ModelSettings(Frozen):
    profile: str | None = Field(default=None, description="a named pair; by default it follows the hardware")
    quick: str | None = Field(default=None, min_length=1, description="a name or a GGUF path")
    deep: str | None = Field(default=None, min_length=1, description="a name or a GGUF path")
    exact: bool = Field(default=True, description="on a CPU, repeat bit for bit; a GPU never does")
    training_cutoff: date | None = Field(
        default=None, description="the later of the pair's, where the catalogue has none"
    )


def memory_needed_gb(profile: Profile) -> float:
    """Weights, the least KV memory and buffers of a profile whose two models are in the catalogue."""
    models = (CATALOGUE[profile.quick], CATALOGUE[profile.deep])
    return sum(model.size + LEAST_CELLS * model.kv_bytes_per_token + BUFFER_BYTES for model in models) / GB


def choose_profile(settings: ModelSettings) -> Profile:
    """The named profile, or the largest that fits this machine, with the settings' own models put in."""
    cpu_only = os.environ.get("LOCAL_AGENTS_DEVICE") == "cpu"
    if settings.profile is None:
        profile = CPU if cpu_only else _largest_that_fits(gpu_memory_gb())
    elif settings.profile in PROFILES:
        profile = PROFILES[settings.profile]
    else:
        raise BadInputError(f"There is no profile {settings.profile!r}. Use one of: {', '.join(PROFILES)}.")
    gpu = profile.gpu and not cpu_only
    return profile.model_copy(
        update={
            "quick": settings.quick or profile.quick,
            "deep": settings.deep or profile.deep,
            "gpu": gpu,
            "exact": settings.exact and not gpu,
        }
    )


def small_model_notice(profile: Profile) -> str | None:
    small = [name for name in (CPU.quick, CPU.deep) if name in (profile.quick, profile.deep)]
    if not small:
        return None
    return f"These models ({', '.join(small)}) show the machinery and are too small to judge a market."


def contamination_warning(settings: ModelSettings, first: date) -> str | None:
    """For a window of real data that starts on `first`: whether the models may have read of it."""
    profile, risk = choose_profile(settings), "may remember what followed; masking names only blunts that."
    cutoffs = {
        name: (CATALOGUE[name].training_cutoff if name in CATALOGUE else None) or settings.training_cutoff
        for name in (profile.quick, profile.deep)
    }
    if unknown := [name for name, cutoff in cutoffs.items() if cutoff is None]:
        return f"No training cut-off is known for {' or '.join(unknown)}, so the desk {risk}"
    latest = max(filter(None, cutoffs.values()))
    return (
        f"The window starts before the training cut-off of {latest}, so the desk {risk}"
        if first <= latest
        else None
    )


def _largest_that_fits(memory_gb: float) -> Profile:
    fitting = [each for each in PROFILES.values() if each.gpu and memory_needed_gb(each) <= memory_gb]
    return max(fitting, key=memory_needed_gb, default=CPU)
