"""The window of a run whose user names no dates."""

from datetime import date

from local_agents.backtest.simulator.prices import delisting_day
from local_agents.market.bar_times import days_of
from local_agents.market.view import Market


def last_stored_day(market: Market) -> date:
    """The last day that every ticker reaches."""
    day: date = min(days_of(market, market.bars(ticker).index[-1:])[0] for ticker in market.tickers).date()
    return day


def last_listed_day(market: Market) -> date:
    """The last day that every ticker reaches, but those whose prices had ended before the others'."""
    ends = {ticker: days_of(market, market.bars(ticker).index[-1:])[0] for ticker in market.tickers}
    latest = max(ends.values())
    listed = (end for ticker, end in ends.items() if end == latest or delisting_day(market, ticker) > latest)
    day: date = min(listed).date()
    return day
