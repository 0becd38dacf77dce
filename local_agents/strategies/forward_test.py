"""The forward test: the journal's entries, scored once their prices have come."""

import datetime as dt
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from local_agents.app.backtest import conclude, flag_outcomes
from local_agents.app.workspace import Workspace
from local_agents.backtest.result import Simulation
from local_agents.backtest.targets import Target, target_of
from local_agents.backtest.window import Window
from local_agents.config import Frozen
from local_agents.desk.decision import Outcome
from local_agents.errors import BadInputError
from local_agents.market.bar_status import session_bars
from local_agents.market.bar_times import days_of, opens_of
from local_agents.market.calendar.intervals import DAILY, Interval
from local_agents.market.symbols import normalise_ticker
from local_agents.market.view import Market
from local_agents.risk.portfolio import PortfolioLimits
from local_agents.settings import Settings
from local_agents.strategies import desk as replay
from local_agents.strategies.assessment import BacktestResult, Played
from local_agents.strategies.journal import Entry, read_journal
from local_agents.tracking.manifest import Journal, digest


class LateEntry(Frozen):
    """Recorded after the open at which it fills, when its outcome could already be known."""

    ticker: str
    as_of: dt.datetime
    fills_at: dt.datetime
    recorded_at: dt.datetime


@dataclass(frozen=True)
class JournalResult:
    """`backtest` is None while every entry is pending. The `late` entries are among the `scored`."""

    scored: int
    pending: int
    late: list[LateEntry]
    backtest: BacktestResult | None


@dataclass(frozen=True)
class _Due:
    entry: Entry
    day: dt.date
    fills_at: dt.datetime


def backtest_journal(
    workspace: Workspace,
    settings: Settings,
    path: Path,
    tickers: Sequence[str] = (),
    first: dt.date | None = None,
    last: dt.date | None = None,
    interval: Interval = DAILY,
) -> JournalResult:
    """With `tickers`, only their entries. The window runs from the first fill to the last stored day."""
    entries = _select(read_journal(path), path, tickers, interval)
    market = workspace.store.load(sorted({entry.ticker for entry in entries}), interval)
    priced = [each for ticker in market.tickers for each in _place(market, ticker, entries)]
    pending = len(entries) - len(priced)
    if not priced:
        return JournalResult(0, pending, [], None)
    due = [each for each in priced if (first or dt.date.min) <= each.day <= (last or dt.date.max)]
    if not due:
        days = sorted(each.day for each in priced)
        raise BadInputError(f"The entries of {path} fill from {days[0]} to {days[-1]}. Move --from and --to.")

    market = workspace.store.load(sorted({each.entry.ticker for each in due}), interval)
    stored_to = max(days_of(market, market.bars(ticker).index[-1:])[0] for ticker in market.tickers)
    window = Window(first=min(each.day for each in due), last=last or stored_to.date())
    simulation = _replay(market, due, window, settings)

    counts = Counter(each.entry.outcome for each in due)
    outcomes = {outcome: counts[outcome] for outcome in Outcome}
    late = [
        LateEntry(fills_at=each.fills_at, **each.entry.model_dump(include={"ticker", "as_of", "recorded_at"}))
        for each in due
        if each.entry.recorded_at > each.fills_at
    ]
    flags = flag_outcomes(outcomes)
    if late:
        flags.append(
            f"{len(late)} of the {len(due)} scored entries were recorded after the open at which they fill, "
            "so they are no forward test."
        )
    played = Played("journal", simulation, outcomes, flags=flags)
    backtest = conclude(workspace, settings, market, window, played, _task(path, due))
    return JournalResult(len(due), pending, late, backtest)


def journal_task(market: Market, path: Path, window: Window) -> Journal:
    return _task(path, _due_in(market, path, window))


def replay_journal(market: Market, path: Path, window: Window, settings: Settings) -> Simulation:
    return _replay(market, _due_in(market, path, window), window, settings)


def _task(path: Path, due: Sequence[_Due]) -> Journal:
    return Journal(path=path, entries=digest([each.entry for each in due]))


def _due_in(market: Market, path: Path, window: Window) -> list[_Due]:
    entries = _select(read_journal(path), path, market.tickers, market.interval)
    placed = (each for ticker in market.tickers for each in _place(market, ticker, entries))
    return [each for each in placed if window.first <= each.day <= window.last]


def _replay(market: Market, due: Sequence[_Due], window: Window, settings: Settings) -> Simulation:
    """Each entry carries its own allowance, so an equal share is not worked out again."""
    targets = [_target(market, each) for each in due if each.entry.order or each.entry.closes]
    return replay.replay_targets(market, window, targets, settings, PortfolioLimits.of(settings.limits, 1))


def _select(entries: Sequence[Entry], path: Path, tickers: Sequence[str], interval: Interval) -> list[Entry]:
    held = sorted({(entry.ticker, entry.interval) for entry in entries})
    wanted = set(map(normalise_ticker, tickers)) or {ticker for ticker, each in held if each == interval}
    missing = sorted(ticker for ticker in wanted if (ticker, interval) not in held)
    if missing or not wanted:
        listed = ", ".join(f"{ticker} ({each})" for ticker, each in held[:20])
        raise BadInputError(
            f"{path} has no entry for {', '.join(missing) or 'any ticker'} on {interval} bars. It holds "
            f"{listed}. Name those, with their --interval."
        )
    return [entry for entry in entries if entry.ticker in wanted and entry.interval == interval]


def _place(market: Market, ticker: str, entries: Sequence[Entry]) -> list[_Due]:
    """A decision taken during a session has seen more than that session's open, so it fills at the next."""
    starts = session_bars(market, ticker).index
    opens, days = opens_of(market, ticker, starts), days_of(market, starts).date
    return [
        _Due(entry, days[bar], opens[bar].to_pydatetime())
        for entry in entries
        if entry.ticker == ticker and (bar := opens.searchsorted(entry.as_of)) < len(opens)
    ]


def _target(market: Market, due: _Due) -> Target:
    entry, bars = due.entry, market.bars(due.entry.ticker)
    # Prices that were imported again after a split may be restated with no word of the split.
    restated = bars.loc[bars["known_at"] == entry.closed_at, "close"]
    if restated.empty:
        raise BadInputError(
            f"The journal's entry for {entry.ticker} saw a close at {entry.closed_at}, which is no longer "
            "stored. Import that ticker's prices again, with that day."
        )
    target = target_of(entry, entry.allowance, entry.close / float(restated.iloc[0]))
    return (
        target.model_copy(update={"date": due.day - dt.timedelta(days=1)})
        if market.interval.daily
        else target
    )
