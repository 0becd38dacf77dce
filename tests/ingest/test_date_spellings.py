"""Dates and times as files spell them, read as the headlines of a stock in Seoul (UTC+9)."""

import random
import re
from datetime import date, timedelta

import pandas as pd
import pytest

from local_agents.errors import BadInputError
from local_agents.ingest.importer import import_file
from local_agents.ingest.readers.prices.bars import read_prices
from local_agents.ingest.readers.texts import read_news
from local_agents.ingest.tabular.options import ReadOptions
from local_agents.market.kinds import Kind
from tests.conftest import CASES
from tests.market.samples import flat_prices

SEOUL = "005930.KS"


@pytest.fixture
def known(tmp_path):
    """Each row's `known_at` on Seoul's clock, in the order of the file."""

    def read(*cells, header="date", **options):
        path = tmp_path / "news.tsv"
        path.write_text(f"{header}\ttext\n" + "".join(f"{cell}\t{n:04}\n" for n, cell in enumerate(cells)))
        (reading,) = read_news(path, SEOUL, ReadOptions(**options))
        times = reading.rows.sort_values("text")["known_at"].dt.tz_convert("Asia/Seoul")
        return times.dt.strftime("%F %T").tolist()

    return read


TIMES = {
    "오후 3:45": "15:45:00",
    "오전 12:05": "00:05:00",
    "오후 12:05:07": "12:05:07",
    "오후 3시 45분": "15:45:00",
    "3:45 오후": "15:45:00",
    "PM 3:45": "15:45:00",
    "下午 03:45:00": "15:45:00",
    "下午15:45": "15:45:00",
    "上午9:05": "09:05:00",
    "中午11:30": "11:30:00",
    "中午1:00": "13:00:00",
    "晚上8点30分": "20:30:00",
    "午後0:30": "12:30:00",
    "午後3時45分10秒": "15:45:10",
    "15\uff1a45": "15:45:00",
    "3:45\u202fPM": "15:45:00",
    "3.45 p.m.": "15:45:00",
    "4 PM": "16:00:00",
    "15:45 KST": "15:45:00",
    "15:45 SGT": "16:45:00",
    "9:30 AM (ET)": "23:30:00",
    "9:30 am et": "23:30:00",
    "6:30 AM PT": "23:30:00",
    "9:30 GMT-5": "23:30:00",
    "9:30 UTC -05:00": "23:30:00",
    "9:30 EST-0500": "23:30:00",
    "9:30 (UTC+5:30)": "13:00:00",
    "09:00 +0100 CET": "17:00:00",
    "09:00:00 +0100 UTC": "17:00:00",
    "09:00 Europe/Berlin": "17:00:00",
    "09:00Z": "18:00:00",
}


@pytest.mark.parametrize("time", TIMES)
def test_a_time_of_day_reads_alike_wherever_it_stands(known, time):
    expected = [f"2024-01-09 {TIMES[time]}"]
    for day in ("2024-01-09", "2024.01.09.", "2024/1/9", "9 Jan 2024", "2024년 1월 9일"):
        assert known(f"{day} {time}") == expected, day
    assert known(f"2024-01-09\t{time}", header="date\ttime") == expected
    assert known(f"09/01/2024 {time}", date_format="%d/%m/%Y") == expected
    assert known(f"09/01/2024\t{time}", header="date\ttime", date_format="%d/%m/%Y") == expected
    assert known(f"{time} 09.01.2024") == expected


@pytest.mark.parametrize(
    "stamp",
    [
        "2024年1月9日(火) 15:45",
        "2024年1月9日\uff08火\uff09午後3:45",
        "2024年01月09日 星期二 下午3:45",
        "2024년 1월 9일 화요일 오후 3:45",
        "24년 1월 9일 15:45",
        "2024. 1. 9. 오후 3:45",
        "2024/01/09(火) 15:45",
        "113/01/09 15:45",
        "\uff12\uff10\uff12\uff14年\uff11月\uff19日 15時45分",
    ],
)
def test_east_asian_dates(known, stamp):
    assert known(stamp) == ["2024-01-09 15:45:00"]


@pytest.mark.parametrize("time", ["오전 13:00", "晚上12:30", "3点半", "25:00", "9:30 +2500"])
def test_a_time_that_cannot_be_is_refused(known, time):
    with pytest.raises(BadInputError, match=r"line 2: .* is not a date"):
        known(f"2024-01-09 {time}")


@pytest.mark.parametrize(
    ("file", "times"),
    [
        ("news-pm-korean.csv", ["2024-03-05 07:20", "2024-03-06 00:05"]),
        ("news-pm-chinese.csv", ["2024-01-09 06:45"]),
        ("news-kst.csv", ["2024-01-09 06:45"]),
    ],
)
def test_east_asian_spreadsheets(store, file, times):
    import_file(store, CASES / "east-asian-excel" / file, Kind.NEWS, SEOUL)
    assert store.rows(SEOUL, Kind.NEWS)["known_at"].dt.strftime("%F %R").tolist() == times


