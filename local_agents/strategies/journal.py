"""Decisions written down before their prices came, one JSON object a line."""

import datetime as dt
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from pydantic import AwareDatetime, Field, PositiveFloat

from local_agents.config import Frozen, validated
from local_agents.desk.decision import Decision, Outcome
from local_agents.errors import BadInputError, naming
from local_agents.ingest.tabular.text import read_text
from local_agents.market.calendar.intervals import DAILY, Interval
from local_agents.market.store.market_store import MarketStore
from local_agents.risk.limits import LimitSettings
from local_agents.risk.order import Order, Side
from local_agents.storage import Format, locked, require_format, write_whole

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
    """`repeated` names the tickers that the journal already held for their instant."""

    path: Path
    added: tuple[str, ...]
    repeated: tuple[str, ...]


def record(
    path: Path,
    store: MarketStore,
    decisions: Sequence[Decision],
    limits: LimitSettings,
    interval: Interval = DAILY,
) -> Recorded:
    """The first decision for a ticker and instant stands, unless it had failed."""
    market = store.load([decision.ticker for decision in decisions], interval)
    added, repeated = [], []
    with locked(path.with_name(f".{path.name}.lock"), "writing the journal"):
        exists = path.exists() and path.stat().st_size > 0
        entries = {entry.key: entry for entry in (read_journal(path) if exists else ())}
        for decision in decisions:
            bar = market.view(decision.ticker, pd.Timestamp(decision.as_of)).prices().iloc[-1]
            entry = Entry(
                recorded_at=dt.datetime.now(dt.UTC),
                interval=interval,
                allowance=limits.allowance(len(market.tickers)),
                close=bar["close"],
                closed_at=bar["known_at"],
                **{name: getattr(decision, name) for name in _FROM_DECISION},
            )
            if entry.key in entries and entries[entry.key].outcome is not Outcome.FAILED:
                repeated.append(entry.ticker)
            else:
                entries[entry.key] = entry
                added.append(entry.ticker)
        if added:
            write_whole(path, "".join(f"{entry.model_dump_json()}\n" for entry in entries.values()))
    return Recorded(path, tuple(added), tuple(repeated))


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
