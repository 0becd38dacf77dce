"""A file of any format as a table of text cells, its columns recognised by name."""

import re
import unicodedata
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from local_agents.errors import BadInputError
from local_agents.ingest.readers.result import Reading
from local_agents.ingest.readers.ticker_spellings import as_ticker, spellings_of
from local_agents.ingest.tabular.aliases import Aliases, aliases_of, plain
from local_agents.ingest.tabular.formats import read_cells
from local_agents.ingest.tabular.grid import Layout
from local_agents.ingest.tabular.options import NO_OPTIONS, ReadOptions
from local_agents.market.symbols import normalise_ticker
from local_agents.progress.reporting import counted

_Answer = TypeVar("_Answer")
INDEX_NAMES = ("", "index", "unnamed0")
# A list of objects, in JSON or as pandas prints it: [{"id": 11, "symbol": "ACME"}].
_SYMBOL_IN_OBJECT = re.compile(r"""["'](?:SYMBOL|TICKER)["']: ?["']([^"']*)""")
_NO_VALUE = "null NaN NaT none n/a #n/a na <na> - -- . \u2013 \u2014"
_BLANKS = pa.array(
    [case(word) for word in _NO_VALUE.split() for case in (str, str.lower, str.upper, str.title)]
)


class NoTickerError(BadInputError):
    """Neither the user nor the file says whose the rows are."""


class NoRowsError(BadInputError):
    """Every row lacks something that its kind needs."""


