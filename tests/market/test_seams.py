"""Two files of one ticker, whose share bases may differ."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from local_agents.errors import BadInputError
from local_agents.market.kinds import Kind
from local_agents.market.store.corrections import declare_splits, remove
from tests.market import vendors
from tests.market.samples import flat_prices
from tests.market.test_corporate_actions import CASES, DAYS, growth, stored_growth

TICKER = vendors.TICKER


def history(ratio, at=100):
    """With one split and no payout."""
    truth = vendors.true_history(np.random.default_rng(0))
    random, split = np.random.default_rng(1), np.where(np.arange(160) == at, ratio, 1.0)
    close = 300 * np.exp(np.cumsum(random.normal(0, 0.005, 160)))
    bars = truth.bars.assign(**dict.fromkeys(vendors.PRICES, close), Volume=1000)
    return vendors.Truth(bars, split, np.prod(split) / np.cumprod(split), *np.zeros((2, 160)))


@pytest.fixture
def save(import_text):
    return lambda frame: import_text(frame.to_csv(index=False), ticker=TICKER)


def total(truth):
    return pytest.approx(growth(truth.bars["Close"], truth.paid)[-1])


def test_an_action_on_a_files_first_bar_shows_against_the_stored_close(store, import_text):
    header, *rows = (CASES / "bonus-issue-pre-close" / "prices.csv").read_text().split()
    for _ in range(2):  # A folder of daily files is imported again and again.
        for row in rows:
            import_text(f"{header}\n{row}\n", ticker="000999.SZ")
        assert stored_growth(store, "000999.SZ") == pytest.approx(1)
        assert store.rows("000999.SZ", Kind.PRICES)["close"].tolist() == pytest.approx([10] * 10)


@pytest.mark.parametrize("ratio", [4, 0.1])
def test_a_large_split_listed_by_the_later_file_is_applied_across_a_gap(store, save, ratio):
    truth = history(ratio)
    save(vendors.traded_with_actions(truth, None)[:40])
    save(vendors.yahoo(truth, None)[80:])
    assert stored_growth(store, TICKER)[-1] == total(truth)
    assert store.load([TICKER]).mended(TICKER).tolist() == [truth.bars["Date"][80]]


def test_a_fall_of_a_third_long_before_a_three_for_two_is_not_mended(store, save):
    file = vendors.yahoo(history(1.5), None)
    file.loc[:30, [*vendors.PRICES, "Adj Close"]] *= 1.5
    save(file)
    with pytest.raises(BadInputError, match=f"{file['Date'][31]:%F}=1`"):
        stored_growth(store, TICKER)


@pytest.mark.parametrize("ratio", [2, 1.5, 1.25])
@pytest.mark.parametrize("filled", [False, True])
def test_a_smaller_one_stops_a_run_until_it_is_declared(store, save, ratio, filled):
    truth = history(ratio)
    later = vendors.yahoo(truth, None)
    save(vendors.traded_with_actions(truth, None)[:40])
    save(later[80:])
    with pytest.raises(BadInputError, match=f"data split {TICKER} {later['Date'][80]:%F}="):
        stored_growth(store, TICKER)
    declare_splits(store, TICKER, [(later["Date"][40 if filled else 80].date(), ratio)])
    if filled:
        save(later[40:90])
    assert stored_growth(store, TICKER)[-1] == total(truth)
    assert store.rows(TICKER, Kind.PRICES)["split"].prod() == ratio


def test_files_stay_on_one_basis_in_whatever_order_they_come_again(store, save):
    truth = history(4)
    traded = vendors.traded_with_actions(truth, None)
    files = [traded[:50], traded[30:90], vendors.yahoo(truth, None)[70:]]
    for number in (0, 1, 2, 1, 2, 0, 2, 1, 0):
        save(files[number])
    assert store.rows(TICKER, Kind.PRICES)["close"].tolist() == pytest.approx(truth.bars["Close"].tolist())


def test_one_shared_date_that_is_far_off_is_no_revision(import_text):
    import_text(flat_prices({DAYS[0]: 190, DAYS[1]: 192}))
    with pytest.raises(BadInputError, match="contradict"):
        import_text(flat_prices({DAYS[1]: 152, DAYS[2]: 150}))


def test_prices_with_and_without_dividends_in_them_need_shared_dates(store, save):
    truth = history(1)
    paid = np.where(np.arange(160) % 40 == 20, 3.0, 0.0)
    bars = truth.bars.assign(**dict.fromkeys(vendors.PRICES, truth.bars["Close"] - np.cumsum(paid)))
    truth = vendors.Truth(bars, truth.split, truth.later, paid, truth.gain)
    save(vendors.yahoo(truth, None)[:80])
    with pytest.raises(BadInputError, match="shares at least three dates"):
        save(vendors.yfinance_adjusted(truth, None)[80:])
    save(vendors.yfinance_adjusted(truth, None)[75:])
    assert stored_growth(store, TICKER)[-1] == pytest.approx(total(truth).expected, rel=1e-3)


def test_one_tickers_jump_does_not_cost_a_markets_file(store, import_text):
    for day, closes in ((DAYS[0], [100, 30]), (DAYS[1], [50, 31])):
        prices = dict.fromkeys(vendors.PRICES, closes)
        import_text(pd.DataFrame({"Symbol": ["A", "B"], "Date": day, **prices}).to_csv(), ticker=None)
    assert stored_growth(store, "B") == pytest.approx([31 / 30])
    with pytest.raises(BadInputError, match="data split A 2024-03-05=2"):
        stored_growth(store, "A")


def test_a_declared_split_goes_only_with_its_whole_ticker(store, import_text):
    file = flat_prices(dict(zip(DAYS[:4], [125, 125, 100, 100], strict=True)))
    import_text(file)
    declare_splits(store, "ACME", [(date(2024, 3, 6), 1.25)])
    for kind, expected in ((Kind.PRICES, 1), (None, 0.8)):
        remove(store, ["ACME"], kind)
        import_text(file)
        assert stored_growth(store)[-1] == pytest.approx(expected)
