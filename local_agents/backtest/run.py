"""The one way from a strategy to its result, for a backtest, a trial, a holdout, a baseline and a repeat."""

import logging
import sys
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from local_agents.backtest.costs import AccountSettings, CostSettings
from local_agents.backtest.metrics import Metrics, measure
from local_agents.backtest.result import Safeguard, Simulation
from local_agents.backtest.strategy import Strategy, Target
from local_agents.backtest.window import Window, elapsed_starts
from local_agents.desk.decision import Decision, Outcome, count_made, count_tokens
from local_agents.market.bar_times import days_of
from local_agents.market.view import Market

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Backtest:
    """`outcomes` counts what the strategy decided, and `decisions` has the desk's records of that."""

    window: Window
    simulation: Simulation
    outcomes: dict[Outcome, int]
    decisions: Sequence[Decision]
    joined_from: Sequence["Backtest"] = ()

    @property
    def folds(self) -> Sequence["Backtest"]:
        """The parts of a walk forward. Any other backtest is its own only fold."""
        return self.joined_from or [self]

    @property
    def metrics(self) -> Metrics:
        return self.simulation.metrics

    @property
    def nominal_tokens(self) -> int:
        return count_tokens(self.decisions)

    @property
    def failure(self) -> str | None:
        """The first decision's cause, if every one failed."""
        failed = self.decisions and not count_made(self.outcomes)
        return self.decisions[0].reason if failed else None


def backtest(
    strategy: Strategy, market: Market, window: Window, costs: CostSettings, account: AccountSettings
) -> Backtest:
    market.require_explained(window.first, window.last)
    plan = strategy.plan(market, window)
    if "vectorbt" not in sys.modules:
        _log.info("Loading vectorbt (its first use also compiles for some seconds)")
    from local_agents.backtest.simulator.simulation import simulate

    simulation = simulate(market, window, plan.targets, costs=costs, account=account, limits=plan.limits)
    counts = dict.fromkeys(Outcome, 0) | {**(plan.outcomes or {Outcome.TRADE: len(plan.targets)})}
    idle = sum(_closes_nothing(target, market, simulation) for target in plan.targets)
    counts[Outcome.TRADE] -= idle
    counts[Outcome.HOLD] += idle
    return Backtest(window, simulation, counts, plan.decisions)


def _closes_nothing(target: Target, market: Market, simulation: Simulation) -> bool:
    """A decision knows no portfolio, so only its backtest can tell that a flat order was no trade."""
    if target.weight != 0 or target.at is None:
        return False
    closes = market.bars(target.ticker)["known_at"]
    last_seen = closes.index[closes.searchsorted(target.at, "right") - 1]
    return not simulation.weights[target.ticker].get(last_seen, 0)


def join(folds: Sequence[Backtest], market: Market, account: AccountSettings) -> Backtest:
    """Backtests of windows that follow one another, as one."""
    if len(folds) == 1:
        return folds[0]
    return Backtest(
        Window(first=folds[0].window.first, last=folds[-1].window.last),
        _chained([fold.simulation for fold in folds], market, account),
        {each: sum(fold.outcomes[each] for fold in folds) for each in Outcome},
        [decision for fold in folds for decision in fold.decisions],
        folds,
    )


def _chained(parts: Sequence[Simulation], market: Market, account: AccountSettings) -> Simulation:
    """Each part starts in cash, and is scaled to the equity that the one before it ended with.

    Sessions that are missing between two parts count as elapsed, and nothing is held or earned in them.
    """
    scales = [1.0]
    for part in parts[:-1]:
        scales.append(scales[-1] * max(part.equity.iloc[-1], 0) / account.cash)
    scaled = list(zip(parts, scales, strict=True))
    returns = pd.concat([part.returns * bool(scale) for part, scale in scaled])
    starts = elapsed_starts(market, returns.index)
    days = days_of(market, starts)
    between = days.nunique() - sum(part.days.nunique() for part in parts)
    returns = returns.reindex(starts, fill_value=0.0)
    risk_free = pd.concat([part.risk_free for part in parts]).reindex(starts, fill_value=0.0)
    safeguards = frozenset([Safeguard.MISSING_SESSIONS] if between else [])
    fills = tuple(
        fill.model_copy(update={"shares": fill.shares * scale, "fee": fill.fee * scale})
        for part, scale in scaled
        for fill in part.fills
    )
    return Simulation(
        equity=pd.concat([part.equity * scale for part, scale in scaled]).reindex(starts, method="ffill"),
        returns=returns,
        risk_free=risk_free,
        weights=pd.concat([part.weights for part in parts]).reindex(starts, fill_value=0.0),
        days=days,
        fills=fills,
        cuts=tuple(cut for part in parts for cut in part.cuts),
        metrics=measure(returns, len(fills), market.periods_per_year, risk_free),
        entries=sum(part.entries for part in parts),
        dividends=sum(part.dividends * scale for part, scale in scaled),
        borrow_cost=sum(part.borrow_cost * scale for part, scale in scaled),
        interest=sum(part.interest * scale for part, scale in scaled),
        missing_sessions=between + sum(part.missing_sessions for part in parts),
        safeguards=safeguards.union(*(part.safeguards for part in parts)),
    )
