"""Plays a strategy through a window. A backtest and a trial both come here, so they cannot disagree."""

import logging
import sys
from collections.abc import Sequence

import pandas as pd

from local_agents.backtest.result import Simulation
from local_agents.backtest.targets import Decided, Target, target_of
from local_agents.backtest.window import Window, sessions
from local_agents.desk.decision import Decision
from local_agents.desk.desk import Mode
from local_agents.desk.schedule import decision_views
from local_agents.errors import BadInputError
from local_agents.llm.pool import ModelPool
from local_agents.market.view import LOOKBACK_BARS, Market, MarketView
from local_agents.risk.portfolio import PortfolioLimits
from local_agents.settings import Settings
from local_agents.strategies.baselines import BASELINES, BUY_AND_HOLD, buy_and_hold, follow_rule

_log = logging.getLogger(__name__)


def scheduled_views(market: Market, window: Window, settings: Settings) -> list[MarketView]:
    sessions(market, window)
    market.require_explained(window.first, window.last, lookback=LOOKBACK_BARS)
    views = decision_views(market, window.first, window.last, settings.schedule)
    if not views:
        raise BadInputError(
            f"No decision falls in {window.first} to {window.last}: no bar comes before it and it is shorter "
            "than schedule.every. Widen the window."
        )
    return views


def replay_desk(
    panel: ModelPool, market: Market, window: Window, settings: Settings, strategy: Mode = Mode.DESK
) -> tuple[list[Decision], Simulation]:
    decisions = panel.deliberate(scheduled_views(market, window, settings), settings, strategy)
    return decisions, replay_decisions(market, window, decisions, settings)


def replay_decisions(
    market: Market, window: Window, decisions: Sequence[Decided], settings: Settings
) -> Simulation:
    limits = PortfolioLimits.of(settings.limits, len(market.tickers))
    targets = [
        target_of(each, limits.max_weight, market.later_splits(each.ticker, pd.Timestamp(each.as_of)))
        for each in decisions
        if each.order or each.closes
    ]
    return replay_targets(market, window, targets, settings, limits)


def replay_weights(
    market: Market, window: Window, targets: Sequence[Target], settings: Settings
) -> Simulation:
    limits = PortfolioLimits(max_gross=settings.limits.max_gross)
    return replay_targets(market, window, targets, settings, limits)


def replay_buy_and_hold(market: Market, window: Window, settings: Settings) -> Simulation:
    return replay_baseline(BUY_AND_HOLD, market, window, settings)


def replay_baselines(market: Market, window: Window, settings: Settings) -> dict[str, Simulation]:
    """Buy-and-hold and every rule, by their names as strategies."""
    return {name: replay_baseline(name, market, window, settings) for name in BASELINES}


def replay_baseline(name: str, market: Market, window: Window, settings: Settings) -> Simulation:
    """Free of the desk's limits, so that tuning those does not move the yardstick."""
    targets, _ = baseline_targets(name, market, window, settings)
    return replay_targets(market, window, targets, settings, PortfolioLimits())


def baseline_targets(
    name: str, market: Market, window: Window, settings: Settings
) -> tuple[list[Target], int]:
    """The targets, and the number of decisions that they came from."""
    if name == BUY_AND_HOLD:
        return buy_and_hold(market, window), len(market.tickers)
    return follow_rule(name, market, window, settings.limits.allow_short)


def replay_targets(
    market: Market, window: Window, targets: Sequence[Target], settings: Settings, limits: PortfolioLimits
) -> Simulation:
    market.require_explained(window.first, window.last)
    if "vectorbt" not in sys.modules:
        _log.info("Loading vectorbt (its first use also compiles for some seconds)")
    from local_agents.backtest.simulator.simulation import simulate

    return simulate(market, window, targets, costs=settings.costs, account=settings.account, limits=limits)
