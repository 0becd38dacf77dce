import random
from datetime import date

import numpy as np
import pandas as pd
import pytest

from local_agents.market.statements.snapshot import statements_of, unusable
from local_agents.market.statements.valuation import valuation_of
from tests.market.filings import figures, flat_bars, utc, view_of, year

QUARTERS = [
    ("2023-05-01", "revenue", "2023-01-01", "2023-03-31", 100),
    ("2023-08-01", "revenue", "2023-04-01", "2023-06-30", 110),
    ("2023-11-01", "revenue", "2023-07-01", "2023-09-30", 120),
    ("2024-02-01", "revenue", "2023-01-01", "2023-12-31", 500),
    ("2024-05-01", "revenue", "2024-01-01", "2024-03-31", 125),
]
REPORT = year(
    "2024-02-01", 2023, revenue=500, net_income=50, eps_diluted=5, equity=200, shares_outstanding=10
)


def values(statements, metric):
    return [quarter.value for quarter in statements.quarters(metric)]


def multiples(view):
    priced = valuation_of(view)
    return priced.price_to_earnings, priced.price_to_sales, priced.price_to_book


def test_the_fourth_quarter_comes_with_the_annual_report():
    assert values(statements_of(view_of(QUARTERS, "2024-01-31")), "revenue") == [100, 110, 120]
    fourth = statements_of(view_of(QUARTERS, "2024-02-01")).quarters("revenue")[-1]
    assert (fourth.start, fourth.end, fourth.value) == (date(2023, 10, 1), date(2023, 12, 31), 170)
    assert fourth.known_at == utc("2024-02-01 12:00")


def test_twelve_months_need_every_quarter():
    assert statements_of(view_of(QUARTERS, "2023-12-01")).trailing("revenue") is None
    statements = statements_of(view_of(QUARTERS, "2024-05-01"))
    assert statements.trailing("revenue") == 525  # 110 + 120 + 170 + 125
    assert statements.growth("revenue") == 0.25
    holed = statements_of(view_of([QUARTERS[0], *QUARTERS[2:4]], "2024-05-01"))
    assert values(holed, "revenue") == [100, 120]


def test_a_restatement_counts_from_its_own_filing():
    rows = [*QUARTERS, ("2024-06-03", "revenue", "2024-01-01", "2024-03-31", 90)]
    assert statements_of(view_of(rows, "2024-06-02")).growth("revenue") == 0.25
    assert statements_of(view_of(rows, "2024-06-03")).growth("revenue") == -0.1


def test_half_years_give_twelve_months_and_no_quarters():
    halves = [
        ("2023-08-01", "revenue", "2023-01-01", "2023-06-30", 40),
        ("2024-02-01", "revenue", "2023-07-01", "2023-12-31", 50),
        ("2024-08-01", "revenue", "2024-01-01", "2024-06-30", 70),
    ]
    view = view_of(halves, "2025-02-20")
    assert statements_of(view).trailing("revenue") == 120
    assert statements_of(view).quarters("revenue") == []
    assert unusable(view) == ""


@pytest.mark.parametrize("seed", range(4))
def test_any_way_of_reporting_gives_back_the_quarters(seed):
    """Years of 52 or 53 weeks, each period filed alone, to date, or both."""
    draw = random.Random(seed)
    truth = [draw.randint(-50, 200) for _ in range(12)]
    rows = []
    start = year_start = pd.Timestamp("2021-10-03")
    for number, value in enumerate(truth):
        end = start + pd.Timedelta(weeks=14 if number == 4 else 13, days=-1)
        year_start = start if number % 4 == 0 else year_start
        filed = end + pd.Timedelta(days=30)
        alone = (filed, "revenue", start, end, value)
        to_date = (filed, "revenue", year_start, end, sum(truth[number - number % 4 : number + 1]))
        rows += [to_date] if number % 4 == 3 else draw.choice([[alone], [to_date], [alone, to_date]])
        start = end + pd.Timedelta(days=1)
        statements = statements_of(view_of(rows, f"{filed:%Y-%m-%d}", flat_bars(first="2025-12-01")))
        assert values(statements, "revenue") == truth[: number + 1]
        assert statements.trailing("revenue") == (sum(truth[number - 3 : number + 1]) if number > 2 else None)


def test_ratios_by_hand():
    more = year("2024-02-01", 2023, debt=100, assets=800, operating_cash_flow=80, capital_expenditure=30)
    view = view_of(REPORT + more, "2024-03-01")
    statements = statements_of(view)
    assert multiples(view) == (20, 2, 5)
    assert (statements.margin("net_income"), statements.free_cash_flow) == (0.1, 50)
    assert (statements.debt_to_equity, statements.liabilities_to_assets) == (0.5, 0.75)
    assert statements.margin("gross_profit") is None


