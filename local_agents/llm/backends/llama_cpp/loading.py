"""Opens a GGUF file in llama.cpp, and refuses the kinds of model that the engine would get wrong."""

import ctypes
import logging
import os

import llama_cpp
from jinja2 import TemplateError

from local_agents.errors import BadInputError
from local_agents.llm.backends.llama_cpp.placement import Footprint, f16_kv_bytes
from local_agents.llm.backends.llama_cpp.vocabulary import Vocabulary
from local_agents.llm.model_files.library import ModelFile

_LEAST_WINDOW = 1024
_ANOTHER = "Choose another instruct model."


def start_backend() -> None:
    logging.getLogger("llama-cpp-python").setLevel(logging.CRITICAL + 1)
    llama_cpp.llama_backend_init()


def load_model(file: ModelFile, gpu_layers: int) -> llama_cpp.llama_model_p:
    parameters = llama_cpp.llama_model_default_params()
    parameters.n_gpu_layers = gpu_layers
    # Weights are not repacked for Intel's AMX: as GCC 12 compiles it, its first use kills the process, and it
    # has other kernels for one token than for several, so a reply could depend on its batch.
    parameters.use_extra_bufts = b"AMX_INT8 = 1" not in llama_cpp.llama_print_system_info()
    return _load(file, parameters)


def measure(file: ModelFile) -> Footprint:
    """From the file's header: no weight is read."""
    parameters = llama_cpp.llama_model_default_params()
    parameters.n_gpu_layers, parameters.no_alloc = 0, True
    parameters.load_mode = llama_cpp.LLAMA_LOAD_MODE_NONE
    model = _load(file, parameters)
    try:
        architecture = _metadata(model, "general.architecture")
        named, window = f"{file.name} ({architecture})", llama_cpp.llama_model_n_swa(model)
        if llama_cpp.llama_model_is_recurrent(model) or llama_cpp.llama_model_is_hybrid(model):
            raise BadInputError(f"{named} has recurrent state, so calls cannot share a prefix. {_ANOTHER}")
        if llama_cpp.llama_model_has_encoder(model) or llama_cpp.llama_model_is_diffusion(model):
            raise BadInputError(f"{named} does not write from left to right alone. {_ANOTHER}")
        if 0 < window < _LEAST_WINDOW:
            raise BadInputError(
                f"{named} has a sliding window of {window} tokens, and a call must fit in one. Choose a "
                f"model with no window, or one of at least {_LEAST_WINDOW:,}."
            )
        layers, trained = llama_cpp.llama_model_n_layer(model), llama_cpp.llama_model_n_ctx_train(model)
        head_size = int(
            _metadata(model, f"{architecture}.attention.key_length")
            or llama_cpp.llama_model_n_embd(model) // llama_cpp.llama_model_n_head(model)
        )
        kv_bytes = f16_kv_bytes(layers, llama_cpp.llama_model_n_head_kv(model), head_size)
        return Footprint(file.size, layers, kv_bytes, longest_call=min(window or trained, trained))
    finally:
        llama_cpp.llama_model_free(model)


def read_vocabulary(model: llama_cpp.llama_model_p, file: ModelFile) -> Vocabulary:
    vocab = llama_cpp.llama_model_get_vocab(model)
    template = llama_cpp.llama_model_chat_template(model, None) or b""
    assert vocab
    try:
        return Vocabulary(vocab, template.decode())
    except TemplateError as error:
        raise BadInputError(
            f"The chat template of {file.name} ({file.path}) cannot be used: {error}. {_ANOTHER}"
        ) from error


def _load(file: ModelFile, parameters: llama_cpp.llama_model_params) -> llama_cpp.llama_model_p:
    start_backend()
    model: llama_cpp.llama_model_p | None = llama_cpp.llama_model_load_from_file(
        os.fsencode(file.path), parameters
    )
    if not model:
        raise BadInputError(
            f"llama.cpp cannot load {file.path}: it is damaged, too large for the memory, or of an "
            "unsupported architecture. Get the file again, or choose another model."
        )
    return model


def _metadata(model: llama_cpp.llama_model_p, key: str) -> str:
    text = ctypes.create_string_buffer(128)
    llama_cpp.llama_model_meta_val_str(model, key.encode(), text, len(text))
    return text.value.decode()
