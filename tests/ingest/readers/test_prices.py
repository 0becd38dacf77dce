import io
import json

import pandas as pd
import pytest

from local_agents.errors import BadInputError
from local_agents.ingest.importer import import_file
from local_agents.ingest.readers.prices.bars import read_prices
from local_agents.ingest.tabular.options import ReadOptions
from local_agents.ingest.tabular.text import MAX_DOCUMENT_BYTES, MAX_FILE_BYTES
from local_agents.market.kinds import Kind
from tests.market.samples import HEADER, PRICES, flat_prices

FRAME = pd.read_csv(io.StringIO(PRICES), parse_dates=["Date"])
COLUMNS = ["open", "high", "low", "close", "volume"]
VALUES = [
    [1000.5, 1020, 990, 1010.25, 1500000],
    [1011, 1030, 1005, 1025, 1200000],
    [1024, 1026, 1001, 1002.5, 900000],
]


def dated(layout):
    return FRAME.to_csv(index=False, date_format=layout)


SPELLINGS = {
    "clean": PRICES,
    "tabs": PRICES.replace(",", "\t"),
    "decimal comma": PRICES.replace(",", ";").replace(".", ","),
    "german thousands": PRICES.replace(",", ";").replace(".", ",").replace("1010,25", "1.010,25"),
    "decorated": PRICES.replace("1010.25", '"$1,010.25"').replace("1500000", "1.5M"),
    "upper case": PRICES.upper(),
    "bom and crlf": "\ufeff" + PRICES.replace("\n", "\r\n"),
    "empty rows": PRICES.replace("\n", "\n,,,,,\n\n"),
    "title and footnote": f"Price history; daily, in USD\n\n{PRICES}Source: a vendor",
    "newest first": FRAME[::-1].to_csv(),
    "joined exports": PRICES + PRICES,
    "two-level header": PRICES.replace(
        HEADER, "Price,Open,High,Low,Close,Volume\nTicker,A,A,A,A,A\nDate,,,,,\n"
    ),
    "several tickers": pd.concat([FRAME.assign(Symbol="acme"), FRAME.assign(Symbol="B", Volume=1)]).to_csv(),
    "month first": dated("%m/%d/%y"),
    "day first": dated("%d/%m/%Y"),
    "dotted": dated("%d.%m.%Y"),
    "month names": dated("%b %d, %Y"),
    "compact": dated("%Y%m%d"),
    "local midnight": dated("%Y-%m-%d 00:00:00-05:00"),
    "json with epoch milliseconds": json.dumps(
        FRAME.assign(Date=FRAME["Date"].dt.as_unit("ms").astype("int64")).to_dict("records")
    ),
    "json lines": FRAME.to_json(orient="records", lines=True, date_format="iso"),
    **{
        f"json by {orient}": FRAME.set_index("Date").to_json(orient=orient, date_format="iso", indent=1)
        for orient in ("columns", "index", "split", "table")
    },
    "json arrays": FRAME.to_json(orient="values", date_format="iso"),
    "json columns": json.dumps(
        {"s": "ok"} | FRAME.astype({"Date": str}).set_axis(list("tohlcv"), axis=1).to_dict("list")
    ),
    "alpha vantage's json": json.dumps(
        {
            "Meta Data": {"2. Symbol": "ACME"},
            "Time Series (Daily)": FRAME.set_index(FRAME["Date"].astype(str))
            .iloc[:, 1:]
            .set_axis(["1. open", "2. high", "3. low", "4. close", "5. volume"], axis=1)
            .to_dict("index"),
        }
    ),
    "no header": PRICES.removeprefix(HEADER),
    "metatrader 4": FRAME.to_csv(index=False, header=False, date_format="%Y.%m.%d_00:00").replace("_", ","),
    "metatrader 5": FRAME.assign(Real=0).to_csv(
        index=False, sep="\t", header=["<DATE>", "<OPEN>", "<HIGH>", "<LOW>", "<CLOSE>", "<TICKVOL>", "<VOL>"]
    ),
    "dates in an unnamed index": PRICES.removeprefix("Date"),
    "french": PRICES.replace(HEADER, "Date,Ouverture,Plus haut,Plus bas,Clôture,Volume\n"),
    "japanese": dated("%Y年%m月%d日").replace(HEADER, "日付,始値,高値,安値,終値,出来高\n"),
    "units and a total": PRICES.replace(HEADER, HEADER + ",USD,USD,USD,USD,Shares\n") + "Total,,,,,3600000\n",
    "full-width digits": PRICES.replace("990", "\uff19\uff19\uff10"),
    "a company's name": FRAME.assign(Stock="Acme, Inc.").to_csv(),
    "old mac line ends": PRICES.replace("\n", "\r"),
    "utf-16": PRICES.encode("utf-16"),
    "excel's separator line": "sep=;\n" + PRICES.replace(",", ";"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_bars(store, import_text, spelling):
    import_text(SPELLINGS[spelling])
    bars = store.load(["ACME"]).bars("ACME")
    assert bars["known_at"].dt.strftime("%F %R").tolist() == [
        "2024-01-11 21:00",
        "2024-01-12 21:00",
        "2024-01-16 21:00",
    ]
    assert bars[COLUMNS].to_numpy().tolist() == VALUES


def save_workbook(frame, path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["Exported by hand"]}).to_excel(book, sheet_name="Notes")
        frame.to_excel(book, sheet_name="Prices", startrow=2, startcol=1, index=False)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.xlsx", save_workbook),
        ("a.parquet", lambda frame, path: frame.to_parquet(path)),
        ("b.parquet", lambda frame, path: frame.set_index("Date").tz_localize("Asia/Tokyo").to_parquet(path)),
    ],
)
def test_binary_formats(store, tmp_path, name, save):
    save(FRAME, path := tmp_path / name)
    assert str(import_file(store, path, Kind.PRICES, "ACME").first) == "2024-01-11"
    assert store.rows("ACME", Kind.PRICES)[COLUMNS].to_numpy().tolist() == VALUES
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(BadInputError, match="it is not a whole"):
        import_file(store, path, Kind.PRICES, "ACME")


