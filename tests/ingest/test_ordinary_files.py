"""Files as exchanges, forums and spreadsheets in other countries write them."""

import io
import json
import random
from pathlib import Path

import pandas as pd
import pytest

from local_agents.errors import BadInputError
from local_agents.ingest.importer import import_folder
from local_agents.ingest.readers.macro import read_macro
from local_agents.ingest.readers.prices.bars import read_prices
from local_agents.ingest.readers.prices.usable_bars import usable_bars
from local_agents.ingest.readers.texts import read_news, read_social
from local_agents.ingest.tabular.options import ReadOptions
from local_agents.ingest.tabular.table import Table
from local_agents.market.calendar.intervals import DAILY
from local_agents.market.kinds import Kind
from tests.conftest import CASES, ROOT
from tests.market.samples import HEADER, PRICES, flat_prices, utc

PANELS = ROOT.parent / "shared" / "panels"
BAR = ["open", "high", "low", "close", "volume"]


@pytest.fixture
def read(tmp_path):
    """The readings by ticker of a case's file, or of text or bytes."""

    def run(content, ticker="ACME", reader=read_prices, name="upload.csv", **options):
        path = content if isinstance(content, Path) else tmp_path / name
        if path is not content:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return {each.ticker: each for each in reader(path, ticker, ReadOptions(**options))}

    return run


def bars(reading):
    return reading.rows[BAR].to_numpy().tolist()


def closes(readings):
    return {ticker: reading.rows["close"].tolist() for ticker, reading in readings.items()}


def texts(readings):
    return {ticker: reading.rows["text"].tolist() for ticker, reading in readings.items()}


class TestEncodings:
    def test_korean_windows(self, read):
        file = CASES / "east-asian-excel" / "news-cp949.csv"
        with pytest.raises(BadInputError, match=r"not UTF-8 text.*--encoding cp949$"):
            read(file, "005930.KS", read_news)
        assert texts(read(file, "005930.KS", read_news, encoding="cp949")) == {
            "005930.KS": ["삼성전자 영업이익 급증", "반도체 수출 회복"]
        }

    @pytest.mark.parametrize(
        ("ticker", "encoding", "close"),
        [
            ("600519.SS", "gbk", "收盘"),
            ("7203.T", "cp932", "終値"),
            ("2330.TW", "cp950", "收盤價"),
            ("PKO.WA", "windows-1250", "Zamknięcie"),
            ("AIR.PA", "windows-1252", "Clôture"),
        ],
    )
    def test_the_error_suggests_what_the_tickers_country_uses(self, read, ticker, encoding, close):
        file = PRICES.replace("Close", close).encode(encoding)
        with pytest.raises(BadInputError, match=f"--encoding {encoding}$"):
            read(file, ticker)
        assert closes(read(file, ticker, encoding=encoding)) == {ticker: [1010.25, 1025, 1002.5]}

    @pytest.mark.parametrize("encoding", ["utf-16le", "UTF_8_SIG", "latin-1", "cp850", "mac_roman", "utf-32"])
    def test_any_name_that_python_knows(self, read, encoding):
        file = "date,text\n2024-01-09,Café opens\n".encode(encoding)
        assert texts(read(file, reader=read_news, encoding=encoding)) == {"ACME": ["Café opens"]}

    @pytest.mark.parametrize("mark", ["", "\ufeff"])
    @pytest.mark.parametrize("encoding", ["utf-8", "utf-16le", "utf-16be", "utf-32le", "utf-32be"])
    def test_unicode_needs_no_option(self, read, encoding, mark):
        file = f"{mark}date,text\n2024-01-09,Café opens\n".encode(encoding)
        assert texts(read(file, reader=read_news)) == {"ACME": ["Café opens"]}

    @pytest.mark.parametrize("encoding", ["hex", "rot13", "klingon"])
    def test_a_name_that_is_no_encoding_of_text(self, read, encoding):
        with pytest.raises(BadInputError, match=f"--encoding '{encoding}' is unknown"):
            read(PRICES, encoding=encoding)

    def test_a_byte_order_mark_outranks_the_option(self, read):
        file = CASES / "east-asian-excel" / "prices-won.csv"
        assert len(read(file, "005930.KS", encoding="cp949")["005930.KS"].rows) == 6


