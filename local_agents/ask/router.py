"""How the models read a request whose words leave its kind open.

A model completes `"QUESTION" asks for the`. Its log-probabilities for a fixed list of words go through a
ridge regression, fitted for each model on the anchors in `router_examples.toml`, which scores each kind.
The CPU pair's scores of the anchors ship in the package. Any other model works them out the first time it
is asked in a workspace, which takes about 5,000 tokens.
"""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from statistics import fmean

from local_agents.ask.inquiry import Inquiry
from local_agents.llm.client import Client
from local_agents.llm.questions import Choice

_CLEAR_LEAD = 0.3
_SAYS = (1, 2)  # the weights of the quick and the deep model, when both are asked


class Route(StrEnum):
    QUANT = "quant"
    NEWS = "news"
    BOTH = "both"


@dataclass(frozen=True)
class Models:
    quick: Client
    deep: Client


_FILE = tomllib.loads(Path(__file__).with_name("router_examples.toml").read_text(encoding="utf-8"))
KINDS = tuple(_FILE["kinds"])
READING = Choice(
    name="routing",
    prompt=_FILE["prompt"],
    lead=_FILE["lead"],
    words=tuple(_FILE["words"].split()),
    anchors=tuple((text, name) for name, kind in _FILE["kinds"].items() for text in kind["anchors"]),
    stored=Path(__file__).with_name("anchor_scores.npz"),
)


async def choose(inquiry: Inquiry, text: str, models: Models, kinds: Sequence[str]) -> str:
    """The best of some of KINDS. The deep model is asked only when another comes close."""
    readings = []
    for client in (models.quick, models.deep):
        inputs = {"model": client.name, "question": text, "among": kinds}
        readings.append(
            (await inquiry.record("router", "score", inputs, client.weigh(text, READING, kinds))).answer
        )
        scores = {kind: fmean([each[kind] for each in readings], _SAYS[: len(readings)]) for kind in kinds}
        best, second = sorted(kinds, key=scores.__getitem__, reverse=True)[:2]
        if scores[best] - scores[second] >= _CLEAR_LEAD:
            break
    return best
