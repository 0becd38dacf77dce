"""Reads whether a clause asks why, what cause it offers, and what move it takes for granted."""

import re
from dataclasses import replace

from local_agents.ask.metrics import FLOW_OF, Metric, Tool
from local_agents.ask.parse.clause import MOVES, Clause
from local_agents.ask.parse.companies import STAND_IN
from local_agents.ask.parse.premise import find_claim
from local_agents.ask.parse.requests import Explaining, Fault, FigureRequest
from local_agents.ask.parse.terms import Cue
from local_agents.ask.parse.topics import topic_of

_STATEMENT = (
    r"(?:@|stock|shares|price|it)(?: \w+){0,3} "
    r"(?:is|are|was|has|got|\w+ed|fell|rose|went|sank|slid|shot|lost|took|keeps)\b.*"
)


def read_explaining(clause: Clause) -> tuple[Explaining | None, Clause]:
    """Whether it asks why, and the clause without the cause or the setting that it offers."""
    why = clause.find(Cue.WHY, Cue.HAPPENING, Cue.CAUSE, Cue.REACTION, Cue.EFFECT)
    subject = next((each for each in clause.terms if each.mention), None)
    hurt = [each for each in clause.find(Cue.UP, Cue.DOWN) if subject and each.end < subject.start]
    why = why or [each for each in hurt if re.match("hurt|weigh|boost|lift", each.words)]
    if not why:
        return None, clause
    openers = clause.find(Cue.CAUSE, Cue.EVENT_TIME, Cue.REACTION)
    opener = next((each for each in openers if subject and each.start > subject.start), None)
    setting = [each for each in clause.terms if opener and each.start >= opener.start]
    if subject and not opener and re.match(r"(?:did|was|is|has|how did) (?:the|an?|any) ", clause.words):
        setting = [each for each in clause.terms if each.end <= why[0].start < subject.start]
    elif subject and (reaction := clause.find(Cue.REACTION)) and not opener:
        setting = [each for each in clause.terms if each.start > subject.start > reaction[0].start]
    keeps_dates = not any(each.period for each in clause.terms if each not in setting)
    head = [each for each in clause.terms if each not in setting or (each.period and keeps_dates)]
    rest = Clause(clause.question, head, clause.lent_tickers, clause.lent_periods)
    rest.drop([each for each in why if each.meaning not in MOVES])
    if len(rest.tickers) == 1 and rest.says(r"(?:out|under)perform\w*|lag\w*|trail\w*"):
        rest.take(Cue.BEAT, Cue.LAG)
    if rest.periods and rest.says(r"^why \w+(?: not)? @ (?:stock|shares|share price|stock price)"):
        rest.take(Cue.UNKNOWN)  # whatever the stock is said to have done, its move is what is explained
    rest.take(Cue.DENIAL, Cue.MONEY)  # the claim has the denial, and the answer the true prices
    if rest.says("which (?:news|headlines?|stor\\w+)"):
        rest.take(Cue.WHICH)
    topic = topic_of(setting)
    dates_it = (
        bool(topic) and not rest.periods and bool(clause.find(Cue.EVENT_TIME, Cue.REACTION, Cue.EFFECT))
    )
    if dates_it and not clause.find(Cue.WHY) and clause.says("how|what"):  # a move on an unknown day
        raise clause.refuse(Fault.PERIOD, setting)
    return Explaining(topic, dates_it), rest


def with_claim(clause: Clause, request: FigureRequest, explaining: Explaining | None) -> FigureRequest:
    """A move that is taken for granted is checked, and then explained unless only its size is asked for."""
    metric = request.metrics[0]
    subject = "price" if metric is Metric.RETURN else FLOW_OF.get(metric)
    moves = any(each.meaning in (Cue.UP, Cue.DOWN, Cue.GROWTH) for each in clause.terms)  # not "stack up"
    claim = (
        find_claim(clause.plain)
        if moves and not (request.ranked or request.pace or request.invested)
        else None
    )
    if claim and (claim.subject != subject or clause.says("which(?! news| headline| stor)|who|than")):
        claim = None
    if explaining and (request.ranked or request.pace or metric.tool is Tool.CORRELATION_AND_BETA):
        return replace(request, caveat="The stored data cannot say why.")
    asks_for_size = clause.says(
        r"how (?:much|far|fast|quickly|big)|what (?:is|was|percent\w*)|by what|^@ # \w+$"
    )
    stated = clause.says(_STATEMENT) and not re.match("how|what|by", clause.words)
    if claim and not explaining and not asks_for_size and (stated or clause.find(Cue.NEWS)):
        explaining = Explaining()
    if not explaining and not stated:
        claim = claim and replace(claim, asserted=False)
    together = re.search(rf"{STAND_IN}(?:,| and| &) {STAND_IN}", clause.plain)
    claimed = request.tickers[: None if together else 1] if claim else ()
    return replace(request, claim=claim, claimed=claimed, explaining=explaining)
