"""Tool results as sentences. Every figure is a field of a result, so no model can put one in an answer."""

from collections.abc import Sequence

from local_agents.ask.mcp.results import (
    Change,
    DayPrice,
    Figures,
    FinancialGrowth,
    Flow,
    PeriodStatistics,
    Relation,
    ValuationRatios,
)
from local_agents.ask.metrics import FLOW_OF, Metric
from local_agents.ask.wording import joined, moved, price, with_unit


def describe(row: Figures | Relation, metrics: Sequence[Metric], *, quarterly: bool = False) -> list[str]:
    """A sentence for each metric."""
    if isinstance(row, DayPrice):
        return [_day(row, each) for each in metrics]
    if isinstance(row, PeriodStatistics):
        return [_period(row, each) for each in metrics]
    if isinstance(row, ValuationRatios):
        return [_valuation(row, each) for each in metrics]
    if isinstance(row, Relation):
        return [_relation(row, each) for each in metrics]
    return [_filed(row, each, quarterly) for each in metrics]


def setting(row: Figures | Relation, metrics: Sequence[Metric], *, quarterly: bool = False) -> str:
    """What follows the figure that was asked for: the result's main one, which the others rest on."""
    if isinstance(row, Relation) or {*FLOW_OF, Metric.SHARPE, Metric.BELOW_HIGH} & {*metrics}:
        return ""
    if metrics[0].of(row, quarterly=quarterly) is None:  # it would stand in the missing one's place
        return ""
    main = {
        DayPrice: Metric.CLOSE,
        PeriodStatistics: Metric.RETURN,
        ValuationRatios: Metric.PRICE_TO_EARNINGS,
    }
    return describe(row, [main.get(type(row), Metric.REVENUE)], quarterly=quarterly)[0]


def price_move(row: PeriodStatistics) -> str:
    """A predicate, as "rose 2.00%, from ..."."""
    return (
        f"{moved(row.change_percent)}, from {price(row.base_close)} {row.currency} at the close of "
        f"{row.base_date} to {price(row.last_close)} on {row.last_date}"
    )


def flow_move(row: FinancialGrowth, metric: Metric, *, quarterly: bool) -> str:
    """A predicate, or "" if the figure was not reported."""
    flow: Flow = getattr(row, FLOW_OF[metric])
    change = flow.quarter if quarterly else flow.twelve_months
    if change is None:
        return ""
    now = f"{change.now.text} {row.currency} {_span(row, quarterly)}"
    if change.before is None:
        return f"was {now}"
    before = f"{change.before.text} " + ("a year earlier" if quarterly else f"in those to {row.base_end}")
    if change.growth_percent is None:
        return f"was {now}, against {before}"
    if metric is FLOW_OF[metric]:
        way = "down" if change.growth_percent < 0 else "up"
        return f"was {now}, {way} {abs(change.growth_percent):,.2f}% from {before}"
    return f"{moved(change.growth_percent)}, to {now} from {before}"


def main_change(row: FinancialGrowth, metric: Metric, *, quarterly: bool) -> tuple[Change | None, bool]:
    """The change over the preferred span, or else the other, and whether it is the quarter's."""
    flow: Flow = getattr(row, FLOW_OF[metric])
    changes = [(flow.quarter, True), (flow.twelve_months, False)][:: 1 if quarterly else -1]
    return next((each for each in changes if each[0] and each[0].before), (None, quarterly))


def _span(row: FinancialGrowth, quarterly: bool) -> str:
    return f"in the {'quarter' if quarterly else 'twelve months'} to {row.period_end}"


def _day(row: DayPrice, metric: Metric) -> str:
    if (value := metric.of(row)) is None:
        return f"No volume is stored for {row.ticker} on {row.date}."
    figure = f"{with_unit(metric, value, row.currency)} on {row.date}"
    if metric is Metric.CLOSE:
        change = "" if row.change_percent is None else f", and {moved(row.change_percent)} on the day"
        return f"{row.ticker} closed at {figure}{change}."
    return (
        f"{row.ticker} opened at {figure}."
        if metric is Metric.OPEN
        else f"{row.ticker}'s {metric.label} was {figure}."
    )


