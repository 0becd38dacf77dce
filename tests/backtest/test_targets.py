import datetime as dt
from types import SimpleNamespace

import pytest
from pydantic import ValidationError

from local_agents.backtest.strategy import target_of
from local_agents.risk.order import Order, Side
from tests.backtest.markets import day, hold

AT = dt.datetime(2024, 1, 1, 21, tzinfo=dt.UTC)


def decided(order, closes=None):
    return SimpleNamespace(ticker="A", date=day(0), as_of=AT, order=order, closes=closes)


def test_an_order_takes_its_share_of_the_allowance_and_the_stored_share_basis():
    terms = {"zone": (400, 408), "stop": 440, "target": 360, "trail": 20, "horizon": 5}
    order = Order(side=Side.SHORT, size=0.5, entry="limit", **terms)
    assert target_of(decided(order), 0.25, splits=4) == hold(
        0, "A", -0.125, at=AT, zone=(100, 102), stop=110, target=90, trail=5, horizon=5
    )


def test_a_verdict_with_no_order_only_closes():
    assert target_of(decided(None, Side.LONG), 1, 1) == hold(0, "A", None, at=AT, closes="long")


def test_a_stop_on_the_wrong_side_of_the_target_is_refused():
    with pytest.raises(ValidationError, match="must be above the target"):
        hold(0, "A", -0.5, stop=90, target=100)
