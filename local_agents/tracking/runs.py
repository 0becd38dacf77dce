"""How a result is put to MLflow. A figure has the same name in every kind of run."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from pathlib import Path

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from local_agents.backtest.provenance import Provenance, _first_few, _pair, in_words
from local_agents.backtest.result import Simulation
from local_agents.backtest.verdict import Judgement
from local_agents.backtest.window import Window
from local_agents.config import flattened
from local_agents.desk.decision import Decision, count_outcomes, count_tokens
from local_agents.tracking.store import Experiment
from local_agents.tracking.views import BACKTESTS, STUDIES

_WITHOUT_MODELS = ("costs.", "account.", "limits.")  # all that can change a run with no desk


def run_name(what: str, provenance: Provenance, window: Window, settings: BaseModel, inputs: str) -> str:
    """The UI cuts a long name, so `inputs`, a hash of them all, comes early, then the settings changed."""
    own, usual = (_settings_params(provenance, each) for each in (settings, type(settings)()))
    changed = [
        f"{key}={value}"
        for key, value in own.items()
        if usual.get(key) != value and key not in ("models.profile", "models.quick", "models.deep")
    ]
    parts = (what, f"#{inputs[:6]}", _first_few(changed), provenance.short_label, in_words(window))
    return " ".join(filter(None, parts))


def run_params(
    strategy: str, provenance: Provenance, window: Window, settings: BaseModel
) -> dict[str, object]:
    return {
        **_settings_params(provenance, settings),
        **{f"weights.{tier}.sha256": digest for tier, digest in provenance.weights.items()},
        "data.sha256": provenance.data_sha256,
        "data.simulated": provenance.simulated,
        "strategy": strategy,
        "tickers": " ".join(provenance.tickers),
        "interval": provenance.interval,
        "from": window.first,
        "to": window.last,
    }


def run_figures(decisions: Sequence[Decision], simulation: Simulation) -> dict[str, object]:
    """What every run through a window has. A `Trial` keeps the same."""
    return {
        **dict(simulation.metrics),
        **{name: getattr(simulation, name) for name in ("entries", "turnover", "exposure")},
        "nominal_tokens": count_tokens(decisions),
        "outcomes": count_outcomes(decisions),
    }


def equity_curve(daily_returns: Iterable[float], cash: float) -> dict[int, float]:
    """By trading day, with the initial cash at step 0."""
    return dict(enumerate(accumulate(daily_returns, lambda equity, gain: equity * (1 + gain), initial=cash)))


def numbers_in(figures: Mapping[str, object]) -> dict[str, float | None]:
    """Every number at any depth, defined or not, under a dotted name. A pair is an interval."""
    numbers: dict[str, float | None] = {}
    for name, value in flattened(to_jsonable_python(figures)).items():
        ends = (
            zip((f"{name}.low", f"{name}.high"), value, strict=True)
            if isinstance(value, list)
            else [(name, value)]
        )
        numbers |= {key: each for key, each in ends if isinstance(each, int | float | None)}
    return numbers


def verdict_tags(judgement: Judgement, flags: Sequence[str]) -> dict[str, object]:
    return {"verdict": judgement.verdict, "verdict_reason": judgement.reason, "flags": " ".join(flags)}


def seconds_a_call(folder: Path, weights: Mapping[str, str]) -> float | None:
    """The pace of this workspace's earlier studies and backtests on the same weights."""
    tagged = (Experiment(folder, name).runs_tagged("models", _pair(weights)) for name in (STUDIES, BACKTESTS))
    figures = [run.data.metrics for runs in tagged for run in runs]
    calls = sum(each.get("usage.computed_calls", 0) for each in figures)
    return sum(each.get("usage.model_seconds", 0) for each in figures) / calls if calls else None


def _settings_params(provenance: Provenance, settings: BaseModel) -> dict[str, object]:
    values = settings.model_dump(mode="json")
    values["desk"]["aliases"] = str(values["desk"]["aliases"])  # a ticker such as ^GSPC is no MLflow key
    return {
        key: value
        for key, value in flattened(values).items()
        if provenance.weights or key.startswith(_WITHOUT_MODELS)
    }
