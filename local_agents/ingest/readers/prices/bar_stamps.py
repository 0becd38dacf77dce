"""Whether intraday bars are stamped at their start or at their end."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from local_agents.ingest.tabular.options import Stamps
from local_agents.ingest.tabular.table import Table
from local_agents.ingest.tabular.times import time_heading
from local_agents.market.calendar.exchanges import NEW_YORK, Exchange
from local_agents.market.calendar.intervals import Interval

_SAYS_END = re.compile(r"(?<![a-z])(?:clos(?:e|ing)|end(?:ing)?)(?:time|date|ts|(?![a-z]))|结束|終了|종료")
_SAYS_START = re.compile(r"(?<![a-z])(?:open(?:ing)?|start|begin)(?:time|date|ts|(?![a-z]))|开始|開始|시작")
_US_EXTENDED_HOURS = pd.Timedelta(hours=4), pd.Timedelta(hours=20)
_MARGIN = pd.Timedelta(days=2)
_STRAY = 0.1


def stated_stamps(table: Table) -> Stamps | None:
    """What the user says, or else the heading of the times, such as `close_time`."""
    heading = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", time_heading(table)).lower()
    by_heading: Stamps | None = "end" if _SAYS_END.search(heading) else None
    return table.options.stamps or ("start" if _SAYS_START.search(heading) else by_heading)


def bar_spans(
    table: Table, stamps: pd.Series, exchange: Exchange, interval: Interval
) -> dict[str, pd.Series]:
    """Each bar's start as `date`, and its `end` if that is what the stamps mark. All are in UTC."""
    stated = stated_stamps(table)
    if stated == "start":
        return {"date": stamps}
    last_second = (stamps.dropna().dt.second == 59).mean() > 1 - _STRAY  # 10:29:59 ends the bar before 10:30.
    ends = stamps.dt.ceil("min") if last_second else stamps
    bars = _Stamped(np.unique(ends.dropna().to_numpy()), interval.length.to_timedelta64())
    first, last = pd.DatetimeIndex(bars.times[[0, -1]])
    hours = pd.DataFrame() if exchange.round_the_clock else exchange.hours(first - _MARGIN, last + _MARGIN)
    hours = hours.apply(lambda each: each.dt.tz_localize(None))
    if stated is None:
        if not (last_second or _marks_ends(table, stamps, bars, hours, exchange)):
            return {"date": stamps}
        why = "fall on a minute's last second" if last_second else f"fit {exchange.calendar}'s hours that way"
        table.warnings.append(
            f"its times are read as each bar's end, as they {why}; --stamps start reads them as starts"
        )
    starts, true_ends = (ends.map(pd.Series(each, index=bars.times)) for each in bars.spans(hours))
    return {"date": starts, "end": true_ends}


@dataclass(frozen=True)
class _Stamped:
    """Distinct stamps in order, and the bars' length."""

    times: np.ndarray
    length: np.timedelta64

    def up_to(self, edges: np.ndarray) -> np.ndarray:
        """For each edge, whether a stamp is on it or less than a bar before it."""
        return self._count(edges) > self._count(edges - self.length)

    def just_after(self, edges: np.ndarray) -> np.ndarray:
        return self.up_to(edges + self.length)

    def ends_at(self, edges: np.ndarray) -> np.ndarray:
        """Whether a run of bars has its last stamp on the edge, or in a bar's length after it."""
        reached = self._count(edges + self.length - 1) > self._count(edges - 1)
        return np.asarray(reached & (self._count(edges + 2 * self.length - 1) - self._count(edges - 1) == 1))

    def _count(self, edges: np.ndarray) -> np.ndarray:
        return self.times.searchsorted(edges, side="right")

    def spans(self, hours: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The starts and ends of bars that are stamped at their end."""
        ends = self.times
        previous = np.concatenate([ends[:1] - _MARGIN.to_timedelta64(), ends[:-1]])
        starts = np.maximum(ends - self.length, previous)
        if hours.empty:
            return starts, ends
        coming = hours.iloc[hours["close"].searchsorted(starts, side="right").clip(max=len(hours) - 1)]
        opens, lunch, resumes, closes = (
            coming[name].to_numpy() for name in ("open", "break_start", "break_end", "close")
        )
        # The day's first bar starts no sooner than the open, unless trading began before it.
        first = (starts < opens) & (ends > opens) & (previous < opens - np.timedelta64(6, "h"))
        starts = np.where(first, opens, starts)
        # The afternoon's first bar starts when lunch ends, or else holds the rest of the morning.
        after_lunch = (starts >= lunch) & (starts < resumes) & (ends >= resumes)
        morning = np.maximum(lunch - (self.length - (ends - resumes)), previous)
        starts = np.select(
            [after_lunch & (morning < lunch), after_lunch & (ends > resumes)], [morning, resumes], starts
        )
        # The day's last bar may be labelled with the time at which it would have been full.
        last = (starts < closes) & (ends > closes) & ~self.just_after(ends)
        return starts, np.where(last, closes, ends)


def _marks_ends(
    table: Table, stamps: pd.Series, bars: _Stamped, hours: pd.DataFrame, exchange: Exchange
) -> bool:
    """A start is stamped on the open and never on the close, and an end the other way round."""
    if hours.empty:
        return False
    # A calendar may put the open a minute or two off the time at which bars begin.
    opens, closes = hours["open"].dt.round("5min").to_numpy(), hours["close"].to_numpy()
    begun, closed = bars.just_after(opens), bars.ends_at(closes)
    if exchange == NEW_YORK:
        early, late = (
            exchange.to_utc(hours.index + time).tz_localize(None).to_numpy() for time in _US_EXTENDED_HOURS
        )
        if (
            bars.just_after(early).any()
            and not bars.up_to(early).any()
            and _mostly(bars.ends_at(late), begun)
        ):
            return True
    at_lunch = np.isin(hours["break_start"].to_numpy(), bars.times)
    if _mostly(at_lunch, begun) and not bars.up_to(opens).any():  # No bar starts as the morning closes.
        return True
    if not _mostly(closed, begun):
        return False
    if np.count_nonzero(bars.up_to(opens)) <= _STRAY * np.count_nonzero(begun):
        return True
    # There are rows on both, so one is an auction's. Lunch may show which, or else the auction's one price.
    lunch = hours[["break_start", "break_end"]].dropna()
    pauses, resumes = (lunch[name].to_numpy() for name in lunch)
    if bars.up_to(resumes).any():
        return False
    if _mostly(np.isin(resumes + bars.length, bars.times), np.isin(pauses, bars.times)):
        return True
    single = _single_priced(table, stamps)
    at_open, at_close = (
        _mostly(np.isin(each, single), np.isin(each, bars.times)) for each in (opens, closes)
    )
    if at_open == at_close:
        table.warnings.append(
            "it has rows at both the open and the close, whose times are read as each bar's start; "
            "if they mark its end, give --stamps end"
        )
    return at_open and not at_close


def _mostly(found: np.ndarray, among: np.ndarray) -> bool:
    """On at least half of the sessions `among`."""
    return bool(among.any() and found[among].mean() >= 0.5)


def _single_priced(table: Table, stamps: pd.Series) -> np.ndarray:
    high, low = table.column("high"), table.column("low")
    single = stamps.iloc[:0] if high is None or low is None else stamps[high == low]
    return np.asarray(single.to_numpy())
