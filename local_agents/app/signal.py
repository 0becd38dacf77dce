"""`signal`: the desk's leans or a user's scores, measured against what followed, and recorded."""

import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from pathlib import Path

import pandas as pd

from local_agents.app.workspace import Workspace
from local_agents.backtest.flags import flag_data, flag_survivors
from local_agents.backtest.provenance import Provenance, first_few
from local_agents.backtest.run import WallTime
from local_agents.backtest.span import load_market, window_of
from local_agents.backtest.window import Window
from local_agents.desk.decision import Decision, Outcome, count_outcomes
from local_agents.desk.records import Record, store_record
from local_agents.desk.roster import Roster
from local_agents.desk.runner import DeskRunner
from local_agents.desk.schedule import due_views
from local_agents.errors import BadInputError
from local_agents.ingest.readers.universe import read_universe
from local_agents.ingest.tabular.options import NO_OPTIONS, ReadOptions
from local_agents.llm.model_files.profiles import contamination_warning
from local_agents.market.calendar.exchanges import local_day
from local_agents.market.calendar.intervals import DAILY
from local_agents.market.symbols import normalise_ticker
from local_agents.market.universe import Membership, Universe
from local_agents.market.view import Market
from local_agents.progress.reporting import counted
from local_agents.report.html import write_page
from local_agents.report.signal import signal_report
from local_agents.settings import Settings
from local_agents.signals.analysis import DECAY_HORIZONS, analyse
from local_agents.signals.bars import at_closes, bars_before, market_bars
from local_agents.signals.ic import FEWEST_TICKERS, LEAN, VOTE, forward_returns, scores_of
from local_agents.signals.result import SCORES, MeasuredSignals, RecordedSignals
from local_agents.signals.scores_csv import require_writable, write_scores
from local_agents.strategies.assessment import DeskRecord
from local_agents.strategies.memory_probe import probe_memory
from local_agents.strategies.preflight import report_coverage, warn_of_unmasked
from local_agents.strategies.scores import flag_unscored
from local_agents.strategies.scores_file import read_scores
from local_agents.tracking.signals import record_signals
from local_agents.tune.holdout_uses import HoldoutUses

_log = logging.getLogger(__name__)
_LONGEST_HORIZON, _MOST_QUANTILES = 10_000, 100


@dataclass(frozen=True, kw_only=True)
class SignalRequest:
    """Scores dated from `first` to `last` are measured, and no price after `last` is used."""

    tickers: Sequence[str] = ()
    universe: Path | None = None
    first: date | None = None
    last: date | None = None
    horizon: int = 5
    quantiles: int = 5
    scores: Path | None = None
    options: ReadOptions = NO_OPTIONS
    csv: Path | None = None

    @property
    def horizons(self) -> list[int]:
        return sorted({self.horizon, *DECAY_HORIZONS})


@dataclass(frozen=True)
class _Scored:
    """Each signal has the same dates and tickers."""

    market: Market
    window: Window
    signals: dict[str, pd.DataFrame]
    settings: Settings | None = None
    decisions: Sequence[Decision] = ()
    desk: DeskRecord = field(default_factory=DeskRecord)
    flags: Sequence[str] = ()


def run_signal(workspace: Workspace, settings: Settings, request: SignalRequest) -> RecordedSignals:
    _check(request)
    started = datetime.now(UTC)
    if request.scores:
        scored = _score_from_file(workspace, request, request.scores)
    else:
        scored = _score_with_desk(workspace, settings, request)
    found, wall_time = _measure(scored, request), WallTime.since(started)

    def report(run_id: str) -> RecordedSignals:
        name = f"signal-{found.window.first}-{found.window.last}-{run_id[:8]}"
        page = workspace.backtests / "reports" / name / "report.html"
        write_page(signal_report(result := RecordedSignals(**vars(found), run_id=run_id, report=page)))
        return result

    if request.csv and not found.failure:
        write_scores(request.csv, found.rows())
    return record_signals(workspace.mlruns, found, scored.settings, workspace.cluster, wall_time, report)


