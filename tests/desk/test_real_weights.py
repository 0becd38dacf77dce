"""The desk on real weights. These assert validity and direction, never trading skill."""

import asyncio
import re

import numpy as np
import pandas as pd
import pytest

from local_agents.config import with_values
from local_agents.desk.decision import Outcome, ScoredAnswer, ToolUse
from local_agents.desk.desk import Desk
from local_agents.desk.exam.scoring import Examiner
from local_agents.desk.exam.skills import Skill, language_mark, skill_mark
from local_agents.desk.memo import MemoizedModels
from local_agents.desk.roles import Role
from local_agents.desk.roster import Roster
from local_agents.desk.settings import DeskSettings
from local_agents.desk.transcript import Transcript
from local_agents.evidence.options import EvidenceOptions
from local_agents.evidence.texts.headlines import as_stories, headlines
from local_agents.llm.backends.llama_cpp.engine import Engine
from local_agents.llm.cache import CachedModel, CallCache
from local_agents.llm.model import Tier
from local_agents.llm.model_files.profiles import CPU
from local_agents.market.view import Market
from tests.conftest import LIBRARY
from tests.scripted import client_of

RALLY = pd.Timestamp("2024-06-07 20:00", tz="UTC")  # SIM-A has good news and a rising price
BRIEF = {"desk.max_characters": 40, "analysts.evidence_tokens": 40, "analysts.stories": 4}
LENIENT = with_values(DeskSettings(), BRIEF | {"debate.consensus": 0.5, "review.consensus": 0})


@pytest.fixture(scope="module")
def quick(quick_engine, tmp_path_factory):
    cache = CallCache(tmp_path_factory.mktemp("desk") / "calls")
    return dict.fromkeys(Tier, client_of(CachedModel(quick_engine, cache)))


def run(view, clients, settings=LENIENT):
    return asyncio.run(Desk(settings, MemoizedModels(clients)).decide(view))


def assert_every_role_is_valid(decision):
    assert decision.outcome in (Outcome.TRADE, Outcome.VETO)
    assert {step.role for step in decision.steps} == set(Role)
    for step in decision.steps:
        if isinstance(step.output, ScoredAnswer):
            assert 0 < step.output.probability < 1
        elif isinstance(step.output, ToolUse):
            assert step.output.tool in step.prompt
        else:
            assert len(step.output.text.split()) >= 3
            assert all(re.search(rf"(?m)^{cited}\b", step.prompt) for cited in step.output.cites)


def test_every_role_is_valid_on_the_quick_model(planted_market, quick):
    assert_every_role_is_valid(run(planted_market.view("SIM-A", RALLY), quick))


def test_every_role_that_is_made_to_reason_and_write_is_valid(planted_market, quick):
    forced = {"desk.prose": "always", "reasoning.debate": "always", "reasoning.trader": "always"}
    decision = run(planted_market.view("SIM-A", RALLY), quick, with_values(LENIENT, forced))
    assert_every_role_is_valid(decision)
    reasoned = {step.role for step in decision.steps if getattr(step.output, "reasoning", None)}
    assert reasoned == {Role.FACILITATOR, Role.TRADER}


def test_the_exam_finds_that_the_quick_model_can_neither_judge_nor_read_chinese(quick):
    async def marks():
        transcript = Transcript(MemoizedModels(quick))
        return await skill_mark(transcript, Tier.QUICK, Skill.JUDGE), await language_mark(
            transcript, Tier.QUICK, "zh"
        )

    assert [mark.passed for mark in asyncio.run(marks())] == [False, False]


def test_neutral_is_near_a_half_and_stronger_news_is_further_from_it(quick):
    texts = [
        "Company collapses into insolvency as losses spiral",
        "Company quarterly sales slip",
        "Company publishes the agenda of its meeting",
        "Company sales edge up slightly, as costs also rise",
        "Company smashes records as profit soars",
    ]
    examiner = Examiner(roster := Roster(LENIENT), Transcript(MemoizedModels(quick)))
    scores = asyncio.run(examiner.skim(roster.analysts[1].config, as_stories(texts, [""] * 5, mask=True)))
    assert scores == sorted(scores) and scores[1] < 0.5 < scores[3] and abs(scores[2] - 0.5) < 0.15


def test_the_deep_model_reverses_its_stance_with_the_evidence():
    roster, deep = Roster(LENIENT), client_of(Engine(LIBRARY.resolve(CPU.deep), CPU))
    examiner, news = (
        Examiner(roster, Transcript(MemoizedModels(dict.fromkeys(Tier, deep)))),
        roster.analysts[1].config,
    )

    async def examine():
        return (await examiner.examine(news, pairs=3)).direction, await examiner.valid(news)

    assert asyncio.run(examine()) == (1, 1)


def test_a_review_that_objects_is_valid_too(planted_market, quick):
    decision = run(planted_market.view("SIM-A", RALLY), quick, with_values(LENIENT, {"review.consensus": 1}))
    assert (decision.outcome, decision.steps[-1].round) == (Outcome.NO_CONSENSUS, 2)
    assert "concession" in {step.task for step in decision.steps}


def test_changing_all_data_after_a_day_changes_no_prompt_up_to_it(planted, planted_market, quick):
    bars, news = planted.bars["SIM-A"].copy(), planted.news["SIM-A"].copy()
    others = {
        kind: {name: rows[rows["known_at"] <= RALLY] for name, rows in frames.items()}
        for kind, frames in planted.other_kinds.items()
    }
    prices = ["open", "high", "low", "close"]
    later = bars["known_at"] > RALLY
    bars.loc[later, prices] *= np.random.default_rng(0).uniform(0.2, 0.6, (later.sum(), 1))
    bars.loc[later, ["volume", "dividend"]] = 3.0
    bars[prices] /= 4  # a later split restates the earlier prices and volumes too
    bars["volume"] *= 4
    bars["split"] = np.where(bars.index == "2024-09-03", 4.0, 1.0)
    news.loc[news["known_at"] > RALLY, "text"] = "Quorvane Systems goes bankrupt"
    changed = Market.of({"SIM-A": bars}, others | {"news": {"SIM-A": news}})

    def prompts(market, days):
        decision = run(market.view("SIM-A", RALLY + pd.Timedelta(days=days)), quick)
        return [step.prompt for step in decision.steps]

    for days in (-1, 0):
        assert prompts(changed, days) == prompts(planted_market, days)
    later = headlines(changed.view("SIM-A", RALLY + pd.Timedelta(days=5)), EvidenceOptions())
    assert any("bankrupt" in fact.text for fact in later.facts)


def test_a_model_that_cannot_answer_gives_failed_and_never_hold(planted_market):
    cramped = Engine(LIBRARY.resolve(CPU.quick), CPU.model_copy(update={"context": 256}))
    decision = run(planted_market.view("SIM-A", RALLY), dict.fromkeys(Tier, client_of(cramped)))
    assert (decision.outcome, decision.order) == (Outcome.FAILED, None)
    assert "the context holds 256" in decision.reason
