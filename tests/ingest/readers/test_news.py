import pandas as pd
import pytest

from local_agents.errors import BadInputError
from local_agents.market.kinds import Kind


def test_only_yesterdays_dated_headline_is_evidence(store, import_text):
    file = "Date,Text\n2024-01-10,Yesterday\n2024-01-11,Today\n2024-01-12,Tomorrow\n,Undated\n"
    result = import_text(file, Kind.NEWS)
    assert (result.rows, str(result.first), str(result.last)) == (3, "2024-01-10", "2024-01-12")
    assert "1 row with no date left out (line 5)" in result.warnings
    assert store.rows("ACME", Kind.NEWS, store.instant("ACME", "2024-01-11"))["text"].tolist() == [
        "Yesterday"
    ]


@pytest.mark.parametrize(
    ("columns", "values", "utc", "warning"),
    [
        ("date", "2024-01-16", "2024-01-17 04:59:59", "no time of day"),
        ("date", "2024-07-16", "2024-07-17 03:59:59", "no time of day"),
        ("date", "2024-01-16 00:00:00", "2024-01-17 04:59:59", "no time of day"),
        ("date", "2024-01-16T00:00:00Z", "2024-01-17 04:59:59", "no time of day"),
        ("date", "2024-01-16 09:30", "2024-01-16 14:30", "read as America/New_York"),
        ("date", "2024-11-03 01:30", "2024-11-03 06:30", "read as America/New_York"),  # It came twice.
        ("date,time", "16/01/2024,4:05 PM", "2024-01-16 21:05", "read as America/New_York"),
        ("date", "16 Jan 2024 09:30 EST", "2024-01-16 14:30", None),
        ("date", "16 Jan 2024 09:30 GMT-5", "2024-01-16 14:30", None),
        ("date", "Jan. 16 2024 9:30 a.m. ET", "2024-01-16 14:30", None),
        ("date", "Jan. 16 2024 at 4 P.M. EST", "2024-01-16 21:00", None),
        ("date", "Jan. 16 2024 12:05a.m.", "2024-01-16 05:05", "read as America/New_York"),
        ("date,time", "16/01/2024,4:05 p. m.", "2024-01-16 21:05", "read as America/New_York"),
        ("date", "16 Jan 2024 9:30 AM (ET)", "2024-01-16 14:30", None),
        ("date", "2024-01-16 09:30 (GMT+8)", "2024-01-16 01:30", None),
        ("date", "Tue Jan 16 2024 09:30:00 GMT+0530 (India Standard Time)", "2024-01-16 04:00", None),
        ("date", "Tue 16 Jan 2024 09:30:00 -0600 (CST)", "2024-01-16 15:30", None),
        ("date", "2024-01-16T09:30+01:00[Europe/Paris]", "2024-01-16 08:30", None),
        ("published_utc", "2024-01-16 09:30", "2024-01-16 09:30", None),
        ("date,time", "20240116,093000", "2024-01-16 14:30", "read as America/New_York"),
        ("date", "20240116T0930+05:30", "2024-01-16 04:00", None),
        ("date", "2024-01-16T09:30:15.25+05:30", "2024-01-16 04:00:15.25", None),
        ("date", "202401160930", "2024-01-16 14:30", "read as America/New_York"),
        ("datetime", "1705397400000000000", "2024-01-16 09:30", None),
        ("datetime", "1705397400", "2024-01-16 09:30", None),
        ("datetime", "1705397400000", "2024-01-16 09:30", None),
        ("date,timestamp", "2024-01-16,2024-01-16T09:30Z", "2024-01-16 09:30", None),
        ("datetime,published_utc", "1705397400,2024-01-16 17:30", "2024-01-16 17:30", "times disagree"),
        ("datetime,published_utc", "1705397400,2024-01-16 01:30", "2024-01-16 09:30", "times disagree"),
        ("date,timestamp", "2024-01-18,2024-01-16T09:30Z", "2024-01-19 04:59:59", "times disagree"),
    ],
)
def test_when_a_headline_is_known(store, import_text, columns, values, utc, warning):
    warnings = import_text(f"{columns},headline\n{values},Sales rise\n", Kind.NEWS).warnings
    assert store.rows("ACME", Kind.NEWS, None)["known_at"].tolist() == [pd.Timestamp(utc, tz="UTC")]
    assert warning in warnings[0] if warning else warnings == []


@pytest.mark.parametrize(
    ("stamp", "date_format"),
    [
        ("2024-01-16 09:30 IST", None),
        ("16 Jan 2024 9:30 AM CST", None),
        ("16/07/2024 09:30:15 BST", None),
        ("16 Jan 2024 9:30 p.m. CST", None),
        ("01/02/2024 09:30 AST", "%d/%m/%Y"),
    ],
)
def test_a_zone_that_fixes_no_offset_is_named_as_the_cause(import_text, stamp, date_format):
    with pytest.raises(
        BadInputError, match=f"line 2: '{stamp}' has the time zone {stamp[-3:]}, .* give --tz"
    ):
        import_text(f"date,text\n{stamp},Sales rise\n", Kind.NEWS, date_format=date_format)


def test_a_date_format_need_not_spell_out_the_time(store, import_text):
    import_text("date,text\n01/02/2024 09:30,Sales rise\n", Kind.NEWS, date_format="%d/%m/%Y")
    assert store.rows("ACME", Kind.NEWS, None)["known_at"].tolist() == [pd.Timestamp("2024-02-01 14:30Z")]