@dataclass
class Table:
    """`cells` is indexed by place in the file. Whoever reads the table adds to its `warnings`.

    `mapped` holds the positions of the columns that --map gave to a field. One ticker's part of a file has
    the `whole` file beside it, which may settle how dates and numbers are written. So may the country
    of the `ticker`, where that is known.
    """

    cells: pd.DataFrame
    aliases: Aliases
    options: ReadOptions = NO_OPTIONS
    unit: str = "line"
    separator: str | None = None
    warnings: list[str] = field(default_factory=list)
    mapped: dict[str, list[int]] = field(default_factory=dict)
    whole: "Table | None" = None
    ticker: str | None = None
    _settled: dict[Hashable, Any] = field(default_factory=dict)

    def positions(self, field_name: str, *, mapped: bool = True) -> list[int]:
        """Where the columns that may hold the field are, best first."""
        if mapped and field_name in self.mapped:
            return self.mapped[field_name]
        aliases = self.aliases.get(field_name) or aliases_of("shared").get(field_name, ())
        taken = set(chain.from_iterable(self.mapped.values()))
        names = enumerate(map(plain, self.cells.columns.tolist()))
        found = sorted((aliases.index(name), at) for at, name in names if name in aliases and at not in taken)
        return [position for _, position in found]

    def other_positions(self) -> list[int]:
        """Where the columns that hold no field are."""
        taken = {at for name in self.aliases for at in self.positions(name)}
        return [at for at in range(self.cells.shape[1]) if at not in taken]

    def at(self, position: int) -> pd.Series:
        """A column, with "" for a missing value."""
        column = self.cells.iloc[:, position]
        values = pc.utf8_trim_whitespace(pa.array(column))
        if pc.any(blank := pc.is_in(values, _BLANKS)).as_py():
            values = pc.if_else(blank, "", values)
        return pd.Series(pd.array(values, dtype="str"), index=column.index, name=column.name, copy=False)

    def named(self, name: Hashable) -> pd.Series:
        return self.at(self.cells.columns.tolist().index(name))

    def settle(self, question: Hashable, answer: Callable[["Table"], _Answer]) -> _Answer:
        """The answer, worked out once however many of the file's tickers ask."""
        if question not in self._settled:
            self._settled[question] = answer(self)
        return cast(_Answer, self._settled[question])

    def columns(self, field_name: str, *, mapped: bool = True) -> list[pd.Series]:
        return [self.at(position) for position in self.positions(field_name, mapped=mapped)]

    def column(self, field_name: str) -> pd.Series | None:
        """The best column for the field that is not wholly blank, if there is one such."""
        found = self.columns(field_name)
        if len(found) > 1:
            found = [column for column in found if (column != "").any()] or found
        if len(found) > 1 and found[0].name == found[1].name and not found[0].equals(found[1]):
            raise BadInputError(
                f"several columns are named {found[0].name!r}; choose one by its number, as in "
                f"--map {field_name.replace(' ', '_')}={self.positions(field_name)[0] + 1}"
            )
        return found[0] if found else None

    def text(self, field_name: str) -> pd.Series:
        """The same, and blank throughout for a field that the file leaves out."""
        column = self.column(field_name)
        return pd.Series("", index=self.cells.index, dtype="str") if column is None else column

    def ticker_names(self) -> pd.Series:
        """As written, since NA is a ticker."""
        return self.cells.iloc[:, self.positions("ticker")[0]].str.strip()

    def require(self, *field_names: str, hint: str = "") -> None:
        if missing := [name for name in field_names if not self.positions(name)]:
            raise BadInputError(
                f"no column for {', '.join(missing)} (found: {self.header()}); "
                f"name it in the header, or give --map {missing[0].replace(' ', '_')}=COLUMN{hint}"
            )

    def header(self) -> str:
        return _listed(self.cells.columns.tolist(), 20)

    def by_ticker(self, ticker: str | None) -> dict[str, "Table"]:
        """The rows of the ticker, or with None of each one that the file names."""
        owners = self.owners()
        unowned = owners.pop("", np.empty(0, "int64"))
        written = [] if ticker is None else spellings_of(ticker, owners)
        if ticker is not None and written:
            owners[ticker] = np.unique(np.concatenate([owners.pop(name) for name in written]))
        named = list(owners)
        # Those that every row names, as a file about one ticker does even where its rows list others too.
        in_all = [name for name, rows in owners.items() if len(rows) + len(unowned) == len(self.cells)]
        if ticker is None and not named:
            raise NoTickerError("it names no ticker; give --ticker, or --map ticker=COLUMN")
        if ticker is None and len(named) == 1:
            ticker = normalise_ticker(named[0])
        if ticker is not None and (ticker in in_all or in_all == named):
            if named and not spellings_of(ticker, named):
                self.warn(self._outside([unowned]), f"marked {_listed(named, 2)} but stored as {ticker}")
            self.ticker = ticker
            return {ticker: self}
        if ticker is None or self.options.in_folder:
            return self._each_ticker(owners)
        if ticker not in owners:
            raise BadInputError(f"it holds {_listed(named, 5)} but not {ticker}; give one of its tickers")
        others = _listed([name for name in named if name != ticker], 5)
        self.warn(self._outside([owners[ticker]]), f"left out as not {ticker} but {others}")
        return {ticker: self._part(ticker, owners[ticker], self.warnings)}

    def read_each(self, ticker: str | None, read: Callable[[str, "Table"], Reading]) -> list[Reading]:
        """`read` for each part that `by_ticker` gives. Of several, one with no usable row is left out."""
        parts = self.by_ticker(ticker)
        readings, empty = [], []
        with counted("Checking the rows", list(parts), "tickers") as names:
            for name in names:
                try:
                    readings.append(read(name, part := parts.pop(name)))
                except NoRowsError as error:
                    if part.whole is None or not (readings or parts):
                        raise
                    empty += [*part.warnings, f"{name} is left out: {error}"]
        readings[0].warnings.extend(empty)
        return readings

    def drop_unknown_columns(self) -> None:
        kept = sorted(
            {at for name in self.aliases for by in (True, False) for at in self.positions(name, mapped=by)}
        )
        self.mapped = {name: [kept.index(at) for at in positions] for name, positions in self.mapped.items()}
        self.cells = self.cells.iloc[:, kept]

    def place(self, rows: pd.Series) -> str:
        """Where in the file the first of the marked rows is."""
        return f"{self.unit} {rows.idxmax()}"

    def warn(self, rows: pd.Series, what: str) -> None:
        if count := np.count_nonzero(rows.to_numpy()):
            where = self.place(rows) if count == 1 else f"first at {self.place(rows)}"
            warning = f"{count} row{'s' if count > 1 else ''} {what} ({where})"
            if warning not in self.warnings:  # two columns may share a fault
                self.warnings.append(warning)

    def without(self, rows: pd.DataFrame, unusable: pd.Series, what: str) -> pd.DataFrame:
        """The rows less those marked, of which it warns."""
        self.warn(unusable, what)
        return rows[~unusable] if unusable.any() else rows

    def owners(self) -> dict[str, np.ndarray]:
        """The positions of each name's rows. A cell may list several, as news services do."""
        positions = self.positions("ticker")
        if not positions:
            return {}
        column = self.cells.iloc[:, positions[0]]  # As written, since NA is a ticker.
        found: dict[str, list[np.ndarray]] = {}
        for cell, rows in column.groupby(column.array).indices.items():
            text = unicodedata.normalize("NFKC", cell).upper()
            listed = _SYMBOL_IN_OBJECT.findall(text) if "{" in text else re.split("[,;|]", text)
            names = {name.strip(" \t\"'[]$").removesuffix(".") for name in listed}  # London writes BP.
            for name in names - {"", "NULL", "N/A", "-"} or {""}:
                found.setdefault(name, []).append(rows)
        return {name: np.sort(np.concatenate(found[name])) for name in sorted(found)}

    def _each_ticker(self, owners: dict[str, np.ndarray]) -> dict[str, "Table"]:
        valid: dict[str, np.ndarray] = {}
        for name, rows in owners.items():
            if ticker := as_ticker(name):
                valid[ticker] = np.union1d(valid[ticker], rows) if ticker in valid else rows
        odd = _listed([name for name in owners if not as_ticker(name)], 5)
        if not valid:
            raise BadInputError(f"{odd} are not tickers; write them like AAPL, BRK-B, 0700.HK or ^GSPC")
        self.warn(self._outside(list(valid.values())), f"left out for want of a ticker {odd}".strip())
        # What concerns the whole file is said once, with the first ticker.
        first = next(iter(valid))
        return {
            name: self._part(name, rows, self.warnings if name == first else [])
            for name, rows in valid.items()
        }

    def _part(self, ticker: str, rows: np.ndarray, warnings: list[str]) -> "Table":
        return replace(self, cells=self.cells.take(rows), warnings=warnings, whole=self, ticker=ticker)

    def _outside(self, kept: list[np.ndarray]) -> pd.Series:
        outside = np.ones(len(self.cells), bool)
        outside[np.concatenate(kept)] = False
        return pd.Series(outside, index=self.cells.index)


