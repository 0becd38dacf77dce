"""The SEC's companyfacts document: every figure of every filing, under the concept it was tagged with."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping
from typing import Any

import pandas as pd

from local_agents.errors import BadInputError
from local_agents.ingest.readers.statements.rows import Statements, profile_rows, statement_rows
from local_agents.market.calendar.exchanges import NEW_YORK

CompanyFacts = Mapping[str, Any]
TaggedFact = tuple[str, str, str, dict[str, Any]]  # after its taxonomy, concept and unit

# Best first, US GAAP and then IFRS. The choice is made within each filing, as concepts come and go.
CONCEPTS = {
    "revenue": (
        *("Revenues", "RevenuesNetOfInterestExpense", "RevenueFromContractWithCustomerExcludingAssessedTax"),
        *("RevenueFromContractWithCustomerIncludingAssessedTax", "SalesRevenueNet", "SalesRevenueGoodsNet"),
        *("Revenue", "RevenueFromContractsWithCustomers"),
    ),
    "gross_profit": ("GrossProfit",),
    "operating_income": ("OperatingIncomeLoss", "ProfitLossFromOperatingActivities"),
    "net_income": (
        *("NetIncomeLoss", "NetIncomeLossAvailableToCommonStockholdersBasic"),
        *("ProfitLossAttributableToOwnersOfParent", "ProfitLoss"),
    ),
    "eps_diluted": (
        *("EarningsPerShareDiluted", "EarningsPerShareBasicAndDiluted"),
        "DilutedEarningsLossPerShare",
    ),
    "operating_cash_flow": (
        "NetCashProvidedByUsedInOperatingActivities",
        "NetCashProvidedByUsedInOperatingActivitiesContinuingOperations",
        "CashFlowsFromUsedInOperatingActivities",
    ),
    "capital_expenditure": (
        *("PaymentsToAcquirePropertyPlantAndEquipment", "PaymentsToAcquireProductiveAssets"),
        "PurchaseOfPropertyPlantAndEquipmentClassifiedAsInvestingActivities",
    ),
    "dividends_paid": (
        *("PaymentsOfDividends", "PaymentsOfDividendsCommonStock"),
        "DividendsPaidClassifiedAsFinancingActivities",
    ),
    "assets": ("Assets",),
    "liabilities": ("Liabilities",),
    "equity": (
        *("StockholdersEquity", "StockholdersEquityIncludingPortionAttributableToNoncontrollingInterest"),
        *("EquityAttributableToOwnersOfParent", "Equity"),
    ),
    "debt": ("Borrowings",),
    "cash": (
        *("CashAndCashEquivalentsAtCarryingValue", "CashAndCashEquivalents"),
        "CashCashEquivalentsRestrictedCashAndRestrictedCashEquivalents",
    ),
    "shares_outstanding": ("EntityCommonStockSharesOutstanding", "CommonStockSharesOutstanding"),
    "diluted_shares": (
        "WeightedAverageNumberOfDilutedSharesOutstanding",
        *("WeightedAverageNumberOfShareOutstandingBasicAndDiluted", "AdjustedWeightedAverageShares"),
    ),
    "public_float": ("EntityPublicFloat",),
}
_PARTS = {
    "cost": ("CostOfRevenue", "CostOfGoodsAndServicesSold", "CostOfSales"),
    "due_later": ("LongTermDebtNoncurrent", "LongTermDebtAndCapitalLeaseObligations"),
    "due_soon": ("DebtCurrent",),
    "maturing": ("LongTermDebtCurrent", "LongTermDebtAndCapitalLeaseObligationsCurrent"),
    "long_term": ("LongTermDebt", "LongTermDebtAndCapitalLeaseObligationsIncludingCurrentMaturities"),
    "short_term": ("ShortTermBorrowings", "CommercialPaper"),
}
_WANTED = {concept for concepts in (CONCEPTS | _PARTS).values() for concept in concepts}
_TAXONOMIES = ("dei", "us-gaap", "ifrs-full")


def from_company_facts(document: CompanyFacts) -> Statements:
    """Statement rows, profile rows and warnings. A figure counts from the end of its filing day."""
    try:
        facts = [each[1:] for each in facts_in(document, _WANTED)]
        currency = _currency(facts)
        tagged: dict[tuple[str, ...], dict[str, float]] = defaultdict(dict)
        for concept, unit, fact in facts:
            # Proxy statements repeat net income in their pay tables, often at the wrong scale.
            if unit in (currency, f"{currency}/shares", "shares") and " 14" not in fact["form"]:
                place = (fact["filed"], fact["accn"], fact["form"], fact.get("start") or "", fact["end"])
                tagged[place][concept] = float(fact["val"])
        figures = pd.DataFrame(
            [
                (filed, form, start, end, metric, value)
                for (filed, _, form, start, end), values in sorted(tagged.items())
                for metric, value in _metrics(values).items()
            ],
            columns=["filed", "form", "start", "end", "metric", "value"],
        ).astype({"value": float})
        figures["filed"] = pd.to_datetime(figures["filed"], format="%Y-%m-%d")
        for name in ("start", "end"):  # Typed by the filer, so one may be no date.
            figures[name] = pd.to_datetime(figures[name], format="%Y-%m-%d", errors="coerce")
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise BadInputError(
            f"it is not laid out as the SEC's companyfacts are ({error!r}); download it again"
        ) from error
    figures["known_at"] = NEW_YORK.day_ends(pd.DatetimeIndex(figures["filed"]))
    rows, warnings = statement_rows(figures, NEW_YORK)
    return rows, profile_rows(rows, str(document.get("entityName") or ""), currency), warnings


def facts_in(document: CompanyFacts, concepts: Container[str] | None = None) -> Iterator[TaggedFact]:
    """Those of the statements. A registration's table of fees is tagged too, and may be years older."""
    for taxonomy in _TAXONOMIES:
        for concept, described in document["facts"].get(taxonomy, {}).items():
            if concepts is None or concept in concepts:
                for unit, facts in described["units"].items():
                    yield from ((taxonomy, concept, unit, fact) for fact in facts)


def _currency(facts: list[tuple[str, str, dict[str, Any]]]) -> str:
    """The one with most figures: foreign filers add a few in dollars for convenience."""
    counts = Counter(unit for _, unit, _ in facts if len(unit) == 3)
    return max(sorted(counts), key=counts.__getitem__, default="")


def _metrics(values: Mapping[str, float]) -> dict[str, float]:
    """From the concepts that one filing gives for one period."""
    metrics, parts = _best(CONCEPTS, values), _best(_PARTS, values)
    if metrics.get("public_float") == 0:  # As a company reports it before it is listed.
        del metrics["public_float"]
    if "revenue" in metrics and "cost" in parts:
        metrics.setdefault("gross_profit", metrics["revenue"] - parts["cost"])
    short_term = parts.get("short_term", 0.0)
    if "due_later" in parts:
        metrics["debt"] = parts["due_later"] + parts.get("due_soon", parts.get("maturing", 0.0) + short_term)
    elif "long_term" in parts:
        metrics["debt"] = parts["long_term"] + short_term
    return metrics


def _best(choices: Mapping[str, tuple[str, ...]], values: Mapping[str, float]) -> dict[str, float]:
    return {
        name: values[concept]
        for name, concepts in choices.items()
        for concept in reversed(concepts)
        if concept in values
    }
