"""Measured signals as an MLflow run, kept beside the backtests."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from local_agents.backtest.run import WallTime
from local_agents.desk.decision import count_outcomes, count_tokens
from local_agents.desk.desk import Mode
from local_agents.settings import Settings
from local_agents.signals.result import MeasuredSignals, RecordedSignals
from local_agents.tracking.params import settings_read, source_params, without
from local_agents.tracking.runs import dataset, model_tags, numbers_in
from local_agents.tracking.store import Entry, Experiment
from local_agents.tracking.views import BACKTESTS

_TRADING = ("costs.", "account.", "portfolio.")  # a signal is not traded


def record_signals(
    folder: Path,
    found: MeasuredSignals,
    settings: Settings | None,
    cluster: str | None,
    wall_time: WallTime,
    report: Callable[[str], RecordedSignals],
) -> RecordedSignals:
    """`settings` are the desk's, if it gave the scores. `report` writes the page that names the new run."""
    source, window = found.provenance, found.window
    tags = {"kind": "signal", "flags": " ".join(found.flags), **model_tags(source)}
    tags |= {"cluster": cluster} if cluster and settings else {}
    name = f"signal of {found.title} {source.short_label} {window.first} to {window.last}"
    experiment = Experiment(folder, BACKTESTS)
    with experiment.new_run(name, tags, wall_time) as run_id:
        result = report(run_id)
        entry = Entry(
            params=_params(found, settings),
            metrics=numbers_in(_figures(found)),
            curves=_curves(found),
            datasets=[dataset(source, window, "signal")],
        )
        experiment.log(run_id, entry)
        experiment.attach(run_id, result.report)
    return result


def _params(found: MeasuredSignals, settings: Settings | None) -> dict[str, object]:
    params = without(settings_read(Mode.DESK, settings), *_TRADING) if settings else {}
    params |= source_params(found.title, found.provenance, found.window)
    params |= {"horizon": found.horizon, "quantiles": found.quantiles}
    if found.file:
        params["scores.sha256"] = hashlib.sha256(found.file.read_bytes()).hexdigest()
    return params


def _figures(found: MeasuredSignals) -> dict[str, object]:
    """The main signal's are also given with no prefix, so that a desk and a file share columns."""
    own = {
        name: each.figures.model_dump(exclude={"quantiles", "decay"}) for name, each in found.signals.items()
    }
    figures: dict[str, object] = {**own, **{key: own[found.name][key] for key in ("ic", "ic_t", "spread")}}
    if decisions := found.decisions:
        figures |= {"outcomes": count_outcomes(decisions), "nominal_tokens": count_tokens(decisions)}
        figures["usage"] = found.desk.usage
    return figures


def _curves(found: MeasuredSignals) -> dict[str, dict[int, float]]:
    curves = {}
    for name, each in found.signals.items():
        decay, quantiles = each.figures.decay, enumerate(each.figures.quantiles, 1)
        curves[f"{name}.decay"] = {one.horizon: one.ic for one in decay if one.ic is not None}
        curves[f"{name}.quantiles"] = {number: mean for number, mean in quantiles if mean is not None}
    return curves
