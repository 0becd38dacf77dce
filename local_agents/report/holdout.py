"""The sections of a study's report on the days that its search never saw."""

from collections.abc import Iterator, Sequence

import pandas as pd

from local_agents.backtest.statistics import Answer, ConfidenceInterval, SharpeComparison
from local_agents.backtest.window import bar_starts, elapsed_starts
from local_agents.desk.roles import label
from local_agents.market.bar_times import days_of
from local_agents.report.blocks import Aside, Block, Charts, Prose, Section, Table
from local_agents.report.charts.drawing import Chart
from local_agents.report.charts.study import TrialCharts, learning_chart
from local_agents.report.charts.time import equity_chart, windows_chart
from local_agents.report.diagnostics import diagnostics_blocks
from local_agents.report.performance import (
    METRIC_HEADINGS,
    METRICS_EXPLAINED,
    assessment_blocks,
    estimate_lines,
    interval_text,
    metric_cells,
    metrics_table,
)
from local_agents.tune.comparisons import HORIZON
from local_agents.tune.power import power_in_words
from local_agents.tune.result import Holdout, LearnedCoordinator, Search, StudyResult
from local_agents.tune.trial import Trial

_MOST_CURVES = 40
_BASELINES = (
    "`default` is the desk before tuning, `single` one agent alone and `vote` the analysts' plain vote, with "
    "no debate, trader or review. `debate` is the choice with a debate on the quick model, and `deep` with "
    "one on the deep model. The rest are price rules that use no model."
)
_TESTS = (
    "Beta is how far the desk moved with buy-and-hold, and alpha is the return that beta does not explain. "
    "The second test asks whether timing added anything to the desk's average holdings. A p-value is the "
    "chance of doing as well by luck. The lean is the desk's view of a stock, from 0 (down) to 1 (up)."
)
_THINGS = {"deep": "deep model"}
_COMPARISONS = (
    "Each row is the chosen desk with one thing, less the same desk without it, on the same days. IC is the "
    f"rank correlation of the lean with the next {HORIZON} bars' return across tickers, and needs three of "
    "them. Without debate the analysts' vote still goes to the trader and the review, unlike the vote "
    "baseline. The deep model takes the debate from the quick one. Intervals are 90%: one in ten excludes 0 "
    "by chance."
)
_ANSWERS = {
    Answer.YES: "Yes",
    Answer.NO: "No, it did worse",
    Answer.NO_EVIDENCE: "No evidence that it did",
    Answer.TOO_LITTLE_DATA: "Too little data to tell",
}


def holdout_sections(result: StudyResult, holdout: Holdout) -> Iterator[Section]:
    tests = [result.judgement.reason, *estimate_lines(holdout.estimates), power_in_words(result.power)]
    yield Section("The holdout against its baselines", [*_against_baselines(result, holdout)])
    yield Section("The tests behind the verdict", [Prose(tests), Aside(_TESTS)])
    if comparisons := [*_comparisons(holdout)]:
        yield Section("What each part bought", comparisons)


def sections_after_the_search(
    result: StudyResult, holdout: Holdout, charts: TrialCharts | None
) -> Iterator[Section]:
    if chosen := result.search.chosen:
        yield Section("Search against holdout", [*_against_search(result, chosen.trial, holdout, charts)])
    yield Section(
        "Diagnostics on the holdout", [*diagnostics_blocks(holdout.diagnostics, roles_page_only=True)]
    )
    if result.coordinator:
        yield Section("The learned coordinator", [*_coordinator(result.coordinator)])


def _against_search(
    result: StudyResult, chosen: Trial, holdout: Holdout, charts: TrialCharts | None
) -> Iterator[Block]:
    folds = [
        (each.chosen.trial.metrics.sharpe or 0, fold.metrics.sharpe or 0)
        for each, fold in zip(result.searches, holdout.run.folds, strict=True)
        if each.chosen
    ]
    if charts:
        interval = holdout.estimates.sharpe_interval
        yield Charts(lambda: [charts.shrinkage(folds, interval), _curves(result, chosen, holdout)])
    name = "search" if len(result.searches) == 1 else "last search"
    yield metrics_table({name: chosen.metrics, "holdout": holdout.run.metrics}, page_only=True)
    if len(result.searches) > 1:
        yield _folds_table(result.searches, holdout)


