"""What to do after a study, with the commands that do it."""

import math
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from local_agents.backtest.verdict import Verdict
from local_agents.backtest.window import Window
from local_agents.config import flattened
from local_agents.desk.decision import count_made
from local_agents.report.blocks import Command
from local_agents.report.shell import Words, assignments, command
from local_agents.tune.plan import StudyPlan, sessions_for_holdout
from local_agents.tune.result import Chosen, Holdout, StudyResult
from local_agents.tune.trial import Trial

_EXAMPLES = ("AAPL", "JPM", "XOM")
_FEWEST_TO_RANK = 3
_SPARE_DAYS, _SPARE_SHARE = 7, 0.02  # for holidays, which fall unevenly
_FAULTS = {
    "entries": "Too few trades stopped most trials. See why the desk held back in the busiest",
    "failed": "Failed decisions stopped most trials. See why they failed",
    "drawdown": "Their drawdown stopped most trials. See what lost money in the mildest",
    "tokens": "Their tokens stopped most trials. See what the cheapest spent them on",
}

_Advice = tuple[str, list[Words]]


class NextStep(NamedTuple):
    why: str
    command: Command


def next_steps(result: StudyResult) -> list[NextStep]:
    """The most useful first."""
    workspace = result.report.parents[2]  # tuning/NAME/report.html
    return [NextStep(f"{why}:", command(workspace, *lines)) for why, lines in _advice(result)]


def _advice(result: StudyResult) -> Iterator[_Advice]:
    plan, chosen, holdout = result.plan, result.search.chosen, result.holdout
    if result.stopped_by_budget:
        yield "Finish the study. With no budget, it goes on from where it stopped", [_tune(plan)]
    elif chosen and holdout:
        yield from _after_a_verdict(result, chosen, holdout)
    elif result.search.trials:
        yield _after_no_choice(result)
    if chosen and holdout:
        backtest = ["backtest", *_with_choice(plan, chosen), *_days(result.search.split.holdout)]
        yield "Read the holdout's trades, and the decision behind each", [backtest]
    if result.search.trials:
        yield "Compare the trials in MLflow", [["ui"]]


def _after_a_verdict(result: StudyResult, chosen: Chosen, holdout: Holdout) -> Iterator[_Advice]:
    plan, verdict = result.plan, result.judgement.verdict
    if result.simulation:
        real = _tune(plan, {"tickers": _EXAMPLES, "universe": None, "from": None, "to": None})
        why = "Run the study on real tickers, these or your own. The first line needs the network"
        yield why, [["data", "fetch", *_EXAMPLES, *_interval(plan)], real]
    elif verdict is Verdict.TOO_LITTLE_DATA:
        yield from _longer(result, holdout)
    elif verdict is Verdict.EDGE:
        why = (
            "Test it on days that nobody has seen. Record its orders with new data after a close, as often "
            "as it decided here, and score them later with `backtest --journal`"
        )
        decide = ["decide", *_with_choice(plan, chosen), "--record"]
        yield why, [["data", "fetch", *_names(plan), *_interval(plan)], decide]
    elif len(plan.market.tickers) >= _FEWEST_TO_RANK and plan.market.interval.daily:
        why = (
            "Tuning again on these days would only find luck. See whether any analyst ranked the stocks' "
            "later returns, which shows a faint signal sooner than profit does"
        )
        yield why, [["signal", *_with_choice(plan, chosen), *_days(result.search.split.holdout)]]


def _longer(result: StudyResult, holdout: Holdout) -> Iterator[_Advice]:
    """Failed decisions count for nothing, so the days are worked out from those that were made."""
    plan, market = result.plan, result.plan.market
    made = {"days": holdout.run.simulation.trading_days, "decisions": count_made(holdout.run.outcomes)}
    sessions = sessions_for_holdout(plan, result.power.model_copy(update=made).days_for_a_verdict)
    if sessions is None:
        return
    days = math.ceil(sessions * 365 / market.days_per_year * (1 + _SPARE_SHARE)) + _SPARE_DAYS
    first, last = plan.holdout.last - timedelta(days=days), plan.holdout.last
    lines = [_tune(plan, {"from": first, "to": last})]
    why = "Run it on a window that is long enough for a verdict"
    if min(market.bars(ticker).index[0].date() for ticker in market.tickers) > first:
        why += ". The store lacks the earlier prices, so fetch or import them first"
        window = Window(first=first, last=last)
        lines.insert(0, ["data", "fetch", *_names(plan), *_days(window), *_interval(plan)])
    yield why, lines


def _after_no_choice(result: StudyResult) -> _Advice:
    """It stays inside the search's days, so that the holdout remains unseen."""
    plan, trials = result.plan, result.search.trials
    broken = Counter(name for each in trials for name, excess in each.violations.items() if excess > 0)
    fault = max(
        broken,
        key=lambda name: (name == "failed" and 2 * broken[name] > len(trials), broken[name]),
        default="entries",
    )
    nearest = min(trials, key=lambda each: each.violations[fault])
    backtest = ["backtest", *_names(plan), *_interval(plan), *_days(result.search.split.search)]
    return _FAULTS[fault], [[*backtest, *_settings_of(plan, nearest)]]


def _settings_of(plan: StudyPlan, trial: Trial) -> Words:
    request = plan.request
    config = flattened(request.config)
    fixed = {key: value for key, value in flattened(plan.definition.settings).items() if key not in config}
    values = fixed | flattened(request.pinned) | trial.params
    return [*_option("--config", request.config_file), *assignments(values)]


def _tune(plan: StudyPlan, changes: dict[str, object] | None = None) -> Words:
    """The study's own command, less its budget. A folder of data has been imported already."""
    request, definition = plan.request, plan.definition
    named = {"tickers": plan.market.tickers} if request.data and not definition.universe else {}
    flags = {**request.changes, **named, **(changes or {})}
    words: list[object] = ["tune", *filter(None, [request.definition])]
    for name, value in flags.items():
        words += _option(f"--{name.replace('_', '-')}", value)
    words += _option("--benchmark", request.benchmark)
    words += _option("--coordinator", request.learn_coordinator and "learned")
    words += [*_interval(plan), *_reading(plan), *_option("--config", request.config_file)]
    return [*words, *assignments(flattened(request.pinned))]


def _with_choice(plan: StudyPlan, chosen: Chosen) -> Words:
    return [*_names(plan), *_interval(plan), *_reading(plan), "--config", chosen.config]


def _names(plan: StudyPlan) -> Words:
    definition = plan.definition
    return (
        [*definition.tickers, "--universe", definition.universe]
        if definition.universe
        else plan.market.tickers
    )


def _reading(plan: StudyPlan) -> Words:
    """How the universe's file is read."""
    reading = plan.request.reading
    flags = [*_option("--encoding", reading.encoding), *_option("--date-format", reading.date_format)]
    return flags if plan.definition.universe else []


def _interval(plan: StudyPlan) -> Words:
    return [] if plan.market.interval.daily else ["--interval", plan.market.interval]


def _days(window: Window) -> Words:
    return ["--from", window.first, "--to", window.last]


def _option(flag: str, value: object) -> Words:
    if value is None or isinstance(value, bool):
        return [flag] if value else []
    return [flag, *value] if isinstance(value, list | tuple) else [flag, value]
