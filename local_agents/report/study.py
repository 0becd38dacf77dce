"""The page of a study."""

from collections.abc import Iterator

import pandas as pd

from local_agents.backtest.window import bar_starts, elapsed_starts
from local_agents.market.bar_times import days_of
from local_agents.report import sections
from local_agents.report import study_findings as wording
from local_agents.report.blocks import metrics_table
from local_agents.report.charts.study import TrialCharts, learning_chart
from local_agents.report.charts.time import equity_chart, windows_chart
from local_agents.report.findings import estimate_lines
from local_agents.report.html import (
    Aside,
    Block,
    Cards,
    Charts,
    Folded,
    Lead,
    Page,
    Prose,
    Section,
    write_page,
)
from local_agents.tune.importance import Effect
from local_agents.tune.result import Chosen, Holdout, LearnedCoordinator, Search, StudyResult
from local_agents.tune.trial import pareto_front

MOST_TRIALS, _MOST_CURVES = 1000, 40

_BASELINES = (
    "`default` is the desk before tuning, `single` one agent alone and `vote` the analysts' plain vote. "
    "`debate` adds to that a debate on the quick model, and `deep` one on the deep model."
)
_LUCK = (
    "Deflated Sharpe is the probability that the choice is truly better than the best of as many trials with "
    "no skill. The probability of overfitting is how often the best trial on half of the days is below the "
    "median on the rest: 0.5 is chance. Neither decides the verdict."
)


def write_study_page(result: StudyResult) -> None:
    search, holdout, plan = result.search, result.holdout, result.plan
    charts = _trial_charts(search)
    parts = [Section("The search", [*_search(result, charts)])]
    if charts and plan.definition.space and len(search.trials) > 1:
        parts.append(Section("What each setting did", [*_settings(result, charts)]))
    if holdout and charts and search.chosen:
        against = _search_against_holdout(result, search.chosen, holdout, charts)
        parts += [
            Section("Search against holdout", [*against]),
            Section("The holdout against its baselines", [*_holdout(result, holdout)]),
            Section("The desk's process on the holdout", sections.process_blocks(holdout.diagnostics)),
        ]
    if result.coordinator:
        parts.append(Section("The learned coordinator", [*_coordinator(result.coordinator)]))
    unseen = f"holdout {plan.holdout.first} to {plan.holdout.last}" if holdout else "the holdout stays unseen"
    page = Page(
        kind="Study",
        title=f"{plan.name} on {sections.tickers_text(result.provenance)}",
        subtitle=f"{plan.market.interval} bars from {plan.split.search.first}; {unseen}",
        simulated=result.provenance.simulated,
        judgement=result.judgement,
        findings=estimate_lines(holdout.estimates if holdout else None),
        warnings=[*filter(None, [result.notice]), *result.flags],
        sections=parts,
        sources=sections.sources(result.run_id, result.provenance),
    )
    write_page(page, result.report)


def _trial_charts(search: Search) -> TrialCharts | None:
    front = {trial.number for trial in pareto_front(search.trials)}
    drawn = [trial for trial in search.trials if trial.number < MOST_TRIALS or trial.number in front]
    if all(trial.metrics.sharpe is None for trial in drawn):
        return None
    return TrialCharts(drawn, search.chosen.trial if search.chosen else None)


def _search(result: StudyResult, charts: TrialCharts | None) -> Iterator[Block]:
    search, definition = result.search, result.plan.definition
    lines = [f"{wording.search_line(result)}."]
    if search.chosen:
        number = search.chosen.trial.number
        lines.append(f"Trial {number} is chosen: of the Pareto front, the steadiest and then the cheapest.")
    if len(result.searches) > 1:
        lines.append(f"This is fold {result.searches.index(search) + 1} of {len(result.searches)}.")
    if flat := sum(trial.metrics.sharpe is None for trial in search.trials):
        shown = " The charts put them at 0." if charts else ""
        lines.append(f"Trials with no Sharpe ratio, as after staying in cash: {flat:,}.{shown}")
    if len(search.trials) > MOST_TRIALS:
        lines.append(f"The charts have the first {MOST_TRIALS:,} trials and the Pareto front.")
    yield Prose(lines)
    if charts:
        yield Charts([charts.pareto(), charts.tokens()])
    if search.trials:
        yield Aside(f"A feasible trial has {definition.constraints}. {wording.CALMAR_FLOOR}")
        table = wording.trials_table(search, [*definition.space], MOST_TRIALS)
        summary = "Every trial" if len(search.trials) <= MOST_TRIALS else f"The best {MOST_TRIALS:,} trials"
        yield Folded(summary, [Lead(table) if search.chosen else table])


def _settings(result: StudyResult, charts: TrialCharts) -> Iterator[Block]:
    insight, chosen = result.insight, result.search.chosen

    def remark(key: str) -> str:
        parts = [f"chosen: {chosen.trial.params[key]}"] if chosen else []
        if (insight.effects or {}).get(key) is Effect.NONE:
            parts.append("idle")
        if key in insight.importance:
            parts.append(f"importance {insight.importance[key]:.0%}")
        return " · ".join(parts)

    yield Prose(wording.influence_lines(insight))
    yield Charts(
        [charts.setting(key, each, remark(key)) for key, each in result.plan.definition.space.items()]
    )
    yield Aside(
        "Each trial's Sharpe ratio in the search, by the value that it had; a bar is their mean. The trials "
        "differ in other settings too, so a gap between bars is a hint and no test."
    )


def _search_against_holdout(
    result: StudyResult, chosen: Chosen, holdout: Holdout, charts: TrialCharts
) -> Iterator[Block]:
    market = result.plan.market
    days = days_of(market, elapsed_starts(market, bar_starts(market, result.search.split.search))).unique()
    folds = [
        (each.chosen.trial.metrics.sharpe or 0, fold.metrics.sharpe or 0)
        for each, fold in zip(result.searches, holdout.run.folds, strict=True)
        if each.chosen
    ]
    trials = [pd.Series(trial.returns, days) for trial in result.search.trials[:_MOST_CURVES]]
    curves = windows_chart(trials, pd.Series(chosen.trial.returns, days), _returns(holdout))
    yield Charts([charts.shrinkage(folds, holdout.estimates.sharpe_interval), curves])
    name = "search" if len(result.searches) == 1 else "last search"
    yield metrics_table({name: chosen.trial.metrics, "holdout": holdout.run.metrics})
    if len(result.searches) > 1:
        yield Prose(["Walk forward: each fold chose again, from all that lay before it."])
        yield wording.folds_table(result.searches, holdout)
    if luck := wording.luck_lines(result.insight):
        yield Prose(luck)
        yield Aside(_LUCK)


def _holdout(result: StudyResult, holdout: Holdout) -> Iterator[Block]:
    rivals = {name: run.simulation.returns for name, run in holdout.baselines.items()}
    yield Prose([f"{wording.holdout_line(result)}."])
    yield Cards(wording.comparison_answers(holdout))
    yield Charts([equity_chart({"chosen": _returns(holdout)} | rivals)])
    yield Lead(wording.holdout_table(holdout))
    yield Aside(f"{_BASELINES} {sections.METRICS}")


def _returns(holdout: Holdout) -> pd.Series:
    return pd.concat([fold.simulation.returns for fold in holdout.run.folds])


def _coordinator(found: LearnedCoordinator) -> Iterator[Block]:
    yield Prose(wording.learned_lines(found))
    if curve := found.learned.training.curve:
        yield Charts([learning_chart(curve)])
