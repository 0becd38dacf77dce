"""The MCP server: read-only tools over the market store and the desk's records."""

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

from local_agents.ask.mcp import financials, insiders, prices
from local_agents.ask.mcp.decision_files import DecisionFiles
from local_agents.ask.mcp.ranking import RankingQuery, rank
from local_agents.ask.mcp.relations import relation
from local_agents.ask.mcp.results import (
    MOST_COMPARED,
    Comparison,
    DayPrice,
    DeskDecisions,
    Figures,
    FinancialGrowth,
    InsiderTrades,
    Measure,
    PeriodStatistics,
    Ranking,
    Relation,
    Role,
    ValuationRatios,
)
from local_agents.ask.metrics import Metric
from local_agents.ask.parse.companies import market_ticker
from local_agents.errors import BadInputError, LocalAgentsError
from local_agents.market.calendar.exchanges import exchange_of
from local_agents.market.calendar.instants import parse_instant
from local_agents.market.store.market_store import MarketStore
from local_agents.market.symbols import normalise_ticker
from local_agents.market.view import MarketView

Ticker = Annotated[str, Field(description="A stored ticker, such as AAPL.")]
Day = Annotated[dt.date | None, Field(description="By default the as-of day.")]
Start = Annotated[dt.date | None, Field(description="The period's first day. By default a year is covered.")]
End = Annotated[dt.date | None, Field(description="The period's last day. By default the as-of day.")]
Benchmark = Annotated[
    str | None, Field(description="What a beta or a correlation is to. By default ^GSPC, or else SPY.")
]
RiskFreeRate = Annotated[float, Field(ge=0, le=1, description="A year, for the Sharpe ratio: 0.04 is 4%.")]
Invested = Annotated[float | None, Field(gt=0, le=1e15, description="A sum, to be told what it became.")]
FiscalYear = Annotated[
    int | None, Field(description="In place of the dates: the company's own year that ended in this one.")
]
AsOf = Annotated[
    str | None,
    Field(
        description="Use only what was known at this date's close or ISO instant. By default the last bar."
    ),
]


