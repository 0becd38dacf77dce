"""`backtest`: a named strategy, a user's weights or scores, or the journal, run, judged and recorded."""

import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from local_agents.app.workspace import Workspace
from local_agents.backtest.benchmark import load_benchmark
from local_agents.backtest.flags import flag_doubts, flag_margin_calls, flag_outcomes, flag_survivors
from local_agents.backtest.provenance import Provenance
from local_agents.backtest.run import Backtest, backtest
from local_agents.backtest.span import last_days, load_market, window_of
from local_agents.backtest.window import Window
from local_agents.desk.records import Record, store_record
from local_agents.desk.roster import Roster
from local_agents.desk.runner import DeskRunner
from local_agents.desk.schedule import due_views
from local_agents.errors import BadInputError
from local_agents.ingest.tabular.options import ReadOptions
from local_agents.llm.model_files.profiles import contamination_warning
from local_agents.market.calendar.intervals import DAILY, Interval
from local_agents.market.symbols import normalise_ticker
from local_agents.market.universe import Membership, Universe
from local_agents.market.view import Market
from local_agents.report.backtest import backtest_report
from local_agents.report.html import write_page
from local_agents.settings import Settings
from local_agents.strategies.assessment import DeskRecord, RecordedBacktest, assess
from local_agents.strategies.baselines import BUY_AND_HOLD
from local_agents.strategies.diagnostics import diagnose_desk
from local_agents.strategies.journal import ForwardTest, JournalFile, LateEntry, read_journal, select_entries
from local_agents.strategies.memory_probe import probe_memory
from local_agents.strategies.named import NamedStrategy, require_strategy
from local_agents.strategies.preflight import report_coverage, warn_of_unmasked
from local_agents.strategies.ranked import is_universe
from local_agents.strategies.scores import ScoresFile, flag_unscored
from local_agents.strategies.weights import WeightsFile
from local_agents.strategies.weights_file import Omitted
from local_agents.tracking.manifest import RunManifest
from local_agents.tracking.params import ran_with
from local_agents.tracking.runs import record_backtest, run_figures
from local_agents.tune.holdout_uses import HoldoutUses

_log = logging.getLogger(__name__)


def backtest_named(
    workspace: Workspace,
    settings: Settings,
    name: str,
    tickers: Sequence[str],
    first: date | None,
    last: date | None,
    interval: Interval = DAILY,
    *,
    universe: Universe | None = None,
    benchmark: str | None = None,
) -> RecordedBacktest:
    spec = NamedStrategy(strategy=require_strategy(name))
    market = load_market(workspace.store, tickers, universe, interval, first, last)
    window = window_of(market, first, last)
    index = _benchmark(workspace, benchmark, market, window)
    if spec.needs_models:
        return _backtest_desk(workspace, settings, spec, market, window, index)
    strategy = spec.build(settings)
    market.require_explained(window.first, window.last, lookback=strategy.lookback)
    run = backtest(strategy, market, window, settings.costs, settings.account)
    return _conclude(workspace, settings, spec, market, run, index)


def backtest_scores(
    workspace: Workspace,
    settings: Settings,
    path: Path,
    tickers: Sequence[str],
    first: date | None,
    last: date | None,
    options: ReadOptions,
    *,
    universe: Universe | None = None,
    benchmark: str | None = None,
) -> RecordedBacktest:
    """Of the file's tickers, or those of them that are named. By default it starts after its first date."""
    spec = ScoresFile(path=path, options=options)
    strategy = spec.build(settings)
    scored, named = [*strategy.scores.columns], [*map(normalise_ticker, tickers)]
    if unscored := [each for each in named if each not in scored]:
        raise BadInputError(
            f"{path} has no score for {', '.join(unscored)}. Name only tickers that it scores."
        )
    first = first or strategy.scores.index[0].date() + timedelta(days=1)
    # A file's names may list and delist, as those of a universe do.
    universe = universe or Universe(memberships=tuple(Membership(ticker=each) for each in scored))
    market = load_market(workspace.store, named or scored, universe, options.interval or DAILY, first, last)
    window = window_of(market, first, last, past_delistings=True)
    index = _benchmark(workspace, benchmark, market, window)
    market.require_explained(window.first, window.last, lookback=strategy.lookback)
    run = backtest(strategy, market, window, settings.costs, settings.account)
    flags = strategy.flags(run.simulation) + flag_unscored(None if named else universe, market, window)
    return _conclude(workspace, settings, spec, market, run, index, flags)


def backtest_weights(
    workspace: Workspace,
    settings: Settings,
    path: Path,
    first: date | None,
    last: date | None,
    options: ReadOptions,
    omitted: Omitted | None = None,
    *,
    benchmark: str | None = None,
) -> RecordedBacktest:
    # A user's own weights may go short, unless the user asks for a long-only run.
    allow_short = settings.limits.allow_short or "allow_short" not in settings.limits.model_fields_set
    spec = WeightsFile(path=path, options=options, allow_short=allow_short, omitted=omitted)
    strategy = spec.build(settings)
    market = workspace.store.load(
        sorted({each.ticker for each in strategy.targets}), options.interval or DAILY
    )
    window = window_of(market, first, last, past_delistings=True)
    run = backtest(strategy, market, window, settings.costs, settings.account)
    strategy.refuse_if_ambiguous(market, run.simulation)
    return _conclude(workspace, settings, spec, market, run, _benchmark(workspace, benchmark, market, window))


@dataclass(frozen=True)
class JournalResult:
    """`backtest` is None while every entry is pending. The `late` entries are among the `scored`."""

    scored: int
    pending: int
    late: list[LateEntry]
    backtest: RecordedBacktest | None


