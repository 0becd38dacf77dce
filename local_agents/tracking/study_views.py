"""A study's saved views, each of runs that can be compared: one fold's trials, or the holdout's rivals.

They are made from the stored runs alone, so the studies of an earlier release get them too.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from local_agents.tracking.store import Experiment
from local_agents.tracking.views import FIGURES, SPACE, column, saved_view, table, view_path, view_tag

_ROUNDS = "debate.rounds"
_SECTION = {"uuid": "sharpe", "name": "Search Sharpe", "display": True, "isReordered": True, "columns": 1}


class StudyPaths(NamedTuple):
    """Where the UI shows a study. `trials` are those of its last fold."""

    study: str
    trials: str
    holdout: str | None


def save_study_views(experiment: Experiment, study: str) -> None:
    runs = experiment.runs_tagged("study", study)
    parents, trials = (
        [run for run in runs if run.data.tags.get("kind") == kind] for kind in ("study", "trial")
    )
    space = [key.removeprefix(SPACE) for run in parents for key in run.data.params if key.startswith(SPACE)]
    folds, views = sorted({int(run.data.tags["fold"]) for run in trials}), {}
    for fold in folds:
        varied = space or _differing([run for run in trials if run.data.tags["fold"] == str(fold)])
        name = f"{study}: trials" + f" of fold {fold}" * (folds != [1])
        key = _trials_key(study) + f"-{fold}" * (fold != folds[-1])
        views[view_tag(key)] = saved_view(name, _of_trials(study, fold, varied))
    if unseen := [run for run in runs if run.data.tags.get("current") == "true"]:
        prefix = "holdout." * ("holdout.cr" in unseen[0].data.metrics)  # an earlier release wrote none
        views[view_tag(_holdout_key(study))] = saved_view(f"{study}: holdout", _of_holdout(study, prefix))
    experiment.tag(views)


def study_paths(experiment: Experiment) -> list[StudyPaths]:
    """Of each study that has a trial, the latest first. It saves the views that are missing or stale."""
    parents, saved = experiment.runs_tagged("kind", "study"), experiment.tags()
    parents.sort(key=lambda run: (run.info.status == "RUNNING", run.info.end_time or 0), reverse=True)
    for run in parents:
        if run.info.status != "FINISHED" or view_tag(_trials_key(run.data.tags["study"])) not in saved:
            save_study_views(experiment, run.data.tags["study"])
    saved = experiment.tags()
    return [
        StudyPaths(
            study,
            view_path(experiment.id, _trials_key(study), charts=True),
            view_path(experiment.id, _holdout_key(study)) if view_tag(_holdout_key(study)) in saved else None,
        )
        for study in (run.data.tags["study"] for run in parents)
        if view_tag(_trials_key(study)) in saved
    ]


def _of_trials(study: str, fold: int, varied: Sequence[str]) -> dict[str, object]:
    settings = sorted(varied, key=lambda key: (key != _ROUNDS, key))
    charts = [
        *(_sharpe_against("PARAM", key) for key in dict.fromkeys([*settings, _ROUNDS])),
        _sharpe_against("METRIC", "nominal_tokens"),
    ]
    columns = ["tags.chosen", "tags.why_chosen", "metrics.sharpe", "metrics.steadiness"]
    columns += [f"params.{key}" for key in settings]
    columns += [*(f"metrics.{name}" for name in FIGURES[1:]), "tags.pareto", "tags.state"]
    return {
        **_ranked(f"tags.study = '{study}' and tags.kind = 'trial' and tags.fold = '{fold}'", "sharpe"),
        **table(columns, name_width=240),
        "compareRunCharts": charts,
        "compareRunSections": [_SECTION],
        "isAccordionReordered": True,  # else the UI's own chart of every metric comes first
    }


def _of_holdout(study: str, prefix: str) -> dict[str, object]:
    columns = [*(f"metrics.{prefix}{name}" for name in FIGURES), "tags.verdict"]
    return _ranked(f"tags.study = '{study}' and tags.current = 'true'", f"{prefix}sharpe") | table(columns)


def _ranked(search: str, metric: str) -> dict[str, object]:
    """Sorted by date, the UI would fold the runs into their study and chart that alone."""
    order = {"orderByKey": column(f"metrics.{metric}"), "orderByAsc": False}
    return {"searchFilter": search, **order, "runsHiddenMode": "SHOW_ALL"}


def _sharpe_against(kind: str, key: str) -> dict[str, object]:
    return {
        "uuid": key,
        "type": "SCATTER",
        "metricSectionId": _SECTION["uuid"],
        "xaxis": {"key": key, "type": kind},
        "yaxis": {"key": "sharpe", "type": "METRIC"},
    }


def _differing(trials: Sequence[Any]) -> list[str]:
    params = [run.data.params for run in trials]
    return [key for key in params[0] if any(each.get(key) != params[0][key] for each in params)]


def _trials_key(study: str) -> str:
    return f"{study}-trials"


def _holdout_key(study: str) -> str:
    return f"{study}-holdout"
