"""What a debater may put forward: the facts that code finds for its side, and the claims that they allow."""

from collections.abc import Iterator, Sequence

from local_agents.desk.statements import Claim, ClaimKind
from local_agents.evidence.facts import Fact
from local_agents.evidence.texts.stories import related

_SHORTLIST = 3
_WORTH_A_WORD = 0.15  # of the strongest pull on the table
_TARGETS = 2


def shortlist(side: int, table: Sequence[Fact], others: Sequence[Fact]) -> list[Fact]:
    """The strongest of `others` for the side, and any that follow up a story which speaks against it.

    A denial often reads like the report that it denies, so a sequel is listed whichever way it was skimmed.
    """
    opposing = [fact for fact in table if fact.pull * side < 0 and fact.is_quoted]
    akin = related([fact.text for fact in opposing], [fact.text for fact in others])
    worth = {
        fact.id: max(
            [fact.pull * side, *(abs(opposing[at].pull) for at in own if _follows(fact, opposing[at]))]
        )
        for fact, own in zip(others, akin, strict=True)
    }
    least = _WORTH_A_WORD * max((abs(fact.pull) for fact in table), default=0)
    return sorted((fact for fact in others if worth[fact.id] > least), key=lambda fact: -worth[fact.id])[
        :_SHORTLIST
    ]


def allowed_claims(side: int, table: Sequence[Fact], offered: Sequence[Fact]) -> Iterator[Claim]:
    """Only a later story can overturn a story, and only one with another name be about someone else."""
    opposing = sorted((fact for fact in table if fact.pull * side < 0), key=lambda fact: fact.pull * side)
    for fact in offered:
        yield Claim(fact=fact.id, kind=ClaimKind.SUPPORTS)
        for target in opposing[:_TARGETS]:
            if target is not fact:
                yield Claim(fact=fact.id, kind=ClaimKind.OUTWEIGHS, target=target.id)
            if _follows(fact, target):
                yield Claim(fact=fact.id, kind=ClaimKind.OVERTURNS, target=target.id)
    yield from (
        Claim(fact=fact.id, kind=ClaimKind.ELSEWHERE) for fact in opposing[:_TARGETS] if _names_another(fact)
    )


def _names_another(fact: Fact) -> bool:
    words = fact.text.replace("Company", "").split()
    return fact.is_quoted and any(not word.islower() and word[0].isalpha() for word in words)


def _follows(fact: Fact, earlier: Fact) -> bool:
    return fact.is_quoted and earlier.is_quoted and (fact.age_days or 0) < (earlier.age_days or 0)
