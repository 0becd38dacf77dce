import re
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from local_agents.errors import BadInputError
from local_agents.market.kinds import Kind
from local_agents.market.store.schemas import SHAPES
from tests.market.samples import HOURLY, daily_bars, hourly_bars, put, put_bars, utc

BARS = daily_bars({"2024-01-11": 10, "2024-01-12": 11, "2024-01-16": 12})


def run_sql(path, statement):
    path.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(statement)


def test_reading_creates_no_file(store):
    assert (store.coverage(), store.tickers(simulated=False), store.simulation()) == ([], [], None)
    with pytest.raises(BadInputError, match=r"no prices for AAPL \(stored: none\)"):
        store.load(["AAPL"])
    assert not store.path.parent.exists()


@pytest.mark.parametrize(
    ("stored", "asked"),
    [("RELIANCE.NS", "reliance"), ("BRK-B", "BRK.B"), ("^GSPC", "GSPC"), ("EURUSD=X", "EURUSD")],
)
def test_a_missing_ticker_suggests_the_one_that_was_meant(store, stored, asked):
    for ticker in ("ACME", stored):
        put_bars(store, BARS, ticker)
    with pytest.raises(
        BadInputError, match=rf"no prices for {asked.upper()}.*did you mean {re.escape(stored)}\?"
    ):
        store.load([asked])


@pytest.mark.parametrize("ticker", ["BRK-B", "0700.HK", "M&M.NS", "^GSPC", "EURUSD=X", "RELIANCE.NS"])
def test_a_ticker_keeps_its_marks_throughout(store, ticker):
    put_bars(store, daily_bars({"2024-01-11": 10}, ticker), ticker)
    view = store.load([ticker.lower()]).view(ticker, store.instant(ticker, "2024-01-11"))
    assert (view.ticker, view.prices()["close"].tolist()) == (ticker, [10])
    assert [each.ticker for each in store.coverage()] == store.tickers(simulated=False) == [ticker]


def test_one_ticker_holds_several_intervals(store):
    put_bars(store, hourly_bars({"2024-01-11 20:30": 10.1}), "ACME", HOURLY)
    with pytest.raises(BadInputError, match="ACME has 1h bars, so give --interval 1h"):
        store.load(["ACME"])
    put_bars(store, BARS)
    markets = store.load(["ACME"]), store.load(["ACME"], HOURLY)
    assert [(m.interval, len(m.bars("ACME")), m.periods_per_year) for m in markets] == [
        ("1d", 3, 252),
        ("1h", 1, 7 * 252),
    ]


@pytest.mark.parametrize("kind", [name for name in SHAPES if name != Kind.PRICES])
def test_rows_come_back_as_they_went_in_however_often_and_in_whatever_order(store, planted, kind):
    frame = next(iter(planted.other_kinds[kind].values())).head(40)
    for part in (frame[::-2], frame, frame[::3]):
        with store.writing() as tables:
            assert tables.put(kind, "ACME", part) == []
    with store.writing() as tables:
        assert_frame_equal(tables.rows(kind, "ACME"), SHAPES[kind].conform(frame))


def test_two_equal_trades_in_one_filing_both_count_once(store):
    for _ in range(2):
        put(store, Kind.INSIDER, known_at=["2024-01-11"] * 2, code="S", shares=5, price=[np.nan, 9])
    rows = store.rows("ACME", Kind.INSIDER)
    assert (rows["shares"].sum(), rows["price"].count(), rows["insider"].tolist()) == (10, 1, ["", ""])


def test_a_failed_transaction_stores_nothing(store):
    with pytest.raises(BadInputError, match="SIM-A is reserved"), store.writing() as tables:
        tables.put_bars("ACME", BARS)
        tables.put_bars("SIM-A", BARS)
    assert store.catalogue() == []


def test_an_undated_macro_revision_does_not_replace_the_earlier_copy(store):
    january = {"known_at": ["2024-02-28"], "period": pd.Timestamp("2024-01-01"), "estimated": True}
    assert put(store, Kind.MACRO, "CPIAUCSL", value=309.794, **january) == []
    (warning,) = put(store, Kind.MACRO, "CPIAUCSL", value=309.698, **january)
    assert "kept for 1 of its periods (first 2024-01-01)" in warning
    assert store.rows("cpiaucsl", Kind.MACRO)["value"].tolist() == [309.794]


