"""One set of settings, scored on the search window, and the rule that chooses among them."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any

import numpy as np
import optuna
from pydantic import Field

from local_agents.backtest.metrics import DRAWDOWN_FLOOR_PERCENT, Metrics, sharpe
from local_agents.backtest.run import Backtest, WallTime
from local_agents.config import Frozen
from local_agents.desk.decision import Outcome
from local_agents.tune.definition import Params, StudyDefinition


class TrialState(StrEnum):
    COMPLETE = "complete"
    INFEASIBLE = "infeasible"


class Trial(Frozen):
    """`violations` holds how far each constraint is exceeded: 0 or less is met. `returns` are daily.

    `wall_time` is no part of the result, so a dump leaves it out. Earlier releases did not store it.
    """

    number: int
    params: Params
    metrics: Metrics
    steadiness: float
    violations: dict[str, float]
    entries: int
    outcomes: dict[Outcome, int]
    nominal_tokens: int
    turnover: float
    exposure: float
    returns: tuple[float, ...]
    wall_time: WallTime | None = Field(default=None, exclude=True)

    @property
    def state(self) -> TrialState:
        met = self.metrics.sharpe is not None and max(self.violations.values()) <= 0
        return TrialState.COMPLETE if met else TrialState.INFEASIBLE

    @property
    def calmar(self) -> float:
        return self.metrics.ar / max(self.metrics.mdd, DRAWDOWN_FLOOR_PERCENT)

    @property
    def objectives(self) -> tuple[float, float] | None:
        return None if self.metrics.sharpe is None else (self.metrics.sharpe, self.calmar)


def score_trial(
    number: int,
    params: Params,
    run: Backtest,
    definition: StudyDefinition,
    periods_per_year: int,
) -> Trial:
    decisions, simulation, outcomes, tokens = run.decisions, run.simulation, run.outcomes, run.nominal_tokens
    violations = {
        "entries": definition.min_entries - simulation.entries,
        "failed": outcomes[Outcome.FAILED] / len(decisions) - definition.max_failed,
    }
    if definition.max_drawdown:
        violations["drawdown"] = simulation.metrics.mdd - definition.max_drawdown
    if definition.max_tokens:
        violations["tokens"] = tokens / len(decisions) / definition.max_tokens - 1
    excess = simulation.excess_returns.to_numpy()
    folds = np.array_split(excess, min(definition.folds, len(excess)))
    sharpes = [sharpe(fold, periods_per_year) or 0.0 for fold in folds]  # a fold in cash neither won nor lost
    return Trial(
        number=number,
        params=params,
        metrics=simulation.metrics,
        steadiness=float(np.mean(sharpes) - np.std(sharpes)),
        violations=violations,
        entries=simulation.entries,
        outcomes=outcomes,
        nominal_tokens=tokens,
        turnover=simulation.turnover,
        exposure=simulation.exposure,
        returns=tuple(simulation.daily_returns),
        wall_time=run.wall_time,
    )


def pareto_front(trials: Sequence[Trial]) -> list[Trial]:
    """The feasible trials that no other matches on both objectives and beats on one."""
    feasible, study = [each for each in trials if each.state is TrialState.COMPLETE], new_study()
    study.add_trials(optuna.trial.create_trial(values=each.objectives) for each in feasible)
    return [feasible[each.number] for each in study.best_trials]


def new_study(**options: Any) -> optuna.Study:
    """For the two `objectives`, and in memory unless `options` name a storage."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    return optuna.create_study(directions=("maximize", "maximize"), **options)


def choose(trials: Sequence[Trial]) -> Trial | None:
    """The steadiest point of the front, to one decimal, then the one with fewer tokens."""
    return min(
        pareto_front(trials),
        key=lambda trial: (-round(trial.steadiness, 1), trial.nominal_tokens, trial.number),
        default=None,
    )
