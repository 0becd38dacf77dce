"""The forward test: decisions written down before their prices came, a JSON line each, then backtested."""

import datetime as dt
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import pandas as pd
from pydantic import AwareDatetime, Field, PositiveFloat

from local_agents.backtest.strategy import Plan, Target, target_of
from local_agents.backtest.window import Window
from local_agents.config import Frozen, validated
from local_agents.desk.decision import Decision, Outcome
from local_agents.errors import BadInputError, naming
from local_agents.ingest.tabular.text import read_text
from local_agents.market.bar_status import session_bars
from local_agents.market.bar_times import days_of, opens_of
from local_agents.market.calendar.exchanges import exchange_of
from local_agents.market.calendar.intervals import DAILY, Interval
from local_agents.market.calendar.open_days import sessions_after
from local_agents.market.store.market_store import MarketStore
from local_agents.market.symbols import normalise_ticker
from local_agents.market.view import Market
from local_agents.risk.allocation import Place
from local_agents.risk.limits import LimitSettings
from local_agents.risk.order import Order, Side
from local_agents.risk.portfolio import PortfolioLimits
from local_agents.settings import Settings
from local_agents.storage import Format, digest, locked, require_format, write_whole

_FROM_DECISION = ("ticker", "as_of", "date", "outcome", "order", "closes")


class Entry(Frozen):
    """`allowance` is the share of equity that an order of size 1 stood for.

    `close` is the last close as it was quoted, and `closed_at` its instant. Set beside the same bar as it is
    stored later, it tells how the shares have been split since.
    """

    format_version: int = Format.JOURNAL
    recorded_at: AwareDatetime
    ticker: str
    interval: Interval
    as_of: AwareDatetime
    date: dt.date
    outcome: Outcome
    order: Order | None
    closes: Side | None
    allowance: float = Field(gt=0, le=1)
    close: PositiveFloat
    closed_at: AwareDatetime

    @property
    def key(self) -> tuple[str, Interval, dt.datetime]:
        return self.ticker, self.interval, self.as_of


@dataclass(frozen=True)
class Recorded:
    """`repeated` names the tickers that the journal already held for their instant.

    `late` names those that were added after their next session had opened.
    """

    path: Path
    added: tuple[str, ...]
    repeated: tuple[str, ...]
    late: tuple[str, ...]


def record(
    path: Path,
    store: MarketStore,
    decisions: Sequence[Decision],
    limits: LimitSettings,
    interval: Interval = DAILY,
    book: Mapping[str, Place] | None = None,
) -> Recorded:
    """The first decision for a ticker and instant stands, unless it had failed.

    With a ranked `book`, an entry's order is its place in that.
    """
    market = store.load([decision.ticker for decision in decisions], interval)
    added, repeated, late = [], [], []
    with locked(path.with_name(f".{path.name}.lock"), "writing the journal"):
        exists = path.exists() and path.stat().st_size > 0
        entries = {entry.key: entry for entry in (read_journal(path) if exists else ())}
        for decision in decisions:
            bar = market.view(decision.ticker, pd.Timestamp(decision.as_of)).prices().iloc[-1]
            terms = {name: getattr(decision, name) for name in _FROM_DECISION}
            terms["allowance"] = limits.allowance(len(market.tickers))
            if book and (weight := book[decision.ticker].weight) is not None:
                order = Order(side=Side.of(weight), size=float(weight != 0))
                terms |= {"outcome": Outcome.TRADE, "order": order, "closes": None}
                terms["allowance"] = min(abs(weight), limits.max_weight or 1) or terms["allowance"]
            entry = Entry(
                recorded_at=dt.datetime.now(dt.UTC),
                interval=interval,
                close=bar["close"],
                closed_at=bar["known_at"],
                **terms,
            )
            if entry.key in entries and entries[entry.key].outcome is not Outcome.FAILED:
                repeated.append(entry.ticker)
            else:
                entries[entry.key] = entry
                added.append(entry.ticker)
                late += [entry.ticker] * _next_session_has_opened(entry)
        if added:
            write_whole(path, "".join(f"{entry.model_dump_json()}\n" for entry in entries.values()))
    return Recorded(path, tuple(added), tuple(repeated), tuple(late))


def _next_session_has_opened(entry: Entry) -> bool:
    exchange = exchange_of(entry.ticker)
    following = sessions_after(exchange, pd.Timestamp(entry.date), 1)
    return bool(exchange.opens(following)[0] < entry.recorded_at)


def read_journal(path: Path) -> list[Entry]:
    if not path.exists():
        raise BadInputError(f"There is no journal at {path}. Start one with `local-agents decide --record`.")
    entries: dict[tuple[str, Interval, dt.datetime], Entry] = {}
    with naming(path):
        for number, line in enumerate(read_text(path).split("\n"), start=1):
            if line.strip():
                entry = _read_entry(line, f"line {number}")
                if entries.setdefault(entry.key, entry) != entry:
                    raise BadInputError(
                        f"line {number} is a second entry for {entry.ticker} at {entry.as_of}. Remove one."
                    )
    return list(entries.values())


def _read_entry(line: str, place: str) -> Entry:
    try:
        fields = json.loads(line)
        version = fields["format_version"]
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise BadInputError(f"{place} is not a journal entry. Restore the line, or remove it.") from error
    require_format(place, version, Format.JOURNAL)
    return validated(Entry, fields, place)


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
