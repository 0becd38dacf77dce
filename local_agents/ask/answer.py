"""From a question to its answer: each of its parts is answered by the agents, or refused in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from local_agents.ask import synthesis
from local_agents.ask.figure_answers import Reply, answer_figures
from local_agents.ask.inquiry import Inquiry
from local_agents.ask.listings import desk_text, insiders_text
from local_agents.ask.mcp.client import Connection
from local_agents.ask.mcp.results import DeskDecisions, InsiderTrades, Refusal
from local_agents.ask.metrics import Metric, Tool
from local_agents.ask.news import NewsAgent
from local_agents.ask.parse.periods import Period, rolling
from local_agents.ask.parse.requests import (
    MOST_PAIRED,
    DeskRequest,
    Explaining,
    Fault,
    FigureRequest,
    InsiderRequest,
    NewsRequest,
    OpenRequest,
    Part,
    Request,
    Unanswered,
)
from local_agents.ask.quant import DESK_DECISIONS, QuantAgent, dates_of
from local_agents.ask.refusals import ABILITIES, REASONS, not_stored, refusal
from local_agents.ask.router import KINDS, Models, Route, choose
from local_agents.ask.wording import joined
from local_agents.llm.tool_loop import Observation, ToolCall
from local_agents.market.kinds import Kind
from local_agents.market.store.market_store import MarketStore
from local_agents.market.symbols import is_simulated

_MOST_IN_FULL = 5


@dataclass(frozen=True)
class Answer:
    """`route` is None if nothing in the question is of a kind that stored data can answer.

    `premise` is None when none was checked. `unanswered` holds the words of each part that got no answer.
    """

    route: Route | None
    text: str
    premise: bool | None = None
    tools: Sequence[Observation[Any]] = ()
    unanswered: Sequence[str] = ()


async def answer(
    inquiry: Inquiry, models: Models, server: Connection, store: MarketStore, risk_free_rate: float = 0.0
) -> Answer:
    quant, news = QuantAgent(inquiry, models.quick, server), NewsAgent(inquiry, models.quick, store)
    routes, replies, puzzled = set(), list[tuple[Part, Reply]](), False
    for part in inquiry.parts:
        request = await _settled(inquiry, part, models)
        if isinstance(request, Unanswered):
            routes |= {_route(request.wanted)} if request.wanted else set()
            # Strange capitals may be a company's name, or a figure such as the CPI.
            lacks_only_a_name = request.fault is Fault.NO_COMPANY and not request.words
            puzzled = puzzled or not (lacks_only_a_name or request.fault is Fault.ASIDE)
            replies.append((part, Reply(refusal(inquiry, part, request), answered=False)))
            continue
        routes.add(_route(request))
        if isinstance(request, FigureRequest) and request.risk_free_rate is None:
            request = replace(request, risk_free_rate=risk_free_rate)
        if _route(request) is not Route.NEWS:
            await server.greet()
        replies.append((part, await _reply(request, quant, news)))
    replies.sort(key=lambda each: not each[1].answered)  # what was asked for and can be given comes first
    checked = [reply.premise for _, reply in replies if reply.premise is not None]
    answered = any(reply.answered for _, reply in replies)
    about = inquiry.tickers or ([] if store.tickers(simulated=False) or not answered else inquiry.names)
    closing = (
        inquiry.note * answered,
        ABILITIES * puzzled,
        "This is the simulated market." * any(map(is_simulated, about)),
    )
    said = joined(reply.text for _, reply in replies)
    settings = (text for _, reply in replies for text in reply.setting if text not in said)
    return Answer(
        Route.BOTH if len(routes) > 1 else next(iter(routes), None),
        joined([said, *settings, *closing]).replace("\n ", "\n").strip(),
        all(checked) if checked else None,
        [*quant.seen, *news.seen],
        [part.text for part, reply in replies if not reply.answered],
    )


async def _settled(inquiry: Inquiry, part: Part, models: Models) -> Request | Unanswered:
    """Where the words leave a doubt, the models settle it. They can never add to what the words allow."""
    request = part.request
    if isinstance(request, NewsRequest) and request.unsure:
        is_news = await choose(inquiry, part.plain, models, KINDS) == "news"
        return request if is_news else Unanswered(Fault.NO_SUBJECT)
    if isinstance(request, Unanswered) and request.wanted and request.words:  # "Why did Rome fall?"
        is_off_topic = await choose(inquiry, part.plain, models, KINDS) == "off_topic"
        return Unanswered(Fault.NO_SUBJECT, request.words) if is_off_topic else request
    if not isinstance(request, OpenRequest):
        return request
    tickers, periods = request.tickers, request.periods
    if request.about_events:
        if await choose(inquiry, part.plain, models, ("news", "move_and_news")) == "news":
            return NewsRequest(tickers, periods)
        return FigureRequest(tickers, periods, (Metric.RETURN,), explaining=Explaining())
    if any(each.fiscal for each in periods):
        return Unanswered(Fault.NO_SUBJECT)
    spans = any(each.days > 1 for each in periods)
    priced = not spans and await choose(inquiry, part.plain, models, ("price", "performance")) == "price"
    return FigureRequest(tickers, periods, (Metric.CLOSE if priced else Metric.RETURN,))


def _route(request: Request) -> Route:
    if isinstance(request, NewsRequest | OpenRequest):
        return Route.NEWS
    return Route.BOTH if isinstance(request, FigureRequest) and request.explaining else Route.QUANT


async def _reply(request: Request, quant: QuantAgent, news: NewsAgent) -> Reply:
    inquiry = quant.inquiry
    ahead = [each.first for each in request.periods if each.first > inquiry.today]
    if ahead and not isinstance(request, DeskRequest):  # a decision may be later than the last bar
        text = f"Nothing is known about {ahead[0]} as of {inquiry.today}. Ask about an earlier day."
        return Reply(text, answered=False)
    benchmark = request.benchmark if isinstance(request, FigureRequest) else None
    if absent := [each for each in (*request.tickers, benchmark) if each and each not in inquiry.names]:
        stored = tuple(each for each in request.tickers if each not in absent)
        # Half of a comparison is no answer to it, but each of a list of companies has an answer of its own.
        compares = isinstance(request, FigureRequest) and request.compares
        if not stored or compares or benchmark in absent:
            return Reply(not_stored(inquiry, absent), answered=False)
        rest = await _reply(replace(request, tickers=stored), quant, news)
        return Reply(joined([not_stored(inquiry, absent), rest.text]), rest.premise, False, rest.setting)
    if isinstance(request, FigureRequest) and request.ranked and request.in_pairs:
        priced = news.store.default_tickers()
        if not 2 <= len(priced) <= MOST_PAIRED:
            return Reply(f"`ask` cannot answer that: {REASONS[Fault.NO_PAIR]}.", answered=False)
        request = replace(request, tickers=tuple(priced), ranked=False)
    if isinstance(request, FigureRequest):
        return await answer_figures(request, quant, news)
    if isinstance(request, InsiderRequest):
        return await _insiders(request, quant, news)
    if isinstance(request, DeskRequest):
        return await _desk(request, quant)
    assert isinstance(request, NewsRequest)
    texts = []
    for ticker in request.tickers:
        for period in _or_none(request.periods):
            found = await news.search(ticker, period, request.topic)
            texts.append(synthesis.report_news(found, await news.read(found)))
    return Reply(joined(["Only headlines can speak to that." * request.unsure, *texts]))


async def _insiders(request: InsiderRequest, quant: QuantAgent, news: NewsAgent) -> Reply:
    filers = tuple(each.ticker for each in news.store.catalogue() if each.kind == Kind.INSIDER)
    tickers, periods = request.tickers or filers, _or_none(request.periods)
    if not tickers:
        return Reply(
            "No insider filing is stored. `local-agents data fetch TICKER` gets them.", answered=False
        )
    if not (request.tickers or request.role or request.by_person) and len(filers) > _MOST_IN_FULL:
        metric = Metric.INSIDER_PURCHASES if request.buying else Metric.INSIDER_SALES
        return await answer_figures(FigureRequest((), request.periods, (metric,), ranked=True), quant, news)
    if request.latest and not request.periods:
        periods = [rolling(quant.inquiry.today, "decade")]
    whose = {"role": request.role} if request.role else {}
    results = await quant.results(_calls(Tool.INSIDER_TRADES.value, tickers, periods, **whose))
    texts = [insiders_text(each, request) for each in results if isinstance(each, InsiderTrades)]
    faults = [each.error for each in results if isinstance(each, Refusal)]
    return Reply("\n".join([*map(str.strip, texts), *faults]), answered=not faults)


async def _desk(request: DeskRequest, quant: QuantAgent) -> Reply:
    results = await quant.results(
        _calls(DESK_DECISIONS, request.tickers or [None], _or_none(request.periods))
    )
    told = [desk_text(each, request) for each in results if isinstance(each, DeskDecisions)]
    faults = [each.error for each in results if isinstance(each, Refusal)]
    checked = [holds for _, holds in told if holds is not None]
    text = "\n".join([*(text for text, _ in told), *faults])
    return Reply(text, all(checked) if checked else None, not faults)


def _or_none(periods: Sequence[Period]) -> Sequence[Period | None]:
    return periods or [None]


def _calls(
    tool: str, tickers: Sequence[str | None], periods: Sequence[Period | None], **more: str
) -> list[ToolCall]:
    named = [{"ticker": each} if each else {} for each in tickers]
    return [ToolCall(tool, each | dates_of(period) | more) for each in named for period in periods]
