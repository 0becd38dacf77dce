"""Which reader of cells a file needs."""

import re
from itertools import chain
from pathlib import Path

from local_agents.errors import BadInputError
from local_agents.ingest.tabular.binary import parquet_cells, workbook_cells
from local_agents.ingest.tabular.grid import Cells, Layout, delimited_cells
from local_agents.ingest.tabular.options import ReadOptions
from local_agents.ingest.tabular.records import json_cells
from local_agents.ingest.tabular.text import opened, read_lines

_JSON = (".json", ".jsonl", ".ndjson")
SUFFIXES = (".csv", ".tsv", ".txt", *_JSON, ".parquet", ".pq", ".xlsx", ".xlsm")
_UNREAD_SUFFIXES = (".xls", ".ods", ".numbers", ".zip", ".gz", ".pdf")
_JSON_START = re.compile(r"\s*(\{|\[\s*([{\[\]]|$))")


def read_cells(
    path: Path, known: set[str], options: ReadOptions, layout: Layout | None, ticker: str | None
) -> Cells:
    """`known` holds the plain column names by which a header is recognised."""
    suffix = path.suffix.lower()
    with opened(path) as file:
        if suffix in _UNREAD_SUFFIXES:
            raise BadInputError(f"{suffix} files are not read; unpack it, or save it as CSV or xlsx")
        if suffix in (".parquet", ".pq"):
            return parquet_cells(file)
        if suffix in (".xlsx", ".xlsm"):
            return workbook_cells(file, known, layout)
        lines = read_lines(file, options.encoding, ticker)
        first = next(lines, "")
        if suffix in _JSON or _JSON_START.match(first):
            return json_cells(chain([first], lines), path.stat().st_size, known, layout)
        return delimited_cells(chain([first], lines), known, layout)
