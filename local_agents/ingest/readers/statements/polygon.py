"""Polygon's financials: a list of reports, each with its statements."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from local_agents.errors import BadInputError
from local_agents.ingest.readers.statements.rows import Statements, profile_rows, statement_rows
from local_agents.market.calendar.exchanges import NEW_YORK

_FIELDS = {
    "revenue": ("revenues",),
    "gross_profit": ("gross_profit",),
    "operating_income": ("operating_income_loss",),
    "net_income": ("net_income_loss_attributable_to_parent", "net_income_loss"),
    "eps_diluted": ("diluted_earnings_per_share",),
    "diluted_shares": ("diluted_average_shares",),
    "operating_cash_flow": ("net_cash_flow_from_operating_activities",),
    "assets": ("assets",),
    "liabilities": ("liabilities",),
    "equity": ("equity_attributable_to_parent", "equity"),
    "debt": ("long_term_debt",),
    "cash": ("cash",),
}
_PER_SHARE = ("eps_diluted", "diluted_shares")
_FORMS = {"quarterly": "10-Q", "annual": "10-K"}


def from_polygon(reports: Sequence[Mapping[str, Any]]) -> Statements:
    """One company's reports. Trailing twelve months are left out: no filing stands behind them."""
    try:
        reports = sorted(
            (report for report in reports if report.get("timeframe") != "ttm"), key=lambda r: r["end_date"]
        )
        dated = {report["end_date"]: report for report in reports if report.get("filing_date")}
        records, units = [], Counter[str]()
        for report in reports:
            # A fourth quarter has no filing of its own: Polygon subtracts it out of the annual report.
            filing = report if report.get("filing_date") else dated.get(report["end_date"], report)
            derived = not report.get("filing_date") and report.get("timeframe") != "annual"
            times = (filing.get("filing_date"), filing.get("acceptance_datetime"))
            period = (report["start_date"], report["end_date"], _FORMS.get(filing.get("timeframe", ""), ""))
            lines = {name: line for part in report["financials"].values() for name, line in part.items()}
            for metric, names in _FIELDS.items():
                line: Mapping[str, Any] = next((lines[name] for name in names if name in lines), {})
                if line.get("value") is not None and not (derived and metric in _PER_SHARE):
                    records.append((*times, *period, metric, float(line["value"])))
                    units[str(line.get("unit", ""))] += 1
        figures = pd.DataFrame(
            records, columns=["filed", "accepted", "start", "end", "form", "metric", "value"]
        )
        for name in ("filed", "start", "end"):
            figures[name] = pd.to_datetime(figures[name], format="%Y-%m-%d")
        accepted = pd.to_datetime(figures["accepted"], format="ISO8601", utc=True).dt.as_unit("ns")
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise BadInputError(
            f"it is not laid out as Polygon's financials are ({str(error)[:80]}); download it again"
        ) from error
    day_ends = pd.Series(NEW_YORK.day_ends(pd.DatetimeIndex(figures["filed"])))
    figures["known_at"] = day_ends.mask(accepted > day_ends, accepted)
    rows, warnings = statement_rows(figures, NEW_YORK)
    currency = next((unit for unit, _ in units.most_common() if len(unit) == 3), "")
    return rows, profile_rows(rows, str(reports[-1].get("company_name") or ""), currency), warnings
