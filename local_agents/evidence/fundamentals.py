"""Facts from the statements: what the stock costs, and how the business grows, earns and borrows."""

from collections.abc import Callable
from functools import lru_cache

from local_agents.evidence.facts import Evidence, Figures, Finding, Source, facts_of, in_words
from local_agents.evidence.options import EvidenceOptions
from local_agents.market.kinds import Kind
from local_agents.market.statements.snapshot import Statements, percent, ratio, statements_of, unusable
from local_agents.market.statements.valuation import valuation_of
from local_agents.market.view import MarketView

# Rules of thumb for the market as a whole: they know nothing of a company's industry.
_PRICES = ("very cheap", "cheap", "fairly priced", "expensive", "very expensive")
_MULTIPLES = {
    "price_to_earnings": ("earnings", (10, 15, 25, 40)),
    "price_to_sales": ("sales", (0.5, 1, 4, 10)),
    "price_to_book": ("net assets", (0.8, 1.5, 5, 12)),
}
_CHANGES = ("fell sharply", "fell", "stayed flat", "grew", "grew strongly")
_GROWTH = {
    "revenue": ("Sales", (-0.10, -0.02, 0.02, 0.10)),
    "net_income": ("Profit", (-0.20, -0.03, 0.03, 0.20)),
    "operating_cash_flow": ("Cash flow", (-0.25, -0.05, 0.05, 0.25)),
}
_PROFITS = (
    (-0.10, 0.0, 0.05, 0.20),
    (
        "loses a lot of money",
        "loses money",
        "makes only a thin profit",
        "is profitable",
        "is very profitable",
    ),
)
_MARGIN_CHANGES = (
    (-0.03, -0.005, 0.005, 0.03),
    ("shrank sharply", "shrank", "held steady", "improved", "improved strongly"),
)
_CASH = (
    (0.0, 0.05, 0.15),
    ("burns", "generates little", "generates a healthy amount of", "generates plenty of"),
)
_DEBTS = ((0.1, 0.5, 1.5, 3.0), ("almost no", "little", "moderate", "heavy", "very heavy"))
_LIABILITIES = ((0.4, 0.8), ("low", "moderate", "high"))
_DEBT_CHANGES = (
    (-0.02, 0.02),
    ("The company paid down debt", "Debt held steady", "The company took on more debt"),
)

_Findings = dict[str, Finding | None]
"""By what each is about, with None for one that the statements cannot give."""


def valuation(view: MarketView, options: EvidenceOptions) -> Evidence:
    """Whether the stock is cheap or expensive."""
    priced = valuation_of(view)
    if priced.note:
        return Evidence(note=priced.note, sources=_sources(view))
    figures = {"price": priced.price, "eps": priced.eps, "market_value": priced.market_value}
    findings: _Findings = {}
    for name, (base, edges) in _MULTIPLES.items():
        multiple = getattr(priced, name)
        findings[f"the price against {base}"] = (
            None
            if multiple is None
            else (
                f"The stock is {in_words(multiple, edges, _PRICES)} for its {base}.",
                {name: multiple, **figures},
            )
        )
    if priced.eps is not None and priced.eps <= 0:
        findings["the price against earnings"] = ("The company has no profit to support its price.", figures)
    return _evidence(view, "V", lambda _: findings)


def growth(view: MarketView, options: EvidenceOptions) -> Evidence:
    """How sales, profit and cash flow changed in a year."""
    return _evidence(
        view,
        "G",
        lambda statements: {
            f"the growth of {subject.lower()}": _growth(statements, metric)
            for metric, (subject, _) in _GROWTH.items()
        },
    )


def margins(view: MarketView, options: EvidenceOptions) -> Evidence:
    """How profitable the company is, and whether that improves."""
    return _evidence(
        view,
        "F",
        lambda statements: {
            "the net margin": _profitability(statements),
            "the change in margins": _margin_change(statements),
            "free cash flow": _cash_generation(statements),
        },
    )


def debt(view: MarketView, options: EvidenceOptions) -> Evidence:
    """How much the company owes, and whether that grows."""
    return _evidence(
        view,
        "D",
        lambda statements: {
            "the level of debt": _debt_level(statements),
            "the change in debt": _debt_change(statements),
        },
    )


