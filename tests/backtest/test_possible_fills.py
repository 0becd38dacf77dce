"""Halts, shut days, locked bars and delistings, worked by hand. Day 0 is Monday 2024-03-04."""

import datetime as dt

import pandas as pd
import pytest

from local_agents.backtest.costs import CostSettings
from local_agents.backtest.result import Safeguard
from local_agents.backtest.strategy import Target
from local_agents.backtest.window import Window
from local_agents.market.calendar.exchanges import NEW_YORK
from local_agents.market.calendar.intervals import Interval
from local_agents.market.view import Market
from local_agents.strategies.baselines import BuyAndHold
from tests.backtest.markets import cuts, on_calendar, run

MONDAY = dt.date(2024, 3, 4)
ALWAYS = Window(first=dt.date(1900, 1, 1), last=dt.date(2100, 1, 1))


def day(number):
    return MONDAY + dt.timedelta(days=number)


def hold(number, weight, ticker="A", **terms):
    return Target(date=day(number), ticker=ticker, weight=weight, **terms)


def traded(price, volume=1e6, dividend=0):
    return price, price + 1, price - 1, price, dividend, volume


def flat(price, volume=0, dividend=0):
    return price, price, price, price, dividend, volume


def weekdays(*rows):
    return [row for n, each in enumerate(rows) for row in [None, None] * (n > 0 and n % 5 == 0) + [each]]


def play(targets, last=99, first=MONDAY, **terms):
    bars = {name: terms.pop(name) for name in list(terms) if name.isupper()}
    return run(on_calendar(bars, first), targets, window=Window(first=first, last=day(last)), **terms)


def fills(result):
    return [
        ((fill.date - MONDAY).days, fill.ticker, round(fill.shares, 6), round(fill.price, 6), fill.reason)
        for fill in result.fills
    ]


@pytest.mark.parametrize("halted", [flat(100), traded(100, volume=0), None])
@pytest.mark.parametrize(
    ("targets", "reason"),
    [
        ([hold(-1, 1), hold(0, 0)], "order"),
        ([hold(-1, 1), hold(0, None, closes="long")], "order"),
        ([hold(-1, 1, horizon=1)], "horizon"),
        ([hold(-1, 1), hold(0, 1, stop=100)], "stop"),
    ],
)
def test_an_exit_waits_for_the_end_of_a_halt_however_the_halt_is_written(halted, targets, reason):
    result = play(targets, A=[traded(100), halted, halted, traded(75)])
    assert fills(result) == [(0, "A", 100, 100, "order"), (3, "A", -100, 75, reason)]
    assert result.equity.tolist() == pytest.approx([10_000, 10_000, 10_000, 7_500])
    assert result.safeguards == {Safeguard.HALT if halted else Safeguard.MISSING_SESSIONS}


def test_a_target_price_is_not_taken_on_a_quote_with_no_trade_which_still_values_the_holding():
    result = play([hold(-1, 1, target=110)], A=[traded(100), flat(120), traded(90)])
    assert (len(result.fills), result.equity.tolist()) == (1, pytest.approx([10_000, 12_000, 9_000]))


def test_a_margin_call_in_a_halt_covers_when_trading_resumes_and_the_whole_loss_counts():
    result = play([hold(-1, -1)], A=[traded(100), flat(160), flat(250), traded(300), traded(100)])
    assert fills(result)[1:] == [(3, "A", 100, 300, "margin_call")]
    assert (result.metrics.cr, result.is_ruined) == (pytest.approx(-200), True)


def test_buy_and_hold_waits_too_and_holding_through_a_halt_takes_no_safeguard():
    market = on_calendar({"A": [flat(100), flat(100), traded(80), flat(80), traded(100)]}, MONDAY)
    late = run(market, BuyAndHold().plan(market, ALWAYS).targets, window=ALWAYS)
    assert (fills(late), late.metrics.cr) == ([(2, "A", 125, 80, "order")], pytest.approx(25))
    assert run(market, [hold(1, 1)], window=ALWAYS).safeguards == set()


