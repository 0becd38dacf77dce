"""The places where one source's bars end and another's begin, with no shared date to compare them by."""

from collections.abc import Container

import numpy as np
import pandas as pd

from local_agents.errors import BadInputError
from local_agents.market.actions.moves import BEYOND_NEWS, HEAVY_SURGE, trade_surge
from local_agents.market.actions.reconcile import reconcile_actions
from local_agents.market.calendar.exchanges import Exchange
from local_agents.market.share_basis import LONGEST_CLOSURE, NO_ACTION, looks_like_split, splits_after
from local_agents.market.store.schemas import BAR_VALUES, MEND

_YEAR = pd.Timedelta(days=366)
# A smaller step between two sources is within what prices do by themselves.
DOUBTFUL_STEP = 0.1


class ContradictionError(BadInputError):
    """The new bars and the stored ones cannot both be right."""


class SeamJumpError(ContradictionError):
    def __init__(self, message: str, day: pd.Timestamp) -> None:
        super().__init__(message)
        self.day = day


def with_opening_action(
    stored: pd.DataFrame, imported: pd.DataFrame, previous_close: float, exchange: Exchange
) -> tuple[pd.DataFrame, list[str]]:
    """The first daily bar gets the split or payout that its previous close shows against the last stored."""
    last, first = stored.index[-1], imported.index[0]
    if np.isnan(previous_close) or last >= first or len(exchange.sessions(last, first)) != 2:
        return imported, []
    pair = pd.concat([stored.tail(1), imported.head(1)])[BAR_VALUES].drop(columns=list(NO_ACTION))
    later = splits_after(imported["split"])[1]
    pair.iloc[0] /= later
    found = reconcile_actions(pair.assign(**{"previous close": [np.nan, previous_close]}), currency="")
    bar, listed = found.bars.iloc[-1], imported.iloc[0]
    if _has_action(listed) or not _has_action(bar):
        return imported, []
    imported = imported.copy()
    imported.loc[first, ["dividend", "split", MEND]] = bar[["dividend", "split", MEND]].to_numpy(float)
    return imported, [f"its previous close shows a split or a payout on {first:%Y-%m-%d}, which is recorded"]


def _has_action(bar: pd.Series) -> bool:
    return bool(bar["dividend"] > 0 or abs(bar["split"] - 1) > 0)


def split_between(earlier: pd.DataFrame, later: pd.DataFrame) -> bool:
    """Whether the later bars take up where the earlier end, but for the splits that they list."""
    size = np.log(splits_after(later["split"])[0])
    gap = np.log(later["open"].iloc[0] / earlier["close"].iloc[-1])
    wait = later.index[0] - earlier.index[-1]
    if not pd.Timedelta(0) < wait <= (_YEAR if abs(size) > BEYOND_NEWS else LONGEST_CLOSURE):
        return False
    if wait <= LONGEST_CLOSURE and abs(later["split"].iloc[0] - 1) > 0:
        return bool(abs(gap + size) < abs(gap))
    calm = abs(size) > BEYOND_NEWS or trade_surge(later["volume"].to_numpy(), 0) <= HEAVY_SURGE
    return bool(calm and abs(size) > DOUBTFUL_STEP and abs(gap + size) < abs(size) / 4)


def check_seams(
    stored: pd.DataFrame, imported: pd.DataFrame, explained: Container[pd.Timestamp]
) -> tuple[list[pd.Timestamp], list[str]]:
    """Look at each place where a bar that only one side has follows a bar that only the other has.

    Gives the bars at which the share basis may change though neither side records it, and warnings.
    """
    only_stored = stored.drop(imported.index, errors="ignore").assign(side=-1)
    sides = np.where(imported.index.isin(stored.index), 0, 1)
    bars = pd.concat([only_stored, imported.assign(side=sides)]).sort_index().reset_index(names="date")
    before = bars.shift()
    ratio = (bars["open"] + bars["dividend"].fillna(0.0)) / before["close"]
    jumps, gap, later = looks_like_split(ratio), np.log(ratio), np.log(splits_after(bars["split"])[:-1])
    fits_later_splits = (np.abs(later) > DOUBTFUL_STEP) & (np.abs(gap + later) < np.abs(gap))
    unsure, warnings = [], []
    for row in bars.index[bars["side"] * before["side"] == -1]:
        start, end = before["date"][row], bars["date"][row]
        step = f"from {before['close'][row]:g} on {start:%Y-%m-%d} to {bars['open'][row]:g} on {end:%Y-%m-%d}"
        if (jumps[row] or fits_later_splits[row]) and bars["split"][row] == 1:
            unsure.append(end)
        if end - start > LONGEST_CLOSURE:
            warnings.append(
                f"with the stored bars the price goes {step} across a gap, so their share basis cannot be "
                "compared"
            )
        elif jumps[row] and end.normalize() not in explained:
            cause = f"with the stored bars the price would jump {step}, as on another share basis"
            raise SeamJumpError(cause, end)
    return unsure, warnings
