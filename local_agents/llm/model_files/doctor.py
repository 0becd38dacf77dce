"""Checks whether llama.cpp uses this machine's GPU, and whether the chosen models really answer."""

from collections.abc import Callable
from dataclasses import dataclass, field

from local_agents.errors import LocalAgentsError
from local_agents.llm.backends.llama_cpp.engine import Engine, engine_version
from local_agents.llm.backends.llama_cpp.placement import Footprint, Placement, fit_together
from local_agents.llm.model import Model, ModelInfo
from local_agents.llm.model_files.hardware import GB, is_apple_silicon, survey
from local_agents.llm.model_files.library import ModelLibrary
from local_agents.llm.model_files.profiles import ModelSettings, Profile, choose_profile, cpu_only, why_cpu
from local_agents.llm.trial_calls import Speed, time_calls


@dataclass
class Diagnosis:
    """Each of `problems` and `notes` names a cause and its cure. Only a problem stops the desk's work."""

    profile: Profile
    llama_cpp_python: str | None = None
    uses_gpu: bool = False
    gpus: list[dict[str, str | float]] = field(default_factory=list)
    models: dict[str, Placement] = field(default_factory=dict)
    speeds: dict[str, Speed] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def diagnose(
    library: ModelLibrary, settings: ModelSettings, open_model: Callable[[str, Profile], Model]
) -> Diagnosis:
    found = Diagnosis(profile := choose_profile(settings))
    found.notes += filter(None, [profile.idle_server_notice])
    engine_works = bool(profile.on_engine) and _check_engine(found, settings)
    footprints, loaded = {}, []  # the first model stays loaded beside the second, as in a run
    for name in profile.models:
        try:
            if name in profile.on_engine and not engine_works:
                library.resolve(name)
                continue
            if isinstance(model := open_model(name, profile), Engine):
                loaded.append(model)
                footprints[name] = model.footprint()
                found.models[name] = model.load().placement
            elif name not in profile.on_engine:
                found.notes.append(_of_server(model.info))
            found.speeds[name] = time_calls(model)
        except LocalAgentsError as error:
            found.problems.append(str(error))
    for engine in loaded:
        engine.unload()
    if found.uses_gpu:
        _check_fit(found, footprints)
    found.problems = list(dict.fromkeys(found.problems))
    return found


def _check_engine(found: Diagnosis, settings: ModelSettings) -> bool:
    """Whether models can be loaded where the profile says."""
    try:
        found.llama_cpp_python = engine_version()
        from local_agents.llm.backends.llama_cpp.devices import usable_gpus
        from local_agents.llm.backends.llama_cpp.loading import cure_for
        from local_agents.llm.backends.llama_cpp.log import heard
    except LocalAgentsError as error:
        found.problems.append(str(error))
        return False
    except (OSError, RuntimeError) as error:
        found.problems.append(f"llama.cpp does not load ({error}). Check the GPU's driver, or {_rebuild()}")
        return False
    with heard() as log:
        gpus = usable_gpus()
    found.gpus = [
        {"name": gpu.name, "free_gb": gpu.free_bytes / GB, "total_gb": gpu.total_bytes / GB} for gpu in gpus
    ]
    found.uses_gpu, visible = found.profile.gpu and bool(gpus), survey()
    if visible.cards and not gpus and not cpu_only():
        said, cure = (
            f" It says {log.cause}." * bool(log.errors),
            cure_for(log.cause, f"To mend it, {_rebuild()}"),
        )
        found.problems.append(f"A GPU is visible, but this build of llama.cpp cannot use it.{said} {cure}")
    elif found.profile.gpu and not gpus:
        found.problems.append(
            f"The profile {found.profile.name} needs a GPU. {visible.why_none} To run on the CPU, use "
            "--set models.profile=cpu."
        )
    if not found.profile.gpu:
        found.notes.append(f"Why the CPU: {why_cpu(settings)}")
    return found.uses_gpu or not found.profile.gpu


def _check_fit(found: Diagnosis, footprints: dict[str, Footprint]) -> None:
    for name, placed in found.models.items():
        if placed.gpu_layers <= footprints[name].layers:
            found.notes.append(f"Part of {name} runs on the CPU. Free GPU memory, or choose a smaller model.")
        elif placed.host_expert_layers:
            found.notes.append(f"{name} keeps the experts of {placed.host_expert_layers} layers off the GPU.")
    free = int(sum(float(gpu["free_gb"]) for gpu in found.gpus) * GB)
    if len(pair := list(footprints.values())) > 1 and not fit_together(pair[0], pair[1], free):
        together = sum(model.resident_bytes for model in pair)
        found.notes.append(f"The two models need {together / GB:.1f} GiB together, so they will take turns.")


def _of_server(info: ModelInfo) -> str:
    lack = "" if info.can_prefill else " It cannot go on from a begun answer, so its scores differ."
    return f"{info.name} runs on {info.runs_on}, with up to {info.context_length():,} tokens a call.{lack}"


def _rebuild() -> str:
    backend, first = (
        ("METAL", "") if is_apple_silicon() else ("CUDA", "put the CUDA toolkit's nvcc on PATH and ")
    )
    return (
        f"{first}run `make setup` in a clone, or else `CMAKE_ARGS=-DGGML_{backend}=ON pip install "
        f"--force-reinstall --no-deps --no-cache-dir llama-cpp-python=={engine_version()}`."
    )
