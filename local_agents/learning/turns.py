"""A model call as an assistant's turn, and the way that the turn bet."""

from typing import NamedTuple

from pydantic_core import to_json

from local_agents.desk.decision import Decision, ScoredAnswer, Step
from local_agents.desk.statements import Statement


class Turn(NamedTuple):
    """`bet` is 1 if a rise bears the turn out, -1 if a fall does, and 0 if no price can judge it."""

    kind: str
    text: str
    bet: int = 0
    probability: float | None = None
    flaw: str | None = None


def turn_of(step: Step, decision: Decision, known_move: int = 0) -> Turn:
    """With a `known_move` of 1 or -1, a question that the price can judge gets the answer borne out."""
    direction = decision.direction_of(step)
    match step.output:
        case ScoredAnswer(probability=probability, answers=answers):
            # The calibrated answer, since a small model's likeliest word is the same whatever it reads.
            chosen = known_move * direction or (1 if probability > 0.5 else -1)
            return Turn("score", answers[chosen > 0], chosen * direction, probability)
        case Statement() as said:
            text = to_json(said, include={"cites", "text"} if said.cites else {"text"}).decode()
            flaw = "unsupported" if said.unsupported else "cut" if said.is_cut else None
            return Turn("statement", text, direction, flaw=flaw)
        case use:  # no failed decision is exported
            return Turn("tool", to_json(use).decode(), direction)
