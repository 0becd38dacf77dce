"""The desk as a strategy: it decides on a schedule, and each order gets an equal share of equity."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from local_agents.backtest.run import Backtest, backtest
from local_agents.backtest.strategy import Plan, target_of
from local_agents.backtest.window import Window
from local_agents.desk.decision import count_outcomes
from local_agents.desk.desk import Mode
from local_agents.desk.runner import DeskRunner
from local_agents.desk.settings import DeskSettings
from local_agents.market.view import LOOKBACK_BARS, Market
from local_agents.risk.limits import LimitSettings
from local_agents.risk.order import Decided
from local_agents.risk.portfolio import PortfolioLimits
from local_agents.settings import Settings


@dataclass(frozen=True)
class DeskStrategy:
    """At the `deadline`, on the monotonic clock, planning raises TimeoutError."""

    desk: DeskRunner
    settings: DeskSettings
    mode: Mode = Mode.DESK
    deadline: float | None = None
    lookback = LOOKBACK_BARS

    def plan(self, market: Market, window: Window) -> Plan:
        views = self.desk.views(market, window.first, window.last, self.settings.schedule)
        decisions = self.desk.deliberate(views, self.settings, self.mode, deadline=self.deadline)
        plan = Orders(decisions, self.settings.limits).plan(market, window)
        return replace(plan, outcomes=count_outcomes(decisions), decisions=decisions)


@dataclass(frozen=True)
class Orders:
    """Decisions that are made already. With none, it stays in cash."""

    decided: Sequence[Decided]
    limits: LimitSettings
    lookback = 0

    def plan(self, market: Market, window: Window) -> Plan:
        limits = PortfolioLimits.of(self.limits, len(market.tickers))
        targets = [
            target_of(each, limits.max_weight, market.later_splits(each.ticker, pd.Timestamp(each.as_of)))
            for each in self.decided
            if each.order or each.closes
        ]
        return Plan(targets, limits)


def backtest_orders(
    market: Market, window: Window, decided: Sequence[Decided], settings: Settings
) -> Backtest:
    return backtest(Orders(decided, settings.limits), market, window, settings.costs, settings.account)
