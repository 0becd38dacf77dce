"""Stored bars that would give a false return, and what the user has said of them with `data split`."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from local_agents.errors import BadInputError
from local_agents.market.actions.moves import (
    SPLIT_SIZED,
    Floats,
    Mask,
    Moves,
    is_whole,
    nearest_whole,
    previous,
    unpaid_gaps,
    whole_jumps,
)
from local_agents.market.actions.payouts import impossible
from local_agents.market.actions.reconcile import reconcile_actions
from local_agents.market.actions.splits import FAR, PLAIN_SPLIT
from local_agents.market.share_basis import rebased
from local_agents.market.store.schemas import MEND
from local_agents.market.store.seams import DOUBTFUL_STEP

_MOST_NAMED = 10


@dataclass(frozen=True, eq=False)
class Jump:
    """Into the ticker's bar of number `bar`. `days` holds each bar's day, and `fault` the cause and cure."""

    ticker: str
    days: pd.DatetimeIndex
    bar: int
    fault: str

    @property
    def day(self) -> date:
        day: date = self.days[self.bar].date()
        return day

    def is_crossed(self, first: date, last: date, lookback: int) -> bool:
        return self.day <= last and bool(self.bar > self.days.searchsorted(pd.Timestamp(first)) - lookback)


def with_declared(bars: pd.DataFrame, days: pd.DatetimeIndex, declared: pd.DataFrame) -> pd.DataFrame:
    """The bars adjusted for each declared split that they still jump at. `days` holds each bar's day."""
    for day, ratio in zip(declared["date"], declared["ratio"], strict=True):
        at = int(days.searchsorted(day))
        if not 0 < at < len(bars):
            continue
        splits, mends = (bars[name].to_numpy(copy=True) for name in ("split", MEND))
        if (mend := np.nan_to_num(mends[at], nan=1.0)) != 1:  # The user's word goes before an inference.
            bars, splits[at], mends[at] = _split_at(bars, at, 1 / mend), 1.0, np.nan
        size, moves = np.log(ratio), Moves.of(bars)
        plain = abs(size) >= min(PLAIN_SPLIT, 4 * moves.noise)
        if moves.show(np.array(-size))[at] if plain else not np.isclose(splits[at], ratio):
            bars = _split_at(bars, at, ratio)
        # The source may list this very split for a later day.
        is_new = ratio != 1 and not np.isclose(splits[at : at + FAR], ratio).any()
        splits[at] = ratio if is_new else np.nan_to_num(splits[at], nan=1.0)
        bars = bars.assign(**{"split": splits, MEND: mends})
    return bars


def _split_at(bars: pd.DataFrame, at: int, ratio: float) -> pd.DataFrame:
    return rebased(bars, np.where(np.arange(len(bars)) < at, 1 / ratio, 1.0))


def _left_open(bars: pd.DataFrame) -> Mask:
    """Jumps whose split is unknown: by a whole ratio, or where the bars around them record splits."""
    stated, size = bars["split"].notna().to_numpy(), np.abs(unpaid_gaps(bars))
    before, after = np.append(False, stated[:-1]), np.append(stated[1:], False)
    amid_stated = ((before | after) & (size > SPLIT_SIZED)) | (before & after & (size > DOUBTFUL_STEP / 3))
    return np.asarray(~stated & (whole_jumps(bars) | amid_stated))


def unexplained_jumps(
    ticker: str,
    bars: pd.DataFrame,
    days: pd.DatetimeIndex,
    declared: pd.DataFrame,
    unchecked: Mask,
    currency: str,
) -> list[Jump]:
    """`unchecked` marks the bars that were stored without their splits and payouts being reconciled."""
    moves, close = Moves.of(bars), bars["close"].to_numpy()
    name, faults = shlex.quote(ticker), {}
    again = f"import the file again, or fetch it again after `local-agents data remove {name} --kind prices`"
    if unchecked.any():
        mended = reconcile_actions(bars, currency=currency).bars
        scale = np.log(mended["close"].to_numpy() / close)
        paid = mended["dividend"].to_numpy() / np.exp(scale)
        wrong = (np.abs(scale - previous(scale)) > 1e-6) | ~np.isclose(paid, bars["dividend"].fillna(0.0))
        for at in np.flatnonzero(wrong & (unchecked | np.roll(unchecked, 1))):
            faults[at] = f"has a split, a dividend or a switch of unit that was stored wrongly; {again}"
    for at in np.flatnonzero(impossible(bars["dividend"].to_numpy(), previous(close), moves)):
        faults.setdefault(
            at,
            f"has a dividend of {bars['dividend'].iloc[at]:g} beside a price of {close[at - 1]:g} that does "
            "not fall by it; correct it and import the file again, or leave the bar out with "
            f"`local-agents data remove {name} --kind prices --from {days[at]:%F} --to {days[at]:%F}`",
        )
    if not ticker.startswith("^"):  # An index has no shares to split.
        for at in np.flatnonzero(_left_open(bars)):
            day, spelt = days[at].date(), _likely_ratio(np.exp(-np.array([moves.gap[at], moves.change[at]])))
            faults[at] = (
                f"jumps from {close[at - 1]:g} to {bars['open'].iloc[at]:g}, and its source does not say "
                f"whether that is a split. If it is, run `local-agents data split {name} {day}={spelt}`; "
                f"if the move was real, `local-agents data split {name} {day}=1`"
            )
    explained = set(days.searchsorted(declared["date"]))
    return [
        Jump(ticker, days, int(at), fault)
        for at, fault in sorted(faults.items())
        if at and at not in explained
    ]


def _likely_ratio(ratios: Floats) -> str:
    for whole in nearest_whole(ratios[is_whole(ratios)]):
        return f"{whole:.0f}" if whole >= 1 else f"1:{1 / whole:.0f}"
    return "RATIO"


def refuse_jumps(jumps: Iterable[Jump]) -> None:
    lines = [f"{each.ticker} on {each.day} {each.fault}." for each in jumps]
    if lines:
        more = [f"There are {len(lines) - _MOST_NAMED} more."] * (len(lines) > _MOST_NAMED)
        raise BadInputError(
            "\n  ".join(["These prices could give a false return:", *lines[:_MOST_NAMED], *more])
        )
