"""A model call as an assistant's turn, and the way that the turn bet."""

from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json

from local_agents.desk.decision import Decision, Step
from local_agents.desk.roles import Role, Stage
from local_agents.desk.stages.proposal import Change

# The second answer to each of these questions says that the price will rise.
_OUTLOOKS = ("reading", "lean", "outlook", "alone")
_SAYS_RISE = {Role.BULL: 1, Role.BEAR: -1, "buy": 1, "sell": -1}
_BACKS_TRADE = {"approve": 1, "defend": 1} | dict.fromkeys(
    ("reject", "halve", "accept", "counter", *Change), -1
)


@dataclass(frozen=True)
class Turn:
    """`bet` is 1 if a rise bears the turn out, -1 if a fall does, and 0 if no price can judge it."""

    kind: str
    text: str
    bet: int = 0
    probability: float | None = None
    flaw: str | None = None


def turn_of(step: Step, decision: Decision, known_move: int = 0) -> Turn:
    """With a `known_move` of 1 or -1, a question that the price can judge gets the answer borne out."""
    output: dict[str, Any] = step.output
    trade = decision.revisions[0].order.side.sign if decision.revisions else 0
    if "probability" in output:
        second = 1 if step.task in _OUTLOOKS else trade if step.task == "approval" else 0
        # The calibrated answer, since a small model's likeliest word is the same whatever it reads.
        chosen = known_move * second or (1 if output["probability"] > 0.5 else -1)
        return Turn("score", output["answers"][chosen > 0], chosen * second, output["probability"])
    if Stage.of(step.role) is Stage.ANALYSTS:
        bet = sign(decision.stances[step.role] - 0.5)
    else:
        bet = _SAYS_RISE.get(step.role) or _SAYS_RISE.get(step.task) or trade * _BACKS_TRADE.get(step.task, 0)
    if "tool" in output:
        return Turn("tool", to_json(output).decode(), bet)
    said = {name: output[name] for name in ("cites", "text") if output[name]}
    flaw = "unsupported" if output["unsupported"] else "cut" if output["text"].endswith("...") else None
    return Turn("statement", to_json(said).decode(), bet, flaw=flaw)


def sign(amount: float) -> int:
    return (amount > 0) - (amount < 0)
