"""What a user does to stored data besides adding to it: removing rows, and saying what a jump is."""

import re
from collections.abc import Iterable, Sequence
from datetime import date

import numpy as np
import pandas as pd

from local_agents.config import Frozen
from local_agents.errors import BadInputError
from local_agents.market.actions.moves import SPLIT_SIZED, Moves
from local_agents.market.actions.splits import PLAIN_SPLIT
from local_agents.market.calendar.exchanges import exchange_of
from local_agents.market.calendar.instants import parse_day
from local_agents.market.calendar.intervals import DAILY, Interval
from local_agents.market.kinds import Kind
from local_agents.market.share_basis import LONGEST_CLOSURE
from local_agents.market.store.coverage import day_column, row_days
from local_agents.market.store.history import Change
from local_agents.market.store.market_store import MarketStore
from local_agents.market.store.schemas import DECLARED, MEND, PROFILE, STORED
from local_agents.market.store.tables import Series, Tables
from local_agents.market.symbols import normalise_ticker

_RATIO = re.compile(r"(\d*\.?\d+)(?: ?(?::|/|-?for-?) ?(\d*\.?\d+))?", re.IGNORECASE)
_LARGEST_RATIO = 1e6


class Removed(Frozen):
    ticker: str
    kind: str
    interval: Interval | None
    rows: int


class Declared(Frozen):
    """`move` is the overnight return that is left on that day, if the store has the bars."""

    date: date
    ratio: float
    move: float | None


def remove(
    store: MarketStore,
    tickers: Iterable[str],
    kind: Kind | None = None,
    first: date | None = None,
    last: date | None = None,
    interval: Interval | None = None,
) -> list[Removed]:
    """A row's day is the one that `data list` shows. With an interval, only bars of that length go."""
    names = list(dict.fromkeys(map(normalise_ticker, tickers)))
    if first and last and first > last:
        raise BadInputError(f"--from {first} is after --to {last}; swap them")
    kinds = (kind, PROFILE.name) if kind is Kind.FUNDAMENTALS else (kind,)
    removed = []
    with store.writing(Change(f"remove {' '.join(names)}")) as tables:
        catalogue = tables.catalogue()
        for ticker in names:
            held = [series for series in catalogue if series.ticker == ticker]
            chosen = [s for s in held if (kind is None or s.kind in kinds) and interval in (None, s.interval)]
            if not chosen:
                what = " ".join(filter(None, [interval, kind])) or "data"
                raise BadInputError(
                    f"no {what} for {ticker} is stored; `local-agents data list` shows what is"
                )
            for series in chosen:
                if rows := _delete(tables, series, first, last):
                    removed.append(
                        Removed(ticker=ticker, kind=series.kind, interval=series.interval, rows=rows)
                    )
            if not (kind or first or last or interval):  # Else the same prices may be about to come back.
                _delete(tables, Series(ticker, DECLARED.name), None, None)
        if not removed:
            raise BadInputError("no stored row has such a date; `local-agents data list` shows the spans")
    return removed


def _delete(tables: Tables, series: Series, first: date | None, last: date | None) -> int:
    rows = tables.select(series, *dict.fromkeys([*STORED[series.kind].key, day_column(series)]))
    days = row_days(series, rows[day_column(series)]).date
    return tables.delete(series, rows[(days >= (first or date.min)) & (days <= (last or date.max))])


def parse_split(text: str) -> tuple[date, float]:
    day, _, ratio = (part.strip() for part in text.partition("="))
    written = _RATIO.fullmatch(ratio)
    new, old = (float(written[1]), float(written[2] or 1)) if written else (0.0, 1.0)
    if not (old > 0 and 1 / _LARGEST_RATIO <= new / old <= _LARGEST_RATIO):
        raise BadInputError(
            f"{text[:40]!r} is not DATE=RATIO, the first day after the jump and new shares for one old; "
            "write 2020-08-31=4, or 2020-08-31=1:10 for a reverse split, or 2020-08-31=1 for a real move"
        )
    return parse_day(day), new / old


def declare_splits(store: MarketStore, ticker: str, splits: Sequence[tuple[date, float]]) -> list[Declared]:
    """Each replaces what was said of its day before."""
    ticker = normalise_ticker(ticker)
    command = f"split {ticker} " + " ".join(f"{day}={ratio:g}" for day, ratio in splits)
    with store.writing(Change(command)) as tables:
        priced = [s for s in tables.catalogue() if s.ticker == ticker and s.interval]
        if not priced:
            raise BadInputError(f"no prices for {ticker} are stored; `local-agents data list` shows what is")
        gaps = [_overnight_gaps(tables, series) for series in priced]
        declared = [_checked(ticker, gaps, day, ratio) for day, ratio in dict(splits).items()]
        rows = {
            "date": pd.to_datetime([each.date for each in declared]),
            "ratio": [each.ratio for each in declared],
        }
        tables.put(DECLARED.name, ticker, pd.DataFrame(rows).assign(known_at=pd.Timestamp.now("UTC")))
    return declared


def _overnight_gaps(tables: Tables, series: Series) -> pd.Series:
    """By day, as the source gave them. Of a day's intraday bars the first counts."""
    bars = tables.bars(series.ticker, series.interval or DAILY)
    gaps = pd.Series(
        Moves.of(bars).gap - np.log(bars[MEND].fillna(1.0).to_numpy()), row_days(series, bars.index)
    )
    return gaps.groupby(level=0).head(1)


def _checked(ticker: str, gaps: list[pd.Series], day: date, ratio: float) -> Declared:
    at, size = pd.Timestamp(day), np.log(ratio)
    seen = [float(each[at]) for each in gaps if at in each.index and not np.isnan(each[at])]
    large = pd.concat(gaps)[lambda each: each.abs() > SPLIT_SIZED]
    nearest = large.index[np.abs(large.index - at).argmin()].date() if len(large) else None
    hint = f"its nearest jump is on {nearest}" if nearest else "its stored prices have no jump"
    if not seen:
        # The bar on one side of the jump may be in a file that waits for this.
        is_session = len(exchange_of(ticker).sessions(at, at))
        if is_session and any((abs(each.index - at) <= LONGEST_CLOSURE).any() for each in gaps):
            return Declared(date=day, ratio=ratio, move=None)
        raise BadInputError(f"{ticker} has no bar on {day}; give the first day on the new basis ({hint})")
    gap = min(seen, key=lambda each: abs(each + size))
    if abs(size) >= PLAIN_SPLIT and abs(gap + size) >= abs(gap):
        cure = (
            "give new shares for one old, as 4 for a split or 1:10 for a reverse split"
            if day == nearest
            else hint
        )
        raise BadInputError(
            f"{ticker} moves by {np.expm1(gap):+.1%} into {day}, which a split of {ratio:g} does not "
            f"explain; {cure}"
        )
    return Declared(date=day, ratio=ratio, move=float(np.expm1(gap + size)))