class TestNumbers:
    @pytest.mark.parametrize(
        ("name", "ticker", "encoding"),
        [
            ("prices-won.csv", "005930.KS", None),
            ("prices-thousands.csv", "005930.KS", None),
            ("prices-thousands.csv", "ACME", None),
            ("prices-gbk.csv", "600519.SS", "gbk"),
        ],
    )
    def test_east_asian_spreadsheets(self, read, name, ticker, encoding):
        found = bars(read(CASES / "east-asian-excel" / name, ticker, encoding=encoding)[ticker])
        assert (len(found), found[0]) == (6, [74_900, 75_900, 73_900, 75_400, 1_234_567])

    @pytest.mark.parametrize(
        "cell",
        [
            "74,900원",
            "\uffe674,900",
            "\\74,900",
            "74,900 円",
            "74900元",
            "人民币74900",
            "HK$74,900",
            "CN¥74900",
            "7.49万",
        ],
    )
    def test_signs_and_words_for_money(self, read, cell):
        assert closes(read(flat_prices({"2024-01-09": f'"{cell}"'}))) == {"ACME": [74_900]}

    def test_a_comma_stays_in_doubt_where_it_is_the_decimal_mark(self, read):
        with pytest.raises(BadInputError, match="'4,125' could be thousands or a fraction"):
            read(flat_prices({"2024-01-09": '"4,125"'}), "ENEL.MI")
        assert closes(read(flat_prices({"2024-01-09": '"4,125"', "2024-01-10": '"4,13"'}))) == {
            "ACME": [4.125, 4.13]
        }

    def test_thousands_of_dollars_are_reported(self, read):
        (warning,) = read(flat_prices({"2024-01-09": '"4,125"'}))["ACME"].warnings
        assert "'4,125' and its like are read as thousands" in warning

    def test_won_have_no_fractions_whatever_the_separator(self, read):
        file = flat_prices({"2024-01-09": "74_900"}).replace(",", "\t").replace("_", ",")
        assert closes(read(file, "005930.KS")) == {"005930.KS": [74_900]}
        with pytest.raises(BadInputError, match="could be thousands"):
            read(file)


class TestPricesThatAreNone:
    def test_halted_days_are_left_out(self, read):
        reading = read(CASES / "korean-halt-rows" / "prices.csv", "999990.KS")["999990.KS"]
        assert reading.rows.index.day.tolist() == [4, 5, 8]
        assert (
            "2 rows with a price of 0 and no volume, as in a halt, left out (first at line 4)"
            in reading.warnings
        )

    @pytest.mark.parametrize("cell", ["1011", "1030", "1005", "1025"])
    def test_a_stray_zero_costs_its_row(self, read, cell):
        reading = read(PRICES.replace(cell, "0"))["ACME"]
        assert reading.rows["close"].tolist() == [1010.25, 1002.5]
        assert "1 row with a price of 0 left out (line 3)" in reading.warnings

    def test_zeros_in_most_rows_are_refused(self, read):
        with pytest.raises(BadInputError, match="most rows have a volume but a price of 0"):
            read(PRICES.replace("1011", "0").replace("1024", "0"))

    def test_a_split_in_a_halt_goes_to_the_next_bar(self, read):
        file = "Date,Open,High,Low,Close,Volume,Split\n" + (
            "2024-03-04,500,500,500,500,9,\n2024-03-05,0,0,0,500,0,5\n2024-03-06,100,100,100,100,9,\n"
        )
        assert read(file)["ACME"].rows[["close", "split"]].to_numpy().tolist() == [[100, 1], [100, 5]]

    def test_adjusted_prices_below_zero(self, read):
        with pytest.raises(BadInputError, match=r"line 2: open -0\.42 is negative.*export unadjusted prices"):
            read(CASES / "negative-adjusted-prices" / "prices.csv", "600996.SS")

    @pytest.mark.parametrize("cell", ["", "n.a.", "0", "-1", "1e999", '"1,2,3"', '"1010,25"'])
    def test_a_bad_previous_close_costs_nothing(self, read, cell):
        file = PRICES.replace("\n", f",{cell}\n").replace(f"Volume,{cell}", "Volume,Prev Close")
        assert closes(read(file)) == {"ACME": [1010.25, 1025, 1002.5]}

    @pytest.mark.parametrize(
        ("close", "volume", "previous", "of_next", "expected"),
        [(9, 5, 10, 9, 10), (10, 0, 10, 5, 5), (0, 0, 0, 10, 10), (5, 0, 5, 5, 5), (0, 5, 10, 9, -1)],
        ids=["a fall", "a split after a halt", "a halt of zeros", "a split in a halt", "an unknown move"],
    )
    def test_the_previous_close_skips_a_row_left_out(self, close, volume, previous, of_next, expected):
        rows = [[10, 10, 10, 10, 5, 10], [0, 0, 0, close, volume, previous], [9, 9, 9, 9, 5, of_next]]
        frame = pd.DataFrame(rows, columns=[*BAR, "previous close"], dtype=float)
        frame["date"] = pd.date_range("2024-03-04", periods=3)
        kept = usable_bars(Table(frame, {}), frame, DAILY)
        assert kept["previous close"].fillna(-1).tolist() == [10, pytest.approx(expected)]


