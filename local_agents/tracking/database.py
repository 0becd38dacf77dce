"""What MLflow does not do for its SQLite file: make it whole or not at all, follow a move, write in bulk.

Its tables are private to MLflow, so they are written only on a schema revision that the tests have passed on.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import product
from pathlib import Path
from urllib.parse import quote

from local_agents.errors import BadInputError
from local_agents.storage import drafting

TESTED_REVISIONS = {"f4a9b2c7d1e6"}  # MLflow 3.18.2
_LOCK_WAIT_SECONDS = 60
_PLACES = {"experiments": "artifact_location", "runs": "artifact_uri", "trace_tags": "value"}

Curves = Mapping[str, Sequence[tuple[int, float]]]


def uri_of(path: Path) -> str:
    return f"sqlite:///{quote(str(path))}"


def artifacts_of(path: Path) -> str:
    return (path.parent / "artifacts").as_uri()


def is_tested(path: Path) -> bool:
    with closing(sqlite3.connect(path, timeout=_LOCK_WAIT_SECONDS)) as connection:
        return connection.execute("SELECT version_num FROM alembic_version").fetchone()[0] in TESTED_REVISIONS


def create(path: Path, tag: str) -> None:
    """From a draft, because a kill inside MLflow's migrations leaves a file that it can never open."""
    from mlflow import MlflowClient

    with drafting(path) as draft:
        # The Default experiment would keep its files in the current folder, and not follow a move.
        client = MlflowClient(uri_of(draft))
        if is_tested(draft):
            client.set_experiment_tag("0", tag, "1")
            with _transaction(draft) as connection:
                connection.execute("UPDATE experiments SET artifact_location = ?", (artifacts_of(path),))
        for leftover in ("-journal", "-wal"):  # of a damaged file that the user has moved aside
            path.with_name(path.name + leftover).unlink(missing_ok=True)


def follow_move(path: Path, places: Iterable[str]) -> None:
    """MLflow stores absolute paths. `places` are those of the experiments that keep their files beside it."""
    here = artifacts_of(path)
    elsewhere = {each for each in places if each.startswith("file:") and each.endswith("/artifacts")} - {here}
    if not elsewhere:
        return
    if not is_tested(path):
        raise BadInputError(
            f"The MLflow store {path} was moved, and its files are listed under {min(elsewhere)}. It has "
            "the tables of an MLflow that this release was not tested with, so they are left alone. Move it "
            "back, upgrade local-agents, or move the file away to start a new one."
        )
    with _transaction(path) as connection:
        for old, (table, column) in product(elsewhere, _PLACES.items()):
            connection.execute(
                f"UPDATE {table} SET {column} = :here || substr({column}, length(:old) + 1) "
                f"WHERE substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
                {"here": here, "old": old},
            )


def write(path: Path, run_id: str, params: Mapping[str, str], curves: Curves, now: int) -> None:
    """MLflow's client takes ten times as long, and cannot replace a metric. One with no point is removed."""
    with _transaction(path) as connection:
        connection.executemany(
            "INSERT OR REPLACE INTO params (run_uuid, key, value) VALUES (?, ?, ?)",
            [(run_id, *each) for each in params.items()],
        )
        held = connection.execute("SELECT key FROM latest_metrics WHERE run_uuid = ?", (run_id,)).fetchall()
        for table, kept in (("metrics", slice(None)), ("latest_metrics", slice(-1, None))):
            connection.executemany(
                f"DELETE FROM {table} WHERE run_uuid = ? AND key = ?",
                [(run_id, key) for (key,) in held if key in curves],
            )
            connection.executemany(
                f"INSERT INTO {table} (run_uuid, key, step, value, timestamp, is_nan) "
                "VALUES (?, ?, ?, ?, ?, 0)",
                [(run_id, key, *point, now) for key, points in curves.items() for point in points[kept]],
            )


@contextmanager
def _transaction(path: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(path, timeout=_LOCK_WAIT_SECONDS)) as connection, connection:
        connection.execute("BEGIN IMMEDIATE")  # SQLite does not wait for a lock that a reader wants to raise
        yield connection
