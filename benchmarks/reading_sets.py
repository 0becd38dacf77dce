"""The real data that reading is tested on, each split into a part to develop on and a part to measure on.

The Dow panel is a folder that `data import` reads: daily bars for 30 Dow stocks, and 87,709 Alpha Vantage
headlines for 23 of them from March 2022 to May 2025, with the vendor's score in a column `av_sentiment`. A
night counts if the open is 3% or more from the last close, beyond that day's median gap, and has at least
three headlines between 16:00 and 09:00 in New York. The desk decides at 09:00.

SEntFiN 1.0 (Sinha and others) pairs Indian headlines with the entities in them, and was labelled by people.
Its file has one JSON line of `text`, `entity` and `label` for each pair.
"""

import json
import zlib
from collections import defaultdict
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from local_agents.market.view import Market

_ZONE = "America/New_York"
_LEAST_GAP, _MEASURED_GAP, _LEAST_HEADLINES = 0.02, 0.03, 3
_APART = pd.Timedelta(days=7)


class Part(StrEnum):
    DEVELOP = "develop"
    MEASURE = "measure"


class Night(NamedTuple):
    """`at` is 09:00 in New York, and `gap` the open's move beyond that day's median."""

    ticker: str
    at: pd.Timestamp
    gap: float
    vendor_sentiment: float


class Mention(NamedTuple):
    """`contested` says that the headline is good for one entity and bad for another."""

    text: str
    entity: str
    positive: bool
    contested: bool


def nights(market: Market, panel: Path, part: Part) -> list[Night]:
    """Gaps of 3% or more are measured on. Those of 2 to 3%, a week away from any such, are developed on."""
    bars = {ticker: market.bars(ticker) for ticker in market.tickers}
    gaps = pd.DataFrame({ticker: each["open"] / each["close"].shift() - 1 for ticker, each in bars.items()})
    gaps = gaps.sub(gaps.median(axis=1), axis=0)
    days = pd.Series(gaps.index, gaps.index)
    evenings = (days.shift() + pd.Timedelta(hours=16)).dt.tz_localize(_ZONE)
    mornings = (days + pd.Timedelta(hours=9)).dt.tz_localize(_ZONE).dt.tz_convert("UTC")
    found = []
    for path in sorted(panel.glob("news/*.csv")):
        news = pd.read_csv(path, parse_dates=["published"])
        for day, gap in gaps[path.stem][gaps[path.stem].abs() >= _LEAST_GAP].items():
            overnight = news[news["published"].between(evenings[day], mornings[day], inclusive="right")]
            if len(overnight) >= _LEAST_HEADLINES:
                tone = overnight["av_sentiment"].fillna(0).mean()
                found.append(Night(path.stem, mornings[day], gap, tone))
    measured = [night for night in found if abs(night.gap) >= _MEASURED_GAP]
    if part is Part.MEASURE:
        return _shuffled(measured)
    return _shuffled(
        [
            night
            for night in found
            if not any(each.ticker == night.ticker and abs(each.at - night.at) <= _APART for each in measured)
        ]
    )


def mentions(sentfin: Path, part: Part) -> list[Mention]:
    """The positive and negative pairs. A third of the headlines, by their checksum, are developed on."""
    rows = [json.loads(line) for line in sentfin.read_text(encoding="utf-8").splitlines()]
    labels: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        labels[row["text"]].add(row["label"])
    found = [
        Mention(text, row["entity"], row["label"] == "positive", {"positive", "negative"} <= labels[text])
        for row in rows
        if row["label"] != "neutral" and (_checksum(text := row["text"]) % 3 == 0) == (part is Part.DEVELOP)
    ]
    return sorted(found, key=lambda each: _checksum(each.text[::-1]))


def _shuffled(found: list[Night]) -> list[Night]:
    """In a fixed order in which any first few are a fair sample."""
    return sorted(found, key=lambda night: _checksum(f"{night.ticker} {night.at:%Y-%m-%d}"))


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode())
