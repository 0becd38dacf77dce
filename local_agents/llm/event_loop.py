"""Runs `async` work from plain code, also where an event loop is running already, as in a notebook."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

_Result = TypeVar("_Result")


def run_to_end(work: Coroutine[Any, Any, _Result]) -> _Result:
    """As `asyncio.run`: an interrupt cancels the work, and is raised once that has stopped."""
    return _on_another_thread(work) if _loop_is_running() else asyncio.run(work)


def _loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _on_another_thread(work: Coroutine[Any, Any, _Result]) -> _Result:
    """This thread only waits, so what the two share, such as the call cache, has one user at a time."""
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)

    def run() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(asyncio.wait([task]))

    with ThreadPoolExecutor(max_workers=1) as thread:
        try:
            thread.submit(run).result()
        finally:
            with suppress(RuntimeError):  # the loop is closed if the work has ended
                loop.call_soon_threadsafe(task.cancel)
    return task.result()
