"""The market store: everything imported, fetched or simulated, each row with the instant it became known."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from local_agents.errors import BadInputError
from local_agents.market.actions.intraday import with_daily_actions
from local_agents.market.calendar.exchanges import exchange_of
from local_agents.market.calendar.instants import parse_instant
from local_agents.market.calendar.intervals import DAILY, Interval
from local_agents.market.jumps import Jump, unexplained_jumps, with_declared
from local_agents.market.kinds import Kind
from local_agents.market.share_basis import NO_ACTION, WITH_DIVIDENDS
from local_agents.market.simulated.market import Signal, SimulatedMarket
from local_agents.market.store import database
from local_agents.market.store.coverage import Coverage, coverage_of, row_days
from local_agents.market.store.history import Change, History, PastChange, Undone, past_changes, undo_last
from local_agents.market.store.schemas import DECLARED, MEND, PROFILE
from local_agents.market.store.tables import ORIGIN, Series, Tables
from local_agents.market.symbols import is_simulated, normalise_ticker
from local_agents.market.view import Market

_MOST_LISTED = 20


class MarketStore:
    def __init__(self, path: Path) -> None:
        self.path = path

    def load(self, tickers: Iterable[str], interval: Interval = DAILY) -> Market:
        """All that is stored for the tickers, with the real macro series or else the simulated ones."""
        names = list(dict.fromkeys(map(normalise_ticker, tickers)))
        with self.reading() as tables:
            catalogue = tables.catalogue()
            prices = _require(catalogue, names, Kind.PRICES, interval)
            simulated = any(map(is_simulated, names))
            kinds: dict[str, dict[str, pd.DataFrame]] = defaultdict(dict)
            for series in catalogue:
                macro = series.kind == Kind.MACRO
                wanted = is_simulated(series.ticker) == simulated if macro else series.ticker in names
                if wanted and series.kind != Kind.PRICES:
                    kinds[series.kind][series.ticker] = tables.select(series)
            loaded = {series.ticker: _bars_and_jumps(tables, series) for series in prices}
            return Market.of(
                {ticker: bars for ticker, (bars, _) in loaded.items()},
                kinds,
                interval=interval,
                jumps=[jump for _, jumps in loaded.values() for jump in jumps],
                currencies={series.ticker: series.currency for series in prices if series.currency},
            )

    def catalogue(self) -> list[Series]:
        with self.reading() as tables:
            return tables.catalogue()

    def tickers(self, *, simulated: bool, interval: Interval = DAILY) -> list[str]:
        """Those with prices at this interval."""
        priced = [series.ticker for series in self.catalogue() if series.interval == interval]
        return [ticker for ticker in priced if is_simulated(ticker) == simulated]

    def default_tickers(self) -> list[str]:
        """The real ones, or the simulated ones if there is no other."""
        return self.tickers(simulated=False) or self.tickers(simulated=True)

    def names(self) -> dict[str, list[tuple[pd.Timestamp, str]]]:
        """Each ticker's company names, oldest first, with the instant at which each was first known."""
        with database.reading(self.path) as connection:
            rows = connection.execute(
                "SELECT ticker, min(known_at), name FROM profile JOIN series ON series = id "
                "WHERE name != '' GROUP BY ticker, name ORDER BY 1, 2"
            ).fetchall()
        names: dict[str, list[tuple[pd.Timestamp, str]]] = {}
        for ticker, known_at, name in rows:
            names.setdefault(ticker, []).append((pd.Timestamp(known_at, tz="UTC"), name))
        return names

    def rows(
        self,
        ticker: str,
        kind: Kind,
        as_of: pd.Timestamp | None = None,
        interval: Interval = DAILY,
        *,
        origins: bool = False,
    ) -> pd.DataFrame:
        """The rows known at `as_of`, or all of them, oldest first. Prices are on the basis of the last bar.

        With `origins`, a column names the file or command that brought each row, where that is known.
        """
        ticker = normalise_ticker(ticker)
        with self.reading() as tables:
            (series,) = _require(tables.catalogue(), [ticker], kind, interval)
            series = Series(ticker, kind, series.interval)
            if series.interval:
                rows = _declared_bars(tables, series, tables.rows(DECLARED.name, ticker)).reset_index()
            else:
                rows = tables.select(series)
            if origins:
                rows[ORIGIN] = tables.select(series, ORIGIN)[ORIGIN].map(tables.sources(series)).fillna("")
        if kind is Kind.PRICES:
            starts = rows["date"].dt
            rows = (
                rows.drop(columns=MEND)
                .fillna(NO_ACTION)
                .assign(date=starts.date if interval.daily else starts.tz_localize("UTC"))
            )
        return rows if as_of is None else rows[rows["known_at"] <= as_of]

    def profiles(self, ticker: str, as_of: pd.Timestamp | None = None) -> pd.DataFrame:
        with self.reading() as tables:
            rows = tables.rows(PROFILE.name, normalise_ticker(ticker))
        return rows if as_of is None else rows[rows["known_at"] <= as_of]

    def coverage(self) -> list[Coverage]:
        with self.reading() as tables:
            return [coverage_of(tables, series) for series in tables.catalogue()]

    def instant(self, ticker: str, text: str) -> pd.Timestamp:
        """Read an `--as-of` value on the ticker's exchange."""
        return parse_instant(text, exchange_of(normalise_ticker(ticker)))

    def simulation(self) -> tuple[Signal, int] | None:
        with database.reading(self.path) as connection:
            row = connection.execute("SELECT signal, seed FROM simulation").fetchone()
        return None if row is None else (Signal(row[0]), row[1])

    def replace_simulation(self, simulation: SimulatedMarket) -> None:
        """It is no part of the history, so `data undo` cannot take it back."""
        with database.writing(self.path) as connection:
            tables = Tables(connection)
            named = connection.execute("SELECT DISTINCT ticker FROM series").fetchall()
            earlier = [row for row in named if is_simulated(row[0])]
            connection.executemany("DELETE FROM series WHERE ticker = ?", earlier)
            connection.execute("DELETE FROM simulation")
            connection.execute("INSERT INTO simulation VALUES (?, ?)", (simulation.signal, simulation.seed))
            for ticker, bars in simulation.bars.items():
                tables.put_bars(ticker, bars, adjustment="splits")
            for kind, frames in simulation.other_kinds.items():
                for ticker, frame in frames.items():
                    tables.put(kind, ticker, frame)

    @contextmanager
    def writing(self, change: Change | None = None) -> Iterator[Tables]:
        """One transaction: nothing is stored unless the block finishes."""
        with database.writing(self.path) as connection:
            yield Tables(connection, History(connection, change or Change("write")))

    def history(self) -> list[PastChange]:
        with database.reading(self.path) as connection:
            return past_changes(connection)

    def undo(self) -> Undone:
        with database.writing(self.path) as connection:
            return undo_last(connection)

    @contextmanager
    def reading(self) -> Iterator[Tables]:
        with database.reading(self.path) as connection:
            yield Tables(connection)


