import asyncio
from dataclasses import replace
from statistics import fmean

import pandas as pd
import pytest

from local_agents.desk.desk import Desk
from local_agents.desk.memo import MemoizedModels
from local_agents.desk.roles import Role
from local_agents.llm.cache import CachedModel, CallCache
from local_agents.llm.model import Tier
from local_agents.llm.model_files.profiles import PROFILES
from local_agents.market.view import Market
from tests.desk.scripted_desk import (
    AT,
    BULLISH,
    NEWS_ALONE,
    PROSE,
    REASONING,
    by_words,
    news_view,
    run,
    settings_of,
    steps_of,
)
from tests.scripted import ScriptedClient, WordCounter, client_of

NEWS, TECHNICAL = Role.NEWS_ANALYST, Role.TECHNICAL_ANALYST


def test_an_analyst_sees_each_result_before_its_next_call(view):
    def tool(prompt):
        if "order_book:" in prompt and "volume() gave" not in prompt:
            return {"tool": "volume" if "volatility() gave" in prompt else "volatility"}
        return None

    decision = run(view, {"analysts.tool_steps": 5}, tool=tool)
    asked = steps_of(decision, TECHNICAL, "tools")
    assert [step.output.tool for step in asked] == ["volatility", "volume", "report"]
    added = decision.evidence[TECHNICAL].facts[len(run(view).evidence[TECHNICAL].facts) :]
    assert len(added) == 4 and all(f"{fact.id}: {fact.text}" in asked[-1].prompt for fact in added)


def test_a_repeated_call_runs_once_and_the_analyst_must_then_report(view):
    decision = run(
        view,
        {"analysts.tool_steps": 6} | PROSE,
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
    decision, plain = run(view, weights), run(view)
    assert decision.weights == pytest.approx(
        {NEWS: 3 * plain.weights[NEWS], TECHNICAL: plain.weights[TECHNICAL]}
    )
    assert decision.leans[0] == pytest.approx(fmean(decision.stances.values(), decision.weights.values()))
    assert not steps_of(decision, Role.SENTIMENT_ANALYST)


@pytest.mark.parametrize(
    ("settings", "read"), [({}, 20), ({"analysts.stories": 7}, 7), ({"analysts.stories": 0}, 30)]
)
def test_the_newest_stories_are_skimmed_and_the_cut_is_recorded(planted, settings, read):
    view = news_view(planted, *((n / 24, f"Quorvane Systems wins lot{n}") for n in range(30)))
    evidence = run(view, settings).evidence[NEWS]
    assert [fact.text for fact in evidence.facts] == [f"Company wins lot{n}" for n in range(read)]
    assert evidence.cut == 30 - read


def test_a_cpu_profile_skims_twenty_stories_and_a_gpu_profile_all():
    assert {(each.gpu, each.stories) for each in PROFILES.values()} == {(False, 20), (True, 0)}


def test_a_stance_weighs_stories_by_their_age(planted):
    view = news_view(planted, (0, "Quorvane Systems sales boom"), (1, "Quorvane Systems profit sags"))
    decision = run(view, NEWS_ALONE, reading=by_words(0.2, boom=0.8))
    assert decision.stances[NEWS] == pytest.approx((0.8 + 0.5 * 0.2) / 1.5)
    assert decision.weights[NEWS] == pytest.approx(1.5 / 3.5)


def test_filler_counts_for_next_to_nothing(planted):
    class Reader(ScriptedClient):
        async def score(self, prompt, question, **more):
            scored = await super().score(prompt, question, **more)
            return replace(scored, probability=0.5, sided=0.05) if "diary" in prompt else scored

    filler = [(0, f"Quorvane Systems diary entry{n}") for n in range(8)]
    view = news_view(planted, (0, "Quorvane Systems sales boom"), *filler)
    models = MemoizedModels(dict.fromkeys(Tier, Reader(**BULLISH)))
    assert asyncio.run(Desk(settings_of(NEWS_ALONE), models).decide(view)).stances[NEWS] > 0.72


def test_one_stale_story_alone_leaves_the_vote_near_a_half(planted):
    decision = run(news_view(planted, (6.9, "Quorvane Systems sales boom")), NEWS_ALONE, reading=0.95)
    assert decision.stances[NEWS] == pytest.approx(0.95) and decision.leans[0] < 0.52


def test_no_model_is_asked_what_code_knows(view):
    asked = {step.role for step in run(view).steps if step.is_reading}
    assert asked == {NEWS, Role.SENTIMENT_ANALYST}


def test_an_analyst_that_reasons_reads_its_leading_facts_in_order_of_time_and_is_scored_after(planted):
    stories = [(3, "Quorvane Systems sales boom"), (0, "Quorvane Systems says the sales figure was wrong")]
    view = news_view(planted, *stories, (6.9, "A recipe"))
    decision = run(
        view, NEWS_ALONE | REASONING, together=lambda prompt: 0.1 if "First cite" in prompt else 0.3
    )
    first, second = steps_of(decision, NEWS, "together")
    assert "N2 (3 days ago): Company sales boom\nN1 (today): Company says" in first.prompt
    assert "recipe" not in first.prompt and second.prompt.startswith(first.prompt)
    assert (first.output.reasoning, second.output.reasoning.cites) == (None, ("N1",))
    assert decision.stances[NEWS] == pytest.approx((0.8 + (0.1 + 0.3) / 2) / 2)


def test_each_role_has_its_window_row_count_and_hash(view):
    decision = run(view, tool=lambda prompt: {"tool": "drawdown"} if "drawdown:" in prompt else None)
    assert len(decision.evidence) == 8  # four analysts, the trader and three reviewers
    for evidence in decision.evidence.values():
        read = [source for source in evidence.sources if source.rows]
        assert read and all(each.first <= each.last <= AT and len(each.sha256) == 64 for each in read)


def test_a_story_is_read_once_however_many_decisions_see_it(planted_market, tmp_path):
    model, seen = WordCounter(), []
    clients = dict.fromkeys(Tier, client_of(CachedModel(model, CallCache(tmp_path / "calls"))))
    for days in range(5):
        view = planted_market.view("SIM-A", AT + pd.Timedelta(days=days))
        decision = asyncio.run(Desk(settings_of(), MemoizedModels(clients)).decide(view))
        seen += [step.prompt for step in steps_of(decision, NEWS, "reading")]
    computed = [
        call.prompt for batch in model.batches for call in batch if "neutral" in getattr(call, "labels", ())
    ]
    assert len(seen) > 2 * len(set(seen)) and {computed.count(prompt) for prompt in seen} == {1}
