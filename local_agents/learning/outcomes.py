"""What the price did after a decision, read from the store."""

import pandas as pd

from local_agents.desk.decision import Decision
from local_agents.evidence.facts import Source
from local_agents.market.kinds import Kind
from local_agents.market.returns import ForwardReturn, ForwardReturns
from local_agents.market.view import Market


class Hindsight:
    """One ticker's stored prices. With `known_by`, no outcome matures after that instant."""

    def __init__(self, market: Market, known_by: pd.Timestamp | None) -> None:
        (ticker,) = market.tickers
        self._market, self._known_by = market, known_by
        self._first_close = market.bars(ticker)["known_at"].iloc[0]
        self._returns = ForwardReturns(ticker, market.bars(ticker), market.interval)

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

    def after(self, decision: Decision, horizon: int) -> ForwardReturn | None:
        matured = self._returns.after(decision.as_of, horizon)
        if matured is None or (self._known_by and matured.matured_at > self._known_by):
            return None
        self._market.require_explained(*matured.days)
        return matured
