"""A study from start to verdict: search, choose, then run the holdout once."""

import hashlib
import json
import logging
import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from time import monotonic
from typing import Protocol

import numpy as np

from local_agents.backtest.flags import (
    flag_doubts,
    flag_margin_calls,
    flag_outcomes,
    flag_survivors,
    obstacles,
)
from local_agents.backtest.overfitting import deflated_sharpe, overfitting_probability
from local_agents.backtest.provenance import Provenance
from local_agents.backtest.run import Backtest
from local_agents.backtest.statistics import excess_over_cash
from local_agents.backtest.verdict import Judgement, Verdict
from local_agents.backtest.window import Window
from local_agents.config import with_values
from local_agents.desk.roster import Roster
from local_agents.desk.runner import DeskRunner
from local_agents.llm.model_files.profiles import contamination_warning
from local_agents.progress.reporting import bounded, under_way
from local_agents.settings import Settings, write_settings
from local_agents.strategies.baselines import BUY_AND_HOLD
from local_agents.strategies.diagnostics import diagnose_desk
from local_agents.strategies.memory_probe import MemoryProbe, probe_memory
from local_agents.strategies.named import NamedStrategy
from local_agents.strategies.ranked import is_universe
from local_agents.strategies.screen import screen_digest
from local_agents.tune.backtester import Backtester
from local_agents.tune.cost import announce, power_of_study, size_of
from local_agents.tune.definition import Params
from local_agents.tune.holdout import beside_the_baselines, hold_out, learn_and_hold_out
from local_agents.tune.holdout_uses import HoldoutUses
from local_agents.tune.importance import Rulings, effects, importance
from local_agents.tune.plan import StudyPlan
from local_agents.tune.result import Chosen, Holdout, Insight, LearnedCoordinator, Search, StudyResult
from local_agents.tune.search import planned_trials, search
from local_agents.tune.time_left import StudyProgress
from local_agents.tune.trial import Trial, choose, score_trial

_log = logging.getLogger(__name__)
_HOLDOUT_SHARE_OF_BUDGET = (0.2, 0.5)  # at least and at most; between them, its share of the days
_GRACE_SECONDS = 5  # past its budget, a study still looks into a search whose calls are cached


class Observer(Protocol):
    """Hears of a study's progress, also of the trials that an earlier command stored."""

    def on_trial(self, fold: int, trial: Trial) -> None: ...

    def on_search(self, fold: int, found: Search) -> None: ...


