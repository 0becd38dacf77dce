"""Which kind of request a clause is. Each kind has its own cues, and there is no kind for what is left."""

import re
from dataclasses import replace
from typing import Literal

from local_agents.ask.metrics import Metric, Tool
from local_agents.ask.parse.clause import DEGREES, MEASURED, MOVES, Clause, UnreadError, metrics_of
from local_agents.ask.parse.figures import read_figure
from local_agents.ask.parse.ordering import read_ordering
from local_agents.ask.parse.requests import (
    DeskRequest,
    Fault,
    FigureRequest,
    InsiderRequest,
    NewsRequest,
    OpenRequest,
    Request,
    Unanswered,
)
from local_agents.ask.parse.terms import Cue, Term
from local_agents.ask.parse.topics import topic_of

_ACTIONS: dict[Cue, Literal["buy", "sell", "hold"]] = {Cue.BUY: "buy", Cue.SELL: "sell", Cue.HOLD: "hold"}
# Companies announce these, so there is news of them. There is none of a P/E but its value.
_ANNOUNCED = (Cue.FINANCIALS, Cue.MARGINS, Metric.DIVIDEND_YIELD)
_DESK_SELLS = r"dump\w*|drop(?:ped)?|cut|clos(?:e|ed)(?: out)?|reduc\w+|s(?:ell|old) off"
_OF_TRADES = r"dump\w*|worth|value|doing|up to|open|volume"
_WHAT_INSIDERS_DID = (
    r"activity|filings?|filed|dealings?|transactions?|form 4\w*"
    r"|insiders (?:do|done)|doing|up to|^@ insiders?(?: \?)?$"
)
_WANTS_A_NUMBER = r"how (?:much|many|long|big|large|often)|number of|what (?:percent\w*|share|fraction)"


def read(clause: Clause) -> Request | Unanswered:
    try:
        request = _request(clause)
    except UnreadError as error:
        return _without_strangers(clause, error.unanswered)
    ranked = isinstance(request, FigureRequest) and request.ranked
    if request.tickers or ranked or isinstance(request, InsiderRequest | DeskRequest):
        return request
    return Unanswered(Fault.NO_COMPANY, wanted=request)


def _without_strangers(clause: Clause, unanswered: Unanswered) -> Unanswered:
    """If all is clear but for some capitalised words, and no company is named, those are taken for one."""
    unknown = [each for each in clause.terms if each.meaning is Cue.UNKNOWN]
    if clause.tickers or not unknown or not all(clause.question[each.start].isupper() for each in unknown):
        return unanswered
    named = [
        replace(each, meaning=Cue.COMPANY, words="@") if each in unknown else each for each in clause.terms
    ]
    try:
        wanted = _request(Clause(clause.question, named, ("?",)))
    except UnreadError:
        return unanswered
    return Unanswered(Fault.NO_COMPANY, clause.refuse(Fault.NO_COMPANY, unknown).unanswered.words, wanted)


def _request(clause: Clause) -> Request:
    about_news = clause.find(Cue.NEWS) and not clause.says(r"will|shall|going to|should|what do \w+ expect")
    if (ahead := clause.find(Cue.FORECAST)) and not about_news:
        raise clause.refuse(Fault.FORECAST, ahead)
    if elsewhere := clause.find(Cue.OTHER_SOURCE):
        named = [each for each in elsewhere if not (each.words.endswith("call") and clause.says("news"))]
        if named:
            raise clause.refuse(Fault.OTHER_SOURCE, named)
    if clause.find(Cue.DESK, Cue.DECISION) and not _is_news_of_a_decision(clause):
        return _desk(clause)
    if clause.find(Cue.INSIDERS, Cue.ROLE):
        return _insiders(clause)
    try:
        return _figure(replace(clause))
    except UnreadError:
        if news := _news(clause):
            return news
        raise


def _is_news_of_a_decision(clause: Clause) -> bool:
    """As in "news on the court's decision"."""
    return not clause.find(Cue.DESK) and bool(clause.find(Cue.UNKNOWN, Cue.EVENT, Cue.NEWS))


