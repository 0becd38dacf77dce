"""Writes runs to an MLflow experiment, and reads their files back."""

import json
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from local_agents.errors import BadInputError, LocalAgentsError
from local_agents.storage import Format, require_format
from local_agents.tracking import database
from local_agents.tracking.connection import MOST_RUNS, OWNER_TAG, VERSION_TAG, Connection
from local_agents.tracking.views import view_tags

MANIFEST = "repeat.json"

_LONGEST_VALUE = 6000


@dataclass(frozen=True)
class Dataset:
    """`context` says what a run used the data for."""

    name: str
    digest: str
    context: str
    profile: Mapping[str, object]


@dataclass(frozen=True)
class Entry:
    """What a run holds. An undefined metric is left out. `manifest` is the text from which it is repeated.

    A run is logged once its work is done, so `wall_time` says when that started and ended.
    """

    params: Mapping[str, object] = field(default_factory=dict)
    metrics: Mapping[str, float | None] = field(default_factory=dict)
    curves: Mapping[str, Mapping[int, float]] = field(default_factory=dict)
    tags: Mapping[str, object] = field(default_factory=dict)
    datasets: Sequence[Dataset] = ()
    manifest: str | None = None
    wall_time: tuple[datetime, datetime] | None = None


class Experiment:
    def __init__(self, folder: Path, name: str) -> None:
        self.connection = connection = Connection(folder)
        self._client = client = connection.client
        self._artifacts: dict[str, str] = {}
        with connection.alone():
            if (found := client.get_experiment_by_name(name)) is None:
                tags = {VERSION_TAG: str(Format.MLFLOW_EXPERIMENT), **view_tags(name)}
                self.id: str = client.create_experiment(name, connection.address.artifacts, tags)
                return
            written = int(found.tags.get(VERSION_TAG, Format.MLFLOW_EXPERIMENT))
            require_format(f"the MLflow store {connection.address.shown}", written, Format.MLFLOW_EXPERIMENT)
            if found.lifecycle_stage == "deleted":  # its name stays taken, so no new one can be made
                client.restore_experiment(found.experiment_id)
            self.id = found.experiment_id

    def runs_tagged(self, tag: str, value: str) -> list[Any]:
        with self.connection.explained():
            tagged = f"tags.`{tag}` = '{value}'"
            return list(self._client.search_runs([self.id], tagged, max_results=MOST_RUNS))

    def tags(self) -> dict[str, str]:
        with self.connection.explained():
            return dict(self._client.get_experiment(self.id).tags)

    def tag(self, tags: Mapping[str, str]) -> None:
        with self.connection.explained():
            for key, value in tags.items():
                self._client.set_experiment_tag(self.id, key, value)

    def create_run(
        self, name: str, owner: str, tags: Mapping[str, object], started: datetime | None = None
    ) -> str:
        """The caller must be `owning` that owner."""
        with self.connection.explained():
            texts = _texts({**tags, OWNER_TAG: owner})
            run = self._client.create_run(self.id, milliseconds(started), texts, name[:250]).info
        self._artifacts[run.run_id] = run.artifact_uri
        return str(run.run_id)

    def reopen(self, run_id: str) -> None:
        with self.connection.explained():
            self._client.update_run(run_id, "RUNNING")

    @contextmanager
    def ending(self, run_id: str, ended: Callable[[], int | None]) -> Iterator[None]:
        """Gives the run the status of the block, and then the end time from `ended`. None is the present."""

        def end(status: str) -> None:
            with self.connection.explained():
                self._client.set_terminated(run_id, status, ended())

        try:
            yield
        except BaseException as error:
            with suppress(LocalAgentsError):  # the first error says more, and the next command ends the run
                end("FAILED" if isinstance(error, Exception) else "KILLED")
            raise
        end("FINISHED")

    @contextmanager
    def new_run(
        self, name: str, tags: Mapping[str, object], wall_time: tuple[datetime, datetime] | None = None
    ) -> Iterator[str]:
        started, ended = wall_time or (None, None)
        with self.connection.owning(owner := uuid4().hex):
            run_id = self.create_run(name, owner, tags, started)
            with self.ending(run_id, lambda: milliseconds(ended)):
                yield run_id

    def untag(self, run_id: str, tag: str) -> None:
        with self.connection.explained():
            self._client.delete_tag(run_id, tag)

    def log(self, run_id: str, entry: Entry) -> None:
        curves = {key: sorted(points.items()) for key, points in entry.curves.items()}
        curves |= {key: [] if value is None else [(0, value)] for key, value in entry.metrics.items()}
        finite = {
            key: [(step, float(value)) for step, value in points if math.isfinite(value)]
            for key, points in curves.items()
        }
        with self.connection.explained():
            self._log_batch(run_id, _texts(entry.params), finite, _texts(entry.tags))
            if entry.datasets:
                self._client.log_inputs(run_id, [_as_input(each) for each in entry.datasets])
            if entry.manifest:
                with TemporaryDirectory() as folder:
                    (path := Path(folder, MANIFEST)).write_text(entry.manifest, encoding="utf-8")
                    self.attach(run_id, path)

    def attach(self, run_id: str, path: Path) -> None:
        with self.connection.explained():
            # Not the client's `log_artifact`, which remembers a run's place from before a move.
            place = self._artifacts.get(run_id) or self._client.get_run(run_id).info.artifact_uri
            files = self.connection.files_at(place)
            if place.startswith("file:"):  # a run has one writer, so these are a killed command's
                for half_copied in Path(files.artifact_dir).glob(".artifact.uploading.*"):
                    half_copied.unlink()
            files.log_artifact(str(path))

    def _log_batch(
        self, run_id: str, params: Mapping[str, str], curves: database.Curves, tags: Mapping[str, str]
    ) -> None:
        from mlflow.entities import Metric, Param, RunTag

        now = int(time.time() * 1000)
        if (path := self.connection.direct) and (params or curves):
            database.write(path, run_id, params, curves, now)
            params, curves = {}, {}
        self._client.log_batch(
            run_id,
            metrics=[Metric(key, value, now, step) for key, each in curves.items() for step, value in each],
            params=[Param(*each) for each in params.items()],
            tags=[RunTag(*each) for each in tags.items()],
        )