def read_table(
    path: Path,
    aliases: Aliases,
    options: ReadOptions = NO_OPTIONS,
    layout: Layout | None = None,
    ticker: str | None = None,
) -> Table:
    """A `ticker` only lets an error suggest the encoding of its country."""
    known = set(chain(*aliases.values(), (plain(n) for n in options.columns.values() if not n.isdecimal())))
    cells = read_cells(path, known, options, layout, ticker)
    if cells.frame.empty:
        raise BadInputError("it has no rows of data; export it again")
    table = Table(cells.frame, aliases, options, cells.unit, cells.separator, cells.warnings)
    for name, column in options.columns.items():
        _map_column(table, name, column)
    # A frame saved with its dates as the index has no name over them.
    unnamed = (
        "date" in aliases and not table.positions("date") and plain(table.cells.columns[0]) in INDEX_NAMES
    )
    if unnamed and not table.at(0).str.fullmatch(r"\d{0,7}").all():
        table.mapped["date"] = [0]
    return table


def _map_column(table: Table, name: str, column: str) -> None:
    """The field may be given by any of its aliases, and the column by its name or number."""
    fields = {"ticker": aliases_of("shared")["ticker"], **table.aliases}
    meant = [each for each in fields if plain(each) == plain(name)]
    meant += [each for each, aliases in fields.items() if plain(name) in aliases]
    header = table.cells.columns.tolist()
    found = [position for position, each in enumerate(header) if each.strip() == column]
    found += [position for position, each in enumerate(header) if plain(each) == plain(column) != ""]
    found += [position for position in range(len(header)) if str(position + 1) == column]
    if meant and found:
        table.mapped.setdefault(meant[0], []).append(found[0])
    elif meant and table.options.in_folder:
        table.warnings.append(f"--map {name}={column} does not apply, as it has no such column")
    elif meant:
        raise BadInputError(f"--map {name}={column} names no column; choose from {table.header()}")
    elif not table.options.in_folder:
        raise BadInputError(f"--map {name}={column} names no field; choose from {', '.join(fields)}")


def _listed(names: list[str], most: int) -> str:
    """Text from a file, made safe for a terminal."""
    shown = ", ".join(repr(name[:40])[1:-1] for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")
