"""`mcp`."""

from argparse import Namespace
from typing import NoReturn

from local_agents.cli.command import Commands, Context, add_command


def register(commands: Commands) -> None:
    add_command(commands, "mcp", "serve the market tools to an MCP client on standard input and output", _run)


def _run(_: Namespace, context: Context) -> NoReturn:
    from local_agents.ask.mcp.server import build_server

    build_server(context.workspace.store, context.workspace.decision_files).run()
    raise SystemExit(0)  # standard output belongs to the protocol, so there is no result to print
