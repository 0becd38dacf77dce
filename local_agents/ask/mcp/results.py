"""What the tools return. Figures are rounded here, so that an answer can quote them exactly."""

import datetime as dt
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field

from local_agents.ask.metrics import Metric
from local_agents.config import Frozen

MOST_COMPARED = 10

Measure = Literal["price", "performance", "valuation", "growth"]
Rounded = Annotated[float, AfterValidator(lambda value: round(value, 2) + 0.0)]
Price = Annotated[
    float, AfterValidator(lambda value: round(value, 2) if value >= 10 else float(f"{value:.5g}"))
]

_SCALES = ((1e12, "trillion"), (1e9, "billion"), (1e6, "million"))


class Amount(Frozen):
    """`text` is the value as it is said, such as "119.58 billion"."""

    value: float
    text: str

    @classmethod
    def of(cls, value: float) -> Self:
        scaled = (f"{value / size:,.2f} {word}" for size, word in _SCALES if abs(value) >= size)
        return cls(value=round(value, 4), text=next(scaled, f"{value:,.2f}".removesuffix(".00")))


class Result(Frozen):
    ticker: str
    as_of: dt.date = Field(description="Nothing that became known after this day was used.")
    note: str = Field(default="", description="Where the result differs from what was asked for, and why.")


class DayPrice(Result):
    currency: str
    date: dt.date
    open: Price
    high: Price
    low: Price
    close: Price
    volume: Amount | None
    change_percent: Rounded | None = Field(description="From the close before.")


class DayMove(Frozen):
    previous: dt.date = Field(description="The session before.")
    date: dt.date
    change_percent: Rounded


class PeriodStatistics(Result):
    currency: str
    base_date: dt.date = Field(description="The last session before the period, which changes count from.")
    base_close: Price
    last_date: dt.date
    last_close: Price
    change_percent: Rounded
    total_return_percent: Rounded = Field(description="With dividends reinvested.")
    high: Price
    high_date: dt.date
    low: Price
    low_date: dt.date
    average_close: Price
    average_volume: Amount | None
    volatility_percent: Rounded | None = Field(description="Of daily returns, annualised.")
    max_drawdown_percent: Rounded
    best_day: DayMove
    worst_day: DayMove
    annual_return_percent: Rounded = Field(description="The total return as a compound yearly rate.")
    sharpe: Rounded | None = Field(description="Of daily total returns, annualised, as in a backtest.")
    risk_free_percent: Rounded = Field(description="The yearly rate that the Sharpe ratio is in excess of.")
    highest_close: Price
    highest_close_date: dt.date
    lowest_close: Price
    lowest_close_date: dt.date
    below_high_percent: Rounded = Field(description="How far the last close is below `high`.")
    below_highest_close_percent: Rounded
    above_low_percent: Rounded = Field(description="How far the last close is above `low`.")
    total_volume: Amount | None
    invested: Amount | None = Field(description="The sum that was given, if any.")
    grew_to: Amount | None = Field(description="What that sum became, with dividends reinvested.")


class ValuationRatios(Result):
    """A ratio is null when its base is missing or not positive."""

    currency: str
    date: dt.date
    price: Price
    eps: Rounded | None = Field(description="Diluted, over the twelve months to period_end.")
    period_end: dt.date
    price_to_earnings: Rounded | None
    price_to_sales: Rounded | None
    price_to_book: Rounded | None
    market_value: Amount | None
    dividend_yield_percent: Rounded | None = Field(
        description="From the dividends of the last twelve months."
    )


class Change(Frozen):
    now: Amount
    before: Amount | None
    growth_percent: Rounded | None = Field(description="Null from a loss, or with nothing to compare with.")


class Flow(Frozen):
    quarter: Change | None = Field(description="Against the same quarter a year earlier.")
    twelve_months: Change | None = Field(description="Against the twelve months to base_end.")


class FinancialGrowth(Result):
    currency: str
    period_end: dt.date
    filed: dt.date
    base_end: dt.date
    revenue: Flow
    operating_income: Flow
    net_income: Flow
    eps: Flow
    gross_margin_percent: Rounded | None
    operating_margin_percent: Rounded | None
    net_margin_percent: Rounded | None
    quarter_gross_margin_percent: Rounded | None
    quarter_operating_margin_percent: Rounded | None
    quarter_net_margin_percent: Rounded | None


