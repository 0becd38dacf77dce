"""A study from start to verdict: search, choose, then run the holdout once."""

import hashlib
import json
import logging
from contextlib import closing
from functools import partial
from importlib.metadata import version
from statistics import fmean
from time import monotonic

import numpy as np

from local_agents.app.backtest import flag_outcomes
from local_agents.app.exam import warn_of_unfit
from local_agents.app.workspace import Workspace
from local_agents.backtest.doubts import obstacles
from local_agents.backtest.flags import flag_doubts, flag_margin_calls
from local_agents.backtest.overfitting import deflated_sharpe, overfitting_probability
from local_agents.backtest.statistics import excess_over_cash
from local_agents.backtest.verdict import Judgement, Verdict
from local_agents.backtest.window import Window
from local_agents.config import with_values
from local_agents.desk.roster import Roster
from local_agents.llm.model_files.profiles import contamination_warning
from local_agents.llm.pool import ModelPool
from local_agents.report.study import write_study_page
from local_agents.settings import Settings, write_settings
from local_agents.strategies import desk as replay
from local_agents.strategies.legs import joined, process_of
from local_agents.tracking.studies import StudyTracker
from local_agents.tracking.study_log import open_study
from local_agents.tune.cost import Cost, announce, cost_in_words
from local_agents.tune.definition import Params
from local_agents.tune.holdout import Holdout, hold_out
from local_agents.tune.holdout_uses import look_at, look_at_result
from local_agents.tune.importance import Rulings, effects, importance
from local_agents.tune.learned import beside_the_baselines, learn_and_hold_out
from local_agents.tune.plan import StudyPlan
from local_agents.tune.result import Chosen, Insight, LearnedCoordinator, Search, StudyResult, choices_of
from local_agents.tune.search import planned_trials, search
from local_agents.tune.study_desk import StudyDesk
from local_agents.tune.trial import Trial, choose, score_trial

_log = logging.getLogger(__name__)
_SCREENING_SHARE_OF_BUDGET, _HOLDOUT_SHARE_OF_BUDGET = 0.1, 0.2


def run_study(workspace: Workspace, plan: StudyPlan) -> StudyResult:
    with closing(ModelPool(workspace, plan.settings.models)) as panel:
        return _Study(workspace, plan, panel).run()


def estimate_study(workspace: Workspace, plan: StudyPlan) -> Cost:
    with closing(ModelPool(workspace, plan.settings.models)) as panel:
        return announce(workspace, plan, StudyDesk(panel, plan.market))[1]


def hold_out_choices(
    desk: StudyDesk, base: Settings, searches: list[Search], deadline: float | None = None
) -> Holdout:
    first, prior_weights = searches[0], None
    if first.chosen:
        prior_weights = desk.play(first.split.search, first.chosen.settings).simulation.weights.mean()
    return hold_out(desk, base, choices_of(searches), prior_weights, deadline)


