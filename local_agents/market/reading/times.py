"""Columns of dates and times."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from local_agents.errors import BadInputError
from local_agents.market.instants import YEARS
from local_agents.market.reading.date_spellings import CLOCK, DAY_AND_MONTH, UnknownZoneError, read_moment
from local_agents.market.reading.table import NoRowsError, Table

_NAT = np.iinfo("int64").min
_MINUTES = (
    r"^(?P<head>(?:.*?[^\d:+-])?\d{1,2}:)(?P<minute>[0-5]\d)(?P<second>:[0-5]\d(?:\.\d+)?)?(?P<tail>.*)$"
)
_EPOCH = r"^\d{9,19}(\.\d*)?$"
_COMPACT_TIME = r"^(19|20)\d\d[01]\d[0-3]\d([0-2]\d[0-5]\d)([0-5]\d)?$"


def read_times(table: Table, field: str = "date") -> dict[str, pd.DataFrame]:
    """For each time column, `clock` (the date and time as written) and `utc` (NaT unless it has a zone)."""
    return {str(column.name): _read_column(table, column) for column in _time_columns(table, field)}


def read_time(table: Table, field: str = "date") -> pd.DataFrame:
    """The same for the best column alone."""
    return _read_column(table, _time_columns(table, field)[0])


def read_dates(table: Table, field: str = "date") -> pd.Series:
    """Each row's day as written. NaT where it is blank, and throughout if the field has no column."""
    if not any((column != "").any() for column in table.columns(field)):
        return pd.Series(pd.NaT, index=table.cells.index, dtype="datetime64[ns]")
    return read_time(table, field)["clock"].dt.normalize()


def has_time_of_day(table: Table, field: str = "date") -> pd.Series:
    """Which rows of the best column give more than a date, be it only midnight."""
    return _time_columns(table, field)[0].str.contains(r":|\d{9}|\dT\d")


def _time_columns(table: Table, field: str) -> list[pd.Series]:
    """A column of times of day is joined to the best column of dates."""
    dates, clocks = _dates_and_clocks(table.columns(field))
    if field in table.mapped and not (dates and clocks):  # --map may have named only one of the two.
        other_dates, other_clocks = _dates_and_clocks(table.columns(field, mapped=False), dated=bool(dates))
        dates, clocks = dates or other_dates, clocks or other_clocks
    if not dates:
        raise NoRowsError(f"no row has a {field}; fill in the {field} column")
    if clocks and not dates[0].str.contains(r":|^\d{9}").any():
        dates[0] = (dates[0] + " " + clocks[0]).str.strip().where(dates[0] != "", "").rename(dates[0].name)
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


def _read_column(table: Table, column: pd.Series) -> pd.DataFrame:
    values = pa.array(column)
    values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
    date_format = table.options.date_format
    is_epoch = pc.match_substring_regex(values, _EPOCH)
    if is_epoch.true_count:
        is_epoch = pc.and_not(is_epoch, pc.match_substring_regex(values, _COMPACT_TIME))
    hours, rest = _to_the_hour(pc.if_else(is_epoch, "", values))
    encoded = hours.dictionary_encode()
    spellings = encoded.dictionary.to_pylist()
    day_first = date_format is None and _is_day_first(table, column)
    moments = [_read_spelling(text, date_format, day_first) for text in spellings]
    read = np.array(moments, "int64")[encoded.indices.to_numpy()]
    clock, offset = np.where(read[:, 0] == _NAT, _NAT, read[:, 0] + rest), read[:, 1]
    if is_epoch.true_count:
        epochs = is_epoch.to_numpy(zero_copy_only=False)
        clock[epochs], offset[epochs] = _epoch_nanoseconds(values.filter(is_epoch)), 0
    unread = (column != "") & (clock == _NAT)
    if unread.any():
        text = column[unread].iloc[0]
        raise BadInputError(f"{table.place(unread)}: {text[:40]!r} {_fault(text, date_format, day_first)}")
    if table.options.zone is None and re.search("(utc|gmt)(?! ?[-+])", str(column.name).lower()):
        offset = np.where(offset == _NAT, 0, offset)
    utc = np.where((offset == _NAT) | (clock == _NAT), _NAT, clock - offset)
    times = {"clock": clock.view("M8[ns]"), "utc": pd.DatetimeIndex(utc.view("M8[ns]"), tz="UTC").array}
    return pd.DataFrame(times, index=column.index)


def _fault(text: str, date_format: str | None, day_first: bool) -> str:
    try:
        with suppress(ValueError, OverflowError):
            read_moment(text, date_format, day_first)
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
def _read_spelling(text: str, date_format: str | None, day_first: bool) -> tuple[int, int]:
    """The clock's reading and its offset from UTC in nanoseconds, each NaT if there is none."""
    try:
        moment = read_moment(text, date_format, day_first)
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
    microseconds = numbers * 1e6 / 1000.0 ** np.searchsorted([1e10, 1e13, 1e16], numbers, side="right")
    in_range = (numbers >= 1e8) & (microseconds < datetime(YEARS.stop - 1, 12, 30).timestamp() * 1e6)
    return np.where(in_range, np.where(in_range, microseconds, 0).round().astype("int64") * 1000, _NAT)


def _is_day_first(table: Table, column: pd.Series) -> bool:
    numeric = column[column.str.match(r"(?:[A-Za-z]{3,9},? )?\d\d?[-/. ]")]
    if numeric.empty:
        return True
    dates = numeric.str.replace(r"[ T,]+\d\d?:.*", "", regex=True)
    found = [match for match in map(DAY_AND_MONTH.match, dates.unique().tolist()) if match]
    day_first = next((match.string for match in found if int(match[1]) > 12), None)
    month_first = next((match.string for match in found if int(match[3]) > 12), None)
    if day_first and month_first:
        raise BadInputError(
            f"{table.place(dates == day_first)} has the day first ({day_first!r}) and "
            f"{table.place(dates == month_first)} the month ({month_first!r}); "
            "write all dates one way, or give --date-format"
        )
    if day_first or month_first:
        return bool(day_first)
    # No country writes month.day.year.
    doubtful = next((match for match in found if match[2] != "." and int(match[1]) != int(match[3])), None)
    if doubtful is None:
        return True
    if table.whole is not None:
        return table.whole.settle(column.name, lambda whole: _is_day_first(whole, whole.named(column.name)))
    mark, year = doubtful[2], "%Y" if len(doubtful[4]) == 4 else "%y"
    raise BadInputError(
        f"{table.place(dates == doubtful.string)}: {doubtful.string!r} could have the day or the month "
        f"first; give --date-format %d{mark}%m{mark}{year} or --date-format %m{mark}%d{mark}{year}"
    )
