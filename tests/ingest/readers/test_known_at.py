"""Texts that were known later than their file's date column says."""

import json

import pandas as pd
import pytest

from local_agents.ingest.importer import import_file
from local_agents.market.kinds import Kind
from tests.conftest import CASES


def known(store, kind=Kind.NEWS, ticker="ACME"):
    rows = store.rows(ticker, kind)
    return dict(zip(rows["text"], rows["known_at"].dt.strftime("%F %R"), strict=True))


def test_a_revised_headline_is_known_from_its_revision(store):
    import_file(store, CASES / "revised-headline" / "news.json", Kind.NEWS)
    assert known(store, ticker="BOLT") == {
        "Bolt opens a plant": "2024-03-05 16:00",
        "CORRECTION: Acme and Bolt call off their merger": "2024-03-06 13:00",
    }


@pytest.mark.parametrize(
    ("updated", "expected"),
    [
        ("", "2024-03-05 15:00"),
        ("0000-00-00 00:00:00", "2024-03-05 15:00"),
        ("0001-01-01T00:00:00Z", "2024-03-05 15:00"),
        ("2024-03-01T09:00Z", "2024-03-05 15:00"),
        ("2024-03-05 11:00", "2024-03-05 16:00"),
        ("2024-03-05", "2024-03-06 04:59"),
    ],
)
def test_a_revision_never_costs_the_row_or_makes_it_earlier(store, import_text, updated, expected):
    import_text(f"created_at,updated_at,headline\n2024-03-05T15:00Z,{updated},A\n", Kind.NEWS)
    assert known(store) == {"A": expected}


def test_a_revision_of_a_dated_headline_waits_for_the_days_end(store, import_text):
    import_text("date,updated,headline\n2024-03-05,2024-03-05T15:00Z,A\n,2024-03-07T15:00Z,B\n", Kind.NEWS)
    assert known(store) == {"A": "2024-03-06 04:59", "B": "2024-03-07 15:00"}


def test_the_date_column_settles_how_revisions_are_written(store, import_text):
    import_text("date,updated,headline\n28/02/2024 10:00,01/03/2024 10:00,A\n", Kind.NEWS)
    assert known(store) == {"A": "2024-03-01 15:00"}


def test_a_fault_that_two_columns_share_is_warned_of_once(import_text):
    imported = import_text("date,updated,headline\n2024-02-28 10:00,2024-03-01 10:00,A\n", Kind.NEWS)
    assert sum("no time zone" in each for each in imported.warnings) == 1


def test_edited_posts(store, import_text):
    edits = {"A": False, "B": 1709737200.0, "C": 0, "D": None, "E": True}
    posts = [{"created_utc": 1709650800, "body": text, "edited": edited} for text, edited in edits.items()]
    import_text(json.dumps(posts), Kind.SOCIAL)
    later = dict.fromkeys("BE", "2024-03-06 15:00")
    assert known(store, Kind.SOCIAL) == dict.fromkeys("ACD", "2024-03-05 15:00") | later


WINTER, SUMMER = 1706803260, 1722528060  # 16:01 on 2024-02-01 and on 2024-08-01, read as UTC.


@pytest.mark.parametrize(
    "more",
    [
        {"category": "company", "id": 7, "related": "ACME", "url": "https://example.com/7"},
        {"url": "https://finnhub.io/api/news?id=7"},
        {"api_source": "finnhub_company"},
    ],
)
def test_finnhubs_times_are_new_yorks_but_for_yahoo(store, import_text, more):
    rows = [("Benzinga", WINTER), ("MarketWatch", SUMMER), ("Yahoo", WINTER), ("Unheard-of", WINTER)]
    news = [{"datetime": at, "headline": source, "source": source} | more for source, at in rows]
    assert "3 rows from Finnhub" in import_text(json.dumps(news), Kind.NEWS).warnings[0]
    assert known(store) == {
        "Benzinga": "2024-02-01 21:01",
        "MarketWatch": "2024-08-01 20:01",
        "Yahoo": "2024-02-01 16:01",
        "Unheard-of": "2024-02-01 21:01",
    }


