"""The trader turns the desk's verdict into a position to hold, or leaves things as they are."""

import math
from bisect import bisect_right
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from local_agents.desk.exam.skills import reasons, writes_prose
from local_agents.desk.memo import Keyed, remembered_stage
from local_agents.desk.roster import RoleConfig
from local_agents.desk.settings import TraderSettings
from local_agents.desk.stages.attribution import Thesis
from local_agents.desk.stages.conditions import Conditions
from local_agents.desk.stages.prompt_text import lean_in_words, lines
from local_agents.desk.transcript import Transcript, together
from local_agents.evidence.facts import in_words
from local_agents.risk.order import Order, Side

TIGHT_STOP_ATR, WIDE_STOP_ATR = 2.0, 3.0
_LEAST_CONVICTION = 0.55
_CONVICTION_EDGES, _SIZES = (0.65, 0.75), (0.25, 0.5, 1.0)
_ZONE_ATR = 0.5
_LEAST_TARGET_ATR = 1.0
_TERMS = ("risk", "timing", "reach", "duration")
_MOVES = ("moved far against the trade", "moved little", "already moved far the trade's way")


class Signal(NamedTuple):
    """A lean as the trader hears it: in words only, so that leans that are alike share their calls."""

    side: Side
    verdict: str
    outlook: str

    @classmethod
    def of(cls, lean: float, allow_short: bool) -> "Signal":
        side = Side.LONG if lean > 0.5 else Side.SHORT if allow_short else Side.FLAT
        return cls(side, lean_in_words(lean), outlook_in_words(lean))


class Change(StrEnum):
    """What a reviewer can ask to have halved."""

    SIZE = "size"
    STOP = "stop"
    HORIZON = "horizon"


@dataclass(frozen=True)
class Proposal:
    """A position as the desk discusses it: in words and ATRs. `order` turns it into prices.

    `target_atr` is measured from the close, and `stop_atr` from the entry's edge nearest the stop.
    """

    side: Side
    size: float
    limit_entry: bool
    stop_atr: float
    target_atr: float
    horizon: int
    trailing: bool

    def scaled(self, change: Change, factor: float) -> "Proposal":
        if change is Change.SIZE:
            return replace(self, size=self.size * factor)
        if change is Change.STOP:
            return replace(self, stop_atr=self.stop_atr * factor)
        return replace(self, horizon=max(round(self.horizon * factor), 1))

    def in_words(self) -> str:
        size = in_words(self.size, (0.2, 0.4, 0.8), ("very small", "small", "medium", "large"))
        stop = in_words(self.stop_atr, (1.75, 2.5), ("very tight", "tight", "wide"))
        held = in_words(self.horizon, (4, 8), ("very briefly", "briefly", "for a while"))
        side = " short" if self.side is Side.SHORT else ""
        return f"The trade is a {size}{side} position with a {stop} stop, held {held}."

    def order(self, conditions: Conditions) -> Order:
        """Where the ATR cannot place a stop there is none, and the hard limits refuse the order."""
        close, step = conditions.figures.close, self.side.sign * (conditions.figures.atr or 0)
        edge = close - self.limit_entry * _ZONE_ATR * step
        stop, target = edge - self.stop_atr * step, close + self.target_atr * step
        if not step or min(edge, stop) <= 0:
            return Order(side=self.side, size=self.size, horizon=self.horizon)
        return Order(
            side=self.side,
            size=self.size,
            entry="limit" if self.limit_entry else "next_open",
            zone=(min(edge, close), max(edge, close)) if self.limit_entry else None,
            stop=stop,
            target=target if target > 0 else None,
            horizon=self.horizon,
            trail=self.stop_atr * abs(step) if self.trailing else None,
        )


class TradeIdea(NamedTuple):
    """No `side` is no change. A flat one has no `proposal`. `cause` says why there is no change."""

    side: Side | None
    proposal: Proposal | None
    cause: str = ""


@dataclass(frozen=True)
class Trader(Keyed):
    config: RoleConfig
    settings: TraderSettings

    @remembered_stage
    async def propose(
        self, transcript: Transcript, thesis: Thesis, signal: Signal, conditions: Conditions
    ) -> TradeIdea:
        trader, side, shown = self.config, signal.side, verdict_text(thesis.text, signal.verdict)
        ids = thesis.ids if await reasons(transcript, trader) else None
        outlook = (await transcript.weigh(trader, "outlook", shown, ids)).probability
        conviction = outlook if side is Side.LONG else 1 - outlook
        waits = conviction < _LEAST_CONVICTION
        if await writes_prose(transcript, trader):
            task = "wait" if waits else "buy" if side is Side.LONG else "sell"
            await transcript.say(trader, task, shown, thesis.ids)
        if waits:
            cause = (
                f"The trader's conviction is {conviction:.2f}, under the {_LEAST_CONVICTION} that it acts on."
            )
            return TradeIdea(None, None, cause)
        if side is Side.FLAT:
            return TradeIdea(side, None)
        moved = in_words(side.sign * conditions.stretch, (-1.5, 1.5), _MOVES)
        situation = lines(signal.outlook, conditions.volatility, f"The price has {moved}.")
        terms = await together(transcript.score(trader, term, situation) for term in _TERMS)
        risk, timing, reach, duration = (each.probability for each in terms)
        stop_atr, longest = TIGHT_STOP_ATR if risk > 0.5 else WIDE_STOP_ATR, self.settings.horizon
        proposal = Proposal(
            side=side,
            size=_size_for(conviction),
            limit_entry=timing < 0.5,
            stop_atr=stop_atr,
            target_atr=_target_for(side, stop_atr, conditions, far=reach > 0.5),
            horizon=longest if duration > 0.5 else math.ceil(longest / 2),
            trailing=self.settings.trailing_stop,
        )
        return TradeIdea(side, proposal)


def plain_idea(lean: float, side: Side, settings: TraderSettings) -> TradeIdea:
    """What a lean comes to with no trader: the next open, a wide stop and a target twice as far."""
    if lean == 0.5 or side is Side.FLAT:
        return TradeIdea(None if lean == 0.5 else side, None)
    size, stop = _size_for(max(lean, 1 - lean)), WIDE_STOP_ATR
    terms = Proposal(side, size, False, stop, 2 * stop, settings.horizon, settings.trailing_stop)
    return TradeIdea(side, terms)


def verdict_text(thesis: str, verdict: str) -> str:
    return lines(thesis, f"The desk's verdict is {verdict}.")


def outlook_in_words(lean: float) -> str:
    """From the trade's side, so that longs and shorts share their anchors and their calls."""
    return f"The outlook for the trade is {lean_in_words(max(lean, 1 - lean))}."


def _size_for(conviction: float) -> float:
    return _SIZES[bisect_right(_CONVICTION_EDGES, conviction)]


def _target_for(side: Side, stop_atr: float, conditions: Conditions, *, far: bool) -> float:
    """A near target is the 20-bar mean if the price has that far to come back, else as far as the stop."""
    figures = conditions.figures
    to_mean = (
        side.sign * (conditions.mean - figures.close) / figures.atr if conditions.mean and figures.atr else 0
    )
    near = to_mean if to_mean >= _LEAST_TARGET_ATR else stop_atr
    return max(2 * stop_atr, near) if far else near
