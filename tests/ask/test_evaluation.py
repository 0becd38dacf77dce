import re
from collections import Counter
from dataclasses import replace

import pytest

from benchmarks.ask_marking import AS_OF, faults, load_cases, premise
from local_agents.ask.parse.companies import find_companies, with_stand_ins
from local_agents.ask.router import READING
from local_agents.evidence.texts.identity import listed_names
from local_agents.market.store.market_store import MarketStore
from tests.ask.conftest import Reader, ask

CASES = load_cases()


@pytest.fixture(scope="module")
def simulated(tmp_path_factory, planted):
    store = MarketStore(tmp_path_factory.mktemp("simulated") / "market.sqlite")
    store.replace_simulation(planted)
    return store


def test_there_are_enough_questions_in_four_groups():
    groups = Counter(case["group"] for case in CASES)
    assert set(groups) == {"quant", "news", "both", "adversarial"}
    assert min(groups.values()) >= 12 and len({case["ask"] for case in CASES}) >= 60


def test_no_question_is_even_close_to_an_anchor_or_an_example():
    def words(text):
        return set(re.findall(r"\w+", text.lower()))

    examples = re.findall(r'"(.+)"', READING.lead.replace("Hooli", "Acme"))
    taught = [words(text) for text in (*examples, *(text for text, _ in READING.anchors))]
    for case in CASES:
        text = case["ask"]
        asked = words(with_stand_ins(text, find_companies(text, listed_names(), ()), 0, len(text)))
        assert max(len(asked & each) / len(asked | each) for each in taught) < 0.6, case["ask"]


def test_the_false_premises_are_false_and_the_others_true(simulated):
    for case in CASES:
        if "claims" in case:
            assert premise(case, simulated) is (case["group"] == "both"), case["ask"]


def test_the_marking_catches_each_kind_of_fault(simulated):
    (case,) = (case for case in CASES if case["ask"] == "Why did SIM-A drop this week?")
    right = ask(simulated, case["ask"], Reader(move_and_news=1), as_of=str(AS_OF))
    assert faults(case, right, simulated) == []
    spoilt = {
        "route": replace(right, route="news"),
        "premise": replace(right, premise=True),
        "unsupported figure": replace(right, text=f"{right.text} It is worth 123.456."),
        "citation": replace(right, text=right.text.replace("Quorvane", "Quorum")),
        "figures": replace(right, text=right.text.partition("%")[2]),
    }
    for fault, answer in spoilt.items():
        assert faults(case, answer, simulated) == [fault]
    assert faults(case | {"tools": ["price_on_day"]}, right, simulated) == ["tool"]
    assert "arguments" in faults(case | {"period": [AS_OF, AS_OF]}, right, simulated)
