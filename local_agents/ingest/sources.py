"""A user's file, folder or DataFrame into the store."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pyarrow as pa

from local_agents.errors import BadInputError
from local_agents.ingest.importer import FolderImport, describe_failures, import_file, import_folder
from local_agents.ingest.tabular.options import ReadOptions
from local_agents.market.kinds import Kind, parse_kind
from local_agents.market.store.market_store import MarketStore

_log = logging.getLogger(__name__)
_FRAME = Path("the DataFrame")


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


def report_import(imported: FolderImport) -> None:
    for path, reason in imported.skipped:
        _log.info(f"Skipped {path}: {reason}")
    for file in imported.files:
        for warning in file.warnings:
            _log.warning(f"{file.file}: {warning}")


def failure_of(imported: FolderImport) -> str | None:
    if not imported.failed:
        return None
    total = len(imported.files) + len(imported.failed)
    return (
        f"{describe_failures(imported.failed)}\nSkipped {len(imported.failed)} of {total} files, and "
        "stored the others. Mend each or move it out of the folder, then run the same command again."
    )


def require_whole(imported: FolderImport) -> None:
    """For callers that would otherwise go on with part of the data."""
    if failure := failure_of(imported):
        raise BadInputError(failure)
