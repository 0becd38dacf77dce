"""Fetches into the store. Each part is stored as it arrives, and a failure costs only that part."""

from dataclasses import dataclass, field, replace
from datetime import date
from itertools import groupby

import pandas as pd

from local_agents.config import Frozen
from local_agents.errors import BadInputError
from local_agents.ingest.fetch import form8k
from local_agents.ingest.fetch.edgar import NoContactError
from local_agents.ingest.fetch.progress import CURRENT_REPORTS, Part, Progress
from local_agents.ingest.fetch.request import NEWS_PARTS, FetchRequest, in_brief
from local_agents.ingest.fetch.service import FetchError, NotAvailableError, UnknownNameError
from local_agents.ingest.fetch.sources import Sources
from local_agents.ingest.readers.clean_text import tidy
from local_agents.ingest.readers.result import Reading
from local_agents.market.calendar.exchanges import NEW_YORK
from local_agents.market.calendar.intervals import Interval
from local_agents.market.kinds import Kind
from local_agents.market.store.coverage import coverage_of
from local_agents.market.store.history import Change
from local_agents.market.store.joining import join_bars
from local_agents.market.store.market_store import MarketStore
from local_agents.market.store.schemas import PROFILE
from local_agents.market.store.tables import Series, Tables
from local_agents.progress.reporting import counted


class Stored(Frozen):
    """`rows`, `first` and `last` describe all that the store now holds of the kind."""

    ticker: str
    kind: str
    interval: Interval | None
    source: str
    added: int
    rows: int
    first: date
    last: date
    warnings: list[str]


class Omission(Frozen):
    ticker: str
    kind: str
    reason: str


@dataclass
class FetchResult:
    """A kind is `skipped` where there is rightly none. One that `failed` midway is in `stored` too.

    `unlisted` are the tickers of a universe that the source does not know. They are among the `failed`.
    """

    stored: list[Stored] = field(default_factory=list)
    skipped: list[Omission] = field(default_factory=list)
    failed: list[Omission] = field(default_factory=list)
    unlisted: list[str] = field(default_factory=list)
    lacks_needed: bool = False


def fetch(store: MarketStore, request: FetchRequest, parts: list[Part]) -> FetchResult:
    return _Fetch(store, request, parts).run()


class _Fetch:
    """A part is pending from the start until its source has answered whole, so a kill loses none."""

    def __init__(self, store: MarketStore, request: FetchRequest, parts: list[Part]) -> None:
        self._store, self._request, self._parts = store, request, parts
        self._progress = Progress(store.path)
        self._sources = Sources(store, request, parts, self._progress)
        names = [part.name for part in parts if part.kind != Kind.MACRO] or [part.name for part in parts]
        self._change = Change(f"fetch {in_brief(names, ' ')}")
        self._result = FetchResult()

    def run(self) -> FetchResult:
        self._progress.begin(self._change, [part for part in self._parts if part.kind != Kind.PRICES])
        jobs = [list(own) for _, own in groupby(self._parts, lambda p: (p.name, p.kind == Kind.MACRO))]
        unknown = 0
        with counted("Fetching", jobs, "names") as names:
            for parts in names:
                for part in parts:
                    error = self._attempt(part)
                    if isinstance(error, UnknownNameError):
                        unknown += 1
                        self._progress.finish(self._change, parts)
                    if error and part.kind == Kind.PRICES:  # The other kinds are of no use without them.
                        break
                self._require_news(parts)
        if self._result.unlisted and not set(self._request.tickers) & self._priced():
            self._result.lacks_needed = True
        if self._result.lacks_needed and unknown == len(jobs):
            raise BadInputError("\n".join(f"{each.ticker}: {each.reason}" for each in self._result.failed))
        return self._result

    def _priced(self) -> set[str]:
        return set(self._store.tickers(simulated=False, interval=self._request.interval))

    def _require_news(self, parts: list[Part]) -> None:
        """News that was asked for by name has failed only if neither of its sources has any."""
        keys = {part.key for part in parts if part.kind in NEWS_PARTS and self._request.names(part)}
        none = [each for each in self._result.skipped if (each.ticker, each.kind) in keys]
        if keys and len(none) == len(keys) and (parts[0].name, Kind.NEWS) in keys:
            self._result.skipped = [each for each in self._result.skipped if each not in none]
            self._result.failed += none
            self._result.lacks_needed = True

    def _attempt(self, part: Part) -> Exception | None:
        try:
            self._keep(part)
        except (FetchError, BadInputError) as error:
            omission = Omission(ticker=part.name, kind=part.kind, reason=str(error))
            optional = part.kind in NEWS_PARTS or not self._request.names(part)
            if isinstance(error, NotAvailableError) and optional:
                self._result.skipped.append(omission)
            elif isinstance(error, UnknownNameError) and self._request.universe and part.kind == Kind.PRICES:
                self._result.failed.append(omission)
                self._result.unlisted.append(part.name)
            else:
                self._result.failed.append(omission)
                self._result.lacks_needed |= self._request.needs(part)
            if _is_final(error):
                self._progress.finish(self._change, [part])
            return error
        self._progress.finish(self._change, [part])
        return None

    def _keep(self, part: Part) -> None:
        """What has arrived is stored, also when an error or Ctrl-C then ends the part."""
        readings = []
        try:
            for reading in self._sources.read(part):
                readings.append(reading)
        finally:
            if readings:
                whole = replace(readings[0], rows=pd.concat([each.rows for each in readings]))
                with self._store.writing(self._change) as tables:
                    self._result.stored.append(_write(tables, part.kind, self._sources.of(part).name, whole))
                self._progress.note_stored(self._change)


def _is_final(error: Exception) -> bool:
    """Whether to ask again would be of no use."""
    return isinstance(error, NotAvailableError | BadInputError) and not isinstance(error, NoContactError)


def _write(tables: Tables, kind: str, source: str, reading: Reading) -> Stored:
    if kind == CURRENT_REPORTS:
        return _write_current_reports(tables, source, reading)
    ticker, warnings = reading.ticker, reading.warnings
    series = Series(ticker, kind, reading.interval)
    before = len(tables.select(series, "known_at"))
    if reading.interval:
        bars, changes = join_bars(tables.bars(ticker, reading.interval), reading.rows, restated=True)
        tables.put_bars(ticker, bars, reading.interval, reading.currency, reading.adjustment)
        warnings = warnings + changes
    else:
        warnings = warnings + tables.put(kind, ticker, _tidied(reading.rows))
    if reading.profile is not None:
        tables.put(PROFILE.name, ticker, _tidied(reading.profile))
    now = coverage_of(tables, series).model_dump(include=set(Stored.model_fields))
    return Stored(**now, source=source, added=now["rows"] - before, warnings=warnings)


def _write_current_reports(tables: Tables, source: str, reading: Reading) -> Stored:
    """They go into the news, and are counted apart from the rest of it."""
    news = _write(tables, Kind.NEWS, source, reading)
    days = NEW_YORK.local_dates(form8k.rows_among(tables.rows(Kind.NEWS, reading.ticker))["known_at"]).date
    return news.model_copy(
        update={"kind": CURRENT_REPORTS, "rows": len(days), "first": days[0], "last": days[-1]}
    )


def _tidied(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(**{name: tidy(rows[name]) for name in rows.select_dtypes("str")})
