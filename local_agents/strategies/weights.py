"""A user's own file of weights as a strategy."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Literal

import numpy as np

from local_agents.backtest.result import CutReason, Simulation
from local_agents.backtest.simulator.schedule import earliest_starts
from local_agents.backtest.strategy import Plan, Target
from local_agents.backtest.window import Window, bar_starts, sessions
from local_agents.config import Frozen
from local_agents.desk.decision import Outcome
from local_agents.errors import BadInputError
from local_agents.ingest.tabular.options import ReadOptions
from local_agents.market.view import Market
from local_agents.risk.portfolio import PortfolioLimits
from local_agents.settings import Settings
from local_agents.strategies.weights_file import Omitted, read_weights

_ROUNDING = 0.005  # six weights written as 0.167 add up to 1.002
_MOST_NAMED = 5


class WeightsFile(Frozen):
    """With no `omitted`, rows keep the names that a date leaves out, and a matrix closes them."""

    kind: Literal["weights"] = "weights"
    path: Path
    options: ReadOptions
    allow_short: bool
    omitted: Omitted | None = None

    def build(self, settings: Settings) -> "TargetWeights":
        targets = read_weights(self.path, self.options, allow_short=self.allow_short, omitted=self.omitted)
        return TargetWeights(self, targets, settings.limits.max_gross)


@dataclass(frozen=True)
class TargetWeights:
    """Of the limits, only the gross one applies to a user's own weights."""

    file: WeightsFile
    targets: Sequence[Target]
    max_gross: float
    lookback = 0

    def plan(self, market: Market, window: Window) -> Plan:
        starts, earliest = bar_starts(market, window).to_numpy(), earliest_starts(market, self.targets)
        inside = int(((starts[0] < earliest) & (earliest <= starts[-1])).sum())
        carried_in = {each.ticker for each, at in zip(self.targets, earliest, strict=True) if at <= starts[0]}
        if not (trades := inside + len(carried_in)):
            raise BadInputError(
                f"No row of {self.file.path} is dated before {sessions(market, window)[-1].date()}, the "
                "window's last session, so none can be filled. Move --to later."
            )
        return Plan(self.targets, PortfolioLimits(max_gross=self.max_gross), {Outcome.TRADE: trades})

    def refuse_if_ambiguous(self, market: Market, kept: Simulation) -> None:
        """A file that only fits the gross limit without the names it leaves out may mean to close them.

        `kept` is the run that keeps them. It tells which are still held, and not stopped out or delisted.
        """
        if self.file.omitted:
            return
        path, targets, max_gross = self.file.path, self.targets, self.max_gross
        columns = {ticker: column for column, ticker in enumerate(kept.weights.columns)}
        held = kept.weights.to_numpy() != 0
        cut_days = {cut.date for cut in kept.cuts if cut.reason is CutReason.MAX_GROSS}
        bars = np.searchsorted(kept.weights.index.to_numpy(), earliest_starts(market, targets))
        written = np.zeros(len(columns))
        for _, group in groupby(zip(targets, bars, strict=True), lambda each: each[0].at or each[0].date):
            rows = list(group)
            first, bar = rows[0]
            if bar == len(held):
                return
            left_out = held[bar].copy()
            # One that left later in the bar was still in the way.
            if bar and kept.days[bar].date() in cut_days:
                left_out |= held[bar - 1]
            for target, _ in rows:
                written[columns[target.ticker]] = abs(target.weight or 0)
                left_out[columns[target.ticker]] = False
            listed, carried = sum(abs(target.weight or 0) for target, _ in rows), written[left_out].sum()
            if listed and listed + carried > max(max_gross, listed) + _ROUNDING:
                names = kept.weights.columns[left_out & (written > 0)].tolist()
                more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
                raise BadInputError(
                    f"{path} is ambiguous: its rows for {first.date} leave out "
                    f"{', '.join(names[:_MOST_NAMED])}{more}, which would take it to {listed + carried:.0%} "
                    f"of equity, past the gross limit of {max_gross:.0%}. Give --close-omitted if each date "
                    "lists the whole portfolio, or --keep-omitted if a position stays until its own "
                    "next row."
                )
