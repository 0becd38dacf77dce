"""What the analysts made of earlier days, and what followed. It is worked out from the view, never stored."""

import asyncio
import math
from collections.abc import Mapping, Sequence

import pandas as pd

from local_agents.desk.decision import Recollection
from local_agents.desk.memo import MemoizedModels
from local_agents.desk.roster import PRECEDENT_PREFIX
from local_agents.desk.schedule import on_grid
from local_agents.desk.settings import MemorySettings
from local_agents.desk.stages.analysts import Analysts
from local_agents.desk.transcript import Transcript, together
from local_agents.evidence.facts import Fact, Finding, facts_of, in_words
from local_agents.llm.model import ModelError
from local_agents.market.returns import ForwardReturns
from local_agents.market.view import MarketView

# A record starts as two hits and two misses, so that a few lucky calls count for little.
_PRIOR_HITS, _PRIOR_CALLS = 2, 4
_ENDINGS = ("fell sharply", "fell", "was flat", "rose", "rose strongly")
_ENDING_EDGES = (-0.05, -0.005, 0.005, 0.05)


async def recall(
    models: MemoizedModels, analysts: Analysts, view: MarketView, settings: MemorySettings
) -> tuple[Recollection, ...]:
    """Its tokens count towards the decision's total, but not towards its budget."""

    async def recollect(at: pd.Timestamp, outcome: float) -> Recollection:
        transcript = Transcript(models)
        try:
            await analysts.report(transcript, view.earlier(at), False)
        except ModelError as error:
            raise ModelError(f"Memory of {at:%Y-%m-%d}: {error}") from error
        return Recollection(
            as_of=at.to_pydatetime(), stances=transcript.stances, outcome=outcome, tokens=transcript.tokens
        )

    outcomes = models.remembered(_matured, view, settings.lookback, settings.every, settings.horizon)
    memory = await together(asyncio.ensure_future(recollect(*each)) for each in outcomes.items())
    return tuple(past for past in memory if past.stances)


def _matured(view: MarketView, lookback: int, every: int, horizon: int) -> pd.Series:
    """The forward return that is known by now, if any is, for each recent close on the calendar grid."""
    prices, recent = view.prices(), slice(-lookback - 1, None)
    returns = ForwardReturns(view.ticker, prices, view.interval)
    closes = prices["known_at"].iloc[recent][on_grid(view, every)[recent]]
    return pd.Series({at: known.value for at in closes if (known := returns.after(at, horizon))})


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
            Finding(
                f"After a similar situation the price {in_words(past.outcome, _ENDING_EDGES, _ENDINGS)}.",
                {"as_of": past.as_of.isoformat(), "percent": 100 * past.outcome, "distance": distance(past)},
            )
            for past in sorted(memory, key=distance)[:count]
        ),
    )
