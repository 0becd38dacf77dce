"""A study in MLflow: a parent run, with a child for each trial, for the holdout and for each baseline."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path

from local_agents.errors import LocalAgentsError
from local_agents.llm.model import Usage
from local_agents.tracking.store import Entry, Experiment, milliseconds
from local_agents.tracking.study_views import save_study_views
from local_agents.tracking.traces import Span, write_traces
from local_agents.tracking.views import COORDINATORS, STUDIES

_PARENT_TAG = "mlflow.parentRunId"
_KEY_TAG, _TRACED_TAG = "mlflow.localAgents.key", "mlflow.localAgents.traced"
_ENDED_TAG = "mlflow.localAgents.ended"  # a resumed study finishes a half-logged run at its first end
_WHY_TAG, _DESCRIPTION_TAG = "why_chosen", "mlflow.note.content"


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
        self.grew = False

    def add(self, key: str, name: str, describe: Callable[[], Entry], files: Sequence[Path] = ()) -> None:
        if key in self._finished:
            return
        entry = describe()
        if key not in self.ids:
            started, ended = entry.wall_time or (None, None)
            self.tags[key] = {name: str(value) for name, value in entry.tags.items()}
            self.tags[key] |= {_ENDED_TAG: str(milliseconds(ended))} if ended else {}
            tags = self.tags[key] | self._shared | {_KEY_TAG: key}
            self.ids[key] = self._experiment.create_run(name, self._study, tags, started)
        self.grew = True
        with self._experiment.ending(self.ids[key], lambda: int(self.tags[key].get(_ENDED_TAG, 0)) or None):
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

    def __init__(
        self, folder: Path, experiment: Experiment, study: str, run_id: str, tags: Mapping[str, str]
    ) -> None:
        self._folder, self._experiment, self.study, self.run_id = folder, experiment, study, run_id
        self._tags = dict(tags)
        self._children = _Family(experiment, study, {_PARENT_TAG: run_id})

    @property
    def grew(self) -> bool:
        """Whether this command has added a run."""
        return self._children.grew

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

    def explain(self, why: str) -> None:
        """On the study's own run."""
        _explain(self._experiment, self.run_id, self._tags, why)

    def explain_children(self, among: Mapping[str, str], reasons: Mapping[str, str]) -> None:
        """Of the children that have the tags `among`, only those with a key in `reasons` keep one."""
        for key, tags in self._children.tags.items():
            if among.items() <= tags.items():
                _explain(self._experiment, self._children.ids[key], tags, reasons.get(key))

    def trace(self, key: str, spans: Callable[[], Sequence[Span]]) -> None:
        if _TRACED_TAG not in self._children.tags[key]:
            write_traces(self._experiment, spans(), self._children.ids[key])
            self._children.mark(key, _TRACED_TAG, True)

    def add_coordinator(self, policy: Path, entry: Entry) -> None:
        family = _Family(Experiment(self._folder, COORDINATORS), self.study, {"study_run": self.run_id})
        family.add(policy.stem, f"{policy.stem} of {self.study}", lambda: entry, [policy])


def _explain(experiment: Experiment, run_id: str, tags: dict[str, str], why: str | None) -> None:
    """As a tag, and as the run's description unless the user has written one. `tags` are the run's own."""
    if (before := tags.get(_WHY_TAG)) == why:
        return
    is_ours = tags.get(_DESCRIPTION_TAG) in (before, None, "")
    names = [_DESCRIPTION_TAG] * is_ours + [_WHY_TAG]
    if why:
        experiment.log(run_id, Entry(tags=dict.fromkeys(names, why)))
        tags |= dict.fromkeys(names, why)
        return
    for name in names:
        if tags.pop(name, None) is not None:
            experiment.untag(run_id, name)


@contextmanager
def open_study(
    folder: Path, study: str, label: str, tags: Mapping[str, str], usage: Usage
) -> Iterator[StudyLog]:
    """On any ending, adds this command's usage to that of the study's earlier commands.

    A command that adds no run has only replayed the study, which then keeps the end time that it had.
    """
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

        log = StudyLog(folder, experiment, study, run_id, earlier[0].data.tags if earlier else {})
        with experiment.ending(
            run_id, lambda: earlier[0].info.end_time if earlier and not log.grew else None
        ):
            experiment.reopen(run_id)
            try:
                yield log
            except BaseException:
                with suppress(LocalAgentsError):
                    add_usage()
                raise
            add_usage()
            save_study_views(experiment, study)
