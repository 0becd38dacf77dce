from datetime import date

import numpy as np
import pandas as pd
import pytest

from local_agents.backtest.flags import flag_data
from local_agents.backtest.window import Window
from local_agents.errors import BadInputError
from local_agents.market.kinds import Kind
from local_agents.market.store.corrections import declare_splits, parse_split
from tests.conftest import CASES
from tests.market import vendors
from tests.market.samples import HOURLY, daily_bars, flat_prices, put_bars

DAYS = [f"2024-03-{day:02}" for day in (4, 5, 6, 7, 8, 11, 12, 13, 14, 15)]


def growth(close, dividend):
    """Of one share from the first close, with each payout reinvested."""
    close, dividend = np.asarray(close), np.asarray(dividend)
    return np.cumprod((close[1:] + dividend[1:]) / close[:-1])


def stored_growth(store, ticker="ACME", **options):
    market = store.load([ticker], **options)
    market.require_explained(date.min.replace(year=1990), date(2030, 1, 1))
    return growth(market.bars(ticker)["close"], market.bars(ticker)["dividend"])


def file_of(closes, **columns):
    prices = dict.fromkeys(vendors.PRICES, closes)
    return pd.DataFrame({"Date": DAYS[: len(closes)], **prices, "Volume": 100, **columns}).to_csv(index=False)


def halves(first, second):
    return [first] * 5 + [second] * 5


def on_sixth(value, otherwise=0):
    return [otherwise] * 5 + [value] + [otherwise] * 4


@pytest.mark.parametrize(
    ("file", "ticker", "dividend", "split", "told"),
    [
        ("dividend-above-price/prices.csv", "PENNY.L", 0.3, 1, "dividend in another unit"),
        ("split-shown-by-adjusted-close/prices.csv", "ACME", 0, 4, "split that only"),
        ("split-shown-by-adjusted-close/reverse.csv", "ACME", 0, 0.05, "split that only"),
        ("split-listed-a-day-late/prices.csv", "9990.T", 0, 5, "listed for another day"),
        ("bonus-issue-pre-close/prices.csv", "000999.SZ", 0, 1.3, "split that only"),
        ("large-special-dividend/prices.csv", "ACME", 12, 1, "payout"),
        ("large-special-dividend/listed.csv", "ACME", 12, 1, None),
        ("capital-gains-column/prices.csv", "ACME", 5, 1, "capital gain"),
    ],
)
def test_an_action_is_no_return(store, import_text, file, ticker, dividend, split, told):
    warnings = import_text((CASES / file).read_text(), ticker=ticker).warnings
    assert stored_growth(store, ticker) == pytest.approx(1)
    bars = store.rows(ticker, Kind.PRICES)
    assert (bars["dividend"].sum(), bars["split"].prod()) == pytest.approx((dividend, split))
    assert [told in warning for warning in warnings] == [True] * bool(told)