class _Study:
    def __init__(self, workspace: Workspace, plan: StudyPlan, panel: ModelPool) -> None:
        self._workspace, self._plan, self._panel = workspace, plan, panel
        self._desk, self._base = StudyDesk(panel, plan.market), panel.pin(plan.settings)
        self._deadline = plan.budget and plan.started + plan.budget
        self._seconds: dict[tuple[int, int], float] = {}
        self._cut_short: set[int] = set()
        self._coverage, self._cost = announce(workspace, plan, self._desk)
        for line in filter(None, (cost_in_words(self._cost), panel.notice)):
            _log.info(line)
        self._provenance = replay.provenance(plan.market, plan.holdout, panel.hashes)
        self._folder = workspace.tuning / f"{plan.name}-{self._identity()}"

    def run(self) -> StudyResult:
        workspace, source = self._workspace, self._provenance
        study = self._folder.name
        with open_study(workspace.mlruns, study, source.short_label, source.tags, self._panel.usage) as log:
            return self._run(StudyTracker(log, workspace, self._plan, self._desk, self._base, source))

    def _run(self, tracker: StudyTracker) -> StudyResult:
        plan, market = self._plan, self._plan.market
        unfit = self._check_models()
        searches = [self._search(tracker, fold) for fold in range(len(plan.splits))]
        if searches[0].trials:  # a later study's holdout may lie in these days
            look_at(self._workspace, market, searches[0].split.search, "search")
        main = next((each for each in reversed(searches) if each.chosen), searches[0])
        holdout = hold_out_choices(self._desk, self._base, searches, self._deadline) if main.chosen else None
        looks = look_at_result(self._workspace, market, holdout.legs) if holdout else None
        insight = self._look_into(main)
        judgement = holdout.judgement if holdout else self._no_choice(main)
        calls = flag_margin_calls(joined(market, holdout.legs)[1]) if holdout else []
        flags = calls + unfit + self._flags(searches, holdout, looks) + self._doubts(holdout)
        learned = self._learn(searches, holdout, flags) if holdout and plan.learn_coordinator else None
        if holdout and learned:
            holdout = beside_the_baselines(holdout, learned)
            tracker.log_learned(learned)
        if holdout:
            tracker.log_holdout(searches, holdout)
        result = StudyResult(
            plan=plan,
            provenance=self._provenance,
            coverage=self._coverage,
            cost=self._cost,
            searches=searches,
            search=main,
            insight=insight,
            holdout=holdout,
            looks=looks,
            judgement=judgement,
            flags=flags,
            usage=self._panel.usage,
            notice=self._panel.notice,
            run_id=tracker.log.run_id,
            report=self._folder / "report.html",
            coordinator=learned,
        )
        tracker.log_ending(result)
        write_study_page(result)
        tracker.log.attach(result.report)
        return result

    def _identity(self) -> str:
        """Covers all that can change a trial. More trials extend a study, so their number is left out.

        It names folders and runs only: no seed comes from it, as the holdout's data is part of it.
        """
        plan = self._plan
        window = {"trials", "settings", "tickers", "first", "last", "sessions", "min_decisions", "holdout"}
        from_files = ("desk.", "analysts.", "coordinator.policy")
        staffing = [key for key in plan.definition.space if key.startswith(from_files)]
        desks = [self._base, *(each for key in staffing for each in plan.candidates(key))]
        parts = [
            plan.name,
            plan.definition.model_dump(mode="json", exclude=window),
            *(part.model_dump(mode="json") for part in (self._base, *plan.splits, self._provenance)),
            *(Roster(each).digest for each in desks),
            version("local-agents"),
            # The hash of the bars does not settle these: a later bar turns a delisting into a gap.
            *obstacles(plan.market, plan.splits[-1].search),
            *(["interest"] if self._base.account.risk_free_rate else []),
        ]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:10]

    def _check_models(self) -> list[str]:
        plan = self._plan
        routed = [each for key in plan.definition.space if "routing." in key for each in plan.candidates(key)]
        seconds = plan.budget and plan.budget * _SCREENING_SHARE_OF_BUDGET
        return warn_of_unfit(self._workspace, self._panel, [self._base, *routed], seconds)

    def _search(self, tracker: StudyTracker, fold: int) -> Search:
        plan, until = self._plan, None
        if plan.budget:  # the folds that are left share what is left
            end = plan.started + plan.budget * (1 - _HOLDOUT_SHARE_OF_BUDGET)
            until = monotonic() + (end - monotonic()) / (len(plan.splits) - fold)
        folder = self._folder / f"fold-{fold + 1}" if len(plan.splits) > 1 else self._folder
        evaluate, on_trial = partial(self._evaluate, fold, until), partial(self._on_trial, tracker, fold)
        trials = search(plan.definition, folder, evaluate, on_trial, plan.allows)
        chosen = None
        if best := choose(trials):
            chosen = Chosen(best, with_values(self._base, best.params), folder / "best.toml")
            write_settings(chosen.settings, chosen.config)
        found = Search(plan.splits[fold], trials, chosen, fold in self._cut_short)
        tracker.log_search(fold, found)
        return found

    def _evaluate(self, fold: int, until: float | None, number: int, params: Params) -> Trial | None:
        plan, started = self._plan, monotonic()
        try:
            settings, seconds = with_values(self._base, params), until and until - started
            leg = self._desk.play(plan.splits[fold].search, settings, seconds=seconds)
        except TimeoutError:
            _log.info(f"The budget stops the search in trial {number}")
            self._cut_short.add(fold)
            return None
        self._seconds[fold, number] = monotonic() - started
        year = plan.market.periods_per_year
        return score_trial(number, params, leg.decisions, leg.simulation, plan.definition, year)

    def _on_trial(self, tracker: StudyTracker, fold: int, trial: Trial) -> None:
        tracker.log_trial(fold, trial)
        each = planned_trials(self._plan.definition)
        done, planned = fold * each + trial.number, each * len(self._plan.splits)
        sharpe = "undefined" if trial.metrics.sharpe is None else f"{trial.metrics.sharpe:.2f}"
        line = f"[{done + 1}/{planned}] trial {trial.number}: {trial.state}, Sharpe {sharpe}"
        if (seconds := self._seconds.get((fold, trial.number))) is None:
            _log.info(f"{line} (from an earlier run)")
            return
        # Trials get cheaper as the cache fills, so the latest say most. The holdout counts as one more.
        left = fmean(list(self._seconds.values())[-3:]) * (planned - done)
        _log.info(f"{line}; {seconds:.0f} s, about {left / 60:.1f} min left at this pace")

    def _learn(self, searches: list[Search], holdout: Holdout, flags: list[str]) -> LearnedCoordinator | None:
        try:
            found = learn_and_hold_out(self._desk, searches, holdout, self._deadline)
        except TimeoutError:
            flags.append("The budget stopped the coordinator's training. Run it again to go on.")
            return None
        flags += filter(None, [found.learned.warning])
        return found

    def _look_into(self, found: Search) -> Insight:
        definition, window = self._plan.definition, found.split.search
        year = (self._plan.market.days_per_year, self._base.account.risk_free_rate)
        returns = excess_over_cash(np.array([trial.returns for trial in found.trials]).T, *year)
        shares, pbo = importance(definition, found.trials), overfitting_probability(returns)
        if found.chosen is None:
            return Insight(shares, pbo)

        def rule(params: Params) -> Rulings | None:
            allowed = self._plan.allows(params)
            return self._desk.rulings(window, with_values(self._base, params)) if allowed else None

        best = found.chosen.trial
        deflated = deflated_sharpe(returns[:, best.number], returns)
        process = process_of(self._plan.market, [self._desk.play(window, found.chosen.settings)])
        return Insight(shares, pbo, deflated, process, effects(definition, best.params, rule))

    def _no_choice(self, found: Search) -> Judgement:
        reason = (
            f"No trial is feasible: none has {self._plan.definition.constraints}. Add tickers, widen the "
            "window or ease the constraints."
            if found.trials
            else "No trial finished, so nothing was chosen."
        )
        return Judgement(verdict=Verdict.TOO_LITTLE_DATA, reason=reason, alpha_p=None, twin_p=None)

    def _doubts(self, holdout: Holdout | None) -> list[str]:
        """A holdout that was not run stays unseen here too."""
        market, search = self._plan.market, self._plan.split.search
        runs = [replay.replay_buy_and_hold(market, search, self._base)]
        if holdout:
            runs += [*(leg.simulation for leg in holdout.legs), *holdout.simulations.values()]
        window = Window(first=search.first, last=self._plan.holdout.last) if holdout else search
        return flag_doubts(market, window, runs, reads_text=True)

    def _flags(self, searches: list[Search], holdout: Holdout | None, looks: int | None) -> list[str]:
        plan, flags = self._plan, []
        if self._cut_short:
            done, planned = sum(len(each.trials) for each in searches), self._cost.trials
            flags.append(
                f"The budget stopped the search at {done} of {planned} trials. Run it again to go on."
            )
        if holdout is None:
            return flags
        if holdout.skipped:
            flags.append(f"The budget left no time for these baselines: {', '.join(holdout.skipped)}.")
        flags += [
            f"No trial {'was feasible' if each.trials else 'finished'} for fold {fold}, so it stays in cash."
            for fold, each in enumerate(searches, start=1)
            if not each.chosen
        ]
        if looks and looks > 1:
            flags.append(f"This workspace has looked at these days {looks} times, so they are no clean test.")
        if not plan.market.simulated and (
            risk := contamination_warning(self._base.models, plan.holdout.first)
        ):
            flags.append(risk)
        return flags + flag_outcomes(holdout.run.outcomes)
