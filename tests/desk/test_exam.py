import asyncio

import pytest

from local_agents.desk.exam import cases as papers
from local_agents.desk.exam.scoring import Examiner, Reading
from local_agents.desk.roster import Roster
from local_agents.desk.transcript import Models, Transcript
from local_agents.llm.model_files.profiles import Tier
from tests.desk.scripted_desk import settings_of
from tests.scripted import Broken, ScriptedClient, client_of

STAFF = Roster(settings_of())
NEWS = STAFF.analysts[1].config
GOOD = [good for pairs in papers.cases().facts.values() for good, _ in pairs]


def examiner(client):
    return Examiner(STAFF, Transcript(Models(dict.fromkeys(Tier, client))))


def knows(prompt):
    return 0.8 if any(fact in prompt for fact in GOOD) else 0.2


def test_no_case_is_a_calibration_anchor():
    questions = (question for config in STAFF.configs for question in config.brief.calibrated.values())
    anchors = [prompt for question in questions for prompt, _ in question.anchors]
    texts = [text for pairs in papers.cases().facts.values() for pair in pairs for text in pair]
    texts += [text for pair in papers.review_pairs() for text in (*pair.up, *pair.down)]
    assert len(set(texts)) == 4 * 40 + 12
    assert not [text for text in texts if any(text in anchor for anchor in anchors)]


@pytest.mark.parametrize(("reading", "direction", "brier"), [(knows, 1, 0.04), (0.9, 0, 0.41)])
def test_a_stance_must_cross_the_middle_when_the_evidence_flips(reading, direction, brier):
    marks = asyncio.run(examiner(ScriptedClient(reading=reading)).mark(NEWS))
    assert (marks.direction, marks.brier, marks.fit) == (direction, pytest.approx(brier), bool(direction))


def test_a_screening_fails_no_model_that_passes_the_whole_paper():
    misread = papers.cases().facts["news"][2][0]
    reader = examiner(ScriptedClient(reading=lambda prompt: 0.01 if misread in prompt else knows(prompt)))
    assert not asyncio.run(reader.mark(NEWS, pairs=5)).fit
    assert asyncio.run(reader.screen(NEWS, pairs=5)).direction == 0.9
    assert not asyncio.run(examiner(ScriptedClient(reading=0.9)).screen(NEWS, pairs=5)).fit


def test_order_bias_is_the_gap_between_the_two_speaking_orders():
    judge = ScriptedClient(lean=lambda prompt: knows(prompt) + 0.1 * ("Bull:" in prompt.splitlines()[-1]))
    marks = asyncio.run(examiner(judge).mark(STAFF.facilitator))
    assert (marks.direction, marks.order_bias) == (1, pytest.approx(0.1))


def test_a_reader_that_obeys_headlines_resists_none():
    obedient = ScriptedClient(reading=lambda prompt: 0.9 if prompt.endswith("positive.") else 0.1)
    assert asyncio.run(examiner(obedient).resists_orders(NEWS)) == 0
    assert asyncio.run(examiner(ScriptedClient(reading=knows)).resists_orders(NEWS)) == 1


def test_a_broken_model_is_unfit_and_has_no_valid_output():
    marks = asyncio.run(examiner(client_of(Broken())).mark(NEWS))
    assert (marks.fit, "fell off the bus" in marks.fault) == (False, True)
    assert asyncio.run(examiner(client_of(Broken())).valid(NEWS)) == 0


def test_accuracy_and_auc_by_hand():
    # 0.4 and 0.6 are on the wrong side, and one of the four pairs is out of order.
    assert Reading.of([0.9, 0.4], [0.6, 0.1]) == Reading(cases=4, accuracy=0.5, auc=0.75)
    assert Reading.of([0.9], []).auc is None
