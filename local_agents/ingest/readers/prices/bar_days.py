"""The session that each daily bar belongs to."""

import numpy as np
import pandas as pd

from local_agents.errors import BadInputError
from local_agents.ingest.readers.known_at import on_users_clock
from local_agents.ingest.readers.prices.bar_stamps import stated_stamps
from local_agents.ingest.tabular.table import Table
from local_agents.market.calendar.exchanges import Exchange

_DAY = pd.Timedelta(days=1)
_NOON, _LAST_MINUTE = pd.Timedelta(hours=12), pd.Timedelta(hours=23, minutes=59)
# Dates that are a day out put one bar in five on a weekend. Stray rows do not vanish when all are moved.
_FAR_FEWER = 4


def session_dates(table: Table, times: pd.DataFrame, exchange: Exchange) -> pd.Series:
    """Midnight as written is that date in any zone. Another instant belongs to the exchange's day."""
    written = times["clock"].dt.normalize()
    timed = times["clock"] > written
    utc = _instants(table, times, exchange)
    guessed = timed & times["utc"].isna() & (table.options.zone is None)
    if not guessed.any() and not (utc > utc.dt.normalize()).any():  # Dates that were kept as midnight in UTC.
        return on_sessions(table, utc.dt.tz_localize(None), exchange, least=1)
    local = _local(utc, exchange).where(timed, written)
    dates = local.dt.normalize()
    if exchange.calendar == "24/7":
        return _by_greater_part(table, dates, local - dates)
    if guessed.any():
        as_utc = _local(times["clock"].dt.tz_localize("UTC"), exchange).where(guessed, local)
        dates = _on_either_clock(table, dates, as_utc, exchange)
    return on_sessions(table, dates, exchange, least=1)


def _local(instants: pd.Series, exchange: Exchange) -> pd.Series:
    return instants.dt.tz_convert(exchange.zone).dt.tz_localize(None)


def _on_either_clock(table: Table, dates: pd.Series, as_utc: pd.Series, exchange: Exchange) -> pd.Series:
    """Times with no zone may be in UTC, where Tokyo's midnight is 15:00 on the day before."""
    others = as_utc.dt.normalize()
    moved = others > dates
    if not moved.any():
        return dates
    shut, shut_in_utc = _shut(dates, exchange), _shut(others, exchange)
    midnights = (as_utc == others)[moved].all()
    if shut_in_utc * (1 if midnights else _FAR_FEWER) < shut:
        table.warn(moved, f"with no time zone read as UTC, which fits {exchange.calendar}'s sessions")
        return others
    if midnights and shut_in_utc == shut:
        raise BadInputError(
            f"{table.place(moved)}: its time has no zone, and in UTC it is the start of the next day in "
            f"{exchange.zone}; give --tz UTC or --tz {exchange.zone}"
        )
    return dates


def on_sessions(table: Table, dates: pd.Series, exchange: Exchange, least: int = 2) -> pd.Series:
    """Moved by a day, if a change of zone has put at least so many on weekends and none belongs there."""
    weekend = ~np.is_busday(days := dates.to_numpy().astype("M8[D]")) & ~np.isnat(days)
    if np.count_nonzero(weekend) < least or (shut := _shut(dates, exchange)) < least:
        return dates
    for step, way in ((_DAY, "later"), (-_DAY, "earlier")):
        # One stray row is no reason to make any bar known earlier.
        if _FAR_FEWER * _shut(dates + step, exchange) < shut and (step == _DAY or shut > 1):
            table.warnings.append(
                f"its bars are stored a day {way} than dated, as only then do they fall on "
                f"{exchange.calendar}'s sessions; if that is not its market, correct the ticker's suffix"
            )
            return dates + step
    return dates


def _shut(dates: pd.Series, exchange: Exchange) -> int:
    """How many of the dates have no session."""
    days = pd.DatetimeIndex(dates.dropna().unique())
    return int(np.count_nonzero(~days.isin(exchange.sessions(days.min(), days.max()))))


def day_ends(table: Table, times: pd.DataFrame, exchange: Exchange) -> dict[str, pd.Series]:
    """The `end` of each bar, where trading never stops and a source's day begins in the morning in UTC."""
    if exchange.calendar != "24/7" or stated_stamps(table) == "end":
        return {}
    starts = _instants(table, times, exchange).dt.tz_localize(None)
    time_of_day = starts - starts.dt.normalize()
    early = (times["clock"] > times["clock"].dt.normalize()) & (time_of_day < _NOON)
    return {"end": (starts + _DAY).where(early)} if early.mean() > 0.5 else {}


def _instants(table: Table, times: pd.DataFrame, exchange: Exchange) -> pd.Series:
    on_the_clock = on_users_clock(table, exchange).to_utc(pd.DatetimeIndex(times["clock"]))
    return times["utc"].fillna(pd.Series(on_the_clock, index=times.index))


def _by_greater_part(table: Table, dates: pd.Series, time_of_day: pd.Series) -> pd.Series:
    """Where trading never stops, a day's bar that starts after noon lies mostly in the next day."""
    late = (time_of_day >= _NOON) & (time_of_day < _LAST_MINUTE)
    # A last row at another hour is the day so far.
    if stated_stamps(table) == "end" or late.mean() <= 0.5:
        return dates
    table.warn(late, "starting after noon UTC stored as the next day; --stamps end keeps their day")
    return dates.mask(late, dates + _DAY)
