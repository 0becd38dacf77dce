"""Roles, tools and prompts that a user adds without editing the package."""

import re
from pathlib import Path

import pytest

from local_agents.config import read_toml
from local_agents.desk.decision import Outcome
from local_agents.desk.roster import Roster
from local_agents.errors import BadInputError, LocalAgentsError
from tests.conftest import ROOT
from tests.desk.scripted_desk import run, settings_of, steps_of

OWN = {"analysts.own.odd": {"brief": "You are odd.", "tools": ["growth"], "more_tools": ["mine.py:odd"]}}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("prompts").mkdir()


@pytest.fixture
def example():
    """The files that the manual shows, each named by the comment on its first line."""
    page = (ROOT / "docs" / "own-roles.md").read_text(encoding="utf-8")
    for name, text in re.findall(r"```\w+\n# (\S+)\n(.*?)```", page, re.DOTALL):
        Path(name).write_text(text, encoding="utf-8")
    return read_toml(Path("desk.toml"))


def test_the_manuals_example_seats_an_analyst_and_a_reviewer(view, example):
    call = {"tool": "below_high", "arguments": {"bars": 20}}
    decision = run(view, example, tool=lambda prompt: call if "below_high:" in prompt else None)
    weight = sum(fact.weight for fact in decision.evidence["value_analyst"].facts)
    assert decision.outcome is Outcome.TRADE
    assert decision.weights["value_analyst"] == pytest.approx(0.5 * weight / (weight + 2))
    fact = decision.evidence["value_analyst"].facts[-1]
    closes = view.prices()["close"].tail(20)
    assert fact.id.startswith("V") and "its high" in fact.text
    assert fact.figures["percent"] == pytest.approx(100 * (1 - closes.iloc[-1] / closes.max()), rel=1e-5)
    assert steps_of(decision, "value_analyst", "reading")[0].prompt.startswith("You look for sound companies")
    approval, _ = steps_of(decision, "compliance_reviewer", "approval")
    assert (approval.model, "pension fund" in approval.prompt) == ("deep", True)
    assert steps_of(decision, "bear")[0].output.text.startswith("I doubt it, since")


def test_a_changed_tool_or_prompt_changes_the_rosters_digest(example):
    digests = {Roster(settings_of(example)).digest}
    for path in (Path("my_tools.py"), Path("prompts/bear.toml")):
        path.write_text(path.read_text().replace("far below", "well below").replace("doubt", "fear"))
        digests.add(Roster(settings_of(example)).digest)
    assert len(digests) == 3


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("baer", 'brief = "x"', "is the prompt file of no role"),
        ("bear", '[statements.case]\nprompt = "Argue."', r"bear.toml.*must hold \{evidence\}"),
        ("bear", '[statements.cases]\nopening = "No"', "there is no statements.cases"),
        ("news_analyst", 'anchors = ["one", "two"]', "20 answers for 2 anchors"),
        ("trader", "brief = ", "not valid TOML"),
    ],
)
def test_a_wrong_prompt_file_is_named(name, text, cause):
    Path(f"prompts/{name}.toml").write_text(text)
    with pytest.raises(BadInputError, match=cause):
        Roster(settings_of({"desk.prompts": "prompts"}))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"analysts.own.news": {"brief": "x", "tools": ["macro"]}}, "news_analyst is built in"),
        ({"analysts.own.x": {"brief": "x", "tools": ["marco"]}}, "no tool marco.*macro"),
        (OWN, "mine.py:odd cannot be loaded .FileNotFoundError"),
        ({"routing.roles.baer": "deep"}, "names baer; the roles are"),
        ({"review.weights": {"risky": 0, "neutral": 0, "safe": 0}}, "Every one of review.weights is 0"),
    ],
)
def test_a_wrong_role_is_named(settings, cause):
    with pytest.raises(BadInputError, match=cause):
        Roster(settings_of(settings))


def test_a_schema_that_cannot_compile_names_its_role():
    Path("mine.py").write_text(
        "from typing import Annotated\nfrom pydantic import WithJsonSchema\n"
        'Word = Annotated[str, WithJsonSchema({"type": "string", "pattern": "(?<=a)b"})]\n'
        'def odd(view, options, word: Word = "ab"):\n    "Odd."\n'
    )
    with pytest.raises(BadInputError, match="The odd analyst cannot be asked: the schema does not compile"):
        Roster(settings_of(OWN)).check_grammars()


def test_a_tool_that_raises_stops_the_run_and_is_named(view):
    Path("mine.py").write_text('def odd(view, options):\n    "Odd."\n    return 1 / 0\n')
    with pytest.raises(LocalAgentsError, match=r"The tool odd failed on SIM-A.*ZeroDivisionError"):
        run(view, OWN, tool=lambda prompt: {"tool": "odd"} if "odd:" in prompt else None)
