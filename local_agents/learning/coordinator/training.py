"""From replayed decisions to a policy: first the analysts' weights, then the moves of the debate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from local_agents.config import Frozen
from local_agents.desk.coordinator import Coordinator, DebateState, Move
from local_agents.desk.decision import Decision, Outcome
from local_agents.desk.policy import Choice, features_of
from local_agents.desk.stages.memory import hit_rates
from local_agents.errors import LocalAgentsError
from local_agents.learning.coordinator.branches import Branch, Forced, branches, tokens_to_verdict
from local_agents.learning.coordinator.fitting import FEATURES, Array, Replayed, Rows, Tree, earnings, fit
from local_agents.learning.coordinator.rewards import Differential, Ending
from local_agents.progress.reporting import counted
from local_agents.risk.entry import RiskFigures
from local_agents.settings import LearningSettings

_EMPHASIS = 3.0
_CLEAR_T = 2.0
_CURVE_POINTS = 8
_CHECKED_SHARE = 0.25


class CurvePoint(Frozen):
    """Mean reward over that of the fixed settings, for a policy fitted to the first `decisions`.

    `fitted` is on those same decisions, and `later` on the last quarter of the window.
    """

    decisions: int
    fitted: float
    later: float


@dataclass(frozen=True)
class TrainingResult:
    """`gain` is the mean reward over that of the fixed settings, on the decisions trained on."""

    emphasis: dict[str, float]
    stages: tuple[Choice, ...]
    decisions: int
    branches: int
    gain: float
    curve: tuple[CurvePoint, ...]


@dataclass(frozen=True)
class Trainer:
    """`replay` gives one window's decisions, in order of time, under any coordinator.

    `fixed` is those decisions under the fixed settings, and `figures` has each one's price risk.
    """

    replay: Callable[[Coordinator], Sequence[Decision]]
    fixed: Sequence[Decision]
    figures: Sequence[RiskFigures]
    differential: Differential
    settings: LearningSettings
    may_escalate: bool
    track_record: bool

    def train(self) -> TrainingResult:
        emphasis = self._emphasis()
        planned = list(branches(self.settings.rounds, self.may_escalate))
        tree, usable = {}, _debatable(self.fixed)
        with counted("Training the coordinator", planned, "branches of the debate") as each:
            for branch in each:
                decisions = self.replay(Forced(branch, emphasis))
                tree[branch] = self._end_of(branch, decisions)
                usable &= _debatable(decisions)
        if not len(rows := np.flatnonzero(usable)):
            raise LocalAgentsError(
                "The coordinator has no decision to learn from: each one failed in some branch, or no "
                "analyst had data. Check with `local-agents models exam` and `local-agents data list`."
            )
        stages, fixed = fit(tree, rows), self._rewards(self.fixed)
        gain = float((earnings(tree, stages) - fixed)[rows].mean())
        return TrainingResult(emphasis, stages, len(rows), len(planned), gain, _curve(tree, rows, fixed))

    def _emphasis(self) -> dict[str, float]:
        """Tries each analyst at a greater weight with no debate, and moves only on a clear gain or loss."""
        shared = sorted(set(chain(*(each.stances for each in self.fixed if len(each.stances) > 1))))
        if not shared:
            return {}
        plain, emphasis = self.replay(Forced((), {})), {}
        with counted("Weighing the analysts", shared, "analysts") as roles:
            for role in roles:
                tried = self.replay(Forced((), {role: _EMPHASIS}))
                gains = (self._rewards(tried) - self._rewards(plain))[_debatable(tried) & _debatable(plain)]
                if len(gains) > 1 and abs(gains.mean()) > _CLEAR_T * gains.std(ddof=1) / np.sqrt(len(gains)):
                    emphasis[role] = _EMPHASIS if gains.mean() > 0 else round(1 / _EMPHASIS, 4)
        return emphasis

    def _rewards(self, decisions: Sequence[Decision]) -> Array:
        bills = [self.settings.bill(each.nominal_tokens) for each in decisions]
        return np.asarray(self.differential.of([Ending.of(each) for each in decisions]) - np.array(bills))

    def _end_of(self, branch: Branch, decisions: Sequence[Decision]) -> Replayed:
        reached = np.array([len(each.leans) == len(branch) + 1 for each in decisions])
        features = np.zeros((len(decisions), len(FEATURES)))
        for row in np.flatnonzero(reached).tolist():
            each, risk, deep = decisions[row], self.figures[row], Move.ESCALATE in branch
            hits = hit_rates(each.memory) if self.track_record else {}
            state = DebateState(
                risk.volatility_percentile,
                each.stances,
                hits,
                each.leans,
                deep,
                risk.volatility,
                each.unheard[-1],
            )
            found = features_of(state)
            features[row] = [found[name] for name in FEATURES]
        bills = np.array([self.settings.bill(tokens_to_verdict(each)) for each in decisions])
        aside = self.differential.of([Ending.of(each).aside for each in decisions]) - bills
        return Replayed(features, reached, self._rewards(decisions), aside)


def _debatable(decisions: Sequence[Decision]) -> np.ndarray:
    """A failure is no reward of any size, and without a stance the coordinator is never asked."""
    return np.array([each.outcome is not Outcome.FAILED and bool(each.stances) for each in decisions])


def _curve(tree: Tree, rows: Rows, fixed: Array) -> tuple[CurvePoint, ...]:
    earlier, later = np.split(rows, [int(len(rows) * (1 - _CHECKED_SHARE))])
    points = []
    for count in sorted({len(earlier) * step // _CURVE_POINTS for step in range(_CURVE_POINTS + 1)} - {0}):
        gains = earnings(tree, fit(tree, earlier[:count])) - fixed
        points.append(
            CurvePoint(decisions=count, fitted=gains[earlier[:count]].mean(), later=gains[later].mean())
        )
    return tuple(points)
