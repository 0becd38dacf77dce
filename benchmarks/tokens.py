"""Counts the tokens that real weights compute from an empty cache, for a decision or for a whole study.

`decision` takes a folder of Yahoo's daily bars, Google News headlines, company filings and FRED series, and
by default backtests three stocks weekly over the first quarter of 2024. Going by one stock on the `cpu`
profile, about 1,000 tokens of a decision go to skimming 20 stories, 400 to the debate and 150 to choosing
tools. About 300 go to anchors and exam papers, which a model pays for once.
"""

from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import run_json
from local_agents.app.workspace import Workspace
from local_agents.backtest.window import Window
from local_agents.config import parse_assignments, validated
from local_agents.desk.decision import count_outcomes, count_tokens
from local_agents.desk.runner import DeskRunner
from local_agents.desk.schedule import due_views
from local_agents.ingest.importer import import_path
from local_agents.ingest.tabular.options import ReadOptions
from local_agents.report.diagnostics import outcomes_text
from local_agents.settings import Settings


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    kinds = parser.add_subparsers(dest="kind", required=True)
    decision = kinds.add_parser("decision", help="in a backtest of real data")
    decision.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    decision.add_argument("data", type=Path)
    decision.add_argument("--tickers", nargs="+", default=["AAPL", "AMZN", "GOOGL"])
    decision.add_argument("--from", dest="first", type=date.fromisoformat, default=date(2024, 1, 1))
    decision.add_argument("--to", dest="last", type=date.fromisoformat, default=date(2024, 3, 29))
    kinds.add_parser("study", help="the default study with 60 trials, against its dearest trial alone")
    asked = parser.parse_args()
    if asked.kind == "study":
        _count_study()
    else:
        settings = validated(Settings, parse_assignments(asked.set))
        _count_decision(asked.data, asked.tickers, Window(first=asked.first, last=asked.last), settings)


def _count_decision(data: Path, tickers: list[str], window: Window, settings: Settings) -> None:
    """The count includes what is paid once for a model: its anchors, and its papers of the exam."""
    with _empty_workspace() as workspace, closing(DeskRunner(workspace.open_models(settings.models))) as desk:
        import_path(workspace.store, data, None, None, ReadOptions())
        views = due_views(workspace.store.load(tickers), window.first, window.last, settings.schedule)
        decisions = desk.deliberate(views, settings)
    computed, asked = desk.pool.usage.computed_tokens / len(views), count_tokens(decisions) / len(views)
    print(f"The {len(views)} decisions compute {computed:,.0f} tokens each, of {asked:,.0f} asked.")
    print(outcomes_text(count_outcomes(decisions)))


def _count_study() -> None:
    """The study also pays for its holdout and baselines, and the backtest for the search window alone."""
    with _empty_workspace() as studied, _empty_workspace() as alone:
        study = run_json(studied, "tune", "--trials", "60")
        dearest = max(study["trials"], key=lambda trial: trial["nominal_tokens"])["params"]
        changes = [f"--set={key}={value}" for key, value in dearest.items()]
        window = ("--from", study["search"]["from"], "--to", study["search"]["to"])
        run_json(alone, "data", "simulate")
        backtest = run_json(
            alone, "backtest", *study["tickers"], *window, "--config", study["best"]["config"], *changes
        )
    whole, one = (
        run["usage"]["prompt_tokens"] + run["usage"]["generated_tokens"] for run in (study, backtest)
    )
    print(f"The dearest trial, {dearest}, computes {one:,} tokens alone.")
    print(f"All {len(study['trials'])} compute {whole:,}, which is {whole / one:.1f} times as many.")


@contextmanager
def _empty_workspace() -> Iterator[Workspace]:
    with TemporaryDirectory() as folder:
        yield Workspace(Path(folder), Workspace.from_environment().models)


if __name__ == "__main__":
    main()