def _check(request: SignalRequest) -> None:
    if not 1 <= request.horizon <= _LONGEST_HORIZON:
        raise BadInputError(f"--horizon cannot be {request.horizon}. Give 1 to {_LONGEST_HORIZON:,} bars.")
    if not 2 <= request.quantiles <= _MOST_QUANTILES:
        raise BadInputError(f"--quantiles cannot be {request.quantiles}. Give 2 to {_MOST_QUANTILES}.")
    if request.first and request.last and request.first > request.last:
        raise BadInputError(f"--from {request.first} is after --to {request.last}. Swap them.")
    if request.csv:
        require_writable(request.csv, request.scores, request.universe)


def _score_with_desk(workspace: Workspace, settings: Settings, request: SignalRequest) -> _Scored:
    market = _load(workspace, request, request.tickers, _universe(request))
    window = window_of(market, request.first, request.last, past_delistings=True)
    due = due_views(market, window.first, window.last, settings.schedule)
    # A backtest also decides at the close before its window, which is off the schedule.
    views = [view for view in due if local_day(view.ticker, view.at) >= window.first]
    days = pd.DatetimeIndex([local_day(view.ticker, view.at) for view in views])
    planned = pd.Series(1.0, [days, [view.ticker for view in views]]).unstack()
    _require_measurable(market, window, planned, request.horizon)
    with closing(DeskRunner(pool := workspace.open_models(settings.models))) as desk:
        _log.info(f"{len(views)} decisions from {window.first} to {window.last}")
        report_coverage(desk, roster := Roster(settings), views)
        warn_of_unmasked(market, settings)
        decisions = desk.deliberate(views, settings)
        failed = count_outcomes(decisions)[Outcome.FAILED]
        is_probed = not market.simulated and failed < len(decisions)
        memory = probe_memory(desk, market, window, settings) if is_probed else None

    settings = settings.with_models(pool.settings)
    record = Record.of(settings, pool.digests, market.interval, decisions)
    path = store_record(workspace.backtest_decisions, f"{window.first}-{window.last}", record)
    names = (LEAN, VOTE, *(analyst.config.role for analyst in roster.analysts))
    signals = {str(name): scores_of(decisions, name) for name in names}
    uses = HoldoutUses(workspace.holdout_uses, workspace.store)
    flags = uses.flag_in_sample(market, window, settings)
    if failed:
        flags.append(f"{failed} of {len(decisions)} decisions failed, and have no score.")
    if not market.simulated and (risk := contamination_warning(settings.models, window.first)):
        flags.append(risk)
    if memory:
        flags.append(" ".join(memory.lines()))
    if failed < len(decisions):
        uses.add_signal(market, window, settings, request.horizon)
    details = DeskRecord(path=path, usage=pool.usage, notice=pool.notice, digests=pool.digests, memory=memory)
    return _Scored(market, window, signals, settings, decisions, details, flags)


def _score_from_file(workspace: Workspace, request: SignalRequest, path: Path) -> _Scored:
    scores = _chosen(read_scores(path, request.options), request, path)
    market = _load(workspace, request, list(scores.columns), universe := _universe(request))
    bars = market_bars(market)
    first = request.first or max(scores.index[0], bars[0]).date()
    # By default the window ends with the last score's longest horizon, or else with the prices.
    end = min(int(bars_before(market, scores.index)[-1]) + request.horizons[-1], len(bars)) - 1
    stored = window_of(market, first, request.last, past_delistings=True)
    window = Window(first=first, last=request.last or min(stored.last, bars[end].date()))
    market.require_explained(window.first, window.last)

    scores = at_closes(market, scores.loc[: pd.Timestamp(window.last), sorted(market.tickers)])
    if request.universe:
        members = [[market.is_member(ticker, day) for ticker in scores] for day in scores.index.date]
        scores = scores.where(pd.DataFrame(members, scores.index, scores.columns, dtype=bool))
    _require_measurable(market, window, scores, request.horizon)
    flags = flag_unscored(None if request.tickers else universe, market, window)
    return _Scored(market, window, {SCORES: scores}, flags=flags)


