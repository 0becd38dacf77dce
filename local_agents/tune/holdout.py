"""Runs a study's choice on days that its search never saw, beside every baseline."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import monotonic

import pandas as pd

from local_agents.backtest.result import Simulation
from local_agents.backtest.statistics import Estimates, SharpeComparison, compare_sharpe, estimate
from local_agents.backtest.verdict import Judgement, judge
from local_agents.backtest.window import Window
from local_agents.config import Table, with_values
from local_agents.desk.decision import count_made, is_one_sided
from local_agents.desk.desk import Mode
from local_agents.desk.roles import Stage
from local_agents.desk.settings import DeskSettings
from local_agents.llm.model_files.profiles import Tier
from local_agents.settings import Settings
from local_agents.strategies.baselines import BUY_AND_HOLD
from local_agents.strategies.desk import replay_baselines
from local_agents.strategies.diagnostics import Diagnostics
from local_agents.strategies.legs import HoldoutRun, Leg, joined, process_of
from local_agents.tune.study_desk import StudyDesk

_log = logging.getLogger(__name__)
_GRACE_SECONDS = 5  # past its budget, a study still shows the baselines whose calls are cached

# A window, and the settings chosen for it. With none it is spent in cash.
Choices = Sequence[tuple[Window, Settings | None]]


@dataclass(frozen=True)
class Holdout:
    """`skipped` names the baselines that the budget left no time for.

    `simulations` has that of each baseline, and `rivals` says how those with a desk were played.
    """

    legs: list[Leg]
    run: HoldoutRun
    equity: pd.Series
    process: Diagnostics
    judgement: Judgement
    estimates: Estimates
    baselines: dict[str, HoldoutRun]
    comparisons: dict[str, SharpeComparison]
    skipped: list[str]
    simulations: dict[str, Simulation]
    rivals: dict[str, tuple[Choices, Mode]]


def hold_out(
    desk: StudyDesk, base: Settings, choices: Choices, prior_weights: pd.Series | None, deadline: float | None
) -> Holdout:
    """The choice always runs to its end, since half a holdout would be a look with no verdict."""
    market, year = desk.market, (desk.market.days_per_year, base.account.risk_free_rate)
    whole = Window(first=choices[0][0].first, last=choices[-1][0].last)

    def play(choices: Choices, strategy: Mode = Mode.DESK, until: float | None = deadline) -> list[Leg]:
        return [
            desk.play(window, settings, strategy, until and max(until - monotonic(), _GRACE_SECONDS))
            if settings
            else Leg.of(market, window, base, ())
            for window, settings in choices
        ]

    def varied(change: Callable[[Settings], Table]) -> Choices:
        return [(window, each and with_values(each, change(each))) for window, each in choices]

    _log.info(f"Running the holdout, {whole.first} to {whole.last}, and its baselines")
    legs = play(choices, until=None)
    decisions, simulation = joined(market, legs)
    run = HoldoutRun.of(decisions, simulation)
    rivals: dict[str, tuple[Choices, Mode]] = {
        "default": ([(whole, base)], Mode.DESK),
        "single": ([(whole, base)], Mode.SINGLE),
        "vote": (varied(quick_debate), Mode.VOTE),
        "debate": (varied(quick_debate), Mode.DESK),
        "deep": (varied(deep_debate), Mode.DESK),
    }
    if desk.panel.hashes[Tier.QUICK] == desk.panel.hashes[Tier.DEEP]:
        del rivals["deep"]
    played, skipped = {}, []
    for name, rival in rivals.items():
        try:
            played[name] = joined(market, play(*rival))
        except TimeoutError:
            skipped.append(name)
    played |= {name: ([], each) for name, each in replay_baselines(market, whole, base).items()}

    made, benchmark = count_made(run.outcomes), played[BUY_AND_HOLD][1]
    return Holdout(
        legs=legs,
        run=run,
        equity=simulation.equity,
        process=process_of(market, legs),
        judgement=judge(
            simulation, benchmark, market, made, prior_weights, one_sided=is_one_sided(decisions)
        ),
        estimates=estimate(simulation, benchmark, *year),
        baselines={name: HoldoutRun.of(*each) for name, each in played.items()},
        comparisons={
            name: compare_sharpe(played[name][1], played["vote"][1], made, *year)
            for name in ("debate", "deep")
            if name in played and "vote" in played
        },
        skipped=skipped,
        simulations={name: each for name, (_, each) in played.items()},
        rivals=rivals,
    )


def quick_debate(settings: DeskSettings) -> Table:
    """The changes that make a desk hold a round at least, with no call to the deep model."""
    return {
        **{
            f"routing.{seat}": Tier.QUICK
            for seat in (*Stage, *(f"roles.{r}" for r in settings.routing.roles))
        },
        "coordinator.escalate": False,
        **_debating(settings),
    }


def deep_debate(settings: DeskSettings) -> Table:
    """The other stages stay as they are, so that most of this desk's calls have been made already."""
    debaters = (role for role in settings.routing.roles if Stage.of(role) is Stage.DEBATE)
    seats = (Stage.DEBATE, *(f"roles.{role}" for role in debaters))
    return {f"routing.{seat}": Tier.DEEP for seat in seats} | _debating(settings)


def _debating(settings: DeskSettings) -> Table:
    debate = settings.debate
    rounds = {"debate.rounds": max(debate.rounds, 1), "debate.min_rounds": max(debate.min_rounds, 1)}
    return {**rounds, "coordinator.policy": None}