class TestWhoseRows:
    BHAVCOPY = CASES / "nse-bhavcopy" / "day.csv"

    def test_a_days_list_of_an_exchange(self, read):
        assert bars(read(self.BHAVCOPY, "BETA.NS")["BETA.NS"]) == [[20, 21, 19, 20.5, 7000]]
        assert bars(read(self.BHAVCOPY, "ALPHA.NS")["ALPHA.NS"]) == [[101, 103, 99, 102, 50_000]]
        assert closes(read(self.BHAVCOPY, None)) == {"ALPHA.NS": [102], "BETA.NS": [20.5]}

    def test_bonds_of_several_series_do_not_cost_the_shares(self, read):
        bonds = "".join(f"GAMMA, N{n}, 05-Mar-2024, {n}, {n}, {n}, {n}, {n}, {n}, 1\n" for n in (1, 2))
        readings = read(self.BHAVCOPY.read_text().replace("DATE", "DATE1") + bonds, None)
        assert list(readings) == ["ALPHA.NS", "BETA.NS"]
        assert "GAMMA.NS is left out: it has several series" in str(readings["ALPHA.NS"].warnings)

    def test_tushare_names_its_ticker(self, read):
        assert list(read(CASES / "bonus-issue-pre-close" / "prices.csv", None)) == ["000999.SZ"]

    @pytest.mark.parametrize(
        ("ticker", "written", "other"),
        [
            ("600519.SS", "600519.SH", "000999.SZ"),
            ("600519.SS", "sh.600519", "sz.000999"),
            ("000001.SZ", "000001.XSHE", "000001.XSHG"),
            ("000001.SS", "000001.SH", "000001.SZ"),
            ("005930.KS", "5930", "660"),
            ("0700.HK", "00700.HK", "0700.T"),
            ("BRK-B", "BRK.B", "BRK.A"),
            ("AAPL", "NASDAQ:AAPL", "AAPL.MX"),
            ("BP.L", "BP.", "BP.US"),
            ("KO", "\uff2b\uff2f", "KO.MX"),
        ],
    )
    def test_a_ticker_is_found_under_another_spelling(self, read, ticker, written, other):
        header = f"ts_code,{HEADER}"
        mine, others = f"{written},2024-01-09,1,1,1,1,5\n", f"{other},2024-01-09,2,2,2,2,5\n"
        assert closes(read(header + mine + others, ticker)) == {ticker: [1]}
        assert "stored as" not in str(read(header + mine, ticker)[ticker].warnings)
        with pytest.raises(BadInputError, match=f"but not {ticker}"):
            read(header + others + "ZZ,2024-01-09,3,3,3,3,5\n", ticker)

    @pytest.mark.parametrize("saved_as", ["jsonl", "csv", "parquet"])
    def test_posts_that_list_their_symbols_as_objects(self, read, saved_as):
        lines = (CASES / "stocktwits-symbols" / "posts.jsonl").read_text()
        frame = pd.DataFrame(map(json.loads, lines.splitlines()))
        file = {"jsonl": lambda: lines, "csv": frame.to_csv, "parquet": frame.to_parquet}[saved_as]()
        both = "$ACME and $BOLT both fading"
        expected = {"ACME": ["$ACME looks strong into the close", both], "BOLT": [both]}
        assert texts(read(file, None, read_social, f"posts.{saved_as}")) == expected
        assert texts(read(file, "BOLT", read_social, f"posts.{saved_as}")) == {"BOLT": [both]}


