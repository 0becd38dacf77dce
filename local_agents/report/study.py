"""The report of a study, with its sections on the search. It opens with answer.py and holdout.py."""

from collections.abc import Iterator, Sequence

from local_agents.backtest.metrics import DRAWDOWN_FLOOR_PERCENT
from local_agents.report.answer import study_answer
from local_agents.report.blocks import Aside, Block, Charts, Folded, Prose, Report, Section, Source, Table
from local_agents.report.charts.study import TrialCharts
from local_agents.report.diagnostics import lean_lines
from local_agents.report.holdout import holdout_sections, sections_after_the_search
from local_agents.report.provenance import run_sources, tickers_text
from local_agents.report.terminal import usage_line
from local_agents.tune.result import Insight, Search, StudyResult
from local_agents.tune.trial import Trial, TrialState

MOST_TRIALS = 1000

_LEADING_TRIALS, _LEADING_SETTINGS, _MOST_IMPORTANT = 6, 8, 3
_LUCK = (
    "Deflated Sharpe is the probability that the choice is truly better than the best of as many trials with "
    "no skill. The probability of overfitting is how often the best trial on half of the days is below the "
    "median on the rest: 0.5 is chance. Neither decides the verdict."
)
_TERMS = (
    "A trial is one backtest over the search's days, with one set of settings. Sharpe is the return for each "
    "unit of volatility, and Calmar the annual return over the maximum drawdown. The Pareto front holds the "
    "trials that no other beats on both. Tokens are the pieces of text that the models read and write, and "
    "so a measure of their time."
)


def study_report(result: StudyResult) -> Report:
    search, holdout, plan, charts = result.search, result.holdout, result.plan, _trial_charts(result.search)
    sections = [Section("The search", [*_search(result, charts), *_luck(result.insight)])]
    if settings := [*_settings(result, charts)]:
        sections.append(Section("What each setting did", settings))
    if holdout:
        after = sections_after_the_search(result, holdout, charts)
        sections = [*holdout_sections(result, holdout), *sections, *after]
    sources = [*run_sources(result.run_id, result.provenance)]
    if search.chosen:
        sources.append(Source("Chosen settings", search.chosen.config))
    if result.coordinator:
        sources.append(Source("Settings with the learned policy", result.coordinator.config))
    unseen = f"holdout {plan.holdout.first} to {plan.holdout.last}" if holdout else "the holdout stays unseen"
    return Report(
        kind="Study",
        title=f"{plan.name} on {tickers_text(result.provenance.tickers)}",
        subtitle=f"{plan.market.interval} bars from {plan.split.search.first}; {unseen}",
        simulated=result.provenance.simulated,
        path=result.report,
        judgement=result.judgement,
        answer=study_answer(result),
        warnings=[*result.flags, *filter(None, [result.notice])],
        sections=sections,
        remarks=[usage_line(result.usage)],
        sources=sources,
    )


def _trial_charts(search: Search) -> TrialCharts | None:
    front = {trial.number for trial in search.front}
    drawn = [trial for trial in search.trials if trial.number < MOST_TRIALS or trial.number in front]
    if all(trial.metrics.sharpe is None for trial in drawn):
        return None
    return TrialCharts(drawn, search.front, search.chosen.trial if search.chosen else None)


def _search(result: StudyResult, charts: TrialCharts | None) -> Iterator[Block]:
    search, window, count = result.search, result.search.split.search, len(result.search.trials)
    line = f"Search, {window.first} to {window.last}: {count:,} trial{'s' * (count != 1)}."
    if len(result.searches) > 1:
        line += f" This is fold {result.searches.index(search) + 1} of {len(result.searches)}."
    if search.chosen:
        line += f" Trial {search.chosen.trial.number} is chosen."
    flat = sum(trial.metrics.sharpe is None for trial in search.trials)
    yield Prose(
        [line, f"Trials with no Sharpe ratio, as after staying in cash: {flat:,}."] if flat else [line]
    )
    if charts:
        yield Charts(lambda: [charts.pareto(), charts.tokens()])
        yield Aside(_TERMS)
        if flat:
            yield Aside("The charts put a trial with no Sharpe ratio at 0.")
        if count > MOST_TRIALS:
            yield Aside(f"The charts have the first {MOST_TRIALS:,} trials and the Pareto front.")
    if count:
        yield from _trials(result)


