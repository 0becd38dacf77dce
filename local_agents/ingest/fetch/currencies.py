"""Puts Yahoo's dividends in the currency of their prices, and its new bars in the unit of the stored ones."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from local_agents.ingest.readers.result import Reading
from local_agents.market.actions.units import HUNDREDTHS, has_two_units, hundredfold
from local_agents.market.store.schemas import PRICE_COLUMNS

# Each unit in which prices are quoted: its currency, and how many of it make one.
_MINOR_UNITS = {minor: (major, 100) for minor, major in HUNDREDTHS.items()} | {"KWF": ("KWD", 1000)}


def exchange_rates(paid_in: pd.Series, currency: str, per_dollar: Callable[[str], pd.Series]) -> pd.Series:
    """What one unit of each day's currency was worth in `currency` at the close before that day.

    `per_dollar` gives the daily closes of a dollar in a currency. An earlier day than all gets the first.
    """
    major, units = _major(currency)

    def dollar_in(name: str, days: pd.Index) -> np.ndarray:
        if name == "USD":
            return np.ones(len(days))
        closes = per_dollar(name)
        return np.asarray(closes.to_numpy()[np.maximum(closes.index.searchsorted(days) - 1, 0)])

    rates = pd.Series(1.0, paid_in.index)
    for name, days in paid_in.groupby(paid_in).groups.items():
        other, other_units = _major(name)
        across = 1.0 if other == major else dollar_in(major, days) / dollar_in(other, days)
        rates.loc[days] = across * units / other_units
    return rates


def in_stored_unit(reading: Reading, stored: pd.DataFrame, stored_currency: str) -> Reading:
    """A few bars cannot show that they are in pounds and not pence, but the stored ones beside them do."""
    bars, currency = reading.rows, reading.currency or ""
    if not has_two_units(currency) or _major(currency)[0] != _major(stored_currency)[0]:
        return reading
    if bars.index[0] <= stored.index[0]:  # They replace all that is stored.
        return reading
    ratios = (stored["close"] / bars["close"]).dropna()
    ratio = ratios.median() if len(ratios) else stored["close"].iloc[-1] / bars["open"].iloc[0]
    new_splits = bars["split"][bars.index > stored.index[-1]].prod()
    factor = 100.0 ** float(hundredfold(np.log(ratio / new_splits)))
    bars = bars.assign(**{name: bars[name] * factor for name in (*PRICE_COLUMNS, "dividend")})
    notice = (
        f"its prices are in another unit than the stored ones, and were multiplied by {factor:g} to match"
    )
    return replace(reading, rows=bars, currency=None, warnings=reading.warnings + [notice] * (factor != 1))


def _major(currency: str) -> tuple[str, int]:
    return _MINOR_UNITS.get(currency, (currency, 1))
