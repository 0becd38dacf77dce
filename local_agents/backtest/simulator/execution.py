"""The compiled loop that walks the bars and decides, at each moment of one, which orders are due.

vectorbt's ready-made simulations do not fit: `from_orders` has no stops, `from_signals` takes no target
weights and misses a stop on the entry bar, and `from_order_func` compiles again in every process.
"""

import inspect
import math
import zlib

import numpy as np
from numba import njit
from numba.extending import register_jitable
from numpy.typing import NDArray

from local_agents.backtest.simulator import filling
from local_agents.backtest.simulator import ledger as books
from local_agents.backtest.simulator.filling import cash_out, fill_orders
from local_agents.backtest.simulator.ledger import (
    DELISTED,
    HORIZON,
    MARGIN_CALL,
    OPENED_PAST_STOP,
    OPENED_PAST_TARGET,
    ORDER,
    REDUCE,
    STOP,
    TARGET,
    TRADE,
    UNFILLED,
    WAIT,
    Ledger,
    Record,
    Records,
    Rules,
    record_cut,
)
from local_agents.backtest.simulator.prices import PastReturns, Prices
from local_agents.risk import exposure, portfolio
from local_agents.risk.portfolio import PortfolioLimits

_OPEN, _ZONE, _EXIT, _CLOSE = range(4)


def execute(
    prices: Prices,
    schedule: Records,
    years: NDArray[np.float64],
    risk_free: NDArray[np.float64],
    past: PastReturns,
    cash: float,
    rules: Rules,
    limits: PortfolioLimits,
) -> Ledger:
    """`years` is the time from the bar before to each bar, and `risk_free` what cash returns in each."""
    bars = np.rec.fromarrays(prices, [(name, "f8") for name in Prices._fields])
    ledger, positions = books.open_books(bars.shape[0], bars.shape[1], cash)
    _run(bars, schedule, years, risk_free, past.returns, past.known, rules, limits, ledger, positions)
    fills, cuts = ledger.account[0].fill_count, ledger.account[0].cut_count
    return ledger._replace(fills=ledger.fills[:fills], notes=ledger.notes[:fills], cuts=ledger.cuts[:cuts])


def _loop(sources: int) -> Record:
    """numba's cache watches this file alone, and what a function closes over: here, the other sources."""

    def run(
        bars: Records,
        schedule: Records,
        years: NDArray[np.float64],
        risk_free: NDArray[np.float64],
        returns: NDArray[np.float64],
        known: NDArray[np.int64],
        rules: Rules,
        limits: PortfolioLimits,
        ledger: Ledger,
        positions: Records,
    ) -> int:
        account, cuts = ledger.account[0], ledger.cuts
        for row in range(len(bars)):
            account.bar = row
            _pay_carry(positions, bars[row], years[row] * rules.borrow_rate, account, ledger.flows[row])
            for moment in range(_CLOSE + 1):
                for column in range(len(positions)):
                    position, bar = positions[column], bars[row, column]
                    if math.isnan(bar.open):
                        position.room = math.nan
                        if moment == _OPEN:
                            _take_terms(position, column, schedule[row, column], account, cuts)
                        elif moment == _CLOSE and bar.delisted > 0:
                            _leave(position, column, DELISTED, UNFILLED, account, cuts)
                            cash_out(position, column, ledger)
                        elif moment == _CLOSE and not math.isnan(bar.close):
                            _sit_out_halt(position, bar, account)
                    elif moment == _OPEN:
                        _take_terms(position, column, schedule[row, column], account, cuts)
                        _open(position, column, bar, rules, account, cuts)
                    elif moment == _ZONE:
                        _reach_zone(position, bar)
                    elif moment == _EXIT:
                        _reach_exit(position, column, bar, account, cuts)
                    else:
                        position.price = bar.close
                        position.bars_left -= 1
                equity = _equity(positions, account)
                if moment in (_OPEN, _CLOSE):
                    _call_margin(positions, equity, rules, account, cuts)
                if _any_due(positions):
                    fill_orders(positions, equity, returns[: known[row]], rules, limits, ledger)
            if risk_free[row] != 0 and _equity(positions, account) > 0:
                ledger.flows[row].interest = account.cash * risk_free[row]
                account.cash += ledger.flows[row].interest
            account.peak = max(account.peak, _equity(positions, account))
        return sources

    return njit(cache=True)(run)


_run = _loop(zlib.crc32("".join(map(inspect.getsource, (filling, books, portfolio, exposure))).encode()))


@register_jitable
def _pay_carry(positions: Records, bars: Records, borrow: float, account: Record, flow: Record) -> None:
    """Before any trade: a dividend is paid to, or owed by, whoever held the night before."""
    for column in range(len(positions)):
        flow.dividends += positions[column].shares * bars[column].dividend
        flow.borrow -= min(positions[column].shares, 0.0) * positions[column].price * borrow
    account.cash += flow.dividends - flow.borrow


