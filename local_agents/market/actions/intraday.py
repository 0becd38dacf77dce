"""Gives intraday bars the dividends and splits that only the ticker's daily bars record."""

import numpy as np
import pandas as pd

from local_agents.market.calendar.exchanges import Exchange
from local_agents.market.share_basis import NO_ACTION, rebased, splits_after

# Between a session's last trade and its closing auction, on one share basis.
_CLOSES_AGREE = 0.05


def with_daily_actions(bars: pd.DataFrame, daily: pd.DataFrame, exchange: Exchange) -> pd.DataFrame:
    """The bars on the share basis of their last, with each action on the first bar of its ex-date.

    Intraday files come adjusted, as traded, or adjusted to the day they were saved. A session's two closes
    tell which. Where they cannot, a dividend might be paid on the wrong shares, so the bars stay as they are.
    """
    if daily.empty:
        return bars
    daily = daily.fillna(NO_ACTION)
    days = exchange.local_dates(bars.index)
    bases = splits_after(daily["split"])
    still_to_come = bases[daily.index.searchsorted(days, side="right")]
    # What a daily price is multiplied by to stand on the basis of the last intraday bar.
    scale = still_to_come[-1] / bars["split"][days > daily.index[-1]].prod()

    daily_closes = daily.drop_duplicates("known_at").set_index("known_at")["close"]
    ratio = bars["close"].to_numpy() / daily_closes.reindex(bars["known_at"]).to_numpy()
    possible = np.unique([*bases, scale])
    distance = np.abs(np.log(ratio[:, None] / possible))
    matched = np.where(distance.min(axis=1) < _CLOSES_AGREE, possible[distance.argmin(axis=1)], np.nan)
    # A bar takes the basis of its session's close, or of the nearest one with no split between.
    basis = pd.Series(matched).groupby(still_to_come).bfill().groupby(still_to_come).ffill().to_numpy()
    if np.isnan(basis).any():
        return bars

    within = daily.loc[days[0] : days[-1]]
    actions = within.groupby(days.searchsorted(within.index)).agg({"dividend": "sum", "split": "prod"})
    actions = actions.set_axis(bars.index[actions.index])
    return rebased(bars, scale / basis).fillna(
        {"dividend": actions["dividend"] * scale, "split": actions["split"]}
    )
