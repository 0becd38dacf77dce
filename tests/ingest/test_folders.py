import pytest

from local_agents.errors import BadInputError
from local_agents.ingest.importer import import_folder
from local_agents.market.kinds import Kind
from tests.market.samples import PRICES, flat_prices


@pytest.fixture
def folder_of(tmp_path):
    def write(files):
        for name, text in files.items():
            path = tmp_path / "files" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return tmp_path / "files"

    return write


def test_what_is_not_imported_is_named(store, folder_of):
    others = ["misc/A.csv", "prices/A.pdf", "prices/README.txt", "prices/.DS_Store", "prices/~$A.xlsx"]
    files = dict.fromkeys(["prices/us/brk.b.csv", "prices/My prices.csv"], PRICES) | dict.fromkeys(others, "")
    result = import_folder(store, folder_of(files))
    assert [file.ticker for file in result.files] == ["BRK.B"]
    assert [(path.name, reason[:16]) for path, reason in result.skipped] == [
        ("misc", "not under a kind"),
        ("A.pdf", "not a CSV, TSV, "),
        ("My prices.csv", "neither its name"),
        ("README.txt", "not a CSV, TSV, "),
    ]


def test_a_files_name_gives_way_to_its_rows(store, folder_of):
    files = {
        "prices/ACME-1h.csv": flat_prices({"2024-01-11 10:00": 1, "2024-01-11 11:00": 1}),
        "news/all.csv": "date,symbol,title\n2024-01-11,A,One\n2024-01-11,ALL,Two\n",
        "news/C.csv": 'date,symbols,title\n2024-01-11,"C,D",Three\n',
    }
    import_folder(store, folder_of(files))
    stored = [(series.ticker, series.interval) for series in store.catalogue()]
    assert stored == [("A", None), ("ACME", "1h"), ("ALL", None), ("C", None)]


def test_a_folder_with_nothing_to_import_is_refused(store, folder_of, tmp_path):
    with pytest.raises(BadInputError, match=r"nothing to import.*prices/AAPL\.csv"):
        import_folder(store, folder_of({"AAPL.csv": PRICES}))
    with pytest.raises(BadInputError, match="cannot open the folder"):
        import_folder(store, tmp_path / "absent")


@pytest.mark.parametrize("bad", ["", flat_prices({"2024-01-17": 250})], ids=["unreadable", "another basis"])
def test_a_bad_file_is_named_and_costs_only_itself(store, folder_of, bad):
    result = import_folder(
        store, folder_of({"prices/1/A.csv": PRICES, "prices/2/A.csv": bad, "prices/B.csv": PRICES})
    )
    assert [path.parts[-2:] for path, _ in result.failed] == [("2", "A.csv")]
    assert [(each.ticker, each.rows) for each in store.coverage()] == [("A", 3), ("B", 3)]
    assert (store.undo().rows, store.coverage()) == (6, [])


def test_a_folder_of_bad_files_stores_nothing(store, folder_of):
    with pytest.raises(BadInputError, match=r"005930\.KS(.|\n)*A\.csv: it is empty"):
        import_folder(store, folder_of({"prices/005930.csv": PRICES, "prices/A.csv": ""}))
    assert not store.path.exists()


def test_the_real_files_imported_twice(store, shared_data):
    result = import_folder(store, shared_data)
    under_kinds = [path for kind in Kind for path in (shared_data / kind).rglob("*.*")]
    assert sorted(file.file for file in result.files) == sorted(under_kinds)
    assert [path.name for path, _ in result.skipped] == ["SOURCES.md", "formats", "intraday", "older"]
    rows = {c.kind: (c.rows, c.estimated) for c in store.coverage() if c.ticker == "AAPL"}
    assert (rows["prices"], rows["news"], rows["insider"]) == ((1256, 0), (2336 + 352, 2336), (61, 0))
    assert rows["social"] == (4856, 0)
    market = store.load(["AAPL", "AMZN", "GOOGL"])
    bars = market.bars("AAPL")
    assert (bars.loc["2024-02-09", "dividend"], bars.loc["2020-08-31", "split"]) == (0.24, 4)
    assert bars.loc["2020-08-28", "close"] == pytest.approx(499.23 / 4)
    assert import_folder(store, shared_data) == result
    assert store.load(["GOOGL", "AMZN", "AAPL"]).fingerprints() == market.fingerprints()
