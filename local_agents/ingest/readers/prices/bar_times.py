"""When a file's bars start, how long they last and when each is known."""

import numpy as np
import pandas as pd

from local_agents.errors import BadInputError
from local_agents.ingest.readers.known_at import instants, on_users_clock
from local_agents.ingest.readers.prices.bar_days import day_ends, on_sessions, session_dates
from local_agents.ingest.readers.prices.bar_stamps import bar_spans
from local_agents.ingest.tabular.table import Table
from local_agents.ingest.tabular.times import read_time
from local_agents.market.calendar.exchanges import Exchange
from local_agents.market.calendar.intervals import DAILY, Interval

_MINUTE = np.timedelta64(1, "m")
# A daily bar's stamp moves by an hour when the clocks change.
_NEARLY_A_DAY = np.timedelta64(23, "h")


def bar_times(table: Table, exchange: Exchange) -> tuple[dict[str, pd.Series], Interval]:
    """Each row's `date`, which is its session's or for an intraday bar its start in UTC; and the interval.

    Bars whose end the file gives away also have that `end`, which `with_known_at` takes.
    """
    times, clock = read_time(table), on_users_clock(table, exchange)
    written = times["clock"].dt.normalize()
    timed = (times["clock"].to_numpy() > written.to_numpy()).any()
    interval = _interval(times, table.options.interval) if timed else DAILY
    if table.options.interval not in (None, interval):
        raise BadInputError(
            f"its bars are {interval} apart, not {table.options.interval}; "
            f"give --interval {interval}, or leave it out"
        )
    if interval.daily:
        _refuse_longer_bars(written)
        if not timed:
            return {"date": on_sessions(table, written, exchange)}, interval
        return {"date": session_dates(table, times, exchange), **day_ends(table, times, exchange)}, interval
    return bar_spans(table, instants(table, times, clock).dt.tz_localize(None), exchange, interval), interval


def _interval(times: pd.DataFrame, asked: Interval | None) -> Interval:
    """The commonest step from one bar to the next. Of equals the longest, which shows no close early."""
    starts = np.unique(times["utc"].dt.tz_localize(None).fillna(times["clock"]).dropna().to_numpy())
    steps = np.diff(starts)
    within_a_day = steps[steps < _NEARLY_A_DAY]
    if asked is not None and len(starts) < 3 and (steps >= asked.length).all():
        return asked  # Too few bars to contradict it.
    if len(within_a_day) <= len(steps) / 4:
        return DAILY
    minutes, counts = np.unique((within_a_day / _MINUTE).round().astype(int), return_counts=True)
    commonest = minutes[counts == counts.max()]
    if asked is not None and asked.length / _MINUTE in commonest:
        return asked
    if commonest[-1] == 0:
        raise BadInputError("its rows are seconds apart, like ticks; import bars of a minute or longer")
    return Interval.parse(f"{commonest[-1]}m")


def _refuse_longer_bars(dates: pd.Series) -> None:
    """A week's bar is dated at its start, so read as a day's it would show the week's close early."""
    steps = np.diff(np.unique(dates.dropna().to_numpy())) / np.timedelta64(1, "D")
    if len(steps) >= 9 and np.quantile(steps, 0.2) >= 6:
        raise BadInputError("its bars are a week or more apart; import daily bars")


def with_known_at(table: Table, bars: pd.DataFrame, exchange: Exchange, interval: Interval) -> pd.DataFrame:
    """`bars` is in order. No intraday bar of the result starts before the one ahead of it is known."""
    starts = pd.DatetimeIndex(bars["date"])
    closes = exchange.closes(starts) if interval.daily else exchange.bar_closes(starts, interval)
    bars = bars.assign(known_at=closes["known_at"].array, estimated=closes["estimated"].to_numpy())
    if "end" in bars:
        ends = bars["end"].dt.tz_localize("UTC").fillna(bars["known_at"])
        return bars.assign(known_at=ends).drop(columns="end")
    if interval.daily:
        return bars
    begins = bars["date"].dt.tz_localize("UTC")
    following = begins.shift(-1)
    # A bar that is cut short on most days, as the last before the open is, really ends there.
    time_of_day = begins.dt.tz_convert(exchange.zone).dt
    cut = following < bars["known_at"]
    days = cut.groupby(time_of_day.hour * 60 + time_of_day.minute)
    usual = cut & (days.transform("sum") > 1) & (days.transform("mean") > 0.5)
    bars["known_at"] = bars["known_at"].mask(usual, following)
    return table.without(bars, begins < bars["known_at"].shift(), "left out for overlapping the bar before")
