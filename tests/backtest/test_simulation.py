import datetime as dt

import numpy as np
import pandas as pd
import pytest

from local_agents.backtest.costs import CostSettings
from local_agents.backtest.window import Window
from local_agents.errors import BadInputError
from local_agents.strategies.baselines import BuyAndHold
from tests.backtest.markets import cuts, day, fills, hold, market_from_frames, market_of, run


def test_a_decision_fills_at_the_next_open_and_never_on_the_last_bar():
    result = run(market_of(A=[100, (110, 121), 132]), [hold(0, "A", 0.55), hold(2, "A", 0)])
    assert fills(result) == [(1, "A", 50, 110, "order")]  # 5,500 / 110
    assert result.equity.tolist() == pytest.approx([10_000, 10_550, 11_100])
    assert result.weights["A"].tolist() == pytest.approx([0, 6_050 / 10_550, 6_600 / 11_100])


def test_the_latest_decision_before_the_window_fills_on_its_first_bar():
    market = market_of(A=[50, 50, (100, 90), 90])
    result = run(market, [hold(1, "A", 1), hold(0, "A", 0.2)], window=Window(first=day(2), last=day(3)))
    assert fills(result) == [(2, "A", 100, 100, "order")]
    assert result.returns.tolist() == pytest.approx([-0.1, 0])
    assert result.metrics.mdd == pytest.approx(10)


def test_no_targets_leave_the_cash_alone():
    result = run(market_of(A=[100, 120, 90]), [])
    assert result.equity.tolist() == [10_000] * 3
    assert (result.metrics.sharpe, result.metrics.trades, result.entries) == (None, 0, 0)


def test_a_window_of_one_bar():
    assert run(market_of(A=[(100, 101)]), [hold(-1, "A", 1)]).metrics.cr == pytest.approx(1)


def test_slippage_moves_the_price_and_the_fee_is_a_share_of_the_value():
    costs = CostSettings(fee_bps=100, slippage_bps=200)
    result = run(market_of(A=[100, 100]), [hold(-1, "A", 1), hold(0, "A", 0)], costs=costs)
    # A share costs 102 + 1.02, so 10,000 buys 97.068530. Each then brings 98 - 0.98.
    assert fills(result) == [(0, "A", 97.06853, 102, "order"), (1, "A", -97.06853, 98, "order")]
    assert [fill.fee for fill in result.fills] == pytest.approx([99.009901, 95.127160])
    assert result.equity.iloc[-1] == pytest.approx(9_417.5888)
    assert result.cuts == ()


def test_flipping_on_flat_prices_loses_exactly_the_fees():
    targets = [hold(number, "A", number % 2) for number in range(-1, 9)]
    result = run(market_of(A=[100] * 10), targets, costs=CostSettings(fee_bps=10, slippage_bps=0))
    assert result.equity.iloc[-1] == pytest.approx(10_000 * (0.999 / 1.001) ** 5)
    assert result.fees == pytest.approx(10_000 - result.equity.iloc[-1])
    assert result.turnover == pytest.approx(10, rel=0.001)
    assert (result.metrics.trades, result.entries) == (10, 5)


def test_repeating_the_weight_already_held_trades_nothing():
    targets = [hold(number, "A", 1) for number in range(-1, 3)]
    assert run(market_of(A=[100, 103, 97, 101]), targets, costs=CostSettings()).metrics.trades == 1


def test_sales_pay_for_purchases_at_the_same_open():
    result = run(market_of(A=[50, 50], B=[100, 120]), [hold(-1, "B", 1), hold(0, "A", 1), hold(0, "B", 0)])
    assert fills(result)[1:] == [(1, "B", -100, 120, "order"), (1, "A", 240, 50, "order")]


def test_two_orders_over_the_gross_limit_are_cut_alike():
    targets = [hold(-1, "B", 0.6), hold(-1, "A", 0.6)]
    result = run(market_of(B=[50], A=[100]), targets, costs=CostSettings())
    assert result.weights.iloc[0].tolist() == pytest.approx([0.5, 0.5])
    assert cuts(result) == [("A", 0.6, 0.5, "max_gross"), ("B", 0.6, 0.5, "max_gross")]


