from datetime import date

import pytest

from local_agents.ask.mcp.results import DayMove, Headline, NewsSearch, PeriodStatistics
from local_agents.ask.synthesis import explain

EVE, DAY = date(2024, 1, 30), date(2024, 1, 31)
STEP = DayMove(previous=EVE, date=DAY, change_percent=-5)
FALL = PeriodStatistics.model_construct(change_percent=-5, best_day=STEP, worst_day=STEP)
KINDS = {"+": ("Sales are strong", 0.9), "-": ("Sales are weak", 0.1), "0": ("A museum opens", 0.5)}


@pytest.mark.parametrize(
    ("signs", "opening", "quoted"),
    [
        ("-00", "One headline WHEN reads as bad news, which fits the fall", 1),
        ("--0", "The headlines WHEN read as bad news, which fits the fall", 2),
        ("---+", "The headlines WHEN read as bad news, which fits the fall", 3),
        ("--+", "The headlines WHEN are mixed", 3),
        ("-++", "The headlines WHEN are mixed", 2),
        ("-+++", "The headlines WHEN disagree with the fall", 2),
        ("+00", "One headline WHEN reads as good news, and so does not explain the fall", 1),
        ("000", "The headlines WHEN, such as", 2),
    ],
)
def test_the_news_is_said_to_bear_on_a_move_only_as_far_as_it_does(signs, opening, quoted):
    tones = {
        Headline(date=DAY, text=f"{KINDS[sign][0]} {number}", publisher=""): KINDS[sign][1]
        for number, sign in enumerate(signs)
    }
    found = NewsSearch(ticker="ACME", as_of=DAY, start=EVE, end=DAY, topic="", headlines=tuple(tones))
    text = explain(FALL, found, tones, -5, None)
    assert text.startswith(opening.replace("WHEN", "from 2024-01-30 to 2024-01-31"))
    assert sum(each.text in text for each in tones) == quoted
    assert ("Timing alone" in text) == ("fits" in text)
