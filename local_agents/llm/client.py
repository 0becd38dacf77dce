"""What callers use: a prompt and a type in, a validated answer or a ModelError out."""

import asyncio
import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Generic, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError

from local_agents.errors import BadInputError
from local_agents.llm.batcher import Batcher
from local_agents.llm.calibration import Readout, SidedCalibration
from local_agents.llm.model import Generate, ModelError, Reply, Score
from local_agents.llm.questions import Choice, Question, Wording, wordings_for
from local_agents.llm.schemas import misfit, schema_text, schema_text_of

Answer = TypeVar("Answer")
Typed = TypeVar("Typed", bound=BaseModel)

_Asking = tuple[Question, Wording, int]  # the last is the budget for thinking

_LEAST_LABEL_MASS = 0.001
_UNLISTED = "the likeliest tokens that its server lists do not hold both of {}"


class UnfitError(BadInputError):
    """A model gives a question's labels too little probability to be asked it at all."""


class UnlistedError(ModelError):
    """A server's likeliest tokens lack a label, however the question is put."""


@dataclass(frozen=True)
class Generated(Generic[Answer]):
    answer: Answer
    tokens: int
    thought: str = ""


@dataclass(frozen=True)
class Scored:
    """The calibrated probability of the second label, and the raw log-odds behind it.

    `sided` is the chance that the text takes a side at all, and `text` the JSON that the model wrote first.
    """

    probability: float
    log_odds: float
    tokens: int
    thought: str = ""
    sided: float = 1.0
    text: str = ""


class Client:
    def __init__(self, batcher: Batcher) -> None:
        self.name = batcher.info.name
        self._batcher = batcher
        self._calibrations: dict[_Asking, asyncio.Task[SidedCalibration | str]] = {}
        self._wordings = wordings_for(batcher.info)
        self._readouts: dict[Choice, Readout] = {}

    async def generate(self, prompt: str, schema: type[Typed], *, think: int = 0) -> Generated[Typed]:
        """`think` is the most tokens of a thought before the answer."""
        reply = await self._batcher.ask(Generate(prompt, schema_text_of(schema), think=think))
        try:
            return Generated(schema.model_validate_json(reply.text), reply.nominal_tokens, reply.thought)
        except ValidationError as error:
            problem = error.errors()[0]["msg"]
            raise ModelError(
                f"{self.name}: its answer is not a valid {schema.__name__}: {problem}"
            ) from error

    async def generate_json(self, prompt: str, schema: Mapping[str, Any]) -> Generated[Any]:
        """For a schema that has no class, such as one that a tool lists."""
        text = schema_text(schema)
        reply = await self._batcher.ask(Generate(prompt, text))
        if problem := misfit(reply.text, text):
            raise ModelError(f"{self.name}: its answer does not fit the schema: {problem}")
        return Generated(json.loads(reply.text), reply.nominal_tokens)

    async def score(self, prompt: str, question: Question, *, think: int = 0, schema: str = "") -> Scored:
        """In the first wording that shows both labels.

        The model may first `think`, and write JSON that fits a `schema`. It then does so for the anchors too.
        """
        tokens, faults = 0, []
        for wording in self._wordings:
            if isinstance(calibration := await self._calibration((question, wording, think)), str):
                faults.append(calibration)
                continue
            reply = await self._score(question.call(prompt, wording, think, schema))
            tokens += reply.nominal_tokens
            if -math.inf not in reply.log_probabilities[:2]:
                probability, sided = calibration.probabilities(reply.log_probabilities)
                return Scored(probability, reply.log_odds, tokens, reply.thought, sided, reply.text)
        if len(faults) == len(self._wordings):
            raise self._unfit(question.name, faults[0])
        unlisted = _UNLISTED.format(" and ".join(question.labels))
        raise UnlistedError(f"{self.name}: {unlisted}; use another model, or the built-in engine")

    async def weigh(
        self, text: str, choice: Choice, among: Sequence[str] = ()
    ) -> Generated[dict[str, float]]:
        """A calibrated score for each of the anchors' labels.

        A model that cannot score the words names one of `among` instead, by default of all, which gets 1.
        """
        if not self._batcher.info.can_score_any_word:
            return await self._pick(
                text, choice, among or list(dict.fromkeys(due for _, due in choice.anchors))
            )
        if choice not in self._readouts:
            rows = self.stored_scores(choice) or await self.score_anchors(choice)
            self._readouts[choice] = Readout(rows, [label for _, label in choice.anchors])
        reply = await self._score(choice.call(text))
        return Generated(self._readouts[choice].scores(reply.log_probabilities), reply.nominal_tokens)

    async def score_anchors(self, choice: Choice) -> list[Sequence[float]]:
        replies = await asyncio.gather(*(self._score(choice.call(text)) for text, _ in choice.anchors))
        if fault := _fault([reply.log_probabilities for reply in replies], "the words offered"):
            raise self._unfit(choice.name, fault)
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

    async def _pick(self, text: str, choice: Choice, among: Sequence[str]) -> Generated[dict[str, float]]:
        schema = {"type": "object", "properties": {"kind": {"enum": list(among)}}, "required": ["kind"]}
        picked = await self.generate_json(choice.as_menu(text, among), schema)
        return Generated({label: float(label == picked.answer["kind"]) for label in among}, picked.tokens)

    async def _calibration(self, asking: _Asking) -> SidedCalibration | str:
        """Or why the model cannot be asked in this way."""
        if asking not in self._calibrations or self._calibrations[asking].cancelled():
            self._calibrations[asking] = asyncio.create_task(self._calibrate(*asking))
        try:
            return await self._calibrations[asking]
        except ModelError:
            self._calibrations.pop(asking, None)  # a later decision may find the model working
            raise

    async def _calibrate(self, question: Question, wording: Wording, think: int) -> SidedCalibration | str:
        anchors = zip_longest(question.anchors, question.schemas, fillvalue="")
        calls = [question.call(anchor[0], wording, think, schema) for anchor, schema in anchors]
        scores = [reply.log_probabilities for reply in await asyncio.gather(*map(self._score, calls))]
        if fault := _fault([each[:2] for each in scores], " and ".join(question.labels)):
            return fault
        return SidedCalibration.fit(scores, [due for _, due in question.anchors])

    def _unfit(self, question: str, fault: str) -> UnfitError:
        return UnfitError(
            f"{self.name} cannot answer the {question} question: {fault}. Choose another instruct model."
        )

    async def _score(self, call: Score) -> Reply:
        reply = await self._batcher.ask(call)
        if not all(score < math.inf for score in reply.log_probabilities):
            raise ModelError(f"{self.name}: its label probabilities are not finite numbers")
        return reply


def _fault(anchors: Sequence[Sequence[float]], labels: str) -> str | None:
    if any(-math.inf in scores for scores in anchors):
        return _UNLISTED.format(labels)
    mass = max(sum(map(math.exp, scores)) for scores in anchors)
    return f"it gives {labels} at most {mass:.3%} of its probability" if mass < _LEAST_LABEL_MASS else None
