"""Which command wrote each row of the store, and how its work is taken back."""

import sqlite3
import time
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime

from local_agents.config import Frozen
from local_agents.errors import BadInputError
from local_agents.market.store.database import all_columns, primary_key, quoted
from local_agents.market.store.schemas import STORED, Shape


@dataclass(frozen=True)
class Change:
    """One command. The transactions that are given the same one in a row are undone together."""

    command: str
    token: str = field(default_factory=lambda: uuid.uuid4().hex)


class PastChange(Frozen):
    command: str
    made_at: datetime
    tickers: list[str]


class Undone(PastChange):
    """`rows` counts those taken out, put back or given their earlier values."""

    rows: int


class History:
    """Records one change, as entries. Triggers keep each row that the current entry replaces or deletes."""

    def __init__(self, connection: sqlite3.Connection, change: Change) -> None:
        self._connection = connection
        last = connection.execute("SELECT id, token FROM changes ORDER BY id DESC LIMIT 1").fetchone()
        self._change = last[0] if last and last[1] == change.token else None
        if self._change is None:
            values = (change.token, change.command, time.time_ns())
            self._change = connection.execute("INSERT INTO changes VALUES (NULL, ?, ?, ?)", values).lastrowid
        for shape in STORED.values():
            old = ", ".join(f'old."{name}"' for name in all_columns(shape))
            for event in ("UPDATE", "DELETE"):
                # Only a row's first state counts, which is the one from before the entry.
                connection.execute(
                    f"CREATE TEMP TRIGGER keep_{shape.name}_{event} AFTER {event} ON {shape.name} "
                    "WHEN old.origin != (SELECT max(id) FROM entries) BEGIN "
                    f"INSERT INTO former_{shape.name} VALUES ((SELECT max(id) FROM entries), {old}) "
                    "ON CONFLICT DO NOTHING; END"
                )

    def enter(self, series: int, source: str, content: str | None = None) -> int:
        """Start an entry. `content` is the hash of its file, by which a second reading is known."""
        values = "SELECT NULL, ?, id, ?, ?, 0, currency, adjustment FROM series WHERE id = ?"
        query = f"INSERT INTO entries {values}"
        return self._connection.execute(query, (self._change, source, content, series)).lastrowid or 0

    def override(self, entry: int) -> None:
        """What this entry replaces was wrong, so reading its file again does not bring that back."""
        self._connection.execute("UPDATE entries SET overrides = 1 WHERE id = ?", (entry,))

    def readings(self, series: int, content: str) -> list[int]:
        """The entries that read this content into the series, the latest first."""
        query = "SELECT id FROM entries WHERE series = ? AND content = ? ORDER BY id DESC"
        return [entry for (entry,) in self._connection.execute(query, (series, content))]

    def retract(self, shape: Shape, series: int, reading: int) -> int:
        """Take out an earlier reading's rows, and count them. One that another source gave too stays."""
        name, key, columns = shape.name, primary_key(shape), quoted(all_columns(shape))
        changed = ", ".join(f'"{each}" = excluded."{each}"' for each in all_columns(shape))
        restored = self._connection.execute(
            f"INSERT INTO {name} ({columns}) SELECT {columns} FROM former_{name} "
            "WHERE entry = (SELECT id FROM entries WHERE id = :reading AND NOT overrides) "
            f"AND ({key}) IN (SELECT {key} FROM {name} WHERE series = :series AND origin = :reading) "
            f"ON CONFLICT ({key}) DO UPDATE SET {changed}",
            {"series": series, "reading": reading},
        ).rowcount
        query = f"DELETE FROM {name} WHERE series = ? AND origin = ?"
        return restored + self._connection.execute(query, (series, reading)).rowcount


def past_changes(connection: sqlite3.Connection) -> list[PastChange]:
    """Oldest first."""
    rows = connection.execute(
        "SELECT command, made_at, group_concat(DISTINCT ticker) FROM changes "
        "LEFT JOIN entries ON change = changes.id LEFT JOIN series ON series = series.id "
        "GROUP BY changes.id ORDER BY changes.id"
    )
    return [
        PastChange(
            command=command,
            made_at=datetime.fromtimestamp(made_at // 10**9, UTC),
            tickers=sorted(tickers.split(",")) if tickers else [],
        )
        for command, made_at, tickers in rows
    ]


def undo_last(connection: sqlite3.Connection) -> Undone:
    past = past_changes(connection)
    if not past:
        raise BadInputError(
            "There is no import, fetch or removal to take back. `local-agents data remove TICKER` takes "
            "out any stored rows."
        )
    (change,) = connection.execute("SELECT max(id) FROM changes").fetchone()
    entries = connection.execute(
        "SELECT entries.id, series, kind, entries.currency, entries.adjustment FROM entries "
        "JOIN series ON series = series.id WHERE change = ? ORDER BY entries.id DESC",
        (change,),
    ).fetchall()
    rows = 0
    for entry, series, kind, currency, adjustment in entries:
        shape = STORED[kind]
        key, columns = primary_key(shape), quoted(all_columns(shape))
        former = f"FROM former_{kind} WHERE entry = :entry"
        for statement in (
            f"DELETE FROM {kind} WHERE series = :series AND origin = :entry "
            f"AND ({key}) NOT IN (SELECT {key} {former})",
            f"REPLACE INTO {kind} ({columns}) SELECT {columns} {former}",
        ):
            rows += connection.execute(statement, {"series": series, "entry": entry}).rowcount
        connection.execute(
            "UPDATE series SET currency = ?, adjustment = ? WHERE id = ?", (currency, adjustment, series)
        )
    connection.execute("DELETE FROM changes WHERE id = ?", (change,))
    return Undone(**dict(past[-1]), rows=rows)