class Study:
    """`base` is the plan's settings with the models named, and `provenance` reaches to the holdout's end."""

    def __init__(
        self, plan: StudyPlan, desk: DeskRunner, studies: Path, seconds_a_call: float | None
    ) -> None:
        self.plan, self.backtester = plan, Backtester(desk, plan.market)
        self.base = plan.settings.with_models(desk.pool.settings)
        self.coverage, self.cost = announce(plan, self.backtester, seconds_a_call)
        self.power = power_of_study(plan, self.backtester)
        self.provenance = Provenance.of(plan.market, plan.holdout, desk.pool.digests)
        self.folder = studies / f"{plan.name}-{self._identity()}"
        self._deadline = plan.budget and plan.started + plan.budget
        share = 1 - float(np.clip(plan.definition.holdout, *_HOLDOUT_SHARE_OF_BUDGET))
        self._search_ends = plan.budget and plan.started + plan.budget * share
        self._computed: set[tuple[int, int]] = set()  # folds and numbers
        self._progress = StudyProgress(size_of(plan, self.backtester), self._search_ends)

    def run(self, observer: Observer, uses: HoldoutUses, warnings: list[str], run_id: str) -> StudyResult:
        """`warnings` are those that the caller has of the models, and `run_id` is its name for this run."""
        with under_way(self._progress, self._deadline):
            return self._run(observer, uses, warnings, run_id)

    def _run(self, observer: Observer, uses: HoldoutUses, warnings: list[str], run_id: str) -> StudyResult:
        plan, market, pool = self.plan, self.plan.market, self.backtester.desk.pool
        searches = [self._search(observer, fold) for fold in range(len(plan.splits))]
        if searches[0].trials:  # a later study's holdout may lie in these days
            uses.add(market, searches[0].split.search, "search")
        main = next((each for each in reversed(searches) if each.chosen), searches[0])
        for each in searches:
            if each.chosen:
                uses.add_choice(market, each.split.search, each.chosen.settings, plan.definition.space)
        insight = self._look_into(main)
        holdout = self._hold_out(searches) if main.chosen else None
        self._progress.count_desks(0, 0)  # none is left, however it ended
        used = (
            uses.add_backtest(market, holdout.run, holdout.spec.settings_by_fold(self.base))
            if holdout
            else None
        )
        calls = flag_margin_calls(holdout.run.simulation) if holdout else []
        flags = calls + warnings + self._flags(searches, holdout, used) + self._doubts(holdout)
        learned = self._learn(searches, holdout, flags) if holdout and plan.learn_coordinator else None
        memory = self._probe(flags) if holdout and not market.simulated else None
        simulation = uses.store.simulation() if market.simulated else None
        return StudyResult(
            plan=plan,
            provenance=self.provenance,
            coverage=self.coverage,
            cost=self.cost,
            power=self.power,
            simulation=simulation and simulation[0],
            searches=searches,
            search=main,
            insight=insight,
            holdout=beside_the_baselines(holdout, learned) if holdout and learned else holdout,
            holdout_uses=used,
            judgement=holdout.judgement if holdout else self._no_holdout(main),
            flags=flags,
            usage=pool.usage,
            notice=pool.notice,
            run_id=run_id,
            report=self.folder / "report.html",
            coordinator=learned,
            memory=memory,
        )

    def _hold_out(self, searches: list[Search]) -> Holdout | None:
        """Half a holdout is never shown, so it uses up none of its days. Its calls stay in the cache."""
        try:
            return hold_out(
                self.backtester,
                self.base,
                searches,
                self._deadline,
                self.plan.benchmark,
                self._progress.count_desks,
            )
        except TimeoutError:
            _log.info("The budget stops the holdout")
            return None

    def _probe(self, flags: list[str]) -> MemoryProbe | None:
        try:
            found = probe_memory(
                self.backtester.desk, self.plan.market, self.plan.holdout, self.base, self._deadline
            )
        except TimeoutError:
            flags.append("The budget left no time to probe what the models remember. Run it again to go on.")
            return None
        flags.append(" ".join(found.lines()))
        return found

    def _identity(self) -> str:
        """Covers all that can change a trial. More trials extend a study, so their number is left out.

        It names folders and runs only: no seed comes from it, as the holdout's data is part of it.
        """
        plan = self.plan
        window = {"trials", "settings", "tickers", "first", "last", "sessions", "min_decisions", "holdout"}
        window |= {"universe", "simulated", "target_ic", "holdout_decisions"}
        from_files = ("desk.", "analysts.", "coordinator.policy")
        of_roster = [key for key in plan.definition.space if key.startswith(from_files)]
        desks = [self.base, *(each for key in of_roster for each in plan.candidates(key))]
        parts = [
            plan.name,
            plan.definition.model_dump(mode="json", exclude=window),
            self.base.that_affect_results(),
            *(part.model_dump(mode="json") for part in (*plan.splits, self.provenance)),
            *(Roster(each).digest for each in desks),
            *(screen_digest(each.portfolio) for each in (self.base, *plan.candidates("portfolio.screen"))),
            version("local-agents"),
            # The hash of the bars does not settle these: a later bar turns a delisting into a gap.
            *obstacles(plan.market, plan.splits[-1].search),
        ]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:10]

    def _search(self, observer: Observer, fold: int) -> Search:
        plan, until = self.plan, None
        if end := self._search_ends:  # the folds that are left share what is left
            until = monotonic() + (end - monotonic()) / (len(plan.splits) - fold)
        folder = self.folder / f"fold-{fold + 1}" if len(plan.splits) > 1 else self.folder
        run_trial, on_trial = partial(self._run_trial, fold, until), partial(self._on_trial, observer, fold)
        found = search_fold(plan, self.base, fold, folder, run_trial, on_trial)
        observer.on_search(fold, found)
        return found

    def _run_trial(self, fold: int, until: float | None, number: int, settings: Settings) -> Backtest | None:
        self._progress.begin_step()
        try:
            run = self.backtester.run(self.plan.splits[fold].search, settings, deadline=until)
        except TimeoutError:
            _log.info(f"The budget stops the search in trial {number}")
            return None
        self._computed.add((fold, number))
        return run

    def _on_trial(self, observer: Observer, fold: int, trial: Trial) -> None:
        observer.on_trial(fold, trial)
        each = planned_trials(self.plan.definition)
        done, planned = fold * each + trial.number, each * len(self.plan.splits)
        sharpe = "undefined" if trial.metrics.sharpe is None else f"{trial.metrics.sharpe:.2f}"
        line = f"[{done + 1}/{planned}] trial {trial.number}: {trial.state}, Sharpe {sharpe}"
        self._progress.count_trial(seconds := trial.wall_time and trial.wall_time.seconds)
        if (fold, trial.number) not in self._computed:
            _log.info(f"{line} (from an earlier run)")
            return
        left = bounded(self._progress.time_left(), None, (self._deadline or math.inf) - monotonic())
        _log.info(f"{line}; {seconds:.0f} s" + (f", {left}" if left else ""))

    def _learn(self, searches: list[Search], holdout: Holdout, flags: list[str]) -> LearnedCoordinator | None:
        try:
            found = learn_and_hold_out(self.backtester, searches, holdout, self._deadline)
        except TimeoutError:
            flags.append("The budget stopped the coordinator's training. Run it again to go on.")
            return None
        flags += filter(None, [found.learned.warning])
        return found

    def _look_into(self, found: Search) -> Insight:
        definition, window = self.plan.definition, found.split.search
        year = (self.plan.market.days_per_year, self.base.account.risk_free_rate)
        returns = excess_over_cash(np.array([trial.returns for trial in found.trials]).T, *year)
        shares, pbo = importance(definition, found.trials), overfitting_probability(returns)
        if found.chosen is None:
            return Insight(shares, pbo)

        until = self._search_ends and max(self._search_ends, monotonic() + _GRACE_SECONDS)

        def rule(params: Params) -> Rulings | None:
            if until and monotonic() > until:
                raise TimeoutError
            allowed = self.plan.allows(params)
            return self.backtester.rulings(window, with_values(self.base, params)) if allowed else None

        best = found.chosen.trial
        deflated = deflated_sharpe(returns[:, best.number], returns)
        settings, diagnostics, changed = found.chosen.settings, None, None
        with suppress(TimeoutError):
            run = self.backtester.run(window, settings, deadline=until)
            diagnostics = diagnose_desk(self.plan.market, run, [settings])
            changed = effects(definition, best.params, rule)
        return Insight(shares, pbo, deflated, diagnostics, changed)

    def _no_holdout(self, found: Search) -> Judgement:
        if found.chosen:
            reason = (
                "The budget ran out before the holdout was finished, so it shows no figures and counts as no "
                "look. Run the same command to go on from where it stopped."
            )
        elif found.trials:
            reason = (
                f"No trial is feasible: none has {self.plan.definition.constraints}. Add tickers, widen the "
                "window or ease the constraints."
            )
        else:
            reason = "No trial finished, so nothing was chosen."
        return Judgement(verdict=Verdict.TOO_LITTLE_DATA, reason=reason, alpha_p=None, twin_p=None)

    def _doubts(self, holdout: Holdout | None) -> list[str]:
        """A holdout that was not run stays unseen here too."""
        market, search = self.plan.market, self.plan.split.search
        runs = [NamedStrategy(strategy=BUY_AND_HOLD).backtest(market, search, self.base)]
        if holdout:
            runs += [holdout.run, *holdout.baselines.values()]
        window = Window(first=search.first, last=self.plan.holdout.last) if holdout else search
        is_ranked = any(is_universe(market, each) for each in self.plan.candidates("portfolio.method"))
        survivors = flag_survivors(market, window) if is_ranked else []
        return flag_doubts(market, window, runs, reads_text=True) + survivors

    def _flags(self, searches: list[Search], holdout: Holdout | None, uses: int | None) -> list[str]:
        plan, flags = self.plan, []
        if any(each.cut_short for each in searches):
            done, planned = sum(len(each.trials) for each in searches), self.cost.trials
            flags.append(
                f"The budget stopped the search at {done} of {planned} trials. Run it again to go on."
            )
        if holdout is None:
            return flags
        if holdout.skipped:
            flags.append(
                f"The budget left no time for these baselines and comparisons: {', '.join(holdout.skipped)}. "
                "Run it again to go on."
            )
        flags += [
            f"No trial {'was feasible' if each.trials else 'finished'} for fold {fold}, so it stays in cash."
            for fold, each in enumerate(searches, start=1)
            if not each.chosen
        ]
        if uses and uses > 1:
            flags.append(f"This workspace has used these days {uses} times, so they are no clean test.")
        if not plan.market.simulated and (
            risk := contamination_warning(self.base.models, plan.holdout.first)
        ):
            flags.append(risk)
        return flags + flag_outcomes(holdout.run.outcomes, is_ranked=holdout.run.is_ranked)


def search_fold(
    plan: StudyPlan,
    base: Settings,
    fold: int,
    folder: Path,
    run_trial: Callable[[int, Settings], Backtest | None],
    on_trial: Callable[[Trial], None],
) -> Search:
    """Resumes the search in `folder`, and writes its choice there. `run_trial` gives None to cut it short."""
    cut_short = False

    def evaluate(number: int, params: Params) -> Trial | None:
        nonlocal cut_short
        run = run_trial(number, with_values(base, params))
        cut_short = run is None
        return (
            score_trial(number, params, run, plan.definition, plan.market.periods_per_year) if run else None
        )

    trials, chosen = search(plan.definition, folder, evaluate, on_trial, plan.allows), None
    if best := choose(trials):
        chosen = Chosen(best, with_values(base, best.params), folder / "best.toml")
        write_settings(chosen.settings, chosen.config)
    return Search(plan.splits[fold], trials, chosen, cut_short)
