"""Insiders' trades on the market, by the time of their filing."""

from datetime import date
from typing import Any, Literal

import numpy as np
import pandas as pd

from local_agents.ask.mcp.prices import period_end
from local_agents.ask.mcp.results import (
    Amount,
    InsiderLeader,
    InsiderTotal,
    InsiderTrade,
    InsiderTrades,
    Role,
)
from local_agents.ask.parse.periods import EARLIEST, rolling
from local_agents.ask.wording import joined
from local_agents.errors import BadInputError
from local_agents.evidence.texts.quotes import plain
from local_agents.market.calendar.exchanges import exchange_of, local_day
from local_agents.market.view import MarketView

_USUAL_DAYS = 90
_LISTED = 3
_SIDES: dict[str, Literal["bought", "sold"]] = {"S": "sold", "P": "bought"}
_TITLES = {"ceo": r"\bceo\b|chief executive", "cfo": r"\bcfo\b|chief financial"}
# A company and its funds also file for their holdings in other companies, which shows in the price.
_LARGEST_PRICE_RATIO = 1.5


def insider_trades(
    view: MarketView, start: date | None, end: date | None, role: Role | None = None
) -> InsiderTrades:
    """Refuses a period that the stored filings do not reach, where no filing would not mean no trade."""
    today = local_day(view.ticker, view.at)
    end = period_end(start, end, today)
    rows = view.insider_trades(pd.Timestamp(EARLIEST, tz="UTC"))
    # A filing with no time counts from the end of its day, which is the first instant of the next.
    filed = exchange_of(view.ticker).local_dates(rows["known_at"] - pd.Timedelta(seconds=1)).date
    if not (filed <= end).any():
        raise BadInputError(
            f"No insider filing for {view.ticker} is stored up to {end}, so its insiders' trades are "
            "unknown. `local-agents data fetch` and `data import --kind insider` add filings."
        )
    start = start or rolling(end, "day", _USUAL_DAYS).first
    rows = rows.assign(filed=filed)[(filed >= start) & (filed <= end)]
    if role:
        rows = rows[rows["title"].str.contains(_TITLES[role], case=False).astype(bool)]
    trades = rows[rows["code"].isin(_SIDES) & (rows["shares"] > 0)]
    foreign = _at_another_price(view, trades)
    own = trades[~foreign].assign(value=(trades["shares"] * trades["price"]).where(trades["price"] > 0))
    sides = [own[own["code"] == code] for code in _SIDES]
    notes = {
        f"The stored filings begin only on {filed[0]}.": filed[0] > start,
        f"The latest stored filing is from {filed[-1]}.": filed[-1] < start,
        "Trades at a price far from this stock's are left out, as being in another's.": foreign.any(),
        "The values leave out trades that state no price.": own["value"].hasnans,
    }
    return InsiderTrades(
        ticker=view.ticker,
        as_of=today,
        note=joined(text for text, applies in notes.items() if applies),
        currency=view.currency,
        start=max(start, filed[0]),
        end=end,
        sales=_total(sides[0]),
        purchases=_total(sides[1]),
        other_filings=len(rows) - len(trades),
        largest=tuple(_trade(row) for side in sides for row in side.nlargest(_LISTED, "value").itertuples()),
        latest=tuple(_trade(row) for side in sides for row in side.tail(1).itertuples()),
        leaders=tuple(each for side in sides for each in _leaders(side)),
        role=role,
    )


def _at_another_price(view: MarketView, trades: pd.DataFrame) -> pd.Series:
    bars = view.prices()
    if bars.empty:
        return pd.Series(False, trades.index)
    days = trades["traded_on"].fillna(trades["known_at"].dt.tz_localize(None))
    places = np.minimum(bars.index.searchsorted(days), len(bars) - 1)
    quoted = [bars["close"].iloc[at] * bars["split"].iloc[at + 1 :].prod() for at in places]
    ratio = trades["price"].where(trades["price"] > 0) / np.array(quoted)
    return (np.maximum(ratio, 1 / ratio) > _LARGEST_PRICE_RATIO) & (days >= bars.index[0])


def _total(trades: pd.DataFrame) -> InsiderTotal:
    return InsiderTotal(
        trades=len(trades),
        insiders=trades["insider"].nunique(),
        shares=Amount.of(round(trades["shares"].sum())),
        value=Amount.of(round(trades["value"].sum())),
    )


def _leaders(trades: pd.DataFrame) -> list[InsiderLeader]:
    leaders = [
        InsiderLeader(
            insider=plain(str(name)),
            title=plain(own["title"].iloc[-1]),
            side=_SIDES[own["code"].iloc[0]],
            total=_total(own),
        )
        for name, own in trades.groupby("insider")
    ]
    return sorted(leaders, key=lambda each: -each.total.value.value)[:_LISTED]


def _trade(row: Any) -> InsiderTrade:
    priced = row.price > 0
    return InsiderTrade(
        filed=row.filed,
        traded=None if pd.isna(row.traded_on) else row.traded_on.date(),
        insider=plain(row.insider),
        title=plain(row.title),
        side=_SIDES[row.code],
        shares=Amount.of(row.shares),
        price=row.price if priced else None,
        value=Amount.of(round(row.value)) if priced else None,
    )
