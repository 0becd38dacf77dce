"""Which stored bars could have been traded. Vendors also write rows for halts, weekends and holidays."""

from enum import IntEnum
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from local_agents.market.actions.moves import previous
from local_agents.market.calendar.exchanges import Exchange, exchange_of
from local_agents.market.calendar.intervals import Interval
from local_agents.market.calendar.open_days import open_days
from local_agents.market.store.schemas import PRICE_COLUMNS
from local_agents.market.view import Market

# A quote may move for some days with no trade, as at a price limit, but not this often.
_MOVES_WITHOUT_VOLUME = 20


class BarStatus(IntEnum):
    NORMAL = 0
    LOCKED = 1  # at a single price, so no more than its volume fills
    HALTED = 2  # a session, or a part of one, with no trade
    SHUT = 3  # a row for a day with no session
    SPECIAL_SESSION = 4  # real trading on a day that the calendar lacks
    VOLUME_LOST = 5  # real trading with no volume, in a series that has volumes


# A study asks in each of its trials, and a market never changes.
_known: WeakKeyDictionary[Market, dict[str, NDArray[np.int64]]] = WeakKeyDictionary()


def statuses(market: Market, ticker: str) -> NDArray[np.int64]:
    """A `BarStatus` for each of `Market.bars`."""
    known = _known.setdefault(market, {})
    if ticker not in known:
        known[ticker] = _classify(market.bars(ticker), ticker, market.interval)
    return known[ticker]


def session_bars(market: Market, ticker: str) -> pd.DataFrame:
    """All but the rows of days on which the exchange was shut."""
    return _only(market.bars(ticker), statuses(market, ticker) != BarStatus.SHUT)


def traded_bars(bars: pd.DataFrame, ticker: str, interval: Interval) -> pd.DataFrame:
    """Those in which an order could fill, judged from `bars` alone."""
    return _only(bars, ~np.isin(_classify(bars, ticker, interval), (BarStatus.SHUT, BarStatus.HALTED)))


def _only(bars: pd.DataFrame, kept: NDArray[np.bool_]) -> pd.DataFrame:
    """The dividend of a bar that is left out goes to the next that is kept."""
    if kept.all():
        return bars
    count = int(kept.sum())
    following: NDArray[np.int64] = np.cumsum(kept) - kept
    return bars[kept].assign(dividend=np.bincount(following, bars["dividend"].to_numpy(), count)[:count])


def _classify(bars: pd.DataFrame, ticker: str, interval: Interval) -> NDArray[np.int64]:
    opens, high, low, close = (bars[name].to_numpy() for name in PRICE_COLUMNS)
    open_before, close_before = previous(opens), previous(close)
    has_volume = bars["volume"].to_numpy() > 0
    ranges = np.maximum.reduce([opens, high, close]) > np.minimum.reduce([opens, low, close])
    # A filler row holds the last close, or repeats the last bar.
    filler = (close == close_before) & ((opens == close_before) | (opens == open_before))
    counted = _has_volumes(has_volume, np.abs(close - close_before) > 0)
    shut = _on_shut_days(bars, exchange_of(ticker), interval)
    rules = {
        BarStatus.SHUT: shut & (filler | (counted & ~(has_volume & ranges))),
        BarStatus.SPECIAL_SESSION: shut,
        BarStatus.HALTED: counted & ~has_volume & (filler | ~ranges),
        BarStatus.LOCKED: has_volume & ~ranges,
        BarStatus.VOLUME_LOST: ~has_volume & has_volume.any(),
    }
    return np.select(list(rules.values()), list(rules), BarStatus.NORMAL)


def _has_volumes(has_volume: NDArray[np.bool_], moved: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Where a volume of 0 means no trade: not in a stretch for which the source gives no volumes.

    Such a stretch is told from a halt by its moving prices. At the series' start one move is enough, so
    that volumes which begin later change nothing about the bars before them.
    """
    if not has_volume.any():
        return has_volume
    stretches = np.cumsum(has_volume)
    moves = np.bincount(stretches, moved & ~has_volume)[stretches]
    return np.asarray(has_volume | (moves < np.where(stretches == 0, 1, _MOVES_WITHOUT_VOLUME)))


def _on_shut_days(bars: pd.DataFrame, exchange: Exchange, interval: Interval) -> NDArray[np.bool_]:
    """A bar's time is `estimated` when it lies outside the calendar's hours, so only those are looked up."""
    shut: NDArray[np.bool_] = bars["estimated"].to_numpy() | exchange.round_the_clock
    if shut.any():
        days = bars.index[shut] if interval.daily else exchange.local_dates(bars.index[shut])
        shut[shut.copy()] = ~days.isin(open_days(exchange, days[0], days[-1]))
    return shut
