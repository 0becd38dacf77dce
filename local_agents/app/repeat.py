"""Runs a recorded run again, and sets its result beside the recorded one. It records nothing itself."""

import logging
import math
from contextlib import chdir, closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from pydantic import JsonValue

from local_agents.app.decide import decide_figures
from local_agents.app.repeat_fixes import Fix, Replayed, fixes_behind, refused_since
from local_agents.app.repeat_inputs import relisted, unchanged_market
from local_agents.app.workspace import Workspace
from local_agents.backtest.result import Safeguard, Simulation
from local_agents.config import with_values
from local_agents.desk.desk import Mode
from local_agents.errors import BadInputError
from local_agents.llm.model import Usage
from local_agents.llm.pool import ModelPool
from local_agents.market.view import LOOKBACK_BARS, Market
from local_agents.risk.sizing import size_orders
from local_agents.strategies import desk as replay
from local_agents.strategies.baselines import lookback_of
from local_agents.strategies.forward_test import replay_journal
from local_agents.strategies.legs import Leg, joined
from local_agents.strategies.weights import refuse_if_ambiguous
from local_agents.strategies.weights_file import read_weights
from local_agents.tracking.manifest import (
    Decide,
    Journal,
    OwnWeights,
    Play,
    RunManifest,
    Study,
    plain,
    release,
)
from local_agents.tracking.runs import run_figures
from local_agents.tracking.store import read_manifest
from local_agents.tracking.studies import study_figures
from local_agents.tune.definition import Params
from local_agents.tune.plan import StudyPlan
from local_agents.tune.result import Chosen, Search
from local_agents.tune.search import search
from local_agents.tune.study import hold_out_choices
from local_agents.tune.study_desk import StudyDesk
from local_agents.tune.trial import Trial, choose, score_trial

_log = logging.getLogger(__name__)
_TOLERANCE = 1e-8  # a later split restates the prices, which moves the last bits of a return


@dataclass(frozen=True)
class Difference:
    figure: str
    recorded: JsonValue
    repeated: JsonValue


@dataclass(frozen=True)
class Repeated:
    """`figures` counts those compared. A release names the version and the built-in prompts.

    `fixes` are the corrections, made since the run, that account for differences.
    """

    run_id: str
    name: str
    same: bool
    figures: int
    differences: list[Difference]
    fixes: list[Fix]
    recorded_release: str
    release: str
    usage: Usage


@dataclass(frozen=True)
class _Uncached(Workspace):
    scratch: Path

    @property
    def call_cache(self) -> Path:
        return self.scratch / "calls.sqlite"


def repeat_run(workspace: Workspace, run_id: str, *, fresh: bool = False) -> Repeated:
    """Raises BadInputError if an input has changed. With `fresh`, no model call comes from the cache."""
    name, text = read_manifest(workspace.mlruns, run_id)
    manifest, usage = RunManifest.read(text, workspace), Usage()
    with chdir(manifest.folder if Path(manifest.folder).is_dir() else "."), TemporaryDirectory() as scratch:
        market = unchanged_market(workspace, name, manifest)
        if manifest.predates_fixes:  # a later run has passed this check, on the same prices
            with refused_since(name, manifest, "no run crosses prices that could give a false return"):
                market.require_explained(
                    manifest.window.first, manifest.window.last, lookback=_lookback(manifest)
                )
        if manifest.provenance.weights:
            caching = (
                _Uncached(workspace.home, workspace.models, Path(scratch), cluster=workspace.cluster)
                if fresh
                else workspace
            )
            with closing(ModelPool(caching, manifest.settings.models)) as panel:
                replayed, usage = _with_desk(panel, market, manifest, Path(scratch)), panel.usage
        else:
            replayed = _without_desk(market, name, manifest)
    before, now = manifest.result, plain(replayed.figures)
    # A figure that the run did not record is no difference, unless it is part of one recorded as none.
    compared = [*before, *(key for key in now if key.rpartition(".")[0] in before)]
    differing = [key for key in compared if not _same(before.get(key), now.get(key))]
    return Repeated(
        run_id=run_id,
        name=name,
        same=not differing,
        figures=len(compared),
        differences=[Difference(key, before.get(key), now.get(key)) for key in differing],
        fixes=fixes_behind(manifest, market, replayed, differing, relisted(market, manifest)),
        recorded_release=manifest.release,
        release=release(),
        usage=usage,
    )


