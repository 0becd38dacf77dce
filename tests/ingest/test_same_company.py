import json

import pandas as pd
import pytest

from local_agents.errors import BadInputError
from local_agents.ingest.readers.statements.layouts import read_fundamentals
from local_agents.ingest.same_company import require_same_company

NOTHING = pd.DataFrame({"name": []})


@pytest.fixture
def statements(tmp_path):
    def read(content, ticker="ACME"):
        path = tmp_path / ("upload.csv" if isinstance(content, str) else "upload.json")
        path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
        (reading,) = read_fundamentals(path, ticker)
        return reading

    return read


def company_facts(name, revenues=(100,)):
    facts = [
        {"start": f"{year}-01-01", "end": f"{year}-12-31", "filed": f"{year + 1}-02-01", "val": revenue}
        | {"accn": str(year), "form": "10-K"}
        for year, revenue in enumerate(revenues, start=2020)
    ]
    return {"entityName": name, "facts": {"us-gaap": {"Revenues": {"units": {"USD": facts}}}}}


def table(ticker):
    return f"ticker,end,period,revenue\n{ticker},2023-12-31,FY,100\n"


def refusal(reading, stored=None):
    known = (NOTHING, None) if stored is None else (stored.profile, stored.rows)
    try:
        require_same_company(reading.ticker, known[0], reading, known[1])
    except BadInputError as error:
        return str(error)
    return None


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("Acme Inc.", "ACME CORP /DE/", True),
        ("Amazon.com, Inc.", "AMAZON COM INC", True),
        ("Eli Lilly and Company", "LILLY ELI & CO", True),
        ("The Coca-Cola Company", "COCA COLA CO", True),
        ("McDonald's Corporation", "MCDONALDS CORP", True),
        ("Walmart Inc.", "WAL MART STORES INC", True),
        ("International Paper", "INTL PAPER CO", True),
        ("International Business Machines", "IBM", True),
        ("Nestlé S.A.", "NESTLE SA", True),
        ("Samsung Electronics", "삼성전자", True),
        ("Acme Inc.", "", True),
        ("Acme", "Bolt Inc.", False),
        ("General Motors Co", "General Electric Co", False),
        ("Apple Inc.", "Apple Hospitality REIT, Inc.", False),
        ("Intel Corp", "Intelsat S.A.", False),
    ],
)
def test_a_name_is_compared_with_the_stored_one(statements, one, other, same):
    stored, new = (statements(company_facts(name)) for name in (one, other))
    assert (refusal(new, stored) is None) == same


def test_a_new_name_over_the_same_figures_is_the_same_company(statements):
    stored = statements(company_facts("Square, Inc.", [100, 120]))
    assert refusal(statements(company_facts("Block, Inc.", [100, 120, 150])), stored) is None
    assert "'Bolt Corp', but ACME is 'Square, Inc.'" in refusal(
        statements(company_facts("Bolt Corp", [7, 8, 9])), stored
    )


@pytest.mark.parametrize(
    ("name", "ticker", "cause"),
    [
        ("ALPHABET INC.", "AAPL", "but AAPL is 'Apple'"),
        ("Apple Inc.", "KO", "give --ticker AAPL, or --replace"),
        ("Apple Inc.", "APC.DE", None),
        ("Facebook Inc", "META", None),
        ("BERKSHIRE HATHAWAY INC", "BRK-A", None),
        ("Bolt Corp", "ACME", None),
    ],
)
def test_the_built_in_names_serve_an_empty_store(statements, name, ticker, cause):
    found = refusal(statements(company_facts(name), ticker))
    assert cause in found if cause else found is None


@pytest.mark.parametrize(
    ("marked", "ticker"),
    [
        ("BRK.A", "BRK-B"),
        ("GOOG", "GOOGL"),
        ("600519.SH", "600519.SS"),
        ("320193", "ACME"),
        ("US0378331005", "ACME"),
    ],
)
def test_another_class_spelling_or_code_is_no_other_company(statements, marked, ticker):
    assert refusal(statements(table(marked), ticker)) is None


def test_a_file_that_names_another_ticker(statements):
    report = {"start_date": "2023-01-01", "end_date": "2023-12-31", "tickers": ["BOLT"]}
    report["financials"] = {"income_statement": {"revenues": {"value": 100, "unit": "USD"}}}
    for file in (table("BOLT"), [report]):
        assert "marked BOLT, not ACME; give --ticker BOLT, or --replace" in refusal(statements(file))
        assert refusal(statements(file, "BOLT")) is None
