"""`show`."""

from argparse import Namespace

from local_agents.cli.command import Commands, Context, Output, add_command, add_window, user_path
from local_agents.errors import BadInputError
from local_agents.report.terminal import paragraphs, table

_MOST_IN_FULL = 5


def register(commands: Commands) -> None:
    parser = add_command(commands, "show", "print stored decisions with every prompt and figure", _run)
    parser.add_argument(
        "record",
        nargs="?",
        type=user_path,
        metavar="FILE",
        help="by default the latest decide's or backtest's",
    )
    parser.add_argument("--ticker", help="only this ticker's decisions")
    add_window(parser)
    parser.add_argument(
        "--all", action="store_true", help=f"in full even when there are over {_MOST_IN_FULL}"
    )


def _run(arguments: Namespace, context: Context) -> Output:
    from local_agents.desk.records import read_record
    from local_agents.market.symbols import normalise_ticker
    from local_agents.report.decision import describe, describe_orders

    path = arguments.record or context.workspace.records()[-1]
    record, ticker = read_record(path), arguments.ticker and normalise_ticker(arguments.ticker)
    chosen = [
        each
        for each in record.decisions
        if ticker in (None, each.ticker)
        and (arguments.first or each.date) <= each.date <= (arguments.last or each.date)
    ]
    if not chosen:
        held = sorted({each.ticker for each in record.decisions})
        days = [each.date for each in record.decisions]
        raise BadInputError(
            f"{path} has no such decision. It holds {', '.join(held)} from {min(days)} to {max(days)}."
        )
    if len(chosen) <= _MOST_IN_FULL or arguments.all:
        parts = [*(describe(each, in_full=True) for each in chosen), describe_orders(chosen, record.sizing)]
    else:
        rows = [(f"{each.as_of:%Y-%m-%d %H:%M}", each.ticker, each.lean, each.outcome) for each in chosen]
        parts = [
            table(("as of (UTC)", "ticker", "lean", "outcome"), rows),
            "Choose with --ticker, --from and --to, or give --all.",
        ]
    return Output(dict(record) | {"decisions": chosen, "record": path}, paragraphs(str(path), *parts))
