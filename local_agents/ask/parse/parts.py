"""Splits a question into the things that it asks for, so that each is answered or refused on its own."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from local_agents.ask.metrics import Metric, Tool
from local_agents.ask.parse.clause import DEGREES, MEASURED, MOVES, Clause
from local_agents.ask.parse.pieces import HEADS, NOT_UNDERSTOOD, QUALIFIES, Piece, split
from local_agents.ask.parse.reading import read
from local_agents.ask.parse.remarks import sets_the_scene, without_remarks
from local_agents.ask.parse.requests import (
    Explaining,
    Fault,
    FigureRequest,
    NewsRequest,
    Part,
    Unanswered,
)
from local_agents.ask.parse.terms import Cue, Term

_OF_ONE_DAY = (Tool.PRICE_ON_DAY, Tool.VALUATION_RATIOS)
_REFERS_BACK = (
    r"then|that (?:time|period|year|month|week|day|quarter)|same time|(?:during|in|over) (?:it|that)"
)
_PAST = re.compile(r"\b(?:was|were|did|then|same|that)\b")


def find_parts(question: str, terms: Sequence[Term]) -> list[Part]:
    pieces, remarks = without_remarks(split(terms))
    pieces = _grouped(pieces)
    asking = [at for at in range(len(pieces)) if not sets_the_scene(pieces[at], pieces[at + 1 :])]
    parts = [part for at in asking for part in _read(question, pieces, at, remarks)]
    clauses = (Clause(question, each.terms) for each in remarks)
    asides = [Part(each.text, each.plain, Unanswered(Fault.ASIDE)) for each in clauses]
    parts = [
        each
        for at, each in enumerate(parts)
        if all(each.request != other.request for other in parts[:at]) or isinstance(each.request, Unanswered)
    ]
    parts = _with_news_as_explanation(parts) or [Part(question, question, Unanswered(Fault.NO_SUBJECT))]
    return [*parts, *asides]


def _grouped(pieces: Sequence[Piece]) -> list[Piece]:
    """Each piece that asks for nothing of its own goes with the one before it, or else the one after."""
    groups: list[Piece] = []
    waiting: Piece | None = None
    for at, piece in enumerate(pieces):
        previous = groups[-1] if groups else None
        if _stands_alone(piece, previous, pieces[at + 1 :]):
            if waiting:
                waiting.absorb(piece)
            groups.append(waiting or piece)
            waiting = None
        elif previous and (piece.asks or piece.after(Cue.STOP)) and not piece.has(*NOT_UNDERSTOOD):
            previous.follow_ups.append(piece)
        elif previous:
            previous.absorb(piece)
        elif waiting:
            waiting.absorb(piece)
        else:
            waiting = piece
    return [*groups, waiting] if waiting else groups


def _stands_alone(piece: Piece, previous: Piece | None, later: Sequence[Piece]) -> bool:
    if piece.has(*NOT_UNDERSTOOD):
        # "..., adjusted for inflation" is no question of its own: it changes the one beside it.
        qualifies = bool(QUALIFIES.match(piece.words)) or any(each.words == "but" for each in piece.joins)
        if piece.asks or qualifies:
            return piece.asks
        listed = piece.after(Cue.AND) or any(each.after(Cue.AND) for each in later)
        return listed or piece.after(Cue.STOP) or (not previous and (not later or later[0].after(Cue.STOP)))
    if previous and piece.has(Cue.NEWS) and piece.has(Cue.WHY) and not piece.has(Cue.COMPANY, Cue.PERIOD):
        return False  # "Any news that explains it?"
    if piece.has(*HEADS):
        leans = piece.has(Cue.BEAT, Cue.LAG) and not piece.has(Cue.COMPANY, *MEASURED)
        return not leans
    more_follows = (
        later and later[0].after(Cue.AND) and later[0].asks and not later[0].has(Cue.WHICH, Cue.WHO)
    )
    if not previous and more_follows and piece.has(Cue.COMPANY) and piece.has(Cue.COMPARE, Cue.HAPPENING):
        return True
    if piece.has(Cue.DAY) and piece.has(*DEGREES):  # "its best day"
        return True
    if not piece.has(*MOVES):
        return False
    if piece.has(Cue.COMPANY, Cue.STOCK) or previous is None:
        return True
    # In "What is its P/E, and how has it changed?" the second "it" is the P/E.
    of_the_price = previous.tool in (None, Tool.PRICE_ON_DAY) and not previous.has(*NOT_UNDERSTOOD)
    if piece.has(Cue.WHY):
        return previous.tool is Tool.FINANCIAL_GROWTH and previous.has(Cue.UP, Cue.DOWN)
    return of_the_price and not previous.has(Metric.VOLUME, Cue.INSIDERS, Cue.DAY, *MOVES)


def _read(question: str, pieces: Sequence[Piece], at: int, remarks: Sequence[Piece]) -> Iterator[Part]:
    """A follow-up that cannot be answered does not cost the answer to what it follows."""
    piece = pieces[at]

    def part(terms: Sequence[Term]) -> Part:
        clause = Clause(question, terms, _lent_tickers([*pieces, *remarks], at), _lent_periods(pieces, at))
        if not clause.periods and clause.says(_REFERS_BACK) and (remarks or clause.says("did|was|were")):
            return Part(clause.text, clause.plain, Unanswered(Fault.PERIOD, ("that time",)))
        return Part(clause.text, clause.plain, _undated(pieces, at, clause) or read(clause))

    whole = part(piece.whole)
    if (
        not isinstance(whole.request, Unanswered)
        or not piece.follow_ups
        or isinstance((alone := part(piece.terms)).request, Unanswered)
    ):
        yield whole
    else:
        rest = Clause(question, piece.whole[len(piece.terms) + len(piece.follow_ups[0].joins) :])
        yield from (alone, Part(rest.text, rest.plain, whole.request))


def _neighbours(pieces: Sequence[Piece], at: int) -> list[Piece]:
    """The nearest first, and the earlier before the later."""
    return [*reversed(pieces[:at]), *pieces[at + 1 :]]


def _lent_tickers(pieces: Sequence[Piece], at: int) -> tuple[str, ...]:
    """Its "it" is the first company that was named: not the SPY of "Apple's beta to SPY and its P/E"."""
    piece = pieces[at]
    if piece.has(Cue.UNIVERSE, Cue.MEMBERS):
        return ()
    if piece.has(Cue.WHICH) and piece.has(Cue.BETTER, Cue.WORSE, Cue.MORE, Cue.LESS):  # of two, named before
        named = dict.fromkeys(term.mention.ticker for each in pieces for term in each.whole if term.mention)
        if len(named) == 2:
            return tuple(named)
    if piece.has(Cue.WHICH) and piece.has(Cue.STOCK):
        return ()
    for other in _neighbours(pieces, at):
        if tickers := tuple(dict.fromkeys(each.mention.ticker for each in other.whole if each.mention)):
            beside = other.has(Metric.BETA, Metric.CORRELATION, Cue.BEAT, Cue.LAG)
            several = piece.has(Cue.WHICH, Cue.WHO, Metric.CORRELATION, Metric.BETA) or re.search(
                r"\b(?:they|their|them)\b", piece.words
            )
            return tickers[:1] if (beside or " its " in f" {piece.words} ") and not several else tickers
    return ()


def _lent_periods(pieces: Sequence[Piece], at: int) -> tuple[Term, ...]:
    """In "How did it do last year, and what is its P/E?" the P/E is today's."""
    piece = pieces[at]
    if re.search(r"\b(?:now|current|currently|latest)\b", piece.words):
        return ()
    for other in _neighbours(pieces, at):
        alike = (piece.tool in _OF_ONE_DAY) == (other.tool in _OF_ONE_DAY)
        filed = piece.tool is Tool.FINANCIAL_GROWTH
        alike = alike and (filed == (other.tool is Tool.FINANCIAL_GROWTH) or not filed)
        earlier = other in pieces[:at]
        dated = tuple(each for each in other.whole if each.period)
        # The "52-week" of a high belongs to the high alone.
        own = (
            other.has(Metric.HIGH, Metric.LOW, Metric.BELOW_HIGH, Cue.RANGE)
            and dated[:1] != ()
            and (other.whole[-1] is not dated[-1] and not piece.has(Metric.HIGH, Metric.LOW))
        )
        if dated and not own and (alike or (earlier and _PAST.search(piece.words))):
            return dated if earlier or not other.asks else ()
    return ()


def _undated(pieces: Sequence[Piece], at: int, clause: Clause) -> Unanswered | None:
    """After "How did it do during the pandemic", a clause with no period is about an unknown one too."""
    if not at or clause.periods or not _PAST.search(pieces[at].words):
        return None
    earlier = pieces[at - 1].terms
    starts = [place for place, each in enumerate(earlier) if each.meaning is Cue.EVENT_TIME]
    if not starts or pieces[at - 1].has(Cue.WHY):
        return None
    return Unanswered(Fault.PERIOD, (clause.said(earlier[starts[0] :]),))


def _with_news_as_explanation(parts: list[Part]) -> list[Part]:
    """In "It fell this week. Any news?" the news is wanted for the fall."""
    match [each.request for each in parts]:
        case [FigureRequest(metrics=(Metric.RETURN,), ranked=False) as move, NewsRequest(topic="") as news]:
            if (move.tickers, move.periods) == (news.tickers, news.periods) and (
                move.explaining or move.periods
            ):
                return [replace(parts[0], request=replace(move, explaining=move.explaining or Explaining()))]
    return parts
