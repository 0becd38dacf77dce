"""Strategies that need no model, with textbook parameters. Periods are in bars.

They are free of the desk's limits, so that tuning those does not move the yardstick. The indicators are not
pandas-ta-classic's, which starts its averages otherwise and so takes other sides early in a series.
"""

import datetime as dt
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from local_agents.backtest.listings import listings_of
from local_agents.backtest.strategy import Plan, Strategy, Target
from local_agents.backtest.window import Window, sessions
from local_agents.desk.decision import Outcome
from local_agents.market.bar_times import days_of
from local_agents.market.view import Market
from local_agents.settings import Settings

BUY_AND_HOLD = "buy-and-hold"


class BuyAndHold:
    """Equal weights, bought at the window's first open and never rebalanced, unless a universe changes.

    Dividends stay in cash, so it trails an adjusted close: by 4 points over five years of SPY.
    """

    lookback = 0

    def plan(self, market: Market, window: Window) -> Plan:
        eve, share = sessions(market, window)[0].date() - dt.timedelta(days=1), 1 / len(market.tickers)
        if market.universe:
            return Plan(list(_equal_weights(market, sessions(market, window).date.tolist())))
        return Plan([Target(date=eve, ticker=ticker, weight=share) for ticker in market.tickers])


def _equal_weights(market: Market, days: list[dt.date]) -> Iterator[Target]:
    """Shared out afresh whenever the names that can be held change."""
    listings, eve, held = listings_of(market), days[0] - dt.timedelta(days=1), list[str]()
    for day in (eve, *days[:-1]):
        # At the first open a name needs no earlier price, as it needs none without a universe.
        quoted = max(day, days[0])
        names = [
            each for each in market.tickers if listings.stays(each, day) and listings.is_quoted(each, quoted)
        ]
        if names != held:
            yield from (Target(date=day, ticker=each, weight=1 / len(names)) for each in names)
            held = names


@dataclass(frozen=True)
class Rule:
    """An equal share of equity for each ticker, traded when its side changes.

    `sides` gives 1, 0 or -1 for every one of a ticker's bars, from that bar and earlier ones.
    """

    sides: Callable[[pd.DataFrame], pd.Series]
    settings: Settings
    lookback: int = 50

    def plan(self, market: Market, window: Window) -> Plan:
        targets, decided, least = [], 0, -1 if self.settings.limits.allow_short else 0
        (first, last), listings = sessions(market, window)[[0, -1]], listings_of(market)
        for ticker in market.tickers:
            closes = market.bars(ticker)["known_at"]
            days = days_of(market, closes.index)
            # From the last close before the window to the last that a bar in it can fill.
            start, end = max(days.searchsorted(first) - 1, 0), days.searchsorted(last, "right") - 1
            if start >= end:
                continue
            bars = market.view(ticker, closes.iloc[end - 1]).prices()
            sides = self.sides(bars).clip(lower=least).to_numpy()[start:end]
            members = np.ones(len(sides), bool)
            if market.universe:
                members[:] = [listings.stays(ticker, day) for day in days[start:end].date]
            sides, decided = np.where(members, sides, 0.0), decided + int(members.sum())
            targets += [
                Target(
                    date=days[start + bar].date(),
                    at=closes.iloc[start + bar],
                    ticker=ticker,
                    weight=sides[bar] / listings.count(days[start + bar].date()),
                )
                for bar in np.flatnonzero(np.diff(sides, prepend=0))
            ]
        return Plan(
            targets, outcomes={Outcome.TRADE: len(targets), Outcome.HOLD: max(decided - len(targets), 0)}
        )


def macd(bars: pd.DataFrame) -> pd.Series:
    """Long while MACD(12, 26) is above its signal line of 9, and short while below."""
    line = _average(bars["close"], 12) - _average(bars["close"], 26)
    return _sign((line - _average(line, 9)) / bars["close"])


def kdj_rsi(bars: pd.DataFrame) -> pd.Series:
    """Long from J < 20 and RSI < 30 until J > 80 or RSI > 70, on KDJ(9, 3, 3) and RSI(14); short mirrored."""
    low, high = bars["low"].rolling(9).min(), bars["high"].rolling(9).max()
    k = (100 * (bars["close"] - low) / (high - low)).ewm(alpha=1 / 3, adjust=False).mean()
    j = 3 * k - 2 * k.ewm(alpha=1 / 3, adjust=False).mean()
    moves = bars["close"].diff()
    gain, swing = (_average(each, 14, alpha=1 / 14) for each in (moves.clip(lower=0), moves.abs()))
    rsi = 100 * gain / swing
    long = _between((j < 20) & (rsi < 30), (j > 80) | (rsi > 70))
    return long - _between((j > 80) & (rsi > 70), (j < 20) | (rsi < 30))


def zmr(bars: pd.DataFrame) -> pd.Series:
    """Long from one deviation below the mean of 20 closes until the mean is regained; short mirrored."""
    recent = bars["close"].rolling(20)
    z = (bars["close"] - recent.mean()) / recent.std()
    return _between(z < -1, z >= 0) - _between(z > 1, z <= 0)


def sma(bars: pd.DataFrame) -> pd.Series:
    """Long while the mean of 20 closes is above that of 50, and short while below."""
    return _sign(bars["close"].rolling(20).mean() / bars["close"].rolling(50).mean() - 1)


STRATEGIES: dict[str, Callable[[Settings], Strategy]] = {
    BUY_AND_HOLD: lambda _: BuyAndHold(),
    "macd": partial(Rule, macd),
    "kdj-rsi": partial(Rule, kdj_rsi),
    "zmr": partial(Rule, zmr),
    "sma": partial(Rule, sma),
}
BASELINES = tuple(STRATEGIES)  # every result is shown beside these


def _average(values: pd.Series, bars: int, alpha: float | None = None) -> pd.Series:
    return values.ewm(alpha=alpha or 2 / (bars + 1), adjust=False, min_periods=bars).mean()


def _sign(gap: pd.Series) -> pd.Series:
    """Rounded, so that flat prices give no side."""
    return np.sign(gap.round(9)).fillna(0.0)


def _between(starts: pd.Series, ends: pd.Series) -> pd.Series:
    return starts.astype(float).where(starts | ends).ffill().fillna(0.0)
