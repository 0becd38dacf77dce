"""The reason for a decision, and what the later roles see of its evidence."""

import random
import zlib

import pandas as pd
import pytest

from local_agents.desk.decision import Outcome
from local_agents.desk.desk import Mode
from local_agents.desk.roles import Role
from local_agents.report.decision import describe, describe_orders
from tests.desk.scripted_desk import AT, BULLISH, NEWS_ALONE, PROSE, by_words, news_view, run, steps_of

MIXED = ((0, "Quorvane Systems sales boom"), (0, "Quorvane Systems profit sags"))


def test_the_reason_is_the_facts_that_moved_the_lean_whatever_a_model_says(planted):
    decision = run(
        news_view(planted, *MIXED),
        NEWS_ALONE | PROSE | {"debate.rounds": 0},
        reading=by_words(0.4, boom=0.9),
        words="the company reports better-than-expected results.",
    )
    assert decision.reason == (
        'The lean is 0.65, moved from 0.50 by: +0.20 N1 "Company sales boom"; -0.05 N2 "Company profit sags".'
    )
    assert "The trader: I buy because the company reports" in describe_orders([decision], [])


def test_a_model_that_fails_the_exam_for_prose_writes_none(view):
    decision = run(view, words="nonsense.", approval=0.3)
    assert "nonsense" not in describe(decision, in_full=True) + describe_orders([decision], [])


def test_the_effects_of_facts_add_up_to_any_lean(planted_market):
    dice = random.Random(0)
    for trial in range(40):
        stages = ("analysts", "debate")
        settings = {f"reasoning.{stage}": dice.choice(["always", "never"]) for stage in stages}
        settings |= {"debate.min_rounds": dice.randint(0, 2), "analysts.weights.news": dice.choice([0, 1, 4])}
        view = planted_market.view("SIM-A", AT - pd.Timedelta(weeks=trial))
        script = dict.fromkeys(BULLISH, lambda prompt: 0.05 + 0.9 * zlib.crc32(prompt.encode()) / 2**32)
        decision = run(view, settings, {"mode": dice.choice(list(Mode))}, **script)
        facts = {fact.id: fact.text for each in decision.evidence.values() for fact in each.facts}
        assert 0 < decision.lean < 1
        assert sum(each.effect for each in decision.drivers) == pytest.approx(decision.lean - 0.5)
        assert all(facts[each.id] == each.text for each in decision.drivers)


def test_with_no_debate_a_weak_lean_gives_itself_and_the_threshold_that_it_missed(planted):
    decision = run(news_view(planted, *MIXED), NEWS_ALONE | {"debate.rounds": 0}, reading=0.52)
    assert decision.outcome is Outcome.NO_CONSENSUS
    assert decision.reason.startswith(
        "The lean is too weak: the desk acts at 0.55 or more, or 0.45 or less (debate.consensus). "
        "The lean is 0.52"
    )


def test_trader_reviewers_and_manager_see_the_facts_for_and_against(planted):
    decision = run(news_view(planted, *MIXED), NEWS_ALONE, reading=by_words(0.4, boom=0.9))
    thesis = "For:\nN1 (today): Company sales boom\nAgainst:\nN2 (today): Company profit sags"
    asked = {Role.TRADER: "outlook", Role.SAFE_REVIEWER: "approval", Role.FUND_MANAGER: "approval"}
    assert all(thesis in steps_of(decision, role, task)[-1].prompt for role, task in asked.items())


def test_they_hear_when_results_are_due(planted):
    filed = planted.other_kinds["fundamentals"]["SIM-A"]["known_at"].unique()[14]
    quiet = planted.market().until(filed)
    prompts = (
        steps_of(
            run(quiet.view("SIM-A", filed + pd.Timedelta(days=days)), {"debate.judge_weight": 1}), Role.TRADER
        )[0].prompt
        for days in (30, 85)
    )
    assert ["Results are due within two weeks." in each for each in prompts] == [False, True]


def test_the_report_quotes_what_a_debater_puts_forward_and_says_what_a_flat_order_does(planted):
    stories = [(0, f"Quorvane Systems loses lot{n}") for n in range(12)] + [(3, "Quorvane Systems boom")]
    decision = run(
        news_view(planted, *stories), NEWS_ALONE, reading=by_words(0.2, boom=0.9), lean=0.2, outlook=0.2
    )
    analysts, debate = describe(decision).split("Debate, round 1")
    assert "boom" not in analysts and "N13 0.90  Company boom" in debate
    assert "Outcome: trade (flat: close any position)." in debate
