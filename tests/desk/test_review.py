import numpy as np
import pytest

from local_agents.app.decide import size_decisions
from local_agents.desk.decision import Outcome
from local_agents.desk.roles import Role
from local_agents.market.view import Market
from local_agents.risk.entry import Status
from local_agents.settings import Settings
from tests.desk.scripted_desk import AT, PROSE, last_round, run, steps_of


def approves_only_less(prompt):
    return 0.3 if "large position with" in prompt else 0.7


@pytest.mark.parametrize(("concession", "size", "said"), [(0.8, 0.5, "accept"), (0.5, 0.75, "counter")])
def test_a_trader_who_gives_way_wins_the_second_round(view, concession, size, said):
    decision = run(view, PROSE, approval=approves_only_less, concession=concession)
    assert (decision.order.size, last_round(decision, Role.SAFE_REVIEWER)) == (size, 2)
    assert steps_of(decision, Role.TRADER)[-1].task == said
    assert run(view, {"review.rounds": 1}, approval=approves_only_less).outcome is Outcome.NO_CONSENSUS


@pytest.mark.parametrize(
    ("settings", "objection", "defence"),
    [(PROSE, "Halve the size", "I keep it because"), ({}, "I want the size halved.", "I keep the trade")],
)
def test_from_the_second_round_reviewers_hear_each_other_and_the_defence(view, settings, objection, defence):
    decision = run(view, settings, approval=approves_only_less, concession=0.2)
    assert (decision.outcome, decision.order) == (Outcome.NO_CONSENSUS, None)
    _, first, _, second = (step.prompt for step in steps_of(decision, Role.SAFE_REVIEWER, "approval"))
    assert f"Risky reviewer: {objection}" in second and f"Trader: {defence}" in second
    assert "reviewer:" not in first and "Safe reviewer:" not in second


def test_a_defence_can_win_the_reviewers_over(view):
    script = {"approval": lambda prompt: 0.9 if "I keep" in prompt else 0.4, "concession": 0.2}
    assert run(view, **script).order.size == 0.5  # 0.4 + 0.3 * (0.9 - 0.4) passes, and the manager halves it
    assert run(view, {"review.hearing_weight": 0.1}, **script).outcome is Outcome.NO_CONSENSUS


def test_the_trader_answers_each_change_on_its_own(view):
    decision = run(
        view,
        approval=approves_only_less,
        stop=0.7,
        horizon=0.7,
        concession=lambda prompt: 0.2 if "tighter stop" in prompt else 0.8,
    )
    assert [each.change for each in decision.revisions] == [
        "proposed",
        "size cut by 50%",
        "horizon cut by 50%",
    ]
    assert (decision.order.stop, decision.order.horizon) == (decision.revisions[0].order.stop, 5)


def test_reviewers_see_the_limits_and_what_their_tools_find(view):
    decision = run(
        view,
        {"limits.review_volatility_percentile": 0},
        tool=lambda prompt: {"tool": "value_at_risk"} if "value_at_risk:" in prompt else None,
    )
    (fact,) = decision.evidence[Role.SAFE_REVIEWER].facts
    closes = view.prices()["close"].tail(253)
    var = 1.645 * np.sqrt((closes.pct_change() ** 2).mean())
    assert fact.figures["value_at_risk_percent_of_allowance"] == pytest.approx(100 * var, rel=1e-3)
    prompt = steps_of(decision, Role.SAFE_REVIEWER, "approval")[0].prompt
    assert fact.text in prompt and "Limits flag volatility." in prompt


@pytest.mark.parametrize(("approval", "size"), [(0.8, 1), (0.4, 0.5), (0.2, None)])
def test_the_manager_has_the_last_word(view, approval, size):
    decision = run(view, approval=lambda prompt: approval if "You manage" in prompt else 0.9)
    assert (decision.order and decision.order.size, decision.steps[-1].role) == (size, Role.FUND_MANAGER)
    assert decision.outcome is (Outcome.TRADE if size else Outcome.VETO)


def test_without_review_rounds_the_proposal_goes_straight_to_the_manager(view):
    decision = run(view, {"review.rounds": 0})
    assert (decision.outcome, steps_of(decision, Role.SAFE_REVIEWER)) == (Outcome.TRADE, [])


@pytest.fixture(scope="module")
def oversold(planted):
    """A calm year, then a fall to 50: two deviations under a 20-day mean of 55, with an RSI of 28."""
    month = [58.5, 56.6, 56.6, 58.1, 56.7, 55.9, 58.9, 57.4, 55.4, 56.1]
    month += [56.3, 54.3, 52.2, 52.0, 52.2, 53.3, 53.5, 53.0, 53.0, 50.0]
    close = np.append(month[0] + 0.1 * (-1) ** np.arange(280), month)
    bars = planted.bars["SIM-A"][planted.bars["SIM-A"]["known_at"] <= AT].tail(300)
    opens = np.append(close[0], close[:-1])
    high, low = np.maximum(opens, close) + 0.2, np.minimum(opens, close) - 0.2
    return Market({"SIM-A": bars.assign(open=opens, high=high, low=low, close=close)})


def mean_reversion(market, preset):
    limits = {"limits.preset": preset, "limits.max_weight": 0.02, "debate.judge_weight": 1}
    decision = run(
        market.view("SIM-A", AT),
        limits,
        timing=0.3,
        reach=0.3,
        stop=0.8,
        approval=lambda prompt: 0.8 if "medium position with a very tight stop" in prompt else 0.3,
    )
    settings = Settings.model_validate({"limits": {"preset": preset, "max_weight": 0.02}})
    return decision, size_decisions(market, [decision], None, settings)[0]


def test_an_oversold_long_is_halved_and_its_stop_moved_and_then_approved(oversold):
    decision, sized = mean_reversion(oversold, "default")
    (seen,) = decision.evidence[Role.TRADER].facts
    assert (seen.text, seen.figures["close"], seen.figures["mean_close"]) == ("Volatility is high.", 50, 55)
    assert seen.figures["deviations_from_mean"] == pytest.approx(-2, abs=0.02)
    (stretched,) = (f for f in decision.evidence[Role.TECHNICAL_ANALYST].facts if "oversold" in f.text)
    assert stretched.figures["rsi_14"] == pytest.approx(28, abs=0.3)

    proposed = decision.revisions[0].order
    assert (proposed.side, proposed.entry, proposed.zone[1]) == ("long", "limit", 50)
    assert (proposed.size * 0.02, proposed.target) == pytest.approx((0.02, 55))

    order = decision.order
    assert (decision.outcome, last_round(decision, Role.SAFE_REVIEWER)) == (Outcome.TRADE, 2)
    assert (sized.weight_after, order.target) == pytest.approx((0.01, 55))
    assert (order.zone[0] - order.stop) / seen.figures["atr"] == pytest.approx(1.5, rel=1e-4)


def test_under_strict_that_stop_is_not_let_through(oversold):
    decision, sized = mean_reversion(oversold, "strict")
    refused = decision.revisions[-1]
    assert refused.change == "stop cut by 50%, refused by the hard limits"
    (failure,) = (check for check in refused.limits if check.status is Status.FAIL)
    assert failure.detail == "The stop is 1.50 ATRs below the entry zone; the minimum is 2."
    assert (decision.order, sized.shares_to_trade) == (None, 0)
