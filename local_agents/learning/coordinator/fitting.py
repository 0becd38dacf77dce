"""Fitted Q with a ridge model, solved backwards from the last round."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from local_agents.desk.coordinator import Move
from local_agents.desk.policy import Choice, Feature
from local_agents.learning.coordinator.branches import Branch

FEATURES: tuple[Feature, ...] = get_args(Feature)
# Every coefficient starts as if this many decisions had shown it to be 0. Rewards are so noisy that choosing
# the penalty by cross-validation did worse.
_PRIOR_ROWS = 300
_DECIMALS = 4

Array = NDArray[np.float64]
Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Replayed:
    """The end of one branch, with a row for each decision: its state, and the reward for each way to stop.

    A decision that ran out of tokens or of evidence has not `reached` the end: `conclude` is what it came to.
    """

    features: Array
    reached: NDArray[np.bool_]
    conclude: Array
    stand_aside: Array


Tree = Mapping[Branch, Replayed]


def fit(tree: Tree, rows: Rows) -> tuple[Choice, ...]:
    """A further round is worth what the stages after it, already fitted, then really earned."""
    earned: dict[Branch, Array] = {}
    choices: list[Choice] = []
    for stage in sorted({_stage(branch) for branch in tree}, reverse=True):
        # Branches that moved to the deep model in different rounds look the same to a coordinator.
        alike = [branch for branch in tree if _stage(branch) == stage]
        options = {branch: _options(tree, branch, earned) for branch in alike}
        used = rows[np.all([tree[branch].reached[rows] for branch in alike], axis=0)]
        features = np.stack([tree[branch].features[used] for branch in alike], axis=1)
        rewards = np.stack(
            [np.column_stack(list(options[branch].values()))[used] for branch in alike], axis=1
        )
        moves = list(options[alike[0]])
        lines = _ridge(features.reshape(-1, len(FEATURES)), rewards.reshape(-1, len(moves)))
        lines = (lines - lines[:, :1]).round(_DECIMALS)
        choice = Choice(
            rounds=stage[0],
            escalated=stage[1],
            moves={
                move: {name: float(value) for name, value in zip(FEATURES, line, strict=True) if value}
                for move, line in zip(moves[1:], lines.T[1:], strict=True)
            },
        )
        choices.insert(0, choice)
        earned |= {branch: _follow(tree[branch], choice, options[branch]) for branch in alike}
    return tuple(choices)


def earnings(tree: Tree, choices: tuple[Choice, ...]) -> Array:
    """Each decision's reward under a fitted policy."""
    by_stage = {(choice.rounds, choice.escalated): choice for choice in choices}
    earned: dict[Branch, Array] = {}
    for branch in sorted(tree, key=len, reverse=True):
        earned[branch] = _follow(tree[branch], by_stage[_stage(branch)], _options(tree, branch, earned))
    return earned[()]


def _stage(branch: Branch) -> tuple[int, bool]:
    return len(branch), Move.ESCALATE in branch


def _options(tree: Tree, branch: Branch, earned: Mapping[Branch, Array]) -> dict[Move, Array]:
    further = {
        move: earned[(*branch, move)] for move in (Move.ARGUE, Move.ESCALATE) if (*branch, move) in tree
    }
    return {Move.CONCLUDE: tree[branch].conclude, Move.STAND_ASIDE: tree[branch].stand_aside, **further}


def _follow(end: Replayed, choice: Choice, options: Mapping[Move, Array]) -> Array:
    lines = np.array([[choice.moves.get(move, {}).get(name, 0.0) for move in options] for name in FEATURES])
    taken = np.where(end.reached, (end.features @ lines).argmax(axis=1), 0)
    return np.asarray(np.choose(taken, list(options.values())))


def _ridge(features: Array, rewards: Array) -> Array:
    """Features x moves. The penalty falls on standardised features, and not on the constant, the first."""
    from sklearn.linear_model import Ridge  # slow to import

    if not len(rewards):
        return np.zeros((features.shape[1], rewards.shape[1]))
    spread = features.std(axis=0)
    spread[spread < 1e-6] = np.inf
    fitted = Ridge(alpha=_PRIOR_ROWS).fit(features / spread, rewards)
    return np.vstack([fitted.intercept_, (fitted.coef_ / spread).T[1:]])
