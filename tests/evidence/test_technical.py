import numpy as np
import pandas_ta_classic
import pytest

from local_agents.evidence.price_history import price_risk
from tests.evidence.views import bars_of, random_bars, run, texts, view_of

PRICE_TOOLS = ("price_moves", "trend", "momentum", "volatility", "volume")


def test_a_rally_is_worded_with_its_figure_behind_it():
    evidence = run("price_moves", view_of(bars_of([101, 100] * 30 + [102, 104, 106, 108, 110])))
    assert texts(evidence) == [
        "The price soared this week.",
        "The price rose strongly this month.",
        "The price rose strongly in the last bar, after a gap up.",
    ]
    assert evidence.facts[0].figures["percent"] == 10
    assert evidence.sources[0].rows == 65


def test_a_dividend_is_no_fall():
    evidence = run("price_moves", view_of(bars_of([100] * 29 + [95], dividend=[0] * 29 + [5])))
    assert texts(evidence) == [
        f"The price was flat {when}." for when in ("this week", "this month", "in the last bar")
    ]


@pytest.mark.parametrize(
    ("ticker", "interval", "periods"),
    [
        ("BTC-USD", "1d", {"this week.": 7, "this month.": 30}),
        ("AAPL", "1h", {"over the last day.": 7, "this week.": 35}),
        ("BTC-USD", "1h", {"over the last day.": 24, "this week.": 168}),
        ("AAPL", "15m", {"over the last hour.": 4, "over the last day.": 26}),
    ],
)
def test_a_period_holds_the_bars_that_its_words_say(ticker, interval, periods):
    facts = run("price_moves", view_of(bars_of([100] * 200, "1h"), ticker=ticker, interval=interval)).facts
    assert {
        fact.text.removeprefix("The price was flat "): fact.figures["bars"] for fact in facts[:2]
    } == periods


@pytest.mark.parametrize(
    ("drift", "expected"),
    [
        (0.02, ["strongly up", "far above its long-run", "very strong", "overbought", "strong buying"]),
        (-0.02, ["sharply down", "far below its long-run", "very weak", "oversold", "heavy selling"]),
    ],
)
def test_a_steep_move_shows_in_each_family(drift, expected):
    view = view_of(random_bars(110, drift=drift))
    said = " ".join(text for tool in PRICE_TOOLS for text in texts(run(tool, view)))
    assert [words for words in expected if words in said] == expected


def test_a_storm_after_a_calm_shows_in_volatility_and_volume():
    closes = np.array([100, 100.5] * 50 + [110, 100] * 10)
    view = view_of(bars_of(closes, volume=[100] * 110 + [2000] * 10))
    storm = run("volatility", view)
    assert texts(storm) == ["Price swings are much larger than usual.", "The price is extremely volatile."]
    assert storm.facts[1].figures["atr"] == pytest.approx(price_risk(view).atr, rel=1e-5)
    assert texts(run("volume", view))[-1] == "It is hard to trade, and volume is far above normal."


@pytest.mark.parametrize(
    ("count", "later", "note"),
    [
        (20, 0, "Too little price history: 20 of the 21 bars needed."),
        (60, 11, "Prices are stale: the last bar is 11 days old."),
        (60, -99, "No prices are known yet."),
    ],
)
def test_short_or_stale_prices_give_a_note_and_no_facts(count, later, note):
    view = view_of(random_bars(count), later)
    assert {(run(tool, view).facts, run(tool, view).note) for tool in PRICE_TOOLS} == {((), note)}


def test_an_indicator_without_its_history_is_left_out():
    view = view_of(random_bars(22))
    assert (run("trend", view).facts, run("trend", view).note) == (
        (),
        "Too little history for some indicators.",
    )
    assert "rsi_14" in run("momentum", view).facts[0].figures
    assert "ao" not in run("momentum", view).facts[0].figures


def test_a_halted_price_and_a_file_without_volume_are_named():
    view = view_of(bars_of([101, 100] * 30 + [100] * 21, volume=np.nan))
    assert (run("momentum", view).facts, run("momentum", view).note) == (
        (),
        "The price has not moved for 20 bars.",
    )
    assert run("volume", view).note == "No volume is recorded for the last 20 bars."


def test_risk_figures_match_hand_worked_ones():
    risk = price_risk(view_of(bars_of([100, 110] * 20 + [133.1])))
    # The last twenty closes are nine of 100, ten of 110 and 133.1.
    assert risk.mean_close == pytest.approx(106.655)
    assert risk.close_deviation == pytest.approx(7.9797, abs=1e-4)
    assert (risk.close, risk.traded_value) == (133.1, pytest.approx(1066.55))
    assert risk.volatility_percentile == pytest.approx(100 * 20 / 21)


@pytest.mark.parametrize("count", [15, 40, 600])
def test_the_atr_is_the_librarys(count):
    bars = random_bars(count)
    expected = pandas_ta_classic.atr(bars["high"], bars["low"], bars["close"], 14).iloc[-1]
    assert price_risk(view_of(bars)).atr == pytest.approx(expected)


def test_the_percentile_looks_back_as_far_as_it_is_told():
    view = view_of(bars_of([100, 120] * 50 + [100, 101] * 50 + [103]))
    assert price_risk(view, 50).volatility_percentile == 98
    assert price_risk(view, 150).volatility_percentile < 60


def test_risk_figures_are_missing_rather_than_made_up():
    short = price_risk(view_of(bars_of([100] * 14)))
    assert vars(short) == dict.fromkeys(vars(short)) | {"close": 100, "traded_value": 1000}
    flat = price_risk(view_of(bars_of([100.1] * 60)))
    assert flat.close_deviation == 0