def _curves(result: StudyResult, chosen: Trial, holdout: Holdout) -> Chart:
    market = result.plan.market
    days = days_of(market, elapsed_starts(market, bar_starts(market, result.search.split.search))).unique()
    trials = [pd.Series(trial.returns, days) for trial in result.search.trials[:_MOST_CURVES]]
    return windows_chart(trials, pd.Series(chosen.returns, days), holdout.run.simulation.returns)


def _folds_table(searches: Sequence[Search], holdout: Holdout) -> Table:
    rows = []
    for fold, (search, run) in enumerate(zip(searches, holdout.run.folds, strict=True), start=1):
        days, chosen = (search.split.search.last, run.window.first, run.window.last), search.chosen
        choice = (chosen.trial.number, chosen.trial.metrics.sharpe) if chosen else (None, None)
        rows.append([fold, *days, *choice, run.metrics.sharpe, run.metrics.cr])
    dates = ("search\nto", "unseen\nfrom", "unseen\nto")
    headings = ("fold", *dates, "chosen\ntrial", "search\nSharpe", "unseen\nSharpe", "unseen\nCR %")
    return Table(headings, rows, "Walk forward: each fold chose again, from all that lay before it.")


def _against_baselines(result: StudyResult, holdout: Holdout) -> Iterator[Block]:
    window, runs = result.plan.holdout, {"chosen": holdout.run} | holdout.baselines
    uses = f"Uses of these days so far: {result.holdout_uses}."
    yield Prose([f"Holdout, {window.first} to {window.last}, unseen by the search. {uses}"])
    yield Charts(lambda: [equity_chart(runs, holdout.benchmark)])
    rows = [[name, *metric_cells(run.metrics), run.nominal_tokens] for name, run in runs.items()]
    yield Table(("", *METRIC_HEADINGS, "tokens"), rows, lead=True)
    yield Aside(f"{_BASELINES} {METRICS_EXPLAINED}")
    yield from assessment_blocks(holdout)


def _comparisons(holdout: Holdout) -> Iterator[Block]:
    rows = [
        [
            _THINGS.get(name) or label(name),
            *(found.ic.mean, _span(found.ic.interval)),
            *(found.sharpe.lead, _span(found.sharpe.interval)),
            *(found.tokens, 100 * found.tokens / max(found.tokens_without, 1)),
        ]
        for name, found in holdout.comparisons.items()
        if found
    ]
    if rows:
        headings = ("effect of", "IC", "interval", "Sharpe", "interval", "tokens", "tokens %")
        yield Table(headings, rows, _COMPARISONS)


def _span(interval: ConfidenceInterval | None) -> str:
    return "{:.2f} to {:.2f}".format(*interval) if interval else "-"


def _coordinator(found: LearnedCoordinator) -> Iterator[Block]:
    training, learning = found.learned.training, found.learned.settings.learning
    weights = ", ".join(f"{label(role)} x{factor:.2g}" for role, factor in training.emphasis.items())
    yield Prose(
        [
            f"The coordinator learned from {training.decisions:,} decisions. "
            f"Analysts' weights: {weights or 'unchanged'}.",
            f"Did it beat the chosen settings? {_answer(found.comparison)}.",
            f"{learning.reward.capitalize()} less {learning.token_price:g} for each 1,000 tokens a decision: "
            f"{found.net:.2f} learned, {found.fixed_net:.2f} chosen.",
        ]
    )
    if training.curve:
        yield Charts(lambda: [learning_chart(training.curve)])


def _answer(comparison: SharpeComparison) -> str:
    lead = f"Sharpe differs by {comparison.lead:+.2f}{interval_text(comparison.interval)}"
    return f"{_ANSWERS[comparison.answer]}: {lead}"
