"""The news agent's tool: the desk's ranking of headlines, for any period and topic."""

import math
import re
from datetime import date
from itertools import zip_longest

import pandas as pd

from local_agents.ask.calling import ListedTool
from local_agents.ask.inquiry import Inquiry
from local_agents.ask.mcp.results import Headline, NewsSearch
from local_agents.config import Frozen
from local_agents.evidence.options import EvidenceOptions
from local_agents.evidence.texts.headlines import headlines
from local_agents.market.calendar.exchanges import exchange_of, local_day
from local_agents.market.kinds import Kind
from local_agents.market.store.market_store import MarketStore
from local_agents.market.store.schemas import BARS
from local_agents.market.view import Market

_MOST_HEADLINES = 6
_ENDING = re.compile(r"(?<=\w{4})(?:ing|ed|es|s|e)$")


class Query(Frozen):
    ticker: str
    start: date
    end: date
    topic: str = ""


SEARCH_NEWS = ListedTool(
    "Dated headlines about one company, on a topic or on any.", Query.model_json_schema()
)


def search_news(store: MarketStore, inquiry: Inquiry, query: Query) -> NewsSearch:
    """With a topic, only the headlines that hold the most of its words."""
    ticker, exchange = query.ticker, exchange_of(query.ticker)

    def found(*headlines: Headline, note: str = "") -> NewsSearch:
        return NewsSearch(as_of=inquiry.today, note=note, headlines=headlines, **query.model_dump())

    stored = any((series.ticker, series.kind) == (ticker, Kind.NEWS) for series in store.catalogue())
    if not stored or (rows := store.rows(ticker, Kind.NEWS, inquiry.at)).empty:
        return found(note="None had been stored by then; `local-agents data import` adds news.")
    days = exchange.local_dates(rows["known_at"]).date
    rows = rows[(days >= query.start) & (days <= query.end)]
    if rows.empty:
        edge = f"latest is from {days[-1]}" if days[-1] < query.start else f"earliest is from {days[0]}"
        return found(note=f"The {edge}." if days[-1] < query.start or days[0] > query.end else "")
    if query.topic:
        stems = (re.escape(_ENDING.sub("", word)) for word in query.topic.split())
        patterns = (rf"(?i)\b{stem}" + (r"s?\b" if len(stem) < 4 else "") for stem in stems)
        matched = pd.concat([rows["text"].str.contains(each) for each in patterns], axis=1).sum(axis=1)
        rows = rows[matched >= max(matched.max(), 1)]
    # The ranking favours the newest, so a long period is ranked in stretches that take turns.
    span = (query.end - max(query.start, days[0])).days + 1
    stretches = 1 if query.topic else min(math.ceil(span / 7), _MOST_HEADLINES)
    ages = (pd.Timestamp(query.end) - exchange.local_dates(rows["known_at"])).days
    ranked = [_ranked(inquiry, ticker, own) for _, own in rows.groupby(ages * stretches // span)]
    return found(*[each for turn in zip_longest(*ranked) for each in turn if each][:_MOST_HEADLINES])


def _ranked(inquiry: Inquiry, ticker: str, rows: pd.DataFrame) -> list[Headline]:
    no_bars = BARS.conform(None).set_index("date")  # a company may have news and no prices
    view = Market({ticker: no_bars}, {ticker: rows}).view(ticker, rows["known_at"].iloc[-1])
    options = EvidenceOptions(
        mask_identity=False,
        aliases={ticker: tuple(inquiry.names[ticker])},
        news_days=(view.at - rows["known_at"].iloc[0]).days + 1,
    )
    return [
        Headline(
            date=local_day(ticker, pd.Timestamp(fact.figures["known_at"])),
            text=fact.text,
            publisher=str(fact.figures["publisher"]),
        )
        for fact in headlines(view, options).facts
    ]
