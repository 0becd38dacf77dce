"""What a share was really paid, from the amounts that a source lists, its steps, and the prices."""

from dataclasses import dataclass

import numpy as np

from local_agents.market.actions.moves import Floats, Mask, Moves
from local_agents.market.actions.splits import NEAR
from local_agents.market.actions.steps import Steps
from local_agents.market.actions.units import HUNDREDTHS, has_two_units

# Vendors divide a payout by the close before or the close after, and some take off tax.
_AMOUNTS_AGREE = 0.1
# As yields. Hardly any real payout is below the first, and few are below the second.
_TOO_SMALL, _SMALL = 0.0003, 0.001
_LARGE, _IMPOSSIBLE_UNLESS_SHOWN = 0.04, 0.25


@dataclass(frozen=True)
class Payouts:
    """`cash` is for one share. The masks say where it is not the listed dividend, and why."""

    cash: Floats
    wrong_unit: Mask
    from_step: Mask
    with_gains: Mask


def reconcile_payouts(
    dividend: Floats, gains: Floats, close_before: Floats, moves: Moves, steps: Steps, currency: str
) -> Payouts:
    """All on one share basis, with the splits taken out of `moves` and `steps`."""
    stepped = np.nan_to_num(-np.expm1(steps.size))
    stepped[(stepped < 0) | _not_shown(stepped, moves)] = 0
    listed = _with_gains(dividend, gains, stepped * close_before, close_before, moves)
    share = listed / close_before

    scale = np.ones(len(listed))
    agrees = _agree(share, stepped, moves, steps)
    for factor in (100, 0.01):
        scale[(stepped > 0) & ~agrees & _agree(share * factor, stepped, moves, steps)] = factor
    # Yahoo works out its adjusted close from its own wrong amounts, so the prices have the last word.
    scale[(scale == 0.01) & _shown(share, moves)] = 1
    too_large = ((stepped == 0) | agrees) & _not_shown(share, moves)
    if not has_two_units(currency):  # Cents are rarer there, and take more evidence.
        likely = (moves.change != 0) & (share < 100 * _LARGE) & ((share > 0.1) | (too_large.sum() > 1))
        too_large &= likely | _shown(share / 100, moves)
    scale[too_large] = 0.01
    if currency in HUNDREDTHS:
        scale[((stepped == 0) | agrees) & _is_hundredth(share, moves)] = 100

    other_amount = (stepped > 0) & ~agrees & (scale == 1) & ~_nearer(share, stepped, moves)
    # Neither the prices nor the adjusted close show it, so the prices include it already.
    other_amount |= (steps.size == 0) & (scale == 1) & (share < 1) & _not_shown(share, moves, stale=_LARGE)
    cash = np.where(other_amount, _rounded(stepped * close_before), listed * scale)
    return Payouts(cash, scale != 1, other_amount, (listed != dividend) & ~other_amount)


def on_ex_dates(dividend: Floats, close_before: Floats, steps: Steps) -> Floats:
    """A dividend that is listed a few bars from the step that shows it is moved to that step."""
    dividend, stepped = dividend.copy(), np.nan_to_num(-np.expm1(steps.size) * close_before)
    for bar in np.flatnonzero((stepped > 0) & (dividend == 0)).tolist():
        for other in range(max(bar - NEAR, 0), min(bar + NEAR + 1, len(dividend))):
            if stepped[other] == 0 and abs(dividend[other] / stepped[bar] - 1) < 2 * _AMOUNTS_AGREE:
                dividend[bar], dividend[other] = dividend[other], 0.0
                break
    return dividend


def impossible(cash: Floats, close_before: Floats, moves: Moves) -> Mask:
    """The payouts that are so large that they cannot have been made without the price showing it."""
    share = cash / close_before
    return (share > _IMPOSSIBLE_UNLESS_SHOWN) & _not_shown(share, moves)


