"""The store's rows as frames, within one transaction."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import repeat

import numpy as np
import pandas as pd

from local_agents.errors import BadInputError
from local_agents.market.calendar.exchanges import exchange_of
from local_agents.market.calendar.intervals import DAILY, Interval
from local_agents.market.kinds import Kind
from local_agents.market.store.database import primary_key, quoted
from local_agents.market.store.history import History
from local_agents.market.store.schemas import BARS, INSTANT, SHAPES, STORED, TIME, Column, Shape
from local_agents.market.symbols import is_simulated

_SERIES = "ticker = ? AND kind = ? AND interval = ?"
_SERIES_ID = f"(SELECT id FROM series WHERE {_SERIES})"
_ROWS_AT_ONCE = 50_000
# A series whose rows were all removed stays, so that they can be put back.
_HAS_ROWS = " OR ".join(
    f"(kind = '{name}' AND EXISTS (SELECT 1 FROM {name} WHERE series = series.id))" for name in SHAPES
)
ORIGIN = "origin"


@dataclass(frozen=True)
class Series:
    """One entry of the catalogue. Only prices have an interval, a currency and an adjustment."""

    ticker: str
    kind: str
    interval: Interval | None = None
    currency: str | None = None
    adjustment: str | None = None


class Tables:
    """What is written goes into `history`. Only the simulation writes without one, and under its names."""

    def __init__(self, connection: sqlite3.Connection, history: History | None = None) -> None:
        self._connection = connection
        self._history = history
        self._reading: int | None = None

    def catalogue(self) -> list[Series]:
        """By ticker, then kind, then the longest interval first."""
        query = f"SELECT ticker, kind, interval, currency, adjustment FROM series WHERE {_HAS_ROWS}"
        found = [
            Series(ticker, kind, Interval(interval), currency or exchange_of(ticker).currency, adjustment)
            if interval
            else Series(ticker, kind)
            for ticker, kind, interval, currency, adjustment in self._connection.execute(query)
        ]
        order = list(SHAPES)
        return sorted(found, key=lambda s: (s.ticker, order.index(s.kind), -(s.interval or DAILY).length))

    def bars(self, ticker: str, interval: Interval = DAILY) -> pd.DataFrame:
        """`dividend` and `split` are NaN where no file has said whether there was one."""
        return self.select(Series(ticker, BARS.name, interval)).set_index("date")

    def rows(self, kind: str, ticker: str) -> pd.DataFrame:
        """Any kind but prices, or the profile, oldest first."""
        return self.select(Series(ticker, kind))

    def select(self, series: Series, *names: str) -> pd.DataFrame:
        """The named columns of a series, which may include ORIGIN, or all of its shape's."""
        shape = STORED[series.kind]
        names, columns = names or tuple(shape.columns), shape.columns | {ORIGIN: Column("int64", "INTEGER")}
        cursor = self._connection.execute(
            f"SELECT {quoted(names)} FROM {shape.name} WHERE series = {_SERIES_ID} "
            f"ORDER BY {primary_key(shape)}",
            _key(series),
        )
        parts = []
        while records := cursor.fetchmany(_ROWS_AT_ONCE):
            values = zip(names, zip(*records, strict=True), strict=True)
            parts.append(pd.DataFrame({name: _decoded(columns[name], each) for name, each in values}))
        return pd.concat(parts, ignore_index=True) if parts else shape.conform(None).reindex(columns=names)

    def sources(self, series: Series) -> dict[int, str]:
        """The file, or else the command, behind each ORIGIN of the series."""
        query = (
            "SELECT entries.id, coalesce(nullif(source, ''), command) FROM entries "
            f"JOIN changes ON change = changes.id WHERE series = {_SERIES_ID}"
        )
        return dict(self._connection.execute(query, _key(series)).fetchall())

    def adjustment(self, series: Series) -> str | None:
        query = f"SELECT adjustment FROM series WHERE {_SERIES}"
        return next((found for (found,) in self._connection.execute(query, _key(series)).fetchall()), None)

    def has_read(self, series: Series, content: str) -> bool:
        query = f"SELECT 1 FROM entries WHERE series = {_SERIES_ID} AND content = ?"
        return bool(self._connection.execute(query, (*_key(series), content)).fetchall())

    def keep_reading(self) -> None:
        """A second reading will not retract the current one, which would bring back bars on an old basis."""
        self._connection.execute("UPDATE entries SET content = NULL WHERE id = ?", (self._reading,))

    def has_unsourced(self, series: Series) -> bool:
        query = f"SELECT 1 FROM {series.kind} WHERE series = {_SERIES_ID} AND origin = 0 LIMIT 1"
        return bool(self._connection.execute(query, _key(series)).fetchall())

    @contextmanager
    def all_or_none(self) -> Iterator[None]:
        """A part of the transaction that an error takes back by itself."""
        self._connection.execute("SAVEPOINT part")
        try:
            yield
        except BadInputError:
            self._connection.execute("ROLLBACK TO part")
            self._connection.execute("RELEASE part")
            raise
        self._connection.execute("RELEASE part")

    @contextmanager
    def reading(self, series: Series, source: str, content: str) -> Iterator[list[str]]:
        """The block writes one file's rows to the series, in place of earlier readings of that content.

        Gives a list that holds a warning, once the block has ended, if that changed what they had stored.
        """
        assert self._history is not None
        number, warnings = self._number(series), list[str]()
        earlier = self._history.readings(number, content)
        before = self._state(series) if earlier else None
        self._connection.execute("SAVEPOINT reading")
        self._reading = self._history.enter(number, source, content)
        try:
            retracted = sum(self._history.retract(STORED[series.kind], number, entry) for entry in earlier)
            self._forget_terms_if_empty(number)
            yield warnings
        finally:
            self._reading = None
        if before is not None and before == self._state(series):
            self._connection.execute("ROLLBACK TO reading")  # Else each run of a study would keep a copy.
            self._history.enter(number, source)
        elif retracted:
            warnings.append("it was imported before, and this reading replaces that one")
        self._connection.execute("RELEASE reading")

    def delete(self, series: Series, rows: pd.DataFrame, *, overriding: bool = False) -> int:
        """Take out the stored rows that have these rows' keys, and count them."""
        if rows.empty:
            return 0
        assert self._history is not None
        shape, number = STORED[series.kind], self._number(series)
        entry = self._entry(number)
        if overriding:
            self._history.override(entry)
        matches = " AND ".join(f'"{name}" IS ?' for name in shape.key)
        count = self._connection.executemany(
            f"DELETE FROM {shape.name} WHERE series = ? AND {matches}",
            zip(repeat(number), *(_encoded(rows[name]) for name in shape.key)),
        ).rowcount
        self._forget_terms_if_empty(number)
        return count

    def put_bars(
        self,
        ticker: str,
        bars: pd.DataFrame,
        interval: Interval = DAILY,
        currency: str | None = None,
        adjustment: str = "unknown",
    ) -> None:
        """Add bars, each in place of any stored for its date. What is not stated stays as it was."""
        series = Series(ticker, BARS.name, interval)
        stated = self._connection.execute(f"SELECT currency FROM series WHERE {_SERIES}", _key(series))
        (before,) = stated.fetchone() or (None,)
        differs = before and currency and before != currency
        if differs and not self.select(series, "date")["date"].isin(bars.index).all():
            raise BadInputError(
                f"these prices are in {currency}, and those stored for {ticker} are in {before}; "
                "import a file that covers every stored date, give --replace, or use another ticker name"
            )
        self._insert(series, bars.reset_index(names="date"))
        self._connection.execute(
            "UPDATE series SET currency = coalesce(?, currency), "
            f"adjustment = coalesce(nullif(?, 'unknown'), adjustment, 'unknown') WHERE {_SERIES}",
            (currency or None, adjustment, *_key(series)),
        )

    def put(self, kind: str, ticker: str, frame: pd.DataFrame) -> list[str]:
        """Add rows of any kind but prices, and warn of any not taken. Adding again changes nothing."""
        self._insert(Series(ticker, kind), frame)
        if kind != Kind.MACRO:
            return []
        both = SHAPES[kind].conform(frame).merge(self.rows(kind, ticker), on=list(SHAPES[kind].key))
        kept = both["period"][~np.isclose(both["value_x"], both["value_y"], atol=0, equal_nan=True)]
        if kept.empty:
            return []
        return [
            f"the stored values were kept for {len(kept)} of its periods (first {kept.min():%Y-%m-%d}), "
            "since a different value with no release date may be a later revision"
        ]

    def _insert(self, series: Series, frame: pd.DataFrame) -> None:
        if is_simulated(series.ticker) and self._history is not None:
            raise BadInputError(f"{series.ticker} is reserved for the simulated market; use another name")
        if frame.empty:
            return
        shape, number = STORED[series.kind], self._number(series)
        entry = self._entry(number)
        rows = shape.conform(frame)
        if shape.repeatable:
            rows["occurrence"] = rows.groupby(list(shape.key), dropna=False).cumcount()
        values = f"VALUES ({number}, {entry}{', ?' * len(rows.columns)})"
        target = f"INTO {shape.name} (series, origin, {quoted(rows.columns)}) {values}"
        upsert = f"INSERT {target} {_on_conflict(shape, entry, claims=self._reading is not None)}"
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            columns = (_encoded(each) for _, each in rows.iloc[start : start + _ROWS_AT_ONCE].items())
            records = list(zip(*columns, strict=True))
            # A statement that could fire the history's triggers is twice as slow, and new rows need none.
            if self._connection.executemany(f"INSERT OR IGNORE {target}", records).rowcount < len(records):
                self._connection.executemany(upsert, records)

    def _number(self, series: Series) -> int:
        self._connection.execute(
            "INSERT OR IGNORE INTO series (ticker, kind, interval) VALUES (?, ?, ?)", _key(series)
        )
        return int(self._connection.execute(f"SELECT {_SERIES_ID}", _key(series)).fetchone()[0])

    def _entry(self, number: int) -> int:
        return self._reading or (self._history.enter(number, "") if self._history else 0)

    def _forget_terms_if_empty(self, number: int) -> None:
        self._connection.execute(
            f"UPDATE series SET currency = NULL, adjustment = NULL WHERE id = ? AND NOT ({_HAS_ROWS})",
            (number,),
        )

    def _state(self, series: Series) -> tuple[object, list[object]]:
        shape = STORED[series.kind]
        terms = self._connection.execute(f"SELECT * FROM series WHERE {_SERIES}", _key(series)).fetchone()
        query = (
            f"SELECT {quoted(shape.columns)} FROM {shape.name} WHERE series = ? ORDER BY {primary_key(shape)}"
        )
        return terms, self._connection.execute(query, terms[:1]).fetchall()


def _key(series: Series) -> tuple[str, str, str]:
    return series.ticker, series.kind, series.interval or ""


def _on_conflict(shape: Shape, entry: int, *, claims: bool) -> str:
    """An entry that `claims` its rows becomes the origin even of those that it does not change."""
    changes = {name: f'excluded."{name}"' for name in shape.columns if name not in shape.key}
    before, after = quoted(changes), ", ".join({**changes, **shape.merge}.values())
    update = f"ON CONFLICT ({primary_key(shape)}) DO UPDATE SET (origin, {before}) = ({entry}, {after})"
    return update if claims else f"{update} WHERE ({before}) IS NOT ({after})"


def _encoded(values: pd.Series) -> list[object]:
    encoded: list[object] = (values.array.asi8 if values.dtype.kind == "M" else values).tolist()
    return encoded


def _decoded(column: Column, values: tuple[object, ...]) -> pd.Series:
    if column in (INSTANT, TIME):
        times = pd.DatetimeIndex(np.array(values, "int64").view(TIME.dtype))
        return pd.Series(times.tz_localize("UTC") if column is INSTANT else times)
    return pd.Series(values if column.sql == "TEXT" else np.array(values, column.dtype), dtype=column.dtype)
