"""One ticker's rows from a file, set against what the store holds of it and written."""

import pandas as pd

from local_agents.errors import BadInputError
from local_agents.market.intervals import DAILY
from local_agents.market.joining import ContradictionError, contradicted, join_bars
from local_agents.market.kinds import Kind
from local_agents.market.reading.result import Reading
from local_agents.market.same_company import require_same_company
from local_agents.market.shapes import DECLARED, PROFILE, SHAPES
from local_agents.market.tables import ORIGIN, Series, Tables

# Less than a day, after which a source may print the same words again.
_FURTHEST_ZONE = pd.Timedelta(hours=20)
_ZONE_STEP = pd.Timedelta(minutes=15)


def store_reading(
    tables: Tables, kind: Kind, reading: Reading, source: str, content: str, *, overrule: bool
) -> list[str]:
    """Store the rows, and say what that changed of the stored ones."""
    ticker = reading.ticker
    if kind is Kind.FUNDAMENTALS and not overrule:
        require_same_company(ticker, tables.rows(PROFILE.name, ticker), reading, tables.rows(kind, ticker))
    if reading.profile is not None:
        with tables.reading(Series(ticker, PROFILE.name), source, content):
            tables.put_profile(ticker, reading.profile)
    series = Series(ticker, kind, reading.interval if kind is Kind.PRICES else None)
    with tables.reading(series, source, content) as again:
        if kind is Kind.PRICES:
            changes = _store_bars(tables, series, reading, overrule)
        else:
            changes = _retract_unsourced(tables, series, reading.rows) + tables.put(
                kind, ticker, reading.rows
            )
    return again + changes


def _store_bars(tables: Tables, series: Series, reading: Reading, overrule: bool) -> list[str]:
    ticker, interval = series.ticker, series.interval or DAILY
    stored = tables.bars(ticker, interval)
    try:
        declared = set(tables.rows(DECLARED.name, ticker)["date"]) if len(stored) else set()
        bars, changes = join_bars(stored, reading.rows, declared=declared)
        if not interval.daily and not stored.empty:
            _refuse_overlap(pd.concat([stored.drop(bars.index, errors="ignore"), bars]).sort_index())
        tables.put_bars(ticker, bars, interval, reading.currency, reading.adjustment)
    except BadInputError as error:
        if not overrule:
            raise
        wrong = contradicted(stored, reading.rows) if isinstance(error, ContradictionError) else stored
        tables.delete(series, wrong.reset_index(), overriding=True)
        tables.put_bars(ticker, reading.rows, interval, reading.currency, reading.adjustment)
        changes = (
            [
                f"it replaces {len(wrong)} stored bars, from {wrong.index.min():%Y-%m-%d} to "
                f"{wrong.index.max():%Y-%m-%d}; `local-agents data undo` brings them back"
            ]
            if len(wrong)
            else []
        )
    return changes


def _refuse_overlap(bars: pd.DataFrame) -> None:
    """An order decided at one bar's close would be filled at an open from before that close."""
    overlapping = bars.index.tz_localize("UTC") < bars["known_at"].shift()
    if overlapping.any():
        raise ContradictionError(
            f"its bars overlap the stored ones, which start at other times (first at "
            f"{overlapping.idxmax():%Y-%m-%d %H:%M} UTC); check --tz and --stamps, or give --replace"
        )


def _retract_unsourced(tables: Tables, series: Series, rows: pd.DataFrame) -> list[str]:
    """Texts stored in format 1 name no file. It was this one if they hold all of it, on another clock."""
    if series.kind not in (Kind.NEWS, Kind.SOCIAL) or not tables.has_unsourced(series):
        return []
    key = list(SHAPES[series.kind].key)
    stored = tables.select(series, *key, ORIGIN)
    new = SHAPES[series.kind].conform(rows)[key]
    stored = stored[stored[ORIGIN] == 0].assign(stored_at=stored["known_at"]).drop(columns=ORIGIN)
    pairs = pd.merge_asof(
        new, stored, on="known_at", by=key[1:], tolerance=_FURTHEST_ZONE, direction="nearest"
    )
    shift = pairs["known_at"] - pairs["stored_at"]
    if shift.isna().any() or (shift % _ZONE_STEP != pd.Timedelta(0)).any():
        return []
    moved = tables.delete(series, pairs.assign(known_at=pairs["stored_at"])[shift != pd.Timedelta(0)])
    return [f"{moved} of its rows were stored before at other times, and this reading replaces them"] * bool(
        moved
    )
