"""The answer to a request for figures: the one asked for first, a premise checked, and any explanation."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from local_agents.ask import synthesis, verdicts
from local_agents.ask.listings import ranking_text
from local_agents.ask.mcp.prices import LONGEST_CLOSURE
from local_agents.ask.mcp.results import (
    Comparison,
    Figures,
    FinancialGrowth,
    NewsSearch,
    PeriodStatistics,
    Ranking,
    Refusal,
    Relation,
    Served,
)
from local_agents.ask.metrics import Metric, Tool
from local_agents.ask.news import NewsAgent
from local_agents.ask.parse.periods import DAY, EARLIEST, Period, rolling
from local_agents.ask.parse.requests import Explaining, FigureRequest
from local_agents.ask.quant import QuantAgent, dates_of, figure_calls
from local_agents.ask.text import describe, setting
from local_agents.ask.wording import joined
from local_agents.llm.tool_loop import ToolCall

_Row = Figures | Relation
# A company's quarters may end this long before the calendar's.
_LAG = timedelta(days=62)


@dataclass(frozen=True)
class Reply:
    """To one part of a question. `premise` is None if none was checked.

    `setting` holds the sentences that come last, once every part has had its figure.
    """

    text: str
    premise: bool | None = None
    answered: bool = True
    setting: tuple[str, ...] = ()


async def answer_figures(request: FigureRequest, quant: QuantAgent, news: NewsAgent) -> Reply:
    periods: Sequence[Period | None] = request.periods or [None]
    if request.against_last_year:
        last = request.periods[0].last if request.periods else quant.inquiry.today
        earlier = rolling(last, "year").first - DAY
        periods = [periods[0], Period(earlier, earlier)]
    # With several periods, a claim is taken to be about the first.
    replies = [await _for_period(request, periods[0], quant, news)]
    replies += [await _for_period(replace(request, claim=None), each, quant, news) for each in periods[1:]]
    answered = all(each.answered for each in replies)
    text = joined([*(each.text for each in replies), request.caveat * answered])
    return Reply(text, replies[0].premise, answered, tuple(text for each in replies for text in each.setting))


async def _for_period(
    request: FigureRequest, period: Period | None, quant: QuantAgent, news: NewsAgent
) -> Reply:
    gathering = quant.results(figure_calls(request, period, quant.inquiry))
    if request.explaining:
        results, searches = await asyncio.gather(
            gathering, _search_each(request, request.explaining, period, news)
        )
    else:
        results, searches = await gathering, {}
    if isinstance(results[0], Ranking):
        return Reply(ranking_text(results[0], request), answered=bool(results[0].places))
    faults = [each.error for each in results if isinstance(each, Refusal)]
    rows: list[_Row] = []
    for row in _rows(results):
        if fault := _misses_the_period(row, request, period):
            faults.append(fault)
        else:
            rows.append(row)
    if not rows:
        unexplained = "The figures cannot be checked, so nothing is explained." * bool(request.explaining)
        return Reply(joined([*faults, unexplained]), answered=False)
    if request.pace and isinstance(rows[0], FinancialGrowth):
        return await _pace(rows[0], request, quant)
    reply = await _explained(rows, request, searches, news) if request.explaining else _stated(rows, request)
    compared = len(rows) > 1 and not faults and not (request.explaining and request.claim)
    lead = verdicts.leader(rows, request) if compared else ""
    gaps = (each.return_gap_points for each in results if isinstance(each, Comparison))
    gap = next(filter(None, gaps), None) if lead and request.metrics[0] is Metric.RETURN else None
    # A result that is not of the very period asked about says so before it gives a figure.
    warnings = [
        row.note for row in rows if isinstance(row, FinancialGrowth) or (period and period.first == EARLIEST)
    ]
    sentences = [*faults, *warnings, lead, f"The gap is {gap:,.2f} points." if gap else "", reply.text]
    notes = [row.note for row in rows if row.note not in warnings]
    return Reply(joined(sentences), reply.premise, not faults, (*reply.setting, *notes))


def _rows(results: Sequence[Served | Refusal]) -> list[_Row]:
    rows = (row for each in results for row in (each.rows if isinstance(each, Comparison) else (each,)))
    return [row for row in rows if isinstance(row, _Row)]


def _misses_the_period(row: _Row, request: FigureRequest, period: Period | None) -> str:
    """The tools give what they have, with a note. A figure for other dates is not the one asked for."""
    if period is None or period.first == EARLIEST or period.fiscal:
        return ""
    if isinstance(row, PeriodStatistics | Relation) and row.base_date - period.first > LONGEST_CLOSURE:
        whose = f"{row.ticker} and {row.benchmark}" if isinstance(row, Relation) else row.ticker
        return (
            f"The stored prices of {whose} begin only on {row.base_date}, too late for that period. "
            "Ask about a later one."
        )
    exact = request.exact and period.days > 1
    if isinstance(row, FinancialGrowth) and exact and (period.to_date or period.last - row.period_end > _LAG):
        return (
            f"{row.ticker} had not reported on the whole of that period by {row.as_of}. Its latest stored "
            f"report up to then is for the quarter to {row.period_end}."
        )
    return ""


def _checked(row: _Row, request: FigureRequest) -> tuple[bool, str] | None:
    return (
        verdicts.check(request.claim, row, request)
        if request.claim and row.ticker in request.claimed
        else None
    )


def _stated(rows: Sequence[_Row], request: FigureRequest) -> Reply:
    checked = _checked(rows[0], request) if len(rows) == 1 else None
    if checked and not checked[0]:
        return Reply(checked[1], premise=False)
    sentences = [text for row in rows for text in describe(row, request.metrics, quarterly=request.quarterly)]
    settings = tuple(setting(row, request.metrics, quarterly=request.quarterly) for row in rows)
    holds = True if checked and request.claim and request.claim.asserted else None
    return Reply(joined(sentences), holds, setting=settings)


async def _pace(growth: FinancialGrowth, request: FigureRequest, quant: QuantAgent) -> Reply:
    """A price keeps pace or not over the dates of the statements."""
    dates = dates_of(Period(growth.base_end + DAY, growth.period_end))
    (prices,) = await quant.results(
        [ToolCall(Tool.PERIOD_STATISTICS.value, {"ticker": growth.ticker, **dates})]
    )
    if isinstance(prices, Refusal):
        return Reply(prices.error, answered=False)
    assert isinstance(prices, PeriodStatistics)
    return Reply(verdicts.pace(growth, prices, request.metrics[0]))


async def _search_each(
    request: FigureRequest, explaining: Explaining, period: Period | None, news: NewsAgent
) -> dict[str, NewsSearch]:
    days = period or rolling(news.inquiry.today, "week")
    tries = [(days, topic) for topic in dict.fromkeys([explaining.topic, ""])]
    return {ticker: await news.first_found(ticker, tries) for ticker in request.tickers}


async def _explained(
    rows: Sequence[_Row], request: FigureRequest, searches: dict[str, NewsSearch], news: NewsAgent
) -> Reply:
    assert request.explaining
    topic, parts = request.explaining.topic, list[tuple[bool | None, str]]()
    for row in rows:
        assert not isinstance(row, Relation)
        found, days = searches[row.ticker], synthesis.key_days(row)
        unfound = f'No stored headline from {found.start} to {found.end} matches "{topic}"' * (
            topic != found.topic
        )
        if request.explaining.dates_it and unfound:
            return Reply(f"{unfound}, so the move cannot be dated. Give its day or week.", answered=False)
        # Now that the figure is known, look where it was made, unless the question suggests a cause.
        if days and not (found.topic and isinstance(row, PeriodStatistics)):
            near = await news.first_found(row.ticker, [(days, "")])
            found = near if near.headlines or not _covers(found, row) else found
        stated = describe(row, request.metrics, quarterly=request.quarterly)
        stated.append(setting(row, request.metrics, quarterly=request.quarterly))
        holds, lead = _checked(row, request) or (None, joined(stated))
        refuted = request.claim if holds is False else None
        explanation = synthesis.explain(
            row, found, await news.read(found), verdicts.change_of(row, request), refuted
        )
        undated = "The question gives no date, so this is the past week." * request.explaining.dates_it
        parts.append((holds, joined([lead, undated, unfound and f"{unfound}.", explanation])))
    parts.sort(key=lambda part: part[0] is not False)  # a correction comes first
    checked = [holds for holds, _ in parts if holds is not None]
    return Reply(joined(text for _, text in parts), all(checked) if checked else None)


def _covers(found: NewsSearch, row: Figures) -> bool:
    """Whether a search was of the period that the figure is for."""
    return isinstance(row, PeriodStatistics) and row.base_date < found.start <= row.last_date
