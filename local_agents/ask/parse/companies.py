"""The companies and indices that a question names."""

import re
import tomllib
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from local_agents.ask.parse.words import is_common, uncommon_words

Names = Mapping[str, Sequence[str]]

STAND_INS = ("Acme", "Globex", "Initech")
STAND_IN = f"(?:{'|'.join(STAND_INS)})"

_FILE = tomllib.loads(Path(__file__).with_name("names.toml").read_text(encoding="utf-8"))
USUAL_NAMES: Names = _FILE["companies"]
_ARTICLE = re.compile(r"(?i)\b(?:the|an?) $")


@dataclass(frozen=True)
class Mention:
    """`index`: the question names an index, for which the ticker stands."""

    start: int
    end: int
    ticker: str
    index: bool = False


def market_ticker(stored: Container[str]) -> str:
    """What a beta is measured against when nothing else is named."""
    return _tracker(_FILE["indices"][0]["tickers"], stored)


def find_companies(question: str, names: Names, stored: Container[str]) -> list[Mention]:
    """In the question's order. Where two tickers of `names` share a name, the earlier has it."""
    mentions = []
    for index in _FILE["indices"]:
        for match in re.finditer(rf"(?i)(?<![\w$])(?:{index['words']})(?!\w)(?: index\b)?", question):
            mentions.append(Mention(*match.span(), _tracker(index["tickers"], stored), index=True))
            question = question[: match.start()] + "#" * len(match[0]) + question[match.end() :]
    spellings: dict[str, str] = {}
    for spelling, ticker in _spellings(names):
        if spelling in question.casefold():
            spellings.setdefault(spelling, ticker)
    longest_first = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True))) or "(?!)"
    pattern = (
        rf"(?<![\w&'])(?<!\b\w/)\$?(?P<name>{longest_first})(?:s(?=\b))?(?![\w&]|/[a-z]\b)"
        r"(?:,? (?:inc|corp|corporation)\b\.?)?"
    )
    matches = [
        each for each in re.finditer(pattern, question, re.IGNORECASE) if each["name"].casefold() in spellings
    ]
    written = {*names, *(name for own in names.values() for name in own)}
    # An everyday word is a company only when it is written as one: "$NOW", or "NOW" with no other about.
    matches = [each for each in matches if _is_distinct(each, names, spellings)] or [
        each for each in matches if each["name"] in written and not _opens_a_sentence(each)
    ]
    mentions += [Mention(*each.span(), spellings[each["name"].casefold()]) for each in matches]
    return sorted(mentions, key=lambda each: each.start)


def with_stand_ins(question: str, mentions: Sequence[Mention], start: int, end: int) -> str:
    """A stretch of the question without its names, which say nothing of what is being asked."""
    inside = [each for each in mentions if start <= each.start < end]
    tickers, text = list(dict.fromkeys(each.ticker for each in inside)), question[:end]
    for each in reversed(inside):
        stand_in = STAND_INS[min(tickers.index(each.ticker), len(STAND_INS) - 1)]
        text = text[: each.start] + stand_in + text[each.end :]
    return text[start:]


def near_miss(words: str, names: Names) -> str | None:
    """The ticker that a misspelt word may mean. It is only ever suggested."""
    spellings = dict(_spellings(names))
    close = (get_close_matches(word, spellings, n=1, cutoff=0.8) for word in uncommon_words(words))
    return next((spellings[found[0]] for found in close if found), None)


def _tracker(tickers: Sequence[str], stored: Container[str]) -> str:
    return next((each for each in tickers if each in stored), tickers[-1])


def _is_distinct(match: re.Match[str], names: Names, spellings: Mapping[str, str]) -> bool:
    """A bare symbol in small letters after an article is a word, as in "the tech sell-off"."""
    name, before = match["name"], match.string[: match.start()]
    if match[0].startswith("$"):
        return True
    if len(name) == 1:
        return name.isupper() and name not in "AI" and not re.search(r"(?i)(?:-|class |series )$", before)
    if is_common(name) or re.fullmatch(r"(?i)\d+[dwmy]", name):  # "3M" may be three months
        return False
    is_symbol = name.upper() in names and name.isalpha() and not names[spellings[name.casefold()]]
    is_symbol = is_symbol and all(name.upper() not in each["tickers"] for each in _FILE["indices"])
    return name.isupper() or not (is_symbol and _ARTICLE.search(before))


def _opens_a_sentence(match: re.Match[str]) -> bool:
    """Where "A" and "I" have their capital anyway."""
    return match["name"] == "I" or (match["name"] == "A" and match.start() == 0)


def _spellings(names: Names) -> Iterator[tuple[str, str]]:
    """Tickers, then whole names, then the short forms that only one company has."""
    yield from ((ticker.casefold(), ticker) for ticker in names)
    yield from ((name.casefold(), ticker) for ticker, own in names.items() for name in own if name.strip())
    owners: dict[str, set[str]] = {}
    for ticker, own in names.items():
        for short in _short_forms(ticker, own):
            owners.setdefault(short.casefold().strip(",."), set()).add(ticker)
    yield from ((short, min(own)) for short, own in owners.items() if len(own) == 1 and len(short) > 3)


def _short_forms(ticker: str, names: Sequence[str]) -> Iterable[str]:
    """The usual names are listed with their short forms, so "Johnson" is not taken from them."""
    own = (name for name in names if name.strip() and name not in USUAL_NAMES.get(ticker, ()))
    return (ticker.split(".")[0], *(name.split()[0] for name in own))
