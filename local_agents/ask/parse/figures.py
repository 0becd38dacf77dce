"""Reads a clause that asks for a figure. It is answered only if every one of its terms finds a use."""

import re
from collections.abc import Sequence
from dataclasses import replace

from local_agents.ask.metrics import GROWTH_OF, Metric, Tool
from local_agents.ask.parse.clause import DEGREES, MEASURED, MOVES, Clause, metrics_of
from local_agents.ask.parse.explaining import read_explaining, with_claim
from local_agents.ask.parse.naming import named_metrics, without_adjectives
from local_agents.ask.parse.ordering import read_ordering
from local_agents.ask.parse.qualifiers import FOR_TOOL
from local_agents.ask.parse.requests import Fault, FigureRequest
from local_agents.ask.parse.terms import Cue, Term

_COMPARING = (Cue.COMPARE, Cue.BEAT, Cue.LAG)
_JUDGEMENT = "Whether that is high or low is a judgement that the stored data does not make."


def read_figure(clause: Clause) -> FigureRequest:
    explaining, clause = read_explaining(clause)
    if unknown := clause.find(Cue.UNKNOWN):
        raise clause.refuse(Fault.UNKNOWN_WORDS, unknown)
    named = without_adjectives(clause, clause.take(*MEASURED))
    ranked = _is_ranking(clause, named)
    several = ranked or len(clause.tickers) > 1
    pace = not several and _sets_price_against_growth(clause, named)
    metrics = named_metrics(clause, [each for each in named if not pace or _is_filed(each)], several)
    request = FigureRequest(clause.tickers, clause.periods, metrics, ranked=ranked, pace=pace)
    request = FOR_TOOL[metrics[0].tool](clause, request, named)
    if request.metrics[0].tool is not Tool.FINANCIAL_GROWTH and any(each.fiscal for each in request.periods):
        raise clause.refuse(Fault.PERIOD, clause.dated)
    request = _with_ordering(clause, request, named) if several else _alone(clause, request)
    request = with_claim(clause, request, explaining)
    if clause.take(Cue.JUDGEMENT) or (not several and _is_a_verdict(named)):
        request = replace(request, caveat=_JUDGEMENT)
    clause.take(Cue.STOCK, Cue.BUSINESS, Cue.NEWS)
    clause.finish()
    return request


def _is_ranking(clause: Clause, named: Sequence[Term]) -> bool:
    members = clause.find(Cue.MEMBERS)
    which = clause.find(Cue.WHICH, Cue.WHO, Cue.RANK) or members
    superlative = clause.find(*DEGREES) or any(re.search(r"(?:est|most|least)\b", t.words) for t in named)
    paired = any(each.meaning in (Metric.BETA, Metric.CORRELATION) for each in named)
    indices = [each for each in clause.terms if each.mention and each.mention.index]
    picks_one = which or clause.says(r"(?:stock|company|performers?) (?:in|of) the @|@ stock")
    if members and len(clause.tickers) == 1 and clause.find(Cue.BEAT, Cue.LAG):  # "Which stocks beat SPY?"
        clause.take(Cue.UNIVERSE)
        return not clause.says("(?:in|of) the @")
    if indices and not paired and (members or (len(clause.tickers) == 1 and superlative and picks_one)):
        raise clause.refuse(Fault.MEMBERSHIP, indices)
    if clause.take(Cue.UNIVERSE):
        return True
    if len(clause.tickers) == 1:
        picks = which or clause.says("what|the (?:stock|ticker|name|company|one)")
        return bool(paired and picks and superlative) or bool(clause.find(Cue.RANK))
    its = clause.says("its|it") and not which
    return not clause.tickers and not its and bool(superlative or clause.find(Cue.RANK) or members)


def _is_filed(term: Term) -> bool:
    return metrics_of(term)[0].tool is Tool.FINANCIAL_GROWTH


