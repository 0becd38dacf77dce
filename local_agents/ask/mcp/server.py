"""The MCP server: five read-only tools over the market store, one for each shape of question."""

import datetime as dt
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from inspect import getdoc
from pathlib import Path
from typing import Annotated, Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from local_agents.ask.mcp import financials, prices
from local_agents.ask.mcp.results import (
    MOST_COMPARED,
    Comparison,
    DayPrice,
    Figures,
    FinancialGrowth,
    Measure,
    PeriodStatistics,
    ValuationRatios,
)
from local_agents.ask.parse.periods import rolling
from local_agents.errors import BadInputError, LocalAgentsError
from local_agents.market.calendar.exchanges import local_day
from local_agents.market.store.market_store import MarketStore
from local_agents.market.view import MarketView

Ticker = Annotated[str, Field(description="A stored ticker, such as AAPL.")]
Day = Annotated[dt.date | None, Field(description="By default the as-of day.")]
Start = Annotated[dt.date | None, Field(description="The period's first day. By default a year is covered.")]
End = Annotated[dt.date | None, Field(description="The period's last day. By default the as-of day.")]
AsOf = Annotated[
    str | None,
    Field(
        description="Use only what was known at this date's close or ISO instant. By default the last bar."
    ),
]


class MarketTools:
    """Each call reads the store afresh, so a running server sees new imports."""

    def __init__(self, store: MarketStore) -> None:
        self._store = store

    def price_on_day(self, ticker: Ticker, date: Day = None, as_of: AsOf = None) -> DayPrice:
        """One ticker's open, high, low, close and volume on one day.

        Not for a change over time: use period_statistics. Not for whether it is cheap: use valuation_ratios.
        """
        with self._views([ticker], as_of) as (view,):
            return prices.day_price(view, date)

    def period_statistics(
        self, ticker: Ticker, start: Start = None, end: End = None, as_of: AsOf = None
    ) -> PeriodStatistics:
        """One ticker's return, range, volatility, drawdown, and best and worst day over a period.

        Not for one day's price: use price_on_day. Not for sales or profit: use financial_growth. Not for
        several tickers: use compare_tickers.
        """
        with self._views([ticker], as_of) as (view,):
            return _statistics(view, start, end)

    def valuation_ratios(self, ticker: Ticker, date: Day = None, as_of: AsOf = None) -> ValuationRatios:
        """One company's P/E, price to sales, price to book, market value and dividend yield on one day.

        Not for how sales or profit have changed: use financial_growth. Not for the share price alone: use
        price_on_day.
        """
        with self._views([ticker], as_of) as (view,):
            return financials.valuation_ratios(view, date)

    def financial_growth(
        self, ticker: Ticker, start: Start = None, end: End = None, as_of: AsOf = None
    ) -> FinancialGrowth:
        """One company's revenue, profit, earnings a share and margins as filed, and how they have grown.

        Not for the share price's growth: use period_statistics. Not for multiples such as P/E: use
        valuation_ratios.
        """
        with self._views([ticker], as_of) as (view,):
            return financials.financial_growth(view, start, end)

    def compare_tickers(
        self,
        tickers: Annotated[list[str], Field(min_length=2, max_length=MOST_COMPARED)],
        measure: Measure = "performance",
        start: Start = None,
        end: End = None,
        as_of: AsOf = None,
    ) -> Comparison:
        """Tickers side by side: performance or growth over a period, or price or valuation at its end.

        Not for one ticker: use price_on_day, period_statistics, valuation_ratios or financial_growth.
        """

        def row(view: MarketView) -> Figures:
            if measure == "performance":
                return _statistics(view, start, end)
            if measure == "growth":
                return financials.financial_growth(view, start, end)
            return (prices.day_price if measure == "price" else financials.valuation_ratios)(view, end)

        with self._views(tickers, as_of) as views:
            if len({view.ticker for view in views}) < len(views):
                raise BadInputError("A ticker is given twice. Name each once.")
            rows = tuple(map(row, views))
        return Comparison(as_of=max(each.as_of for each in rows), measure=measure, rows=rows)

    @contextmanager
    def _views(self, tickers: Sequence[str], as_of: str | None) -> Iterator[list[MarketView]]:
        """The SDK shows a client the message of a ToolError only."""
        try:
            markets = [self._store.load([ticker]) for ticker in tickers]  # apart, as currencies may differ
            if as_of is None:
                at = max(market.bars(market.tickers[0])["known_at"].iloc[-1] for market in markets)
            else:
                at = max(self._store.instant(ticker, as_of) for ticker in tickers)
            yield [market.view(market.tickers[0], at) for market in markets]
        except LocalAgentsError as error:
            raise ToolError(str(error)) from error


def _statistics(view: MarketView, start: dt.date | None, end: dt.date | None) -> PeriodStatistics:
    today = local_day(view.ticker, view.at)
    last = min(end or today, today)
    prices.bars_until(view, last)  # refuses a day so early that no year comes before it
    return prices.period_statistics(view, start or rolling(last, "year").first, end)


class _StrictServer(MCPServer):
    """The SDK drops an unknown argument, so a misspelt date would get the latest price with no warning."""

    async def call_tool(self, name: str, arguments: dict[str, Any], *more: Any, **options: Any) -> Any:
        for tool in await self.list_tools():
            known = tool.input_schema["properties"]
            if tool.name == name and (unknown := sorted(arguments.keys() - known.keys())):
                raise ToolError(f"{name} has no argument {unknown[0]!r}. Use: {', '.join(known)}.")
        return await super().call_tool(name, arguments, *more, **options)


def build_server(store: MarketStore) -> MCPServer:
    server = _StrictServer(
        "local-agents",
        instructions="Figures from a local store of daily prices and filed statements, as known on any day.",
        log_level="CRITICAL",  # a refused call is told to the client, which shares standard error
    )
    tools = MarketTools(store)
    for tool in (
        tools.price_on_day,
        tools.period_statistics,
        tools.valuation_ratios,
        tools.financial_growth,
        tools.compare_tickers,
    ):
        read_only = ToolAnnotations(read_only_hint=True, open_world_hint=False)
        server.add_tool(tool, description=getdoc(tool), annotations=read_only)
    return server


if __name__ == "__main__":  # how `ask` starts it, which spares it the command line's imports
    build_server(MarketStore(Path(sys.argv[1]))).run()
