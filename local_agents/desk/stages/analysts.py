"""An analyst reads its standard evidence, may call more tools, and files a stance and a short report."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from local_agents.desk.decision import Step
from local_agents.desk.prompt_text import fact_lines
from local_agents.desk.roster import Analyst
from local_agents.desk.transcript import Offer, Transcript, together
from local_agents.errors import LocalAgentsError
from local_agents.evidence.facts import Evidence, Fact
from local_agents.evidence.options import EvidenceOptions
from local_agents.evidence.tools import Tool
from local_agents.llm.model import ModelError
from local_agents.llm.tool_loop import Observation, ToolCall, use_tools
from local_agents.market.view import MarketView

_SHARE_OF_OTHER_TOOLS = 4


@dataclass(frozen=True)
class Report:
    """`stance` is None when the analyst abstained or failed."""

    role: str
    evidence: Evidence
    stance: float | None
    cited: tuple[Fact, ...]
    steps: tuple[Step, ...]
    tokens: int
    failure: str | None


@dataclass(frozen=True, eq=False)
class AnalystReports:
    """Every analyst's report on one view. `failure` is the first, if any analyst failed."""

    reports: tuple[Report, ...]
    evidence: dict[str, Evidence]
    stances: dict[str, float]
    steps: tuple[Step, ...]
    tokens: int
    failure: str | None

    @classmethod
    def of(cls, reports: Sequence[Report]) -> "AnalystReports":
        return cls(
            reports=tuple(reports),
            evidence={report.role: report.evidence for report in reports},
            stances={report.role: report.stance for report in reports if report.stance is not None},
            steps=tuple(step for report in reports for step in report.steps),
            tokens=sum(report.tokens for report in reports),
            failure=next((report.failure for report in reports if report.failure), None),
        )

    @property
    def cited(self) -> list[Fact]:
        return [fact for report in self.reports for fact in report.cited]


class AnalystEvidence:
    """The facts that one analyst has gathered, under its own ids and within its budget."""

    def __init__(self, analyst: Analyst, view: MarketView, options: EvidenceOptions, budget: int) -> None:
        self.evidence = Evidence()
        self._analyst, self._view, self._options, self._budget = analyst, view, options, budget
        main, *_ = [self.add(tool, {}) for tool in analyst.tools]
        self.has_main_evidence = bool(main.facts)

    def add(self, tool: Tool, arguments: dict[str, object]) -> Evidence:
        """Runs a tool, and gives what it added."""
        found, held = self._run(tool, arguments), self.evidence
        seen = {fact.text for fact in held.facts}
        new = found.model_copy(update={"facts": tuple(f for f in found.facts if f.text not in seen)})
        new = new.within(self._budget // _SHARE_OF_OTHER_TOOLS if seen else self._budget)
        facts = tuple(
            Fact(  # interned, since most facts are worded the same day after day
                id=sys.intern(f"{self._analyst.prefix}{number}"),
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
            return tool.run(self._view, self._options, arguments)
        except LocalAgentsError:
            raise
        except Exception as error:  # a user's tool can raise anything
            raise LocalAgentsError(
                f"The tool {tool.name} failed on {self._view.ticker} at {self._view.at:%Y-%m-%d %H:%M} UTC "
                f"({type(error).__name__}: {error}). --debug shows where."
            ) from error


async def analyse(
    transcript: Transcript, analyst: Analyst, gathered: AnalystEvidence, tool_steps: int, *, in_writing: bool
) -> Report:
    """With no standard evidence the analyst abstains, and costs no call. `transcript` is its own."""
    stance, cited, failure = None, tuple[Fact, ...](), None
    try:
        if gathered.evidence.facts:
            await _investigate(transcript, analyst, gathered, tool_steps)
            facts = gathered.evidence.facts
            # Each fact is scored alone: in a list, small models heed only the first or the last. It also
            # means that a headline is read once, however many decisions see it.
            readings = await together(
                transcript.score(analyst.config, "reading", fact.text) for fact in facts
            )
            cited = await _report(transcript, analyst, facts, readings) if in_writing else ()
            stance = fmean(readings)
    except ModelError as error:
        failure = str(error)
    return Report(
        analyst.config.role, gathered.evidence, stance, cited, transcript.steps, transcript.tokens, failure
    )


async def _investigate(
    transcript: Transcript, analyst: Analyst, gathered: AnalystEvidence, steps: int
) -> None:
    tools = {tool.name: tool for tool in analyst.more_tools}
    offers = [Offer.of(tool) for tool in tools.values()]
    standard = fact_lines(gathered.evidence.facts)

    async def propose(seen: Sequence[Observation[Evidence]]) -> ToolCall | None:
        results = (f"{each.call} gave:\n{fact_lines(each.result.facts) or 'nothing new'}" for each in seen)
        return await transcript.choose_tool(analyst.config, offers, "\n".join([standard, *results]))

    async def execute(call: ToolCall) -> Evidence:
        return gathered.add(tools[call.name], dict(call.arguments))

    await use_tools(propose, execute, steps if tools else 0)


async def _report(
    transcript: Transcript, analyst: Analyst, facts: Sequence[Fact], readings: Sequence[float]
) -> tuple[Fact, ...]:
    """The report draws on the facts that best support the stance."""
    ranked = sorted(range(len(facts)), key=readings.__getitem__, reverse=fmean(readings) > 0.5)
    shown = {facts[at].id: facts[at] for at in ranked[: analyst.config.max_cites + 1]}
    said = await transcript.say(analyst.config, "report", fact_lines(shown.values()), list(shown.values()))
    return tuple(shown[cited] for cited in said.cites)
