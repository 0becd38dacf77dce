"""A study in MLflow: a parent run, with a child for each trial, for the holdout and for each baseline."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path

from local_agents.errors import LocalAgentsError
from local_agents.llm.model import Usage
from local_agents.tracking.store import Entry, Experiment
from local_agents.tracking.traces import Span, write_traces
from local_agents.tracking.views import COORDINATORS, STUDIES

_PARENT_TAG = "mlflow.parentRunId"
_KEY_TAG, _TRACED_TAG = "mlflow.localAgents.key", "mlflow.localAgents.traced"


class _Family:
    """Runs that are known by a key, so that a resumed study finishes one and never adds it again."""

    def __init__(self, experiment: Experiment, study: str, tags: Mapping[str, str]) -> None:
        self._experiment, self._study, self._shared = experiment, study, {"study": study, **tags}
        runs = {
            run.data.tags.get(_KEY_TAG, ""): run for run in experiment.runs_tagged(*next(iter(tags.items())))
        }
        self.ids: dict[str, str] = {key: run.info.run_id for key, run in runs.items()}
        self.tags: dict[str, dict[str, str]] = {key: dict(run.data.tags) for key, run in runs.items()}
        self._finished = {key for key, run in runs.items() if run.info.status == "FINISHED"}

    def add(self, key: str, name: str, describe: Callable[[], Entry], files: Sequence[Path] = ()) -> None:
        if key in self._finished:
            return
        entry = describe()
        if key not in self.ids:
            self.tags[key] = {name: str(value) for name, value in entry.tags.items()}
            tags = self.tags[key] | self._shared | {_KEY_TAG: key}
            self.ids[key] = self._experiment.create_run(name, self._study, tags)
        with self._experiment.ending(self.ids[key]):
            self._experiment.log(self.ids[key], replace(entry, tags={}))
            for path in files:
                self._experiment.attach(self.ids[key], path)
        self._finished.add(key)

    def mark(self, key: str, tag: str, value: bool) -> None:
        if self.tags[key].get(tag) != (text := str(value).lower()):
            self._experiment.log(self.ids[key], Entry(tags={tag: text}))
            self.tags[key][tag] = text


class StudyLog:
    """A resumed study finds its parent and adds what it lacks. `study` is the name of the study's folder."""

    def __init__(self, folder: Path, experiment: Experiment, study: str, run_id: str) -> None:
        self._folder, self._experiment, self.study, self.run_id = folder, experiment, study, run_id
        self._children = _Family(experiment, study, {_PARENT_TAG: run_id})

    def log(self, entry: Entry) -> None:
        self._experiment.log(self.run_id, entry)

    def attach(self, path: Path) -> None:
        self._experiment.attach(self.run_id, path)

    def add_child(self, key: str, name: str, describe: Callable[[], Entry]) -> None:
        self._children.add(key, f"{name} of {self.study}", describe)

    def mark(self, tag: str, among: Mapping[str, str], keys: Collection[str]) -> None:
        """Of the children that have the tags `among`, the tag is true for those `keys` alone."""
        for key, tags in self._children.tags.items():
            if among.items() <= tags.items():
                self._children.mark(key, tag, key in keys)

    def trace(self, key: str, spans: Callable[[], Sequence[Span]]) -> None:
        if _TRACED_TAG not in self._children.tags[key]:
            write_traces(self._experiment, spans(), self._children.ids[key])
            self._children.mark(key, _TRACED_TAG, True)

    def add_coordinator(self, policy: Path, entry: Entry) -> None:
        family = _Family(Experiment(self._folder, COORDINATORS), self.study, {"study_run": self.run_id})
        family.add(policy.stem, f"{policy.stem} of {self.study}", lambda: entry, [policy])


@contextmanager
def open_study(
    folder: Path, study: str, label: str, tags: Mapping[str, str], usage: Usage
) -> Iterator[StudyLog]:
    """On any ending, adds this command's usage to that of the study's earlier commands."""
    experiment = Experiment(folder, STUDIES)
    study = re.sub(r"[^\w.-]", "_", study)[-60:]  # it goes into search filters
    with experiment.connection.owning(study):
        earlier = experiment.runs_tagged(_KEY_TAG, study)
        before = earlier[0].data.metrics if earlier else {}
        tags = {**tags, "kind": "study", "study": study, _KEY_TAG: study}
        run_id = earlier[0].info.run_id if earlier else experiment.create_run(f"{study} {label}", study, tags)

        def add_usage() -> None:
            totals = {
                f"usage.{key}": spent + before.get(f"usage.{key}", 0) for key, spent in asdict(usage).items()
            }
            experiment.log(run_id, Entry(metrics=totals))

        with experiment.ending(run_id):
            experiment.set_status(run_id, "RUNNING")
            try:
                yield StudyLog(folder, experiment, study, run_id)
            except BaseException:
                with suppress(LocalAgentsError):
                    add_usage()
                raise
            add_usage()
