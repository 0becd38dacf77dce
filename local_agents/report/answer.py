"""What a study comes to, in plain words: whether to trust it, what it chose, what that bought, what next."""

from collections.abc import Iterator

from local_agents.backtest.flags import ONLY_SURVIVORS
from local_agents.backtest.run import Backtest
from local_agents.backtest.statistics import Answer, SharpeComparison
from local_agents.backtest.verdict import MIN_DAYS, MIN_DECISIONS, Verdict
from local_agents.config import flattened
from local_agents.desk.decision import count_made
from local_agents.llm.model_files.profiles import contamination_warning
from local_agents.market.simulated.market import Signal
from local_agents.report.blocks import Aside, Block, Prose, Section, Table
from local_agents.report.next_steps import next_steps
from local_agents.report.settings import meaning_of, value_text
from local_agents.strategies.baselines import BUY_AND_HOLD
from local_agents.tune.choice import why_chosen
from local_agents.tune.comparisons import Comparison
from local_agents.tune.result import Chosen, Holdout, LearnedCoordinator, StudyResult
from local_agents.wording import listed

_OF_A_SIMULATION = {
    (True, Verdict.EDGE): "The desk found the signal that was planted in its news",
    (True, Verdict.NO_EVIDENCE): "The desk missed the signal that was planted in its news",
    (False, Verdict.NO_EVIDENCE): "It holds no signal, and the study rightly found none",
    (False, Verdict.EDGE): "It holds no signal, so this edge is luck, as one in twenty may be",
}
_RIVALS = {
    "default": "the untuned desk",
    "single": "one agent alone",
    "vote": "the analysts' plain vote",
    "macd": "the MACD rule",
    "kdj-rsi": "the KDJ-RSI rule",
    "zmr": "the mean-reversion rule",
    "sma": "the moving-average rule",
    BUY_AND_HOLD: BUY_AND_HOLD,
}
_BOUGHT = {
    Answer.YES: "It helped.",
    Answer.NO: "It did harm.",
    Answer.NO_EVIDENCE: "No clear gain or loss.",
    Answer.TOO_LITTLE_DATA: "Too little data to tell.",
}
_PARTS = {
    "debate": ("What did debate buy?", "Against the same desk with no debate"),
    "deep": ("What did the deep model buy?", "With the larger model debating in place of the quick one"),
}


def study_answer(result: StudyResult) -> list[Section]:
    """The next step comes last, where a terminal leaves it in view."""
    holdout, parts = result.holdout, [Section("Can I trust it?", [Prose([*_trust(result)])])]
    if chosen := result.search.chosen:
        parts.append(Section("What was chosen, and why?", [*_choice(result, chosen)]))
    if holdout:
        parts += [Section(title, [Prose([_bought(name, holdout)])]) for name, (title, _) in _PARTS.items()]
    if result.coordinator:
        parts.append(Section("What did learning buy?", [Prose([_learned(result.coordinator)])]))
    steps: list[Block] = [block for why, lines in next_steps(result) for block in (Prose([why]), lines)]
    return [*parts, Section("What next?", [*steps, Aside("Run these in the workspace's folder.")])]


def _trust(result: StudyResult) -> Iterator[str]:
    holdout = result.holdout
    if holdout is None:
        yield f"There is no result to trust yet. {result.judgement.reason}"
        return
    yield _of_a_simulation(result, holdout) if result.simulation else _of_a_market(result, holdout)
    run = holdout.run
    yield (
        f"The test was the holdout: {run.simulation.trading_days:,} trading days that the search for "
        f"settings never saw. There the desk {_performance(run)} after costs, and buy-and-hold "
        f"{_performance(holdout.baselines[BUY_AND_HOLD])}. {_rivals(holdout)}"
    ).strip()


def _of_a_simulation(result: StudyResult, holdout: Holdout) -> str:
    found = _OF_A_SIMULATION.get((result.simulation is not Signal.NONE, result.judgement.verdict))
    scope = f"This market is simulated ({result.simulation}), and says nothing about real markets."
    return f"Only as a check of the set-up. {scope} {found}." if found else f"{_too_short(holdout)} {scope}"


def _of_a_market(result: StudyResult, holdout: Holdout) -> str:
    if result.judgement.verdict is Verdict.TOO_LITTLE_DATA:
        return _too_short(holdout)
    if result.judgement.verdict is Verdict.NO_EVIDENCE:
        return f"Do not trade on it. {_no_edge(result, holdout)}"
    passed = "The desk did better than the market's move and luck can explain"
    if doubts := [*_doubts(result)]:
        return f"Not yet. {passed}, but {listed(doubts)}."
    return f"Enough to test it further. {passed}. Up to one study in twenty passes with no real edge."


def _no_edge(result: StudyResult, holdout: Holdout) -> str:
    if holdout.run.simulation.is_ruined:
        return "The account lost all its equity."
    reach = result.power.sharpe and (
        " A faint edge could still be there: a test of this length is only likely to find a Sharpe ratio of "
        f"{result.power.sharpe:.1f} or more beyond the market's."
    )
    return f"The market's own move and luck can explain the desk's return.{reach or ''}"


