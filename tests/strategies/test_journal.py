import datetime as dt
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pandas as pd
import pytest

from local_agents.app.backtest import backtest_journal
from local_agents.app.workspace import Workspace
from local_agents.desk.decision import Outcome
from local_agents.errors import BadInputError
from local_agents.market.calendar.exchanges import NEW_YORK
from local_agents.risk.order import Order, Side
from local_agents.settings import Settings
from local_agents.strategies.journal import read_journal, record

FREE = Settings(costs={"fee_bps": 0, "slippage_bps": 0})


def store(workspace, closes, **columns):
    """Bars from Monday 2024-01-08, which open at 14:30 UTC and close at 21:00."""
    dates = pd.bdate_range("2024-01-08", periods=len(closes), name="date")
    prices = {"open": closes, "high": closes, "low": closes, "close": closes} | columns
    with workspace.store.writing() as tables:
        tables.put_bars("A", pd.DataFrame(prices, index=dates, dtype=float).join(NEW_YORK.closes(dates)))


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path.parent}/journals/mlflow.db")  # made once
    workspace = Workspace(tmp_path, tmp_path)
    store(workspace, [100, 100])
    return workspace


def decided(at, outcome=Outcome.TRADE, **terms):
    as_of = dt.datetime.fromisoformat(f"2024-01-{at}Z")
    order = Order(side=Side.LONG, size=0.5, **terms) if outcome is Outcome.TRADE else None
    return SimpleNamespace(
        ticker="A", as_of=as_of, date=as_of.date(), outcome=outcome, order=order, closes=None
    )


def score(workspace, **options):
    return backtest_journal(workspace, FREE, workspace.journal, **options)


def fills(result):
    return [(fill.date.day, fill.price) for fill in result.backtest.run.simulation.fills]


def test_the_first_decision_for_an_instant_stands_unless_it_failed(workspace):
    started = dt.datetime.now(dt.UTC)
    outcomes = (Outcome.FAILED, Outcome.HOLD, Outcome.TRADE)
    added = [
        record(workspace.journal, workspace.store, [decided("09 21:00", outcome)], FREE.limits).added
        for outcome in outcomes
    ]
    [entry] = read_journal(workspace.journal)
    assert (added, entry.outcome) == ([("A",), ("A",), ()], Outcome.HOLD)
    assert started <= entry.recorded_at <= dt.datetime.now(dt.UTC)


def test_writers_at_once_lose_nothing(workspace):
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda n: record(
                    workspace.journal, workspace.store, [decided(f"09 22:0{n // 2}")], FREE.limits
                ),
                range(8),
            )
        )
    assert len(read_journal(workspace.journal)) == 4


def test_a_write_that_is_cut_off_leaves_the_journal_as_it_was(workspace, monkeypatch):
    record(workspace.journal, workspace.store, [decided("08 21:00")], FREE.limits)
    before = workspace.journal.read_bytes()

    def killed(path, text, **_):
        path.write_bytes(text[:20].encode())
        raise KeyboardInterrupt

    monkeypatch.setattr("pathlib.Path.write_text", killed)
    with pytest.raises(KeyboardInterrupt):
        record(workspace.journal, workspace.store, [decided("09 21:00")], FREE.limits)
    assert workspace.journal.read_bytes() == before


def test_an_entry_is_pending_until_its_price_comes(workspace):
    record(workspace.journal, workspace.store, [decided("09 21:00")], FREE.limits)
    waiting = score(workspace)
    assert (waiting.scored, waiting.pending, waiting.backtest) == (0, 1, None)
    store(workspace, [100, 100, 110, 121])
    record(workspace.journal, workspace.store, [decided("11 21:00")], FREE.limits)
    result = score(workspace)
    assert (result.scored, result.pending, fills(result)) == (1, 1, [(10, 110)])
    assert result.backtest.run.simulation.metrics.cr == pytest.approx(5)


def test_a_decision_during_a_session_fills_at_the_next_open(workspace):
    store(workspace, [100, 100, 110, 121])
    record(workspace.journal, workspace.store, [decided("10 15:00")], FREE.limits)
    assert fills(score(workspace)) == [(11, 121)]


@pytest.mark.parametrize(("recorded", "late"), [("14:29", 0), ("14:31", 1)])
def test_an_entry_recorded_after_its_open_is_no_forward_test(workspace, recorded, late):
    record(workspace.journal, workspace.store, [decided("08 21:00")], FREE.limits)
    [entry] = read_journal(workspace.journal)
    when = dt.datetime.fromisoformat(f"2024-01-09 {recorded}Z")
    workspace.journal.write_text(entry.model_copy(update={"recorded_at": when}).model_dump_json())
    result = score(workspace)
    assert len(result.late) == sum("no forward test" in flag for flag in result.backtest.flags) == late


@pytest.mark.parametrize("marked", [{"split": [1, 1, 1, 4]}, {}])
def test_a_later_split_moves_the_stop_with_the_prices(workspace, marked):
    record(workspace.journal, workspace.store, [decided("09 21:00", stop=90)], FREE.limits)
    store(workspace, [25, 25, 25, 24], low=[25, 25, 25, 20], **marked)
    assert fills(score(workspace)) == [(10, 25), (11, 22.5)]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format_version":1', '"format_version":2', "line 1: it has format 2"),
        ("}\n", "\n", "line 1 is not a journal entry"),
        ('"trade"', '"buy"', "line 1: outcome cannot be 'buy'"),
    ],
)
def test_a_damaged_journal_is_named_and_never_overwritten(workspace, old, new, cause):
    record(workspace.journal, workspace.store, [decided("08 21:00")], FREE.limits)
    workspace.journal.write_text(damaged := workspace.journal.read_text().replace(old, new))
    with pytest.raises(BadInputError, match=cause):
        record(workspace.journal, workspace.store, [decided("09 21:00")], FREE.limits)
    assert workspace.journal.read_text() == damaged


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tickers": ["b"]}, r"no entry for B on 1d bars. It holds A \(1d\)"),
        ({"first": dt.date(2025, 1, 1)}, "fill from 2024-01-09 to 2024-01-09"),
    ],
)
def test_a_choice_that_leaves_no_entry_is_refused(workspace, options, cause):
    record(workspace.journal, workspace.store, [decided("08 21:00")], FREE.limits)
    with pytest.raises(BadInputError, match=cause):
        score(workspace, **options)
