"""The exam's cases, and no name, decide how a model is used."""

import asyncio

import pytest

from local_agents.desk.decision import Outcome
from local_agents.desk.exam.skills import Skill, skill_cases, skill_mark
from local_agents.desk.memo import MemoizedModels
from local_agents.desk.roles import Role
from local_agents.desk.transcript import Transcript
from local_agents.llm.client import UnfitError, UnlistedError
from local_agents.llm.model import ModelError, Tier
from tests.desk.scripted_desk import BULLISH, NEWS_ALONE, by_words, news_view, run, steps_of
from tests.scripted import ScriptedClient

CASES = skill_cases()


def untangles(prompt):
    return next((0.9 if case.up else 0.1 for case in CASES.together if case.facts[-1] in prompt), 0.8)


def heeds_the_first(prompt):
    return next(
        (0.1 if case.up else 0.9 for case in CASES.together[:8] if case.facts[0] in prompt), untangles(prompt)
    )


def knows(pairs, otherwise):
    return lambda prompt: next(
        (
            score
            for pair in pairs
            for text, score in zip(pair, (0.9, 0.1), strict=True)
            if f'"{text}"' in prompt
        ),
        otherwise(prompt),
    )


def reasoners(decision):
    return {step.role for step in decision.steps if getattr(step.output, "reasoning", None)}


@pytest.mark.parametrize(
    ("judge", "settings", "weight"),
    [
        (untangles, {}, 0.7),
        (heeds_the_first, {}, 0.1),
        (untangles, {"reasoning.debate": "never"}, 0.1),
        (heeds_the_first, {"reasoning.debate": "always"}, 0.7),
    ],
)
def test_a_facilitator_reasons_and_counts_if_it_passes_or_a_setting_says_so(view, judge, settings, weight):
    decision = run(view, settings, lean=judge)
    assert reasoners(decision) == ({Role.FACILITATOR} if weight == 0.7 else set())
    assert decision.lean == pytest.approx(decision.leans[0] + weight * (0.8 - decision.leans[0]))


def test_a_model_that_reads_facts_together_reasons_in_every_other_role(view):
    assert reasoners(run(view, together=untangles)) >= {
        Role.NEWS_ANALYST,
        Role.TRADER,
        Role.SAFE_REVIEWER,
        Role.FUND_MANAGER,
    }


def test_the_exam_is_no_part_of_a_decision(view):
    decision = run(view, lean=untangles)
    assert not [step for step in decision.steps if "baby food" in step.prompt]
    assert decision.nominal_tokens == sum(step.tokens for step in decision.steps)


@pytest.mark.parametrize("skill", [Skill.IMPACT, Skill.SUBJECT])
def test_a_further_question_weighs_stories_only_on_a_model_that_can_answer_it(planted, skill):
    view = news_view(planted, (0, "Quorvane Systems sales boom"), (0, "Quorvane Systems profit sags"))
    answer, reading = by_words(0.1, boom=0.9), by_words(0.2, boom=0.8)
    able, unable = (
        run(view, NEWS_ALONE, reading=reading, **{skill.value: each})
        for each in (knows(getattr(CASES, skill), answer), answer)
    )
    assert able.leans[0] > 0.6 and unable.leans[0] == pytest.approx(0.5)
    assert not steps_of(unable, Role.NEWS_ANALYST, skill.value)


@pytest.mark.parametrize(
    ("text", "known", "settings", "votes"),
    [
        ("Quorvane Systems meldet überraschend hohe Verluste im Geschäftsjahr", [], {}, False),
        ("Quorvane Systems meldet überraschend hohe Verluste im Geschäftsjahr", ["de"], {}, True),
        ("Quorvane Systems meldet überraschend hohe Verluste", [], {"analysts.languages": ["de"]}, True),
        ("Quorvane Systems höjer utdelningen efter ett starkt år", ["de"], {}, False),
        ("Quorvane Systems höjer utdelningen efter ett starkt år", ["de", "ru", "tr"], {}, True),
    ],
)
def test_a_model_votes_only_in_a_language_that_it_reads(planted, text, known, settings, votes):
    pairs = [pair for code in known for pair in CASES.languages[code]]
    decision = run(news_view(planted, (0, text)), settings, reading=knows(pairs, lambda _: 0.8))
    assert (Role.NEWS_ANALYST in decision.stances) == votes
    assert ("quick cannot read" in decision.evidence[Role.NEWS_ANALYST].note) != votes
    assert any(text[-12:] in step.prompt for step in decision.steps) == votes


def test_prose_that_is_not_of_its_facts_fails():
    transcript = Transcript(MemoizedModels(dict.fromkeys(Tier, ScriptedClient(**BULLISH))))
    assert asyncio.run(skill_mark(transcript, Tier.DEEP, Skill.PROSE)).score == 0


@pytest.mark.parametrize("error", [UnfitError, UnlistedError])
def test_a_model_that_has_no_answer_to_a_further_question_is_not_asked_it(view, error):
    def subject(prompt):
        raise error("its server lists neither label")

    assert run(view, subject=subject).outcome is Outcome.TRADE


def test_an_exam_that_breaks_off_fails_the_decision_and_does_not_pass_for_a_weak_model(view):
    def fails_the_exam(prompt):
        if "baby food" in prompt:
            raise ModelError("out of memory")
        return 0.8

    decision = run(view, lean=fails_the_exam)
    assert (decision.outcome, "out of memory" in decision.reason) == (Outcome.FAILED, True)
