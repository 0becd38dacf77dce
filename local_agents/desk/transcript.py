"""Puts a role's task to its model, and keeps a decision's calls and evidence in order."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

from local_agents.desk.decision import Failed, Output, Revision, ScoredAnswer, Step, ToolUse
from local_agents.desk.memo import MemoizedModels, key_of
from local_agents.desk.prompt_sets import Task
from local_agents.desk.roles import label
from local_agents.desk.roster import RoleConfig
from local_agents.desk.statements import Statement, statement_schema
from local_agents.errors import BadInputError
from local_agents.evidence.facts import Evidence, Fact
from local_agents.evidence.tools import Tool
from local_agents.llm.client import Client
from local_agents.llm.model import ModelError, Tier
from local_agents.llm.tool_loop import Schema, ToolCall, call_schema

Answer = TypeVar("Answer")
_Asking = Callable[[Client, str], Awaitable[tuple[Any, Output, int]]]


class Offer(NamedTuple):
    """What a model is told of a tool, for one that is no evidence `Tool`."""

    name: str
    summary: str
    arguments: Schema


class Excerpt(NamedTuple):
    """What one stage added to a transcript. A study keeps very many, and tuples are smaller than dicts."""

    steps: tuple[Step, ...]
    tokens: int
    evidence: tuple[tuple[str, Evidence], ...]
    stances: tuple[tuple[str, float], ...]
    revisions: tuple[Revision, ...]


class Transcript:
    """Stages add to it as they go, so a decision that fails keeps all that came before.

    Each method that asks starts its call at once, so calls asked before any is awaited share a batch.
    """

    def __init__(
        self, models: MemoizedModels, on_step: Callable[[Step], None] | None = None, escalated: bool = False
    ) -> None:
        self.models, self.escalated, self._on_step = models, escalated, on_step
        self.tokens = 0
        self.evidence: dict[str, Evidence] = {}
        self.stances: dict[str, float] = {}
        self.revisions: tuple[Revision, ...] = ()
        self._steps: list[Step | None] = []

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(filter(None, self._steps))

    def aside(self) -> "Transcript":
        """An empty one for a stage or a role, whose `excerpt` is then taken in."""
        return Transcript(self.models, self._on_step, self.escalated)

    def excerpt(self) -> Excerpt:
        evidence, stances = tuple(self.evidence.items()), tuple(self.stances.items())
        return Excerpt(self.steps, self.tokens, evidence, stances, self.revisions)

    def take_in(self, excerpt: Excerpt) -> None:
        steps, tokens, evidence, stances, revisions = excerpt
        self._steps += steps
        self.tokens += tokens
        self.evidence |= evidence
        self.stances |= stances
        self.revisions = revisions or self.revisions

    def count_reuse(self, steps: Sequence[Step], tokens: int) -> None:
        """Remembered calls count, and are shown, as if they had been asked."""
        self.models.usage.calls += len(steps)
        self.models.usage.nominal_tokens += tokens
        if self._on_step:
            for step in steps:
                self._on_step(step)

    def score(
        self, config: RoleConfig, task: str, shown: str, round_: int = 0, heard: str = ""
    ) -> Awaitable[float]:
        """`heard` is what other roles have said."""
        question = config.prompts.questions[task]

        async def ask(client: Client, prompt: str) -> tuple[float, Output, int]:
            scored = await client.score(prompt, config.prompts.calibrated[task, bool(heard)])
            output = ScoredAnswer(
                probability=scored.probability, log_odds=scored.log_odds, answers=question.in_full
            )
            return scored.probability, output, scored.tokens

        return self._ask(ask, config, task, question, round_, f"{heard}\n{shown}" if heard else shown)

    def say(
        self, config: RoleConfig, task: str, shown: str, facts: Sequence[Fact] = (), round_: int = 0
    ) -> Awaitable[Statement]:
        """`facts` are those in `shown`: the role may cite them, and any other figure is flagged."""
        text = config.prompts.statements[task]

        async def ask(client: Client, prompt: str) -> tuple[Statement, Output, int]:
            citable = tuple(fact.id for fact in facts)
            schema = statement_schema(text.opening, citable, config.max_cites, config.max_characters)
            generated = await client.generate(prompt, schema)
            said = Statement(**generated.answer.model_dump())
            said = said.checked(text.opening, config.max_characters, (fact.text for fact in facts))
            return said, said, generated.tokens

        return self._ask(ask, config, task, text, round_, shown)

    def choose_tool(
        self, config: RoleConfig, offers: Collection[Offer | Tool], shown: str, round_: int = 0
    ) -> Awaitable[ToolCall | None]:
        async def ask(client: Client, prompt: str) -> tuple[ToolCall | None, Output, int]:
            schema = call_schema({offer.name: offer.arguments for offer in offers}, may_stop=True)
            generated = await client.generate_json(prompt, schema)
            use = ToolUse(**generated.answer)
            return use.call, use, generated.tokens

        if (text := config.prompts.tools) is None:
            raise BadInputError(f"The {label(config.role)} has no [tools] prompt. Add one to its file.")
        listed = "\n".join(f"{offer.name}: {offer.summary}" for offer in offers)
        return self._ask(ask, config, "tools", text, round_, shown, listed)

    def _ask(
        self,
        ask: _Asking,
        config: RoleConfig,
        task: str,
        text: Task,
        round_: int,
        shown: str,
        tools: str = "",
    ) -> Awaitable[Any]:
        tier, results = Tier.DEEP if self.escalated else config.tier, self.models.results
        key = key_of(type(text), config.key, tier, task, round_, shown, tools)
        if known := results.get(key):
            answer, step = known
            self._steps.append(step)
            self.tokens += step.tokens
            self.count_reuse((step,), step.tokens)
            ready: asyncio.Future[Any] = asyncio.Future()  # unlike a task, it costs the loop nothing
            ready.set_result(answer)
            return ready
        place = len(self._steps)
        self._steps.append(None)  # placed when asked, so that the order does not depend on the cache

        async def compute() -> Any:
            client, prompt = self.models.clients[tier], config.prompts.prompt(text, shown, tools)
            step = partial(Step, role=config.role, task=task, model=client.name, round=round_, prompt=prompt)
            try:
                answer, output, tokens = await ask(client, prompt)
            except ModelError as error:
                self._record(place, step(output=Failed(error=str(error)), tokens=0))
                raise ModelError(f"The {label(config.role)} failed: {error}") from error
            self._record(place, results.setdefault(key, (answer, step(output=output, tokens=tokens)))[1])
            return answer

        return asyncio.ensure_future(compute())

    def _record(self, place: int, step: Step) -> None:
        self._steps[place] = step
        self.tokens += step.tokens
        if self._on_step:
            self._on_step(step)


async def together(calls: Iterable[Awaitable[Answer]]) -> list[Answer]:
    """Awaits calls that have been started. All end before a failure is raised, so the record is whole."""
    answers, failures = [], []
    for call in list(calls):
        try:
            answers.append(await call)
        except Exception as error:  # noqa: BLE001 - raised again below
            failures.append(error)
    if failures:
        # A model's failure ends one decision, and must not hide a fault that ends the run.
        raise min(failures, key=lambda error: isinstance(error, ModelError))
    return answers