@register_jitable
def _take_terms(position: Record, column: int, terms: Record, account: Record, cuts: Records) -> None:
    is_new = not math.isnan(terms.weight)
    if is_new or (terms.closes_long if position.side > 0 else terms.closes_short and position.side < 0):
        _leave(position, column, ORDER, UNFILLED, account, cuts)
    if is_new and terms.weight != 0:
        position.weight, position.side = terms.weight, math.copysign(1.0, terms.weight)
        position.zone_low, position.zone_high = terms.zone_low, terms.zone_high
        position.stop, position.target = terms.stop, terms.target
        position.trail, position.bars_left = terms.trail, terms.horizon


@register_jitable
def _open(position: Record, column: int, bar: Record, rules: Rules, account: Record, cuts: Records) -> None:
    """Unless costs ask for it, only a locked bar caps a fill by volume, which some sources count in lots."""
    position.price, position.volume, position.room = bar.open, bar.volume, math.inf
    if rules.impact > 0 or rules.volume_share < math.inf:
        position.room = bar.volume * rules.volume_share if bar.volume > 0 else 0.0
    position.is_locked = bar.locked > 0 and bar.volume < position.room
    if position.is_locked:
        position.room = bar.volume
    if position.side * (bar.open - position.stop) <= 0:
        _leave(position, column, STOP, OPENED_PAST_STOP, account, cuts)
    elif position.side * (bar.open - position.target) >= 0:
        _leave(position, column, TARGET, OPENED_PAST_TARGET, account, cuts)
    elif position.bars_left <= 0:
        _leave(position, column, HORIZON, UNFILLED, account, cuts)
    elif not math.isnan(position.weight):
        position.may = REDUCE if bar.open < position.zone_low or bar.open > position.zone_high else TRADE


@register_jitable
def _sit_out_halt(position: Record, bar: Record, account: Record) -> None:
    """The quote still values the position, while its order, exits and horizon wait."""
    position.price = bar.close
    for term in (position.weight, position.stop, position.target, position.trail, position.bars_left):
        if not math.isnan(term):
            account.waited_in_halt = 1


@register_jitable
def _reach_zone(position: Record, bar: Record) -> None:
    if math.isnan(position.weight):
        return
    if bar.low <= position.zone_high < bar.open:
        position.price, position.may = position.zone_high, TRADE
    elif bar.high >= position.zone_low > bar.open:
        position.price, position.may = position.zone_low, TRADE


@register_jitable
def _reach_exit(position: Record, column: int, bar: Record, account: Record, cuts: Records) -> None:
    """A bar does not say whether its low or its high came first, so assume the worse."""
    worst, best = (bar.low, bar.high) if position.side > 0 else (bar.high, bar.low)
    if position.side * (bar.open - position.price) > 0:
        # The price moved against the order to reach its zone. Only the close surely came after that.
        best = bar.close
    _trail(position, position.price)
    if position.side * (worst - position.stop) <= 0:
        position.price = position.stop
        _leave(position, column, STOP, UNFILLED, account, cuts)
    elif position.side * (best - position.target) >= 0:
        position.price = position.target
        _leave(position, column, TARGET, UNFILLED, account, cuts)
    _trail(position, best)


@register_jitable
def _trail(position: Record, price: float) -> None:
    stop = price - position.side * position.trail
    is_trailing = position.side * position.shares > 0 and position.trail > 0
    if is_trailing and not position.side * (position.stop - stop) >= 0:
        position.stop = stop


@register_jitable
def _call_margin(positions: Records, equity: float, rules: Rules, account: Record, cuts: Records) -> None:
    """Cover every short when equity is too thin for them, and close everything when it is gone."""
    owed = 0.0
    for position in positions:
        owed -= min(position.shares, 0.0) * position.price
    if equity <= rules.maintenance_margin * owed:
        for column in range(len(positions)):
            if equity <= 0 or positions[column].shares < 0:
                _leave(positions[column], column, MARGIN_CALL, UNFILLED, account, cuts)


@register_jitable
def _leave(position: Record, column: int, reason: int, cut: int, account: Record, cuts: Records) -> None:
    """Drop the standing order and its terms, and order the position closed."""
    if abs(position.weight) > 0:
        record_cut(account, cuts, column, position.weight, 0.0, cut)
    position.zone_low = position.zone_high = position.stop = position.target = math.nan
    position.trail = position.bars_left = math.nan
    position.weight, position.side, position.reason = 0.0, 0.0, reason
    position.may = WAIT if math.isnan(position.room) else TRADE


@register_jitable
def _equity(positions: Records, account: Record) -> float:
    equity: float = account.cash
    for position in positions:
        equity += position.shares * position.price
    return equity


@register_jitable
def _any_due(positions: Records) -> bool:
    due = False
    for position in positions:
        due |= position.may != WAIT
    return due
