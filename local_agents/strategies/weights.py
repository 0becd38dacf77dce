"""The names that a date of a weights file leaves out: is their position kept, or closed?"""

from collections.abc import Sequence
from enum import StrEnum
from itertools import groupby
from pathlib import Path

import numpy as np

from local_agents.backtest.result import CutReason, Simulation
from local_agents.backtest.simulator.schedule import earliest_starts
from local_agents.backtest.targets import Target
from local_agents.errors import BadInputError
from local_agents.market.view import Market

_ROUNDING = 0.005  # six weights written as 0.167 add up to 1.002
_MOST_NAMED = 5


class Omitted(StrEnum):
    KEEP = "keep"
    CLOSE = "close"


def refuse_if_ambiguous(
    path: Path, market: Market, targets: Sequence[Target], kept: Simulation, max_gross: float
) -> None:
    """A file that only fits the gross limit without the names it leaves out may mean to close them.

    `kept` is the run that keeps them. It tells which are still held, and not stopped out or delisted.
    """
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
        if bar and kept.days[bar].date() in cut_days:  # one that left later in the bar was still in the way
            left_out |= held[bar - 1]
        for target, _ in rows:
            written[columns[target.ticker]], left_out[columns[target.ticker]] = abs(target.weight or 0), False
        listed, carried = sum(abs(target.weight or 0) for target, _ in rows), written[left_out].sum()
        if listed and listed + carried > max(max_gross, listed) + _ROUNDING:
            names = kept.weights.columns[left_out & (written > 0)].tolist()
            more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
            raise BadInputError(
                f"{path} is ambiguous: its rows for {first.date} leave out "
                f"{', '.join(names[:_MOST_NAMED])}{more}, which would take it to {listed + carried:.0%} of "
                f"equity, past the gross limit of {max_gross:.0%}. Give --close-omitted if each date lists "
                "the whole portfolio, or --keep-omitted if a position stays until its own next row."
            )
