"""The GGUF files of a workspace: found by name or path, checked, and hashed once.

A model named N is the file N.gguf in the folder, or a link of that name to a file elsewhere. The index
beside them holds only hashes, so losing it costs time and nothing else. A pulled model also has N.sha256,
the hash that it arrived with, and if it is split its parts are in N.parts.
"""

import contextlib
import hashlib
import os
import re
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from local_agents.config import Frozen
from local_agents.errors import BadInputError, LocalAgentsError
from local_agents.llm.model_files.catalogue import CATALOGUE, Source
from local_agents.llm.model_files.gguf_file import PART, UnusableError, check_gguf, parts_of
from local_agents.progress.reporting import under_way
from local_agents.progress.work import FileReading
from local_agents.storage import write_whole


class ModelFile(Frozen):
    """Of a split model, `path` is the first part, and the hash and the size cover all."""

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


class ModelLibrary:
    def __init__(self, folder: Path) -> None:
        self.folder = Path(folder).absolute()
        self._index_path = self.folder / "index.json"
        self._hashed: dict[str, _Hashed] = {}

    def path_of(self, name: str) -> Path:
        return self.folder / f"{name}.gguf"

    def parts_folder_of(self, name: str) -> Path:
        return self.folder / f"{name}.parts"

    def checksum_path_of(self, name: str) -> Path:
        return self.folder / f"{name}.sha256"

    def resolve(self, name_or_path: str | Path) -> ModelFile:
        """The usable file behind a name or a path. No model is loaded."""
        text = str(name_or_path)
        if isinstance(name_or_path, str) and (source := self.source_of(text)):
            cure = f"Run `local-agents models pull {text}`"
            if text in CATALOGUE:
                return self._named(text, f"{cure}; with no name it gets this machine's pair.")
            return self._named(source.name, f"{cure}, or give the path of a GGUF file.")
        if isinstance(name_or_path, Path) or os.sep in text or text.lower().endswith(".gguf"):
            path = Path(text).expanduser()
            name = part["model"] if (part := PART.fullmatch(path.name)) else path.stem
            return self._file(name, path, "Give the path of a whole GGUF file of an instruct model.")
        if not os.path.lexists(path := self.path_of(text)):
            known = sorted({*CATALOGUE, *self._names()})
            raise BadInputError(
                f"There is no model {text!r}. Use the path of a GGUF file, OWNER/REPOSITORY:QUANTISATION on "
                f"Hugging Face, server:NAME, or one of: {', '.join(known)}."
            )
        return self._named(
            text, f"Delete {path}, then pull it or register a good file with `local-agents models add PATH`."
        )

    def source_of(self, text: str) -> Source | None:
        """Where a model can be pulled from. A file or folder of that name comes first."""
        if text in CATALOGUE:
            return CATALOGUE[text].source
        return None if os.path.lexists(text) else Source.parse(text)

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
            if link.resolve() != source.path.resolve():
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

    def _named(self, name: str, cure: str) -> ModelFile:
        path, checksum = self.path_of(name), self.checksum_path_of(name)
        file = self._file(name, path, cure)
        pulled = not path.is_symlink() or file.path.parent == self.parts_folder_of(name).resolve()
        if pulled and checksum.exists() and file.sha256.encode() not in checksum.read_bytes():
            raise BadInputError(
                f"The model file {path} is damaged: it is not the file that {checksum.name} describes. {cure}"
            )
        return file

    def _file(self, name: str, path: Path, cure: str) -> ModelFile:
        parts, hashed = parts_of(path), []
        for real in parts:
            try:
                hashed.append(self._hash(real))
            except FileNotFoundError as error:
                raise BadInputError(f"The model file {real} is missing. {cure}") from error
            except OSError as error:
                raise BadInputError(
                    f"The model file {real} cannot be read ({error.strerror}). {cure}"
                ) from error
            except UnusableError as error:
                raise BadInputError(f"The model file {real} {error}. {cure}") from error
        joined = "".join(each.sha256 for each in hashed)
        sha256 = hashlib.sha256(joined.encode()).hexdigest() if len(parts) > 1 else joined
        return ModelFile(name=name, path=parts[0], sha256=sha256, size=sum(each.size for each in hashed))

    def _hash(self, path: Path) -> _Hashed:
        """Only files that passed the check are remembered, so a known file is not even opened."""
        status = path.stat()
        known = self._hashed.get(str(path)) or self._read_index().get(str(path))
        if known and (known.size, known.mtime_ns) == (status.st_size, status.st_mtime_ns):
            return known
        check_gguf(path)
        with path.open("rb") as file, under_way(FileReading(f"Hashing {path.name}", file, status.st_size)):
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


def models_folder(home: Path | None = None) -> Path:
    """LOCAL_AGENTS_MODELS, or else `models` in the workspace."""
    home = home or Path(os.environ.get("LOCAL_AGENTS_HOME", ""))
    return Path(os.environ.get("LOCAL_AGENTS_MODELS") or home / "models").expanduser().resolve()
