"""Which facts are read together, which a debater may add, and what it may claim of them.

A few slight facts among weighty ones are enough to mislead a model that reasons, so they are kept out.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from local_agents.desk.statements import Claim, ClaimKind
from local_agents.evidence.facts import Fact, within
from local_agents.evidence.texts.stories import related

_SHORTLIST = 3
_LEADING, _WORTH_A_WORD = 0.35, 0.2  # of the weightiest fact
_ARGUABLE = 0.2  # the strength from which a fact is worth arguing against
_TARGETS = 2
_RIVAL = re.compile(r"\b(?:rival|competitor|peer|supplier|partner)s?\b", re.IGNORECASE)
_ANOTHER_NAME = re.compile(r"(?!Company\b)[A-Z][a-z]{2}")


def leading_facts(facts: Iterable[Fact], tokens: int) -> list[Fact]:
    """The weightiest that fit."""
    ranked = sorted((fact.unfaded() for fact in facts), key=_heft, reverse=True)
    return within((fact for fact in ranked if _heft(fact) >= _LEADING * _heft(ranked[0])), tokens)


def least_pull(table: Sequence[Fact]) -> float:
    """That a fact needs to be put forward."""
    return _WORTH_A_WORD * max(map(_heft, table), default=0)


def shortlist(side: int, table: Sequence[Fact], others: Sequence[Fact]) -> list[Fact]:
    """The strongest of `others` for the side, and any that follow up a story which speaks against it."""
    opposing = [fact for fact in table if fact.pull * side < 0 and fact.is_quoted]
    akin = related([fact.text for fact in opposing], [fact.text for fact in others])
    sequels = {
        fact.id
        for fact, own in zip(others, akin, strict=True)
        if any(fact.follows(opposing[at]) for at in own)
    }
    least = least_pull(table)
    found = (fact for fact in others if fact.id in sequels or fact.pull * side > least)
    return sorted(found, key=lambda fact: (fact.id not in sequels, -fact.pull * side))[:_SHORTLIST]


def allowed_claims(side: int, table: Sequence[Fact], offered: Sequence[Fact]) -> Iterator[Claim]:
    """Only a later story on its topic overturns one. Only a weightier fact outweighs, and not its sequel."""
    opposing = sorted(
        (fact for fact in table if (fact.strength or 0) * side < -_ARGUABLE),
        key=lambda fact: fact.pull * side,
    )
    for fact in offered:
        yield Claim(fact=fact.id, kind=ClaimKind.SUPPORTS)
        for target in opposing[:_TARGETS]:
            answered = target.follows(fact) and related([fact.text], [target.text])[0]
            if fact.weight > target.weight and not answered:
                yield Claim(fact=fact.id, kind=ClaimKind.OUTWEIGHS, target=target.id)
            if fact.follows(target) and related([target.text], [fact.text], words=1)[0]:
                yield Claim(fact=fact.id, kind=ClaimKind.OVERTURNS, target=target.id)
    yield from (
        Claim(fact=fact.id, kind=ClaimKind.ELSEWHERE) for fact in opposing[:_TARGETS] if _names_another(fact)
    )


def _heft(fact: Fact) -> float:
    """A story counts whichever way it was skimmed, since a denial often reads like what it denies."""
    return fact.weight if fact.is_quoted else abs(fact.pull)


def _names_another(fact: Fact) -> bool:
    """A story that opens with the company is its own, unless it goes on to a rival."""
    return fact.is_quoted and bool(_RIVAL.search(fact.text) or _ANOTHER_NAME.match(fact.text))