def test_a_purchase_waits_for_the_halted_sale_that_pays_for_it():
    targets = [hold(-1, 1), hold(0, 0), hold(0, 1, "B")]
    result = play(targets, A=[traded(100), flat(100), traded(80)], B=[traded(10), traded(10), traded(20)])
    assert fills(result)[1:] == [(2, "A", -100, 80, "order"), (2, "B", 400, 20, "order")]
    assert cuts(result) == [("B", 1, 0, "awaits_sale")]


@pytest.mark.parametrize(
    "bars",
    [
        [flat(100), flat(100), flat(110)],  # closes alone
        [traded(100, 0), traded(100, 0), traded(110, 0)],  # an index
        [flat(100, float("nan"))] * 2 + [flat(110, float("nan"))],
        [flat(100), flat(100), flat(105), traded(110)],  # volumes that begin later
        [traded(90), traded(100, 0), traded(110)],  # one volume is lost
        [traded(100, 3), traded(100, 3), traded(110, 3)],  # in lots
    ],
)
def test_what_is_no_halt_trades_in_full(bars):
    result = play([hold(0, 1)], A=bars)
    assert (fills(result), result.safeguards) == ([(1, "A", 100, 100, "order")], set())


def test_closes_that_go_on_moving_after_the_volumes_stop_still_trade():
    result = play([hold(0, 1)], A=weekdays(traded(99), *(flat(100 + n) for n in range(20))))
    assert fills(result) == [(1, "A", 100, 100, "order")]


@pytest.mark.parametrize("volume", [1e6, 0])
@pytest.mark.parametrize("repeats_the_bar", [True, False])
def test_a_weekend_row_is_no_bar_but_its_dividend_is_paid(volume, repeats_the_bar):
    sunday = (traded if repeats_the_bar else flat)(50, volume, dividend=1)
    result = play([hold(3, 0.5), hold(4, 0)], A=[*[traded(50, volume)] * 5, None, sunday, traded(55, volume)])
    assert fills(result) == [(4, "A", 100, 50, "order"), (7, "A", -100, 55, "order")]
    assert (len(result.equity), result.dividends, result.safeguards) == (6, 100, {Safeguard.SHUT_DAY})


@pytest.mark.parametrize(
    ("ticker", "first", "rows"),
    [
        ("A.NS", dt.date(2024, 3, 1), [traded(90), traded(100)]),  # India traded on that Saturday
        ("EURUSD=X", dt.date(2024, 7, 3), [flat(100), flat(100)]),
        ("EURUSD", dt.date(2024, 7, 3), [traded(90, 0), traded(100, 0)]),  # on New York's calendar
        ("EURUSD", dt.date(2024, 7, 3), [traded(90, 40), traded(100, 40)]),
        ("BTC-USD", dt.date(2024, 3, 1), [traded(100), traded(100)]),
        ("A.T", dt.date(1990, 3, 5), [traded(100), traded(100)]),  # before Tokyo's calendar begins
    ],
)
def test_real_trading_outside_new_yorks_or_its_own_calendar_is_kept(ticker, first, rows):
    target = Target(date=first, ticker=ticker, weight=1)
    result = run(on_calendar({ticker: rows}, first), [target], window=ALWAYS)
    assert [(fill.shares, fill.price) for fill in result.fills] == [(100, 100)]
    assert result.safeguards == set()


def test_a_locked_bar_fills_its_volume_and_the_rest_waits():
    result = play([hold(0, 1)], A=[traded(90), flat(100, 30), flat(110, 20), traded(120, 5)])
    # 3,000 and 2,200 are spent, and the other 4,800 buy 40 shares in a bar that is not locked.
    assert [fill[2:4] for fill in fills(result)] == [(30, 100), (20, 110), (40, 120)]
    assert [cut.reason for cut in result.cuts] == ["locked_bar"] * 2
    assert result.safeguards == {Safeguard.LOCKED_BAR}


def test_a_stop_and_the_purchase_it_pays_for_are_held_to_a_locked_bars_volume():
    targets = [hold(-1, 1, stop=95), hold(0, 1, "B")]
    result = play(targets, A=[traded(100), flat(90, 10), traded(80)], B=[traded(10)] * 3)
    assert fills(result)[1:] == [
        (1, "A", -10, 90, "stop"),
        (1, "B", 90, 10, "order"),
        (2, "A", -90, 80, "stop"),
        (2, "B", 720, 10, "order"),
    ]


