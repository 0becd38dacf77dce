from enum import StrEnum
from typing import Literal

import pandas as pd
import pytest

from local_agents.errors import BadInputError
from local_agents.evidence.facts import Evidence, Fact, Source, facts_of, within
from local_agents.evidence.options import EvidenceOptions
from local_agents.evidence.tools import TOOLS, Tool
from local_agents.market.kinds import Kind
from tests.evidence.views import NOW, rows_of, texts, view_of


class Side(StrEnum):
    HIGH = "high"
    LOW = "low"


def extreme(view, options, side: Side = Side.HIGH, *, bars: "Literal[5, 20]" = 5):
    """The highest or lowest price.

    Not shown to the model.
    """
    return Evidence(facts=facts_of("X", [(f"{side.name} of {bars}", {})]))


def test_a_users_function_becomes_a_tool():
    tool = Tool.of(extreme)
    assert (tool.name, tool.summary) == ("extreme", "The highest or lowest price.")
    assert tool.arguments["required"] == ["side", "bars"]
    assert [each["enum"] for each in tool.arguments["properties"].values()] == [["high", "low"], [5, 20]]
    assert texts(tool.run(view_of(), EvidenceOptions())) == ["HIGH of 5"]
    assert texts(tool.run(view_of(), EvidenceOptions(), {"side": "low", "bars": 20})) == ["LOW of 20"]


def documented(function):
    function.__doc__ = "Does something."
    return function


def silent(view, options): ...
def lonely(view): ...
def untyped(view, options, bars=5): ...
def required(view, options, bars: int): ...
def open_ended(view, options, **more: int): ...
def framed(view, options, frame: pd.DataFrame = None): ...
def misspelt(view, options, bars: "Integer" = 5): ...  # noqa: F821
async def waiting(view, options): ...


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (silent, "silent has no docstring"),
        (documented(lonely), "must take a view and options"),
        (documented(untyped), "bars of the tool untyped needs a name, a type and a default"),
        (documented(required), "needs a name, a type and a default"),
        (documented(open_ended), "needs a name, a type and a default"),
        (documented(framed), "a type that a model cannot write"),
        (documented(misspelt), "'Integer' is not defined"),
        (documented(waiting), "not a plain named function"),
        (documented(lambda view, options: None), "not a plain named function"),
        ("trend", "not a plain named function"),
    ],
)
def test_a_function_of_the_wrong_form_is_refused(function, cause):
    with pytest.raises(BadInputError, match=cause):
        Tool.of(function)


def test_wrong_arguments_and_results_are_refused():
    def wordy(view, options):
        """Returns a sentence."""
        return "Up."

    with pytest.raises(BadInputError, match="returned str; return Evidence"):
        Tool.of(wordy).run(view_of(), EvidenceOptions())
    with pytest.raises(BadInputError, match="no argument 'days'; it takes side, bars"):
        Tool.of(extreme).run(view_of(), EvidenceOptions(), {"days": 1})
    with pytest.raises(BadInputError, match="cannot take bars=7: Input should be 5 or 20"):
        Tool.of(extreme).run(view_of(), EvidenceOptions(), {"bars": 7})


@pytest.mark.parametrize("tool", TOOLS.values(), ids=TOOLS)
def test_each_tool_has_a_short_summary_and_says_when_it_has_no_data(tool):
    assert len(tool.summary.split()) < 12
    evidence = tool.run(view_of(later=-1), EvidenceOptions())
    assert evidence.note and not evidence.facts


def test_the_first_facts_that_fit_are_kept_and_at_least_one():
    facts = [Fact(id=f"N{n}", text="x" * 35, figures={}) for n in range(5)]  # 10 tokens each
    assert (within(facts, 29), within(facts, 1)) == (facts[:2], facts[:1])


@pytest.mark.parametrize("more", [(-2.3,), (float("nan"),), (0.5, -1)])
def test_a_strength_or_weight_out_of_range_is_refused_with_its_range(more):
    with pytest.raises(BadInputError, match="strength from -1 to 1"):
        facts_of("X", [("Up.", {}, *more)])


def test_an_undefined_figure_is_left_out():
    [fact] = facts_of("X", [("Up.", {"a": 1 / 3, "b": None, "c": float("nan"), "d": "text"})])
    assert fact == Fact(id="X1", text="Up.", figures={"a": 0.333333, "d": "text"})


def test_a_source_gives_the_window_and_a_hash_of_every_value():
    rows = rows_of("text size", [(2, "a", 1.0), (0, "b", 2.0)])
    source = Source.of(Kind.NEWS, rows)
    assert (source.first, source.last, source.rows) == (NOW - pd.Timedelta(days=2), NOW, 2)
    others = [rows.assign(text=["ab", ""]), rows.assign(size=[1.0, 2.000000001]), rows.assign(known_at=NOW)]
    assert len({Source.of(Kind.NEWS, each).sha256 for each in [rows, rows.copy(), *others]}) == 4
    evidence = Evidence(sources=(source,))
    assert Evidence.model_validate_json(evidence.model_dump_json()) == evidence
