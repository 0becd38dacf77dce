"""One question with its companies, periods and claim worked out, and the record of what was done about it."""

import re
from collections.abc import Awaitable, Mapping
from dataclasses import dataclass, field
from datetime import date
from time import time_ns
from typing import Any, TypeVar

import pandas as pd

from local_agents.ask.mcp.results import MOST_COMPARED
from local_agents.ask.parse.companies import STAND_IN, Named, Names, find_companies
from local_agents.ask.parse.periods import Period, find_periods
from local_agents.ask.parse.premise import Claim, find_claim
from local_agents.errors import BadInputError
from local_agents.evidence.texts.identity import Identity, listed_names
from local_agents.evidence.texts.quotes import plain
from local_agents.market.calendar.exchanges import NEW_YORK, local_day
from local_agents.market.calendar.instants import parse_instant
from local_agents.market.calendar.intervals import DAILY
from local_agents.market.kinds import Kind
from local_agents.market.store.market_store import MarketStore

LONGEST_QUESTION = 300
_MOST_PERIODS = 3
_INDEX_FUNDS = {"SPY": ["S&P 500", "S&P500", "S&P"]}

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
    """`names` has every stored ticker. `tickers` are the stored ones that the question names."""

    question: str
    names: Names
    named: Named
    tickers: tuple[str, ...]
    at: pd.Timestamp
    today: date
    periods: tuple[Period, ...]
    claim: Claim | None
    steps: list[Step] = field(default_factory=list)

    @property
    def claimed_tickers(self) -> tuple[str, ...]:
        """A claim is about the first company, or about all in "Why did A and B fall?"."""
        together = re.search(rf"{STAND_IN}(?:,| and| &) {STAND_IN}", self.named.plain)
        return tuple(each for each in self.named.tickers[: None if together else 1] if each in self.tickers)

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
    filed = store.names()
    names = {
        ticker: [
            name
            for _, own in filed.get(ticker, [(None, "")])
            for name in Identity(ticker, aliases, own).names
        ]
        for ticker in kinds
    }
    known = names | {t: own for t, own in listed_names().items() if t not in names}
    known |= {t: [*known.get(t, ()), *own] for t, own in _INDEX_FUNDS.items()}
    named = find_companies(question, known)
    tickers = tuple(ticker for ticker in named.tickers if ticker in names)
    if len(tickers) > MOST_COMPARED:
        raise BadInputError(f"The question names more than {MOST_COMPARED} companies. Ask about fewer.")
    if as_of is not None:
        at = max((store.instant(each, as_of) for each in tickers), default=None)
        at = at or parse_instant(as_of, NEW_YORK)
    else:
        at = max(store.rows(each, kinds[each])["known_at"].iloc[-1] for each in tickers or list(kinds)[:1])
    today = local_day((tickers or list(kinds))[0], at)
    periods = tuple(find_periods(named.plain, today))
    if len(periods) > _MOST_PERIODS:
        raise BadInputError(f"The question names more than {_MOST_PERIODS} periods. Ask about fewer.")
    return Inquiry(question, names, named, tickers, at, today, periods, find_claim(named.plain))
