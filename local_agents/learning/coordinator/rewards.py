"""What it is worth to end one decision otherwise, all other decisions staying as they were."""

import datetime as dt
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from local_agents.backtest.metrics import DRAWDOWN_FLOOR_PERCENT, annual_return, max_drawdown, sharpe
from local_agents.backtest.result import Simulation
from local_agents.risk.order import Decided, Order, Side

Simulate = Callable[[Sequence[Decided]], Simulation]
Score = Callable[[NDArray[np.float64]], float]
_LEAST_DRAWDOWN = DRAWDOWN_FLOOR_PERCENT / 100


def scorer(reward: str, periods_per_year: float) -> Score:
    """Of excess returns, so staying in cash scores 0."""
    if reward == "sharpe":
        return lambda returns: sharpe(returns, periods_per_year) or 0.0
    return lambda returns: (
        annual_return(returns, periods_per_year) / max(max_drawdown(returns), _LEAST_DRAWDOWN)
    )


@dataclass(frozen=True)
class Ending:
    """A decision, as far as the backtester cares."""

    ticker: str
    date: dt.date
    as_of: dt.datetime
    order: Order | None = None
    closes: Side | None = None

    @classmethod
    def of(cls, decision: Decided) -> "Ending":
        return cls(decision.ticker, decision.date, decision.as_of, decision.order, decision.closes)

    @property
    def aside(self) -> "Ending":
        return Ending(self.ticker, self.date, self.as_of)


class Differential:
    """The change in the window's score when one of the `reference` decisions gets another ending.

    It is multiplied by the number of decisions, so that a mean over them is in the score's own unit. The
    reference's positions are the context: standing aside keeps one open, and an order to be flat closes it.
    """

    def __init__(self, reference: Sequence[Decided], simulate: Simulate, score: Score, horizon: int) -> None:
        self._simulate, self._score, self._reach = simulate, score, horizon + 1
        self._reference = {(each.ticker, each.as_of): Ending.of(each) for each in reference}
        self._known = dict.fromkeys(self._reference.values(), 0.0)
        self._alone: dict[str, NDArray[np.float64]] = {}
        simulation = simulate(reference)
        self._returns = simulation.excess_returns.to_numpy()
        starts = simulation.returns.index
        self._daily, self._starts = starts.equals(simulation.days), starts

    def of(self, endings: Sequence[Ending]) -> NDArray[np.float64]:
        new = [each for each in dict.fromkeys(endings) if each not in self._known]
        for ticker in dict.fromkeys(each.ticker for each in new):
            for lane in self._lanes(each for each in new if each.ticker == ticker):
                self._measure(ticker, lane)
        return np.array([self._known[each] for each in endings])

    def _lanes(self, endings: Iterable[Ending]) -> list[list[tuple[int, Ending]]]:
        """Endings that are more than a horizon apart do not affect each other, so one backtest tries many."""
        lanes: list[list[tuple[int, Ending]]] = []
        for ending in sorted(endings, key=lambda each: each.as_of):
            bar = self._first_bar(ending)
            lane = next((each for each in lanes if each[-1][0] + self._reach <= bar), None)
            if lane is None:
                lanes.append(lane := [])
            lane.append((bar, ending))
        return lanes

    def _first_bar(self, ending: Ending) -> int:
        if self._daily:
            return int(self._starts.searchsorted(pd.Timestamp(ending.date), "right"))
        return int(self._starts.searchsorted(pd.Timestamp(ending.as_of).tz_convert(None)))

    def _measure(self, ticker: str, lane: Sequence[tuple[int, Ending]]) -> None:
        own = {as_of: each for (name, as_of), each in self._reference.items() if name == ticker}
        if ticker not in self._alone:
            self._alone[ticker] = self._simulate(list(own.values())).returns.to_numpy()
        own |= {ending.as_of: ending for _, ending in lane}
        change = self._simulate(list(own.values())).returns.to_numpy() - self._alone[ticker]
        before, ends = self._score(self._returns), [*(bar for bar, _ in lane[1:]), len(change)]
        for (bar, ending), end in zip(lane, ends, strict=True):
            returns = self._returns.copy()
            returns[bar:end] += change[bar:end]
            self._known[ending] = len(self._reference) * (self._score(returns) - before)