def _trials(result: StudyResult) -> Iterator[Block]:
    search, definition = result.search, result.plan.definition
    space, count = definition.space, len(search.trials)
    leading = sorted(space, key=lambda key: -result.insight.importance.get(key, 0))[:_LEADING_SETTINGS]
    note = f"The Calmar objective counts a drawdown under {DRAWDOWN_FLOOR_PERCENT:g}% as that much."
    if count > _LEADING_TRIALS or len(space) > _LEADING_SETTINGS:
        note += " These are the leading trials and settings; --json lists them all."
    yield _trials_table(search, [key for key in space if key in leading], _LEADING_TRIALS, note)
    yield Aside(f"An entry opens a position or adds to one. A feasible trial has {definition.constraints}.")
    summary = "Every trial" if count <= MOST_TRIALS else f"The best {MOST_TRIALS:,} trials"
    yield Folded(summary, _trials_table(search, [*space], MOST_TRIALS)._replace(sortable=True))


def _trials_table(search: Search, keys: Sequence[str], most: int, note: str = "") -> Table:
    """The choice, the rest of the Pareto front, then the best of the others."""
    marks = {trial.number: "front" for trial in search.front}
    marks |= {search.chosen.trial.number: "chosen"} if search.chosen else {}

    def rank(trial: Trial) -> tuple[object, ...]:
        mark, feasible = marks.get(trial.number), trial.state is TrialState.COMPLETE
        return mark != "chosen", mark is None, not feasible, -(trial.metrics.sharpe or 0)

    rows = [
        [
            trial.number,
            *(str(trial.params[key]) for key in keys),
            *(trial.metrics.sharpe, trial.calmar, trial.entries, trial.nominal_tokens),
            marks.get(trial.number, "" if trial.state is TrialState.COMPLETE else trial.state),
        ]
        for trial in sorted(search.trials, key=rank)[:most]
    ]
    settings = ("\n".join(key.rsplit(".", 1)) for key in keys)
    headings = ["trial", *settings, "Sharpe", "Calmar\nobjective", "entries", "tokens", ""]
    return Table(headings, rows, note, lead=search.chosen is not None)


def _luck(insight: Insight) -> list[Block]:
    luck = {
        "deflated Sharpe {:.2f} (the chance that the choice beats luck)": insight.deflated_sharpe,
        "probability of overfitting {:.2f} (0.5 is a coin toss)": insight.pbo,
    }
    figures = [form.format(value) for form, value in luck.items() if value is not None]
    return [Prose([f"Luck in the search: {', '.join(figures)}."]), Aside(_LUCK)] if figures else []


def _settings(result: StudyResult, charts: TrialCharts | None) -> Iterator[Block]:
    insight, chosen, space = result.insight, result.search.chosen, result.plan.definition.space
    important = [f"{key} {share:.0%}" for key, share in insight.importance.items()][:_MOST_IMPORTANT]
    lines = [f"What explains most of the trials' differences in Sharpe: {', '.join(important)}."] * bool(
        important
    )
    idle = insight.idle_settings
    if insight.diagnostics:
        lines += lean_lines(insight.diagnostics, "The chosen trial's")
    if lines:
        yield Prose(lines)

    def remark(key: str) -> str:
        parts = [f"chosen: {chosen.trial.params[key]}"] if chosen else []
        if key in idle:
            parts.append("idle")
        if key in insight.importance:
            parts.append(f"importance {insight.importance[key]:.0%}")
        return " · ".join(parts)

    if charts and space and len(result.search.trials) > 1:
        yield Charts(lambda: [charts.setting(key, each, remark(key)) for key, each in space.items()])
        yield Aside(
            "Each trial's Sharpe ratio in the search, by the value that it had; a bar is their mean. The "
            "trials differ in other settings too, so a gap between bars is a hint and no test. Importance is "
            "a setting's share of what a random forest explains, over all trials. Idle means that, with the "
            "other chosen values kept, no other value would have changed a decision."
        )
