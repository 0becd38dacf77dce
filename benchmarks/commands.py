"""Runs `local-agents` as a user does. Run this to time how soon it answers `--help` and a wrong flag."""

import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

from local_agents.app.workspace import Workspace
from local_agents.report.terminal import table

PROGRAM = Path(sys.executable).with_name("local-agents")
_AT_ONCE = ("--help", "tune --help", "data import --help", "--wrong", "tune --wrong", "backtest AAPL --wrong")


def run_json(workspace: Workspace, *arguments: str) -> Any:
    places = {"LOCAL_AGENTS_HOME": str(workspace.home), "LOCAL_AGENTS_MODELS": str(workspace.models)}
    return json.loads(subprocess.check_output([PROGRAM, *arguments, "--json"], env=os.environ | places))


def main() -> None:
    seconds = {arguments: [_time(arguments) for _ in range(9)] for arguments in _AT_ONCE}
    rows = [(arguments, median(times), max(times)) for arguments, times in seconds.items()]
    print(table(("arguments", "median seconds", "most"), rows))


def _time(arguments: str) -> float:
    started = perf_counter()
    subprocess.run([PROGRAM, *arguments.split()], capture_output=True, check=False)
    return perf_counter() - started


if __name__ == "__main__":
    main()
