"""The GGUF files of a workspace: found by name or path, checked, and hashed once.

A model named N is the file N.gguf in the folder, or a link of that name to a file elsewhere. The index
beside them holds only hashes, so losing it costs time and nothing else. A pulled model also has N.sha256,
the hash that it arrived with.
"""

import contextlib
import hashlib
import math
import mmap
import os
import re
import struct
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from local_agents.config import Frozen
from local_agents.errors import BadInputError, LocalAgentsError
from local_agents.llm.model_files.profiles import CATALOGUE
from local_agents.storage import write_whole


class ModelFile(Frozen):
    name: str
    path: Path
    sha256: str
    size: int


class _Hashed(Frozen):
    size: int
    mtime_ns: int
    sha256: str


class _Index(Frozen):
    format: Literal[1]
    files: dict[str, _Hashed]


class _UnusableError(Exception):
    """What is wrong with a file, worded to follow its path."""


class ModelLibrary:
    def __init__(self, folder: Path) -> None:
        self.folder = Path(folder).absolute()
        self._index_path = self.folder / "index.json"
        self._hashed: dict[str, _Hashed] = {}

    def path_of(self, name: str) -> Path:
        return self.folder / f"{name}.gguf"

    def checksum_path_of(self, name: str) -> Path:
        return self.folder / f"{name}.sha256"

    def resolve(self, name_or_path: str | Path) -> ModelFile:
        """The usable file behind a name or a path. No model is loaded."""
        text = str(name_or_path)
        if isinstance(name_or_path, Path) or os.sep in text or text.lower().endswith(".gguf"):
            path = Path(text).expanduser()
            return self._file(path.stem, path, "Give the path of a whole GGUF file of an instruct model.")
        path = self.path_of(text)
        if text in CATALOGUE:
            cure = f"Run `local-agents models pull {text}`; with no name it gets this machine's pair."
        elif os.path.lexists(path):
            cure = f"Delete {path}, then register a good file with `local-agents models add PATH`."
        else:
            known = sorted({*CATALOGUE, *self._names()})
            raise BadInputError(
                f"There is no model {text!r}. Use the path of a GGUF file, or one of: {', '.join(known)}."
            )
        file, checksum = self._file(text, path, cure), self.checksum_path_of(text)
        if checksum.exists() and not path.is_symlink() and file.sha256.encode() not in checksum.read_bytes():
            raise BadInputError(
                f"The model file {path} is damaged: it is not the file that {checksum.name} describes. {cure}"
            )
        return file

    def add(self, path: str | Path, name: str | None = None) -> ModelFile:
        """Give a local GGUF file a name, by default that of the file. It stays where it is."""
        source = self.resolve(Path(path))
        name = re.sub(r"[^\w.+-]+", "-", source.name).strip(".+-") if name is None else name
        if not re.fullmatch(r"\w[\w.+-]*", name) or name.lower().endswith(".gguf"):
            raise BadInputError(
                f"{name!r} cannot name a model. Use letters, digits, '.', '-' and '_', without '.gguf'."
            )
        link = self.path_of(name)
        if link.exists():
            if link.resolve() != source.path:
                raise BadInputError(
                    f"The name {name!r} is taken by {link.resolve()}. Choose another name, or delete {link}."
                )
            return self.resolve(name)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)  # at most a link to a file that has gone
            link.symlink_to(source.path)
        except OSError as error:
            raise BadInputError(
                f"Cannot register a model in {self.folder} ({error.strerror}). "
                "Set LOCAL_AGENTS_MODELS to a writable folder, or use the file by its path."
            ) from error
        return self.resolve(name)

    def installed(self) -> list[ModelFile]:
        """Every usable model, by name. `resolve` says what is wrong with one that is left out."""
        usable = []
        for name in self._names():
            with contextlib.suppress(BadInputError):
                usable.append(self.resolve(name))
        return usable

    def hashes(self) -> set[str]:
        """Of the installed models, and of the files used by their path that are still there."""
        found = {each.sha256 for each in self.installed()}
        for path in map(Path, self._read_index()):
            with contextlib.suppress(BadInputError):
                found.add(self.resolve(path).sha256)
        return found

    def _names(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob("*.gguf"))

    def _file(self, name: str, path: Path, cure: str) -> ModelFile:
        real = Path(os.path.realpath(path))
        try:
            hashed = self._hash(real)
        except FileNotFoundError as error:
            raise BadInputError(f"The model file {real} is missing. {cure}") from error
        except OSError as error:
            raise BadInputError(f"The model file {real} cannot be read ({error.strerror}). {cure}") from error
        except _UnusableError as error:
            raise BadInputError(f"The model file {real} {error}. {cure}") from error
        return ModelFile(name=name, path=real, sha256=hashed.sha256, size=hashed.size)

    def _hash(self, path: Path) -> _Hashed:
        """Only files that passed the check are remembered, so a known file is not even opened."""
        status = path.stat()
        known = self._hashed.get(str(path)) or self._read_index().get(str(path))
        if known and (known.size, known.mtime_ns) == (status.st_size, status.st_mtime_ns):
            return known
        _check_gguf(path)
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        hashed = _Hashed(size=status.st_size, mtime_ns=status.st_mtime_ns, sha256=sha256)
        self._hashed[str(path)] = hashed
        with contextlib.suppress(LocalAgentsError):  # in a read-only folder the next process hashes again
            self._write_index(self._read_index() | {str(path): hashed})
        return hashed

    def _read_index(self) -> dict[str, _Hashed]:
        try:
            return _Index.model_validate_json(self._index_path.read_bytes()).files
        except (OSError, ValidationError):
            return {}

    def _write_index(self, files: dict[str, _Hashed]) -> None:
        index = _Index(format=1, files={path: each for path, each in files.items() if Path(path).exists()})
        write_whole(self._index_path, index.model_dump_json(indent=1))


