"""What a study, its trials, its holdout and its baselines each hold in MLflow.

They share one experiment, where a user may chart any metric across them all. So a name always means the same
days: `sharpe` is of the search, and `holdout.sharpe` of the holdout.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from local_agents.backtest.provenance import Provenance
from local_agents.backtest.run import Backtest
from local_agents.backtest.window import Window
from local_agents.config import with_values
from local_agents.desk.desk import Mode
from local_agents.settings import Settings
from local_agents.storage import digest
from local_agents.strategies.named import NamedStrategy
from local_agents.tracking.decision_spans import decision_span
from local_agents.tracking.manifest import RunManifest, StudyTask
from local_agents.tracking.params import source_params, study_params
from local_agents.tracking.runs import (
    assessment_curves,
    assessment_metrics,
    benchmark_tags,
    dataset,
    entry_of,
    equity_curve,
    numbers_in,
    run_figures,
    verdict_tags,
)
from local_agents.tracking.store import Entry
from local_agents.tracking.study_log import StudyLog
from local_agents.tracking.traces import Span
from local_agents.tune.choice import why_chosen
from local_agents.tune.result import Holdout, LearnedCoordinator, Search, StudyResult
from local_agents.tune.study import Study
from local_agents.tune.trial import Trial

_Item = TypeVar("_Item")

MOST_TRACES = 12
_KEPT_BY_A_TRIAL = ("entries", "turnover", "exposure", "nominal_tokens", "outcomes")


class StudyTracker:
    def __init__(self, log: StudyLog, study: Study, home: Path, cluster: str | None) -> None:
        self._log, self._study, self._home = log, study, home
        self._plan = plan = study.plan
        self._searched = [
            Provenance.of(plan.market, each.search, study.provenance.digests) for each in plan.splits
        ]
        last = plan.splits[-1].search
        params = source_params(Mode.DESK, study.provenance, last)
        params |= study_params(study.base, plan.definition.space)
        params |= {"holdout.from": plan.holdout.first, "holdout.to": plan.holdout.last}
        params["seed"] = plan.definition.seed
        datasets = [
            dataset(self._searched[-1], last, "search"),
            dataset(study.provenance, plan.holdout, "holdout"),
        ]
        log.log(Entry(params=params, tags={"cluster": cluster} if cluster else {}, datasets=datasets))

    def on_trial(self, fold: int, trial: Trial) -> None:
        def describe() -> Entry:
            window, settings = self._plan.splits[fold].search, with_values(self._study.base, trial.params)
            figures = trial_figures(trial)
            manifest = RunManifest.of(
                self._home, NamedStrategy(strategy=Mode.DESK), window, settings, self._searched[fold], figures
            )
            figures |= {"steadiness": trial.steadiness, "calmar_objective": trial.calmar}
            tags = {"kind": "trial", "fold": fold + 1, "trial": trial.number, "state": trial.state}
            entry = entry_of(manifest, "search", figures, trial.returns)
            tags |= {"chosen": "false", "pareto": "false"}
            return replace(entry, tags=tags, wall_time=trial.wall_time)

        self._log.add_child(name := self._trial_name(fold, trial), name, describe)

    def on_search(self, fold: int, found: Search) -> None:
        chosen = [found.chosen.trial] if found.chosen else []
        of_fold = {"kind": "trial", "fold": str(fold + 1)}
        for tag, trials in (("pareto", found.front), ("chosen", chosen)):
            names = [self._trial_name(fold, each) for each in trials]
            self._log.mark(tag, of_fold, names)
        self._log.explain_children(
            of_fold, {self._trial_name(fold, each): why_chosen(found) for each in chosen}
        )
        if found.chosen:  # now, while the desk remembers its decisions: the cache may be pruned meanwhile
            spans = partial(self._spans, found.split.search, found.chosen.settings)
            self._log.trace(self._trial_name(fold, found.chosen.trial), spans)

    def on_result(self, result: StudyResult) -> None:
        searches, main, holdout = result.searches, result.search, result.holdout
        plan, base = self._plan, self._study.base
        if result.coordinator:
            self._log_learned(result.coordinator)
        figures = vars(result.insight) | {"trials": len(main.trials), "looks": result.holdout_uses}
        figures |= {"process": figures.pop("diagnostics"), "power": result.power}
        curves, tags = {}, verdict_tags(result.judgement, result.flags)
        if main.chosen and holdout:
            self._log_holdout(searches, holdout)
            best = main.chosen.trial
            figures |= trial_figures(best)
            findings = {"beats_vote": holdout.beats_vote, "comparisons": holdout.comparisons}
            figures["holdout"] = run_figures(holdout.run) | _assessed(holdout) | findings
            curves["equity"] = equity_curve(best.returns, base.account.cash)
            curves["holdout.equity"] = equity_curve(holdout.run.simulation.daily_returns, base.account.cash)
            tags["choice"] = " ".join(f"{key}={value}" for key, value in best.params.items())
            self._log.explain(why_chosen(main))
            self._log.attach(main.chosen.config)
        counts = tuple(len(each.trials) for each in searches)
        task = StudyTask(definition=plan.definition, splits=tuple(plan.splits), trials=counts)
        repeatable = study_figures(searches, holdout)
        manifest = RunManifest.of(self._home, task, plan.holdout, base, result.provenance, repeatable)
        self._log.log(Entry(metrics=numbers_in(figures), curves=curves, tags=tags, manifest=manifest.text))

    def _log_holdout(self, searches: Sequence[Search], holdout: Holdout) -> None:
        """An extended study may choose again. The runs of its earlier choice stay, as not `current`."""
        entry = self._unseen(holdout.spec, holdout.run, _assessed(holdout))
        curves = {**entry.curves, **assessment_curves(holdout, self._study.base.account.cash)}
        tags = {"kind": "holdout", "verdict": holdout.judgement.verdict, **benchmark_tags(holdout)}
        entries = {"holdout": replace(entry, curves=curves, tags=tags)}
        for name, run in holdout.baselines.items():
            entry = self._unseen(holdout.rivals.get(name) or NamedStrategy(strategy=name), run, {})
            entries[name] = replace(entry, tags={"kind": "baseline", "baseline": name})
        keys, shared = [], {*numbers_in(run_figures(holdout.run)), "equity"}
        for name, entry in entries.items():
            title = _unseen_name(name, searches)
            keys.append(f"{title} {digest(entry.metrics)[:12]}")
            self._log.add_child(keys[-1], title, partial(_named_for_the_holdout, entry, shared))
        for kind in ("holdout", "baseline"):
            self._log.mark("current", {"kind": kind}, keys)

    def _log_learned(self, found: LearnedCoordinator) -> None:
        training = found.learned.training
        extra = {"beats_fixed": found.comparison, "net": found.net, "fixed_net": found.fixed_net}
        extra |= {"decisions": training.decisions, "gain": training.gain}
        entry = self._unseen(found.spec, found.run, extra)
        curves = {
            "curve.fitted": {point.decisions: point.fitted for point in training.curve},
            "curve.later": {point.decisions: point.later for point in training.curve},
        }
        params = {
            **entry.params,
            **{f"learning.{key}": each for key, each in found.learned.settings.learning},
        }
        entry = replace(entry, params=params, curves={**entry.curves, **curves}, tags={"kind": "coordinator"})
        self._log.add_coordinator(found.learned.policy, entry)

    def _spans(self, window: Window, settings: Settings) -> list[Span]:
        backtester = self._study.backtester
        if settings.portfolio.is_screened:  # only the whole window shows which names passed
            passed = [each for each in backtester.recollect(window, settings) if not each.screened_out]
            decisions = _spread(sorted(passed, key=lambda each: (each.ticker, each.as_of)))
        else:
            views = sorted(backtester.views(window, settings), key=lambda view: (view.ticker, view.at))
            decisions = backtester.desk.recollect(_spread(views), settings.for_its_book())
        return [decision_span(each, ranked=settings.portfolio.is_ranked) for each in decisions]

    def _trial_name(self, fold: int, trial: Trial) -> str:
        return f"fold {fold + 1} " * (len(self._plan.splits) > 1) + f"trial {trial.number}"

    def _unseen(self, spec: NamedStrategy, run: Backtest, extra: Mapping[str, object]) -> Entry:
        settings = next((each for _, each in reversed(spec.parts) if each), self._study.base)
        source, figures = self._study.provenance, run_figures(run)
        if not spec.needs_models:
            source = source.model_copy(update={"digests": {}})
        manifest = RunManifest.of(self._home, spec, run.window, settings, source, figures)
        entry = entry_of(manifest, "holdout", {**figures, **extra}, run.simulation.daily_returns)
        return replace(entry, wall_time=run.wall_time)


def trial_figures(trial: Trial) -> dict[str, object]:
    """A trial that an earlier release stored lacks the figures that came later."""
    metrics = trial.metrics.model_dump(exclude_unset=True)
    return metrics | {name: getattr(trial, name) for name in _KEPT_BY_A_TRIAL}


def study_figures(searches: Sequence[Search], holdout: Holdout | None) -> dict[str, object]:
    """What a repeat of a study must give again."""
    figures: dict[str, object] = {}
    for fold, found in enumerate(searches, start=1):
        prefix = f"fold {fold} " * (len(searches) > 1)
        figures[f"{prefix}chosen"] = found.chosen and found.chosen.trial.number
        for trial in found.trials:
            figures[f"{prefix}trial {trial.number}"] = trial_figures(trial) | trial.params
    if holdout:
        figures |= {"verdict": holdout.judgement.verdict, "holdout": dict(holdout.run.metrics)}
    return figures


def _named_for_the_holdout(entry: Entry, shared: Collection[str]) -> Entry:
    """`shared` names the figures that a trial has too."""

    def renamed(figures: Mapping[str, _Item]) -> dict[str, _Item]:
        return {f"holdout.{key}" if key in shared else key: each for key, each in figures.items()}

    return replace(entry, metrics=renamed(entry.metrics), curves=renamed(entry.curves))


def _spread(ordered: list[_Item]) -> list[_Item]:
    return ordered[:: math.ceil(len(ordered) / MOST_TRACES) or 1]


def _assessed(holdout: Holdout) -> dict[str, object]:
    return assessment_metrics(holdout) | {"process": holdout.diagnostics}


def _unseen_name(name: str, searches: Sequence[Search]) -> str:
    """Those that follow from the choice name it."""
    if name not in ("holdout", "vote", "debate", "deep", "learned"):
        return f"{name} baseline"
    numbers = "/".join(str(each.chosen.trial.number) if each.chosen else "-" for each in searches)
    return f"{name}{' baseline' * (name != 'holdout')} for trial {numbers}"
