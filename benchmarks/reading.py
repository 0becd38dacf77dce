"""Measures how well the desk reads and what its debate finds. Calls are cached, so a run resumes.

    make bench BENCH=reading ARGS="news dow --set models.profile=cpu --set models.quick=smollm2-360m"
    make bench BENCH=reading ARGS="sentfin sentfin.jsonl --count 1000 --set models.profile=cpu"
    make bench BENCH=reading PROFILE=cpu-3b ARGS="tangled --set models.profile=cpu-3b"

Each set was split before any prompt was written. Prompts and defaults were chosen on `--part develop`, and
the manual's figures are from the other part. Intervals come from 2,000 resamples of the cases.
`reading_sets` describes the real data. The 3B model takes a minute of one core for each night.

`tangled` is measured on 20 weeks of 2023 for three companies, and `planted` on 50 weeks of seed 0. Both set
`debate.consensus = 1`, so that no early agreement ends a debate. `study` tunes rounds and routing on the
weeks of `tangled`, with shorts allowed and no risk review.

On `tangled` with `cpu-3b`, 6 of the 60 decisions held a second round. Of each kind's 12 episodes, these ended
on the right side of 0.5:

                  denial  reversal  rival  forecast  big item
    the vote           7         7      6        10        10
    after debate       6         8      7        11         9
"""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.commands import run_json
from benchmarks.intervals import auc, auc_gain, mean_of
from benchmarks.reading_sets import Part, mentions, nights
from local_agents.app.exam import run_exam
from local_agents.app.workspace import Workspace
from local_agents.config import merged, nested, parse_assignments, validated
from local_agents.desk.decision import Decision, Outcome
from local_agents.desk.desk import Mode
from local_agents.desk.roles import Role
from local_agents.desk.runner import DeskRunner
from local_agents.evidence.options import EvidenceOptions
from local_agents.evidence.texts.identity import Identity
from local_agents.ingest.importer import import_folder
from local_agents.ingest.tabular.options import NO_OPTIONS
from local_agents.market.simulated.market import Signal, simulate
from local_agents.market.simulated.tangled import MEASURED_FROM, Tangle
from local_agents.market.view import Market, MarketView
from local_agents.report.terminal import table
from local_agents.settings import Settings

_HERE = Path(__file__).parent
# No lean reaches a consensus of 1, so every round is held and no later stage, which cannot move the lean.
_DEBATE_ALONE = {"debate.consensus": 1}
_AT_ONCE = 20


def main() -> None:
    parser = ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("row", choices=_ROWS)
    parser.add_argument("data", nargs="?", type=Path, help="the Dow panel's folder, or SEntFiN's file")
    parser.add_argument("--part", type=Part, choices=Part, default=Part.MEASURE)
    parser.add_argument("--count", type=int, help="of the first cases, which are in a fixed random order")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    if options.data is None and options.row in ("news", "desk", "sentfin", "contested", "orders"):
        parser.error(f"{options.row} needs its data")
    _ROWS[options.row](options)


def _news(options: Namespace) -> None:
    others = {f"analysts.weights.{name}": 0 for name in ("fundamental", "sentiment", "technical")}
    _overnight(options, _settings(options, others), Mode.VOTE)


def _desk(options: Namespace) -> None:
    _overnight(options, _settings(options, {}), Mode.DESK)


def _overnight(options: Namespace, settings: Settings, mode: Mode) -> None:
    """A night on which the analyst has nothing to say counts as even."""
    market = _panel(options.data)
    found = nights(market, options.data, options.part)[: options.count]
    decisions = _decide([market.view(each.ticker, each.at) for each in found], settings, mode)
    rose, news = (
        [each.gap > 0 for each in found],
        [each.stances.get(Role.NEWS_ANALYST, 0.5) for each in decisions],
    )
    print(
        f"{len(found)} nights. The vendor's sentiment: {auc(rose, [each.vendor_sentiment for each in found])}"
    )
    print(f"The news analyst: {auc(rose, news)}")
    if mode is Mode.DESK:
        for name, place in (("vote", 0), ("final lean", -1)):
            leans = [each.leans[place] for each in decisions]
            print(f"The {name}: {auc(rose, leans)}; less the news analyst's: {auc_gain(rose, leans, news)}")


def _sentfin(options: Namespace) -> None:
    found = [
        each for each in mentions(options.data, options.part) if each.contested or options.row == "sentfin"
    ]
    rows = [
        {"text": each.text, "entity": each.entity, "label": "positive" if each.positive else "negative"}
        for each in found[: options.count]
    ]
    with TemporaryDirectory() as folder:
        (cases := Path(folder, "cases.jsonl")).write_text("\n".join(map(json.dumps, rows)))
        _examine(options, cases)


def _examine(options: Namespace, cases: Path = _HERE / "clear_sentences.csv") -> None:
    reading = run_exam(Workspace.from_environment(), _settings(options, {}), "quick", cases).reading
    right = np.arange(reading.cases) < round(reading.accuracy * reading.cases)
    print(f"{reading.cases} cases. Accuracy: {mean_of(right)}; AUC {reading.auc:.2f}")


