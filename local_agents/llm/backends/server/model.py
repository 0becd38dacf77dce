"""The `Model` that sends its calls to a server, several at once."""

import asyncio
import json
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import aclosing, contextmanager, suppress
from pathlib import Path
from time import monotonic

from jinja2 import TemplateError

from local_agents.errors import BadInputError, LocalAgentsError
from local_agents.llm.backends.server.answering import answer
from local_agents.llm.backends.server.connection import (
    Connection,
    RefusedError,
    ServerFailedError,
    UnreachableError,
)
from local_agents.llm.backends.server.dialect import PROCESS, Dialect
from local_agents.llm.backends.server.identity import Signature, digest_of, is_alike, signature_of
from local_agents.llm.backends.server.openai_chat import OpenAIChat, listed_models
from local_agents.llm.backends.server.raw_prompts import LlamaServer, Ollama
from local_agents.llm.event_loop import run_to_end
from local_agents.llm.model import Call, Failure, Generate, ModelError, ModelInfo, Reply, Results, Score
from local_agents.llm.model_files.profiles import ON_SERVER, Profile
from local_agents.llm.turns import Turn

# Raise this with any change here that alters a reply, so that cached replies are not taken for new ones.
_REVISION = 1
_SECONDS_BETWEEN_CHECKS = 15
_TRIES_TO_RECOGNISE = 3  # other users' requests change a server's rounding
_FAILURES_IN_A_ROW = 24
# No model would say this by itself.
_PROBE_SCHEMA = json.dumps(
    {"type": "object", "properties": {"tool": {"enum": ["k7", "q4"]}}, "required": ["tool"]}
)


class ServerModel:
    """Opening it finds out what the server can do, and raises BadInputError if that is too little.

    `seen` is the file that tells apart the models which a server has had under one name.
    """

    def __init__(self, spec: str, profile: Profile, seen: Path) -> None:
        if not profile.server:
            raise BadInputError(
                f"{spec} is on a server. Give its address, as in --set models.server=http://127.0.0.1:11434"
            )
        self._spec, self._profile = spec, profile
        self._address = profile.server.rstrip("/").removesuffix("/v1")
        self._signature: Signature = []
        self._failures = 0
        try:
            with _understood():
                run_to_end(self._open())
        except UnreachableError as error:
            raise BadInputError(str(error)) from None
        except (ModelError, TemplateError) as error:
            raise BadInputError(
                f"The server at {self._address} cannot run {spec} for the desk: {error}. The desk needs JSON "
                "schemas and log-probabilities, as current Ollama, llama-server and vLLM give them. Check "
                "models.server, update the server, or use the built-in engine."
            ) from None
        digest = digest_of(self._description, self._signature, seen)
        fingerprint = {
            "server": self._dialect.kind,
            "model": digest,
            "top": self._dialect.most_top,
            "decoding": _REVISION,
        }
        self.info = ModelInfo(
            name=spec,
            digest=digest,
            fingerprint=json.dumps(fingerprint),
            context_length=lambda: self._dialect.context,
            can_score_any_word=False,
            can_prefill=self._dialect.can_prefill,
            runs_on=f"{self._dialect.kind} at {self._address}",
            turn=Turn(self._address),  # a server that holds one model at a time would swap at every request
        )

    async def run(self, calls: Sequence[Call]) -> Results:
        """A reply is given only once the model has been found unchanged after it, since it will be cached."""
        # Common prefixes become neighbours, for the server's prompt cache.
        waiting = deque(sorted(enumerate(calls), key=lambda each: each[1].prompt))
        async with self.info.turn(), aclosing(self._connect()) as connection:
            while waiting:
                finished = await self._work_a_while(connection, waiting)
                if any(isinstance(result, Reply) for _, result in finished):
                    await self._require_same(connection)
                for each in finished:
                    yield each

    async def _work_a_while(
        self, connection: Connection, waiting: deque[tuple[int, Call]]
    ) -> list[tuple[int, Reply | Failure]]:
        finished, until = [], monotonic() + _SECONDS_BETWEEN_CHECKS

        async def work() -> None:
            while waiting and monotonic() < until:
                index, call = waiting.popleft()
                finished.append((index, await self._result(connection, call)))

        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(self._profile.parallel):
                    workers.create_task(work())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        return finished

    def _connect(self) -> Connection:
        return Connection(self._address, self._profile.timeout)

    async def _result(self, connection: Connection, call: Call) -> Reply | Failure:
        try:
            with _understood():
                reply = await answer(connection, self._dialect, call)
        except ModelError as error:
            self._failures += isinstance(error, ServerFailedError)
            if self._failures >= _FAILURES_IN_A_ROW:
                self._failures = 0
                raise UnreachableError(
                    f"The server at {self._address} failed {_FAILURES_IN_A_ROW} calls in a row ({error}). "
                    "See its log, then run the same command: finished calls are kept."
                ) from None
            return Failure(str(error))
        self._failures = 0
        return reply

    async def _open(self) -> None:
        async with aclosing(self._connect()) as connection:
            connection.patient = False
            self._dialect = dialect = await self._find_dialect(connection)
            self._description = await dialect.describe(connection)
            self._process = self._description.pop(PROCESS, None)
            if not dialect.knows_weights:
                self._signature = await signature_of(connection, dialect)
            await answer(connection, dialect, Generate("Choose a tool. Answer in JSON.", _PROBE_SCHEMA, 64))
            await answer(connection, dialect, Score("Is snow white? Answer yes or no.", "", ("no", "yes")))

    async def _find_dialect(self, connection: Connection) -> Dialect:
        try:
            listed, asked = await listed_models(connection), self._spec.removeprefix(ON_SERVER)
        except RefusedError as error:
            raise BadInputError(
                f"{self._address}/v1/models lists no models ({error.said}). Give the server's address "
                "without an endpoint's path, as in http://127.0.0.1:11434."
            ) from None
        known = [name for name in (asked, f"{asked}:latest", f"{asked}.gguf") if name in listed]
        known += [name for name, each in listed.items() if asked in (each.get("aliases") or ())]
        if not known:
            raise BadInputError(
                f"The server at {self._address} has no model {asked!r}. Load or pull it there, or use "
                f"one of: {', '.join(ON_SERVER + name for name in listed) or 'none'}."
            )
        name, context = known[0], self._profile.context
        # Behind a proxy that passes only OpenAI's paths, either of these is a server like any other.
        with suppress(RefusedError, KeyError, TemplateError):
            if listed[name].get("owned_by") == "llamacpp":
                return await LlamaServer.open(connection, name, context)
            if "version" in await connection.request("/api/version"):
                return await Ollama.open(connection, name, context)
        return await OpenAIChat.open(connection, name, listed[name], context)

    async def _require_same(self, connection: Connection) -> None:
        with _understood():
            description = await self._dialect.describe(connection)
            process = description.pop(PROCESS, None)
            if description == self._description:
                if self._dialect.knows_weights or (process and process == self._process):
                    return
                for _ in range(_TRIES_TO_RECOGNISE):
                    if is_alike(await signature_of(connection, self._dialect), self._signature):
                        self._process = process
                        return
        raise LocalAgentsError(
            f"The server at {self._address} no longer has the {self._spec} that this run began with. Bring "
            "that back, or run the command again to use the new one, whose calls are cached apart."
        )


@contextmanager
def _understood() -> Iterator[None]:
    try:
        yield
    except (KeyError, IndexError, TypeError, AttributeError, ValueError) as error:
        raise ModelError(f"its answer does not follow the protocol ({type(error).__name__})") from None
