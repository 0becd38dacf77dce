"""Examines a model for each role, and keeps its marks so that a study can warn of a failure."""

import asyncio
import logging
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from local_agents.app.exam_cases import read_cases
from local_agents.app.workspace import Workspace
from local_agents.config import Frozen
from local_agents.desk.exam import cases as papers
from local_agents.desk.exam.scoring import Examiner, ExamScores, Reading
from local_agents.desk.roles import Role, label
from local_agents.desk.roster import RoleConfig, Roster
from local_agents.desk.settings import DeskSettings
from local_agents.desk.transcript import Models, Transcript
from local_agents.errors import BadInputError
from local_agents.ingest.tabular.options import NO_OPTIONS, ReadOptions
from local_agents.llm.event_loop import run_to_end
from local_agents.llm.model import Usage
from local_agents.llm.model_files.profiles import Tier, choose_profile
from local_agents.llm.pool import ModelPool
from local_agents.settings import Settings
from local_agents.storage import versioned_json, write_whole

_log = logging.getLogger(__name__)

FORMAT_VERSION = 1
_SCREENING_PAIRS = 5


class StoredScores(Frozen):
    """One model's marks, by the key of the seat, which changes with its prompts."""

    format_version: int = FORMAT_VERSION
    marks: dict[str, ExamScores] = Field(default_factory=dict)
    tokens_per_second: float | None = None


@dataclass(frozen=True)
class ExamResult:
    """`roles` is empty for a user's own cases."""

    model: str
    reading: Reading
    roles: list[ExamScores]
    tokens_per_second: float | None
    usage: Usage


def run_exam(
    workspace: Workspace,
    settings: Settings,
    model: str,
    cases: Path | None = None,
    options: ReadOptions = NO_OPTIONS,
) -> ExamResult:
    """`model` is a tier, a name or a path."""
    own_cases = read_cases(cases, options) if cases else None
    name = getattr(choose_profile(settings.models), model) if model in tuple(Tier) else model
    roster = Roster(settings)
    roster.check_grammars()
    with closing(
        workspace.open_models(settings.models.model_copy(update={"quick": name, "deep": name}))
    ) as pool:
        examiner = Examiner(roster, Transcript(Models(pool.clients, pool.usage)))
        sitting = _read_own(examiner, roster, *own_cases) if own_cases else _sit(examiner, roster)
        reading, marks = run_to_end(sitting)
    usage, path = pool.usage, _certificate_path(workspace, pool, Tier.QUICK)
    earlier, computed = _read_certificate(path), usage.computed_tokens
    speed = computed / usage.model_seconds if computed else earlier.tokens_per_second
    certificate = StoredScores(marks=earlier.marks | marks, tokens_per_second=speed)
    write_whole(path, certificate.model_dump_json(indent=1))
    return ExamResult(pool.clients[Tier.QUICK].name, reading, list(marks.values()), speed, usage)


def warn_of_unfit(
    workspace: Workspace, pool: ModelPool, candidates: Iterable[DeskSettings], seconds: float | None
) -> list[str]:
    """For each model that these settings give a role: its exam marks, or else those of a short screening."""
    rosters = [Roster(each) for each in candidates]
    configs = {(config.tier, config.key): (config, roster) for roster in rosters for config in roster.configs}
    kept = {tier: _read_certificate(_certificate_path(workspace, pool, tier)).marks for tier in Tier}

    async def marks_of(config: RoleConfig, roster: Roster) -> ExamScores:
        examiner = Examiner(roster, Transcript(Models(pool.clients, pool.usage)))
        return kept[config.tier].get(config.key) or await examiner.screen(config, _SCREENING_PAIRS)

    async def all_marks() -> list[ExamScores]:
        return await asyncio.gather(*(marks_of(*each) for each in configs.values()))

    _log.info("Checking that the models are fit for their roles")
    try:
        found = run_to_end(asyncio.wait_for(all_marks(), seconds))
    except TimeoutError:
        return ["The budget left no time to check the models. Run `local-agents models exam`."]
    failed: dict[str, list[str]] = {}
    for (tier, _), marks in zip(configs, found, strict=True):
        if not marks.fit:
            failed.setdefault(pool.clients[tier].name, []).append(label(marks.role))
    warnings = [
        f"{model} fails the exam as {', '.join(dict.fromkeys(roles))}. Route such a role to another model; "
        f"`local-agents models exam --model {model}` gives the details."
        for model, roles in failed.items()
    ]
    for warning in warnings:
        _log.warning(warning)
    return warnings


async def _sit(examiner: Examiner, roster: Roster) -> tuple[Reading, dict[str, ExamScores]]:
    marks = {}
    for config in roster.configs:
        _log.info(f"Examining the {label(config.role)}")
        found = await examiner.mark(config)
        resists = None if found.fault else await examiner.resists_orders(config)
        marks[config.key] = found.model_copy(
            update={"valid": await examiner.valid(config), "resists_orders": resists}
        )
    positive, negative = list[float](), list[float]()
    for analyst in roster.analysts:
        ups, downs = await examiner.read(
            analyst.config, *zip(*papers.cases().facts[analyst.subject], strict=True)
        )
        positive += ups
        negative += downs
    return Reading.of(positive, negative), marks


async def _read_own(
    examiner: Examiner, roster: Roster, positive: list[str], negative: list[str]
) -> tuple[Reading, dict[str, ExamScores]]:
    readers = [analyst.config for analyst in roster.analysts if analyst.config.role == Role.NEWS_ANALYST]
    if not readers:
        raise BadInputError("The news analyst reads these cases, and analysts.weights.news is 0. Raise it.")
    return Reading.of(*await examiner.read(readers[0], positive, negative)), {}


def _certificate_path(workspace: Workspace, pool: ModelPool, tier: Tier) -> Path:
    return workspace.exams / f"{pool.digests[tier][:16]}.json"


def _read_certificate(path: Path) -> StoredScores:
    try:
        return StoredScores.model_validate(versioned_json(str(path), path.read_bytes(), FORMAT_VERSION))
    except (FileNotFoundError, ValueError):  # marks can always be earned again
        return StoredScores()
