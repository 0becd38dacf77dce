import pandas as pd
import pytest

from local_agents.market.calendar.intervals import Interval
from local_agents.market.kinds import Kind
from tests.ingest.fetch.standins import DAYS, Fault, Listing, story

PRICES = "ACME --kind prices"


def bars(store, ticker="ACME", interval="1d"):
    rows = store.rows(ticker, Kind.PRICES, interval=Interval.parse(interval))
    return rows.set_index(rows["date"].astype(str))


def utc(text):
    return pd.Timestamp(text, tz="UTC")


def test_bars_are_known_at_their_close_with_their_actions(fetch, services, store):
    services.listings["ACME"] = Listing(dividends={"2024-03-12": 0.25}, splits={"2024-03-20": 4})
    ran = fetch(f"{PRICES} --json")
    assert ran.status == 0
    assert ran.listed("stored") == [
        {"ticker": "ACME", "kind": "prices", "interval": "1d", "source": "Yahoo Finance"}
        | {"added": 19, "rows": 19, "first": "2024-03-04", "last": "2024-03-28", "warnings": []}
    ]
    stored = bars(store)
    assert stored["close"].tolist() == list(range(100, 119))
    assert stored["known_at"][["2024-03-08", "2024-03-11"]].tolist() == [
        utc("2024-03-08 21:00"),
        utc("2024-03-11 20:00"),
    ]
    assert (stored["dividend"]["2024-03-12"], stored["dividend"].sum()) == (0.25, 0.25)
    assert (stored["split"]["2024-03-20"], stored["split"].prod()) == (4, 4)
    assert (store.catalogue()[0].currency, store.catalogue()[0].adjustment) == ("USD", "splits")
    assert (store.path.parent / "yfinance" / "tkr-tz.db").exists()
    assert fetch(f"{PRICES} --json").listed("stored")[0]["added"] == 0
    assert bars(store).equals(stored)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Listing(closes={}), "has no prices"),
        (Listing(closes=dict.fromkeys(DAYS)), "no finished bar"),
        (Listing(closes=dict.fromkeys(DAYS) | {DAYS[-1]: 1.0}), "18 of 19 days without prices"),
        (Listing(meta={"regularMarketTime": 1717185600}), "only up to 2024-03-28, though it has a trade"),
        (Fault(body='{"chart": {"result": [{"meta"'), "incomplete or unreadable"),
        (Fault(body="<html>Will be right back</html>"), "incomplete or unreadable"),
        (Fault(body="{}", cut=True), "broke off"),
        (Fault(503, {"chart": {"error": {"description": "Internal"}}}), "HTTP 503"),
    ],
)
def test_an_empty_or_partial_reply_names_the_ticker_and_changes_nothing(
    fetch, services, store, reply, message
):
    fetch(f"{PRICES} --from 2024-03-20")
    before = store.path.read_bytes()
    if isinstance(reply, Fault):
        services.faults["chart"] = reply
    else:
        services.listings["ACME"] = reply
    ran = fetch(PRICES)
    assert ran.status != 0
    assert "ACME" in ran.err.splitlines()[-1] and message in ran.err
    assert store.path.read_bytes() == before


def test_two_of_three_tickers_are_rate_limited(fetch, services, store):
    services.listings |= {"BOLT": Listing(), "CORE": Listing()}
    services.faults = {f"chart/{ticker}": Fault(429, "Too Many Requests") for ticker in ("ACME", "CORE")}
    ran = fetch("ACME BOLT CORE --kind prices")
    assert ran.status == 1
    assert "nothing stored for ACME, CORE (prices): Yahoo Finance is limiting requests" in ran.err
    assert store.tickers(simulated=False) == ["BOLT"]


def test_a_suffix_is_kept_and_a_bare_name_is_told_of_it(fetch, services, store):
    closes = {"2024-03-04": 3000.0, "2024-03-05": 3010.0}
    services.listings["RELIANCE.NS"] = Listing(closes, zone="Asia/Kolkata", currency="INR")
    assert fetch("reliance.ns --kind prices").status == 0
    assert bars(store, "RELIANCE.NS")["known_at"]["2024-03-05"] == utc("2024-03-05 10:00")
    ran = fetch("RELIANCE BRK.B --kind prices")
    assert ran.status == 2
    assert "such as RELIANCE.NS" in ran.err and "is written BRK-B" in ran.err
    assert store.tickers(simulated=False) == ["RELIANCE.NS"]


@pytest.mark.parametrize("ticker", ["^GSPC", "M&M", "BRK-B"])
def test_awkward_tickers_reach_the_source_whole(fetch, services, store, ticker):
    services.listings[ticker] = Listing()
    assert fetch(f"{ticker} --kind prices").status == 0
    assert len(bars(store, ticker)) == 19


@pytest.mark.parametrize("has_a_row", [True, False])
def test_a_last_row_with_a_dividend_and_empty_prices_is_reported_and_is_no_bar(
    fetch, services, store, has_a_row
):
    listing = services.listings["ACME"] = Listing(dividends={"2024-04-01": 0.5})
    listing.closes |= {"2024-04-01": None} if has_a_row else {}
    ran = fetch(PRICES)
    assert "ACME prices: 1 row with a dividend and empty prices left out" in ran.err
    assert (bars(store).index[-1], bars(store)["dividend"].sum()) == ("2024-03-28", 0)
    listing.closes["2024-04-01"] = 119.0
    fetch(PRICES)
    assert bars(store)["dividend"]["2024-04-01"] == 0.5


