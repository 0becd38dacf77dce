"""Other people's text as evidence: one plain line, with what is needed to rank it and tell it once."""

import html
import re
import unicodedata
from dataclasses import dataclass

from local_agents.evidence.identity import Identity
from local_agents.evidence.mood import mood

REMEMBERED = 1 << 14  # windows overlap, so most texts have been seen before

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