def _check_gguf(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise _UnusableError("is not a GGUF file")
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            header = _Header(data)
            if len(data) < header.file_size:
                raise _UnusableError(f"is cut off: it has {len(data):,} of its {header.file_size:,} bytes")
    if header.numbers.get(b"split.count", 1) > 1:
        raise _UnusableError("is one part of a split model, which `llama-gguf-split --merge` can join")
    if not header.tensor_count:
        raise _UnusableError("holds no weights")
    if b"tokenizer.chat_template" not in header.texts:
        raise _UnusableError("has no chat template, so it cannot follow instructions")


# GGUF's value types: the numbers with their `struct` codes, then the other two.
_NUMBER_FORMATS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
_TEXT, _ARRAY = 8, 9


class _Header:
    """A GGUF file's metadata and tensor table. `gguf.GGUFReader` takes seconds over the vocabulary."""

    def __init__(self, data: mmap.mmap) -> None:
        self._data = data
        self._position = len(b"GGUF")
        if (version := self._number("I")) not in (2, 3):
            raise _UnusableError(f"has GGUF version {version}, where llama.cpp reads 2 and 3")
        self.tensor_count = self._number("Q")
        self.numbers: dict[bytes, int] = {}
        self.texts: set[bytes] = set()  # the keys of the texts that are not empty
        for _ in range(self._number("Q")):
            self._read_field()
        data_size = max((self._tensor_end() for _ in range(self.tensor_count)), default=0)
        alignment = self.numbers.get(b"general.alignment") or 32
        self.file_size = self._position + -self._position % alignment + data_size

    def _read_field(self) -> None:
        key, kind = self._text(), self._number("I")
        if kind == _TEXT:
            if self._text():
                self.texts.add(key)
        elif kind == _ARRAY:
            kind, count = self._number("I"), self._number("Q")
            if kind == _TEXT:
                for _ in range(count):
                    self._advance(self._number("Q"))
            else:
                self._advance(count * struct.calcsize(self._format(kind)))
        else:
            self.numbers[key] = self._number(self._format(kind))

    def _tensor_end(self) -> int:
        from gguf import GGML_QUANT_SIZES  # brings numpy, which a warm run should not wait for

        self._text()
        if (dimensions := self._number("I")) > 4:
            raise _UnusableError("has a damaged header")
        elements = math.prod(self._number("Q") for _ in range(dimensions))
        # A type newer than the gguf package has no known size; the tensor's offset still bounds the file.
        block_elements, block_bytes = GGML_QUANT_SIZES.get(self._number("I"), (1, 0))  # type: ignore[call-overload]
        return int(self._number("Q") + elements // block_elements * block_bytes)

    def _format(self, kind: int) -> str:
        if kind not in _NUMBER_FORMATS:
            raise _UnusableError("has a damaged header")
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
            raise _UnusableError("is cut off inside its header")
        return start


def models_folder(home: Path | None = None) -> Path:
    """LOCAL_AGENTS_MODELS, or else `models` in the workspace."""
    home = home or Path(os.environ.get("LOCAL_AGENTS_HOME", ""))
    return Path(os.environ.get("LOCAL_AGENTS_MODELS") or home / "models").expanduser().resolve()
