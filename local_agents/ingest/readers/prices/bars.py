"""A file of daily or intraday bars."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from local_agents.errors import BadInputError
from local_agents.ingest.readers.prices.actions import (
    ACTION_FIELDS,
    on_stored_basis,
    opening_reference,
    read_splits,
)
from local_agents.ingest.readers.prices.bar_times import bar_times, with_known_at
from local_agents.ingest.readers.prices.share_series import add_market_suffix, keep_shares
from local_agents.ingest.readers.prices.usable_bars import usable_bars
from local_agents.ingest.readers.prices.wide_closes import stacked_closes
from local_agents.ingest.readers.result import Reading
from local_agents.ingest.tabular.aliases import aliases_of
from local_agents.ingest.tabular.date_column import find_date_column
from local_agents.ingest.tabular.numbers import read_numbers
from local_agents.ingest.tabular.options import NO_OPTIONS, ReadOptions
from local_agents.ingest.tabular.table import Table, read_table
from local_agents.ingest.tabular.times_of_day import CLOCK
from local_agents.market.calendar.exchanges import Exchange, exchange_of
from local_agents.market.calendar.intervals import Interval
from local_agents.market.share_basis import LONGEST_CLOSURE
from local_agents.market.store.schemas import PRICE_COLUMNS

_NUMBERS = [
    *PRICE_COLUMNS,
    "volume",
    "tick volume",
    *(name for name in ACTION_FIELDS if name != "previous close"),
]
_WIDE = "; in a table of closes, head each column with its ticker in capitals"
_BINANCE_COLUMNS = 12
# Hundredths, as Yahoo spells them.
_MINOR_CURRENCIES = {"GBp": "GBp", "GBX": "GBp", "GBx": "GBp", "gbx": "GBp", "ZAc": "ZAc", "ZAC": "ZAc"}


def read_prices(path: Path, ticker: str | None, options: ReadOptions = NO_OPTIONS) -> list[Reading]:
    table = read_table(path, aliases_of("prices"), options, _headerless, ticker)
    table = stacked_closes(table, ticker) or table
    find_date_column(table)
    if _has_closes_alone(table):
        volume = "" if table.positions("volume") else ", with no volume"
        table.warnings.append(
            f"it has closes alone, so each bar's open, high and low are its close{volume}: an order is "
            "filled at the next close, and stops see only closes"
        )
    else:
        table.require("date", *PRICE_COLUMNS, hint="" if any(map(table.positions, PRICE_COLUMNS)) else _WIDE)
    add_market_suffix(table)
    return table.read_each(ticker, _read_bars)


def _has_closes_alone(table: Table) -> bool:
    """Not where three unknown columns could be the open, high and low, which --map would give."""
    if any(map(table.positions, PRICE_COLUMNS[:3])) or not all(map(table.positions, ("date", "close"))):
        return False
    return len(table.other_positions()) < 3


def _headerless(row: list[str]) -> list[str] | None:
    """MetaTrader's and Binance's columns."""
    when = ["date", "time"] if re.fullmatch(CLOCK, row[1].strip()) else ["date"]
    volumes = {0: [], 1: ["volume"], 2: ["tick volume", "volume"], 3: ["tick volume", "volume"]}
    if len(row) == _BINANCE_COLUMNS and row[0].isdecimal():
        return [*when, *PRICE_COLUMNS, "volume"]
    rest = volumes.get(len(row) - len(when) - len(PRICE_COLUMNS))
    return None if rest is None else [*when, *PRICE_COLUMNS, *rest]


def _read_bars(ticker: str, table: Table) -> Reading:
    exchange = exchange_of(ticker)
    keep_shares(table)
    columns = {name: column for name in _NUMBERS if (column := table.column(name)) is not None}
    if previous := table.columns("previous close"):
        columns["previous close"] = previous[0]
    bars = read_numbers(table, columns, dispensable=["previous close"])
    if "open" not in bars:  # The close before would be a price from before the order.
        bars = bars.assign(**dict.fromkeys(PRICE_COLUMNS, bars["close"]))
    if (splits := table.column("split")) is not None:
        bars["split"] = read_splits(table, splits)
    times, interval = bar_times(table, exchange)
    bars = usable_bars(table, bars.assign(**times), interval)
    given, currency = with_known_at(table, bars, exchange, interval), _currency(table)
    bars, adjustment = on_stored_basis(
        table, given, replace(exchange, currency=currency or exchange.currency)
    )
    _warn_of_oddities(table, bars, exchange, interval)
    rows = bars.drop(columns="tick volume", errors="ignore").set_index("date")
    reference = opening_reference(given, bars) if interval.daily else np.nan
    return Reading(ticker, rows, table.warnings, None, interval, currency, adjustment, (), reference)


def _warn_of_oddities(table: Table, bars: pd.DataFrame, exchange: Exchange, interval: Interval) -> None:
    opens, high, low, close = (bars[name].to_numpy() for name in PRICE_COLUMNS)
    outside = (np.maximum(opens, close) > high * 1.0001) | (np.minimum(opens, close) < low * 0.9999)
    span = "day" if interval.daily else "bar"
    table.warn(pd.Series(outside, bars.index), f"with an open or close outside the {span}'s range")
    unscheduled = f"on a day with no {exchange.calendar} session, known from that day's end"
    table.warn(bars["estimated"], unscheduled if interval.daily else f"outside {exchange.calendar}'s hours")
    steps = bars["date"].diff()
    if exchange.calendar == "24/7":
        table.warn(steps > interval.length, "after a gap of missing bars")
    elif steps.max() > pd.Timedelta(days=5):
        long = steps > LONGEST_CLOSURE
        table.warn(long, f"after a gap of over {LONGEST_CLOSURE.days} days")
        days = pd.DatetimeIndex(bars["date"]) if interval.daily else exchange.local_dates(bars["date"])
        missed = pd.Series(exchange.sessions(days[0], days[-1]).searchsorted(days), bars.index).diff() - 1
        table.warn((missed >= 3) & ~long, "after a gap of three sessions or more")


def _currency(table: Table) -> str | None:
    column = table.column("currency")
    stated = [table.options.currency] if table.options.currency else []
    if not stated and column is not None:
        stated = [code for code in column.unique().tolist() if code]
    codes = sorted({_MINOR_CURRENCIES.get(code, code.upper()) for code in stated})
    if wrong := [code for code in codes if not re.fullmatch("[A-Za-z]{3}|USD[TC]", code)]:
        raise BadInputError(
            f"{wrong[0][:20]!r} is not a currency's code; give one like --currency EUR or GBp"
        )
    if len(codes) > 1:
        raise BadInputError(f"its rows mix the currencies {' and '.join(codes[:5])}; convert them to one")
    return codes[0][:3] if codes else None
