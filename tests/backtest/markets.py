"""Small scripted markets. Day 0 is 2024-01-01, and every bar counts as a session's, but in `on_calendar`."""

import datetime as dt

import numpy as np
import pandas as pd

from local_agents.backtest.costs import AccountSettings, CostSettings
from local_agents.backtest.simulator.simulation import simulate
from local_agents.backtest.strategy import Target
from local_agents.backtest.window import Window
from local_agents.market.calendar.exchanges import exchange_of
from local_agents.market.calendar.intervals import Interval
from local_agents.market.view import Market
from local_agents.risk.portfolio import PortfolioLimits

FREE = CostSettings(fee_bps=0, slippage_bps=0)


def day(number):
    return dt.date(2024, 1, 1) + dt.timedelta(days=int(number))


def hold(number, ticker, weight, **exits):
    return Target(date=day(number), ticker=ticker, weight=weight, **exits)


def market_of(volume=1e6, **bars):
    """A bar is one price, (open, close), (open, high, low, close[, dividend]), or None for no bar."""
    return market_from_frames({ticker: _frame(rows, volume, day(0)) for ticker, rows in bars.items()})


def on_calendar(bars, first=None, volume=1e6):
    """As `market_of`, but timed by the exchange's calendar. A bar's sixth item is its volume."""
    frames = {ticker: _frame(rows, volume, first or day(0)) for ticker, rows in bars.items()}
    return Market(
        {ticker: each.join(exchange_of(ticker).closes(each.index)) for ticker, each in frames.items()}
    )


def _frame(rows, volume, first):
    filled = {
        pd.Timestamp(first + dt.timedelta(days=n)): (*_full_bar(row), volume)[:6]
        for n, row in enumerate(rows)
        if row is not None
    }
    columns = ["open", "high", "low", "close", "dividend", "volume"]
    return pd.DataFrame.from_dict(filled, orient="index", columns=columns, dtype=float)


def market_from_frames(frames):
    bars = {
        ticker: frame.assign(known_at=frame.index.tz_localize("UTC") + pd.Timedelta(hours=21))
        for ticker, frame in frames.items()
    }
    return Market(bars)


def hourly_market(ticker, first, closes):
    """Each bar opens at the close before it. `first` is the first bar's start in UTC."""
    starts = pd.date_range(first, periods=len(closes), freq="h", unit="ns")
    bars = pd.DataFrame({"open": [closes[0], *closes[:-1]], "close": closes}, index=starts, dtype=float)
    bars = bars.assign(high=bars.max(axis="columns"), low=bars.min(axis="columns"), volume=1e6)
    known_at = starts.tz_localize("UTC") + pd.Timedelta(hours=1)
    return Market({ticker: bars.assign(known_at=known_at)}, interval=Interval.parse("1h"))


def _full_bar(row):
    if np.isscalar(row):
        return row, row, row, row, 0
    if len(row) == 2:
        return row[0], max(row), min(row), row[1], 0
    return (*row, 0) if len(row) == 4 else row


def fills(simulation):
    return [
        ((fill.date - day(0)).days, fill.ticker, round(fill.shares, 6), round(fill.price, 6), fill.reason)
        for fill in simulation.fills
    ]


def cuts(simulation):
    return [(cut.ticker, round(cut.before, 6), round(cut.after, 6), cut.reason) for cut in simulation.cuts]


def run(market, targets, *, window=None, costs=FREE, rate=0, **limits):
    """Simulate from 10,000 in cash, by default over every bar and without costs."""
    return simulate(
        market,
        window or Window(first=day(0), last=day(9999)),
        targets,
        costs=costs,
        account=AccountSettings(cash=10_000, risk_free_rate=rate),
        limits=PortfolioLimits(**limits),
    )
