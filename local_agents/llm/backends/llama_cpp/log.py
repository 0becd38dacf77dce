"""llama.cpp's own log, which alone tells a lack of memory from a wrong architecture or an old driver."""

import ctypes
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import llama_cpp

_ERROR = 4  # of ggml_log_level
_QUOTED = 3
_log = logging.getLogger(__name__)


@dataclass
class Heard:
    show_errors: bool
    lines: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    @property
    def cause(self) -> str:
        """The first errors: later ones only pass the failure on."""
        return (
            f'"{"; ".join(list(dict.fromkeys(self.errors))[:_QUOTED])}"' if self.errors else "no cause given"
        )


_listeners: list[Heard] = []


def listen() -> None:
    llama_cpp.llama_log_set(_hear, ctypes.c_void_p(0))


@contextmanager
def heard(*, show_errors: bool = False) -> Iterator[Heard]:
    """With `show_errors` each is also printed at once, since CUDA ends the process after some."""
    _listeners.append(found := Heard(show_errors))
    try:
        yield found
    finally:
        _listeners.pop()


@llama_cpp.llama_log_callback  # type: ignore[untyped-decorator]
def _hear(level: int, text: bytes, _: ctypes.c_void_p) -> None:
    line, listener = text.decode(errors="replace").strip(), _listeners[-1] if _listeners else Heard(True)
    listener.lines.append(line)
    if level == _ERROR and line:
        listener.errors.append(line)
        if listener.show_errors:
            _log.warning(f"llama.cpp: {line}")
