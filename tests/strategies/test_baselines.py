import numpy as np
import pandas as pd
import pytest

from local_agents.backtest.window import Window
from local_agents.config import with_values
from local_agents.settings import Settings
from local_agents.strategies.baselines import BASELINES, STRATEGIES, BuyAndHold, kdj_rsi, macd
from tests.backtest.markets import day, market_of, run


def changes(name, closes, first=0, allow_short=False):
    window = Window(first=day(first), last=day(len(closes)))
    settings = with_values(Settings(), {"limits.allow_short": allow_short})
    targets = STRATEGIES[name](settings).plan(market_of(A=closes), window).targets
    return [((target.date - day(0)).days, target.weight) for target in targets]


@pytest.mark.parametrize(("first", "bought"), [(-5, 0), (0, 0), (1, 2), (2, 2)])
def test_buy_and_hold_buys_equal_weights_at_the_first_open(first, bought):
    market = market_of(A=[100, None, 100, 100], B=[50, None, 50, 50])
    window = Window(first=day(first), last=day(3))
    fills = run(market, BuyAndHold().plan(market, window).targets, window=window).fills
    assert [(fill.date, fill.shares) for fill in fills] == [(day(bought), 50), (day(bought), 100)]


def test_sma_is_long_until_both_means_have_taken_in_a_step():
    step = [100] * 50 + [110] * 60
    assert changes("sma", step) == [(50, 1), (99, 0)]
    assert changes("sma", step, first=70) == [(69, 1), (99, 0)]  # the last close before the window


def test_zmr_holds_from_a_dip_until_the_mean_and_is_mirrored_for_shorts():
    closes = [100] * 20 + [90, 98, 100, 120, 100, 100]  # the means are 99.5, 99.4, 99.4, 100.4, 100.4
    assert changes("zmr", closes) == [(20, 1), (22, 0)]
    assert changes("zmr", closes, allow_short=True) == [(20, 1), (22, 0), (23, -1), (24, 0)]


def test_macd_and_kdj_rsi_agree_with_the_indicator_library():
    import pandas_ta_classic as ta

    close = pd.Series(100 * np.exp(np.random.default_rng(1).normal(0, 0.02, 900).cumsum()))
    bars = pd.DataFrame({"high": close * 1.01, "low": close * 0.99, "close": close})
    # The two start their averages differently, which has faded by bar 300.
    assert macd(bars)[300:].tolist() == np.sign(ta.macd(close).iloc[300:, 1]).tolist()
    long, sides = False, []
    for j, rsi in zip(ta.kdj(bars["high"], bars["low"], close).iloc[:, 2], ta.rsi(close), strict=True):
        long = (long or (j < 20 and rsi < 30)) and not (j > 80 or rsi > 70)
        sides.append(long)
    assert any(sides[300:])
    assert (kdj_rsi(bars)[300:] > 0).tolist() == sides[300:]


@pytest.mark.parametrize("name", BASELINES[1:])
def test_a_rule_reads_no_later_bar_and_sits_out_flat_or_short_history(name):
    closes = 100 * np.exp(np.random.default_rng(0).normal(0, 0.03, 200).cumsum())
    whole = changes(name, closes, allow_short=True)
    assert len(whole) > 1
    for end in (70, 120, 170):
        assert changes(name, closes[: end + 1], allow_short=True) == [each for each in whole if each[0] < end]
    assert changes(name, [0.1] * 80, allow_short=True) == changes(name, [1, 2]) == changes(name, [1]) == []
