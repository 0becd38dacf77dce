"""The runs' results as the API's. Every column is named here, so a new internal field is not promised."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd
from pydantic_core import to_jsonable_python

from local_agents.api.results import BacktestResult, DecideResult, SignalResult, TuneResult
from local_agents.app import decide
from local_agents.backtest.metrics import Metrics
from local_agents.backtest.run import Backtest
from local_agents.desk.decision import Decision
from local_agents.ingest.summary import FolderImport
from local_agents.signals.result import RecordedSignals
from local_agents.strategies.assessment import RecordedBacktest
from local_agents.tune.comparisons import Comparison
from local_agents.tune.result import StudyResult

_Columns = Mapping[str, type | str]
_DAY, _INSTANT = "datetime64[ns]", "datetime64[ns, UTC]"
_METRICS: _Columns = dict.fromkeys(("cr", "ar", "mdd", "sharpe", "sortino", "calmar"), float) | {
    "trades": int
}
_IMPORTED: _Columns = {"ticker": str, "kind": str, "rows": int, "first": object, "last": object}
_DECISIONS: _Columns = {
    "date": _DAY,
    "as_of": _INSTANT,
    "ticker": str,
    "outcome": str,
    "side": str,
    **dict.fromkeys(("size", "stop", "target", "horizon", "lean"), float),
    "reason": str,
}
_ORDERS: _Columns = {
    "ticker": str,
    **dict.fromkeys(("price", "shares_held", "shares_to_trade", "weight_before", "weight_after"), float),
}
_STEPS: _Columns = {"ticker": str, "role": str, "model": str, "round": int, "prompt": str, "output": object}
_FILLS: _Columns = {
    "date": _DAY,
    "time": _INSTANT,
    "ticker": str,
    **dict.fromkeys(("shares", "price", "fee"), float),
    "reason": str,
}
_ROUND_TRIPS: _Columns = {
    **dict.fromkeys(("ticker", "side"), str),
    **dict.fromkeys(("opened", "closed"), object),
    "bars": int,
    **dict.fromkeys(("shares", "entry_price", "exit_price", "profit", "percent"), float),
    "reason": object,
}
_SIGNALS: _Columns = {
    **dict.fromkeys(
        ("ic", "ic_t", "ic_low", "ic_high", "ic_std", "ic_positive", "spread", "spread_t"), float
    ),
    **dict.fromkeys(("turnover", "bottom_turnover", "autocorrelation"), float),
    **dict.fromkeys(("dates", "scores"), int),
}
_COMPARISONS: _Columns = {
    **dict.fromkeys(("ic", "ic_low", "ic_high", "sharpe", "sharpe_low", "sharpe_high"), float),
    "tokens": int,
}
_TRIALS: _Columns = {
    "number": int,
    "state": str,
    "sharpe": float,
    "calmar": float,
    "nominal_tokens": int,
    "pareto": bool,
    "chosen": bool,
}


def of_import(imported: FolderImport) -> pd.DataFrame:
    rows = (dict(each) | {"kind": file.kind.value} for file in imported.files for each in file.series)
    return _frame(rows, _IMPORTED)


def of_decide(result: decide.DecideResult) -> DecideResult:
    steps = (
        to_jsonable_python(step) | {"ticker": each.ticker} for each in result.decisions for step in each.steps
    )
    return DecideResult(
        decisions=_decisions(result.decisions).set_index("ticker"),
        orders=_frame(map(dict, result.orders), _ORDERS).set_index("ticker"),
        steps=_frame(steps, _STEPS),
        usage=asdict(result.usage),
        notice=result.notice,
        record=result.record,
        run_id=result.run_id,
    )


def of_backtest(result: RecordedBacktest) -> BacktestResult:
    simulation = result.run.simulation
    return BacktestResult(
        verdict=result.judgement.verdict.value,
        verdict_reason=result.judgement.reason,
        flags=result.flags,
        metrics=_metrics(simulation.metrics),
        baselines=_baselines(result.baselines),
        equity=simulation.equity.rename("equity"),
        monthly_returns=pd.Series(result.monthly_returns, dtype=float, name="return"),
        costs=to_jsonable_python(result.costs),
        break_even_bps=to_jsonable_python(result.break_even),
        benchmark=to_jsonable_python(result.benchmark and result.benchmark.figures),
        fills=_frame((dict(fill) | {"reason": fill.reason.value} for fill in simulation.fills), _FILLS),
        round_trips=_frame(map(dict, result.round_trips), _ROUND_TRIPS),
        decisions=_decisions(result.run.decisions),
        usage=asdict(result.desk.usage),
        notice=result.desk.notice,
        report=result.report,
        run_id=result.run_id,
    )


def of_signal(result: RecordedSignals) -> SignalResult:
    figures, scores = {name: each.figures for name, each in result.signals.items()}, result.rows()
    rows = (
        dict(each) | dict(zip(("ic_low", "ic_high"), each.ic_interval or (None, None), strict=True))
        for each in figures.values()
    )
    quantiles = {name: dict(enumerate(each.quantiles, 1)) for name, each in figures.items()}
    decay = {name: {one.horizon: one.ic for one in each.decay} for name, each in figures.items()}
    return SignalResult(
        signals=_frame(rows, _SIGNALS).set_axis(pd.Index(list(figures), name="signal")),
        quantiles=pd.DataFrame(quantiles, dtype=float).rename_axis("quantile"),
        decay=pd.DataFrame(decay, dtype=float).rename_axis("horizon"),
        ic=pd.DataFrame({name: each.ic for name, each in result.signals.items()}),
        scores=scores,
        returns=result.returns.stack().reindex(scores.index).rename("return"),
        flags=list(result.flags),
        usage=asdict(result.desk.usage),
        notice=result.desk.notice,
        report=result.report,
        run_id=result.run_id,
    )


def of_study(result: StudyResult) -> TuneResult:
    chosen, holdout = result.search.chosen, result.holdout
    return TuneResult(
        verdict=result.judgement.verdict.value,
        verdict_reason=result.judgement.reason,
        flags=result.flags,
        best=dict(chosen.trial.params) if chosen else None,
        config=chosen.config if chosen else None,
        trials=_trials(result),
        metrics=_metrics(holdout.run.metrics) if holdout else pd.Series(dtype=float),
        baselines=_baselines(holdout.baselines if holdout else {}),
        equity=pd.Series(holdout.run.simulation.equity if holdout else (), dtype=float, name="equity"),
        comparisons=_comparisons(holdout.comparisons if holdout else {}),
        benchmark=to_jsonable_python(holdout and holdout.benchmark and holdout.benchmark.figures),
        power=result.power.model_dump(),
        deflated_sharpe=result.insight.deflated_sharpe,
        pbo=result.insight.pbo,
        usage=asdict(result.usage),
        notice=result.notice,
        report=result.report,
        run_id=result.run_id,
    )


def _frame(rows: Iterable[Mapping[str, Any]], columns: _Columns) -> pd.DataFrame:
    """The same columns and types even where there is no row, or no value."""
    return pd.DataFrame(list(rows), columns=list(columns)).astype(columns)


def _metrics(metrics: Metrics) -> pd.Series:
    return pd.Series(dict(metrics), index=list(_METRICS), dtype=float)


def _baselines(runs: Mapping[str, Backtest]) -> pd.DataFrame:
    rows = (dict(run.metrics) for run in runs.values())
    return _frame(rows, _METRICS).set_axis(pd.Index(list(runs), name="strategy"))


def _comparisons(comparisons: Mapping[str, Comparison | None]) -> pd.DataFrame:
    rows = {
        name: (
            *(each.ic.mean, *(each.ic.interval or (None, None))),
            *(each.sharpe.lead, *(each.sharpe.interval or (None, None))),
            each.tokens,
        )
        for name, each in comparisons.items()
        if each
    }
    named = (dict(zip(_COMPARISONS, row, strict=True)) for row in rows.values())
    return _frame(named, _COMPARISONS).set_axis(pd.Index(list(rows), name="comparison"))


def _decisions(decisions: Sequence[Decision]) -> pd.DataFrame:
    rows = (
        {name: getattr(each, name) for name in ("date", "as_of", "ticker", "lean", "reason")}
        | {"outcome": each.outcome.value}
        | (each.order.model_dump(mode="json") if each.order else {})
        for each in decisions
    )
    return _frame(rows, _DECISIONS)


def _trials(result: StudyResult) -> pd.DataFrame:
    trials, chosen = result.search.trials, result.search.chosen
    front = {trial.number for trial in result.search.front}
    rows = (
        {
            "number": trial.number,
            "state": trial.state.value,
            "sharpe": trial.metrics.sharpe,
            "calmar": trial.calmar,
            "nominal_tokens": trial.nominal_tokens,
            "pareto": trial.number in front,
            "chosen": bool(chosen and chosen.trial.number == trial.number),
        }
        for trial in trials
    )
    params = pd.DataFrame([trial.params for trial in trials], columns=list(result.plan.definition.space))
    return params.join(_frame(rows, _TRIALS)).set_index("number")