def read_manifest(folder: Path, run_id: str) -> tuple[str, bytes]:
    """The run's name, and its manifest."""
    connection = Connection(folder)
    from mlflow.exceptions import MlflowException

    with connection.explained(), TemporaryDirectory() as scratch:
        try:
            found = connection.client.get_run(run_id)
        except MlflowException as error:
            if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
                raise
            raise BadInputError(
                f"There is no run {run_id[:64]!r} in {connection.address.shown}. Copy its id from the "
                "command's output or from `local-agents ui`."
            ) from error
        if found.data.tags.get("kind") == "signal":
            raise BadInputError(
                "A signal is not repeated. Run its `signal` command again: its calls are cached."
            )
        run = found.info
        files = connection.files_at(run.artifact_uri)
        if MANIFEST in (each.path for each in files.list_artifacts()):
            return run.run_name, Path(files.download_artifacts(MANIFEST, scratch)).read_bytes()
    if run.status == "FINISHED":
        raise BadInputError(
            f"The run {run.run_name!r} has no {MANIFEST} in {run.artifact_uri}. Restore that folder, or run "
            "its command again."
        )
    raise BadInputError(
        f"The run {run.run_name!r} has no result to repeat: it is {run.status.lower()}. Let its command "
        "finish first."
    )


def milliseconds(instant: datetime | None) -> int | None:
    """Since the epoch, as MLflow keeps time."""
    return round(instant.timestamp() * 1000) if instant else None


def _texts(values: Mapping[str, object]) -> dict[str, str]:
    return {key: str(value)[:_LONGEST_VALUE] for key, value in values.items()}


def _as_input(dataset: Dataset) -> Any:
    from mlflow import entities

    source, profile = json.dumps({"uri": "data/market.sqlite"}), json.dumps(dataset.profile)
    return entities.DatasetInput(
        entities.Dataset(dataset.name[:250], dataset.digest, "local", source, profile=profile),
        [entities.InputTag("mlflow.data.context", dataset.context)],
    )
