from math import nan

import pandas as pd

from local_agents.market.calendar.exchanges import exchange_of
from local_agents.market.calendar.intervals import Interval
from local_agents.market.store.schemas import PRICE_COLUMNS

HOURLY = Interval.parse("1h")
HEADER = "Date,Open,High,Low,Close,Volume\n"
PRICES = (
    HEADER
    + "2024-01-11,1000.5,1020,990,1010.25,1500000\n"
    + "2024-01-12,1011,1030,1005,1025,1200000\n"
    + "2024-01-16,1024,1026,1001,1002.5,900000\n"
)


def flat_prices(closes):
    """A file in which each date opens and closes at one price."""
    return HEADER + "".join(f"{day},{c},{c},{c},{c},100\n" for day, c in closes.items())


def utc(text):
    return pd.Timestamp(text, tz="UTC")


def daily_bars(closes, ticker="ACME", **columns):
    """Bars in the store's shape, each of which opens and closes at its date's one price."""
    dates = pd.DatetimeIndex(list(closes), name="date")
    return _flat_bars(closes, exchange_of(ticker).closes(dates), columns)


def hourly_bars(closes, ticker="ACME", **columns):
    """The same for bars that start at these UTC times."""
    starts = pd.DatetimeIndex(list(closes), name="date")
    return _flat_bars(closes, exchange_of(ticker).bar_closes(starts, HOURLY), columns)


def _flat_bars(closes, times, columns):
    prices = {name: [float(close) for close in closes.values()] for name in PRICE_COLUMNS}
    return times.assign(**prices | {"volume": 100.0, "dividend": nan, "split": nan} | columns)


def put_bars(store, bars, ticker="ACME", *arguments, **options):
    with store.writing() as tables:
        tables.put_bars(ticker, bars, *arguments, **options)


def put(store, kind, ticker="ACME", /, **columns):
    """Store rows given as columns, with `known_at` in UTC."""
    frame = pd.DataFrame(
        columns | {"known_at": pd.to_datetime(columns["known_at"], utc=True, format="ISO8601")}
    )
    with store.writing() as tables:
        return tables.put(kind, ticker, frame)
