"""Decisions and backtests as MLflow runs. A figure has the same name in every kind of run."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from pydantic_core import to_jsonable_python

from local_agents.backtest.metrics import compounded
from local_agents.backtest.provenance import Provenance, first_few
from local_agents.backtest.run import Backtest, WallTime
from local_agents.backtest.verdict import Judgement
from local_agents.backtest.window import Window
from local_agents.config import flattened
from local_agents.desk.decision import Decision, count_outcomes, count_tokens
from local_agents.llm.model import Usage
from local_agents.risk.sizing import SizedOrder
from local_agents.settings import Settings
from local_agents.strategies.assessment import Assessment, RecordedBacktest
from local_agents.strategies.baselines import BUY_AND_HOLD
from local_agents.tracking.decision_spans import decision_span
from local_agents.tracking.manifest import RunManifest
from local_agents.tracking.params import run_params, settings_read
from local_agents.tracking.store import Dataset, Entry, Experiment
from local_agents.tracking.traces import write_traces
from local_agents.tracking.views import BACKTESTS, DECISIONS, STUDIES


def record_decisions(
    folder: Path,
    manifest: RunManifest,
    decisions: Sequence[Decision],
    orders: Sequence[SizedOrder],
    usage: Usage,
    cluster: str | None,
    wall_time: WallTime,
) -> str:
    """A run with a trace for each decision. Gives its id."""
    figures = {
        "outcomes": count_outcomes(decisions),
        "nominal_tokens": count_tokens(decisions),
        "usage": usage,
    }
    tags = {"kind": "decide", "outcomes": ", ".join(f"{each.ticker} {each.outcome}" for each in decisions)}
    tags |= {"cluster": cluster} if cluster else {}
    experiment = Experiment(folder, DECISIONS)
    ranked = manifest.settings.portfolio.is_ranked
    started, ended = (round(each.timestamp() * 1e9) for each in wall_time)  # the tickers are decided together
    spans = [
        replace(decision_span(*each, ranked=ranked), started=started, ended=ended)
        for each in zip(decisions, orders, strict=True)
    ]
    with experiment.new_run(_run_name("decide", manifest), tags, wall_time) as run_id:
        experiment.log(run_id, entry_of(manifest, "decide", figures))
        write_traces(experiment, spans, run_id)
    return run_id


def record_backtest(
    folder: Path,
    manifest: RunManifest,
    title: str,
    cluster: str | None,
    wall_time: WallTime,
    report: Callable[[str], RecordedBacktest],
) -> RecordedBacktest:
    """`report` is given the new run's id, and writes the page that names it."""
    experiment = Experiment(folder, BACKTESTS)
    tags = {"kind": "backtest", **model_tags(manifest.provenance)}
    tags |= {"cluster": cluster} if cluster and manifest.provenance.digests else {}
    with experiment.new_run(_run_name(title, manifest), tags, wall_time) as run_id:
        result = report(run_id)
        run, desk = result.run, result.desk
        figures = run_figures(run) | assessment_metrics(result) | {"outcomes": run.outcomes}
        figures |= {"process": desk.diagnostics, "usage": desk.usage}
        figures[BUY_AND_HOLD] = result.baselines[BUY_AND_HOLD].metrics
        entry = entry_of(manifest, "backtest", figures, run.simulation.daily_returns)
        curves = {**entry.curves, **assessment_curves(result, manifest.settings.account.cash)}
        findings = verdict_tags(result.judgement, result.flags) | benchmark_tags(result)
        experiment.log(run_id, replace(entry, curves=curves, tags=findings))
        experiment.attach(run_id, result.report)
    return result


def entry_of(
    manifest: RunManifest,
    context: str,
    figures: Mapping[str, object],
    daily_returns: Iterable[float] | None = None,
) -> Entry:
    """`context` says what the run used its data for."""
    source, window, settings = manifest.provenance, manifest.window, manifest.settings
    return Entry(
        params=run_params(manifest),
        metrics=numbers_in(figures),
        curves={}
        if daily_returns is None
        else {"equity": equity_curve(daily_returns, settings.account.cash)},
        datasets=[dataset(source, window, context)],
        manifest=manifest.text,
    )


def dataset(source: Provenance, window: Window, context: str) -> Dataset:
    name = f"{source.short_label} {_days(window)}"
    return Dataset(name, source.data_sha256[:12], context, {"interval": source.interval, **source.series})


def model_tags(source: Provenance) -> dict[str, str]:
    return {"models": _pair(source.digests)} if source.digests else {}


def run_figures(run: Backtest) -> dict[str, object]:
    """What a repeat of a backtest must give again. A `Trial` keeps the same."""
    return {
        **dict(run.metrics),
        **{name: getattr(run.simulation, name) for name in ("entries", "turnover", "exposure")},
        "nominal_tokens": run.nominal_tokens,
        "outcomes": run.outcomes if run.decisions else count_outcomes(()),
    }


def assessment_metrics(found: Assessment) -> dict[str, object]:
    figures: dict[str, object] = {
        **dict(found.estimates),
        "costs": found.costs,
        "break_even_bps": found.break_even,
    }
    return figures | ({"benchmark": found.benchmark.figures} if found.benchmark else {})


def assessment_curves(found: Assessment, cash: float) -> dict[str, dict[int, float]]:
    """A month's step is its number, such as 202401."""
    months = {int(month.replace("-", "")): percent for month, percent in found.monthly_returns.items()}
    curves = {"monthly_returns": months}
    if found.benchmark:
        daily = compounded(found.benchmark.returns, found.run.simulation.days)
        curves["benchmark.equity"] = equity_curve(daily, cash)
    return curves


def benchmark_tags(found: Assessment) -> dict[str, object]:
    return {"benchmark": found.benchmark.figures.ticker} if found.benchmark else {}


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


def seconds_a_call(folder: Path, digests: Mapping[str, str]) -> float | None:
    """The pace of this workspace's earlier studies and backtests on the same models."""
    tagged = (Experiment(folder, name).runs_tagged("models", _pair(digests)) for name in (STUDIES, BACKTESTS))
    figures = [run.data.metrics for runs in tagged for run in runs]
    calls = sum(each.get("usage.computed_calls", 0) for each in figures)
    return sum(each.get("usage.model_seconds", 0) for each in figures) / calls if calls else None


def _run_name(what: str, manifest: RunManifest) -> str:
    """The UI cuts a long name, so a hash of all the inputs comes early, then the settings changed."""
    source = manifest.provenance
    own, usual = (settings_read(manifest.strategy, each) for each in (manifest.settings, Settings()))
    changed = [
        f"{key}={value}"
        for key, value in own.items()
        if usual.get(key) != value and key not in ("models.profile", "models.quick", "models.deep")
    ]
    parts = (what, f"#{manifest.inputs[:6]}", first_few(changed), source.short_label, _days(manifest.window))
    return " ".join(filter(None, parts))


def _days(window: Window) -> str:
    return str(window.last) if window.first == window.last else f"{window.first} to {window.last}"


def _pair(digests: Mapping[str, str]) -> str:
    return " ".join(each[:12] for each in digests.values())
