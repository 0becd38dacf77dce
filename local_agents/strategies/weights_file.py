"""Reads a user's weights: rows of date, ticker and weight, or a matrix of dates by tickers."""

import datetime as dt
import logging
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from local_agents.backtest.strategy import Target
from local_agents.errors import BadInputError, naming
from local_agents.ingest.tabular.aliases import Aliases, plain
from local_agents.ingest.tabular.numbers import read_numbers
from local_agents.ingest.tabular.options import NO_OPTIONS, ReadOptions
from local_agents.ingest.tabular.table import INDEX_NAMES, Table, read_table
from local_agents.ingest.tabular.times import has_time_of_day, read_time
from local_agents.market.calendar.exchanges import exchange_of
from local_agents.market.symbols import normalise_ticker
from local_agents.risk.order import Side, check_prices

_log = logging.getLogger(__name__)

_ALIASES: Aliases = {
    "date": ("date", "day", "datetime", "timestamp", "time"),
    "ticker": ("ticker", "symbol", "asset"),
    "weight": ("weight", "weights", "targetweight", "allocation"),
    "side": ("side", "direction", "action"),
    "stop": ("stop", "stopprice", "stoploss"),
    "target": ("target", "targetprice", "takeprofit"),
    "trail": ("trail", "trailingstop"),
    "horizon": ("horizon",),
    "zone low": ("zonelow",),
    "zone high": ("zonehigh",),
}
_TERMS = tuple(_ALIASES)[4:]
_NOT_TICKERS = (*INDEX_NAMES, "cash", "total", "sum")  # what is not held is cash already
_TO_DAYS_END = pd.Timedelta(days=1, seconds=-1)

# A little over 1 is leverage, which the gross limit cuts. This much is a percentage that lost its sign.
_PERCENT_LIKE_WEIGHT = 5


class _Row(NamedTuple):
    """`clock` is the time as written, and `utc` its instant if it names a zone."""

    place: str
    clock: pd.Timestamp
    utc: pd.Timestamp
    name: str
    numbers: Mapping[str, float]


class Omitted(StrEnum):
    KEEP = "keep"
    CLOSE = "close"


def read_weights(
    path: Path, options: ReadOptions = NO_OPTIONS, *, allow_short: bool = True, omitted: Omitted | None = None
) -> list[Target]:
    """The file's targets, by time and then ticker. Times of day count only with an intraday interval.

    Unless `omitted` says otherwise, rows keep the names that a date leaves out, and a matrix closes them.
    """
    with naming(path):
        table = read_table(path, _ALIASES, options)
        targets = _read_targets(table, allow_short, omitted)
    for warning in table.warnings:
        _log.warning(f"{path}: {warning}")
    return targets


def _read_targets(table: Table, allow_short: bool, omitted: Omitted | None) -> list[Target]:
    matrix = _matrix_columns(table)
    if not matrix:
        table.require("date", "ticker", "weight")
    times, timed = _read_times(table)
    rows = _of_matrix(table, times, matrix, omitted is Omitted.KEEP) if matrix else _of_rows(table, times)
    targets: dict[tuple[dt.date, str], Target] = {}
    places: dict[tuple[dt.date, str], str] = {}
    books: dict[pd.Timestamp, list[tuple[_Row, Target]]] = {}
    for row in rows:
        with naming(row.place):
            target = _target(row, timed, allow_short)
        if (earlier := places.setdefault(_key(target), row.place)) != row.place:
            when = row.clock if timed else target.date
            raise BadInputError(
                f"{earlier} and {row.place} are both for {target.ticker} on {when}; remove the duplicate"
            )
        targets[_key(target)] = target
        # By the time as written: one instant can be two dates on two exchanges.
        written = (row.clock if pd.isna(row.utc) else row.utc) if timed else row.clock.normalize()
        books.setdefault(written.tz_localize(None), []).append((row, target))
    if omitted is Omitted.CLOSE and not matrix:
        targets = {_key(each): each for each in _closings(books.values(), timed)} | targets
    if not targets:
        raise BadInputError("it holds no position on any date; fill in its weights")
    return [targets[key] for key in sorted(targets)]


