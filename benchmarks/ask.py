"""Evaluates `ask` on the simulated market (`accuracy`), or times whole commands (`speed`).

`--set KEY=VALUE` chooses the models. Both run in an empty workspace, unless `--home` names one to reuse.
A case is right when its route, tools, arguments and premise are, it states the figures that the marking works
out from the rows, its citations are real, and it holds no figure that no tool returned.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.ask_marking import AS_OF, faults, load_cases
from local_agents.app.ask import run_ask
from local_agents.app.workspace import Workspace
from local_agents.config import parse_assignments, validated
from local_agents.market.simulated.market import Signal, simulate
from local_agents.report.terminal import table, usage_line
from local_agents.settings import Settings

_LEAST_ROUTES, _LEAST_CASES, _MOST_SECONDS = 0.85, 0.75, 15
_TIMED = (
    "Why did SIM-A drop this week?",
    "What's SIM-B's P/E ratio?",
    "What's the latest news on SIM-B?",
    "Has SIM-A's stock kept pace with its revenue growth?",
    "Which did better last month, SIM-A or SIM-C?",
    "Show SIM-B's return in May along with the news",
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["accuracy", "speed"])
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--home", type=Path)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        workspace = Workspace(options.home or Path(folder), Workspace.from_environment().models)
        workspace.store.replace_simulation(simulate(Signal.PLANTED, seed=0))
        met = (_accuracy if options.part == "accuracy" else _speed)(workspace, options.set)
    print("The targets are met." if met else "A target is missed.")
    return 0 if met else 1


def _accuracy(workspace: Workspace, assignments: list[str]) -> bool:
    cases = load_cases()
    settings = validated(Settings, parse_assignments(assignments))
    result = run_ask(workspace, settings, [(case["ask"], str(AS_OF)) for case in cases])
    marked: dict[str, list[list[str]]] = {}
    for case, answered in zip(cases, result.answers, strict=True):
        wrong = faults(case, answered.answer, workspace.store)
        marked.setdefault(case["group"], []).append(wrong)
        if wrong:
            calls = ", ".join(str(each.call) for each in answered.answer.tools)
            print(f"wrong {', '.join(wrong)}: {case['ask']}\n    {answered.answer.route}: {calls}")
    marked["all"] = [wrong for own in marked.values() for wrong in own]
    rows = [
        (
            group,
            len(own),
            sum("route" not in wrong for wrong in own),
            sum(not wrong for wrong in own),
            sum("unsupported figure" in wrong for wrong in own),
        )
        for group, own in marked.items()
    ]
    print(table(("group", "questions", "routes right", "cases right", "with an unsupported figure"), rows))
    _, count, routes, whole, invented = rows[-1]
    print(f"Routes {routes / count:.0%}, whole cases {whole / count:.0%}. {usage_line(result.usage)}")
    return routes >= _LEAST_ROUTES * count and whole >= _LEAST_CASES * count and not invented


def _speed(workspace: Workspace, assignments: list[str]) -> bool:
    program = [
        str(Path(sys.executable).with_name("local-agents")),
        *(f"--set={each}" for each in assignments),
    ]
    places = {"LOCAL_AGENTS_HOME": str(workspace.home), "LOCAL_AGENTS_MODELS": str(workspace.models)}
    rows = []
    for question in _TIMED:
        command, started = [*program, "ask", question, "--as-of", str(AS_OF), "--json"], perf_counter()
        with subprocess.Popen(command, env=os.environ | places, stdout=subprocess.PIPE, text=True) as process:
            assert process.stdout
            opening, answered = process.stdout.readline(), perf_counter() - started
            usage = json.loads(opening + process.stdout.read())["usage"]
        tokens = usage["prompt_tokens"] + usage["generated_tokens"]
        rows.append((question, answered, perf_counter() - started, usage["model_seconds"], tokens))
    print(
        table(
            ("question", "seconds to\nthe answer", "seconds to\nthe exit", "model\nseconds", "tokens"), rows
        )
    )
    return all(row[2] < _MOST_SECONDS for row in rows)


if __name__ == "__main__":
    sys.exit(main())
