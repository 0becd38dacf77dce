"""What a question takes for granted about a move, so that it can be checked before it is explained."""

import re
from dataclasses import dataclass
from typing import Literal

from local_agents.ask.parse.companies import STAND_IN

Subject = Literal["price", "revenue", "net_income", "eps"]

UP = (
    r"up|higher|rose|ris(?:e|es|en|ing)|gain(?:s|ed|ing)?|rall(?:y|ies|ied|ying)|jump\w*|surg(?:e|es|ed|ing)"
    r"|soar\w*|spik\w+|climb\w*|pop(?:s|ped|ping)?|(?:sky)?rocket\w*|rebound\w*|bounc\w+|recover\w*|leap\w*"
    r"|moon\w*|rip(?:s|ped|ping)?|pump\w*|boost\w*|lift\w*|gr[eo]w|grow(?:n|ing)|increas\w+|doubl\w+|tripl\w+"
    r"|run-?up|uptick|upswing|(?:take|took|taking) off|green|appreciat\w+"
    r"|on a (?:tear|roll)|r[au]n up|sh[o]+t up"
    r"|(?:so|such a) (?:well|strong|good)"
)
DOWN = (
    r"down|lower|fell|fall(?:s|en|ing)?|drop(?:s|ped|ping)?|declin\w+|plung\w+|plummet\w*|tank(?:s|ed|ing)?"
    r"|crash\w*|slump\w*|slid(?:e|es|ing)?|slip(?:s|ped|ping)?|s[aiu]nk(?:s|ing)?|tumbl\w+|dip(?:s|ped|ping)?"
    r"|(?:nose)?div(?:e|es|ed|ing)|dump\w*|collaps\w+|crater\w*|los(?:e|es|t|ing)|losses|s(?:ell|old)[ -]?off"
    r"|selling off|pull(?:ed)?[ -]?back|retreat\w*|hammered|crushed|battered|punished|bleed\w*|decreas\w+"
    r"|smoked|wrecked|clobbered|slammed|whacked|pummell?ed|walloped|killed|destroyed|swoon\w*"
    r"|sag(?:s|ged|ging)?|stumbl\w+|struggl\w+|meltdown|wipeout|shed|beaten (?:up|down)"
    r"|(?:get|got) hit|(?:take|took) a (?:hit|beating)"
    r"|shr[aiu]nk\w*|downturn|rout|halved?|red|hurt\w*|weigh(?:s|ed|ing) on"
    r"|(?:so|such a) (?:bad|poor|weak)\w*"
)
MOVE = re.compile(rf"\b(?:(?P<up>{UP})|{DOWN})\b(?! than\b)", re.IGNORECASE)
_NO_MOVE = re.compile(
    r"\b(?:what'?s|what is|catch me|keep|keeping|kept|look|pull|sum|add|back|backed|make|made|coming) up\b"
    r"|\b(?:break|broke|shut|step|doubl)\w* (?:it )?down\b"
    r"|\b(?:biggest|largest|worst|best|max\w*) (?:\S+ )?\w+"
    # With an object the company is doing something: "drop its car project", "lose the lawsuit".
    rf"|\b(?:(?:{UP}|{DOWN}) (?:its|their)|(?:drop|dump|los|lower|increas)\w* the)"
    r" (?!(?:stock|shares?|price|value|market|gains|most|day|week|morning|next|following|past|last)\b)"
    rf"|{MOVE.pattern} (?:or|and) (?:{UP}|{DOWN})\b"
)
_SUBJECTS: dict[Subject | None, str] = {
    "revenue": r"revenues?|sales|top line",
    "eps": r"eps|earnings per share",
    "net_income": r"profits?|net income|earnings",
    None: r"p/?e(?: ratio)?|multiple|valuation|margins?|volume|volatility|dividend|debt|growth|market share",
}
_LINK = r"(?:not )?(?:(?:go|going|gone|been|is|are|has|have|keeps?|so much) )?$"
_OPEN_QUESTION = re.compile(r"(?:did|does|do|is|are|was|were|has|have|will|can)\b")
_DENIAL = re.compile(r"\bwhy (?:did|has|have|is|are|was|were)(?:n't| (?:\S+ ){1,3}not)\b")
_MULTIPLES = {"double": 100.0, "doubled": 100.0, "triple": 200.0, "tripled": 200.0, "halved": 50.0}
_SIZE = re.compile(r"(\d+(?:\.\d+)?) ?(?:%|per ?cent)")


@dataclass(frozen=True)
class Claim:
    """`percent` is the size of the move, where the question gives one.

    `denial`: the question says only that the opposite move did not happen. "How much did it gain?" is
    not `asserted`, though it is corrected if the price fell.
    """

    subject: Subject
    up: bool
    percent: float | None = None
    denial: bool = False
    asserted: bool = True

    def holds(self, change: float) -> bool:
        """A size may be out by a quarter, or by the half point that rounding takes."""
        if not change or (change > 0) != self.up:
            return self.denial and not change
        return self.percent is None or abs(abs(change) - self.percent) <= max(0.5, self.percent / 4)


def find_claim(question: str) -> Claim | None:
    """From a question with stand-ins for its names. None if it leaves the direction open: "Did it fall?"."""
    text = _NO_MOVE.sub("", question.lower())
    moves = [(move, _subject(text[: move.start()], text[move.end() :])) for move in MOVE.finditer(text)]
    # In "Why did it fall when sales rose?" the question is about the price.
    move, subject = min(moves, key=lambda each: each[1] != "price", default=(None, None))
    if move is None or subject is None:
        return None
    before, after = text[: move.start()], text[move.end() :]
    size = _SIZE.search(text) if len(moves) == 1 else None
    percent = float(size[1]) if size else None if "digit" in after else _MULTIPLES.get(move[0])
    if _DENIAL.search(before) and not (percent or re.search(r"\b(?:more|further|faster|as|much)\b", after)):
        return Claim(subject, not move["up"], denial=True)
    if re.search(r"(?:\bnot|n't|\bnever|\bif|\bwhether)\b", before):
        return None
    if _OPEN_QUESTION.match(text) and not _takes_for_granted(text, before):
        return None
    return Claim(subject, bool(move["up"]), percent)


def _takes_for_granted(text: str, before: str) -> bool:
    """Asking whether a lawsuit caused the drop doubts the cause, and not the drop."""
    as_a_noun = re.search(r"(?:(?<!\bin )\bthe|\bits|\bthis|'s) (?:recent |big |latest |price )?$", before)
    return bool(as_a_noun or re.search(r"\b(?:why|reasons?|because|due to)\b", text))


def _subject(before: str, after: str) -> Subject | None:
    """What moved. None is a figure that no tool has the change of."""
    for subject, words in _SUBJECTS.items():
        owned = rf"(?:{STAND_IN.lower()}|its|their)(?:'?s)? (?:\w+ly |annual |profit |gross )?(?:{words})\b"
        if re.search(rf"{owned} {_LINK}", before):
            return subject
        if re.match(rf" (?:in|of) (?:{owned}|(?:\w+ly |annual )?(?:{words})\b)", after):
            return subject
    # "iPhone sales" are neither the price nor the whole of revenue.
    figure = r"\b(?:revenues?|sales|profits?|margins?)\b"
    of_a_part = re.search(rf"{figure} {_LINK}", before) or re.match(
        rf" (?:in|of) (?:\S+ ){{1,2}}{figure}", after
    )
    return None if of_a_part else "price"