def test_the_actions_of_an_unusable_row_move_to_the_next_bar(fetch, services, store):
    listing = services.listings["ACME"] = Listing(dividends={"2024-03-12": 0.5}, splits={"2024-03-13": 2})
    listing.closes |= {"2024-03-12": None, "2024-03-13": 0.0}
    assert "1 row left out for a price of zero or less" in fetch(PRICES).err
    assert bars(store).loc["2024-03-11":"2024-03-14", ["close", "dividend", "split"]].to_numpy().tolist() == [
        [105, 0, 1],
        [108, 0.5, 2],
    ]


def test_todays_bar_and_its_split_wait_for_the_close(fetch, services, store):
    today = pd.Timestamp.now("UTC").date()
    days = [str(today - pd.Timedelta(days=n)) for n in (3, 2, 0)]
    services.listings["BTC-USD"] = Listing(dict.fromkeys(days, 50.0), splits={days[-1]: 2}, zone="UTC")
    services.listings["BTC-USD"].stamp = lambda day: int(utc(day).timestamp())
    assert "1 row left out as unfinished" in fetch("BTC-USD --kind prices").err
    assert bars(store, "BTC-USD")["close"].to_dict() == dict.fromkeys(days[:2], 100.0)


def test_a_bar_is_unfinished_while_yahoos_own_session_is_open(fetch, services, store, monkeypatch):
    monkeypatch.setattr("local_agents.ingest.fetch.yahoo_bars.SETTLING", utc("now") - utc("2024-03-28 21:00"))
    listing = services.listings["ACME"]
    hours = {"start": listing.stamp(DAYS[-1]), "end": listing.stamp(f"{DAYS[-1]} 23:59")}
    listing.meta = {"currentTradingPeriod": {"regular": hours | {"gmtoffset": 0, "timezone": "EDT"}}}
    assert "1 row left out as unfinished" in fetch(PRICES).err
    assert bars(store).index[-1] == DAYS[-2]


@pytest.mark.parametrize("options", ["", "--from 2024-04-02"])
def test_a_second_fetch_after_a_split_gives_one_series(fetch, services, store, options):
    services.listings["ACME"] = Listing(dict.fromkeys(DAYS, 100.0), dividends={"2024-03-05": 2.0})
    fetch(PRICES)
    later = dict.fromkeys([*DAYS, "2024-04-01", "2024-04-02"], 25.0)
    services.listings["ACME"] = Listing(later, dividends={"2024-03-05": 0.5}, splits={"2024-04-01": 4})
    assert "divided by 4" in fetch(f"{PRICES} {options}").err
    assert bars(store)["close"].to_dict() == later
    assert bars(store)["dividend"]["2024-03-05"] == 0.5
    as_quoted = store.load(["ACME"]).view("ACME", utc("2024-03-28 20:00")).prices()
    assert set(as_quoted["close"]) == {100}


def test_hourly_bars_join_across_a_split_that_only_daily_bars_reach(fetch, services, store):
    services.listings["ACME"] = Listing({"2024-03-04 14:30": 100.0, "2024-03-04 15:30": 100.0})
    fetch(f"{PRICES} --interval 1h --from 2001-01-01")
    asked = services.asked("chart")[-1].query
    assert int(asked["period2"]) - int(asked["period1"]) <= 730 * 86400
    later = Listing({"2024-03-08 09:30": 50.0, "2024-03-08 10:30": 50.0})
    daily = Listing(splits={"2024-03-06": 2})
    later.chart = lambda since: daily.chart(since) if since else Listing.chart(later, since)
    services.listings["ACME"] = later
    assert fetch(f"{PRICES} --interval 1h").status == 0
    stored = bars(store, interval="1h")
    assert (stored["close"].tolist(), stored["split"].tolist()) == ([50] * 4, [1, 1, 2, 1])
    assert stored["known_at"].tolist()[:2] == [utc("2024-03-04 20:30"), utc("2024-03-04 21:00")]


def test_news_builds_up_over_pages_and_fetches(fetch, services, store):
    services.page_size = 1
    services.listings["ACME"].news = [
        story("AT&amp;T \x1b[31mwins", "2024-03-05T15:00:00Z"),
        story("Rewritten", "2024-03-04T15:00:00Z", displayTime="2024-03-04T22:00:00Z"),
        story("Undated", None),
    ]
    ran = fetch("ACME --kind news")
    assert "1 with no time or no title left out" in ran.err and "reaches back only days" in ran.out
    services.listings["ACME"].news[1:] = [story("Later", "2024-03-09T10:00:00Z")]
    assert fetch("ACME --kind news --json").listed("stored")[0]["added"] == 1
    assert store.rows("ACME", Kind.NEWS)[["known_at", "text", "publisher"]].to_numpy().tolist() == [
        [utc("2024-03-04 22:00"), "Rewritten", "Wire"],
        [utc("2024-03-05 15:00"), "AT&T wins", "Wire"],
        [utc("2024-03-09 10:00"), "Later", "Wire"],
    ]


def test_a_profile_counts_only_from_its_fetch(fetch, services, store):
    services.listings["ACME"].profile = {
        "longName": "Acme Inc.",
        "sector": "Tools",
        "financialCurrency": "USD",
    }
    services.releases = {"UNRATE": [("2024-01-01", "2024-02-02", 3.7)]}
    before = pd.Timestamp.now("UTC")
    assert fetch("ACME --series UNRATE").status == 0
    market = store.load(["ACME"])
    assert market.view("ACME", before).profile() is None
    profile = market.view("ACME", pd.Timestamp.now("UTC")).profile()
    assert (profile["name"], profile["sector"], profile["currency"]) == ("Acme Inc.", "Tools", "USD")