class Relation(Result):
    """Of daily total returns, from one day on which both traded to the next."""

    benchmark: str
    base_date: dt.date = Field(description="The close that the first return counts from.")
    last_date: dt.date
    returns: int
    correlation: Rounded | None
    beta: Rounded | None = Field(description="Of the ticker to the benchmark.")


class InsiderTrade(Frozen):
    filed: dt.date
    traded: dt.date | None
    insider: str
    title: str
    side: Literal["bought", "sold"]
    shares: Amount
    price: Price | None
    value: Amount | None


class InsiderTotal(Frozen):
    """`value` is of the trades that state a price."""

    trades: int
    insiders: int
    shares: Amount
    value: Amount


class InsiderLeader(Frozen):
    insider: str
    title: str
    side: Literal["bought", "sold"]
    total: InsiderTotal


Role = Literal["ceo", "cfo"]


class InsiderTrades(Result):
    """Trades on the market, by the day of their filing. Shares and prices are as filed."""

    currency: str
    start: dt.date
    end: dt.date
    sales: InsiderTotal
    purchases: InsiderTotal
    other_filings: int = Field(description="Grants, option exercises, tax withholding and gifts.")
    largest: tuple[InsiderTrade, ...] = Field(description="The largest few on each side.")
    latest: tuple[InsiderTrade, ...] = Field(description="The latest on each side.")
    leaders: tuple[InsiderLeader, ...] = Field(description="The few who traded the most on each side.")
    role: Role | None = Field(description="If given, only insiders with this in their title are counted.")


Action = Literal["buy", "sell", "short", "hold", "failed"]


class DeskDecision(Frozen):
    """A `sell` is a verdict down that closes any long position, whether or not one was held."""

    ticker: str
    date: dt.date
    source: Literal["decide", "journal", "backtest"]
    action: Action
    outcome: str
    reason: str = Field(description="Empty for a journal entry whose record is gone.")
    lean: Rounded | None = Field(description="How far the evidence pointed up, from 0 to 1.")
    size_percent: Rounded | None = Field(description="Of the ticker's allowance of equity.")
    stop: Price | None
    target: Price | None
    shares_to_trade: Rounded | None = Field(description="Negative for a sale. Null if it was not sized.")
    sizing_note: str


class DeskDecisions(Frozen):
    as_of: dt.date
    counts: dict[str, dict[Action, int]] = Field(description="By ticker.")
    decisions: tuple[DeskDecision, ...] = Field(
        description="For each ticker the latest few and the latest of each action, newest first."
    )


Figures = DayPrice | PeriodStatistics | ValuationRatios | FinancialGrowth


class Comparison(Frozen):
    as_of: dt.date
    measure: Measure
    rows: tuple[Figures, ...] = Field(description="In the order in which the tickers were given.")
    return_gap_points: Rounded | None = Field(
        default=None, description="How far apart the total returns of two tickers are."
    )


class Place(Frozen):
    """`text` is the value as it is said, with its unit. `dates` are the first and last that it rests on."""

    place: int
    ticker: str
    value: float
    text: str
    dates: tuple[dt.date, dt.date]


class LeftOut(Frozen):
    ticker: str
    reason: str


class Ranking(Frozen):
    as_of: dt.date
    metric: Metric
    lowest_first: bool
    benchmark: str | None
    ranked: int = Field(
        description="How many tickers have the figure, of which `places` may be the first few."
    )
    places: tuple[Place, ...]
    left_out: tuple[LeftOut, ...]
    note: str = ""


class Headline(Frozen):
    date: dt.date
    text: str
    publisher: str


class NewsSearch(Result):
    start: dt.date
    end: dt.date
    topic: str
    headlines: tuple[Headline, ...]
    latest: dt.date | None = Field(default=None, description="Of the last headline, if it is before `start`.")


class Refusal(Frozen):
    error: str


Served = Figures | Comparison | Relation | Ranking | InsiderTrades | DeskDecisions
