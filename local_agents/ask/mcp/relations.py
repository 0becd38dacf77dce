"""How two tickers move together."""

from datetime import date

import numpy as np
import pandas as pd

from local_agents.ask.mcp.prices import period_bars
from local_agents.ask.mcp.results import Relation
from local_agents.ask.wording import joined
from local_agents.backtest.metrics import ROUNDING
from local_agents.backtest.statistics import regress
from local_agents.errors import BadInputError
from local_agents.market.calendar.exchanges import local_day
from local_agents.market.returns import bar_returns
from local_agents.market.view import MarketView

_FEWEST_RETURNS, _FEW_RETURNS = 4, 15


def relation(view: MarketView, benchmark: MarketView, start: date | None, end: date | None) -> Relation:
    """Only days on which both traded count, since a stale price would pull both figures towards 0."""
    if view.simulated != benchmark.simulated:
        raise BadInputError(
            f"Of {view.ticker} and {benchmark.ticker}, one is simulated and one is real. Name two of a kind."
        )
    (bars, start, _), (others, _, _) = period_bars(view, start, end), period_bars(benchmark, start, end)
    growth = pd.concat([_growth(bars), _growth(others)], axis=1, join="inner")
    own, other = growth.pct_change().to_numpy()[1:].T
    if len(own) < _FEWEST_RETURNS:
        raise BadInputError(
            f"{view.ticker} and {benchmark.ticker} share too few daily returns in that period. "
            "Ask about a longer one."
        )
    first, (_, beta) = growth.index[0].date(), regress(own, other)
    notes = {
        f"The two have stored prices together only from {first}.": start <= first,
        "So few days make this a rough figure.": len(own) < _FEW_RETURNS,
        "Each return is in its own currency.": view.currency != benchmark.currency,
    }
    return Relation(
        ticker=view.ticker,
        benchmark=benchmark.ticker,
        as_of=local_day(view.ticker, view.at),
        note=joined(text for text, applies in notes.items() if applies),
        base_date=first,
        last_date=growth.index[-1].date(),
        returns=len(own),
        correlation=np.corrcoef(own, other)[0, 1] if min(own.std(), other.std()) > ROUNDING else None,
        beta=None if np.isnan(beta) else float(beta),
    )


def _growth(bars: pd.DataFrame) -> pd.Series:
    return pd.Series(np.cumprod(1 + np.nan_to_num(bar_returns(bars))), bars.index)
