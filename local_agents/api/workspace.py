"""The commands as methods."""

from pathlib import Path

import pandas as pd

from local_agents.api import frames
from local_agents.api.arguments import (
    Columns,
    Day,
    File,
    Flag,
    MaybeText,
    MaybeTickers,
    MaybeWhole,
    Number,
    Overrides,
    Place,
    Ratio,
    Scores,
    Seconds,
    Source,
    Stamps,
    Text,
    Tickers,
    When,
    Whole,
    checked,
    day_of,
    file_of,
    list_of,
    path_of,
    text_of,
)
from local_agents.api.results import BacktestResult, DecideResult, SignalResult, TuneResult
from local_agents.app import workspace
from local_agents.app.backtest import backtest_named, backtest_scores, backtest_weights
from local_agents.app.decide import run_decide
from local_agents.app.signal import SignalRequest, run_signal
from local_agents.app.tune import run_study
from local_agents.config import merged, nested, validated
from local_agents.errors import BadInputError
from local_agents.ingest.importer import import_frame, import_path
from local_agents.ingest.readers.portfolio import read_portfolio
from local_agents.ingest.readers.universe import read_universe
from local_agents.ingest.summary import report_import, require_whole
from local_agents.ingest.tabular.options import NO_OPTIONS, ReadOptions
from local_agents.market.calendar.intervals import Interval
from local_agents.market.kinds import Kind, parse_kind
from local_agents.market.simulated.market import Signal, simulate
from local_agents.market.store.corrections import declare_splits, parse_split, remove
from local_agents.market.universe import Universe
from local_agents.settings import Settings, read_config
from local_agents.strategies.weights_file import Omitted
from local_agents.tune.plan import StudyRequest, plan_study


