"""Total returns: from bar to bar, and after a decision."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def bar_returns(prices: pd.DataFrame) -> NDArray[np.float64]:
    """Total returns from close to close. The first is NaN."""
    close, dividend = (prices[name].to_numpy(float) for name in ("close", "dividend"))
    return np.asarray((close + dividend) / np.append(np.nan, close[:-1]) - 1)
