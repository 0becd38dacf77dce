"""Other people's text as evidence: the last days' headlines or posts as plain lines, ranked and told once."""

import html
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from local_agents.evidence.facts import Evidence, Figures, Source, facts_of
from local_agents.evidence.texts.identity import Identity
from local_agents.evidence.texts.mood import mood
from local_agents.market.kinds import Kind
from local_agents.market.view import MarketView

REMEMBERED = 1 << 14  # windows overlap, so most texts have been seen before

MOST_READ = 500
MOST_FACTS = 20
_RECENCY_POINTS = 1.5  # lost over the window: more than a business word earns, less than the company's name
_EVER = pd.Timestamp("1700-01-01", tz="UTC")
_LONGEST_READ = 1000
_SAME_STORY = 0.7
_MARKUP = re.compile(r"</?(?:a|b|br|div|em|font|i|img|p|span|strong)\b[^<>]*>", re.IGNORECASE)
_WORD = re.compile(r"\w+")
_FILLER = re.compile(r"a|an|and|are|as|at|by|for|from|in|is|it|its|of|on|s|the|to|with|company")
ABOUT_THE_BUSINESS = re.compile(
    r"\b(stocks?|shares?|earnings|revenues?|sales|profits?|loss(es)?|forecasts?|guidance|outlook|analysts?"
    r"|investors?|dividends?|buybacks?|lawsuits?|antitrust|regulators?|layoffs?|results|market)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Quote:
    """`text` is what a model sees."""

    text: str
    relevance: float
    words: frozenset[str]
    mood: int

    @classmethod
    def of(cls, line: str, identity: Identity, *, mask: bool, longest: int) -> "Quote":
        masked = identity.mask(line)
        words = _WORD.findall(masked.casefold())
        return cls(
            text=shortened(masked if mask else line, longest),
            relevance=2 * identity.is_named_in(line) + bool(ABOUT_THE_BUSINESS.search(line)),
            words=frozenset(word.removesuffix("s") for word in words if not _FILLER.fullmatch(word)),
            mood=mood(line),
        )

    def retells(self, other: "Quote") -> bool:
        """Most words are shared, and so is the mood. One swapped word may be "approves" for "rejects"."""
        shared = len(self.words & other.words)
        swapped = len(self.words) == len(other.words) == shared + 1
        alike = shared >= _SAME_STORY * (len(self.words) + len(other.words) - shared)
        return (alike and not swapped and self.mood == other.mood) or self.text == other.text


def plain(text: str) -> str:
    """One line with no markup or control character, so that it cannot pose as more of a prompt or screen."""
    text = _MARKUP.sub(" ", html.unescape(text[:_LONGEST_READ]))
    if not text.isprintable():
        text = "".join(c if c.isprintable() else " " * (unicodedata.category(c) != "Cf") for c in text)
    return " ".join(text.split())


def shortened(text: str, longest: int) -> str:
    if len(text) <= longest:
        return text
    whole_words = text[:longest].rpartition(" ")[0]
    return (whole_words if len(whole_words) > longest / 2 else text[: longest - 1]) + "…"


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