@pytest.mark.parametrize(
    ("file", "options", "expected"),
    [
        (f"datetime,headline,source\n{WINTER},A,SeekingAlpha\n", {}, "2024-02-01 21:01"),
        (f"datetime,headline,source\n{WINTER},A,Reuters\n", {}, "2024-02-01 16:01"),
        ("published,headline,source\n2024-02-01T16:01Z,A,Finnhub\n", {}, "2024-02-01 16:01"),
        ("date,headline,url\n2024-02-01 16:01,A,https://finnhub.io/7\n", {"zone": "UTC"}, "2024-02-01 21:01"),
        ("date,headline,url\n2024-02-01 16:01,A,https://finnhub.io/7\n", {}, "2024-02-01 21:01"),
        ("datetime,headline,url\n1706814000,A,https://finnhub.io/7\n", {}, "2024-02-02 00:00"),
        ("datetime,headline,url\n1706745600,A,https://finnhub.io/7\n", {}, "2024-02-02 04:59"),
        (f"date,datetime,title,url\n2024-02-01,{WINTER},A,https://finnhub.io/7\n", {}, "2024-02-01 21:01"),
    ],
)
def test_finnhubs_file_is_known_by_what_it_holds(store, import_text, file, options, expected):
    import_text(file, Kind.NEWS, **options)
    assert known(store) == {"A": expected}


def test_real_finnhub_news(store, shared_data):
    path = shared_data / "news" / "2025" / "AAPL.jsonl"
    import_file(store, path, Kind.NEWS, "AAPL")
    items = [json.loads(line) for line in path.read_text().splitlines()]
    zones = ("UTC" if item["source"] == "Yahoo" else "America/New_York" for item in items)
    true = {
        pd.Timestamp(item["datetime"], unit="s").tz_localize(zone)
        for item, zone in zip(items, zones, strict=True)
    }
    assert set(store.rows("AAPL", Kind.NEWS)["known_at"]) == true


def test_a_column_that_is_no_revision_can_be_passed_over(store, import_text):
    file = "created_at,updated_at,headline\n2024-03-05T15:00Z,2025-01-01T09:00Z,A\n"
    import_text(file, Kind.NEWS, columns={"date": "created_at", "updated": "created_at"})
    assert known(store) == {"A": "2024-03-05 15:00"}


def test_other_tickers_rows_settle_a_date_whose_time_has_a_mapped_column(store, import_text):
    file = "date,at,ticker,headline\n02/01/2024,10:00,ACME,A\n02/13/2024,10:00,BOLT,B\n"
    import_text(file, Kind.NEWS, columns={"date": "at"})
    assert known(store) == {"A": "2024-02-01 15:00"}


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("Date,Time,Timezone,Headline\n2024-03-05,14:30,America/Los_Angeles,A\n", "2024-03-05 22:30"),
        ("date,headline,revised_at\n2024-03-05 10:00,A,2024-03-06 10:00\n", "2024-03-06 15:00"),
        ("firstCreated,headline,versionCreated\n2024-03-05T10:00Z,A,2024-03-06T10:00Z\n", "2024-03-06 10:00"),
        ("date,headline,updated_time\n2024-03-05 10:00,A,2024-03-06 10:00\n", "2024-03-06 15:00"),
        ("date,headline,Last Update\n2024-03-05 10:00,A,2024-03-06 10:00\n", "2024-03-06 15:00"),
        ("Datum,Titel\n15.03.2024 14:30 Uhr,A\n", "2024-03-15 18:30"),
    ],
)
def test_other_columns_and_words_that_bear_on_the_time(store, import_text, file, expected):
    import_text(file, "news")
    assert store.rows("ACME", "news")["known_at"].dt.strftime("%F %R").tolist() == [expected]