def _key(target: Target) -> tuple[dt.date, str]:
    return target.at or target.date, target.ticker


def _closings(books: Iterable[list[tuple[_Row, Target]]], timed: bool) -> Iterator[Target]:
    """A weight of 0 for each name that one date holds and the next leaves out."""
    held = set[str]()
    for book in sorted(books, key=lambda book: _key(book[0][1])):
        for ticker in held - {target.ticker for _, target in book}:
            yield _target(book[0][0]._replace(name=ticker, numbers={"weight": 0}), timed, allow_short=False)
        held = {target.ticker for _, target in book if target.weight}


def _read_times(table: Table) -> tuple[pd.DataFrame, bool]:
    """Each row's time, and whether times of day count."""
    times, interval = read_time(table), table.options.interval
    clocks = times["clock"].dropna()
    timed = interval is not None and not interval.daily and bool((clocks != clocks.dt.normalize()).any())
    if timed:  # A date alone among times still means that day's close.
        bare = ~has_time_of_day(table) & (times["clock"] == times["clock"].dt.normalize())
        times = times.apply(lambda column: column.mask(bare, column + _TO_DAYS_END))
    return times, timed


def _of_rows(table: Table, times: pd.DataFrame) -> Iterator[_Row]:
    names = table.ticker_names()
    columns = {name: column for name in ("weight", *_TERMS) if (column := table.column(name)) is not None}
    numbers = _read_numbers(table, columns, ["weight"])
    _check_sides(table, numbers["weight"])
    for time, name, terms in zip(times.itertuples(), names, numbers.to_dict("records"), strict=True):
        yield _Row(f"{table.unit} {time.Index}", time.clock, time.utc, name, terms)


def _matrix_columns(table: Table) -> dict[str, pd.Series]:
    """Each ticker's column, if the table is one of dates by tickers."""
    if table.positions("ticker") or table.positions("weight") or not (dates := table.positions("date")):
        return {}
    columns: dict[str, pd.Series] = {}
    for position, heading in enumerate(table.cells.columns):
        # DAY is a ticker too, so only the best column for the date is one.
        is_clock = plain(heading) == "time" and table.at(position).str.contains(":").any()
        if position == dates[0] or is_clock or plain(heading) in _NOT_TICKERS:
            continue
        cells = table.at(position)
        if (cells != "").any() and not cells.str.contains(r"\d").any():
            return {}
        if (name := heading.replace("(%)", "").strip(" %").upper()) in columns:
            raise BadInputError(f"two columns are headed {name[:40]!r}; remove the duplicate")
        columns[name] = cells
    return columns


def _of_matrix(
    table: Table, times: pd.DataFrame, columns: Mapping[str, pd.Series], keep_blanks: bool
) -> Iterator[_Row]:
    """The cells that hold a position or end one. Most of a wide matrix says only that nothing is held."""
    if (undated := times["clock"].isna()).any():
        raise BadInputError(f"{table.place(undated)}: the date is missing; fill it in or remove the row")
    if (again := times.duplicated()).any():
        raise BadInputError(f"{table.place(again)} repeats an earlier date; remove the duplicate")
    times = times.sort_values(["utc", "clock"])
    weights = _read_numbers(table, columns, list(columns)).loc[times.index]
    weights = weights if keep_blanks else weights.fillna(0)
    matters = weights.notna() & ((weights != 0) | (weights.ffill().shift().fillna(0) != 0))
    names = list(columns)
    for time, cells, chosen in zip(times.itertuples(), weights.to_numpy(), matters.to_numpy(), strict=True):
        for at in np.flatnonzero(chosen):
            place = f"{table.unit} {time.Index}, column {names[at][:40]!r}"
            yield _Row(place, time.clock, time.utc, names[at], {"weight": cells[at]})


