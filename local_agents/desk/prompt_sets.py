"""The prompt files: for one role, the questions that are scored and the statements asked for."""

import re
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import product
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from local_agents.config import Frozen, Table, merged, read_toml, validated
from local_agents.desk.stages.prompt_text import lines
from local_agents.desk.statements import statement_schema
from local_agents.errors import BadInputError
from local_agents.llm.questions import Question
from local_agents.llm.schemas import schema_text_of

BUILT_IN = Path(__file__).parent / "prompts"

_read_built_in = cache(read_toml)  # every trial builds a new roster
_FACT_ID = re.compile(r"^[A-Z]\d+\b", re.MULTILINE)
_Opening = Annotated[str, StringConstraints(pattern=r'^[^"\\\x00-\x1f]{1,60}$')]
_PLACEHOLDER = re.compile(r"\{(brief|evidence|tools)\}")


class Task(Frozen):
    prompt: str

    @field_validator("prompt")
    @classmethod
    def _shows_evidence(cls, prompt: str) -> str:
        if "{evidence}" not in prompt:
            raise ValueError("A prompt must hold {evidence}")
        return prompt

    @cached_property
    def pieces(self) -> tuple[str, ...]:
        """The prompt's own words and the names of its placeholders, by turns."""
        return tuple(_PLACEHOLDER.split(self.prompt))


class QuestionText(Task):
    """`answers` is the due probability of the second label for each anchor: its own, or else the file's.

    A role can reason on a question that has an `opening`. `neutral` and `asks` are as in `Question`.
    """

    lead: str
    labels: tuple[str, str]
    neutral: str = ""
    asks: str = ""
    opening: _Opening | None = None
    anchors: tuple[str, ...] = ()
    answers: tuple[Annotated[float, Field(gt=0, lt=1)], ...] = Field(min_length=2)

    @cached_property
    def in_full(self) -> tuple[str, str]:
        """Each label after the lead, joined as the engine joins them."""
        lead = self.lead + " " * self.lead[-1:].isalnum()
        return lead + self.labels[0], lead + self.labels[1]


class StatementText(Task):
    """The grammar forces `opening`, which keeps a small model in its role."""

    opening: _Opening


class PromptSet(Frozen):
    """`overheard` is a sample thesis and objection, put before the anchors when a role has heard such.

    Anchors are invented, model-labelled cases with no market outcome.
    """

    brief: str = ""
    reasoning: str = "First cite the key fact and say in a few words what happened, in JSON."
    overheard: str = ""
    anchors: tuple[str, ...] = ()
    tools: Task | None = None
    questions: dict[str, QuestionText] = Field(default_factory=dict)
    statements: dict[str, StatementText] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _answers_each_anchor(self) -> Self:
        for name, text in self.questions.items():
            if len(text.answers) != (count := len(text.anchors or self.anchors)):
                raise ValueError(f"questions.{name} has {len(text.answers)} answers for {count} anchors")
        return self

    @property
    def openings(self) -> list[str]:
        asked = (text.opening for text in self.questions.values() if text.opening)
        return [*asked, *(text.opening for text in self.statements.values())]

    def prompt(self, task: Task, evidence: str, tools: str = "", *, reasons: bool = False) -> str:
        """Filled in one pass, so that a placeholder inside a headline stays text."""
        parts = {"brief": self.brief, "evidence": evidence, "tools": tools}
        pieces = [*task.pieces]
        pieces[1::2] = map(parts.__getitem__, pieces[1::2])
        return "".join(pieces) + f"\n{self.reasoning}" * reasons

    @cached_property
    def calibrated(self) -> dict[tuple[str, bool], Question]:
        """By name, and by whether the role has heard others: their words shift a small model's scores."""
        return {key: self._question(*key) for key in product(self.questions, (False, True))}

    def reasoned(self, max_characters: int) -> dict[tuple[str, bool], Question]:
        names = [name for name, text in self.questions.items() if text.opening]
        return {key: self._question(*key, max_characters) for key in product(names, (False, True))}

    def _question(self, name: str, heard: bool, max_characters: int = 0) -> Question:
        text, reasons = self.questions[name], bool(max_characters)
        shown = [lines(self.overheard * heard, each) for each in text.anchors or self.anchors]
        anchors = tuple(
            zip((self.prompt(text, each, reasons=reasons) for each in shown), text.answers, strict=True)
        )
        schemas = (
            schema_text_of(statement_schema(text.opening, tuple(_FACT_ID.findall(each)), 1, max_characters))
            for each in shown
            if reasons and text.opening
        )
        return Question(name, text.lead, text.labels, anchors, text.neutral, text.asks, tuple(schemas))


def load_prompts(names: Sequence[str], folder: Path | None, brief: str | None = None) -> PromptSet:
    """Lays the named files over one another, each with the user's file of that name over it."""
    paths = [place / f"{name}.toml" for name in names for place in (BUILT_IN, folder) if place]
    tables = {
        path: (_read_built_in if path.parent == BUILT_IN else read_toml)(path)
        for path in paths
        if path.exists()
    }
    own = {path: table for path, table in tables.items() if path.parent != BUILT_IN}
    built_in = merged(*(table for path, table in tables.items() if path not in own))
    for path, table in own.items():
        _refuse_unknown_tasks(path, table, built_in)
    table = merged(*tables.values(), {} if brief is None else {"brief": brief})
    return validated(PromptSet, table, " or ".join(map(str, own)))


def check_folder(folder: Path, own_roles: Sequence[str]) -> None:
    """A misnamed file would silently change nothing."""
    if not folder.is_dir():
        raise BadInputError(f"desk.prompts is {folder}, which is not a folder. Check the path.")
    known = sorted({*(path.stem for path in BUILT_IN.glob("*.toml")), *own_roles})
    for path in folder.glob("*.toml"):
        if path.stem not in known:
            raise BadInputError(f"{path} is the prompt file of no role. Name it one of: {', '.join(known)}.")


def _refuse_unknown_tasks(path: Path, table: Table, built_in: Table) -> None:
    for group in ("questions", "statements"):
        known = built_in.get(group, {})
        for name in table[group] if isinstance(table.get(group), dict) else ():
            if name not in known:
                raise BadInputError(f"{path}: there is no {group}.{name}. Use one of: {', '.join(known)}.")
