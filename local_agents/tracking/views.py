"""Saved views, in the form in which the UI stores them. Without one it opens on no runs and no metric."""

import json
import time
import zlib
from base64 import b64encode
from collections.abc import Mapping, Sequence

STUDIES, BACKTESTS, DECISIONS = "studies", "backtests", "decisions"
COORDINATORS, QUESTIONS = "coordinators", "questions"
SPACE = "space."  # before a setting's key, in the parameters of a study that varies it
EVERY_RUN = "compare"
FIGURES = ("sharpe", "calmar", "cr", "mdd", "trades", "nominal_tokens")

_FIGURES = [f"metrics.{name}" for name in FIGURES]
_DEBATE = ["params.debate.rounds", "params.debate.consensus", "params.review.rounds"]
_COLUMNS = {
    STUDIES: [
        "metrics.holdout.sharpe",
        *_FIGURES,
        "params.from",
        *_DEBATE,
        "tags.chosen",
        "tags.pareto",
        "tags.verdict",
    ],
    BACKTESTS: [*_FIGURES, "params.tickers", "params.from", "params.to", "tags.verdict"],
    DECISIONS: ["metrics.nominal_tokens", "params.to", "tags.outcomes"],
    COORDINATORS: [*_FIGURES, "metrics.net", "metrics.fixed_net"],
}


def view_tags(experiment: str) -> dict[str, str]:
    """An experiment of runs starts with a view of them all."""
    if experiment not in _COLUMNS:
        return {"mlflow.experimentKind": "genai_development"}
    return {
        "mlflow.experimentKind": "custom_model_development",
        view_tag(EVERY_RUN): saved_view("Every run", table(_COLUMNS[experiment])),
    }


def view_tag(key: str) -> str:
    return f"mlflow.sharedViewState.{key}"


def saved_view(name: str, state: Mapping[str, object]) -> str:
    """Compressed, as a chart for each setting would outgrow a tag."""
    packed = b64encode(zlib.compress(json.dumps(state).encode())).decode()
    return json.dumps({"name": name, "createdAt": int(time.time() * 1000), "state": f"deflate;{packed}"})


def table(columns: Sequence[str], name_width: int = 340) -> dict[str, object]:
    """The part of a view that shows the columns, each named as in a filter."""
    selected = [*map(column, columns)]
    widths = {column("attributes.Run Name"): name_width, "duration": 90} | dict.fromkeys(selected, 130)
    return {"selectedColumns": selected, "columnOrder": [*widths], "columnWidths": widths}


def column(name: str) -> str:
    return "{}.`{}`".format(*name.split(".", 1))


def view_path(experiment_id: str, key: str = EVERY_RUN, *, charts: bool = False) -> str:
    path = f"/#/experiments/{experiment_id}/runs?workflowType=machine_learning&viewStateShareKey={key}"
    return path + "&compareRunsMode=CHART" * charts