def backtest_journal(
    workspace: Workspace,
    settings: Settings,
    path: Path,
    tickers: Sequence[str] = (),
    first: date | None = None,
    last: date | None = None,
    interval: Interval = DAILY,
    *,
    universe: Universe | None = None,
    benchmark: str | None = None,
) -> JournalResult:
    """With `tickers`, only their entries. The window runs from the first fill to the last stored day."""
    entries = select_entries(read_journal(path), path, tickers, interval)
    if universe and not (entries := [each for each in entries if universe.of(each.ticker)]):
        raise BadInputError(f"{path} has no entry for any ticker of the universe. Leave --universe out.")
    strategy = ForwardTest(entries, settings.limits)
    priced = strategy.due(workspace.store.load(sorted({entry.ticker for entry in entries}), interval))
    pending = len(entries) - len(priced)
    if not priced:
        return JournalResult(0, pending, [], None)
    due = [each for each in priced if (first or date.min) <= each.day <= (last or date.max)]
    if not due:
        days = sorted(each.day for each in priced)
        raise BadInputError(f"The entries of {path} fill from {days[0]} to {days[-1]}. Move --from and --to.")

    market = workspace.store.load(sorted({each.entry.ticker for each in due}), interval).within(universe)
    stored_to = max(last_days(market).values())
    window = Window(first=min(each.day for each in due), last=last or stored_to.date())
    run = backtest(strategy, market, window, settings.costs, settings.account)
    late = [
        LateEntry(fills_at=each.fills_at, **each.entry.model_dump(include={"ticker", "as_of", "recorded_at"}))
        for each in due
        if each.entry.recorded_at > each.fills_at
    ]
    flags = flag_outcomes(run.outcomes)
    if late:
        flags.append(
            f"{len(late)} of the {len(due)} scored entries were recorded after the open at which they fill, "
            "so they are no forward test."
        )
    index = _benchmark(workspace, benchmark, market, window)
    recorded = _conclude(workspace, settings, JournalFile.of(path, due), market, run, index, flags)
    return JournalResult(len(due), pending, late, recorded)


def _benchmark(workspace: Workspace, ticker: str | None, market: Market, window: Window) -> Market | None:
    return None if ticker is None else load_benchmark(workspace.store, ticker, market, window)


def _backtest_desk(
    workspace: Workspace,
    settings: Settings,
    spec: NamedStrategy,
    market: Market,
    window: Window,
    benchmark: Market | None,
) -> RecordedBacktest:
    views = due_views(market, window.first, window.last, settings.schedule)
    if settings.costs.need_volume:  # a lack of volumes should show before the models have run
        NamedStrategy(strategy=BUY_AND_HOLD).backtest(market, window, settings)
    with closing(DeskRunner(pool := workspace.open_models(settings.models))) as desk:
        _log.info(f"{len(views)} decisions from {window.first} to {window.last}")
        report_coverage(desk, Roster(settings), views)
        warn_of_unmasked(market, settings)
        run = backtest(spec.build(settings, desk), market, window, settings.costs, settings.account)
        memory = None if market.simulated or run.failure else probe_memory(desk, market, window, settings)

    settings = settings.with_models(pool.settings)
    record = Record.of(settings, pool.digests, market.interval, run.decisions)
    path = store_record(workspace.backtest_decisions, f"{window.first}-{window.last}", record)
    uses = HoldoutUses(workspace.holdout_uses, workspace.store)
    flags = uses.flag_in_sample(market, window, settings)
    flags += flag_outcomes(run.outcomes, is_ranked=run.is_ranked)
    if not market.simulated and (risk := contamination_warning(settings.models, window.first)):
        flags.append(risk)
    if memory:
        flags.append(" ".join(memory.lines()))
    uses.add_backtest(market, run, [settings])
    details = DeskRecord(
        path, diagnose_desk(market, run, [settings]), pool.usage, pool.notice, pool.digests, memory
    )
    return _conclude(workspace, settings, spec, market, run, benchmark, flags, details)


def _conclude(
    workspace: Workspace,
    settings: Settings,
    spec: NamedStrategy | WeightsFile | ScoresFile | JournalFile,
    market: Market,
    run: Backtest,
    benchmark: Market | None,
    flags: Sequence[str] = (),
    desk: DeskRecord | None = None,
) -> RecordedBacktest:
    """Sets a backtest against the baselines, and writes its MLflow run and its page."""
    found, window, desk = assess(market, run, settings, benchmark=benchmark), run.window, desk or DeskRecord()
    doubts = flag_doubts(market, window, [run, *found.baselines.values()], reads_text=bool(run.decisions))
    if is_universe(market, settings):
        doubts += flag_survivors(market, window)
    source = Provenance.of(market, window, desk.digests)
    name = spec.strategy if isinstance(spec, NamedStrategy) else spec.kind
    manifest = RunManifest.of(workspace.home, spec, window, settings, source, run_figures(run))

    def report(run_id: str) -> RecordedBacktest:
        folder = workspace.backtests / "reports" / f"{name}-{window.first}-{window.last}-{run_id[:8]}"
        result = RecordedBacktest(
            **vars(found),
            strategy=name,
            market=market,
            provenance=source,
            flags=[*flag_margin_calls(run.simulation), *flags, *doubts],
            desk=desk,
            run_id=run_id,
            report=folder / "report.html",
            settings=settings,
            ran_with=ran_with(manifest),
        )
        write_page(backtest_report(result))
        return result

    title = spec.path.name if isinstance(spec, WeightsFile | ScoresFile) else name
    return record_backtest(workspace.mlruns, manifest, title, workspace.cluster, run.wall_time, report)
