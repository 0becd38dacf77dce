"""A finished study as the JSON of `tune`."""

from typing import Any

from local_agents.backtest.run import Backtest
from local_agents.backtest.window import Window
from local_agents.report.next_steps import next_steps
from local_agents.report.performance import assessment_figures
from local_agents.tune.choice import why_chosen
from local_agents.tune.result import Holdout, LearnedCoordinator, Search, StudyResult
from local_agents.tune.trial import Trial


def study_document(result: StudyResult) -> dict[str, Any]:
    holdout, insight = result.holdout, result.insight
    unseen: dict[str, Any] = {"metrics": None}
    if holdout:
        unseen = _run(holdout.run) | dict(holdout.estimates) | {"process": holdout.diagnostics}
        unseen |= assessment_figures(holdout)
        unseen["equity"] = [
            {"date": at, "equity": value} for at, value in holdout.run.simulation.equity.items()
        ]
    folds = [
        _search(search) | {"holdout": _dates(search.split.holdout) | _fold_metrics(holdout, fold)}
        for fold, search in enumerate(result.searches)
    ]
    return {
        "tickers": result.provenance.tickers,
        "simulated": result.provenance.simulated,
        "interval": str(result.plan.market.interval),
        "coverage": result.coverage,
        "estimate": result.cost,
        "power": result.power,
        **_search(result.search),
        "stopped_by_budget": result.stopped_by_budget,
        "importance": insight.importance,
        "effects": insight.effects,
        "changed_no_decision": insight.idle_settings,
        "process": insight.diagnostics,
        "holdout": _dates(result.plan.holdout) | unseen | {"looks": result.holdout_uses},
        "walk_forward": folds if result.plan.definition.walk_forward else None,
        "baselines": {name: _run(run) for name, run in holdout.baselines.items()} if holdout else {},
        "beats_vote": holdout.beats_vote if holdout else {},
        "comparisons": holdout.comparisons if holdout else {},
        "benchmark": unseen.get("benchmark"),
        "memory_probe": result.memory,
        "coordinator": result.coordinator and _learned(result.coordinator),
        "deflated_sharpe": insight.deflated_sharpe,
        "pbo": insight.pbo,
        "verdict": result.judgement.verdict,
        "verdict_reason": result.judgement.reason,
        "flags": result.flags,
        "next": [{"why": why, "commands": command.here} for why, command in next_steps(result)],
        "usage": result.usage,
        "notice": result.notice,
        "run_id": result.run_id,
        "report": result.report,
    }


def _run(run: Backtest) -> dict[str, Any]:
    return {
        "metrics": run.metrics,
        "outcomes": run.outcomes,
        "nominal_tokens": run.nominal_tokens,
    }


def _dates(window: Window) -> dict[str, Any]:
    return {"from": window.first, "to": window.last}


def _search(search: Search) -> dict[str, Any]:
    chosen = search.chosen
    return {
        "search": _dates(search.split.search),
        "trials": [_trial(trial) for trial in search.trials],
        "pareto_front": [trial.number for trial in search.front],
        "best": _trial(chosen.trial) | {"config": chosen.config, "why": why_chosen(search)}
        if chosen
        else None,
    }


def _fold_metrics(holdout: Holdout | None, fold: int) -> dict[str, Any]:
    return {"metrics": holdout.run.folds[fold].metrics if holdout else None}


def _trial(trial: Trial) -> dict[str, Any]:
    shown = trial.model_dump(exclude={"returns", "violations"})
    broken = [name for name, excess in trial.violations.items() if excess > 0]
    return shown | {
        "state": trial.state,
        "breaks": broken,
        "sharpe": trial.metrics.sharpe,
        "calmar": trial.calmar,
    }


def _learned(found: LearnedCoordinator) -> dict[str, Any]:
    learned, training = found.learned, found.learned.training
    return {
        "policy": learned.policy,
        "config": found.config,
        **dict(learned.settings.learning),
        **{name: getattr(training, name) for name in ("decisions", "branches", "emphasis", "gain", "curve")},
        "holdout": _run(found.run) | {"net": found.net, "fixed_net": found.fixed_net},
        "beats_fixed": found.comparison,
    }
