"""The ways that a debate can go, each replayed through the desk."""

from collections.abc import Iterator
from dataclasses import dataclass

from local_agents.desk.coordinator import ByRole, DebateState, Move, weighted
from local_agents.desk.decision import Decision
from local_agents.desk.roles import Stage

Branch = tuple[Move, ...]


@dataclass(frozen=True)
class Forced:
    """A coordinator that holds the rounds of one branch, and then concludes."""

    branch: Branch
    emphasis: ByRole

    def weigh(self, weights: ByRole, hit_rates: ByRole) -> dict[str, float]:
        return weighted(weights, hit_rates, self.emphasis)

    def move(self, state: DebateState) -> Move:
        return self.branch[state.rounds] if state.rounds < len(self.branch) else Move.CONCLUDE


def branches(rounds: int, may_escalate: bool, start: Branch = ()) -> Iterator[Branch]:
    """Each comes before those that extend it, and so shares all its calls with them but the verdict's."""
    yield start
    if len(start) < rounds:
        yield from branches(rounds, may_escalate, (*start, Move.ARGUE))
        if may_escalate:
            yield from branches(rounds, False, (*start, Move.ESCALATE))


def tokens_to_verdict(decision: Decision) -> int:
    """What the decision would have cost had the desk stood aside in place of concluding."""
    later = (step.tokens for step in decision.steps if step.stage in (Stage.TRADER, Stage.REVIEW))
    return decision.nominal_tokens - sum(later)
