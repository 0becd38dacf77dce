"""What a study says before any model loads: its windows, its data, and what it will ask of its models."""

import logging
import math
from collections.abc import Sequence
from statistics import fmean

from local_agents.backtest.listings import listings_of
from local_agents.backtest.provenance import first_few
from local_agents.backtest.window import sessions
from local_agents.config import Frozen
from local_agents.desk.roster import Roster
from local_agents.market.view import MarketView
from local_agents.strategies.preflight import report_coverage, warn_of_unmasked
from local_agents.tune.backtester import Backtester
from local_agents.tune.plan import StudyPlan
from local_agents.tune.power import Power, power_of
from local_agents.tune.search import planned_trials
from local_agents.tune.time_left import HOLDOUT_PASSES, StudySize

_log = logging.getLogger(__name__)
_CALLS_A_STORY = 2
_CALLS_A_ROUND = 4 + 3 * _CALLS_A_STORY  # bull, bear, the facilitator twice, and a few more stories
_TRADER_VIEW_CALLS, _TRADER_TERM_CALLS, _MANAGER_CALLS = 2, 4, 2
_TOKENS_A_CALL = 100
_EVIDENCE_KEYS = ("desk.", "analysts.evidence_tokens", "analysts.news_days", "analysts.tool_steps")


_COVERAGE_VIEWS, _COST_VIEWS = 50, 3  # for each ticker


class Cost(Frozen):
    """Rough, and on the high side: every decision is taken to go through every stage and round.

    `new_calls` are those left to compute with an empty call cache. `seconds` is None with no earlier run.
    """

    trials: int
    decisions: int
    calls: int
    nominal_tokens: int
    new_calls: int
    seconds: float | None


def announce(
    plan: StudyPlan, backtester: Backtester, seconds_a_call: float | None
) -> tuple[dict[str, dict[str, float]], Cost]:
    """Gives the share of decisions for which each analyst has data, and the estimate."""
    base, trials = plan.settings, planned_trials(plan.definition)
    _log.info(f"{trials} trials on {first_few(plan.market.tickers)}")
    views, decisions = dict[object, MarketView](), 0
    for split in plan.splits:
        for name, window, passes in (
            ("search", split.search, trials),
            ("holdout", split.holdout, HOLDOUT_PASSES),
        ):
            scheduled = backtester.views(window, base)
            _log.info(f"  {name:<8} {window.first} to {window.last}, {len(scheduled)} decisions")
            varied = (key for key in plan.definition.space if key.startswith("schedule."))
            others = [backtester.views(window, each) for key in varied for each in plan.candidates(key)]
            busiest = max(others, key=len, default=scheduled)
            views |= {(view.ticker, view.at): view for view in busiest}
            decisions += passes * len(busiest)
    situations = sorted(views.values(), key=lambda view: (view.at, view.ticker))
    desk, roster, sample = (
        backtester.desk,
        Roster(base, backtester.desk.pool.stories),
        _spread(situations, _COST_VIEWS),
    )
    coverage = report_coverage(desk, roster, _spread(situations, _COVERAGE_VIEWS))
    warn_of_unmasked(plan.market, base)
    facts = [
        [sum(fact.strength is None for fact in desk.gather(each, view).evidence.facts) for view in sample]
        for each in roster.analysts
    ]
    return coverage, _estimate(plan, len(roster.reviewers), facts, decisions, len(situations), seconds_a_call)


def power_of_study(plan: StudyPlan, backtester: Backtester) -> Power:
    """In a universe, the tickers are those of an average day."""
    market, days = plan.market, sessions(plan.market, plan.holdout).date
    decisions = sum(len(backtester.views(each.holdout, plan.settings)) for each in plan.splits)
    tickers = round(fmean(map(listings_of(market).count, days)))
    return power_of(len(days), tickers, decisions, market.days_per_year, plan.definition.target_ic)


def size_of(plan: StudyPlan, backtester: Backtester) -> StudySize:
    held_out = sum(len(backtester.views(each.holdout, plan.settings)) for each in plan.splits)
    ratio = held_out / len(backtester.views(plan.splits[0].search, plan.settings))
    return StudySize(planned_trials(plan.definition) * len(plan.splits), ratio, plan.learn_coordinator)


def _estimate(
    plan: StudyPlan,
    reviewers: int,
    facts: list[list[int]],
    decisions: int,
    situations: int,
    seconds_a_call: float | None,
) -> Cost:
    """`facts` counts what each analyst skims in some of the `situations`. `decisions` is of all runs."""
    definition, base = plan.definition, plan.settings
    trials = planned_trials(definition) * len(plan.splits)

    def values(*keys: str) -> int:
        return math.prod(len(choices) for key, choices in definition.space.items() if key.startswith(keys))

    reading = sum(_CALLS_A_STORY * fmean(own) + base.analysts.tool_steps + 1 for own in facts)
    debating = _CALLS_A_ROUND * max(
        each.debate.rounds for each in definition.candidates("debate.rounds", base)
    )
    reviews = max(each.review.rounds for each in definition.candidates("review.rounds", base))
    reviewing = reviews * reviewers * (base.review.tool_steps + 2) + _MANAGER_CALLS
    calls = round(decisions * (reading + debating + _TRADER_VIEW_CALLS + _TRADER_TERM_CALLS + reviewing))

    # A trade's terms hold no headline, so all decisions share them. A threshold needs no call.
    later = debating * values("routing.debate") + _TRADER_VIEW_CALLS * values("routing.trader")
    later += reviewing * values("routing.review")
    desks = min(values("routing.analysts", *_EVIDENCE_KEYS), trials)
    new_calls = min(round(situations * desks * (reading + later)), calls)
    return Cost(
        trials=trials,
        decisions=decisions,
        calls=calls,
        nominal_tokens=calls * _TOKENS_A_CALL,
        new_calls=new_calls,
        seconds=seconds_a_call and seconds_a_call * new_calls,
    )


def cost_in_words(cost: Cost) -> str:
    time = (
        f"about {math.ceil(cost.seconds / 60):,} min at this workspace's earlier pace"
        if cost.seconds
        else "the time shows after the first trial"
    )
    return (
        f"Estimate: {cost.decisions:,} decisions ask up to {cost.calls:,} calls (about "
        f"{round(cost.nominal_tokens, -3):,} tokens). Trials share calls, so an empty cache leaves "
        f"about {cost.new_calls:,} to compute; {time}."
    )


def _spread(views: Sequence[MarketView], most: int) -> list[MarketView]:
    """Evenly spaced views of each ticker, since gathering evidence for all would take as long as a trial."""
    by_ticker: dict[str, list[MarketView]] = {}
    for view in views:
        by_ticker.setdefault(view.ticker, []).append(view)
    return [view for own in by_ticker.values() for view in own[:: math.ceil(len(own) / most)]]
