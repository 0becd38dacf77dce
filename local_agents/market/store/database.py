"""The store's SQLite file: its format, its transactions and its failures.

`series` is the catalogue of what is held, and each shape of data has a table of rows. Times are
nanoseconds since 1970 in UTC, and a missing one is the smallest integer, so that it can be part of a key.

A row's `origin` is the entry that wrote it: one command's work on one series. It is 0 for a simulated row,
and for one stored in format 1. The rows that an entry replaced or removed are kept in a `former_` table.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from local_agents.errors import BadInputError
from local_agents.market.store.schemas import BARS, DECLARED, MEND, SHAPES, STORED, Shape
from local_agents.storage import Format, explained, locked, require_format

_APPLICATION_ID = int.from_bytes(b"LAmk")
_LOCK_WAIT_SECONDS = 60
_CATALOGUES = (
    """series (
        id INTEGER PRIMARY KEY, ticker TEXT NOT NULL, kind TEXT NOT NULL, interval TEXT NOT NULL,
        currency TEXT, adjustment TEXT, UNIQUE (ticker, kind, interval))""",
    "simulation (signal TEXT NOT NULL, seed INTEGER NOT NULL)",
)
_HISTORY = (
    "changes (id INTEGER PRIMARY KEY, token TEXT NOT NULL, command TEXT NOT NULL, made_at INTEGER NOT NULL)",
    # `currency` and `adjustment` are the series' before the entry.
    """entries (
        id INTEGER PRIMARY KEY, change INTEGER NOT NULL REFERENCES changes ON DELETE CASCADE,
        series INTEGER NOT NULL REFERENCES series ON DELETE CASCADE, source TEXT NOT NULL, content TEXT,
        overrides INTEGER NOT NULL, currency TEXT, adjustment TEXT)""",
)


def quoted(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def primary_key(shape: Shape) -> str:
    return quoted(["series", *shape.key, "occurrence"] if shape.repeatable else ["series", *shape.key])


def all_columns(shape: Shape) -> list[str]:
    return ["series", *shape.columns, *["occurrence"] * shape.repeatable, "origin"]


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """One consistent snapshot. A store that does not exist reads as empty, and is not created."""
    with _explained(path):
        if path.exists():
            # Not read-only: SQLite must be able to roll back what a killed writer left half done.
            with closing(_connect(path, "rw")) as connection:
                if 0 < _format(connection, path) < Format.MARKET_STORE:
                    with writing(path):
                        pass
                connection.execute("BEGIN")
                if _format(connection, path):
                    yield connection
                    return
        with closing(sqlite3.connect(":memory:")) as connection:
            _migrate(connection, 0)
            yield connection


@contextmanager
def writing(path: Path) -> Iterator[sqlite3.Connection]:
    """One transaction, committed only if the block finishes. Writers queue, however long each takes."""
    with (
        locked(path.with_name(f".{path.name}.lock"), "writing market data"),
        _explained(path),
        closing(_connect(path, "rwc")) as connection,
    ):
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("BEGIN IMMEDIATE")
        _migrate(connection, _format(connection, path))
        yield connection
        connection.execute("COMMIT")


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    address = f"{path.resolve().as_uri()}?mode={mode}"
    return sqlite3.connect(address, uri=True, isolation_level=None, timeout=_LOCK_WAIT_SECONDS)


def _format(connection: sqlite3.Connection, path: Path) -> int:
    """0 for a file with no tables yet."""
    if not connection.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchall():
        return 0
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise BadInputError(f"{path} is another program's database, not a market store; move it away")
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    require_format(f"the market store {path}", version or None, Format.MARKET_STORE)
    return int(version)


def _migrate(connection: sqlite3.Connection, version: int) -> None:
    """Within the caller's transaction, so a kill leaves the store whole in its old format."""
    if version < 1:
        for table in (*_CATALOGUES, *map(_table_of, SHAPES.values())):
            connection.execute(f"CREATE TABLE {table}")
        connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    if version < 2:
        for table in (*_HISTORY, _table_of(DECLARED)):
            connection.execute(f"CREATE TABLE {table}")
        connection.execute(f"ALTER TABLE {BARS.name} ADD COLUMN {MEND} REAL")
        connection.execute("CREATE INDEX entries_of_series ON entries (series)")
        for shape in STORED.values():
            connection.execute(f"ALTER TABLE {shape.name} ADD COLUMN origin INTEGER NOT NULL DEFAULT 0")
            connection.execute(
                f"CREATE TABLE former_{shape.name} (entry INTEGER REFERENCES entries ON DELETE CASCADE, "
                f"series INTEGER, {_typed_columns(shape)}, origin INTEGER, "
                f"PRIMARY KEY (entry, {primary_key(shape)})) WITHOUT ROWID"
            )
        connection.execute(f"PRAGMA user_version = {Format.MARKET_STORE}")


def _typed_columns(shape: Shape, without: str = "") -> str:
    columns = [f'"{name}" {column.sql}' for name, column in shape.columns.items() if name != without]
    return ", ".join(columns + ["occurrence INTEGER"] * shape.repeatable)


def _table_of(shape: Shape) -> str:
    """With the columns of format 1."""
    return (
        f"{shape.name} (series INTEGER REFERENCES series ON DELETE CASCADE, "
        f"{_typed_columns(shape, without=MEND)}, PRIMARY KEY ({primary_key(shape)})) WITHOUT ROWID"
    )


def _explained(path: Path) -> AbstractContextManager[None]:
    return explained(f"the market store {path}", "Move it away and import again.")
