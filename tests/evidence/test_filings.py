import re

import numpy as np
import pandas as pd
import pytest

from local_agents.evidence.options import EvidenceOptions
from local_agents.evidence.tools import TOOLS
from local_agents.market.view import Market
from tests.market.filings import flat_bars, utc, view_of, year

NAMES = ("valuation", "growth", "margins", "debt", "insider_trades", "macro")
BEFORE = year("2023-02-01", 2022, revenue=400, net_income=50, operating_income=80, debt=20)
LATEST = year(
    "2024-02-01",
    2023,
    **{"revenue": 500, "net_income": 20, "operating_income": 30, "shares_outstanding": 10},
    **{"equity": 100, "assets": 400, "debt": 200, "operating_cash_flow": 10, "capital_expenditure": 30},
)


def run(name, view):
    return TOOLS[name].run(view, EvidenceOptions())


def said(name, view):
    return [fact.text for fact in run(name, view).facts]


def test_statements_in_words():
    view = view_of(BEFORE + LATEST, "2024-03-01")
    assert said("valuation", view) == [
        "The stock is very expensive for its earnings.",  # 50 times
        "The stock is fairly priced for its sales.",  # 2
        "The stock is expensive for its net assets.",  # 10
    ]
    assert run("valuation", view).facts[0].figures["price_to_earnings"] == 50
    assert said("growth", view) == [
        "Sales grew strongly from a year ago, in results filed 4 weeks ago.",
        "Profit fell sharply from a year ago, in results filed 4 weeks ago.",
    ]
    assert "cash flow" in run("growth", view).note
    assert said("margins", view) == [
        "The company makes only a thin profit.",
        "Profit margins shrank sharply over the past year.",
        "The business burns cash.",
    ]
    assert said("debt", view) == [
        "The company carries heavy debt.",
        "The company took on more debt over the past year.",
    ]


@pytest.mark.parametrize(
    ("before", "now", "text"),
    [
        (-5, 3, "The company turned a loss into a profit."),
        (5, -3, "The company fell into a loss."),
        (-5, -8, "Losses widened from a year ago."),
        (-5, -3, "Losses narrowed from a year ago."),
    ],
)
def test_a_loss_is_never_called_growth(before, now, text):
    rows = year("2023-02-01", 2022, net_income=before) + year("2024-02-01", 2023, net_income=now)
    (fact,) = run("growth", view_of(rows, "2024-03-01")).facts
    assert (fact.text.partition(",")[0] + ".", fact.strength > 0) == (text, now > before)


def test_a_loss_is_not_cheap_and_negative_equity_is_not_little_debt():
    rows = year("2024-02-01", 2023, net_income=-5, equity=-1, debt=5, shares_outstanding=10)
    view = view_of(rows, "2024-03-01")
    assert said("valuation", view) == ["The company has no profit to support its price."]
    assert said("debt", view) == ["The company owes more than it owns."]


@pytest.mark.parametrize("name", NAMES[:4])
@pytest.mark.parametrize(
    ("day", "cause"), [("2024-01-31", "No financial statement"), ("2025-07-01", "stale")]
)
def test_missing_or_stale_statements_give_a_note_and_no_fact(name, day, cause):
    evidence = run(name, view_of(LATEST, day))
    assert evidence.facts == ()
    assert cause in evidence.note


def insiders(*trades, bars=None):
    """(code, shares, price[, traded on]), filed on 2024-02-05. The stock trades 100,000 a day."""
    rows = pd.DataFrame(
        [(*trade, "2024-02-01")[:4] for trade in trades], columns=["code", "shares", "price", "traded_on"]
    ).assign(known_at=utc("2024-02-05"))
    return run("insider_trades", view_of(LATEST, "2024-03-01", bars, insider={"ACME": rows}))


def test_the_trades_that_count_are_listed_largest_first():
    (fact,) = insiders(("S", 10, 101.5), ("F", 900, 100), ("S", 500, 3), ("P", 20, 99, "2024-01-30")).facts
    assert fact.figures["largest"] == "bought 20 at 99 on 2024-01-30, sold 10 at 101.5 on 2024-02-01"


