"""Recent headlines as facts, the most relevant first."""

from functools import lru_cache
from typing import Literal

from local_agents.evidence.facts import Evidence
from local_agents.evidence.options import EvidenceOptions
from local_agents.evidence.texts.identity import Identity
from local_agents.evidence.texts.quotes import REMEMBERED, Quote, plain, text_window
from local_agents.market.kinds import Kind
from local_agents.market.view import MarketView

LONGEST_HEADLINE = 200
_LOOK_BACK_DAYS = {"recent": 0, "month": 30, "quarter": 91}


def headlines(
    view: MarketView, options: EvidenceOptions, look_back: Literal["recent", "month", "quarter"] = "recent"
) -> Evidence:
    """News headlines about the company, the most relevant first."""
    window = text_window(view, Kind.NEWS, max(options.news_days, _LOOK_BACK_DAYS[look_back]))
    identity = Identity.of(view, options)
    texts, publishers = window.rows["text"].tolist(), window.rows["publisher"].tolist()
    quotes = [_quote(*each, identity, options.mask_identity) for each in zip(texts, publishers, strict=True)]
    return window.evidence(
        "N", quotes, lambda at: {"headline": plain(texts[at]), "publisher": plain(publishers[at])}
    )


@lru_cache(maxsize=REMEMBERED)
def _quote(text: str, publisher: str, identity: Identity, mask: bool) -> Quote | None:
    line = plain(text)
    for dash in "-|\u2013\u2014":
        line = line.removesuffix(f" {dash} {plain(publisher)}")
    return Quote.of(line, identity, mask=mask, longest=LONGEST_HEADLINE) if line else None
