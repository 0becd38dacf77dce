"""From a score for each ticker to the names that a ranked book holds, and the weight of each."""

from collections.abc import Callable, Mapping
from itertools import islice
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from local_agents.config import Frozen
from local_agents.risk.order import Side

BY_VOTE = "vote"
_QUANTILES = 5


class PortfolioSettings(Frozen):
    method: Literal["slots", "top", "long-short"] = Field(
        default="slots", description="`slots` trades each ticker separately; `top` and `long-short` rank them"
    )
    count: int | None = Field(
        default=None, ge=1, le=10_000, description="tickers held on each side; unset, a fifth of them"
    )
    screen: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)] = Field(
        default="none", description="`vote` or a file of scores, which picks the tickers for the full desk"
    )
    shortlist: int | None = Field(
        default=None,
        ge=1,
        le=10_000,
        description="tickers that pass the screen on each side; unset, twice `count`",
    )

    @model_validator(mode="after")
    def _check_shortlist(self) -> Self:
        """Fewer names would share the whole book, so each would be larger than was asked."""
        if self.is_ranked and self.is_screened and self.shortlist and self.shortlist < (self.count or 0):
            raise ValueError("shortlist is below count, so it cannot fill the book; raise it")
        return self

    @property
    def is_ranked(self) -> bool:
        return self.method != "slots"

    @property
    def is_long_short(self) -> bool:
        return self.method == "long-short"

    @property
    def is_screened(self) -> bool:
        return self.screen != "none"

    @property
    def screen_file(self) -> str | None:
        return self.screen if self.is_screened and self.screen != BY_VOTE else None

    def count_of(self, tickers: int) -> int:
        return self.count or max(round(tickers / _QUANTILES), 1)

    def shortlist_of(self, tickers: int) -> int:
        return self.shortlist or 2 * self.count_of(tickers)


class Place(Frozen):
    """What a ranked book wants of one ticker. With no `weight`, its position is left as it is."""

    weight: float | None
    why: str


def ranking(scores: Mapping[str, float]) -> list[str]:
    """The highest first. A tie goes by name, so that the order of the input never counts."""
    return sorted(scores, key=lambda ticker: (-scores[ticker], ticker))


def ranked_book(
    scores: Mapping[str, float],
    count: int,
    gross: float,
    *,
    long_short: bool,
    allows: Callable[[str, Side], bool],
    kept: Mapping[str, Side],
) -> dict[str, float]:
    """The weights of the names to hold, apart from those `kept`, which have no score and keep their place.

    A name that is not allowed gives its place to the next, but only within that side's half of the ranking.
    A place that nobody takes stays in cash, so a veto never makes another position larger.
    """
    order, names = ranking(scores), len(scores) + len(kept)
    count = min(count, names // 2 if long_short else names)
    if long_short:
        half = len(order) // 2
        sides = {Side.LONG: order[:half], Side.SHORT: order[::-1][:half]}
    else:
        sides = {Side.LONG: order[: max(count, (len(order) + 1) // 2)]}
    book = {}
    for side, candidates in sides.items():
        places = max(count - sum(each is side for each in kept.values()), 0)
        for ticker in islice((each for each in candidates if allows(each, side)), places):
            book[ticker] = side.sign * gross / (count * len(sides))
    return book
