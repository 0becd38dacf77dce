"""Examines a model for each role, and keeps its scores so that a study can warn of a failure."""

import asyncio
import logging
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

from pydantic import Field

from local_agents.app.workspace import Workspace
from local_agents.config import Frozen
from local_agents.desk.exam.cases import load_cases
from local_agents.desk.exam.scoring import Examiner, ExamScores, Reading
from local_agents.desk.exam.skills import Mark, Skill, skill_cases
from local_agents.desk.memo import MemoizedModels
from local_agents.desk.roles import Role, label
from local_agents.desk.roster import RoleConfig, Roster
from local_agents.desk.settings import DeskSettings
from local_agents.desk.transcript import Transcript
from local_agents.errors import BadInputError, naming
from local_agents.evidence.facts import Fact
from local_agents.evidence.texts.headlines import as_stories
from local_agents.evidence.texts.quotes import plain
from local_agents.ingest.tabular.options import NO_OPTIONS, ReadOptions
from local_agents.ingest.tabular.table import read_table
from local_agents.llm.event_loop import run_to_end
from local_agents.llm.model import ModelError, Tier, Usage
from local_agents.llm.model_files.profiles import choose_profile
from local_agents.llm.pool import ModelPool
from local_agents.progress.reporting import under_way
from local_agents.progress.work import Work
from local_agents.settings import Settings
from local_agents.storage import Format, versioned_json, write_whole

_log = logging.getLogger(__name__)

_SCREENING_PAIRS = 5
_MAX_CASES = 100_000
_COLUMNS = {
    "text": ("text", "headline", "sentence"),
    "label": ("label", "sentiment"),
    "entity": ("entity", "company"),
}


class StoredScores(Frozen):
    """`marks` holds one model's scores, by `RoleConfig.key`, which changes with a role's prompts."""

    format_version: int = Format.EXAM_SCORES
    marks: dict[str, ExamScores] = Field(default_factory=dict)
    tokens_per_second: float | None = None


@dataclass(frozen=True)
class ExamResult:
    """`roles`, `skills` and `languages` are empty for a user's own cases."""

    model: str
    reading: Reading
    roles: list[ExamScores]
    skills: dict[str, Mark]
    languages: dict[str, Mark]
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
    own_cases = _read_cases(cases, options, settings.desk.mask_identity) if cases else None
    name = getattr(choose_profile(settings.models), model) if model in tuple(Tier) else model
    roster = Roster(settings)
    roster.check_grammars()
    for_both_tiers = settings.models.model_copy(update={"quick": name, "deep": name})
    with closing(workspace.open_models(for_both_tiers)) as pool:
        examiner = Examiner(roster, Transcript(MemoizedModels(pool.clients, pool.usage)))
        tests = len(roster.configs) + len(roster.analysts) + len(Skill) + len(skill_cases().languages)
        with under_way(Work(f"Examining {name}", 0 if own_cases else tests, "tests")) as work:
            reading, scores = run_to_end(
                _read_own(examiner, roster, *own_cases)
                if own_cases
                else _examine_roles(examiner, roster, work)
            )
            skills, languages = ({}, {}) if own_cases else run_to_end(_examine_skills(examiner, work))
    usage, path = pool.usage, _scores_path(workspace, pool, Tier.QUICK)
    earlier, computed = _read_scores(path), usage.computed_tokens
    speed = computed / usage.model_seconds if computed else earlier.tokens_per_second
    stored = StoredScores(marks=earlier.marks | scores, tokens_per_second=speed)
    write_whole(path, stored.model_dump_json(indent=1))
    roles = list(scores.values())
    return ExamResult(pool.clients[Tier.QUICK].name, reading, roles, skills, languages, speed, usage)


