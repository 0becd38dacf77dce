"""One question with its companies and requests worked out, and the record of what was done about it."""

from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from time import time_ns
from typing import Any, TypeVar

import pandas as pd

from local_agents.ask.mcp.prices import LONGEST_CLOSURE
from local_agents.ask.mcp.results import MOST_COMPARED
from local_agents.ask.metrics import Tool
from local_agents.ask.parse.companies import USUAL_NAMES, Mention, Names, find_companies
from local_agents.ask.parse.parts import find_parts
from local_agents.ask.parse.periods import find_periods
from local_agents.ask.parse.requests import FigureRequest, Part, Request, Unanswered
from local_agents.ask.parse.terms import read_terms
from local_agents.errors import BadInputError
from local_agents.evidence.texts.identity import Identity, listed_names
from local_agents.evidence.texts.quotes import plain
from local_agents.market.calendar.exchanges import NEW_YORK, Exchange, exchange_of, local_day
from local_agents.market.calendar.instants import parse_instant
from local_agents.market.calendar.intervals import DAILY
from local_agents.market.kinds import Kind
from local_agents.market.store.market_store import MarketStore

LONGEST_QUESTION = 300
_MOST_PERIODS = 3

Done = TypeVar("Done")


@dataclass(frozen=True)
class Step:
    """A model call or a tool call. Times are nanoseconds since the epoch."""

    agent: str
    name: str
    inputs: Mapping[str, Any]
    outputs: Any
    started: int
    ended: int


@dataclass(frozen=True)
class Inquiry:
    """`names` has every stored ticker, and `tickers` those that the question names.

    `dated`: the user gave the as-of instant. `note` says why it is not the last bar's, where that is so.
    """

    question: str
    names: Names
    mentions: tuple[Mention, ...]
    tickers: tuple[str, ...]
    at: pd.Timestamp
    today: date
    dated: bool
    note: str
    parts: tuple[Part, ...]
    steps: list[Step] = field(default_factory=list)

    async def record(self, agent: str, name: str, inputs: Mapping[str, Any], work: Awaitable[Done]) -> Done:
        started, outputs = time_ns(), await work
        self.steps.append(Step(agent, name, inputs, outputs, started, time_ns()))
        return outputs


def resolve(text: str, as_of: str | None, store: MarketStore, aliases: Names) -> Inquiry:
    if len(text) > LONGEST_QUESTION:
        raise BadInputError(f"The question is longer than {LONGEST_QUESTION} characters. Ask a shorter one.")
    question = plain(text).replace("\u2019", "'")
    if not question:
        raise BadInputError('The question is empty. Ask one, such as "How did SIM-A do this week?".')
    kinds: dict[str, Kind] = {}
    for series in store.catalogue():
        if series.interval == DAILY:
            kinds[series.ticker] = Kind.PRICES
        elif series.kind == Kind.NEWS:
            kinds.setdefault(series.ticker, Kind.NEWS)
    if not kinds:
        raise BadInputError(
            "The store has no daily prices and no news. Run `local-agents data fetch TICKER`, "
            "`local-agents data import FOLDER` or `local-agents data simulate --signal planted`."
        )
    names = _names(store, list(kinds), aliases)
    known = {**names, **{t: own for t, own in {**listed_names(), **USUAL_NAMES}.items() if t not in names}}
    mentions = tuple(find_companies(question, known, names))
    tickers = tuple(dict.fromkeys(each.ticker for each in mentions if each.ticker in names))
    if len(tickers) > MOST_COMPARED:
        raise BadInputError(f"The question names more than {MOST_COMPARED} companies. Ask about fewer.")
    home = (tickers or list(kinds))[0]

    def parts_at(at: pd.Timestamp) -> tuple[Part, ...]:
        return parts_of(question, mentions, local_day(home, at), exchange_of(home))

    note = ""
    if as_of is not None:
        at = max((store.instant(each, as_of) for each in tickers), default=parse_instant(as_of, NEW_YORK))
    else:
        at = _last_known(store, kinds, tickers)[-1]
        requests = [each.request for each in parts_at(at)]
        ranked = any(isinstance(each, FigureRequest) and each.ranked for each in requests)
        ends = _last_known(store, kinds, () if ranked else tickers)
        # Tickers whose prices end months apart can be set side by side only up to the earlier end.
        at, shared = ends[-1], ends[len(ends) // 2 if ranked else 0]
        if at - shared > LONGEST_CLOSURE and all(
            _compares_up_to_now(each, shared.date()) for each in requests
        ):
            at, share = shared, "most" if ranked else "some"
            note = f"This is as of {local_day(home, at)}, where {share} of the prices end."
    return Inquiry(
        question, names, mentions, tickers, at, local_day(home, at), as_of is not None, note, parts_at(at)
    )


def parts_of(
    question: str, mentions: Sequence[Mention], today: date, exchange: Exchange = NEW_YORK
) -> tuple[Part, ...]:
    unnamed = question  # "3M" is no length of time
    for each in mentions:
        unnamed = unnamed[: each.start] + "@" * (each.end - each.start) + unnamed[each.end :]
    periods = find_periods(unnamed, today, exchange)
    if len({each.period for each in periods}) > _MOST_PERIODS:
        raise BadInputError(f"The question names more than {_MOST_PERIODS} periods. Ask about fewer.")
    return tuple(find_parts(question, read_terms(question, mentions, periods)))


def _compares_up_to_now(request: Request | Unanswered, earlier: date) -> bool:
    """Whether it sets tickers' returns side by side, over a period that could end on the earlier day."""
    return (
        isinstance(request, FigureRequest)
        and request.metrics[0].tool in (Tool.PERIOD_STATISTICS, Tool.CORRELATION_AND_BETA)
        and (request.ranked or request.compares or request.benchmark is not None)
        and all(each.to_date and each.first <= earlier for each in request.periods)
    )


def _names(store: MarketStore, tickers: Sequence[str], aliases: Names) -> Names:
    filed = store.names()
    return {
        ticker: [
            *(
                name
                for _, own in filed.get(ticker, [(None, "")])
                for name in Identity(ticker, aliases, own).names
            ),
            *USUAL_NAMES.get(ticker, ()),
        ]
        for ticker in tickers
    }


def _last_known(store: MarketStore, kinds: Mapping[str, Kind], tickers: Sequence[str]) -> list[pd.Timestamp]:
    """Each ticker's last bar, or else its last headline, earliest first. By default, all with bars."""
    priced = store.default_tickers()
    return sorted(store.rows(each, kinds[each])["known_at"].iloc[-1] for each in tickers or priced or kinds)
