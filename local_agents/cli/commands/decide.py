"""`decide`."""

import logging
from argparse import Namespace
from time import monotonic
from typing import TYPE_CHECKING

from local_agents.cli.command import (
    Commands,
    Context,
    Output,
    add_command,
    add_interval,
    add_universe,
    universe_of,
    user_path,
)
from local_agents.cli.file_options import add_file_options, file_options
from local_agents.errors import BadInputError
from local_agents.report.terminal import paragraphs, usage_line

if TYPE_CHECKING:
    from local_agents.desk.decision import Step
    from local_agents.llm.model import Usage

_log = logging.getLogger(__name__)


def register(commands: Commands) -> None:
    parser = add_command(commands, "decide", "run the desk once for each ticker", _run)
    parser.add_argument("tickers", nargs="*", metavar="TICKER")
    add_universe(parser)
    parser.add_argument(
        "--as-of", metavar="WHEN", help="a date's close or an ISO instant; by default the last bar"
    )
    parser.add_argument(
        "--portfolio",
        type=user_path,
        metavar="FILE",
        help="ticker,shares with a CASH row; by default all cash",
    )
    parser.add_argument("--record", action="store_true", help="add to the journal, for `backtest --journal`")
    add_file_options(parser)
    add_interval(parser)


def _run(arguments: Namespace, context: Context) -> Output:
    if not (arguments.tickers or arguments.universe):
        raise BadInputError("Name a TICKER or more, or give --universe FILE.")
    from local_agents.app.decide import run_decide
    from local_agents.desk.decision import Outcome
    from local_agents.ingest.readers.portfolio import read_portfolio
    from local_agents.report.decision import describe, describe_orders, spoken
    from local_agents.strategies import journal

    started = monotonic()

    def show(usage: "Usage", ticker: str, step: "Step") -> None:
        if not step.is_reading:
            count = (
                f"{usage.calls:>4} calls {usage.nominal_tokens:>7,} tokens {monotonic() - started:>3.0f} s"
            )
            _log.info(f"[{count}] {ticker} {spoken(step)}")

    result = run_decide(
        context.workspace,
        context.settings,
        arguments.tickers,
        arguments.as_of,
        interval=arguments.interval,
        portfolio=arguments.portfolio and read_portfolio(arguments.portfolio, file_options(arguments)),
        universe=universe_of(arguments),
        on_step=show,
    )
    footer = [
        usage_line(result.usage),
        f"Every prompt and figure: local-agents show {result.record}",
        f"MLflow run: {result.run_id}",
    ]
    recorded = None
    if arguments.record:
        workspace, limits = context.workspace, context.settings.limits
        recorded = journal.record(
            workspace.journal, workspace.store, result.decisions, limits, arguments.interval, result.book
        )
        footer += [f"Added to {recorded.path}: {', '.join(recorded.added)}."] * bool(recorded.added)
        footer += [
            f"In the journal already: {name}. That entry stands, and this decision is not recorded."
            for name in recorded.repeated
        ]
        if recorded.late:
            footer.append(
                f"Too late for a forward test, as the market has opened since: {', '.join(recorded.late)}. "
                "Next time, add the latest prices and record before the next open."
            )
    failed = (each for each in result.decisions if each.outcome is Outcome.FAILED)
    return Output(
        vars(result) | {"journal": recorded},
        paragraphs(
            *map(describe, result.decisions),
            result.notice,
            "\n".join(footer),
            describe_orders(result.decisions, result.orders, ranked=result.book is not None),
        ),
        failure="\n".join(f"{each.ticker}: {each.reason}" for each in failed) or None,
    )