@pytest.mark.parametrize(
    ("ticker", "closes", "columns"),
    [
        ("A.L", halves(1000, 950), {"Dividends": on_sixth(0.5), "Split": 1}),  # Pounds beside pence.
        ("A.L", halves(2000, 1998), {"Dividends": on_sixth(200), "Adj Close": halves(1798.2, 1998)}),
        ("A.L", halves(1800, 1998), {"Dividends": on_sixth(200), "Stock Splits": 0}),  # By 200, not 2.
        ("A.L", halves(999.8, 980), {"Dividends": on_sixth(0.2), "Stock Splits": 0}),  # By 0.2, not 20.
        ("A.JO", halves(500, 5), {}),
        ("A", [50, 50, 0.5, 0.5, 50], {}),
        ("A", halves(50, 45), {"Dividends": on_sixth(5), "Capital Gains": on_sixth(4.5), "Adj Close": 45}),
        ("A", halves(50, 45), {"Dividends": on_sixth(0.5), "Capital Gains": on_sixth(4.5)}),
        ("A", halves(50, 45), {"Dividends": on_sixth(5), "Capital Gains": on_sixth(4.5),
                               "Adj Close": halves(40.5, 45)}),  # Yahoo counts the gain twice.
        ("A", halves(100, 50), {"Dividends": on_sixth(50), "Adj Close": 50}),
        ("A", halves(400, 100), {"Split": on_sixth(0.25, 1), "Adj Close": 100}),  # Old shares for one new.
        ("A", halves(25, 100), {"Split": on_sixth(4, 1)}),  # Applied twice.
        ("A", [100, 100, 400, 400, 400, 100], {"Split": [1, 1, 1, 1, 1, 4]}),
        ("A", [35, 35, 3.5, 35, 35], {"Split": [1, 1, 1, 1, 0.1]}),
        ("A", [35, 35, 3.5, 35, 35], {"Split": [1, 1, 0.1, 1, 1]}),
        # A special dividend with a consolidation: adjusted; as traded, for an old share; for a new one.
        ("A.L", halves(400, 200), {"Split": on_sixth(0.5, 1), "Dividends": on_sixth(200), "Adj Close": 200}),
        ("A.L", [200] * 10, {"Split": on_sixth(0.5, 1), "Dividends": on_sixth(100), "Adj Close": 200}),
        ("A.L", [200] * 10, {"Split": on_sixth(0.5, 1), "Dividends": on_sixth(200)}),
        ("A.AX", halves(20, 19), {"Dividends": on_sixth(100)}),  # Cents.
        ("A.L", halves(100, 90), {"Dividends": np.roll(on_sixth(10), 1)}),  # Listed a day late.
        ("A", halves(105, 100), {"Split": np.roll(on_sixth(1.05, 1), 1)}),
        ("A", [100, 100, 10, 100, 100], {"Adj Close": 100}),
        ("A", halves(20, 19.97), {"Dividends": on_sixth(3)}),  # Cents.
        ("A", halves(115, 100), {"Split": on_sixth(1.15, 1), "Adj Close": halves(115, 100)}),
        ("A", halves(100, 60), {"Dividends": np.roll(on_sixth(40), 1), "Adj Close": 60}),
        ("A", halves(60, 30), {"Dividends": on_sixth(30)}),
        ("A", [80] * 10, {"Dividends": on_sixth(20), "Adj Close": 80}),  # The prices include it.
        ("A.L", halves(150, 148.8), {"Dividends": on_sixth(120), "Stock Splits": 0}),
        ("600999.SS", halves(13, 10), {"adj_factor": halves(1, 1.3)}),
        ("A", [100] * 5, {"Adj Close": [100, 100, 98, 100, 100]}),
        ("A", halves(50, 49), {"Dividends": np.roll(on_sixth(1), 1), "Adj Close": 49}),
        ("600999.SS", halves(13.2, 10), {"pre_close": [13.2] * 5 + [10] * 5}),  # 3 for 10, and 0.20 in cash.
    ],
)  # fmt: skip
def test_other_ways_to_write_no_return(store, import_text, ticker, closes, columns):
    import_text(file_of(closes, **columns), ticker=ticker)
    assert stored_growth(store, ticker)[-1] == pytest.approx(1, abs=5e-4)


@pytest.mark.parametrize(("reference", "split", "dividend"), [(9, 1, 1), (6.9, 1.45, 0), (7.54, 1.3, 0.15)])
def test_a_previous_close_tells_new_shares_from_cash(store, import_text, reference, split, dividend):
    import_text(file_of(halves(10, reference), pre_close=halves(10, reference)), ticker="600999.SS")
    bar = store.rows("600999.SS", Kind.PRICES).iloc[5]
    assert (bar["split"], bar["dividend"]) == pytest.approx((split, dividend), abs=0.005)


def test_an_exact_bonus_ratio_goes_before_a_round_sum(store, import_text):
    import_text(file_of(halves(11, 10), pre_close=halves(11, 10)), ticker="600999.SS")
    assert store.rows("600999.SS", Kind.PRICES)["split"].prod() == 1.1


def test_a_collapse_on_huge_volume_is_no_switch_to_pounds(store, import_text):
    import_text(file_of(halves(500, 5), Split=1, Volume=on_sixth(50_000, 100)), ticker="A.L")
    assert stored_growth(store, "A.L")[-1] == pytest.approx(0.01)


def test_bare_prices_on_another_basis_keep_the_stored_dividends(store, import_text):
    import_text(file_of([50, 51, 49, 48], Dividends=[0, 0, 2, 0]))
    import_text(file_of([25, 25.5, 24.5, 24, 25]))
    assert store.rows("ACME", Kind.PRICES)["dividend"].tolist() == [0, 0, 1, 0, 0]


def test_one_price_of_a_bar_in_pounds_is_mended(store, import_text):
    import_text(file_of([500] * 3, Open=[500, 5, 500], Low=[500, 5, 500]), ticker="A.L")
    assert set(store.rows("A.L", Kind.PRICES)[["open", "low"]].stack()) == {500}


def test_a_high_yield_on_a_day_with_no_trade_is_paid_as_listed(store, import_text):
    import_text(file_of([100] * 10, Dividends=on_sixth(6)), ticker="A.L")
    assert stored_growth(store, "A.L")[-1] == 1.06


