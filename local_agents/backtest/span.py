"""The window of a run whose user names no dates."""

import logging
from datetime import date

import pandas as pd

from local_agents.backtest.simulator.prices import delisting_day
from local_agents.backtest.window import Window, sessions
from local_agents.evidence.price_history import STALE_AFTER
from local_agents.market.bar_times import days_of
from local_agents.market.view import Market

_log = logging.getLogger(__name__)


def window_of(
    market: Market, first: date | None, last: date | None, *, past_delistings: bool = False
) -> Window:
    """By default the three years to the last day that all tickers reach, or on from it `past_delistings`."""
    end = last or max(last_stored_day(market), first or date.min)
    if first is None:
        three_years = Window(first=(end - pd.DateOffset(years=3, days=-1)).date(), last=end)
        first = sessions(market, three_years)[0].date()
    if last is None and (later := _last_listed_day(market)) > end:
        if past_delistings:
            end = later
        else:
            _log.warning(f"The window ends on {end}, with a ticker's prices. To run on, give --to {later}.")
    window = Window(first=first, last=end)
    warn_of_missing_prices(market, window)
    return window


def last_days(market: Market) -> dict[str, pd.Timestamp]:
    return {ticker: days_of(market, market.bars(ticker).index[-1:])[0] for ticker in market.tickers}


def last_stored_day(market: Market) -> date:
    """The last day that every ticker reaches."""
    day: date = min(last_days(market).values()).date()
    return day


def _last_listed_day(market: Market) -> date:
    """The last day that every ticker reaches, but those whose prices had ended before the others'."""
    ends = last_days(market)
    latest = max(ends.values())
    listed = (end for ticker, end in ends.items() if end == latest or delisting_day(market, ticker) > latest)
    day: date = min(listed).date()
    return day


def warn_of_missing_prices(market: Market, window: Window) -> None:
    """A window that some ticker has no prices in at all is refused."""
    sessions(market, window)
    for ticker in market.tickers:
        first, last = market.bars(ticker).index[[0, -1]].date
        if max(first - window.first, window.last - last).days > STALE_AFTER.days:
            _log.warning(f"{ticker} has prices from {first} to {last} only, which is not the whole window.")