@pytest.mark.parametrize(
    ("texts", "stored"),
    [
        (["A rises  Reuters", "B falls  The Verge"], [["A rises", "Reuters"], ["B falls", "The Verge"]]),
        (["A  rises", "B falls", "C waits"], [["A rises", ""], ["B falls", ""], ["C waits", ""]]),
        (["AT&amp;T R&region\tgrows"], [["AT&T R&region grows", ""]]),
    ],
)
def test_text_and_publisher(store, import_text, texts, stored):
    import_text("date,text\n" + "".join(f"2024-01-16,{text}\n" for text in texts), Kind.NEWS)
    assert store.rows("ACME", Kind.NEWS, None)[["text", "publisher"]].to_numpy().tolist() == stored


def test_a_news_services_reply(store, import_text):
    article = '{"title": "Sales rise", "source": {"name": "Wire"}, "publishedAt": "2024-01-16T09:30:00Z"}'
    import_text(f'{{"status": "ok", "articles": [{article}]}}', Kind.NEWS)
    assert store.rows("ACME", Kind.NEWS, None).to_numpy().tolist() == [
        ["Sales rise", "Wire", "", pd.Timestamp("2024-01-16 09:30Z"), False]
    ]


def known_at(store, ticker="ACME", kind=Kind.NEWS):
    return store.rows(ticker, kind)["known_at"].dt.strftime("%F %T").tolist()


@pytest.mark.parametrize(
    "options",
    [
        {"columns": {"date": "datetime"}},
        {"columns": {"time": "datetime"}},
        {"columns": {"date": "published_utc"}, "zone": "Asia/Shanghai"},
        {"zone": "UTC+8"},
    ],
)
def test_options_settle_two_times_that_disagree(store, import_text, options):
    file = "datetime,published_utc,title\n1705397415,2024-01-16T17:30:15,Sales rise\n"
    assert import_text(file, Kind.NEWS, **options).warnings == []
    assert known_at(store) == ["2024-01-16 09:30:15"]


def test_an_unknown_zone_is_refused(import_text):
    with pytest.raises(BadInputError, match="--tz 'Mars/Olympus' is not a time zone"):
        import_text("date,text\n2024-01-16 09:30,Sales rise\n", Kind.NEWS, zone="Mars/Olympus")


def test_many_midnights_are_dates_even_with_a_zone(store, import_text):
    rows = [f"2024-01-{when} UTC,Story\n" for when in ("16 00:00:00", "17 00:00:00", "19 09:30:00")]
    import_text("Date,Article_title\n" + "".join(rows), Kind.NEWS)
    assert known_at(store) == ["2024-01-17 04:59:59", "2024-01-18 04:59:59", "2024-01-19 09:30:00"]


def test_the_layout_of_the_benzinga_data_set(store, import_text):
    """The worked route in docs/importing.md, on invented rows."""
    file = (
        ",headline,url,publisher,date,stock\n"
        '0,"Acme Beats, Raises Guidance",https://example.com/1,Ann Writer,2020-06-05 10:30:54-04:00,ACME\n'
        "1,Stocks That Hit New Lows,https://example.com/2,Newsdesk,2020-05-22 00:00:00,ACME\n"
        "2,Stocks That Hit New Lows,https://example.com/2,Newsdesk,2020-05-22 00:00:00,NA\n"
    )
    assert import_text(file, Kind.NEWS, ticker="ACME").rows == 2
    assert known_at(store) == ["2020-05-23 03:59:59", "2020-06-05 14:30:54"]
    assert [each.ticker for each in import_text(file, Kind.NEWS, ticker=None).series] == ["ACME", "NA"]


def test_a_headline_goes_to_each_ticker_that_it_lists(store, import_text):
    lines = '{"date": 1705397400, "title": "Merger", "tickers": ["A", "B"]}\n'
    import_text(lines + lines.replace('"A", ', "").replace("Merger", "Alone"), Kind.NEWS, ticker=None)
    assert [store.rows(name, Kind.NEWS)["text"].tolist() for name in "AB"] == [
        ["Merger"],
        ["Alone", "Merger"],
    ]


def test_posts(store, import_text):
    file = (
        '{"created_at": "Wed Sep 30 22:27:05 +0000 2015", "user": {"name": "Ann", "screen_name": "ann"}, '
        '"text": "Up &amp; away\\n\\u001b[31m\\ud83d", "is_retweet": false}\n'
        '{"created_at": "Wed Sep 30 22:28:00 +0000 2015", "user": "bob", "text": "RT @ann: Up"}\n'
        '{"created_at": "Wed Sep 30 22:29:00 +0000 2015", "text": "Up", "is_retweet": true}\n'
    )
    import_text(file, Kind.SOCIAL)
    assert known_at(store, kind=Kind.SOCIAL)[0] == "2015-09-30 22:27:05"
    assert store.rows("ACME", Kind.SOCIAL)[["text", "author", "repost"]].to_numpy().tolist() == [
        ["Up & away ?", "ann", False],
        ["RT @ann: Up", "bob", True],
        ["Up", "", True],
    ]


BROKEN = {
    "no column for date": "text\nSales rise\n",
    "no row has a date": "date,text\n,Sales rise\n",
    "line 2 is cut off": 'date,text\n2024-01-16,"Sales ri',
    "line 2: '2024-13-16 09:30 IST' is not a date": "date,text\n2024-13-16 09:30 IST,Sales rise\n",
    "line 2 .* stray quotation mark": 'date\ttext\n2024-01-16\t"Sales rise\n2024-01-17\tCosts fall\n',
    "over 1,000 keys": "".join(f'{{"key {number}": 1}}\n' for number in range(1001)),
    "limit of 20,000 characters": f"date,text\n2024-01-16,{'x' * 20_001}\n",
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_file_is_named_with_its_cause(import_text, cause):
    with pytest.raises(BadInputError, match=rf"upload\.csv: .*{cause}"):
        import_text(BROKEN[cause], Kind.NEWS)
