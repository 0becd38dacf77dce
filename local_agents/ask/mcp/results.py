"""What the tools return. Figures are rounded here, so that an answer can quote them exactly."""

import datetime as dt
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field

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


Figures = DayPrice | PeriodStatistics | ValuationRatios | FinancialGrowth


class Comparison(Frozen):
    as_of: dt.date
    measure: Measure
    rows: tuple[Figures, ...] = Field(description="In the order in which the tickers were given.")


class Headline(Frozen):
    date: dt.date
    text: str
    publisher: str


class NewsSearch(Result):
    start: dt.date
    end: dt.date
    topic: str
    headlines: tuple[Headline, ...]


class Refusal(Frozen):
    error: str