def test_a_missing_row_is_no_action(store, import_text):
    file = (
        file_of([10, 10, 8, 8], pre_close=[10, 10, 8, 8]).replace("03-07", "03-08").replace("03-06", "03-07")
    )
    import_text(file, ticker="600999.SS")
    assert stored_growth(store, "600999.SS")[-1] == pytest.approx(0.8)


@pytest.mark.parametrize(
    "columns",
    [
        {"Adj Close": halves(100, 50)},
        {"Stock Splits": 0},
        {"pre_close": [100] * 6 + [50] * 4},
        {"Open": [100] * 6 + [50] * 4, "High": [100] * 6 + [50] * 4},
    ],
)
def test_a_crash_trades_at_once_where_the_file_shows_that_it_is_one(store, import_text, columns):
    import_text(file_of(halves(100, 50), **columns))
    assert stored_growth(store)[-1] == 0.5


def test_a_crash_beside_a_split_is_told_by_its_volume(store, import_text):
    applied = {"Split": np.roll(on_sixth(2, 1), -3)}
    import_text(file_of(halves(100, 50), Volume=on_sixth(1200, 100), **applied), ticker="HEAVY")
    assert stored_growth(store, "HEAVY")[-1] == 0.5
    import_text(file_of(halves(100, 50), Volume=on_sixth(200, 100), **applied), ticker="UNSURE")
    with pytest.raises(BadInputError, match="data split UNSURE 2024-03-11=2"):
        stored_growth(store, "UNSURE")


def test_a_mend_is_flagged_and_can_be_overruled(store, import_text):
    import_text((CASES / "split-listed-a-day-late" / "prices.csv").read_text())
    window = Window(first=date(2024, 3, 4), last=date(2024, 3, 15))
    (flag,) = flag_data(store.load(["ACME"]), window)
    assert (
        "not taken as the source listed it, since its other figures show otherwise: ACME on 2024-03-08"
        in flag
    )
    assert declare_splits(store, "ACME", [(date(2024, 3, 8), 1)])[0].move == pytest.approx(-0.8)
    assert stored_growth(store)[-1] == pytest.approx(0.2)


def test_a_split_listed_twice_is_recorded_once(store, import_text):
    import_text(file_of([50] * 4, Split=[1, 4, 4, 1]))
    assert store.rows("ACME", Kind.PRICES)["split"].tolist() == [1, 4, 1, 1]


def test_a_blank_split_column_does_not_vouch_for_a_jump(store, import_text):
    import_text(file_of(halves(100, 25), Split=""))
    with pytest.raises(BadInputError, match="2024-03-11=4"):
        stored_growth(store)


class TestUnexplainedJump:
    @pytest.fixture(autouse=True)
    def _imported(self, import_text):
        import_text(file_of(halves(100, 50), **{"Prev Close": [100] * 6 + [50] * 4}))

    def test_stops_only_a_run_that_crosses_it(self, store):
        market = store.load(["ACME"])
        for first, last, lookback in ((4, 8, 0), (11, 15, 0), (13, 15, 2)):
            market.require_explained(date(2024, 3, first), date(2024, 3, last), lookback=lookback)
        for first, last, lookback in ((8, 11, 0), (13, 15, 3)):
            with pytest.raises(BadInputError, match=r"data split ACME 2024-03-11=2`.*2024-03-11=1`"):
                market.require_explained(date(2024, 3, first), date(2024, 3, last), lookback=lookback)

    def test_is_what_the_user_last_said(self, store):
        for ratio, expected in ((2, 1), (1, 0.5), (2, 1)):
            declare_splits(store, "acme", [(date(2024, 3, 11), ratio)])
            assert stored_growth(store)[-1] == expected
        assert (
            store.load(["ACME"]).view("ACME", store.instant("ACME", DAYS[4])).prices()["close"].iloc[-1]
            == 100
        )
        for _ in range(3):
            store.undo()
        with pytest.raises(BadInputError, match="data split"):
            stored_growth(store)

    @pytest.mark.parametrize("closes", [halves(100, 50), [50] * 10], ids=["as traded", "adjusted"])
    def test_is_applied_once_whatever_is_imported_later(self, store, import_text, closes):
        declare_splits(store, "ACME", [(date(2024, 3, 11), 2)])
        import_text(file_of(closes))
        assert stored_growth(store) == pytest.approx(1)

    def test_holds_for_intraday_bars_too(self, store, import_text):
        hours = {f"{DAYS[at]} {hour}:00": close for at, close in ((4, 100), (5, 50)) for hour in (14, 15)}
        import_text(flat_prices(hours))
        with pytest.raises(BadInputError, match="2024-03-11=2"):
            stored_growth(store, interval=HOURLY)
        declare_splits(store, "ACME", [(date(2024, 3, 11), 2)])
        assert stored_growth(store, interval=HOURLY) == pytest.approx(1)

    @pytest.mark.parametrize(
        ("said", "cause"),
        [
            ("2024-03-08=2", "does not explain; its nearest jump is on 2024-03-11"),
            ("2024-03-10=2", "no bar on 2024-03-10"),
            ("2024-03-11=1:2", "new shares for one old"),
            *(
                (text, "not DATE=RATIO")
                for text in ("2024-03-11", "2024-03-11=0", "2024-03-11=nan", "2024-03-11=1:0")
            ),
            ("March=2", "not a date"),
        ],
    )
    def test_a_wrong_explanation_is_refused(self, store, said, cause):
        with pytest.raises(BadInputError, match=cause):
            declare_splits(store, "ACME", [parse_split(said)])


