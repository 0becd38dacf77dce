"""Cuts a study's time into a search window, a gap and a holdout."""

import math

import numpy as np
import pandas as pd

from local_agents.backtest.window import Window
from local_agents.config import Frozen
from local_agents.errors import BadInputError

_SHORTEST_SEARCH = 10
_SHORTEST_HOLDOUT = 2


class Split(Frozen):
    search: Window
    holdout: Window


def split_sessions(sessions: pd.DatetimeIndex, holdout_share: float, gap: int, parts: int = 1) -> list[Split]:
    """Cuts the holdout into `parts`, each with a search over all that lies `gap` sessions before it.

    The gap keeps any position of a search from reaching its holdout.
    """
    holdout = max(math.ceil(len(sessions) * holdout_share), _SHORTEST_HOLDOUT * parts)
    days = sessions.date
    if len(days) - holdout - gap < _SHORTEST_SEARCH:
        raise BadInputError(
            f"{days[0]} to {days[-1]} has {len(days)} trading days: too few for a holdout of {holdout}, "
            f"a gap of {gap} (trader.horizon) and a search of at least {_SHORTEST_SEARCH}. Widen the window."
        )
    return [
        Split(
            search=Window(first=days[0], last=days[part[0] - gap - 1]),
            holdout=Window(first=days[part[0]], last=days[part[-1]]),
        )
        for part in np.array_split(np.arange(len(days) - holdout, len(days)), parts)
    ]
