"""Works out a study from what the user asked for, and refuses bad input before any model time is spent."""

import logging
import math
from bisect import bisect_left
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from time import monotonic

import pandas as pd

from local_agents.backtest.benchmark import load_benchmark
from local_agents.backtest.span import last_stored_day, load_market, warn_of_missing_prices
from local_agents.backtest.verdict import MIN_DAYS
from local_agents.backtest.window import Window, sessions
from local_agents.config import Table, flattened, merged, validated, with_values
from local_agents.desk.roster import Roster
from local_agents.errors import BadInputError
from local_agents.ingest.importer import import_folder
from local_agents.ingest.readers.universe import read_universe
from local_agents.ingest.summary import report_import, require_whole
from local_agents.ingest.tabular.options import NO_OPTIONS, ReadOptions
from local_agents.llm.model_files.profiles import choose_profile
from local_agents.market.bar_times import days_of
from local_agents.market.calendar.intervals import DAILY, Interval
from local_agents.market.kinds import Kind
from local_agents.market.simulated.market import simulate
from local_agents.market.store.market_store import MarketStore
from local_agents.market.symbols import is_simulated, normalise_ticker
from local_agents.market.view import LOOKBACK_BARS, Market
from local_agents.settings import Settings
from local_agents.strategies.baselines import BUY_AND_HOLD
from local_agents.strategies.named import NamedStrategy
from local_agents.tune.definition import (
    Params,
    Split,
    StudyDefinition,
    built_in_study,
    read_definition,
    split_sessions,
)

_log = logging.getLogger(__name__)
_LONGEST_WINDOW = 7500  # sessions
_CHOOSE_A_MODEL = ("routing.", "coordinator.escalate")


@dataclass(frozen=True)
class StudyRequest:
    """`changes` overrides the definition's own keys. A setting in `pinned` also leaves the search.

    `reading` is for the files in `data`, and `budget` is in seconds. `config` was read from `config_file`.
    """

    definition: Path | None = None
    data: Path | None = None
    reading: ReadOptions = NO_OPTIONS
    interval: Interval = DAILY
    budget: float | None = None
    changes: Table = field(default_factory=dict)
    config: Table = field(default_factory=dict)
    pinned: Table = field(default_factory=dict)
    learn_coordinator: bool = False
    benchmark: str | None = None
    config_file: Path | None = None


@dataclass(frozen=True)
class StudyPlan:
    """A walk forward has a split for each fold, and any other study has one. `budget` runs from `started`."""

    name: str
    definition: StudyDefinition
    settings: Settings
    market: Market
    splits: list[Split]
    budget: float | None = None
    learn_coordinator: bool = False
    started: float = field(default_factory=monotonic)
    benchmark: Market | None = None
    request: StudyRequest = field(default_factory=StudyRequest)

    @property
    def split(self) -> Split:
        """The first search, and all of the holdout."""
        return Split(search=self.splits[0].search, holdout=self.holdout)

    @property
    def holdout(self) -> Window:
        return Window(first=self.splits[0].holdout.first, last=self.splits[-1].holdout.last)

    def candidates(self, key: str) -> list[Settings]:
        return self.definition.candidates(key, self.settings)

    def allows(self, params: Params) -> bool:
        """Values that are each valid can clash, as when every analyst has a weight of 0."""
        try:
            with_values(self.settings, params)
        except BadInputError:
            return False
        return True


def plan_study(store: MarketStore, request: StudyRequest) -> StudyPlan:
    started, asked = monotonic(), merged(request.config, request.pinned)
    path, idle = (request.definition, ()) if request.definition else _default_study(asked)
    written, pinned = read_definition(path), flattened(request.pinned)
    space = {key: each for key, each in written.space.items() if not (key in pinned or key.startswith(idle))}
    # Naming the tickers in one way overrides the file's naming them in the other.
    unnamed = {"tickers": (), "universe": None} if {"tickers", "universe"} & request.changes.keys() else {}
    definition = validated(
        StudyDefinition, written.model_dump(by_alias=True) | unnamed | request.changes | {"space": space}
    )
    settings = validated(Settings, merged(definition.settings, asked), str(path))
    market = _load_market(store, definition, request)
    for key in definition.space:
        for candidate in definition.candidates(key, settings):
            Roster(candidate)
    window = _window(market, definition, settings)
    warn_of_missing_prices(market, window)
    market.require_explained(window.first, window.last, lookback=LOOKBACK_BARS)
    splits = _split(sessions(market, window), market, definition, settings)
    for split in splits:  # every ticker needs prices on both sides, and costs may need their volumes
        for part in (split.search, split.holdout):
            sessions(market, part)
            if settings.costs.need_volume:
                NamedStrategy(strategy=BUY_AND_HOLD).backtest(market, part, settings)
    terms = request.budget, request.learn_coordinator, started
    plan = StudyPlan(path.stem, definition, settings, market, splits, *terms, request=request)
    if plan.learn_coordinator:
        _require_slots(plan)
    if request.benchmark is None:
        return plan
    return replace(plan, benchmark=load_benchmark(store, request.benchmark, market, plan.holdout))


