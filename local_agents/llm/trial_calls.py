"""A few fixed calls that show whether a model answers, how fast, and whether two of its copies agree."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from time import perf_counter

from local_agents.llm.event_loop import run_to_end
from local_agents.llm.model import Call, Failure, Generate, Model, ModelError, Reply, Score

AGREEMENT = 0.75  # the most that rounding on another device should move a log-odds

_MOVES = ("rose", "fell", "held", "sank", "doubled", "stalled", "recovered", "slipped")
_TEXT = {"type": "string", "pattern": r"^In short, ([A-Za-z ,]){10,50}\.?$"}
_SENTENCE = json.dumps({"type": "object", "properties": {"text": _TEXT}, "required": ["text"]})
_SECONDS = 2.0  # a quick model is given more calls at once, until they take this long
_MOST_AT_ONCE = 128


@dataclass(frozen=True)
class Speed:
    """`tokens_per_second` counts what was computed for `calls` made together, prompts and answers alike."""

    calls: int
    tokens_per_second: float


def time_calls(model: Model) -> Speed:
    """Raises ModelError if a call fails."""
    _replies(model, [_tone(model, "Sales rose.")])  # pages the weights in
    count = 2
    while True:
        texts = [
            f"Report {count}-{number}: sales {_MOVES[number % len(_MOVES)]} in the quarter, and profit too."
            for number in range(count)
        ]
        calls: list[Call] = [_tone(model, text) for text in texts[count // 2 :]]
        calls += [Generate(f"{text} Sum that up in JSON.", _SENTENCE) for text in texts[: count // 2]]
        started, replies = perf_counter(), _replies(model, calls)
        if (seconds := perf_counter() - started) * 2 >= _SECONDS or count >= _MOST_AT_ONCE:
            return Speed(count, sum(each.prompt_tokens + each.generated_tokens for each in replies) / seconds)
        count *= 4


def largest_gap(model: Model, other: Model) -> float:
    """Between their log-odds on the same questions."""
    calls = [_tone(model, f"Sales {move} in the quarter, and so did profit.") for move in _MOVES]
    pairs = zip(_replies(model, calls), _replies(other, calls), strict=True)
    return max(abs(one.log_odds - another.log_odds) for one, another in pairs)


def _tone(model: Model, text: str) -> Score:
    lead = 'The news is "' * model.info.can_prefill
    return Score(f"Is this news positive or negative?\n\n{text}", lead, ("negative", "positive"))


def _replies(model: Model, calls: Sequence[Call]) -> list[Reply]:
    async def collect() -> dict[int, Reply | Failure]:
        return {index: result async for index, result in model.run(calls)}

    results, replies = run_to_end(collect()), []
    for index in range(len(calls)):
        if isinstance(result := results[index], Failure):
            raise ModelError(f"{model.info.name} failed a trial call: {result.cause}. Choose another.")
        replies.append(result)
    return replies
