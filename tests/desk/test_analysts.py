import asyncio

import pandas as pd
import pytest

from local_agents.desk.desk import Desk
from local_agents.desk.memo import MemoizedModels
from local_agents.desk.roles import Role
from local_agents.llm.cache import CachedModel, CallCache
from local_agents.llm.model import Tier
from local_agents.market.view import Market
from tests.desk.scripted_desk import AT, by_role, run, settings_of, steps_of
from tests.scripted import WordCounter, client_of

TECHNICAL = Role.TECHNICAL_ANALYST


def test_an_analyst_sees_each_result_before_its_next_call(view):
    def tool(prompt):
        if "order_book:" in prompt and "volume() gave" not in prompt:
            return {"tool": "volume" if "volatility() gave" in prompt else "volatility"}
        return None

    decision = run(view, {"analysts.tool_steps": 5}, tool=tool)
    asked = steps_of(decision, TECHNICAL, "tools")
    assert [step.output.tool for step in asked] == ["volatility", "volume", "report"]
    facts = decision.evidence[TECHNICAL].facts
    assert all(f"{fact.id}: {fact.text}" in asked[-1].prompt for fact in facts)
    assert (
        len(facts) == len(steps_of(decision, TECHNICAL, "reading")) > len(run(view).evidence[TECHNICAL].facts)
    )


def test_a_repeated_call_runs_once_and_the_analyst_must_then_report(view):
    decision = run(
        view,
        {"analysts.tool_steps": 6},
        tool=lambda prompt: {"tool": "volume"} if "order_book:" in prompt else None,
    )
    tasks = [step.task for step in steps_of(decision, TECHNICAL) if step.task != "reading"]
    assert tasks == ["tools", "tools", "report"]
    assert sum("Trading volume" in fact.text for fact in decision.evidence[TECHNICAL].facts) == 1


def test_analysts_without_data_abstain_at_no_cost_and_say_why(planted):
    decision = run(Market({"SIM-A": planted.bars["SIM-A"]}).view("SIM-A", AT))
    assert list(decision.stances) == [TECHNICAL]
    for role in (Role.FUNDAMENTAL_ANALYST, Role.NEWS_ANALYST, Role.SENTIMENT_ANALYST):
        assert (steps_of(decision, role), bool(decision.evidence[role].note)) == ([], True)


def test_analysts_are_weighted_and_one_with_no_weight_is_not_asked(view):
    weights = {"analysts.weights": {"news": 3, "sentiment": 0, "fundamental": 0}}
    decision = run(view, weights, reading=by_role(0.1, news=0.9))
    assert decision.leans[0] == pytest.approx(0.7)
    assert not steps_of(decision, Role.SENTIMENT_ANALYST)


def test_evidence_longer_than_the_budget_is_cut_by_rank_and_the_cut_is_recorded(planted):
    texts = [f"Quorvane Systems {' '.join(f'w{n}x{k}' for k in range(500))}" for n in range(30)]
    news = pd.DataFrame({"known_at": [AT - pd.Timedelta(hours=n) for n in range(30)], "text": texts})
    view = Market({"SIM-A": planted.bars["SIM-A"]}, {"SIM-A": news}).view("SIM-A", AT)
    evidence = run(view).evidence[Role.NEWS_ANALYST]
    assert (len(evidence.facts), evidence.cut, "w0x0" in evidence.facts[0].text) == (1, 29, True)


def test_each_role_has_its_window_row_count_and_hash(view):
    decision = run(view, tool=lambda prompt: {"tool": "drawdown"} if "drawdown:" in prompt else None)
    assert len(decision.evidence) == 8  # four analysts, the trader and three reviewers
    for evidence in decision.evidence.values():
        read = [source for source in evidence.sources if source.rows]
        assert read and all(each.first <= each.last <= AT and len(each.sha256) == 64 for each in read)


def test_a_report_is_reused_while_its_evidence_is_unchanged(planted_market, tmp_path):
    model = WordCounter()
    clients = dict.fromkeys(Tier, client_of(CachedModel(model, CallCache(tmp_path / "calls"))))
    for day in (AT - pd.Timedelta(days=1), AT):
        model.batches.clear()
        decision = asyncio.run(
            Desk(settings_of(), MemoizedModels(clients)).decide(planted_market.view("SIM-A", day))
        )
    assert steps_of(decision, Role.FUNDAMENTAL_ANALYST, "report")
    assert not any("financial analyst" in call.prompt for batch in model.batches for call in batch)
