"""The quant agent: makes the calls that a request needs, on the MCP server."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

from local_agents.ask.calling import write_call
from local_agents.ask.inquiry import Inquiry
from local_agents.ask.mcp.client import Connection
from local_agents.ask.mcp.results import Measure, Refusal, Served
from local_agents.ask.metrics import Metric, Tool
from local_agents.ask.parse.periods import Period, rolling
from local_agents.ask.parse.requests import FigureRequest
from local_agents.llm.client import Client
from local_agents.llm.tool_loop import Observation, ToolCall, use_tools

Seen = Observation[Served | Refusal]

DESK_DECISIONS = "desk_decisions"

_AGENT = "quant agent"
_OF_ONE_DAY = (Tool.PRICE_ON_DAY, Tool.VALUATION_RATIOS)
_MEASURES: dict[Tool, Measure] = {
    Tool.PRICE_ON_DAY: "price",
    Tool.PERIOD_STATISTICS: "performance",
    Tool.VALUATION_RATIOS: "valuation",
    Tool.FINANCIAL_GROWTH: "growth",
}


@dataclass
class QuantAgent:
    inquiry: Inquiry
    client: Client
    server: Connection
    seen: list[Seen] = field(default_factory=list)

    async def results(self, calls: Sequence[ToolCall]) -> list[Served | Refusal]:
        """In the order of the calls. One that an earlier part of the question made is not made again."""

        async def propose(seen: Sequence[Seen]) -> ToolCall | None:
            open_calls = [call for call in calls if all(call != each.call for each in seen)]
            return await write_call(self.inquiry, self.client, _AGENT, self.server.tools, open_calls, seen)

        async def execute(call: ToolCall) -> Served | Refusal:
            arguments = dict(call.arguments)
            # The instant is never the model's to choose. A decision may be later than the last bar.
            if self.inquiry.dated or call.name != DESK_DECISIONS:
                arguments["as_of"] = self.inquiry.at.isoformat()
            return await self.inquiry.record(
                _AGENT, call.name, arguments, self.server.call(call.name, arguments)
            )

        self.seen = await use_tools(propose, execute, len(calls), self.seen)
        return [next(each.result for each in self.seen if each.call == call) for call in calls]


def dates_of(period: Period | None) -> dict[str, Any]:
    return {"start": str(period.first), "end": str(period.last)} if period else {}


def figure_calls(request: FigureRequest, period: Period | None, inquiry: Inquiry) -> list[ToolCall]:
    """For one of the request's periods."""
    tool, tickers = request.metrics[0].tool, request.tickers
    arguments = _dates(request, period, inquiry)
    if Metric.SHARPE in request.metrics and request.risk_free_rate:
        arguments["risk_free_rate"] = request.risk_free_rate
    if request.ranked or tool is Tool.INSIDER_TRADES:
        return [ToolCall("rank_tickers", _ranking(request) | arguments)]
    if tool is Tool.CORRELATION_AND_BETA:
        if request.benchmark or request.metrics[0] is Metric.BETA:
            against = {"benchmark": request.benchmark} if request.benchmark else {}
            return [ToolCall(tool.value, {"ticker": each, **against, **arguments}) for each in tickers]
        return [
            ToolCall(tool.value, {"ticker": a, "benchmark": b, **arguments})
            for a, b in combinations(tickers, 2)
        ]
    if len(tickers) > 1:
        return [
            ToolCall("compare_tickers", {"tickers": list(tickers), "measure": _MEASURES[tool], **arguments})
        ]
    if tool in _OF_ONE_DAY:
        arguments = {"date": arguments["end"]}
    if request.invested:
        arguments["invested"] = request.invested
    return [ToolCall(tool.value, {"ticker": tickers[0], **arguments})]


def _dates(request: FigureRequest, period: Period | None, inquiry: Inquiry) -> dict[str, Any]:
    tool = request.metrics[0].tool
    if tool in _OF_ONE_DAY:
        return {"end": str(period.last if period else inquiry.today)}
    if tool is Tool.FINANCIAL_GROWTH and period and period.fiscal:
        return {"fiscal_year": period.first.year}
    if tool is Tool.FINANCIAL_GROWTH and period and period.days == 1:
        return {"end": str(period.last)}
    if tool is Tool.PERIOD_STATISTICS and not period and not request.ranked:
        return dates_of(rolling(inquiry.today, "week" if request.explaining else "year"))
    return dates_of(period)


def _ranking(request: FigureRequest) -> dict[str, Any]:
    ordering = request.ordering
    whole = ordering.both_ends or request.tickers
    arguments = {
        "metric": request.metrics[0].value,
        "lowest_first": ordering.lowest_first,
        "count": None if whole else ordering.count,
        "tickers": None if request.ranked else list(request.tickers),
        "benchmark": request.benchmark,
        "quarterly": request.quarterly,
    }
    return {name: value for name, value in arguments.items() if value}