def test_another_encoding_has_to_be_named(import_text):
    file = PRICES.replace("Close", "Clôture").encode("cp1252")
    with pytest.raises(BadInputError, match=r"not UTF-8 text.*--encoding windows-1252"):
        import_text(file)
    with pytest.raises(BadInputError, match="--encoding 'klingon' is unknown"):
        import_text(file, encoding="klingon")
    assert import_text(file, encoding="windows-1252").rows == 3


def test_columns_can_be_mapped_by_name_or_number(store, import_text):
    file = PRICES.replace(HEADER, "Tag,Open,High,Low,Settle,Last\n")
    import_text(file, columns={"date": "tag", "Close": "Settle", "volume": "6"})
    assert store.rows("ACME", Kind.PRICES)[COLUMNS].to_numpy().tolist() == VALUES
    with pytest.raises(BadInputError, match="names no column; choose from Tag, Open"):
        import_text(file, columns={"close": "Fix"})
    with pytest.raises(BadInputError, match=r"names no field; choose from .*close"):
        import_text(file, columns={"shut": "Settle"})


class TestSeveralTickers:
    FRAMES = (("A", FRAME.set_index("Date")), ("0700.HK", FRAME.set_index("Date") * 2))
    BY_TICKER = pd.concat(dict(FRAMES), axis=1, names=["Ticker", "Price"])
    BY_PRICE = BY_TICKER.swaplevel(axis=1).sort_index(axis=1)

    @pytest.mark.parametrize(
        ("name", "file"),
        [
            ("long.csv", pd.concat(dict(FRAMES), names=["Symbol"]).to_csv()),
            ("by ticker.csv", BY_TICKER.to_csv()),
            ("by price.csv", BY_PRICE.to_csv()),
            ("unlabelled.csv", BY_PRICE.rename_axis([None, None], axis=1).to_csv()),
            ("by ticker.parquet", BY_TICKER.to_parquet()),
            ("by price.parquet", BY_PRICE.to_parquet()),
        ],
        ids=lambda value: value if len(value) < 20 else "",
    )
    def test_each_is_stored_under_its_name(self, store, import_text, name, file):
        result = import_text(file, ticker=None, name=name)
        assert (result.rows, [each.ticker for each in result.series]) == (6, ["0700.HK", "A"])
        assert store.rows("A", Kind.PRICES)[COLUMNS].to_numpy().tolist() == VALUES
        assert (store.rows("0700.HK", Kind.PRICES)[COLUMNS] / 2).to_numpy().tolist() == VALUES
        with pytest.raises(BadInputError, match=r"it holds 0700\.HK, A but not ACME"):
            import_text(file, name=name)

    @pytest.mark.parametrize("levels", [(0, 1), (1, 0)])
    def test_tickers_spelt_like_columns(self, store, import_text, levels):
        names = ["C", "DAY", "H", "L", "LOW", "O", "T", "V"]
        wide = pd.concat(dict.fromkeys(names, FRAME.set_index("Date")), axis=1, names=["Ticker", "Price"])
        import_text(wide.reorder_levels(levels, axis=1).to_csv(), ticker=None)
        assert store.tickers(simulated=False) == names

    def test_one_tickers_rows_settle_anothers_spelling(self, store, import_text):
        rows = ["A;13/02/2024;1,5;1,5;1,5;1,5", "B;01/02/2024;1.500;1.500;1.500;1.500", "C;01/02/2024;;;;"]
        rows.append("../x;01/02/2024;1;1;1;1")
        result = import_text("\n".join(["Ticker;Date;Open;High;Low;Close", *rows]), ticker=None)
        bar = store.rows("B", Kind.PRICES).iloc[0]
        assert (str(bar["date"]), bar["close"]) == ("2024-02-01", 1500)
        assert store.tickers(simulated=False) == ["A", "B"]
        assert all(cause in str(result.warnings) for cause in ("C is left out", "for want of a ticker ../X"))

    def test_a_file_that_names_none_needs_a_ticker(self, import_text):
        with pytest.raises(BadInputError, match="names no ticker; give --ticker"):
            import_text(PRICES, ticker=None)


