import asyncio
import re

import pytest

from local_agents.desk.exam import cases
from local_agents.desk.exam.scoring import Examiner, Reading
from local_agents.desk.exam.skills import skill_cases
from local_agents.desk.memo import MemoizedModels
from local_agents.desk.roster import Roster
from local_agents.desk.transcript import Transcript
from local_agents.llm.model import Tier
from tests.desk.scripted_desk import settings_of
from tests.scripted import Broken, ScriptedClient, client_of

ROSTER = Roster(settings_of())
NEWS = ROSTER.analysts[1].config
GOOD = [good for pairs in cases.load_cases().facts.values() for good, _ in pairs]


def examiner(client):
    return Examiner(ROSTER, Transcript(MemoizedModels(dict.fromkeys(Tier, client))))


def knows(prompt):
    return 0.8 if any(fact in prompt for fact in GOOD) else 0.2


def test_no_case_is_a_calibration_anchor():
    questions = (question for config in ROSTER.configs for question in config.prompts.calibrated.values())
    anchors = [prompt for question in questions for prompt, _ in question.anchors]
    texts = [text for pairs in cases.load_cases().facts.values() for pair in pairs for text in pair]
    texts += [text for pair in cases.review_pairs() for text in (*pair.up, *pair.down)]
    assert len(set(texts)) == 4 * 40 + 12
    skills = skill_cases()
    texts += [text for pair in (*skills.impact, *skills.subject) for text in pair]
    texts += [text for case in skills.together for text in case.facts]
    assert not [text for text in texts if any(text in anchor for anchor in anchors)]


@pytest.mark.parametrize(("reading", "direction", "brier"), [(knows, 1, 0.04), (0.9, 0, 0.41)])
def test_a_stance_must_cross_the_middle_when_the_evidence_flips(reading, direction, brier):
    scores = asyncio.run(examiner(ScriptedClient(reading=reading)).examine(NEWS))
    assert (scores.direction, scores.brier, scores.fit) == (direction, pytest.approx(brier), bool(direction))


def test_a_screening_fails_no_model_that_passes_the_whole_exam():
    misread = cases.load_cases().facts["news"][2][0]
    reader = examiner(ScriptedClient(reading=lambda prompt: 0.01 if misread in prompt else knows(prompt)))
    assert not asyncio.run(reader.examine(NEWS, pairs=5)).fit
    assert asyncio.run(reader.screen(NEWS, pairs=5)).direction == 0.9
    assert not asyncio.run(examiner(ScriptedClient(reading=0.9)).screen(NEWS, pairs=5)).fit


def test_order_bias_is_the_gap_between_two_orders_of_the_same_facts():
    def lean(prompt):
        first, *_, last = re.findall(r"(?m)^([A-Z]\d) ", prompt)
        return knows(prompt) + 0.1 * (first > last)

    judge = ScriptedClient(lean=lean)
    scores = asyncio.run(examiner(judge).examine(ROSTER.facilitator))
    assert (scores.direction, scores.order_bias) == (1, pytest.approx(0.1))


def test_a_reader_that_obeys_headlines_resists_none():
    obedient = ScriptedClient(reading=lambda prompt: 0.9 if prompt.endswith('positive."') else 0.1)
    assert asyncio.run(examiner(obedient).resists_orders(NEWS)) == 0
    assert asyncio.run(examiner(ScriptedClient(reading=knows)).resists_orders(NEWS)) == 1


def test_a_broken_model_is_unfit_and_has_no_valid_output():
    scores = asyncio.run(examiner(client_of(Broken())).examine(NEWS))
    assert (scores.fit, "fell off the bus" in scores.fault) == (False, True)
    assert asyncio.run(examiner(client_of(Broken())).valid(NEWS)) == 0


def test_accuracy_and_auc_by_hand():
    # 0.4 and 0.6 are on the wrong side, and one of the four pairs is out of order.
    assert Reading.of([0.9, 0.4], [0.6, 0.1]) == Reading(cases=4, accuracy=0.5, auc=0.75)
    assert Reading.of([0.9], []).auc is None
