"""The evidence that an analyst's tools gather from a view. It takes no model call."""

import sys
from dataclasses import dataclass

from local_agents.desk.memo import MemoizedModels
from local_agents.desk.roster import Analyst, Roster, Toolkit
from local_agents.desk.settings import DeskSettings
from local_agents.errors import LocalAgentsError
from local_agents.evidence.facts import Evidence, Fact
from local_agents.evidence.tools import Tool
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


@dataclass(frozen=True)
class Research:
    """A desk's standard evidence, which is the same for either model and is gathered once."""

    roster: Roster
    models: MemoizedModels
    settings: DeskSettings

    def gather(self, analyst: Analyst, view: MarketView) -> AnalystEvidence:
        return self.models.remembered(AnalystEvidence, analyst.toolkit, view)
