import pandas as pd
import pytest

from local_agents.errors import BadInputError
from local_agents.market.calendar.exchanges import exchange_of
from local_agents.market.calendar.intervals import Interval
from tests.market.samples import HOURLY, daily_bars, hourly_bars, put_bars, utc

# A dividend of 1 as then quoted, a split of 4, and after the hourly bars a split of 2.
DAILY = daily_bars(
    {"2024-01-09": 12.5, "2024-01-10": 12.5, "2024-01-11": 12.5, "2024-01-12": 12.5},
    dividend=[0, 0.125, 0, 0],
    split=[1, 1, 4, 2],
)
STARTS = [f"2024-01-{day} {time}" for day in ("09", "10", "11") for time in ("14:30", "20:30")]


@pytest.mark.parametrize(
    ("text", "spelt", "minutes"),
    [("1D", "1d", 1440), ("24h", "1d", 1440), ("60m", "1h", 60), ("90min", "90m", 90), (" 1m", "1m", 1)],
)
def test_an_interval_has_one_spelling(text, spelt, minutes):
    interval = Interval.parse(text)
    assert (interval, interval.length, interval.daily) == (
        spelt,
        pd.Timedelta(minutes=minutes),
        spelt == "1d",
    )


@pytest.mark.parametrize("text", ["", "0m", "2d", "1wk", "1M", "1mo", "30s", "1.5h"])
def test_other_intervals_are_refused(text):
    with pytest.raises(BadInputError, match="write one like 1d, 1h or 15m"):
        Interval.parse(text)


@pytest.mark.parametrize(
    ("ticker", "day", "starts", "ends"),
    [
        ("AAPL", "2024-01-12", "14:30 15:30 20:30", "15:30 16:30 21:00"),
        ("AAPL", "2024-07-12", "13:30 14:00 19:00", "14:00 15:00 20:00"),  # A feed that keeps to the clock.
        ("AAPL", "2024-11-29", "17:30", "18:00"),  # A half day.
        ("AAPL", "2024-01-12", "12:00 14:00 21:00", "13:00~ 15:00 22:00~"),
        ("0700.HK", "2024-01-12", "07:30", "08:00"),
        ("BTC-USD", "2024-01-13", "20:30 23:30", "21:30 00:30"),
    ],
)
def test_a_bar_is_known_at_its_end_or_the_close(ticker, day, starts, ends):
    times = pd.DatetimeIndex([f"{day} {start}" for start in starts.split()])
    closes = exchange_of(ticker).bar_closes(times, HOURLY)
    assert [f"{at:%H:%M}" + "~" * estimated for at, estimated in closes.to_numpy()] == ends.split()


@pytest.mark.parametrize(
    ("ticker", "interval", "bars"),
    [
        ("AAPL", "15m", 26 * 252),
        ("0700.HK", "30m", 11 * 252),
        ("BTCUSDT", "1h", 24 * 365),
        ("BTC-USD", "1d", 365),
    ],
)
def test_bars_in_a_year(ticker, interval, bars):
    assert exchange_of(ticker).periods_per_year(Interval.parse(interval)) == bars


@pytest.mark.parametrize(
    "closes",
    [[12.5] * 6, [25] * 6, [100] * 4 + [25] * 2, [100] * 2 + [12.5] * 4],
    ids=["adjusted like the daily bars", "adjusted to its last day", "as traded", "saved at two times"],
)
def test_intraday_bars_take_the_daily_dividends_and_splits(store, closes):
    put_bars(store, DAILY)
    put_bars(store, hourly_bars(dict(zip(STARTS, closes, strict=True))), "ACME", HOURLY)
    market = store.load(["ACME"], HOURLY)
    assert market.bars("ACME")[["close", "dividend", "split"]].to_numpy().T.tolist() == [
        [25] * 6,
        [0, 0, 0.25, 0, 0, 0],
        [1, 1, 1, 1, 4, 1],
    ]
    quoted = market.view("ACME", utc("2024-01-10 15:30")).prices()
    assert (quoted["close"].tolist(), quoted["dividend"].tolist()) == ([100] * 3, [0, 0, 1])


@pytest.mark.parametrize(("close", "options"), [(4, {}), (25, {"adjustment": "splits+dividends"})])
def test_no_dividend_is_paid_on_an_unknown_basis_or_twice(store, close, options):
    put_bars(store, DAILY)
    put_bars(store, hourly_bars(dict.fromkeys(STARTS, close)), "ACME", HOURLY, **options)
    bars = store.load(["ACME"], HOURLY).bars("ACME")
    assert (set(bars["close"]), set(bars["dividend"])) == ({close}, {0})
