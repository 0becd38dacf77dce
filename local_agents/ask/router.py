"""How the models read a question. The router and the quant agent each choose among its kinds."""

import tomllib
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from statistics import fmean
from typing import TypeVar

from local_agents.ask.inquiry import Inquiry
from local_agents.llm.client import Client
from local_agents.llm.questions import Choice

Option = TypeVar("Option", bound=Hashable)

_CLEAR_LEAD = 0.3
_SAYS = (1, 2)  # the weights of the quick and the deep model, when both are asked


class Route(StrEnum):
    QUANT = "quant"
    NEWS = "news"
    BOTH = "both"


@dataclass(frozen=True)
class QuestionKind:
    """With no route, it is not a question that stored data can answer."""

    name: str
    route: Route | None
    tools: tuple[str, ...]


@dataclass(frozen=True)
class Models:
    quick: Client
    deep: Client


_FILE = tomllib.loads(Path(__file__).with_name("router_examples.toml").read_text(encoding="utf-8"))
KINDS = tuple(
    QuestionKind(name, Route(kind["route"]) if "route" in kind else None, tuple(kind.get("tools", ())))
    for name, kind in _FILE["kinds"].items()
)
READING = Choice(
    name="routing",
    prompt=_FILE["prompt"],
    lead=_FILE["lead"],
    words=tuple(_FILE["words"].split()),
    anchors=tuple((text, name) for name, kind in _FILE["kinds"].items() for text in kind["anchors"]),
    stored=Path(__file__).with_name("anchor_scores.npz"),
)


async def classify(inquiry: Inquiry, models: Models) -> QuestionKind:
    """The router. Only the route of what it gives is used, or the reason for there being none."""
    return await choose(inquiry, models, "router", KINDS, lambda kind: kind.route)


async def choose(
    inquiry: Inquiry,
    models: Models,
    agent: str,
    kinds: Sequence[QuestionKind],
    outcome: Callable[[QuestionKind], Option],
) -> QuestionKind:
    """The best kind. The deep model is asked only when one with another outcome comes close."""
    text, names, readings = inquiry.named.plain, [kind.name for kind in kinds], []
    for client in (models.quick, models.deep):
        inputs = {"model": client.name, "question": text, "among": names}
        weighed = await inquiry.record(agent, "score", inputs, client.weigh(text, READING, names))
        readings.append(weighed.answer)
        scores = {
            kind: fmean([reading[kind.name] for reading in readings], _SAYS[: len(readings)])
            for kind in kinds
        }
        best = max(kinds, key=scores.__getitem__)
        if all(
            scores[best] - scores[kind] >= _CLEAR_LEAD for kind in kinds if outcome(kind) != outcome(best)
        ):
            break
    return best
