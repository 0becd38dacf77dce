"""Stored rows that are a file's own, read on another clock, where no hash of the file can tell."""

import numpy as np
import pandas as pd

from local_agents.market.kinds import Kind
from local_agents.market.store.schemas import OHLCV, SHAPES
from local_agents.market.store.tables import ORIGIN, Series, Tables

# Less than a day, after which a source may print the same words again.
_FURTHEST_ZONE = pd.Timedelta(hours=20)
_ZONE_STEP = pd.Timedelta(minutes=15)


def remove_earlier_copies(
    tables: Tables, series: Series, rows: pd.DataFrame, *, of_any_origin: bool
) -> list[str]:
    """Rows stored in format 1 name no file, so they are always looked at."""
    if series.kind not in (Kind.PRICES, Kind.NEWS, Kind.SOCIAL):
        return []
    if not (of_any_origin or tables.has_unsourced(series)):
        return []
    stored = tables.select(series, *SHAPES[series.kind].columns, ORIGIN)
    stored = stored if of_any_origin else stored[stored[ORIGIN] == 0]
    if stored.empty:
        return []
    copies = (
        _shifted_bars(stored, rows) if series.kind == Kind.PRICES else _shifted_texts(series, stored, rows)
    )
    moved = tables.delete(series, copies)
    return [f"{moved} of its rows were stored before at other times, and are replaced"] if moved else []


def _shifted_texts(series: Series, stored: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    key = list(SHAPES[series.kind].key)
    new, old = SHAPES[series.kind].conform(rows)[key], stored[key].assign(stored_at=stored["known_at"])
    pairs = pd.merge_asof(new, old, on="known_at", by=key[1:], tolerance=_FURTHEST_ZONE, direction="nearest")
    shift = pairs["known_at"] - pairs["stored_at"]
    on_a_clock = shift % _ZONE_STEP == pd.Timedelta(0)
    # A later export of the same feed has more rows, and what it shares must then be more than a chance.
    covered = new["known_at"].between(*stored["known_at"].agg(["min", "max"])) | on_a_clock
    if not (on_a_clock.all() or on_a_clock.sum() >= max(2, covered.sum() / 2)):
        return stored.iloc[:0]
    return pairs.assign(known_at=pairs["stored_at"])[on_a_clock & (shift != pd.Timedelta(0))]


def _shifted_bars(stored: pd.DataFrame, bars: pd.DataFrame) -> pd.DataFrame:
    """The same run of prices and volumes, which starts within a day of them."""
    new, old = bars[OHLCV].to_numpy(), stored[OHLCV].to_numpy()
    distance = (stored["date"] - bars.index[0]).abs()
    if np.ptp(new, axis=0).any():  # Bars that are all alike could be any.
        for start in np.flatnonzero(distance <= pd.Timedelta(days=1)):
            if np.array_equal(old[start : start + len(new)], new):
                run = stored.iloc[start : start + len(new)]
                return run[run["date"].to_numpy() != bars.index.to_numpy()]
    return stored.iloc[:0]