def _instant(clock: pd.Timestamp, utc: pd.Timestamp, ticker: str) -> dt.datetime:
    """Just after the time written: rows are often stamped with the start of the bar whose close they saw."""
    if pd.isna(utc):
        utc = clock.tz_localize(_zone(ticker), ambiguous=False, nonexistent="shift_forward")
    instant: dt.datetime = utc.tz_convert(dt.UTC).to_pydatetime(warn=False)
    return instant + dt.timedelta(microseconds=1)


def _zone(ticker: str) -> ZoneInfo:
    return ZoneInfo(exchange_of(ticker).zone)


def _check_sides(table: Table, weights: pd.Series) -> None:
    """Ignoring a column that says short would silently test the opposite strategy."""
    if (sides := table.column("side")) is None:
        return
    if (clash := sides.str.lower().isin(("short", "sell", "s", "-1")) & (weights > 0)).any():
        raise BadInputError(
            f"{table.place(clash)}: {sides.name!r} says {sides[clash].iloc[0]} but the weight is a long; "
            "write a short as a negative weight, and a sale as the weight that remains"
        )


def _read_numbers(table: Table, columns: Mapping[str, pd.Series], weights: Sequence[str]) -> pd.DataFrame:
    """A percent sign in a weight's cell or heading makes it a percentage."""
    numbers = read_numbers(
        table, {**columns, **{name: columns[name].str.removesuffix("%") for name in weights}}
    )
    for name in weights:
        in_percent = columns[name].str.endswith("%") | ("%" in str(columns[name].name))
        numbers[name] = numbers[name].mask(in_percent, numbers[name] / 100)
    return numbers


def _target(row: _Row, timed: bool, allow_short: bool) -> Target:
    if pd.isna(row.clock) or not row.name:
        raise BadInputError(
            f"the {'date' if row.name else 'ticker'} is missing; fill it in or remove the row"
        )
    ticker, numbers = normalise_ticker(row.name), row.numbers
    at = _instant(row.clock, row.utc, ticker)
    # Midnight in any zone is how programs write a date alone.
    day = row.clock if not timed and row.clock == row.clock.normalize() else at.astimezone(_zone(ticker))
    weight = numbers["weight"]
    _check_weight(weight, allow_short)
    terms = {name: numbers[name] for name in _TERMS if not math.isnan(numbers.get(name, math.nan))}
    for name, value in terms.items():
        if value <= 0 or (name == "horizon" and not value.is_integer()):
            meant = "a whole number of bars" if name == "horizon" else "a price"
            raise BadInputError(f"the {name} {value:g} is not {meant} above 0; leave it empty for none")
    if ("zone low" in terms) != ("zone high" in terms):
        raise BadInputError("a zone needs both zone_low and zone_high; give both or neither")
    zone = (terms["zone low"], terms["zone high"]) if "zone low" in terms else None
    stop, target = terms.get("stop"), terms.get("target")
    try:
        check_prices(Side.of(weight), zone, stop, target)
    except ValueError as error:
        raise BadInputError(f"{error}; give them all as prices") from error
    return Target(
        date=day.date(),
        at=at if timed else None,
        ticker=ticker,
        weight=weight,
        zone=zone,
        stop=stop,
        target=target,
        trail=terms.get("trail"),
        horizon=int(terms["horizon"]) if "horizon" in terms else None,
    )


def _check_weight(weight: float, allow_short: bool) -> None:
    if math.isnan(weight):
        raise BadInputError("the weight is empty or NaN; write 0 to sell, or remove the row to keep holding")
    if weight < 0 and not allow_short:
        raise BadInputError(
            f"the weight {weight:g} is a short, and this run is long only; write 0 to sell, "
            "or set limits.allow_short=true"
        )
    if abs(weight) >= _PERCENT_LIKE_WEIGHT:
        raise BadInputError(
            f"the weight {weight:g} is {weight:.0%} of equity; write {weight:g}% or {weight / 100:g}"
        )
