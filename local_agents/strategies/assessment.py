"""A backtest set against the baselines and judged, and what the `backtest` command makes of that."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from local_agents.backtest.benchmark import Benchmark, against_benchmark
from local_agents.backtest.break_even import BreakEven, break_even
from local_agents.backtest.cost_totals import CostTotals, total_costs
from local_agents.backtest.metrics import monthly_returns
from local_agents.backtest.provenance import Provenance
from local_agents.backtest.round_trips import RoundTrip, round_trips
from local_agents.backtest.run import Backtest
from local_agents.backtest.statistics import Estimates, estimate
from local_agents.backtest.verdict import Judgement, judge
from local_agents.config import Table
from local_agents.desk.decision import count_made
from local_agents.llm.model import Usage
from local_agents.market.view import Market
from local_agents.progress.reporting import counted
from local_agents.settings import Settings
from local_agents.strategies.baselines import BASELINES, BUY_AND_HOLD
from local_agents.strategies.diagnostics import Diagnostics
from local_agents.strategies.memory_probe import MemoryProbe
from local_agents.strategies.named import NamedStrategy


@dataclass(frozen=True)
class Assessment:
    run: Backtest
    baselines: dict[str, Backtest]
    judgement: Judgement
    estimates: Estimates
    costs: CostTotals
    break_even: BreakEven
    benchmark: Benchmark | None

    @property
    def monthly_returns(self) -> dict[str, float]:
        return monthly_returns(self.run.simulation.returns, self.run.simulation.days)


def assess(
    market: Market,
    run: Backtest,
    settings: Settings,
    prior_weights: pd.Series | None = None,
    benchmark: Market | None = None,
) -> Assessment:
    """`prior_weights` is the average weight by ticker over the search window, where there was one.

    `benchmark` comes from `load_benchmark`, and has no part in the verdict.
    """
    with counted("Running the baselines", BASELINES, "strategies") as names:
        baselines = {
            name: NamedStrategy(strategy=name).backtest(market, run.window, settings) for name in names
        }
    pair = run.simulation, baselines[BUY_AND_HOLD].simulation
    return Assessment(
        run,
        baselines,
        judge(*pair, market, count_made(run.outcomes), prior_weights, one_sided=run.is_one_sided),
        estimate(*pair, market.days_per_year, settings.account.risk_free_rate),
        total_costs(run.simulation, settings.account.cash),
        break_even(*pair),
        against_benchmark(run.simulation, market, run.window, benchmark) if benchmark else None,
    )


@dataclass(frozen=True)
class DeskRecord:
    """What only a backtest of the desk has. `path` is its file of decisions."""

    path: Path | None = None
    diagnostics: Diagnostics | None = None
    usage: Usage = field(default_factory=Usage)
    notice: str | None = None
    digests: dict[str, str] = field(default_factory=dict)
    memory: MemoryProbe | None = None


@dataclass(frozen=True)
class RecordedBacktest(Assessment):
    strategy: str
    market: Market
    provenance: Provenance
    flags: list[str]
    desk: DeskRecord
    run_id: str
    report: Path
    settings: Settings
    ran_with: Table  # the settings that its strategy read, by dotted key

    @cached_property
    def round_trips(self) -> list[RoundTrip]:
        return round_trips(self.run.simulation, self.market, self.settings.costs.borrow_bps)


@dataclass(frozen=True)
class Comparison:
    """The backtests of one definition. `groups` has, for each group of tickers, one for each strategy."""

    name: str
    groups: list[list[RecordedBacktest]]
    report: Path
