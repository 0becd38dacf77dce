"""The column of dates in a file that gives it a name of its own."""

import re
from contextlib import suppress
from datetime import UTC, datetime

import pandas as pd

from local_agents.errors import BadInputError
from local_agents.ingest.tabular.date_spellings import read_moment
from local_agents.ingest.tabular.table import Table
from local_agents.ingest.tabular.times_of_day import UnknownZoneError
from local_agents.market.calendar.instants import YEARS

_SAMPLE = 20
# Other numbers are too easily a count or a serial number.
_COMPACT = re.compile(r"(?:19|20)\d\d[01]\d[0-3]\d(?:[0-2]\d[0-5]\d(?:[0-5]\d)?)?")
_EPOCH = re.compile(r"(\d{10})(?:\d{3}|\.\d+)?")
_NUMBER = re.compile(r"[-+]?[\d,]*\.?\d*")
_NO_DATE = re.compile(
    r"\D*(?:\d\d?(?::\d\d)*(?:\.\d+)?\D*)?"
)  # A weekday, a day of the month or a time of day.


def find_date_column(table: Table) -> None:
    """Where no column of dates has a known name, give the field to the only one that holds dates."""
    named = table.positions("date")
    if "date" in table.mapped or any(not all(map(_NO_DATE.fullmatch, _sample(table, at))) for at in named):
        return
    found = _dated(table, table.other_positions()) or _dated(table, table.positions("updated"))
    names = [str(table.cells.columns[at])[:40] for at in found]
    if len(found) > 1:
        raise BadInputError(
            f"the columns {' and '.join(map(repr, names[:5]))} each hold dates; "
            f"choose one, as in --map date={names[0] if names[0].isidentifier() else found[0] + 1}"
        )
    if found:
        table.mapped["date"] = found
        table.warnings.append(f"the column {names[0]!r} is read as the date, as no other holds dates")


def _dated(table: Table, positions: list[int]) -> list[int]:
    """Those that spell dates out, or else those whose numbers can be little else."""
    samples = {at: _sample(table, at) for at in positions}
    spelt = [at for at, cells in samples.items() if sum(map(_spells_date, cells)) > len(cells) / 2]
    return spelt or [
        at
        for at, cells in samples.items()
        if cells and all(map(_counts_time, cells)) and not _is_identifier(str(table.cells.columns[at]))
    ]


def _sample(table: Table, position: int) -> list[str]:
    cells: pd.Series = table.cells.iloc[:_SAMPLE, position].str.strip()
    if not any(sample := cells.tolist()):
        sample = (column := table.at(position))[column != ""].iloc[:_SAMPLE].tolist()
    return [cell for cell in sample if cell]


def _spells_date(cell: str) -> bool:
    if _NUMBER.fullmatch(cell):
        return False
    for day_first, year_first in ((True, False), (False, False), (False, True)):
        try:
            with suppress(ValueError, OverflowError):
                return read_moment(cell, None, day_first, year_first).year in YEARS
        except UnknownZoneError:
            return True
    return False


def _counts_time(cell: str) -> bool:
    epoch = _EPOCH.fullmatch(cell)
    return bool(_COMPACT.fullmatch(cell) or (epoch and int(epoch[1]) <= datetime.now(UTC).timestamp()))


def _is_identifier(name: str) -> bool:
    return re.search(r"(?i:(?:^|[\W_])id)$|I[Dd]$", name.strip()) is not None
