"""The `Model` that runs real weights on llama.cpp."""

import json
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import TYPE_CHECKING

from local_agents.llm.model import Call, Failure, Reply
from local_agents.llm.model_files.library import ModelFile
from local_agents.llm.model_files.profiles import Profile

if TYPE_CHECKING:
    from local_agents.llm.backends.llama_cpp.runtime import Runtime

# Raise this with any change here that alters a reply, so that cached replies are not taken for new ones.
_DECODING_REVISION = 2


class Engine:
    """Loads its weights at the first call, so that a run answered from the cache loads none.

    On a GPU it leaves room for `partner`, where both fit.
    """

    def __init__(self, weights: ModelFile, profile: Profile, partner: ModelFile | None = None) -> None:
        self.name = weights.name
        self.fingerprint = json.dumps(
            {
                "weights": weights.sha256,
                "gpu": profile.gpu,
                "exact": profile.exact,
                "sampling": "greedy",
                "decoding": _DECODING_REVISION,
                "llama.cpp": version("llama-cpp-python"),
            }
        )
        self._weights, self._profile, self._partner = weights, profile, partner
        self._runtime: Runtime | None = None

    def run(self, calls: Sequence[Call]) -> Iterator[tuple[int, Reply | Failure]]:
        from local_agents.llm.backends.llama_cpp.residence import load
        from local_agents.llm.backends.llama_cpp.scheduler import Scheduler

        if self._runtime is None or not self._runtime.close.alive:
            self._runtime = load(self._weights, self._profile, self._partner)
        return Scheduler(self._runtime).run(calls)
