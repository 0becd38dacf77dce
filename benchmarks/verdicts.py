"""How often the verdict is `edge` when there is nothing to find, and when there is.

A scripted reader staffs the untuned desk on simulated markets, seed after seed. As in a study, the desk's
average weights over a search window start the twin, and the verdict is on the holdout that follows.
A second desk is always long.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from statistics import median
from unittest.mock import patch

from benchmarks.readers import scripted_workspace
from local_agents.app.workspace import Workspace
from local_agents.backtest.verdict import Verdict, judge
from local_agents.config import with_values
from local_agents.desk.decision import count_made, count_outcomes, is_one_sided
from local_agents.llm.client import Client, Question, Scored
from local_agents.llm.pool import ModelPool
from local_agents.market.simulated.market import Signal, simulate
from local_agents.market.view import Market
from local_agents.report.terminal import table
from local_agents.settings import Settings
from local_agents.strategies.desk import replay_buy_and_hold, replay_decisions, scheduled_views
from local_agents.tune.split import split_sessions

_Judged = tuple[Verdict, int, float, float]
_UNTUNED = with_values(Settings(), {"models.profile": "cpu"})
# It says the same whatever it reads, so one analyst is enough.
_ALWAYS_LONG = with_values(
    _UNTUNED, {f"analysts.weights.{name}": 0 for name in ("fundamental", "news", "sentiment")}
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--search-days", type=int, default=40)
    parser.add_argument("--holdout-days", type=int, default=170, help="five days are three decisions")
    asked = parser.parse_args()

    found: dict[tuple[str, Signal], list[_Judged]] = {}
    with scripted_workspace() as workspace:
        for signal in Signal:
            for seed in range(asked.seeds):
                run = (workspace, simulate(signal, seed).market(), asked.search_days, asked.holdout_days)
                judged = {"reader": _judge(_UNTUNED, *run)}
                with patch.object(Client, "score", _always_yes(Client.score)):
                    judged["always long"] = _judge(_ALWAYS_LONG, *run)
                for desk, each in judged.items():
                    found.setdefault((desk, signal), []).append(each)
                print(f"{signal} {seed}: {judged['reader'][0]}", file=sys.stderr)
    headings = (
        "desk",
        "market",
        "seeds",
        *Verdict,
        "fewest\ndecisions",
        "median\nSharpe",
        "median\nexposure",
    )
    print(table(headings, [[*name, *_summary(judged)] for name, judged in found.items()]))


def _judge(settings: Settings, workspace: Workspace, market: Market, search: int, holdout: int) -> _Judged:
    gap = settings.trader.horizon
    days = market.bars(market.tickers[0]).index[-(search + gap + holdout) :]
    (split,) = split_sessions(days, holdout / len(days), gap)
    windows = (split.search, split.holdout)
    with closing(ModelPool(workspace, settings.models)) as panel:
        decided = [panel.deliberate(scheduled_views(market, each, settings), settings) for each in windows]
    made, benchmark = (
        count_made(count_outcomes(decided[1])),
        replay_buy_and_hold(market, split.holdout, settings),
    )
    before, unseen = (
        replay_decisions(market, *each, settings) for each in zip(windows, decided, strict=True)
    )
    found = judge(unseen, benchmark, market, made, before.weights.mean(), one_sided=is_one_sided(decided[1]))
    return found.verdict, made, unseen.metrics.sharpe or 0.0, unseen.exposure


def _always_yes(score: Callable[..., object]) -> Callable[..., object]:
    """Calibration would take a constant bias out of a model, so this one is put in after it."""

    async def sure(client: Client, prompt: str, question: Question) -> Scored:
        return replace(
            await score(client, prompt, question), probability=0.1 if question.name == "risk" else 0.9
        )

    return sure


def _summary(judged: Sequence[_Judged]) -> list[object]:
    verdicts, decisions, sharpes, exposures = zip(*judged, strict=True)
    counts = Counter(verdicts)
    return [
        len(judged),
        *(counts[each] for each in Verdict),
        min(decisions),
        median(sharpes),
        median(exposures),
    ]


if __name__ == "__main__":
    main()
