"""`backtest --journal`: the journal's entries whose prices have come, run, judged and recorded."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from local_agents.app.backtest import conclude
from local_agents.app.workspace import Workspace
from local_agents.backtest.flags import flag_outcomes
from local_agents.backtest.run import backtest
from local_agents.backtest.window import Window
from local_agents.errors import BadInputError
from local_agents.market.bar_times import days_of
from local_agents.market.calendar.intervals import DAILY, Interval
from local_agents.settings import Settings
from local_agents.strategies.assessment import RecordedBacktest
from local_agents.strategies.forward_test import ForwardTest, JournalFile, LateEntry, select_entries
from local_agents.strategies.journal import read_journal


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
    first: dt.date | None = None,
    last: dt.date | None = None,
    interval: Interval = DAILY,
) -> JournalResult:
    """With `tickers`, only their entries. The window runs from the first fill to the last stored day."""
    entries = select_entries(read_journal(path), path, tickers, interval)
    strategy = ForwardTest(entries, settings.limits)
    priced = strategy.due(workspace.store.load(sorted({entry.ticker for entry in entries}), interval))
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
    recorded = conclude(workspace, settings, JournalFile.of(path, due), market, run, flags)
    return JournalResult(len(due), pending, late, recorded)
