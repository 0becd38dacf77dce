"""Tool results as sentences. Every figure is a field of a result, so no model can put one in an answer."""

import re
from collections.abc import Iterable, Iterator, Sequence

from local_agents.ask.mcp.results import (
    Change,
    DayPrice,
    Figures,
    FinancialGrowth,
    Flow,
    Headline,
    PeriodStatistics,
    ValuationRatios,
)
from local_agents.ask.parse.premise import Subject, figure_named

# A pattern for the words that ask for a sentence, and the sentence.
_Cued = tuple[str, str]

FIGURE_NAMES = {"revenue": "revenue", "net_income": "net income", "eps": "earnings a share"}


def joined(sentences: Iterable[str]) -> str:
    return " ".join(dict.fromkeys(filter(None, sentences)))


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), items[-1])))


def price(value: float) -> str:
    return f"{value:,.2f}" if round(value, 2) == value else f"{value:.12f}".rstrip("0")


def moved(percent: float) -> str:
    return f"{'rose' if percent > 0 else 'fell'} {abs(percent):,.2f}%" if percent else "did not change"


def cited(headlines: Sequence[Headline]) -> str:
    return listed(
        [f'"{each.text}" ({", ".join(filter(None, (each.publisher, str(each.date))))})' for each in headlines]
    )


def price_move(row: PeriodStatistics) -> str:
    """A predicate, as "rose 2.00%, from ..."."""
    return (
        f"{moved(row.change_percent)}, from {price(row.base_close)} {row.currency} at the close of "
        f"{row.base_date} to {price(row.last_close)} on {row.last_date}"
    )


def flow_move(row: FinancialGrowth, flow: Flow, *, quarterly: bool) -> str:
    """A predicate, or "" if the figure was not reported."""
    change = flow.quarter if quarterly else flow.twelve_months
    if change is None:
        return ""
    span = f"in the {'quarter' if quarterly else 'twelve months'} to {row.period_end}"
    now = f"{change.now.text} {row.currency} {span}"
    if change.before is None:
        return f"was {now}"
    before = f"{change.before.text} " + ("a year earlier" if quarterly else f"in those to {row.base_end}")
    if change.growth_percent is None:
        return f"was {now}, against {before}"
    return f"{moved(change.growth_percent)}, to {now} from {before}"


def main_change(row: FinancialGrowth, subject: Subject, *, quarterly: bool) -> tuple[Change | None, bool]:
    """The change over the preferred span, or else the other, and whether it is the quarter's."""
    flow: Flow = getattr(row, subject)
    changes = [(flow.quarter, True), (flow.twelve_months, False)][:: 1 if quarterly else -1]
    return next((each for each in changes if each[0] and each[0].before), (None, quarterly))


def describe(row: Figures, question: str, *, briefly: bool = False) -> str:
    """The sentences that the question's words ask for and the main one, or else the first three."""
    if isinstance(row, DayPrice):
        sentences = list(_day(row))
    elif isinstance(row, PeriodStatistics):
        sentences = list(_period(row))
    elif isinstance(row, ValuationRatios):
        sentences = list(_valuation(row))
    else:
        sentences = list(_growth(row, question))
    asked = [text for cue, text in sentences if re.search(rf"(?i)\b(?:{cue})", question)]
    usual = [text for _, text in sentences[: 1 if briefly or asked else 3]]
    return joined([*asked, *usual, row.note])


def _day(row: DayPrice) -> Iterator[_Cued]:
    change = "" if row.change_percent is None else f", and {moved(row.change_percent)} on the day"
    yield "clos", f"{row.ticker} closed at {price(row.close)} {row.currency} on {row.date}{change}."
    yield (
        "open|high|low|range",
        f"{row.ticker} opened at {price(row.open)} and traded from {price(row.low)} to {price(row.high)}.",
    )
    if row.volume:
        yield "volume|how many", f"{row.ticker}'s volume was {row.volume.text}."


