import numpy as np
import pytest

from local_agents.backtest.costs import CostSettings
from local_agents.backtest.result import Safeguard
from tests.backtest import reference
from tests.backtest.markets import day, hold, market_of, on_calendar, run

DAYS = 60
COSTS = CostSettings(
    fee_bps=20, slippage_bps=30, spread_bps=10, buy_tax_bps=50, sell_tax_bps=5, borrow_bps=900
)


def random_case(seed):
    rng = np.random.default_rng(seed)
    bars, targets = {ticker: [] for ticker in "ABC"}, [[] for _ in range(DAYS)]
    for ticker, rows in bars.items():
        for number, level in enumerate(100 * np.exp(rng.normal(0, 0.015, DAYS).cumsum())):
            first, last = level * rng.uniform(0.98, 1.02, 2)
            dividend = rng.choice([0, 1], p=[0.9, 0.1])
            closed = ticker != "A" and rng.random() < 0.1
            rows.append(None if closed else (first, level * 1.03, level * 0.97, last, dividend))
            if rng.random() < 0.35:
                side, near = rng.choice([-1, 1]), level * rng.uniform(0.96, 1.04)
                terms = {
                    "zone": (near - 0.5, near + 0.5),
                    "stop": near - side * rng.uniform(1, 8),
                    "target": near + side * rng.uniform(1, 8),
                    "trail": rng.uniform(3, 9),
                    "horizon": rng.integers(1, 5),
                }
                given = {name: value for name, value in terms.items() if rng.random() < 0.5}
                weight, given = (side * rng.uniform(0.05, 0.8), given) if rng.random() < 0.9 else (0, {})
                targets[number].append(hold(number - 1, ticker, weight, **given))
    return bars, targets, [target for each in targets for target in each]


def is_session(number):
    return day(number).weekday() < 5 and number not in (0, 14, 49)  # New York's holidays


def as_a_vendor_writes(bars, seed):
    """With filler rows, halts, locked bars, a week that is missing, and an early end for C."""
    rng = np.random.default_rng([seed, 1])
    missing, end, written = rng.integers(5, 45), rng.integers(25, 55), {}
    for ticker, rows in bars.items():
        written[ticker] = []
        for number, row in enumerate(rows):
            has_traded = any(written[ticker][1:])
            kind = rng.choice(["traded", "halted", "locked"], p=[0.7, 0.15, 0.15]) if has_traded else "traded"
            if not row or missing <= number < missing + 7 or (ticker == "C" and number > end):
                written[ticker].append(None)
            elif kind == "traded" and is_session(number):
                written[ticker].append((*row, 1e6))
            else:
                written[ticker].append((*[row[0]] * 4, row[4], rng.uniform(1, 30) * (kind == "locked")))
    return written


def test_the_random_cases_meet_every_safeguard_but_ruin():
    found = set()
    for seed in range(6):
        bars, _, targets = random_case(seed)
        found |= run(on_calendar(as_a_vendor_writes(bars, seed)), targets, rate=0.05).safeguards
    assert found == set(Safeguard) - {Safeguard.RUIN}


@pytest.mark.parametrize("seed", range(24))
def test_fills_and_metrics_agree_with_a_plain_loop(seed):
    bars, by_day, targets = random_case(seed)
    bars, rate = as_a_vendor_writes(bars, seed), 0.05 * (seed % 2)
    result = run(on_calendar(bars), targets, costs=COSTS, rate=rate)
    fills, equity = reference.play(bars, by_day, COSTS, rate, is_session)

    found = [((f.date - day(0)).days, f.ticker, f.reason, f.shares, f.price, f.fee) for f in result.fills]
    assert len(fills) > 15
    for one, other in zip(sorted(found), sorted(fills), strict=True):
        assert one == pytest.approx(other)
    assert result.equity.tolist() == pytest.approx(equity)
    curve = np.array([10_000, *equity])
    returns = curve[1:] / curve[:-1] - 1
    assert (result.metrics.cr, result.metrics.sharpe, result.metrics.mdd) == pytest.approx(
        (
            equity[-1] / 100 - 100,
            (returns.mean() + 1 - (1 + rate) ** (1 / 252)) / returns.std(ddof=1) * 252**0.5,
            max(100 - 100 * value / curve[: n + 1].max() for n, value in enumerate(curve)),
        )
    )


@pytest.mark.parametrize("seed", range(4))
def test_under_every_limit_the_order_of_tickers_and_later_bars_change_nothing(seed):
    bars, _, targets = random_case(seed)
    terms = {"max_weight": 0.5, "max_gross": 0.7, "max_added_var": 0.015, "max_drawdown": 0.08}
    terms["costs"] = COSTS.model_copy(update={"impact_bps": 100.0, "max_volume_share": 0.1})
    result = run(market_of(300, **bars), targets, **terms)

    mirrored = run(market_of(300, **dict(reversed(bars.items()))), targets[::-1], **terms)
    assert (mirrored.fills, mirrored.cuts, mirrored.metrics) == (result.fills, result.cuts, result.metrics)
    shorter = run(market_of(300, **{ticker: rows[:40] for ticker, rows in bars.items()}), targets, **terms)
    assert shorter.fills == tuple(fill for fill in result.fills if fill.date < day(40))
    for key in {(fill.date, fill.ticker) for fill in result.fills}:
        assert sum(abs(fill.shares) for fill in result.fills if (fill.date, fill.ticker) == key) <= 30 + 1e-6
