"""What the price did after a decision, read from the store."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from local_agents.desk.decision import Decision
from local_agents.evidence.facts import Source
from local_agents.market.bar_status import traded_bars
from local_agents.market.bar_times import days_of, opens_of
from local_agents.market.kinds import Kind
from local_agents.market.view import Market


@dataclass(frozen=True)
class Matured:
    """`forward_return` is the total return from the next open to the close of the horizon's last bar."""

    horizon: int
    matured_at: datetime
    forward_return: float


class Hindsight:
    """One ticker's bars that could be traded. With `known_by`, no outcome matures after that instant."""

    def __init__(self, market: Market, known_by: pd.Timestamp | None) -> None:
        (ticker,) = market.tickers
        self._market, self._known_by = market, known_by
        self._first_close = market.bars(ticker)["known_at"].iloc[0]
        bars = traded_bars(market, ticker)
        self._opens = opens_of(market, ticker, bars.index)
        self._days = days_of(market, bars.index)
        self._closes = pd.DatetimeIndex(bars["known_at"])
        self._open, self._close = bars["open"].to_numpy(), bars["close"].to_numpy()
        self._dividend = np.nan_to_num(bars["dividend"].to_numpy())

    def holds(self, decision: Decision) -> bool:
        """Whether these are the prices that the decision saw: `data simulate` reuses its tickers' names."""
        if decision.as_of < self._first_close:
            return False
        if not decision.simulated:
            return True
        prices = self._market.view(decision.ticker, pd.Timestamp(decision.as_of)).prices()
        seen = {each for evidence in decision.evidence.values() for each in evidence.sources}
        return all(
            Source.of(Kind.PRICES, prices.tail(each.rows)) == each
            for each in seen
            if each.kind is Kind.PRICES
        )

    def after(self, decision: Decision, horizon: int) -> Matured | None:
        """A decision taken during a session has seen more than its open, so the next one counts."""
        first = int(self._opens.searchsorted(decision.as_of))
        last = first + horizon - 1
        if last >= len(self._closes) or (self._known_by and self._closes[last] > self._known_by):
            return None
        self._market.require_explained(self._days[first].date(), self._days[last].date())
        # A buyer at the open has missed that bar's dividend.
        reinvested = np.prod(1 + self._dividend[first + 1 : last + 1] / self._close[first + 1 : last + 1])
        growth = self._close[last] / self._open[first] * reinvested
        return Matured(horizon, self._closes[last].to_pydatetime(), float(growth - 1))