class Workspace:
    """A folder of data, cached model calls and runs, which the command line can use too.

    `home` defaults to LOCAL_AGENTS_HOME, else the current folder, and `models` to LOCAL_AGENTS_MODELS, else
    `models/` in `home`. Where a method takes `config` and `settings`, they are `--config` and `--set`.
    """

    _opener = None  # a subclass may open models in its own way

    @checked
    def __init__(self, home: Place = None, *, models: Place = None) -> None:
        self._folders = workspace.Workspace.from_environment(
            path_of(home), path_of(models), opener=self._opener
        )

    def __repr__(self) -> str:
        return f"Workspace({str(self._folders.home)!r}, models={str(self._folders.models)!r})"

    @checked
    def import_data(
        self,
        source: Source,
        *,
        kind: MaybeText = None,
        ticker: MaybeText = None,
        columns: Columns = None,
        tz: MaybeText = None,
        date_format: MaybeText = None,
        interval: MaybeText = None,
        encoding: MaybeText = None,
        currency: MaybeText = None,
        stamps: Stamps = None,
        replace: Flag = False,
    ) -> pd.DataFrame:
        """Store a DataFrame, a file, or a folder of files named KIND/**/TICKER.*.

        A folder's good files are stored even if a bad one then raises BadInputError.
        """
        store = self._folders.store
        options = ReadOptions(
            date_format=date_format,
            zone=tz,
            columns=columns or {},
            interval=None if interval is None else Interval.parse(interval),
            encoding=encoding,
            currency=currency,
            stamps=stamps,
        )
        if isinstance(source, pd.DataFrame):
            imported = import_frame(store, source, kind, ticker, options, overrule=replace)
        else:
            imported = import_path(store, Path(source).expanduser(), kind, ticker, options, overrule=replace)
        report_import(imported)
        require_whole(imported)
        return frames.of_import(imported)

    @checked
    def remove_data(
        self,
        tickers: Tickers,
        *,
        kind: MaybeText = None,
        start: When = None,
        end: When = None,
        interval: MaybeText = None,
    ) -> int:
        """Take rows out of the store, and count them."""
        which = None if kind is None else parse_kind(kind)
        length = None if interval is None else Interval.parse(interval)
        removed = remove(self._folders.store, list_of(tickers), which, day_of(start), day_of(end), length)
        return sum(each.rows for each in removed)

    @checked
    def undo_data(self) -> int:
        """Take back the last import, fetch, removal or declared split, and count its rows."""
        return self._folders.store.undo().rows

    @checked
    def declare_split(self, ticker: Text, date: Day, ratio: Ratio) -> None:
        """Say what the jump into a day is: new shares for one old, or 1 for a real move."""
        declare_splits(self._folders.store, ticker, [parse_split(f"{text_of(date)}={ratio}")])

    @checked
    def simulate(
        self, *, signal: Text = "planted", seed: Whole = 0, tickers: Whole = 3, ic: Number = 0.8
    ) -> list[str]:
        """Store a market of invented companies in place of the last one, and return its tickers."""
        _require_one_of("signal", signal, *Signal)
        market = simulate(Signal(signal), seed, tickers, ic)
        self._folders.store.replace_simulation(market)
        return list(market.tickers)

    @checked
    def read_data(
        self, ticker: Text, *, kind: Text = "prices", as_of: When = None, interval: Text = "1d"
    ) -> pd.DataFrame:
        """The stored rows, or those known at `as_of`, oldest first. Prices are indexed by date."""
        store, when = self._folders.store, text_of(as_of)
        instant = None if when is None else store.instant(ticker, when)
        rows = store.rows(ticker, parse_kind(kind), instant, Interval.parse(interval))
        if parse_kind(kind) is Kind.PRICES:
            return rows.set_index(pd.DatetimeIndex(rows.pop("date")).as_unit("ns"))
        return rows

    @checked
    def decide(
        self,
        tickers: MaybeTickers = None,
        *,
        universe: Place = None,
        as_of: When = None,
        interval: Text = "1d",
        portfolio: Place = None,
        config: Place = None,
        settings: Overrides = None,
    ) -> DecideResult:
        """Run the desk once for each ticker, by default at its last bar."""
        holdings = path_of(portfolio)
        result = run_decide(
            self._folders,
            _settings(config, settings),
            _named(tickers, universe),
            text_of(as_of),
            universe=_universe(universe),
            interval=Interval.parse(interval),
            portfolio=read_portfolio(holdings) if holdings else None,
        )
        return frames.of_decide(result)

    @checked
    def backtest(
        self,
        tickers: MaybeTickers = None,
        *,
        universe: Place = None,
        start: When = None,
        end: When = None,
        strategy: Text = "desk",
        benchmark: MaybeText = None,
        interval: Text = "1d",
        config: Place = None,
        settings: Overrides = None,
    ) -> BacktestResult:
        """Run a strategy from `start` to `end`, both included; by default the last three stored years."""
        result = backtest_named(
            self._folders,
            _settings(config, settings),
            strategy,
            _named(tickers, universe),
            day_of(start),
            day_of(end),
            Interval.parse(interval),
            universe=_universe(universe),
            benchmark=benchmark,
        )
        return frames.of_backtest(result)

    @checked
    def backtest_scores(
        self,
        scores: File,
        *,
        universe: Place = None,
        start: When = None,
        end: When = None,
        benchmark: MaybeText = None,
        columns: Columns = None,
        date_format: MaybeText = None,
        encoding: MaybeText = None,
        config: Place = None,
        settings: Overrides = None,
    ) -> BacktestResult:
        """Trade a file of scores by `portfolio.method`."""
        options = ReadOptions(date_format=date_format, columns=columns or {}, encoding=encoding)
        result = backtest_scores(
            self._folders,
            _settings(config, settings),
            Path(scores).expanduser(),
            (),
            day_of(start),
            day_of(end),
            options,
            universe=_universe(universe, ReadOptions(date_format=date_format, encoding=encoding)),
            benchmark=benchmark,
        )
        return frames.of_backtest(result)

    @checked
    def backtest_weights(
        self,
        weights: File,
        *,
        start: When = None,
        end: When = None,
        omitted: MaybeText = None,
        benchmark: MaybeText = None,
        columns: Columns = None,
        date_format: MaybeText = None,
        interval: Text = "1d",
        encoding: MaybeText = None,
        config: Place = None,
        settings: Overrides = None,
    ) -> BacktestResult:
        """Run a file of weights. `omitted` is "close" or "keep", for the names that a date leaves out."""
        if omitted is not None:
            _require_one_of("omitted", omitted, *Omitted)
        options = ReadOptions(
            date_format=date_format,
            columns=columns or {},
            interval=Interval.parse(interval),
            encoding=encoding,
        )
        result = backtest_weights(
            self._folders,
            _settings(config, settings),
            Path(weights).expanduser(),
            day_of(start),
            day_of(end),
            options,
            Omitted(omitted) if omitted else None,
            benchmark=benchmark,
        )
        return frames.of_backtest(result)

    @checked
    def signal(
        self,
        tickers: MaybeTickers = None,
        *,
        universe: Place = None,
        start: When = None,
        end: When = None,
        horizon: Whole = 5,
        quantiles: Whole = 5,
        scores: Scores = None,
        csv: Place = None,
        columns: Columns = None,
        date_format: MaybeText = None,
        encoding: MaybeText = None,
        config: Place = None,
        settings: Overrides = None,
    ) -> SignalResult:
        """Measure how well the desk, or your own `scores`, ranked the returns that followed.

        `scores` is a file, a DataFrame of rows or of dates by tickers, or a Series by date and ticker.
        """
        with file_of(scores) as path:
            request = SignalRequest(
                tickers=() if tickers is None else list_of(tickers),
                universe=path_of(universe),
                first=day_of(start),
                last=day_of(end),
                horizon=horizon,
                quantiles=quantiles,
                scores=path,
                options=ReadOptions(date_format=date_format, columns=columns or {}, encoding=encoding),
                csv=path_of(csv),
            )
            return frames.of_signal(run_signal(self._folders, _settings(config, settings), request))

    @checked
    def tune(
        self,
        study: Place = None,
        *,
        tickers: MaybeTickers = None,
        universe: Place = None,
        start: When = None,
        end: When = None,
        benchmark: MaybeText = None,
        trials: MaybeWhole = None,
        seed: MaybeWhole = None,
        budget: Seconds = None,
        interval: Text = "1d",
        config: Place = None,
        settings: Overrides = None,
    ) -> TuneResult:
        """Search for desk settings, then judge them on a holdout. The same call resumes its study.

        `study` is a definition's file, by default one sized to the hardware. `budget` is in seconds.
        """
        _settings(config, settings)  # here an error is not put down to the study's file
        changes = {
            "tickers": None if tickers is None else list_of(tickers),
            "universe": path_of(universe),
            "from": day_of(start),
            "to": day_of(end),
            "trials": trials,
            "seed": seed,
        }
        request = StudyRequest(
            definition=path_of(study),
            interval=Interval.parse(interval),
            budget=budget,
            benchmark=benchmark,
            changes={key: value for key, value in changes.items() if value is not None},
            config=read_config(path_of(config)),
            config_file=path_of(config),
            pinned=nested(settings or {}),
        )
        return frames.of_study(run_study(self._folders, plan_study(self._folders.store, request)))


def _settings(config: Place, overrides: Overrides) -> Settings:
    return validated(Settings, merged(read_config(path_of(config)), nested(overrides or {})))


def _named(tickers: MaybeTickers, universe: Place) -> list[str]:
    if tickers is None and universe is None:
        raise BadInputError("tickers cannot be None. Give a ticker or a list of them, or a universe.")
    return [] if tickers is None else list_of(tickers)


def _universe(place: Place, options: ReadOptions = NO_OPTIONS) -> Universe | None:
    return read_universe(path, options) if (path := path_of(place)) else None


def _require_one_of(name: str, value: str, *allowed: str) -> None:
    if value not in allowed:
        raise BadInputError(f"{name} cannot be {value!r}. Give one of: {', '.join(allowed)}.")
