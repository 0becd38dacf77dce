"""What anything that can be backtested has to give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from local_agents.backtest.targets import Target
from local_agents.backtest.window import Window
from local_agents.desk.decision import Decision, Outcome
from local_agents.market.view import Market
from local_agents.risk.portfolio import PortfolioLimits


@dataclass(frozen=True)
class Plan:
    """The targets for a window, and the limits that the simulation holds them to.

    `outcomes` counts what the strategy decided, since a verdict needs enough decisions. Left out, each target
    counts as one trade. Only the desk has `decisions`.
    """

    targets: Sequence[Target]
    limits: PortfolioLimits = field(default_factory=PortfolioLimits)
    outcomes: Mapping[Outcome, int] | None = None
    decisions: Sequence[Decision] = ()


class Strategy(Protocol):
    @property
    def lookback(self) -> int:
        """How many bars from before the window it reads. A run is refused if they could mislead it."""

    def plan(self, market: Market, window: Window) -> Plan:
        """A target may depend only on what was known at its date, which is what `market.view` shows."""
