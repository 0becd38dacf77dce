import pytest

from local_agents.backtest.costs import CostSettings
from local_agents.backtest.round_trips import round_trips
from tests.backtest.markets import day, hold, hourly_market, market_of, on_calendar, run
from tests.backtest.test_random_orders import COSTS, as_a_vendor_writes, random_case


def trips_of(market, targets, costs=None, **terms):
    simulation = run(market, targets, **({"costs": costs} if costs else {}), **terms)
    return round_trips(simulation, market, costs.borrow_bps if costs else 0)


def test_a_trip_has_its_dividend_and_one_left_open_is_valued_at_the_last_close():
    market = market_of(A=[100, 100, (105, 105, 105, 105, 2), 110, 110, (110, 99)])
    first, second = trips_of(market, [hold(0, "A", 0.5), hold(2, "A", 0), hold(3, "A", 1)])
    # 50 shares gain 10 and are paid 2 each.
    assert (first.opened, first.closed, first.bars, first.reason) == (day(1), day(3), 2, "order")
    assert (first.shares, first.entry_price, first.exit_price) == pytest.approx((50, 100, 110))
    assert (first.profit, first.percent) == pytest.approx((600, 12))
    assert (second.closed, second.reason, second.bars) == (None, None, 1)
    assert (second.profit, second.percent) == pytest.approx((-1060, -10))


def test_a_fill_that_turns_a_position_round_ends_one_trip_and_starts_the_next():
    market = market_of(A=[100, 100, 120, 90])
    long, short = trips_of(market, [hold(0, "A", 0.5), hold(1, "A", -0.6), hold(2, "A", 0)])
    assert (long.side, long.profit, long.closed) == ("long", pytest.approx(1000), day(2))
    # 60% of 11,000 is 55 shares, which fall by 30.
    assert (short.side, short.profit, short.opened) == ("short", pytest.approx(1650), day(2))


def test_additions_belong_to_their_trip_and_fees_come_off_it():
    costs = CostSettings(fee_bps=100, slippage_bps=0)
    (trip,) = trips_of(market_of(A=[100] * 4), [hold(0, "A", 0.2), hold(1, "A", 0.5), hold(2, "A", 0)], costs)
    assert (trip.bars, trip.profit, trip.percent) == (2, pytest.approx(-2 * trip.shares), pytest.approx(-2))


def test_on_intraday_bars_a_trip_has_its_time():
    market = hourly_market("BTC-USD", "2024-01-01 22:00", [10, 10, 10, 12])
    (trip,) = trips_of(market, [hold(0, "BTC-USD", 1)])
    assert trip.opened.tzinfo and trip.profit == pytest.approx(2000)


def test_no_fill_is_no_trip():
    assert trips_of(market_of(A=[1, 2]), []) == []


@pytest.mark.parametrize("seed", range(12))
def test_the_trips_and_the_interest_add_up_to_the_gain(seed):
    bars, _, targets = random_case(seed)
    market = on_calendar(as_a_vendor_writes(bars, seed))
    simulation = run(market, targets, costs=COSTS, rate=0.05 * (seed % 2))
    trips = round_trips(simulation, market, COSTS.borrow_bps)
    assert {trip.side for trip in trips} == {"long", "short"}
    assert sum(trip.profit for trip in trips) + simulation.interest == pytest.approx(
        simulation.equity.iloc[-1] - 10_000
    )
    assert {trip.ticker for trip in trips if not trip.closed} == {
        ticker for ticker, weight in simulation.weights.iloc[-1].items() if weight
    }
