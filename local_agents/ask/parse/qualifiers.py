"""The periods and qualifiers that each tool's figures can take. Any other is left, and so refused."""

import re
from collections.abc import Sequence
from dataclasses import replace

from local_agents.ask.metrics import FLOW_OF, GROWTH_OF, Metric, Tool
from local_agents.ask.parse.clause import DEGREES, MOVES, Clause
from local_agents.ask.parse.naming import OF_CLOSES, OF_RETURNS, YEAR_DAYS
from local_agents.ask.parse.periods import DAY, EARLIEST, Period, rolling
from local_agents.ask.parse.requests import MOST_PAIRED, Fault, FigureRequest
from local_agents.ask.parse.terms import Cue, Term

_OF_THE_DAY = {Metric.HIGH: Metric.DAY_HIGH, Metric.LOW: Metric.DAY_LOW}
_NEED_MANY_DAYS = {
    *OF_RETURNS,
    Metric.BELOW_HIGH,
    Metric.ABOVE_LOW,
    Metric.AVERAGE_VOLUME,
    Metric.AVERAGE_CLOSE,
}
_DATED = {Metric.HIGH, Metric.LOW, *OF_CLOSES.values(), Metric.BEST_DAY, Metric.WORST_DAY}
_QUARTER_DAYS = range(80, 101)


def _of_one_day(clause: Clause, request: FigureRequest, named: Sequence[Term]) -> FigureRequest:
    (metric,) = request.metrics
    clause.take(
        Cue.LATEST, Cue.DAY, *[Cue.TOTAL] if metric is Metric.VOLUME else [Cue.PER_SHARE, Cue.IN_DOLLARS]
    )
    spans = [each for each in request.periods if each.days > 1 and not each.contrast]
    if not spans:
        if len(request.tickers) == 1 and not request.ranked:
            clause.take(Cue.THRESHOLD)
        return replace(request, periods=_days(request.periods))
    if metric is Metric.VOLUME:
        total = clause.says(r"total|in total|(?:how many|number of) .*") and not clause.says(
            "daily|(?:a|per) day"
        )
        volumes = (Metric.AVERAGE_VOLUME, Metric.TOTAL_VOLUME)
        return _of_a_period(clause, replace(request, metrics=volumes[:: -1 if total else 1]), named)
    if (
        metric is Metric.OPEN
        or clause.says(r"\w* ?prices|daily|each day")
        or (clause.says("closing price|close") and spans[0].trailing)
    ):
        raise clause.refuse(Fault.PERIOD, clause.dated)
    if spans[0].first == EARLIEST:
        raise clause.refuse(Fault.PERIOD, clause.dated)
    if any(each.meaning is Metric.CLOSE for each in named) or request.ranked:
        return replace(request, periods=_days(request.periods))
    return _of_a_period(clause, replace(request, metrics=(Metric.RETURN,)), named)


def _days(periods: Sequence[Period], *, changing: bool = False) -> tuple[Period, ...]:
    """The last day of each period, after the day before it if the two are to be compared."""
    days = []
    for period in periods:
        days += [period.first - DAY] * (period.contrast or changing) + [period.last]
    return tuple(Period(day, day) for day in dict.fromkeys(days))


def _of_a_period(clause: Clause, request: FigureRequest, named: Sequence[Term]) -> FigureRequest:
    metrics, periods = request.metrics, request.periods
    one_day = bool(periods) and all(each.days == 1 for each in periods)
    if one_day and set(metrics) <= set(_OF_THE_DAY):
        clause.take(Cue.DAY, Cue.IN_DOLLARS)
        return replace(request, metrics=tuple(_OF_THE_DAY[each] for each in metrics))
    if metrics[0] in _NEED_MANY_DAYS:
        if not clause.find(Cue.COMPARE, Cue.CHANGE, *DEGREES) and not clause.says("and|or"):
            periods = _ending_on_the_day(periods)
        periods = tuple(rolling(each.last, "year") if each.days == 1 else each for each in periods)
        clause.take(Cue.DAY if metrics[0] is not Metric.ANNUAL_RETURN else Cue.AVERAGE)
        if metrics[0] is Metric.VOLATILITY and clause.says("daily (?:vol|volatility|standard deviation)"):
            raise clause.refuse(Fault.COMBINATION, [each for each in clause.terms if each.meaning is Cue.DAY])
    if metrics[0] is not Metric.RETURN and any(each.contrast for each in periods):
        raise clause.refuse(Fault.PERIOD, clause.dated)
    if metrics[0] in (Metric.BELOW_HIGH, Metric.ABOVE_LOW):
        clause.take(Cue.UP, Cue.DOWN, Cue.THRESHOLD, Cue.PERCENT, Cue.LATEST)
        # "How far is it below its 2021 high?" sets today's price against another period's high.
        if clause.says(r"# (?:highs?|peak|lows?)") and not all(
            each.trailing or each.to_date for each in periods
        ):
            raise clause.refuse(Fault.PERIOD, clause.dated)
    if metrics[0] in (Metric.VOLATILITY, Metric.SHARPE, Metric.ANNUAL_RETURN):
        clause.take(Cue.ANNUAL)
    if metrics[0] in OF_RETURNS:  # each is of a holding, and already an average over the days
        clause.take(Cue.HOLDING, Cue.LATEST)
        clause.drop([each for each in clause.find(Cue.AVERAGE) if each.words in ("typically", "on average")])
    if metrics[0] is Metric.DRAWDOWN and not request.ranked and len(request.tickers) == 1:
        clause.take(Cue.MOST, Cue.WORST, Cue.DOWN, Cue.HOLD)
    if set(metrics) <= _DATED or metrics[0] is Metric.WORST_DAY:
        clause.take(Cue.WHEN, Cue.IN_DOLLARS)
    if metrics[0] in (Metric.RETURN, Metric.ANNUAL_RETURN, Metric.SHARPE):
        clause.take(Cue.WITH_DIVIDENDS)
    if metrics[0] is Metric.SHARPE and (rates := clause.take(Cue.RISK_FREE)):
        request = replace(request, risk_free_rate=_number(rates[0]) / 100)
    if metrics[0] is Metric.RETURN:
        request = _of_returns(clause, request)
    return replace(request, periods=periods)


