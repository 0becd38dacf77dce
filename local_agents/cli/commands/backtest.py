"""`backtest`."""

from argparse import Namespace
from typing import TYPE_CHECKING, Any

from local_agents.cli.command import (
    Commands,
    Context,
    Output,
    add_benchmark,
    add_command,
    add_interval,
    add_universe,
    add_window,
    universe_of,
    user_path,
)
from local_agents.cli.file_options import add_file_options, file_options
from local_agents.errors import BadInputError
from local_agents.report.terminal import paragraphs, report_text, table

if TYPE_CHECKING:
    from local_agents.strategies.assessment import RecordedBacktest

_MOST_LATE_SHOWN = 20
_SOURCES = ("strategy", "weights", "scores", "journal")


def register(commands: Commands) -> None:
    parser = add_command(commands, "backtest", "run a strategy through a window of prices", _run)
    parser.add_argument("tickers", nargs="*", metavar="TICKER", help="or one definition, NAME.toml")
    add_universe(parser)
    add_window(parser)
    add_benchmark(parser)
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--strategy",
        metavar="NAME",
        help="desk (the default), single, vote, buy-and-hold, macd, kdj-rsi, zmr or sma",
    )
    source.add_argument(
        "--weights", type=user_path, metavar="FILE", help="CSV of date,ticker,weight[,stop,target]"
    )
    source.add_argument(
        "--scores",
        type=user_path,
        metavar="FILE",
        help="CSV of date,ticker,score, traded by portfolio.method",
    )
    source.add_argument(
        "--journal",
        nargs="?",
        const=True,
        type=user_path,
        metavar="FILE",
        help="score what `decide --record` wrote; by default the workspace's journal",
    )
    omitted = parser.add_mutually_exclusive_group()
    for reading, meaning in (("close", "is closed"), ("keep", "stays until its own next row")):
        omitted.add_argument(
            f"--{reading}-omitted",
            dest="omitted",
            action="store_const",
            const=reading,
            help=f"a position that a date of --weights leaves out {meaning}",
        )
    add_file_options(parser)
    add_interval(parser, default=None)


def _run(arguments: Namespace, context: Context) -> Output:
    if arguments.omitted and not arguments.weights:
        raise BadInputError(
            f"--{arguments.omitted}-omitted says how to read a file. Give --weights FILE too."
        )
    if any(name.lower().endswith(".toml") for name in arguments.tickers):
        return _compare(arguments, context)
    from local_agents.market.calendar.intervals import DAILY

    arguments.interval = arguments.interval or DAILY
    if arguments.journal:
        return _score_journal(arguments, context)
    if not arguments.scores and bool(arguments.tickers or arguments.universe) == bool(arguments.weights):
        raise BadInputError(
            "Name the tickers or a --universe, or give --weights FILE, which names its own; not both."
        )
    from local_agents.app.backtest import backtest_named, backtest_scores, backtest_weights
    from local_agents.strategies.weights_file import Omitted

    workspace, settings, first, last = context.workspace, context.settings, arguments.first, arguments.last
    interval, strategy = arguments.interval, arguments.strategy or "desk"
    options, tickers = file_options(arguments, interval), arguments.tickers
    if arguments.weights:
        omitted = arguments.omitted and Omitted(arguments.omitted)
        result = backtest_weights(
            workspace,
            settings,
            arguments.weights,
            first,
            last,
            options,
            omitted,
            benchmark=arguments.benchmark,
        )
    elif arguments.scores:
        result = backtest_scores(
            workspace, settings, arguments.scores, tickers, first, last, options, **_scope(arguments)
        )
    else:
        result = backtest_named(
            workspace, settings, strategy, tickers, first, last, interval, **_scope(arguments)
        )
    return Output(_document(result), _text(result), _failure(result))


def _scope(arguments: Namespace) -> dict[str, Any]:
    return {"universe": universe_of(arguments), "benchmark": arguments.benchmark}


