"""The terms of an order, apart from any ticker, date or portfolio."""

import datetime as dt
from enum import StrEnum
from typing import Literal, Protocol, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from local_agents.config import Frozen


class Side(StrEnum):
    LONG = "long"
    SHORT = "short"
    FLAT = "flat"

    @property
    def sign(self) -> int:
        return (self is Side.LONG) - (self is Side.SHORT)

    @property
    def opposite(self) -> "Side":
        return Side.of(-self.sign)

    @staticmethod
    def of(amount: float) -> "Side":
        return Side.LONG if amount > 0 else Side.SHORT if amount < 0 else Side.FLAT


class Order(Frozen):
    """The position to hold from now on, not the change that leads to it. Prices are as quoted that day."""

    side: Side
    size: float = Field(ge=0, le=1, description="share of the ticker's allowance of equity")
    entry: Literal["next_open", "limit"] = "next_open"
    zone: tuple[PositiveFloat, PositiveFloat] | None = Field(
        default=None, description="lowest and highest price of a limit entry"
    )
    stop: PositiveFloat | None = Field(default=None, description="price")
    target: PositiveFloat | None = Field(default=None, description="price")
    horizon: PositiveInt | None = Field(default=None, description="bars")
    trail: PositiveFloat | None = Field(
        default=None, description="the stop follows the best price since entry at this distance"
    )

    @model_validator(mode="after")
    def _check_terms(self) -> Self:
        if self.side is Side.FLAT and self.size != 0:
            raise ValueError(f"a flat order has size 0, not {self.size:g}")
        if (self.entry == "limit") != (self.zone is not None):
            raise ValueError("a limit entry needs a zone, and an entry at the next open takes none")
        check_prices(self.side, self.zone, self.stop, self.target)
        return self


def check_prices(
    side: Side, zone: tuple[float, float] | None, stop: float | None, target: float | None
) -> None:
    """A long's stop, zone and target must rise in that order, and a short's must fall."""
    if zone and zone[0] > zone[1]:
        raise ValueError(f"the zone runs from {zone[0]:g} down to {zone[1]:g}; give its lower price first")
    if side is Side.FLAT:
        return
    beyond = "below" if side is Side.LONG else "above"
    edges = zone or ()
    pairs = [("stop", stop, "target", target)]
    pairs += [("stop", stop, "zone", edge) for edge in edges]
    pairs += [("zone", edge, "target", target) for edge in edges]
    for name, price, next_name, next_price in pairs:
        if price is not None and next_price is not None and side.sign * (next_price - price) <= 0:
            raise ValueError(
                f"the {name} ({price:g}) of a {side} must be {beyond} the {next_name} ({next_price:g})"
            )


class Decided(Protocol):
    """What sizing and the simulation need of a decision."""

    @property
    def ticker(self) -> str: ...
    @property
    def date(self) -> dt.date: ...
    @property
    def as_of(self) -> dt.datetime: ...
    @property
    def order(self) -> Order | None: ...
    @property
    def closes(self) -> Side | None: ...