def _ending_on_the_day(periods: tuple[Period, ...]) -> tuple[Period, ...]:
    """In "On March 1, how far was it from its 52-week high?" the two periods are one."""
    if len(periods) != 2:
        return periods
    day, length = sorted(periods, key=lambda each: each.days)
    if day.days > 1 or not (length.trailing or length.first == EARLIEST):
        return periods
    first = EARLIEST if length.first == EARLIEST else day.last - (length.last - length.first)
    return (Period(first, day.last, trailing=True),)


def _of_returns(clause: Clause, request: FigureRequest) -> FigureRequest:
    clause.take(Cue.TOTAL, Cue.LATEST, Cue.IN_DOLLARS, Cue.PER_SHARE)
    if request.periods and all(each.days == 1 for each in request.periods):
        clause.take(Cue.DAY)
    if not request.periods:
        clause.take(Cue.ON_THE_YEAR)
    clause.take(Cue.PERCENT, Cue.THRESHOLD)
    if holding := clause.take(Cue.HOLDING):
        if not request.periods:
            raise clause.refuse(Fault.PERIOD, holding)
        sums = clause.drop(clause.find(Cue.MONEY)[:1])
        return replace(request, invested=_number(sums[0]) or None if sums else None)
    return request


def _number(term: Term) -> float:
    digits, thousands = re.findall(r"(\d[\d,]*(?:\.\d+)?)(k?)", term.words)[0]
    return float(digits.replace(",", "")) * (1000 if thousands else 1)


def _of_valuation(clause: Clause, request: FigureRequest, _: Sequence[Term]) -> FigureRequest:
    clause.take(
        Cue.LATEST,
        *[Cue.IN_DOLLARS, Cue.TOTAL]
        * (request.metrics == (Metric.MARKET_VALUE,) and len(request.tickers) == 1),
    )
    clause.drop(
        [
            each
            for each in clause.find(Cue.ANNUAL)
            if each.words in ("ttm", "ltm") or Metric.DIVIDEND_YIELD in request.metrics
        ]
    )
    changing = len(request.tickers) == 1 and bool(request.periods) and not request.ranked
    changing = changing and bool(clause.take(Cue.CHANGE, Cue.UP, Cue.DOWN))
    ranges = [each for each in request.periods if each.trailing and each.days not in YEAR_DAYS]
    if ranges and not changing:
        raise clause.refuse(Fault.PERIOD, clause.dated)
    return replace(request, periods=_days(request.periods, changing=changing and len(request.periods) == 1))


