"""How long the desk debates, on which model, and whose view counts. A learned policy can replace it."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from time import monotonic
from typing import NamedTuple, Protocol

from local_agents.desk.settings import CoordinatorSettings, DebateSettings

MOST_ROUNDS = 12
ByRole = Mapping[str, float]


class Move(StrEnum):
    CONCLUDE = "conclude"  # act on the lean
    ARGUE = "argue"  # hold another round
    ESCALATE = "escalate"  # hold another round, with the deep model from here on
    DEADLOCK = "deadlock"  # end by the deadlock rule
    STAND_ASIDE = "stand_aside"  # end with no consensus


class DebateState(NamedTuple):
    """`leans` starts with the analysts' view. `hit_rates` is empty without memory.

    `unheard` is the share of the vote's evidence that the facilitator has not read. A debate is `exhausted`
    when neither side has anything new, and any move but to stand aside or to deadlock then concludes it.
    """

    volatility_percentile: float | None
    stances: ByRole
    hit_rates: ByRole
    leans: tuple[float, ...]
    escalated: bool
    yearly_volatility: float | None = None
    unheard: float = 1.0
    exhausted: bool = False

    @property
    def rounds(self) -> int:
        return len(self.leans) - 1

    @property
    def conviction(self) -> float:
        return max(self.leans[-1], 1 - self.leans[-1])

    @property
    def disagreement(self) -> float:
        """The gap between the most opposed stances, or 0 when all point one way."""
        low, high = min(self.stances.values()), max(self.stances.values())
        return high - low if low < 0.5 < high else 0.0


class Coordinator(Protocol):
    """Whatever it says, a debate ends after `MOST_ROUNDS` and within the decision's budget."""

    def weigh(self, weights: ByRole, hit_rates: ByRole) -> dict[str, float]:
        """Each reporting analyst's weight, from the one that the settings give it."""

    def move(self, state: DebateState) -> Move:
        """Asked before the first round and after each."""


def weighted(weights: ByRole, hit_rates: ByRole, emphasis: ByRole) -> dict[str, float]:
    return {role: weights[role] * 2 * hit_rates.get(role, 0.5) * emphasis.get(role, 1) for role in weights}


@dataclass(frozen=True)
class RuleCoordinator:
    debate: DebateSettings
    rules: CoordinatorSettings

    def weigh(self, weights: ByRole, hit_rates: ByRole) -> dict[str, float]:
        return weighted(weights, hit_rates, {})

    def move(self, state: DebateState) -> Move:
        volatile = (state.volatility_percentile or 0) > self.rules.high_volatility
        hard = volatile or state.disagreement >= self.rules.disagreement
        extra = self.rules.extra_rounds if hard else 0
        heard_enough = state.rounds >= min(self.debate.min_rounds, self.debate.rounds) + extra
        if (heard_enough or state.exhausted) and state.conviction >= self.debate.consensus:
            return Move.CONCLUDE
        if state.exhausted or state.rounds >= self.debate.rounds + extra:
            return Move.DEADLOCK
        return Move.ESCALATE if hard and self.rules.escalate else Move.ARGUE


class OverBudgetError(Exception):
    pass


class Budget:
    """Checked before each stage and round, so a decision passes it by one of them at most."""

    def __init__(self, settings: CoordinatorSettings, timed: bool) -> None:
        self._tokens, self._seconds = settings.token_budget, settings.time_limit
        self._deadline = monotonic() + self._seconds if timed and self._seconds else None

    def check(self, tokens: int) -> None:
        if self._tokens and tokens > self._tokens:
            raise OverBudgetError(f"The decision passed its budget of {self._tokens:,} tokens.")
        if self._deadline is not None and monotonic() > self._deadline:
            raise OverBudgetError(f"The decision passed its limit of {self._seconds:g} s.")