def test_the_weight_cap_cuts_a_purchase_and_forces_no_sale():
    result = run(market_of(A=[100, 150]), [hold(-1, "A", 0.8), hold(0, "A", 0.8)], max_weight=0.5)
    assert fills(result) == [(0, "A", 50, 100, "order")]
    # The position has grown to 7,500 of 12,500.
    assert cuts(result) == [("A", 0.8, 0.5, "max_weight"), ("A", 0.8, 0.6, "max_weight")]


def test_two_equal_holdings_that_gain_20_and_0_percent_in_half_a_year():
    market = market_of(A=np.linspace(100, 120, 126), B=[100] * 126)
    result = run(market, BuyAndHold().plan(market, Window(first=day(0), last=day(125))).targets)
    assert (result.metrics.cr, result.metrics.ar) == pytest.approx((10, 21))  # 1.1 ** 2 = 1.21


@pytest.mark.parametrize(
    "targets",
    [
        [hold(-1, "A", 1)],  # 100 shares lose 2 and are paid 2
        [hold(-1, "A", 1), hold(0, "A", 0)],  # sold at the ex-date's open, and still paid
        [hold(0, "A", 1)],  # bought at 98 on the ex-date, and not paid
    ],
)
def test_a_dividend_goes_to_whoever_held_the_night_before(targets):
    result = run(market_of(A=[100, (98, 98, 98, 98, 2), 98]), targets)
    assert result.equity.tolist() == pytest.approx([10_000] * 3)


def test_a_dividend_can_be_spent():
    result = run(market_of(A=[100, (80, 80, 80, 80, 20)]), [hold(-1, "A", 1), hold(0, "A", 1)])
    assert fills(result)[1] == (1, "A", 25, 80, "order")  # 2,000 / 80
    assert result.equity.iloc[-1] == pytest.approx(10_000)


def test_a_ticker_with_no_bar_keeps_its_value_and_its_order_waits():
    market = market_of(A=[(100, 110), None, 120], B=[None, 10, 10])
    result = run(market, [hold(-1, "A", 0.5), hold(0, "A", 0), hold(-1, "B", 0.1)])
    assert fills(result) == [
        (0, "A", 50, 100, "order"),
        (1, "B", 105, 10, "order"),
        (2, "A", -50, 120, "order"),
    ]
    assert result.equity.tolist() == pytest.approx([10_500, 10_500, 11_000])


@pytest.mark.parametrize(
    ("bars", "exit_fill"),
    [
        ([(100, 101, 94, 99), 99], (0, 95, "stop")),  # on the entry bar
        ([(100, 111, 99, 99), 99], (0, 110, "target")),
        ([100, (100, 101, 95, 99)], (1, 95, "stop")),  # a touch is enough
        ([100, (100, 115, 90, 112)], (1, 95, "stop")),  # both touched
        ([100, (90, 120, 85, 100)], (1, 90, "stop")),  # a gap fills at the open
        ([100, (115, 116, 90, 92)], (1, 115, "target")),  # the open came before the low
        ([100, 101, (102, 120, 80, 100)], (2, 102, "horizon")),
        ([100, None, 101, 103], (3, 103, "horizon")),  # only the ticker's own bars count
    ],
)
def test_exits(bars, exit_fill):
    result = run(market_of(A=bars, B=[1] * 4), [hold(-1, "A", 1, stop=95, target=110, horizon=2)])
    number, price, reason = exit_fill
    assert fills(result) == [(0, "A", 100, 100, "order"), (number, "A", -100, price, reason)]
    assert result.equity.iloc[-1] == pytest.approx(100 * price)


