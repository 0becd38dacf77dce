"""Loads a model where its profile says, first unloading others from a GPU that cannot hold them all."""

import logging
import os
from weakref import WeakSet

from joblib import cpu_count

from local_agents.errors import BadInputError
from local_agents.llm.backends.llama_cpp.devices import usable_gpus
from local_agents.llm.backends.llama_cpp.loading import measure
from local_agents.llm.backends.llama_cpp.placement import Placement, on_cpu, on_gpu
from local_agents.llm.backends.llama_cpp.runtime import Runtime
from local_agents.llm.model_files.hardware import is_apple_silicon
from local_agents.llm.model_files.library import ModelFile
from local_agents.llm.model_files.profiles import Profile

_log = logging.getLogger(__name__)
_on_gpu: WeakSet[Runtime] = WeakSet()  # the process has one GPU memory, whoever asks for it


def load(file: ModelFile, profile: Profile, partner: ModelFile | None) -> Runtime:
    if profile.gpu and is_apple_silicon():
        os.environ["LLAMA_KV_ROWS_DISABLE"] = "1"  # Metal would reserve a MiB of scratch for each KV cell
    placement = (
        _make_room(file, partner, profile.context)
        if profile.gpu
        else on_cpu(measure(file, profile.context), exact=profile.exact)
    )
    runtime = Runtime(file, placement, gpu=profile.gpu, threads=cpu_count(only_physical_cores=True))
    if profile.gpu:
        _on_gpu.add(runtime)
    return runtime


def _make_room(file: ModelFile, partner: ModelFile | None, context: int) -> Placement:
    model = measure(file, context)
    # A runtime that failed has closed itself.
    alone = not any(each.close.alive for each in _on_gpu)
    if not alone and _free_bytes() < model.resident_bytes:
        while _on_gpu:
            _on_gpu.pop().close()
        alone = True
    coming = measure(partner, context) if partner and alone else None
    placement = on_gpu(model, _free_bytes(), coming, metal=is_apple_silicon())
    if placement.gpu_layers <= model.layers:
        _log.warning(
            f"Only {placement.gpu_layers} of the {model.layers + 1} layers of {file.name} fit in the "
            "GPU's free memory. The rest run on the CPU, which is much slower."
        )
    return placement


def _free_bytes() -> int:
    if not (gpus := usable_gpus()):
        raise BadInputError(
            "This profile needs a GPU, and llama.cpp finds none. `local-agents doctor` says why; "
            "LOCAL_AGENTS_DEVICE=cpu runs on the CPU."
        )
    return sum(gpu.free_bytes for gpu in gpus)  # llama.cpp spreads the layers over all of them