def _figure(clause: Clause) -> FigureRequest | OpenRequest:
    news, measured = clause.find(Cue.NEWS), clause.find(*MEASURED)
    happening = clause.find(Cue.HAPPENING)
    moved = clause.find(*MOVES, Cue.REACTION, Cue.EFFECT)
    if news and measured and not moved and not clause.find(Cue.WHY):
        announced = any(
            each.meaning in _ANNOUNCED or metrics_of(each)[0].tool is Tool.FINANCIAL_GROWTH
            for each in measured
        )
        spoken = any(re.match("announc|say$|said$", each.words) for each in news) and not clause.says(
            "news|headlines|press|papers|media"
        )
        if spoken or (announced and not clause.says(_WANTS_A_NUMBER)):
            raise clause.refuse(Fault.COMBINATION, news)
    paces = len(clause.tickers) > 1 and clause.says(r"ke\w+ (?:pace|up)")
    if (
        measured
        or moved
        or paces
        or clause.find(Cue.COMPARE, Cue.BEAT, Cue.LAG, Cue.RANK, Cue.HOLDING, *DEGREES)
    ):
        return read_figure(clause)
    drives = [each for each in clause.find(Cue.WHY) if not re.match("why|y$|explain|how|reason", each.words)]
    if (
        clause.find(Cue.STOCK) and (happening or (clause.says("^why") and clause.periods)) and not news
    ) or drives:
        return read_figure(clause)
    clause.take(Cue.STOCK, Cue.HAPPENING, Cue.LATEST, *[Cue.BUSINESS] * bool(happening))
    # "What does Apple do?" is all filler too, but it is a sentence, and asks for something.
    bare = not clause.says(r"what|how|where|is|are|was|were|do|does|did|has|have|about|in (?:the )?@")
    bare = bare or clause.says(
        r"(?:how|what) (?:about|was) @(?: stock)?(?: on| in)? #|how (?:is|was) @(?= stock| #|$)"
    )
    if not (happening or bare) and not clause.find(Cue.UNKNOWN):
        raise clause.refuse(Fault.NO_SUBJECT, [])
    if clause.left or not (clause.tickers or happening):
        raise clause.refuse(Fault.NO_SUBJECT, clause.find(Cue.UNKNOWN))
    return OpenRequest(clause.tickers, clause.periods, about_events=bool(happening))


def _news(clause: Clause) -> NewsRequest | None:
    """None unless it asks for news in so many words, or whether something happened."""
    if clause.says(_WANTS_A_NUMBER) or clause.find(Cue.UNIVERSE, Cue.RANK):
        return None
    measured = clause.find(*MEASURED)
    if clause.find(Metric.CORRELATION) or (clause.find(Metric.RETURN) and not clause.says("on|about")):
        return None  # it relates the news to a figure, and is not after news of one
    unsure = not clause.find(Cue.NEWS, Cue.EVENT, Cue.HAPPENING)
    if unsure:
        whether = re.match(
            r"(?:why )?(?:did|has) @ (?!have|had|got|been (?:a|in|the)\b)"
            r"|any (?!thought|view|opinion|tip|advice)",
            clause.words,
        )
        possessive = any(clause.question[each.end :].startswith("'") for each in clause.terms if each.mention)
        figures = measured or clause.find(*MOVES, *DEGREES, Cue.BEAT, Cue.LAG, Cue.COMPARE, Cue.THRESHOLD)
        figures = figures or clause.find(Cue.COUNT, Cue.MONEY, Cue.PERCENT)
        if not whether or possessive or figures or not clause.find(Cue.UNKNOWN):
            return None
    elif not clause.says(
        "news|headlines?|stor(?:y|ies)|articles?|coverage|press|said|say|saying|\\w+ed about"
    ):
        # "Its return since the launch" and "What are its legal costs?" only mention an event.
        names_a_figure = measured and not clause.says(r"(?:did|has|is) @|announce\w*|happened")
        asks_for_a_fact = clause.says(r"(?:what|who) (?:is|are|was|were) (?:the|@ \w+)") and not (
            clause.find(Cue.NEWS, Cue.HAPPENING) or clause.says(r"@ \w+ing|latest|recent")
        )
        priced = clause.find(Cue.UP, Cue.DOWN, Cue.CHANGE, Cue.REACTION, Cue.EFFECT, Metric.RETURN)
        if names_a_figure or asks_for_a_fact or priced:
            return None
    if clause.find(Cue.EVENT_TIME) and not clause.periods and clause.find(*MOVES):
        return None
    return NewsRequest(clause.tickers, clause.periods, topic_of(clause.terms), unsure)


