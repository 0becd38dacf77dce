"""What a GGUF file's header says, and which files make up a split model. No weight is read."""

import math
import mmap
import os
import re
import struct
from pathlib import Path

PART = re.compile(r"(?P<model>.*)-(?P<number>\d{5})-of-(?P<count>\d{5})\.gguf")


class UnusableError(Exception):
    """What is wrong with a file, worded to follow its path."""


def parts_of(path: Path) -> list[Path]:
    """The file behind any links, or all parts of the split model that it belongs to.

    llama.cpp finds the parts by the name of the first, which the last link of Hugging Face's cache loses.
    """
    real = Path(os.path.realpath(path))
    while not PART.fullmatch(path.name) and path.is_symlink() and real.exists():
        path = path.parent / path.readlink()
    if not (part := PART.fullmatch(path.name)) or not int(part["count"]):
        return [real]
    names = (f"{part['model']}-{each + 1:05}-of-{part['count']}.gguf" for each in range(int(part["count"])))
    return [path.parent.resolve() / name for name in names]


def read_header(path: Path) -> "Header":
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise UnusableError("is not a GGUF file")
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            header = Header(data)
            if len(data) < header.file_size:
                raise UnusableError(f"is cut off: it has {len(data):,} of its {header.file_size:,} bytes")
    return header


def check_gguf(path: Path) -> None:
    header, part = read_header(path), PART.fullmatch(path.name)
    if (count := header.numbers.get(b"split.count", 1)) > 1 and not (part and int(part["count"]) == count):
        raise UnusableError(
            f"is one part of a split model, whose names must end as in -00001-of-{count:05}.gguf"
        )
    if not header.tensor_count and count <= 1:
        raise UnusableError("holds no weights")
    if not header.template and not header.numbers.get(b"split.no"):
        raise UnusableError("has no chat template, so it cannot follow instructions")


# GGUF's value types: the numbers with their `struct` codes, then the other two.
_NUMBER_FORMATS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
_TEXT, _ARRAY = 8, 9


class Header:
    """A GGUF file's metadata and tensor table. `gguf.GGUFReader` takes seconds over the vocabulary."""

    def __init__(self, data: mmap.mmap) -> None:
        self._data = data
        self._position = len(b"GGUF")
        if (version := self._number("I")) not in (2, 3):
            raise UnusableError(f"has GGUF version {version}, where llama.cpp reads 2 and 3")
        self.tensor_count = self._number("Q")
        self.numbers: dict[bytes, int] = {}
        self.texts: dict[bytes, bytes] = {}
        self.expert_bytes = 0  # of a mixture of experts
        for _ in range(self._number("Q")):
            self._read_field()
        data_size = max((self._tensor_end() for _ in range(self.tensor_count)), default=0)
        alignment = self.numbers.get(b"general.alignment") or 32
        self.file_size = self._position + -self._position % alignment + data_size

    @property
    def template(self) -> str:
        return self.texts.get(b"tokenizer.chat_template", b"").decode(errors="replace")

    def _read_field(self) -> None:
        key, kind = self._text(), self._number("I")
        if kind == _TEXT:
            self.texts[key] = self._text()
        elif kind == _ARRAY:
            kind, count = self._number("I"), self._number("Q")
            if kind == _TEXT:
                self._skip_texts(count)
            else:
                self._advance(count * struct.calcsize(self._format(kind)))
        else:
            self.numbers[key] = self._number(self._format(kind))

    def _skip_texts(self, count: int) -> None:
        """A vocabulary has half a million, so this loop is bare."""
        data, end, length_at = self._data, self._position, struct.Struct("<Q").unpack_from
        try:
            for _ in range(count):
                end += 8 + length_at(data, end)[0]
        except (struct.error, OverflowError):
            end = len(data) + 1
        self._advance(end - self._position)

    def _tensor_end(self) -> int:
        from gguf import GGML_QUANT_SIZES  # brings numpy, which a warm run should not wait for

        name = self._text()
        if (dimensions := self._number("I")) > 4:
            raise UnusableError("has a damaged header")
        elements = math.prod(self._number("Q") for _ in range(dimensions))
        # A type newer than the gguf package has no known size; the tensor's offset still bounds the file.
        block_elements, block_bytes = GGML_QUANT_SIZES.get(self._number("I"), (1, 0))  # type: ignore[call-overload]
        size = elements // block_elements * block_bytes
        self.expert_bytes += size * (b"_exps." in name)
        return int(self._number("Q") + size)

    def _format(self, kind: int) -> str:
        if kind not in _NUMBER_FORMATS:
            raise UnusableError("has a damaged header")
        return _NUMBER_FORMATS[kind]

    def _number(self, code: str) -> int:
        number: int = struct.unpack_from("<" + code, self._data, self._advance(struct.calcsize(code)))[0]
        return number

    def _text(self) -> bytes:
        start = self._advance(self._number("Q"))
        return self._data[start : self._position]

    def _advance(self, count: int) -> int:
        start = self._position
        self._position += count
        if self._position > len(self._data):
            raise UnusableError("is cut off inside its header")
        return start