def _declared_bars(tables: Tables, series: Series, declared: pd.DataFrame) -> pd.DataFrame:
    bars = tables.bars(series.ticker, series.interval or DAILY)
    return with_declared(bars, row_days(series, bars.index), declared) if len(declared) else bars


def _bars_and_jumps(tables: Tables, series: Series) -> tuple[pd.DataFrame, list[Jump]]:
    ticker, declared = series.ticker, tables.rows(DECLARED.name, series.ticker)
    bars = _declared_bars(tables, series, declared)
    if is_simulated(ticker):
        return bars, []
    days, stated = row_days(series, bars.index), bars["split"].notna().to_numpy()
    if series.interval != DAILY:
        daily = _declared_bars(tables, Series(ticker, Kind.PRICES, DAILY), declared)
        if series.adjustment == WITH_DIVIDENDS:  # They are in the prices already.
            daily = daily.assign(dividend=0.0)
        stated = stated | daily["split"].reindex(days).notna().to_numpy()
        bars = with_daily_actions(bars, daily, exchange_of(ticker))
    unchecked = tables.select(series, ORIGIN)[ORIGIN].to_numpy() == 0
    as_stated = bars.assign(split=bars["split"].where(stated))
    return bars, unexplained_jumps(ticker, as_stated, days, declared, unchecked, series.currency or "")


def _require(catalogue: list[Series], tickers: list[str], kind: Kind, interval: Interval) -> list[Series]:
    kinds = (kind, PROFILE.name) if kind is Kind.FUNDAMENTALS else (kind,)
    held = {s.ticker: s for s in catalogue if s.kind in kinds and s.interval in (None, interval)}
    missing = [ticker for ticker in tickers if ticker not in held]
    if not missing:
        return [held[ticker] for ticker in tickers]
    ticker = missing[0]
    what = f"{interval} prices" if kind is Kind.PRICES and not interval.daily else kind
    stored = list(held)
    listed = ", ".join(stored[:_MOST_LISTED]) or "none"
    if len(stored) > _MOST_LISTED:
        listed += f" and {len(stored) - _MOST_LISTED} more"
    intervals = [s.interval for s in catalogue if (s.ticker, s.kind) == (ticker, kind) and s.interval]
    alike = [name for name in stored if _stem(name) == _stem(ticker)]
    cure = f"run `local-agents data import FILE --kind {kind} --ticker {shlex.quote(ticker)}`"
    if intervals:
        cure = f"{ticker} has {' and '.join(intervals)} bars, so give --interval {intervals[0]}"
    elif is_simulated(ticker):
        cure = "run `local-agents data simulate --signal planted`"
    elif alike:
        cure = f"did you mean {' or '.join(alike)}? If not, {cure}"
    raise BadInputError(f"no {what} for {', '.join(missing)} (stored: {listed}); {cure}")


def _stem(ticker: str) -> str:
    """What RELIANCE shares with RELIANCE.NS, BRK.B with BRK-B, and GSPC with ^GSPC."""
    return ticker.lstrip("^").replace("-", ".").replace("=", ".").split(".")[0]
