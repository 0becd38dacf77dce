"""Columns of dates and times."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from local_agents.errors import BadInputError
from local_agents.ingest.tabular.date_order import AmbiguousDatesError, DateOrder, date_order
from local_agents.ingest.tabular.date_spellings import read_moment
from local_agents.ingest.tabular.table import NoRowsError, Table
from local_agents.ingest.tabular.times_of_day import CLOCK, UnknownZoneError, zone_of_column
from local_agents.market.calendar.instants import YEARS

_NAT = np.iinfo("int64").min
_MINUTES = (
    r"^(?P<head>(?:.*?[^\d:+-])?\d{1,2}:)(?P<minute>[0-5]\d)(?P<second>:[0-5]\d(?:\.\d+)?)?(?P<tail>.*)$"
)
_EPOCH = r"^(\d{9,19}|-\d{5,19})(\.\d*)?$"
_SHORTEST_EPOCH = 1e8  # Seconds, early in 1973.
_EPOCH_BOUNDS = (YEARS.start, 1, 2), (YEARS.stop - 1, 12, 30)
_COMPACT_TIME = r"^(19|20)\d\d[01]\d[0-3]\d([0-2]\d[0-5]\d)([0-5]\d)?$"


def read_times(table: Table, field: str = "date") -> dict[str, pd.DataFrame]:
    """For each time column, `clock` (the date and time as written) and `utc` (NaT unless it has a zone)."""
    return {str(column.name): read_column(table, column, field) for column in _time_columns(table, field)}


def read_time(table: Table, field: str = "date") -> pd.DataFrame:
    """The same for the best column alone."""
    return read_column(table, _time_columns(table, field)[0], field)


def read_dates(table: Table, field: str = "date") -> pd.Series:
    """Each row's day as written. NaT where it is blank, and throughout if the field has no column."""
    if not any((column != "").any() for column in table.columns(field)):
        return pd.Series(pd.NaT, index=table.cells.index, dtype="datetime64[ns]")
    return read_time(table, field)["clock"].dt.normalize()


def has_time_of_day(table: Table, field: str = "date") -> pd.Series:
    """Which rows of the best column give more than a date, be it only midnight."""
    return _time_columns(table, field)[0].str.contains(rf"\d{{9}}|\dT\d|{CLOCK}")


def time_heading(table: Table) -> str:
    """The name of the best date column, followed by that of its column of times of day."""
    return str(_time_columns(table, "date")[0].name)


def _time_columns(table: Table, field: str) -> list[pd.Series]:
    """A column of times of day is joined to the best column of dates."""
    dates, clocks = _dates_and_clocks(table.columns(field))
    if field in table.mapped and not (dates and clocks):  # --map may have named only one of the two.
        other_dates, other_clocks = _dates_and_clocks(table.columns(field, mapped=False), dated=bool(dates))
        dates, clocks = dates or other_dates, clocks or other_clocks
    if not dates:
        raise NoRowsError(f"no row has a {field}; fill in the {field} column")
    if clocks and not dates[0].str.contains(rf"^-?\d{{9}}|{CLOCK}").any():
        joined = (dates[0] + " " + clocks[0]).str.strip().where(dates[0] != "", "")
        dates[0] = joined.rename(f"{dates[0].name} {clocks[0].name}")  # Either may name a zone.
    return dates


def _dates_and_clocks(
    columns: list[pd.Series], dated: bool = False
) -> tuple[list[pd.Series], list[pd.Series]]:
    dates: list[pd.Series] = []
    clocks: list[pd.Series] = []
    for column in columns:
        values = pa.array(column)
        if _all_match(values, ""):
            continue
        if (dated or dates) and _all_match(values, r"[0-2]\d[0-5]\d[0-5]\d"):  # Stooq's 153000.
            clocks.append(column.str.replace(r"(..)(..)(..)", r"\1:\2:\3", regex=True))
        elif _all_match(values, CLOCK):
            clocks.append(column)
        elif not (dates and _all_match(values, r"\D*|\d\d?")):  # A `Day` column of weekdays, say.
            dates.append(column)
    return dates, clocks


def _all_match(values: pa.Array, pattern: str) -> bool:
    """Whether every cell that is not blank does. Most columns are ruled out by their first."""
    return all(
        pc.all(pc.match_substring_regex(part, f"^({pattern})?$")).as_py() for part in (values[:1], values)
    )


def read_column(table: Table, column: pd.Series, field: str = "date") -> pd.DataFrame:
    """The same for one of the field's columns."""
    values = pa.array(column)
    values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
    date_format = table.options.date_format
    is_epoch = _is_epoch(values)
    hours, rest = _to_the_hour(pc.if_else(is_epoch, "", values))
    encoded = hours.dictionary_encode()
    spellings = encoded.dictionary.to_pylist()
    order = _order(table, field, column) if date_format is None else DateOrder.MONTH_FIRST
    layout = date_format, order is DateOrder.DAY_FIRST, order is DateOrder.YEAR_FIRST
    moments = [_read_spelling(text, *layout) for text in spellings]
    read = np.array(moments, "int64")[encoded.indices.to_numpy()]
    clock, offset = np.where(read[:, 0] == _NAT, _NAT, read[:, 0] + rest), read[:, 1]
    if is_epoch.true_count:
        epochs = is_epoch.to_numpy(zero_copy_only=False)
        clock[epochs], offset[epochs] = _epoch_nanoseconds(values.filter(is_epoch)), 0
    unread = (column != "") & (clock == _NAT)
    if unread.any():
        text = column[unread].iloc[0]
        raise BadInputError(f"{table.place(unread)}: {text[:40]!r} {_fault(text, *layout)}")
    utc = np.where((offset == _NAT) | (clock == _NAT), _NAT, clock - offset)
    if table.options.zone is None and (zone := zone_of_column(str(column.name))):
        local = pd.DatetimeIndex(clock.view("M8[ns]"))
        utc = np.where(
            offset == _NAT, local.tz_localize(zone, ambiguous=False, nonexistent="shift_forward").asi8, utc
        )
    times = {"clock": clock.view("M8[ns]"), "utc": pd.DatetimeIndex(utc.view("M8[ns]"), tz="UTC").array}
    return pd.DataFrame(times, index=column.index)


