"""From a question to its answer: the router, then one agent or both at once, then the synthesis."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from local_agents.ask import quant, synthesis, verdicts
from local_agents.ask.inquiry import Inquiry
from local_agents.ask.mcp.client import Connection
from local_agents.ask.mcp.results import (
    Comparison,
    Figures,
    FinancialGrowth,
    NewsSearch,
    PeriodStatistics,
    Refusal,
)
from local_agents.ask.news import NewsAgent
from local_agents.ask.parse.companies import near_miss
from local_agents.ask.router import Models, Route, classify
from local_agents.ask.text import describe, joined, listed
from local_agents.llm.tool_loop import Observation
from local_agents.market.store.market_store import MarketStore
from local_agents.market.symbols import is_simulated

_MOST_LISTED = 12


@dataclass(frozen=True)
class Answer:
    """`route` is None for a question that stored data cannot answer, and `premise` when none was checked."""

    route: Route | None
    text: str
    premise: bool | None = None
    tools: Sequence[Observation[Any]] = ()


async def answer(inquiry: Inquiry, models: Models, server: Connection, store: MarketStore) -> Answer:
    kind = await classify(inquiry, models)
    route = kind.route
    if kind.name == "advice":
        return Answer(
            None, "The stored data holds no forecast, and this tool gives no advice. Ask about the past."
        )
    if route is None:
        refusal = "That is not a question about a stored company's prices, statements or news."
        return Answer(None, joined([refusal, "" if inquiry.tickers else _left_out(inquiry)]))
    if not inquiry.tickers:
        unknown = "" if inquiry.named.tickers else "The question names no company that is stored."
        return Answer(route, joined([unknown, _left_out(inquiry)]))
    if route is Route.BOTH and inquiry.claim and (stranger := inquiry.named.unknown_subject):
        return Answer(route, f"No stored company is called {stranger}, so its move cannot be checked.")
    news = NewsAgent(inquiry, models.quick, store)
    if route is Route.NEWS:
        parts, premise, seen = await _from_news(inquiry, news), None, []
    else:
        await server.greet()
        gathering = quant.gather_figures(inquiry, route, models, server)
        if route is Route.QUANT:
            seen = await gathering
            parts, premise = _from_figures(inquiry, seen)
        else:
            seen, searches = await asyncio.gather(gathering, _search_each(inquiry, news))
            parts, premise = await _from_both(inquiry, seen, searches, news)
    refusals = [each.result.error for each in seen if isinstance(each.result, Refusal)]
    simulated = "This is the simulated market." * any(map(is_simulated, inquiry.tickers))
    left_out = _left_out(inquiry, strangers=route is Route.QUANT)
    text = joined([left_out, *parts, *refusals, simulated]).replace("\n ", "\n").strip()
    return Answer(route, text, premise, [*seen, *news.seen])


async def _from_news(inquiry: Inquiry, news: NewsAgent) -> list[str]:
    parts = []
    for ticker in inquiry.tickers:
        for period in inquiry.periods or [None]:
            earlier = len(news.seen)
            found = await news.search(ticker, period)
            # A topic that was searched for in vain is reported too.
            missed = [each.result for each in news.seen[earlier:] if each.result.topic and not found.topic]
            parts += [*map(synthesis.none_found, missed[-1:] if found.headlines else [])]
            parts.append(synthesis.report_news(found, await news.read(found)))
    return parts


def _from_figures(inquiry: Inquiry, seen: Sequence[quant.Seen]) -> tuple[list[str], bool | None]:
    rows, question = list(quant.figures_in(seen)), inquiry.named.plain
    growth = [row for row in rows if isinstance(row, FinancialGrowth)]
    prices = [row for row in rows if isinstance(row, PeriodStatistics)]
    if growth and prices:
        return [verdicts.pace(*pair, question) for pair in zip(growth, prices, strict=False)], None
    checked = _check(inquiry, rows[0]) if len(rows) == 1 else None
    if checked and not checked[0]:
        return [checked[1], rows[0].note], False
    parts = [verdicts.ranking(each.result, question) for each in seen if isinstance(each.result, Comparison)]
    parts += [describe(row, question, briefly=len(rows) > 1) for row in rows]
    # "How much did it gain?" asserts nothing, though it is corrected above if the price fell.
    return parts, True if checked and not question.lower().startswith("how") else None


async def _search_each(inquiry: Inquiry, news: NewsAgent) -> dict[str, NewsSearch]:
    period = inquiry.periods[0] if inquiry.periods else None
    return {ticker: await news.search(ticker, period, explaining=True) for ticker in inquiry.tickers}


async def _from_both(
    inquiry: Inquiry, seen: Sequence[quant.Seen], searches: dict[str, NewsSearch], news: NewsAgent
) -> tuple[list[str], bool | None]:
    rows, question = list(quant.figures_in(seen)), inquiry.named.plain
    if not rows:
        return ["The figures cannot be checked, so nothing is explained."], None
    parts: list[tuple[bool | None, str]] = []
    for row in rows:
        found, days = searches[row.ticker], synthesis.key_days(row)
        # Now that the figure is known, look where it was made, unless the question suggests a cause.
        if days and not (found.topic and isinstance(row, PeriodStatistics)):
            near = await news.first_found(row.ticker, [(days, "")])
            found = near if near.headlines or not _covers(found, row) else found
        holds, lead = _check(inquiry, row) or (None, describe(row, question, briefly=True))
        claim = inquiry.claim if holds is False else None
        explanation = synthesis.explain(row, found, await news.read(found), question, claim)
        parts.append((holds, joined([lead, row.note * (row.note not in lead), explanation])))
    parts.sort(key=lambda part: part[0] is not False)  # a correction comes first
    checked = [holds for holds, _ in parts if holds is not None]
    return [text for _, text in parts], all(checked) if checked else None


def _covers(found: NewsSearch, row: Figures) -> bool:
    """Whether a search was of the period that the figure is for."""
    return isinstance(row, PeriodStatistics) and row.base_date < found.start <= row.last_date


def _check(inquiry: Inquiry, row: Figures) -> tuple[bool, str] | None:
    """With several periods, a claim is taken to be about the first."""
    later = len(inquiry.periods) > 1 and not (
        isinstance(row, PeriodStatistics) and row.base_date < inquiry.periods[0].first <= row.last_date
    )
    if inquiry.claim is None or row.ticker not in inquiry.claimed_tickers or later:
        return None
    return verdicts.check(inquiry.claim, row, inquiry.named.plain)


def _left_out(inquiry: Inquiry, *, strangers: bool = False) -> str:
    """What the question names that the store lacks, and the cure."""
    if absent := [ticker for ticker in inquiry.named.tickers if ticker not in inquiry.names]:
        cure = "simulate --signal planted" if is_simulated(absent[0]) else f"fetch {' '.join(absent)}"
        return (
            f"No daily prices or news are stored for {listed(absent)}; `local-agents data {cure}` gets them."
        )
    if inquiry.tickers:
        unknown = inquiry.named.strangers if strangers else ()
        return (
            f"No stored company is called {listed(unknown)}, so the answer leaves that out."
            if unknown
            else ""
        )
    if meant := near_miss(inquiry.question, inquiry.names):
        return f"Did you mean {meant}?"
    stored = list(inquiry.names)
    return f"The store holds {listed(stored[:_MOST_LISTED] + ['others'] * (len(stored) > _MOST_LISTED))}."
