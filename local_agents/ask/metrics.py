"""The figures that a question can ask for and a ranking can sort by: which tool gives each, and where."""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any, Literal


class Tool(StrEnum):
    PRICE_ON_DAY = auto()
    PERIOD_STATISTICS = auto()
    VALUATION_RATIOS = auto()
    FINANCIAL_GROWTH = auto()
    CORRELATION_AND_BETA = auto()
    INSIDER_TRADES = auto()


class Metric(StrEnum):
    CLOSE = auto()
    OPEN = auto()
    DAY_HIGH = auto()
    DAY_LOW = auto()
    VOLUME = auto()
    RETURN = auto()
    ANNUAL_RETURN = auto()
    HIGH = auto()
    LOW = auto()
    HIGHEST_CLOSE = auto()
    LOWEST_CLOSE = auto()
    BELOW_HIGH = auto()
    ABOVE_LOW = auto()
    AVERAGE_CLOSE = auto()
    AVERAGE_VOLUME = auto()
    TOTAL_VOLUME = auto()
    VOLATILITY = auto()
    DRAWDOWN = auto()
    SHARPE = auto()
    BEST_DAY = auto()
    WORST_DAY = auto()
    CORRELATION = auto()
    BETA = auto()
    PRICE_TO_EARNINGS = auto()
    PRICE_TO_SALES = auto()
    PRICE_TO_BOOK = auto()
    MARKET_VALUE = auto()
    DIVIDEND_YIELD = auto()
    REVENUE = auto()
    OPERATING_INCOME = auto()
    NET_INCOME = auto()
    EPS = auto()
    REVENUE_GROWTH = auto()
    OPERATING_INCOME_GROWTH = auto()
    NET_INCOME_GROWTH = auto()
    EPS_GROWTH = auto()
    GROSS_MARGIN = auto()
    OPERATING_MARGIN = auto()
    NET_MARGIN = auto()
    INSIDER_SALES = auto()
    INSIDER_PURCHASES = auto()

    @property
    def definition(self) -> "Definition":
        return _DEFINITIONS[self]

    @property
    def tool(self) -> Tool:
        return self.definition.tool

    @property
    def label(self) -> str:
        return self.definition.label

    def of(self, row: Any, *, quarterly: bool = False) -> float | None:
        """Its value in a result of its tool. `quarterly` takes a statement's quarter, and not its year."""
        span = "quarter" if quarterly else "twelve_months"
        for name in self.definition.path.format(span=span, of_quarter="quarter_" * quarterly).split("."):
            row = None if row is None else getattr(row, name)
        return None if row is None else float(row)


Unit = Literal["percent", "ratio", "price", "money", "shares"]


@dataclass(frozen=True)
class Definition:
    """`path` leads to the value in the tool's result. With `low_is_good`, the best is the lowest."""

    tool: Tool
    label: str
    path: str
    unit: Unit
    low_is_good: bool = False


GROWTH_OF = {
    Metric.REVENUE: Metric.REVENUE_GROWTH,
    Metric.OPERATING_INCOME: Metric.OPERATING_INCOME_GROWTH,
    Metric.NET_INCOME: Metric.NET_INCOME_GROWTH,
    Metric.EPS: Metric.EPS_GROWTH,
}
FLOW_OF = {each: flow for flow, growth in GROWTH_OF.items() for each in (flow, growth)}
MARGINS = (Metric.NET_MARGIN, Metric.OPERATING_MARGIN, Metric.GROSS_MARGIN)

_DAY, _PERIOD, _VALUATION, _FILED, _PAIR, _INSIDERS = Tool
_FLOWS = dict(zip(GROWTH_OF, ("revenue", "operating income", "net income", "earnings a share"), strict=True))
_DEFINITIONS = {
    Metric.CLOSE: Definition(_DAY, "close", "close", "price"),
    Metric.OPEN: Definition(_DAY, "open", "open", "price"),
    Metric.DAY_HIGH: Definition(_DAY, "high", "high", "price"),
    Metric.DAY_LOW: Definition(_DAY, "low", "low", "price"),
    Metric.VOLUME: Definition(_DAY, "volume", "volume.value", "shares"),
    Metric.RETURN: Definition(_PERIOD, "return", "total_return_percent", "percent"),
    Metric.ANNUAL_RETURN: Definition(_PERIOD, "annualised return", "annual_return_percent", "percent"),
    Metric.HIGH: Definition(_PERIOD, "high", "high", "price"),
    Metric.LOW: Definition(_PERIOD, "low", "low", "price"),
    Metric.HIGHEST_CLOSE: Definition(_PERIOD, "highest close", "highest_close", "price"),
    Metric.LOWEST_CLOSE: Definition(_PERIOD, "lowest close", "lowest_close", "price"),
    Metric.BELOW_HIGH: Definition(_PERIOD, "distance below its high", "below_high_percent", "percent", True),
    Metric.ABOVE_LOW: Definition(_PERIOD, "distance above its low", "above_low_percent", "percent"),
    Metric.AVERAGE_CLOSE: Definition(_PERIOD, "average close", "average_close", "price"),
    Metric.AVERAGE_VOLUME: Definition(_PERIOD, "average daily volume", "average_volume.value", "shares"),
    Metric.TOTAL_VOLUME: Definition(_PERIOD, "total volume", "total_volume.value", "shares"),
    Metric.VOLATILITY: Definition(_PERIOD, "annualised volatility", "volatility_percent", "percent", True),
    Metric.DRAWDOWN: Definition(_PERIOD, "maximum drawdown", "max_drawdown_percent", "percent", True),
    Metric.SHARPE: Definition(_PERIOD, "Sharpe ratio", "sharpe", "ratio"),
    Metric.BEST_DAY: Definition(_PERIOD, "change on its best day", "best_day.change_percent", "percent"),
    Metric.WORST_DAY: Definition(_PERIOD, "change on its worst day", "worst_day.change_percent", "percent"),
    Metric.CORRELATION: Definition(_PAIR, "correlation", "correlation", "ratio"),
    Metric.BETA: Definition(_PAIR, "beta", "beta", "ratio"),
    Metric.PRICE_TO_EARNINGS: Definition(_VALUATION, "P/E", "price_to_earnings", "ratio", True),
    Metric.PRICE_TO_SALES: Definition(_VALUATION, "price to sales", "price_to_sales", "ratio", True),
    Metric.PRICE_TO_BOOK: Definition(_VALUATION, "price to book", "price_to_book", "ratio", True),
    Metric.MARKET_VALUE: Definition(_VALUATION, "market value", "market_value.value", "money"),
    Metric.DIVIDEND_YIELD: Definition(_VALUATION, "dividend yield", "dividend_yield_percent", "percent"),
    **{
        flow: Definition(_FILED, name, f"{flow}.{{span}}.now.value", "money") for flow, name in _FLOWS.items()
    },
    **{
        GROWTH_OF[flow]: Definition(_FILED, f"{name} growth", f"{flow}.{{span}}.growth_percent", "percent")
        for flow, name in _FLOWS.items()
    },
    **{
        each: Definition(_FILED, each.replace("_", " "), f"{{of_quarter}}{each}_percent", "percent")
        for each in MARGINS
    },
    Metric.INSIDER_SALES: Definition(_INSIDERS, "insider sales", "sales.value.value", "money"),
    Metric.INSIDER_PURCHASES: Definition(_INSIDERS, "insider purchases", "purchases.value.value", "money"),
}