def prices_fall_by(cash: Floats, close_before: Floats, moves: Moves) -> bool | None:
    """Whether prices fall by the payouts, as they do unless they include them. None if it is not plain."""
    share = np.nan_to_num(cash / close_before)
    weight = float(share @ share)
    if len(share) < 2 * NEAR or not weight:
        return None
    if np.allclose(moves.fall[share > 0], share[share > 0], rtol=0.01, atol=0):
        return True
    passed_on, error = float(share @ np.nan_to_num(moves.fall)) / weight, moves.noise / weight**0.5
    if error < 0.25 and abs(passed_on - round(passed_on)) < 0.3 and round(passed_on) in (0, 1):
        return passed_on > 0.5
    return None


def included_payouts(
    dividend: Floats, close_before: Floats, moves: Moves, currency: str
) -> tuple[Payouts, Floats]:
    """For prices that were adjusted for their dividends, perhaps in the wrong unit.

    Gives what is still to be paid of those taken too small, and the jumps left by those taken too large.
    """
    jumps, later = np.ones(len(dividend)), 1.0
    for bar in np.flatnonzero(dividend[1:] * has_two_units(currency))[::-1] + 1:
        share = dividend[bar] / (close_before[bar] / later + dividend[bar])
        jump = np.log((1 - share / 100) / (1 - share))
        if jump > max(_LARGE, 4 * moves.noise) and abs(moves.gap[bar] - jump) < jump / 3:
            jumps[bar] = np.exp(jump)
        later *= 1 - share
    too_small = _is_hundredth(dividend / close_before, moves) & (currency in HUNDREDTHS)
    nowhere = np.zeros(len(dividend), bool)
    return Payouts(99 * dividend * too_small, too_small | (jumps != 1), nowhere, nowhere), jumps


def _with_gains(
    dividend: Floats, gains: Floats, stepped: Floats, close_before: Floats, moves: Moves
) -> Floats:
    """Some sources count a fund's capital gain in its dividend, and some beside it."""
    if not gains.any():
        return dividend
    total = dividend + gains
    seen = np.where(stepped > 0, stepped, moves.fall * close_before)
    included = np.abs(dividend - seen) < np.abs(total - seen)
    included |= _nearer(dividend / close_before, total / close_before, moves)
    return np.where(included & (dividend >= gains), dividend, total)


def _agree(share: Floats, stepped: Floats, moves: Moves, steps: Steps) -> Mask:
    slack = _AMOUNTS_AGREE * stepped + steps.rounding * (share > 0)
    of_later_close = share / (np.exp(moves.change) + share)
    return np.asarray(np.minimum(np.abs(share - stepped), np.abs(of_later_close - stepped)) <= slack)


def _nearer(share: Floats, other: Floats, moves: Moves) -> Mask:
    """Where the price fell by `share` and plainly not by `other`."""
    miss = np.abs(moves.fall - other)
    return np.asarray((share > 0) & (miss > 3 * moves.noise) & (np.abs(moves.fall - share) < miss / 3))


def _shown(share: Floats, moves: Moves) -> Mask:
    return _nearer(share, np.zeros(len(share)), moves)


def _not_shown(share: Floats, moves: Moves, stale: float = 3 * _LARGE) -> Mask:
    """Where a large yield is claimed, and neither that bar nor one beside it fell by anything like it."""
    fall = np.nan_to_num(np.maximum(moves.fall, -np.expm1(moves.change)))
    beside = np.maximum(np.append(fall[1:], 0), np.append(0, fall[:-1]))
    # A share that is seldom traded may pass an ordinary ex-date with its price unchanged.
    least = np.where(moves.change == 0, stale, max(_LARGE, 4 * moves.noise))
    return np.asarray((share >= 1) | ((share > least) & (fall < share / 3) & (beside < share * 2 / 3)))


def _is_hundredth(share: Floats, moves: Moves) -> Mask:
    """Pounds beside prices in pence: a tiny yield, of which a hundred times fits the fall in the price."""
    miss = np.abs(moves.fall - 100 * share)
    likely = (share < _TOO_SMALL) & (100 * share - moves.fall < 2 * moves.noise)
    return np.asarray((share > 0) & (likely | ((share < _SMALL) & (miss < 50 * share))))


def _rounded(cash: Floats) -> Floats:
    """To a hundredth of a cent, unless that would lose much of the amount."""
    return np.where(cash > 0.005, cash.round(4), cash)
