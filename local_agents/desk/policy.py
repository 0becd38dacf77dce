"""A learned coordinator, and the TOML file that holds it."""

import datetime as dt
from pathlib import Path
from statistics import fmean
from typing import Annotated, Literal, Self

import tomli_w
from pydantic import Field, model_validator

from local_agents.config import Frozen, read_toml, validated
from local_agents.desk.coordinator import MOST_ROUNDS, ByRole, DebateState, Move, weighted
from local_agents.desk.settings import DeskSettings
from local_agents.errors import BadInputError
from local_agents.storage import Format

Feature = Literal[
    "constant",
    "volatility",
    "volatility_rank",
    "high_volatility",
    "conviction",
    "conviction_x_rank",
    "disagreement",
    "bullish",
    "track_record",
    "unheard",
    "swing",
]
Line = dict[Feature, float]
_HIGH_VOLATILITY = 75  # from where the desk's own prompts call it high
_HEADER = """\
# A learned coordinator. At each stage of a debate it takes the move that is worth most. A move's worth is the
# sum of its coefficients times the features of the state, and `conclude` is worth 0.
"""


def features_of(state: DebateState) -> Line:
    """An unknown rank counts as the median. `track_record` is how far those who have been right agree."""
    percentile = 50 if state.volatility_percentile is None else state.volatility_percentile
    bullish, conviction = state.leans[-1] > 0.5, 2 * state.conviction - 1
    backing = [
        (2 * rate - 1) * (1 if (state.stances[role] > 0.5) == bullish else -1)
        for role, rate in state.hit_rates.items()
        if role in state.stances
    ]
    return {
        "constant": 1.0,
        "volatility": state.yearly_volatility or 0.0,
        "volatility_rank": percentile / 100,
        "high_volatility": float(percentile >= _HIGH_VOLATILITY),
        "conviction": conviction,
        "conviction_x_rank": conviction * percentile / 100,
        "disagreement": state.disagreement,
        "bullish": float(bullish),
        "track_record": fmean(backing or [0]),
        "unheard": state.unheard,
        "swing": abs(state.leans[-1] - state.leans[-2]) if state.rounds else 0.0,
    }


class Choice(Frozen):
    """The moves open after so many rounds, besides concluding."""

    rounds: int = Field(ge=0, le=MOST_ROUNDS)
    escalated: bool
    moves: dict[Move, Line]


class Trained(Frozen):
    """Where a policy came from. It has seen prices up to `last`."""

    tickers: tuple[str, ...]
    first: dt.date
    last: dt.date
    decisions: int
    reward: str
    token_price: float


class Policy(Frozen):
    """`emphasis` multiplies an analyst's weight. At a stage that it does not list, the policy concludes."""

    trained: Trained | None = None
    emphasis: dict[str, Annotated[float, Field(ge=1e-6, le=1e6)]] = Field(default_factory=dict)
    stages: tuple[Choice, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _lists_each_stage_once(self) -> Self:
        if len({(each.rounds, each.escalated) for each in self.stages}) < len(self.stages):
            raise ValueError("Two stages have the same rounds and escalated; remove one")
        return self

    def weigh(self, weights: ByRole, hit_rates: ByRole) -> dict[str, float]:
        return weighted(weights, hit_rates, self.emphasis)

    def move(self, state: DebateState) -> Move:
        features, worth = features_of(state), {Move.CONCLUDE: 0.0}
        for stage in self.stages:
            if (stage.rounds, stage.escalated) == (state.rounds, state.escalated):
                for move, line in stage.moves.items():
                    worth[move] = sum(coefficient * features[name] for name, coefficient in line.items())
        return max(worth, key=worth.__getitem__)

    def as_toml(self) -> str:
        table = self.model_dump(mode="json", exclude_none=True)
        return _HEADER + tomli_w.dumps({"format_version": Format.TOML, **table})


def read_policy(settings: DeskSettings) -> Policy | None:
    if settings.coordinator.policy is None:
        return None
    path = Path(settings.coordinator.policy).expanduser()
    policy = validated(Policy, read_toml(path), f"coordinator.policy {path}")
    analysts = [f"{name}_analyst" for name in (*dict(settings.analysts.weights), *settings.analysts.own)]
    if unknown := [role for role in policy.emphasis if role not in analysts]:
        raise BadInputError(
            f"coordinator.policy {path} weighs {unknown[0]}, and the analysts are {', '.join(analysts)}. "
            "Use the settings that it was trained with."
        )
    return policy
