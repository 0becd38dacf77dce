"""What a command is given, and what it hands back."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from local_agents.errors import naming

if TYPE_CHECKING:
    from local_agents.app.workspace import Workspace
    from local_agents.market.calendar.intervals import Interval
    from local_agents.market.universe import Universe
    from local_agents.settings import Settings

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


@dataclass(frozen=True)
class Context:
    """`settings` is the defaults under `config` (from --config) under `pinned` (from --set)."""

    workspace: "Workspace"
    settings: "Settings"
    config: dict[str, Any]
    pinned: dict[str, Any]
    config_file: Path | None


@dataclass(frozen=True)
class Output:
    """With a `failure`, the result is still printed and the exit status is 1, or 2 for `bad_input`."""

    document: dict[str, Any]
    text: str
    failure: str | None = None
    afterwards: Callable[[], object] = lambda: None  # slow work that the printed result need not wait for
    bad_input: bool = False


def common_options() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="local-agents", add_help=False, allow_abbrev=False)
    group = parser.add_argument_group("options of every command")
    group.add_argument("--json", action="store_true", help="print one JSON document")
    group.add_argument("--config", type=user_path, metavar="FILE", help="read settings from TOML")
    group.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="override a setting")
    group.add_argument("--cluster", metavar="ADDRESS", help="compute model calls on a Dask cluster")
    group.add_argument("--debug", action="store_true", help="show the traceback of an error")
    return parser


def add_command(
    commands: Commands, name: str, summary: str, run: Callable[[argparse.Namespace, Context], Output]
) -> argparse.ArgumentParser:
    parser = commands.add_parser(
        name, help=summary, description=summary, parents=[common_options()], allow_abbrev=False
    )
    parser.set_defaults(run=run, title=parser.prog.partition(" ")[2])
    return parser


def add_window(parser: argparse.ArgumentParser) -> None:
    _add_deferred(parser, "--from", _day, dest="first", metavar="DATE", help="first day, such as 2024-01-01")
    _add_deferred(parser, "--to", _day, dest="last", metavar="DATE", help="last day, included")


def add_benchmark(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--benchmark", metavar="TICKER", help="also measure against this stored ticker")


def add_universe(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--universe", type=user_path, metavar="FILE", help="rows of ticker[,from,to], in place of tickers"
    )


def universe_of(arguments: argparse.Namespace) -> "Universe | None":
    """`--map` is left to the command's other file, if it has one."""
    from local_agents.ingest.readers.universe import read_universe
    from local_agents.ingest.tabular.options import ReadOptions

    options = ReadOptions(
        encoding=getattr(arguments, "encoding", None), date_format=getattr(arguments, "date_format", None)
    )
    return read_universe(arguments.universe, options) if arguments.universe else None


def with_universe(tickers: list[str], arguments: argparse.Namespace) -> list[str]:
    """For a command that takes a universe as a plain list of tickers."""
    universe = universe_of(arguments)
    return [*tickers, *(universe.tickers if universe else ())]


def add_interval(parser: argparse.ArgumentParser, default: str | None = "1d") -> None:
    _add_deferred(
        parser, "--interval", _interval, default=default, help="the length of a bar, such as 1d, 1h or 15m"
    )


def user_path(text: str) -> Path:
    return Path(text).expanduser()


def read_deferred(arguments: argparse.Namespace) -> None:
    for name, value in vars(arguments).items():
        if isinstance(value, _Deferred):
            with naming(value.flag):
                setattr(arguments, name, value.read(value.text))


@dataclass(frozen=True)
class _Deferred:
    """A value that is read once the whole line has parsed, so that a wrong flag need not wait for pandas."""

    flag: str
    read: Callable[[str], object]
    text: str


def _add_deferred(
    parser: argparse.ArgumentParser, flag: str, read: Callable[[str], object], **options: Any
) -> None:
    parser.add_argument(flag, type=partial(_Deferred, flag, read), **options)


def _interval(text: str) -> "Interval":
    from local_agents.market.calendar.intervals import Interval

    return Interval.parse(text)


def _day(text: str) -> date:
    from local_agents.market.calendar.instants import parse_day

    return parse_day(text)
