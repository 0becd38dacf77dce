"""What a stored series covers, and where it has gaps."""

from datetime import date

import numpy as np
import pandas as pd

from local_agents.config import Frozen
from local_agents.market.calendar.exchanges import Exchange, exchange_of
from local_agents.market.calendar.intervals import Interval
from local_agents.market.kinds import Kind
from local_agents.market.store.schemas import STORED
from local_agents.market.store.tables import Series, Tables
from local_agents.market.symbols import is_simulated

_DAY = pd.Timedelta(days=1)
# Insiders and profiles may be silent for any time.
_LONGEST_SILENCE: dict[str, pd.Timedelta] = {
    Kind.NEWS: 14 * _DAY,
    Kind.SOCIAL: 30 * _DAY,
    Kind.BOOK: 14 * _DAY,
    Kind.FUNDAMENTALS: 150 * _DAY,
}


class Gap(Frozen):
    """The first and last day with nothing."""

    first: date
    last: date


class Coverage(Frozen):
    """`first` and `last` are a bar's session, a macro value's period, else the day a row became known."""

    ticker: str
    kind: str
    interval: Interval | None
    currency: str | None
    adjustment: str | None
    rows: int
    first: date
    last: date
    gaps: list[Gap]
    estimated: int
    simulated: bool


def coverage_of(tables: Tables, series: Series) -> Coverage:
    exchange = exchange_of(series.ticker)
    rows = tables.select(series, day_column(series), "estimated")
    days = row_days(series, rows[day_column(series)]).unique().sort_values()
    return Coverage(
        **vars(series),
        rows=len(rows),
        first=days[0].date(),
        last=days[-1].date(),
        gaps=_missing_sessions(days, exchange) if series.interval else _silences(days, series.kind),
        estimated=int(rows["estimated"].sum()),
        simulated=is_simulated(series.ticker),
    )


def day_column(series: Series) -> str:
    return next(name for name in ("date", "period", "known_at") if name in STORED[series.kind].columns)


def row_days(series: Series, times: pd.Series | pd.DatetimeIndex) -> pd.DatetimeIndex:
    """The day that each value of the series' `day_column` belongs to."""
    dated = series.interval.daily if series.interval else day_column(series) != "known_at"
    return pd.DatetimeIndex(times) if dated else exchange_of(series.ticker).local_dates(times)


def _missing_sessions(days: pd.DatetimeIndex, exchange: Exchange) -> list[Gap]:
    sessions = exchange.sessions(days[0], days[-1])
    edges = np.flatnonzero(np.diff(~sessions.isin(days), prepend=False, append=False))
    return [Gap(first=sessions[a].date(), last=sessions[b - 1].date()) for a, b in edges.reshape(-1, 2)]


def _silences(days: pd.DatetimeIndex, kind: str) -> list[Gap]:
    steps = days[1:] - days[:-1]
    longest, following = _LONGEST_SILENCE.get(kind), _DAY
    if kind == Kind.MACRO and len(steps):
        longest = max(1.5 * steps.median(), 5 * _DAY)  # One period missing, but not a long weekend.
        if days.is_month_start.all():
            following = pd.DateOffset(months=round(steps.min().days / 30.4))
    silent = [] if longest is None else np.flatnonzero(steps > longest).tolist()
    return [Gap(first=(days[n] + following).date(), last=(days[n + 1] - _DAY).date()) for n in silent]
