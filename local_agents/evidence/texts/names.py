"""Finds what a company is called from its own headlines."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese

_Phrase = tuple[str, ...]
_LONGEST_NAME = 4
_WORD = re.compile(rf"[{UNSPACED}]|&|[^\W_{UNSPACED}]+(?:[-.&][^\W_]+)*(?:'s\b)?|[^\w\s]")
_CHARACTER = re.compile(f"[{UNSPACED}]")
_NO_NAME = re.compile(
    r"a|an|the|and|&|of|to|in|on|for|with|at|by|as|is|are|it|its|this|these|that|why|what|how|here|will|can|new"
    r"|from|after|should|you|buy|sell|stocks?|shares?|markets?|earnings|dividends?|sales|profits?|results|news"
    r"|revenues?|analysts?|investors?|company|today|top|best|big|dow|nasdaq|wall|street|us|usd|fed|ecb|china|oil|gold|u\.s|q[1-4]|\d+",
    re.IGNORECASE,
)
_USUAL_SHARE, _SPELT_SHARE = 0.35, 0.05  # of the headlines, for any phrase and for one that spells the ticker
_TOGETHER = 0.7  # the share of a phrase's uses in which a word must come with it to be part of it


def names_in(headlines: Sequence[str], symbol: str) -> tuple[str, ...]:
    """The words before its symbol, as in "Acme (NYSE:ACM)", or else those that its headlines repeat."""
    read = [_read(text, symbol) for text in dict.fromkeys(headlines)]
    counts, tagged, lower_case = Counter[_Phrase](), Counter[_Phrase](), Counter[str]()
    for phrases, before_symbol, words in read:
        counts.update(phrases)
        tagged.update(before_symbol)
        lower_case.update(words)

    proper = {
        phrase: count
        for phrase, count in counts.items()
        if count > 1 and (len(phrase) > 1 or lower_case[phrase[0].lower()] < count / 10)
    }
    full = _grown(tagged, 1)
    # Many words spell a symbol, so one must agree with the full name, or be far more usual than it.
    spelt = {
        phrase: count
        for phrase, count in proper.items()
        if _spells(phrase, symbol) and (not full or _holds(full, phrase) or count > 2 * counts[full])
    }
    found = [full, _grown(spelt, max(len(read) * _SPELT_SHARE, 2 if full else 3))]
    if len(symbol) > 2:
        found += [each[:1] for each in found if _spells(each[:1], symbol) and each[:1] in proper]
    if not any(found) and sum(symbol in text for text in headlines) < len(read) * _USUAL_SHARE / 2:
        found = [_grown(proper, max(len(read) * _USUAL_SHARE, 2))]
    joined = (("" if _CHARACTER.match(each[0]) else " ").join(each) for each in found if each)
    return tuple(dict.fromkeys(joined))


def _grown(counts: Mapping[_Phrase, int], least: float) -> _Phrase:
    """The commonest phrase, with the words that nearly always come with it."""
    if not counts:
        return ()
    most = max(counts.values())
    core = min(each for each, count in counts.items() if count == most)
    whole = [each for each, count in counts.items() if count >= _TOGETHER * most and _holds(each, core)]
    return max(whole, key=lambda each: (len(each), counts[each], each)) if most >= least else ()


def _holds(phrase: _Phrase, part: _Phrase) -> bool:
    return any(phrase[at : at + len(part)] == part for at in range(len(phrase)))


def _spells(phrase: _Phrase, symbol: str) -> bool:
    """As VZ does Verizon: its letters come in order, from the first."""
    return len(symbol) > 1 and bool(re.match(".*".join(map(re.escape, symbol)), "".join(phrase), re.I))


@lru_cache(maxsize=1 << 14)
def _read(text: str, symbol: str) -> tuple[frozenset[_Phrase], frozenset[_Phrase], frozenset[str]]:
    """Its phrases that could be names, those that end at the symbol, and its words in lower case."""
    text = text.replace("\u2019", "'")
    words = _WORD.findall(text.partition(" - ")[0])  # a publisher's name often follows
    bare = [word.removesuffix("'s") for word in words]
    phrases = (each for end in range(len(bare)) for each in _ending(bare[: end + 1]) if symbol not in each)
    tags = re.finditer(rf"[(\uff08] ?(?:\w+ ?: ?)?{re.escape(symbol)}(?:\.\w+)? ?[)\uff09]", text)
    tagged = (each for tag in tags for each in _ending(_WORD.findall(_unincorporated(text[: tag.start()]))))
    return frozenset(phrases), frozenset(tagged), frozenset(word for word in words if word.islower())


def _unincorporated(text: str) -> str:
    return re.sub(
        r"(?:,? (?:& )?(?:Inc|Corp|Corporation|Co|Company|Companies|Ltd|plc|Group)\b\.?)* *$", "", text
    )


def _ending(words: Sequence[str]) -> list[_Phrase]:
    """The runs of capitalised words, or of characters, with which `words` end."""
    if not words or _NO_NAME.fullmatch(words[-1]):
        return []
    unspaced, phrases = bool(_CHARACTER.match(words[-1])), []
    for length, word in enumerate(reversed(words[-_LONGEST_NAME * (1 + unspaced) :]), start=1):
        if word in ("&", "of"):
            continue
        if bool(_CHARACTER.match(word)) != unspaced or _NO_NAME.fullmatch(word):
            break
        if not (
            unspaced or word != word.lower() or "\uac00" <= word[0] <= "\ud7a3"
        ):  # Korean has no capitals
            break
        if length > unspaced:
            phrases.append(tuple(words[-length:]))
    return phrases
