"""A file of financial statements: the SEC's companyfacts, Polygon's financials or a plain table."""

import json
from pathlib import Path
from typing import Any

from local_agents.errors import BadInputError
from local_agents.ingest.readers.result import Reading
from local_agents.ingest.readers.statements.polygon import from_polygon
from local_agents.ingest.readers.statements.sec import from_company_facts
from local_agents.ingest.readers.statements.table import read_statement_table
from local_agents.ingest.tabular.options import NO_OPTIONS, ReadOptions
from local_agents.ingest.tabular.table import NoTickerError
from local_agents.ingest.tabular.text import read_text
from local_agents.market.symbols import normalise_ticker


def read_fundamentals(path: Path, ticker: str | None, options: ReadOptions = NO_OPTIONS) -> list[Reading]:
    document = _document(path, options, ticker)
    if isinstance(document, dict) and "facts" in document:
        if ticker is None:
            raise NoTickerError("the SEC's files name no ticker; give --ticker")
        rows, profile, warnings = from_company_facts(document)
        return [Reading(ticker, rows, warnings, profile)]
    reports = document.get("results") if isinstance(document, dict) else document
    if (
        reports
        and isinstance(reports, list)
        and all(isinstance(r, dict) and "financials" in r for r in reports)
    ):
        return [_polygon_reading(reports, ticker)]
    return read_statement_table(path, ticker, options)


def _document(path: Path, options: ReadOptions, ticker: str | None) -> Any:
    """None for what is not one JSON document: the table reader takes it, or says what is wrong with it."""
    try:
        return json.loads(read_text(path, options, ticker)) if path.suffix.lower() == ".json" else None
    except (ValueError, RecursionError):
        return None


def _polygon_reading(reports: list[dict[str, Any]], ticker: str | None) -> Reading:
    if len({str(report["cik"]) for report in reports if report.get("cik")}) > 1:
        raise BadInputError("it holds the reports of several companies; ask Polygon for one ticker a file")
    listed = (report["tickers"] for report in reports if isinstance(report.get("tickers"), list))
    named = list(dict.fromkeys(normalise_ticker(str(name)) for names in listed for name in names))
    if ticker is None and len(named) != 1:
        raise NoTickerError("it does not name one ticker; give --ticker")
    ticker = ticker or named[0]
    rows, profile, warnings = from_polygon(reports)
    if named and ticker not in named:
        warnings.append(f"its reports are marked {named[0]} but stored as {ticker}")
    return Reading(ticker, rows, warnings, profile, marked=tuple(named))
