"""Lets the models that share a device work one at a time."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from weakref import WeakValueDictionary

_locks: WeakValueDictionary[tuple[str, asyncio.AbstractEventLoop], asyncio.Lock] = WeakValueDictionary()
_holders: set[tuple[str, object]] = set()  # the tasks whose turn it is


@dataclass(frozen=True)
class Turn:
    """A task that has the turn may take it again."""

    device: str

    @asynccontextmanager
    async def __call__(self) -> AsyncIterator[None]:
        if (holder := (self.device, asyncio.current_task())) in _holders:
            yield
            return
        async with _locks.setdefault((self.device, asyncio.get_running_loop()), asyncio.Lock()):
            _holders.add(holder)
            try:
                yield
            finally:
                _holders.remove(holder)
