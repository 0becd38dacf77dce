"""All that a run was made from, and what came of it. Each run keeps one, so that it can be repeated."""

import hashlib
from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, JsonValue, TypeAdapter
from pydantic_core import to_json, to_jsonable_python

from local_agents.backtest.provenance import Provenance
from local_agents.backtest.window import Window
from local_agents.config import Frozen, flattened
from local_agents.desk.desk import Mode
from local_agents.desk.prompt_sets import BUILT_IN
from local_agents.desk.roster import find_tool
from local_agents.errors import BadInputError
from local_agents.risk.sizing import Portfolio
from local_agents.settings import Settings
from local_agents.storage import Format, damaged, digest, versioned_json
from local_agents.strategies.journal import JournalFile
from local_agents.strategies.named import NamedStrategy
from local_agents.strategies.scores import ScoresFile
from local_agents.strategies.weights import WeightsFile
from local_agents.tracking.store import MANIFEST
from local_agents.tune.definition import Split, StudyDefinition

# Raised when a correction changes what the same inputs give. `app/repeat_fixes.py` names them.
REVISION = 2


class DecideTask(Frozen):
    kind: Literal["decide"] = "decide"
    instants: dict[str, datetime]
    portfolio: Portfolio | None


class StudyTask(Frozen):
    """`trials` counts those that each search finished."""

    kind: Literal["study"] = "study"
    definition: StudyDefinition
    splits: tuple[Split, ...]
    trials: tuple[int, ...]


Task = NamedStrategy | WeightsFile | ScoresFile | JournalFile | DecideTask | StudyTask


class RunManifest(Frozen):
    """`home` is the workspace, and `folder` what relative paths start from. `files` holds their hashes."""

    format_version: int = Format.RUN_MANIFEST
    release: str
    revision: int = 0
    home: str
    folder: str
    task: Task = Field(discriminator="kind")
    window: Window
    settings: Settings
    provenance: Provenance
    files: dict[str, str]
    result: dict[str, JsonValue]

    @classmethod
    def of(
        cls,
        home: Path,
        task: Task,
        window: Window,
        settings: Settings,
        provenance: Provenance,
        result: Mapping[str, object],
    ) -> "RunManifest":
        return cls(
            release=release(),
            revision=REVISION,
            home=f"{home}/",
            folder=f"{Path.cwd()}/",
            task=task,
            window=window,
            settings=settings,
            provenance=provenance,
            files=input_files(task, settings if provenance.digests else None),
            result=plain(result),
        )

    @classmethod
    def read(cls, text: bytes, home: Path) -> "RunManifest":
        """A path inside the run's workspace is taken to have moved with it."""
        subject = f"the run's {MANIFEST}"
        try:
            document = versioned_json(subject, text, Format.RUN_MANIFEST)
            was = TypeAdapter(dict[str, Any]).validate_python(document)["home"]
            old, new = (to_json(each)[:-1] for each in (was, f"{home}/"))
            return cls.model_validate_json(text.replace(old, new))
        except (ValueError, KeyError) as error:
            raise damaged(subject, "it is no whole manifest", "Run its command again.") from error

    @property
    def strategy(self) -> str:
        if isinstance(self.task, DecideTask | StudyTask):
            return Mode.DESK
        return self.task.strategy if isinstance(self.task, NamedStrategy) else self.task.kind

    @property
    def predates_fixes(self) -> bool:
        return self.revision < 1

    @property
    def predates_the_desk(self) -> bool:
        """Whether it asked models, and did so before the desk skimmed and its debate brought evidence."""
        return self.revision < 2 and bool(self.provenance.digests)

    @property
    def text(self) -> str:
        return self.model_dump_json(indent=1, by_alias=True)

    @property
    def inputs(self) -> str:
        """A hash of all but the result and the place."""
        return digest(self.model_dump(mode="json", exclude={"home", "folder", "result"}))


def plain(figures: Mapping[str, object]) -> dict[str, JsonValue]:
    return flattened(to_jsonable_python(figures, inf_nan_mode="null"))


@cache
def release() -> str:
    prompts = digest([path.read_text(encoding="utf-8") for path in sorted(BUILT_IN.glob("*.toml"))])
    return f"{version('local-agents')} (prompts {prompts[:8]})"


def input_files(task: Task, settings: Settings | None) -> dict[str, str]:
    """The hashes of the user's files that the task reads, less any that cannot be read.

    `settings` is None for a run with no desk.
    """
    desks = [settings] if settings else []
    if isinstance(task, WeightsFile | ScoresFile):
        return _hashed([task.path])
    if isinstance(task, NamedStrategy) and task.parts and settings:
        desks = [each for _, each in task.parts if each]
    if isinstance(task, StudyTask) and settings:
        desks += [each for key in task.definition.space for each in task.definition.candidates(key, settings)]
    paths, tools = set[Path](), set[str]()
    for desk in desks:
        paths.update(Path(desk.desk.prompts).expanduser().glob("*.toml") if desk.desk.prompts else ())
        paths.update(
            Path(each).expanduser() for each in (desk.coordinator.policy, desk.portfolio.screen_file) if each
        )
        tools.update(name for own in desk.analysts.own.values() for name in (*own.tools, *own.more_tools))
    return _hashed(sorted(paths)) | {name: found for name in sorted(tools) if (found := _tool_hash(name))}


def _hashed(paths: Iterable[Path]) -> dict[str, str]:
    return {str(path): hashlib.sha256(path.read_bytes()).hexdigest() for path in paths if path.is_file()}


def _tool_hash(name: str) -> str:
    try:
        return find_tool(name)[1]
    except BadInputError:
        return ""
