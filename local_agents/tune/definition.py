"""What a study searches, under which constraints, and how its days are split."""

import math
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from pydantic import Field, field_validator

from local_agents.backtest.window import Window
from local_agents.config import Frozen, flattened, read_toml, validated, with_values
from local_agents.desk.settings import DeskSettings
from local_agents.errors import BadInputError
from local_agents.market.simulated.market import Signal

Choice = bool | int | float | str | tuple[str, ...]
Params = dict[str, Choice]

_Settings = TypeVar("_Settings", bound=DeskSettings)
_BUILT_IN = Path(__file__).parent / "studies"
_SHORTEST_SEARCH, _USEFUL_SEARCH = 10, 30
_SHORTEST_HOLDOUT = 2


class SimulatedSettings(Frozen):
    """The market that a study simulates when it is given no tickers and the workspace holds none."""

    signal: Signal = Signal.PLANTED
    tickers: int = Field(default=3, ge=1)


class StudyDefinition(Frozen):
    """With no `from`, the window is the last `sessions`, or more where `min_decisions` needs more."""

    space: dict[str, tuple[Choice, ...]] = Field(default_factory=dict)
    settings: dict[str, Any] = Field(default_factory=dict)
    trials: int = Field(default=12, ge=1, le=100_000)
    seed: int = Field(default=0, ge=0)
    tickers: tuple[str, ...] = ()
    universe: Path | None = None
    simulated: SimulatedSettings = SimulatedSettings()
    first: date | None = Field(default=None, alias="from")
    last: date | None = Field(default=None, alias="to")
    sessions: int = Field(default=756, ge=1)
    min_decisions: int = Field(default=0, ge=0)
    holdout: float = Field(default=0.3, gt=0, lt=1, description="share of the window")
    holdout_decisions: int = Field(default=0, ge=0, description="a holdout grows to this many, if it can")
    target_ic: float = Field(default=0.05, ge=0.001, le=1, description="what it should be able to detect")
    folds: int = Field(default=3, ge=1, le=20)
    walk_forward: bool = False
    min_entries: int = Field(default=5, ge=1)
    max_failed: float = Field(default=0.05, ge=0, lt=1, description="share of a trial's decisions")
    max_drawdown: float | None = Field(default=None, gt=0, description="in percent")
    max_tokens: int | None = Field(default=None, gt=0, description="nominal tokens a decision, on average")

    @field_validator("space", mode="before")
    @classmethod
    def _dotted_keys(cls, space: object) -> object:
        return flattened(space) if isinstance(space, dict) else space

    @property
    def constraints(self) -> str:
        """What a feasible trial has, in words."""
        needs = [
            f"{self.min_entries} {'entry' if self.min_entries == 1 else 'entries'} or more",
            f"at most {self.max_failed:.0%} of its decisions failed",
        ]
        needs += [f"a drawdown of at most {self.max_drawdown:g}%"] if self.max_drawdown else []
        needs += [f"at most {self.max_tokens:,} tokens a decision"] if self.max_tokens else []
        return f"{', '.join(needs[:-1])} and {needs[-1]}"

    def candidates(self, key: str, base: _Settings) -> list[_Settings]:
        """The base settings with each value that the space allows for one key."""
        return [
            with_values(base, {key: value}, "The study's space") for value in self.space.get(key, ())
        ] or [base]


def built_in_study(*, gpu: bool) -> Path:
    return _BUILT_IN / ("workstation.toml" if gpu else "quick.toml")


def read_definition(path: Path) -> StudyDefinition:
    definition = validated(StudyDefinition, read_toml(path), str(path))
    if not definition.space:
        raise BadInputError(
            f"{path} has nothing to search. Add a [space], such as debate.rounds = [0, 1, 2]."
        )
    for key, choices in definition.space.items():
        if not choices or len(set(choices)) < len(choices):
            raise BadInputError(f"{path}: {key} must list at least one value, and each value once.")
        if key.split(".")[0] in ("costs", "account", "models"):
            raise BadInputError(
                f"{path}: a study may vary desk settings only, and {key} is not one. Remove it."
            )
    if definition.universe:  # as a definition may be run from any folder
        return definition.model_copy(update={"universe": path.parent / definition.universe.expanduser()})
    return definition


class Split(Frozen):
    search: Window
    holdout: Window


def split_sessions(
    sessions: pd.DatetimeIndex, holdout_share: float, gap: int, parts: int = 1, wanted: int = 0
) -> list[Split]:
    """Cuts the holdout into `parts`, each with a search over all that lies `gap` sessions before it.

    The gap keeps any position of a search from reaching its holdout. The holdout grows to the `wanted` days
    if that leaves a search of some weeks.
    """
    holdout = max(math.ceil(len(sessions) * holdout_share), _SHORTEST_HOLDOUT * parts)
    days = sessions.date
    if len(days) - wanted - gap >= _USEFUL_SEARCH:
        holdout = max(holdout, wanted)
    if len(days) - holdout - gap < _SHORTEST_SEARCH:
        raise BadInputError(
            f"{days[0]} to {days[-1]} has {len(days)} trading days: too few for a holdout of {holdout}, "
            f"a gap of {gap} (trader.horizon) and a search of at least {_SHORTEST_SEARCH}. Widen the window."
        )
    return [
        Split(
            search=Window(first=days[0], last=days[part[0] - gap - 1]),
            holdout=Window(first=days[part[0]], last=days[part[-1]]),
        )
        for part in np.array_split(np.arange(len(days) - holdout, len(days)), parts)
    ]
