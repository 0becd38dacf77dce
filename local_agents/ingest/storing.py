"""One ticker's rows from a file, set against what the store holds of it and written."""

import shlex
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from local_agents.errors import BadInputError
from local_agents.ingest.earlier_copies import remove_earlier_copies
from local_agents.ingest.readers.result import Reading
from local_agents.ingest.same_company import require_same_company
from local_agents.market.calendar.exchanges import exchange_of
from local_agents.market.calendar.intervals import DAILY
from local_agents.market.kinds import Kind
from local_agents.market.share_basis import WITH_DIVIDENDS
from local_agents.market.store.joining import contradicted, covering_cure, is_rescaled, join_bars
from local_agents.market.store.schemas import DECLARED, PROFILE
from local_agents.market.store.seams import ContradictionError, SeamJumpError, with_opening_action
from local_agents.market.store.tables import Series, Tables


@dataclass(frozen=True)
class ReadFile:
    """`content` is the file's hash. It is `rezoned` if the user gave the zone of its times."""

    path: Path
    kind: Kind
    readings: list[Reading]
    content: str
    rezoned: bool
    overrules: bool


def store_reading(tables: Tables, file: ReadFile, reading: Reading) -> list[str]:
    """Store the rows, and say what that changed of the stored ones."""
    ticker, kind = reading.ticker, file.kind
    if kind is Kind.FUNDAMENTALS and not file.overrules:
        require_same_company(ticker, tables.rows(PROFILE.name, ticker), reading, tables.rows(kind, ticker))
    if reading.profile is not None:
        with tables.reading(Series(ticker, PROFILE.name), str(file.path), file.content):
            tables.put(PROFILE.name, ticker, reading.profile)
    series = Series(ticker, kind, reading.interval if kind is Kind.PRICES else None)
    rezoned = file.rezoned and not tables.has_read(series, file.content)
    with tables.reading(series, str(file.path), file.content) as again:
        changes = remove_earlier_copies(tables, series, reading.rows, of_any_origin=rezoned)
        if kind is Kind.PRICES:
            changes += _store_bars(tables, series, reading, file)
        else:
            changes += tables.put(kind, ticker, reading.rows)
    return again + changes


def _store_bars(tables: Tables, series: Series, reading: Reading, file: ReadFile) -> list[str]:
    ticker, interval = series.ticker, series.interval or DAILY
    stored = tables.bars(ticker, interval)
    try:
        bars, changes = _joined(tables, series, stored, reading, file) if len(stored) else (reading.rows, [])
        tables.put_bars(ticker, bars, interval, reading.currency, reading.adjustment)
    except BadInputError as error:
        if not file.overrules:
            raise
        wrong = contradicted(stored, reading.rows) if isinstance(error, ContradictionError) else stored
        return _overrule(tables, series, wrong, reading)
    if len(stored) and is_rescaled(stored, bars, reading.rows):
        tables.keep_reading()
    return changes


def _joined(
    tables: Tables, series: Series, stored: pd.DataFrame, reading: Reading, file: ReadFile
) -> tuple[pd.DataFrame, list[str]]:
    ticker = series.ticker
    _refuse_mixed_adjustments(tables, series, stored, reading)
    rows, opening = with_opening_action(stored, reading.rows, reading.previous_close, exchange_of(ticker))
    if len(file.readings) > 1:  # One ticker's jump must not cost a market's file; runs stop at it instead.
        explained = rows.index.union(stored.index).normalize()
    else:
        explained = pd.DatetimeIndex(tables.rows(DECLARED.name, ticker)["date"])
    try:
        bars, changes = join_bars(stored, rows, explained=explained)
    except SeamJumpError as error:
        command = f"local-agents data split {shlex.quote(ticker)} {error.day:%Y-%m-%d}=RATIO"
        cure = f"Say first what the jump is, with `{command}`, or {covering_cure(stored)}"
        raise ContradictionError(f"{error}. {cure}") from error
    if series.interval != DAILY:
        _refuse_overlap(pd.concat([stored.drop(bars.index, errors="ignore"), bars]).sort_index())
    return bars, opening + changes


def _overrule(tables: Tables, series: Series, wrong: pd.DataFrame, reading: Reading) -> list[str]:
    tables.delete(series, wrong.reset_index(), overriding=True)
    tables.put_bars(
        series.ticker, reading.rows, series.interval or DAILY, reading.currency, reading.adjustment
    )
    if wrong.empty:
        return []
    first, last = wrong.index[[0, -1]].date
    return [f"it replaces {len(wrong)} stored bars, from {first} to {last}; `data undo` brings them back"]


def _refuse_mixed_adjustments(tables: Tables, series: Series, stored: pd.DataFrame, reading: Reading) -> None:
    """Prices that include dividends are lowered by all later ones, which only a shared date can measure."""
    if stored.index.isin(reading.rows.index).any():
        return
    included = [tables.adjustment(series) == WITH_DIVIDENDS, reading.adjustment == WITH_DIVIDENDS]
    if any(included) and not all(included) and (reading.rows if included[0] else stored)["dividend"].any():
        raise ContradictionError(
            "either its prices or the stored ones include dividends, and the others do not; import a file "
            "that shares at least three dates with the stored bars, or give --replace"
        )


def _refuse_overlap(bars: pd.DataFrame) -> None:
    """An order decided at one bar's close would be filled at an open from before that close."""
    overlapping = bars.index.tz_localize("UTC") < bars["known_at"].shift()
    if overlapping.any():
        raise ContradictionError(
            f"its bars overlap the stored ones, which start at other times (first at "
            f"{overlapping.idxmax():%Y-%m-%d %H:%M} UTC); check --tz and --stamps, or give --replace"
        )
