"""Shorts, zones, trailing stops, further costs and intraday bars, worked by hand."""

import datetime as dt

import pytest

from local_agents.backtest.costs import CostSettings
from local_agents.backtest.window import Window, bar_starts, sessions
from local_agents.errors import BadInputError
from tests.backtest.markets import cuts, day, fills, hold, hourly_market, market_of, run


def costs(**terms):
    return CostSettings(fee_bps=0, slippage_bps=0, **terms)


def test_a_short_of_100_shares_at_50_loses_500_at_55():
    result = run(market_of(A=[50, 55]), [hold(-1, "A", -0.5)])
    assert fills(result) == [(0, "A", -100, 50, "order")]
    assert result.equity.tolist() == pytest.approx([10_000, 9_500])
    assert (result.entries, result.exposure) == (1, pytest.approx((0.5 + 5_500 / 9_500) / 2))


def test_a_short_owes_the_dividend_and_pays_borrow_by_the_calendar():
    market = market_of(A=[50, None, None, (49, 49, 49, 49, 1)])
    result = run(market, [hold(-1, "A", -0.5)], costs=costs(borrow_bps=3650))
    assert (result.dividends, result.borrow_cost) == pytest.approx((-100, 15))  # 5,000 * 0.1% * 3 days
    assert result.equity.tolist() == pytest.approx([10_000, 9_995, 9_990, 9_985])


def test_the_proceeds_of_a_short_buy_nothing():
    result = run(market_of(A=[50, 50], B=[10, 10]), [hold(-1, "A", -0.5), hold(0, "B", 1)])
    assert cuts(result) == [("B", 1, 0.5, "max_gross")]


def test_a_long_turns_short_in_one_fill():
    result = run(market_of(A=[100] * 3), [hold(-1, "A", 0.5), hold(0, "A", -0.3), hold(1, "A", 0)])
    assert ([fill.shares for fill in result.fills], result.entries) == (pytest.approx([50, -80, 30]), 2)


@pytest.mark.parametrize(
    ("bars", "price", "equity"),
    [
        (
            [100, 153, (153, 154), 90],
            154,
            4_600,
        ),  # 4,700 is over 30% of 15,300, and 4,600 under that of 15,400
        ([100, 100, (180, 90), 90], 180, 2_000),
        ([100, 100, 300, 90], 300, -10_000),
    ],
)
def test_a_margin_call_covers_at_an_open_or_a_close(bars, price, equity):
    result = run(market_of(A=bars), [hold(-1, "A", -1)])
    assert fills(result)[1:] == [(2, "A", 100, price, "margin_call")]
    assert result.equity.iloc[-1] == pytest.approx(equity)
    assert result.metrics.cr == pytest.approx(equity / 100 - 100)


@pytest.mark.parametrize("price", [200, 300])
def test_a_ruined_account_trades_no_more(price):
    result = run(market_of(A=[100, price, 100, 120]), [hold(-1, "A", -1), hold(1, "A", 1)])
    assert (result.metrics.trades, cuts(result)) == (2, [("A", 1, 0, "unfilled")])
    assert result.returns.tolist() == pytest.approx([0, 1 - price / 100, 0, 0])
    assert result.turnover == pytest.approx(1 + price / 100)


@pytest.mark.parametrize(
    ("bar", "price", "reason"),
    [
        ((100, 106, 85, 90), 105, "stop"),
        ((100, 104, 85, 99), 90, "target"),
        ((108, 109, 80, 85), 108, "stop"),
    ],
)
def test_the_exits_of_a_short_are_mirrored(bar, price, reason):
    result = run(market_of(A=[100, bar]), [hold(-1, "A", -1, stop=105, target=90)])
    assert fills(result)[1:] == [(1, "A", 100, price, reason)]


@pytest.mark.parametrize(
    ("bars", "prices", "cut"),
    [
        ([99], [99], None),
        ([(103, 104, 100, 101)], [100], None),
        ([(103, 104, 101, 102), (102, 102, 99, 99)], [100], None),  # it waits
        ([(97, 99, 96, 97)], [98], None),  # from below, it fills only inside the zone
        ([(103, 104, 94, 101)], [100, 95], None),
        ([(103, 111, 99, 101)], [100], None),  # the high may have come before the entry
        ([(103, 111, 99, 110)], [100, 110], None),
        ([103, 103, 99], [], "unfilled"),  # the horizon ends the order too
        ([(103, 111, 102, 103), 99], [], "unfilled"),  # the move came without it
        ([103, 94, 99], [], "opened_past_stop"),
    ],
)
def test_a_limit_zone(bars, prices, cut):
    result = run(market_of(A=bars), [hold(-1, "A", 1, zone=(98, 100), stop=95, target=110, horizon=2)])
    assert [fill.price for fill in result.fills] == prices
    assert cuts(result) == ([("A", 1, 0, cut)] if cut else [])


def test_a_zone_holds_back_only_what_an_order_adds():
    market, first = market_of(A=[100, 100, (100, 105, 100, 100)]), hold(-1, "A", 0.5)
    assert fills(run(market, [first, hold(0, "A", 0.2, zone=(80, 90))]))[1:] == [(1, "A", -30, 100, "order")]
    turned = run(market, [first, hold(0, "A", -0.52, zone=(104, 106))])
    assert fills(turned)[1:] == [(1, "A", -50, 100, "order"), (2, "A", -50, 104, "order")]


