"""The path of one decision, from the reports to the outcome."""

import asyncio
import random

import pandas as pd
import pytest

from local_agents.desk.decision import Failed, Outcome
from local_agents.desk.desk import Desk, Mode
from local_agents.desk.memo import MemoizedModels
from local_agents.desk.roles import Role, Stage
from local_agents.desk.statements import Statement
from local_agents.evidence.price_history import price_risk
from local_agents.llm.model import ModelError, Tier
from local_agents.market.view import Market
from local_agents.report.decision import describe_orders
from local_agents.risk.order import Order, Side
from tests.desk.scripted_desk import AT, BEARISH, BULLISH, PROSE, last_round, run, settings_of, steps_of
from tests.scripted import Broken, client_of

SHORTS = {"limits.allow_short": True}


def test_a_clear_case_passes_every_role_and_is_priced_in_atrs(view):
    decision, risk = run(view), price_risk(view)
    assert decision.outcome is Outcome.TRADE
    assert {step.role for step in decision.steps} == set(Role)
    stop, target = risk.close - 3 * risk.atr, risk.close + 6 * risk.atr
    assert decision.order == Order(side=Side.LONG, size=1, stop=stop, target=target, horizon=10)
    assert decision.nominal_tokens == sum(step.tokens for step in decision.steps)


def test_each_term_follows_its_own_score(view):
    risk = price_risk(view)
    order = run(view, {"trader.trailing_stop": True}, risk=0.7, timing=0.3, duration=0.3).order
    assert order.zone == pytest.approx((risk.close - 0.5 * risk.atr, risk.close))
    assert (order.stop, order.trail) == pytest.approx((risk.close - 2.5 * risk.atr, 2 * risk.atr))
    assert (order.target, order.horizon) == pytest.approx((risk.close + 4 * risk.atr, 5))


def test_a_short_mirrors_a_long_and_is_reviewed(view):
    decision, risk = run(view, SHORTS, **BEARISH), price_risk(view)
    assert (decision.order.side, decision.closes) == (Side.SHORT, Side.LONG)
    assert decision.order.stop == pytest.approx(risk.close + 3 * risk.atr)
    assert "short position" in steps_of(decision, Role.SAFE_REVIEWER, "approval")[0].prompt


@pytest.mark.parametrize(("outlook", "size"), [(0.56, 0.25), (0.7, 0.5), (0.9, 1.0)])
def test_size_follows_conviction(view, outlook, size):
    assert run(view, outlook=outlook).order.size == size


def test_a_buy_with_no_conviction_adds_no_exposure(view):
    decision = run(view, outlook=0.5)
    assert (decision.outcome, decision.order, decision.closes) == (Outcome.HOLD, None, None)


def test_a_hold_that_quotes_a_buy_rating_is_a_hold(view):
    decision = run(view, PROSE, outlook=0.5, words="analysts say STRONG BUY.")
    assert (decision.outcome, decision.order) == (Outcome.HOLD, None)
    assert "STRONG BUY" in decision.steps[-1].output.text
    assert decision.reason.startswith("The trader's conviction is 0.50, under the 0.55")


def test_a_bearish_verdict_closes_a_long_though_volatility_vetoes_any_entry(view):
    wild = {"limits.max_volatility": 0.01}
    flat, short = run(view, wild, **BEARISH), run(view, wild | SHORTS, **BEARISH)
    assert (flat.outcome, flat.order) == (Outcome.TRADE, Order(side=Side.FLAT, size=0))
    assert (short.outcome, short.order, short.closes) == (Outcome.VETO, None, Side.LONG)


def test_a_failed_limit_is_a_veto_that_costs_no_further_call(view):
    decision = run(view, {"limits.max_volatility": 0.01})
    assert (decision.outcome, decision.order, decision.steps[-1].role) == (Outcome.VETO, None, Role.TRADER)
    assert "above the limit" in decision.reason


def test_with_too_little_history_no_stop_is_made_up(planted_market):
    decision = run(planted_market.view("SIM-A", pd.Timestamp("2021-01-12 21:00", tz="UTC")))
    assert (decision.outcome, decision.order) == (Outcome.VETO, None)
    assert "ATR is missing" in decision.reason
    assert "Too little price history" in decision.evidence[Role.TECHNICAL_ANALYST].note


def test_with_no_evidence_no_model_is_asked(planted):
    view = Market({"SIM-A": planted.bars["SIM-A"].head(3)}).view("SIM-A", AT)
    for mode in Mode:
        decision = run(view, desk={"mode": mode})
        assert (decision.outcome, decision.steps) == (Outcome.NO_CONSENSUS, ())


