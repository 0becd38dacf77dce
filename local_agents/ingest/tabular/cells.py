"""Rows of text gathered into a frame."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa

from local_agents.errors import BadInputError

MAX_COLUMNS = 50_000
_BATCH_CELLS = 200_000


@dataclass(frozen=True)
class Cells:
    """`frame` is indexed by place in the file, counted in `unit`s."""

    frame: pd.DataFrame
    unit: str
    separator: str | None = None
    warnings: list[str] = field(default_factory=list)


def gather(rows: Iterable[tuple[int, Sequence[str]]], header: Sequence[str]) -> pd.DataFrame:
    """In batches, since a Python string costs several times its text. Rows are as wide as the header."""
    if len(header) > MAX_COLUMNS:
        raise BadInputError(f"it is over the limit of {MAX_COLUMNS:,} columns; give one row for each record")
    remaining, places = iter(rows), [np.empty(0, "int64")]
    chunks: list[list[pa.Array]] = [[] for _ in header]
    while batch := list(islice(remaining, max(1000, _BATCH_CELLS // max(1, len(header))))):
        numbers, values = zip(*batch, strict=True)
        places.append(np.array(numbers))
        for column, cells in zip(chunks, zip(*values, strict=True), strict=True):
            column.append(pa.array(cells, pa.large_string()))
    columns = (pa.chunked_array(column, pa.large_string()) for column in chunks)
    frame = pd.DataFrame(dict(enumerate(pd.array(column, dtype="str") for column in columns)), copy=False)
    return frame.set_axis(list(header), axis=1).set_axis(np.concatenate(places) if header else [])


def stack_tickers(frame: pd.DataFrame, owners: Sequence[str]) -> pd.DataFrame:
    """Columns that stand side by side for several tickers, put one under another. Unowned ones go to all."""
    whose = np.array(owners)
    parts = [
        frame.loc[:, (whose == "") | (whose == ticker)].assign(Ticker=ticker)
        for ticker in dict.fromkeys(filter(None, owners))
    ]
    if any(part.columns.has_duplicates for part in parts):
        raise BadInputError("its two header rows repeat a column for one ticker; export it again")
    return pd.concat(parts).fillna("")
