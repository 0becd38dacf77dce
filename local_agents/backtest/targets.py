"""What a strategy hands to the simulation."""

import datetime as dt
from typing import Self

from pydantic import AwareDatetime, PositiveFloat, PositiveInt, model_validator

from local_agents.config import Frozen
from local_agents.risk.order import Decided, Side, check_prices


class Target(Frozen):
    """Hold `weight` of equity in `ticker`, negative for a short, from its first open after `date`.

    On intraday bars an instant, `at`, takes the place of that day's end. Prices are on the share basis of the
    stored bars, and `horizon` counts the ticker's own bars. With no weight, a position on the side `closes`
    is closed and any other is left alone.
    """

    date: dt.date
    at: AwareDatetime | None = None
    ticker: str
    weight: float | None
    zone: tuple[PositiveFloat, PositiveFloat] | None = None
    stop: PositiveFloat | None = None
    target: PositiveFloat | None = None
    trail: PositiveFloat | None = None
    horizon: PositiveInt | None = None
    closes: Side | None = None

    @model_validator(mode="after")
    def _check_prices(self) -> Self:
        check_prices(Side.of(self.weight or 0), self.zone, self.stop, self.target)
        return self


def target_of(decision: Decided, allowance: float, splits: float) -> Target:
    """An order of size 1 stands for `allowance` of equity, and a share then for `splits` of those stored."""
    date, at, ticker, order = decision.date, decision.as_of, decision.ticker, decision.order
    if order is None:
        return Target(date=date, at=at, ticker=ticker, weight=None, closes=decision.closes)
    return Target(
        date=date,
        at=at,
        ticker=ticker,
        weight=order.side.sign * order.size * allowance,
        zone=order.zone and (order.zone[0] / splits, order.zone[1] / splits),
        stop=order.stop and order.stop / splits,
        target=order.target and order.target / splits,
        trail=order.trail and order.trail / splits,
        horizon=order.horizon,
    )
