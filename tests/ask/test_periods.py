from datetime import date, timedelta

import pytest

from local_agents.ask.parse.periods import find_periods
from local_agents.errors import BadInputError

WEDNESDAY = date(2024, 5, 15)


def periods(question, today=WEDNESDAY):
    return [each.period for each in find_periods(question, today)]


@pytest.mark.parametrize(
    ("words", "due"),
    [
        ("today", "2024-05-15"),
        ("yesterday", "2024-05-14"),
        ("on Monday", "2024-05-13"),
        ("last Wednesday", "2024-05-08"),
        ("on Tuesday last week", "2024-05-07"),
        ("this week", "2024-05-13 2024-05-15"),
        ("last week's", "2024-05-06 2024-05-12"),
        ("over the last week", "2024-05-09 2024-05-15"),
        ("last month", "2024-04-01 2024-04-30"),
        ("last quarter", "2024-01-01 2024-03-31"),
        ("the third calendar quarter of 2023", "2023-07-01 2023-09-30"),
        ("last year", "2023-01-01 2023-12-31"),
        ("in the past year", "2023-05-16 2024-05-15"),
        ("the last three months", "2024-02-16 2024-05-15"),
        ("last 10 days", "2024-05-06 2024-05-15"),
        ("52-week high", "2023-05-18 2024-05-15"),
        ("5y return", "2019-05-16 2024-05-15"),
        ("YTD", "2024-01-01 2024-05-15"),
        ("since the start of the year", "2024-01-01 2024-05-15"),
        ("since March", "2024-03-01 2024-05-15"),
        ("since November", "2023-11-01 2024-05-15"),
        ("since 2022", "2022-01-01 2024-05-15"),
        ("in May", "2024-05-01 2024-05-15"),
        ("last May", "2023-05-01 2023-05-31"),
        ("in Feb 2020", "2020-02-01 2020-02-29"),
        ("in March last year", "2023-03-01 2023-03-31"),
        ("on 3rd of June", "2023-06-03"),
        ("on Jan. 5, 2022", "2022-01-05"),
        ("on 2023-07-04.", "2023-07-04"),
        ("on 25/12/2023", "2023-12-25"),
        ("in Q3 2023", "2023-07-01 2023-09-30"),
        ("in the first half of 2023", "2023-01-01 2023-06-30"),
        ("at the end of 2022", "2022-12-31"),
        ("two weeks ago", "2024-05-01"),
        ("between January and March", "2024-01-01 2024-03-31"),
        ("from March to June 2022", "2022-03-01 2022-06-30"),
        ("from April to June 2023", "2023-04-01 2023-06-30"),
        ("from March 4 to 8", "2024-03-04 2024-03-08"),
        ("from 2024-01-02 to 2024-02-01", "2024-01-02 2024-02-01"),
        ("higher than a year ago", "2023-05-16 2024-05-15"),
        ("in early March", "2024-03-01 2024-03-10"),
        ("since mid-March", "2024-03-11 2024-05-15"),
        ("in late 2023", "2023-09-01 2023-12-31"),
        ("from late March to early April", "2024-03-21 2024-04-10"),
        ("late yesterday", "2024-05-14"),
        ("if I'd bought at the start of 2022", "2022-01-01 2024-05-15"),
        ("if I invested a year ago", "2023-05-15 2024-05-15"),
        ("if I bought in March 2022 and sold in June 2023", "2022-03-01 2023-06-30"),
        ("when it bought Globex in 2022", "2022-01-01 2022-12-31"),
        ("I bought some, why did it drop on Monday", "2024-05-13"),
        ("when I bought on Monday", "2024-05-13"),
        ("up from March", "2024-03-01 2024-05-15"),
        ("tomorrow", "2024-05-16"),
        ("on the first trading day of 2024", "2024-01-02"),
        ("on the last day of Q1", "2024-03-31"),
        ("in the first week of April", "2024-04-01 2024-04-07"),
        ("in the last two weeks of March", "2024-03-18 2024-03-31"),
        ("in the last quarter of 2022", "2022-10-01 2022-12-31"),
        ("in 3Q23", "2023-07-01 2023-09-30"),
        ("in Jan '23", "2023-01-01 2023-01-31"),
        ("on 6/28/23", "2023-06-28"),
        ("on Christmas Eve", "2023-12-24"),
        ("in the quarter ended February 2024", "2023-12-01 2024-02-29"),
        ("in the year ending June 30, 2023", "2022-07-01 2023-06-30"),
        ("between 2023 and now", "2023-01-01 2024-05-15"),
        ("on March 1, and since then", "2024-03-01 2024-05-15"),
        ("over the last 3 trading days", "2024-05-13 2024-05-15"),
    ],
)
def test_a_period_is_resolved_against_the_day(words, due):
    (period,) = periods(f"How did Acme do {words}")
    assert [str(period.first), str(period.last)] == [due.split()[0], due.split()[-1]]


@pytest.mark.parametrize(
    "question",
    [
        "May I see Acme's P/E?",
        "Why did Acme fall 20%?",
        "Is Acme above $2000?",
        "year over year",
        "Acme's market",
    ],
)
def test_other_words_and_numbers_are_no_period(question):
    assert find_periods(question, WEDNESDAY) == []


def test_two_periods_stay_apart():
    assert [str(each.first) for each in periods("this week vs last week")] == [
        "2024-05-13",
        "2024-05-06",
    ]


@pytest.mark.parametrize("words", ["February 30", "2024-13-01", "3/4/2024", "9999 years ago"])
def test_an_impossible_or_ambiguous_date_is_refused(words):
    with pytest.raises(BadInputError, match="Write"):
        find_periods(f"Acme on {words}", WEDNESDAY)


def test_a_period_with_no_year_never_reaches_past_the_day():
    for today in (date(2023, 12, 20) + timedelta(days=n) for n in range(0, 440, 7)):
        for words in ("this quarter", "last month", "in December", "Q4", "on Sunday", "since June 30"):
            (period,) = periods(words, today)
            assert today - timedelta(days=366) <= period.first <= period.last <= today, (words, today)