def _is_epoch(values: pa.Array) -> pa.Array:
    is_epoch = pc.match_substring_regex(values, _EPOCH)
    if not is_epoch.true_count:
        return is_epoch
    is_epoch = pc.and_not(is_epoch, pc.match_substring_regex(values, _COMPACT_TIME))
    short = pc.match_substring_regex(values, r"^-?\d{1,8}(\.\d*)?$")
    # Among times of the 1970s or before, 0 is a time. Among later ones it stands for a missing one.
    if short.true_count and is_epoch.true_count:
        earliest = _epoch_nanoseconds(values.filter(is_epoch)).min()
        return pc.or_(is_epoch, short) if _NAT < earliest < 2 * _SHORTEST_EPOCH * 1e9 else is_epoch
    return is_epoch


def _fault(text: str, date_format: str | None, day_first: bool, year_first: bool) -> str:
    try:
        with suppress(ValueError, OverflowError):
            read_moment(text, date_format, day_first, year_first)
    except UnknownZoneError as zone:
        return (
            f"has the time zone {zone}, which is unknown or stands for several; write its offset as "
            "+HH:MM, or remove it and give --tz Region/City"
        )
    fault = f"does not match --date-format {date_format!r}" if date_format else "is not a date"
    return f"{fault}; correct it, or give its layout, such as --date-format %d/%m/%Y"


def _to_the_hour(values: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """Each text with its minutes and seconds zeroed, and those in nanoseconds.

    A million times then have only tens of thousands of spellings, and tickers share them.
    """
    if not pc.match_substring(values, ":").true_count:
        return values, np.zeros(len(values), "int64")
    parts = pc.extract_regex(values, _MINUTES)
    head, minute, second, tail = parts.flatten()
    zeroed = pc.replace_substring_regex(second, r"\d", "0")
    hours = pc.binary_join_element_wise(
        head, pa.scalar("00", head.type), zeroed, tail, pa.scalar("", head.type)
    )
    seconds = pc.if_else(pc.equal(second, ""), "0", pc.utf8_slice_codeunits(second, 1)).cast("float64")
    rest = pc.add(pc.multiply(minute.cast("float64"), 60), seconds).fill_null(0).to_numpy()
    return pc.coalesce(hours, values), (rest * 1e6).round().astype("int64") * 1000


@lru_cache(maxsize=2**18)
def _read_spelling(text: str, date_format: str | None, day_first: bool, year_first: bool) -> tuple[int, int]:
    """The clock's reading and its offset from UTC in nanoseconds, each NaT if there is none."""
    try:
        moment = read_moment(text, date_format, day_first, year_first)
        offset = moment.utcoffset()
    except (ValueError, OverflowError, UnknownZoneError):
        return _NAT, _NAT
    if moment.year not in YEARS:
        return _NAT, _NAT
    since, microsecond = moment.replace(tzinfo=None) - datetime(1970, 1, 1), timedelta(microseconds=1)
    return since // microsecond * 1000, _NAT if offset is None else offset // microsecond * 1000


def _epoch_nanoseconds(values: pa.Array) -> np.ndarray:
    """Seconds, or their thousandths, millionths or billionths, whichever gives a date of this era."""
    numbers = values.cast("float64").to_numpy()
    thousands = np.searchsorted([1e10, 1e13, 1e16], np.abs(numbers), side="right")
    seconds = numbers / 1000.0**thousands
    # A feed may change its unit. But close to 1970 a number's size does not show it, and the column must.
    if seconds.min() < _SHORTEST_EPOCH or seconds.max() > datetime.now(UTC).timestamp():
        thousands = np.quantile(thousands, 0.5, method="higher")
    microseconds = numbers * 1e6 / 1000.0**thousands
    first, last = (datetime(*day, tzinfo=UTC).timestamp() * 1e6 for day in _EPOCH_BOUNDS)
    in_range = (microseconds > first) & (microseconds < last)
    return np.where(in_range, np.where(in_range, microseconds, 0).round().astype("int64") * 1000, _NAT)


def _order(table: Table, field: str, column: pd.Series) -> DateOrder:
    """As the column shows it, or else the rest of the file: other tickers' rows, and the date column."""
    try:
        return date_order(column, table.place)
    except AmbiguousDatesError:
        if table.whole is None and field == "date":
            raise

    def of_whole(whole: Table) -> DateOrder:
        found = (whole.positions(name, mapped=by) for name in ("date", field) for by in (True, False))
        columns = [whole.at(position) for position in dict.fromkeys(chain(*found))]
        own = [each for each in columns if str(column.name).startswith(str(each.name))]
        with suppress(AmbiguousDatesError):
            return date_order(pd.concat(own), whole.place)
        return date_order(pd.concat(columns), whole.place)

    return (table.whole or table).settle((field, column.name), of_whole)
