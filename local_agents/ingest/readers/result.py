"""What a reader found in a file for one ticker."""

from dataclasses import dataclass
from math import nan

import pandas as pd

from local_agents.market.calendar.intervals import Interval


@dataclass(frozen=True)
class Reading:
    """`rows` is in the store's shape. `profile` is for fundamentals, and the next three for prices.

    `marked` holds the tickers that a file of statements gives its company. `previous_close` is that of
    the first daily bar.
    """

    ticker: str
    rows: pd.DataFrame
    warnings: list[str]
    profile: pd.DataFrame | None = None
    interval: Interval | None = None
    currency: str | None = None
    adjustment: str = "unknown"
    marked: tuple[str, ...] = ()
    previous_close: float = nan
