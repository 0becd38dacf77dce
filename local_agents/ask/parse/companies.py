"""The companies that a question names."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from local_agents.ask.parse.words import is_common, uncommon_words

Names = Mapping[str, Sequence[str]]

STAND_INS = ("Acme", "Globex", "Initech")
STAND_IN = f"(?:{'|'.join(STAND_INS)})"
_JOIN = r"(?:, | (?i:and|or|vs\.?|versus|than|against|with|to|beat|beaten|outperform(?:ed)?) (?:the )?)"
_CAPITALISED = r"\$?([A-Z][\w-]+)"


@dataclass(frozen=True)
class Named:
    """`plain` is the question with stand-ins for the names, which say nothing of what is being asked.

    `strangers` are unknown names set beside a known one, as in "Apple or Zentrovia?".
    """

    tickers: tuple[str, ...]
    strangers: tuple[str, ...]
    plain: str

    @property
    def unknown_subject(self) -> str | None:
        """As in "Why did Zentrovia fall after Apple's results?", which is not about Apple."""
        found = re.search(rf"(?i:why (?:did|is|has|was|are|does)) (?!{STAND_IN}){_CAPITALISED}", self.plain)
        return found[1] if found and uncommon_words(found[1]) else None


def find_companies(question: str, names: Names) -> Named:
    """`names` holds each ticker's names. Where two tickers share a name, the earlier has it."""
    spellings: dict[str, str] = {}
    for spelling, ticker in _spellings(names):
        if spelling in question.casefold():
            spellings.setdefault(spelling, ticker)
    longest_first = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True))) or "(?!)"
    pattern = rf"(?<![\w&'-])(?<!\b\w/)\$?(?P<name>{longest_first})(?=s?(?![\w&]|/[a-z]\b))"
    matches = list(re.finditer(pattern, question, re.IGNORECASE))
    # An everyday word is a company only when it is written as one: "$NOW", or "NOW" with no other about.
    matches = [each for each in matches if each[0].startswith("$") or _is_distinct(each["name"])] or [
        each for each in matches if each["name"] in {*names, *sum(map(tuple, names.values()), ())}
    ]
    tickers = tuple(dict.fromkeys(spellings[each["name"].casefold()] for each in matches))
    plain = question
    for each in reversed(matches):
        position = min(tickers.index(spellings[each["name"].casefold()]), len(STAND_INS) - 1)
        plain = plain[: each.start()] + STAND_INS[position] + plain[each.end() :]
    beside = re.findall(rf"{STAND_IN}(?:'s)?{_JOIN}{_CAPITALISED}", plain)
    beside += re.findall(rf"{_CAPITALISED}(?:'s)?{_JOIN}{STAND_IN}", plain)
    beside += re.findall(rf" {_CAPITALISED}'s", plain)
    strangers = (name for name in beside if name not in STAND_INS and uncommon_words(name))
    return Named(tickers, tuple(dict.fromkeys(strangers)), plain)


def near_miss(question: str, names: Names) -> str | None:
    """The ticker that a misspelt word may mean. It is only ever suggested."""
    spellings = dict(_spellings(names))
    close = (get_close_matches(word, spellings, n=1, cutoff=0.75) for word in uncommon_words(question))
    return next((spellings[found[0]] for found in close if found), None)


def _is_distinct(name: str) -> bool:
    return len(name) > 1 and not is_common(name)


def _spellings(names: Names) -> Iterator[tuple[str, str]]:
    """Tickers, then whole names, then the short forms that only one company has."""
    yield from ((ticker.casefold(), ticker) for ticker in names)
    yield from ((name.casefold(), ticker) for ticker, own in names.items() for name in own if name.strip())
    owners: dict[str, set[str]] = {}
    for ticker, own in names.items():
        for short in (ticker.split(".")[0], *(name.split()[0] for name in own if name.strip())):
            owners.setdefault(short.casefold().strip(",."), set()).add(ticker)
    yield from ((short, min(own)) for short, own in owners.items() if len(own) == 1 and len(short) > 3)
