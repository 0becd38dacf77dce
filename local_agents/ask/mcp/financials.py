"""Valuation ratios and growth, from the statements that a view holds."""

from datetime import date, timedelta

import pandas as pd

from local_agents.ask.mcp.prices import bars_until, period_end
from local_agents.ask.mcp.results import Amount, Change, FinancialGrowth, Flow, ValuationRatios
from local_agents.ask.parse.periods import DAY, EARLIEST
from local_agents.errors import BadInputError
from local_agents.market.calendar.exchanges import local_day
from local_agents.market.statements.periods import YEAR, near
from local_agents.market.statements.snapshot import Statements, percent, ratio, statements_of, unusable
from local_agents.market.statements.valuation import valuation_of
from local_agents.market.view import MarketView

_FISCAL_SLACK = timedelta(days=7)  # a quarter of whole weeks may end just after the calendar's
_EX_DATE_DRIFT = timedelta(days=14)
_HEADLINE_METRICS = ("revenue", "net_income", "eps_diluted")
_ANNUAL_FORM = r"10-K|20-F|40-F"


def valuation_ratios(view: MarketView, day: date | None) -> ValuationRatios:
    """For an earlier day, from what was known at that day's close."""
    today = local_day(view.ticker, view.at)
    bars = bars_until(view, day or today)
    if day and day < today:
        view = view.earlier(bars["known_at"].iloc[-1])
    valuation, statements = valuation_of(view), statements_of(view)
    if statements is None or valuation.price is None:
        raise BadInputError(f"{view.ticker} cannot be valued as of {day or today}. {valuation.note}")
    paid = year_of_dividends(bars["dividend"])
    return ValuationRatios(
        ticker=view.ticker,
        as_of=today,
        currency=view.currency,
        date=bars.index[-1].date(),
        price=valuation.price,
        eps=valuation.eps,
        period_end=statements.end,
        price_to_earnings=valuation.price_to_earnings,
        price_to_sales=valuation.price_to_sales,
        price_to_book=valuation.price_to_book,
        market_value=None if valuation.market_value is None else Amount.of(valuation.market_value),
        dividend_yield_percent=100 * paid / bars["close"].iloc[-1] if paid else None,
    )


def year_of_dividends(dividends: pd.Series) -> float:
    """Up to the last bar. Ex-dates drift, so exactly 365 days may hold three quarterly payments, or five."""
    paid = dividends[(dividends > 0) & (dividends.index > dividends.index[-1] - YEAR - _EX_DATE_DRIFT)]
    return float(paid[paid.index > paid.index.max() - YEAR + _EX_DATE_DRIFT].sum())


def fiscal_year_end(view: MarketView, year: int) -> date:
    """The last day of the company's own year that ended in this calendar year."""
    rows = view.fundamentals()
    whole_years = (rows["end"] - rows["start"]).dt.days.between(355, 375)
    annual = rows["form"].str.match(_ANNUAL_FORM) & rows["metric"].isin(_HEADLINE_METRICS)
    ends = rows["end"][whole_years & annual & ((rows["end"] - _FISCAL_SLACK).dt.year == year)]
    if ends.empty:
        raise BadInputError(
            f"{view.ticker} has no stored annual report for a year that ended in {year}. Ask about another."
        )
    last: date = ends.max().date()
    return last


def financial_growth(view: MarketView, start: date | None, end: date | None) -> FinancialGrowth:
    """The last report for a period that had ended by `end`, against a year earlier or else before `start`."""
    today = local_day(view.ticker, view.at)
    end = period_end(start, end, today)
    start = start and max(start, EARLIEST)
    latest, rebase = _reported_by(view, end)
    if end > latest.overdue_after:
        raise BadInputError(
            f"{view.ticker}'s statements are stale for {end}: the latest period before it ended on "
            f"{latest.end}. Run `local-agents data fetch {view.ticker}`, or import statements."
        )
    base, years_ago, rebase_base = latest, 1, rebase
    if start and start - DAY < latest.end - YEAR - 2 * _FISCAL_SLACK:
        (base, rebase_base), years_ago = _reported_by(view, start - DAY), 0

    def flow(metric: str) -> Flow:
        now, then = (rebase, rebase_base) if metric == "eps_diluted" else (1.0, 1.0)
        return Flow(
            quarter=_change(latest.quarter(metric), now, latest.quarter(metric, 1), now),
            twelve_months=_change(latest.trailing(metric), now, base.trailing(metric, years_ago), then),
        )

    def margin_of_quarter(metric: str) -> float | None:
        return percent(ratio(latest.quarter(metric), latest.quarter("revenue")))

    base_end = base.end - years_ago * YEAR
    unfiled = start is not None and latest.end < start
    return FinancialGrowth(
        ticker=view.ticker,
        as_of=today,
        note="No report on that period had been filed yet, so this is the latest." if unfiled else "",
        currency=(view.profile() or {}).get("currency") or view.currency,
        period_end=latest.end,
        filed=local_day(view.ticker, latest.filed),
        base_end=next((each.end for each in base.quarters("revenue") if near(each.end, base_end)), base_end),
        revenue=flow("revenue"),
        operating_income=flow("operating_income"),
        net_income=flow("net_income"),
        eps=flow("eps_diluted"),
        gross_margin_percent=percent(latest.margin("gross_profit")),
        operating_margin_percent=percent(latest.margin("operating_income")),
        net_margin_percent=percent(latest.margin("net_income")),
        quarter_gross_margin_percent=margin_of_quarter("gross_profit"),
        quarter_operating_margin_percent=margin_of_quarter("operating_income"),
        quarter_net_margin_percent=margin_of_quarter("net_income"),
    )


def _reported_by(view: MarketView, day: date) -> tuple[Statements, float]:
    """The statements while the last period ended by `day` was their newest, and the splits since then."""
    rows = view.fundamentals()
    if statements_of(view) is None:
        raise BadInputError(f"{view.ticker} has no figures as of {view.at.date()}. {unusable(view)}")
    later = rows[rows["metric"].isin(_HEADLINE_METRICS) & (rows["end"].dt.date > day + _FISCAL_SLACK)]
    then = view.earlier(later["known_at"].iloc[0] - pd.Timedelta(seconds=1)) if len(later) else view
    statements = statements_of(then)
    if statements is None:
        raise BadInputError(
            f"{view.ticker} has no statement from as early as {day}. Ask about a later period."
        )
    bars = view.prices()
    return statements, float(bars["split"][bars["known_at"] > then.at].prod())


def _change(now: float | None, splits: float, before: float | None, splits_before: float) -> Change | None:
    if now is None:
        return None
    now /= splits
    if before is None:
        return Change(now=Amount.of(now), before=None, growth_percent=None)
    before /= splits_before
    growth = percent(ratio(now - before, before))
    return Change(now=Amount.of(now), before=Amount.of(before), growth_percent=growth)
