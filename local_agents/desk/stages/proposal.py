"""A position as the desk discusses it: in words and ATRs. Code turns it into prices."""

from bisect import bisect_right
from dataclasses import dataclass, replace
from enum import StrEnum

from local_agents.desk.decision import Revision
from local_agents.desk.prompt_text import lines
from local_agents.desk.stages.conditions import Conditions
from local_agents.evidence.facts import in_words
from local_agents.risk.entry import Status, check_entry
from local_agents.risk.limits import LimitSettings
from local_agents.risk.order import Order, Side

TIGHT_STOP_ATR, WIDE_STOP_ATR = 2.0, 3.0
_CONVICTION_EDGES, _SIZES = (0.65, 0.75), (0.25, 0.5, 1.0)
_ZONE_ATR = 0.5
_LEAST_TARGET_ATR = 1.0


class Change(StrEnum):
    """What a reviewer can ask to have halved."""

    SIZE = "size"
    STOP = "stop"
    HORIZON = "horizon"


@dataclass(frozen=True)
class Proposal:
    """`target_atr` is measured from the close, and `stop_atr` from the entry's edge nearest the stop."""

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


def size_for(conviction: float) -> float:
    return _SIZES[bisect_right(_CONVICTION_EDGES, conviction)]


def target_for(side: Side, stop_atr: float, conditions: Conditions, *, far: bool) -> float:
    """A near target is the 20-bar mean if the price has that far to come back, else as far as the stop."""
    figures = conditions.figures
    to_mean = (
        side.sign * (conditions.mean - figures.close) / figures.atr if conditions.mean and figures.atr else 0
    )
    near = to_mean if to_mean >= _LEAST_TARGET_ATR else stop_atr
    return max(2 * stop_atr, near) if far else near


class ProposalHistory:
    """`standing` is the last revision that the hard limits let through, or None if they failed the first."""

    def __init__(
        self, proposal: Proposal, outlook: str, conditions: Conditions, limits: LimitSettings
    ) -> None:
        self.proposal, self.conditions = proposal, conditions
        self.standing: Revision | None = None
        self.revisions: tuple[Revision, ...] = ()
        self._outlook, self._limits = outlook, limits
        self.revise(proposal, "proposed", round_=0)

    def revise(self, proposal: Proposal, change: str, round_: int) -> None:
        """A change that breaks a hard limit is recorded and not made."""
        order = proposal.order(self.conditions)
        checks = check_entry(order, self.conditions.figures, self._limits)
        failed = any(check.status is Status.FAIL for check in checks)
        change = f"{change}, refused by the hard limits" if failed else change
        self.revisions += (Revision(round=round_, change=change, order=order, limits=checks),)
        if not failed:
            self.proposal, self.standing = proposal, self.revisions[-1]

    @property
    def refusal(self) -> str:
        return " ".join(check.detail for check in self.revisions[-1].limits if check.status is Status.FAIL)

    def in_words(self) -> str:
        """It holds no headline, so like situations share their calls."""
        checks = self.standing.limits if self.standing else ()
        flagged = [check.name.replace("_", " ") for check in checks if check.status is not Status.PASS]
        limits = f"Limits flag {' and '.join(flagged)}." if flagged else "All limits pass."
        return lines(self._outlook, self.conditions.volatility, limits, self.proposal.in_words())
