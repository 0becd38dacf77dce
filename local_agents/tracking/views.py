"""How the UI shows an experiment. Left alone, it opens on a page with no runs, and lists no metric."""

import json
import time

STUDIES, BACKTESTS, DECISIONS = "studies", "backtests", "decisions"
COORDINATORS, QUESTIONS = "coordinators", "questions"

_VIEW = "compare"
_FIGURES = [f"metrics.{name}" for name in ("sharpe", "calmar", "cr", "mdd", "trades", "nominal_tokens")]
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
    """An experiment of runs gets a saved view, in the form in which the UI stores one."""
    if experiment not in _COLUMNS:
        return {"mlflow.experimentKind": "genai_development"}
    columns = ["{}.`{}`".format(*each.split(".", 1)) for each in _COLUMNS[experiment]]
    widths = {"attributes.`Run Name`": 340} | dict.fromkeys(columns, 110)
    state = json.dumps({"selectedColumns": columns, "columnOrder": [*widths], "columnWidths": widths})
    view = {"name": _VIEW.title(), "createdAt": int(time.time() * 1000), "state": state}
    return {
        "mlflow.experimentKind": "custom_model_development",
        f"mlflow.sharedViewState.{_VIEW}": json.dumps(view),
    }


def view_path(experiment_id: str) -> str:
    return f"/#/experiments/{experiment_id}/runs?workflowType=machine_learning&viewStateShareKey={_VIEW}"