def _of_statements(clause: Clause, request: FigureRequest, _: Sequence[Term]) -> FigureRequest:
    """Statements are by the quarter and the year, so no other stretch of time has a figure."""
    when = " ".join(clause.said([each]).lower() for each in clause.dated)
    periods = () if re.search("lately|recent|of late", when) else request.periods
    of_a_quarter = bool(re.search(r"(?<!\d )(?:quarter|qtr)\b|q[1-4]|[1-4]q", when))
    of_a_quarter = of_a_quarter or any(each.days in _QUARTER_DAYS and not each.to_date for each in periods)
    series = clause.find(Cue.QUARTERLY) and periods and not of_a_quarter and not periods[0].contrast
    quarterly = bool(clause.take(Cue.QUARTERLY)) or of_a_quarter or clause.says(r"quarterly \w+")
    growing = bool(clause.find(*MOVES) or clause.take(Cue.ON_THE_YEAR)) or request.pace
    growing = growing or any(each.contrast for each in periods) or clause.says("since")
    years = [each for each in periods if each.days > YEAR_DAYS.stop]
    this_year = [each for each in periods if each.to_date and each.first == each.last.replace(month=1, day=1)]
    short = [each for each in periods if 1 < each.days < YEAR_DAYS.start and each not in this_year]
    odd = not of_a_quarter and any(not each.contrast for each in short)
    if series or odd or (years and (not growing or clause.find(Cue.ANNUAL) or quarterly)):
        raise clause.refuse(Fault.PERIOD, clause.dated)
    several = request.ranked or len(request.tickers) > 1
    if any(each.fiscal for each in periods) and (several or quarterly):
        raise clause.refuse(Fault.PERIOD, clause.dated)
    clause.take(Cue.ANNUAL, Cue.LATEST, Cue.IN_DOLLARS, Cue.ON_THE_YEAR, *[Cue.TOTAL] * (not several))
    metrics = tuple(GROWTH_OF.get(each, each) if growing else each for each in request.metrics)
    if growing and metrics[0] not in FLOW_OF and len(periods) < 2:  # a margin's change takes two reports
        if several or quarterly or years:
            raise clause.refuse(Fault.COMBINATION, clause.find(*MOVES))
        request = replace(request, against_last_year=True)
    named = re.search(r"\d{4}|'\d\d|q[1-4]|[1-4]q|fy|first|second|third|fourth", when)
    # The latest twelve months are not this year's revenue, though they do show whether it is growing.
    unfinished = not of_a_quarter and any(each.to_date for each in periods)
    exact = (named and not (unfinished and growing)) or (this_year and not growing and not of_a_quarter)
    return replace(request, metrics=metrics, periods=periods, quarterly=quarterly, exact=bool(exact))


def _of_a_pair(clause: Clause, request: FigureRequest, named: Sequence[Term]) -> FigureRequest:
    """The benchmark is the company that the others are set against: "A's beta to B", "A and B with C"."""
    request = _of_a_period(clause, request, named)
    beta = request.metrics == (Metric.BETA,)
    links = r"to|with|against|on|vs|versus|relative to" + r"|track\w*|follow\w*|mov\w+ .*with" * (not beta)
    set_against, before = list[str](), ""
    for term in clause.terms:
        if term.mention:
            possessive = clause.question[term.end :].startswith("'") and beta
            compared = beta and re.search(r"\bcompar\w+|\bthan\b", before) and not term.mention.index
            linked = re.search(rf"(?:{links})(?: the| moves in(?: the)?)?$", before) or (
                set_against and before.endswith(("@ or", "@ and", "@ ,"))
            )
            if (
                linked
                and not possessive
                and not compared
                and (before.count("@") or request.ranked or len(request.tickers) > 1)
            ):
                set_against.append(term.mention.ticker)
        before += f" {term.words}"
    if beta and len(set_against) == len(request.tickers):  # "Which has the higher beta to A, B or C?"
        set_against = set_against[:1]
    others = tuple(each for each in request.tickers if each not in set_against)
    indices = [each.mention.ticker for each in clause.terms if each.mention and each.mention.index]
    clause.take(Cue.COMPARE, *[Cue.PACE, Cue.CHANGE] * clause.says(r"mov\w+"))
    if clause.says("^when"):  # "When A rises, does B rise too?"
        clause.take(Cue.UP, Cue.DOWN, Cue.PACE, Cue.AVERAGE)
    if len(set_against) > 1 and len(others) == 1 and not beta:  # "Is A more correlated with B or with C?"
        return replace(request, tickers=tuple(set_against), benchmark=others[0])
    if len(set_against) > 1:
        raise clause.refuse(Fault.COMBINATION, [each for each in clause.terms if each.mention])
    if set_against or (indices and len(request.tickers) > 1 and beta):
        benchmark = (set_against or indices)[0]
        return replace(
            request, tickers=tuple(each for each in request.tickers if each != benchmark), benchmark=benchmark
        )
    if request.ranked and len(request.tickers) == 1 and not beta:  # "A's correlation with the rest"
        return replace(request, tickers=(), benchmark=request.tickers[0])
    if not beta and (len(request.tickers) == 1 or len(request.tickers) > MOST_PAIRED):
        raise clause.refuse(Fault.NO_PAIR, named)
    return request


FOR_TOOL = {
    Tool.PRICE_ON_DAY: _of_one_day,
    Tool.PERIOD_STATISTICS: _of_a_period,
    Tool.VALUATION_RATIOS: _of_valuation,
    Tool.FINANCIAL_GROWTH: _of_statements,
    Tool.CORRELATION_AND_BETA: _of_a_pair,
}