def test_the_users_tighter_cap_wins_over_a_locked_bar():
    costs = CostSettings(fee_bps=0, slippage_bps=0, max_volume_share=0.5)
    result = play([hold(-1, 1)], A=[flat(100, 30)], costs=costs)
    assert (fills(result), cuts(result)) == ([(0, "A", 15, 100, "order")], [("A", 1, 0.15, "volume")])


@pytest.mark.parametrize("side", [1, -1])
def test_a_holding_whose_prices_have_ended_is_cashed_at_the_fifth_missing_close_for_no_cost(side):
    bars = {"A": [traded(100), traded(90)], "B": weekdays(*[traded(10)] * 9)}
    result = play([hold(-1, side)], **bars)
    assert fills(result)[1:] == [(8, "A", -100 * side, 90, "delisted")]  # the Tuesday after
    assert (result.weights["A"] != 0).tolist() == [True] * 6 + [False] * 3
    assert (result.metrics.cr, result.safeguards) == (pytest.approx(-10 * side), {Safeguard.DELISTING})
    assert len(play([hold(-1, side)], last=7, **bars).fills) == 1
    cashed = play([hold(-1, side)], costs=CostSettings(), **bars).fills[1]
    assert (cashed.price, cashed.fee) == (90, 0)


def test_the_cash_of_a_delisting_cannot_be_spent_before_it_comes():
    others = weekdays(*[traded(10)] * 6, traded(20), traded(22))
    result = play([hold(-1, 1), hold(1, 0), hold(1, 1, "B")], A=[traded(100)], B=others)
    assert fills(result)[1:] == [(7, "A", -100, 100, "delisted"), (8, "B", 500, 20, "order")]


@pytest.mark.parametrize("last", [11, 99])
def test_a_gap_is_held_through_even_past_the_windows_end(last):
    bars = {"A": weekdays(traded(100), *[None] * 12, traded(120)), "B": weekdays(*[traded(10)] * 14)}
    result = play([hold(-1, 1)], last=last, **bars)
    assert (len(result.fills), result.metrics.cr) == (1, pytest.approx(20 * (last == 99)))


def test_the_end_of_all_prices_is_no_delisting():
    result = play([hold(-1, 1)], A=[traded(100), traded(101)])
    assert (len(result.fills), len(result.equity), result.safeguards) == (1, 2, set())


def hourly(**rows):
    """Each ticker's bars by their start in UTC."""
    frames, interval = {}, Interval.parse("1h")
    for ticker, bars in rows.items():
        starts = pd.DatetimeIndex(list(bars)).as_unit("ns")
        frame = pd.DataFrame(bars.values(), starts, ["open", "high", "low", "close", "dividend", "volume"])
        frames[ticker] = frame.join(NEW_YORK.bar_closes(starts, interval))
    return Market(frames, interval=interval)


def test_intraday_bars_trade_after_hours_but_not_in_a_halt_or_on_a_sunday():
    bars = {
        "2024-03-01 18:30": traded(100),
        "2024-03-01 19:30": flat(100),
        "2024-03-01 22:00": flat(100, 30),
        "2024-03-03 15:30": flat(100, 30),
        "2024-03-04 14:30": traded(70),
    }
    target = hold(-3, 1, at=dt.datetime(2024, 3, 1, 19, 30, tzinfo=dt.UTC))
    result = run(hourly(A=bars), [target], window=ALWAYS)
    assert [(fill.time.hour, round(fill.shares, 6)) for fill in result.fills] == [(22, 30), (14, 100)]


def test_on_intraday_bars_a_delisting_takes_five_whole_sessions():
    days = pd.bdate_range("2024-03-01", "2024-03-12")
    others = {f"{each:%F} {clock}": traded(10) for each in days for clock in ("15:30", "16:30")}
    result = run(hourly(A={"2024-03-01 15:30": traded(100)}, B=others), [hold(-4, 1)], window=ALWAYS)
    assert result.fills[1].time == dt.datetime(2024, 3, 8, 16, 30, tzinfo=dt.UTC)