def _evidence(view: MarketView, prefix: str, find: Callable[[Statements], _Findings]) -> Evidence:
    statements = statements_of(view)
    if statements is None or unusable(view):
        return Evidence(note=unusable(view), sources=_sources(view))
    findings = find(statements)
    period = {"period_end": statements.end.isoformat()}
    missing = ", ".join(subject for subject, finding in findings.items() if not finding)
    return Evidence(
        facts=facts_of(
            prefix, ((text, {**shown, **period}) for text, shown in filter(None, findings.values()))
        ),
        note=missing and f"Missing or undefined in the statements: {missing}.",
        sources=_sources(view),
    )


def _sources(view: MarketView) -> tuple[Source, ...]:
    statements = statements_of(view)
    return (_source(statements) if statements else Source.of(Kind.FUNDAMENTALS, view.fundamentals()),)


@lru_cache(maxsize=256)
def _source(statements: Statements) -> Source:
    return Source.of(Kind.FUNDAMENTALS, statements.rows)


def _growth(statements: Statements, metric: str) -> Finding | None:
    if (pair := statements.year_on_year(metric)) is None:
        return None
    now, before, period = pair
    change, (subject, edges) = statements.growth(metric), _GROWTH[metric]
    figures: Figures = {metric: now, "a_year_ago": before, "over": period, "percent": percent(change)}
    if change is not None and now >= 0:
        text = f"{subject} {in_words(change, edges, _CHANGES)} from a year ago."
    elif metric == "revenue":
        return None
    elif metric == "operating_cash_flow":
        text = "Cash flow turned positive." if now > 0 else "The business is losing cash."
    elif now >= 0:
        text = "The company turned a loss into a profit." if now > 0 else "The company broke even."
    elif before >= 0:
        text = "The company fell into a loss."
    else:
        trend = "widened" if now < before else "narrowed" if now > before else "stayed flat"
        text = f"Losses {trend} from a year ago."
    return text, figures


def _profitability(statements: Statements) -> Finding | None:
    if (net := statements.margin("net_income")) is None:
        return None
    return f"The company {in_words(net, *_PROFITS)}.", {
        "net_margin_percent": 100 * net,
        "operating_margin_percent": percent(statements.margin("operating_income")),
        "gross_margin_percent": percent(statements.margin("gross_profit")),
    }


def _margin_change(statements: Statements) -> Finding | None:
    for metric in ("operating_income", "net_income", "gross_profit"):
        now, before = statements.margin(metric), statements.margin(metric, years_ago=1)
        if now is not None and before is not None:
            return (
                f"Profit margins {in_words(now - before, *_MARGIN_CHANGES)} over the past year.",
                {"margin_of": metric, "percent": 100 * now, "a_year_ago_percent": 100 * before},
            )
    return None


def _cash_generation(statements: Statements) -> Finding | None:
    free = statements.free_cash_flow
    if (margin := ratio(free, statements.trailing("revenue"))) is None:
        return None
    figures = {"free_cash_flow": free, "percent_of_sales": 100 * margin}
    return f"The business {in_words(margin, *_CASH)} cash.", figures


def _debt_level(statements: Statements) -> Finding | None:
    to_equity, to_assets = statements.debt_to_equity, statements.liabilities_to_assets
    figures = {name: statements.balance(name) for name in ("debt", "equity", "cash")}
    figures |= {"debt_to_equity": to_equity, "liabilities_to_assets": to_assets}
    if to_equity is not None:
        return f"The company carries {in_words(to_equity, *_DEBTS)} debt.", figures
    if (figures["equity"] or 0) < 0 or (to_assets or 0) > 1:
        return "The company owes more than it owns.", figures
    if to_assets is not None:
        return f"The company's liabilities are {in_words(to_assets, *_LIABILITIES)} for its size.", figures
    return None


def _debt_change(statements: Statements) -> Finding | None:
    """Against assets, so that a tiny debt that doubles is no news."""
    now, before = statements.balance("debt"), statements.balance("debt", years_ago=1)
    if now is None or before is None or (change := ratio(now - before, statements.balance("assets"))) is None:
        return None
    figures = {"debt": now, "a_year_ago": before, "change_percent_of_assets": 100 * change}
    return f"{in_words(change, *_DEBT_CHANGES)} over the past year.", figures
