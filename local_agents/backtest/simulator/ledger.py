"""The state of a simulation, as records that compiled code can change in place."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numba.extending import register_jitable
from vectorbt.portfolio.enums import order_dt

from local_agents.backtest.result import CutReason, FillReason
from local_agents.risk.portfolio import LIMIT_NAMES

# One row of a record array, and such an array. No type checker knows their fields.
Record: TypeAlias = Any
Records: TypeAlias = Any

# Compiled code cannot hold a string enum, so it stores a reason as its place in the enum.
ORDER, STOP, TARGET, HORIZON, MARGIN_CALL, DELISTED = range(len(FillReason))
VOLUME, LOCKED_BAR, AWAITS_SALE, OPENED_PAST_STOP, OPENED_PAST_TARGET, UNFILLED = range(
    len(LIMIT_NAMES), len(CutReason)
)
# What a position may do at the current moment of a bar.
# A limit order outside its zone may only REDUCE: what it takes off a position goes at the first open.
WAIT, REDUCE, TRADE = range(3)


def _layout(floats: str, integers: str) -> np.dtype[Any]:
    fields = [(name, "f8") for name in floats.split()] + [(name, "i8") for name in integers.split()]
    return np.dtype((np.record, fields))


# `weight` is the standing order, and the next seven are its terms; NaN is none, since every comparison with
# it is false. `price` is the latest, and `room` the shares that the bar still allows, NaN with no bar or
# in a halt. `is_locked` says that the bar's single price set that room, and not the user's cap.
_POSITION = _layout(
    "weight side zone_low zone_high stop target trail bars_left shares price volume room",
    "reason may is_locked",
)
_ACCOUNT = _layout("cash peak", "bar fill_count cut_count waited_in_halt")
_CUT = _layout("before after", "bar column reason")
# `price` is before costs, and `equity` is the account's after an entry or before an exit.
_NOTE = _layout("price equity", "reason is_entry")
_FLOW = _layout("dividends borrow interest", "")


class Rules(NamedTuple):
    """Costs as fractions. `volume_share` is `inf` for no cap."""

    buy_fee: float
    sell_fee: float
    slippage: float
    impact: float
    volume_share: float
    borrow_rate: float
    maintenance_margin: float


class Ledger(NamedTuple):
    """`account` has one row. `fills` are vectorbt's order records, with a row of `notes` for each."""

    account: Records
    fills: Records
    notes: Records
    cuts: Records
    flows: Records


def open_books(bar_count: int, ticker_count: int, cash: float) -> tuple[Ledger, Records]:
    """An empty ledger and the positions."""
    account, positions = np.zeros(1, _ACCOUNT), np.zeros(ticker_count, _POSITION)
    account["cash"] = account["peak"] = cash
    for name in ("weight", "zone_low", "zone_high", "stop", "target", "trail", "bars_left"):
        positions[name] = np.nan
    # A bar has four moments, each with at most one fill and each cut once. Unwritten rows take no memory.
    moments = 4 * bar_count * ticker_count
    fills, notes = np.empty(moments, order_dt), np.empty(moments, _NOTE)
    cuts = np.empty(moments * len(CutReason), _CUT)
    return Ledger(account, fills, notes, cuts, np.zeros(bar_count, _FLOW)), positions


@register_jitable
def record_cut(account: Record, cuts: Records, column: int, before: float, after: float, reason: int) -> None:
    cut = cuts[account.cut_count]
    cut.bar, cut.column, cut.before, cut.after, cut.reason = account.bar, column, before, after, reason
    account.cut_count += 1
