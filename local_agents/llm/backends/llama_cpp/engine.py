"""The `Model` that runs a GGUF file on llama.cpp."""

import asyncio
import json
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from local_agents.llm.model import Call, ModelInfo, Results
from local_agents.llm.model_files.library import ModelFile
from local_agents.llm.model_files.profiles import Profile

if TYPE_CHECKING:
    from local_agents.llm.backends.llama_cpp.runtime import Runtime

# Raise this with any change here that alters a reply, so that cached replies are not taken for new ones.
_DECODING_REVISION = 2

_locks: WeakValueDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakValueDictionary()
_holders: set[object] = set()  # the tasks whose turn it is


class Engine:
    """Loads its weights at the first call, so that a run answered from the cache loads none.

    On a GPU it leaves room for `partner`, where both fit.
    """

    def __init__(self, file: ModelFile, profile: Profile, partner: ModelFile | None = None) -> None:
        fingerprint = {
            "weights": file.sha256,
            "gpu": profile.gpu,
            "exact": profile.exact,
            "sampling": "greedy",
            "decoding": _DECODING_REVISION,
            "llama.cpp": version("llama-cpp-python"),
        }
        self.info = ModelInfo(
            name=file.name,
            digest=file.sha256,
            fingerprint=json.dumps(fingerprint),
            context_length=self._context_length,
            can_score=True,
            can_prefill=True,
            can_think=False,
            turn=_turn,
        )
        self._file, self._profile, self._partner = file, profile, partner
        self._runtime: Runtime | None = None

    async def run(self, calls: Sequence[Call]) -> Results:
        from local_agents.llm.backends.llama_cpp.residence import load
        from local_agents.llm.backends.llama_cpp.scheduler import Scheduler

        async with _turn():
            if self._runtime is None or not self._runtime.close.alive:
                self._runtime = load(self._file, self._profile, self._partner)
            for finished in Scheduler(self._runtime).run(calls):
                yield finished

    def _context_length(self) -> int:
        from local_agents.llm.backends.llama_cpp.loading import measure

        return measure(self._file).context


@asynccontextmanager
async def _turn() -> AsyncIterator[None]:
    """One task runs engines at a time, since a run owns its KV memory and may unload another engine."""
    if (task := asyncio.current_task()) in _holders:
        yield
        return
    async with _locks.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
        _holders.add(task)
        try:
            yield
        finally:
            _holders.remove(task)