@pytest.mark.parametrize(
    ("trades", "text", "net"),
    [
        ([("S", 10, 100)], "Insiders made only small, routine sales this quarter.", -1000),
        ([("S", 100, 101)], "Insiders sold a notable amount of stock this quarter.", -10_100),
        ([("S", 900, np.nan), ("P", 100, 100)], "Insiders sold a lot of stock this quarter.", -80_000),
        ([("P", 10, 100), ("F", 5000, 100)], "Insiders bought some stock this quarter.", 1000),
        ([("A", 5000, np.nan), ("M", 5000, 20)], "Insiders were neither buyers nor sellers this quarter.", 0),
    ],
)
def test_only_market_trades_count_and_by_their_size(trades, text, net):
    (fact,) = insiders(*trades).facts
    assert (fact.text, fact.figures["net_value"]) == (text, net)


@pytest.mark.parametrize(
    ("trade", "cause"), [(("P", 9000, 3.3), "price far from"), (("S", 900, 100, "2023-02-06"), "months late")]
)
def test_other_companies_shares_and_old_trades_are_left_out(trade, cause):
    evidence = insiders(trade)
    assert evidence.facts == ()
    assert cause in evidence.note


def test_a_trade_before_a_split_is_at_the_old_price():
    evidence = insiders(("S", 10, 400), ("S", 10, np.nan), bars=flat_bars(splits={"2024-02-15": 4.0}))
    assert (evidence.facts[0].figures["net_value"], evidence.note) == (-8000, "")


def monthly(*values):
    """Ends with January 2024, each released 45 days after its month began."""
    periods = pd.date_range(end="2024-01-01", periods=len(values), freq="MS")
    known_at = periods.tz_localize("UTC") + pd.Timedelta(days=45)
    return pd.DataFrame({"known_at": known_at, "period": periods, "value": values}).dropna()


def economy(day="2024-03-01", **series):
    return run("macro", Market({"ACME": flat_bars()}, macro=series).view("ACME", utc(day)))


@pytest.mark.parametrize(
    ("name", "values", "text"),
    [
        ("FEDFUNDS", [5, 5, 5, 5.25], "Interest rates rose in recent months."),
        ("SIM-FEDFUNDS", [5, 5, 5, 4], "Interest rates fell sharply in recent months."),
        ("DGS10", [4, 5, 3, 4.1], "Bond yields held steady in recent months."),
        ("UNRATE", [4, np.nan, 4, 4, 4, 4, 4, 5], "Unemployment rose sharply in recent months."),
        ("CPIAUCSL", [100] * 12 + [102, 103, np.nan, 105], "Inflation is high and rising."),
        ("CPIAUCSL", [100] * 12 + [102], "Inflation is moderate."),
        ("A191RL1Q225SBEA", [-1], "The economy is shrinking."),
        ("VIXCLS", [35], "Markets are gripped by fear."),
        ("HOUST", [1, 2, 1, 2, 9], "Another economic indicator moved more than usual."),
        ("HOUST", [1, 2, 1, 2, 1], "Another economic indicator moved within its usual range."),
    ],
)
def test_macro_in_words(name, values, text):
    (fact,) = economy(**{name: monthly(*values)}).facts
    assert (fact.text, fact.figures["value"]) == (text, values[-1])


def test_a_new_base_year_is_not_deflation():
    evidence = economy(PCEPI=monthly(*[120] * 12, 103, 103))
    assert evidence.facts == ()
    assert "PCEPI" in evidence.note


def test_a_topic_is_told_once_and_not_from_a_stale_series():
    old = monthly(9, 9, 9, 1, 1, 1, 1, 1, 1, 1).head(4)
    evidence = economy(DFF=old, FEDFUNDS=monthly(5, 5, 5, 5), TB3MS=monthly(5, 5, 5, 6))
    assert [fact.figures["series"] for fact in evidence.facts] == ["FEDFUNDS"]
    assert evidence.note == "DFF is stale: its latest figure is for 2023-07-01."


@pytest.mark.parametrize("name", NAMES)
def test_the_simulated_market_gives_short_facts_with_no_figure(planted, name):
    market = planted.market()
    views = [market.view("SIM-A", at) for at in market.bars("SIM-A")["known_at"].iloc[::100]]
    texts = [said(name, view) for view in views]
    assert sum(map(bool, texts)) > len(views) / 2
    undated = [text.partition(", in results")[0] for each in texts for text in each]
    assert all(len(text.split()) < 14 and not re.search(r"\d|Another", text) for text in undated)
    assert [said(name, view) for view in reversed(views)] == texts[::-1]