@pytest.mark.parametrize("task", ["reading", "lean", "outlook", "timing", "approval", "tool"])
def test_a_failure_at_any_stage_is_failed_with_its_cause(view, task):
    def fail(prompt):
        raise ModelError("out of memory")

    decision = run(view, {"reasoning": {"debate": "never"}}, **{task: fail})
    assert (decision.outcome, decision.order, decision.closes) == (Outcome.FAILED, None, None)
    assert "failed: out of memory" in decision.reason
    assert Failed(error="out of memory") in [step.output for step in decision.steps]


def test_a_model_that_raises_on_every_call_fails_the_decision(view):
    desk = Desk(settings_of(), MemoizedModels(dict.fromkeys(Tier, client_of(Broken()))))
    decision = asyncio.run(desk.decide(view))
    assert (decision.outcome, "fell off the bus" in decision.reason) == (Outcome.FAILED, True)


def test_routing_picks_a_model_by_stage_and_by_role(view):
    decision = run(view, {"routing.debate": "quick", "routing.review": "deep", "routing.roles.bear": "deep"})
    quick = {step.role for step in decision.steps if step.model == "quick"}
    assert quick == {Role.BULL, Role.FACILITATOR, *(r for r in Role if Stage.of(r) is Stage.ANALYSTS)}


def test_prompts_name_no_company_unless_asked_to(view):
    assert not any("Quorvane" in step.prompt or "SIM-A" in step.prompt for step in run(view).steps)
    assert any("Quorvane" in step.prompt for step in run(view, {"desk.mask_identity": False}).steps)


def test_the_vote_and_the_single_agent_trade_with_no_debate(view):
    vote, single = (run(view, desk={"mode": each}) for each in (Mode.VOTE, Mode.SINGLE))
    assert {Stage.of(step.role) for step in vote.steps} == {Stage.ANALYSTS}
    assert all(f"{letter}1 (" in single.steps[0].prompt for letter in "FNST")
    assert (len(single.steps), vote.order.side, single.order) == (1, Side.LONG, run(view).order)


def test_any_decision_ends_within_its_caps_and_only_a_trade_has_an_order(view):
    draw, seen = random.Random(0), set()
    for _ in range(80):
        caps = {
            "debate.rounds": draw.randint(0, 3),
            "review.rounds": draw.randint(0, 3),
            "analysts.tool_steps": draw.randint(0, 3),
            "limits.allow_short": draw.random() < 0.5,
            "limits.max_volatility": draw.choice([0.01, 1.5, 1.5]),
        }
        calls = iter(lambda: {"tool": draw.choice(["volatility", "volume", "order_book"])}, None)
        decision = run(
            view,
            caps,
            tool=lambda prompt, calls=calls: next(calls) if "order_book" in prompt else None,
            **{task: draw.random() for task in BULLISH},
        )
        seen.add(decision.outcome)
        assert last_round(decision, Role.BULL) <= caps["debate.rounds"]
        assert last_round(decision, Role.SAFE_REVIEWER) <= caps["review.rounds"]
        assert len(steps_of(decision, Role.TECHNICAL_ANALYST, "tools")) <= caps["analysts.tool_steps"]
        assert (decision.order is not None) == (decision.outcome is Outcome.TRADE)
        if decision.revisions and "refused" in decision.revisions[0].change:
            assert (decision.outcome, decision.steps[-1].role) == (Outcome.VETO, Role.TRADER)
        elif decision.revisions and decision.order:
            first = decision.revisions[0].order
            assert (decision.order.side, decision.order.size <= first.size) == (first.side, True)
    assert seen == set(Outcome) - {Outcome.FAILED}


def test_a_price_that_is_not_in_the_evidence_is_flagged_and_moves_no_term(view):
    decision = run(view, PROSE, words="it will reach 187.50 as F1 says.")
    assert steps_of(decision, Role.BULL)[0].output.unsupported == ("187.50",)
    assert "[unsupported, not in its evidence: 187.50]" in describe_orders([decision], [])
    assert decision.order == run(view).order


@pytest.mark.parametrize(
    ("said", "unsupported"),
    [("So up 1,200.0 as N12 says", ()), ("So up 12% to $5", ("12", "5")), ("So 200 is near", ("200",))],
)
def test_a_figure_counts_as_supported_only_by_its_whole_value(said, unsupported):
    assert Statement(text=said).checked("So", 70, ["Company hires 1200"]).unsupported == unsupported


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("So it rose 25.", "So it rose 25."),
        ("So it rose, 12.", "So it rose, 12."),
        ("So it rose, by 2.", "So it rose, by..."),
    ],
)
def test_a_sentence_that_meets_its_bound_loses_its_half_word(said, shown):
    assert Statement(text=said).checked("So", 13, ()).text == shown
