"""A file's splits and payouts, and the adjustment that its prices have been through."""

import numpy as np
import pandas as pd

from local_agents.errors import BadInputError
from local_agents.ingest.tabular.aliases import plain
from local_agents.ingest.tabular.numbers import read_numbers
from local_agents.ingest.tabular.table import Table
from local_agents.market.actions.moves import SPLIT_SIZED, Moves, previous, unpaid_gaps, whole_jumps
from local_agents.market.actions.payouts import prices_fall_by
from local_agents.market.actions.reconcile import EVIDENCE, Reconciled, reconcile_actions
from local_agents.market.calendar.exchanges import Exchange
from local_agents.market.share_basis import WITH_DIVIDENDS

ACTION_FIELDS = ["dividend", "adjustment factor", *EVIDENCE]

_RATIO = r"(?i)^(.+?) ?(?::|/|-?for-?) ?(.+)$"
# A column with such a name may only repeat the row above, where a reference price allows for a split.
_MAY_ONLY_REPEAT = ("prev", "prior", "prvs")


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
    """The bars adjusted for splits, with `dividend` and `split`; and their adjustment.

    `bars` is in order, and `exchange` has the currency of the prices.
    """
    if "adjustment factor" in bars:
        implied = bars.get("adjusted close", bars["close"] * bars["adjustment factor"])
        bars = bars.drop(columns="adjustment factor").assign(**{"adjusted close": implied})
    has_adjusted = "adjusted close" in bars and bars["adjusted close"].notna().any()
    if "previous close" in bars:
        bars = bars.assign(**{"previous close": _reference_prices(table, bars, exchange)})
    reconciled = reconcile_actions(bars, currency=exchange.currency)
    is_adjusted_close = (
        "close" in table.mapped and plain(_name(table, "close")) in table.aliases["adjusted close"]
    )
    included = is_adjusted_close or (not has_adjusted and _is_yfinance_history(table, reconciled))
    if included:
        reconciled = reconcile_actions(bars, currency=exchange.currency, payouts_included=True)
    for mend in reconciled.mended:
        table.warn(mend.rows, mend.what)

    bars = reconciled.bars
    if not has_adjusted and (listed := table.column("split")) is not None and (listed == "").all():
        bars["split"] = bars["split"].mask(whole_jumps(bars) & (bars["split"] == 1))  # It says nothing.
    unstated = bars["split"].isna()
    whole = unstated & whole_jumps(bars)
    table.warn(whole, "with a jump like an unadjusted split, which stops runs until `data split` explains it")
    overnight = np.abs(unpaid_gaps(bars))
    table.warn(~whole & (overnight > SPLIT_SIZED), "with a large overnight move, which counts as a return")
    if included:
        return bars, WITH_DIVIDENDS
    if whole.any():
        return bars, "none"
    return bars, "splits" if has_adjusted or not unstated.all() else "unknown"


def opening_reference(given: pd.DataFrame, adjusted: pd.DataFrame) -> float:
    """The first bar's previous close, on the basis of the `adjusted` bars, or NaN."""
    if "previous close" not in given:
        return np.nan
    return float(given["previous close"].iloc[0] * adjusted["close"].iloc[0] / given["close"].iloc[0])


def _reference_prices(table: Table, bars: pd.DataFrame, exchange: Exchange) -> pd.Series:
    """The previous closes that speak of the bar above, and that would show a split if there were one."""
    stated, days = bars["previous close"], pd.DatetimeIndex(bars["date"])
    differs = stated.notna() & ((stated / bars["close"].shift() - 1).abs() > 1e-3)
    if (days != days.normalize()).any():  # An intraday bar's may be the day before's.
        return stated * np.nan
    after_gap = pd.Series(exchange.sessions(days[0], days[-1]).searchsorted(days), bars.index).diff() > 1
    # Where the price mostly stood still over missing sessions they are halts, and else rows left out.
    if after_gap.any() and (after_gap.sum() < 3 or differs[after_gap].mean() > 1 / 3):
        table.warn(differs & after_gap, "whose previous close is of a missing bar, so a split would not show")
        stated = stated.mask(after_gap)
    may_only_repeat = plain(_name(table, "previous close")).startswith(_MAY_ONLY_REPEAT)
    return stated * np.nan if may_only_repeat and not differs[~after_gap].any() else stated


def _is_yfinance_history(table: Table, reconciled: Reconciled) -> bool:
    listed = table.positions("split") and table.positions("dividend")
    if not listed or plain(_name(table, "split")) != "stocksplits":
        return False
    cash, close = (reconciled.bars[name].to_numpy() for name in ("dividend", "close"))
    fall = prices_fall_by(cash, previous(close), Moves.of(reconciled.bars))
    included = not (reconciled.as_traded if fall is None else fall)
    if included and cash.any():
        table.warnings.append(
            "Dividends and Stock Splits with no Adj Close is how yfinance saves prices that already "
            "include dividends, so none is paid again; if these do not, rename Stock Splits to Split"
        )
    return included


def _name(table: Table, field: str) -> str:
    return str(table.cells.columns[table.positions(field)[0]])
