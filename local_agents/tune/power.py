"""What a study's holdout is able to detect, worked out before it runs."""

import math
from statistics import NormalDist

from local_agents.backtest.verdict import MIN_DAYS, MIN_DECISIONS, SIGNIFICANCE
from local_agents.config import Frozen

POWER = 0.9
HORIZON_DAYS = 5

_STANDARD_ERRORS = NormalDist().inv_cdf(1 - SIGNIFICANCE) + NormalDist().inv_cdf(POWER)
# The share of a signal that survives sizing, thresholds and costs. `benchmarks.verdicts` measures it.
_TRANSFER = 0.4


class Power(Frozen):
    """`sharpe` and `ic` are the least that the verdict finds nine times in ten; None with too little data.

    `sharpe` is beyond the market's part, and `ic` is over five days. The `more_` figures are two ways to find
    `target_ic`, each enough alone: tickers over the same days, or holdout days on the same tickers.
    """

    days: int
    tickers: int
    decisions: int
    sharpe: float | None
    ic: float | None
    target_ic: float
    more_tickers: int | None
    more_days: int

    @property
    def days_for_a_verdict(self) -> int:
        return max(MIN_DAYS, math.ceil(self.days * MIN_DECISIONS / max(self.decisions, 1)))


def power_of(days: int, tickers: int, decisions: int, days_per_year: int, target_ic: float) -> Power:
    """By the fundamental law: a t-statistic grows as the IC times the root of the number of separate bets.

    The least IC solves `_TRANSFER * IC / sqrt(1 - IC^2) * sqrt(bets) = _STANDARD_ERRORS`.
    Decisions under five days apart are one bet. No number of tickers makes up for too few days.
    """
    bets = max(min(decisions, tickers * days / HORIZON_DAYS), 1)
    ratio = (_STANDARD_ERRORS / _TRANSFER) ** 2 / bets  # of the variance explained to the rest
    growth = max(ratio * (1 - target_ic**2) / target_ic**2, MIN_DECISIONS / max(decisions, 1))
    is_enough = days >= MIN_DAYS and decisions >= MIN_DECISIONS
    return Power(
        days=days,
        tickers=tickers,
        decisions=decisions,
        sharpe=_STANDARD_ERRORS * math.sqrt(days_per_year / days) if is_enough else None,
        ic=math.sqrt(ratio / (1 + ratio)) if is_enough else None,
        target_ic=target_ic,
        more_tickers=max(math.ceil(tickers * growth) - tickers, 0) if days >= MIN_DAYS else None,
        more_days=max(math.ceil(days * growth), MIN_DAYS, days) - days,
    )


def power_in_words(power: Power) -> str:
    size = f"{power.days:,} days and {power.decisions:,} decisions on {_count(power.tickers, 'ticker')}"
    if power.ic is None:
        days = power.days_for_a_verdict - power.days
        reach = (
            f"The holdout of {size} is too small for any verdict, which needs {MIN_DAYS} days and "
            f"{MIN_DECISIONS} decisions: that is {_count(days, 'more day')} of holdout."
        )
    else:
        reach = (
            f"The holdout of {size} finds, nine times in ten, a five-day IC of {power.ic:.2f} or more (the "
            f"rank correlation of lean and return), or a Sharpe ratio of {power.sharpe:.1f} beyond the "
            "market's."
        )
    if not power.more_days:
        return reach
    ways = [_count(power.more_tickers, "more ticker")] if power.more_tickers else []
    ways.append(f"{_count(power.more_days, 'more day')} of holdout")
    return f"{reach} To find an IC of {power.target_ic:g} it would need {', or '.join(ways)}."


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
