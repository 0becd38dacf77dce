"""A table of closes with one column a ticker."""

import re
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from local_agents.ingest.readers.ticker_spellings import as_ticker, spellings_of
from local_agents.ingest.tabular.aliases import plain
from local_agents.ingest.tabular.table import INDEX_NAMES, Table
from local_agents.market.store.schemas import PRICE_COLUMNS

# C, LOW, OPEN and DAY are tickers as well as names of fields. Longer names, and these, are not.
_LONGEST_SYMBOL = 4
_NEVER_TICKERS = ("high", "last", "date", "time")
# With C, H, L and O among its columns, only a table of a whole market is not one of bars.
_WHOLE_MARKET = 30


def stacked_closes(table: Table, ticker: str | None) -> Table | None:
    """Such a table with a row for each ticker and date, or None if it is not one."""
    header = [name.strip() for name in table.cells.columns]
    has_bars = all(map(table.positions, PRICE_COLUMNS))
    if (has_bars and len(header) < _WHOLE_MARKET) or set(table.mapped) - {"date"}:
        return None
    shared = _shared_columns(table, header)
    if any(at not in shared and not _may_be_symbol(header[at]) for at in table.positions("ticker")):
        return None
    owners = {
        at: name for at, name in enumerate(header) if at not in shared and name and _has_figures(table, at)
    }
    if not _are_tickers(table, list(owners.values()), ticker):
        return None
    closes = {at: table.at(at) for at in owners}
    # A blank is a day before the listing, or one when only other markets were open.
    rows = {at: np.flatnonzero(close != "") for at, close in closes.items()}
    cells = table.cells.iloc[np.concatenate(list(rows.values())), shared]
    if cells.empty:
        return None
    # In pandas' tables "Ticker" may head the dates, as the name of the header's row.
    cells = cells.rename(columns=lambda name: "Date" if plain(name) in table.aliases["ticker"] else name)
    cells = cells.assign(
        close=pd.concat([closes[at].iloc[rows[at]] for at in owners]).array,
        ticker=pd.array(np.repeat(list(owners.values()), [len(rows[at]) for at in owners]), dtype="str"),
    )
    mapped = {field: [shared.index(at) for at in positions] for field, positions in table.mapped.items()}
    return replace(table, cells=cells, mapped=mapped)


def _shared_columns(table: Table, header: list[str]) -> list[int]:
    """Of times, row numbers and the currency. Where none has a known name, the dates come first."""
    named = [at for at in table.positions("date", mapped=False) if at == 0 or not _may_be_symbol(header[at])]
    counters = [at for at, name in enumerate(header) if name and plain(name) in INDEX_NAMES]
    return sorted(
        {*counters, *table.positions("currency"), *([*table.mapped.get("date", ()), *named] or [0])}
    )


def _has_figures(table: Table, position: int) -> bool:
    return bool(table.cells.iloc[:, position].str.match(r"\W*[A-Z]{0,3}\W*\d").any())


def _may_be_symbol(name: str) -> bool:
    return name.isupper() and len(name) <= _LONGEST_SYMBOL and plain(name) not in _NEVER_TICKERS


def _are_tickers(table: Table, names: list[str], ticker: str | None) -> bool:
    fields = set(chain(*table.aliases.values()))
    like_fields = [name for name in names if plain(name) in fields]
    if len(like_fields) == len(names) or not all(map(_may_be_symbol, like_fields)):
        return False
    # AAPL.Close and PX_OPEN are fields, and BRK.B and VOD.L are not.
    endings = [plain(ending[1]) for name in names if (ending := re.search(r"[._](\w{3,})$", name))]
    if fields.intersection(endings) or not all(map(as_ticker, names)):
        return False
    if ticker is not None and spellings_of(ticker, [name.upper() for name in names]):
        return True
    # The bars of one ticker, under names that are not known, must not become several tickers.
    if sum(bool(table.positions(field)) for field in PRICE_COLUMNS) >= len(names) / 2 > 1:
        return False
    return all(name == name.upper() for name in names) and (ticker is None or len(names) > 1)
