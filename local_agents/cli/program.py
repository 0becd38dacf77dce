"""The process around `main`, which Ctrl-C must end within seconds wherever it is.

Python raises KeyboardInterrupt only between bytecodes, so a long call into C puts it off, and a library may
swallow it or turn it into another error. A thread therefore hears the signal too, and ends a process that is
slow to stop. That loses nothing, since every store survives a kill.
"""

import os
import signal
import sys
import threading
import time
from typing import Any, NoReturn

_INTERRUPTED = 130
_GRACE_SECONDS = 4


def run(**options: Any) -> NoReturn:
    """`options` go to `main`."""
    watch = _Watch()
    try:
        from local_agents.cli.main import main  # only now, so that Ctrl-C during imports is heard

        status = main(interrupted=watch.heard, **options)
    except KeyboardInterrupt:
        status = _INTERRUPTED
    finally:
        signal.signal(signal.SIGINT, lambda *_: None)  # no traceback from shutdown; the thread still hears it
    if status == _INTERRUPTED:
        watch.say_how_to_resume()
    sys.exit(status)


class _Watch:
    def __init__(self) -> None:
        self._heard, self._said = threading.Event(), threading.Lock()
        self._signals, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer)
        sys.unraisablehook = _unless_interrupt
        threading.Thread(target=self._end_a_slow_process, name="interrupt", daemon=True).start()

    def heard(self) -> bool:
        return self._heard.wait(0.05)  # the thread may not have had its turn yet

    def say_how_to_resume(self) -> None:
        if self._said.acquire(blocking=False):
            os.write(2, b"\nInterrupted. Finished work is kept: run the same command to go on.\n")

    def _end_a_slow_process(self) -> None:
        while signal.SIGINT not in os.read(self._signals, 64):
            pass
        self._heard.set()
        time.sleep(_GRACE_SECONDS)
        try:
            self.say_how_to_resume()
        finally:
            os._exit(_INTERRUPTED)


def _unless_interrupt(unraisable: Any) -> None:
    if not isinstance(unraisable.exc_value, KeyboardInterrupt):
        sys.__unraisablehook__(unraisable)
