"""Which session a daily bar belongs to, and which minutes an intraday one covers."""

import random

import pandas as pd
import pytest

from local_agents.errors import BadInputError
from local_agents.ingest.readers.prices.bars import read_prices
from local_agents.ingest.tabular.options import ReadOptions
from local_agents.market.calendar.exchanges import exchange_of
from tests.conftest import CASES
from tests.market.samples import flat_prices

WEEK = ["2024-03-04", "2024-03-05", "2024-03-06", "2024-03-07", "2024-03-08"]
FORTNIGHT = [*WEEK, "2024-03-11", "2024-03-12", "2024-03-13", "2024-03-14", "2024-03-15"]


@pytest.fixture
def read(tmp_path):
    """Bars at these times. One marked with * has a single price."""

    def run(ticker, times, heading="datetime", **options):
        rows = (f"{stamp.rstrip('*')},10,{10 if '*' in stamp else 11},10,10,5\n" for stamp in times)
        (path := tmp_path / "bars.csv").write_text(f"{heading},open,high,low,close,volume\n" + "".join(rows))
        return read_prices(path, ticker, ReadOptions(**options))[0]

    return run


def days_of(reading):
    return reading.rows.index.strftime("%F").tolist()


def on(clocks, days=WEEK[:2]):
    return [f"{day} {clock}" for day in days for clock in clocks.split()]


def spans(reading, day=WEEK[0]):
    zone = exchange_of(reading.ticker).zone
    starts = reading.rows.index.tz_localize("UTC").tz_convert(zone)
    pairs = zip(starts, reading.rows["known_at"].dt.tz_convert(zone), strict=True)
    return " ".join(f"{start:%H:%M}-{end:%H:%M}" for start, end in pairs if f"{start:%F}" == day)


def case(folder, file, ticker, **options):
    return read_prices(CASES / folder / file, ticker, ReadOptions(**options))[0]


def test_another_vendors_suffix_dates_bars_on_its_exchanges_clock():
    reading = case("unknown-suffix-is-new-york", "prices.csv", "600997.SH")
    assert days_of(reading) == WEEK[1:]
    assert reading.rows["known_at"].iloc[0] == pd.Timestamp("2024-03-05 07:00Z")


@pytest.mark.parametrize(
    ("file", "zone", "days"),
    [
        ("naive.csv", "UTC", WEEK[1:]),
        ("named.csv", None, WEEK[1:]),
        ("naive.csv", "Asia/Tokyo", WEEK[:4]),
        ("two-weeks.csv", "UTC", FORTNIGHT),
        ("two-weeks.csv", None, FORTNIGHT),
    ],
)
def test_tokyos_midnight_in_utc(file, zone, days):
    assert days_of(case("tz-ignored-for-daily-bars", file, "9991.T", zone=zone)) == days


def test_a_time_that_is_tokyos_close_or_its_next_midnight_is_refused():
    with pytest.raises(BadInputError, match=r"line 2: .* give --tz UTC or --tz Asia/Tokyo"):
        case("tz-ignored-for-daily-bars", "naive.csv", "9991.T")


def moved(days, by):
    return [f"{pd.Timestamp(day) + pd.Timedelta(by):%F}" for day in days]


