"""Figures with their 95% intervals, by resampling the cases."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import bootstrap, rankdata


def mean_of(values: ArrayLike, digits: int = 2) -> str:
    return _with_interval(np.mean, [values], digits)


def auc(rose: Sequence[bool], scores: Sequence[float]) -> str:
    return _with_interval(_area, [rose, scores], 2)


def auc_gain(rose: Sequence[bool], scores: Sequence[float], others: Sequence[float]) -> str:
    """Both are resampled together, since they score the same cases."""
    return _with_interval(lambda up, one, other: _area(up, one) - _area(up, other), [rose, scores, others], 3)


def _area(rose: NDArray[np.float64], scores: NDArray[np.float64]) -> float:
    ups = rose.sum()
    return float((rankdata(scores) @ rose - ups * (ups + 1) / 2) / (ups * (len(rose) - ups)))


def _with_interval(figure: Callable[..., float], columns: Sequence[ArrayLike], digits: int) -> str:
    data = [np.asarray(each, float) for each in columns]
    drawn = bootstrap(
        data, figure, paired=True, vectorized=False, n_resamples=2000, method="percentile", rng=0
    )
    return "{:.{d}f} ({:.{d}f} to {:.{d}f})".format(figure(*data), *drawn.confidence_interval, d=digits)
