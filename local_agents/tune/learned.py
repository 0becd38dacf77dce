"""A study's learned coordinator: trained on each search window, then run where the chosen settings ran."""

from collections.abc import Sequence
from dataclasses import replace

from local_agents.backtest.statistics import compare_sharpe
from local_agents.desk.decision import count_made
from local_agents.desk.desk import Mode
from local_agents.learning.coordinator.learn import learn_coordinator, net_score
from local_agents.settings import write_settings
from local_agents.strategies.named import NamedStrategy
from local_agents.tune.backtester import Backtester
from local_agents.tune.result import Holdout, LearnedCoordinator, Search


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
    run, year = (
        backtester.run(fixed.window, settings, spec),
        (market.days_per_year, settings.account.risk_free_rate),
    )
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
