"""What the analysts made of earlier days, and what followed. It is worked out from the view, never stored."""

import math
from collections.abc import Mapping, Sequence

from local_agents.desk.decision import Recollection
from local_agents.desk.roster import PRECEDENT_PREFIX
from local_agents.desk.schedule import on_grid
from local_agents.desk.settings import MemorySettings
from local_agents.evidence.facts import Fact, facts_of, in_words
from local_agents.market.returns import ForwardReturns
from local_agents.market.view import MarketView

# A record starts as two hits and two misses, so that a few lucky calls count for little.
_PRIOR_HITS, _PRIOR_CALLS = 2, 4
_ENDINGS = ("fell sharply", "fell", "was flat", "rose", "rose strongly")
_ENDING_EDGES = (-0.05, -0.005, 0.005, 0.05)


def matured(view: MarketView, settings: MemorySettings) -> list[tuple[MarketView, float]]:
    """The earlier views on the calendar grid whose outcome is known by now, each with its forward return."""
    prices = view.prices()
    returns, recent = ForwardReturns(view.ticker, prices, view.interval), slice(-settings.lookback - 1, None)
    closes = prices["known_at"].iloc[recent][on_grid(view, settings.every)[recent]]
    return [
        (view.earlier(at), known.value) for at in closes if (known := returns.after(at, settings.horizon))
    ]


def hit_rates(memory: Sequence[Recollection]) -> dict[str, float]:
    """For each analyst with a history, how often its stance pointed the way that the price then went."""
    hits: dict[str, list[bool]] = {}
    for past in memory:
        for role, stance in past.stances.items():
            if past.outcome and stance != 0.5:
                hits.setdefault(role, []).append((stance > 0.5) == (past.outcome > 0))
    return {role: (sum(each) + _PRIOR_HITS) / (len(each) + _PRIOR_CALLS) for role, each in hits.items()}


def precedents(memory: Sequence[Recollection], stances: Mapping[str, float], count: int) -> tuple[Fact, ...]:
    """The situations whose stances were nearest to these. An analyst who abstained counts as even."""

    def distance(past: Recollection) -> float:
        roles = sorted({*stances, *past.stances})
        return math.dist(*([each.get(role, 0.5) for role in roles] for each in (stances, past.stances)))

    return facts_of(
        PRECEDENT_PREFIX,
        (
            (
                f"After a similar situation the price {in_words(past.outcome, _ENDING_EDGES, _ENDINGS)}.",
                {"as_of": past.as_of.isoformat(), "percent": 100 * past.outcome, "distance": distance(past)},
            )
            for past in sorted(memory, key=distance)[:count]
        ),
    )
