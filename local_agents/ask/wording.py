"""How figures and lists are written in an answer."""

from collections.abc import Iterable, Sequence

from local_agents.ask.mcp.results import Amount, Headline
from local_agents.ask.metrics import Metric
from local_agents.wording import listed


def joined(sentences: Iterable[str]) -> str:
    return " ".join(dict.fromkeys(filter(None, sentences)))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def price(value: float) -> str:
    return f"{value:,.2f}" if round(value, 2) == value else f"{value:.12f}".rstrip("0")


def with_unit(metric: Metric, value: float, currency: str) -> str:
    return {
        "percent": f"{value:,.2f}%",
        "ratio": f"{value:,.2f}",
        "price": f"{price(value)} {currency}",
        "money": f"{Amount.of(value).text} {currency}",
        "shares": f"{Amount.of(value).text} shares",
    }[metric.definition.unit]


def moved(percent: float) -> str:
    return f"{'rose' if percent > 0 else 'fell'} {abs(percent):,.2f}%" if percent else "did not change"


def cited(headlines: Sequence[Headline]) -> str:
    return listed(
        [f'"{each.text}" ({", ".join(filter(None, (each.publisher, str(each.date))))})' for each in headlines]
    )
