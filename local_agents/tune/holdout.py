"""Runs a study's choice on days that its search never saw, beside the baselines and a learned policy."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from time import monotonic

from local_agents.backtest.statistics import compare_sharpe
from local_agents.backtest.window import Window
from local_agents.config import Table, with_values
from local_agents.desk.decision import count_made
from local_agents.desk.desk import Mode
from local_agents.desk.roles import Stage
from local_agents.desk.settings import DeskSettings
from local_agents.learning.coordinator.learn import learn_coordinator, net_score
from local_agents.llm.model import Tier
from local_agents.settings import Settings, write_settings
from local_agents.strategies.assessment import assess
from local_agents.strategies.diagnostics import diagnose_desk
from local_agents.strategies.named import NamedStrategy
from local_agents.tune.backtester import Backtester
from local_agents.tune.result import Holdout, LearnedCoordinator, Search

_log = logging.getLogger(__name__)
_GRACE_SECONDS = 5  # past its budget, a study still shows the baselines whose calls are cached


def hold_out(
    backtester: Backtester, base: Settings, searches: Sequence[Search], deadline: float | None = None
) -> Holdout:
    """The choice always runs to its end, since half a holdout would use up its days and give no verdict."""
    market, first = backtester.market, searches[0]
    whole = Window(first=first.split.holdout.first, last=searches[-1].split.holdout.last)
    choices = [(each.split.holdout, each.chosen.settings if each.chosen else None) for each in searches]

    def chosen(change: Callable[[Settings], Table] = lambda _: {}, mode: Mode = Mode.DESK) -> NamedStrategy:
        parts = ((days, own and with_values(own, change(own))) for days, own in choices)
        return NamedStrategy(strategy=mode, parts=tuple(parts))

    rivals = {
        "default": NamedStrategy(strategy=Mode.DESK, parts=((whole, base),)),
        "single": NamedStrategy(strategy=Mode.SINGLE, parts=((whole, base),)),
        "vote": chosen(quick_debate, Mode.VOTE),
        "debate": chosen(quick_debate),
        "deep": chosen(deep_debate),
    }
    if len(set(backtester.desk.pool.digests.values())) == 1:
        del rivals["deep"]
    searched = first.chosen and backtester.run(first.split.search, first.chosen.settings)

    _log.info(f"Running the holdout, {whole.first} to {whole.last}, and its baselines")
    run, others = backtester.run(whole, base, spec := chosen()), {}
    for name, rival in rivals.items():
        with suppress(TimeoutError):
            until = deadline and max(deadline, monotonic() + _GRACE_SECONDS * len(rival.parts))
            others[name] = backtester.run(whole, base, rival, until)
    found = assess(market, run, base, searched.simulation.weights.mean() if searched else None)
    made, year = count_made(run.outcomes), (market.days_per_year, base.account.risk_free_rate)
    return Holdout(
        **vars(replace(found, baselines=others | found.baselines)),
        spec=spec,
        rivals=rivals,
        diagnostics=diagnose_desk(market, run, spec.settings_by_fold(base)),
        comparisons={
            name: compare_sharpe(others[name].simulation, others["vote"].simulation, made, *year)
            for name in ("debate", "deep")
            if name in others and "vote" in others
        },
    )


def learn_and_hold_out(
    backtester: Backtester, searches: Sequence[Search], holdout: Holdout, deadline: float | None
) -> LearnedCoordinator:
    """Training raises TimeoutError at the `deadline`. The holdout, once begun, runs to its end."""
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
    run = backtester.run(fixed.window, settings, spec)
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


def quick_debate(settings: DeskSettings) -> Table:
    """The changes that make a desk hold a round at least, with no call to the deep model."""
    routes = (*Stage, *(f"roles.{role}" for role in settings.routing.roles))
    return (
        {f"routing.{each}": Tier.QUICK for each in routes}
        | {"coordinator.escalate": False}
        | _debating(settings)
    )


def deep_debate(settings: DeskSettings) -> Table:
    """The other stages stay as they are, so that most of this desk's calls have been made already."""
    debaters = (role for role in settings.routing.roles if Stage.of(role) is Stage.DEBATE)
    routes = (Stage.DEBATE, *(f"roles.{role}" for role in debaters))
    return {f"routing.{each}": Tier.DEEP for each in routes} | _debating(settings)


def _debating(settings: DeskSettings) -> Table:
    debate = settings.debate
    rounds = {"debate.rounds": max(debate.rounds, 1), "debate.min_rounds": max(debate.min_rounds, 1)}
    return {**rounds, "coordinator.policy": None}
