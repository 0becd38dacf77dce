"""How often the verdict is `edge` when there is nothing to find, and when there is.

A scripted reader runs the untuned desk on simulated markets, seed after seed. As in a study, the desk's
average weights over a search window start the twin, and the verdict is on the holdout that follows.
A second desk is always long.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from statistics import median

from benchmarks.readers import Reader, scripted_workspace
from local_agents.app.workspace import Workspace
from local_agents.backtest.verdict import Verdict
from local_agents.config import with_values
from local_agents.desk.decision import count_made
from local_agents.desk.runner import DeskRunner
from local_agents.llm.batcher import Batcher
from local_agents.llm.client import Client, Scored
from local_agents.llm.questions import Question
from local_agents.market.simulated.market import Signal, simulate
from local_agents.market.view import Market
from local_agents.report.terminal import table
from local_agents.settings import Settings
from local_agents.strategies.assessment import assess
from local_agents.tune.backtester import Backtester
from local_agents.tune.definition import split_sessions

_Judged = tuple[Verdict, int, float, float]
_UNTUNED = with_values(Settings(), {"models.profile": "cpu"})
# Code gives the technical facts their direction, so the facilitator, who always says up, has the whole say.
_ALWAYS_LONG = with_values(
    _UNTUNED,
    {f"analysts.weights.{name}": 0 for name in ("fundamental", "news", "sentiment")}
    | {"debate.judge_weight": 1, "debate.min_rounds": 1, "reasoning.debate": "never"},
)


class _AlwaysYes(Client):
    """Calibration would take a constant bias out of a model, so this one is put in after it."""

    async def score(self, prompt: str, question: Question) -> Scored:
        scored = await super().score(prompt, question)
        return replace(scored, probability=0.1 if question.name == "risk" else 0.9)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--search-days", type=int, default=40)
    parser.add_argument("--holdout-days", type=int, default=170, help="five days are three decisions")
    asked = parser.parse_args()

    found: dict[tuple[str, Signal], list[_Judged]] = {}
    with scripted_workspace() as workspace:
        for signal in (Signal.PLANTED, Signal.NONE):
            for seed in range(asked.seeds):
                run = (workspace, simulate(signal, seed).market(), asked.search_days, asked.holdout_days)
                judged = {"reader": _judge(_UNTUNED, *run), "always long": _judge(_ALWAYS_LONG, *run)}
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
    pool = workspace.open_models(settings.models)
    if settings is _ALWAYS_LONG:
        pool.clients = {
            tier: _AlwaysYes(Batcher(Reader(each.name), pool.usage)) for tier, each in pool.clients.items()
        }
    with closing(DeskRunner(pool)) as desk:
        before, unseen = (
            Backtester(desk, market).run(each, settings) for each in (split.search, split.holdout)
        )
    verdict = assess(market, unseen, settings, before.simulation.weights.mean()).judgement.verdict
    return verdict, count_made(unseen.outcomes), unseen.metrics.sharpe or 0.0, unseen.simulation.exposure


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