@pytest.mark.parametrize(("price", "reason"), [(94, "stop"), (111, "target")])
def test_an_open_already_past_an_exit_buys_nothing_and_closes_what_is_held(price, reason):
    market, late = market_of(A=[100, price, 100]), hold(0, "A", 1, stop=95, target=110)
    fresh = run(market, [late])
    assert fills(fresh) == []
    assert cuts(fresh) == [("A", 1, 0, f"opened_past_{reason}")]
    assert fills(run(market, [hold(-1, "A", 0.5), late]))[1:] == [(1, "A", -50, price, reason)]


def test_a_new_target_resizes_and_renews_the_exits():
    market = market_of(A=[100, (100, 100, 93, 100), 100, 100])
    result = run(market, [hold(-1, "A", 0.5, stop=95, horizon=1), hold(0, "A", 0.8, stop=90, horizon=2)])
    assert fills(result)[1:] == [(1, "A", 30, 100, "order"), (3, "A", -80, 100, "horizon")]
    assert result.entries == 2


@pytest.mark.parametrize(
    ("targets", "max_gross", "cause"),
    [
        ([hold(0, "Z", 1)], 1, "target for Z, but the backtest covers only A"),
        ([hold(0, "A", 1), hold(0, "A", 0)], 1, "two targets for A on 2024-01-01"),
        ([], 1.5, "needs borrowed cash"),
    ],
)
def test_bad_input_is_refused(targets, max_gross, cause):
    with pytest.raises(BadInputError, match=cause):
        run(market_of(A=[100, 100]), targets, max_gross=max_gross)


@pytest.mark.parametrize("max_gross", [0.6, 1.0])
def test_every_target_gets_its_weight_after_costs_or_a_recorded_cut(max_gross):
    rng = np.random.default_rng(0)
    # Each bar closes at its open, so closing weights are the weights just after the fills.
    market = market_of(**{ticker: rng.uniform(90, 110, 60) for ticker in "ABC"})
    targets = [
        hold(n, ticker, rng.uniform(0, 0.7)) for n in range(59) for ticker in "ABC" if rng.random() < 0.6
    ]
    costs = CostSettings(fee_bps=1000, slippage_bps=1000)

    result = run(market, targets, costs=costs, max_weight=0.5, max_gross=max_gross)

    cut_to = {(cut.date, cut.ticker): cut.after for cut in result.cuts}
    for target in targets:
        filled = target.date + dt.timedelta(days=1)
        expected = cut_to.get((filled, target.ticker), target.weight)
        assert result.weights.loc[str(filled), target.ticker] == pytest.approx(expected)
    for fill in (fill for fill in result.fills if fill.shares > 0):
        weights = result.weights.loc[str(fill.date)]
        assert weights[fill.ticker] <= 0.5 + 1e-9
        assert weights.sum() <= max_gross + 1e-9


@pytest.mark.parametrize(
    ("ticker", "cr", "ar", "sharpe", "mdd", "calmar"),
    [
        ("AAPL", -8.26, -29.95, -1.69, 13.30, -2.25),
        ("GOOGL", 8.94, 42.41, 1.41, 14.40, 2.94),
        ("AMZN", 19.03, 105.38, 2.84, 4.60, 22.91),
    ],
)
def test_buy_and_hold_on_real_prices(shared_data, ticker, cr, ar, sharpe, mdd, calmar):
    table = pd.read_csv(shared_data / "prices" / f"{ticker}.csv").rename(columns=str.lower)
    table = table.rename(columns={"dividends": "dividend"}).set_index(
        pd.DatetimeIndex(table["date"].str[:10])
    )
    market = market_from_frames({ticker: table.drop(columns="date")})
    window = Window(first=dt.date(2024, 1, 1), last=dt.date(2024, 3, 29))

    found = run(market, BuyAndHold().plan(market, window).targets, window=window).metrics

    assert (found.cr, found.sharpe, found.mdd) == pytest.approx((cr, sharpe, mdd), abs=0.05)
    assert (found.ar, found.calmar) == pytest.approx((ar, calmar), rel=0.01)
