"""How prices moved from bar to bar, which is the evidence that every claim of a source is held against."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

# Just under a three-for-two split, the smallest in common use.
SPLIT_SIZED = float(np.log(1.4))
# What a share may move by itself on the night of its split.
_SPLIT_NIGHT = 0.075
# A jump of this size beside a listed split of the same size is that split, whatever the volume.
BEYOND_NEWS = float(np.log(2.6))
SOME_SURGE, HEAVY_SURGE = 1.6, 3.0
_LEAST_NOISE = 0.002
_DEVIATIONS_A_MEDIAN = 1.48


def previous(values: Floats) -> Floats:
    return np.append(np.nan, values[:-1])


def last_digit(prices: Floats) -> float:
    """The step to which the prices were rounded, taken to be a cent at most."""
    known = prices[~np.isnan(prices)]
    return next((10.0**-places for places in range(2, 7) if (known.round(places) == known).all()), 0.0)


def nearest_whole(ratio: Floats) -> Floats:
    """The nearest of ..., 1/3, 1/2, 1, 2, 3, ..."""
    whole = np.maximum(ratio, 1 / ratio).round()
    return np.where(ratio >= 1, whole, 1 / whole)


def is_whole(ratio: Floats) -> Mask:
    """Whether a ratio of prices is what a split of two or more for one, or its reverse, would give."""
    whole = nearest_whole(ratio)
    return np.asarray((whole != 1) & (np.abs(np.log(ratio / whole)) < _SPLIT_NIGHT))


def trade_surge(volume: Floats, bar: int) -> float:
    """A bar's volume over the usual one, before or after it. News that moves a price far brings a surge."""
    sides = (volume[max(bar - 10, 0) : bar], volume[bar + 1 : bar + 11])
    usual = max((float(np.median(side)) for side in sides if len(side)), default=0.0)
    return float(volume[bar]) / usual if usual else 1.0


def _deviation(changes: Floats) -> float:
    typical = np.quantile(np.abs(changes[1:]), 0.5, method="lower") if len(changes) > 1 else 0.0
    return max(_DEVIATIONS_A_MEDIAN * float(typical), _LEAST_NOISE)


@dataclass(frozen=True)
class Moves:
    """Log changes from the close before: the `gap` to the open, and the `change` to the close."""

    gap: Floats
    change: Floats

    @classmethod
    def of(cls, bars: pd.DataFrame) -> "Moves":
        return cls.between(bars["open"].to_numpy(float), bars["close"].to_numpy(float))

    @classmethod
    def between(cls, opens: Floats, closes: Floats) -> "Moves":
        before = previous(np.log(closes))
        return cls(np.log(opens) - before, np.log(closes) - before)

    @cached_property
    def noise(self) -> float:
        """The standard deviation of a bar's change, by a measure that a few jumps do not move."""
        return _deviation(self.change)

    @cached_property
    def gap_noise(self) -> float:
        """The same for its gap. Not far less, since many opens only repeat the close."""
        return max(_deviation(self.gap), self.noise / 2)

    @cached_property
    def fall(self) -> Floats:
        """The share of its price that a bar lost overnight; by its close where the open only repeats."""
        return -np.expm1(np.where(self.gap == 0, self.change, self.gap))

    def show(self, size: Floats) -> Mask:
        """Whether each bar's gap is nearer to a log change of `size` than to none."""
        return np.abs(self.gap - size) < np.abs(self.gap)


def unpaid_gaps(bars: pd.DataFrame) -> Floats:
    """Each bar's gap, or what is left of it if its dividend accounts for some."""
    opens, close, paid = (bars[name].to_numpy(float) for name in ("open", "close", "dividend"))
    gap, rest = np.log(opens / previous(close)), np.log((opens + np.nan_to_num(paid)) / previous(close))
    return np.asarray(np.where(np.abs(rest) < np.abs(gap), rest, gap))


def whole_jumps(bars: pd.DataFrame) -> Mask:
    """The overnight jumps that a split of two or more for one, or its reverse, would give."""
    moves, jumps = Moves.of(bars), np.abs(unpaid_gaps(bars)) > SPLIT_SIZED
    jumps[jumps] = is_whole(np.exp(moves.gap[jumps])) | is_whole(np.exp(moves.change[jumps]))
    return jumps
