"""A facilitator that reasons is heeded as far as the facts before it matter."""

import pytest

from local_agents.desk.exam.skills import skill_cases
from local_agents.desk.roles import Role
from local_agents.desk.stages.stakes import citable
from local_agents.evidence.facts import Fact
from local_agents.report.decision import describe
from tests.desk.scripted_desk import NEWS_ALONE, by_words, news_view, run, steps_of

JUDGING = {"reasoning.debate": "always", "debate.rounds": 1}
GRIPE, FRAUD = "Quorvane Systems cords annoy me", "Quorvane Systems cooked its books"


def impact(prompt):
    grave = ("cooked", *(large for large, _ in skill_cases().impact))
    return 0.9 if any(text in prompt for text in grave) else 0.65 if "recall" in prompt else 0.2


@pytest.mark.parametrize(
    ("story", "settings", "say"),
    [
        ((0, GRIPE), {}, 0.1),
        ((0, "Quorvane Systems plans a recall"), {}, 0.4),
        ((0, FRAUD), {}, 0.7),
        ((30, FRAUD), {"analysts.news_days": 40}, 0.1),
        ((0, FRAUD), {"reasoning.debate": "never"}, 0.1),
        ((0, GRIPE), {"debate.judge_weight": 0.9}, 0.9),
    ],
)
def test_the_facilitators_say_grows_with_the_gravest_fresh_fact(planted, story, settings, say):
    decision = run(news_view(planted, story), NEWS_ALONE | JUDGING | settings, lean=0.1, impact=impact)
    vote, after = decision.leans
    assert after == pytest.approx(vote + say * (0.1 - vote))


def test_standing_facts_alone_give_the_facilitator_little_say(planted):
    decision = run(news_view(planted), JUDGING, lean=0.05, impact=impact)
    vote, after = decision.leans
    assert after == pytest.approx(vote + 0.1 * (0.05 - vote))


def test_the_verdict_is_not_put_down_to_a_slight_story(planted):
    view = news_view(planted, (0, GRIPE), (1, FRAUD))
    script = {"reading": by_words(0.3), "lean": 0.1, "impact": lambda prompt: max(impact(prompt), 0.55)}
    decision = run(view, NEWS_ALONE | JUDGING, **script)
    assert "annoy" in steps_of(decision, Role.FACILITATOR, "lean")[0].prompt
    assert decision.drivers[0].text == "Company cooked its books"
    assert "facilitator skims" not in describe(decision)


def test_the_sequel_of_a_grave_story_may_be_cited_however_slight_it_reads():
    texts = {"N1": "Jury awards damages", "N2": "Judges set aside the damages", "N3": "A new logo"}
    facts = [
        Fact(id=name, text=text, figures={"tellings": 1}, age_days=3 - place)
        for place, (name, text) in enumerate(texts.items())
    ]
    assert citable(facts, {"N1": 0.9, "N2": 0.2, "N3": 0.2}) == ["N1", "N2"]
