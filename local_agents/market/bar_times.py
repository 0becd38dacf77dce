"""The day, and the opening instant, of a market's bars."""

import datetime as dt

import pandas as pd

from local_agents.market.calendar.exchanges import exchange_of
from local_agents.market.calendar.intervals import Interval
from local_agents.market.view import Market


def bars_a_session(market: Market) -> int:
    return market.periods_per_year // market.days_per_year


def days_of(market: Market, starts: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """The trading day of each bar, which for an intraday bar goes by the exchange's clock."""
    if market.interval.daily:
        return starts
    return exchange_of(min(market.tickers)).local_dates(starts).rename("date")


def opens_of(ticker: str, interval: Interval, starts: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """The instant at which each of these bars of the ticker opens."""
    if starts.empty:
        return starts.tz_localize(dt.UTC)
    return exchange_of(ticker).opens(starts) if interval.daily else starts.tz_localize(dt.UTC)
