"""Opens a GGUF file in llama.cpp: its weights, its vocabulary alone, or only what they would take."""

import ctypes
import os
import re
from functools import cache

import llama_cpp
from jinja2 import TemplateError
from llama_cpp._ggml import libggml

from local_agents.errors import BadInputError
from local_agents.llm.backends.llama_cpp.log import heard, listen
from local_agents.llm.backends.llama_cpp.placement import CONTEXT, Footprint
from local_agents.llm.backends.llama_cpp.vocabulary import Vocabulary
from local_agents.llm.model_files.gguf_file import parts_of, read_header
from local_agents.llm.model_files.library import ModelFile

_ANOTHER = "Choose another instruct model."
_MEASURED_CELLS, _MEASURED_STATES = 8192, 8
_MEMORY_SIZE = re.compile(r"llama_(kv_cache|memory_recurrent): size = +([\d.]+) MiB")
_CURES = {
    r"out of memory|alloc": "Free some memory, or choose a smaller model or quantisation.",
    r"unknown (model architecture|pre-tokenizer|tokenizer)|invalid ggml type": (
        "This llama.cpp does not know the model. Run it on a newer server (models.server), or choose another."
    ),
    r"driver": "Update the GPU's driver, or set LOCAL_AGENTS_DEVICE=cpu.",
}


class _Override(ctypes.Structure):
    _fields_ = (("pattern", ctypes.c_char_p), ("buffer_type", ctypes.c_void_p))


def start_backend() -> None:
    listen()
    llama_cpp.llama_backend_init()


def cure_for(cause: str, otherwise: str) -> str:
    return next((cure for sign, cure in _CURES.items() if re.search(sign, cause)), otherwise)


def load_model(file: ModelFile, gpu_layers: int, host_expert_layers: int = 0) -> llama_cpp.llama_model_p:
    parameters = llama_cpp.llama_model_default_params()
    parameters.n_gpu_layers = gpu_layers
    # Weights are not repacked for Intel's AMX: as GCC 12 compiles it, its first use kills the process, and it
    # has other kernels for one token than for several. Set-up leaves it out, so that the usual one runs.
    parameters.use_extra_bufts = b"AMX_INT8 = 1" not in llama_cpp.llama_print_system_info()
    overrides = (_Override * 2)()  # the second, left empty, ends the list
    if host_expert_layers:
        libggml.ggml_backend_cpu_buffer_type.restype = ctypes.c_void_p
        pattern = rf"^blk\.({'|'.join(map(str, range(host_expert_layers)))})\.ffn_\w+_exps\."
        overrides[0] = _Override(pattern.encode(), libggml.ggml_backend_cpu_buffer_type())
        parameters.tensor_buft_overrides = ctypes.addressof(overrides)
    return _load(file, parameters)


def context_parameters(
    cells: int, slots: int, *, quantised_kv: bool = False
) -> llama_cpp.llama_context_params:
    parameters: llama_cpp.llama_context_params = llama_cpp.llama_context_default_params()
    parameters.n_ctx, parameters.n_seq_max, parameters.n_outputs_max = cells, slots, slots
    parameters.op_offload = parameters.offload_kqv = False
    # With these two, sequences share cells and each attends to its own alone.
    parameters.flash_attn_type = llama_cpp.LLAMA_FLASH_ATTN_TYPE_ENABLED
    parameters.kv_unified = True
    parameters.swa_full = True  # a sliding window must keep its early tokens for a prefix to be reused
    if quantised_kv:
        parameters.type_k = parameters.type_v = llama_cpp.GGML_TYPE_Q8_0
    return parameters


def is_recurrent(model: llama_cpp.llama_model_p) -> bool:
    return bool(llama_cpp.llama_model_is_recurrent(model) or llama_cpp.llama_model_is_hybrid(model))


@cache
def measure(file: ModelFile, context: int = CONTEXT) -> Footprint:
    """llama.cpp lays the model out without reading a weight, so each layer counts at its own size."""
    parameters = llama_cpp.llama_model_default_params()
    parameters.n_gpu_layers, parameters.no_alloc, parameters.use_extra_bufts = 0, True, False
    parameters.load_mode = llama_cpp.LLAMA_LOAD_MODE_NONE
    model = _load(file, parameters)
    try:
        if llama_cpp.llama_model_has_encoder(model) or llama_cpp.llama_model_is_diffusion(model):
            raise BadInputError(f"{file.name} does not write from left to right alone. {_ANOTHER}")
        with heard() as log:
            if not _lays_out(model, quantised_kv=False):
                raise BadInputError(f"llama.cpp cannot run {file.path}: {log.cause}. {_ANOTHER}")
        sizes = _MEMORY_SIZE.findall("\n".join(log.lines))
        kv, states = (
            sum(float(size) for kind, size in sizes if kind == wanted) * 2**20
            for wanted in ("kv_cache", "memory_recurrent")
        )
        with heard():
            kv_can_quantise = _lays_out(model, quantised_kv=True)
        return Footprint(
            weight_bytes=file.size,
            layers=llama_cpp.llama_model_n_layer(model),
            kv_bytes_per_token=round(kv / _MEASURED_CELLS),
            context=min(context, llama_cpp.llama_model_n_ctx_train(model) or context),
            state_bytes=max(round(states / _MEASURED_STATES), int(is_recurrent(model))),
            expert_bytes=sum(read_header(part).expert_bytes for part in parts_of(file.path)),
            kv_can_quantise=kv_can_quantise,
        )
    finally:
        llama_cpp.llama_model_free(model)


def read_vocabulary(file: ModelFile) -> Vocabulary:
    """Apart from the weights, so that it and its grammars outlive their swaps off a GPU."""
    parameters = llama_cpp.llama_model_default_params()
    parameters.vocab_only = True
    try:
        return Vocabulary(_load(file, parameters))
    except TemplateError as error:
        raise BadInputError(
            f"The chat template of {file.name} ({file.path}) cannot be used: {error}. {_ANOTHER}"
        ) from error


def _lays_out(model: llama_cpp.llama_model_p, *, quantised_kv: bool) -> bool:
    parameters = context_parameters(_MEASURED_CELLS, _MEASURED_STATES, quantised_kv=quantised_kv)
    parameters.n_batch = parameters.n_ubatch = _MEASURED_STATES
    if opened := llama_cpp.llama_init_from_model(model, parameters):
        llama_cpp.llama_free(opened)
    return bool(opened)


def _load(file: ModelFile, parameters: llama_cpp.llama_model_params) -> llama_cpp.llama_model_p:
    start_backend()
    with heard() as log:
        model: llama_cpp.llama_model_p | None = llama_cpp.llama_model_load_from_file(
            os.fsencode(file.path), parameters
        )
    if not model:
        cure = cure_for(log.cause, "Get the file again, or choose another model.")
        raise BadInputError(f"llama.cpp cannot load {file.path}: {log.cause}. {cure}")
    return model
