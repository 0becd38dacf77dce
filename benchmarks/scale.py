"""On a scripted model: a large study's time and memory, and what ten times the work costs of each."""

import argparse
import json
import os
import resource
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from multiprocessing import get_context
from time import perf_counter, process_time
from typing import Any

import pandas as pd

from benchmarks.readers import open_reader, scripted_workspace
from local_agents.app.tune import run_study
from local_agents.backtest.window import Window, sessions
from local_agents.cli.main import main as run_command
from local_agents.cli.study_document import study_document
from local_agents.config import with_values
from local_agents.market.kinds import Kind
from local_agents.market.simulated.market import Signal, simulate
from local_agents.market.view import Market
from local_agents.report.study import study_report
from local_agents.report.terminal import report_text, table
from local_agents.settings import Settings
from local_agents.tune.definition import StudyDefinition, built_in_study, read_definition, split_sessions
from local_agents.tune.plan import StudyPlan


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200, help="0 leaves the studies out")
    parser.add_argument("--tickers", type=int, default=10)
    parser.add_argument("--days", type=int, default=250, help="search, gap and holdout together")
    parser.add_argument("--growth-trials", type=int, default=10, help="of the small study; 0 leaves it out")
    parser.add_argument("--growth-tickers", type=int, default=2)
    parser.add_argument("--growth-days", type=int, default=95, help="100 at most")
    parser.add_argument("--backtest-days", type=int, default=100, help="100 at most; 0 leaves them out")
    asked = parser.parse_args()
    if asked.backtest_days:  # first, since a process starts with its parent's size as its peak
        _compare_backtests(asked.backtest_days)
    if not asked.trials:
        return

    rows = [time_study(asked.trials, asked.tickers, asked.days)]  # this one pays for the imports too
    peak = _peak_bytes()
    for times in (1, 10) if asked.growth_trials else ():
        rows.append(time_study(asked.growth_trials, asked.growth_tickers, times * asked.growth_days))
    print(table(("trials", "tickers", "days", "decisions", "seconds", "CPU seconds"), rows))
    print(f"Peak memory of the first study: {peak / 1e9:.2f} GB.")
    if asked.growth_trials:
        print(f"Ten times the days took {rows[2][-1] / rows[1][-1]:.1f} times the CPU time.")


def _compare_backtests(days: int) -> None:
    """Each has a new process. A short one goes before them, so that compiling pads neither."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as processes:
        _, short, long = processes.map(weigh_backtest, (5, days, 10 * days))
    print(table(("decisions of a backtest", "peak MB"), [short, long]))
    print(f"Ten times the decisions took {long[1] / short[1]:.2f} times the memory.\n", flush=True)


def weigh_backtest(days: int) -> tuple[int, int]:
    """The decisions of a daily `backtest` of the simulated market, and this process's peak in MB."""
    with scripted_workspace() as workspace:
        os.environ["LOCAL_AGENTS_HOME"] = str(workspace.home)
        tickers = _command("data", "simulate")["tickers"]
        first = workspace.store.load(tickers).bars(tickers[0]).index[-days].date()
        daily = ("--set", "schedule.every=1", "--set", "models.profile=cpu")
        outcomes = _command("backtest", *tickers, "--from", str(first), *daily)["outcomes"]
    return sum(outcomes.values()), _peak_bytes() // 10**6


def _command(*arguments: str) -> Any:
    with redirect_stdout(StringIO()) as printed, redirect_stderr(StringIO()) as logged:
        if run_command([*arguments, "--json"], opener=open_reader):
            raise RuntimeError(logged.getvalue())
    return json.loads(printed.getvalue())


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def time_study(trials: int, tickers: int, days: int) -> tuple[int, int, int, int, float, float]:
    """The default CPU study's space, with a decision every day, from an empty workspace to the report."""
    market, space = _market(tickers), read_definition(built_in_study(gpu=False)).space
    definition = StudyDefinition(space=space, trials=trials)
    settings = with_values(Settings(), {"schedule.every": 1, "models.profile": "cpu"})
    stored = market.bars(market.tickers[0]).index
    window = sessions(market, Window(first=stored[-days].date(), last=stored[-1].date()))
    splits = split_sessions(window, definition.holdout, settings.trader.horizon)
    with scripted_workspace() as workspace:
        started, cpu = perf_counter(), process_time()
        result = run_study(workspace, StudyPlan("scale", definition, settings, market, splits))
        study_document(result), report_text(study_report(result))
        spent = perf_counter() - started, process_time() - cpu
    done = result.search.trials
    return len(done), tickers, days, sum(sum(trial.outcomes.values()) for trial in done), *spent


def _market(tickers: int) -> Market:
    """A simulation has three companies, so more take several seeds."""
    bars: dict[str, pd.DataFrame] = {}
    kinds: dict[str, dict[str, pd.DataFrame]] = defaultdict(dict)
    for number in range(tickers):
        if number % 3 == 0:
            simulation = simulate(Signal.PLANTED, seed=number // 3)
        name, source = f"SIM-{number}", simulation.tickers[number % 3]
        bars[name] = simulation.bars[source]
        for kind, frames in simulation.other_kinds.items():
            kinds[kind] |= frames if kind == Kind.MACRO else {name: frames[source]}
    return Market.of(bars, kinds)


if __name__ == "__main__":
    main()
