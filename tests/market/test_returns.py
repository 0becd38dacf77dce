import random
from datetime import date

import pandas as pd
import pytest

from local_agents.backtest.window import Window
from local_agents.desk.schedule import on_grid
from local_agents.learning.export import Hindsight, LeftOut
from local_agents.market.returns import ForwardReturns
from local_agents.strategies.diagnostics import follow
from tests.backtest.markets import hourly_market, on_calendar
from tests.desk.scripted_desk import run, settings_of

MONDAY = date(2024, 3, 4)
# Open, high, low, close, dividend and volume, from Monday to the Monday after.
WEEK = [
    (40, 60, 30, 45, 0, 1e6),
    (50, 60, 30, 51, 1, 1e6),
    (51, 60, 30, 52, 13, 1e6),
    (52, 52, 52, 52, 2, 0),  # halted
    (48, 60, 30, 40, 0, 1e6),
    (40, 40, 40, 40, 0, 0),  # a vendor's row for Saturday
    None,
    (44, 60, 30, 55, 0, 1e6),
]


def returns_of(market):
    (ticker,) = market.tickers
    return ForwardReturns(ticker, market.bars(ticker), market.interval)


@pytest.mark.parametrize(
    ("instant", "horizon", "value", "matured_at", "days"),
    [
        ("03-04 21:00", 1, 51 / 50 - 1, "03-05 21:00", (5, 5)),  # too late for that day's dividend
        ("03-04 21:00", 2, 52 / 50 * 1.25 - 1, "03-06 21:00", (5, 6)),  # 13 buys a quarter of a share
        ("03-04 21:00", 3, 40 / 50 * 1.25 * 1.05 - 1, "03-08 21:00", (5, 8)),  # the halt's dividend waits
        ("03-05 14:30", 1, 51 / 50 - 1, "03-05 21:00", (5, 5)),
        ("03-05 14:31", 1, 52 / 51 - 1, "03-06 21:00", (6, 6)),
        ("03-06 21:00", 1, 40 / 48 - 1, "03-08 21:00", (8, 8)),
        ("03-08 21:00", 1, 55 / 44 - 1, "03-11 20:00", (11, 11)),
    ],
)
def test_a_forward_return_runs_from_the_next_open_over_bars_that_traded(
    instant, horizon, value, matured_at, days
):
    found = returns_of(on_calendar({"A": WEEK}, MONDAY)).after(pd.Timestamp(f"2024-{instant}Z"), horizon)
    assert (found.value, found.matured_at) == (pytest.approx(value), pd.Timestamp(f"2024-{matured_at}Z"))
    assert found.days == tuple(date(2024, 3, day) for day in days)


@pytest.mark.parametrize(("instant", "horizon"), [("03-04", 5), ("03-08", 2), ("03-11", 1)])
def test_a_return_that_has_not_matured_is_none(instant, horizon):
    returns = returns_of(on_calendar({"A": WEEK}, MONDAY))
    assert returns.after(pd.Timestamp(f"2024-{instant} 21:00Z"), horizon) is None


def test_an_intraday_bar_that_opens_at_the_instant_is_the_first():
    market = hourly_market("BTC-USD", "2024-03-04 22:00", [100, 80, 90, 120])
    found = returns_of(market).after(pd.Timestamp("2024-03-04 23:00Z"), 2)
    assert found == (pytest.approx(-0.1), pd.Timestamp("2024-03-05 01:00Z"), (MONDAY, date(2024, 3, 5)))


def random_rows(chance, count):
    """Every day has a row. Many have no volume, and whether that is a halt depends on the rows round them."""
    rows, close = [], 100.0
    for _ in range(count):
        if chance.random() < 0.25:
            rows.append((close, close, close, close, 0, 0))
        else:
            open_, close = (close * chance.uniform(0.97, 1.03) for _ in range(2))
            rows.append(
                (open_, max(open_, close) + 1, min(open_, close) - 1, close, chance.choice([0, 0, 1]), 1e6)
            )
    return rows


@pytest.mark.parametrize("seed", range(4))
def test_memory_diagnostics_and_export_agree_and_the_future_changes_nothing(seed):
    chance = random.Random(seed)
    past, horizon = random_rows(chance, 90), chance.randint(1, 6)
    past += [(*[past[-1][3]] * 4, 0, 0)] * 2  # a halt, unless the source goes on to give no volumes at all
    memory = {"track_record": True, "lookback": 20, "every": 1, "horizon": horizon}
    settings = {"memory": memory, "trader.horizon": horizon}
    no_volumes = [(*row[:5], 0) for row in random_rows(chance, 60)]
    markets = [
        on_calendar({"A": past + future}, MONDAY) for future in ([], random_rows(chance, 30), no_volumes)
    ]
    closes = markets[0].bars("A")["known_at"]
    now, window = closes.iloc[-1], Window(first=MONDAY, last=closes.index[-1].date())
    recent = closes[on_grid(markets[0].view("A", now), every=1)].loc[closes.index[-21] :]
    decisions = [run(markets[0].view("A", at)) for at in recent]

    stored = Hindsight(markets[0], None)
    judged = {each.as_of: stored.after(each, horizon) for each in decisions}
    exported = {at: each.value for at, each in judged.items() if each is not LeftOut.NOT_MATURED}
    assert 0 < len(exported) < len(decisions)
    for market in markets:
        outcomes = follow(market, window, decisions, settings_of(settings))
        assert {each.decision.as_of: each.move for each in outcomes if each.move is not None} == exported
        remembered = {each.as_of: each.outcome for each in run(market.view("A", now), settings).memory}
        assert remembered == pytest.approx(exported, abs=1e-8)  # a view's prices have ten digits
