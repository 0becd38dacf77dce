"""Counts the tokens that real weights compute from an empty cache, for a decision or for a whole study."""

from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import run_json
from local_agents.app.workspace import Workspace
from local_agents.backtest.window import Window
from local_agents.config import with_values
from local_agents.desk.roles import Role
from local_agents.desk.runner import DeskRunner
from local_agents.desk.schedule import due_views
from local_agents.ingest.importer import import_path
from local_agents.ingest.tabular.options import ReadOptions
from local_agents.settings import Settings


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    kinds = parser.add_subparsers(dest="kind", required=True)
    decision = kinds.add_parser("decision", help="one round of each loop, in a backtest of real data")
    decision.add_argument("data", type=Path)
    decision.add_argument("--tickers", nargs="+", default=["AAPL", "AMZN", "GOOGL"])
    decision.add_argument("--from", dest="first", type=date.fromisoformat, default=date(2024, 1, 1))
    decision.add_argument("--to", dest="last", type=date.fromisoformat, default=date(2024, 3, 29))
    kinds.add_parser("study", help="the default study with 60 trials, against its dearest trial alone")
    asked = parser.parse_args()
    if asked.kind == "study":
        _count_study()
    else:
        _count_decision(asked.data, asked.tickers, Window(first=asked.first, last=asked.last))


def _count_decision(data: Path, tickers: list[str], window: Window) -> None:
    """Those that reach the manager are made again alone, so that no cheaper one pays for their calls."""
    settings = with_values(Settings(), {"debate.rounds": 1, "review.rounds": 1})
    with _empty_workspace() as workspace:
        import_path(workspace.store, data, None, None, ReadOptions())
        views = due_views(workspace.store.load(tickers), window.first, window.last, settings.schedule)
        for label in ("of the backtest", "that reach the manager"):
            with _empty_workspace() as empty, closing(DeskRunner(empty.open_models(settings.models))) as desk:
                decisions = desk.deliberate(views, settings)
            computed, asked = desk.pool.usage.computed_tokens, desk.pool.usage.nominal_tokens
            print(
                f"The {len(views)} decisions {label} compute {computed / len(views):,.0f} tokens each, "
                f"of {asked / len(views):,.0f} asked.",
                flush=True,
            )
            views = [
                view
                for view, made in zip(views, decisions, strict=True)
                if any(step.role == Role.FUND_MANAGER for step in made.steps)
            ]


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
