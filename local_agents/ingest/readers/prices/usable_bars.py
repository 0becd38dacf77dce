"""Which rows of a price file are bars, and which faults cost the whole file."""

import numpy as np
import pandas as pd

from local_agents.errors import BadInputError
from local_agents.ingest.tabular.table import NoRowsError, Table
from local_agents.market.calendar.intervals import Interval
from local_agents.market.store.schemas import PRICE_COLUMNS

_NEVER_NEGATIVE = ("volume", "dividend", "capital gains")


def usable_bars(table: Table, bars: pd.DataFrame, interval: Interval) -> pd.DataFrame:
    """One bar for each time, in order, each with four prices above 0 and a volume."""
    if "tick volume" in bars and not ("volume" in bars and bars["volume"].any()):
        bars["volume"] = bars["tick volume"]  # A market with no exchange has no other.
    if "volume" not in bars:
        bars["volume"] = np.nan
    if "previous close" in bars:
        bars["previous close"] = bars["previous close"].where(
            bars["previous close"].between(0, np.inf, "neither")
        )
    bars = table.without(bars, bars["date"].isna(), "with no date left out")
    if not (bars[PRICE_COLUMNS].to_numpy() > 0).all():
        bars = _priced_rows(table, bars)
    if bars.empty:
        raise NoRowsError("no row has a date and all of open, high, low and close; export it again")
    if table.positions("open") or table.positions("volume"):  # Closes alone have a warning of their own.
        table.warn(bars["volume"].isna(), "with no volume stored with a volume of 0")
    bars = _one_for_each_time(table, bars.assign(volume=bars["volume"].fillna(0.0)), interval)
    for name in filter(bars.__contains__, _NEVER_NEGATIVE):
        _refuse(table, bars[name], bars[name].to_numpy() < 0, "is negative; correct or remove the row")
    inverted = bars["high"].to_numpy() < bars["low"].to_numpy()
    _refuse(table, bars["high"], inverted, "is below the low; correct or remove the row")
    return bars


def _refuse(table: Table, values: pd.Series, wrong: np.ndarray, fault: str) -> None:
    if wrong.any():
        place = table.place(pd.Series(wrong, values.index))
        raise BadInputError(f"{place}: {values.name} {values[wrong].iloc[0]:g} {fault}")


def _priced_rows(table: Table, bars: pd.DataFrame) -> pd.DataFrame:
    """Exchanges write 0 for the prices of a day with no trade, and vendors for one that they lack."""
    for name in filter(table.positions, PRICE_COLUMNS):
        _refuse(
            table,
            bars[name],
            bars[name].to_numpy() < 0,
            "is negative, as prices become when dividends are subtracted from them, which falsifies every "
            "return; export unadjusted prices, or correct it if it is a slip",
        )
    empty = bars[PRICE_COLUMNS].isna().any(axis=1)
    zero = ~empty & (bars[PRICE_COLUMNS] == 0).any(axis=1)
    traded = zero & (bars["volume"] > 0)
    if traded.sum() > (~empty).sum() / 2:
        raise NoRowsError(
            f"most rows have a volume but a price of 0 (first at {table.place(traded)}); export it again, "
            "or keep only its columns of dates, closes and volumes"
        )
    table.warn(empty, "with empty prices left out")
    table.warn(zero & ~traded, "with a price of 0 and no volume, as in a halt, left out")
    table.warn(traded, "with a price of 0 left out")
    if "previous close" in bars:
        bars = bars.assign(**{"previous close": _previous_closes(bars, empty | zero)})
    return _with_actions_carried(table, bars, empty | zero)


def _previous_closes(bars: pd.DataFrame, unpriced: pd.Series) -> pd.Series:
    """Each as of the priced bar before it, so that a move on a row left out is no corporate action."""
    ordered = bars.assign(unpriced=unpriced).sort_values("date", kind="stable")
    previous, close = ordered["previous close"], ordered["close"]
    undone = (previous / close.where(close > 0)).where(
        lambda move: move.notna() | (ordered["volume"] != 0), 1
    )
    next_priced = (~ordered["unpriced"])[::-1].cumsum()[::-1]
    return previous * undone.where(ordered["unpriced"], 1.0).groupby(next_priced).transform(
        "prod", skipna=False
    )


def _with_actions_carried(table: Table, bars: pd.DataFrame, unpriced: pd.Series) -> pd.DataFrame:
    """The priced bars. A dividend or split on a row with no prices takes effect at the next of them."""
    priced = bars[~unpriced].sort_values("date", kind="stable")
    actions = (("dividend", 0.0, np.add), ("capital gains", 0.0, np.add), ("split", 1.0, np.multiply))
    for name, nothing, combine in actions:
        if name in bars:
            stranded = bars[unpriced & (bars[name].fillna(nothing) != nothing)].drop_duplicates()
            following = pd.Series(priced["date"].searchsorted(stranded["date"]), index=stranded.index)
            usable = following < len(priced)
            table.warn(usable, f"with empty prices, whose {name} goes to the next bar")
            table.warn(~usable, f"with empty prices and no bar after it, whose {name} is not stored")
            values = priced[name].fillna(nothing).to_numpy(copy=True)
            combine.at(values, following[usable].to_numpy(), stranded[name][usable].to_numpy())
            priced[name] = values
    return priced


def _one_for_each_time(table: Table, bars: pd.DataFrame, interval: Interval) -> pd.DataFrame:
    if not bars["date"].is_unique:
        repeated = bars.duplicated(bars.columns.drop("previous close", errors="ignore"))
        bars = table.without(bars, repeated, "left out as repeated")
        conflicting = bars["date"].duplicated()
        if conflicting.any():
            start = bars["date"][conflicting].iloc[0]
            when = f"{start:%Y-%m-%d}" if interval.daily else f"{start:%Y-%m-%d %H:%M} UTC"
            raise BadInputError(
                f"{table.place(bars['date'] == start)} and {table.place(conflicting)} give different values "
                f"for {when}; remove the wrong duplicate, or for two tickers give --map ticker=COLUMN"
            )
    return bars if bars["date"].is_monotonic_increasing else bars.sort_values("date")
