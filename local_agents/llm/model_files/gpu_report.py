"""What `doctor --report` adds to a diagnosis: the build, the memory, and agreement with the CPU."""

import platform
import re
from collections.abc import Callable
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from local_agents.errors import LocalAgentsError
from local_agents.llm.backends.llama_cpp.engine import Engine
from local_agents.llm.model import Model
from local_agents.llm.model_files.doctor import Diagnosis
from local_agents.llm.model_files.hardware import GB, survey
from local_agents.llm.model_files.profiles import Profile
from local_agents.llm.trial_calls import AGREEMENT, largest_gap

_ADDRESS = re.compile(r'https?://[^\s"]+')
_FOLDERS = re.compile(r'(?<![\w/])~?/(?:[^/"]+/)+')


def examine_device(found: Diagnosis, open_model: Callable[[str, Profile], Model]) -> dict[str, Any]:
    """Adds to the diagnosis's problems. Each model is loaded alone, and then once more on the CPU."""
    report: dict[str, Any] = {
        "local_agents": version("local-agents"),
        "system": platform.platform(),
        "python": platform.python_version(),
        "cards": [asdict(card) for card in survey().cards],
        "build": None,
        "memory": {},
        "log_odds_from_cpu": {},
    }
    if not found.models:
        return report
    from local_agents.llm.backends.llama_cpp.devices import build_features

    report["build"] = build_features()
    for name in found.models:
        try:
            if not isinstance(engine := open_model(name, found.profile), Engine):
                continue
            report["memory"][name] = {"least_gb": engine.footprint().least_bytes() / GB}
            if not found.uses_gpu:
                continue
            report["memory"][name]["taken_gb"] = _taken_bytes(engine) / GB
            on_cpu = open_model(name, found.profile.model_copy(update={"gpu": False, "exact": True}))
            report["log_odds_from_cpu"][name] = gap = largest_gap(engine, on_cpu)
            engine.unload()
            if not gap <= AGREEMENT:
                found.problems.append(
                    f"The scores of {name} on the GPU are up to {gap:.2f} from the CPU's in log-odds. "
                    f"Rounding should stay under {AGREEMENT}: send us this report."
                )
        except LocalAgentsError as error:
            found.problems.append(str(error))
    return report


def without_paths(text: str) -> str:
    """A report is sent to strangers, so of a path or a server's address it keeps the last part at most."""
    return _FOLDERS.sub("", _ADDRESS.sub("the server", text))


def _taken_bytes(engine: Engine) -> int:
    from local_agents.llm.backends.llama_cpp.devices import usable_gpus

    before = sum(gpu.free_bytes for gpu in usable_gpus())
    engine.load()
    return before - sum(gpu.free_bytes for gpu in usable_gpus())
