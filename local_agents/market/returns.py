"""Total returns: from bar to bar, and after a decision."""

from datetime import date, datetime
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from local_agents.market.bar_status import traded_bars
from local_agents.market.bar_times import opens_of
from local_agents.market.calendar.exchanges import exchange_of
from local_agents.market.calendar.intervals import Interval


def bar_returns(prices: pd.DataFrame) -> NDArray[np.float64]:
    """Total returns from close to close. The first is NaN."""
    close, dividend = (prices[name].to_numpy(float) for name in ("close", "dividend"))
    return np.asarray((close + dividend) / np.append(np.nan, close[:-1]) - 1)


class ForwardReturn(NamedTuple):
    """`days` are those of the first bar held and of the last, whose close is `matured_at`."""

    value: float
    matured_at: datetime
    days: tuple[date, date]


class ForwardReturns:
    """What followed any instant. It knows only `bars`, so give it none that the caller may not see."""

    def __init__(self, ticker: str, bars: pd.DataFrame, interval: Interval) -> None:
        bars = traded_bars(bars, ticker, interval)
        self._opens_at = opens_of(ticker, interval, bars.index)
        self._closes_at = pd.DatetimeIndex(bars["known_at"])
        self._days = (bars.index if interval.daily else exchange_of(ticker).local_dates(bars.index)).date
        self._open, self._close = bars["open"].to_numpy(), bars["close"].to_numpy()
        self._reinvested = 1 + np.nan_to_num(bars["dividend"].to_numpy()) / self._close

    def after(self, instant: datetime, horizon: int) -> ForwardReturn | None:
        """From the next open to the close of the `horizon`th bar, or None if that bar is yet to come.

        Only bars that could be traded count, and dividends are reinvested. An instant during a session has
        seen more than its open, so the next one counts.
        """
        first = int(self._opens_at.searchsorted(instant))
        if (last := first + horizon - 1) >= len(self._close):
            return None
        # A buyer at the open has missed that bar's dividend.
        growth = self._close[last] / self._open[first] * np.prod(self._reinvested[first + 1 : last + 1])
        matured_at = self._closes_at[last].to_pydatetime()
        return ForwardReturn(float(growth - 1), matured_at, (self._days[first], self._days[last]))
