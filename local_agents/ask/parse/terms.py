"""A question as a row of terms: each phrase with its meaning in `lexicon.toml`, and each unknown word."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from functools import cache
from pathlib import Path
from typing import Any

from local_agents.ask.metrics import Metric
from local_agents.ask.parse.companies import Mention
from local_agents.ask.parse.periods import Dated, Period
from local_agents.ask.parse.premise import DOWN, UP
from local_agents.ask.parse.words import is_common


class Cue(StrEnum):
    """The lexicon says which words each stands for, but for the first three."""

    COMPANY = auto()
    PERIOD = auto()
    UNKNOWN = auto()

    INSIDERS = auto()
    ROLE = auto()
    DESK = auto()
    DECISION = auto()
    NEWS = auto()
    HAPPENING = auto()
    EVENT = auto()
    WHY = auto()
    EVENT_TIME = auto()
    CAUSE = auto()
    REACTION = auto()
    EFFECT = auto()
    FORECAST = auto()
    OTHER_SOURCE = auto()
    PRICE = auto()
    RANGE = auto()
    VALUATION = auto()
    FINANCIALS = auto()
    MARGINS = auto()
    COMPARE = auto()
    BEAT = auto()
    LAG = auto()
    PACE = auto()
    RANK = auto()
    MOST = auto()
    LEAST = auto()
    MORE = auto()
    LESS = auto()
    BEST = auto()
    WORST = auto()
    BETTER = auto()
    WORSE = auto()
    UNIVERSE = auto()
    MEMBERS = auto()
    WHICH = auto()
    WHO = auto()
    WHEN = auto()
    HOW_MANY = auto()
    DAY = auto()
    AVERAGE = auto()
    TOTAL = auto()
    ANNUAL = auto()
    QUARTERLY = auto()
    ON_THE_YEAR = auto()
    GROWTH = auto()
    CHANGE = auto()
    UP = auto()
    DOWN = auto()
    STOCK = auto()
    BUSINESS = auto()
    PER_SHARE = auto()
    IN_DOLLARS = auto()
    WITH_DIVIDENDS = auto()
    HOLDING = auto()
    JUDGEMENT = auto()
    THRESHOLD = auto()
    RISK_FREE = auto()
    PERCENT = auto()
    MONEY = auto()
    COUNT = auto()
    BUY = auto()
    SELL = auto()
    HOLD = auto()
    INSTEAD = auto()
    DENIAL = auto()
    LATEST = auto()
    AND = auto()
    COMMA = auto()
    STOP = auto()
    FILLER = auto()


Meaning = Cue | Metric


@dataclass(frozen=True)
class Term:
    """`start` and `end` are places in the question. `opposite`: the words mean little of the metric."""

    meaning: Meaning
    words: str
    start: int
    end: int
    opposite: bool = False
    mention: Mention | None = None
    period: Period | None = None


@dataclass(frozen=True)
class _Phrase:
    meaning: Meaning
    opposite: bool
    before: re.Pattern[str] | None
    pattern: re.Pattern[str]


_WORD = re.compile(
    r"\$?\d(?:[\d,.]*\d)?(?:%|\w*)|[^\W\d_]\w*(?:[/&']\w+)*|[?.!;,:&%]|[^\w\s\"'()/\u201c\u201d\u2013\u2014-]"
)
_SPELT_OUT = {
    "whats": "what is",
    "hows": "how is",
    "whos": "who is",
    "wat": "what",
    "wht": "what",
    "whts": "what is",
    "wats": "what is",
    "teh": "the",
    "hw": "how",
    "im": "i am",
    "ive": "i have",
    "wheres": "where is",
    "whys": "why is",
    "thats": "that is",
    "let's": "let us",
    "b/w": "between",
    "btwn": "between",
    "abt": "about",
    "w": "with",
    "r": "are",
    "won't": "will not",
    "can't": "can not",
}
_CONTRACTIONS = {"n't": " not", "'re": " are", "'ve": " have", "'d": " had", "'ll": " will", "'m": " am"}
_IS = re.compile(r"(what|how|who|where|why|when|it|that|there)'s")
_IMPLIED = {r"aths?\b": "high", r"(?:all.time )?record clos": "highest"}  # a period and a figure in one
_DASH = re.compile(r"(?<= )-(?=[ -])|\u2014|(?<= )\u2013(?= )")
_SHORTEST_MENDED, _LONG_WORD = 5, 8


def read_terms(question: str, mentions: Sequence[Mention], periods: Sequence[Dated]) -> list[Term]:
    words = list(_words(question, mentions, periods))
    terms = _matched(words)
    unknown = {each.start for each in terms if each.meaning is Cue.UNKNOWN}
    # A capital may mark a name, which is never respelt.
    mendable = {start for start in unknown if question[start].islower() or not start}
    mended = [replace(each, words=_mended(each.words)) if each.start in mendable else each for each in words]
    return _excused(terms if mended == words else _matched(mended))


def _excused(terms: list[Term]) -> list[Term]:
    """Unknown words become filler where the lexicon calls them harmless to what is asked."""
    meanings = {each.meaning for each in terms}
    harmless = [pattern for names, pattern in _harmless() if meanings.intersection(names)]
    text, excused, offset = " ".join(each.words for each in terms), [], 0
    spans = [match.span() for pattern in harmless for match in pattern.finditer(text)]
    for term in terms:
        idle = term.meaning is Cue.UNKNOWN and any(start <= offset < end for start, end in spans)
        excused.append(replace(term, meaning=Cue.FILLER) if idle else term)
        offset += len(term.words) + 1
    return excused


def _words(question: str, mentions: Sequence[Mention], periods: Sequence[Dated]) -> Iterator[Term]:
    marks = [Term(Cue.COMPANY, "@", each.start, each.end, mention=each) for each in mentions]
    marks += [Term(Cue.PERIOD, "#", each.start, each.end, period=each.period) for each in periods]
    at, question = 0, _DASH.sub(",", question).replace("i.e.", ",   ")
    for mark in [*sorted(marks, key=lambda each: each.start), None]:
        for match in _WORD.finditer(question, at, mark.start if mark else len(question)):
            possessive = match[0].lower() == "s" and question[: match.start()].endswith("'")
            if not (possessive or (match[0] == "." and question[: match.start()].lower().endswith(" vs"))):
                yield from (Term(Cue.UNKNOWN, each, *match.span()) for each in _spelt_out(match[0].lower()))
        if mark:
            at = max(at, mark.end)
            yield mark
            for pattern, word in _IMPLIED.items():
                if mark.period and re.match(pattern, question[mark.start :], re.IGNORECASE):
                    yield Term(Cue.UNKNOWN, word, mark.start, mark.end)


def _spelt_out(word: str) -> list[str]:
    word = _IS.sub(r"\1 is", _SPELT_OUT.get(word, word)).removesuffix("'s")
    word = re.sub(r"^(did|is|has|was|does)nt$", r"\1 not", word)
    for short, full in _CONTRACTIONS.items():
        word = word.replace(short, full)
    return word.replace("@", "at").replace("#", "number").split()


def _matched(words: Sequence[Term]) -> list[Term]:
    text, terms, at = " ".join(each.words for each in words), list[Term](), 0
    while at < len(words):
        offset = sum(len(each.words) + 1 for each in words[:at])
        matches = (
            (match[0], phrase)
            for phrase in _lexicon()
            if (match := phrase.pattern.match(text, offset))
            and (phrase.before is None or phrase.before.search(text[:offset]))
        )
        said, phrase = max(matches, key=lambda each: len(each[0]), default=(words[at].words, None))
        spanned = words[at : at + len(said.split())]
        if phrase:
            terms.append(Term(phrase.meaning, said, spanned[0].start, spanned[-1].end, phrase.opposite))
        # A phrase may run across a company or a period, which count all the same.
        terms += [each for each in spanned if not phrase or each.meaning is not Cue.UNKNOWN]
        at += len(spanned)
    return terms


@cache
def _file() -> dict[str, dict[str, Any]]:
    return tomllib.loads(Path(__file__).with_name("lexicon.toml").read_text(encoding="utf-8"))


@cache
def _harmless() -> list[tuple[list[str], re.Pattern[str]]]:
    entries = ((names.split(), words.replace("\n", "")) for names, words in _file()["harmless"].items())
    return [(names, re.compile(rf"(?<!\S)(?:{words})(?!\S)")) for names, words in entries]


@cache
def _lexicon() -> list[_Phrase]:
    shorthand = {**_file()["shorthand"], "up": UP, "down": DOWN}
    phrases = []
    meanings: dict[str, Meaning] = {each.value: each for each in Metric}
    meanings |= {each.value: each for each in Cue}
    for table in ("opposites", "metrics", "cues"):
        for name, entries in _file()[table].items():
            for entry in entries:
                entry = re.sub(r"\{([a-z]+)\}", lambda each: f"(?:{shorthand[each[1]]})", entry)
                for context, _, words in (each.rpartition(" << ") for each in _alternatives(entry)):
                    before = re.compile(rf"(?<!\S)(?:{context}) $") if context else None
                    pattern = re.compile(rf"(?:{words})(?!\S)")
                    phrases.append(_Phrase(meanings[name], table == "opposites", before, pattern))
    return phrases


def _alternatives(pattern: str) -> Iterator[str]:
    """A regular expression takes the first alternative that fits, so longer ones are tried apart."""
    depth, start, single = 0, 0, []
    for at, letter in enumerate(pattern + "|"):
        depth += (letter == "(") - (letter == ")")
        if letter == "|" and not depth:
            choice, start = pattern[start:at], at + 1
            if " " in choice:
                yield choice
            else:
                single.append(choice)
    yield from ["|".join(single)] * bool(single)


def _mended(word: str) -> str:
    """A known word with two letters swapped, or one dropped or doubled; if long, with one wrong."""
    if len(word) < _SHORTEST_MENDED or is_common(word):
        return word
    for known in _file()["spelling"]["words"]:
        places = range(1, len(known) - 1)
        slips = {known[:at] + known[at + 1] + known[at] + known[at + 2 :] for at in places}
        slips |= {known[:at] + known[at] * times + known[at + 1 :] for at in places for times in (0, 2)}
        if word in slips or (len(known) >= _LONG_WORD and _differs_in_one_letter(word, known)):
            return str(known)
    return word


def _differs_in_one_letter(word: str, known: str) -> bool:
    """Not the first or the last, where one letter often makes another word."""
    wrong = [at for at, pair in enumerate(zip(word, known, strict=False)) if pair[0] != pair[1]]
    return len(word) == len(known) and len(wrong) == 1 and 0 < wrong[0] < len(known) - 1
