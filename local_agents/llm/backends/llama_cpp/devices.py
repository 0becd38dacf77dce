"""The GPUs that this build of llama.cpp can use, as it sees them now."""

import ctypes
from dataclasses import dataclass

import llama_cpp
from llama_cpp._ggml import libggml

from local_agents.llm.backends.llama_cpp.loading import start_backend

_GPU_TYPES = (1, 2)  # of ggml_backend_dev_type: dedicated and integrated


@dataclass(frozen=True)
class Gpu:
    name: str
    free_bytes: int
    total_bytes: int


def usable_gpus() -> list[Gpu]:
    start_backend()
    libggml.ggml_backend_dev_get.restype = ctypes.c_void_p
    indices = map(ctypes.c_size_t, range(libggml.ggml_backend_dev_count()))
    devices = [ctypes.c_void_p(libggml.ggml_backend_dev_get(index)) for index in indices]
    return [_describe(each) for each in devices if libggml.ggml_backend_dev_type(each) in _GPU_TYPES]


def build_features() -> str:
    """The instruction sets and GPU architectures that it was compiled for."""
    start_backend()
    return str(llama_cpp.llama_print_system_info().decode()).strip(" |")


def _describe(device: ctypes.c_void_p) -> Gpu:
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    libggml.ggml_backend_dev_memory(device, ctypes.byref(free), ctypes.byref(total))
    libggml.ggml_backend_dev_description.restype = ctypes.c_char_p
    return Gpu(libggml.ggml_backend_dev_description(device).decode(), free.value, total.value)
