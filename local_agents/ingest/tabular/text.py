"""A file's bytes as text, within the limits on its size."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

from local_agents.errors import BadInputError
from local_agents.ingest.tabular.locales import likely_encoding
from local_agents.ingest.tabular.options import NO_OPTIONS, ReadOptions

MAX_FILE_BYTES = 2**30
# A JSON document, unlike the other formats, is held whole and as Python objects.
MAX_DOCUMENT_BYTES = 256 * 2**20
_BLOCK_BYTES = 2**20
_NOT_TEXT = "it is not {} text; save it as CSV UTF-8, or name its encoding, such as --encoding {}"
# A byte order mark outranks --encoding, which has to serve every file of a folder.
_MARKS = {
    (codecs.BOM_UTF8,): "utf-8-sig",
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
}


def check_size(size: int, limit: int = MAX_FILE_BYTES, what: str = "a file") -> None:
    if size > limit:
        raise BadInputError(f"it is over the limit of {limit >> 20:,} MB for {what}; split it by date")


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    try:
        if not path.is_file():
            raise BadInputError("there is no such file; check the path")
        check_size(path.stat().st_size)
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise BadInputError(f"it cannot be read ({error.strerror or error}); check the file") from error


def read_text(path: Path, options: ReadOptions = NO_OPTIONS, ticker: str | None = None) -> str:
    """The whole of a file, for layouts that are not tables."""
    with opened(path) as file:
        check_size(path.stat().st_size, MAX_DOCUMENT_BYTES, "one JSON document")
        text = "".join(_decoded(file, options.encoding, ticker))
    if not text.strip():
        raise BadInputError("it is empty; export it again")
    return text


def read_lines(file: BinaryIO, encoding: str | None, ticker: str | None = None) -> Iterator[str]:
    """Lines with their ends, whichever kind those are."""
    unfinished: list[str] = []
    for block in _decoded(file, encoding, ticker):
        unfinished.append(block)
        if "\n" in block or "\r" in block:
            *lines, last = io.StringIO("".join(unfinished), newline="")
            unfinished = [last]
            yield from lines
        check_size(len(unfinished) * _BLOCK_BYTES, MAX_DOCUMENT_BYTES, "one line")
    yield from io.StringIO("".join(unfinished), newline="")


def _decoded(file: BinaryIO, encoding: str | None, ticker: str | None) -> Iterator[str]:
    start = file.read(4)
    file.seek(0)
    label = next((name for marks, name in _MARKS.items() if start.startswith(marks)), encoding or "UTF-8")
    try:
        with io.TextIOWrapper(file, label, newline="") as text:
            for block in iter(partial(text.read, _BLOCK_BYTES), ""):
                if "\0" in block:
                    raise BadInputError(f"it has NUL bytes, so {_NOT_TEXT.format(label, 'utf-16le')}")
                yield block
    except UnicodeError as error:
        likely = "utf-16le" if b"\0" in start else likely_encoding(ticker)
        raise BadInputError(_NOT_TEXT.format(label.removesuffix("-sig"), likely)) from error
    except LookupError as error:
        raise BadInputError(
            f"--encoding {label!r} is unknown; give one that Python knows, such as {likely_encoding(ticker)}"
        ) from error
