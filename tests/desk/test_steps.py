"""The typed record of a model call."""

import json

import pytest
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from local_agents.desk.decision import Failed, ScoredAnswer, Step, ToolUse
from local_agents.desk.roles import Stage
from local_agents.desk.statements import Statement
from tests.desk.scripted_desk import BEARISH, PROSE, run

STEP = {"role": "bull", "task": "case", "model": "m", "round": 1, "prompt": "p", "output": {}, "tokens": 1}


@pytest.mark.parametrize(
    ("output", "kind"),
    [
        ({"probability": 0.25, "log_odds": -1.0, "answers": ["low", "high"]}, ScoredAnswer),
        ({"cites": [], "text": "Buy.", "unsupported": ["5"]}, Statement),
        ({"tool": "report"}, ToolUse),
        ({"tool": "headlines", "arguments": {}}, ToolUse),
        ({"tool": "headlines", "arguments": {"days": 3, "about": None}}, ToolUse),
        ({"error": "out of memory"}, Failed),
    ],
)
def test_a_stored_step_gets_its_type_and_is_written_as_it_was(output, kind):
    stored = STEP | {"output": output}
    step = TypeAdapter(Step).validate_python(stored)
    assert (type(step.output), to_json(step).decode()) == (kind, json.dumps(stored, separators=(",", ":")))


@pytest.mark.parametrize("output", [{}, {"probability": 0.5}, {"tool": "a", "error": "b"}])
def test_an_output_of_no_known_shape_is_refused(output):
    with pytest.raises(ValidationError):
        TypeAdapter(Step).validate_python(STEP | {"output": output})


def test_each_call_on_a_contested_short_states_its_stage_and_its_bet(view):
    def approval(prompt):
        return 0.3 if "large short position" in prompt else 0.7

    decision = run(view, {"limits.allow_short": True} | PROSE, approval=approval, **BEARISH)
    found = {
        (step.role, step.task, type(step.output)): (step.stage, decision.direction_of(step))
        for step in reversed(decision.steps)
    }
    expected = {
        ("news_analyst", "tools", ToolUse): (Stage.ANALYSTS, -1),
        ("news_analyst", "reading", ScoredAnswer): (Stage.ANALYSTS, 1),
        ("news_analyst", "report", Statement): (Stage.ANALYSTS, -1),
        ("bull", "case", Statement): (Stage.DEBATE, 1),
        ("bear", "case", Statement): (Stage.DEBATE, -1),
        ("facilitator", "lean", ScoredAnswer): (Stage.DEBATE, 1),
        ("trader", "sell", Statement): (Stage.TRADER, -1),
        ("trader", "timing", ScoredAnswer): (Stage.TRADER, 0),
        ("safe_reviewer", "tools", ToolUse): (Stage.REVIEW, 0),
        ("safe_reviewer", "approval", ScoredAnswer): (Stage.REVIEW, -1),
        ("safe_reviewer", "size", ScoredAnswer): (Stage.REVIEW, 0),
        ("safe_reviewer", "size", Statement): (Stage.REVIEW, 1),
        ("trader", "accept", Statement): (Stage.REVIEW, 1),
        ("fund_manager", "approve", Statement): (Stage.REVIEW, -1),
    }
    assert {call: found[call] for call in expected} == expected
