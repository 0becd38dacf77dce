"""What the desk decided, read back from its records and its journal."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import pandas as pd

from local_agents.ask.mcp.decision_files import DecisionFiles
from local_agents.ask.mcp.results import Action, DeskDecision, DeskDecisions
from local_agents.desk.decision import Decision, Outcome
from local_agents.desk.records import read_record
from local_agents.errors import BadInputError
from local_agents.evidence.texts.quotes import plain
from local_agents.market.calendar.exchanges import local_day
from local_agents.risk.order import Side
from local_agents.risk.sizing import SizedOrder
from local_agents.strategies.journal import Entry, read_journal

_LISTED = 5
_ACTIONS: dict[Side, Action] = {Side.LONG: "buy", Side.FLAT: "sell", Side.SHORT: "short"}

_Found = dict[tuple[dt.datetime, str], DeskDecision]


def desk_decisions(
    files: DecisionFiles,
    ticker: str | None,
    start: dt.date | None,
    end: dt.date | None,
    at: pd.Timestamp | None,
) -> DeskDecisions:
    """Where an instant was decided twice, the journal's decision stands, or else the newest record's.

    Of the backtests only the newest that covers the period is read, since each has its own settings.
    """

    def known(found: _Found) -> _Found:
        return {key: each for key, each in found.items() if at is None or key[0] <= at}

    def inside(found: _Found) -> _Found:
        first, last = start or dt.date.min, end or dt.date.max
        return {key: each for key, each in known(found).items() if first <= each.date <= last}

    records = list(_records(files.decided, ticker, "decide"))
    decided = {key: each for record in reversed(records) for key, each in record.items()}
    for entry in read_journal(files.journal) if files.journal.exists() else ():
        if ticker in (None, entry.ticker):
            decided[entry.as_of, entry.ticker] = _with_its_record(entry, records)
    backtested = next(filter(None, map(inside, _records(files.backtested, ticker, "backtest"))), {})
    found = backtested | inside(decided)
    if not found:
        days = sorted(each.date for each in known(decided).values())
        period = f" for {start}" + f" to {end}" * (start != end) if start and end else ""
        period = period or (f" up to {local_day(ticker or '', at)}" if at else "")
        cure = f"The latest is of {days[-1]}" if days else "`local-agents decide TICKER` makes one"
        raise BadInputError(
            f"No decision of the desk{f' on {ticker}' * bool(ticker)} is stored{period}. {cure}."
        )
    counts: dict[str, Counter[Action]] = defaultdict(Counter)
    listed = []
    for each in (found[key] for key in sorted(found, reverse=True)):
        if counts[each.ticker].total() < _LISTED or not counts[each.ticker][each.action]:
            listed.append(each)
        counts[each.ticker][each.action] += 1
    as_of = listed[0].date if at is None else local_day(ticker or "", at)
    return DeskDecisions(
        as_of=as_of, counts={name: dict(own) for name, own in counts.items()}, decisions=tuple(listed)
    )


def _records(folder: Path, ticker: str | None, source: Literal["decide", "backtest"]) -> Iterator[_Found]:
    """Newest first. A record holds every prompt, so only those that name the ticker are parsed."""
    for path in sorted(folder.glob("*.json"), key=lambda each: (each.stat().st_mtime, each), reverse=True):
        if ticker is None or f'"{ticker}"'.encode() in path.read_bytes():
            record = read_record(path)
            sized = {each.ticker: each for each in record.sizing}
            own = (each for each in record.decisions if ticker in (None, each.ticker))
            yield {(each.as_of, each.ticker): _told(each, source, sized.get(each.ticker)) for each in own}


def _with_its_record(entry: Entry, records: list[_Found]) -> DeskDecision:
    """The journal keeps no reasons. They are in the first record of that instant that decided the same."""
    noted, key = _told(entry, "journal", None), (entry.as_of, entry.ticker)
    same = (record[key] for record in reversed(records) if key in record)
    return next((each for each in same if (each.outcome, each.stop) == (noted.outcome, noted.stop)), noted)


def _told(
    decision: Decision | Entry, source: Literal["decide", "journal", "backtest"], sized: SizedOrder | None
) -> DeskDecision:
    order = decision.order
    reason, lean = (decision.reason, decision.lean) if isinstance(decision, Decision) else ("", None)
    return DeskDecision(
        ticker=decision.ticker,
        date=decision.date,
        source=source,
        action=_action(decision, sized),
        outcome=decision.outcome,
        reason=plain(reason),
        lean=lean,
        size_percent=100 * order.size if order and order.size else None,
        stop=order.stop if order else None,
        target=order.target if order else None,
        shares_to_trade=sized.shares_to_trade if sized else None,
        sizing_note=" ".join([*(cut.why for cut in sized.cuts), sized.note or ""]).strip() if sized else "",
    )


def _action(decision: Decision | Entry, sized: SizedOrder | None) -> Action:
    """What was traded counts before the verdict, since a limit or a ranked book may overrule that."""
    if decision.outcome is Outcome.FAILED:
        return "failed"
    if sized and sized.shares_to_trade:
        return "buy" if sized.shares_to_trade > 0 else "short" if sized.weight_after < 0 else "sell"
    if decision.order:
        return _ACTIONS[decision.order.side]
    return "sell" if decision.closes is Side.LONG and not sized else "hold"
