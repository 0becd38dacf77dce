"""The flags that the table reader's messages name, for every command that reads a user's files."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from local_agents.ingest.tabular.options import ReadOptions
    from local_agents.market.calendar.intervals import Interval


def add_file_options(parser: ArgumentParser, *, market_data: bool = False) -> None:
    group = parser.add_argument_group("reading files")
    group.add_argument(
        "--map",
        action="append",
        default=[],
        type=_field_and_column,
        metavar="FIELD=COLUMN",
        help="a field's column, by name or number, such as close=Settle; may be repeated",
    )
    group.add_argument("--encoding", help="of text that is not UTF-8, such as windows-1252 or gbk")
    group.add_argument("--date-format", metavar="FORMAT", help="for ambiguous dates, such as %%d/%%m/%%Y")
    parser.set_defaults(tz=None, currency=None, stamps=None)
    if market_data:
        group.add_argument(
            "--tz", metavar="ZONE", help="of times that name none, such as UTC or Europe/Berlin"
        )
        group.add_argument("--currency", metavar="CODE", help="of prices, if not the exchange's")
        group.add_argument(
            "--stamps",
            choices=("start", "end"),
            help="what an intraday bar's time marks; found from the session's hours if left out",
        )


def file_options(arguments: Namespace, interval: "Interval | None" = None) -> "ReadOptions":
    from local_agents.ingest.tabular.options import ReadOptions

    return ReadOptions(
        date_format=arguments.date_format,
        zone=arguments.tz,
        columns=dict(arguments.map),
        interval=interval,
        encoding=arguments.encoding,
        currency=arguments.currency,
        stamps=arguments.stamps,
    )


def _field_and_column(text: str) -> tuple[str, str]:
    field, _, column = (part.strip() for part in text.partition("="))
    if not field or not column:
        raise ArgumentTypeError(f"{text!r} is not FIELD=COLUMN; write one like close=Settle")
    return field, column
