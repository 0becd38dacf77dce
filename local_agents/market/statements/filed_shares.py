"""Puts filed per-share figures on the share basis of the prices, and finds out where that cannot be done."""

import math
from collections.abc import Iterable, Sequence
from datetime import date
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from local_agents.market.calendar.exchanges import exchange_of
from local_agents.market.statements.periods import Figure

SHARE_COUNTS = ("shares_outstanding", "diluted_shares")

# Just under a three-for-two split, the smallest in common use.
_SPLIT_RATIO = 1.4
# Earnings per share are rounded to a cent, so smaller ones say little about the number of shares.
_SMALLEST_TELLING_EPS = 0.05
# Insiders may own most of a company, so its value can be many times its public float, but never less.
_LARGEST_VALUE_TO_FLOAT = 8
_YEARLY_VOLATILITY = 0.5
_LONGEST_BLIND_SPELL = pd.Timedelta(days=14)
CURE = "import prices that record every split up to the day they were downloaded"


class Row(NamedTuple):
    metric: str
    figure: Figure
    estimated: bool


class Split(NamedTuple):
    at: pd.Timestamp
    ratio: float


def recorded_splits(ticker: str, prices: pd.DataFrame) -> tuple[Split, ...]:
    """Each counts from the start of its first trading day: a report filed that day already reflects it."""
    ratios = prices["split"].to_numpy()
    return tuple(
        Split(prices["known_at"].iloc[bar].tz_convert(exchange_of(ticker).zone).normalize(), ratios[bar])
        for bar in np.flatnonzero(ratios != 1)
    )


def rebased(rows: Iterable[Row], splits: Sequence[Split]) -> list[Row]:
    """The rows in the shares that exist after the splits, less per-share figures whose basis is in doubt."""
    kept = []
    for metric, figure, estimated in rows:
        if metric == "eps_diluted" or metric in SHARE_COUNTS:
            if estimated and any(
                figure.end < split.at.date() and split.at <= figure.known_at for split in splits
            ):
                continue  # It may have been filed on either side of the split.
            ratio = math.prod(float(split.ratio) for split in splits if split.at > figure.known_at)
            value = figure.value * ratio if metric in SHARE_COUNTS else figure.value / ratio
            figure = Figure(figure.start, figure.end, value, figure.known_at)
        kept.append(Row(metric, figure, estimated))
    jump = _last_jump(kept)
    return [
        row
        for row in kept
        if jump is None or row.figure.known_at >= jump or row.metric not in ("eps_diluted", *SHARE_COUNTS)
    ]


def implied_shares(income: float, eps: float) -> float | None:
    return income / eps if abs(eps) >= _SMALLEST_TELLING_EPS and income * eps > 0 else None


def _last_jump(rows: list[Row]) -> pd.Timestamp | None:
    """The newest filing whose share count jumps, as after a split that the prices do not record."""
    incomes = {(f.known_at, f.start, f.end): f.value for metric, f, _ in rows if metric == "net_income"}
    counts = {}
    # Of a filing's counts the last one wins: a stated one over an implied one, and then the newest.
    for metric, figure, _ in sorted(rows, key=lambda row: (row.metric in SHARE_COUNTS, row.figure.end)):
        if metric in SHARE_COUNTS:
            counts[figure.known_at] = figure.value
        elif metric == "eps_diluted":
            income = incomes.get((figure.known_at, figure.start, figure.end), 0.0)
            if shares := implied_shares(income, figure.value):
                counts[figure.known_at] = shares
    steps = pairwise(sorted(counts))
    return max((new for old, new in steps if _like_a_split(counts[new] / counts[old])), default=None)


def basis_doubt(prices: pd.DataFrame, filed: pd.Timestamp, float_price: tuple[date, float] | None) -> str:
    """Why the prices may count other shares than the report filed then, or "".

    `float_price` is a day and the public float then, per share. It is the one price that filings state,
    so it shows a price file that is adjusted for a split which it does not record, or which is yet to come.
    """
    known = prices["known_at"].array
    if known[0] - filed > _LONGEST_BLIND_SPELL:
        return "the prices start after the last report, so a split could be missed; import earlier ones"
    opens, closes = prices["open"].to_numpy(), prices["close"].to_numpy()
    first = max(int(known.searchsorted(filed)), 1)
    if (jumps := _like_a_split(opens[first:] / closes[first - 1 : -1])).any():
        day = prices.index[first + int(jumps.argmax())]
        return f"the price jumped on {day:%Y-%m-%d} as at a split that is not recorded; {CURE}"
    if float_price is not None:
        day, stated = pd.Timestamp(float_price[0]), float_price[1]
        bar = min(int(prices.index.searchsorted(day)), len(prices) - 1)
        drift = math.exp(_YEARLY_VOLATILITY * math.sqrt(abs((prices.index[bar] - day).days) / 365))
        if not 1 / (_SPLIT_RATIO * drift) < closes[bar] / stated < _LARGEST_VALUE_TO_FLOAT * drift:
            return (
                f"the filings put a share at about {stated:.4g} on {day:%Y-%m-%d} and the prices at "
                f"{closes[bar]:.4g} on {prices.index[bar]:%Y-%m-%d}, so they count different shares; {CURE}"
            )
    return ""


def _like_a_split(ratio: float | np.ndarray) -> np.ndarray:
    return np.asarray((ratio > _SPLIT_RATIO) | (ratio < 1 / _SPLIT_RATIO))