def _period(row: PeriodStatistics, metric: Metric) -> str:
    name, dates = row.ticker, f"from the close of {row.base_date} to {row.last_date}"
    if (value := metric.of(row)) is None:
        return f"{name}'s {metric.label} cannot be worked out from the bars {dates}."
    figure, last = (
        with_unit(metric, value, row.currency),
        f"{price(row.last_close)} {row.currency} on {row.last_date}",
    )
    match metric:
        case Metric.RETURN:
            paid = f"With dividends the return was {figure}." * (value != row.change_percent)
            grown = (
                f"{row.invested.text} {row.currency} would have become {row.grew_to.text}."
                if row.invested and row.grew_to
                else ""
            )
            return joined([grown, f"{name} {price_move(row)}.", paid])
        case Metric.BELOW_HIGH:
            return (
                f"{name} is {figure} below its high of {price(row.high)} on {row.high_date}, at {last}. "
                f"That is {row.below_highest_close_percent:,.2f}% below its highest close since "
                f"{row.base_date}, {price(row.highest_close)} on {row.highest_close_date}."
            )
        case Metric.ABOVE_LOW:
            return f"{name} is {figure} above its low of {price(row.low)} on {row.low_date}, at {last}."
        case Metric.HIGH | Metric.LOW | Metric.HIGHEST_CLOSE | Metric.LOWEST_CLOSE:
            return f"{name}'s {metric.label} was {figure} on {getattr(row, f'{metric}_date')}."
        case Metric.BEST_DAY | Metric.WORST_DAY:
            return f"{name} {moved(value)} on its {metric.replace('_', ' ')}, {getattr(row, metric).date}."
        case Metric.SHARPE:
            rate = f"a risk-free rate of {row.risk_free_percent:g}%"
            return f"{name}'s Sharpe ratio was {figure} {dates}, at {rate}."
    return f"{name}'s {metric.label} was {figure} {dates}."


def _valuation(row: ValuationRatios, metric: Metric) -> str:
    name, value = row.ticker, metric.of(row)
    if metric is Metric.PRICE_TO_EARNINGS:
        basis = f"{price(row.price)} {row.currency} on {row.date}"
        if row.eps is None:
            return f"{name} has no P/E: a full year of earnings is not stored. It closed at {basis}."
        ratio = "has no P/E, having made no profit" if value is None else f"has a P/E of {value:,.2f}"
        return (
            f"{name} {ratio}: a close of {basis} against earnings of {row.eps:,.2f} a share in the twelve "
            f"months to {row.period_end}."
        )
    if value is not None:
        return f"{name}'s {metric.label} was {with_unit(metric, value, row.currency)} on {row.date}."
    if metric is Metric.DIVIDEND_YIELD:
        return f"{name} has no stored dividend in the year to {row.date}."
    return f"{name}'s {metric.label} cannot be worked out from the stored statements."


def _filed(row: FinancialGrowth, metric: Metric, quarterly: bool) -> str:
    if metric in FLOW_OF:
        asked, other = (flow_move(row, metric, quarterly=each) for each in (quarterly, not quarterly))
        text = "; it ".join(
            filter(None, (asked or f"{_span(row, quarterly)} is not in the stored statements", other))
        )
        return f"{row.ticker}'s {FLOW_OF[metric].label} {text}."
    if (value := metric.of(row, quarterly=quarterly)) is None:
        return f"{row.ticker}'s {metric.label} is not in the stored statements."
    return f"{row.ticker}'s {metric.label} was {value:,.2f}% {_span(row, quarterly)}."


def _relation(row: Relation, metric: Metric) -> str:
    subject = (
        f"{row.ticker}'s beta to {row.benchmark}"
        if metric is Metric.BETA
        else f"The correlation of {row.ticker} and {row.benchmark}"
    )
    days = f"{row.returns:,} daily returns from the close of {row.base_date} to {row.last_date}"
    value = metric.of(row)
    return (
        f"{subject} is undefined: a price never moved."
        if value is None
        else f"{subject} was {value:.2f}, over {days}."
    )
