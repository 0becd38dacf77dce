"""A worded fact, the ranked facts that one tool found, and the rows that it read."""

import hashlib
import math
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

import numpy as np
import pandas as pd

from local_agents.config import Frozen, compact
from local_agents.market.kinds import Kind

Figures = Mapping[str, float | str | None]
Finding = tuple[str, Figures]


@compact
class Fact:
    """A model sees `id` and `text`. `figures` is what stands behind them, for the record."""

    id: str
    text: str
    figures: dict[str, float | str]


@compact
class Source:
    """The rows that a tool read. `first` and `last` say when they became known, and are None for no rows."""

    kind: Kind
    first: datetime | None
    last: datetime | None
    rows: int
    sha256: str

    @classmethod
    def of(cls, kind: Kind, frame: pd.DataFrame) -> "Source":
        digest = hashlib.sha256()
        known = np.array([], "M8[us]")
        for name, column in frame.items():
            if column.dtype.kind == "M":
                values = column.to_numpy("M8[us]")
                known = values if name == "known_at" else known
            elif column.dtype.kind in "fiub":
                numbers = column.to_numpy(float)
                values = np.where(np.isnan(numbers), np.inf, numbers)  # NaN has many spellings in bits
            else:
                values = np.frombuffer("\0".join(map(str, column.tolist())).encode(errors="replace"), "u1")
            digest.update(f"\0{name}\0".encode() + values.tobytes())
        first, last = (
            pd.Timestamp(end(known), tz="UTC").to_pydatetime() if len(known) else None
            for end in (np.min, np.max)
        )
        return cls(kind=kind, first=first, last=last, rows=len(frame), sha256=digest.hexdigest())


class Evidence(Frozen):
    """Facts in order of rank. `cut` counts those left out, and `note` says what is missing or stale."""

    facts: tuple[Fact, ...] = ()
    cut: int = 0
    note: str = ""
    sources: tuple[Source, ...] = ()

    def within(self, tokens: int) -> "Evidence":
        """The best facts that fit, and at least one.

        Four bytes count as a token, so that the cut is the same for every model and needs no weights.
        """
        spent, kept = 0.0, 0
        for fact in self.facts:
            spent += len(f"{fact.id}: {fact.text}\n".encode()) / 4
            if kept and spent > tokens:
                break
            kept += 1
        return self.model_copy(update={"facts": self.facts[:kept], "cut": self.cut + len(self.facts) - kept})


def facts_of(prefix: str, findings: Iterable[Finding]) -> tuple[Fact, ...]:
    """Numbers the findings from 1. Figures keep six digits; one that is None or not finite is dropped."""
    return tuple(
        Fact(
            id=f"{prefix}{rank}",
            text=text,
            figures={
                name: value if isinstance(value, str) else float(f"{value:.6g}")
                for name, value in figures.items()
                if isinstance(value, str) or (value is not None and math.isfinite(value))
            },
        )
        for rank, (text, figures) in enumerate(findings, start=1)
    )


def in_words(value: float, edges: Sequence[float], words: Sequence[str]) -> str:
    """The word for the band that holds `value`. Bands let like situations share a prompt."""
    return words[bisect_right(edges, value)]
