"""The trader turns a verdict into a position to hold, or leaves things as they are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from local_agents.desk.prompt_text import fact_lines, lean_in_words, lines
from local_agents.desk.roles import Stage
from local_agents.desk.roster import RoleConfig, Roster
from local_agents.desk.settings import DeskSettings
from local_agents.desk.stages.analysts import AnalystReports
from local_agents.desk.stages.conditions import Conditions
from local_agents.desk.stages.proposal import TIGHT_STOP_ATR, WIDE_STOP_ATR, Proposal, size_for, target_for
from local_agents.desk.transcript import Transcript, together
from local_agents.evidence.facts import Fact, in_words
from local_agents.risk.order import Side

_LEAST_CONVICTION = 0.55
_TERMS = ("risk", "timing", "reach", "duration")
_MOVES = ("moved far against the trade", "moved little", "already moved far the trade's way")


@dataclass(frozen=True)
class Plan:
    """No `side` is no change. A flat one has no `proposal`."""

    side: Side | None
    proposal: Proposal | None
    reason: str


async def plan_trade(
    transcript: Transcript,
    roster: Roster,
    hearing: AnalystReports,
    lean: float,
    conditions: Conditions,
    settings: DeskSettings,
) -> Plan:
    """The trader hears the lean in words only, so leans that are alike share a plan."""
    verdict = (lean_in_words(lean), outlook_in_words(lean), _side_of(lean, settings))
    key = (roster.lineups[Stage.TRADER], hearing, verdict, conditions, settings.trader)
    return await transcript.once(
        key, lambda: _plan(transcript, roster.trader, hearing.cited, lean, conditions, settings)
    )


async def _plan(
    transcript: Transcript,
    trader: RoleConfig,
    facts: Sequence[Fact],
    lean: float,
    conditions: Conditions,
    settings: DeskSettings,
) -> Plan:
    shown = verdict_in_words(facts, lean)
    outlook = await transcript.score(trader, "outlook", shown)
    side = _side_of(lean, settings)
    conviction = outlook if lean > 0.5 else 1 - outlook
    if conviction < _LEAST_CONVICTION:
        return Plan(None, None, (await transcript.say(trader, "wait", shown, facts)).flagged)
    reason = (await transcript.say(trader, "buy" if side is Side.LONG else "sell", shown, facts)).flagged
    if side is Side.FLAT:
        return Plan(side, None, reason)
    moved = in_words(side.sign * conditions.stretch, (-1.5, 1.5), _MOVES)
    situation = lines(outlook_in_words(lean), conditions.volatility, f"The price has {moved}.")
    risk, timing, reach, duration = await together(
        transcript.score(trader, term, situation) for term in _TERMS
    )
    stop_atr, longest = TIGHT_STOP_ATR if risk > 0.5 else WIDE_STOP_ATR, settings.trader.horizon
    proposal = Proposal(
        side=side,
        size=size_for(conviction),
        limit_entry=timing < 0.5,
        stop_atr=stop_atr,
        target_atr=target_for(side, stop_atr, conditions, far=reach > 0.5),
        horizon=longest if duration > 0.5 else math.ceil(longest / 2),
        trailing=settings.trader.trailing_stop,
    )
    return Plan(side, proposal, reason)


def plain_plan(lean: float, reason: str, settings: DeskSettings) -> Plan:
    """What a lean comes to with no trader: the next open, a wide stop and a target twice as far."""
    side = _side_of(lean, settings)
    if lean == 0.5 or side is Side.FLAT:
        return Plan(None if lean == 0.5 else side, None, reason)
    size, trader = size_for(max(lean, 1 - lean)), settings.trader
    terms = Proposal(
        side, size, False, WIDE_STOP_ATR, 2 * WIDE_STOP_ATR, trader.horizon, trader.trailing_stop
    )
    return Plan(side, terms, reason)


def verdict_in_words(facts: Sequence[Fact], lean: float) -> str:
    return lines(fact_lines(facts), f"The desk's verdict is {lean_in_words(lean)}.")


def outlook_in_words(lean: float) -> str:
    """From the trade's side, so that longs and shorts share their anchors and their calls."""
    return f"The outlook for the trade is {lean_in_words(max(lean, 1 - lean))}."


def _side_of(lean: float, settings: DeskSettings) -> Side:
    if lean > 0.5:
        return Side.LONG
    return Side.SHORT if settings.limits.allow_short else Side.FLAT
