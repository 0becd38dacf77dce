"""Bars counted in the shares of another day."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from local_agents.market.actions.moves import SPLIT_SIZED
from local_agents.market.store.schemas import PRICE_COLUMNS

LONGEST_CLOSURE = pd.Timedelta(days=14)
NO_ACTION = {"dividend": 0.0, "split": 1.0}
# The `adjustment` of a series whose prices include its dividends.
WITH_DIVIDENDS = "splits+dividends"


def looks_like_split(price_ratio: pd.Series) -> pd.Series:
    return np.log(price_ratio).abs() > SPLIT_SIZED


def splits_after(splits: pd.Series) -> NDArray[np.float64]:
    """Item n is the product of the splits on all but the first n bars, so there is one more than bars."""
    return np.append(np.cumprod(splits.fillna(1.0).to_numpy()[::-1])[::-1], 1.0)


def rebased(bars: pd.DataFrame, factor: float | NDArray[np.float64]) -> pd.DataFrame:
    """The bars counted in shares that are each worth `factor` of theirs."""
    per_share = {name: bars[name] * factor for name in (*PRICE_COLUMNS, "dividend")}
    return bars.assign(**per_share, volume=bars["volume"] / factor)
