"""Checks whether llama.cpp uses this machine's GPU, and whether the chosen models are ready to run."""

import os
from dataclasses import dataclass, field
from importlib.metadata import version

from local_agents.errors import BadInputError
from local_agents.llm.backends.llama_cpp.placement import Placement, on_cpu, on_gpu
from local_agents.llm.model_files.hardware import GB, gpu_memory_gb, is_apple_silicon
from local_agents.llm.model_files.library import ModelLibrary
from local_agents.llm.model_files.profiles import (
    PROFILES,
    ModelSettings,
    Profile,
    choose_profile,
    memory_needed_gb,
)


@dataclass
class Diagnosis:
    """Each of `problems` and `notes` names a cause and its cure. Only a problem stops the desk's work."""

    profile: Profile
    llama_cpp_python: str
    uses_gpu: bool = False
    gpus: list[dict[str, str | float]] = field(default_factory=list)
    models: dict[str, Placement] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def diagnose(library: ModelLibrary, settings: ModelSettings) -> Diagnosis:
    found = Diagnosis(choose_profile(settings), version("llama-cpp-python"))
    try:
        from local_agents.llm.backends.llama_cpp.devices import usable_gpus
    except (OSError, RuntimeError) as error:
        found.problems.append(f"llama.cpp does not load ({error}). Check the GPU's driver, or {_rebuild()}")
        return found
    gpus = usable_gpus()
    found.gpus = [
        {"name": gpu.name, "free_gb": gpu.free_bytes / GB, "total_gb": gpu.total_bytes / GB} for gpu in gpus
    ]
    found.uses_gpu = found.profile.gpu and bool(gpus)
    _check_gpu(found)
    _check_models(found, library, sum(gpu.free_bytes for gpu in gpus))
    return found


def _check_gpu(found: Diagnosis) -> None:
    visible = gpu_memory_gb()
    if os.environ.get("LOCAL_AGENTS_DEVICE") == "cpu":
        found.notes.append("LOCAL_AGENTS_DEVICE=cpu keeps the models off any GPU.")
    elif visible and not found.gpus:
        found.problems.append(
            f"A GPU is visible, but this build of llama.cpp cannot use it. To mend it, {_rebuild()}"
        )
    elif found.profile.gpu and not found.gpus:
        found.problems.append(
            f"The profile {found.profile.name} needs a GPU, and none is visible. Check `nvidia-smi` and "
            "CUDA_VISIBLE_DEVICES, or use --set models.profile=cpu."
        )
    elif found.gpus and not found.profile.gpu:
        least = min((each for each in PROFILES.values() if each.gpu), key=memory_needed_gb)
        found.notes.append(
            f"The cpu profile leaves the GPU idle. Use --set models.profile={least.name}: with less than "
            f"{memory_needed_gb(least):.1f} GiB, its two models take turns."
        )


def _check_models(found: Diagnosis, library: ModelLibrary, free_bytes: int) -> None:
    from local_agents.llm.backends.llama_cpp.loading import measure

    footprints = {}
    for name in dict.fromkeys((found.profile.quick, found.profile.deep)):
        try:
            footprints[name] = measure(library.resolve(name))
        except BadInputError as error:
            found.problems.append(str(error))
    for name, model in footprints.items():
        if not found.uses_gpu:
            found.models[name] = on_cpu(model, exact=found.profile.exact)
            continue
        partner = next((other for each, other in footprints.items() if each != name), None)
        found.models[name] = on_gpu(model, free_bytes, partner)
        if model.least_bytes > free_bytes:
            found.notes.append(
                f"Part of {name} will run on the CPU. Free GPU memory, or choose a smaller model."
            )
    together = sum(model.least_bytes for model in footprints.values())
    if found.uses_gpu and len(footprints) > 1 and together > free_bytes:
        found.notes.append(f"The two models need {together / GB:.1f} GiB together, so they will take turns.")


def _rebuild() -> str:
    backend, first = (
        ("METAL", "") if is_apple_silicon() else ("CUDA", "put the CUDA toolkit's nvcc on PATH and ")
    )
    return (
        f"{first}run `make setup` in a clone, or else `CMAKE_ARGS=-DGGML_{backend}=ON pip install "
        f"--force-reinstall --no-deps --no-cache-dir llama-cpp-python=={version('llama-cpp-python')}`."
    )
