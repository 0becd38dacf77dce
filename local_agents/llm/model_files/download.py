"""Fetch a catalogue model from Hugging Face. Nothing else in `llm` uses the network."""

import contextlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from local_agents.errors import BadInputError, LocalAgentsError
from local_agents.llm.model_files.library import ModelFile, ModelLibrary
from local_agents.llm.model_files.profiles import CATALOGUE
from local_agents.storage import explained, is_full_disk, locked, write_whole


def pull(library: ModelLibrary, name: str, progress: Callable[[str], None]) -> ModelFile:
    """The model's file, downloaded only if it is missing or damaged."""
    if name not in CATALOGUE:
        return library.resolve(name)  # a path or an added model: there is nothing to fetch
    # The staging folder outlives a failed download, so that the next pull keeps the files that did arrive.
    staging = library.folder / f".{name}.partial"
    with contextlib.suppress(BadInputError):
        if not staging.exists():
            return library.resolve(name)
    with locked(library.folder / ".pull.lock", "a pull"), explained(f"the models folder {library.folder}"):
        try:
            library.resolve(name)  # another process may have just pulled it
        except BadInputError:
            _install(library, name, staging, progress)
        shutil.rmtree(staging, ignore_errors=True)
    file = library.resolve(name)
    progress(f"{name} is ready: {file.path}")
    return file


def _install(library: ModelLibrary, name: str, staging: Path, progress: Callable[[str], None]) -> None:
    from local_agents.llm.model_files.convert import (  # slow to import, and seldom needed
        CHECKPOINT_FILES,
        convert,
    )

    entry, target = CATALOGUE[name], library.path_of(name)
    if os.path.lexists(target):
        progress(_make_way(library, target))
    progress(f"Downloading {name} from {entry.repository}")
    staging.mkdir(exist_ok=True)
    for abandoned in staging.rglob("*.incomplete"):  # the client never goes on with one, nor removes it
        abandoned.unlink()
    for filename in (entry.gguf_file,) if entry.gguf_file else CHECKPOINT_FILES:
        _download(entry.repository, filename, staging)
    staged = staging / (entry.gguf_file or target.name)
    try:
        if entry.gguf_file is None:
            progress(f"Converting {name} to GGUF (Q8_0)")
            convert(staging, staged, name)
        sha256 = _checked(staged, name)
    except LocalAgentsError:  # what arrived is of no use, unlike after an interrupt or a full disk
        shutil.rmtree(staging)
        raise
    except BaseException:
        if entry.gguf_file is None:
            staged.unlink(missing_ok=True)
        raise
    write_whole(library.checksum_path_of(name), f"{sha256}  {target.name}\n")
    staged.replace(target)


def _make_way(library: ModelLibrary, target: Path) -> str:
    """A whole GGUF file with another hash is kept, since a user may have put it there."""
    try:
        library.resolve(target)
    except BadInputError:
        return f"{target} is damaged and will be replaced"
    aside = target.replace(target.with_name(f"{target.name}.changed"))
    return f"{target} has changed since it was pulled. It is kept as {aside.name}, which you may delete."


def _checked(staged: Path, name: str) -> str:
    try:
        return ModelLibrary(staged.parent).resolve(staged).sha256
    except BadInputError as error:
        raise LocalAgentsError(f"The download of {name} arrived damaged. Pull it again.") from error


def _download(repository: str, filename: str, folder: Path) -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read when the client is first imported
    import huggingface_hub

    try:
        huggingface_hub.hf_hub_download(repository, filename, local_dir=folder)
    except Exception as error:  # the errors of the client's HTTP and Xet transports share no other base
        if is_full_disk(error):
            raise
        failure = error.__cause__ or error  # the client reports even a refusal as a lost connection
        cause = str(failure).strip().partition("\n")[0] or type(failure).__name__
        raise LocalAgentsError(
            f"Cannot download {filename} from {repository}: {cause}\n"
            "Check the connection and the free disk space, then pull again, "
            "or register a local GGUF file with `local-agents models add PATH`."
        ) from error
