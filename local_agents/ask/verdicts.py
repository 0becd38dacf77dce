"""What figures settle: whether a premise holds, whether a price kept pace, and which ticker leads."""

import re
from collections.abc import Sequence

from local_agents.ask.mcp.results import (
    Comparison,
    Figures,
    FinancialGrowth,
    PeriodStatistics,
    ValuationRatios,
)
from local_agents.ask.parse.premise import Claim, figure_named
from local_agents.ask.text import (
    FIGURE_NAMES,
    flow_move,
    is_quarterly,
    joined,
    listed,
    main_change,
    price_move,
)

_IN_STEP_POINTS = 2.0


def check(claim: Claim, row: Figures, question: str) -> tuple[bool, str] | None:
    """Whether the claim holds, and a sentence with the true figure. None if the row does not measure it."""
    if claim.subject == "price" and isinstance(row, PeriodStatistics):
        subject, change, truth = row.ticker, row.change_percent, price_move(row)
    elif claim.subject != "price" and isinstance(row, FinancialGrowth):
        figure, quarterly = main_change(row, claim.subject, quarterly=is_quarterly(question))
        if figure is None or figure.before is None:
            return None
        subject = f"{row.ticker}'s {FIGURE_NAMES[claim.subject]}"
        change = figure.growth_percent or figure.now.value - figure.before.value
        truth = flow_move(row, getattr(row, claim.subject), quarterly=quarterly)
    else:
        return None
    verb = "rise" if claim.up else "fall"
    if claim.holds(change):
        return True, f"{subject} {truth}."
    if claim.denial:
        return False, f"{subject} did {'fall' if claim.up else 'rise'}: it {truth}."
    right_way = Claim(claim.subject, claim.up).holds(change)
    return False, f"{subject} did not {verb}{' by that amount' * right_way}: it {truth}."


def pace(growth: FinancialGrowth, prices: PeriodStatistics, question: str) -> str:
    subject = figure_named(question)
    name, flow = FIGURE_NAMES[subject], getattr(growth, subject)
    flowed = flow_move(growth, flow, quarterly=False) or "is not stored"
    facts = f"The price {price_move(prices)}, while {name} {flowed}."
    grown = flow.twelve_months.growth_percent if flow.twelve_months else None
    if grown is None or prices.base_date > growth.base_end:
        verdict = f"cannot be set against its {name} growth, as the two are not known for the same dates"
    elif abs(prices.change_percent - grown) <= _IN_STEP_POINTS:
        verdict = f"has kept pace with its {name}, closely"
    elif prices.change_percent > grown:
        verdict = f"has more than kept pace with its {name}: it ran ahead"
    else:
        verdict = f"has not kept pace with its {name}: it lagged behind"
    return joined([f"{growth.ticker}'s stock {verdict}.", facts, growth.note, prices.note])


def ranking(comparison: Comparison, question: str) -> str:
    """The order of the tickers by the figure that was asked about, or "" if one of them lacks it."""
    scored = [_rank_figure(row, question) for row in comparison.rows]
    values = {
        row.ticker: value
        for row, (_, value) in zip(comparison.rows, scored, strict=True)
        if value is not None
    }
    mixed = scored[0][0] == "market value" and len({row.currency for row in comparison.rows}) > 1
    if len(values) < len(scored) or mixed:
        return ""
    lowest_first = bool(re.search(r"(?i)\b(?:cheap|lowe(?:r|st)|least|less|smalle)", question))
    first, *rest = sorted(values, key=values.__getitem__, reverse=not lowest_first)
    leading, trailing = ("low", "high") if lowest_first else ("high", "low")
    if values[first] == values[rest[0]]:
        return f"{first} and {rest[0]} are level on {scored[0][0]}."
    if len(rest) == 1:
        return f"{first} has the {leading}er {scored[0][0]}, and {rest[0]} the {trailing}er."
    return f"{first} has the {leading}est {scored[0][0]}, followed by {listed(rest)}."


def _rank_figure(row: Figures, question: str) -> tuple[str, float | None]:
    choices: Sequence[tuple[str, str, float | None]]
    if isinstance(row, PeriodStatistics):
        choices = (
            ("drawdown", "drawdown", row.max_drawdown_percent),
            ("volatil|risk|swing|stable", "volatility", row.volatility_percent),
            ("volume", "average volume", row.average_volume.value if row.average_volume else None),
            ("", "return", row.total_return_percent),
        )
    elif isinstance(row, ValuationRatios):
        choices = (
            (r"sales|p/?s\b", "price to sales", row.price_to_sales),
            (r"book|p/?b\b", "price to book", row.price_to_book),
            (
                "cap|market value|worth|big|large",
                "market value",
                row.market_value.value if row.market_value else None,
            ),
            ("dividend|yield", "dividend yield", row.dividend_yield_percent or 0.0),
            ("", "P/E", row.price_to_earnings),
        )
    elif isinstance(row, FinancialGrowth):
        subject = figure_named(question)
        change, _ = main_change(row, subject, quarterly=is_quarterly(question))
        choices = (
            ("margin|profitab", "net margin", row.net_margin_percent),
            ("", f"{FIGURE_NAMES[subject]} growth", change.growth_percent if change else None),
        )
    else:
        return "price", None
    return next((name, value) for cue, name, value in choices if re.search(rf"(?i)\b(?:{cue})", question))
