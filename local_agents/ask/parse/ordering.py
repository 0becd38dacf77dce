"""Which end of a ranking a clause asks for, and how many places."""

import re

from local_agents.ask.metrics import Metric
from local_agents.ask.parse.clause import DEGREES, UPWARD, Clause
from local_agents.ask.parse.periods import COUNTS
from local_agents.ask.parse.requests import Fault, Ordering
from local_agents.ask.parse.terms import Cue, Term

_USUAL_COUNT = 5
_OF_MERIT = (Cue.BEST, Cue.BETTER, Cue.WORST, Cue.WORSE)


def read_ordering(clause: Clause, metric: Metric, *, opposite: bool) -> Ordering:
    """`opposite`: the clause's word is for little of the metric, as "cheap" and "fell" are."""
    degrees, counts, ranks = clause.take(*DEGREES), clause.take(Cue.COUNT), clause.take(Cue.RANK)
    # In "the top five losers" and "the top five by volatility", "top" only says to begin at the front.
    telling = [each for each in degrees if each.words != "top"] or degrees
    # In "the biggest losers" the noun has the direction, and the adjective agrees with it.
    nouns = [
        each
        for each in telling
        if each.words.endswith(("ers", "er", "ards")) and each.meaning in (Cue.BEST, Cue.WORST)
    ]
    ends = list(dict.fromkeys(_lowest_first(each, metric, opposite) for each in nouns or telling))
    numbers = {COUNTS.get(each.words) or int(each.words) for each in counts}
    if len(numbers) > 1 or 0 in numbers:
        raise clause.refuse(Fault.COMBINATION, counts)
    both_ends = (len(ends) > 1 and not ranks) or {"top", "bottom"} <= {each.words for each in degrees}
    opposite = opposite or (not degrees and clause.says("least"))  # as in "moves least with"
    superlative = degrees or re.search(r"(?:est|most|least)\b", clause.words)
    count = numbers.pop() if numbers else _USUAL_COUNT if superlative and not ranks else None
    if not ends and any(each.words.endswith("best to worst") for each in ranks):
        ends = [metric.definition.low_is_good]
    return Ordering(ends[0] if ends else opposite, count, both_ends)


def _lowest_first(degree: Term, metric: Metric, opposite: bool) -> bool:
    upward = degree.meaning in UPWARD
    if degree.meaning in _OF_MERIT and degree.words not in ("top", "bottom"):
        return upward == metric.definition.low_is_good
    return upward == opposite
