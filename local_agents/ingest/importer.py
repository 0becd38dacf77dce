"""A user's file, folder or DataFrame into the store: all of a file, or none of it."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pyarrow as pa

from local_agents.errors import BadInputError, naming
from local_agents.ingest.readers.book import read_book
from local_agents.ingest.readers.insider import read_insider
from local_agents.ingest.readers.macro import read_macro
from local_agents.ingest.readers.prices.bars import read_prices
from local_agents.ingest.readers.result import Reading
from local_agents.ingest.readers.statements.layouts import read_fundamentals
from local_agents.ingest.readers.texts import read_news, read_social
from local_agents.ingest.storing import ReadFile, store_reading
from local_agents.ingest.summary import FolderImport, ImportResult, describe_failures, summary_of
from local_agents.ingest.tabular.formats import SUFFIXES
from local_agents.ingest.tabular.options import NO_OPTIONS, ReadOptions
from local_agents.ingest.tabular.table import NoTickerError
from local_agents.market.calendar.exchanges import require_known_market
from local_agents.market.kinds import Kind, parse_kind
from local_agents.market.store.history import Change
from local_agents.market.store.market_store import MarketStore
from local_agents.market.store.tables import Tables
from local_agents.market.symbols import is_simulated, normalise_ticker
from local_agents.progress.reporting import counted, under_way
from local_agents.progress.work import Work

READERS: dict[Kind, Callable[[Path, str | None, ReadOptions], list[Reading]]] = {
    Kind.PRICES: read_prices,
    Kind.NEWS: read_news,
    Kind.SOCIAL: read_social,
    Kind.FUNDAMENTALS: read_fundamentals,
    Kind.INSIDER: read_insider,
    Kind.MACRO: read_macro,
    Kind.BOOK: read_book,
}
_LAYOUT = "name files KIND/TICKER.csv, such as prices/AAPL.csv and news/2024/AAPL.jsonl"
_OUTSIDE = f"not under a kind's folder ({', '.join(Kind)})"
_FRAME = Path("the DataFrame")
_NOTES = ("README", "LICENSE", "SOURCES", "NOTES")
_INTERVAL_ENDING = re.compile(r"[-_.]\d{1,3}(m|min|h|d)$", re.IGNORECASE)


def import_path(
    store: MarketStore,
    path: Path,
    kind: str | None,
    ticker: str | None,
    options: ReadOptions,
    *,
    overrule: bool = False,
) -> FolderImport:
    if path.is_dir():
        if kind or ticker:
            raise BadInputError(
                f"{path} is a folder, whose files name their kind and ticker. Leave those out."
            )
        return import_folder(store, path, options, overrule=overrule)
    if not path.exists():
        raise BadInputError(f"There is no file or folder {path}. Check the path.")
    if not kind:
        raise BadInputError(f"A single file needs --kind ({', '.join(Kind)}), and mostly --ticker.")
    imported = import_file(store, path, parse_kind(kind), ticker, options, overrule=overrule)
    return FolderImport(files=[imported], skipped=[])


def import_frame(
    store: MarketStore,
    frame: pd.DataFrame,
    kind: str | None,
    ticker: str | None,
    options: ReadOptions,
    *,
    overrule: bool = False,
) -> FolderImport:
    """By way of a Parquet file, so that a frame meets every check that a file does."""
    if not kind:
        raise BadInputError(f"A DataFrame needs a kind ({', '.join(Kind)}), and mostly a ticker.")
    with TemporaryDirectory() as folder:
        path = Path(folder) / "frame.parquet"
        try:
            frame.to_parquet(path)
        except (ValueError, OverflowError, pa.ArrowException) as error:
            raise BadInputError(
                f"cannot import {_FRAME} ({error}); give each column its own name and one type"
            ) from error
        imported = import_file(store, path, parse_kind(kind), ticker, options, overrule=overrule, name=_FRAME)
    return FolderImport(files=[imported], skipped=[])


def import_file(
    store: MarketStore,
    path: Path,
    kind: Kind,
    ticker: str | None = None,
    options: ReadOptions = NO_OPTIONS,
    *,
    overrule: bool = False,
    name: Path | None = None,
) -> ImportResult:
    """Import one ticker's rows, or with None those of every ticker that the file names.

    With `overrule` they replace stored prices that they contradict. `name` stands for the path in all words.
    """
    kind, ticker, name = parse_kind(kind), None if ticker is None else normalise_ticker(ticker), name or path
    if ticker and kind is not Kind.MACRO:
        require_known_market(ticker)
    with under_way(Work(f"Importing {name.name}")):
        with naming(f"cannot import {name}"):
            file = replace(_read(path, kind, ticker, options, overrule), path=name)
        with store.writing(Change(f"import {name}")) as tables, naming(f"cannot import {name}"):
            return _write(tables, file)


def import_folder(
    store: MarketStore, folder: Path, options: ReadOptions = NO_OPTIONS, *, overrule: bool = False
) -> FolderImport:
    """Import every good file named KIND/**/TICKER.* under the folder."""
    # Reading comes first, so that the store is locked only while it is written.
    files, skipped, failed = [], [], []
    options = replace(options, in_folder=True)
    with counted("Reading the folder", [*_find_files(folder)], "files") as found:
        for path, kind in found:
            if kind is None:
                skipped.append((path, _OUTSIDE))
            elif path.suffix.lower() not in SUFFIXES or path.stem.upper() in _NOTES:
                skipped.append((path, "not a CSV, TSV, JSON, JSON Lines, Parquet or xlsx file of data"))
            else:
                try:
                    files.append(_read(path, kind, _ticker_of(path), options, overrule))
                except NoTickerError:
                    skipped.append((path, "neither its name nor a column of it gives a ticker"))
                except BadInputError as error:
                    failed.append((path, str(error)))
    if not files:
        passed_over = "".join(f"; skipped {path.name} ({reason})" for path, reason in skipped[:3])
        raise BadInputError(
            describe_failures(failed) or f"{folder} has nothing to import: {_LAYOUT}{passed_over}"
        )
    results = []
    with store.writing(Change(f"import {folder}")) as tables, counted("Storing", files, "files") as read:
        for file in read:
            try:
                with tables.all_or_none():
                    results.append(_write(tables, file))
            except BadInputError as error:
                failed.append((file.path, str(error)))
        if not results:
            raise BadInputError(describe_failures(failed))
    return FolderImport(files=results, skipped=skipped, failed=sorted(failed))


def _find_files(folder: Path) -> Iterator[tuple[Path, Kind | None]]:
    for entry in _entries(folder):
        if entry.is_dir() and entry.name.lower() in tuple(Kind):
            yield from ((path, Kind(entry.name.lower())) for path in _files_under(entry, set()))
        else:
            yield entry, None


def _entries(folder: Path) -> list[Path]:
    try:  # Excel keeps a lock file, ~$NAME, beside a workbook that is open.
        return sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "~$")))
    except OSError as error:
        raise BadInputError(f"cannot open the folder {folder} ({error.strerror}); check the path") from error


def _files_under(folder: Path, seen: set[Path]) -> Iterator[Path]:
    if folder.resolve() not in seen:  # A link may lead back to a folder above.
        seen.add(folder.resolve())
        for entry in _entries(folder):
            yield from _files_under(entry, seen) if entry.is_dir() else [entry]


def _ticker_of(path: Path) -> str | None:
    with suppress(BadInputError):
        return normalise_ticker(_INTERVAL_ENDING.sub("", path.stem))
    return None


def _read(path: Path, kind: Kind, ticker: str | None, options: ReadOptions, overrule: bool) -> ReadFile:
    readings = READERS[kind](path, ticker, options)
    for reserved in filter(is_simulated, (reading.ticker for reading in readings)):
        raise BadInputError(f"{reserved} is reserved for the simulated market; use another ticker name")
    with path.open("rb") as file:
        content = hashlib.file_digest(file, "sha256").hexdigest()
    readings = readings if kind is Kind.MACRO else _of_known_markets(readings)
    return ReadFile(path, kind, readings, content, rezoned=options.zone is not None, overrules=overrule)


def _of_known_markets(readings: list[Reading]) -> list[Reading]:
    """A few odd names among a file's tickers do not cost the rest."""
    known, refusals = [], []
    for reading in readings:
        try:
            require_known_market(reading.ticker)
            known.append(reading)
        except BadInputError as error:
            refusals.append(error)
    if not known:
        raise refusals[0]
    known[0].warnings.extend(f"a ticker is left out: {error}" for error in refusals)
    return known


def _write(tables: Tables, file: ReadFile) -> ImportResult:
    several, warnings = len(file.readings) > 1, []
    with counted(f"Storing {file.path.name}", file.readings, "tickers") as readings:
        for reading in readings:
            whose = f"{reading.ticker}: " if several else ""
            with naming(f"for {reading.ticker}") if several else nullcontext():
                changes = store_reading(tables, file, reading)
            warnings += [whose + warning for warning in reading.warnings + changes]
    series = [summary_of(file.kind, reading) for reading in file.readings]
    return ImportResult(
        file=file.path,
        ticker=None if several else series[0].ticker,
        kind=file.kind,
        rows=sum(each.rows for each in series),
        first=min((each.first for each in series), key=str),
        last=max((each.last for each in series), key=str),
        warnings=warnings,
        series=series,
    )
