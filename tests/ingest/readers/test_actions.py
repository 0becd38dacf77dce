import pandas as pd
import pytest

from local_agents.errors import BadInputError
from local_agents.market.kinds import Kind
from tests.market.samples import PRICES, flat_prices

DAYS = ["2024-01-09", "2024-01-10", "2024-01-11"]


def with_columns(file, columns, values):
    return "".join(f"{line},{more}\n" for line, more in zip(file.split(), [columns, *values], strict=True))


@pytest.mark.parametrize(
    ("closes", "columns", "values", "stored", "adjustment"),
    [
        ([400, 101, 102], "Split", ["1", "4", "1"], [100, 101, 102], "splits"),
        ([100, 101, 102], "Split", ["0", "4", "0"], [100, 101, 102], "splits"),  # Not a second time.
        ([10, 101, 102], "Stock Splits", ["", "1:10", ""], [100, 101, 102], "splits"),
        ([200, 202, 102], "Split", ["", "3 for 1", "2/1"], [100, 101, 102], "splits"),  # Only the first is.
        ([105, 100, 102], "Split,Adj Close", ["1,100", "1.05,100", "1,102"], [100, 100, 102], "splits"),
        ([105, 100, 102], "Split,Adj Close", ["1,105", "1.05,100", "1,102"], [105, 100, 102], "splits"),
        ([400, 101, 102], "Note", ["", "", ""], [400, 101, 102], "none"),
        ([100, 101, 102], "Dividends,Stock Splits", ["0,0"] * 3, [100, 101, 102], "splits+dividends"),
    ],
)
def test_prices_are_adjusted_for_a_split_once(
    store, import_text, closes, columns, values, stored, adjustment
):
    import_text(with_columns(flat_prices(dict(zip(DAYS, closes, strict=True))), columns, values))
    assert store.rows("ACME", Kind.PRICES)["close"].tolist() == pytest.approx(stored)
    assert store.catalogue()[0].adjustment == adjustment


def test_volumes_and_dividends_follow_a_split(store, import_text):
    prices = flat_prices(dict(zip(DAYS, [400, 101, 102], strict=True)))
    import_text(with_columns(prices, "Dividends,Stock Splits", ["2,0", "0,4", "1,0"]))
    stored = store.rows("ACME", Kind.PRICES)[["volume", "dividend", "split"]]
    assert stored.to_numpy().tolist() == [[400, 0.5, 1], [100, 0, 4], [100, 1, 1]]


@pytest.mark.parametrize("two_levels", [False, True])
@pytest.mark.parametrize(("column", "adjustment"), [("Adj Close", "splits"), ("Other", "unknown")])
def test_headers_change_only_the_recorded_adjustment(store, import_text, two_levels, column, adjustment):
    file = with_columns(PRICES, column, [1010.25, 1025, 1002.5])
    if two_levels:
        file = file.replace("Date", "Price").replace(column, f"{column}\nTicker{',ACME' * 6}\nDate,,,,,,")
    assert import_text(file).series[0].adjustment == adjustment
    import_text(PRICES, ticker="PLAIN")
    assert store.rows("ACME", Kind.PRICES).equals(store.rows("PLAIN", Kind.PRICES))


def test_a_dividend_with_no_prices_waits_for_a_bar(store, import_text):
    file = with_columns(PRICES, "Dividends", [0, 0, 0]) + "2024-01-15,,,,,0,0.5\n2024-01-17,,,,,0,0.25\n"
    warnings = import_text(file).warnings
    assert "1 row with empty prices and no bar after it, whose dividend is not stored (line 6)" in warnings
    bars = store.load(["ACME"]).bars("ACME")
    assert (str(bars.index[-1].date()), bars["dividend"].tolist()) == ("2024-01-16", [0, 0, 0.5])


@pytest.mark.parametrize(
    ("columns", "values", "dividends"),
    [
        ("Dividends", ["0", "2", "0"], [0, 2, 0]),
        ("Adj Close", ["98", "100", "100"], [0, 2, 0]),  # 100 * (1 - 98 / 100)
        ("Adj Close", ["49", "50", "50"], [0, 2, 0]),  # Later dividends scale every row alike.
        ("Adj Close", ["25", "100", "100"], [0, 0, 0]),  # A split.
        ("Dividends,Stock Splits", ["0,0", "2,0", "0,0"], [0, 0, 0]),  # Already in the prices.
    ],
)
def test_dividends(store, import_text, columns, values, dividends):
    plain = flat_prices({"2024-01-09": 100, "2024-01-10": 100, "2024-01-11": 100})
    import_text(
        "".join(f"{line},{more}\n" for line, more in zip(plain.split(), [columns, *values], strict=True))
    )
    assert store.load(["ACME"]).bars("ACME")["dividend"].tolist() == dividends
    import_text(plain)
    assert store.load(["ACME"]).bars("ACME")["dividend"].tolist() == dividends


class TestSecondImport:
    @pytest.fixture(autouse=True)
    def _first_import(self, import_text):
        import_text(flat_prices({"2024-01-09": 100, "2024-01-10": 104}))

    @pytest.mark.parametrize(
        ("second", "closes", "warning"),
        [
            ({"2024-01-09": 100, "2024-01-10": 104}, [100, 104], None),
            ({"2024-01-10": 104, "2024-01-11": 108}, [100, 104, 108], None),
            ({"2024-01-08": 99}, [99, 100, 104], None),
            ({"2024-01-10": 103}, [100, 103], "1 of the stored bars changed"),
            ({"2024-01-09": 25, "2024-01-10": 26, "2024-01-11": 27}, [25, 26, 27], "replace them all"),
            ({"2024-06-03": 27}, [100, 104, 27], "share basis cannot be compared"),
        ],
    )
    def test_is_joined_to_the_first(self, store, import_text, second, closes, warning):
        warnings = import_text(flat_prices(second)).warnings
        assert store.rows("ACME", Kind.PRICES, None)["close"].tolist() == closes
        assert [warning in line for line in warnings] == ([True] if warning else [])

    @pytest.mark.parametrize(
        "second", [{"2024-01-10": 26, "2024-01-11": 27}, {"2024-01-11": 27}, {"2024-01-08": 25}]
    )
    def test_on_another_share_basis_is_refused(self, store, import_text, second):
        with pytest.raises(BadInputError, match=r"another share basis.*covers 2024-01-09 to 2024-01-10"):
            import_text(flat_prices(second))
        assert store.rows("ACME", Kind.PRICES, None)["close"].tolist() == [100, 104]


@pytest.mark.parametrize(("decimals", "tolerance"), [(6, 0.0002), (2, 0.02)])
def test_real_dividends_are_recovered_from_the_adjusted_close(
    store, import_text, shared_data, decimals, tolerance
):
    real = pd.read_csv(shared_data / "prices" / "AAPL.csv")
    import_text(real.drop(columns="Dividends").round(decimals).to_csv(index=False))
    dividends = store.load(["ACME"]).bars("ACME")["dividend"]
    assert (dividends > 0).sum() == 19
    assert dividends.tolist() == pytest.approx(real["Dividends"].tolist(), abs=tolerance)
