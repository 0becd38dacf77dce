"""What a backtest gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from local_agents.backtest.metrics import Metrics
from local_agents.backtest.provenance import Provenance
from local_agents.backtest.result import Simulation
from local_agents.backtest.statistics import Estimates
from local_agents.backtest.verdict import Judgement
from local_agents.backtest.window import Window
from local_agents.desk.decision import Decision, Outcome
from local_agents.llm.model import Usage
from local_agents.market.calendar.intervals import Interval
from local_agents.strategies.diagnostics import Diagnostics


@dataclass(frozen=True)
class Played:
    """A strategy's part of the result. Only the desk has decisions, a record and models."""

    strategy: str
    simulation: Simulation
    outcomes: dict[Outcome, int]
    decisions: Sequence[Decision] = ()
    record: Path | None = None
    usage: Usage = field(default_factory=Usage)
    weights: dict[str, str] = field(default_factory=dict)
    notice: str | None = None
    flags: Sequence[str] = ()
    process: Diagnostics | None = None


@dataclass(frozen=True)
class BacktestResult:
    played: Played
    provenance: Provenance
    window: Window
    interval: Interval
    baselines: dict[str, Metrics]
    judgement: Judgement
    estimates: Estimates
    run_id: str
    report: Path


@dataclass(frozen=True)
class Comparison:
    """`groups` has, for each group of tickers, a result for each strategy."""

    groups: list[list[BacktestResult]]
    report: Path