def _compare(arguments: Namespace, context: Context) -> Output:
    if len(arguments.tickers) > 1 or any(getattr(arguments, each) for each in _SOURCES):
        raise BadInputError("A definition names its own tickers and strategies. Give that one file alone.")
    from local_agents.app.comparison import compare
    from local_agents.config import merged
    from local_agents.report.comparison import comparison_report

    flags = {
        "from": arguments.first,
        "to": arguments.last,
        "interval": arguments.interval and str(arguments.interval),
    }
    changes = {key: value for key, value in flags.items() if value}
    overrides = merged(context.config, context.pinned)
    found = compare(
        context.workspace, user_path(arguments.tickers[0]), changes, overrides, **_scope(arguments)
    )
    results = [result for group in found.groups for result in group]
    failure = next(filter(None, map(_failure, results)), None)
    document = {"backtests": [*map(_document, results)], "report": found.report}
    return Output(document, report_text(comparison_report(found)), failure)


def _failure(result: "RecordedBacktest") -> str | None:
    return result.run.failure and f"Every decision failed. {result.run.failure}"


def _score_journal(arguments: Namespace, context: Context) -> Output:
    from local_agents.app.backtest import backtest_journal

    workspace = context.workspace
    path = workspace.journal if arguments.journal is True else arguments.journal
    result = backtest_journal(
        workspace,
        context.settings,
        path,
        arguments.tickers,
        arguments.first,
        arguments.last,
        arguments.interval,
        **_scope(arguments),
    )
    journal = {"path": path, "scored": result.scored, "pending": result.pending, "late": result.late}
    summary = f"Entries in {path}: {result.scored} scored, {result.pending} pending for want of prices."
    if result.backtest is None:
        nothing = {"strategy": "journal", "metrics": None, "fills": (), "verdict": "too_little_data"}
        return Output(
            nothing | {"journal": journal}, f"{summary} Fetch or import later prices, and run this again."
        )
    late = [
        (each.ticker, *(f"{at:%Y-%m-%d %H:%M}" for at in (each.as_of, each.fills_at, each.recorded_at)))
        for each in result.late[:_MOST_LATE_SHOWN]
    ]
    more = len(result.late) - len(late)
    text = paragraphs(
        summary,
        table(("No forward test", "decided (UTC)", "fills", "recorded"), late) if late else None,
        f"... and {more} more, which --json lists." if more else None,
        _text(result.backtest),
    )
    return Output(_document(result.backtest) | {"journal": journal}, text)


def _document(result: "RecordedBacktest") -> dict[str, Any]:
    from local_agents.report.performance import assessment_figures

    run, simulation, desk = result.run, result.run.simulation, result.desk
    return {
        "strategy": result.strategy,
        "tickers": result.provenance.tickers,
        "simulated": result.provenance.simulated,
        "from": run.window.first,
        "to": run.window.last,
        "interval": str(result.market.interval),
        "metrics": simulation.metrics,
        "baselines": {name: each.metrics for name, each in result.baselines.items()},
        "fills": simulation.fills,
        "round_trips": result.round_trips,
        "cuts": simulation.cuts,
        "fees": simulation.fees,
        "borrow_cost": simulation.borrow_cost,
        "dividends": simulation.dividends,
        "interest": simulation.interest,
        "turnover": simulation.turnover,
        "exposure": simulation.exposure,
        "outcomes": run.outcomes,
        "process": desk.diagnostics,
        **dict(result.estimates),
        **assessment_figures(result),
        "flags": result.flags,
        "verdict": result.judgement.verdict,
        "verdict_reason": result.judgement.reason,
        "memory_probe": desk.memory,
        "usage": desk.usage,
        "record": desk.path,
        "notice": desk.notice,
        "run_id": result.run_id,
        "report": result.report,
    }


def _text(result: "RecordedBacktest") -> str:
    from local_agents.report.backtest import backtest_report

    return report_text(backtest_report(result))
