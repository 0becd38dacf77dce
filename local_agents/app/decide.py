"""One decision for each ticker at one instant, sized for a portfolio."""

import logging
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from local_agents.app.workspace import Workspace
from local_agents.backtest.listings import listings_of
from local_agents.backtest.provenance import Provenance
from local_agents.backtest.run import WallTime
from local_agents.backtest.simulator.prices import daily_returns
from local_agents.backtest.span import last_days, load_market
from local_agents.backtest.window import Window
from local_agents.desk.decision import Decision, Outcome, Step
from local_agents.desk.desk import Mode
from local_agents.desk.records import Record, store_record
from local_agents.desk.runner import DeskRunner
from local_agents.desk.settings import DeskSettings
from local_agents.errors import BadInputError
from local_agents.evidence.price_history import STALE_AFTER
from local_agents.llm.model import Usage
from local_agents.market.calendar.exchanges import local_day
from local_agents.market.calendar.intervals import DAILY, Interval
from local_agents.market.store.market_store import MarketStore
from local_agents.market.symbols import normalise_ticker
from local_agents.market.universe import Universe
from local_agents.market.view import LOOKBACK_BARS, Market, MarketView
from local_agents.risk.allocation import Place
from local_agents.risk.order import Side
from local_agents.risk.sizing import Portfolio, SizedOrder, size_orders
from local_agents.settings import Settings
from local_agents.storage import digest
from local_agents.strategies.preflight import warn_of_unmasked
from local_agents.strategies.ranked import places_today
from local_agents.strategies.screen import screened
from local_agents.tracking.manifest import DecideTask, RunManifest
from local_agents.tracking.runs import record_decisions

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DecideResult:
    decisions: list[Decision]
    orders: list[SizedOrder]
    record: Path
    usage: Usage
    notice: str | None
    run_id: str
    book: dict[str, Place] | None = None


def run_decide(
    workspace: Workspace,
    settings: Settings,
    tickers: Sequence[str],
    as_of: str | None = None,
    *,
    interval: Interval = DAILY,
    portfolio: Portfolio | None = None,
    universe: Universe | None = None,
    on_step: Callable[[Usage, str, Step], None] = lambda *_: None,
) -> DecideResult:
    store, asked = workspace.store, list(dict.fromkeys(map(normalise_ticker, tickers)))
    held = list(portfolio.positions) if portfolio else []
    if universe:
        asked = _members(store, universe, asked, as_of, interval)
    if settings.portfolio.is_ranked and (unranked := [each for each in held if each not in asked]):
        _log.warning(f"Held but not ranked, and so left as they are: {', '.join(unranked)}.")
    market = store.load(list(dict.fromkeys(asked + held)), interval)
    views = [_view(market, name, None if as_of is None else store.instant(name, as_of)) for name in asked]
    if as_of is None:
        _require_current(market)
    for view in views:
        today = local_day(view.ticker, view.at)
        view.require_explained(today, today, lookback=LOOKBACK_BARS)
    for ticker in held:  # before model time is spent on orders that could not be sized
        _view(market, ticker, max(view.at for view in views))
    started = datetime.now(UTC)
    with closing(DeskRunner(pool := workspace.open_models(settings.models))) as desk:
        warn_of_unmasked(market, settings)
        decisions = decide_now(desk, views, settings, lambda ticker, step: on_step(pool.usage, ticker, step))
    wall_time = WallTime.since(started)
    orders = size_decisions(market, decisions, portfolio, settings)
    book = places_today(market, decisions, settings, portfolio.positions if portfolio else {})
    settings = settings.with_models(pool.settings)
    record = Record.of(settings, pool.digests, interval, decisions, orders)
    path = store_record(workspace.decisions, str(decisions[0].date), record)

    task = DecideTask(instants={view.ticker: view.at for view in views}, portfolio=portfolio)
    source = Provenance.at(market, max(view.at for view in views), pool.digests)
    window = Window(first=min(each.date for each in decisions), last=max(each.date for each in decisions))
    manifest = RunManifest.of(
        workspace.home, task, window, settings, source, decide_figures(decisions, orders)
    )
    run_id = record_decisions(
        workspace.mlruns, manifest, decisions, orders, pool.usage, workspace.cluster, wall_time
    )
    return DecideResult(decisions, orders, path, pool.usage, pool.notice, run_id, book)