def _period(row: PeriodStatistics) -> Iterator[_Cued]:
    name, total = row.ticker, row.total_return_percent
    paid = f" With dividends the return was {total:,.2f}%." if total != row.change_percent else ""
    yield "return|perform", f"{name} {price_move(row)}.{paid}"
    yield (
        "high|low|range|peak|bottom|top",
        f"{name}'s high was {price(row.high)} on {row.high_date}, "
        f"and its low {price(row.low)} on {row.low_date}.",
    )
    if row.volatility_percent is not None:
        yield (
            "volatil|risk|drawdown|swing|stable|deviation|choppy",
            f"{name}'s annualised volatility was {row.volatility_percent:,.2f}%, and its largest drawdown "
            f"{row.max_drawdown_percent:,.2f}%.",
        )
    if row.best_day != row.worst_day:
        yield (
            r"(best|worst|biggest|largest) \S*\s?(day|drop|gain|loss|move|fall|jump)",
            f"{name} {moved(row.best_day.change_percent)} on its best day, {row.best_day.date}, and "
            f"{moved(row.worst_day.change_percent)} on its worst, {row.worst_day.date}.",
        )
    volume = f", and its average daily volume {row.average_volume.text}" if row.average_volume else ""
    yield "average|avg|mean|volume", f"{name}'s average close was {price(row.average_close)}{volume}."


def _valuation(row: ValuationRatios) -> Iterator[_Cued]:
    name = row.ticker
    basis = f"{price(row.price)} {row.currency} on {row.date}"
    if row.eps is None:
        earnings = f"{name} closed at {basis}, and has no P/E: a full year of earnings is not stored."
    else:
        ratio = "has no P/E, having made no profit" if row.price_to_earnings is None else ""
        ratio = ratio or f"has a P/E of {row.price_to_earnings:,.2f}"
        earnings = (
            f"{name} {ratio}: a close of {basis} against earnings of {row.eps:,.2f} a share in the twelve "
            f"months to {row.period_end}."
        )
    yield r"p/?e\b|earnings", earnings
    sales, book = (
        "not available" if x is None else f"{x:,.2f}" for x in (row.price_to_sales, row.price_to_book)
    )
    yield r"sales|book|p/?[sb]\b", f"{name}'s price to sales is {sales}, and its price to book {book}."
    value = f"{row.market_value.text} {row.currency}" if row.market_value else "not available"
    yield r"cap|market value|worth|big|large", f"{name}'s market value is {value}."
    paid = row.dividend_yield_percent
    yield (
        "dividend|yield",
        (
            f"{name}'s dividend yield is {paid:,.2f}%."
            if paid
            else f"{name} has no stored dividend in the last year."
        ),
    )


def _growth(row: FinancialGrowth, question: str) -> Iterator[_Cued]:
    flows = [
        ("revenue|sales|top line", "revenue", row.revenue),
        (r"profit(?! margin)|net income|earn(?!ings per)|bottom line|money", "net income", row.net_income),
        ("eps|per share", "earnings a share", row.eps),
        ("operating (income|profit)", "operating income", row.operating_income),
    ]
    first = FIGURE_NAMES[figure_named(question)]
    for cue, figure, flow in sorted(flows, key=lambda each: each[1] != first):
        spans = [flow_move(row, flow, quarterly=each) for each in (False, True)]
        text = "; it ".join(filter(None, spans[:: -1 if is_quarterly(question) else 1]))
        yield cue, f"{row.ticker}'s {figure} {text or 'is not in the stored statements'}."
    margins = {"gross": row.gross_margin_percent, "operating": row.operating_margin_percent}
    margins["net"] = row.net_margin_percent
    known = [f"{value:,.2f}% {name}" for name, value in margins.items() if value is not None]
    text = f"were {listed(known)} in the twelve months to {row.period_end}" if known else "are not available"
    yield "margin|profitab", f"{row.ticker}'s margins {text}."


def is_quarterly(question: str) -> bool:
    return bool(re.search(r"(?i)\bquarter|\bq[1-4]\b", question))
