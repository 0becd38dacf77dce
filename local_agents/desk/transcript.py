"""Puts a role's task to its model, and keeps the steps in the order that they were asked."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeVar

from local_agents.desk.decision import Failed, Output, ScoredAnswer, Step, ToolUse
from local_agents.desk.roles import label
from local_agents.desk.roster import RoleConfig
from local_agents.desk.statements import Statement, statement_schema
from local_agents.errors import BadInputError
from local_agents.evidence.facts import Fact
from local_agents.evidence.tools import Tool
from local_agents.llm.client import Client
from local_agents.llm.model import ModelError, Usage
from local_agents.llm.model_files.profiles import Tier
from local_agents.llm.tool_loop import Schema, ToolCall, call_schema

Answer = TypeVar("Answer")
_Asking = Callable[[Client, str], Awaitable[tuple[Any, Output, int]]]


class Offer(NamedTuple):
    """A tool as a model is told of it."""

    name: str
    summary: str
    arguments: Schema

    @classmethod
    def of(cls, tool: Tool) -> "Offer":
        return cls(tool.name, tool.summary, tool.arguments)


@dataclass
class Models:
    """The two models, and what they have answered for one market.

    Desks with different settings share `answered`, so a trial renders only the prompts that are new to it.
    """

    clients: Mapping[Tier, Client]
    usage: Usage = field(default_factory=Usage)
    answered: dict[Hashable, Any] = field(default_factory=dict)

    def remembered(self, key: Hashable, work_out: Callable[[], Answer]) -> Answer:
        """For what takes no call. `key` must hold all that the result depends on."""
        known: Answer | None = self.answered.get(key)
        if known is None:
            known = self.answered[key] = work_out()
        return known

    def count_reuse(self, calls: int, tokens: int) -> None:
        self.usage.calls += calls
        self.usage.nominal_tokens += tokens


class Transcript:
    """Each method starts its call at once, so calls that are asked before any is awaited share a batch."""

    def __init__(self, models: Models, on_step: Callable[[Step], None] | None = None) -> None:
        self.escalated = False
        self.tokens = 0
        self._models = models
        self._on_step = on_step
        self._steps: list[Step | None] = []

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(filter(None, self._steps))

    def aside(self) -> "Transcript":
        """For a role that works alone. Its steps join these by `take_in`."""
        return Transcript(self._models, self._on_step)

    def take_in(self, steps: Sequence[Step], tokens: int) -> None:
        self._steps += steps
        self.tokens += tokens

    async def once(self, key: Hashable, stage: Callable[[], Awaitable[Answer]]) -> Answer:
        """Holds a stage, or takes its result and its steps from a meeting that held it to its end.

        `key` must hold all that the stage depends on, besides whether the deep model was called in.
        """
        key = (key, self.escalated)
        result: Answer
        if known := self._models.answered.get(key):
            result, steps, tokens = known
            self._models.count_reuse(len(steps), tokens)
            self.take_in(steps, tokens)
            if self._on_step:
                for step in steps:
                    self._on_step(step)
            return result
        first, spent = len(self._steps), self.tokens
        result = await stage()
        self._models.answered[key] = result, tuple(self._steps[first:]), self.tokens - spent
        return result

    def score(
        self, config: RoleConfig, task: str, shown: str, round_: int = 0, heard: str = ""
    ) -> Awaitable[float]:
        async def ask(client: Client, prompt: str) -> tuple[float, Output, int]:
            scored = await client.score(prompt, config.brief.calibrated[task, bool(heard)])
            answers = config.brief.questions[task].in_full
            output = ScoredAnswer(probability=scored.probability, log_odds=scored.log_odds, answers=answers)
            return scored.probability, output, scored.tokens

        brief, shown = config.brief, f"{heard}\n{shown}" if heard else shown
        return self._ask(config, task, round_, shown, lambda: brief.prompt(brief.questions[task], shown), ask)

    def say(
        self, config: RoleConfig, task: str, shown: str, facts: Sequence[Fact] = (), round_: int = 0
    ) -> Awaitable[Statement]:
        """`facts` are those in `shown`: the role may cite them, and any other figure is flagged."""
        text = config.brief.statements[task]

        async def ask(client: Client, prompt: str) -> tuple[Statement, Output, int]:
            citable = tuple(fact.id for fact in facts)
            schema = statement_schema(text.opening, citable, config.max_cites, config.max_characters)
            generated = await client.generate(prompt, schema)
            said = Statement(**generated.answer.model_dump())
            said = said.checked(text.opening, config.max_characters, (fact.text for fact in facts))
            return said, said, generated.tokens

        return self._ask(config, task, round_, ("say", shown), lambda: config.brief.prompt(text, shown), ask)

    def choose_tool(
        self, config: RoleConfig, offers: Sequence[Offer], shown: str, round_: int = 0
    ) -> Awaitable[ToolCall | None]:
        async def ask(client: Client, prompt: str) -> tuple[ToolCall | None, Output, int]:
            schema = call_schema({offer.name: offer.arguments for offer in offers}, may_stop=True)
            generated = await client.generate_json(prompt, schema)
            use = ToolUse(**generated.answer)
            return use.call, use, generated.tokens

        if (text := config.brief.tools) is None:
            raise BadInputError(f"The {label(config.role)} has no [tools] prompt. Add one to its file.")
        listed = "\n".join(f"{offer.name}: {offer.summary}" for offer in offers)
        return self._ask(
            config, "tools", round_, (listed, shown), lambda: config.brief.prompt(text, shown, listed), ask
        )

    def _ask(
        self,
        config: RoleConfig,
        task: str,
        round_: int,
        asked_about: Hashable,
        render: Callable[[], str],
        ask: _Asking,
    ) -> Awaitable[Any]:
        tier = Tier.DEEP if self.escalated else config.tier
        key, place = (config.key, tier, task, round_, asked_about), len(self._steps)
        self._steps.append(None)  # placed when asked, so that the order does not depend on the cache
        if known := self._models.answered.get(key):
            self._models.count_reuse(1, known[1].tokens)
            self._minute(place, known[1])
            return _Ready(known[0])

        async def compute() -> Any:
            client, prompt = self._models.clients[tier], render()
            step = partial(Step, role=config.role, task=task, model=client.name, round=round_, prompt=prompt)
            try:
                answer, output, tokens = await ask(client, prompt)
            except ModelError as error:
                self._minute(place, step(output=Failed(error=str(error)), tokens=0))
                raise ModelError(f"The {label(config.role)} failed: {error}") from error
            known = self._models.answered.setdefault(key, (answer, step(output=output, tokens=tokens)))
            self._minute(place, known[1])
            return answer

        return asyncio.ensure_future(compute())

    def _minute(self, place: int, step: Step) -> None:
        self._steps[place] = step
        self.tokens += step.tokens
        if self._on_step:
            self._on_step(step)


class _Ready:
    """An answer that is known already. It costs the event loop nothing, where a task would."""

    def __init__(self, answer: Any) -> None:
        self._answer = answer

    def __await__(self) -> Any:
        return self._answer
        yield


async def together(calls: Iterable[Awaitable[Answer]]) -> list[Answer]:
    """Awaits calls that have been started. All end before a failure is raised, so the record is whole."""
    answers, failures = [], []
    for call in list(calls):
        try:
            answers.append(await call)
        except Exception as error:  # noqa: BLE001 - raised again below
            failures.append(error)
    if failures:
        raise failures[0]
    return answers
