import numpy as np
import pandas as pd
import pytest

from local_agents.errors import BadInputError
from local_agents.market.calendar.exchanges import NEW_YORK
from local_agents.market.store.joining import join_bars
from local_agents.market.view import Market
from tests.market.samples import daily_bars

DAYS = [f"2024-03-{day:02}" for day in (4, 5, 6, 7, 8, 11, 12, 13, 14, 15)]
FIRST = daily_bars(
    dict(zip(DAYS[:6], range(100, 106), strict=True)), dividend=[0, 2.0, 0, 0, 0, 0], split=1.0
)


def second_fetch(ratio, start):
    """After a split on the eighth day, in single precision as Yahoo gives it."""
    closes = np.float32(np.arange(100, 110) / ratio)
    splits = [1] * 7 + [ratio, 1, 1]
    return daily_bars(dict(zip(DAYS, closes, strict=True)), volume=100.0 * ratio, split=splits)[start:]


@pytest.mark.parametrize("ratio", [4, 1.05, 0.1])
@pytest.mark.parametrize("start", [0, 2, 5, 6], ids=["all again", "overlap", "one shared bar", "none shared"])
def test_a_second_fetch_after_a_split_gives_one_series_with_no_jump(ratio, start):
    bars, warnings = join_bars(FIRST, second_fetch(ratio, start), restated=True)
    assert (bars["close"] * ratio).tolist() == pytest.approx(range(100, 110))
    assert bars["volume"].tolist() == pytest.approx([100 * ratio] * 10)
    assert bars["dividend"].iloc[1] == pytest.approx(2 / ratio)
    assert [f"divided by {ratio}" in warning for warning in warnings] == [True]
    before = Market({"ACME": bars}).view("ACME", FIRST["known_at"].iloc[-1]).prices()
    assert before["close"].tolist() == pytest.approx(FIRST["close"].tolist())
    assert join_bars(bars, second_fetch(ratio, start), restated=True)[1] == []


def test_a_restated_window_that_ends_before_the_split_moves_the_bars_on_both_sides():
    bars, _ = join_bars(FIRST, second_fetch(4, 2)[:2], restated=True)
    assert (bars["close"] * 4).tolist() == list(range(100, 106))


def test_a_corrected_close_rescales_nothing():
    bars, warnings = join_bars(FIRST, daily_bars({DAYS[4]: 104, DAYS[5]: 107}), restated=True)
    assert (len(bars), warnings) == (2, ["1 of the stored bars changed (first on 2024-03-11)"])


@pytest.mark.parametrize("start", [2, 6], ids=["shared closes show it", "its own split shows it"])
def test_a_file_on_another_basis_is_joined(start):
    bars, _ = join_bars(FIRST, second_fetch(4, start))
    assert (bars["close"] * 4).tolist() == pytest.approx(range(100, 110))


def test_an_older_file_is_put_on_the_stored_basis():
    bars, _ = join_bars(second_fetch(4, 2), FIRST)
    assert (bars["close"] * 4).tolist() == pytest.approx(range(100, 106))
    assert bars["dividend"].sum() == pytest.approx(0.5)


def test_a_file_as_traded_is_adjusted_for_the_stored_split():
    stored = second_fetch(4, 0)
    raw = daily_bars(dict(zip(DAYS, stored["close"] * ([4] * 7 + [1] * 3), strict=True)))
    bars, _ = join_bars(stored, raw)
    assert (bars["close"].tolist(), bars["split"].prod()) == (stored["close"].tolist(), 4)


def test_a_dividend_is_not_kept_for_prices_that_include_it():
    stored = daily_bars(dict(zip(DAYS[:4], [100, 98, 99, 97], strict=True)), dividend=[0, 2.0, 0, 0])
    bars, _ = join_bars(stored, daily_bars(dict(zip(DAYS[:4], [98, 98, 99, 97], strict=True))))
    assert bars["dividend"].sum() == 0


def test_a_table_of_closes_leaves_whole_bars_whole():
    stored = FIRST.assign(high=110.0)
    bars, warnings = join_bars(stored, FIRST.assign(volume=0.0))
    assert (bars.equals(stored), warnings) == (True, [])


def test_one_bad_tick_can_be_corrected():
    stored = daily_bars(dict(zip(DAYS[:3], [100, 1, 102], strict=True)))
    assert join_bars(stored, daily_bars({DAYS[1]: 101}))[0]["close"].tolist() == [101]


@pytest.mark.parametrize("seed", range(20))
def test_another_company_contradicts_and_another_basis_does_not(seed):
    random = np.random.default_rng(seed)
    days = NEW_YORK.sessions(pd.Timestamp("2024-01-02"), pd.Timestamp("2024-03-28"))
    market, own, other = random.normal(0, 0.01, (3, len(days)))
    ours, theirs = (100 * np.exp(np.cumsum(market + each)) for each in (own, other))
    stored, rival, adjusted = (
        daily_bars(dict(zip(days, closes.round(2), strict=True)))
        for closes in (ours, theirs, ours / 4 * np.where(days < "2024-02-15", 0.99, 1))
    )
    with pytest.raises(BadInputError, match=r"contradict.*--replace"):
        join_bars(stored[10:40], rival)
    assert join_bars(stored[10:40], adjusted)[0]["close"].equals(adjusted["close"])


def test_a_file_that_says_nothing_of_actions_keeps_the_stored_ones():
    stored = FIRST.assign(split=[1, 1, 2, 1, 1, 1])
    bars, warnings = join_bars(stored, FIRST.drop(columns=["dividend", "split"]))
    assert (bars["dividend"].sum(), bars["split"].prod(), warnings) == (2, 2, [])