@pytest.mark.parametrize(
    ("weight", "bars", "exit_fill"),
    [
        (1, [(100, 110, 99, 108), (108, 109, 106, 107), (107, 107, 100, 101)], (2, 105)),
        (1, [(100, 110, 99, 108), (103, 104, 102, 103)], (1, 103)),
        (1, [(100, 100, 94, 99)], (0, 95)),
        (1, [100, (120, 120, 110, 112)], (1, 115)),  # the open came before the low
        (-1, [(100, 101, 90, 92), (92, 99, 91, 98)], (1, 95)),
    ],
)
def test_a_trailing_stop_follows_the_best_price(weight, bars, exit_fill):
    result = run(market_of(A=bars), [hold(-1, "A", weight, trail=5)])
    assert fills(result)[1:] == [(exit_fill[0], "A", -100 * weight, exit_fill[1], "stop")]


@pytest.mark.parametrize(
    ("weight", "closes", "left"), [(0.5, "long", 0), (0.5, "short", 0.5), (-0.5, "short", 0)]
)
@pytest.mark.parametrize("first", [0, 1])
def test_a_verdict_closes_its_side_alone_even_before_the_window(weight, closes, left, first):
    targets = [hold(-1, "A", weight), hold(0, "A", None, closes=closes)]
    result = run(market_of(A=[100, 100]), targets, window=Window(first=day(first), last=day(1)))
    assert result.weights["A"].iloc[-1] == pytest.approx(left)


def test_spread_and_taxes():
    terms = costs(spread_bps=200, buy_tax_bps=50, sell_tax_bps=10)
    bought, sold = run(market_of(A=[100, 100]), [hold(-1, "A", 1), hold(0, "A", 0)], costs=terms).fills
    assert (bought.price, sold.price, bought.shares) == pytest.approx((101, 99, 10_000 / 101.505))
    assert (bought.fee, sold.fee) == pytest.approx((bought.shares * 0.505, bought.shares * 0.099))


def test_impact_grows_with_the_root_of_the_share_of_volume():
    # 100 shares are a quarter of the volume, so they pay half of 4%.
    market = market_of(volume=400, A=[100 / 1.02])
    assert fills(run(market, [hold(-1, "A", 1)], costs=costs(impact_bps=400))) == [
        (0, "A", 100, 100, "order")
    ]


def test_a_volume_cap_spreads_entries_and_exits_over_bars():
    market = market_of(volume=400, A=[100, 100, 100, (100, 100, 90, 90), 80, 80])
    result = run(market, [hold(-1, "A", 1, stop=95)], costs=costs(max_volume_share=0.1))
    assert [fill[2:] for fill in fills(result)] == [
        *[(shares, 100, "order") for shares in (40, 40, 20)],
        *[(-40, 95, "stop"), (-40, 80, "stop"), (-20, 80, "stop")],
    ]
    assert cuts(result)[:2] == [("A", 1, 0.4, "volume"), ("A", 1, 0.8, "volume")]


def test_a_purchase_waits_for_the_sale_that_pays_for_it():
    targets = [hold(-1, "A", 1), hold(1, "A", 0), hold(1, "B", 1)]
    market = market_of(volume=50, A=[100] * 4, B=[1000] * 4)
    result = run(market, targets, costs=costs(max_volume_share=1))
    assert result.weights.to_numpy()[2:].ravel() == pytest.approx([0.5, 0.5, 0, 1])


def test_costs_that_need_volumes_refuse_prices_without():
    with pytest.raises(BadInputError, match=r"need volumes.* none for A"):
        run(market_of(volume=float("nan"), A=[100]), [], costs=costs(impact_bps=1))


def test_the_drawdown_limit_stops_purchases_and_not_exits():
    market = market_of(A=[100, 140, 110, 110])
    result = run(market, [hold(-1, "A", 0.5), hold(1, "A", 1), hold(2, "A", 0)], max_drawdown=0.12)
    assert cuts(result) == [("A", 1, round(5_500 / 10_500, 6), "max_drawdown")]  # 12.5% under 12,000
    assert [fill.shares for fill in result.fills] == [50, -50]


@pytest.mark.parametrize("later", [100, 1])
def test_the_var_limit_reads_past_days_only(later):
    closes = [100.0]
    for move in [0.05, -0.05] * 10:
        closes.append(closes[-1] * (1 + move))
    result = run(market_of(A=[*closes, (100, later), later]), [hold(20, "A", 1)], max_added_var=0.02)
    assert cuts(result) == [("A", 1, 0.243183, "max_added_var")]  # 0.02 / (1.6449 * 0.05)


def test_intraday_targets_are_placed_by_instant_and_annualised_by_the_hour():
    market = hourly_market("BTCUSDT", "2024-01-01 22:00", [100, 100, 100.01, 100.02, 100.02])
    at = dt.datetime(2024, 1, 1, 23, tzinfo=dt.UTC)
    result = run(market, [hold(0, "BTCUSDT", 1, at=at, horizon=3)])
    assert [(fill.date, fill.time) for fill in result.fills] == [
        (day(0), at),
        (day(1), at + dt.timedelta(hours=3)),
    ]
    assert result.metrics.ar == pytest.approx(100 * (1.0002 ** (8760 / 5) - 1))
    assert result.daily_returns.tolist() == pytest.approx([0, 0.0002])
    assert run(market, [hold(0, "BTCUSDT", 1)]).fills[0].time == at + dt.timedelta(hours=1)


def test_an_intraday_bar_belongs_to_its_exchanges_day():
    market = hourly_market("BHP.AX", "2024-01-01 23:00", [1, 1, 1])  # 10:00 on the 2nd in Sydney
    window = Window(first=day(1), last=day(1))
    assert (len(bar_starts(market, window)), sessions(market, window).date.tolist()) == (3, [day(1)])
