"""Fetch a model from Hugging Face."""

import contextlib
import logging
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from local_agents.errors import BadInputError, LocalAgentsError
from local_agents.llm.model_files.catalogue import CATALOGUE, Source
from local_agents.llm.model_files.gguf_file import PART
from local_agents.llm.model_files.library import ModelFile, ModelLibrary
from local_agents.progress.reporting import under_way
from local_agents.progress.work import BYTES, Work
from local_agents.storage import explained, is_full_disk, locked, write_whole

_log = logging.getLogger(__name__)
_QUANTISATION = re.compile(r"(?:^|[-_./])((?:UD-)?(?:[IT]?Q\d\w*|B?F\d\d|[A-Z]*FP\d+\w*))$", re.IGNORECASE)
# A vision encoder, or the draft model of speculative decoding, lies beside the model under a like name.
_COMPANION = re.compile(r"mmproj|imatrix|(?:^|/)(?:mtp|eagle\d*|dflash|draft)[-_/]", re.IGNORECASE)


def pull(library: ModelLibrary, wanted: str) -> ModelFile:
    """The model's file, downloaded only if it is missing or damaged."""
    if not (source := library.source_of(wanted)):
        return library.resolve(wanted)  # a path or an added model: there is nothing to fetch
    name = wanted if wanted in CATALOGUE else source.name
    # The staging folder outlives a failed download, so that the next pull keeps the files that did arrive.
    staging = library.folder / f".{name}.partial"
    with contextlib.suppress(BadInputError):
        if not staging.exists():
            return library.resolve(name)
    with locked(library.folder / ".pull.lock", "a pull"), explained(f"the models folder {library.folder}"):
        try:
            library.resolve(name)  # another process may have just pulled it
        except BadInputError:
            _install(library, name, source, staging)
        shutil.rmtree(staging, ignore_errors=True)
    file = library.resolve(name)
    _log.info(f"{name} is ready: {file.path}")
    return file


def _install(library: ModelLibrary, name: str, source: Source, staging: Path) -> None:
    from local_agents.llm.model_files.convert import checkpoint_files, convert  # slow to import

    wanted = [] if source.convert else [source.file] if source.file else _files_of(source)
    target = library.path_of(name)
    if os.path.lexists(target):
        _log.info(_make_way(library, target))
    _log.info(f"Downloading {name} from {source.repository}")
    staging.mkdir(exist_ok=True)
    for abandoned in staging.rglob("*.incomplete"):  # the client never goes on with one, nor removes it
        abandoned.unlink()
    for filename in wanted or checkpoint_files(staging):
        _download(source.repository, filename, staging)
    staged = [staging / each for each in wanted or [target.name]]
    try:
        if source.convert:
            convert(staging, staged[0], name, source.quantisation)
        sha256 = _checked(staged[0], name)
    except LocalAgentsError:  # what arrived is of no use, unlike after an interrupt or a full disk
        shutil.rmtree(staging)
        raise
    except BaseException:
        if source.convert:
            staged[0].unlink(missing_ok=True)
        raise
    write_whole(library.checksum_path_of(name), f"{sha256}  {target.name}\n")
    if len(staged) == 1:
        staged[0].replace(target)
        return
    (folder := library.parts_folder_of(name)).mkdir(exist_ok=True)
    for part in staged:
        part.replace(folder / part.name)
    target.unlink(missing_ok=True)
    target.symlink_to(Path(folder.name, staged[0].name))


def _download(repository: str, filename: str, staging: Path) -> None:
    work = Work(f"Downloading {Path(filename).name}", unit=BYTES)
    with _from_hub(f"download {filename} from {repository}") as hub, under_way(work):
        hub.hf_hub_download(repository, filename, local_dir=staging, tqdm_class=_bar_for(work))


def _bar_for(work: Work) -> type:
    """The client reports only to a bar. Over Xet it has two: bytes received, and bytes written."""
    from huggingface_hub.utils.tqdm import tqdm

    class Bar(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"disable": True})  # type: ignore[no-untyped-call]
            work.total = work.total or options.get("total") or 0

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            work.done = max(work.done, int(self.n))

    return Bar


def _files_of(source: Source) -> list[str]:
    """The one file of that quantisation, or its parts in order."""
    with _from_hub(f"list the files of {source.repository}") as hub:
        listed = hub.list_repo_files(source.repository)
    models: dict[str, list[str]] = {}
    for file in sorted(each for each in listed if each.endswith(".gguf") and not _COMPANION.search(each)):
        stem = part["model"] if (part := PART.fullmatch(file)) else file.removesuffix(".gguf")
        models.setdefault(stem, []).append(file)
    # A file's own name also chooses it, where two have one quantisation.
    names = {stem: Path(stem).name for stem in models}
    labels = {stem: found[1] if (found := _QUANTISATION.search(stem)) else names[stem] for stem in models}
    asked = source.quantisation.lower().removesuffix(".gguf")
    matches = [stem for stem in models if asked in (labels[stem].lower(), names[stem].lower())]
    if len(matches) == 1:
        files = models[matches[0]]  # some repositories have a model both whole and split
        return [file for file in files if not PART.fullmatch(file)] or files
    if not models:
        raise BadInputError(
            f"{source.repository} holds no GGUF file. Name a repository that does; most end in -GGUF."
        )
    offered = [names[stem] for stem in matches] or sorted(set(labels.values()))
    raise BadInputError(
        f"{source.repository} has {len(matches) or 'no'} files of {source.quantisation}. Put one of these "
        f"after the colon in {source.repository}:{offered[0]}: {', '.join(offered)}."
    )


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
        raise LocalAgentsError(
            f"The download of {name} arrived damaged, or is no instruct model: it {error.__cause__}. Pull it "
            "again, or choose another."
        ) from error


@contextlib.contextmanager
def _from_hub(aim: str) -> Iterator[ModuleType]:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read when the client is first imported
    import huggingface_hub

    try:
        yield huggingface_hub
    except Exception as error:  # the errors of the client's HTTP and Xet transports share no other base
        if is_full_disk(error):
            raise
        failure = error.__cause__ or error  # the client reports even a refusal as a lost connection
        cause = str(failure).strip().partition("\n")[0] or type(failure).__name__
        raise LocalAgentsError(
            f"Cannot {aim}: {cause}\n"
            "Check the name, the connection and the free disk space (and set HF_TOKEN for a gated model), "
            "then pull again, or register a local GGUF file with `local-agents models add PATH`."
        ) from error