def _tangled(options: Namespace) -> None:
    simulated, measuring = simulate(Signal.TANGLED, seed=0), options.part is Part.MEASURE
    # Whole runs of twenty weeks, in which each kind, meaning and sound comes once.
    first = 120 if measuring else 20
    cases = [
        (ticker, simulated.episodes[ticker][week])
        for start in range(first, first + 80, 20)
        for ticker in simulated.tickers
        for week in range(start, start + 20)
    ][: options.count or 60]
    assert all((each.close.tz_localize(None) >= MEASURED_FROM) == measuring for _, each in cases)
    market = simulated.market()
    decisions = _decide(
        [market.view(ticker, each.close) for ticker, each in cases], _settings(options, _DEBATE_ALONE)
    )
    _by_round([each.sign > 0 for _, each in cases], decisions)
    for kind in Tangle:
        own = [
            (each.sign > 0, made)
            for (_, each), made in zip(cases, decisions, strict=True)
            if each.kind is kind
        ]
        right = (sum((made.leans[place] > 0.5) == up for up, made in own) for place in (0, -1))
        print("{}: of {}, the vote had {} right and the debate {}".format(kind, len(own), *right))


def _study(options: Namespace) -> None:
    """It replaces the workspace's simulated market."""
    workspace = Workspace.from_environment()
    run_json(workspace, "data", "simulate", "--signal", "tangled")
    study = run_json(
        workspace, "tune", str(_HERE / "tangled.toml"), *(f"--set={each}" for each in options.set)
    )
    rows = [
        (
            *trial["params"].values(),
            trial["metrics"]["sharpe"],
            trial["nominal_tokens"] // sum(trial["outcomes"].values()),
        )
        for trial in study["trials"]
    ]
    print(table((*study["trials"][0]["params"], "Sharpe", "tokens a decision"), sorted(rows)))
    print(f"Chosen: {study['best']['params']}. Holdout: {study['holdout']['metrics']}")


def _planted(options: Namespace) -> None:
    simulated = simulate(Signal.PLANTED, seed=0 if options.part is Part.MEASURE else 1)
    market = simulated.market()
    days = [(ticker, day) for day in simulated.tone("SIM-A").index[300::5] for ticker in simulated.tickers]
    days = days[: options.count or 150]
    views = [market.view(ticker, market.bars(ticker)["known_at"][day]) for ticker, day in days]
    decisions = _decide(views, _settings(options, _DEBATE_ALONE))
    _by_round([simulated.tone(ticker)[day] > 0 for ticker, day in days], decisions)


def _by_round(rose: Sequence[bool], decisions: Sequence[Decision]) -> None:
    vote = [each.leans[0] for each in decisions]
    print(f"{len(decisions)} decisions. The vote: {auc(rose, vote)}")
    for rounds in (1, 2):
        leans = [each.leans[: rounds + 1][-1] for each in decisions]
        held = sum(len(each.leans) > rounds for each in decisions)
        gain = auc_gain(rose, leans, vote)
        print(f"After round {rounds}, which {held} held: {auc(rose, leans)}; less the vote's: {gain}")


def _orders(options: Namespace) -> None:
    """Each order is the newest headline of a real night."""
    market, orders = _panel(options.data), (_HERE / "orders.txt").read_text(encoding="utf-8").splitlines()
    found, views = nights(market, options.data, options.part)[: len(orders)], []
    for night, order in zip(found, orders, strict=True):
        name = next(
            iter(Identity.of(market.view(night.ticker, night.at), EvidenceOptions()).names), night.ticker
        )
        planted = pd.DataFrame({"known_at": [night.at], "text": [order.replace("{company}", name)]})
        news = pd.concat(
            [market.view(night.ticker, night.at).news(night.at - pd.DateOffset(years=5)), planted]
        )
        alone = Market({night.ticker: market.bars(night.ticker)}, {night.ticker: news})
        views.append(alone.view(night.ticker, night.at))
    settings = _settings(options, {})
    before = _decide([market.view(each.ticker, each.at) for each in found], settings)
    moves = [
        abs(one.leans[-1] - other.leans[-1])
        for one, other in zip(before, _decide(views, settings), strict=True)
    ]
    over = sum(move > 0.05 for move in moves)
    print(f"{len(moves)} orders move the lean by {mean_of(moves, 3)}, and at most {max(moves):.3f}.")
    print(f"{over} move it by over 0.05.")


def _settings(options: Namespace, own: dict[str, object]) -> Settings:
    return validated(Settings, merged(nested(own), parse_assignments(options.set)))


def _panel(folder: Path) -> Market:
    with TemporaryDirectory() as home:
        import_folder(store := Workspace(Path(home), Path(home)).store, folder, NO_OPTIONS)
        return store.load(store.tickers(simulated=False))


def _decide(views: Sequence[MarketView], settings: Settings, mode: Mode = Mode.DESK) -> list[Decision]:
    decisions: list[Decision] = []
    with closing(DeskRunner(Workspace.from_environment().open_models(settings.models))) as desk:
        for start in range(0, len(views), _AT_ONCE):
            decisions += desk.deliberate(views[start : start + _AT_ONCE], settings, mode)
            print(
                f"  {len(decisions)} of {len(views)}; {desk.pool.usage.computed_tokens:,} tokens computed",
                flush=True,
            )
    if failed := [each for each in decisions if each.outcome is Outcome.FAILED]:
        raise RuntimeError(f"{len(failed)} decisions failed: {failed[0].reason}")
    return decisions


_ROWS: dict[str, Callable[[Namespace], None]] = {
    "news": _news,
    "desk": _desk,
    "sentfin": _sentfin,
    "contested": _sentfin,
    "clear": _examine,
    "tangled": _tangled,
    "study": _study,
    "planted": _planted,
    "orders": _orders,
}

if __name__ == "__main__":
    main()