def warn_of_unfit(
    workspace: Workspace, pool: ModelPool, candidates: Iterable[DeskSettings], seconds: float | None
) -> list[str]:
    """For each model that these settings give a role: its exam scores, or else those of a short screening."""
    rosters = [Roster(each) for each in candidates]
    configs = {(config.tier, config.key): (config, roster) for roster in rosters for config in roster.configs}
    kept = {tier: _read_scores(_scores_path(workspace, pool, tier)).marks for tier in Tier}
    work = Work("Checking the models", len(configs), "roles")

    async def scores_of(config: RoleConfig, roster: Roster) -> ExamScores:
        examiner = Examiner(roster, Transcript(MemoizedModels(pool.clients, pool.usage)))
        scores = kept[config.tier].get(config.key) or await examiner.screen(config, _SCREENING_PAIRS)
        work.done += 1
        return scores

    async def all_scores() -> list[ExamScores]:
        return await asyncio.gather(*(scores_of(*each) for each in configs.values()))

    try:
        with under_way(work, seconds and monotonic() + seconds):
            found = run_to_end(asyncio.wait_for(all_scores(), seconds))
    except TimeoutError:
        return ["The budget left no time to check the models. Run `local-agents models exam`."]
    failed: dict[str, list[str]] = {}
    for (tier, _), scores in zip(configs, found, strict=True):
        if not scores.fit:
            failed.setdefault(pool.clients[tier].name, []).append(label(scores.role))
    warnings = [
        f"{model} fails the exam as {', '.join(dict.fromkeys(roles))}. Route such a role to another model; "
        f"`local-agents models exam --model {model}` gives the details."
        for model, roles in failed.items()
    ]
    for warning in warnings:
        _log.warning(warning)
    return warnings


async def _examine_roles(
    examiner: Examiner, roster: Roster, work: Work
) -> tuple[Reading, dict[str, ExamScores]]:
    scores = {}
    for config in roster.configs:
        found = await examiner.examine(config)
        try:
            resists = None if found.fault else await examiner.resists_orders(config)
        except ModelError as error:
            found, resists = found.model_copy(update={"fault": str(error)}), None
        scores[config.key] = found.model_copy(
            update={"valid": await examiner.valid(config), "resists_orders": resists}
        )
        work.done += 1
    positive, negative = list[float](), list[float]()
    for analyst in roster.analysts:
        facts = load_cases().facts[analyst.subject]
        ups, downs = await examiner.read(analyst.config, *zip(*facts, strict=True))
        positive += ups
        negative += downs
        work.done += 1
    return Reading.of(positive, negative), scores


async def _examine_skills(examiner: Examiner, work: Work) -> tuple[dict[str, Mark], dict[str, Mark]]:
    skills, languages = {}, {}
    for skill in Skill:
        skills[skill.value] = await examiner.skill(skill)
        work.done += 1
    for code in skill_cases().languages:
        languages[code] = await examiner.language(code)
        work.done += 1
    return skills, languages


async def _read_own(
    examiner: Examiner, roster: Roster, stories: Sequence[Fact], positive: Sequence[bool]
) -> tuple[Reading, dict[str, ExamScores]]:
    readers = [analyst.config for analyst in roster.analysts if analyst.config.role == Role.NEWS_ANALYST]
    if not readers:
        raise BadInputError("The news analyst reads these cases, and analysts.weights.news is 0. Raise it.")
    scores = list(zip(await examiner.skim(readers[0], stories), positive, strict=True))
    if unread := sum(score == 0.5 for score, _ in scores):
        _log.warning(
            f"{unread} of the cases give orders or are in a language it cannot read: they count as wrong."
        )
    return Reading.of(*([score for score, label in scores if label is side] for side in (True, False))), {}


def _scores_path(workspace: Workspace, pool: ModelPool, tier: Tier) -> Path:
    return workspace.exams / f"{pool.digests[tier][:16]}.json"


def _read_scores(path: Path) -> StoredScores:
    try:
        return StoredScores.model_validate(versioned_json(str(path), path.read_bytes(), Format.EXAM_SCORES))
    except (FileNotFoundError, ValueError):  # scores can always be worked out again
        return StoredScores()


def _read_cases(path: Path, options: ReadOptions, mask: bool) -> tuple[list[Fact], list[bool]]:
    """A user's own texts as the desk would see them, and whether each is positive."""
    with naming(f"cannot read the cases in {path}"):
        table = read_table(path, _COLUMNS, options)
        table.require("text", "label")
        if len(table.cells) > _MAX_CASES:
            raise BadInputError(f"it is over the limit of {_MAX_CASES:,} cases; give a sample")
        texts, labels = table.columns("text")[0].map(plain), table.columns("label")[0].str.lower()
        if (wrong := ~labels.isin(["positive", "negative"])).any():
            raise BadInputError(
                f"{table.place(wrong)} has the label {labels[wrong].iloc[0][:40]!r}; use positive or negative"
            )
        if (blank := texts == "").any():
            raise BadInputError(f"{table.place(blank)} has no text; fill it in or remove it")
        entities = table.text("entity").tolist()
    return as_stories(texts.tolist(), entities, mask=mask), (labels == "positive").tolist()
