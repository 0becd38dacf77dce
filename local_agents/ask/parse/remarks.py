"""Tells what is said round a question from the question itself."""

import re
from collections.abc import Sequence

from local_agents.ask.parse.clause import MEASURED, MOVES
from local_agents.ask.parse.pieces import HEADS, NOT_UNDERSTOOD, QUALIFIES, Piece
from local_agents.ask.parse.terms import Cue

_PERSONAL = re.compile(
    r"(?:(?:so|ok|okay|hey|hi|just|been) )*(?:i|my|we|our|a (?:friend|colleague|client)|someone|sorry"
    r"|asking|trying|thinking|doing|working|writing|putting|building|updating|prepping|preparing|looking"
    r"|settl\w+|need (?:it|this)|(?:this|it) is for|for (?:an?|my|our))\b"
)
_WANTS = re.compile(
    r"\b(?:mean|meant|(?:want|need|like|after)(?! (?:it|this) for| to (?!know|see))"
    r"|whether|if|how|what|why)\b"
)


def without_remarks(pieces: Sequence[Piece]) -> tuple[list[Piece], list[Piece]]:
    """Sets aside what is said before or after the question proper: "Sorry to bother you, what is ..."."""
    asking, remarks = list(pieces), []
    while asking[1:] and _is_set_off(asking[1]) and _is_a_remark(asking[0], asking[1:]):
        remarks.append(asking.pop(0))
    while asking[1:] and _is_set_off(asking[-1]) and _is_a_closing_remark(asking[-1], asking[:-1]):
        remarks.append(asking.pop())
    return asking, remarks


def sets_the_scene(piece: Piece, later: Sequence[Piece]) -> bool:
    """As "I recall Apple was cheap in 2022." before a question: it only lends its company and period."""
    tells = bool(_PERSONAL.match(piece.words)) and not _WANTS.search(piece.words) and not piece.follow_ups
    asked = any(each.after(Cue.STOP) and each.asks and each.has(*MEASURED) for each in later[:1])
    return tells and asked and piece.has(*MEASURED) and not piece.has(*NOT_UNDERSTOOD)


def _is_set_off(piece: Piece) -> bool:
    return not piece.after(Cue.AND) or piece.joins[-1].words in ("so", "but") or piece.words.startswith("i ")


def _is_a_remark(piece: Piece, rest: Sequence[Piece]) -> bool:
    """It neither asks nor qualifies. Only one about the speaker may name a company or a figure."""
    personal = bool(_PERSONAL.match(piece.words)) or (not piece.asks and " my " in f"{piece.words} ")
    recalls = personal and piece.has(*MOVES) and not piece.has(Cue.COMPANY)  # "I remember the crash."
    if not (recalls or piece.has(Cue.NEWS, Cue.BUY, Cue.SELL, Cue.HOLD, Cue.HOLDING, *NOT_UNDERSTOOD)):
        return False
    if piece.has(Cue.PERIOD) and not any(each.has(Cue.PERIOD) for each in rest):  # the question needs it
        return False
    if piece.has(Cue.DESK, Cue.INSIDERS) or re.search(r"\b(?:adjusted|terms|basis|only)\b", piece.words):
        return False
    introduces = personal or any(each.words == ":" for each in rest[0].joins)
    question_follows = any(each.asks or (introduces and each.has(*HEADS)) for each in rest)
    if personal:
        stands_without = not piece.has(*MEASURED, *MOVES) or any(each.has(*HEADS, *MOVES) for each in rest)
        return question_follows and stands_without and not _WANTS.search(piece.words)
    qualifies = QUALIFIES.match(piece.words) and piece.terms[0].meaning is not Cue.NEWS
    says_something = piece.asks or qualifies or piece.has(Cue.COMPANY, *MEASURED)
    return question_follows and not says_something


def _is_a_closing_remark(piece: Piece, rest: Sequence[Piece]) -> bool:
    """What comes last may well correct the question, so only a remark about the speaker is set aside."""
    plain = not piece.has(Cue.COMPANY, *MEASURED) and piece.has(Cue.UNKNOWN)
    narrows = re.search(
        r"\b(?:interested|care|curious|about|specifically|looking|focus\w*|in)\b", piece.words
    )
    return plain and not narrows and bool(_PERSONAL.match(piece.words)) and _is_a_remark(piece, rest)
