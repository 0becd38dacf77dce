"""From the table that yfinance gives to bars that are safe to store."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from local_agents.ingest.fetch.service import FetchError
from local_agents.market.actions.reconcile import reconcile_actions
from local_agents.market.calendar.exchanges import Exchange
from local_agents.market.calendar.intervals import Interval
from local_agents.market.share_basis import LONGEST_CLOSURE, rebased
from local_agents.market.store.schemas import PRICE_COLUMNS

# Yahoo's quotes of many exchanges are delayed, so a bar that has just closed may still change.
SETTLING = pd.Timedelta(minutes=30)

_COLUMNS = {name.title(): name for name in (*PRICE_COLUMNS, "volume", "capital gains")} | {
    "Adj Close": "adjusted close",
    "Dividends": "dividend",
    "Stock Splits": "split",
}
_COMBINED = {"dividend": "sum", "capital gains": "sum", "split": "prod"}


def closed_bars(
    history: pd.DataFrame, facts: Mapping[str, Any], exchange: Exchange, interval: Interval
) -> tuple[pd.DataFrame, list[str]]:
    """The finished bars with prices, and warnings. `facts` is the reply's metadata."""
    if history.empty:
        raise FetchError("Yahoo Finance sent no bars; try again later, or give an earlier --from")
    starts = (history.index.tz_localize(None) if interval.daily else history.index.tz_convert(None)).as_unit(
        "ns"
    )
    rows = history.filter(_COLUMNS).rename(columns=_COLUMNS).set_axis(starts.rename("date")).astype(float)
    rows["split"] = rows["split"].replace(0.0, 1.0)
    rows = rows.join(exchange.closes(starts) if interval.daily else exchange.bar_closes(starts, interval))

    settled = pd.Timestamp.now("UTC") - SETTLING
    unfinished = rows["known_at"] > settled
    # Yahoo's own hours cover a listing whose exchange is not known here.
    session = facts.get("currentTradingPeriod", {}).get("regular")
    if interval.daily and session and session["end"] > settled:
        unfinished |= history.index.date >= session["end"].date()
    prices = rows[PRICE_COLUMNS]
    empty = prices.isna().any(axis=1)
    impossible = ~empty & ((prices <= 0).any(axis=1) | (rows["high"] < rows["low"]))
    kept = ~(unfinished | empty | impossible)
    _refuse_partial(history.index[kept], empty, facts.get("regularMarketTime"), interval)

    bars, waiting_split = _with_all_actions(rows, kept)
    reconciled = reconcile_actions(bars, currency=facts["currency"])
    # Yahoo has already divided all prices by a split that waits, but a series is on its last bar's basis.
    bars = rebased(reconciled.bars, waiting_split)
    faults = {
        "left out as unfinished": unfinished & ~empty,
        "left out for empty prices": empty & (rows["dividend"] == 0),
        "with a dividend and empty prices left out; the next bar carries it": empty & (rows["dividend"] != 0),
        "left out for a price of zero or less, or a high below the low": impossible & ~unfinished,
        **{mend.what: mend.rows for mend in reconciled.mended},
        f"after a gap of over {LONGEST_CLOSURE.days} days": bars.index.to_series().diff() > LONGEST_CLOSURE,
    }
    return bars, [
        f"{len(days)} row{'s' * (len(days) > 1)} {fault} (last on {days[-1]:%Y-%m-%d})"
        for fault, marked in faults.items()
        if len(days := marked.index[marked])
    ]


def _refuse_partial(
    kept: pd.DatetimeIndex, empty: pd.Series, last_trade: pd.Timestamp | None, interval: Interval
) -> None:
    if kept.empty:
        raise FetchError("Yahoo Finance sent no finished bar; try again later, or give an earlier --from")
    if last_trade is not None and last_trade - kept[-1] > LONGEST_CLOSURE:
        raise FetchError(
            f"Yahoo Finance sent prices only up to {kept[-1]:%Y-%m-%d}, though it has a trade on "
            f"{last_trade:%Y-%m-%d}; try again later"
        )
    # Most minutes of a thin stock have no trade, but most days do.
    if interval.daily and empty.mean() > 0.5:
        raise FetchError(
            f"Yahoo Finance sent {empty.sum()} of {len(empty)} days without prices; "
            "try again later, or give a later --from"
        )


def _with_all_actions(rows: pd.DataFrame, kept: pd.Series) -> tuple[pd.DataFrame, float]:
    """The action of a row that is left out moves to the next bar, or waits for the fetch that has one."""
    next_bar = np.cumsum(kept.to_numpy()) - kept.to_numpy()
    actions = rows.groupby(next_bar).agg({name: how for name, how in _COMBINED.items() if name in rows})
    count = int(kept.sum())
    bars = rows[kept].assign(**{name: actions[name].to_numpy()[:count] for name in actions})
    return bars, actions["split"].iloc[count:].prod()
