"""Trains a coordinator on one window, and sets it beside the fixed settings on another."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

from local_agents.backtest.result import Simulation
from local_agents.backtest.run import Backtest
from local_agents.backtest.window import Window
from local_agents.config import with_values
from local_agents.desk.coordinator import Coordinator
from local_agents.desk.decision import Decision
from local_agents.desk.policy import Policy, Trained
from local_agents.desk.roles import Stage
from local_agents.desk.roster import Roster
from local_agents.desk.runner import DeskRunner
from local_agents.desk.stages.conditions import Conditions
from local_agents.learning.coordinator.rewards import Differential, Score, scorer
from local_agents.learning.coordinator.training import Trainer, TrainingResult
from local_agents.llm.model import Tier
from local_agents.market.view import Market
from local_agents.risk.order import Decided
from local_agents.settings import Settings
from local_agents.storage import write_whole
from local_agents.strategies.desk import backtest_orders

_log = logging.getLogger(__name__)
_ENOUGH_DECISIONS = 300
_GRACE_SECONDS = 5  # past a deadline, a branch whose calls are cached is still replayed


@dataclass(frozen=True)
class Learned:
    """`settings` is those trained on, with `coordinator.policy` set to `policy`."""

    policy: Path
    settings: Settings
    training: TrainingResult
    warning: str | None


def learn_coordinator(
    desk: DeskRunner,
    market: Market,
    window: Window,
    settings: Settings,
    folder: Path,
    deadline: float | None = None,
) -> Learned:
    """Every reward comes from a backtest that ends with the window, so no later price reaches the policy."""
    views, learning = desk.views(market, window.first, window.last, settings.schedule), settings.learning
    _log.info(f"Training the coordinator on {len(views)} decisions")
    if warning := _if_too_few(len(views)):
        _log.warning(warning)

    def deliberate(coordinator: Coordinator | None = None) -> list[Decision]:
        until = deadline and max(deadline, monotonic() + _GRACE_SECONDS)
        return desk.deliberate(views, settings, coordinator=coordinator, deadline=until)

    def simulate(decided: Sequence[Decided]) -> Simulation:
        return backtest_orders(market, window, decided, settings).simulation

    fixed = deliberate()
    lookback = settings.limits.volatility_lookback
    training = Trainer(
        replay=deliberate,
        fixed=fixed,
        figures=[Conditions.of(view, lookback).figures for view in views],
        differential=Differential(fixed, simulate, _scorer(market, settings), settings.trader.horizon),
        settings=learning,
        may_escalate=_deep_model_differs(desk, settings),
        track_record=settings.memory.track_record,
    ).train()
    trained = Trained(
        tickers=tuple(sorted(market.tickers)),
        decisions=training.decisions,
        **window.model_dump(),
        **learning.model_dump(include={"reward", "token_price"}),
    )
    text = Policy(trained=trained, emphasis=training.emphasis, stages=training.stages).as_toml()
    # Named by its text, so that a record's settings say which policy made it.
    path = folder.resolve() / f"coordinator-{hashlib.sha256(text.encode()).hexdigest()[:10]}.toml"
    write_whole(path, text)
    warning = _if_too_few(training.decisions)
    return Learned(path, with_values(settings, {"coordinator.policy": str(path)}), training, warning)


def net_score(market: Market, settings: Settings, run: Backtest) -> float:
    """The reward's score less the price of the tokens."""
    bill = settings.learning.bill(run.nominal_tokens / len(run.decisions))
    return _scorer(market, settings)(run.simulation.excess_returns.to_numpy()) - bill


def _if_too_few(decisions: int) -> str | None:
    if decisions >= _ENOUGH_DECISIONS:
        return None
    return (
        f"The coordinator has {decisions} decisions to learn from. Under {_ENOUGH_DECISIONS} it mostly fits "
        "noise: add tickers, widen the window or lower schedule.every."
    )


def _scorer(market: Market, settings: Settings) -> Score:
    return scorer(settings.learning.reward, market.periods_per_year)


def _deep_model_differs(desk: DeskRunner, settings: Settings) -> bool:
    later = (config for config in Roster(settings).configs if Stage.of(config.role) is not Stage.ANALYSTS)
    return len(set(desk.pool.digests.values())) > 1 and any(config.tier is Tier.QUICK for config in later)
