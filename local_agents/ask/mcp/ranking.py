"""Every stored ticker in order of one metric."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from local_agents.ask.mcp import financials, insiders, prices
from local_agents.ask.mcp.relations import relation
from local_agents.ask.mcp.results import (
    DayPrice,
    Figures,
    FinancialGrowth,
    InsiderTrades,
    LeftOut,
    Place,
    Ranking,
    Relation,
    ValuationRatios,
)
from local_agents.ask.metrics import Metric, Tool
from local_agents.ask.parse.periods import EARLIEST
from local_agents.ask.wording import with_unit
from local_agents.errors import BadInputError
from local_agents.market.calendar.exchanges import exchange_of, local_day
from local_agents.market.calendar.intervals import DAILY
from local_agents.market.store.market_store import MarketStore
from local_agents.market.symbols import is_simulated, normalise_ticker
from local_agents.market.view import Market, MarketView

_Row = Figures | Relation | InsiderTrades


@dataclass(frozen=True)
class RankingQuery:
    metric: Metric
    start: date | None
    end: date | None
    benchmark: str
    quarterly: bool
    risk_free_rate: float


@dataclass(frozen=True)
class _Scored:
    value: float
    currency: str
    dates: tuple[date, date]


def rank(
    store: MarketStore,
    query: RankingQuery,
    tickers: Sequence[str] | None,
    as_of: str | None,
    *,
    lowest_first: bool,
    count: int | None,
) -> Ranking:
    """Invented and real tickers are not ranked together: simulated ones count only if there is no other."""
    paired = query.metric.tool is Tool.CORRELATION_AND_BETA
    asked = tickers or store.default_tickers()
    names = [
        each for each in dict.fromkeys(map(normalise_ticker, asked)) if not paired or each != query.benchmark
    ]
    markets = _markets(store, names)
    if not markets:
        raise BadInputError("No daily prices are stored for any ticker to rank. Import or fetch some.")
    last_bars = (market.bars(ticker)["known_at"].iloc[-1] for ticker, market in markets.items())
    at = max(last_bars if as_of is None else (store.instant(each, as_of) for each in markets))
    today = local_day(next(iter(markets)), at)
    prices.period_end(query.start, query.end, today)  # a bad period is no fault of each ticker's
    benchmark = store.load([query.benchmark]).view(query.benchmark, at) if paired else None

    scored, reasons = (
        {},
        dict.fromkeys((each for each in names if each not in markets), "No prices are stored."),
    )
    for ticker, market in markets.items():
        try:
            scored[ticker] = _scored(market.view(ticker, at), benchmark, query)
        except BadInputError as error:
            reasons[ticker] = str(error)
    reasons |= _not_comparable(scored, query)
    sign = 1 if lowest_first else -1
    order = sorted(scored.keys() - reasons.keys(), key=lambda each: (sign * scored[each].value, each))
    return Ranking(
        as_of=today,
        metric=query.metric,
        lowest_first=lowest_first,
        benchmark=query.benchmark if paired else None,
        ranked=len(order),
        places=tuple(_place(place, each, scored[each], query) for place, each in enumerate(order[:count], 1)),
        left_out=tuple(LeftOut(ticker=ticker, reason=reason) for ticker, reason in sorted(reasons.items())),
        note=f"The risk-free rate is {query.risk_free_rate:.2%} a year." * (query.metric is Metric.SHARPE),
    )


def _markets(store: MarketStore, names: Sequence[str]) -> dict[str, Market]:
    """Loaded in as few markets as can be, since one cannot mix currencies or calendars."""
    groups = defaultdict(list)
    for series in store.catalogue():
        if series.interval == DAILY and (ticker := series.ticker) in names:
            exchange = exchange_of(ticker)
            sort = (is_simulated(ticker), exchange.days_per_year, series.currency or exchange.currency)
            groups[sort].append(ticker)
    return {ticker: market for market in map(store.load, groups.values()) for ticker in market.tickers}


def _scored(view: MarketView, benchmark: MarketView | None, query: RankingQuery) -> _Scored:
    row = _row(view, benchmark, query)
    if (value := query.metric.of(row, quarterly=query.quarterly)) is None:
        raise BadInputError(f"{view.ticker} has no {query.metric.label}.")
    if isinstance(row, DayPrice | ValuationRatios):
        dates = row.date, row.date
    elif isinstance(row, FinancialGrowth):
        if query.start and row.period_end < query.start:
            raise BadInputError(f"{view.ticker} had not reported on that period.")
        dates = row.period_end, row.period_end
    else:
        dates = (row.start, row.end) if isinstance(row, InsiderTrades) else (row.base_date, row.last_date)
    return _Scored(value, view.currency if isinstance(row, Relation) else row.currency, dates)


def _row(view: MarketView, benchmark: MarketView | None, query: RankingQuery) -> _Row:
    if benchmark:
        return relation(view, benchmark, query.start, query.end)
    match query.metric.tool:
        case Tool.PRICE_ON_DAY:
            return prices.day_price(view, query.end)
        case Tool.VALUATION_RATIOS:
            return financials.valuation_ratios(view, query.end)
        case Tool.FINANCIAL_GROWTH:
            return financials.financial_growth(view, query.start, query.end)
        case Tool.INSIDER_TRADES:
            return insiders.insider_trades(view, query.start, query.end)
    return prices.period_statistics(view, query.start, query.end, query.risk_free_rate)


def _not_comparable(scored: dict[str, _Scored], query: RankingQuery) -> dict[str, str]:
    """Those measured over a part of the period only, or in another currency than most."""
    reasons: dict[str, str] = {}
    if scored and query.metric.tool in (Tool.PERIOD_STATISTICS, Tool.CORRELATION_AND_BETA):
        usual = Counter(each.dates[0] for each in scored.values()).most_common(1)[0][0]
        start = query.start if query.start and query.start > EARLIEST else usual
        for ticker, each in scored.items():
            if query.start != EARLIEST and abs(each.dates[0] - start) > prices.LONGEST_CLOSURE:
                reasons[ticker] = (
                    f"{ticker}'s prices do not cover the period: they count from {each.dates[0]}."
                )
    if scored and query.metric.definition.unit in ("price", "money"):
        currency = Counter(each.currency for each in scored.values()).most_common(1)[0][0]
        for ticker, each in scored.items():
            if each.currency != currency:
                reasons[ticker] = f"{ticker}'s figure is in {each.currency}, and not in {currency}."
    return reasons


def _place(place: int, ticker: str, scored: _Scored, query: RankingQuery) -> Place:
    text = with_unit(query.metric, scored.value, scored.currency)
    return Place(place=place, ticker=ticker, value=scored.value, text=text, dates=scored.dates)