def test_a_loss_and_negative_equity_give_no_multiple_and_no_growth():
    rows = year("2023-02-01", 2022, net_income=-10) + year(
        "2024-02-01", 2023, revenue=500, net_income=-5, equity=-1, debt=5, shares_outstanding=10
    )
    view = view_of(rows, "2024-03-01")
    assert multiples(view) == (None, 2, None)
    assert statements_of(view).growth("net_income") is None
    assert statements_of(view).debt_to_equity is None


@pytest.mark.parametrize("ratio", [4.0, 1.25, 0.1])
@pytest.mark.parametrize("day", ["2024-03-01", "2024-03-04", "2024-06-03"])
def test_a_split_changes_no_multiple(ratio, day):
    view = view_of(REPORT, day, flat_bars(100 / ratio, splits={"2024-03-04": ratio}))
    assert multiples(view) == pytest.approx((20, 2, 5))


def test_a_report_filed_on_the_day_of_a_split_is_in_new_shares():
    assert multiples(view_of(REPORT, "2024-03-01", flat_bars(splits={"2024-02-01": 4.0}))) == (20, 2, 5)


def test_a_guessed_filing_date_cannot_place_a_figure_beside_a_split():
    rows = figures(*year("2023-02-01", 2022, shares_outstanding=5), *REPORT)
    rows["estimated"] = rows["end"].dt.year == 2023
    view = view_of(rows, "2024-03-01", flat_bars(splits={"2024-01-16": 2.0}))
    assert multiples(view) == (None, None, None)
    assert "no share count" in valuation_of(view).note


def test_earnings_from_before_an_unrecorded_split_are_not_added_to_later_ones():
    rows = [
        *REPORT,
        ("2023-05-01", "net_income", "2023-01-01", "2023-03-31", 10),
        ("2023-05-01", "eps_diluted", "2023-01-01", "2023-03-31", 1),
        ("2024-05-01", "net_income", "2024-01-01", "2024-03-31", 20),
        ("2024-05-01", "eps_diluted", "2024-01-01", "2024-03-31", 1),  # on 20 shares
    ]
    assert valuation_of(view_of(rows, "2024-05-01")).eps == 3  # (50 + 20 - 10) / 20


def halved_from(day):
    bars = flat_bars()
    bars.loc[day:, ["open", "high", "low", "close"]] = 50.0
    return bars


@pytest.mark.parametrize(
    ("more", "bars", "cause"),
    [
        ([], flat_bars().assign(split=np.nan), "do not record splits"),
        ([], halved_from("2024-02-15"), "jumped on 2024-02-15"),
        ([], flat_bars(first="2024-02-26"), "start after the last report"),
        ([], flat_bars().loc[:"2024-02-10"], "no recent price"),
        (year("2024-02-01", 2023, public_float=4000), flat_bars(), "count different shares"),
        (year("2024-02-01", 2023, public_float=50), flat_bars(), "count different shares"),
    ],
)
def test_prices_that_may_count_other_shares_give_no_multiple(more, bars, cause):
    view = view_of(REPORT + more, "2024-03-01", bars)
    assert multiples(view) == (None, None, None)
    assert cause in valuation_of(view).note


def test_the_public_float_vouches_for_prices_that_record_no_splits():
    rows = REPORT + year("2024-02-01", 2023, public_float=900)
    assert multiples(view_of(rows, "2024-03-01", flat_bars().assign(split=np.nan))) == (20, 2, 5)


def test_another_currency_gives_no_multiple_but_still_a_margin():
    profile = pd.DataFrame({"known_at": [utc("2024-02-01")], "currency": "EUR"})
    view = view_of(REPORT, "2024-03-01", profiles={"ACME": profile})
    assert multiples(view) == (None, None, None)
    assert "in EUR and the prices in USD" in valuation_of(view).note
    assert statements_of(view).margin("net_income") == 0.1


def test_a_depositary_receipt_gives_no_multiple():
    assert "receipt" in valuation_of(view_of(figures(*REPORT).assign(form="20-F"), "2024-03-01")).note


def test_statements_go_stale_when_the_next_report_is_overdue():
    assert unusable(view_of(QUARTERS, "2024-11-01")) == ""
    assert "stale: the latest period ended on 2024-03-31" in unusable(view_of(QUARTERS, "2024-11-20"))


def test_markets_that_differ_in_one_figure_share_no_result():
    for income in (50, 50.000001, 50):
        view = view_of(year("2024-02-01", 2023, net_income=income), "2024-03-01")
        assert statements_of(view).trailing("net_income") == income
