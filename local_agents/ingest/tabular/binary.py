"""Parquet files and Excel workbooks as text cells."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa

from local_agents.errors import BadInputError
from local_agents.ingest.tabular.grid import Cells, Layout, Row, grid_cells, header_score, stack_tickers
from local_agents.ingest.tabular.records import as_text
from local_agents.ingest.tabular.text import check_size

MAX_PARQUET_ROWS = 20_000_000


def parquet_cells(file: BinaryIO) -> Cells:
    import pyarrow.parquet

    with _intact("Parquet file"):
        source = pyarrow.parquet.ParquetFile(file)
        if source.metadata.num_rows > MAX_PARQUET_ROWS:
            raise BadInputError(f"it is over the limit of {MAX_PARQUET_ROWS:,} rows; split it by date")
        groups = map(source.metadata.row_group, range(source.num_row_groups))
        check_size(sum(group.total_byte_size for group in groups), what="a file unpacked")
        frame = source.read().to_pandas(types_mapper=pd.ArrowDtype)
        if not isinstance(frame.index, pd.RangeIndex):
            frame = frame.reset_index(allow_duplicates=True)
        texts = pd.DataFrame({place: _texts(frame.iloc[:, place]) for place in range(frame.shape[1])})
    texts.index = pd.RangeIndex(1, len(texts) + 1)
    if frame.columns.nlevels != 2:
        return Cells(texts.set_axis(list(map(str, frame.columns)), axis=1), "row")
    # yfinance's two levels, in either order. The first column is the date.
    levels = frame.columns.swaplevel() if frame.columns.names[0] == "Ticker" else frame.columns
    names, owners = (list(map(str, levels.get_level_values(level))) for level in (0, 1))
    return Cells(stack_tickers(texts.set_axis(["Date", *names[1:]], axis=1), ["", *owners[1:]]), "row")


def _texts(column: pd.Series) -> pd.Series:
    values = pa.array(column)
    if pa.types.is_nested(values.type):
        return pd.Series(list(map(as_text, values.to_pylist())), dtype="str")
    if pa.types.is_binary(values.type):
        return pd.Series("", index=range(len(values)), dtype="str")
    return pd.Series(pd.array(values.cast(pa.large_string()), dtype="str")).fillna("")


def workbook_cells(file: BinaryIO, known: set[str], layout: Layout | None) -> Cells:
    """The sheet whose header names most fields."""
    import openpyxl

    with _intact("xlsx workbook"), warnings.catch_warnings(action="ignore"):  # About styles that it drops.
        check_size(sum(part.file_size for part in zipfile.ZipFile(file).infolist()), what="a file unpacked")
        with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
            scores = {sheet: header_score(_rows(sheet), known)[0][:2] for sheet in book.worksheets}
            best, *others = (sheet for sheet, score in scores.items() if score == max(scores.values()))
            cells = grid_cells(_rows(best), known, layout, "row")
    if others:
        cells.warnings.append(f"only the sheet {best.title!r} is read; save {others[0].title!r} on its own")
    return cells


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some programs state them wrongly.
    for number, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        row = ["" if value is None else str(value) for value in values]
        if "".join(row).strip():
            yield number, row


@contextmanager
def _intact(what: str) -> Iterator[None]:
    try:
        yield
    except (BadInputError, MemoryError):
        raise
    except Exception as error:  # A damaged file fails in any of the zip, XML and Arrow libraries' ways.
        raise BadInputError(f"it is not a whole {what} ({str(error)[:100]!r}); export it again") from error
