"""What an adjusted close or a previous close says happened overnight."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from local_agents.market.actions.moves import Floats, Mask, last_digit, previous

# Yahoo works out its adjusted close in single precision, whatever number of digits it prints.
_SINGLE_PRECISION = 2e-5


@dataclass(frozen=True)
class Steps:
    """`size` is the log of what the source multiplies the close before a bar by, to compare the two.

    It is 0 where nothing happened and NaN where the source does not say, and is good to within `rounding`.
    A step `by_exchange` comes from the previous close.
    """

    size: Floats
    rounding: Floats
    by_exchange: Mask


def read_steps(bars: pd.DataFrame) -> Steps:
    close = bars["close"].to_numpy(float)
    adjusted, stated = (_positive(bars, name) for name in ("adjusted close", "previous close"))
    factor = pd.Series(np.log(adjusted / close)).ffill().to_numpy()
    size = np.where(np.isnan(adjusted), np.nan, previous(factor) - factor)
    rounding = _rounding(close, adjusted)
    rises = size[size > rounding]
    if len(rises) > max(3, len(size) / 10):  # No payout gives a rise, so these measure the column's noise.
        rounding = rounding + 1.5 * np.quantile(rises, 0.99, method="lower")
    size[np.abs(size) <= rounding] = 0
    # One wrong figure in either column gives a step and its opposite.
    pairs = (size[1:] != 0) & (np.abs(size[1:] + size[:-1]) <= 2 * rounding[1:])
    size[np.append(pairs, False) | np.append(False, pairs)] = 0
    by_exchange = np.zeros(len(size), bool)
    if not np.isnan(stated).all():
        other, other_rounding = np.log(stated / previous(close)), _rounding(close, stated) / 2
        other[np.abs(other) <= other_rounding] = 0
        mistyped = (close > bars["high"].to_numpy() * 1.01) | (close < bars["low"].to_numpy() / 1.01)
        other[1:][mistyped[:-1]] = np.nan
        # A column that differs on most days is something else, such as a settlement price.
        if np.count_nonzero(np.nan_to_num(other)) <= max(2, len(other) / 4):
            by_exchange = ~np.isnan(other) & (np.isnan(size) | ((size == 0) & (other != 0)))
            size, rounding = (
                np.where(by_exchange, other, size),
                np.where(by_exchange, other_rounding, rounding),
            )
    return Steps(size, rounding, by_exchange)


def _positive(bars: pd.DataFrame, name: str) -> Floats:
    values = bars[name].to_numpy(float) if name in bars else np.full(len(bars), np.nan)
    return np.where(values > 0, values, np.nan)


def _rounding(close: Floats, other: Floats) -> Floats:
    error = last_digit(close) / close + last_digit(other) / other
    return np.asarray(_SINGLE_PRECISION + 1.1 * np.fmax(error, previous(error)))
