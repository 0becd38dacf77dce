"""Where prices change their share basis: at listed splits, beside them, and at splits that are not listed."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from local_agents.market.actions.moves import (
    BEYOND_NEWS,
    HEAVY_SURGE,
    SOME_SURGE,
    SPLIT_SIZED,
    Floats,
    Mask,
    Moves,
    nearest_whole,
    trade_surge,
)
from local_agents.market.actions.steps import Steps

# Whether prices have been through a smaller split than this cannot be told from one night's move.
PLAIN_SPLIT = float(np.log(1.2))
# In bars: how late or early a split may be listed, and how far back a vendor may stop applying it.
NEAR, _MONTH, FAR = 5, 20, 250
_LARGEST_YIELD_ON_A_SPLIT = 0.04
# An exchange's previous close steps by more than this for new shares, and seldom for cash.
_LARGEST_CASH_STEP = 0.08


@dataclass(frozen=True)
class Splits:
    """`recorded` holds each split on its date. Prices before a bar are to be divided by its `unapplied`.

    A `doubtful` jump fits a listed split, but lies too far off or came with too much trade to be sure.
    """

    recorded: Floats
    unapplied: Floats
    on_date: Mask
    misplaced: Mask
    doubtful: Mask


def listed_once(listed: Floats, moves: Moves) -> Floats:
    """Of one split that is listed on two nearby days, keeps the day on which prices jump, or the first."""
    listed, shown = listed.copy(), moves.show(-np.log(listed))
    for first, second in pairwise(np.flatnonzero(listed != 1)):
        if second - first <= NEAR and listed[first] == listed[second] and not shown[[first, second]].all():
            listed[first if shown[second] else second] = 1.0
    return listed


def payouts_beside_splits(share: Floats, listed: Floats, moves: Moves) -> tuple[Floats, Mask]:
    """The part of each gap that a large dividend accounts for, so that it is not taken for a split.

    A special dividend often comes with a consolidation. The mask is where it is stated for an old share.
    """
    fall, per_old_share = np.zeros(len(share)), np.zeros(len(share), bool)
    for bar in np.flatnonzero(share > _LARGEST_YIELD_ON_A_SPLIT):
        jump = -np.log(listed[bar])
        # The split is applied; or it is not, and the dividend is for a new share or for an old one.
        readings = [
            (share[bar], 0.0, False),
            (share[bar] * listed[bar], jump, False),
            (share[bar], jump, True),
        ]
        best = max(0.03, 3 * moves.noise)
        for paid, unapplied, is_old in readings:
            if paid < 1 and (miss := abs(moves.gap[bar] - unapplied - np.log1p(-paid))) < best:
                best, fall[bar], per_old_share[bar] = miss, np.log1p(-paid), is_old
    return fall, per_old_share


def place_listed(listed: Floats, moves: Moves, steps: Steps, volume: Floats) -> Splits:
    size = np.log(listed)
    large = np.abs(size) >= PLAIN_SPLIT
    stepped = np.abs(steps.size + size) < np.abs(steps.size)
    on_date = large & moves.show(-size)
    # A small one shows in a step, or stands out from the noise, or was treated as the large ones were.
    plain = np.abs(size) > 4 * moves.noise
    unaided = np.where(plain, moves.show(-size), on_date.any())
    on_date |= ~large & (size != 0) & ~np.isnan(moves.gap) & np.where(np.isnan(steps.size), unaided, stepped)
    stands_out = np.abs(size) > 4 * moves.gap_noise
    on_date |= stands_out & (np.abs(moves.gap + size) < np.abs(size) / 3)
    misplaced, doubtful = np.zeros((2, len(listed)), bool)
    splits = Splits(listed.copy(), np.where(on_date, listed, 1.0), on_date, misplaced, doubtful)
    for at in np.flatnonzero((large & ~(on_date & stepped)) | (stands_out & ~on_date)):
        _follow_back(splits, int(at), listed, moves, steps, volume)
    return splits


def _follow_back(splits: Splits, at: int, listed: Floats, moves: Moves, steps: Steps, volume: Floats) -> None:
    """Finds the other bars at which prices pass between the bases before and after the split at `at`."""
    size = np.log(listed[at])
    distance = np.abs(np.arange(len(listed)) - at)
    tolerance = np.where(distance <= NEAR, max(0.1, abs(size) / 8), 0.03).clip(3 * moves.noise)
    if abs(size) < PLAIN_SPLIT:
        tolerance = np.where(distance > 0, 3 * moves.gap_noise, 0.0) * (moves.gap * size < 0)
    fits = np.abs(np.abs(moves.gap) - abs(size)) < np.minimum(tolerance, abs(size) / 3)
    own_event = moves.show(steps.size) & (np.abs(steps.size) > SPLIT_SIZED / 2)
    fits &= (splits.unapplied == 1) & ((distance <= NEAR) | ((abs(size) > SPLIT_SIZED) & ~own_event))
    fits[at + NEAR + 1 :] = False
    behind = int(splits.on_date[at])  # How many times the bars reached so far lack the split.
    for bar in np.flatnonzero(fits)[::-1]:
        direction, near = 1 if moves.gap[bar] * size < 0 else -1, distance[bar] <= NEAR
        if behind + direction not in ((-1, 0, 1) if bar == at else (0, 1)) or (bar > at and behind):
            continue
        comes_back = (fits & (moves.gap * moves.gap[bar] < 0))[max(bar - NEAR, 0) : bar + NEAR + 1].any()
        surge = 1.0 if comes_back or (near and abs(size) > BEYOND_NEWS) else trade_surge(volume, bar)
        if surge > HEAVY_SURGE:
            continue
        reach = _MONTH if 0.5 < listed[at] < 2 else FAR  # News often moves a price by a third.
        if distance[bar] > reach or (surge > SOME_SURGE and abs(size) < BEYOND_NEWS and bar != at):
            splits.doubtful[bar] = True
            continue
        splits.unapplied[bar], splits.misplaced[bar] = listed[at] ** direction, True
        if near and not behind and direction == 1 and splits.recorded[bar] == 1:
            splits.recorded[bar], splits.recorded[at] = splits.recorded[at], 1.0
        elif bar == at and steps.size[bar] * size > 0:  # The ratio is written as old shares for one new.
            splits.recorded[at] = 1 / listed[at]
        behind += direction


def unlisted(steps: Steps, moves: Moves, close_before: Floats, *, lists_splits: bool) -> Floats:
    """The ratios of the splits that only a step shows, and 1 where a step is a payout or is nothing."""
    ratios = np.ones(len(steps.size))
    for bar in np.flatnonzero((np.abs(steps.size) > 0.04) & moves.show(steps.size)):
        ratio, rounding = float(np.exp(-steps.size[bar])), steps.rounding[bar]
        whole = float(nearest_whole(np.array(ratio)))
        # Each usual ratio, with the largest cash payout on the same day that could be told from it.
        usual = [] if lists_splits and whole == 2 else [(whole, _LARGEST_YIELD_ON_A_SPLIT)]
        cash = close_before[bar] * (1 - 1 / ratio)
        is_round_sum = abs(cash - round(2 * cash) / 2) < 1e-3
        likely_cash = is_round_sum and abs(round(ratio * 10) / 10 / ratio - 1) > rounding
        new_shares = steps.by_exchange[bar] and 1 - 1 / ratio > _LARGEST_CASH_STEP * (1 + likely_cash)
        if new_shares:
            usual.append((round(ratio * 20) / 20, 0.0))
            usual.append((np.floor(ratio * (1 + rounding) * 10) / 10, _LARGEST_YIELD_ON_A_SPLIT))
        elif not lists_splits and (ratio > 1.45 or not is_round_sum):
            usual += [(round(ratio * 20) / 20, 0.0), (4 / 3, 0.0)]
        fitting = [
            each
            for each, most in usual
            if each not in (0, 1) and -rounding <= 1 - each / ratio <= most + rounding
        ]
        if fitting:
            ratios[bar] = fitting[0]
        elif new_shares or ratio < 1:
            ratios[bar] = ratio
    return ratios
