"""A study's learned coordinator: trained on each search window, then run where the chosen settings ran."""

from collections.abc import Sequence
from dataclasses import replace

from local_agents.backtest.statistics import compare_sharpe
from local_agents.desk.decision import count_made
from local_agents.desk.desk import Mode
from local_agents.learning.coordinator.learn import learn_coordinator, net_score
from local_agents.settings import write_settings
from local_agents.strategies.legs import HoldoutRun, joined
from local_agents.tune.holdout import Holdout
from local_agents.tune.result import LearnedCoordinator, Search
from local_agents.tune.study_desk import StudyDesk


def learn_and_hold_out(
    desk: StudyDesk, searches: Sequence[Search], holdout: Holdout, deadline: float | None
) -> LearnedCoordinator:
    """Training raises TimeoutError at the `deadline`. The holdout, once begun, runs to its end."""
    market = desk.market
    trained = {
        fold: learn_coordinator(
            desk.panel, market, each.split.search, each.chosen.settings, each.chosen.config.parent, deadline
        )
        for fold, each in enumerate(searches)
        if each.chosen
    }
    legs = [
        desk.play(leg.window, trained[fold].settings) if fold in trained else leg
        for fold, leg in enumerate(holdout.legs)
    ]
    latest = trained[max(trained)]
    settings, config = latest.settings, latest.policy.with_name("learned.toml")
    write_settings(settings, config)
    own, fixed = joined(market, legs), joined(market, holdout.legs)
    run, year = HoldoutRun.of(*own), (market.days_per_year, settings.account.risk_free_rate)
    return LearnedCoordinator(
        learned=latest,
        config=config,
        choices=[(leg.window, leg.settings if fold in trained else None) for fold, leg in enumerate(legs)],
        simulation=own[1],
        run=run,
        net=net_score(market, settings, *own),
        fixed_net=net_score(market, settings, *fixed),
        comparison=compare_sharpe(own[1], fixed[1], count_made(run.outcomes), *year),
    )


def beside_the_baselines(holdout: Holdout, found: LearnedCoordinator) -> Holdout:
    return replace(
        holdout,
        baselines={"learned": found.run} | holdout.baselines,
        simulations={"learned": found.simulation} | holdout.simulations,
        rivals={"learned": (found.choices, Mode.DESK)} | holdout.rivals,
    )
