"""The quant agent: chooses the tools that a question needs, and calls them on the MCP server."""

from collections.abc import Iterator, Sequence
from typing import Any

from local_agents.ask.calling import write_call
from local_agents.ask.inquiry import Inquiry
from local_agents.ask.mcp.client import Connection
from local_agents.ask.mcp.results import Comparison, Figures, FinancialGrowth, Measure, Refusal
from local_agents.ask.parse.periods import DAY, Period, rolling
from local_agents.ask.router import KINDS, Models, QuestionKind, Route, choose
from local_agents.llm.tool_loop import Observation, ToolCall, use_tools

Seen = Observation[Figures | Comparison | Refusal]

_AGENT = "quant agent"
_MOST_CALLS = 8
_MEASURES: dict[str, Measure] = {
    "price_on_day": "price",
    "period_statistics": "performance",
    "valuation_ratios": "valuation",
    "financial_growth": "growth",
}


async def gather_figures(inquiry: Inquiry, route: Route, models: Models, server: Connection) -> list[Seen]:
    kinds = [kind for kind in KINDS if kind.route is route and _can_serve(kind, inquiry)]
    plan = (await choose(inquiry, models, _AGENT, kinds, lambda kind: kind.tools)).tools

    async def propose(seen: Sequence[Seen]) -> ToolCall | None:
        made = [each.call for each in seen]
        for tool in plan:
            calls = (_call(tool, inquiry.tickers, each) for each in _periods(tool, inquiry, route, seen))
            if open_calls := [call for call in calls if call not in made]:
                return await write_call(inquiry, models.quick, _AGENT, server.tools, open_calls, seen)
        return None

    async def execute(call: ToolCall) -> Figures | Comparison | Refusal:
        arguments = {**call.arguments, "as_of": inquiry.at.isoformat()}  # never the model's to choose
        return await inquiry.record(_AGENT, call.name, arguments, server.call(call.name, arguments))

    return await use_tools(propose, execute, _MOST_CALLS)


def figures_in(seen: Sequence[Seen]) -> Iterator[Figures]:
    for each in seen:
        if not isinstance(each.result, Refusal):
            yield from each.result.rows if isinstance(each.result, Comparison) else (each.result,)


def _can_serve(kind: QuestionKind, inquiry: Inquiry) -> bool:
    """A day's price cannot cover a period, and a move that is to be explained must first be measured."""
    if kind.route is Route.BOTH and inquiry.claim:
        return ("period_statistics" if inquiry.claim.subject == "price" else "financial_growth") in kind.tools
    if len(kind.tools) > 1:  # sets one company's price against its own figures
        return len(inquiry.tickers) == 1
    spans = any(period.first < period.last and not period.contrast for period in inquiry.periods)
    return not (spans and "price_on_day" in kind.tools)


def _periods(tool: str, inquiry: Inquiry, route: Route, seen: Sequence[Seen]) -> Sequence[Period | None]:
    growth = [each for each in figures_in(seen) if isinstance(each, FinancialGrowth)]
    if tool == "period_statistics" and growth:  # a price keeps pace or not over the same dates
        return [Period(each.base_end + DAY, each.period_end) for each in growth]
    if tool == "period_statistics":
        return inquiry.periods or [rolling(inquiry.today, "week" if route is Route.BOTH else "year")]
    if tool == "financial_growth":
        return inquiry.periods or [None]
    days = [period.first - DAY for period in inquiry.periods if period.contrast]
    days += [period.last for period in inquiry.periods] or [inquiry.today]
    return [Period(day, day) for day in days]


def _call(tool: str, tickers: Sequence[str], period: Period | None) -> ToolCall:
    """Only compare_tickers takes several tickers, so then the choice of tool becomes its measure."""
    dates: dict[str, Any] = {"start": str(period.first), "end": str(period.last)} if period else {}
    one_day = tool in ("price_on_day", "valuation_ratios")
    if len(tickers) > 1:
        dates = {"end": dates["end"]} if one_day else dates
        return ToolCall("compare_tickers", {"tickers": list(tickers), "measure": _MEASURES[tool], **dates})
    return ToolCall(tool, {"ticker": tickers[0], **({"date": dates["end"]} if one_day else dates)})
