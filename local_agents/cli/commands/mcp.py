"""`mcp`."""

from argparse import Namespace
from typing import NoReturn

from local_agents.cli.command import Commands, Context, add_command


def register(commands: Commands) -> None:
    add_command(commands, "mcp", "serve the market tools to an MCP client on standard input and output", _run)


def _run(_: Namespace, context: Context) -> NoReturn:
    from local_agents.ask.mcp.decision_files import DecisionFiles
    from local_agents.ask.mcp.server import build_server

    workspace = context.workspace
    decisions = DecisionFiles(workspace.decisions, workspace.backtest_decisions, workspace.journal)
    build_server(workspace.store, decisions).run()
    raise SystemExit(0)  # standard output belongs to the protocol, so there is no result to print
