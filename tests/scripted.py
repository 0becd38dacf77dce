"""Stand-ins for models, for tests of logic."""

import asyncio
import json
import math
import re
import zlib
from dataclasses import replace
from functools import cached_property
from operator import itemgetter

from local_agents.llm.batcher import Batcher
from local_agents.llm.client import Client, Generated, Scored
from local_agents.llm.model import Failure, ModelError, ModelInfo, Reply, Score, Usage
from local_agents.llm.opener import open_model

GOOD = re.compile(r"\b(rose|above|positive|pass|normal|small|higher|beats|record|gains|profit|growth)\b")
BAD = re.compile(r"\b(fell|below|negative|flag|high|large|lower|misses|loss|loses|cuts|weak|fraud)\b")
CONTEXT = 100_000


def info_of(name):
    """What a scripted model says of itself. Its tokens are words."""
    return ModelInfo(name, name, name, lambda: CONTEXT)


def results(model, calls):
    """In the order of the calls, each of which must be answered once."""
    return asyncio.run(results_of(model, calls))


async def results_of(model, calls):
    found = sorted([each async for each in model.run(calls)], key=lambda each: each[0])
    assert [index for index, _ in found] == list(range(len(calls)))
    return [result for _, result in found]


def fitting_json(schema):
    """The shortest answer to a desk schema: no tool call, or the first fact and the forced opening."""
    if "anyOf" in schema:
        return json.dumps({"tool": "report"})
    fields = schema["properties"]
    answer = {}
    for name in {"cites", "claims"} & set(fields):
        choices = fields[name]["items"]
        answer[name] = [choices.get("const") or choices["enum"][0]]
    if "text" in fields:
        answer["text"] = re.match(r"\^([^(]*)", fields["text"]["pattern"])[1] + "of the facts."
    return json.dumps(answer)


def evidence_of(call):
    """The prompt without the rules for reading facts together, whose words would count as news."""
    return re.sub(r"(?m)^- .*", "", call.prompt)


def scores_of(call, odds):
    """With a neutral label, which is the likelier the nearer the odds are to even."""
    second = -math.log1p(math.exp(-odds))
    return (second - odds, second, -2 * abs(odds - 0.5))[: len(call.labels)]


class WordCounter:
    """A `Model` that scores by counting good and bad words, with a wobble of its own."""

    def __init__(self, name="counter"):
        self.name, self.info = name, info_of(name)
        self.batches = []

    async def run(self, calls):
        self.batches.append(list(calls))
        for index, call in enumerate(calls):
            fits = len(call.prompt.split()) <= CONTEXT
            yield index, self._after_thought(call) if fits else Failure(f"the context holds {CONTEXT}")

    def _after_thought(self, call):
        reply = self.answer(call)
        if isinstance(call, Score) and call.schema:
            reply = replace(reply, text=fitting_json(json.loads(call.schema)))
        return (
            replace(reply, thought="Well.", nominal_tokens=reply.nominal_tokens + 1) if call.think else reply
        )

    def answer(self, call):
        tokens = len(call.prompt.split())
        if not isinstance(call, Score):
            return Reply(tokens, text=fitting_json(json.loads(call.schema)), prompt_tokens=tokens)
        odds = len(GOOD.findall(evidence := evidence_of(call))) - len(BAD.findall(evidence))
        odds += zlib.crc32((self.name + call.prompt).encode()) / 2**32
        odds *= -1 if call.labels[1] == "high" else 1
        return Reply(tokens, log_probabilities=scores_of(call, odds), prompt_tokens=tokens)


class Contrary(WordCounter):
    def answer(self, call):
        reply = super().answer(call)
        return replace(
            reply, log_probabilities=(*reply.log_probabilities[1::-1], *reply.log_probabilities[2:])
        )


class Broken(WordCounter):
    def run(self, calls):
        raise ModelError("the GPU fell off the bus")


class ScriptedOpener:
    """Opens `kind(name)` in place of the model that `behind` opens, which lends it a name and a digest."""

    def __init__(self, kind=WordCounter):
        self.kind, self.behind = kind, open_model

    def __call__(self, *wanted):
        return _StandIn(self.kind, self.behind(*wanted).info)


class _StandIn:
    """Made at its first use, so that a `kind` of None fails any command that gets as far as a model."""

    def __init__(self, kind, real):
        self._kind, self._real = kind, real

    @cached_property
    def _model(self):
        return self._kind(self._real.name)

    @property
    def info(self):
        return replace(self._model.info, digest=self._real.digest)

    def run(self, calls):
        return self._model.run(calls)


def client_of(model, usage=None):
    return Client(Batcher(model, usage or Usage()))


class ScriptedClient:
    """Gives each task its calibrated probability outright: a number, or a function of the prompt.

    `tool` gives a tool call for a prompt, `words` ends every sentence, and `claim` picks one of a list.
    """

    def __init__(
        self, name="scripted", tool=lambda prompt: None, words="of the facts.", claim=itemgetter(0), **scores
    ):
        self.name = name
        self.tool = tool
        self.words = words
        self.claim = claim
        self.scores = scores

    async def score(self, prompt, question, think=0, schema=""):
        score = self.scores[question.name]
        text = schema and fitting_json(json.loads(schema)).replace("of the facts.", self.words)
        return Scored(score(prompt) if callable(score) else score, log_odds=0.0, tokens=10, text=text)

    async def generate(self, prompt, schema):
        answer = json.loads(fitting_json(schema.model_json_schema()).replace("of the facts.", self.words))
        if "claims" in answer:
            choices = schema.model_json_schema()["properties"]["claims"]["items"]
            answer["claims"] = [self.claim(choices.get("enum") or [choices["const"]])]
        return Generated(schema.model_validate(answer), tokens=20)

    async def generate_json(self, prompt, schema):
        return Generated(self.tool(prompt) or {"tool": "report"}, tokens=5)
