"""What the terminal and the page both say of a finished study."""

from collections.abc import Sequence

from local_agents.backtest.metrics import DRAWDOWN_FLOOR_PERCENT
from local_agents.backtest.statistics import Answer, SharpeComparison
from local_agents.desk.roles import label
from local_agents.report.blocks import METRIC_HEADINGS, Table, metric_cells
from local_agents.report.findings import interval_text, lean_lines
from local_agents.tune.importance import Effect
from local_agents.tune.result import Holdout, Insight, LearnedCoordinator, Search, StudyResult
from local_agents.tune.trial import Trial, TrialState, pareto_front

CALMAR_FLOOR = f"The Calmar objective counts a drawdown under {DRAWDOWN_FLOOR_PERCENT:g}% as that much."

_IMPORTANT_SHOWN = 3
_QUESTIONS = {"debate": "Did debate beat the vote?", "deep": "Did the deep model beat the vote?"}
_ANSWERS = {
    Answer.YES: "Yes",
    Answer.NO: "No, it did worse",
    Answer.NO_EVIDENCE: "No evidence that it did",
    Answer.TOO_LITTLE_DATA: "Too little data to tell",
}


def search_line(result: StudyResult) -> str:
    window, count = result.search.split.search, len(result.search.trials)
    trials = "1 trial" if count == 1 else f"{count} trials"
    return f"Search on {result.provenance.label}, {window.first} to {window.last}: {trials}"


def holdout_line(result: StudyResult) -> str:
    window = result.plan.holdout
    uses = f"Uses of these days so far: {result.holdout_uses}"
    return f"Holdout, {window.first} to {window.last}, unseen by the search. {uses}"


def trials_table(search: Search, keys: Sequence[str], most: int) -> Table:
    """The choice, the rest of the Pareto front, then the best of the others."""
    marks = {trial.number: "front" for trial in pareto_front(search.trials)}
    marks |= {search.chosen.trial.number: "chosen"} if search.chosen else {}

    def rank(trial: Trial) -> tuple[object, ...]:
        feasible = trial.state is TrialState.COMPLETE
        return (
            marks.get(trial.number) != "chosen",
            trial.number not in marks,
            not feasible,
            -(trial.metrics.sharpe or 0),
        )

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
    return Table(["trial", *settings, "Sharpe", "Calmar\nobjective", "entries", "tokens", ""], rows)


def idle_settings(insight: Insight) -> list[str]:
    return [key for key, found in (insight.effects or {}).items() if found is Effect.NONE]


def influence_lines(insight: Insight) -> list[str]:
    important = [f"{key} {share:.0%}" for key, share in insight.importance.items()][:_IMPORTANT_SHOWN]
    lines = [f"Most important for Sharpe: {', '.join(important)}."] if important else []
    if idle := idle_settings(insight):
        lines.append(f"Changed no decision of the chosen trial: {', '.join(idle)}.")
    return lines + (lean_lines(insight.diagnostics, "The chosen trial's") if insight.diagnostics else [])


def luck_lines(insight: Insight) -> list[str]:
    luck = {
        "deflated Sharpe {:.2f} (the chance that the choice beats luck)": insight.deflated_sharpe,
        "probability of overfitting {:.2f} (0.5 is a coin toss)": insight.pbo,
    }
    figures = [form.format(value) for form, value in luck.items() if value is not None]
    return [f"Luck in the search: {', '.join(figures)}."] if figures else []


def folds_table(searches: Sequence[Search], holdout: Holdout) -> Table:
    rows = [
        [
            fold,
            *map(str, (search.split.search.last, run.window.first, run.window.last)),
            *(
                (search.chosen.trial.number, search.chosen.trial.metrics.sharpe)
                if search.chosen
                else (None, None)
            ),
            *(run.metrics.sharpe, run.metrics.cr),
        ]
        for fold, (search, run) in enumerate(zip(searches, holdout.run.folds, strict=True), start=1)
    ]
    days = ("search\nto", "unseen\nfrom", "unseen\nto")
    return Table(("fold", *days, "chosen\ntrial", "search\nSharpe", "unseen\nSharpe", "unseen\nCR %"), rows)


def holdout_table(holdout: Holdout) -> Table:
    runs = {"chosen": holdout.run} | holdout.baselines
    rows = [[name, *metric_cells(run.metrics), run.nominal_tokens] for name, run in runs.items()]
    return Table(("", *METRIC_HEADINGS, "tokens"), rows)


def comparison_answers(holdout: Holdout) -> dict[str, str]:
    """By question."""
    answers, runs = {}, holdout.baselines
    for name, question in _QUESTIONS.items():
        if comparison := holdout.comparisons.get(name):
            cost = runs[name].nominal_tokens / max(runs["vote"].nominal_tokens, 1)
            answers[question] = f"{_answer(comparison)} for {cost:.1f} times the tokens."
        elif {name, "vote"} & {*holdout.skipped}:
            answers[question] = "Not tested: the budget ran out."
        else:
            answers[question] = "Not tested: the two models are the same."
    return answers


def learned_lines(found: LearnedCoordinator) -> list[str]:
    training, learning = found.learned.training, found.learned.settings.learning
    weights = ", ".join(f"{label(role)} x{factor:.2g}" for role, factor in training.emphasis.items())
    return [
        f"The coordinator learned from {training.decisions:,} decisions. "
        f"Analysts' weights: {weights or 'unchanged'}.",
        f"Did it beat the chosen settings? {_answer(found.comparison)}.",
        f"{learning.reward.capitalize()} less {learning.token_price:g} for each 1,000 tokens a decision: "
        f"{found.net:.2f} learned, {found.fixed_net:.2f} chosen.",
    ]


def _answer(comparison: SharpeComparison) -> str:
    lead = f"Sharpe differs by {comparison.lead:+.2f}{interval_text(comparison.interval)}"
    return f"{_ANSWERS[comparison.answer]}: {lead}"