def sessions_for_holdout(plan: StudyPlan, days: int) -> int | None:
    """The shortest window, of at least the plan's own length, that leaves so many `days` to the holdout.

    None if that would take decades.
    """
    own = len(sessions(plan.market, Window(first=plan.split.search.first, last=plan.holdout.last)))

    def holdout_of(length: int) -> int:
        every_day = pd.date_range("1970-01-01", periods=length, unit="s")
        splits = _split(every_day, plan.market, plan.definition, plan.settings)
        return (splits[-1].holdout.last - splits[0].holdout.first).days + 1

    length = own + bisect_left(range(own, _LONGEST_WINDOW), days, key=holdout_of)
    return length if length < _LONGEST_WINDOW else None


def _split(
    days: pd.DatetimeIndex, market: Market, definition: StudyDefinition, settings: Settings
) -> list[Split]:
    horizon = max(each.trader.horizon for each in definition.candidates("trader.horizon", settings))
    gap = math.ceil(horizon * market.days_per_year / market.periods_per_year)
    parts = definition.folds if definition.walk_forward else 1
    return split_sessions(days, definition.holdout, gap, parts, holdout_days(market, definition, settings))


def _require_slots(plan: StudyPlan) -> None:
    books = (each.portfolio for key in ("method", "screen") for each in plan.candidates(f"portfolio.{key}"))
    if any(each.is_ranked or each.is_screened for each in books):
        raise BadInputError(
            "--coordinator learned weighs each decision by itself, which a ranked or screened book does not "
            "allow. Leave it out, or give --set portfolio.method=slots --set portfolio.screen=none."
        )


def _default_study(asked: Table) -> tuple[Path, tuple[str, ...]]:
    """Its file, and the starts of the keys that it need not search."""
    profile = choose_profile(validated(Settings, asked).models)
    # Not for one model on the engine: the space names a study's folder, and stored studies must resume.
    one_served = len(profile.models) == 1 and not profile.on_engine
    return built_in_study(gpu=profile.gpu), _CHOOSE_A_MODEL if one_served else ()


def _load_market(store: MarketStore, definition: StudyDefinition, request: StudyRequest) -> Market:
    """The named tickers or universe; else all with prices in the data folder; else the simulated market."""
    tickers = [normalise_ticker(ticker) for ticker in definition.tickers]
    reading = replace(request.reading, columns={})
    universe = read_universe(definition.universe, reading) if definition.universe else None
    if request.data is not None:
        imported = import_folder(store, request.data, request.reading)
        report_import(imported)
        require_whole(imported)
        _log.info(f"Imported {len(imported.files)} files from {request.data}")
        priced = (file.series for file in imported.files if file.kind is Kind.PRICES)
        if not universe:
            tickers = tickers or sorted({each.ticker for series in priced for each in series})
        if not (tickers or universe):
            raise BadInputError(
                f"{request.data} holds no prices. Add prices/TICKER.csv, or name stored tickers."
            )
    if all(map(is_simulated, universe.tickers if universe else tickers)):
        if store.simulation() is None:
            store.replace_simulation(simulate(definition.simulated.signal, 0, definition.simulated.tickers))
        _log.info("The market is simulated (signal {}, seed {})".format(*store.simulation() or ()))
    if not universe:
        return store.load(tickers or store.tickers(simulated=True), request.interval)
    return load_market(store, tickers, universe, request.interval, definition.first, definition.last)


def holdout_days(market: Market, definition: StudyDefinition, settings: Settings) -> int:
    """Those that `holdout_decisions` asks for, and no fewer than a verdict needs."""
    decisions = definition.holdout_decisions
    return decisions and max(_days_for(decisions, market, settings), MIN_DAYS)


def _days_for(decisions: int, market: Market, settings: Settings) -> int:
    days_apart = settings.schedule.every * market.days_per_year / market.periods_per_year
    return math.ceil(decisions * days_apart / len(market.tickers))


def _window(market: Market, definition: StudyDefinition, settings: Settings) -> Window:
    last = definition.last or max(last_stored_day(market), definition.first or date.min)
    if definition.first is not None:
        return Window(first=definition.first, last=last)
    for_decisions = _days_for(definition.min_decisions, market, settings)
    earliest = min(days_of(market, market.bars(ticker).index[:1])[0].date() for ticker in market.tickers)
    stored = sessions(market, Window(first=min(earliest, last), last=last))
    return Window(first=stored[-max(definition.sessions, for_decisions) :][0].date(), last=last)