def _chosen(scores: pd.DataFrame, request: SignalRequest, path: Path) -> pd.DataFrame:
    """The scores of the request's days and tickers."""
    days = scores.index.date
    inside = scores[(days >= (request.first or date.min)) & (days <= (request.last or date.max))]
    if inside.empty:
        raise BadInputError(f"The scores of {path} run from {days[0]} to {days[-1]}. Move --from and --to.")
    inside, named = inside.dropna(axis=1, how="all"), sorted(set(map(normalise_ticker, request.tickers)))
    if lacking := [ticker for ticker in named if ticker not in inside]:
        raise BadInputError(f"{path} has no score for {first_few(lacking)} on these days. Name those it has.")
    return inside[named].dropna(how="all") if named else inside


def _universe(request: SignalRequest) -> Universe | None:
    options = ReadOptions(date_format=request.options.date_format, encoding=request.options.encoding)
    return read_universe(request.universe, options) if request.universe else None


def _load(
    workspace: Workspace, request: SignalRequest, tickers: Sequence[str], universe: Universe | None
) -> Market:
    store = workspace.store
    if not (universe or request.tickers):
        if not (tickers := tickers or store.default_tickers()):
            raise BadInputError(
                "No daily prices are stored. Run `data import`, `data fetch` or `data simulate`."
            )
        # As members of a universe, those with no prices in the window are no reason to refuse it.
        universe = Universe(memberships=tuple(Membership(ticker=each) for each in tickers))
    market = load_market(store, tickers, universe, DAILY, request.first, request.last)
    if len(market.tickers) < FEWEST_TICKERS:
        raise BadInputError(
            f"A signal is measured by ranking tickers, which takes at least {FEWEST_TICKERS}, and this "
            f"run has only {' and '.join(market.tickers)}. Give more, or use `backtest`."
        )
    return market


def _require_measurable(market: Market, window: Window, scores: pd.DataFrame, horizon: int) -> None:
    if not _breadth(scores, forward_returns(market, scores, horizon, window.last)):
        raise BadInputError(
            f"No date from {window.first} to {window.last} has scores for {FEWEST_TICKERS} tickers and "
            f"{horizon} bars of their prices after it. Widen the window, shorten --horizon, or import more."
        )


def _breadth(scores: pd.DataFrame, returns: pd.DataFrame) -> int:
    """How many tickers are ranked on a typical date that has enough, or 0 with no such date."""
    counts = scores.where(returns.notna()).count(axis=1)
    enough = counts[counts >= FEWEST_TICKERS]
    return int(enough.quantile(interpolation="lower")) if len(enough) else 0


def _measure(scored: _Scored, request: SignalRequest) -> MeasuredSignals:
    market, window, horizon = scored.market, scored.window, request.horizon
    main = next(iter(scored.signals.values()))
    returns = {bars: forward_returns(market, main, bars, window.last) for bars in request.horizons}
    breadth, flags = _breadth(main, returns[horizon]), [*scored.flags]
    quantiles = min(request.quantiles, max(breadth, FEWEST_TICKERS))
    if breadth and quantiles < request.quantiles:
        flags.append(
            f"A typical date ranks only {breadth} tickers, so there are {quantiles} quantiles and not "
            f"{request.quantiles}. The IC of so few is noisy: give more tickers."
        )
    elapsed = bars_before(market, main.index) + horizon <= len(market_bars(market, window.last))
    if unpriced := int(main[elapsed].where(returns[horizon].isna()).count().sum()):
        flags.append(f"Scores left out, as no price of their ticker follows them: {unpriced:,}.")
    flags += [*flag_survivors(market, window), *flag_data(market, window, reads_text=bool(scored.decisions))]
    with counted("Measuring", scored.signals.items(), "signals") as signals:
        analyses = {name: analyse(market, each, returns, horizon, quantiles) for name, each in signals}
    return MeasuredSignals(
        signals=analyses,
        returns=returns[horizon],
        window=window,
        horizon=horizon,
        quantiles=quantiles,
        provenance=Provenance.of(market, window, scored.desk.digests),
        flags=flags,
        file=request.scores,
        decisions=scored.decisions,
        desk=scored.desk,
    )
