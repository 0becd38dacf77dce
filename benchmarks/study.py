"""Times the default study from an empty workspace, then measures what its settings and its desk do.

`--home DIR` keeps the workspace. Other arguments, such as `--data FOLDER`, go to `local-agents tune`.

The seed is 0, and the study's window was sized on other seeds with a scripted reader. For the market with no
signal, first run `data simulate --signal none` in that workspace. A variation that needed a new call is not
replayed, so the counts of changed decisions are lower bounds.
"""

import json
import resource
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import pandas as pd
from scipy.stats import mannwhitneyu

from benchmarks.commands import run_json
from local_agents.app.workspace import Workspace
from local_agents.backtest.window import Window
from local_agents.config import flattened, read_toml, validated, with_values
from local_agents.desk.decision import Decision, Outcome
from local_agents.desk.runner import DeskRunner
from local_agents.market.simulated.market import Signal, simulate
from local_agents.market.view import MarketView
from local_agents.report.terminal import table
from local_agents.settings import Settings


def main() -> None:
    parser = ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--home", type=Path)
    options, arguments = parser.parse_known_args()
    with TemporaryDirectory() as folder:
        workspace = Workspace(options.home or Path(folder), Workspace.from_environment().models)
        study = _time_study(workspace, arguments)
        settings = validated(Settings, read_toml(Path(study["best"]["config"])))
        market = workspace.store.load(study["tickers"])
        with closing(DeskRunner(workspace.open_models(settings.models))) as desk:
            window = Window(first=study["search"]["from"], last=study["search"]["to"])
            views = desk.views(market, window.first, window.last, settings.schedule)
            trials = _compare_trials(desk, views, settings, study)
            if market.simulated:
                defaults = flattened(Settings().model_dump())
                untuned = {key: defaults[key] for key in study["trials"][0]["params"]}
                _measure_reading(trials, desk.deliberate(views, with_values(settings, untuned)))


def _time_study(workspace: Workspace, arguments: list[str]) -> dict[str, Any]:
    rows = []
    for name in ("first", "again"):
        started = perf_counter()
        study: dict[str, Any] = run_json(workspace, "tune", *arguments)
        usage = study["usage"]
        tokens = usage["prompt_tokens"] + usage["generated_tokens"]
        rows.append((name, round(perf_counter() - started), usage["calls"], usage["computed_calls"], tokens))
    print(table(("run", "seconds", "calls asked", "calls computed", "tokens computed"), rows))
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    trials = study["trials"]
    distinct = {json.dumps(trial["params"]) for trial in trials}
    print(
        f"Peak memory {peak / 1e9:.2f} GB.",
        "The estimate was {calls:,} calls asked and {new_calls:,} computed.".format(**study["estimate"]),
        f"{len(distinct)} distinct trials of {sum(trials[0]['outcomes'].values())} decisions.",
        f"The chosen trial's Sharpe is {study['best']['sharpe']} in the search",
        f"and {study['holdout']['metrics']['sharpe']} on the holdout. Verdict: {study['verdict']}.",
        flush=True,
    )
    return study


def _compare_trials(
    desk: DeskRunner, views: list[MarketView], chosen: Settings, study: dict[str, Any]
) -> list[list[Decision]]:
    """Gives each trial every other value of one setting, and counts the outcomes and orders that differ.

    The variations come from the study's own calls: a decision that would need another is not compared.
    """
    tried = [trial["params"] for trial in study["trials"]]
    decided = [desk.deliberate(views, with_values(chosen, params)) for params in tried]
    rows = []
    for key in tried[0]:
        changes = [
            _differences(decisions, desk.recollect(views, with_values(chosen, params | {key: value})))
            for params, decisions in zip(tried, decided, strict=True)
            for value in {other[key] for other in tried} - {params[key]}
        ]
        rows.append((key, len(changes), sum(map(bool, changes)), max(changes, default=0)))
    print(table(("setting", "variations", "that changed a decision", "most decisions changed"), rows))
    distinct = {tuple(map(_ruling, decisions)) for decisions in decided}
    print(f"{len(distinct)} different sets of decisions among the trials.", flush=True)
    return decided


def _differences(first: Sequence[Decision], second: Sequence[Decision]) -> int:
    pairs = zip(first, second, strict=True)
    return sum(_ruling(one) != _ruling(other) for one, other in pairs if other.outcome is not Outcome.FAILED)


def _ruling(decision: Decision) -> object:
    return decision.outcome, decision.order, decision.closes


def _measure_reading(trials: Sequence[Sequence[Decision]], untuned: Sequence[Decision]) -> None:
    """How well the lean ranks decisions by the sign of the hidden tone, as an area under the ROC curve."""
    hidden = simulate(Signal.PLANTED, seed=0)

    def auc(decisions: Sequence[Decision], stage: int = -1) -> float:
        leans: dict[bool, list[float]] = {True: [], False: []}
        for each in (decision for decision in decisions if decision.leans):
            leans[hidden.tone(each.ticker)[pd.Timestamp(each.date)] > 0].append(each.leans[stage])
        return float(mannwhitneyu(leans[True], leans[False]).statistic / len(leans[True]) / len(leans[False]))

    print(f"AUC of the lean in the trials: {min(map(auc, trials)):.2f} to {max(map(auc, trials)):.2f}.")
    print(f"With the searched settings at their defaults: {auc(untuned):.2f}.")
    before = [auc(decisions, stage=0) for decisions in trials]
    print(f"Before the debate: {min(before):.2f} to {max(before):.2f}.")


if __name__ == "__main__":
    main()
