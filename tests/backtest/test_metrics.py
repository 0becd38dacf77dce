import pytest

from local_agents.backtest.metrics import Metrics, measure, period_return


def test_worked_returns():
    # Equity runs 1, 0.9, 1.08, 1.188 over half of a six-bar year: 1.188 ** 2 = 1.411344.
    # The mean is 0.066667 and the sample deviation 0.152753: 0.436436 * sqrt(6) = 1.069045.
    found = measure([-0.1, 0.2, 0.1], trades=2, periods_per_year=6, risk_free=0)
    assert found.model_dump() == pytest.approx(
        {"cr": 18.8, "ar": 41.1344, "mdd": 10, "sharpe": 1.069045, "calmar": 4.11344, "trades": 2}
    )


def test_the_risk_free_rate_is_yearly():
    # 21% a year is 10% a half-year: (0.2 - 0.1) / 0.141421 * sqrt(2) = 1.
    assert measure([0.1, 0.3], 0, 2, period_return(0.21, 2)).sharpe == pytest.approx(1)


@pytest.mark.parametrize("returns", [[], [0], [0, 0, 0]])
def test_ratios_of_nothing_are_undefined(returns):
    assert measure(returns, 0, 252, 0.0002) == Metrics(cr=0, ar=0, mdd=0, sharpe=None, calmar=None, trades=0)


def test_rounding_is_not_risk():
    found = measure([2e-16, -2e-16, 2e-16], 1, 252, 0)
    assert (found.sharpe, found.calmar) == (None, None)


def test_extreme_returns_stay_finite():
    assert measure([-1.0], 1, 252, 0).ar == -100
    assert measure([50.0], 1, 365, 0).cr == 5000
