"""Where a ticker trades, in what currency, and when each of its bars closes."""

import math
import re
import tomllib
from dataclasses import dataclass, replace
from datetime import date
from difflib import get_close_matches
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from local_agents.errors import BadInputError
from local_agents.market.calendar.hours import regular_hours, session_hours
from local_agents.market.calendar.intervals import Interval

_DAY = pd.Timedelta(days=1)


@dataclass(frozen=True)
class Exchange:
    calendar: str
    zone: str
    currency: str
    days_per_year: int = 252

    @property
    def round_the_clock(self) -> bool:
        return self.calendar.startswith("24/")

    def periods_per_year(self, interval: Interval) -> int:
        """Bars in a year of regular hours. A session's short last bar counts as one."""
        hours = _DAY if interval.daily or self.round_the_clock else regular_hours(self.calendar)
        return self.days_per_year * math.ceil(float(hours / interval.length))

    def sessions(self, first: pd.Timestamp, last: pd.Timestamp) -> pd.DatetimeIndex:
        return self.hours(first, last).index

    def hours(self, first: pd.Timestamp, last: pd.Timestamp) -> pd.DataFrame:
        """`open`, `break_start`, `break_end` and `close` in UTC for the sessions between the dates."""
        return session_hours(self.calendar, first.year, last.year).loc[first:last]

    def closes(self, dates: pd.DatetimeIndex) -> pd.DataFrame:
        """`known_at` for each date: its close, or the day's end (`estimated`) if it has no session."""
        closes = session_hours(self.calendar, dates.min().year, dates.max().year)["close"].reindex(dates)
        day_ends = pd.Series(self.day_ends(dates), index=dates)
        return pd.DataFrame({"known_at": closes.fillna(day_ends), "estimated": closes.isna()})

    def opens(self, dates: pd.DatetimeIndex) -> pd.DatetimeIndex:
        """Each date's open in UTC, or the day's start if it has no session."""
        opens = session_hours(self.calendar, dates.min().year, dates.max().year)["open"].reindex(dates)
        return pd.DatetimeIndex(opens.fillna(pd.Series(self.to_utc(dates), index=dates)))

    def bar_closes(self, starts: pd.DatetimeIndex, interval: Interval) -> pd.DataFrame:
        """`known_at` for intraday bars that start at these UTC times: a bar's end, cut at the session's
        close. It is `estimated` for a bar that lies wholly outside the regular hours."""
        begins = pd.DatetimeIndex(pd.to_datetime(starts, utc=True)).as_unit("ns")
        ends = begins + interval.length
        if self.round_the_clock or begins.empty:
            return pd.DataFrame({"known_at": ends, "estimated": False}, index=starts)
        schedule = session_hours(self.calendar, begins.min().year, ends.max().year)
        coming = schedule.set_index("close", drop=False).reindex(begins + pd.Timedelta(1), method="bfill")
        opens, closes = pd.DatetimeIndex(coming["open"]), pd.DatetimeIndex(coming["close"])
        # Some feeds keep to the clock: the bar of 09:30 ends at 10:00, where the next one starts.
        on_the_clock = begins.ceil(interval.length)
        ends = ends.where(
            ~((begins == opens) & (on_the_clock > begins) & on_the_clock.isin(begins)), on_the_clock
        )
        columns = {"known_at": ends.where(~(closes < ends), closes), "estimated": ~(ends > opens)}
        return pd.DataFrame(columns, index=starts)

    def local_dates(self, instants: pd.DatetimeIndex | pd.Series) -> pd.DatetimeIndex:
        """The day on the exchange's clock of each instant. One with no zone is in UTC."""
        utc = pd.DatetimeIndex(pd.to_datetime(instants, utc=True, cache=False))
        return utc.tz_convert(self.zone).tz_localize(None).normalize()

    def day_ends(self, dates: pd.DatetimeIndex) -> pd.DatetimeIndex:
        """The last second of each local day, in UTC."""
        return self.to_utc(dates + pd.Timedelta(days=1, seconds=-1))

    def to_utc(self, clock_times: pd.DatetimeIndex) -> pd.DatetimeIndex:
        # When clocks change, the later reading cannot leak the future.
        local = clock_times.tz_localize(self.zone, ambiguous=False, nonexistent="shift_forward")
        return local.tz_convert("UTC").as_unit("ns")


NEW_YORK = Exchange("XNYS", "America/New_York", "USD")
CRYPTO = Exchange("24/7", "UTC", "USD", days_per_year=365)
_WEEKDAYS = Exchange("24/5", "UTC", "USD")