class TestTitles:
    FILE = CASES / "reddit-titles" / "posts.csv"

    def test_each_post_has_its_title(self, read):
        assert texts(read(self.FILE, "RDTX", read_social))["RDTX"] == [
            "RDTX is going bankrupt and I sold everything. Details are in the picture.",
            "RDTX beats on earnings",
            "RDTX loses its biggest customer",
        ]

    def test_a_mapped_column_is_the_whole_text(self, read):
        found = texts(read(self.FILE, "RDTX", read_social, columns={"text": "title"}))["RDTX"]
        assert found[0] == "RDTX is going bankrupt and I sold everything"

    def test_a_comment_has_none_and_an_essay_is_cut(self, read):
        file = f"created,title,selftext\n1709650800,,Agreed\n1709650900,Why?,{'x' * 30_000}\n"
        comment, essay = texts(read(file, reader=read_social))["ACME"]
        assert (comment, essay[:7], len(essay)) == ("Agreed", "Why? xx", 20_000)


class TestTheOnlyColumnOfDates:
    @pytest.mark.parametrize("day", ["2024-01-16", "16/01/2024", "16 Jan 2024", "20240116", "2024年1月16日"])
    def test_prices(self, read, day):
        rows = read(f"Turnover,Séance,{HEADER[5:]}1234567890123456,{day},1,1,1,1,45000\n")["ACME"].rows
        assert rows.index.tolist() == [pd.Timestamp("2024-01-16")]

    @pytest.mark.parametrize("reader", [read_news, read_social])
    @pytest.mark.parametrize(
        ("names", "cells"),
        [
            ("published", "2024-01-16T14:30Z"),
            ("seen", "2024-01-16T14:30Z"),
            ("updated_at", "2024-01-16T14:30Z"),
            ("post_id,stamp", "1234567890,1705415400"),
            ("Day,session,Time", "Tuesday,2024-01-16,9:30"),
        ],
    )
    def test_texts(self, read, reader, names, cells):
        rows = read(f"{names},text\n{cells},Sales rise\n", reader=reader)["ACME"].rows
        assert rows["known_at"].tolist() == [utc("2024-01-16 14:30")]

    def test_two_need_a_choice(self, read):
        file = "event,seen,text\n2024-01-10,2024-01-16T14:30Z,Sales rise\n"
        with pytest.raises(BadInputError, match=r"'event' and 'seen' each hold dates.*--map date="):
            read(file, reader=read_news)
        rows = read(file, reader=read_news, columns={"date": "seen"})["ACME"].rows
        assert rows["known_at"].tolist() == [utc("2024-01-16 14:30")]

    @pytest.mark.parametrize("column", ["id\n1234567890", "likes\n45000", "tweet_no\n1747265000000000000"])
    def test_a_count_is_no_date(self, read, column):
        with pytest.raises(BadInputError, match="no column for date"):
            read(column.replace("\n", ",text\n") + ",Sales rise\n", reader=read_news)


