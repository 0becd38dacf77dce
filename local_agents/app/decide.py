"""One decision for each ticker at one instant, sized for a portfolio."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from local_agents.app.workspace import Workspace
from local_agents.backtest.provenance import provenance_at
from local_agents.backtest.window import Window
from local_agents.desk.decision import Decision, Step, count_outcomes, count_tokens
from local_agents.desk.desk import Mode
from local_agents.desk.records import Record, store_record
from local_agents.errors import BadInputError
from local_agents.evidence.price_history import STALE_AFTER
from local_agents.llm.model import Usage
from local_agents.llm.pool import ModelPool
from local_agents.market.calendar.exchanges import local_day
from local_agents.market.calendar.intervals import DAILY, Interval
from local_agents.market.symbols import normalise_ticker
from local_agents.market.view import LOOKBACK_BARS, Market, MarketView
from local_agents.risk.sizing import Portfolio, SizedOrder, size_orders
from local_agents.settings import Settings
from local_agents.strategies.preflight import warn_of_unmasked
from local_agents.tracking.decision_spans import decision_span
from local_agents.tracking.manifest import Decide, RunManifest, digest
from local_agents.tracking.runs import numbers_in, run_name, run_params
from local_agents.tracking.store import Entry, Experiment
from local_agents.tracking.traces import write_traces
from local_agents.tracking.views import DECISIONS


@dataclass(frozen=True)
class DecideResult:
    decisions: list[Decision]
    orders: list[SizedOrder]
    record: Path
    usage: Usage
    notice: str | None
    run_id: str


def run_decide(
    workspace: Workspace,
    settings: Settings,
    tickers: Sequence[str],
    as_of: str | None = None,
    *,
    interval: Interval = DAILY,
    portfolio: Portfolio | None = None,
    on_step: Callable[[Usage, str, Step], None] = lambda *_: None,
) -> DecideResult:
    store, asked = workspace.store, list(dict.fromkeys(map(normalise_ticker, tickers)))
    held = list(portfolio.positions) if portfolio else []
    market = store.load(list(dict.fromkeys(asked + held)), interval)
    views = [_view(market, name, None if as_of is None else store.instant(name, as_of)) for name in asked]
    if as_of is None:
        _require_current(market)
    for view in views:
        today = local_day(view.ticker, view.at)
        view.require_explained(today, today, lookback=LOOKBACK_BARS)
    for ticker in held:  # before model time is spent on orders that could not be sized
        _view(market, ticker, max(view.at for view in views))
    with closing(ModelPool(workspace, settings.models)) as panel:
        warn_of_unmasked(market, settings)
        decisions = panel.deliberate(
            views, settings, timed=True, on_step=lambda ticker, step: on_step(panel.usage, ticker, step)
        )
    orders = size_orders(market, decisions, portfolio, settings)
    settings = panel.pin(settings)
    record = Record(
        settings=settings.model_dump(mode="json"),
        weights=panel.hashes,
        interval=interval,
        decisions=tuple(decisions),
        sizing=tuple(orders),
    )
    path = store_record(workspace.decisions, str(decisions[0].date), record)
    task = Decide(instants={view.ticker: view.at for view in views}, portfolio=portfolio)
    source = provenance_at(market, max(view.at for view in views), panel.hashes)
    window = Window(first=min(each.date for each in decisions), last=max(each.date for each in decisions))
    manifest = RunManifest.of(workspace, task, window, settings, source, decide_figures(decisions, orders))
    run_id = _log_run(workspace, manifest, decisions, panel.usage)
    return DecideResult(decisions, orders, path, panel.usage, panel.notice, run_id)


def decide_figures(decisions: Sequence[Decision], orders: Sequence[SizedOrder]) -> dict[str, object]:
    """What a repeat must give again. `steps` is a hash of every prompt and answer."""
    return {
        each.ticker: each.model_dump(include={"outcome", "order", "closes", "lean", "nominal_tokens"})
        | {"weight_after": order.weight_after, "steps": digest(each.steps)[:12]}
        for each, order in zip(decisions, orders, strict=True)
    }


def _log_run(workspace: Workspace, manifest: RunManifest, decisions: Sequence[Decision], usage: Usage) -> str:
    source, window, settings = manifest.provenance, manifest.window, manifest.settings
    tokens = count_tokens(decisions)
    entry = Entry(
        params=run_params(Mode.DESK, source, window, settings),
        metrics=numbers_in({"outcomes": count_outcomes(decisions), "nominal_tokens": tokens, "usage": usage}),
        datasets=[source.dataset(window, "decide")],
        manifest=manifest.text,
    )
    tags = {"kind": "decide", "outcomes": ", ".join(f"{each.ticker} {each.outcome}" for each in decisions)}
    tags |= {"cluster": workspace.cluster} if workspace.cluster else {}
    experiment = Experiment(workspace.mlruns, DECISIONS)
    with experiment.new_run(run_name("decide", source, window, settings, manifest.inputs), tags) as run_id:
        experiment.log(run_id, entry)
        write_traces(experiment, [*map(decision_span, decisions)], run_id)
    return run_id


def _require_current(market: Market) -> None:
    """With no date given, today is the newest bar of any ticker that is decided on or held."""
    ends = {ticker: market.bars(ticker)["known_at"].iloc[-1] for ticker in market.tickers}
    newest = max(ends, key=lambda ticker: ends[ticker])
    if stale := [ticker for ticker, end in ends.items() if end < ends[newest] - STALE_AFTER]:
        last = market.bars(stale[0]).index[-1].date()
        raise BadInputError(
            f"{stale[0]} has no price in the {STALE_AFTER.days} days up to {ends[newest]:%Y-%m-%d %H:%M} "
            f"UTC, the last bar of {newest}: its prices are stale, and end on {last}. Import or fetch later "
            f"ones, leave {', '.join(stale)} out, or give --as-of {min(ends.values()).date()}."
        )


def _view(market: Market, ticker: str, at: pd.Timestamp | None) -> MarketView:
    closes = market.bars(ticker)["known_at"]
    if at is None:
        at = closes.iloc[-1]
    if not closes.between(at - STALE_AFTER, at).any():
        raise BadInputError(
            f"{ticker} has no price in the {STALE_AFTER.days} days up to {at:%Y-%m-%d %H:%M} UTC (stored: "
            f"{closes.index[0].date()} to {closes.index[-1].date()}). Change --as-of, or import prices."
        )
    return market.view(ticker, at)
