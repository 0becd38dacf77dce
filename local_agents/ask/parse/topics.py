"""The words of a clause that headlines are searched for, and whether a headline has them."""

import re
from collections.abc import Sequence

from local_agents.ask.parse.clause import MEASURED
from local_agents.ask.parse.terms import Cue, Term
from local_agents.ask.parse.words import is_vague

_TOPICAL = (
    *MEASURED,
    *(Cue.UNKNOWN, Cue.EVENT, Cue.FORECAST, Cue.OTHER_SOURCE, Cue.DECISION, Cue.GROWTH, Cue.BUY, Cue.SELL),
)
_MOST_WORDS = 6
_OR = " or "
_ENDING = re.compile(r"(?<=\w{4})(?:ations?|ing|ed|es|s|e)$|(?<=\w{3})s$")
# Each pattern is the ways to say one thing. A topic that has any of them finds them all.
_SAME = (
    r"su(?:e|es|ed|ing)|(?:law)?suits?|litigation|legal(?: action| battles?| cases?)?|class.action",
    r"lay.?offs?|la(?:y|ys|id|ying)(?: \w+)? off(?: staff| workers| employees| people)?"
    r"|job cuts?|(?:cut|slash|ax)\w*(?: \S+){0,3} (?:jobs|staff|workers|roles)",
    r"acqui[rs]\w+|takeovers?|buyouts?|mergers?",
    r"launch\w*|unveil\w*|releas\w+|introduc\w+|debut\w*|rolls? out",
    r"antitrust(?: cases?)?|monopol\w+|anti.?competitive",
    r"doj|department (?:of )?justice|justice (?:department|dept)",
    r"regulat\w+|watchdogs?|ftc",
    r"br(?:eak|oken|eaking)[ -]?ups?|split(?:ting)? up|divest\w*",
    r"rul(?:ing|ed|es)|verdict|judge",
    r"probes?|investigat\w+",
    r"fine[ds]?|penalt\w+",
    r"partner\w*|teams? up|collaborat\w+",
    r"earnings(?: call)?|results",
    r"revenues?|sales",
    r"ai|a\.i|artificial intelligence|openai|genai",
    r"ceo|chief executive",
    r"eu|europe\w*",
    r"chin(?:a|ese)",
    r"(?:buy|buying|bought).?backs?|repurchas\w+",
    r"(?:stock|shares?).split|split(?:s|ting)? (?:its )?(?:stock|shares)",
    r"resign\w*|step\w* down|quits?",
    r"drop\w*|cancel\w*|abandon\w*|scrap\w*",
    r"rais(?:e|es|ed|ing)|hik(?:e|es|ed|ing)|increas\w+|boost\w*",
    r"buy|buys|bought|buying",
    r"sell|sells|sold|selling",
    r"lose|loses|lost|losing",
    r"win|wins|won",
)


class Topic:
    """A headline is on it if it has every word, or another for the same thing, of one of its alternatives."""

    def __init__(self, topic: str) -> None:
        self._alternatives = [_patterns(words) for words in topic.split(_OR)]

    def is_in(self, headline: str) -> bool:
        return any(all(each.search(headline) for each in patterns) for patterns in self._alternatives)


def _patterns(words: str) -> list[re.Pattern[str]]:
    patterns = []
    for same in _SAME:
        words, found = re.subn(rf"\b(?:{same})\b", "", words)
        patterns += [rf"(?:{same})\b"] * bool(found)
    stems = (re.escape(_ENDING.sub("", word)) for word in words.split())
    patterns += [stem + r"s?\b" * (len(stem) < 4) for stem in stems]
    return [re.compile(rf"(?i)\b{each}") for each in patterns]


def topic_of(terms: Sequence[Term]) -> str:
    """In small letters, with "or" between alternatives. "" if the terms ask for news of any kind."""
    topics: list[list[str]] = [[]]
    for each in terms:
        if each.meaning in (Cue.AND, Cue.COMMA) or each.words == "or":
            topics.append([])
        elif each.meaning in _TOPICAL:
            topics[-1] += [
                word for word in each.words.split() if each.meaning is Cue.EVENT or not is_vague(word)
            ]
    return _OR.join(" ".join(list(dict.fromkeys(words))[:_MOST_WORDS]) for words in topics if words)
