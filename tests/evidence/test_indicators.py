import numpy as np
import pandas as pd
import pytest

from local_agents.evidence.indicators import FAMILIES, indicator_table
from tests.evidence.views import bars_of, random_bars, run, view_of

INDICATORS = [each for family in FAMILIES.values() for each in family]
BARS = random_bars(400)
BARS.loc[BARS.index[::63], "dividend"] = 0.5
BARS.loc[BARS.index[[0, 150]], "volume"] = 0
BARS.loc[BARS.index[280], ["open", "high", "low"]] = BARS["close"].iloc[280]


@pytest.fixture(scope="module")
def whole():
    return indicator_table(BARS)


def test_over_sixty_different_indicators_all_have_values(whole):
    assert len({each.function for each in INDICATORS}) >= 60
    values = whole[[each.name for each in INDICATORS]].iloc[-100:]
    assert values.notna().all(axis=None)
    assert values.nunique().min() > 3
    assert not values.round(6).T.duplicated().any()


@pytest.mark.parametrize("length", [1, 27, 64, 270])
def test_every_indicator_is_the_same_with_or_without_later_bars(whole, length):
    pd.testing.assert_frame_equal(indicator_table(BARS.iloc[:length]), whole.iloc[:length], rtol=0, atol=2e-9)


def test_no_indicator_depends_on_the_scale_of_prices_or_volumes(whole):
    pence = BARS.assign(**{name: BARS[name] * 1e-7 for name in ("open", "high", "low", "close", "dividend")})
    pd.testing.assert_frame_equal(
        indicator_table(pence.assign(volume=BARS["volume"] * 7e5)), whole, atol=1e-6
    )


def test_every_indicator_has_an_equal_vote_and_is_on_record(whole):
    view = view_of(BARS)
    facts = [fact for tool in ("trend", "momentum", "volatility", "volume") for fact in run(tool, view).facts]
    for family, indicators in FAMILIES.items():
        [figures] = [
            fact.figures for fact in facts if {each.name for each in indicators} <= set(fact.figures)
        ]
        votes = []
        for each in indicators:
            value = whole[each.name].iloc[-1]
            assert figures[each.name] == pytest.approx(value, rel=1e-4, abs=1e-6)
            usual = whole[each.name].iloc[-252:].median()
            away = np.log(value / usual) if each.neutral is None else value - each.neutral
            votes.append(np.clip(away / each.span, -1, 1))
        assert figures["vote"] == pytest.approx(np.mean(votes), abs=1e-5), family


def test_every_indicator_points_the_way_of_its_family(whole):
    for family, indicators in FAMILIES.items():
        for each in indicators:
            assert whole[each.name].corr(whole[family]) > 0.3, each.name


def test_rsi_follows_wilders_smoothing():
    # Seven rises of 2 and seven falls of 1: the first averages are 1 and 1/2, so RSI = 100 * 1 / 1.5.
    # A rise of 8: (13 * 1 + 8) / 14 = 3/2 and 13/28, so RSI = 100 * 42 / 55.
    # A fall of 7: 39/28 and (13 * 13/28 + 7) / 14 = 365/392, so RSI = 100 * 546 / 911.
    closes = [100, 102, 101, 103, 102, 104, 103, 105, 104, 106, 105, 107, 106, 108, 107, 115, 108]
    rsi = indicator_table(bars_of(closes))["rsi_14"]
    assert rsi.iloc[:14].isna().all()
    assert rsi.iloc[14:].tolist() == pytest.approx([66.666667, 76.363636, 59.934138])