class MarketTools:
    """Each call reads the store afresh, so a running server sees new imports."""

    def __init__(self, store: MarketStore, decisions: DecisionFiles) -> None:
        self._store = store
        self._decisions = decisions

    def price_on_day(self, ticker: Ticker, date: Day = None, as_of: AsOf = None) -> DayPrice:
        """One ticker's open, high, low, close and volume on one day.

        Not for a change over time: use period_statistics. Not for whether it is cheap: use valuation_ratios.
        """
        with self._views([ticker], as_of) as (view,):
            return prices.day_price(view, date)

    def period_statistics(
        self,
        ticker: Ticker,
        start: Start = None,
        end: End = None,
        as_of: AsOf = None,
        risk_free_rate: RiskFreeRate = 0.0,
        invested: Invested = None,
    ) -> PeriodStatistics:
        """One ticker's return, range, distance from its high, risk and Sharpe ratio over a period.

        Not for one day's price: use price_on_day. Not for sales or profit: use financial_growth. Not for
        several tickers: use compare_tickers.
        """
        with self._views([ticker], as_of) as (view,):
            return prices.period_statistics(view, start, end, risk_free_rate, invested)

    def valuation_ratios(self, ticker: Ticker, date: Day = None, as_of: AsOf = None) -> ValuationRatios:
        """One company's P/E, price to sales, price to book, market value and dividend yield on one day.

        Not for how sales or profit have changed: use financial_growth. Not for the share price alone: use
        price_on_day.
        """
        with self._views([ticker], as_of) as (view,):
            return financials.valuation_ratios(view, date)

    def financial_growth(
        self,
        ticker: Ticker,
        start: Start = None,
        end: End = None,
        as_of: AsOf = None,
        fiscal_year: FiscalYear = None,
    ) -> FinancialGrowth:
        """One company's revenue, profit, earnings a share and margins as filed, and how they have grown.

        Not for the share price's growth: use period_statistics. Not for multiples such as P/E: use
        valuation_ratios.
        """
        with self._views([ticker], as_of) as (view,):
            if fiscal_year is not None:
                start, end = None, financials.fiscal_year_end(view, fiscal_year)
            return financials.financial_growth(view, start, end)

    def compare_tickers(
        self,
        tickers: Annotated[list[str], Field(min_length=2, max_length=MOST_COMPARED)],
        measure: Measure = "performance",
        start: Start = None,
        end: End = None,
        as_of: AsOf = None,
        risk_free_rate: RiskFreeRate = 0.0,
    ) -> Comparison:
        """Tickers side by side: performance or growth over a period, or price or valuation at its end.

        Not for one ticker: use price_on_day, period_statistics, valuation_ratios or financial_growth.
        """

        def row(view: MarketView) -> Figures:
            if measure == "performance":
                return prices.period_statistics(view, start, end, risk_free_rate)
            if measure == "growth":
                return financials.financial_growth(view, start, end)
            return (prices.day_price if measure == "price" else financials.valuation_ratios)(view, end)

        with self._views(tickers, as_of) as views:
            if len({view.ticker for view in views}) < len(views):
                raise BadInputError("A ticker is given twice. Name each once.")
            rows = tuple(map(row, views))
        returns = [each.total_return_percent for each in rows if isinstance(each, PeriodStatistics)]
        return Comparison(
            as_of=max(each.as_of for each in rows),
            measure=measure,
            rows=rows,
            return_gap_points=abs(returns[0] - returns[1]) if len(returns) == 2 else None,
        )

    def correlation_and_beta(
        self,
        ticker: Ticker,
        benchmark: Benchmark = None,
        start: Start = None,
        end: End = None,
        as_of: AsOf = None,
    ) -> Relation:
        """The correlation of two tickers' daily returns over a period, and the first's beta to the second.

        Not for which of the two did better: use compare_tickers.
        """
        with self._views([ticker, benchmark or self._market()], as_of) as (view, other):
            return relation(view, other, start, end)

    def rank_tickers(
        self,
        metric: Metric = Metric.RETURN,
        lowest_first: bool = False,
        count: Annotated[int | None, Field(ge=1, description="How many places. By default all.")] = None,
        tickers: Annotated[list[str] | None, Field(description="By default every one with prices.")] = None,
        benchmark: Benchmark = None,
        quarterly: Annotated[bool, Field(description="A statement's quarter, and not its year.")] = False,
        start: Start = None,
        end: End = None,
        risk_free_rate: RiskFreeRate = 0.0,
        as_of: AsOf = None,
    ) -> Ranking:
        """Every stored ticker in order of one metric, and those that are left out for lack of data.

        Not for all the figures of a few tickers: use compare_tickers.
        """
        with _told():
            against = normalise_ticker(benchmark or self._market())
            query = RankingQuery(metric, start, end, against, quarterly, risk_free_rate)
            return rank(self._store, query, tickers, as_of, lowest_first=lowest_first, count=count)

    def insider_trades(
        self,
        ticker: Ticker,
        start: Annotated[dt.date | None, Field(description="By default 90 days are covered.")] = None,
        end: End = None,
        as_of: AsOf = None,
        role: Annotated[Role | None, Field(description="Only insiders with this in their title.")] = None,
    ) -> InsiderTrades:
        """What one company's insiders bought and sold on the market, in the filings of a period.

        Not for what the desk bought and sold: use desk_decisions.
        """
        with self._views([ticker], as_of) as (view,):
            return insiders.insider_trades(view, start, end, role)

    def desk_decisions(
        self,
        ticker: Annotated[str | None, Field(description="By default every one that was decided on.")] = None,
        start: Annotated[dt.date | None, Field(description="By default from the first decision.")] = None,
        end: End = None,
        as_of: Annotated[str | None, Field(description="Leave out what was decided after this.")] = None,
    ) -> DeskDecisions:
        """What the desk decided and why, from its stored records and its journal.

        Not for why the price moved: use period_statistics.
        """
        # The desk's types take a second to import, which no other tool should wait for.
        from local_agents.ask.mcp.decisions import desk_decisions

        with _told():
            name = None if ticker is None else normalise_ticker(ticker)
            at = None if as_of is None else parse_instant(as_of, exchange_of(name or ""))
            return desk_decisions(self._decisions, name, start, end, at)

    def _market(self) -> str:
        return market_ticker(self._store.tickers(simulated=False))

    @contextmanager
    def _views(self, tickers: Sequence[str], as_of: str | None) -> Iterator[list[MarketView]]:
        with _told():
            markets = [self._store.load([ticker]) for ticker in tickers]  # apart, as currencies may differ
            if as_of is None:
                at = max(market.bars(market.tickers[0])["known_at"].iloc[-1] for market in markets)
            else:
                at = max(self._store.instant(ticker, as_of) for ticker in tickers)
            yield [market.view(market.tickers[0], at) for market in markets]


@contextmanager
def _told() -> Iterator[None]:
    """The SDK shows a client the message of a ToolError only."""
    try:
        yield
    except LocalAgentsError as error:
        raise ToolError(str(error)) from error


class _StrictServer(MCPServer):
    """The SDK drops an unknown argument, so a misspelt date would get the latest price with no warning."""

    async def call_tool(self, name: str, arguments: dict[str, Any], *more: Any, **options: Any) -> Any:
        for tool in await self.list_tools():
            known = tool.input_schema["properties"]
            if tool.name == name and (unknown := sorted(arguments.keys() - known.keys())):
                raise ToolError(f"{name} has no argument {unknown[0]!r}. Use: {', '.join(known)}.")
        return await super().call_tool(name, arguments, *more, **options)


def build_server(store: MarketStore, decisions: DecisionFiles) -> MCPServer:
    server = _StrictServer(
        "local-agents",
        instructions="Figures from a local store of prices, filings and a desk's decisions, as of any day.",
        log_level="CRITICAL",  # a refused call is told to the client, which shares standard error
    )
    tools = MarketTools(store, decisions)
    for tool in (
        tools.price_on_day,
        tools.period_statistics,
        tools.valuation_ratios,
        tools.financial_growth,
        tools.compare_tickers,
        tools.correlation_and_beta,
        tools.rank_tickers,
        tools.insider_trades,
        tools.desk_decisions,
    ):
        read_only = ToolAnnotations(read_only_hint=True, open_world_hint=False)
        server.add_tool(tool, description=getdoc(tool), annotations=read_only)
    return server


if __name__ == "__main__":  # how `ask` starts it, which spares it the command line's imports
    build_server(MarketStore(Path(sys.argv[1])), DecisionFiles(*map(Path, sys.argv[2:]))).run()
