"""One command line: options common to all commands, output, and exit statuses."""

import argparse
import logging
import os
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from local_agents.cli.command import Context, Output, common_options, read_deferred
from local_agents.cli.standard_error import StandardError
from local_agents.errors import BadInputError, LocalAgentsError
from local_agents.progress.reporting import under_way
from local_agents.progress.work import Work
from local_agents.report.terminal import inert, inert_json

if TYPE_CHECKING:
    from local_agents.llm.opener import Opener

_COMMANDS = "tune backtest signal decide repeat show export ask data models cache doctor mcp ui"
_SERVERS = ("mcp", "ui")  # they have no end to approach
_DONE, _FAILED, _BAD_INPUT, _INTERRUPTED = 0, 1, 2, 130


def main(
    arguments: Sequence[str] | None = None,
    interrupted: Callable[[], bool] = lambda: False,
    opener: "Opener | None" = None,
) -> int:
    """`interrupted` tells whether Ctrl-C was pressed, which a library may have turned into another error."""
    # The common options are taken out first, so that they may stand anywhere on the line.
    options, rest = common_options().parse_known_args(arguments)
    command = _parser().parse_args(rest)
    handler = _log_to_standard_error()
    try:
        with _showing_progress(handler, command.title):
            read_deferred(command)
            output: Output = command.run(command, _context(options, opener))
        print(_as_json(output) if options.json else inert(output.text), flush=True)
        with _showing_progress(handler, command.title):
            output.afterwards()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _DONE
    except Exception as error:  # noqa: BLE001 - the last stop before a traceback reaches the user
        if interrupted():
            return _INTERRUPTED
        if options.debug:
            traceback.print_exc()
        expected = isinstance(error, LocalAgentsError | OSError)
        message = str(error) if expected else f"{type(error).__name__}: {error} (--debug shows where)"
        print(f"error: {inert(message)}", file=sys.stderr)
        return _BAD_INPUT if isinstance(error, BadInputError) else _FAILED
    if not output.failure:
        return _DONE
    print(f"error: {inert(output.failure)}", file=sys.stderr)
    return _BAD_INPUT if output.bad_input else _FAILED


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="local-agents",
        description="An offline trading desk of local language models. For research: it gives no advice.",
        parents=[common_options()],
        allow_abbrev=False,
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in _COMMANDS.split():
        import_module(f"local_agents.cli.commands.{name}").register(commands)
    return parser


def _context(options: argparse.Namespace, opener: "Opener | None") -> Context:
    from local_agents.app.workspace import Workspace
    from local_agents.config import merged, parse_assignments, validated
    from local_agents.settings import Settings, read_config

    config, pinned = read_config(options.config), parse_assignments(options.set)
    workspace = Workspace.from_environment(cluster=options.cluster, opener=opener)
    return Context(workspace, validated(Settings, merged(config, pinned)), config, pinned, options.config)


def _as_json(output: Output) -> str:
    from pydantic_core import to_json

    return inert_json(to_json(output.document, indent=2, inf_nan_mode="null").decode())


def _log_to_standard_error() -> StandardError:
    logger, handler = logging.getLogger("local_agents"), StandardError()
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
    return handler


@contextmanager
def _showing_progress(handler: StandardError, command: str) -> Iterator[None]:
    """The command is itself a work, so that no stretch between the others is silent."""
    if command in _SERVERS:
        yield
        return
    with handler.progress(), under_way(Work(f"Running {command}")):
        yield