def _too_short(holdout: Holdout) -> str:
    days, decisions = holdout.run.simulation.trading_days, count_made(holdout.run.outcomes)
    return (
        f"No: the test is too small to tell skill from luck. That takes {MIN_DAYS} days and {MIN_DECISIONS} "
        f"decisions, and it had {days:,} and {decisions:,}."
    )


def _doubts(result: StudyResult) -> Iterator[str]:
    """What can make an edge of nothing, and no p-value sees."""
    chosen = result.search.chosen
    if (result.holdout_uses or 0) > 1:
        yield f"this workspace has now used these days {result.holdout_uses} times"
    if result.memory and result.memory.found:
        yield "the memory probe shows that the models know these companies or their prices"
    elif chosen and contamination_warning(chosen.settings.models, result.plan.holdout.first):
        yield "the models may have been trained on what happened in those days"
    if ONLY_SURVIVORS in result.flags:
        yield "every ticker is one that survived"
    if result.notice:
        yield "these models are too small to judge a market"


def _performance(run: Backtest) -> str:
    sharpe = "" if run.metrics.sharpe is None else f" (Sharpe {run.metrics.sharpe:.2f})"
    return f"returned {run.metrics.cr:+,.1f}%{sharpe}"


def _rivals(holdout: Holdout) -> str:
    """A desk that was tuned should beat what costs less. A run in cash counts as 0."""
    sharpes = {name: run.metrics.sharpe or 0 for name, run in holdout.baselines.items() if name in _RIVALS}
    own, ranked = round(holdout.run.metrics.sharpe or 0, 2), sorted(sharpes, key=lambda name: -sharpes[name])
    better = [f"{_RIVALS[name]} ({sharpes[name]:.2f})" for name in ranked if round(sharpes[name], 2) > own]
    if not better:
        return "No simpler strategy that was run had a higher Sharpe ratio."
    shown = [*better[:3], f"{len(better) - 3} more"] if len(better) > 4 else better
    return f"The Sharpe ratio was higher for something simpler: {listed(shown)}."


def _choice(result: StudyResult, chosen: Chosen) -> Iterator[Block]:
    trial, untuned = chosen.trial, flattened(result.plan.settings.in_effect())
    rows = [
        [key, value_text(trial.params[key]), value_text(untuned.get(key)), meaning_of(key)]
        for key in result.plan.definition.space
    ]
    lines = [why_chosen(result.search)]
    if len(result.searches) > 1:
        lines.append("Each fold of the walk forward chose again, and these are the latest settings.")
    if idle := result.insight.idle_settings:
        lines.append(f"Given its other settings, no value of these changes a decision: {', '.join(idle)}.")
    if result.holdout and len(result.searches) == 1:
        runs = {
            "on the holdout": result.holdout.run,
            "there for the untuned desk": result.holdout.baselines.get("default"),
        }
        figures = [f"{run.metrics.sharpe or 0:.2f} {where}" for where, run in runs.items() if run]
        lines.append(
            f"Its Sharpe ratio was {trial.metrics.sharpe:.2f} in the search and {', against '.join(figures)}."
        )
    if rows:
        yield Table(("setting", "chosen", "untuned", "meaning"), rows)
    models = chosen.settings.models
    terms = (
        f"The quick model is {value_text(models.quick)}, and the deep one {value_text(models.deep)}. "
        "The lean is the desk's view of a stock, from 0 (down) to 1 (up). A trial is a backtest with one set "
        "of settings."
    )
    yield Prose([terms, *lines])


def _bought(name: str, holdout: Holdout) -> str:
    if name not in holdout.comparisons:
        return "Not tested: the quick and the deep model are the same."
    if (found := holdout.comparisons[name]) is None:
        return "Not tested: the budget ran out."
    return f"{_change(found.sharpe, _PARTS[name][1])}, {_price(found, deep=name == 'deep')}."


def _learned(found: LearnedCoordinator) -> str:
    against = "With the learned coordinator steering the debate in place of the chosen settings"
    return (
        f"{_change(found.comparison, against)}. Less the price of their tokens, it scores {found.net:.2f} "
        f"and they score {found.fixed_net:.2f}."
    )


def _change(sharpe: SharpeComparison, against: str) -> str:
    if not (sharpe.lead or sharpe.interval):
        return f"Nothing. {against}, the holdout's Sharpe ratio was the same"
    interval = " (90% interval {:+.2f} to {:+.2f})".format(*sharpe.interval) if sharpe.interval else ""
    change = f"the holdout's Sharpe ratio changed by {sharpe.lead:+.2f}{interval}"
    return f"{_BOUGHT[sharpe.answer]} {against}, {change}"


def _price(found: Comparison, *, deep: bool) -> str:
    share = abs(found.tokens) / max(found.tokens_without, 1)
    amount = f"for {share:.0%} {'fewer' if found.tokens < 0 else 'more'}" if share >= 0.005 else "for as many"
    if deep:
        return f"{amount} tokens (each of which is slower on the larger model)"
    return f"{amount} tokens (the text that the models read and write)"
