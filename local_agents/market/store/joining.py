"""Keeps a series of bars one company's, and on one share basis, when new bars join the stored ones."""

from collections.abc import Container

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from local_agents.market.actions.moves import SPLIT_SIZED, is_whole, last_digit
from local_agents.market.share_basis import (
    NO_ACTION,
    looks_like_split,
    rebased,
    splits_after,
)
from local_agents.market.store.schemas import BAR_VALUES, MEND, OHLCV
from local_agents.market.store.seams import DOUBTFUL_STEP, ContradictionError, check_seams, split_between

# Vendors' closes differ by less, and a dividend adjustment mostly by more.
_SAME_BASIS_TOLERANCE = 0.002
_FEWEST_TO_RESCALE_BY = 3
_JOINS_WITHIN = 0.05


def join_bars(
    stored: pd.DataFrame,
    imported: pd.DataFrame,
    restated: bool = False,
    explained: Container[pd.Timestamp] = (),
) -> tuple[pd.DataFrame, list[str]]:
    """The bars to write over the stored ones, and warnings about what that changes.

    A `restated` source gives all history on today's basis, so the stored bars are moved to its basis.
    `explained` holds the days on which the two may meet with a jump.
    """
    imported = imported.assign(**{name: np.nan for name in NO_ACTION if name not in imported}).sort_index()
    if stored.empty or imported.empty:
        return imported, []
    imported, warnings = _with_stored_splits(stored, imported)
    ratio = _shared_ratio(stored, imported)
    steps = np.log(ratio).diff()
    if not restated:
        _refuse_contradiction(stored, imported, ratio)
        if _on_another_basis(stored, imported):
            cause = (
                f"its prices are on another share basis than the stored ones ({_example(stored, imported)})"
            )
            if len(ratio) == len(stored):
                bars, _ = _join(rebased(stored, 1 / ratio.to_numpy()), imported, steps, explained)
                return bars, [*warnings, f"{cause}, and replace them all"]
            if len(ratio) < _FEWEST_TO_RESCALE_BY:
                raise ContradictionError(
                    f"{cause}, and too few dates are shared to convert by; {covering_cure(stored)}"
                )
            restated, factor = True, float(ratio.iloc[-_FEWEST_TO_RESCALE_BY:].median())
        else:
            restated, factor = split_between(stored, imported), 1 / splits_after(stored["split"])[0]
            factor = factor if split_between(imported, stored) else 1.0
            if restated and imported["split"].iloc[0] == 1:  # Only the size of the jump speaks for it.
                imported.loc[imported.index[0], MEND] = splits_after(imported["split"])[0]
        if factor != 1 and imported.index[-1] < stored.index[-1]:
            imported = rebased(imported, factor)
            warnings.append(f"its prices were multiplied by {factor:.6g} to stand on the stored bars' basis")
    rescaled = stored.iloc[:0]
    if restated and ((factors := _restatement(stored, imported)) != 1).any():
        stored = rescaled = rebased(stored, 1 / factors)
        first = np.argmax(factors != 1)
        warnings.append(
            f"the source has restated its prices, as after a split, so the stored ones from "
            f"{stored.index[first]:%Y-%m-%d} were divided by {factors[first]:.6g} to match"
        )
    bars, changes = _join(stored, imported, steps, explained)
    if len(rescaled):
        bars = pd.concat([rescaled.drop(bars.index, errors="ignore"), bars]).sort_index()
    return bars, warnings + changes


def is_rescaled(stored: pd.DataFrame, joined: pd.DataFrame, imported: pd.DataFrame) -> bool:
    """Whether the result of `join_bars` moves the stored bars to another basis."""
    moved = _apart(_shared_ratio(stored, joined))
    return bool(moved.drop(imported.index, errors="ignore").any() or moved.sum() > len(stored) / 2)


def contradicted(stored: pd.DataFrame, imported: pd.DataFrame) -> pd.DataFrame:
    """The stored bars that give way to a file: those in its span, and those outside that do not join it."""
    before, after = stored[stored.index < imported.index[0]], stored[stored.index > imported.index[-1]]
    for side, (left, right) in ((before, (before, imported)), (after, (imported, after))):
        if len(side) and abs(np.log(right["open"].iloc[0] / left["close"].iloc[-1])) < _JOINS_WITHIN:
            stored = stored.drop(side.index)
    return stored


def _shared_ratio(stored: pd.DataFrame, imported: pd.DataFrame) -> pd.Series:
    return (stored["close"] / imported["close"]).dropna()


def _apart(ratio: pd.Series) -> pd.Series:
    return (ratio - 1).abs() > _SAME_BASIS_TOLERANCE


def _example(stored: pd.DataFrame, imported: pd.DataFrame) -> str:
    day = _apart(_shared_ratio(stored, imported)).idxmax()
    return (
        f"the close of {day:%Y-%m-%d} is {imported['close'][day]:g}, and {stored['close'][day]:g} is stored"
    )


