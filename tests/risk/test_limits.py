import numpy as np
import pytest
import tomli_w

from local_agents.config import Frozen, read_toml, validated, with_values
from local_agents.errors import BadInputError
from local_agents.risk.entry import RiskFigures, Status, check_entry
from local_agents.risk.limits import LimitSettings
from local_agents.risk.order import Order, Side

CALM = {"close": 100, "atr": 2, "volatility": 0.3, "volatility_percentile": 50, "traded_value": 1e6}


def checks(stop=96, min_traded_value=1e6, **figures):
    found = check_entry(
        Order(side=Side.LONG, size=1, stop=stop),
        RiskFigures(**CALM | figures),
        LimitSettings(min_traded_value=min_traded_value),
    )
    return {check.name: check for check in found}


@pytest.mark.parametrize(
    ("change", "name", "status", "words"),
    [
        ({}, "stop_distance", Status.PASS, "2.00 ATRs"),  # (100 - 96) / 2
        ({"stop": 99}, "stop_distance", Status.FAIL, "0.50 ATRs"),
        ({"stop": 104}, "stop_distance", Status.FAIL, "not below the close"),
        ({"stop": None}, "stop_distance", Status.FAIL, "stop is missing"),
        ({"stop": None, "atr": None}, "stop_distance", Status.FAIL, "ATR is missing"),
        ({"atr": 0}, "stop_distance", Status.FAIL, "ATR is 0"),
        ({"volatility": 1.5}, "volatility", Status.PASS, "150.0%"),
        ({"volatility": 1.6, "volatility_percentile": 99}, "volatility", Status.FAIL, "160.0%"),
        ({"volatility_percentile": 90}, "volatility", Status.PASS, "percentile 90"),
        ({"volatility_percentile": 95}, "volatility", Status.HOLD_FOR_REVIEW, "percentile 95"),
        ({"volatility_percentile": None}, "volatility", Status.PASS, "too little history"),
        ({"volatility": None}, "volatility", Status.HOLD_FOR_REVIEW, "unknown"),
        ({"traded_value": 5000}, "liquidity", Status.FAIL, "5,000"),
        ({"traded_value": 0, "min_traded_value": 0}, "liquidity", Status.PASS, "no minimum"),
    ],
)
def test_each_limit_judges_its_own_figure(change, name, status, words):
    found = checks(**change)
    check = found.pop(name)
    assert check.status is status
    assert words in check.detail
    assert [other.status for other in found.values()] == [Status.PASS, Status.PASS]


def test_a_stop_at_exactly_the_minimum_distance_passes():
    rng = np.random.default_rng(0)
    for close in 10 ** rng.uniform(-4, 6, 200):
        atr = close * rng.uniform(0.0005, 0.1)
        assert checks(stop=close - atr, close=close, atr=atr)["stop_distance"].status is Status.PASS


def test_going_flat_is_never_blocked():
    wild = RiskFigures(**CALM | {"volatility": 9, "atr": None})
    assert check_entry(Order(side=Side.FLAT, size=0), wild, LimitSettings()) == ()


def test_the_allowance_is_an_equal_share_unless_set():
    assert LimitSettings().allowance(4) == 0.25
    assert LimitSettings(max_weight=0.4).allowance(4) == 0.4


@pytest.mark.parametrize(
    ("terms", "status", "words"),
    [
        ({"side": "short", "stop": 104}, Status.PASS, "2.00 ATRs above the close"),
        ({"side": "short", "stop": 99}, Status.FAIL, "not above the close"),
        ({"side": "long", "stop": 95, "entry": "limit", "zone": (98, 100)}, Status.FAIL, "1.50 ATRs below"),
        ({"side": "short", "stop": 106, "entry": "limit", "zone": (100, 102)}, Status.PASS, "2.00 ATRs"),
        ({"side": "long", "stop": 90, "trail": 3}, Status.FAIL, "1.50 ATRs"),
        ({"side": "long", "trail": 4}, Status.PASS, "2.00 ATRs"),
    ],
)
def test_a_strict_stop_is_two_atrs_from_any_fill(terms, status, words):
    strict = LimitSettings(preset="strict", allow_short=True)
    check = check_entry(Order(size=1, **terms), RiskFigures(**CALM), strict)[1]
    assert check.status is status
    assert words in check.detail


def test_a_short_fails_unless_allowed():
    [check] = check_entry(Order(side=Side.SHORT, size=1, stop=104), RiskFigures(**CALM), LimitSettings())
    assert (check.name, check.status) == ("side", Status.FAIL)


class Holder(Frozen):
    limits: LimitSettings = LimitSettings()


def governed(settings):
    limits = settings.limits
    return limits.max_weight, limits.max_added_var, limits.min_stop_atr, limits.volatility_lookback


def through_file(settings, folder):
    (folder / "settings.toml").write_text(tomli_w.dumps(settings.model_dump(mode="json", exclude_none=True)))
    return validated(Holder, read_toml(folder / "settings.toml"))


def test_a_preset_can_be_switched_over_dumped_settings(tmp_path):
    strict = with_values(through_file(Holder(), tmp_path), {"limits.preset": "strict"})
    assert governed(strict) == governed(through_file(strict, tmp_path)) == (0.05, 0.02, 2, 20)
    back = with_values(through_file(strict, tmp_path), {"limits.preset": "default"})
    assert governed(back) == (None, None, 1, 252)


def test_a_given_key_wins_over_the_preset_even_at_its_default_value(tmp_path):
    given = through_file(with_values(Holder(), {"limits.min_stop_atr": 1}), tmp_path)
    assert governed(with_values(given, {"limits.preset": "strict"})) == (0.05, 0.02, 1, 20)


def test_an_unknown_preset_is_named():
    with pytest.raises(BadInputError, match=r"limits\.preset cannot be 'lax'.*'strict'"):
        with_values(Holder(), {"limits.preset": "lax"})