def test_currency_and_adjustment_stay_until_another_is_stated(store):
    put_bars(store, BARS, "VOD.L")
    assert [(s.currency, s.adjustment) for s in store.catalogue()] == [("GBp", "unknown")]
    put_bars(store, BARS, "VOD.L", currency="GBP", adjustment="splits")
    put_bars(store, BARS[:1], "VOD.L")
    with pytest.raises(BadInputError, match=r"in USD, and those stored for VOD\.L are in GBP"):
        put_bars(store, BARS[:1], "VOD.L", currency="USD")
    assert [(s.currency, s.adjustment) for s in store.catalogue()] == [("GBP", "splits")]


def test_names_count_from_when_each_was_first_known(store):
    put(store, "profile", known_at=["2020-01-01", "2021-01-01", "2022-01-01"], name=["Old", "Old", "New"])
    assert store.names() == {"ACME": [(utc("2020-01-01"), "Old"), (utc("2022-01-01"), "New")]}


def test_coverage_counts_missing_sessions_and_long_silences_as_gaps(store):
    # 2024-01-15 was a holiday.
    put_bars(store, daily_bars(dict.fromkeys(["2024-01-11", "2024-01-12", "2024-01-16", "2024-01-22"], 10)))
    put_bars(store, hourly_bars({"2024-01-09 15:30": 10, "2024-01-12 00:30": 10}), "ACME", HOURLY)
    put(store, Kind.NEWS, known_at=["2024-01-11 04:00", "2024-01-20 15:00", "2024-03-01 15:00"], text="News")
    put(store, Kind.INSIDER, known_at=["2020-01-02 15:00", "2024-01-02 15:00"], shares=1)
    periods = pd.to_datetime(["2024-01-01", "2024-02-01", "2024-04-01", "2024-05-01"])
    put(store, Kind.MACRO, "UNRATE", known_at=periods + pd.Timedelta(days=40), period=periods, estimated=True)
    assert [
        (
            c.kind,
            c.interval,
            c.rows,
            f"{c.first} {c.last}",
            c.estimated,
            [f"{g.first} {g.last}" for g in c.gaps],
        )
        for c in store.coverage()
    ] == [
        ("prices", "1d", 4, "2024-01-11 2024-01-22", 0, ["2024-01-17 2024-01-19"]),
        ("prices", "1h", 2, "2024-01-09 2024-01-11", 1, ["2024-01-10 2024-01-10"]),
        ("news", None, 3, "2024-01-10 2024-03-01", 0, ["2024-01-21 2024-02-29"]),
        ("insider", None, 2, "2020-01-02 2024-01-02", 0, []),
        ("macro", None, 4, "2024-01-01 2024-05-01", 4, ["2024-03-01 2024-03-31"]),
    ]


@pytest.mark.parametrize(
    ("ticker", "text", "expected"),
    [
        ("AAPL", "2024-01-12", "2024-01-12 21:00"),
        ("AAPL", "2024-07-12", "2024-07-12 20:00"),
        ("AAPL", "2024-11-29", "2024-11-29 18:00"),  # A half day.
        ("AAPL", "2024-01-13", "2024-01-14 04:59:59"),  # A Saturday.
        ("AAPL", "1999-03-01", "1999-03-01 21:00"),
        ("AAPL", "2024-01-12T10:00", "2024-01-12 15:00"),
        ("AAPL", "2024-01-12T10:00+01:00", "2024-01-12 09:00"),
        ("0700.HK", "2024-01-12", "2024-01-12 08:00"),
        ("^N225", "2024-01-12", "2024-01-12 06:00"),
        ("EURUSD=X", "2024-01-15", "2024-01-16 00:00"),
        ("BTC-USD", "2024-01-13", "2024-01-14 00:00"),
    ],
)
def test_instants(store, ticker, text, expected):
    assert store.instant(ticker, text) == utc(expected)


@pytest.mark.parametrize("text", ["", "today", "01/02/2024", "2024-02-30", "2024", "0001-01-01"])
def test_other_instants_are_refused(store, text):
    with pytest.raises(BadInputError, match="write 2024-03-28"):
        store.instant("AAPL", text)


def test_a_newer_format_is_refused(store):
    put_bars(store, BARS)
    run_sql(store.path, "PRAGMA user_version = 3")
    with pytest.raises(BadInputError, match=r"format 3.*Upgrade"):
        store.coverage()


def test_another_programs_database_is_left_alone(store):
    run_sql(store.path, "CREATE TABLE recipes (name)")
    with pytest.raises(BadInputError, match="not a market store"):
        put_bars(store, BARS)


@pytest.mark.parametrize("damage", [lambda data: data[:5000], lambda data: b"not a database" * 20])
def test_a_damaged_store_is_named(store, damage):
    put_bars(store, BARS)
    store.path.write_bytes(damage(store.path.read_bytes()))
    with pytest.raises(BadInputError, match=r"market\.sqlite: it is damaged"):
        store.load(["ACME"])
