"""Whether a column's numeric dates have the day, the month or the year first."""

from collections.abc import Callable
from datetime import UTC, date, datetime
from enum import Enum
from itertools import pairwise

import pandas as pd

from local_agents.errors import BadInputError
from local_agents.ingest.tabular.date_spellings import NUMERIC_DATE
from local_agents.ingest.tabular.times_of_day import LEADING_CLOCK

Place = Callable[[pd.Series], str]

# A day read as a year makes a step hundreds of times as long. Monthly rows make one only twice as long.
_FAR_SHORTER = 10


class DateOrder(Enum):
    DAY_FIRST = "dmy"
    MONTH_FIRST = "mdy"
    YEAR_FIRST = "ymd"


class AmbiguousDatesError(BadInputError):
    """The column fits several orders. More of the file may settle which."""


def date_order(column: pd.Series, place: Place) -> DateOrder:
    """`place` says where in the file the first of some rows is."""
    numeric = column[column.str.match(r"\D{0,11}\d\d?\D")]
    if numeric.empty:
        return DateOrder.DAY_FIRST
    numeric = numeric.str.replace(LEADING_CLOCK, r"\2", regex=True)
    dates = numeric.str.replace(r"^(\D*\d+\D+\d+\D+\d+).*", r"\1", regex=True)
    found = [match for match in map(NUMERIC_DATE.match, dates.unique().tolist()) if match]
    if not found:
        return DateOrder.DAY_FIRST
    written = {match.string: (match[1], match[3], match[4]) for match in found}
    orders = _orders(list(written.values()), dotted=all(match[2] == "." for match in found))
    if not orders:
        return _despite_faults(written, lambda text: place(dates == text))
    if len(orders) == 1:
        return orders[0]
    doubtful = next((match for match in found if int(match[1]) != int(match[3])), found[0])
    year = "Y" if len(doubtful[4]) == 4 else "y"
    formats = (doubtful[2].join(f"%{part}" for part in order.value.replace("y", year)) for order in orders)
    firsts = " or the ".join(order.name.split("_")[0].lower() for order in orders)
    raise AmbiguousDatesError(
        f"{place(dates == doubtful.string)}: {doubtful[0]!r} could have the {firsts} first; "
        f"give {' or '.join(f'--date-format {each}' for each in formats)}"
    )


def _orders(written: list[tuple[str, str, str]], dotted: bool) -> list[DateOrder]:
    """Those in which every date exists, less any that the run of the dates rules out."""
    readings = {order: days for order in DateOrder if (days := _read(written, order))}
    day_first, month_first = (readings.get(order) for order in (DateOrder.DAY_FIRST, DateOrder.MONTH_FIRST))
    if (dotted and (day_first or DateOrder.YEAR_FIRST in readings)) or day_first == month_first:
        readings.pop(DateOrder.MONTH_FIRST, None)  # No country writes month.day.year.
    year_first = readings.pop(DateOrder.YEAR_FIRST, None)
    if year_first is None:
        return list(readings)
    if any(_is_likelier(days, year_first) for days in readings.values()):
        return list(readings)
    if all(_is_surely_year_first(year_first, days) for days in readings.values()):
        return [DateOrder.YEAR_FIRST]
    return [*readings, DateOrder.YEAR_FIRST]


def _read(written: list[tuple[str, str, str]], order: DateOrder) -> list[date] | None:
    latest = datetime.now(UTC).year + 1
    days = []
    for numbers in written:
        year, month, day = (numbers[order.value.index(part)] for part in "ymd")
        if len(year) == 1 or len(day) == 4:
            return None
        number = int(year) if len(year) == 4 else latest - (latest - int(year)) % 100
        try:
            days.append(date(number, int(month), int(day)))
        except ValueError:
            return None
    return days


def _is_surely_year_first(days: list[date], other: list[date]) -> bool:
    """It is the rarer custom, so it is not chosen against any evidence, or to make rows known earlier."""
    could_leak = max(days) < max(other) and not _is_long_ago(other)
    return _is_likelier(days, other) and not (could_leak or _is_closer(other, days))


def _is_likelier(days: list[date], other: list[date]) -> bool:
    if _is_long_ago(days) != _is_long_ago(other):
        return _is_long_ago(other)
    if _starts_periods(days) != _starts_periods(other):
        return _starts_periods(days)
    return _is_closer(days, other)


def _is_long_ago(days: list[date]) -> bool:
    """A month's last days, read as years, are a century ago."""
    return min(days).year < 1940


def _starts_periods(days: list[date]) -> bool:
    """Whether they are the first days of successive months, quarters or years."""
    steps = {
        later - earlier for earlier, later in pairwise(sorted(12 * day.year + day.month for day in days))
    }
    return len(days) > 2 and all(day.day == 1 for day in days) and steps in ({1}, {3}, {12})


def _is_closer(days: list[date], other: list[date]) -> bool:
    """Whether the steps from row to row are far shorter than the other's."""
    steps, others = (sum(abs((b - a).days) for a, b in pairwise(each)) for each in (days, other))
    return _FAR_SHORTER * steps < others


def _despite_faults(written: dict[str, tuple[str, str, str]], place: Callable[[str], str]) -> DateOrder:
    """The order that most dates fit, under which the others will be named as no dates."""
    fitting = {
        order: [text for text, numbers in written.items() if _read([numbers], order)] for order in DateOrder
    }
    best = max(fitting, key=lambda order: len(fitting[order]))
    day_first, month_first = (set(fitting[order]) for order in (DateOrder.DAY_FIRST, DateOrder.MONTH_FIRST))
    day, month = (
        next((text for text in written if text in only), None)
        for only in (day_first - month_first, month_first - day_first)
    )
    if day and month and best is not DateOrder.YEAR_FIRST:
        raise BadInputError(
            f"{place(day)} has the day first ({day!r}) and {place(month)} the month ({month!r}); "
            "write all dates one way, or give --date-format"
        )
    return best