def decide_now(
    desk: DeskRunner,
    views: Sequence[MarketView],
    settings: Settings,
    on_step: Callable[[str, Step], None] | None = None,
) -> list[Decision]:
    def deliberate(chosen: Sequence[MarketView], own: DeskSettings, mode: Mode) -> list[Decision]:
        return desk.deliberate(chosen, own, mode, timed=True, on_step=on_step)

    return screened(deliberate, views, settings, at_once=True)


def size_decisions(
    market: Market, decisions: Sequence[Decision], portfolio: Portfolio | None, settings: Settings
) -> list[SizedOrder]:
    """`market` must hold the portfolio's tickers too. With no portfolio the account is all cash."""
    portfolio = portfolio or Portfolio(cash=settings.account.cash)
    tickers = sorted({*portfolio.positions, *(decision.ticker for decision in decisions)})
    at = pd.Timestamp(max(decision.as_of for decision in decisions))
    closes = {ticker: _last_close(market, ticker, at) for ticker in tickers}
    returns = daily_returns(market.until(at), tickers).to_numpy(float)
    book, limits = (
        places_today(market, decisions, settings, portfolio.positions),
        settings.for_its_book().limits,
    )
    return size_orders([*map(_against_a_short, decisions)], portfolio, closes, returns, limits, book)


def _against_a_short(decision: Decision) -> Decision:
    """A long-only desk says no word of shorts, yet a portfolio may hold one, which a verdict up closes."""
    proposed_long = decision.revisions and decision.revisions[0].order.side is Side.LONG
    refused = proposed_long and decision.outcome is not Outcome.FAILED
    return decision.model_copy(update={"closes": Side.SHORT}) if refused else decision


def decide_figures(decisions: Sequence[Decision], orders: Sequence[SizedOrder]) -> dict[str, object]:
    """What a repeat must give again. `steps` is a hash of every prompt and answer."""
    return {
        each.ticker: each.model_dump(include={"outcome", "order", "closes", "lean", "nominal_tokens"})
        | {"weight_after": order.weight_after, "steps": digest(each.steps)[:12]}
        for each, order in zip(decisions, orders, strict=True)
    }


def _members(
    store: MarketStore, universe: Universe, named: Sequence[str], as_of: str | None, interval: Interval
) -> list[str]:
    """Those of the day, which by default is that of the newest bar, less any that is not listed then."""
    if as_of is None:
        priced = {each.ticker for each in store.catalogue() if each.interval == interval}
        stored = store.load(
            [each for each in universe.tickers if each in priced] or universe.tickers, interval
        )
        day = max(last_days(stored).values()).date()
    else:
        day = local_day(universe.tickers[0], store.instant(universe.tickers[0], as_of))
    market = load_market(store, named, universe, interval, day, day)
    listed = [each for each in market.tickers if listings_of(market).is_quoted(each, day)]
    if listed and (unlisted := [each for each in market.tickers if each not in listed]):
        _log.warning(f"These members have no price around {day}, and are left out: {', '.join(unlisted)}.")
    return listed or list(market.tickers)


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


def _last_close(market: Market, ticker: str, at: pd.Timestamp) -> float:
    if ticker not in market.tickers or (bars := market.view(ticker, at).prices()).empty:
        raise BadInputError(
            f"The portfolio holds {ticker}, which has no price by {at:%Y-%m-%d}. Import its prices, "
            "or remove it from the file."
        )
    return float(bars["close"].iloc[-1])
