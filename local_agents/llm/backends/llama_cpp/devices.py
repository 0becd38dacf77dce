"""The GPUs that this build of llama.cpp can use, as it sees them now."""

import ctypes
from dataclasses import dataclass

from llama_cpp._ggml import libggml

from local_agents.llm.backends.llama_cpp.loading import start_backend

_DEDICATED, _INTEGRATED = 1, 2  # of ggml_backend_dev_type


@dataclass(frozen=True)
class Gpu:
    name: str
    free_bytes: int
    total_bytes: int


def usable_gpus() -> list[Gpu]:
    return [_describe(device) for device in _devices() if _type_of(device) in (_DEDICATED, _INTEGRATED)]


def _devices() -> list[ctypes.c_void_p]:
    start_backend()
    libggml.ggml_backend_dev_get.restype = ctypes.c_void_p
    indices = map(ctypes.c_size_t, range(libggml.ggml_backend_dev_count()))
    return [ctypes.c_void_p(libggml.ggml_backend_dev_get(index)) for index in indices]


def _type_of(device: ctypes.c_void_p) -> int:
    return int(libggml.ggml_backend_dev_type(device))


def _describe(device: ctypes.c_void_p) -> Gpu:
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    libggml.ggml_backend_dev_memory(device, ctypes.byref(free), ctypes.byref(total))
    libggml.ggml_backend_dev_description.restype = ctypes.c_char_p
    return Gpu(libggml.ggml_backend_dev_description(device).decode(), free.value, total.value)
