"""The `Model` that runs a GGUF file on llama.cpp."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING

from jinja2 import TemplateError

from local_agents.errors import BadInputError
from local_agents.llm.backends.llama_cpp.placement import Footprint
from local_agents.llm.chat import ChatFormat
from local_agents.llm.model import Call, ModelInfo, Results
from local_agents.llm.model_files.gguf_file import read_header
from local_agents.llm.model_files.library import ModelFile
from local_agents.llm.model_files.profiles import Profile
from local_agents.llm.turns import Turn

if TYPE_CHECKING:
    from local_agents.llm.backends.llama_cpp.runtime import Runtime
    from local_agents.llm.backends.llama_cpp.vocabulary import Vocabulary

# Raise this with any change here that alters a reply, so that cached replies are not taken for new ones.
_DECODING_REVISION = 2
_TURN = Turn("llama.cpp")  # a run owns its KV memory, and may unload another engine


@cache
def engine_version() -> str:
    try:
        return version("llama-cpp-python")
    except PackageNotFoundError as error:
        raise BadInputError(
            "The built-in engine is not installed. To use a server, name server:NAME in both models.quick "
            "and models.deep. Else run `make setup` or `pip install llama-cpp-python==0.3.38`, which need a "
            "C++ compiler."
        ) from error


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
            "llama.cpp": engine_version(),
        }
        with suppress(TemplateError):  # it is refused at the first call
            if added := ChatFormat.of_template(read_header(file.path).template).added:
                fingerprint["before an answer"] = added
        self.info = ModelInfo(
            name=file.name,
            digest=file.sha256,
            fingerprint=json.dumps(fingerprint),
            context_length=lambda: self.footprint().context,
            turn=_TURN,
        )
        self._file, self._profile, self._partner = file, profile, partner
        self._runtime: Runtime | None = None

    async def run(self, calls: Sequence[Call]) -> Results:
        from local_agents.llm.backends.llama_cpp.scheduler import Scheduler

        async with _TURN():
            vocabulary = self._vocabulary
            for finished in Scheduler(self.load(), vocabulary).run(calls):
                yield finished

    def load(self) -> "Runtime":
        from local_agents.llm.backends.llama_cpp.residence import load

        if self._runtime is None or not self._runtime.close.alive:
            self._runtime = load(self._file, self._profile, self._partner)
        return self._runtime

    def unload(self) -> None:
        if self._runtime:
            self._runtime.close()

    @cached_property
    def _vocabulary(self) -> "Vocabulary":
        from local_agents.llm.backends.llama_cpp.loading import read_vocabulary

        return read_vocabulary(self._file)

    def footprint(self) -> Footprint:
        from local_agents.llm.backends.llama_cpp.loading import measure

        return measure(self._file, self._profile.context)
