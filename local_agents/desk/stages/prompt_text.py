"""How later stages see earlier ones: coarsely, so that trials that roughly agree share their calls."""

from collections.abc import Iterable

from local_agents.desk.statements import Claim, ClaimKind
from local_agents.evidence.facts import Fact, days_ago, in_words


def lean_in_words(lean: float) -> str:
    """A direction and a band of conviction."""
    strength = in_words(max(lean, 1 - lean), (0.6, 0.75), ("slightly ", "", "very "))
    return strength + ("positive" if lean > 0.5 else "negative")


def fact_lines(facts: Iterable[Fact]) -> str:
    return "\n".join([f"{fact.id}: {fact.text}" for fact in facts])


def dated_lines(facts: Iterable[Fact]) -> str:
    """As a role reads facts together: oldest first, each with its age and its figure."""

    def line(fact: Fact) -> str:
        age = "" if fact.age_days is None else f" ({days_ago(fact.age_days)})"
        return f"{fact.id}{age}: {fact.text}" + f" ({fact.amount})" * bool(fact.amount)

    return "\n".join(map(line, sorted(facts, key=lambda fact: (-(fact.age_days or 0), fact.id))))


def debate_text(facts: Iterable[Fact], claims: Iterable[tuple[str, Claim]]) -> str:
    """`claims` has each with its speaker. That a fact supports a side goes without saying."""
    contested = (
        f"{role.title()} claims: {claim}." for role, claim in claims if claim.kind is not ClaimKind.SUPPORTS
    )
    return lines(dated_lines(facts), *contested)


def lines(*parts: str) -> str:
    return "\n".join(filter(None, parts))
