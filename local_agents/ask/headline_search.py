"""The news agent's tool: the desk's ranking of headlines, for any period and topic."""

import math
from datetime import date
from itertools import zip_longest

import pandas as pd

from local_agents.ask.calling import ListedTool
from local_agents.ask.inquiry import Inquiry
from local_agents.ask.mcp.results import Headline, NewsSearch
from local_agents.ask.parse.periods import EARLIEST
from local_agents.ask.parse.topics import Topic
from local_agents.config import Frozen
from local_agents.evidence.options import EvidenceOptions
from local_agents.evidence.texts.headlines import headlines
from local_agents.evidence.texts.identity import Identity
from local_agents.market.calendar.exchanges import exchange_of, local_day
from local_agents.market.kinds import Kind
from local_agents.market.store.market_store import MarketStore
from local_agents.market.store.schemas import BARS
from local_agents.market.view import Market

_MOST_HEADLINES = 6
_FOCUSED = 0.5  # the share of a feed that names its company, above which the rest is about it too


class Query(Frozen):
    ticker: str
    start: date
    end: date
    topic: str = ""


SEARCH_NEWS = ListedTool(
    "Dated headlines about one company, on a topic or on any.", Query.model_json_schema()
)


def search_news(store: MarketStore, inquiry: Inquiry, query: Query) -> NewsSearch:
    """With a topic, only the headlines that hold all its words, or others for the same thing."""
    ticker, exchange = query.ticker, exchange_of(query.ticker)

    def found(*headlines: Headline, note: str = "", latest: date | None = None) -> NewsSearch:
        scope = query.model_dump()
        return NewsSearch(as_of=inquiry.today, note=note, headlines=headlines, latest=latest, **scope)

    stored = any((series.ticker, series.kind) == (ticker, Kind.NEWS) for series in store.catalogue())
    if not stored or (rows := store.rows(ticker, Kind.NEWS, inquiry.at)).empty:
        return found(note="None had been stored by then; `local-agents data import` adds news.")
    days = exchange.local_dates(rows["known_at"]).date
    if query.start == EARLIEST:
        query = query.model_copy(update={"start": days[0]})
    rows = rows[(days >= query.start) & (days <= query.end)]
    if days[-1] < query.start:
        return found(note=f"The latest is from {days[-1]}.", latest=days[-1])
    if rows.empty:
        return found(note=f"The earliest is from {days[0]}." * (days[0] > query.end))
    if query.topic:
        rows = _on_topic(rows, Topic(query.topic), Identity(ticker, {ticker: inquiry.names[ticker]}))
    # The ranking favours the newest, so a long period is ranked in stretches that take turns.
    span = (query.end - max(query.start, days[0])).days + 1
    stretches = 1 if query.topic else min(math.ceil(span / 7), _MOST_HEADLINES)
    ages = (pd.Timestamp(query.end) - exchange.local_dates(rows["known_at"])).days
    ranked = [_ranked(inquiry, ticker, own) for _, own in rows.groupby(ages * stretches // span)]
    return found(*[each for turn in zip_longest(*ranked) for each in turn if each][:_MOST_HEADLINES])


def _on_topic(rows: pd.DataFrame, topic: Topic, company: Identity) -> pd.DataFrame:
    """Some vendors file under a ticker whatever mentions it in passing, such as a rival's layoffs."""
    matching = rows["text"].map(topic.is_in).astype(bool)
    named = rows["text"].map(lambda text: company.first_mention(text) is not None).astype(bool)
    unnamed_will_do = not company.names or (named.mean() > _FOCUSED and not (matching & named).any())
    return rows[matching & (named | unnamed_will_do)]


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
