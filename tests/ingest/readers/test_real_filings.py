"""Real filings, against figures worked by hand from the same reports."""

from datetime import date

import pandas as pd
import pytest

from local_agents.evidence.options import EvidenceOptions
from local_agents.evidence.tools import TOOLS
from local_agents.ingest.importer import import_file
from local_agents.market.kinds import Kind
from local_agents.market.statements.snapshot import statements_of
from local_agents.market.statements.valuation import valuation_of
from local_agents.market.store.market_store import MarketStore


def load(folder, files, tickers):
    store = MarketStore(folder / "market.sqlite")
    for kind, path, ticker in files:
        import_file(store, path, kind, ticker)
    return store.load(tickers)


@pytest.fixture(scope="module")
def market(shared_data, tmp_path_factory):
    kinds = (Kind.PRICES, Kind.FUNDAMENTALS, Kind.INSIDER, Kind.MACRO)
    files = [(kind, path, path.stem) for kind in kinds for path in (shared_data / kind).iterdir()]
    return load(tmp_path_factory.mktemp("real"), files, ["AAPL", "AMZN", "GOOGL"])


@pytest.fixture(scope="module")
def older(shared_data, tmp_path_factory):
    files = [
        (Kind.PRICES, shared_data / "older/AAPL-prices.csv", "AAPL"),
        (Kind.FUNDAMENTALS, shared_data / "fundamentals/AAPL.json", "AAPL"),
    ]
    return load(tmp_path_factory.mktemp("older"), files, ["AAPL"])


def at(market, ticker, day, clock="16:00"):
    return market.view(ticker, pd.Timestamp(f"{day} {clock}", tz="America/New_York").tz_convert("UTC"))


def test_apples_december_quarter_is_unseen_until_its_filing_day_ends(market):
    before = at(market, "AAPL", "2024-02-02")
    assert before.fundamentals()["end"].max() < pd.Timestamp("2023-12-30")
    assert statements_of(before).quarter("revenue") == 89_498e6  # a derived fourth quarter
    after = statements_of(at(market, "AAPL", "2024-02-03", "00:00"))
    assert (after.end, after.quarter("revenue")) == (date(2023, 12, 30), 119_575e6)


@pytest.mark.parametrize(
    ("ticker", "day", "price", "eps"),
    [
        ("AAPL", "2020-08-28", 499.23, 11.89 + 10.16 - 8.86),
        ("AAPL", "2020-08-31", 129.04, (11.89 + 10.16 - 8.86) / 4),
        ("AAPL", "2020-11-02", 108.77, 3.28),
        ("GOOGL", "2022-07-15", 2235.55, 112.20 + 24.62 - 26.29),
        ("GOOGL", "2022-07-18", 109.03, (112.20 + 24.62 - 26.29) / 20),
        ("GOOGL", "2022-07-28", 114.22, 112.20 / 20 + 2.44 - 2.68),
        ("AMZN", "2022-06-03", 2447.00, 64.81 - 7.56 - 15.79),
        ("AMZN", "2022-06-06", 124.79, (64.81 - 7.56 - 15.79) / 20),
        ("AMZN", "2022-08-01", 135.39, (64.81 - 15.79 - 15.12 - 7.56) / 20 - 0.20),
    ],
)
def test_price_to_earnings_across_a_split(market, ticker, day, price, eps):
    assert valuation_of(at(market, ticker, day)).price_to_earnings == pytest.approx(price / eps, rel=1e-4)


def test_amazons_loss_gives_no_multiple_and_its_derived_share_counts_are_not_used(market):
    assert valuation_of(at(market, "AMZN", "2023-03-01")).price_to_earnings is None
    assert statements_of(at(market, "AMZN", "2025-03-03")).shares == 10_721e6
    assert 0.4 < statements_of(at(market, "AMZN", "2025-06-02")).liabilities_to_assets < 0.6


def test_year_to_date_cash_flow_and_revenue_across_a_change_of_concept(market):
    assert statements_of(at(market, "AAPL", "2024-06-03")).quarter("operating_cash_flow") == 22_690e6
    growth = statements_of(at(market, "AAPL", "2019-03-01")).growth("revenue")
    assert growth == pytest.approx(84_310 / 88_293 - 1)


def test_a_decision_before_the_earliest_statement_has_no_fundamentals(market):
    view = at(market, "GOOGL", "2015-10-29")
    assert (statements_of(view), view.profile()) == (None, None)
    assert TOOLS["growth"].run(view, EvidenceOptions()).facts == ()


def test_todays_company_name_is_withheld_from_earlier_decisions(market):
    assert at(market, "AAPL", "2024-02-05").profile()["name"] == ""
    assert at(market, "AAPL", "2026-02-02").profile()["name"] == "Apple Inc."


def test_prices_adjusted_for_a_split_they_do_not_record_give_no_wrong_multiple(older):
    for instant in older.bars("AAPL")["known_at"].iloc[::10]:
        priced = valuation_of(older.view("AAPL", instant))
        if instant < pd.Timestamp("2014-07-24", tz="UTC"):
            assert (priced.price_to_earnings, bool(priced.note)) == (None, True)
        else:
            assert 9 < priced.price_to_earnings < 20


def test_a_funds_purchase_of_another_company_is_not_insider_buying(market):
    evidence = TOOLS["insider_trades"].run(at(market, "GOOGL", "2025-08-08"), EvidenceOptions())
    assert evidence.facts[0].figures["bought"] == 0
    assert "price far from" in evidence.note


def test_januarys_prices_are_unseen_in_january_and_an_ended_series_is_stale(market):
    view = at(market, "AAPL", "2024-02-12")
    assert view.macro()["CPIAUCSL"]["period"].max() == pd.Timestamp("2023-12-01")
    evidence = TOOLS["macro"].run(view, EvidenceOptions())
    assert "Inflation is high and falling." in [fact.text for fact in evidence.facts]
    assert evidence.note == "VIXCLS is stale: its latest figure is for 2023-12-29."


def test_a_split_column_decides_whether_filings_with_no_float_give_a_multiple(shared_data, tmp_path):
    prices = pd.read_csv(shared_data / "prices/AMZN.csv").tail(200)
    multiples = []
    for name, frame in (("zeros", prices), ("none", prices.drop(columns="Stock Splits"))):
        frame.to_csv(path := tmp_path / f"{name}.csv", index=False)
        files = [
            (Kind.PRICES, path, "AMZN"),
            (Kind.FUNDAMENTALS, shared_data / "fundamentals/AMZN.json", "AMZN"),
        ]
        view = at(load(tmp_path / name, files, ["AMZN"]), "AMZN", "2025-03-03")
        multiples.append(valuation_of(view).price_to_earnings)
    assert multiples == [pytest.approx(205.02 / 5.53), None]
