"""Whether a backtest shows skill, or only a rising market and luck."""

from enum import StrEnum

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from local_agents.backtest.metrics import ROUNDING, compounded
from local_agents.backtest.result import Simulation
from local_agents.backtest.simulator.prices import align_prices, total_returns
from local_agents.config import Frozen
from local_agents.market.view import Market

MIN_DAYS = 60
MIN_DECISIONS = 36
SIGNIFICANCE = 0.05
PRIOR_DAYS = 20
_DRIFT = 0.05  # of exposure; weekly rebalancing leaves 2 to 3%


class Verdict(StrEnum):
    EDGE = "edge"
    NO_EVIDENCE = "no_evidence"
    TOO_LITTLE_DATA = "too_little_data"


class Judgement(Frozen):
    """A p-value is None when its test was not run, or had no variation to work on."""

    verdict: Verdict
    reason: str
    alpha_p: float | None
    twin_p: float | None


def judge(
    simulation: Simulation,
    benchmark: Simulation,
    market: Market,
    decisions: int,
    prior_weights: pd.Series | None = None,
    *,
    one_sided: bool = False,
) -> Judgement:
    """An edge must beat both buy-and-hold (`benchmark`) and a twin with the same holdings but no timing.

    `prior_weights` is the average weight by ticker over the search window, where there was one.
    `one_sided` says that every decision leaned the same way.
    """
    if not simulation.returns.index.equals(benchmark.returns.index):
        raise ValueError("the benchmark must cover the same sessions as the simulation")
    days = simulation.trading_days
    if days < MIN_DAYS or decisions < MIN_DECISIONS:
        reason = (
            f"Too little data to conclude from: a verdict needs {MIN_DAYS} trading days and "
            f"{MIN_DECISIONS} decisions, and there are {days} and {decisions}."
        )
        return Judgement(verdict=Verdict.TOO_LITTLE_DATA, reason=reason, alpha_p=None, twin_p=None)

    if simulation.is_ruined:
        reason = "No evidence of an edge: the account lost all its equity."
        return Judgement(verdict=Verdict.NO_EVIDENCE, reason=reason, alpha_p=None, twin_p=None)

    alpha_p = _alpha_p_value(*(each.daily_excess_returns.to_numpy() for each in (simulation, benchmark)))
    twin_p = _mean_p_value(_excess_over_twin(simulation, market, prior_weights))
    has_edge = all(p is not None and p < SIGNIFICANCE for p in (alpha_p, twin_p))
    reason = (
        f"{'Evidence' if has_edge else 'No evidence'} of an edge over {days} trading days: "
        f"alpha against buy-and-hold {_describe(alpha_p)} and the gain over holding the same average "
        f"weights {_describe(twin_p)}, where an edge needs both below {SIGNIFICANCE}."
    )
    if has_edge and (one_sided or _only_drifts(simulation.weights)):
        has_edge = False
        reason = (
            f"No evidence of an edge over {days} trading days: the strategy never changed its mind, so "
            "what it gained came from the market's trends."
        )
    verdict = Verdict.EDGE if has_edge else Verdict.NO_EVIDENCE
    return Judgement(verdict=verdict, reason=reason, alpha_p=alpha_p, twin_p=twin_p)


def _only_drifts(weights: pd.DataFrame) -> bool:
    """Weights left alone follow prices, which beats a daily rebalanced twin in any market that trends."""
    moved = (weights - weights.mean()).abs().to_numpy().sum()
    return bool(moved < _DRIFT * weights.abs().to_numpy().sum())


def _excess_over_twin(
    simulation: Simulation, market: Market, prior_weights: pd.Series | None
) -> NDArray[np.float64]:
    """Daily returns less those of a costless twin that holds the average of the earlier closing weights."""
    weights = simulation.weights
    weight_sums = weights.cumsum().shift(fill_value=0.0)
    bar_counts = np.arange(len(weights), dtype=float)
    if prior_weights is not None:
        prior_bars = PRIOR_DAYS * len(weights) / simulation.days.nunique()
        weight_sums += prior_bars * prior_weights.reindex(weights.columns, fill_value=0.0)
        bar_counts += prior_bars
    ticker_returns = total_returns(align_prices(market, list(weights.columns), weights.index))
    risk_free = simulation.risk_free.to_numpy()
    earned = (weight_sums * (ticker_returns - risk_free[:, None])).sum(axis="columns")
    twin_returns = risk_free + earned / np.maximum(bar_counts, 1)
    excess = simulation.daily_returns - compounded(twin_returns, simulation.days)
    # With no prior there is no average yet on the first day.
    return np.asarray(excess.iloc[1:] if prior_weights is None else excess)


def _alpha_p_value(returns: NDArray[np.float64], benchmark: NDArray[np.float64]) -> float | None:
    """One-sided t-test of the intercept when `returns` is regressed on `benchmark`."""
    from scipy import stats  # slow to import

    if benchmark.std() < ROUNDING:
        return None
    line = stats.linregress(benchmark, returns)
    if (returns - line.slope * benchmark).std(ddof=2) < ROUNDING or not line.intercept_stderr:
        return None
    return float(stats.t.sf(line.intercept / line.intercept_stderr, len(returns) - 2))


def _mean_p_value(excess: NDArray[np.float64]) -> float | None:
    from scipy.stats import ttest_1samp

    return (
        None if excess.std(ddof=1) < ROUNDING else float(ttest_1samp(excess, 0, alternative="greater").pvalue)
    )


def _describe(p_value: float | None) -> str:
    if p_value is None:
        return "has no variation to test"
    return "has p < 0.001" if p_value < 0.001 else f"has p = {p_value:.3f}"