def test_a_zone_in_a_date_format_is_not_dropped(known):
    assert known("09/01/2024 09:00 GMT", date_format="%d/%m/%Y %H:%M %Z") == ["2024-01-09 18:00:00"]


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("Date (ET)", "2024-01-09 04:00"),
        ("Date (GMT+1)", "2024-01-09 10:00"),
        ("Date\tTime (UTC)", "2024-01-09\t09:00"),
        ("Date (ET)\tTime", "2024-01-09\t04:00"),
        ("Date (ET)", "2024-01-09 09:00Z"),
    ],
)
def test_a_heading_may_name_the_zone(known, header, cell):
    assert known(cell, header=header) == ["2024-01-09 18:00:00"]


@pytest.mark.parametrize("unit", [1, 1000, 10**6, 10**9])
def test_epoch_times_run_through_1970(tmp_path, unit):
    days = ["1962-01-02", "1969-06-02", "1969-12-31", "1970-01-02", "1970-01-12", "1971-01-04", "2024-01-09"]
    opens = [int(pd.Timestamp(f"{day} 14:30Z").timestamp()) * unit for day in days]
    (path := tmp_path / "old.csv").write_text(flat_prices(dict.fromkeys(opens, 10)))
    assert read_prices(path, "IBM")[0].rows.index.strftime("%F").tolist() == days


def test_a_feed_may_change_its_unit(known):
    assert known("1704790800000", "1704790801000000") == ["2024-01-09 18:00:00", "2024-01-09 18:00:01"]


@pytest.mark.parametrize("missing", ["0", "-1", "-62135596800"])
def test_a_stand_in_for_a_missing_time_is_not_long_ago(known, missing):
    with pytest.raises(BadInputError, match=f"line 4: '{missing}' is not a date"):
        known("1704790800", "1704790801", missing)


def test_year_first_dates(store):
    prices = import_file(store, CASES / "year-first-dates" / "prices.csv", Kind.PRICES, SEOUL)
    assert (str(prices.first), str(prices.last)) == ("2024-01-09", "2024-01-16")
    import_file(store, CASES / "year-first-dates" / "news.csv", Kind.NEWS, SEOUL)
    assert store.rows(SEOUL, Kind.NEWS)["known_at"].iloc[0] == pd.Timestamp("2024-01-09 06:45Z")


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        ("24/01/09 24/01/10", "2024-01-09"),
        ("24-01-16 24-01-15", "2024-01-16"),
        ("24/1/9 24/1/10", "2024-01-09"),
        ("99.01.05", "1999-01-05"),
        ("19.01.25 19.01.28", "2019-01-25"),
        ("12.01.30 12.01.31", "2012-01-30"),
        ("20.01.01 20.02.01 20.03.01", "2020-01-01"),
        ("09.01.24 10.01.24", "2024-01-09"),
        ("25.01.24 26.01.24", "2024-01-25"),
        ("09/01/24 15/01/24", "2024-01-09"),
        ("01/09/24 01/15/24", "2024-01-09"),
        ("31.12.21 31.12.22 31.12.23", "2021-12-31"),
        ("01.01.21 01.01.22 01.01.23", "2021-01-01"),
        ("30.10.29 31.10.29", "1929-10-30"),
    ],
)
def test_the_other_rows_settle_where_the_year_is(known, cells, first):
    assert known(*cells.split())[0][:10] == first


@pytest.mark.parametrize(
    ("cells", "formats"),
    [
        (["24.01.09"], "%d.%m.%y %y.%m.%d"),
        (["24. 01. 09. 오후 3:45"], "%d.%m.%y %y.%m.%d"),
        (["15.03.23", "15.03.24"], "%d.%m.%y %y.%m.%d"),
        (["10/01/12"], "%d/%m/%y %m/%d/%y %y/%m/%d"),
        (["01/02/24", "01/03/24", "02/03/24"], "%d/%m/%y %m/%d/%y"),
        (["15:45 01/02/2024"], "%d/%m/%Y %m/%d/%Y"),
    ],
)
def test_unsettled_dates_are_refused_with_formats_that_work(known, cells, formats):
    with pytest.raises(BadInputError, match=r"line 2: .* could have the day or the") as refusal:
        known(*cells)
    offered = re.findall(r"--date-format (\S+)", str(refusal.value))
    assert offered == formats.split()
    assert len({known(*cells, date_format=each)[0] for each in offered}) == len(offered)


def test_two_digit_years_are_read_rightly_or_refused(known):
    draw, read = random.Random(0), 0
    for _ in range(150):
        start = date(2001, 1, 1) + timedelta(draw.randrange(8500))
        steps = sorted(draw.sample(range(draw.choice([10, 40, 400])), draw.randint(4, 9)))
        days = [start + timedelta(step) for step in steps][:: draw.choice([1, -1])]
        layout = draw.choice(["%y.%m.%d", "%y/%m/%d", "%y-%m-%d", "%d.%m.%y", "%d/%m/%y", "%m/%d/%y"])
        try:
            found = known(*(day.strftime(layout) for day in days))
        except BadInputError as error:
            assert f"--date-format {layout}" in str(error)
        else:
            read += 1
            assert [each[:10] for each in found] == list(map(str, days)), layout
    assert read > 90
