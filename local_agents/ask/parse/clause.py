"""One request's terms, which a reader takes one by one. A term that none has taken leaves it unanswered."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from local_agents.ask.metrics import Metric
from local_agents.ask.parse.companies import with_stand_ins
from local_agents.ask.parse.periods import Period
from local_agents.ask.parse.requests import Fault, Unanswered
from local_agents.ask.parse.terms import Cue, Meaning, Term

_GROUPS = {
    Cue.PRICE: (Metric.CLOSE,),
    Cue.RANGE: (Metric.HIGH, Metric.LOW),
    Cue.VALUATION: (Metric.PRICE_TO_EARNINGS, Metric.PRICE_TO_SALES, Metric.PRICE_TO_BOOK),
    Cue.FINANCIALS: (Metric.REVENUE, Metric.NET_INCOME, Metric.EPS),
    Cue.MARGINS: (Metric.NET_MARGIN, Metric.OPERATING_MARGIN, Metric.GROSS_MARGIN),
}
MEASURED: tuple[Meaning, ...] = (*Metric, *_GROUPS)
MOVES = (Cue.UP, Cue.DOWN, Cue.CHANGE, Cue.GROWTH)
UPWARD = (Cue.MOST, Cue.MORE, Cue.BEST, Cue.BETTER)
DEGREES = (*UPWARD, Cue.LEAST, Cue.LESS, Cue.WORST, Cue.WORSE)
JOINS = (Cue.AND, Cue.COMMA, Cue.STOP)
IDLE = (Cue.FILLER, Cue.COMPANY, Cue.PERIOD, *JOINS)


def metrics_of(term: Term) -> tuple[Metric, ...]:
    """Of a term that is one of MEASURED."""
    return (term.meaning,) if isinstance(term.meaning, Metric) else _GROUPS[term.meaning]


class UnreadError(Exception):
    """A reader has found that it cannot answer."""

    def __init__(self, unanswered: Unanswered) -> None:
        self.unanswered = unanswered


@dataclass
class Clause:
    """`lent_tickers` and `lent_periods` come from the rest of the question, for a clause that has none."""

    question: str
    terms: Sequence[Term]
    lent_tickers: tuple[str, ...] = ()
    lent_periods: tuple[Term, ...] = ()
    left: list[Term] = field(init=False)

    def __post_init__(self) -> None:
        self.left = [each for each in self.terms if each.meaning not in IDLE]

    @property
    def text(self) -> str:
        return self.said(self.terms)

    @property
    def plain(self) -> str:
        mentions = [each.mention for each in self.terms if each.mention]
        return with_stand_ins(self.question, mentions, self.terms[0].start, max(t.end for t in self.terms))

    @property
    def words(self) -> str:
        """As the lexicon reads them."""
        return " ".join(each.words for each in self.terms)

    @property
    def tickers(self) -> tuple[str, ...]:
        own = [each.mention.ticker for each in self.terms if each.mention]
        if re.match(r"[^@]*\b(?:its|it)\b[^@]* (?:to|with|against|vs|versus|than) (?:the )?@", self.words):
            own[:0] = self.lent_tickers[:1]  # "and its beta to SPY" names only the other side
        return tuple(dict.fromkeys(own)) or self.lent_tickers

    @property
    def dated(self) -> tuple[Term, ...]:
        return tuple(each for each in self.terms if each.period) or self.lent_periods

    @property
    def periods(self) -> tuple[Period, ...]:
        return tuple(dict.fromkeys(each.period for each in self.dated if each.period))

    def said(self, terms: Sequence[Term]) -> str:
        """The question's own words, from the first of the terms to the last."""
        return self.question[terms[0].start : max(each.end for each in terms)]

    def says(self, pattern: str) -> bool:
        return bool(re.search(rf"(?<!\S)(?:{pattern})(?!\S)", self.words))

    def find(self, *meanings: Meaning) -> list[Term]:
        return [each for each in self.left if each.meaning in meanings]

    def take(self, *meanings: Meaning) -> list[Term]:
        return self.drop(self.find(*meanings))

    def drop(self, terms: Sequence[Term]) -> list[Term]:
        self.left = [each for each in self.left if each not in terms]
        return list(terms)

    def refuse(self, fault: Fault, terms: Sequence[Term]) -> UnreadError:
        runs: list[list[Term]] = []
        for each in terms:
            if runs and each.start - runs[-1][-1].end <= 1:
                runs[-1].append(each)
            else:
                runs.append([each])
        return UnreadError(Unanswered(fault, tuple(dict.fromkeys(map(self.said, runs)))))

    def finish(self) -> None:
        """Raises UnreadError unless every term has been accounted for."""
        if unknown := self.find(Cue.UNKNOWN):
            raise self.refuse(Fault.UNKNOWN_WORDS, unknown)
        if self.left:
            raise self.refuse(Fault.COMBINATION, self.left)
