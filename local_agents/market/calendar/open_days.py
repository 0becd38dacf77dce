"""The days on which an exchange was open, as far as its calendar can tell."""

from functools import cache

import numpy as np
import pandas as pd

from local_agents.market.calendar.exchanges import Exchange

# The most weekdays in a row that may be a holiday which the calendar does not list. That of currency pairs
# and futures lists none, and some others cover only a span of years.
_HOLIDAY_OF_A_WEEKDAY_MARKET, _HOLIDAY_OF_AN_UNKNOWN_YEAR = 2, 10


def open_days(exchange: Exchange, first: pd.Timestamp, last: pd.Timestamp) -> pd.DatetimeIndex:
    """Its sessions, and every weekday of a year that the calendar does not cover."""
    return _unlisted_holidays(exchange, first.year, last.year).loc[first:last].index


def sessions_after(exchange: Exchange, day: pd.Timestamp, count: int) -> pd.DatetimeIndex:
    """The next few."""
    return open_days(exchange, day + pd.Timedelta(days=1), day + pd.Timedelta(days=60))[:count]


def missing_sessions(exchange: Exchange, days: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """The sessions between the first and the last of `days` that are not among them. `days` is in order."""
    calendar = _unlisted_holidays(exchange, days[0].year, days[-1].year).loc[days[0] : days[-1]]
    absent = calendar[~calendar.index.isin(days)]
    gaps = days.searchsorted(absent.index)
    return absent.index[np.bincount(gaps)[gaps] > absent.to_numpy()]


@cache
def _unlisted_holidays(exchange: Exchange, first_year: int, last_year: int) -> pd.Series:
    """For each open day, the length of the longest holiday that it could be a part of after all."""
    first, last = pd.Timestamp(first_year, 1, 1), pd.Timestamp(last_year, 12, 31)
    listed = exchange.sessions(first, last).as_unit("ns")
    days = pd.date_range(first, last, unit="ns")
    unknown = days[(days.day_of_week < 5) & ~days.year.isin(listed.year)]
    lists_none = exchange.round_the_clock and exchange.days_per_year < 365
    known = pd.Series(_HOLIDAY_OF_A_WEEKDAY_MARKET if lists_none else 0, listed)
    return pd.concat([known, pd.Series(_HOLIDAY_OF_AN_UNKNOWN_YEAR, unknown)]).sort_index()
