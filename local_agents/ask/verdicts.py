"""What figures settle: whether a premise holds, whether a price kept pace, and which ticker leads."""

from collections.abc import Sequence

from local_agents.ask.mcp.prices import LONGEST_CLOSURE
from local_agents.ask.mcp.results import Figures, FinancialGrowth, PeriodStatistics, Relation
from local_agents.ask.metrics import FLOW_OF, GROWTH_OF, Metric
from local_agents.ask.parse.premise import Claim
from local_agents.ask.parse.requests import FigureRequest
from local_agents.ask.text import flow_move, main_change, price_move
from local_agents.ask.wording import joined, with_unit
from local_agents.wording import listed

_IN_STEP_POINTS = 2.0


def change_of(row: Figures | Relation, request: FigureRequest) -> float:
    """The move of the figure that was asked about, in percent where it has one. 0 if it is not a move."""
    metric = request.metrics[0]
    if isinstance(row, PeriodStatistics) and metric is Metric.RETURN:
        return row.change_percent
    if isinstance(row, FinancialGrowth) and metric in FLOW_OF:
        figure, _ = main_change(row, metric, quarterly=request.quarterly)
        if figure and figure.before:
            return figure.growth_percent or figure.now.value - figure.before.value
    return 0.0


def check(claim: Claim, row: Figures | Relation, request: FigureRequest) -> tuple[bool, str] | None:
    """Whether the claim holds, and a sentence with the true figure. None if the row does not measure it."""
    if isinstance(row, PeriodStatistics):
        subject, truth = row.ticker, price_move(row)
    elif isinstance(row, FinancialGrowth):
        flow = FLOW_OF[request.metrics[0]]
        figure, quarterly = main_change(row, flow, quarterly=request.quarterly)
        if figure is None:
            return None
        subject, truth = f"{row.ticker}'s {flow.label}", flow_move(row, GROWTH_OF[flow], quarterly=quarterly)
    else:
        return None
    change, verb = change_of(row, request), "rise" if claim.up else "fall"
    if claim.holds(change):
        return True, f"{subject} {truth}."
    if claim.denial:
        return False, f"{subject} did {'fall' if claim.up else 'rise'}: it {truth}."
    right_way = Claim(claim.subject, claim.up).holds(change)
    return False, f"{subject} did not {verb}{' by that amount' * right_way}: it {truth}."


def pace(growth: FinancialGrowth, prices: PeriodStatistics, metric: Metric) -> str:
    name = FLOW_OF[metric].label
    flowed = flow_move(growth, metric, quarterly=False) or "is not stored"
    facts = f"The price {price_move(prices)}, while {name} {flowed}."
    grown = metric.of(growth)
    if grown is None or prices.base_date > growth.base_end:
        verdict = f"cannot be set against its {name} growth, as the two are not known for the same dates"
    elif abs(prices.change_percent - grown) <= _IN_STEP_POINTS:
        verdict = f"has kept pace with its {name}, closely"
    elif prices.change_percent > grown:
        verdict = f"has more than kept pace with its {name}: it ran ahead"
    else:
        verdict = f"has not kept pace with its {name}: it lagged behind"
    return joined([f"{growth.ticker}'s stock {verdict}.", facts, growth.note, prices.note])


def leader(rows: Sequence[Figures | Relation], request: FigureRequest) -> str:
    """The tickers, or their pairs, in order of the figure that was asked about. "" if it does not compare."""
    metric, lowest_first = request.metrics[0], request.ordering.lowest_first
    values: dict[str, float] = {}
    for row in rows:
        value = metric.of(row, quarterly=request.quarterly)
        if value is None and metric is not Metric.DIVIDEND_YIELD:
            return ""
        paired = isinstance(row, Relation) and request.in_pairs and f" with {row.benchmark}"
        values[row.ticker + (paired or "")] = value or 0.0
    currencies = {"" if isinstance(row, Relation) else row.currency for row in rows}
    bases = [row.base_date for row in rows if isinstance(row, PeriodStatistics | Relation)]
    unit = metric.definition.unit
    if unit == "price" and not request.ordering.count:
        return ""
    if (unit in ("price", "money") and len(currencies) > 1) or (
        bases and max(bases) - min(bases) > LONGEST_CLOSURE
    ):
        return "The figures do not compare, being in different currencies or over different dates."
    said = {name: with_unit(metric, value, min(currencies)) for name, value in values.items()}
    first, *rest = sorted(values, key=values.__getitem__, reverse=not lowest_first)
    if values[first] == values[rest[0]]:
        return f"{first} and {rest[0]} are level on {metric.label}, at {said[first]}."
    leading = ("low" if lowest_first else "high") + ("est" if rest[1:] else "er")
    others = listed([f"{said[each]} for {each}" for each in rest])
    return f"{first} has the {leading} {metric.label}: {said[first]}, against {others}."
