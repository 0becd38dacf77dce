"""A file of macro series: FRED's downloads, ALFRED's vintages, or any table of dates and values."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from local_agents.errors import BadInputError
from local_agents.ingest.readers.clean_text import tidy
from local_agents.ingest.readers.known_at import stated_known_at
from local_agents.ingest.readers.macro_releases import estimate_releases, is_revised
from local_agents.ingest.readers.result import Reading
from local_agents.ingest.tabular.aliases import aliases_of, plain
from local_agents.ingest.tabular.numbers import read_numbers
from local_agents.ingest.tabular.options import NO_OPTIONS, ReadOptions
from local_agents.ingest.tabular.table import Table, read_table
from local_agents.ingest.tabular.times import read_dates
from local_agents.market.calendar.exchanges import NEW_YORK
from local_agents.market.hindsight import NO_LAG_IS_SAFE, is_dated_in_hindsight
from local_agents.market.symbols import normalise_ticker

_VINTAGE_COLUMN = re.compile(r"(.+)_((?:19|20)\d\d[01]\d[0-3]\d)")
# How statistics offices write a month, a quarter or a year, and that period's first day.
_PERIODS = {
    r"(\d{4})[-/ ]?M?(0[1-9]|1[0-2])": r"\1-\2-01",
    r"([A-Za-z]{3,9})[- ](\d{4})": r"1 \1 \2",
    r"Q([1-4])[- ]?(\d{4})": r"\2Q\1",
    **{rf"(\d{{4}})[- ]?Q{quarter}": rf"\1-{3 * quarter - 2:02}-01" for quarter in (1, 2, 3, 4)},
    r"(\d{4})": r"\1-01-01",
}


def read_macro(path: Path, ticker: str | None, options: ReadOptions = NO_OPTIONS) -> list[Reading]:
    """`ticker` is the series' id."""
    table = read_table(path, aliases_of("macro"), options)
    table.require("date")
    if options.date_format is None:
        _date_periods(table)
    if table.positions("value"):
        parts = table.by_ticker(ticker).items()
        return _readings(
            [(name, name, _observations(part, [tidy(part.text("value"))]), part) for name, part in parts]
        )
    columns = _columns_by_series(table)
    if ticker is None or (options.in_folder and len(columns) > 1):
        chosen = {normalise_ticker(series): series for series in columns}
    elif ticker in columns or len(columns) == 1:
        chosen = {ticker: ticker if ticker in columns else next(iter(columns))}
        if ticker not in columns:
            table.warnings.append(f"the column {chosen[ticker][:40]!r} is stored as {ticker}")
    else:
        raise BadInputError(
            f"no column for {ticker} (found: {table.header()}); "
            "give one of those as --ticker, or --map value=COLUMN"
        )
    return _readings(
        [(name, series, _observations(table, columns[series]), table) for name, series in chosen.items()]
    )


def _readings(found: list[tuple[str, str, pd.DataFrame, Table]]) -> list[Reading]:
    """From each series' name, id, rows and table. One that would leak does not cost the others."""
    readings, refusals = [], []
    for name, series_id, rows, table in found:
        undated = rows.dropna(subset=["period", "value"])["known_at"].isna().any()
        if undated and any(map(is_dated_in_hindsight, (name, series_id))):
            refusals.append(
                f"{name} cannot be stored without release dates: {NO_LAG_IS_SAFE}; import ALFRED's "
                "vintages of it, or fetch it with FRED_API_KEY set"
            )
        else:
            readings.append(_reading(name, series_id, rows, table))
    if refusals and not readings:
        raise BadInputError(refusals[0])
    return [replace(each, warnings=each.warnings + refusals) for each in readings[:1]] + readings[1:]


def _date_periods(table: Table) -> None:
    position = table.positions("date")[0]
    column = table.at(position)
    for spelling, first_day in _PERIODS.items():
        column = column.str.replace(f"^{spelling}$", first_day, regex=True)
    table.cells.isetitem(position, column.array)


def _columns_by_series(table: Table) -> dict[str, list[pd.Series]]:
    """FRED heads a column with its series, and ALFRED with its series and vintage: GDP_20240125."""
    columns: dict[str, list[pd.Series]] = {}
    for column in map(table.at, table.other_positions()):
        if plain(header := str(column.name).strip()) not in ("", "index"):
            vintage = _VINTAGE_COLUMN.fullmatch(header)
            columns.setdefault((vintage[1] if vintage else header).strip().upper(), []).append(column)
    if not columns:
        table.require("value")
    # One with no figure holds remarks.
    return {
        name: each for name, each in columns.items() if pd.concat(each).str.contains(r"\d").any()
    } or columns


def _observations(table: Table, columns: list[pd.Series]) -> pd.DataFrame:
    periods, released = read_dates(table), stated_known_at(table, NEW_YORK, "released")
    frames = []
    for column in columns:
        name = str(column.name).strip()
        values = read_numbers(table, {name: column.str.removesuffix("%").str.rstrip()})[name]
        frame = pd.DataFrame({"period": periods, "value": values})
        frame["known_at"] = released
        if vintage := _VINTAGE_COLUMN.fullmatch(name):
            day = pd.to_datetime([vintage[2]], format="%Y%m%d", errors="coerce")
            frame["known_at"] = frame["known_at"].fillna(NEW_YORK.day_ends(day)[0])
        frames.append(frame)
    return pd.concat(frames)


def _reading(name: str, series_id: str, rows: pd.DataFrame, table: Table) -> Reading:
    """Takes the table's warnings, so that each is given once."""
    table.warn(rows["period"].isna() & rows["value"].notna(), "with no date left out")
    rows = rows.dropna(subset="period").assign(estimated=lambda rows: rows["known_at"].isna())
    valued = rows.dropna(subset="value")
    blank = ~rows["period"].isin(valued["period"]) & ~rows["period"].duplicated()
    table.warn(blank, "with no value left out")
    estimates = estimate_releases(series_id, valued["period"]).array
    valued["known_at"] = valued["known_at"].mask(valued["estimated"], estimates)
    early = valued["known_at"].dt.tz_localize(None) < valued["period"]
    table.warn(early, "released before the period began left out")
    rows = valued[~early.to_numpy()].sort_values(["period", "known_at"], kind="stable")
    if rows.empty:
        raise BadInputError(f"no row of {name} has both a date and a value; export it again")
    rows = rows[(rows[["period", "value"]] != rows[["period", "value"]].shift()).any(axis=1).to_numpy()]
    if (clash := rows.duplicated(["period", "known_at"])).any():
        raise BadInputError(
            f"{table.place(clash)} gives a second value for the same date; add a release date column to tell "
            "revisions apart, or a series column"
        )
    table.warn(rows["estimated"], "with no release date, known from a late estimate of it")
    if rows["estimated"].any() and is_revised(series_id):
        table.warnings.append(
            "values with no release date are as last revised, which a decision then could not have seen; "
            "import ALFRED's vintages for the first published ones"
        )
    elif len(rows) > 1 and rows["known_at"].nunique() == 1:
        day = rows["known_at"].iloc[0].tz_convert(NEW_YORK.zone)
        table.warnings.append(
            f"every value has the release date {day:%Y-%m-%d}, so no earlier decision sees any; "
            "import all vintages, or leave the release date out"
        )
    warnings, table.warnings = table.warnings, []
    return Reading(name, rows.sort_values(["known_at", "period"], ignore_index=True), warnings)
