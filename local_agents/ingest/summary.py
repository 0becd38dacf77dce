"""What an import stored, skipped and failed on, and how the user is told."""

import logging
from datetime import date, datetime
from pathlib import Path

import pandas as pd
from pydantic import Field

from local_agents.config import Frozen
from local_agents.errors import BadInputError
from local_agents.ingest.readers.result import Reading
from local_agents.market.calendar.exchanges import exchange_of
from local_agents.market.calendar.intervals import Interval
from local_agents.market.kinds import Kind

_log = logging.getLogger(__name__)


class ImportedSeries(Frozen):
    """`rows` counts the file's usable rows, whether or not the store already had them."""

    ticker: str
    rows: int
    first: datetime | date
    last: datetime | date
    interval: Interval | None
    adjustment: str | None


class ImportResult(Frozen):
    """The totals of a file's `series`. `ticker` is None if it has several."""

    file: Path
    ticker: str | None
    kind: Kind
    rows: int
    first: datetime | date
    last: datetime | date
    warnings: list[str]
    series: list[ImportedSeries]


class FolderImport(Frozen):
    """A file is `skipped` if it is no data, and has `failed` if it is bad. Each comes with the reason."""

    files: list[ImportResult]
    skipped: list[tuple[Path, str]]
    failed: list[tuple[Path, str]] = Field(default_factory=list)


def describe_failures(failed: list[tuple[Path, str]]) -> str:
    return "\n".join(f"cannot import {path}: {reason}" for path, reason in failed)


def summary_of(kind: Kind, reading: Reading) -> ImportedSeries:
    rows, interval = reading.rows, reading.interval if kind is Kind.PRICES else None
    if interval is not None:
        ends = pd.DatetimeIndex([rows.index.min(), rows.index.max()]).tz_localize("UTC")
    elif kind is Kind.MACRO:
        ends = pd.DatetimeIndex([rows["period"].min(), rows["period"].max()])
    else:
        known_at = (reading.profile if rows.empty and reading.profile is not None else rows)["known_at"]
        ends = pd.DatetimeIndex([known_at.min(), known_at.max()]).tz_convert(exchange_of(reading.ticker).zone)
    first, last = ends.date if interval is None or interval.daily else ends.to_pydatetime()
    return ImportedSeries(
        ticker=reading.ticker,
        rows=len(rows),
        first=first,
        last=last,
        interval=interval,
        adjustment=reading.adjustment if interval else None,
    )


def report_import(imported: FolderImport) -> None:
    for path, reason in imported.skipped:
        _log.info(f"Skipped {path}: {reason}")
    for file in imported.files:
        for warning in file.warnings:
            _log.warning(f"{file.file}: {warning}")


def failure_of(imported: FolderImport) -> str | None:
    if not imported.failed:
        return None
    total = len(imported.files) + len(imported.failed)
    return (
        f"{describe_failures(imported.failed)}\nSkipped {len(imported.failed)} of {total} files, and "
        "stored the others. Mend each or move it out of the folder, then run the same command again."
    )


def require_whole(imported: FolderImport) -> None:
    """For callers that would otherwise go on with part of the data."""
    if failure := failure_of(imported):
        raise BadInputError(failure)
