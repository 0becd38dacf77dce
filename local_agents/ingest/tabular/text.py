"""A file's bytes as text, within the limits on its size."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from local_agents.errors import BadInputError
from local_agents.ingest.tabular.locales import likely_encoding
from local_agents.ingest.tabular.options import NO_OPTIONS, ReadOptions
from local_agents.progress.reporting import under_way
from local_agents.progress.work import FileReading

MAX_FILE_BYTES = 2**30
# A JSON document, unlike the other formats, is held whole and as Python objects.
MAX_DOCUMENT_BYTES = 256 * 2**20


def check_size(size: int, limit: int = MAX_FILE_BYTES, what: str = "a file") -> None:
    if size > limit:
        raise BadInputError(f"it is over the limit of {limit >> 20:,} MB for {what}; split it by date")


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    try:
        if not path.is_file():
            raise BadInputError("there is no such file; check the path")
        check_size(size := path.stat().st_size)
        with path.open("rb") as file, under_way(FileReading(f"Reading {path.name}", file, size)):
            yield file
    except OSError as error:
        raise BadInputError(f"it cannot be read ({error.strerror or error}); check the file") from error


def read_text(path: Path, options: ReadOptions = NO_OPTIONS, ticker: str | None = None) -> str:
    """The whole of a file, for layouts that are not tables."""
    with opened(path) as file:
        check_size(path.stat().st_size, MAX_DOCUMENT_BYTES, "one JSON document")
        text = "".join(read_lines(file, options.encoding, ticker))
    if not text.strip():
        raise BadInputError("it is empty; export it again")
    return text


def read_lines(file: BinaryIO, encoding: str | None, ticker: str | None = None) -> Iterator[str]:
    """Lines with their ends, whichever kind those are."""
    found = json.detect_encoding(file.read(4))
    file.seek(0)
    # A byte order mark outranks --encoding, which has to serve every file of a folder.
    label = found if found in ("utf-8-sig", "utf-16", "utf-32") else encoding or found
    try:
        with io.TextIOWrapper(file, label, newline="") as text:
            while line := text.readline(MAX_DOCUMENT_BYTES + 1):
                check_size(len(line), MAX_DOCUMENT_BYTES, "one line")
                yield line
    except UnicodeError as error:
        raise BadInputError(
            f"it is not {label.removesuffix('-sig').upper()} text; save it as CSV UTF-8, or name its "
            f"encoding, such as --encoding {likely_encoding(ticker)}"
        ) from error
    except LookupError as error:
        raise BadInputError(
            f"--encoding {label!r} is unknown; give one that Python knows, such as {likely_encoding(ticker)}"
        ) from error
