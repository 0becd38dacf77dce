import pandas as pd
import pytest

from local_agents.errors import BadInputError
from local_agents.ingest.importer import import_file
from local_agents.market.calendar.intervals import Interval
from local_agents.market.kinds import Kind
from tests.market.samples import PRICES, flat_prices

HOUR = Interval.parse("1h")


def bars_at(*clocks, days=("2024-01-11",)):
    return flat_prices({f"{day} {clock}": 10 for day in days for clock in clocks})


def spans(store, ticker="ACME", interval=HOUR):
    rows = store.rows(ticker, Kind.PRICES, interval=interval)
    return [f"{start:%H:%M}-{end:%H:%M}" for start, end in zip(rows["date"], rows["known_at"], strict=True)]


@pytest.mark.parametrize(
    ("clocks", "interval", "utc"),
    [
        (["14:30", "15:30"], "1h", ["19:30-20:30", "20:30-21:00"]),
        (["09:30", "10:00", "11:00"], "1h", ["14:30-15:00", "15:00-16:00", "16:00-17:00"]),
        (
            ["10:00", "10:15", "10:30", "11:30"],
            "15m",
            ["15:00-15:15", "15:15-15:30", "15:30-15:45", "16:30-16:45"],
        ),
    ],
)
def test_the_interval_is_found_and_a_bar_is_known_at_its_end(store, import_text, clocks, interval, utc):
    assert import_text(bars_at(*clocks)).series[0].interval == interval
    assert spans(store, interval=Interval.parse(interval)) == utc


@pytest.mark.parametrize(
    ("file", "asked", "found"),
    [
        (PRICES, "1h", "1d"),
        *((bars_at("10:00", "11:00", "12:00"), wrong, "1h") for wrong in ("1d", "15m", "2h")),
    ],
)
def test_a_wrong_interval_is_refused(import_text, file, asked, found):
    with pytest.raises(BadInputError, match=f"its bars are {found} apart, not {asked}"):
        import_text(file, interval=Interval.parse(asked))


def test_daily_bars_stamped_at_the_close_stay_daily(import_text):
    result = import_text(bars_at("16:00", days=["2024-03-07", "2024-03-08", "2024-03-11"]))
    assert (result.series[0].interval, str(result.last)) == ("1d", "2024-03-11")


def test_a_zone_can_be_given(store, import_text):
    assert import_text(bars_at("16:00", "17:00"), zone="Europe/Berlin").warnings == []
    assert spans(store) == ["15:00-16:00", "16:00-17:00"]


def test_a_bar_before_the_open_ends_at_it(store, import_text):
    import_text(bars_at("08:00", "09:00", "09:30", "10:30", days=["2024-01-11", "2024-01-12"]))
    assert spans(store)[:4] == ["13:00-14:00", "14:00-14:30", "14:30-15:30", "15:30-16:30"]


def test_bars_that_overlap_stored_ones_are_refused(store, import_text):
    import_text(bars_at("10:00", "11:00"))
    with pytest.raises(BadInputError, match=r"overlap the stored ones.*2024-01-11 16:30 UTC"):
        import_text(bars_at("11:30", "12:30"))
    assert len(spans(store)) == 2


def test_crypto_has_no_close_and_any_missing_bar_is_a_gap(store, import_text):
    file = flat_prices(dict.fromkeys(["2024-01-13 23:00", "2024-01-14 00:00", "2024-01-14 02:00"], 10))
    result = import_text(file, ticker="BTC-USD", interval=HOUR)
    assert result.warnings == ["1 row after a gap of missing bars (line 4)"]
    assert spans(store, "BTC-USD") == ["23:00-00:00", "00:00-01:00", "02:00-03:00"]


def test_real_hourly_bars(store, shared_data):
    crypto = import_file(store, shared_data / "intraday" / "BTCUSDT-1h.csv", Kind.PRICES, "BTCUSDT")
    assert (crypto.rows, crypto.warnings) == (12_071, [])
    stock = import_file(store, shared_data / "intraday" / "AAPL-1h.csv", Kind.PRICES, "AAPL")
    assert (stock.rows, stock.warnings[0]) == (
        8_475,
        "1 row left out for overlapping the bar before (line 8382)",
    )
    rows = store.rows("AAPL", Kind.PRICES, interval=HOUR)
    assert not (rows["date"] < rows["known_at"].shift()).any()
    known_at = rows.set_index("date")["known_at"]
    for start, end in [
        ("2021-10-19 13:30", "14:00"),
        ("2026-08-05 13:30", "14:30"),
        ("2026-08-05 19:30", "20:00"),
    ]:
        assert f"{known_at[pd.Timestamp(start, tz='UTC')]:%H:%M}" == end
