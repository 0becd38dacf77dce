"""What all stores share: versions, locks, files that are never half written, and faults put in words."""

import errno
import hashlib
import logging
import os
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic_core import from_json, to_json

from local_agents.errors import BadInputError, LocalAgentsError

_log = logging.getLogger(__name__)
_SILENT_SECONDS = 1


_AGAIN = "then run the same command again"


class Format:
    """The version of each store that this release writes. Raising one takes a tested migration."""

    MARKET_STORE = DECISION_RECORD = 2
    CALL_CACHE = JOURNAL = EXAM_SCORES = HOLDOUT_USE = 1
    STUDY = TOML = MLFLOW_EXPERIMENT = RUN_MANIFEST = EXPORT = 1


class BusyError(LocalAgentsError):
    """Another command holds a lock that is not waited for."""


@contextmanager
def locked(path: Path, doing: str, *, wait: bool = True) -> Iterator[None]:
    """One holder at a time, across processes. The system releases the lock of one that dies.

    `doing` is what a holder does, for the message. With no `wait`, a lock that is held raises BusyError.
    """
    lock = FileLock(path)
    with explained(f"the folder {path.parent}"):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(_SILENT_SECONDS if wait else 0)
        except Timeout as error:
            if not wait:
                raise BusyError(
                    f"Cannot start {doing}: it is running already. Wait for it to end."
                ) from error
            _log.info(f"Waiting for another command to finish {doing}")
            lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Gives a file to write, which becomes `path` if the block finishes.

    A folder has one writer at a time, so any other draft in it is that of a killed one.
    """
    folder = path.parent
    with locked(folder / ".writing.lock", f"writing to {folder}"), explained(str(path)):
        _remove_drafts(folder)
        draft = folder / f".draft-{uuid.uuid4().hex}"
        try:
            yield draft
            with draft.open("rb") as file:
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            _remove_drafts(folder)


def write_whole(path: Path, text: str) -> None:
    """A reader finds the old file or the new one, never half of it."""
    with drafting(path) as draft:
        draft.write_text(text, encoding="utf-8")


def _remove_drafts(folder: Path) -> None:
    for draft in folder.glob(".draft-*"):
        draft.unlink()


def require_format(subject: str, found: object, known: int) -> None:
    """An earlier format is for the store itself to migrate."""
    if found is not None and not (isinstance(found, int) and 1 <= found <= known):
        raise BadInputError(
            f"Cannot use {subject}: it has format {found!r} and this release reads up to {known}. "
            "Upgrade local-agents."
        )


def versioned_json(subject: str, text: bytes, known: int) -> object:
    """The version is checked before the fields, which a later release may have changed. Raises ValueError."""
    document = from_json(text)
    if isinstance(document, dict):
        require_format(subject, document.get("format_version"), known)
    return document


def damaged(subject: str, cause: object, cure: str) -> BadInputError:
    return BadInputError(f"Cannot use {subject}: it is damaged ({cause}). {cure}")


@contextmanager
def explained(subject: str, if_damaged: str = "Move it away.") -> Iterator[None]:
    """Words the faults of a disk or of SQLite, also those that a library has wrapped in its own error."""
    try:
        yield
    except (LocalAgentsError, BrokenPipeError):
        raise
    except Exception as error:
        cause: BaseException | None = error
        while cause:
            if isinstance(cause, OSError) and cause.errno:
                raise _of_disk(subject, cause) from error
            if isinstance(cause, sqlite3.Error) and (worded := _of_sqlite(subject, cause, if_damaged)):
                raise worded from error
            cause = cause.__cause__ or (None if cause.__suppress_context__ else cause.__context__)
        raise


def is_full_disk(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def _of_disk(subject: str, error: OSError) -> LocalAgentsError:
    cure = "Free some disk space" if is_full_disk(error) else "Check its path and permissions"
    return LocalAgentsError(f"Cannot use {subject} ({error.strerror}). {cure}, {_AGAIN}.")


def _of_sqlite(subject: str, error: sqlite3.Error, if_damaged: str) -> LocalAgentsError | None:
    """None for what is a fault of the program and not of the file, such as a broken constraint."""
    if str(error).startswith("Could not decode"):  # Python's own error, which has no code
        return damaged(subject, "a text is not UTF-8", if_damaged)
    if str(error).startswith(("no such table", "no such column", "unsupported file format")):
        return damaged(subject, error, if_damaged)
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:  # the higher bits only add detail
        case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
            return damaged(subject, error, if_damaged)
        case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
            cure = "Free some disk space"
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
            cure = "Wait for the other command that is using it"
        case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM:
            cure = "Check its permissions and the free disk space"
        case _:
            return None
    return LocalAgentsError(f"Cannot use {subject} ({error}). {cure}, {_AGAIN}.")


def digest(value: object) -> str:
    return hashlib.sha256(to_json(value)).hexdigest()
