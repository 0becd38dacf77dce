"""A backtest of the desk, of a baseline or of a user's weights, judged and recorded."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import date
from pathlib import Path

import pandas as pd

from local_agents.app.workspace import Workspace
from local_agents.backtest.flags import flag_doubts, flag_margin_calls
from local_agents.backtest.simulator.schedule import earliest_starts
from local_agents.backtest.statistics import estimate
from local_agents.backtest.verdict import judge
from local_agents.backtest.window import Window, bar_starts, sessions
from local_agents.desk.decision import Outcome, count_made, count_outcomes, is_one_sided
from local_agents.desk.desk import Mode
from local_agents.desk.records import Record, store_record
from local_agents.errors import BadInputError
from local_agents.ingest.tabular.options import ReadOptions
from local_agents.llm.model_files.profiles import contamination_warning
from local_agents.llm.pool import ModelPool
from local_agents.market.calendar.intervals import DAILY, Interval
from local_agents.market.view import Market
from local_agents.report.backtest import write_backtest_page
from local_agents.settings import Settings
from local_agents.strategies import desk as replay
from local_agents.strategies.assessment import BacktestResult, Played
from local_agents.strategies.baselines import BASELINES, BUY_AND_HOLD, lookback_of
from local_agents.strategies.legs import Leg, process_of
from local_agents.strategies.preflight import report_coverage, warn_of_missing_prices, warn_of_unmasked
from local_agents.strategies.weights import Omitted, refuse_if_ambiguous
from local_agents.strategies.weights_file import read_weights
from local_agents.tracking.manifest import OwnWeights, Play, RunManifest, Task
from local_agents.tracking.runs import (
    equity_curve,
    numbers_in,
    run_figures,
    run_name,
    run_params,
    verdict_tags,
)
from local_agents.tracking.store import Entry, Experiment
from local_agents.tracking.views import BACKTESTS
from local_agents.tune.holdout_uses import look_at_result

_log = logging.getLogger(__name__)
_ONE_SIDED = 0.9


def backtest_strategy(
    workspace: Workspace,
    settings: Settings,
    strategy: str,
    tickers: Sequence[str],
    first: date | None,
    last: date | None,
    interval: Interval = DAILY,
) -> BacktestResult:
    """`strategy` is a `Mode` of the desk or one of `BASELINES`."""
    market, window = load_window(workspace, tickers, first, last, interval)
    if strategy in BASELINES:
        market.require_explained(window.first, window.last, lookback=lookback_of(strategy))
        targets, decided = replay.baseline_targets(strategy, market, window, settings)
        outcomes = _only_trades(len(targets)) | {Outcome.HOLD: decided - len(targets)}
        played = Played(strategy, replay.replay_baseline(strategy, market, window, settings), outcomes)
        return conclude(workspace, settings, market, window, played, Play(strategy=strategy))

    views = replay.scheduled_views(market, window, settings)
    if settings.costs.need_volume:  # a lack of volumes should show before the models have run
        replay.replay_buy_and_hold(market, window, settings)
    with closing(ModelPool(workspace, settings.models)) as panel:
        _log.info(f"{len(views)} decisions from {window.first} to {window.last}")
        report_coverage(views, panel.research(settings))
        warn_of_unmasked(market, settings)
        decisions, simulation = replay.replay_desk(panel, market, window, settings, Mode(strategy))
    settings = panel.pin(settings)
    record = Record(
        settings=settings.model_dump(mode="json"),
        weights=panel.hashes,
        interval=interval,
        decisions=tuple(decisions),
    )
    path = store_record(workspace.backtest_decisions, f"{window.first}-{window.last}", record)
    outcomes = count_outcomes(decisions)
    flags, legs = flag_outcomes(outcomes), [Leg(window, settings, decisions, simulation)]
    if not market.simulated and (risk := contamination_warning(settings.models, window.first)):
        flags.append(risk)
    look_at_result(workspace, market, legs)
    process = process_of(market, legs)
    played = Played(
        strategy,
        simulation,
        outcomes,
        decisions,
        path,
        panel.usage,
        panel.hashes,
        panel.notice,
        flags,
        process,
    )
    return conclude(workspace, settings, market, window, played, Play(strategy=strategy))


def backtest_weights(
    workspace: Workspace,
    settings: Settings,
    path: Path,
    first: date | None,
    last: date | None,
    options: ReadOptions,
    omitted: Omitted | None = None,
) -> BacktestResult:
    # Only the gross limit applies to a user's own weights, unless the user asks for a long-only run.
    allow_short = settings.limits.allow_short or "allow_short" not in settings.limits.model_fields_set
    targets = read_weights(path, options, allow_short=allow_short, omitted=omitted)
    tickers = sorted({target.ticker for target in targets})
    market, window = load_window(
        workspace, tickers, first, last, options.interval or DAILY, past_delistings=True
    )
    starts, earliest = bar_starts(market, window).to_numpy(), earliest_starts(market, targets)
    inside = int(((starts[0] < earliest) & (earliest <= starts[-1])).sum())
    carried_in = len({each.ticker for each, at in zip(targets, earliest, strict=True) if at <= starts[0]})
    if not inside + carried_in:
        raise BadInputError(
            f"No row of {path} is dated before {sessions(market, window)[-1].date()}, the window's last "
            "session, so none can be filled. Move --to later."
        )
    simulation = replay.replay_weights(market, window, targets, settings)
    if omitted is None:
        refuse_if_ambiguous(path, market, targets, simulation, settings.limits.max_gross)
    played = Played("weights", simulation, _only_trades(inside + carried_in))
    task = OwnWeights(path=path, options=options, allow_short=allow_short, omitted=omitted)
    return conclude(workspace, settings, market, window, played, task)


def flag_outcomes(outcomes: Mapping[Outcome, int]) -> list[str]:
    """What a reader of the returns should know about the decisions behind them."""
    total, flags = sum(outcomes.values()), []
    if failed := outcomes[Outcome.FAILED]:
        flags.append(f"{failed} of {total} decisions failed. They are not holds, and placed no order.")
    commonest = max(outcomes, key=lambda outcome: outcomes[outcome])
    if total > 1 and outcomes[commonest] / total >= _ONE_SIDED:
        flags.append(
            f"One outcome, {commonest}, makes up {outcomes[commonest] / total:.0%} of the {total} decisions, "
            "so the result may say more about the settings than about the evidence."
        )
    return flags


def conclude(
    workspace: Workspace, settings: Settings, market: Market, window: Window, played: Played, task: Task
) -> BacktestResult:
    baselines = replay.replay_baselines(market, window, settings)
    runs = [played.simulation, *baselines.values()]
    doubts = flag_doubts(market, window, runs, reads_text=bool(played.decisions))
    played = replace(played, flags=[*flag_margin_calls(played.simulation), *played.flags, *doubts])
    judgement = judge(
        played.simulation,
        baselines[BUY_AND_HOLD],
        market,
        count_made(played.outcomes),
        one_sided=is_one_sided(played.decisions),
    )
    year = (market.days_per_year, settings.account.risk_free_rate)
    estimates = estimate(played.simulation, baselines[BUY_AND_HOLD], *year)
    source = replay.provenance(market, window, played.weights)
    figures = run_figures(played.decisions, played.simulation)
    manifest = RunManifest.of(workspace, task, window, settings, source, figures)
    figures |= dict(estimates) | {"outcomes": played.outcomes, "process": played.process}
    entry = Entry(
        params=run_params(played.strategy, source, window, settings),
        metrics=numbers_in(figures | {"usage": played.usage, BUY_AND_HOLD: baselines[BUY_AND_HOLD].metrics}),
        curves={"equity": equity_curve(played.simulation.daily_returns, settings.account.cash)},
        datasets=[source.dataset(window, "backtest")],
        manifest=manifest.text,
    )
    what = task.path.name if isinstance(task, OwnWeights) else played.strategy
    tags = {"kind": "backtest", **source.tags, **verdict_tags(judgement, played.flags)}
    tags |= {"cluster": workspace.cluster} if workspace.cluster and source.weights else {}
    metrics = {name: simulation.metrics for name, simulation in baselines.items()}
    experiment = Experiment(workspace.mlruns, BACKTESTS)
    with experiment.new_run(run_name(what, source, window, settings, manifest.inputs), tags) as run_id:
        experiment.log(run_id, entry)
        name = f"{played.strategy}-{window.first}-{window.last}-{run_id[:8]}"
        report = workspace.backtests / "reports" / name / "report.html"
        result = BacktestResult(
            played, source, window, market.interval, metrics, judgement, estimates, run_id, report
        )
        write_backtest_page(result, market, baselines)
        experiment.attach(run_id, report)
    return result


def load_window(
    workspace: Workspace,
    tickers: Sequence[str],
    first: date | None,
    last: date | None,
    interval: Interval,
    *,
    past_delistings: bool = False,
) -> tuple[Market, Window]:
    """By default the three years to the last day that all tickers reach, or on from it `past_delistings`."""
    market = workspace.store.load(tickers, interval)
    end = last or max(replay.last_stored_day(market), first or date.min)
    if first is None:
        three_years = Window(first=(end - pd.DateOffset(years=3, days=-1)).date(), last=end)
        first = sessions(market, three_years)[0].date()
    if last is None and (later := replay.last_listed_day(market)) > end:
        if past_delistings:
            end = later
        else:
            _log.warning(f"The window ends on {end}, with a ticker's prices. To run on, give --to {later}.")
    window = Window(first=first, last=end)
    warn_of_missing_prices(market, window)
    return market, window


def _only_trades(count: int) -> dict[Outcome, int]:
    return count_outcomes(()) | {Outcome.TRADE: count}
