"""A simulation's fills as round trips: each from the fill that opens a position to the one that closes it."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import isclose

import numpy as np
import pandas as pd
from pydantic import Field

from local_agents.backtest.result import Fill, FillReason, Simulation
from local_agents.backtest.simulator.prices import align_prices
from local_agents.config import Frozen
from local_agents.market.view import Market
from local_agents.risk.order import Side


class RoundTrip(Frozen):
    """`profit` is after every cost and with dividends, so the trips and the interest add up to the gain.

    One that is still open has no `closed` and no `reason`, and what it holds is valued at the last close.
    The prices are averages over `shares`, which counts all that entered. `percent` is the profit over the
    value of the position at its largest, at the prices paid. `fills` are the places of its first and last.
    """

    ticker: str
    side: Side
    opened: dt.datetime | dt.date
    closed: dt.datetime | dt.date | None
    bars: int
    shares: float
    entry_price: float
    exit_price: float
    profit: float
    percent: float
    reason: FillReason | None
    fills: tuple[int, int] = Field(exclude=True)


@dataclass
class _Position:
    """Sizes and values are positive on either side."""

    place: int
    first: Fill
    first_bar: int
    side: Side
    held: float = 0
    book_value: float = 0
    peak_value: float = 0
    entered: float = 0
    entry_value: float = 0
    exit_value: float = 0
    carry_less_fees: float = 0
    bar: int = field(init=False)

    def __post_init__(self) -> None:
        self.bar = self.first_bar

    def carry_to(self, bar: int, carry: np.ndarray) -> None:
        """`carry` is what one share on this side has earned up to each bar's open."""
        self.carry_less_fees += self.held * (carry[bar] - carry[self.bar])
        self.bar = bar

    def add(self, size: float, price: float) -> None:
        self.held, self.entered = self.held + size, self.entered + size
        self.book_value += size * price
        self.entry_value += size * price
        self.peak_value = max(self.peak_value, self.book_value)

    def reduce(self, size: float, price: float) -> None:
        self.book_value *= 1 - size / self.held
        self.held -= size
        self.exit_value += size * price

    def trip(self, place: int, closing: Fill | None) -> RoundTrip:
        profit = self.side.sign * (self.exit_value - self.entry_value) + self.carry_less_fees
        return RoundTrip(
            ticker=self.first.ticker,
            side=self.side,
            opened=self.first.time or self.first.date,
            closed=closing and (closing.time or closing.date),
            bars=self.bar - self.first_bar,
            shares=self.entered,
            entry_price=self.entry_value / self.entered,
            exit_price=self.exit_value / self.entered,
            profit=profit,
            percent=100 * profit / self.peak_value,
            reason=closing and closing.reason,
            fills=(self.place, place),
        )


def round_trips(simulation: Simulation, market: Market, borrow_bps: float) -> list[RoundTrip]:
    """In the order of their opening. The simulation is of one window, and no walk forward."""
    starts, table = simulation.equity.index, simulation.fill_table
    places = table.groupby("ticker").indices
    prices = align_prices(market, [*places], starts)
    closes = pd.DataFrame(prices.close).ffill().fillna(0.0)
    years = (starts.to_series().diff() / pd.Timedelta(days=365)).to_numpy()[:, None]
    borrow = np.nan_to_num(closes.shift().to_numpy() * years * borrow_bps / 10_000).cumsum(axis=0)
    dividends, bars = prices.dividend.cumsum(axis=0), starts.get_indexer(table["start"])
    trips: list[RoundTrip] = []
    for column, own in enumerate(places.values()):
        carry = {Side.LONG: dividends[:, column], Side.SHORT: -dividends[:, column] - borrow[:, column]}
        fills = [(int(place), int(bars[place]), simulation.fills[place]) for place in own]
        trips += _of_ticker(fills, carry, float(closes.iloc[-1, column]))
    return sorted(trips, key=lambda trip: trip.fills)


def _of_ticker(
    fills: list[tuple[int, int, Fill]], carry: dict[Side, np.ndarray], last_close: float
) -> Iterator[RoundTrip]:
    """A fill that turns a position round closes one trip and opens the next, and they share its fee."""
    position = None
    for place, bar, fill in fills:
        size, side, fee_a_share = abs(fill.shares), Side.of(fill.shares), fill.fee / abs(fill.shares)
        if position:
            position.carry_to(bar, carry[position.side])
        if position and position.side is not side:
            is_exact = isclose(size, position.held)
            part = position.held if is_exact else min(size, position.held)
            position.reduce(part, fill.price)
            position.carry_less_fees -= part * fee_a_share
            size = 0 if is_exact else size - part
            if not position.held:
                yield position.trip(place, fill)
                position = None
        if size:
            position = position or _Position(place, fill, bar, side)
            position.add(size, fill.price)
            position.carry_less_fees -= size * fee_a_share
    if position:
        position.carry_to(len(carry[position.side]) - 1, carry[position.side])
        position.reduce(position.held, last_close)
        yield position.trip(fills[-1][0], None)
