"""The columns of each kind of data. Tables, frames and fingerprints all follow from this one description."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from local_agents.market.kinds import Kind


@dataclass(frozen=True)
class Column:
    dtype: str
    sql: str
    missing: object = None


INSTANT = Column("datetime64[ns, UTC]", "INTEGER")
TIME = Column("datetime64[ns]", "INTEGER")
NUMBER = Column("float64", "REAL")
TEXT = Column("str", "TEXT", "")
FLAG = Column("bool", "INTEGER", False)


@dataclass(frozen=True, eq=False)
class Shape:
    """A row with the `key` of a stored one replaces its other columns, or meets them as `merge` says in SQL.

    Where rows are `repeatable`, one batch may hold the same key several times, and each time counts.
    """

    name: str
    values: Mapping[str, Column]
    key: tuple[str, ...]
    merge: Mapping[str, str] = field(default_factory=dict)
    repeatable: bool = False

    @cached_property
    def columns(self) -> dict[str, Column]:
        return {**self.values, "known_at": INSTANT, "estimated": FLAG}

    def conform(self, frame: pd.DataFrame | None) -> pd.DataFrame:
        """Exactly this shape's columns and types, in an order that depends on the rows alone."""
        if frame is None or frame.empty:
            return self._empty.copy(deep=False)
        rows = self._typed(frame.reset_index(drop=True))
        leading = rows[self.key[0]]
        if leading.is_monotonic_increasing and leading.is_unique:
            return rows
        return rows.sort_values(list(dict.fromkeys([*self.key, *self.columns])), ignore_index=True)

    @cached_property
    def _empty(self) -> pd.DataFrame:
        return self._typed(pd.DataFrame())

    def _typed(self, frame: pd.DataFrame) -> pd.DataFrame:
        columns = {}
        for name, column in self.columns.items():
            values = frame[name] if name in frame else pd.Series(None, frame.index, object)
            if column.missing is not None and values.hasnans:
                values = values.astype(object).fillna(column.missing)
            columns[name] = values if values.dtype == column.dtype else values.astype(column.dtype)
        return pd.DataFrame(columns)


def _all(column: Column, names: str) -> dict[str, Column]:
    return dict.fromkeys(names.split(), column)


PRICE_COLUMNS = ["open", "high", "low", "close"]
OHLCV = [*PRICE_COLUMNS, "volume"]
BAR_VALUES = [*OHLCV, "dividend", "split"]

# A repeat is merged by min and max so that the order of imports leaves no trace.
_SURER = {"estimated": "min(estimated, excluded.estimated)"}

# Set on a bar at which the source was overruled: the ratio of the jump that was taken out, or 1 for a payout.
MEND = "mend"
BARS = Shape(Kind.PRICES, {"date": TIME} | dict.fromkeys([*BAR_VALUES, MEND], NUMBER), key=("date",))
PROFILE = Shape("profile", _all(TEXT, "name sector industry country currency"), key=("known_at",))
# What the user has said that a jump in the prices is, with `data split`.
DECLARED = Shape("declared", {"date": TIME, "ratio": NUMBER}, key=("date",))
SHAPES = {
    shape.name: shape
    for shape in (
        BARS,
        Shape(
            Kind.NEWS,
            _all(TEXT, "text publisher summary"),
            key=("known_at", "text", "publisher"),
            merge=_SURER | {"summary": "max(summary, excluded.summary)"},
        ),
        Shape(
            Kind.SOCIAL,
            _all(TEXT, "text author") | {"repost": FLAG},
            key=("known_at", "text", "author"),
            merge=_SURER | {"repost": "max(repost, excluded.repost)"},
        ),
        Shape(
            Kind.FUNDAMENTALS,
            {"metric": TEXT, "start": TIME, "end": TIME, "value": NUMBER, "form": TEXT},
            key=("known_at", "metric", "end", "start", "form"),
        ),
        PROFILE,
        Shape(
            Kind.INSIDER,
            {"traded_on": TIME} | _all(TEXT, "insider title code") | _all(NUMBER, "shares price"),
            key=("known_at", "traded_on", "insider", "code", "shares"),
            repeatable=True,
        ),
        Shape(
            Kind.MACRO,
            {"period": TIME, "value": NUMBER},
            key=("known_at", "period"),
            # A copy with no release dates holds the revisions up to the day it was saved.
            merge=_SURER | {"value": "CASE WHEN excluded.estimated THEN value ELSE excluded.value END"},
        ),
        Shape(Kind.BOOK, _all(NUMBER, "bid ask bid_size ask_size bid_depth ask_depth"), key=("known_at",)),
    )
}
STORED = SHAPES | {DECLARED.name: DECLARED}