@pytest.mark.parametrize(
    ("ticker", "stamps", "options", "days"),
    [
        ("9991.T", on("15:00", WEEK), {}, WEEK),
        ("ACME", on("05:00", moved(WEEK, "1D")), {"zone": "Asia/Shanghai"}, WEEK),  # Its close.
        ("ACME", on("08:00", WEEK[1:]), {"zone": "Asia/Shanghai"}, WEEK[1:]),  # Midnight in UTC.
        ("ACME", on("00:00", WEEK), {"zone": "Asia/Shanghai"}, WEEK),
        ("ACME", on("16:00-05:00", WEEK), {"zone": "Asia/Tokyo"}, WEEK),
        ("ACME", on("23:00Z", moved(WEEK, "-1D")), {}, WEEK),  # Midnight in Berlin.
        ("EURUSD=X", on("22:00Z", moved(WEEK, "-1D")), {}, WEEK),
        ("EURUSD=X", on("22:00Z", WEEK), {}, WEEK),
        ("BHP.AX", moved(FORTNIGHT, "-1D"), {}, FORTNIGHT),
        ("ACME", moved(FORTNIGHT, "1D"), {}, FORTNIGHT),
        ("ACME", ["2024-03-03", *WEEK, "2024-03-10"], {}, ["2024-03-03", *WEEK, "2024-03-10"]),
        ("2222.SR", moved(FORTNIGHT, "-1D"), {}, moved(FORTNIGHT, "-1D")),  # Riyadh trades on Sundays.
        ("BTC-USD", on("19:00", WEEK), {"zone": "America/New_York"}, moved(WEEK, "1D")),
        ("BTC-USD", on("16:00Z", WEEK), {}, moved(WEEK, "1D")),
        ("BTC-USD", on("16:00Z", WEEK), {"stamps": "end"}, WEEK),
        ("BTC-USD", on("23:59:59Z", WEEK), {}, WEEK),
    ],
)
def test_a_daily_bars_session(read, ticker, stamps, options, days):
    assert days_of(read(ticker, stamps, **options)) == days


def test_moving_dates_is_said(read):
    assert "a day later than dated" in read("BHP.AX", moved(FORTNIGHT, "-1D")).warnings[0]


SHANGHAI = "09:30-10:30 10:30-11:30 13:00-14:00 14:00-15:00"
NEW_YORK = "09:30-10:30 10:30-11:30 11:30-12:30 12:30-13:30 13:30-14:30 14:30-15:30 15:30-16:00"
TO_HALF_PAST_THREE = "10:30 11:30 12:30 13:30 14:30 15:30"


def test_hourly_bars_stamped_at_their_end():
    reading = case("bars-stamped-at-their-end", "prices.csv", "600998.SS")
    assert spans(reading) == SHANGHAI
    assert not reading.rows["estimated"].any()
    assert any("read as each bar's end" in warning for warning in reading.warnings)


@pytest.mark.parametrize(
    ("ticker", "clocks", "expected"),
    [
        ("ACME", f"{TO_HALF_PAST_THREE} 16:00", NEW_YORK),
        ("ACME", f"{TO_HALF_PAST_THREE} 16:30", NEW_YORK),
        ("ACME", f"09:30* {TO_HALF_PAST_THREE} 16:00", f"08:30-09:30 {NEW_YORK}"),
        ("ACME", "10:00 11:00 12:00 16:00", "09:30-10:00 10:00-11:00 11:00-12:00 15:00-16:00"),
        (
            "ACME",
            "05:00 06:00 10:00 11:00 20:00",
            "04:00-05:00 05:00-06:00 09:00-10:00 10:00-11:00 19:00-20:00",
        ),
        ("600998.SS", "09:30 10:30 11:30 14:00 15:00", f"08:30-09:30 {SHANGHAI}"),
        ("600998.SS", "10:30 13:00 14:00 15:00", "09:30-10:30 10:30-13:00 13:00-14:00 14:00-15:00"),
        (
            "0700.HK",
            "10:30 11:30 13:30 14:30 15:30 16:00",
            "09:30-10:30 10:30-11:30 11:30-13:30 13:30-14:30 14:30-15:30 15:30-16:00",
        ),
        ("BTC-USD", "00:59:59.999 01:59:59.999", "00:00-01:00 01:00-02:00"),
    ],
)
def test_ends_are_found_from_the_hours(read, ticker, clocks, expected):
    assert spans(read(ticker, on(clocks))) == expected