class TestCloses:
    WIDE = "Date,ACME,V,LOW\n2024-01-09,10,,30\n2024-01-10,11,21,31\n"
    EXPECTED = {"ACME": [10, 11], "LOW": [30, 31], "V": [21]}  # noqa: RUF012

    def test_no_price_of_a_bar_is_older_than_its_close(self, read):
        reading = read(self.WIDE)["ACME"]
        assert bars(reading) == [[10, 10, 10, 10, 0], [11, 11, 11, 11, 0]]
        assert "open, high and low are its close, with no volume" in reading.warnings[0]

    @pytest.mark.parametrize("first", ["Date", "DATE", "", "Séance", "Ticker"])
    def test_whatever_heads_the_dates(self, read, first):
        assert closes(read(self.WIDE.replace("Date", first), None)) == self.EXPECTED

    def test_other_formats(self, read):
        frame = pd.read_csv(io.StringIO(self.WIDE))
        for name, file in {
            "numbered.csv": frame.to_csv(),
            "remarks.csv": frame.assign(Remarks="checked").to_csv(index=False),
            "a.parquet": frame.set_index("Date").to_parquet(),
            "a.json": frame[sorted(frame)].to_json(orient="records"),
            "long.csv": frame.melt("Date", var_name="Symbol", value_name="Close").dropna().to_csv(),
        }.items():
            assert closes(read(file, None, name=name)) == self.EXPECTED, name

    def test_any_choice_of_tickers(self, read):
        draw = random.Random(0)
        like_fields = ["C", "T", "V", "O", "L", "DAY", "OPEN", "MAX"]
        others = ["AAPL", "BRK.B", "0700.HK", "7203.T", "600519.SS", "^GSPC", "BTC-USD", "VOD.L", "NA"]
        for _ in range(12):
            names = draw.sample(like_fields, draw.randint(0, 2)) + draw.sample(others, draw.randint(3, 5))
            draw.shuffle(names)
            expected = {name: [draw.randint(1, 999)] for name in names}
            file = pd.DataFrame(expected, pd.Index(["2024-01-09"], name=draw.choice(["Date", None]))).to_csv()
            assert closes(read(file, None)) == expected, file

    def test_in_a_folder(self, store, tmp_path):
        (tmp_path / "mine" / "prices").mkdir(parents=True)
        (tmp_path / "mine" / "prices" / "closes.csv").write_text(self.WIDE)
        import_folder(store, tmp_path / "mine")
        assert {
            name: store.rows(name, Kind.PRICES)["close"].tolist() for name in self.EXPECTED
        } == self.EXPECTED

    def test_a_currency_holds_for_every_ticker(self, read):
        readings = read("Date,A.L,B.L,Currency\n2024-01-09,10,20,GBP\n", None)
        assert [each.currency for each in readings.values()] == ["GBP", "GBP"]

    def test_a_ticker_that_it_lacks(self, read):
        with pytest.raises(BadInputError, match="it holds ACME, LOW, V but not BOLT"):
            read(self.WIDE, "BOLT")

    @pytest.mark.parametrize(
        "names",
        [
            "OPEN,HIGH,LOW,SHUT",
            "O,H,L,X",
            "A.OPEN,A.HIGH,A.LOW,A.CLOSE",
            "first,top,bottom,end",
            "First,Top,Bottom,Close",
        ],
    )
    def test_bars_under_unknown_names_are_not_closes(self, read, names):
        with pytest.raises(BadInputError, match="no column for"):
            read(f"Date,{names}\n2024-01-09,10,12,9,11\n", None)


def test_a_column_of_remarks_is_no_macro_series(read):
    readings = read("observation_date,UNRATE,Remarks\n2024-01-01,3.7,checked\n", None, read_macro)
    assert {name: each.rows["value"].tolist() for name, each in readings.items()} == {"UNRATE": [3.7]}


@pytest.mark.skipif(not PANELS.is_dir(), reason="needs the shared panels")
@pytest.mark.parametrize(("panel", "tickers"), [("dow", 30), ("stockbench", 20)])
def test_a_real_panel_imports_with_no_option(store, panel, tickers):
    result = import_folder(store, PANELS / panel)
    assert len(result.files) == len(list((PANELS / panel).glob("*/*.csv")))
    assert len(store.tickers(simulated=False)) == tickers
