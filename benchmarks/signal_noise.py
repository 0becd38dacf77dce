"""How often `signal` finds an edge in noise: persistent daily scores for 20 tickers, and random walks.

The share of 2,000 runs that passed the 5% point:

    dates  horizon  ic_t  an ordinary t
      250        1  5.0%           5.0%
      250        5  4.5%          37.8%
      250       20  4.5%          64.2%
       60        5  4.8%          37.2%
      120       20  4.2%          66.3%
"""

import numpy as np
import pandas as pd
from scipy import stats

from local_agents.market.simulated.market import Signal, simulate
from local_agents.signals.bars import market_bars
from local_agents.signals.ic import estimate_mean

_RUNS, _TICKERS = 2000, 20
_DATES_AND_HORIZONS = ((250, 1), (250, 5), (250, 20), (60, 5), (120, 20))


def main() -> None:
    market, random = simulate(Signal.NONE, seed=0).market(), np.random.default_rng(0)
    print("dates  horizon  ic_t past its 5% point  an ordinary t")
    for dates, horizon in _DATES_AND_HORIZONS:
        ics = [pd.Series(_ic(random, dates, horizon), market_bars(market)[:dates]) for _ in range(_RUNS)]
        t = [(estimate_mean(ic, horizon, market).t, ic.mean() / ic.sem()) for ic in ics]
        own, ordinary = (np.abs(np.array(t, dtype=float)) > stats.t.isf(0.025, dates - 1)).mean(axis=0)
        print(f"{dates:5}  {horizon:7}  {own:22.1%}  {ordinary:13.1%}")


def _ic(random: np.random.Generator, dates: int, horizon: int) -> np.ndarray:
    scores = random.normal(size=_TICKERS) + random.normal(0, 0.05, (dates, _TICKERS)).cumsum(axis=0)
    prices = random.normal(size=(dates + horizon, _TICKERS)).cumsum(axis=0)
    returns = prices[horizon:] - prices[:-horizon]
    x, y = (each.argsort().argsort() - (_TICKERS - 1) / 2 for each in (scores, returns))
    return (x * y).sum(axis=1) / (x * x).sum(axis=1)


if __name__ == "__main__":
    main()