def _lookback(manifest: RunManifest) -> int:
    """The desk and the rules read bars from before the window."""
    if manifest.provenance.weights:
        return LOOKBACK_BARS
    return lookback_of(manifest.task.strategy) if isinstance(manifest.task, Play) else 0


def _without_desk(market: Market, name: str, manifest: RunManifest) -> Replayed:
    window, settings = manifest.window, manifest.settings
    match manifest.task:
        case OwnWeights() as task:
            simulation = _replay_weights(market, name, manifest, task)
        case Journal(path=path):
            simulation = replay_journal(market, path, window, settings)
        case Play(strategy=strategy):
            simulation = replay.replay_baseline(strategy, market, window, settings)
    return Replayed(run_figures((), simulation), simulation.safeguards)


def _replay_weights(market: Market, name: str, manifest: RunManifest, task: OwnWeights) -> Simulation:
    """With the reading that the run had, even where a new run would have to choose one."""
    with refused_since(name, manifest, "a file is not read by a guess"):
        targets = read_weights(task.path, task.options, allow_short=task.allow_short, omitted=task.omitted)
    simulation = replay.replay_weights(market, manifest.window, targets, manifest.settings)
    if task.omitted is None:
        try:
            refuse_if_ambiguous(task.path, market, targets, simulation, manifest.settings.limits.max_gross)
        except BadInputError as error:
            _log.warning(f"The run kept the names that its file leaves out. A new one is refused: {error}")
    return simulation


def _with_desk(panel: ModelPool, market: Market, manifest: RunManifest, scratch: Path) -> Replayed:
    settings, acted = manifest.settings, set[Safeguard]()
    match manifest.task:
        case Decide() as task:
            views = [market.view(ticker, pd.Timestamp(at)) for ticker, at in task.instants.items()]
            decisions = panel.deliberate(views, settings, timed=True)
            orders = size_orders(market, decisions, task.portfolio, settings)
            return Replayed(decide_figures(decisions, orders), orders=orders)
        case Study() as task:
            plan = StudyPlan("repeat", task.definition, settings, market, list(task.splits))
            desk = StudyDesk(panel, market)
            searches = [
                _search(desk, plan, fold, count, scratch, acted) for fold, count in enumerate(task.trials)
            ]
            chose = any(each.chosen for each in searches)
            holdout = hold_out_choices(desk, settings, searches) if chose else None
            figures, legs = study_figures(searches, holdout), holdout.legs if holdout else []
        case Play() as task:
            legs = [
                Leg(window, own, *replay.replay_desk(panel, market, window, own, Mode(task.strategy)))
                if own
                else Leg.of(market, window, settings, ())
                for window, own in task.parts or [(manifest.window, settings)]
            ]
            figures = run_figures(*joined(market, legs))
    return Replayed(figures, acted.union(*(leg.simulation.safeguards for leg in legs)))


def _search(
    desk: StudyDesk, plan: StudyPlan, fold: int, count: int, scratch: Path, acted: set[Safeguard]
) -> Search:
    """In a folder of its own, so that every trial is proposed and played again. It adds to `acted`."""
    split, folder = plan.splits[fold], scratch / str(fold)

    def evaluate(number: int, params: Params) -> Trial | None:
        if number >= count:  # the budget stopped the search here
            return None
        leg, year = desk.play(split.search, with_values(plan.settings, params)), plan.market.periods_per_year
        acted.update(leg.simulation.safeguards)
        return score_trial(number, params, leg.decisions, leg.simulation, plan.definition, year)

    def show(trial: Trial) -> None:
        _log.info(f"[{trial.number + 1}/{count}] trial {trial.number}")

    trials = search(plan.definition, folder, evaluate, show, plan.allows)
    best = choose(trials)
    chosen = Chosen(best, with_values(plan.settings, best.params), folder / "best.toml") if best else None
    return Search(split, trials, chosen, cut_short=False)


def _same(recorded: JsonValue, repeated: JsonValue) -> bool:
    if isinstance(recorded, float) and isinstance(repeated, float):
        return math.isclose(recorded, repeated, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
    return recorded == repeated
