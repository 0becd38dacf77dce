"""Prices, news and profiles from Yahoo Finance, through yfinance."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
import yfinance
from curl_cffi import requests as curl
from yfinance.exceptions import YFException, YFTickerMissingError

from local_agents.ingest.fetch.currencies import exchange_rates
from local_agents.ingest.fetch.service import FetchError, NotAvailableError, Service, UnknownNameError
from local_agents.ingest.fetch.yahoo_bars import closed_bars
from local_agents.ingest.readers.result import Reading
from local_agents.market.calendar.exchanges import exchange_of
from local_agents.market.calendar.intervals import DAILY, Interval
from local_agents.market.share_basis import LONGEST_CLOSURE

DAYS_KEPT = {"1m": 8, "2m": 60, "5m": 60, "15m": 60, "30m": 60, "90m": 60, "1h": 730}
"""How far back one request reaches, for each intraday interval that Yahoo has."""

_MOST_HEADLINES = 200
# The currency of a profile is that of the statements, which for a foreign filer is not that of the prices.
_PROFILE_KEYS = {
    "name": "longName",
    "sector": "sector",
    "industry": "industry",
    "country": "country",
    "currency": "financialCurrency",
}


class _Session(curl.Session[curl.Response]):
    """Keeps the last reply, because yfinance reads some failures as a lack of news or an unknown ticker."""

    last: curl.Response | None = None

    def request(self, *arguments: Any, **options: Any) -> curl.Response:
        self.last = None
        reply = self.last = super().request(*arguments, **options)
        return reply


class Yahoo(Service):
    def __init__(self, folder: Path) -> None:
        super().__init__("Yahoo Finance", "https://query2.finance.yahoo.com/")
        # These are all process-wide in yfinance.
        yfinance.set_tz_cache_location(str(folder))
        yfinance.config.debug.hide_exceptions = False
        logging.getLogger("yfinance").setLevel(logging.CRITICAL)
        self._session = _Session(impersonate="chrome")

    def prices(self, ticker: str, interval: Interval, first: date | None, stored: pd.Index) -> Reading:
        """From `first`, or all there are. They overlap the `stored` bars, which shows up a restatement."""
        if first and len(stored):
            first = min(first, (stored[-1] - LONGEST_CLOSURE).date())
        if first and not interval.daily and (date.today() - first).days >= DAYS_KEPT[interval] - 1:
            first = None
        with self._asking("prices", ticker) as source:
            history = _history(source, interval, first)
            paid_in = self._dividend_currencies(history)
            facts = source.get_history_metadata()
            if len(stored) and len(history) and not interval.daily:
                history.loc[history.index[0], "Stock Splits"] = _splits_since(source, stored[-1], history)
            currency = facts["currency"]
            foreign = paid_in[paid_in != currency]
            if len(foreign):
                rates = exchange_rates(foreign, currency, cache(self._per_dollar))
                days = history.index.tz_localize(None).normalize()
                history["Dividends"] *= rates.reindex(days, fill_value=1.0).to_numpy()
            # Yahoo adjusts only daily closes, and by the dividends as it lists them.
            if len(foreign) or not interval.daily:
                history = history.drop(columns="Adj Close")
            bars, warnings = closed_bars(history, facts, exchange_of(ticker), interval)
        if len(foreign):
            warnings.append(
                f"{len(foreign)} of its dividends are listed in {' or '.join(foreign.unique())}, and were "
                f"converted to {currency} (last on {foreign.index[-1]:%Y-%m-%d})"
            )
        return Reading(ticker, bars, warnings, interval=interval, currency=currency, adjustment="splits")

    def news(self, ticker: str) -> Reading:
        with self._asking("news", ticker) as source:
            articles = [article["content"] for article in source.get_news(_MOST_HEADLINES)]
            reply = self._session.last
            if reply is None or not reply.ok or not reply.json()["data"]["lightyearList"]:
                raise ValueError("the last page holds no list")
            rows = pd.DataFrame([row for row in map(_headline, articles) if row])
        if rows.empty:
            raise NotAvailableError(f"{self.name} has no recent news; fetch again later, or import headlines")
        unusable = len(articles) - len(rows)
        return Reading(ticker, rows, [f"{unusable} with no time or no title left out"] if unusable else [])

    def profile(self, ticker: str) -> Reading:
        with self._asking("the profile", ticker) as source:
            try:
                info = source.get_info()
            except curl.exceptions.HTTPError as error:
                if error.response is None or error.response.status_code != 404:
                    raise
                info = {}
            fields = {name: info.get(key) or "" for name, key in _PROFILE_KEYS.items()}
        if not any(fields.values()):
            raise NotAvailableError(f"{self.name} has no profile")
        return Reading(ticker, pd.DataFrame([fields | {"known_at": pd.Timestamp.now("UTC")}]), [])

    def _dividend_currencies(self, history: pd.DataFrame) -> pd.Series:
        """By day, where the last reply names one. yfinance drops it and keeps the amount."""
        paid = history.index[history["Dividends"] > 0]
        if paid.empty or self._session.last is None:
            return pd.Series(dtype=str)
        (chart,) = self._session.last.json()["chart"]["result"]
        named = {
            pd.Timestamp(each["date"], unit="s", tz="UTC").tz_convert(paid.tz).date(): each.get("currency")
            for each in chart["events"]["dividends"].values()
        }
        return pd.Series({pd.Timestamp(day): named[day] for day in paid.date if named.get(day)}, dtype=str)

    def _per_dollar(self, currency: str) -> pd.Series:
        with self._asking(f"the dollar's rate in {currency} for its dividends", f"{currency}=X") as source:
            closes = _history(source, DAILY, None)["Close"]
            closes = closes[closes > 0].tz_localize(None)
            if closes.empty:
                raise ValueError("no rates")
        return closes

    @contextmanager
    def _asking(self, what: str, ticker: str) -> Iterator[yfinance.Ticker]:
        self.require()
        with self.parsing(what):
            try:
                yield yfinance.Ticker(ticker, session=self._session)
            except (YFException, OSError, ValueError, LookupError, TypeError) as error:
                raise self._explained(error, what, ticker) from error

    def _explained(self, error: Exception, what: str, ticker: str) -> Exception:
        if self._session.last is None:
            return self.broken_off()
        status = self._session.last.status_code
        if status == 429:
            return FetchError(f"{self.name} is limiting requests (HTTP 429); wait some minutes and try again")
        if what == "prices" and (
            status == 404 or (status <= 400 and isinstance(error, YFTickerMissingError))
        ):
            return UnknownNameError(f"{self.name} has no prices; {_other_spellings(ticker)}")
        if status >= 400:
            return FetchError(f"{self.name} refused {what} (HTTP {status}); try again later")
        return ValueError(error)


def _history(source: yfinance.Ticker, interval: Interval, first: date | None) -> pd.DataFrame:
    reach = {"start": first.isoformat()} if first else {"period": "max"}
    return source.history(**reach, interval=interval, auto_adjust=False, keepna=True, timeout=30)


def _splits_since(source: yfinance.Ticker, last_stored: pd.Timestamp, history: pd.DataFrame) -> float:
    """The split for the first bar. Intraday bars may not reach back to the stored ones, but daily bars do."""
    start = history.index[0]
    since = last_stored.tz_localize("UTC").tz_convert(start.tz).date()
    if since >= start.date():
        return float(history["Stock Splits"].iloc[0])
    splits = _history(source, DAILY, since)["Stock Splits"]
    return float(splits[(splits.index.date > since) & (splits.index <= start) & (splits > 0)].prod())


def _headline(article: dict[str, Any]) -> dict[str, object] | None:
    # A title may be rewritten after it is published, and then the later time is the one that cannot leak.
    times = [pd.to_datetime(article[key], utc=True) for key in ("pubDate", "displayTime") if article[key]]
    if not times or not (text := (article["title"] or "").strip()):
        return None
    return {
        "known_at": max(times),
        "text": text,
        "publisher": (article["provider"] or {}).get("displayName") or "",
        "summary": article["summary"] or "",
    }


def _other_spellings(ticker: str) -> str:
    stem, dot, suffix = ticker.rpartition(".")
    if dot and suffix in ("A", "B", "C"):
        return f"a class of shares is written {stem}-{suffix}"
    if dot or not ticker.replace("&", "").isalnum():
        return "check the spelling, the dates, and that it is still listed"
    return (
        f"check the spelling, or outside the US add the exchange's suffix, such as {ticker}.NS (India), "
        f"{ticker}.L (London) or {ticker}.TO (Toronto)"
    )
