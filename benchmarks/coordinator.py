"""Does the learned coordinator find that debate pays only in a storm? See `stormy` for the scenario.

It is set against the best of a grid of fixed settings, chosen on the decisions that it was trained on. The
desk's own volatility rule is shown too, tuned the same way: whoever chose that rule has been told the answer.

A quarter of the weeks are stormy, and tokens are priced so that always and never debating are about equal.
All are fitted to 1,000 decisions and scored on 1,000 later ones. The scenario was fixed first; the
`volatility` feature and the ridge penalty were then chosen on other seeds of it. Ten seeds take 3 CPU
minutes, and the policy held 0.77 to 0.99 rounds a decision in high volatility, and 0.02 to 0.42 otherwise.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any

from benchmarks.stormy import SETTINGS, scripted_desk, stormy_market
from local_agents.backtest.run import backtest
from local_agents.backtest.window import Window
from local_agents.config import with_values
from local_agents.desk.decision import Decision
from local_agents.evidence.price_history import price_risk
from local_agents.learning.coordinator.learn import learn_coordinator, net_score
from local_agents.report.terminal import table
from local_agents.settings import Settings
from local_agents.strategies.desk import DeskStrategy

Values = dict[str, Any]

# A threshold from each span between the leans that the model can give. Under the lowest none deadlocks.
FIXED: list[Values] = [
    {
        "debate.rounds": most,
        "debate.min_rounds": least,
        "debate.consensus": bar,
        "debate.on_deadlock": deadlock,
    }
    for (least, most), bar, deadlock in product(
        [(0, 0), (0, 1), (1, 1), (1, 2)], (0.55, 0.65, 0.8), ("no_consensus", "vote")
    )
    if bar > 0.55 or (deadlock == "no_consensus" and least == most)
]
TOLD: list[Values] = [
    {"debate.rounds": 0, "coordinator.extra_rounds": 1, "coordinator.high_volatility": percentile}
    for percentile in (60, 75, 90)
]


@dataclass(frozen=True)
class Scores:
    """Sharpe less the price of tokens, on the later window, and the learned policy's rounds a decision."""

    learned: float
    fixed: float
    told: float
    rounds_if_high: float
    rounds_if_not: float
    best_fixed: Values


def score_coordinators(
    seed: int, decisions: int, grid: Sequence[Values] = FIXED, told: Sequence[Values] = TOLD
) -> Scores:
    market, earlier, later = stormy_market(seed, decisions)
    desk = scripted_desk()

    def run(window: Window, settings: Settings) -> tuple[float, Sequence[Decision]]:
        found = backtest(DeskStrategy(desk, settings), market, window, settings.costs, settings.account)
        assert len(found.decisions) == decisions
        return net_score(market, settings, found), found.decisions

    def best(choices: Sequence[Values]) -> Values:
        return max(choices, key=lambda values: run(earlier, with_values(SETTINGS, values))[0])

    chosen = best(grid)
    fixed = with_values(SETTINGS, chosen)
    with TemporaryDirectory() as folder:
        net, made = run(later, learn_coordinator(desk, market, earlier, fixed, Path(folder)).settings)
    rounds: dict[bool, list[int]] = {True: [], False: []}
    for view, decision in zip(
        desk.views(market, later.first, later.last, SETTINGS.schedule), made, strict=True
    ):
        rounds[(price_risk(view).volatility_percentile or 0) >= 75].append(len(decision.leans) - 1)
    ruled = run(later, with_values(SETTINGS, best(told)))[0]
    return Scores(net, run(later, fixed)[0], ruled, fmean(rounds[True]), fmean(rounds[False]), chosen)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--decisions", type=int, default=1000, help="in each window; a multiple of 4")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    results = [score_coordinators(seed, arguments.decisions) for seed in seeds]
    headings = ("seed", "net Sharpe\nlearned", "net Sharpe\nbest fixed", "net Sharpe\nvolatility rule")
    headings += (
        "rounds if\nvolatile",
        "rounds\nif not",
        f"best of {len(FIXED)} fixed\nrounds, least, consensus, deadlock",
    )
    rows = [
        (
            seed,
            each.learned,
            each.fixed,
            each.told,
            each.rounds_if_high,
            each.rounds_if_not,
            " ".join(map(str, each.best_fixed.values())),
        )
        for seed, each in zip(seeds, results, strict=True)
    ]
    print(table(headings, rows))
    for name, rival in (("the best fixed settings", "fixed"), ("the tuned volatility rule", "told")):
        gains = [each.learned - getattr(each, rival) for each in results]
        wins = sum(gain > 0 for gain in gains)
        print(f"It beat {name} in {wins} of {len(gains)} seeds, by {fmean(gains):+.2f} on average.")
    print(f"{process_time():.0f} s of CPU.")


if __name__ == "__main__":
    main()
