"""What callers use: a prompt and a type in, a validated answer or a ModelError out."""

import asyncio
import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError

from local_agents.errors import BadInputError
from local_agents.llm.batcher import Batcher
from local_agents.llm.calibration import Calibration, Readout
from local_agents.llm.model import Generate, ModelError, Reply, Score

Answer = TypeVar("Answer")
Typed = TypeVar("Typed", bound=BaseModel)

_LEAST_LABEL_MASS = 0.001


@dataclass(frozen=True)
class Question:
    """A choice between two labels. Each anchor is a whole prompt and the second label's due probability."""

    name: str
    lead: str
    labels: tuple[str, str]
    anchors: tuple[tuple[str, float], ...]


@dataclass(frozen=True)
class Choice:
    """A choice among many labels, read from how likely each of `words` is after `lead`.

    `lead` holds "{text}". Each anchor is a text and its due label. `stored` may hold the anchors' scores
    for some models, by `Client.key_of`, which spares them hundreds of calls in each new workspace.
    """

    name: str
    prompt: str
    lead: str
    words: tuple[str, ...]
    anchors: tuple[tuple[str, str], ...]
    stored: Path | None = None

    def call(self, text: str) -> Score:
        return Score(self.prompt, self.lead.replace("{text}", text), self.words)


@dataclass(frozen=True)
class Generated(Generic[Answer]):
    answer: Answer
    tokens: int


@dataclass(frozen=True)
class Scored:
    """The calibrated probability of the second label, and the raw log-odds behind it."""

    probability: float
    log_odds: float
    tokens: int


class Client:
    def __init__(self, batcher: Batcher) -> None:
        self.name = batcher.info.name
        self._batcher = batcher
        self._calibrations: dict[Question, asyncio.Task[Calibration]] = {}
        self._readouts: dict[Choice, Readout] = {}

    async def generate(self, prompt: str, schema: type[Typed]) -> Generated[Typed]:
        reply = await self._batcher.ask(Generate(prompt, _schema_text(schema)))
        try:
            return Generated(schema.model_validate_json(reply.text), reply.nominal_tokens)
        except ValidationError as error:
            problem = error.errors()[0]["msg"]
            raise ModelError(
                f"{self.name}: its answer is not a valid {schema.__name__}: {problem}"
            ) from error

    async def generate_json(self, prompt: str, schema: Mapping[str, Any]) -> Generated[Any]:
        """For a schema that has no class, such as one that a tool lists."""
        text = json.dumps(_without_titles(schema))
        reply = await self._batcher.ask(Generate(prompt, text))
        if problem := _misfit(reply.text, text):
            raise ModelError(f"{self.name}: its answer does not fit the schema: {problem}")
        return Generated(json.loads(reply.text), reply.nominal_tokens)

    async def score(self, prompt: str, question: Question) -> Scored:
        calibration = await self._calibration(question)
        reply = await self._score(Score(prompt, question.lead, question.labels))
        log_odds = _log_odds(reply)
        return Scored(calibration.probability(log_odds), log_odds, reply.nominal_tokens)

    async def weigh(self, text: str, choice: Choice) -> Generated[dict[str, float]]:
        """A calibrated score for each of the anchors' labels."""
        if choice not in self._readouts:
            rows = self.stored_scores(choice) or await self.score_anchors(choice)
            self._readouts[choice] = Readout(rows, [label for _, label in choice.anchors])
        reply = await self._score(choice.call(text))
        return Generated(self._readouts[choice].scores(reply.log_probabilities), reply.nominal_tokens)

    async def score_anchors(self, choice: Choice) -> list[Sequence[float]]:
        calls = [choice.call(text) for text, _ in choice.anchors]
        replies = await self._score_anchors(choice.name, calls, "the words offered")
        return [reply.log_probabilities for reply in replies]

    def stored_scores(self, choice: Choice) -> list[Sequence[float]]:
        if choice.stored is None:
            return []
        with np.load(choice.stored) as stored:
            return list(stored[key].tolist()) if (key := self.key_of(choice)) in stored else []

    def key_of(self, choice: Choice) -> str:
        """Like a call's key, it covers all that could change the scores."""
        asked = [choice.prompt, choice.lead, choice.words, [text for text, _ in choice.anchors]]
        return hashlib.sha256(json.dumps([self._batcher.info.fingerprint, *asked]).encode()).hexdigest()

    async def _calibration(self, question: Question) -> Calibration:
        if question not in self._calibrations or self._calibrations[question].cancelled():
            self._calibrations[question] = asyncio.create_task(self._calibrate(question))
        try:
            return await self._calibrations[question]
        except ModelError:
            self._calibrations.pop(question, None)  # a later decision may find the model working
            raise

    async def _calibrate(self, question: Question) -> Calibration:
        calls = [Score(prompt, question.lead, question.labels) for prompt, _ in question.anchors]
        replies = await self._score_anchors(question.name, calls, " and ".join(question.labels))
        return Calibration.fit([_log_odds(reply) for reply in replies], [due for _, due in question.anchors])

    async def _score_anchors(self, question: str, calls: Sequence[Score], labels: str) -> list[Reply]:
        replies = await asyncio.gather(*map(self._score, calls))
        mass = max(sum(map(math.exp, reply.log_probabilities)) for reply in replies)
        if mass < _LEAST_LABEL_MASS:
            raise BadInputError(
                f"{self.name} cannot answer the {question} question: it gives {labels} at most {mass:.3%} of "
                "its probability. Choose an instruct model that answers without thinking first."
            )
        return replies

    async def _score(self, call: Score) -> Reply:
        info = self._batcher.info
        if not info.can_score or (call.lead and not info.can_prefill):
            lack = "go on from an answer's first words" if info.can_score else "give words' probabilities"
            raise BadInputError(f"{self.name} cannot {lack}, which scoring needs. Choose another model.")
        reply = await self._batcher.ask(call)
        if not all(map(math.isfinite, reply.log_probabilities)):
            raise ModelError(f"{self.name}: its label probabilities are not finite numbers")
        return reply


def _log_odds(reply: Reply) -> float:
    first, second = reply.log_probabilities
    return second - first


@lru_cache(maxsize=256)  # most answers are one of a few tool calls
def _misfit(answer: str, schema: str) -> str | None:
    """A grammar ignores numeric bounds, so an answer can still miss its schema."""
    import jsonschema  # slow to import

    try:
        jsonschema.Draft202012Validator(json.loads(schema)).validate(json.loads(answer))
    except (ValueError, jsonschema.ValidationError) as error:
        return str(error).splitlines()[0]
    return None


@cache
def _schema_text(schema: type[BaseModel]) -> str:
    return json.dumps(_without_titles(schema.model_json_schema()))


def _without_titles(schema: object) -> object:
    """Titles and descriptions come from class names and docstrings, which must not change a call's key."""
    if isinstance(schema, list):
        return [_without_titles(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: _without_titles(value)
        for key, value in schema.items()
        if not (key in ("title", "description") and isinstance(value, str))
    }