def _desk(clause: Clause) -> DeskRequest:
    clause.left = [
        replace(each, meaning=Cue.SELL) if re.fullmatch(_DESK_SELLS, each.words) else each
        for each in clause.left
    ]
    actions = {_ACTIONS[Cue(each.meaning)] for each in clause.find(*_ACTIONS)}
    if {"buy", "sell"} <= actions and clause.says("or"):
        actions = set()
    elif len(actions) > 1 and not clause.says("instead of|rather than"):
        raise clause.refuse(Fault.COMBINATION, clause.find(*_ACTIONS))
    stated = _ACTIONS[Cue(clause.find(*_ACTIONS)[0].meaning)] if actions else None
    if (
        stated == "hold"
        and clause.says(r"(?:does|is|do|are) (?:the |my |our )?\w+(?: \w+)? hold\w*")
        and not clause.find(Cue.WHY)
    ):
        raise clause.refuse(Fault.COMBINATION, clause.find(Cue.HOLD))  # the records are not the portfolio
    if clause.says("how much") and not stated:
        raise clause.refuse(Fault.NO_SUBJECT, [])
    asked = clause.find(Cue.DECISION, Cue.WHY, Cue.NEWS, *_ACTIONS) or _trading(clause)
    why = clause.take(Cue.WHY, Cue.WHEN) or clause.says("why")
    denied = clause.take(Cue.DENIAL) + clause.drop([each for each in clause.left if each.words == "against"])
    clause.drop([each for each in clause.find(Cue.EVENT_TIME) if each.words == "when"])
    clause.take(Cue.DESK, Cue.DECISION, Cue.LATEST, Cue.STOCK, Cue.MEMBERS, Cue.WHICH, Cue.INSTEAD, *_ACTIONS)
    clause.drop(
        [*_trading(clause), *(each for each in clause.find(Cue.HOW_MANY) if each.words != "how many")]
    )
    clause.drop([each for each in clause.find(Cue.NEWS) if each.words in ("say", "said", "saying")])
    clause.finish()
    if not asked:
        raise clause.refuse(Fault.NO_SUBJECT, [])
    return DeskRequest(clause.tickers, clause.periods, stated, bool(denied), bool(why and stated))


def _trading(clause: Clause) -> list[Term]:
    """Words that mean a price or a revenue elsewhere, and trades here."""
    return [
        each for each in clause.left if re.fullmatch(r"trad(?:e|es|ed|ing)(?: at| for)?|sales?", each.words)
    ]


def _insiders(clause: Clause) -> InsiderRequest | FigureRequest:
    buying = bool(clause.find(Cue.BUY)) and not clause.find(Cue.SELL)
    trading = clause.take(Cue.BUY, Cue.SELL) + clause.drop(_trading(clause))
    trading += clause.drop([each for each in clause.left if re.fullmatch(_OF_TRADES, each.words)])
    if not trading and not clause.says(_WHAT_INSIDERS_DID):  # it may ask what they own, or who they are
        raise clause.refuse(Fault.NO_SUBJECT, clause.find(Cue.UNKNOWN))
    if any(re.match("short|long", each.words) for each in trading):
        raise clause.refuse(Fault.COMBINATION, trading)
    latest = bool(clause.take(Cue.WHEN)) or clause.says("last|latest|most recent")
    clause.take(Cue.INSIDERS, Cue.STOCK, Cue.HOW_MANY, Cue.TOTAL, Cue.LATEST, Cue.IN_DOLLARS, Cue.BUSINESS)
    clause.take(Cue.WHO, Cue.WHICH, Cue.MEMBERS, Cue.UNIVERSE, Cue.NEWS, Cue.HAPPENING)
    by_person = clause.says(r"(?:which|what)(?: @)? (?:insiders?|exec\w*|officers?|directors?)")
    if len(clause.tickers) != 1 and clause.find(Cue.RANK, *DEGREES) and not by_person:
        metric = Metric.INSIDER_PURCHASES if buying else Metric.INSIDER_SALES
        ordering = read_ordering(clause, metric, opposite=False)
        clause.take(Cue.COMPARE)
        clause.finish()
        return FigureRequest(clause.tickers, clause.periods, (metric,), ordering, ranked=not clause.tickers)
    by_person = by_person or (clause.says("who|sellers?|buyers?") and bool(clause.find(Cue.MOST, Cue.BEST)))
    roles = {"cfo" if re.search("cfo|financial", each.words) else "ceo" for each in clause.take(Cue.ROLE)}
    clause.take(Cue.MORE, Cue.COMPARE, Cue.MOST, Cue.BEST)  # the answer has the largest, and both totals
    clause.finish()
    role = roles.pop() if len(roles) == 1 else None
    return InsiderRequest(clause.tickers, clause.periods, buying, latest, by_person, role)
