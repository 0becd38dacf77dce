"""Each analyst reads its standard evidence, may call more tools, and files a stance and a short report."""

import asyncio
import copy
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from local_agents.desk.memo import Keyed, remembered_stage
from local_agents.desk.roster import Analyst, RoleConfig, Toolkit
from local_agents.desk.stages.prompt_text import fact_lines
from local_agents.desk.transcript import Transcript, together
from local_agents.errors import LocalAgentsError
from local_agents.evidence.facts import Evidence, Fact
from local_agents.evidence.tools import Tool
from local_agents.llm.tool_loop import Observation, ToolCall, use_tools
from local_agents.market.view import MarketView

_SHARE_OF_OTHER_TOOLS = 4


class AnalystEvidence:
    """The facts that one analyst has gathered, under its own ids and within its budget."""

    def __init__(self, toolkit: Toolkit, view: MarketView) -> None:
        self.evidence = Evidence()
        self._toolkit, self._view = toolkit, view
        main, *_ = [self.add(tool, {}) for tool in toolkit.standard]
        self.has_main_evidence = bool(main.facts)

    def add(self, tool: Tool, arguments: dict[str, object]) -> Evidence:
        """Runs a tool, and gives what it added."""
        found, held = self._run(tool, arguments), self.evidence
        seen = {fact.text for fact in held.facts}
        new = found.model_copy(update={"facts": tuple(f for f in found.facts if f.text not in seen)})
        new = new.within(self._toolkit.tokens // (_SHARE_OF_OTHER_TOOLS if seen else 1))
        facts = tuple(
            Fact(  # interned, since most facts are worded the same day after day
                id=sys.intern(f"{self._toolkit.prefix}{number}"),
                text=sys.intern(" ".join(fact.text.split())),
                figures=fact.figures,
            )
            for number, fact in enumerate(new.facts, start=len(held.facts) + 1)
        )
        self.evidence = Evidence(
            facts=held.facts + facts,
            cut=held.cut + new.cut,
            note=held.note if new.note in held.note else f"{held.note} {new.note}".strip(),
            sources=tuple(dict.fromkeys(held.sources + new.sources)),
        )
        return Evidence(facts=facts)

    def _run(self, tool: Tool, arguments: dict[str, object]) -> Evidence:
        try:
            return tool.run(self._view, self._toolkit.options, arguments)
        except LocalAgentsError:
            raise
        except Exception as error:  # a user's tool can raise anything
            raise LocalAgentsError(
                f"The tool {tool.name} failed on {self._view.ticker} at {self._view.at:%Y-%m-%d %H:%M} UTC "
                f"({type(error).__name__}: {error}). --debug shows where."
            ) from error


@dataclass(frozen=True, eq=False, slots=True)
class Report:
    stance: float
    cited: tuple[Fact, ...]


Reports = tuple[Report, ...]  # of the analysts who did not abstain


@dataclass(frozen=True)
class Analysts(Keyed):
    members: tuple[Analyst, ...]

    @remembered_stage
    async def report(self, transcript: Transcript, view: MarketView, in_writing: bool) -> Reports:
        """They work at once, and are recorded one after another. A vote needs no report `in_writing`."""
        asides = [transcript.aside() for _ in self.members]
        try:
            reports = await together(
                asyncio.ensure_future(_analyse(each, aside, view, in_writing))
                for each, aside in zip(self.members, asides, strict=True)
            )
        finally:
            for aside in asides:
                transcript.take_in(aside.excerpt())
        return tuple(filter(None, reports))


@remembered_stage
async def _analyse(
    analyst: Analyst, transcript: Transcript, view: MarketView, in_writing: bool
) -> Report | None:
    """With no standard evidence the analyst abstains, and costs no call."""
    config, toolkit = analyst.config, analyst.toolkit
    gathered = copy.copy(transcript.models.remembered(AnalystEvidence, toolkit, view))
    transcript.evidence[config.role] = gathered.evidence
    if not gathered.evidence.facts:
        return None
    await _investigate(analyst, transcript, gathered)
    facts = gathered.evidence.facts
    # Each fact is scored alone: in a list, small models heed only the first or the last. It also
    # means that a headline is read once, however many decisions see it.
    readings = await together(transcript.score(config, "reading", fact.text) for fact in facts)
    cited = await _write(config, transcript, facts, readings) if in_writing else ()
    transcript.stances[config.role] = stance = fmean(readings)
    return Report(stance, cited)


async def _investigate(analyst: Analyst, transcript: Transcript, gathered: AnalystEvidence) -> None:
    config, tools = analyst.config, {tool.name: tool for tool in analyst.toolkit.more}
    standard = fact_lines(gathered.evidence.facts)

    async def propose(seen: Sequence[Observation[Evidence]]) -> ToolCall | None:
        results = (f"{each.call} gave:\n{fact_lines(each.result.facts) or 'nothing new'}" for each in seen)
        return await transcript.choose_tool(config, tools.values(), "\n".join([standard, *results]))

    async def execute(call: ToolCall) -> Evidence:
        added = gathered.add(tools[call.name], dict(call.arguments))
        transcript.evidence[config.role] = gathered.evidence
        return added

    await use_tools(propose, execute, analyst.tool_steps if tools else 0)


async def _write(
    config: RoleConfig, transcript: Transcript, facts: Sequence[Fact], readings: Sequence[float]
) -> tuple[Fact, ...]:
    """The report draws on the facts that best support the stance. It gives those that it cites."""
    ranked = sorted(range(len(facts)), key=readings.__getitem__, reverse=fmean(readings) > 0.5)
    shown = {facts[at].id: facts[at] for at in ranked[: config.max_cites + 1]}
    said = await transcript.say(config, "report", fact_lines(shown.values()), list(shown.values()))
    return tuple(shown[cited] for cited in said.cites)
