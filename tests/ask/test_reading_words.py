import pytest

from local_agents.ask.parse.companies import find_companies, near_miss, with_stand_ins
from local_agents.ask.parse.premise import Claim, find_claim

NAMES = {
    "AAPL": ["Apple"],
    "GOOGL": ["Alphabet", "Google", "GOOG"],
    "GOOG": ["Alphabet", "Google", "GOOGL"],
    "NOW": ["ServiceNow"],
    "TGT": ["Target"],
    "E": ["Eni"],
    "GM": ["General Motors"],
    "BRK-B": ["Berkshire Hathaway"],
    "RELIANCE.NS": [],
    "SIM-A": ["Quorvane Systems"],
}


@pytest.mark.parametrize(
    ("question", "tickers"),
    [
        ("apples pe", "AAPL"),
        ("What's Apple's P/E now?", "AAPL"),
        ("price target for aapl", "AAPL"),
        ("How is Target doing?", "TGT"),
        ("How is NOW doing?", "NOW"),
        ("$NOW vs Apple", "NOW AAPL"),
        ("google or GOOGL", "GOOGL"),
        ("GOOG price", "GOOG"),
        ("AAPL/GOOGL", "AAPL GOOGL"),
        ("berkshire, reliance and quorvane", "BRK-B RELIANCE.NS SIM-A"),
        ("How is General Electric doing?", ""),
        ("pineapple prices", ""),
        ("What is the P/E of Zentrovia?", ""),
    ],
)
def test_companies_are_found_by_ticker_or_name(question, tickers):
    assert (
        list(dict.fromkeys(each.ticker for each in find_companies(question, NAMES, NAMES))) == tickers.split()
    )


def test_known_names_get_stand_ins():
    question = "Is Quorvane Systems's P/E above Apple's or Zentrovia's?"
    plain = with_stand_ins(question, find_companies(question, NAMES, NAMES), 0, len(question))
    assert plain == "Is Acme's P/E above Globex's or Zentrovia's?"


def test_a_misspelt_name_is_only_suggested():
    assert find_companies("Gogle price", NAMES, NAMES) == []
    assert near_miss("Gogle price", NAMES) in ("GOOG", "GOOGL")
    assert near_miss("Zentrovia price", NAMES) is None


@pytest.mark.parametrize(
    ("question", "claim"),
    [
        ("Why did Acme drop this week?", Claim("price", up=False)),
        ("Acme soared 12.5% in May, why?", Claim("price", up=True, percent=12.5)),
        ("Did the recall cause Acme's decline?", Claim("price", up=False)),
        ("Why did Acme fall when its sales rose?", Claim("price", up=False)),
        ("Acme's sales rose, so why did it fall?", Claim("price", up=False)),
        ("Why did Acme's revenue fall?", Claim("revenue", up=False)),
        ("Explain the jump in Acme's profit", Claim("net_income", up=True)),
        ("Why did Acme fall after earnings?", Claim("price", up=False)),
        ("Why did Acme's earnings drop?", Claim("net_income", up=False)),
        ("Why did Acme's P/E fall?", None),
        ("Did Acme fall this week?", None),
        ("How much is Acme up or down?", None),
        ("What was Acme's biggest drop?", None),
        ("What's up with Acme?", None),
        ("Why didn't Acme rise?", Claim("price", up=False, denial=True)),
        ("Why has Acme's revenue not fallen?", Claim("revenue", up=True, denial=True)),
        ("Why didn't Acme rise more?", None),
        ("Why did Acme drop its car project?", None),
        ("Why did Acme lose the lawsuit?", None),
        ("Why did Acme lower its prices?", None),
        ("Why did Acme drop the day after?", Claim("price", up=False)),
        ("Why did Acme lose its value?", Claim("price", up=False)),
        ("Why did Acme's phone sales fall?", None),
        ("Explain the drop in phone sales at Acme", None),
        ("Why has Acme doubled?", Claim("price", up=True, percent=100)),
        ("Why is Acme doubling down on cars?", None),
        ("Why is Acme lower than Globex?", None),
    ],
)
def test_a_claim_is_what_a_question_takes_for_granted(question, claim):
    assert find_claim(question) == claim


def test_a_claim_needs_the_direction_and_about_the_size():
    claim = Claim("price", up=False, percent=8)
    assert [claim.holds(change) for change in (-8, -6.5, -4, 0, 8)] == [True, True, False, False, False]
