"""What a study, its trials, its holdout and its baselines each hold in MLflow."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from local_agents.app.workspace import Workspace
from local_agents.backtest.provenance import Provenance
from local_agents.backtest.result import Simulation
from local_agents.backtest.window import Window
from local_agents.config import with_values
from local_agents.desk.desk import Mode
from local_agents.settings import Settings
from local_agents.strategies import desk as replay
from local_agents.strategies.legs import HoldoutRun, joined
from local_agents.tracking.decision_spans import decision_span
from local_agents.tracking.manifest import Play, RunManifest, Study, digest
from local_agents.tracking.runs import equity_curve, numbers_in, run_figures, run_params, verdict_tags
from local_agents.tracking.store import Entry
from local_agents.tracking.study_log import StudyLog
from local_agents.tracking.traces import Span
from local_agents.tune.holdout import Holdout
from local_agents.tune.plan import StudyPlan
from local_agents.tune.result import LearnedCoordinator, Search, StudyResult, choices_of
from local_agents.tune.study_desk import StudyDesk
from local_agents.tune.trial import Trial, pareto_front

MOST_TRACES = 12
_KEPT_BY_A_TRIAL = ("entries", "turnover", "exposure", "nominal_tokens", "outcomes")


class StudyTracker:
    """`base` is the plan's settings with the models named, and `provenance` reaches to the holdout's end."""

    def __init__(
        self,
        log: StudyLog,
        workspace: Workspace,
        plan: StudyPlan,
        desk: StudyDesk,
        base: Settings,
        provenance: Provenance,
    ) -> None:
        self.log, self._workspace, self._plan, self._desk = log, workspace, plan, desk
        self._base, self._provenance = base, provenance
        self._searched = [
            replay.provenance(plan.market, each.search, provenance.weights) for each in plan.splits
        ]
        last = plan.splits[-1].search
        params = run_params(Mode.DESK, provenance, last, base)
        params |= {key: list(choices) for key, choices in plan.definition.space.items()}
        params |= {"holdout.from": plan.holdout.first, "holdout.to": plan.holdout.last}
        params["seed"] = plan.definition.seed
        datasets = [self._searched[-1].dataset(last, "search"), provenance.dataset(plan.holdout, "holdout")]
        tags = {"cluster": workspace.cluster} if workspace.cluster else {}
        log.log(Entry(params=params, tags=tags, datasets=datasets))

    def log_trial(self, fold: int, trial: Trial) -> None:
        def describe() -> Entry:
            window, settings = self._plan.splits[fold].search, with_values(self._base, trial.params)
            task, figures = Play(strategy=Mode.DESK), trial_figures(trial)
            entry = self._entry(
                task, window, settings, self._searched[fold], figures, trial.returns, "search"
            )
            tags = {"kind": "trial", "fold": fold + 1, "trial": trial.number, "state": trial.state}
            return replace(
                entry,
                metrics={**entry.metrics, "steadiness": trial.steadiness, "calmar_objective": trial.calmar},
                tags=tags | {"chosen": "false", "pareto": "false"},
            )

        self.log.add_child(name := self._trial_name(fold, trial), name, describe)

    def log_search(self, fold: int, found: Search) -> None:
        chosen = [found.chosen.trial] if found.chosen else []
        for tag, trials in (("pareto", pareto_front(found.trials)), ("chosen", chosen)):
            names = [self._trial_name(fold, each) for each in trials]
            self.log.mark(tag, {"kind": "trial", "fold": str(fold + 1)}, names)

    def log_holdout(self, searches: Sequence[Search], holdout: Holdout) -> None:
        """An extended study may choose again. The runs of its earlier choice stay, as not `current`."""
        own = Play(strategy=Mode.DESK, parts=tuple(choices_of(searches)))
        extra = dict(holdout.estimates) | {"process": holdout.process}
        simulation = joined(self._plan.market, holdout.legs)[1]
        entry = self._unseen(own, holdout.run, simulation, extra)
        entries = {"holdout": replace(entry, tags={"kind": "holdout", "verdict": holdout.judgement.verdict})}
        for name, simulation in holdout.simulations.items():
            parts, strategy = holdout.rivals.get(name, ((), name))
            entry = self._unseen(
                Play(strategy=strategy, parts=tuple(parts)), holdout.baselines[name], simulation
            )
            entries[name] = replace(entry, tags={"kind": "baseline", "baseline": name})
        keys = []
        for name, entry in entries.items():
            title = _unseen_name(name, searches)
            keys.append(f"{title} {digest(entry.metrics)[:12]}")
            self.log.add_child(keys[-1], title, partial(replace, entry))
        for kind in ("holdout", "baseline"):
            self.log.mark("current", {"kind": kind}, keys)

    def log_learned(self, found: LearnedCoordinator) -> None:
        learned, training = found.learned, found.learned.training
        extra = {"beats_fixed": found.comparison, "net": found.net, "fixed_net": found.fixed_net}
        extra |= {"decisions": training.decisions, "gain": training.gain}
        task = Play(strategy=Mode.DESK, parts=tuple(found.choices))
        entry = self._unseen(task, found.run, found.simulation, extra)
        curves = {
            "curve.fitted": {point.decisions: point.fitted for point in training.curve},
            "curve.later": {point.decisions: point.later for point in training.curve},
        }
        entry = replace(entry, curves={**entry.curves, **curves}, tags={"kind": "coordinator"})
        self.log.add_coordinator(learned.policy, entry)

    def log_ending(self, result: StudyResult) -> None:
        searches, main, holdout = result.searches, result.search, result.holdout
        plan, cash = self._plan, self._base.account.cash
        figures = vars(result.insight) | {"trials": len(main.trials), "looks": result.looks}
        curves, tags = {}, verdict_tags(result.judgement, result.flags)
        if main.chosen and holdout:
            best, unseen = main.chosen.trial, joined(plan.market, holdout.legs)
            figures |= trial_figures(best)
            findings = {"process": holdout.process, "beats_vote": holdout.comparisons}
            figures["holdout"] = run_figures(*unseen) | dict(holdout.estimates) | findings
            curves["equity"] = equity_curve(best.returns, cash)
            curves["holdout.equity"] = equity_curve(unseen[1].daily_returns, cash)
            tags["choice"] = " ".join(f"{key}={value}" for key, value in best.params.items())
            self.log.attach(main.chosen.config)
            name = self._trial_name(searches.index(main), best)
            self.log.trace(name, partial(self._spans, main.split.search, main.chosen.settings))
        counts = tuple(len(each.trials) for each in searches)
        task = Study(definition=plan.definition, splits=tuple(plan.splits), trials=counts)
        repeatable = study_figures(searches, holdout)
        manifest = RunManifest.of(
            self._workspace, task, plan.holdout, self._base, self._provenance, repeatable
        )
        self.log.log(Entry(metrics=numbers_in(figures), curves=curves, tags=tags, manifest=manifest.text))

    def _spans(self, window: Window, settings: Settings) -> list[Span]:
        views = sorted(self._desk.views(window, settings), key=lambda view: (view.ticker, view.at))
        spread = views[:: math.ceil(len(views) / MOST_TRACES)]
        return [*map(decision_span, self._desk.panel.recollect(spread, settings))]

    def _trial_name(self, fold: int, trial: Trial) -> str:
        return f"fold {fold + 1} " * (len(self._plan.splits) > 1) + f"trial {trial.number}"

    def _unseen(
        self, task: Play, run: HoldoutRun, simulation: Simulation, extra: Mapping[str, object] | None = None
    ) -> Entry:
        """The parameters of a walk forward are those of its last choice."""
        settings = next((each for _, each in reversed(task.parts) if each), self._base)
        source = self._provenance if task.parts else self._provenance.model_copy(update={"weights": {}})
        figures = run_figures((), simulation) | {
            "outcomes": run.outcomes,
            "nominal_tokens": run.nominal_tokens,
        }
        entry = self._entry(
            task, self._plan.holdout, settings, source, figures, simulation.daily_returns, "holdout"
        )
        return replace(entry, metrics={**entry.metrics, **numbers_in(extra or {})})

    def _entry(
        self,
        task: Play,
        window: Window,
        settings: Settings,
        source: Provenance,
        figures: Mapping[str, object],
        returns: Sequence[float],
        context: str,
    ) -> Entry:
        return Entry(
            params=run_params(task.strategy, source, window, settings),
            metrics=numbers_in(figures),
            curves={"equity": equity_curve(returns, settings.account.cash)},
            datasets=[source.dataset(window, context)],
            manifest=RunManifest.of(self._workspace, task, window, settings, source, figures).text,
        )


def trial_figures(trial: Trial) -> dict[str, object]:
    return dict(trial.metrics) | {name: getattr(trial, name) for name in _KEPT_BY_A_TRIAL}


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


def _unseen_name(name: str, searches: Sequence[Search]) -> str:
    """Those that follow from the choice name it."""
    if name not in ("holdout", "vote", "debate", "deep", "learned"):
        return f"{name} baseline"
    numbers = "/".join(str(each.chosen.trial.number) if each.chosen else "-" for each in searches)
    return f"{name}{' baseline' * (name != 'holdout')} for trial {numbers}"
