"""What a result was made from, besides its settings."""

import hashlib
import json
from collections.abc import Mapping, Sequence

import pandas as pd

from local_agents.backtest.window import Window
from local_agents.config import Frozen
from local_agents.market.bar_times import days_of
from local_agents.market.calendar.intervals import Interval
from local_agents.market.view import Market
from local_agents.tracking.store import Dataset

_MOST_NAMED = 3


class Provenance(Frozen):
    """What a result was made from, besides its settings.

    `series` holds a SHA-256 for each kind of data and ticker, and `weights` one for each tier.
    """

    tickers: tuple[str, ...]
    simulated: bool
    interval: Interval
    series: dict[str, str]
    weights: dict[str, str]

    @property
    def data_sha256(self) -> str:
        return hashlib.sha256(json.dumps(self.series, sort_keys=True).encode()).hexdigest()

    @property
    def label(self) -> str:
        return " ".join(self.tickers) + (" (simulated)" if self.simulated else "")

    @property
    def short_label(self) -> str:
        return _first_few(self.tickers) + (" (simulated)" if self.simulated else "")

    @property
    def tags(self) -> dict[str, str]:
        return {"models": _pair(self.weights)} if self.weights else {}

    def dataset(self, window: Window, context: str) -> Dataset:
        name = f"{self.short_label} {in_words(window)}"
        return Dataset(name, self.data_sha256[:12], context, {"interval": self.interval, **self.series})


def in_words(window: Window) -> str:
    return str(window.last) if window.first == window.last else f"{window.first} to {window.last}"


def _first_few(words: Sequence[str]) -> str:
    more = len(words) - _MOST_NAMED
    return " ".join(each[:40] for each in words[:_MOST_NAMED]) + (f" +{more}" if more > 0 else "")


def _pair(weights: Mapping[str, str]) -> str:
    return " ".join(digest[:12] for digest in weights.values())


def provenance(market: Market, window: Window, weights: dict[str, str]) -> Provenance:
    """The data hash stops at the window's end, so that importing later days does not change it."""
    closes = [market.bars(ticker)["known_at"] for ticker in market.tickers]
    known = pd.concat(each[days_of(market, each.index) <= pd.Timestamp(window.last)] for each in closes)
    return provenance_at(market, max(known, default=pd.Timestamp(window.last, tz="UTC")), weights)


def provenance_at(market: Market, end: pd.Timestamp, weights: dict[str, str]) -> Provenance:
    return Provenance(
        tickers=tuple(sorted(market.tickers)),
        simulated=market.simulated,
        interval=market.interval,
        series=market.until(end).fingerprints(),
        weights=weights,
    )
