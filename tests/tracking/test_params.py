"""A run carries the settings that it read, and no others."""

from datetime import date
from pathlib import Path

import pytest

from local_agents.backtest.provenance import Provenance
from local_agents.backtest.window import Window
from local_agents.config import with_values
from local_agents.settings import Settings
from local_agents.strategies.named import NamedStrategy
from local_agents.tracking.manifest import DecideTask, RunManifest
from local_agents.tracking.params import run_params, study_params

JUNE = Window(first=date(2024, 6, 3), last=date(2024, 6, 28))
POLICY = {"coordinator.policy": "policy.toml"}
ROUTED = {"routing.roles.bull": "quick", "routing.roles.news_analyst": "deep"}


def settings(values):
    return with_values(Settings(), values)


@pytest.fixture
def params_of(planted_market):
    source = Provenance.of(planted_market, JUNE, {})
    return lambda task, values: run_params(RunManifest.of(Path(), task, JUNE, settings(values), source, {}))


@pytest.mark.parametrize(
    ("strategy", "values", "read", "unread"),
    [
        ("desk", {}, "debate.rounds review.rounds routing.trader costs.fee_bps", "learning.rounds"),
        (
            "desk",
            POLICY,
            "coordinator.policy coordinator.token_budget debate.on_deadlock review.rounds",
            "debate.rounds debate.min_rounds debate.consensus coordinator.escalate",
        ),
        (
            "vote",
            ROUTED,
            "routing.analysts routing.roles.news_analyst memory.track_record trader.horizon",
            "debate.rounds review.rounds routing.debate routing.roles.bull reasoning.trader",
        ),
        (
            "single",
            {},
            "routing.trader analysts.news_days limits.max_gross",
            "routing.analysts debate.rounds review.rounds memory.track_record coordinator.policy",
        ),
        ("single", {"portfolio.screen": "vote"}, "routing.trader routing.analysts", "debate.rounds"),
        ("macd", {}, "costs.fee_bps account.cash limits.allow_short", "limits.max_gross debate.rounds"),
        ("buy-and-hold", {}, "costs.fee_bps account.cash", "limits.allow_short schedule.every"),
    ],
)
def test_a_strategy_has_the_settings_that_it_reads(params_of, strategy, values, read, unread):
    params = params_of(NamedStrategy(strategy=strategy), values)
    assert [key for key in f"{read} {unread}".split() if key in params] == read.split()


def test_a_limit_that_comes_from_a_preset_is_given_too(params_of):
    params = params_of(NamedStrategy(strategy="desk"), {"limits.preset": "strict", "limits.min_stop_atr": 3})
    assert (params["limits.max_weight"], params["limits.min_stop_atr"]) == (0.05, 3)


def test_a_single_decision_pays_no_costs_and_keeps_no_schedule(params_of):
    params = params_of(DecideTask(instants={}, portfolio=None), {})
    assert [key in params for key in ("debate.rounds", "costs.fee_bps", "schedule.every")] == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(("strategy", "shorts"), [("desk", True), ("macd", False)])
def test_a_long_short_book_allows_shorts_to_the_desk_and_not_to_a_rule(params_of, strategy, shorts):
    params = params_of(NamedStrategy(strategy=strategy), {"portfolio.method": "long-short"})
    assert params["limits.allow_short"] is shorts


def test_a_walk_forward_gives_a_setting_for_each_fold_where_they_differ(params_of):
    first, third = (settings({"debate.rounds": rounds, "review.rounds": 1}) for rounds in (0, 3))
    params = params_of(NamedStrategy(strategy="desk", parts=((JUNE, first), (JUNE, None), (JUNE, third))), {})
    assert {key: value for key, value in params.items() if key.endswith(".rounds")} == {
        "fold_1.debate.rounds": 0,
        "fold_3.debate.rounds": 3,
        "review.rounds": 1,
    }


def test_a_study_has_no_setting_under_its_own_key():
    params = study_params(Settings(), {"debate.rounds": (0, 1)})
    assert {key: value for key, value in params.items() if not key.startswith("base.")} == {
        "space.debate.rounds": [0, 1]
    }
    assert (params["base.review.rounds"], "base.debate.rounds" in params) == (2, False)
