"""Stored bars that would give a false return, and what the user has said of them with `data split`."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from local_agents.errors import BadInputError
from local_agents.market.actions.moves import Marks, Moves, nearest_whole, previous
from local_agents.market.actions.payouts import impossible
from local_agents.market.actions.splits import FAR, PLAIN_SPLIT
from local_agents.market.corporate_actions import reconcile_actions
from local_agents.market.share_basis import rebased, splits_after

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
        at = days.searchsorted(day)
        if not 0 < at < len(bars):
            continue
        size, splits = np.log(ratio), bars["split"].to_numpy(copy=True)
        shown = Moves.of(bars).show(np.array(-size))[at]
        if shown if abs(size) >= PLAIN_SPLIT else not np.isclose(splits[at], ratio):
            bars = rebased(
                bars, 1 / splits_after(pd.Series(np.where(np.arange(len(bars)) == at, ratio, 1.0)))[1:]
            )
        # The source may list this very split for a later day.
        if ratio == 1:
            splits[at] = np.nan_to_num(splits[at], nan=1.0)
        elif np.isnan(splits[at]) or not np.isclose(splits[at : at + FAR], ratio).any():
            splits[at] = ratio
        bars = bars.assign(split=splits)
    return bars


def unexplained_jumps(
    ticker: str,
    bars: pd.DataFrame,
    days: pd.DatetimeIndex,
    declared: pd.DataFrame,
    unchecked: Marks,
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
        for at in np.flatnonzero(moves.whole_jumps() & bars["split"].isna().to_numpy()):
            ratio, day = float(nearest_whole(np.exp(-moves.gap[at]))), days[at].date()
            spelt = f"{ratio:.0f}" if ratio >= 1 else f"1:{1 / ratio:.0f}"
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


def refuse_jumps(jumps: Iterable[Jump]) -> None:
    lines = [f"{each.ticker} on {each.day} {each.fault}." for each in jumps]
    if lines:
        more = [f"There are {len(lines) - _MOST_NAMED} more."] * (len(lines) > _MOST_NAMED)
        raise BadInputError(
            "\n  ".join(["These prices could give a false return:", *lines[:_MOST_NAMED], *more])
        )
