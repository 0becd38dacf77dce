"""Reads together all that a source says of splits and payouts, so that its bars give the true total return.

Files and fetches both come through here. Where the source's columns disagree, its prices decide.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from local_agents.market.actions.moves import SPLIT_SIZED, Floats, Moves, previous
from local_agents.market.actions.payouts import included_payouts, on_ex_dates, reconcile_payouts
from local_agents.market.actions.splits import listed_once, payouts_beside_splits, place_listed, unlisted
from local_agents.market.actions.steps import Steps, read_steps
from local_agents.market.actions.units import hundredfold, unit_factors
from local_agents.market.share_basis import splits_after
from local_agents.market.store.schemas import MEND, PRICE_COLUMNS

EVIDENCE = ["adjusted close", "previous close", "capital gains"]


@dataclass(frozen=True)
class Mend:
    """`what` follows a count of the marked rows, as in "2 rows with ..."."""

    rows: pd.Series
    what: str


@dataclass(frozen=True)
class Reconciled:
    """`as_traded` is whether the source's prices jumped at a split on its listed date."""

    bars: pd.DataFrame
    mended: list[Mend]
    as_traded: bool


def reconcile_actions(bars: pd.DataFrame, *, currency: str, payouts_included: bool = False) -> Reconciled:
    """Bars in time order, put in one unit and on the share basis of the last, with `dividend` and `split`.

    They may have those two columns and any of EVIDENCE. A result is NaN where the source cannot tell.
    With `payouts_included` the prices are adjusted for the listed payouts, so none is paid again.
    """
    if bars.empty:
        return Reconciled(bars.drop(columns=EVIDENCE, errors="ignore"), [], False)
    listed, dividend, gains = (
        bars[name].fillna(nothing).to_numpy(float) if name in bars else np.full(len(bars), nothing)
        for name, nothing in (("split", 1.0), ("dividend", 0.0), ("capital gains", 0.0))
    )
    steps, volume = read_steps(bars), bars["volume"].to_numpy(float)
    prices = np.column_stack([bars[name].to_numpy(float) for name in PRICE_COLUMNS])
    listed = listed_once(listed, _moves(prices))
    units = unit_factors(prices, volume, listed, currency)
    prices = prices * units
    moves = _moves(prices)
    # A step of a hundred times that the prices do not take is a switch of unit in one of the two columns.
    steps = _less(steps, np.log(100) * hundredfold(steps.size) * ~moves.show(steps.size))

    close_before = previous(prices[:, -1])
    dividend = on_ex_dates(dividend, close_before, steps)
    fall, per_old_share = payouts_beside_splits(dividend / close_before, listed, moves)
    net_steps = replace(steps, size=steps.size - fall)
    splits = place_listed(listed, Moves(moves.gap - fall, moves.change - fall), net_steps, volume)
    steps = _less(steps, -np.log(splits.unapplied), beside=fall)
    dividend = dividend / np.where(per_old_share, listed, 1.0)
    paid = np.abs((dividend + gains / 2) / close_before + np.expm1(steps.size)) <= (
        -0.1 * np.expm1(steps.size) + gains / close_before / 2
    )
    unexplained = replace(steps, size=np.where(paid | (splits.unapplied != 1), 0.0, steps.size))
    found = unlisted(unexplained, moves, close_before, lists_splits="split" in bars)
    steps = _less(steps, -np.log(found))

    later = splits_after(pd.Series(splits.unapplied * found))[1:]
    prices = prices / later[:, None]
    moves, close_before = _moves(prices), previous(prices[:, -1])
    if payouts_included:
        payouts, jumps = included_payouts(dividend / later, close_before, moves, currency)
        prices = prices * splits_after(pd.Series(jumps))[1:, None]
    else:
        payouts = reconcile_payouts(dividend / later, gains / later, close_before, moves, steps, currency)

    says = ~np.isnan(steps.size)
    # An adjusted price that jumps with the close shows that the jump is real.
    settled = ("split" in bars) | (found != 1) | (says & (np.abs(moves.gap) > SPLIT_SIZED))
    unlisted_payout = payouts.from_step & ("dividend" in bars or payouts.cash > close_before / 10)
    mends = {
        "with prices a hundred times off, as between pence and pounds, now in one unit": (units != 1).any(1),
        "with a split that the earlier prices had not been adjusted for, and now are": splits.on_date,
        "with a jump that belongs to a split listed for another day or applied in part; the earlier prices "
        "are now adjusted": splits.misplaced,
        "with a split that only the adjusted or previous close shows; the earlier prices are now adjusted": (
            found != 1
        ),
        "with a dividend in another unit than the prices, now in theirs": payouts.wrong_unit,
        "with a capital gain, now paid with the dividend": payouts.with_gains,
        "with a payout that is not as listed, now paid as the adjusted or previous close shows it": (
            unlisted_payout
        ),
    }
    inferred = np.where(splits.misplaced, splits.unapplied, 1.0) * found
    inferred *= np.nan_to_num(units[:, -1] / previous(units[:, -1]), nan=1.0)
    overruled = (inferred != 1) | payouts.wrong_unit | unlisted_payout | (np.ptp(units, axis=1) > 0)
    knows_payouts = ("dividend" in bars or payouts_included) | says | (gains > 0)
    columns = {name: bars[name].array for name in bars if name not in EVIDENCE}
    columns |= dict(zip(PRICE_COLUMNS, prices.T, strict=True)) | {
        "volume": volume * later,
        "dividend": np.where(knows_payouts, payouts.cash, np.nan),
        "split": np.where(settled & ~splits.doubtful, splits.recorded * found, np.nan),
        MEND: np.where(overruled, inferred, np.nan),
    }
    mended = [Mend(pd.Series(rows, bars.index), what) for what, rows in mends.items() if rows.any()]
    return Reconciled(pd.DataFrame(columns, bars.index), mended, bool(splits.on_date.any()))


def _moves(prices: Floats) -> Moves:
    return Moves.between(prices[:, 0], prices[:, -1])


def _less(steps: Steps, known: Floats, beside: Floats | float = 0.0) -> Steps:
    """The steps without a known log change, wherever they hold it. They may hold `beside` as well."""
    rest = steps.size - known
    size = np.where(np.abs(rest - beside) < np.abs(steps.size - beside), rest, steps.size)
    return replace(steps, size=np.where(np.abs(size) <= steps.rounding, 0.0, size))
