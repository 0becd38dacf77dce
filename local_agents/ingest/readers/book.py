"""A file of order-book snapshots: the best level, or several in columns or in JSON arrays."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from local_agents.errors import BadInputError
from local_agents.ingest.readers.known_at import read_known_at
from local_agents.ingest.readers.result import Reading
from local_agents.ingest.tabular.aliases import aliases_of, plain
from local_agents.ingest.tabular.numbers import read_numbers
from local_agents.ingest.tabular.options import NO_OPTIONS, ReadOptions
from local_agents.ingest.tabular.table import NoRowsError, Table, read_table
from local_agents.market.calendar.exchanges import exchange_of

_SIDES = ("bid", "ask")
_SIZES = ("size", "sz", "qty", "quantity", "amount", "volume", "vol", "s", "q")
_PRICES = ("price", "px", "p")
# bid_price_1, bid1, bid_px_00 and bids[0].price, once made plain.
_LEVEL = re.compile(rf"(bid|ask)(?:s(?=\d))?(\d*)({'|'.join(_SIZES + _PRICES)})?(\d*)")


def read_book(path: Path, ticker: str | None, options: ReadOptions = NO_OPTIONS) -> list[Reading]:
    table = read_table(path, aliases_of("book"), options, ticker=ticker)
    table.require("date")
    return table.read_each(ticker, _read_snapshots)


def _read_snapshots(ticker: str, table: Table) -> Reading:
    levels = (
        _read_arrays(table) if table.positions("bids") and table.positions("asks") else _read_columns(table)
    )
    rows = read_known_at(table, exchange_of(ticker))
    for side, (prices, sizes) in levels.items():
        wrong = pd.Series(((prices < 0) | (sizes < 0) | np.isinf(prices + sizes)).any(axis=1), rows.index)
        if wrong.any():
            raise BadInputError(f"{table.place(wrong)}: a {side} is negative or too large; correct the row")
        quoted = prices > 0
        best = np.where(quoted, prices if side == "bid" else -prices, -np.inf).argmax(axis=1)
        prices, sizes = np.where(quoted, prices, np.nan), np.where(quoted, sizes, np.nan)
        rows[side], rows[f"{side}_size"] = (each[np.arange(len(rows)), best] for each in (prices, sizes))
        rows[f"{side}_depth"] = pd.DataFrame(sizes, rows.index).sum(axis=1, min_count=1)
    crossed = rows["bid"] > rows["ask"]
    if crossed.mean() > 0.5:
        raise BadInputError(
            f"{table.place(crossed)}: the bid is above the ask in most rows; swap the columns"
        )
    rows = table.without(rows, rows["known_at"].isna(), "with no date left out")
    rows = table.without(rows, rows["bid"].isna() | rows["ask"].isna(), "with no bid or no ask left out")
    rows = table.without(rows, rows["bid"] > rows["ask"], "with the bid above the ask left out")
    if rows.empty:
        raise NoRowsError("no row has a time, a bid and an ask; export it again")
    replaced = rows["known_at"].duplicated(keep="last")
    rows = table.without(rows, replaced, "left out for a later row with the same time")
    table.warn(rows["estimated"], "with no time of day, known from that day's end")
    return Reading(ticker, rows.sort_values("known_at", ignore_index=True), table.warnings)


def _read_columns(table: Table) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each side, prices and sizes by row and level."""
    found: dict[tuple[str, int, bool], pd.Series] = {}
    for position, name in enumerate(table.cells.columns):
        if (level := _LEVEL.fullmatch(plain(name))) and (number := level[2] or level[4]):
            found[level[1], int(number), level[3] in _SIZES] = table.at(position)
    priced = {side for side, _, is_size in found if not is_size}
    if set(_SIDES) & set(table.mapped) or priced != set(_SIDES):
        table.require(*_SIDES)
        names = {(side, 0, bool(size)): side + size for side in _SIDES for size in ("", " size")}
        found = {key: column for key, name in names.items() if (column := table.column(name)) is not None}
    numbers = read_numbers(table, {str(column.name): column for column in found.values()})

    def matrix(side: str, is_size: bool) -> np.ndarray:
        keys = [(side, number, is_size) for each, number, size in found if each == side and not size]
        blank = np.full(len(numbers), np.nan)
        return np.column_stack([numbers[str(found[key].name)] if key in found else blank for key in keys])

    return {side: (matrix(side, False), matrix(side, True)) for side in _SIDES}


def _read_arrays(table: Table) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """The same from arrays, as two levels: the best, and all the others together at the worst price."""
    levels = {}
    for side in _SIDES:
        column = table.columns(f"{side}s")[0]
        values = np.full((len(column), 2, 2), np.nan)
        for row, (place, cell) in enumerate(column.items()):
            try:
                pairs = [_pair(level) for level in json.loads(cell.replace("'", '"') or "[]")]
            except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
                raise BadInputError(
                    f"{table.unit} {place}: {side}s {cell[:40]!r} is not a list of prices and sizes, none "
                    "negative; write it like [[99.5, 200], [99.4, 300]]"
                ) from error
            if pairs := sorted((pair for pair in pairs if min(pair) > 0), reverse=side == "bid"):
                values[row] = pairs[0], (pairs[-1][0], sum(size for _, size in pairs[1:]))
        levels[side] = values[:, :, 0], values[:, :, 1]
    return levels


def _pair(level: Any) -> tuple[float, float]:
    if isinstance(level, dict):
        named = {plain(name): value for name, value in level.items()}
        level = [next((named[name] for name in names if name in named), None) for names in (_PRICES, _SIZES)]
    if not isinstance(level, list):
        raise TypeError(level)
    price, size = float(level[0]), float(level[1])
    if not (price >= 0 and size >= 0):
        raise ValueError(level)
    return price, size
