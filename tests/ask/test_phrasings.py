import tomllib
from datetime import date
from pathlib import Path

import pytest

from local_agents.ask.inquiry import parts_of
from local_agents.ask.parse.companies import find_companies
from local_agents.ask.parse.requests import DeskRequest, Fault, FigureRequest, InsiderRequest, Unanswered
from local_agents.evidence.texts.identity import listed_names

PHRASINGS = tomllib.loads(Path(__file__).with_name("phrasings.toml").read_text(encoding="utf-8"))
NAMES = {"GOOGL": [], "SPY": [], **listed_names()}


def requests(question):
    return [
        each.request for each in parts_of(question, find_companies(question, NAMES, NAMES), date(2025, 8, 8))
    ]


def label(request):
    if isinstance(request, Unanswered):
        return "" if request.fault is Fault.ASIDE else "refused"
    if isinstance(request, FigureRequest):
        return "why" if request.explaining else " ".join(request.metrics)
    return {InsiderRequest: "insiders", DeskRequest: "desk"}.get(type(request), "news")


@pytest.mark.parametrize("due", PHRASINGS)
def test_each_phrasing_is_read_as_what_it_asks_for(due):
    read = {
        each: ", ".join(dict.fromkeys(filter(None, map(label, requests(each))))) for each in PHRASINGS[due]
    }
    assert read == dict.fromkeys(PHRASINGS[due], due)


@pytest.mark.parametrize(
    ("question", "lowest_first", "count"),
    [
        ("Top 3 by Sharpe", False, 3),
        ("Which ticker lost the most in 2022?", True, 5),
        ("The two cheapest on P/E", True, 2),
        ("Which had the best drawdown?", True, 5),
        ("Which stock is closest to its high?", True, 5),
        ("Which stock moves least with SPY?", True, 5),
        ("Sort the companies by P/E, cheapest first", True, None),
        ("Rank the tickers from worst to best for 2022", True, None),
    ],
)
def test_a_ranking_starts_from_the_end_asked_for(question, lowest_first, count):
    (request,) = requests(question)
    assert (request.ranked, request.ordering.lowest_first, request.ordering.count) == (
        True,
        lowest_first,
        count,
    )


def test_it_is_the_company_named_before_and_not_the_benchmark():
    _, beta = requests("What was Apple's volatility in 2023, and its beta to SPY?")
    assert (beta.tickers, beta.benchmark) == (("AAPL",), "SPY")


def test_which_did_better_is_asked_of_the_two_that_were_named():
    asked, *_ = requests("My friend bought Apple and I bought Google. Which stock did better in 2023?")
    assert (asked.tickers, asked.ranked) == (("AAPL", "GOOGL"), False)
