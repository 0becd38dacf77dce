"""Prices that switch between a currency and its hundredths, as Yahoo's do in London."""

import numpy as np

from local_agents.market.actions.moves import Floats, Moves, trade_surge
from local_agents.market.actions.splits import NEAR

# Each with the currency of which it is a hundredth.
HUNDREDTHS = {"GBp": "GBP", "ZAc": "ZAR", "ILA": "ILS"}
_QUOTED_BOTH_WAYS = (*HUNDREDTHS, *HUNDREDTHS.values())
_HUNDRED = float(np.log(100))
_OWN_MOVE = 0.3
# A share that really loses 99% overnight is traded many times more than usual.
_COLLAPSE_SURGE = 20


def has_two_units(currency: str) -> bool:
    return currency in _QUOTED_BOTH_WAYS


def hundredfold(change: Floats) -> Floats:
    """1 for a log change of about a hundred times, -1 for one of a hundredth, else 0."""
    return np.where(np.abs(np.abs(change) - _HUNDRED) < _OWN_MOVE, np.sign(change), 0.0)


def unit_factors(prices: Floats, volume: Floats, listed: Floats, currency: str) -> Floats:
    """What each open, high, low and close is multiplied by to be in `currency`. `listed` holds splits."""
    moves, two_units = Moves.between(prices[:, 0], prices[:, -1]), has_two_units(currency)
    switches = hundredfold(moves.change)
    if two_units:  # The unit may switch on the very day of a split.
        switches = np.where(switches == 0, hundredfold(moves.change + np.log(listed)), switches)
    else:
        switches *= switches == hundredfold(moves.gap)
    for at in np.flatnonzero(hundredfold(np.log(listed))):  # A consolidation of 100 shares is no switch.
        switches[max(at - NEAR, 0) : at + NEAR + 1] = 0
    if np.count_nonzero(switches) == 1 and switches.min() < 0:
        switches *= trade_surge(volume, int(switches.argmin())) < _COLLAPSE_SURGE
    level = np.cumsum(switches)
    if np.ptp(level) > 1 or not (two_units or level[-1] == 0):
        level[:] = 0  # Elsewhere only a jump that comes back is sure to be no split.
    if two_units:
        level -= level.max() if currency in HUNDREDTHS else level.min()
    within_bar = hundredfold(np.log(prices / prices[:, -1:])) * two_units
    return np.asarray(100.0 ** -(level[:, None] + within_bar))
