from datetime import date

import pandas as pd

from local_agents.desk.schedule import decision_views
from local_agents.desk.settings import ScheduleSettings
from local_agents.market.calendar.intervals import Interval
from local_agents.market.view import Market


def days(market, first, last, **schedule):
    views = decision_views(market, first, last, ScheduleSettings(**schedule))
    return [str(view.at.date()) for view in views if view.ticker == "SIM-A"]


def test_weekly_decisions_fall_on_fridays_after_one_at_the_close_before_the_window(planted_market):
    # 2024-03-29 was a holiday, and nothing could fill a decision on the last bar.
    found = days(planted_market, date(2024, 3, 20), date(2024, 4, 12))
    assert found == ["2024-03-19", "2024-03-22", "2024-04-01", "2024-04-05"]


def test_the_schedule_does_not_move_with_the_window(planted_market):
    whole = days(planted_market, date(2023, 1, 1), date(2023, 6, 30), every=7)
    for day in range(2, 16):
        part = days(planted_market, date(2023, 3, day), date(2023, 6, 30), every=7)[1:]
        assert part == whole[-len(part) :]


def test_a_window_at_the_start_of_history_has_no_decision_before_it(planted_market):
    assert days(planted_market, date(2020, 12, 1), date(2021, 1, 7), every=1) == ["2021-01-05", "2021-01-06"]


def test_an_unusual_move_convenes_the_desk(planted):
    bars = planted.bars["SIM-A"].copy()
    bars.loc["2023-03-15":, ["open", "high", "low", "close"]] *= 0.8
    found = days(Market({"SIM-A": bars}), date(2023, 3, 1), date(2023, 3, 31), every=0, move_z=5)
    assert found == ["2023-02-28", "2023-03-15"]


def test_a_filing_convenes_the_desk_at_the_first_close_that_knows_it(planted):
    filed = pd.to_datetime(["2023-03-03 22:00", "2023-03-14 12:00"], utc=True)  # a Friday evening, a morning
    rows = pd.DataFrame(
        {"known_at": filed, "metric": "assets", "end": pd.Timestamp("2022-12-31"), "value": 1.0}
    )
    market = Market({"SIM-A": planted.bars["SIM-A"]}, fundamentals={"SIM-A": rows})
    found = days(market, date(2023, 3, 1), date(2023, 3, 31), every=0, on_filing=True)
    assert found == ["2023-02-28", "2023-03-06", "2023-03-14"]


def test_hourly_crypto_meets_at_fixed_hours_wherever_its_history_starts():
    starts = pd.date_range("2024-05-01 03:00", "2024-05-04", freq="h", name="date")
    bars = pd.DataFrame(dict.fromkeys(("open", "high", "low", "close", "volume"), 1.0), index=starts)
    bars["known_at"] = (starts + pd.Timedelta(hours=1)).tz_localize("UTC")
    for skipped in (0, 5):
        market = Market({"BTCUSDT": bars.iloc[skipped:]}, interval=Interval.parse("1h"))
        views = decision_views(market, date(2024, 5, 2), date(2024, 5, 2), ScheduleSettings(every=6))
        assert [view.at.hour for view in views] == [0, 6, 12, 18]