def test_the_currency_is_the_users_then_the_files_then_the_exchanges(store, import_text):
    stated = FRAME.assign(Currency="gbp").to_csv()
    import_text(stated, ticker="A.L", currency="GBX")
    import_text(stated, ticker="B.L")
    import_text(PRICES, ticker="C.DE")
    assert [series.currency for series in store.catalogue()] == ["GBp", "GBP", "EUR"]
    with pytest.raises(BadInputError, match="mix the currencies GBP and GBp"):
        import_text(FRAME.assign(Currency=["GBP", "GBp", "GBp"]).to_csv())


BROKEN = {
    "it is empty": "",
    "no rows of data": HEADER,
    "not UTF-8 text": b"\x89PNG\r\n\x1a\n\0\0",
    "cut off in the middle of line 4": PRICES[:-12],
    "line 2 is cut off": '{"date": "2024-01-11"}\n{"date": "20',
    "no column for close": PRICES.replace("Close", "Shut"),
    "line 2: volume -1.5e.06 is negative": PRICES.replace("1500000", "1500000-"),
    "line 3 has 7 fields": PRICES.replace("1030", "1,030"),
    "line 3: high 1000 is below the low": PRICES.replace("1030", "1000"),
    "line 2: low -990 is negative": PRICES.replace("990", "-990"),
    "line 3: open 'abc' is not a number": PRICES.replace("1011", "abc"),
    "line 3: '2024-13-12' is not a date": PRICES.replace("01-12", "13-12"),
    "line 2: 'Jan 2024' is not a date": dated("%b %Y"),
    "line 3 and line 4 give different values": PRICES.replace("01-16", "01-12"),
    "line 2 has the day first": flat_prices({"16/01/2024": 1, "01/17/2024": 1}),
    "line 2: '1.234' could be thousands": flat_prices({"2024-01-11": 1.234}).replace(",", ";"),
    "seconds apart": flat_prices({"2024-01-11 10:00:01": 1, "2024-01-11 10:00:02": 2}),
    "a week or more apart": flat_prices(dict.fromkeys(pd.date_range("2024-01-08", periods=12, freq="7D"), 1)),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_file_is_named_with_its_cause(store, import_text, cause):
    with pytest.raises(BadInputError, match=rf"upload\.csv: .*{cause}"):
        import_text(BROKEN[cause])
    assert not store.path.exists()


def test_a_missing_or_oversized_file_is_refused(store, tmp_path):
    path = tmp_path / "huge.csv"
    with pytest.raises(BadInputError, match="no such file"):
        import_file(store, path, Kind.PRICES, "ACME")
    with path.open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(BadInputError, match="limit of 1,024 MB"):
        import_file(store, path, Kind.PRICES, "ACME")
    with path.open("wb") as file:
        file.write(b"[\n{\n" + b" \n" * 2**20)
        file.truncate(MAX_DOCUMENT_BYTES + 1)
    with pytest.raises(BadInputError, match="limit of 256 MB for one JSON document"):
        import_file(store, path, Kind.PRICES, "ACME")


def test_an_ambiguous_date_needs_a_format(import_text):
    file = flat_prices({"01/02/2024": 10})
    with pytest.raises(BadInputError, match=r"line 2: '01/02/2024'.*--date-format %d/%m/%Y"):
        import_text(file)
    with pytest.raises(BadInputError, match="does not match --date-format"):
        import_text(file, date_format="%Y/%m/%d")
    assert str(import_text(file, date_format="%d/%m/%Y").first) == "2024-02-01"
    assert str(import_text(file, ticker="B", date_format="%m/%d/%Y").first) == "2024-01-02"
    assert str(import_text(PRICES, ticker="C", date_format="%d/%m/%Y").first) == "2024-01-11"


@pytest.mark.parametrize(
    ("last_row", "rows", "warning"),
    [
        ("2024-01-17,,,,,0", 3, "1 row with empty prices left out (line 5)"),
        ("2024-01-17,250,250,250,250,1", 4, "unadjusted split"),
        ("2024-01-17,10,10,10,10,1", 4, "data split"),
        ("2024-01-20,999,999,999,999,1", 4, "no XNYS session"),
        ("2024-01-22,999,999,999,999,1", 4, "gap of three sessions"),
        ("2024-03-01,999,999,999,999,1", 4, "gap of over 14 days"),
        ("2024-01-17,999,999,999,1005,1", 4, "outside the day's range"),
        ("2024-01-17,999,999,999,999,", 4, "no volume"),
    ],
)
def test_an_odd_row_is_reported(import_text, last_row, rows, warning):
    result = import_text(f"{PRICES}{last_row}\n")
    assert result.rows == rows
    assert [warning in line for line in result.warnings] == [True]


def test_unknown_column_names_are_not_read_by_position(tmp_path):
    path = tmp_path / "quantmod.csv"
    path.write_text("Index,A.Close,A.High,A.Low,A.Open,A.Volume\n2024-01-02,11,12,9,10,500\n")
    with pytest.raises(BadInputError, match=r"no column for open.*found: Index, A.Close"):
        read_prices(path, "A", ReadOptions())
    for names in (("A.Open", "A.High", "A.Low", "A.Close", "A.Volume"), "53426"):
        (reading,) = read_prices(path, "A", ReadOptions(columns=dict(zip(COLUMNS, names, strict=True))))
        assert reading.rows[COLUMNS].to_numpy().tolist() == [[10, 12, 9, 11, 500]]
