"""What the API gives back: pandas objects and plain values, under the names of the command line's JSON."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd


@dataclass(frozen=True, eq=False, kw_only=True)
class DecideResult:
    """`decisions` and `orders` have a row for each ticker, and `steps` one for each model call."""

    decisions: pd.DataFrame
    orders: pd.DataFrame
    steps: pd.DataFrame = field(repr=False)
    usage: dict[str, float]
    notice: str | None
    record: Path
    run_id: str


@dataclass(frozen=True, eq=False, kw_only=True)
class BacktestResult:
    """`decisions` is empty for a rule such as buy-and-hold."""

    verdict: str
    verdict_reason: str
    flags: list[str]
    metrics: pd.Series
    baselines: pd.DataFrame = field(repr=False)
    equity: pd.Series = field(repr=False)
    monthly_returns: pd.Series = field(repr=False)
    costs: dict[str, Any] = field(repr=False)
    break_even_bps: dict[str, Any] = field(repr=False)
    benchmark: dict[str, Any] | None = field(repr=False)
    fills: pd.DataFrame = field(repr=False)
    round_trips: pd.DataFrame = field(repr=False)
    decisions: pd.DataFrame = field(repr=False)
    usage: dict[str, float]
    notice: str | None
    report: Path
    run_id: str


@dataclass(frozen=True, eq=False, kw_only=True)
class SignalResult:
    """`signals` has a row for each signal, and the other tables a column for each.

    `scores` and `returns` are indexed by date and ticker, as alphalens takes them.
    """

    signals: pd.DataFrame
    quantiles: pd.DataFrame = field(repr=False)
    decay: pd.DataFrame = field(repr=False)
    ic: pd.DataFrame = field(repr=False)
    scores: pd.DataFrame = field(repr=False)
    returns: pd.Series = field(repr=False)
    flags: list[str]
    usage: dict[str, float]
    notice: str | None
    report: Path
    run_id: str


@dataclass(frozen=True, eq=False, kw_only=True)
class TuneResult:
    """`metrics`, `baselines` and `equity` are the holdout's.

    When no trial is feasible they are empty, and `best` and `config` are None.
    """

    verdict: str
    verdict_reason: str
    flags: list[str]
    best: dict[str, Any] | None
    config: Path | None
    trials: pd.DataFrame = field(repr=False)
    metrics: pd.Series
    baselines: pd.DataFrame = field(repr=False)
    equity: pd.Series = field(repr=False)
    comparisons: pd.DataFrame = field(repr=False)
    benchmark: dict[str, Any] | None = field(repr=False)
    power: dict[str, Any] = field(repr=False)
    deflated_sharpe: float | None
    pbo: float | None
    usage: dict[str, float]
    notice: str | None
    report: Path
    run_id: str
