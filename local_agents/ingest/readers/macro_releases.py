"""When a macro figure had surely been published, for sources that give only the period it measures."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.tseries.holiday import USFederalHolidayCalendar

from local_agents.market.calendar.exchanges import NEW_YORK


@dataclass(frozen=True)
class _Schedule:
    """`months` is a period's length, 0 for a day or a week. `days` runs from its end to its release."""

    months: int
    days: int
    revised: bool = True


_SCHEDULES = {
    series: schedule
    for names, schedule in {
        "VIXCLS SP500 DJIA NASDAQCOM": _Schedule(0, 0, revised=False),
        "DGS1MO DGS3MO DGS6MO DGS1 DGS2 DGS3 DGS5 DGS7 DGS10 DGS20 DGS30": _Schedule(0, 1, revised=False),
        "DTB3 DFII10 T10Y2Y T10Y3M T10YIE T5YIE DFF EFFR": _Schedule(0, 1, revised=False),
        "SOFR": _Schedule(0, 2, revised=False),
        "ICSA": _Schedule(0, 6),
        "FEDFUNDS GS1 GS2 GS5 GS10 TB3MS": _Schedule(1, 7, revised=False),
        "UNRATE U6RATE PAYEMS CIVPART": _Schedule(1, 12),
        "CPIAUCSL CPIAUCNS CPILFESL INDPRO RSAFS": _Schedule(1, 27),
        "PCEPI PCEPILFE": _Schedule(1, 37),
        "A191RL1Q225SBEA GDP GDPC1": _Schedule(3, 33),
        "JHGDPBRINDX": _Schedule(3, 125),  # It waits for the next quarter's GDP.
    }.items()
    for series in names.split()
}
# For any other series, by its months a period: as late as the slower official series of that frequency.
_UNKNOWN_DAYS = {0: 14, 1: 70, 3: 100, 6: 185, 12: 370}
# Government shutdowns: when each began, when releases were back on time, and the longest delay in days.
_SHUTDOWNS = (
    ("1995-11-14", "1996-04-30", 35),
    ("2013-10-01", "2013-12-15", 21),
    ("2018-12-22", "2019-04-30", 35),
    ("2025-10-01", "2026-04-30", 55),
)


def is_revised(series_id: str) -> bool:
    """Whether today's history of the series may differ from what was first published."""
    return series_id not in _SCHEDULES or _SCHEDULES[series_id].revised


def estimate_releases(series_id: str, periods: pd.DatetimeIndex | pd.Series) -> pd.DatetimeIndex:
    """For each period's date, the end of a New York business day by which its figure was out, in UTC."""
    periods = pd.DatetimeIndex(periods).normalize()
    if periods.empty:
        return NEW_YORK.day_ends(periods)
    schedule = _SCHEDULES.get(series_id)
    months = _months_apart(periods, schedule)
    days = schedule.days if schedule else _UNKNOWN_DAYS[months]
    due = pd.Series(_period_ends(periods, months) + pd.Timedelta(days=days))
    if is_revised(series_id):  # Markets and the Federal Reserve stay open.
        for began, recovered, delay in _SHUTDOWNS:
            delayed = due.clip(upper=pd.Timestamp(recovered)) + pd.Timedelta(days=delay)
            due = due.mask((due >= began) & (delayed > due), delayed)
    holidays = USFederalHolidayCalendar().holidays(due.min(), due.max() + pd.Timedelta(days=7))
    open_days = np.busday_offset(due.to_numpy("M8[D]"), 0, "forward", holidays=holidays.to_numpy("M8[D]"))
    return NEW_YORK.day_ends(pd.DatetimeIndex(open_days))


def _months_apart(periods: pd.DatetimeIndex, schedule: _Schedule | None) -> int:
    """The dates decide, since FRED also serves a daily series as monthly averages under the same id."""
    native = schedule.months if schedule else 0
    gaps = np.diff(periods.unique().sort_values().to_numpy("M8[D]")).astype(int)
    if len(gaps):
        return max(native, *(months for months in _UNKNOWN_DAYS if gaps.min() >= 28 * months))
    if schedule or periods[0].day != 1:
        return native
    return max(months for months in (1, 3, 12) if (periods[0].month - 1) % months == 0)


def _period_ends(periods: pd.DatetimeIndex, months: int) -> pd.DatetimeIndex:
    """A date early in a month starts its period, as FRED's do, and a month's last day ends it."""
    if not months or periods.is_month_end.all():
        return periods
    return pd.DatetimeIndex((periods.to_period("M") + months).to_timestamp()) - pd.Timedelta(days=1)
