"""What MLflow does not do for its SQLite file: make it whole or not at all, follow a move, write in bulk."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

from local_agents.storage import drafting

_LOCK_WAIT_SECONDS = 60
_PLACES = {"experiments": "artifact_location", "runs": "artifact_uri", "trace_tags": "value"}

Curves = Mapping[str, Sequence[tuple[int, float]]]


def uri_of(path: Path) -> str:
    return f"sqlite:///{quote(str(path))}"


def artifacts_of(path: Path) -> str:
    return (path.parent / "artifacts").as_uri()


def create(path: Path, tag: str) -> None:
    """From a draft, because a kill inside MLflow's migrations leaves a file that it can never open."""
    from mlflow import MlflowClient

    with drafting(path) as draft:
        # The Default experiment would keep its files in the current folder, and not follow a move.
        MlflowClient(uri_of(draft)).set_experiment_tag("0", tag, "1")
        with _transaction(draft) as connection:
            connection.execute("UPDATE experiments SET artifact_location = ?", (artifacts_of(path),))
        for leftover in ("-journal", "-wal"):  # of a damaged file that the user has moved aside
            path.with_name(path.name + leftover).unlink(missing_ok=True)


def follow_move(path: Path, tag: str) -> None:
    """MLflow stores absolute paths. The experiments with this tag keep their files beside the database."""
    with _transaction(path) as connection:
        here = artifacts_of(path)
        elsewhere = connection.execute(
            "SELECT DISTINCT artifact_location FROM experiments JOIN experiment_tags USING (experiment_id) "
            "WHERE key = ? AND artifact_location LIKE 'file:%/artifacts' AND artifact_location != ?",
            (tag, here),
        ).fetchall()
        for (old,) in elsewhere:
            for table, column in _PLACES.items():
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
