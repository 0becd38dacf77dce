"""The one way from a strategy to its result, for a backtest, a trial, a holdout, a baseline and a repeat."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

import pandas as pd

from local_agents.backtest.costs import AccountSettings, CostSettings
from local_agents.backtest.listings import within_universe
from local_agents.backtest.metrics import Metrics
from local_agents.backtest.result import Simulation
from local_agents.backtest.strategy import Plan, Strategy
from local_agents.backtest.window import Window
from local_agents.desk.decision import Decision, Outcome, count_made, count_tokens, is_one_sided
from local_agents.market.view import Market
from local_agents.progress.reporting import under_way
from local_agents.progress.work import Work


class WallTime(NamedTuple):
    """When something was computed, as opposed to the market days that it is about."""

    started: datetime
    ended: datetime

    @classmethod
    def since(cls, started: datetime) -> "WallTime":
        return cls(started, datetime.now(UTC))

    @property
    def seconds(self) -> float:
        return (self.ended - self.started).total_seconds()


@dataclass(frozen=True, eq=False)
class Backtest:
    """`outcomes` counts what the strategy decided, and `decisions` has the desk's records of that.

    A walk forward is not `timed` itself: its folds are.
    """

    window: Window
    simulation: Simulation
    outcomes: dict[Outcome, int]
    decisions: Sequence[Decision]
    joined_from: Sequence["Backtest"] = ()
    is_ranked: bool = False
    timed: WallTime | None = None

    @property
    def folds(self) -> Sequence["Backtest"]:
        """The parts of a walk forward. Any other backtest is its own only fold."""
        return self.joined_from or [self]

    @property
    def wall_time(self) -> WallTime:
        return self.timed or WallTime(self.folds[0].wall_time.started, self.folds[-1].wall_time.ended)

    @property
    def metrics(self) -> Metrics:
        return self.simulation.metrics

    @property
    def nominal_tokens(self) -> int:
        return count_tokens(self.decisions)

    @property
    def is_one_sided(self) -> bool:
        """Whether every decision leaned the same way. That says nothing of a book that ranks the leans."""
        return not self.is_ranked and is_one_sided(self.decisions)

    @property
    def failure(self) -> str | None:
        """The first decision's cause, if every one failed."""
        failed = self.decisions and not count_made(self.outcomes)
        return self.decisions[0].reason if failed else None


def backtest(
    strategy: Strategy, market: Market, window: Window, costs: CostSettings, account: AccountSettings
) -> Backtest:
    started = datetime.now(UTC)
    market.require_explained(window.first, window.last)
    plan = strategy.plan(market, window)
    name = "Simulating the fills" if "vectorbt" in sys.modules else "Loading vectorbt and compiling"
    with under_way(Work(name)):
        from local_agents.backtest.simulator.simulation import simulate

        targets = within_universe(market, window, plan.targets)
        simulation = simulate(market, window, targets, costs=costs, account=account, limits=plan.limits)
    counts = dict.fromkeys(Outcome, 0) | {**(plan.outcomes or {Outcome.TRADE: len(plan.targets)})}
    idle = _count_idle(_flat_orders(plan), market, simulation)
    counts[Outcome.TRADE] -= idle
    counts[Outcome.HOLD] += idle
    timed = WallTime.since(started)
    return Backtest(window, simulation, counts, plan.decisions, is_ranked=plan.is_ranked, timed=timed)


def _flat_orders(plan: Plan) -> list[tuple[str, datetime]]:
    if plan.is_ranked:
        return [(each.ticker, each.as_of) for each in plan.decisions if each.order and not each.order.size]
    return [(each.ticker, each.at) for each in plan.targets if each.weight == 0 and each.at]


def _count_idle(flat: Sequence[tuple[str, datetime]], market: Market, simulation: Simulation) -> int:
    """A decision knows no portfolio, so only its backtest can tell that a flat order was no trade."""
    instants: dict[str, list[datetime]] = {}
    for ticker, at in flat:
        instants.setdefault(ticker, []).append(at)
    idle = 0
    for ticker, own in instants.items():
        closes = market.bars(ticker)["known_at"]
        last_seen = closes.index[closes.searchsorted(pd.to_datetime(own, utc=True), "right") - 1]
        idle += int((simulation.weights[ticker].reindex(last_seen, fill_value=0.0) == 0).sum())
    return idle
