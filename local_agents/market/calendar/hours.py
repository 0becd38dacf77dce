"""The days on which each exchange trades, and its hours on them."""

from functools import cache

import pandas as pd

# Markets that exchange-calendars lacks: time zone, weekdays, open and close. Their holidays show as gaps.
_WITHOUT_HOLIDAYS = {
    "BVCA": ("America/Caracas", "Mon Tue Wed Thu Fri", "09:00", "13:30"),
    "DSMD": ("Asia/Qatar", "Sun Mon Tue Wed Thu", "09:30", "13:15"),
    "XKUW": ("Asia/Kuwait", "Sun Mon Tue Wed Thu", "09:00", "13:15"),
    "XCAI": ("Africa/Cairo", "Sun Mon Tue Wed Thu", "10:00", "14:30"),
    "XSTC": ("Asia/Ho_Chi_Minh", "Mon Tue Wed Thu Fri", "09:00", "15:00"),
}


@cache
def session_hours(name: str, first_year: int, last_year: int) -> pd.DataFrame:
    """Hours in UTC by session date, for at least those years as far as the calendar knows them."""
    start, end = pd.Timestamp(first_year, 1, 1), pd.Timestamp(last_year, 12, 31)
    if plain := _WITHOUT_HOLIDAYS.get(name):
        return _plain_schedule(start, end, *plain)
    import exchange_calendars  # Slow to import, and reading the store does not need it.

    calendar = exchange_calendars.get_calendar(name)
    if start < calendar.first_session or end > calendar.last_session:
        start, end = min(start, calendar.first_session), max(end, calendar.last_session)
        calendar = exchange_calendars.get_calendar(
            name, start=max(start, calendar.bound_min() or start), end=min(end, calendar.bound_max() or end)
        )
    return calendar.schedule


def _plain_schedule(
    start: pd.Timestamp, end: pd.Timestamp, zone: str, weekdays: str, opens: str, closes: str
) -> pd.DataFrame:
    days = pd.bdate_range(start, end, freq="C", weekmask=weekdays, unit="ns")
    hours = {
        name: (days + pd.Timedelta(f"{clock}:00")).tz_localize(zone).tz_convert("UTC")
        for name, clock in (("open", opens), ("close", closes))
    }
    no_break = pd.Series(pd.NaT, index=days, dtype="datetime64[ns, UTC]")
    return pd.DataFrame(hours, index=days).assign(break_start=no_break, break_end=no_break)


@cache
def regular_hours(name: str) -> pd.Timedelta:
    # Of a fixed year, so that a result does not depend on the day it is worked out.
    year = session_hours(name, 2024, 2024).loc["2024"]
    lunch = (year["break_end"] - year["break_start"]).fillna(pd.Timedelta(0))
    return (year["close"] - year["open"] - lunch).median()