def _with_stored_splits(stored: pd.DataFrame, imported: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Adjusts a file for the splits that the store knows, and that it jumps at unlisted or ends before."""
    ratio = np.log(_shared_ratio(stored, imported))
    known = stored["split"].reindex(imported.index).where(imported["split"].isna()).fillna(1.0)
    step = ratio.diff().reindex(imported.index)
    factors = splits_after(known.where((step - np.log(known)).abs() < step.abs() / 4, 1.0))[1:]
    since = stored["split"][stored.index > imported.index[-1]].prod()
    if len(ratio) and abs(ratio.iloc[-1] + np.log(since)) < _SAME_BASIS_TOLERANCE:
        factors = factors * since
    if (factors == 1).all():
        return imported, []
    return rebased(imported, 1 / factors), [f"its prices were divided by {factors[0]:.6g} for stored splits"]


def _refuse_contradiction(stored: pd.DataFrame, imported: pd.DataFrame, ratio: pd.Series) -> None:
    """One company's closes move together from day to day, on whatever basis. A few revised ones aside."""
    all_far_off = 0 < len(ratio) < len(imported) and (np.log(ratio).abs() > DOUBTFUL_STEP).all()
    if _apart(ratio).sum() <= max(1, min(3, len(ratio) // 2), len(ratio) // 10) and not all_far_off:
        return
    closes = [bars["close"][ratio.index].to_numpy() for bars in (stored, imported)]
    old, new = (np.diff(np.log(each)) for each in closes)
    rounding = sum(last_digit(each) / each[1:] for each in closes)
    move, miss = np.maximum(np.abs(old), np.abs(new)), np.abs(old - new)
    telling = (move > 2 * rounding + _SAME_BASIS_TOLERANCE) & (miss < SPLIT_SIZED)
    agreeing = np.count_nonzero(telling & (miss < move / 5 + rounding))
    disagreeing = np.count_nonzero(telling) - agreeing
    # With too few moves to go by, the ratio itself must be that of a split or of some dividends.
    last = ratio.to_numpy()[-1:]
    usual = bool(
        is_whole(last)[0]
        or abs(np.log(last[0])) < DOUBTFUL_STEP
        or np.isclose(last[0], [1.5, 2 / 3], 0.01).any()
    )
    if not (agreeing > max(1, 1.5 * disagreeing) or (disagreeing <= (len(ratio) > 4) and usual)):
        raise ContradictionError(
            f"its prices contradict the stored ones, as another company's would: "
            f"{_example(stored, imported)}, and they do not move alike. Check the ticker and the dates, or "
            "give --replace to store these in their place"
        )


def _on_another_basis(stored: pd.DataFrame, imported: pd.DataFrame) -> bool:
    """A few closes that differ are corrections, unless they would open a jump to the bars beside them."""
    ratio = _shared_ratio(stored, imported)
    if _apart(ratio).sum() > max(1, len(ratio) / 2):
        return True
    for edge, outwards in ((0, -1), (-1, 1)) if len(ratio) else ():
        day = ratio.index[edge]
        beside = stored["close"].shift(-outwards)[day]
        if looks_like_split(pd.Series([ratio[day], imported["close"][day] / beside])).all():
            return True
    return False


def _restatement(stored: pd.DataFrame, imported: pd.DataFrame) -> NDArray[np.float64]:
    """For each stored bar, what the source has divided its prices by since."""
    splits = splits_after(imported["split"])
    new_splits = splits[imported.index.searchsorted(stored.index[-1], side="right")]
    ratio = _shared_ratio(stored, imported)
    if ratio.empty or (new_splits == 1 and not _on_another_basis(stored, imported)):
        return np.full(len(stored), new_splits)
    # A median, so that a corrected close at the edge of the overlap does not rescale all beyond it.
    steady = ratio.rolling(5, center=True, min_periods=1).median()
    factor: NDArray[np.float64] = steady.reindex(stored.index, method="nearest").to_numpy()
    for exact in (*np.unique(splits), 1.0):
        factor = np.where(np.abs(factor / exact - 1) <= _SAME_BASIS_TOLERANCE, exact, factor)
    return factor


def _join(
    stored: pd.DataFrame, imported: pd.DataFrame, steps: pd.Series, explained: Container[pd.Timestamp]
) -> tuple[pd.DataFrame, list[str]]:
    """`steps` holds the log changes in the ratio of stored to new closes, before either was rescaled."""
    unsure, warnings = check_seams(stored, imported, explained)
    # A file that lists no dividends or splits keeps those that another gave, unless its prices hold them.
    step = steps.reindex(stored.index)
    included = step < -stored["dividend"] / stored["close"].shift() / 2
    kept = {
        "dividend": stored["dividend"].mask(included, 0.0),
        "split": stored["split"].mask(step.abs() > SPLIT_SIZED),
    }
    imported = imported.assign(**{name: imported[name].fillna(kept[name]) for name in NO_ACTION})
    shared = imported.index.intersection(stored.index)
    # Nor does a table of closes take away the rest of a bar whose close it repeats.
    bare = (imported["high"] == imported["low"]) & (imported["volume"] == 0)
    repeated = shared[bare[shared] & ~_apart(_shared_ratio(stored, imported))[shared]]
    imported.loc[repeated, OHLCV] = stored.loc[repeated, OHLCV]
    before, after = (bars.loc[shared, BAR_VALUES].fillna(NO_ACTION).to_numpy() for bars in (stored, imported))
    changed = shared[~np.isclose(before, after, rtol=1e-6, atol=0, equal_nan=True).all(axis=1)]
    if len(changed):
        warnings.append(f"{len(changed)} of the stored bars changed (first on {changed[0]:%Y-%m-%d})")
    if unsure:
        imported = pd.concat([stored.loc[stored.index.intersection(unsure)], imported]).sort_index()
        imported.loc[unsure, "split"] = np.nan
    return imported, warnings


def covering_cure(stored: pd.DataFrame) -> str:
    first, last = stored.index[0], stored.index[-1]
    return (
        f"import one file that covers {first:%Y-%m-%d} to {last:%Y-%m-%d} too, or give --replace to store "
        "these in their place"
    )
