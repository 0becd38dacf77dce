import datetime as dt

import pandas as pd
import pytest

from local_agents.backtest.flags import flag_data, obstacles
from local_agents.backtest.window import Window
from local_agents.market.view import Market
from tests.backtest.markets import on_calendar
from tests.backtest.test_elapsed_time import YEAR, market
from tests.backtest.test_possible_fills import MONDAY, day, flat, traded, weekdays

WEEK = [traded(100)] * 5


def flags(first=0, last=11, **bars):
    others = weekdays(*WEEK, *WEEK)
    return flag_data(on_calendar(bars | {"Z": others}, MONDAY), Window(first=day(first), last=day(last)))


def second_day(row):
    return weekdays(traded(100), row, *[traded(100)] * 8)


@pytest.mark.parametrize(
    ("bars", "words"),
    [
        (second_day(None), "missing from the prices: A on 2024-03-05."),
        (second_day(flat(100)), "a halt, in which nothing trades: A on 2024-03-05."),
        (second_day(traded(101, volume=0)), "though their prices move, and are traded: A on 2024-03-05."),
        (
            second_day((100, 101, 99, 102)),
            "outside its bar's range, so stops may fill wrongly: A on 2024-03-05",
        ),
        (second_day(traded(141)), "to explain it: A on 2 days from 2024-03-05 to 2024-03-06."),
        (
            [*WEEK, flat(100), flat(100), *WEEK],
            "shut are left out: A on 2 days from 2024-03-09 to 2024-03-10.",
        ),
        ([*WEEK, traded(101), None, *WEEK], "show real trading, and are traded: A on 2024-03-09."),
        (weekdays(None, *[traded(100)] * 9), "start after the window does: A on 2024-03-05."),
        (WEEK, "end before the window does: A on 2024-03-08."),
    ],
)
def test_each_doubt_has_one_flag_that_names_its_ticker_and_days(bars, words):
    (flag,) = flags(A=bars)
    assert words in flag


@pytest.mark.parametrize("row", [None, flat(100), (100, 101, 99, 102), traded(150)])
def test_what_lies_before_the_window_is_not_flagged(row):
    assert flags(first=2, A=second_day(row)) == []


def test_a_fall_that_a_payout_explains_and_a_series_with_no_volumes_are_not_flagged():
    assert flags(A=weekdays(traded(100), traded(50, dividend=50), *[traded(50)] * 8)) == []
    assert flags(A=weekdays(*[flat(100)] * 10)) == []


def test_a_gap_across_the_windows_end_is_a_gap():
    (flag,) = flags(last=4, A=weekdays(traded(100), *[None] * 8, traded(100)))
    assert "missing from the prices: A on 4 days from 2024-03-05 to 2024-03-08" in flag


def test_a_window_may_overshoot_all_prices_by_under_five_sessions():
    assert flags(first=-6, last=17) == []
    assert len(flags(first=-7, last=18)) == 2
    assert len(flag_data(on_calendar({"A": WEEK}, MONDAY), Window(first=dt.date.min, last=dt.date.max))) == 2


def test_a_flag_names_five_tickers():
    (flag,) = flags(**{ticker: second_day(None) for ticker in "ABCDEFG"})
    assert "E on 2024-03-05; and 2 more." in flag


@pytest.mark.parametrize(("ticker", "flagged"), [("A", True), ("^GSPC", False)])
def test_a_share_whose_source_gave_no_dividends_is_flagged(ticker, flagged):
    stated = market([100] * 252, ticker=ticker)
    assert flag_data(Market({ticker: stated.bars(ticker).assign(dividend=0.0)}), YEAR) == []
    found = flag_data(Market({ticker: stated.bars(ticker).drop(columns="dividend")}), YEAR)
    assert ["say nothing of dividends, so none is paid: A." in flag for flag in found] == [True] * flagged


def test_estimated_times_of_headlines_matter_only_to_a_run_that_reads_them():
    news = pd.DataFrame({"known_at": [pd.Timestamp("2024-03-06 04:59:59Z")], "text": "Up", "estimated": True})
    both = Market({"A": market([100] * 252).bars("A")}, {"A": news})
    assert flag_data(both, YEAR) == []
    assert "their day's end: A on 2024-03-05." in flag_data(both, YEAR, reads_text=True)[0]


def test_the_simulated_market_is_beyond_doubt(planted, planted_market):
    window = Window(first=planted.first, last=planted.last)
    assert flag_data(planted_market, window, reads_text=True) == obstacles(planted_market, window) == []


def test_a_later_bar_turns_an_early_end_into_a_gap():
    window, others = Window(first=day(0), last=day(4)), weekdays(*WEEK, *WEEK)
    ended, resumed = ([flat(100, 5), *later] for later in ([], [None] * 6 + WEEK))
    assert obstacles(on_calendar({"A": ended, "Z": others}, MONDAY), window) == ["EARLY_END A", "LOCKED A"]
    assert obstacles(on_calendar({"A": resumed, "Z": others}, MONDAY), window) == ["GAP A", "LOCKED A"]
