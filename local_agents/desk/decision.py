"""The full record of a decision."""

import datetime as dt
from collections import Counter
from collections.abc import Iterable, Mapping
from enum import StrEnum

from pydantic import JsonValue

from local_agents.config import Frozen, compact
from local_agents.evidence.facts import Evidence
from local_agents.risk.entry import LimitCheck
from local_agents.risk.order import Order, Side


class Outcome(StrEnum):
    TRADE = "trade"
    HOLD = "hold"
    VETO = "veto"
    NO_CONSENSUS = "no_consensus"
    FAILED = "failed"


@compact
class Step:
    """One model call. `round` is 0 outside the two loops, and `tokens` is the call's full length.

    `output` is a statement (`text`, `cites`, `unsupported`), a score (the two `answers`, the second one's
    `probability`, the raw `log_odds`), a tool call (`tool`, and any `arguments`) or an `error`.
    """

    role: str
    task: str
    model: str
    round: int
    prompt: str
    output: dict[str, JsonValue]
    tokens: int


class Revision(Frozen):
    """The order at one point of its passage, with what the hard limits said of it."""

    round: int
    change: str
    order: Order
    limits: tuple[LimitCheck, ...]


class Recollection(Frozen):
    """A past situation whose outcome had matured: the analysts' stances, and the return that followed."""

    as_of: dt.datetime
    stances: dict[str, float]
    outcome: float
    tokens: int


class Decision(Frozen):
    """`date` is the day of the last bar seen. A lean or a stance is how far evidence points up, from 0 to 1.

    `leans` holds the analysts' weighted view and then the lean after each round; `lean` is the last.
    `closes` is a side that the verdict is against: a position on it is closed, order or no order.
    `notes` says what the coordinator did out of the ordinary.
    """

    ticker: str
    as_of: dt.datetime
    date: dt.date
    simulated: bool
    outcome: Outcome
    order: Order | None
    closes: Side | None
    reason: str
    lean: float | None
    leans: tuple[float, ...]
    stances: dict[str, float]
    weights: dict[str, float]
    evidence: dict[str, Evidence]
    revisions: tuple[Revision, ...]
    memory: tuple[Recollection, ...]
    notes: tuple[str, ...]
    steps: tuple[Step, ...]
    nominal_tokens: int


def count_outcomes(decisions: Iterable[Decision]) -> dict[Outcome, int]:
    counts = Counter(decision.outcome for decision in decisions)
    return {outcome: counts[outcome] for outcome in Outcome}


def count_tokens(decisions: Iterable[Decision]) -> int:
    return sum(decision.nominal_tokens for decision in decisions)


def count_made(outcomes: Mapping[Outcome, int]) -> int:
    """A failed decision is no evidence, for a verdict or for anything else."""
    return sum(outcomes.values()) - outcomes[Outcome.FAILED]


def is_one_sided(decisions: Iterable[Decision]) -> bool:
    return len({decision.lean > 0.5 for decision in decisions if decision.lean is not None}) == 1
