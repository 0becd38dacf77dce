"""How much of the best trial's score is owed to having tried many.

Both measures take `trials` as daily returns, days x trials. Trials with the same returns count once, and
those that never vary or have gaps are left out: they had no chance of being the lucky one.
"""

import math
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from local_agents.backtest.metrics import ROUNDING

_MIN_DAYS_FOR_MOMENTS = 4
_MIN_BLOCK_DAYS = 5
_MIN_BLOCKS = 4
_MAX_BLOCKS = 16


def deflated_sharpe(chosen: NDArray[np.float64], trials: NDArray[np.float64]) -> float | None:
    """The probability that `chosen` has a true Sharpe ratio above what the best unskilled trial would show.

    After Bailey and López de Prado. None when `chosen` is flat or has under four days.
    """
    if len(chosen) < _MIN_DAYS_FOR_MOMENTS or not _varies(chosen):
        return None
    sharpe = chosen.mean() / chosen.std(ddof=1)
    standardised = (chosen - chosen.mean()) / chosen.std()
    skew, kurtosis = np.mean(standardised**3), np.mean(standardised**4)
    variance = (1 - skew * sharpe + (kurtosis - 1) / 4 * sharpe**2) / (len(chosen) - 1)
    if variance <= 0:
        return None
    return float(ndtr((sharpe - _best_sharpe_by_luck(_contenders(trials))) / math.sqrt(variance)))


def overfitting_probability(trials: NDArray[np.float64]) -> float | None:
    """How often the best trial on half of the days is below the median on the other half.

    This is combinatorially symmetric cross-validation: time is cut into blocks, and every way of choosing
    half of them is tried. About 0.5 means that choosing does no better than chance. None for under 20 days
    or fewer than two trials that differ.
    """
    block_count = min(_MAX_BLOCKS, len(trials) // (2 * _MIN_BLOCK_DAYS) * 2)
    if block_count < _MIN_BLOCKS:
        return None
    contenders = _contenders(trials)
    if contenders.shape[1] < 2:
        return None
    blocks = np.array_split(contenders, block_count)
    halves = np.array(list(combinations(range(block_count), block_count // 2)))
    in_sample = np.zeros((len(halves), block_count))
    np.put_along_axis(in_sample, halves, 1.0, axis=1)

    best = _sharpes(blocks, in_sample).argmax(axis=1, keepdims=True)
    out_of_sample = _sharpes(blocks, 1 - in_sample)
    wins_less_losses = np.sign(np.take_along_axis(out_of_sample, best, axis=1) - out_of_sample).sum(axis=1)
    # Exactly at the median counts as half, or few trials would bias the result.
    return float(np.mean((1 - np.sign(wins_less_losses)) / 2))


def _varies(returns: NDArray[np.float64]) -> bool:
    return bool(np.isfinite(returns).all() and returns.std() > ROUNDING)


def _contenders(trials: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.unique(trials[:, [_varies(returns) for returns in trials.T]], axis=1)


def _best_sharpe_by_luck(trials: NDArray[np.float64]) -> float:
    """The expected maximum of this many normal draws, spread as widely as the trials' Sharpe ratios."""
    count = trials.shape[1]
    if count < 2:
        return 0.0
    spread = np.std(trials.mean(axis=0) / trials.std(axis=0, ddof=1), ddof=1)
    gamma = np.euler_gamma
    return float(spread * ((1 - gamma) * ndtri(1 - 1 / count) + gamma * ndtri(1 - 1 / (count * math.e))))


def _sharpes(blocks: list[NDArray[np.float64]], selections: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each trial's daily Sharpe ratio on each selection of blocks; 0 where it stayed in cash."""
    days = selections @ np.array([[len(block)] for block in blocks])
    mean = selections @ np.array([block.sum(axis=0) for block in blocks]) / days
    mean_square = selections @ np.array([(block**2).sum(axis=0) for block in blocks]) / days
    deviation = np.sqrt(np.maximum(mean_square - mean**2, 0.0))
    return np.asarray(np.divide(mean, deviation, out=np.zeros_like(mean), where=deviation > ROUNDING))
