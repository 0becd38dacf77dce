"""The forward test: the journal's entries, scored once their prices have come."""

import datetime as dt
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from local_agents.backtest.strategy import Plan
from local_agents.backtest.targets import Target, target_of
from local_agents.backtest.window import Window
from local_agents.config import Frozen
from local_agents.errors import BadInputError
from local_agents.market.bar_status import session_bars
from local_agents.market.bar_times import days_of, opens_of
from local_agents.market.calendar.intervals import Interval
from local_agents.market.symbols import normalise_ticker
from local_agents.market.view import Market
from local_agents.risk.limits import LimitSettings
from local_agents.risk.portfolio import PortfolioLimits
from local_agents.settings import Settings
from local_agents.storage import digest
from local_agents.strategies.journal import Entry, read_journal


class LateEntry(Frozen):
    """Recorded after the open at which it fills, when its outcome could already be known."""

    ticker: str
    as_of: dt.datetime
    fills_at: dt.datetime
    recorded_at: dt.datetime


@dataclass(frozen=True)
class Due:
    entry: Entry
    day: dt.date
    fills_at: dt.datetime


class JournalFile(Frozen):
    """A journal grows, so `entries` is a hash of those that were scored."""

    kind: Literal["journal"] = "journal"
    path: Path
    entries: str

    @classmethod
    def of(cls, path: Path, due: Sequence[Due]) -> Self:
        return cls(path=path, entries=digest([each.entry for each in due]))

    def build(self, settings: Settings) -> "ForwardTest":
        return ForwardTest(read_journal(self.path), settings.limits)


@dataclass(frozen=True)
class ForwardTest:
    entries: Sequence[Entry]
    limits: LimitSettings
    lookback = 0

    def due(self, market: Market, window: Window | None = None) -> list[Due]:
        """The entries whose next open is stored, and lies in the `window`."""
        placed = (each for ticker in market.tickers for each in _place(market, ticker, self.entries))
        return [each for each in placed if window is None or window.first <= each.day <= window.last]

    def plan(self, market: Market, window: Window) -> Plan:
        """Each entry carries its own allowance, so an equal share is not worked out again."""
        due = self.due(market, window)
        targets = [_target(market, each) for each in due if each.entry.order or each.entry.closes]
        return Plan(targets, PortfolioLimits.of(self.limits, 1), Counter(each.entry.outcome for each in due))


def select_entries(
    entries: Sequence[Entry], path: Path, tickers: Sequence[str], interval: Interval
) -> list[Entry]:
    held = sorted({(entry.ticker, entry.interval) for entry in entries})
    wanted = set(map(normalise_ticker, tickers)) or {ticker for ticker, each in held if each == interval}
    missing = sorted(ticker for ticker in wanted if (ticker, interval) not in held)
    if missing or not wanted:
        listed = ", ".join(f"{ticker} ({each})" for ticker, each in held[:20])
        raise BadInputError(
            f"{path} has no entry for {', '.join(missing) or 'any ticker'} on {interval} bars. It holds "
            f"{listed}. Name those, with their --interval."
        )
    return [entry for entry in entries if entry.ticker in wanted and entry.interval == interval]


def _place(market: Market, ticker: str, entries: Sequence[Entry]) -> list[Due]:
    """A decision taken during a session has seen more than that session's open, so it fills at the next."""
    starts = session_bars(market, ticker).index
    opens, days = opens_of(ticker, market.interval, starts), days_of(market, starts).date
    return [
        Due(entry, days[bar], opens[bar].to_pydatetime())
        for entry in entries
        if (entry.ticker, entry.interval) == (ticker, market.interval)
        and (bar := opens.searchsorted(entry.as_of)) < len(opens)
    ]


def _target(market: Market, due: Due) -> Target:
    entry, bars = due.entry, market.bars(due.entry.ticker)
    # Prices that were imported again after a split may be restated with no word of the split.
    restated = bars.loc[bars["known_at"] == entry.closed_at, "close"]
    if restated.empty:
        raise BadInputError(
            f"The journal's entry for {entry.ticker} saw a close at {entry.closed_at}, which is no longer "
            "stored. Import that ticker's prices again, with that day."
        )
    target = target_of(entry, entry.allowance, entry.close / float(restated.iloc[0]))
    return (
        target.model_copy(update={"date": due.day - dt.timedelta(days=1)})
        if market.interval.daily
        else target
    )
