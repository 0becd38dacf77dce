"""Splits and dividends, and the adjustment that a file's prices have been through."""

import numpy as np
import pandas as pd

from local_agents.errors import BadInputError
from local_agents.market.exchanges import Exchange
from local_agents.market.reading.aliases import plain
from local_agents.market.reading.numbers import read_numbers
from local_agents.market.reading.table import Table
from local_agents.market.share_basis import looks_like_split, rebased, splits_after

ACTION_FIELDS = ["adjusted close", "previous close", "dividend", "capital gains"]

# A step in the adjustment beyond this is a split that the prices have not been put through.
_LARGEST_PAYOUT = 0.3
# Yahoo works out its adjusted close in single precision, whatever number of digits it prints.
_SMALLEST_PAYOUT = 2e-5
# Whether prices have been through a smaller split than this cannot be told from one night's move.
_PLAIN_SPLIT = np.log(1.2)
_RATIO = r"(?i)^(.+?) ?(?::|/|-?for-?) ?(.+)$"


def read_splits(table: Table, column: pd.Series) -> pd.Series:
    """New shares for one old, written as 4, 4:1 or 4 for 1. A blank or 0 means no split."""
    is_ratio = column.str.contains(r"(?i)[:/]|for")
    parts = {"split": column}
    if is_ratio.any():
        new, old = (column.str.replace(_RATIO, part, regex=True) for part in (r"\1", r"\2"))
        parts = {"split": new, "old": old.where(is_ratio, "1")}
    numbers = read_numbers(table, parts)
    ratios = numbers["split"] / numbers.get("old", 1.0)
    if (wrong := (ratios < 0) | np.isinf(ratios)).any():
        raise BadInputError(
            f"{table.place(wrong)}: split {column[wrong].iloc[0][:40]!r} is not a ratio; "
            "write one like 4 or 1:10"
        )
    return ratios.where(ratios > 0, 1.0)


def on_stored_basis(table: Table, bars: pd.DataFrame, exchange: Exchange) -> tuple[pd.DataFrame, str]:
    bars, adjustment = _adjusted(table, bars)
    return bars.drop(columns=["adjusted close", "previous close", "capital gains"], errors="ignore"), adjustment


def _adjusted(table: Table, bars: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """The bars adjusted for the splits that they list, with `dividend` and `split`; and their adjustment.

    `bars` is in order. Dividends are cash a share, NaN where the file cannot tell.
    """
    has_adjusted = "adjusted close" in bars and bars["adjusted close"].notna().any()
    has_splits = "split" in bars
    jump = bars["open"] / bars["close"].shift()
    step = _adjustment_step(bars) if has_adjusted else pd.Series(np.nan, bars.index)
    unapplied = _unapplied(bars["split"], jump, step) if has_splits else pd.Series(False, bars.index)
    dividend = pd.Series(np.nan, bars.index)
    if "dividend" in bars:
        dividend = bars["dividend"].fillna(0.0)
    elif has_adjusted:
        dividend = _implied_dividends(bars, step.mask(unapplied, 1.0))
    bars = bars.assign(dividend=dividend, split=bars["split"] if has_splits else np.nan)

    if unapplied.any():
        table.warn(unapplied, "with a split that the earlier prices had not been adjusted for, and now are")
        return rebased(bars, 1 / splits_after(bars["split"].where(unapplied))[1:]), "splits"
    if not has_adjusted and _is_yfinance_history(table):
        if dividend.any():
            table.warnings.append(
                "Dividends and Stock Splits with no Adj Close is how yfinance saves prices that already "
                "include dividends, so none is paid again; if these do not, rename Stock Splits to Split"
            )
        return bars.assign(dividend=0.0), "splits+dividends"
    if "close" in table.mapped and plain(_name(table, "close")) in table.aliases["adjusted close"]:
        return bars.assign(dividend=0.0), "splits+dividends"
    if _has_whole_split(jump):
        return bars, "none"
    return bars, "splits" if has_adjusted or has_splits else "unknown"


def _name(table: Table, field: str) -> str:
    return str(table.cells.columns[table.positions(field)[0]])


def _is_yfinance_history(table: Table) -> bool:
    listed = table.positions("split") and table.positions("dividend")
    return bool(listed) and plain(_name(table, "split")) == "stocksplits"


def _adjustment_step(bars: pd.DataFrame) -> pd.Series:
    """By how much the adjusted close scales the bars before each one, and not that one."""
    factor = bars["adjusted close"].where(bars["adjusted close"] > 0) / bars["close"]
    return factor.shift() / factor


def _unapplied(splits: pd.Series, jump: pd.Series, step: pd.Series) -> pd.Series:
    """The splits at which the prices still jump."""
    if (splits == 1).all():
        return splits != 1
    size = np.log(splits)

    def shows_split(change: pd.Series) -> pd.Series:
        return (np.log(change) + size).abs() < np.log(change).abs()

    large = (size.abs() >= _PLAIN_SPLIT) & jump.notna()
    raw = shows_split(jump) & large
    # A small one shows in the adjusted close, or else has been treated as the file's large ones have.
    small = shows_split(step).where(step.notna(), raw.any())
    return raw | (small & ~large & (size != 0) & jump.notna())


def _has_whole_split(jump: pd.Series) -> bool:
    """Whether prices jump by close to a whole number of times, short of pence to pounds."""
    jumps = jump[looks_like_split(jump)].to_numpy()
    times = np.maximum(jumps, 1 / jumps)
    return bool(((np.abs(times / times.round() - 1) < 0.05) & (times < 70)).any())


def _implied_dividends(bars: pd.DataFrame, step: pd.Series) -> pd.Series:
    """A dividend D scales all earlier adjusted closes by 1 - D / (the close before its ex-date)."""
    close, adjusted, payout = bars["close"], bars["adjusted close"], 1 - step
    rounding = _last_digit(close) / close + _last_digit(adjusted) / adjusted
    paid = (payout > _SMALLEST_PAYOUT + 1.1 * rounding) & (payout < _LARGEST_PAYOUT)
    return (payout * close.shift()).round(4).where(paid, 0.0).where(payout.notna())


def _last_digit(prices: pd.Series) -> float:
    """The step to which the prices were rounded, taken to be a cent at most."""
    known = prices.dropna().to_numpy()
    return next((10.0**-places for places in range(2, 7) if (known.round(places) == known).all()), 0.0)
