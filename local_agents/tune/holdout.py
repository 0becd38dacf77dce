"""Runs a study's choice on days that its search never saw, beside the baselines and a learned policy."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from time import monotonic

from local_agents.backtest.run import Backtest
from local_agents.backtest.statistics import compare_sharpe
from local_agents.backtest.window import Window
from local_agents.config import with_values
from local_agents.desk.decision import count_made
from local_agents.desk.desk import Mode
from local_agents.learning.coordinator.learn import learn_coordinator, net_score
from local_agents.llm.model import Tier
from local_agents.market.view import Market
from local_agents.settings import Settings, write_settings
from local_agents.strategies.assessment import assess
from local_agents.strategies.diagnostics import diagnose_desk
from local_agents.strategies.named import NamedStrategy
from local_agents.tune.backtester import Backtester
from local_agents.tune.comparisons import (
    Change,
    Comparison,
    Pair,
    compare,
    debating_on,
    pairs,
    without_debate,
)
from local_agents.tune.result import Holdout, LearnedCoordinator, Search
from local_agents.tune.time_left import HOLDOUT_PASSES

_log = logging.getLogger(__name__)
_GRACE_SECONDS = 5  # past its budget, a study still shows the other desks whose calls are cached


def hold_out(
    backtester: Backtester,
    base: Settings,
    searches: Sequence[Search],
    deadline: float | None = None,
    benchmark: Market | None = None,
    on_desk: Callable[[int, int], None] = lambda done, planned: None,
) -> Holdout:
    """Raises TimeoutError if the choice has not run by the `deadline`. Other desks are then left out.

    `on_desk` hears how many desks have run, and of how many.
    """
    market, first = backtester.market, searches[0]
    whole = Window(first=first.split.holdout.first, last=searches[-1].split.holdout.last)
    searched = first.chosen and backtester.run(first.split.search, first.chosen.settings, deadline=deadline)
    backtester.desk.forget()  # nothing comes back to the search's days
    _log.info(f"Running the holdout, {whole.first} to {whole.last}")
    on_desk(0, HOLDOUT_PASSES)
    run = backtester.run(whole, base, spec := _varied(searches), deadline)
    on_desk(1, HOLDOUT_PASSES)
    found = assess(market, run, base, searched.simulation.weights.mean() if searched else None, benchmark)
    diagnostics = diagnose_desk(market, run, spec.settings_by_fold(base))

    until, runs = deadline and max(deadline, monotonic() + _GRACE_SECONDS), {_key(spec): run}

    def run_once(other: NamedStrategy) -> Backtest:
        if (key := _key(other)) not in runs:
            runs[key] = backtester.run(whole, base, other, until)
            on_desk(len(runs), len(planned))
        return runs[key]

    def compared(pair: Pair) -> Comparison | None:
        with suppress(TimeoutError):
            with_it, without = (run_once(_varied(searches, change)) for change in pair)
            return compare(market, with_it, without, base.account.risk_free_rate)
        return None

    two_models = len(set(backtester.desk.pool.digests.values())) > 1
    debates = {"debate": partial(debating_on, Tier.QUICK), "deep": partial(debating_on, Tier.DEEP)}
    if not two_models:
        del debates["deep"]
    rivals = {
        "default": NamedStrategy(strategy=Mode.DESK, parts=((whole, base),)),
        "single": NamedStrategy(strategy=Mode.SINGLE, parts=((whole, base),)),
        "vote": _varied(searches, lambda _: {"routing.analysts": Tier.QUICK}, Mode.VOTE),
        **{name: _varied(searches, change) for name, change in debates.items()},
    }
    chosen = [each.chosen.settings for each in searches if each.chosen]
    paired = dict(pairs(chosen, run.decisions, two_models=two_models))
    varied = (_varied(searches, change) for change in chain(*paired.values()))
    planned = {*map(_key, (spec, *rivals.values(), *varied))}
    others = {}
    for name, rival in rivals.items():
        with suppress(TimeoutError):
            others[name] = run_once(rival)
    against_vote = {name: compared(Pair(change, without_debate)) for name, change in debates.items()}
    return Holdout(
        **vars(replace(found, baselines=others | found.baselines)),
        spec=spec,
        rivals=rivals,
        diagnostics=diagnostics,
        beats_vote={name: each.sharpe for name, each in against_vote.items() if each},
        comparisons={name: compared(pair) for name, pair in paired.items()},
    )


def _varied(
    searches: Sequence[Search], change: Change = lambda _: {}, mode: Mode = Mode.DESK
) -> NamedStrategy:
    """Each fold's choice, changed."""
    parts = (
        (each.split.holdout, each.chosen and with_values(each.chosen.settings, change(each.chosen.settings)))
        for each in searches
    )
    return NamedStrategy(strategy=mode, parts=tuple(parts))


def _key(spec: NamedStrategy) -> str:
    return spec.model_dump_json()


def learn_and_hold_out(
    backtester: Backtester, searches: Sequence[Search], holdout: Holdout, deadline: float | None
) -> LearnedCoordinator:
    """Raises TimeoutError at the `deadline`."""
    desk, market, fixed = backtester.desk, backtester.market, holdout.run
    trained = {
        each.split: learn_coordinator(
            desk, market, each.split.search, chosen.settings, chosen.config.parent, deadline
        )
        for each in searches
        if (chosen := each.chosen)
    }
    parts = ((each.split.holdout, trained[each.split].settings if each.chosen else None) for each in searches)
    spec, latest = NamedStrategy(strategy=Mode.DESK, parts=tuple(parts)), [*trained.values()][-1]
    settings, config = latest.settings, latest.policy.with_name("learned.toml")
    run = backtester.run(
        fixed.window, settings, spec, deadline and max(deadline, monotonic() + _GRACE_SECONDS)
    )
    year = (market.days_per_year, settings.account.risk_free_rate)
    write_settings(settings, config)
    return LearnedCoordinator(
        learned=latest,
        config=config,
        spec=spec,
        run=run,
        net=net_score(market, settings, run),
        fixed_net=net_score(market, settings, fixed),
        comparison=compare_sharpe(run.simulation, fixed.simulation, count_made(run.outcomes), *year),
    )


def beside_the_baselines(holdout: Holdout, found: LearnedCoordinator) -> Holdout:
    baselines, rivals = {"learned": found.run} | holdout.baselines, {"learned": found.spec} | holdout.rivals
    return replace(holdout, baselines=baselines, rivals=rivals)
