"""What code finds for an analyst before any model reads: its tools' facts, and the stories in reserve."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace

from local_agents.desk.roster import Toolkit
from local_agents.errors import LocalAgentsError
from local_agents.evidence.facts import Evidence, Fact, faded, within
from local_agents.evidence.texts.stories import related
from local_agents.evidence.tools import TOOLS, Tool
from local_agents.market.view import MarketView

_SHARE_OF_OTHER_TOOLS = 4
_RESERVE, _LEADING = 12, 3
# An old story is in the price. It is an argument beside its sequel, or when nothing has happened since.
_RESERVE_HALF_LIFE_DAYS, _OLD, _AKIN = 14, 0.03, 0.7


class AnalystEvidence:
    """The facts that one analyst has gathered, under its own ids. Only what a model must read is cut."""

    def __init__(self, toolkit: Toolkit, view: MarketView) -> None:
        self.evidence = Evidence()
        self._toolkit, self._view = toolkit, view
        main, *_ = [self.add(tool, {}) for tool in toolkit.standard]
        self.has_main_evidence = bool(main.facts)

    def add(self, tool: Tool, arguments: dict[str, object]) -> Evidence:
        """Runs a tool, and gives what it added."""
        held, limit = self.evidence, self._toolkit.options.stories
        share = _SHARE_OF_OTHER_TOOLS if any(fact.strength is None for fact in held.facts) else 1
        more = limit and max(limit // share, 1)
        found = _run(tool, self._toolkit, self._view, arguments, limit and len(held.facts) + more)
        seen = {fact.text for fact in held.facts}
        new = [fact for fact in found.facts if fact.text not in seen]
        stories = [fact for fact in new if fact.is_quoted]
        unjudged = [fact for fact in new if fact.strength is None and not fact.is_quoted]
        cut = stories[more or len(new) :] + unjudged[len(within(unjudged, self._toolkit.tokens / share)) :]
        left_out = {fact.id for fact in cut}
        facts = _numbered(self._toolkit, (fact for fact in new if fact.id not in left_out), len(held.facts))
        again = any(fact.is_quoted for fact in held.facts) and any(fact.is_quoted for fact in found.facts)
        self.evidence = Evidence(
            facts=held.facts + facts,
            cut=found.cut + len(cut) + (0 if again else held.cut),  # the same stories would count twice
            note=held.note if found.note in held.note else f"{held.note} {found.note}".strip(),
            sources=tuple(dict.fromkeys(held.sources + found.sources)),
        )
        return Evidence(facts=facts)


def reserve(toolkit: Toolkit, view: MarketView, held: Sequence[Fact]) -> Evidence:
    """Stories of the last quarter that the analyst did not take up, the weightiest first."""
    if TOOLS["headlines"] not in (*toolkit.standard, *toolkit.more):
        return Evidence()
    found = _run(TOOLS["headlines"], toolkit, view, {"look_back": "quarter"}, stories=0)
    seen = {fact.text for fact in held}
    others = [fact for fact in found.facts if fact.text not in seen]
    leading = sorted((fact for fact in held if fact.is_quoted), key=lambda fact: -abs(fact.pull))[:_LEADING]
    akin = related([fact.text for fact in leading], [fact.text for fact in others])

    def weighed(fact: Fact, is_akin: bool) -> Fact:
        age = fact.age_days or 0
        if age <= toolkit.options.news_days:
            return fact.unfaded()
        share = (_AKIN if is_akin else _OLD) * faded(age, _RESERVE_HALF_LIFE_DAYS)
        return replace(fact, weight=fact.unfaded(0).weight * share)

    kept = sorted(map(weighed, others, map(bool, akin)), key=lambda fact: -fact.weight)[:_RESERVE]
    return Evidence(facts=_numbered(toolkit, kept, len(held)), sources=found.sources)


def _numbered(toolkit: Toolkit, facts: Iterable[Fact], after: int) -> tuple[Fact, ...]:
    return tuple(  # interned, since most facts are worded the same day after day
        replace(
            fact, id=sys.intern(f"{toolkit.prefix}{number}"), text=sys.intern(" ".join(fact.text.split()))
        )
        for number, fact in enumerate(facts, start=after + 1)
    )


def _run(
    tool: Tool, toolkit: Toolkit, view: MarketView, arguments: dict[str, object], stories: int
) -> Evidence:
    try:
        return tool.run(view, toolkit.options.model_copy(update={"stories": stories}), arguments)
    except LocalAgentsError:
        raise
    except Exception as error:  # a user's tool can raise anything
        raise LocalAgentsError(
            f"The tool {tool.name} failed on {view.ticker} at {view.at:%Y-%m-%d %H:%M} UTC "
            f"({type(error).__name__}: {error}). --debug shows where."
        ) from error
