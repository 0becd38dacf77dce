"""How later stages see earlier ones: coarsely, so that trials that roughly agree share their calls."""

from collections.abc import Iterable

from local_agents.evidence.facts import Fact, in_words


def lean_in_words(lean: float) -> str:
    """A direction and a band of conviction."""
    strength = in_words(max(lean, 1 - lean), (0.6, 0.75), ("slightly ", "", "very "))
    return strength + ("positive" if lean > 0.5 else "negative")


def fact_lines(facts: Iterable[Fact]) -> str:
    return "\n".join([f"{fact.id}: {fact.text}" for fact in facts])


def lines(*parts: str) -> str:
    return "\n".join(filter(None, parts))
