"""Opens the MLflow store: the workspace's own, kept from calling out, or that of MLFLOW_TRACKING_URI."""

import hashlib
import logging
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from local_agents.errors import BadInputError, LocalAgentsError
from local_agents.storage import BusyError, explained, locked
from local_agents.tracking import database

VERSION_TAG = "local_agents.format_version"
OWNER_TAG = "mlflow.localAgents.owner"  # the UI hides a tag with this prefix
_OFFLINE_ENVIRONMENT = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}

_UNLESS_SET = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",  # else a dead server takes minutes
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",  # it would spoil --json
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}
_SQLITE = "sqlite:///"
_OTHER_STORES = re.compile(r"(https?|(postgresql|mysql|mssql)(\+\w+)?)://.")
MOST_RUNS = 50_000


class Address:
    """`database` is the file of a SQLite store, and `shown` has no password in it."""

    def __init__(self, folder: Path) -> None:
        named = os.environ.get("MLFLOW_TRACKING_URI", "")
        self.database: Path | None = None
        if not named:
            self.database = folder / "mlflow.db"
        elif named.startswith(_SQLITE) and named.removeprefix(_SQLITE) not in ("", ":memory:"):
            self.database = Path(unquote(named.removeprefix(_SQLITE).partition("?")[0])).resolve()
        self.shown = str(self.database or re.sub(r"(?<=://).*@", "", named))
        if not (self.database or _OTHER_STORES.match(named)):
            raise BadInputError(
                f"MLFLOW_TRACKING_URI is {self.shown!r}, which names no server and no database. Write it as "
                "sqlite:////path/mlflow.db or http://host:port, or unset it."
            )
        self.uri = database.uri_of(self.database) if self.database else named
        self.is_server = named.startswith("http")
        self.artifacts = None if self.is_server else database.artifacts_of(self.database or folder / "db")
        self.locks = (
            self.database.with_name(f".{self.database.name}.locks")
            if self.database
            else folder / f".{hashlib.sha256(self.shown.encode()).hexdigest()[:12]}.locks"
        )


class Connection:
    """Opening mends the store: it follows a move, and ends the runs whose command has died.

    `direct` is the store's file, if metrics may be written straight into it.
    """

    def __init__(self, folder: Path) -> None:
        self.address = address = Address(folder)
        os.environ.update(_OFFLINE_ENVIRONMENT)  # MLflow reads these when it is imported
        for name, value in _UNLESS_SET.items():
            os.environ.setdefault(name, value)
        from mlflow import MlflowClient
        from mlflow.entities import ViewType

        logging.getLogger("mlflow").setLevel(logging.CRITICAL)
        with self.alone():
            if (path := address.database) and not (path.exists() and path.stat().st_size):
                database.create(path, VERSION_TAG)
            self.client = MlflowClient(address.uri)
            if path:
                found = self.client.search_experiments(ViewType.ALL, MOST_RUNS)
                database.follow_move(
                    path, (each.artifact_location for each in found if VERSION_TAG in each.tags)
                )
            self.direct = path if path and database.is_tested(path) else None
            self._end_orphans()

    def files_at(self, uri: str) -> Any:
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        return get_artifact_repository(uri, self.address.uri)

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Other commands on this machine wait."""
        with locked(self.address.locks / "store", "opening the MLflow store"), self.explained():
            yield

    @contextmanager
    def owning(self, owner: str) -> Iterator[None]:
        """Vouches for the runs that have this `OWNER_TAG`. The lock file outlasts a failure or a kill."""
        path = self.address.locks / f"{owner}.owner"
        with ExitStack() as stack:
            with self.alone():
                stack.enter_context(locked(path, f"the study {owner}", wait=False))
            yield
            with self.alone():
                path.unlink(missing_ok=True)

    @contextmanager
    def explained(self) -> Iterator[None]:
        from mlflow.exceptions import MlflowException
        from sqlalchemy.exc import SQLAlchemyError

        subject = f"the MLflow store {self.address.shown}"
        try:
            with (
                explained(subject, "Move it away to start a new one.")
                if self.address.database
                else nullcontext()
            ):
                yield
        except (MlflowException, SQLAlchemyError, OSError, ImportError) as error:
            cure = (
                "If that stays when you run the command again, move the file away to start a new one."
                if self.address.database
                else "Check that it is up, or unset MLFLOW_TRACKING_URI."
            )
            raise LocalAgentsError(f"Cannot use {subject} ({_first_cause(error)}). {cure}") from error

    def _end_orphans(self) -> None:
        """At their command's last sign of life, which may be days before it is found dead."""
        for path in self.address.locks.glob("*.owner"):
            with suppress(BusyError), locked(path, "its run", wait=False):
                experiments = [each.experiment_id for each in self.client.search_experiments()]
                owned = f"tags.`{OWNER_TAG}` = '{path.stem}'"
                runs = [
                    run.info for run in self.client.search_runs(experiments, owned, max_results=MOST_RUNS)
                ]
                last_seen = max((run.end_time or run.start_time for run in runs), default=None)
                for run in runs:
                    if run.status == "RUNNING":
                        self.client.set_terminated(run.run_id, "KILLED", last_seen)
                path.unlink()


def _first_cause(error: BaseException) -> str:
    """The outer errors repeat it among SQL statements and retries."""
    while inner := error.__cause__ or (None if error.__suppress_context__ else error.__context__):
        error = inner
    return str(error).partition("\n")[0][:300]
