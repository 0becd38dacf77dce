"""Cuts a question at each comma, stop and "and" that does not lie inside one phrase."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from local_agents.ask.metrics import Metric, Tool
from local_agents.ask.parse.clause import JOINS, MEASURED, metrics_of
from local_agents.ask.parse.terms import Cue, Meaning, Term

HEADS = (*MEASURED, Cue.NEWS, Cue.INSIDERS, Cue.ROLE, Cue.DESK, Cue.EVENT, Cue.BEAT, Cue.LAG)
NOT_UNDERSTOOD = (Cue.UNKNOWN, Cue.FORECAST, Cue.OTHER_SOURCE)
QUALIFIES = re.compile(r"(?:in|on|for|from|at|by|with|without|after|before|net|ex|per|not|\w+ed|\w+ing)\b")
_ASKS = re.compile(
    r"(?:what|how|why|who|whose|when|where|which|is|are|was|were|did|does|do|has|have|will|should|can|could"
    r"|tell|show|give|i|any)\b"
)
_SETS_TERMS = re.compile(r"(?:in|on|by|at|based|measured|judging|risk adjusted|adjusted|relative)\b")


@dataclass
class Piece:
    """The terms between two joins. `joins` are those before it, and `follow_ups` lean on it: "and why?"."""

    joins: list[Term]
    terms: list[Term]
    follow_ups: list["Piece"] = field(default_factory=list)

    @property
    def words(self) -> str:
        return " ".join(each.words for each in self.terms)

    @property
    def asks(self) -> bool:
        return bool(_ASKS.match(self.words))

    @property
    def whole(self) -> list[Term]:
        return [*self.terms, *(term for each in self.follow_ups for term in (*each.joins, *each.terms))]

    @property
    def tool(self) -> Tool | None:
        return next((metrics_of(each)[0].tool for each in self.terms if each.meaning in MEASURED), None)

    def has(self, *meanings: Meaning) -> bool:
        return any(each.meaning in meanings for each in self.terms)

    def after(self, join: Cue) -> bool:
        return any(each.meaning is join for each in self.joins)

    def absorb(self, other: "Piece") -> None:
        self.terms, self.follow_ups = [*self.whole, *other.joins, *other.whole], []


def split(terms: Sequence[Term]) -> list[Piece]:
    pieces = [Piece([], [])]
    for term in terms:
        if term.meaning not in JOINS:
            pieces[-1].terms.append(term)
        elif pieces[-1].terms:
            pieces.append(Piece([term], []))
        else:
            pieces[-1].joins.append(term)
    joined: list[Piece] = []
    for piece in (each for each in pieces if each.terms):
        if joined and not piece.after(Cue.STOP) and _is_one_phrase(joined[-1], piece):
            joined[-1].absorb(piece)
        else:
            joined.append(piece)
    return joined


def _is_one_phrase(first: Piece, second: Piece) -> bool:
    """Whether the join lies inside one request: in a list of companies, say, or before a qualifier."""
    if re.search(r"\bbetween\b(?!.* (?:and|&) )(?! #)", first.words) and not second.asks:
        return True
    if re.match("(?:if|when|suppose) (?!did|was|is|does|do|has)", first.words) and not second.after(Cue.AND):
        return True  # a condition is no question
    if re.match(
        "(?:going|judging) by|(?:from )?(?:top|peak) to|.* first$", second.words
    ) and not second.after(Cue.AND):
        return True
    if first.terms[-1].mention and re.match("(?:the )?@", second.words):
        return not (first.has(*HEADS) and second.has(*HEADS)) or first.has(Metric.CORRELATION)
    if not second.after(Cue.AND) and any(_SETS_TERMS.match(each.words) for each in (first, second)):
        return True
    if first.has(Cue.NEWS) and second.has(Cue.UNKNOWN, Cue.EVENT) and not second.asks:  # more of its topic
        return first.tool is None and second.tool is None and not second.words.startswith("its ")
    # Two figures of a kind may share a qualifier: "iPhone revenue and profit".
    if second.asks or first.tool is None or first.tool is not second.tool:
        return False
    leading = next(at for at, each in enumerate(first.terms) if each.meaning in MEASURED)
    trailing = max(at for at, each in enumerate(second.terms) if each.meaning in MEASURED)
    before, after = first.terms[:leading], second.terms[trailing + 1 :]
    shared = [*before, *after * bool(after and QUALIFIES.match(after[0].words))]
    return any(each.meaning is Cue.UNKNOWN for each in shared)
