"""The headlines or posts of the last few days, and the best of them as facts."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from local_agents.evidence.facts import Evidence, Figures, Source, facts_of
from local_agents.evidence.quotes import Quote
from local_agents.market.kinds import Kind
from local_agents.market.view import MarketView

MOST_READ = 500
MOST_FACTS = 20
_RECENCY_POINTS = 1.5  # lost over the window: more than a business word earns, less than the company's name
_EVER = pd.Timestamp("1700-01-01", tz="UTC")


class TextWindow:
    """`rows` are the newest few hundred of `count`. `note` says when some are unread, or there are none."""

    def __init__(self, view: MarketView, kind: Kind, days: int) -> None:
        read, self._noun = (view.news, "headlines") if kind is Kind.NEWS else (view.posts, "posts")
        rows = read(view.at - pd.Timedelta(days=days))
        self.count, self.note = len(rows), ""
        if self.count > MOST_READ:
            rows = rows.iloc[-MOST_READ:]
            self.note = f"Only the newest {MOST_READ} of {self.count} {self._noun} were read."
        elif not self.count and len(earlier := read(_EVER)):
            age = view.at - earlier["known_at"].iloc[-1]
            self.note = f"No {self._noun} in the last {days} days; the newest is {age.days} days old."
        elif not self.count:
            self.note = f"No {self._noun} are known yet."
        self.rows, self.source = rows, Source.of(kind, rows)
        self._known = rows["known_at"].to_numpy("M8[s]")
        self._ages = (view.at.to_datetime64() - self._known) / np.timedelta64(days, "D")

    def evidence(
        self, prefix: str, quotes: Sequence[Quote | None], figures: Callable[[int], Figures]
    ) -> Evidence:
        """`quotes` has one for each row, or None to pass over it. `figures` is given a row's position."""
        ranked = [(at, quote) for at, quote in enumerate(quotes) if quote]
        ranked.sort(key=lambda each: each[1].relevance - _RECENCY_POINTS * self._ages[each[0]])
        kept: dict[int, Quote] = {}
        while ranked and len(kept) < MOST_FACTS:
            at, quote = ranked.pop()
            if not any(map(quote.retells, kept.values())):
                kept[at] = quote
        findings = (
            (each.text, {**figures(at), "known_at": f"{self._known[at]}Z"}) for at, each in kept.items()
        )
        unusable = f"The recent {self._noun} are all reposts, spam or empty." if quotes and not kept else ""
        return Evidence(
            facts=facts_of(prefix, findings),
            cut=len(ranked) + self.count - len(quotes),
            note=" ".join(filter(None, (self.note, unusable))),
            sources=(self.source,),
        )


@lru_cache(maxsize=8)  # several tools read one view in a row
def text_window(view: MarketView, kind: Kind, days: int) -> TextWindow:
    return TextWindow(view, kind, days)