# A coin tied to the dollar counts as the dollar.
_CRYPTO_PAIR = re.compile(r".+(?:-(USD|EUR|GBP|JPY|CAD|AUD|INR|KRW|BTC|ETH)|USDT|USDC)|(?:BTC|ETH)(USD|EUR)")
_MONEY = "USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|TRY|ZAR|MXN|BRL|CNY|CNH|HKD|SGD|INR|KRW"
_CURRENCY_PAIR_OR_FUTURE = re.compile(
    rf"(?:[A-Z]{{3}})?([A-Z]{{3}})=X|.+=F|(?:{_MONEY}|XAU|XAG)[._]?({_MONEY})|[A-Z]{{3}}([A-Z]{{3}})\.FOREX"
)
_MARKET_FIRST = re.compile(r"(SH|SZ|BJ|HK)\.?(\d{4,6})")  # Baostock, Futu and Qlib.
# Classes, units, rights, warrants and preferred shares, as in BRK.B, ACME.WS and BAC.PR.L.
_US_SHARE_CLASS = re.compile(r"[A-Z][^.]*(?:\.(?:[A-Z]|UN|UT|RT|WI|WD|WT[A-Z]?|WS[A-Z]?|PR?[A-Z]|CL[A-Z]))+")
_US_SERIES = re.compile(r"[A-Z]+\.(?:PR|WS|WT)\.[A-Z]")
_NUMBERED = re.compile(r"(?:A(?=\d{6}$))?(\d{3}[A-Z]$|\d+(?=$|[-_.]|[A-Z]{2}$))[-_.]?(.*)")
# The markets whose codes look like that, the likeliest first.
_NUMBERED_MARKETS = {
    r"(60|68|5\d|90)\d{4}": [".SS"],
    r"(00[0-3]|30[01])\d{3}": [".SZ", ".KS"],
    r"\d{6}": [".KS", ".KQ"],
    r"0\d+|\d{1,3}": [".HK"],
    r".{4}": [".T", ".HK", ".TW"],
}


@lru_cache(maxsize=2**14)
def exchange_of(ticker: str) -> Exchange:
    """New York's if the name gives none, as for AAPL and BRK.B."""
    return _named_exchange(ticker) or NEW_YORK


def require_known_market(ticker: str) -> None:
    """Refuse a name that is no US ticker and gives no other market, so would get New York's clock."""
    if _named_exchange(ticker) is not None:
        return
    numbered = _NUMBERED.fullmatch(ticker)
    root, suffix = numbered.groups() if numbered else ticker.rpartition(".")[::2]
    mark = f".{suffix}"
    if not root or (_US_SHARE_CLASS.fullmatch(ticker.lstrip("^")) and mark not in _listings()["ambiguous"]):
        return
    fault = "gives no market" if mark == "." else "has a suffix that is unknown or ambiguous"
    raise BadInputError(
        f"{ticker} {fault}, so its hours and currency are unknown; spell it as Yahoo Finance does, such as "
        f"{' or '.join(_likely_spellings(root, mark))}, or {root}.US if it trades in New York"
    )


def _likely_spellings(root: str, mark: str) -> list[str]:
    if mark in _by_mark():
        return [root + mark]
    if f".{root}" in _by_mark() and len(mark) > 3:  # LSE.VOD has its market first.
        root, mark = mark[1:], f".{root}"
    by_code = (marks for code, marks in _NUMBERED_MARKETS.items() if re.fullmatch(code, root))
    marks = _listings()["ambiguous"].get(mark) or (next(by_code, None) if root[0].isdecimal() else None)
    if not marks:
        suffixes = [known for known in _by_mark() if known.startswith(".")]
        alike = [_by_mark()[known] for known in get_close_matches(mark, suffixes, n=1, cutoff=0.75)]
        marks = [known for known in suffixes if _by_mark()[known] in alike][:1] or [".L", ".DE", ".TO"]
    return [(root.lstrip("0").zfill(4) if each == ".HK" else root) + each for each in marks]


def _named_exchange(ticker: str) -> Exchange | None:
    if first := _MARKET_FIRST.fullmatch(ticker):
        ticker = f"{first[2]}.{first[1]}"
    root, dot, mark = ticker.rpartition(".")
    if mark == "INDX":
        return _by_mark().get(f"^{root}", NEW_YORK)
    if _US_SERIES.fullmatch(ticker):  # Or the L of BAC.PR.L would be London.
        return NEW_YORK
    after_number = _by_mark().get(f"#.{mark}") if root.isdecimal() else None
    if listed := after_number or _by_mark().get(dot + mark):
        return listed
    # Vendors and brokers put suffixes of their own on pairs: BTC-USD.CC, EURUSD.PRO.
    for pattern, exchange in ((_CRYPTO_PAIR, CRYPTO), (_CURRENCY_PAIR_OR_FUTURE, _WEEKDAYS)):
        if pair := pattern.fullmatch(ticker) or pattern.fullmatch(root):
            quote = next(filter(None, pair.groups()), "USD")
            return exchange if quote == exchange.currency else replace(exchange, currency=quote)
    return CRYPTO if dot and mark in ("CC", "X") else None  # BTC.X is how Stocktwits writes a coin.


@cache
def _listings() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("exchanges.toml").read_text(encoding="utf-8"))


@cache
def _by_mark() -> dict[str, Exchange]:
    return {
        mark: Exchange(calendar, zone, currency)
        for calendar, zone, currency, marks in _listings()["markets"]
        for mark in marks.split()
    }


def local_day(ticker: str, at: pd.Timestamp) -> date:
    day: date = at.tz_convert(exchange_of(ticker).zone).date()
    return day
