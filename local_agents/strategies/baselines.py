"""Strategies that need no model, with textbook parameters. Periods are in bars."""

import datetime as dt
from collections.abc import Callable

import numpy as np
import pandas as pd

from local_agents.backtest.targets import Target
from local_agents.backtest.window import Window, sessions
from local_agents.market.bar_times import days_of
from local_agents.market.view import Market

BUY_AND_HOLD = "buy-and-hold"
_LONGEST_RULE_BARS = 50


def buy_and_hold(market: Market, window: Window) -> list[Target]:
    """Equal weights, bought at the window's first open and never rebalanced."""
    eve = sessions(market, window)[0].date() - dt.timedelta(days=1)
    return [Target(date=eve, ticker=ticker, weight=1 / len(market.tickers)) for ticker in market.tickers]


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


# Each gives a side for every bar (1, 0 or -1) from that bar and earlier ones.
RULES: dict[str, Callable[[pd.DataFrame], pd.Series]] = {
    "macd": macd,
    "kdj-rsi": kdj_rsi,
    "zmr": zmr,
    "sma": sma,
}
BASELINES = (BUY_AND_HOLD, *RULES)


def lookback_of(strategy: str) -> int:
    """How many bars from before its window a baseline reads."""
    return _LONGEST_RULE_BARS if strategy in RULES else 0


def follow_rule(name: str, market: Market, window: Window, allow_short: bool) -> tuple[list[Target], int]:
    """An equal share for each change of side, and the number of closes at which the rule decided."""
    targets, decided = [], 0
    first, last = sessions(market, window)[[0, -1]]
    for ticker in market.tickers:
        closes = market.bars(ticker)["known_at"]
        days = days_of(market, closes.index)
        # From the last close before the window to the last that a bar in it can fill.
        start, end = max(days.searchsorted(first) - 1, 0), days.searchsorted(last, "right") - 1
        if start == end:
            continue
        bars = market.view(ticker, closes.iloc[end - 1]).prices()
        sides = RULES[name](bars).clip(lower=-1 if allow_short else 0).to_numpy()[start:end]
        decided += len(sides)
        targets += [
            Target(
                date=days[start + bar].date(),
                at=closes.iloc[start + bar],
                ticker=ticker,
                weight=sides[bar] / len(market.tickers),
            )
            for bar in np.flatnonzero(np.diff(sides, prepend=0))
        ]
    return targets, decided


def _average(values: pd.Series, bars: int, alpha: float | None = None) -> pd.Series:
    return values.ewm(alpha=alpha or 2 / (bars + 1), adjust=False, min_periods=bars).mean()


def _sign(gap: pd.Series) -> pd.Series:
    """Rounded, so that flat prices give no side."""
    return np.sign(gap.round(9)).fillna(0.0)


def _between(starts: pd.Series, ends: pd.Series) -> pd.Series:
    return starts.astype(float).where(starts | ends).ffill().fillna(0.0)
