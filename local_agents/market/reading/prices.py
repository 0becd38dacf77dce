"""A file of daily or intraday bars."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from local_agents.errors import BadInputError
from local_agents.market.exchanges import Exchange, exchange_of
from local_agents.market.intervals import Interval
from local_agents.market.reading.actions import ACTION_FIELDS, on_stored_basis, read_splits
from local_agents.market.reading.aliases import aliases_of
from local_agents.market.reading.bar_times import bar_starts, with_known_at
from local_agents.market.reading.date_spellings import CLOCK
from local_agents.market.reading.numbers import read_numbers
from local_agents.market.reading.options import NO_OPTIONS, ReadOptions
from local_agents.market.reading.result import Reading
from local_agents.market.reading.table import NoRowsError, Table, read_table
from local_agents.market.shapes import PRICE_COLUMNS
from local_agents.market.share_basis import LONGEST_CLOSURE

_NUMBERS = [*PRICE_COLUMNS, "volume", "tick volume", *ACTION_FIELDS]
_BINANCE_COLUMNS = 12
# Hundredths, as Yahoo spells them.
_MINOR_CURRENCIES = {"GBp": "GBp", "GBX": "GBp", "GBx": "GBp", "gbx": "GBp", "ZAc": "ZAc", "ZAC": "ZAc"}


def read_prices(path: Path, ticker: str | None, options: ReadOptions = NO_OPTIONS) -> list[Reading]:
    table = read_table(path, aliases_of("prices"), options, _headerless)
    table.require("date", *PRICE_COLUMNS)
    return table.read_each(ticker, _read_bars)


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
    columns = {name: column for name in _NUMBERS if (column := table.column(name)) is not None}
    bars = read_numbers(table, columns)
    if (splits := table.column("split")) is not None:
        bars["split"] = read_splits(table, splits)
    bars["date"], interval = bar_starts(table, exchange)
    bars = _one_for_each_time(table, _complete_rows(table, bars), interval)
    _check_values(table, bars)
    bars, adjustment = on_stored_basis(table, with_known_at(table, bars, exchange, interval), exchange)
    _warn_of_oddities(table, bars, exchange, interval)
    rows = bars.drop(columns="tick volume", errors="ignore").set_index("date")
    return Reading(ticker, rows, table.warnings, None, interval, _currency(table), adjustment)


def _complete_rows(table: Table, bars: pd.DataFrame) -> pd.DataFrame:
    undated = bars["date"].isna()
    unpriced = ~undated & np.isnan(bars[PRICE_COLUMNS].to_numpy()).any(axis=1)
    if undated.any() or unpriced.any():
        table.warn(undated, "with no date left out")
        table.warn(unpriced, "with empty prices left out")
        bars = _with_actions_carried(table, bars[~undated], unpriced[~undated])
    if bars.empty:
        raise NoRowsError("no row has a date and all of open, high, low and close; export it again")
    if "tick volume" in bars and not ("volume" in bars and bars["volume"].any()):
        bars["volume"] = bars["tick volume"]  # A market with no exchange has no other.
    volume = bars["volume"] if "volume" in bars else pd.Series(np.nan, index=bars.index)
    table.warn(volume.isna(), "with no volume stored with a volume of 0")
    return bars.assign(volume=volume.fillna(0.0))


def _with_actions_carried(table: Table, bars: pd.DataFrame, unpriced: pd.Series) -> pd.DataFrame:
    """The priced bars. A dividend or split on a row with no prices takes effect at the next of them."""
    priced = bars[~unpriced].sort_values("date", kind="stable")
    actions = (("dividend", 0.0, np.add), ("capital gains", 0.0, np.add), ("split", 1.0, np.multiply))
    for name, nothing, combine in actions:
        if name in bars:
            stranded = bars[unpriced & (bars[name].fillna(nothing) != nothing)].drop_duplicates()
            following = pd.Series(priced["date"].searchsorted(stranded["date"]), index=stranded.index)
            usable = following < len(priced)
            table.warn(usable, f"with empty prices, whose {name} goes to the next bar")
            table.warn(~usable, f"with empty prices and no bar after it, whose {name} is not stored")
            values = priced[name].fillna(nothing).to_numpy(copy=True)
            combine.at(values, following[usable].to_numpy(), stranded[name][usable].to_numpy())
            priced[name] = values
    return priced


def _check_values(table: Table, bars: pd.DataFrame) -> None:
    values = {name: bars[name].to_numpy() for name in _NUMBERS if name in bars and name != "adjusted close"}
    faults = [(values[name] < 0, name, "is negative") for name in values]
    faults += [(values[name] == 0, name, "is not positive") for name in PRICE_COLUMNS]
    faults += [(values["high"] < values["low"], "high", "is below the low")]
    for rows, name, fault in faults:
        if rows.any():
            raise BadInputError(
                f"{table.place(pd.Series(rows, bars.index))}: {name} {values[name][rows][0]:g} {fault}; "
                "correct or remove the row"
            )


def _one_for_each_time(table: Table, bars: pd.DataFrame, interval: Interval) -> pd.DataFrame:
    if not bars["date"].is_unique:
        repeated = bars.duplicated()
        table.warn(repeated, "left out as repeated")
        bars = bars[~repeated]
        conflicting = bars["date"].duplicated()
        if conflicting.any():
            start = bars["date"][conflicting].iloc[0]
            when = f"{start:%Y-%m-%d}" if interval.daily else f"{start:%Y-%m-%d %H:%M} UTC"
            raise BadInputError(
                f"{table.place(bars['date'] == start)} and {table.place(conflicting)} give different values "
                f"for {when}; remove the wrong duplicate, or for two tickers give --map ticker=COLUMN"
            )
    return bars if bars["date"].is_monotonic_increasing else bars.sort_values("date")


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