def _sets_price_against_growth(clause: Clause, named: Sequence[Term]) -> bool:
    priced = clause.find(Cue.STOCK) or [each for each in named if each.meaning in (Cue.PRICE, Metric.RETURN)]
    flows = [each for each in named if each.meaning in GROWTH_OF]
    others = [
        each
        for each in named
        if each not in flows and each not in priced and each.meaning not in (Cue.PRICE, Metric.RETURN)
    ]
    linked = clause.find(Cue.PACE, *_COMPARING)
    if not flows or others or not linked or not (priced or clause.find(Cue.PACE)):
        return False
    clause.take(Cue.PACE, Cue.MORE, Cue.LESS, *_COMPARING, *MOVES)
    return True


def _with_ordering(clause: Clause, request: FigureRequest, named: Sequence[Term]) -> FigureRequest:
    metric = request.metrics[0]
    moves = clause.take(*MOVES) if _measures_a_move(request) else []
    falling = [each for each in moves if each.meaning is Cue.DOWN]
    if (
        request.ranked
        and moves
        and {each.meaning for each in moves} == {Cue.CHANGE}
        and not clause.find(Cue.BEST, Cue.WORST, Cue.RANK)
    ):
        raise clause.refuse(Fault.COMBINATION, moves)  # the biggest move may be either way
    opposite = any(each.opposite for each in named) or metric is Metric.WORST_DAY
    opposite = opposite or (
        bool(falling) and len(falling) == len(moves) and bool(request.ranked or clause.find(*DEGREES))
    )
    degrees = clause.find(*DEGREES)
    ordering = read_ordering(clause, metric, opposite=opposite)
    placed = clause.says(r"rank\w*") or degrees or clause.find(*_COMPARING)
    if request.ranked and request.tickers and not placed:
        raise clause.refuse(Fault.NO_SUBJECT, [])
    # "Which stocks are up?" and "Which have a beta above 1?" are answered by all of them in order.
    if request.ranked and (clause.take(Cue.THRESHOLD) or moves) and not degrees:
        ordering = replace(ordering, count=None)
    compares = (
        bool(degrees or clause.find(Cue.WHICH, Cue.WHO, Cue.PACE, *_COMPARING))
        or metric is Metric.CORRELATION
    )
    if not request.ranked:
        clause.take(*_COMPARING, *[Cue.PACE] * (metric is Metric.RETURN))
    elif request.tickers:
        clause.take(*_COMPARING)
    else:
        clause.drop([each for each in clause.find(Cue.COMPARE) if re.match("compar|side|stack", each.words)])
    clause.take(Cue.WHICH, Cue.WHO, Cue.MEMBERS)
    if request.ranked and metric in (Metric.HIGH, Metric.LOW):
        raise clause.refuse(Fault.COMBINATION, named)
    if request.ranked and len(request.periods) > 1:
        raise clause.refuse(Fault.PERIOD, clause.dated)
    return replace(request, ordering=ordering, compares=compares)


def _measures_a_move(request: FigureRequest) -> bool:
    metric = request.metrics[0]
    return metric in (Metric.RETURN, Metric.ANNUAL_RETURN, *GROWTH_OF.values()) or request.against_last_year


def _alone(clause: Clause, request: FigureRequest) -> FigureRequest:
    """One company can be compared with itself at another time, and with nothing else."""
    if _measures_a_move(request):
        clause.take(*MOVES)
    if len(request.periods) > 1 or any(each.contrast for each in clause.periods):
        clause.take(Cue.COMPARE, Cue.MORE, Cue.LESS, Cue.BETTER, Cue.WORSE, Cue.WHICH)
        clause.take(*[Cue.UP, Cue.DOWN, Cue.CHANGE] * (len(request.periods) > 1))
    elif request.metrics == (Metric.RETURN,):
        clause.drop(
            [each for each in clause.find(Cue.MORE, Cue.LESS) if re.search("higher|lower", each.words)]
        )
    if request.metrics[0].tool is not Tool.PRICE_ON_DAY and request.metrics[0].definition.unit != "price":
        clause.take(Cue.THRESHOLD)
    return request


def _is_a_verdict(named: Sequence[Term]) -> bool:
    return any(
        re.match("overvalued|undervalued|overpriced|cheap|expensive|price?y$|safe", each.words)
        for each in named
    )