def test_a_jump_between_two_files_can_be_explained_beforehand(store, import_text):
    import_text(flat_prices({DAYS[0]: 100}))
    with pytest.raises(BadInputError, match="data split ACME 2024-03-05=RATIO"):
        import_text(flat_prices({DAYS[1]: 25}))
    declare_splits(store, "ACME", [parse_split("2024-03-05=4")])
    import_text(flat_prices({DAYS[1]: 25}))
    assert stored_growth(store) == [1]


def test_a_dividend_that_nothing_explains_stops_a_run(store, import_text):
    import_text(file_of([20] * 10, Dividends=on_sixth(300)))
    with pytest.raises(BadInputError, match="dividend of 300 beside a price of 20"):
        stored_growth(store)


@pytest.mark.parametrize(
    ("closes", "columns"),
    [
        (halves(20, 19.7), {"dividend": on_sixth(3.0)}),
        (halves(500, 5), {"split": 1.0}),
        (halves(500, 100), {"split": np.roll(on_sixth(5.0, 1.0), 1)}),
    ],
)
def test_bars_that_were_stored_unreconciled_stop_a_run_until_imported_again(
    store, import_text, closes, columns
):
    put_bars(store, daily_bars(dict(zip(DAYS, closes, strict=True)), "A.L", **columns), "A.L")
    with store.writing() as tables:
        tables._connection.execute("UPDATE prices SET origin = 0")
    with pytest.raises(BadInputError, match="stored wrongly; import the file again"):
        stored_growth(store, "A.L")
    import_text(file_of(closes, **columns), ticker="A.L")
    assert stored_growth(store, "A.L")[-1] == pytest.approx(1, abs=0.015)


def test_the_real_split_that_nothing_marks(store, import_text, shared_data):
    import_text((shared_data / "formats" / "alpha-vantage-split.csv").read_bytes())
    with pytest.raises(BadInputError, match="data split ACME 2020-08-31=4"):
        stored_growth(store)
    declare_splits(store, "ACME", [parse_split("2020-08-31=4")])
    assert stored_growth(store)[-1] == pytest.approx(124.40 / (393.43 / 4))


@pytest.mark.parametrize("ticker", ["AAPL", "SPY"])
def test_clean_real_files_need_no_mending(import_text, shared_data, ticker):
    assert import_text((shared_data / "prices" / f"{ticker}.csv").read_bytes()).warnings == []


@pytest.mark.parametrize("vendor", vendors.VENDORS, ids=lambda vendor: vendor.__name__)
def test_every_vendor_gives_the_true_total_return_or_a_refusal(store, import_text, vendor, seeds=range(8)):
    for seed in seeds:
        random = np.random.default_rng(seed)
        truth = vendors.true_history(random)
        if (file := vendor(truth, random)) is None:
            continue
        import_text(file.to_csv(index=False, float_format="%.7g"), ticker=vendors.TICKER)
        try:
            found = stored_growth(store, vendors.TICKER)
        except BadInputError:
            assert vendor is vendors.traded_with_dividends_only, seed
        else:
            # A payout taken as a fall in the price is reinvested a day's move earlier than one paid as cash.
            close = truth.bars["Close"].to_numpy()
            slack = np.abs(truth.paid[1:] / close[1:] * (close[1:] / (close[:-1] - truth.paid[1:]) - 1)).sum()
            assert found == pytest.approx(growth(close, truth.paid), rel=slack + 1e-4), seed
        store.undo()