@pytest.mark.parametrize(
    ("ticker", "clocks"),
    [
        ("ACME", f"09:30 {TO_HALF_PAST_THREE}"),
        ("ACME", f"09:30 {TO_HALF_PAST_THREE} 16:30"),
        ("ACME", "09:30 09:35 09:40 15:55 16:00*"),
        ("ACME", "09:30 09:35 09:40 15:55 16:00"),
        ("ACME", "09:00 10:00 11:00 15:00 16:00"),
        ("ACME", "04:00 05:00 09:00 10:00 15:00 16:00 17:00 19:00 20:00"),
        ("ACME", "07:00 08:00 09:00 10:00 15:00 16:00 17:00 19:00 20:00"),
        ("ACME", "10:00 11:00 15:00 16:00 17:00"),
        ("ACME", "14:00 15:00 16:00"),
        ("600998.SS", "09:30 10:30 13:00 14:00 15:00*"),
        ("600998.SS", "09:30 10:30 11:30 13:30 14:30"),
        ("7203.T", "09:00 09:30 11:00 11:30* 12:30 13:00 14:30 15:00*"),
        ("BTC-USD", "01:00 02:00 03:00"),
    ],
)
def test_starts_stay_starts(read, ticker, clocks):
    found = read(ticker, on(clocks))
    assert [span[:5] for span in spans(found).split()] == clocks.replace("*", "").split()


def test_rows_at_both_ends_of_the_session_that_settle_nothing_are_named(read):
    assert "give --stamps end" in read("ACME", on("09:30 09:35 09:40 15:55 16:00")).warnings[1]


def test_a_short_day_shows_the_end(read):
    reading = read("ACME", on("10:30 11:30 12:30 13:00", ["2023-11-24"]))
    assert spans(reading, "2023-11-24") == "09:30-10:30 10:30-11:30 11:30-12:30 12:30-13:00"


@pytest.mark.parametrize(
    ("heading", "options", "first"),
    [
        ("datetime", {"stamps": "end"}, "00:00-01:00"),
        ("close_time", {}, "00:00-01:00"),
        ("BarEnd", {}, "00:00-01:00"),
        ("close_time", {"stamps": "start"}, "01:00-02:00"),
        ("calendar time", {}, "01:00-02:00"),
    ],
)
def test_the_user_or_the_heading_says_what_a_stamp_marks(read, heading, options, first):
    assert spans(read("BTC-USD", on("01:00 02:00 03:00"), heading, **options)).split()[0] == first


def test_the_user_overrules_the_hours(read):
    reading = read("600998.SS", on("10:30 11:30 14:00 15:00"), stamps="start")
    assert spans(reading).startswith("10:30-11:30")


def test_bars_read_alike_whichever_end_is_stamped(read):
    draw = random.Random(0)
    for _ in range(25):
        ticker = draw.choice(["ACME", "600998.SS", "0700.HK", "VOD.L", "005930.KS", "RELIANCE.NS"])
        length = pd.Timedelta(minutes=draw.choice([5, 15, 30, 60]))
        first = pd.Timestamp(draw.choice(["2023-11-20", "2024-03-07", "2024-12-20"]))
        true = []
        for day in exchange_of(ticker).hours(first, first + pd.Timedelta(days=7)).itertuples():
            edges = [each for each in (day.open, day.break_start, day.break_end, day.close) if pd.notna(each)]
            for begin, end in zip(edges[::2], edges[1::2], strict=True):
                starts = pd.date_range(begin, end, freq=length, inclusive="left")
                true += [(start, min(start + length, end)) for start in starts]
        for side in (0, 1):
            rows = read(ticker, [bar[side].isoformat() for bar in true]).rows
            assert rows.index.tz_localize("UTC").tolist() == [start for start, _ in true]
            assert (rows["known_at"] >= [end for _, end in true]).all()


def test_a_coins_day_that_begins_in_the_morning_is_known_once_it_has_ended(store, import_text):
    import_text(flat_prices({"2024-03-04 05:00Z": 10, "2024-03-05 05:00Z": 11}), ticker="BTC-USD")
    bars = store.load(["BTC-USD"]).bars("BTC-USD")
    assert bars.index.strftime("%F").tolist() == ["2024-03-04", "2024-03-05"]
    assert bars["known_at"].dt.strftime("%F %R").tolist() == ["2024-03-05 05:00", "2024-03-06 05:00"]


def test_a_morning_whose_last_stamp_is_the_lunch_break_is_stamped_at_its_ends(store, import_text):
    times = ["10:00", "10:30", "11:00", "11:30"]
    result = import_text(flat_prices({f"2024-03-04 {time}": 10 for time in times}), ticker="600999.SS")
    assert f"{result.first:%R}" == "01:30"
