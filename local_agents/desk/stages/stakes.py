"""How much the facts before the facilitator matter, which bounds what it may cite and how far it is heeded.

Asked for a verdict on a quiet week, a model gives one as firmly as on results or a lawsuit.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from string import digits

from local_agents.desk.exam.skills import Skill, has_skill
from local_agents.desk.roster import RoleConfig
from local_agents.desk.stages.analysts import Reports
from local_agents.desk.transcript import Transcript, together
from local_agents.evidence.facts import Fact, faded
from local_agents.evidence.texts.stories import related

Stakes = Mapping[str, float]  # from 0 to 1, by the facts' ids

_LEAST_SAY, _MOST_SAY = 0.1, 0.7  # only the most can overturn a clear vote
_SLIGHT, _GRAVE = 0.5, 0.8
_CITABLE = 0.7  # of the highest stake
_HALF_LIFE_DAYS = 30


async def stakes_of(
    transcript: Transcript, facilitator: RoleConfig, reports: Reports, facts: Sequence[Fact], round_: int
) -> dict[str, float]:
    """A story's is its impact, as the facilitator's model reads it. Any other fact's is its weight."""
    askers = {
        each.analyst.toolkit.prefix: replace(
            each.analyst.config, role=facilitator.role, tier=facilitator.tier
        )
        for each in reports
        if Skill.IMPACT in each.analyst.config.prompts.questions
    }
    stakes = {fact.id: min(fact.weight, 1.0) for fact in facts}
    stories = [fact for fact in facts if fact.is_quoted and fact.id.rstrip(digits) in askers]
    if stories and await has_skill(transcript, facilitator, Skill.IMPACT):
        answers = await together(
            transcript.score(askers[fact.id.rstrip(digits)], Skill.IMPACT.value, fact.text, round_)
            for fact in stories
        )
        for fact, answer in zip(stories, answers, strict=True):
            stakes[fact.id] = answer.probability * faded(fact.age_days or 0, _HALF_LIFE_DAYS)
    return stakes


def citable(facts: Sequence[Fact], stakes: Stakes) -> list[str]:
    """The facts that matter most, and their sequels: a denial reads as slight beside what it denies."""
    major = [fact for fact in facts if stakes[fact.id] >= _CITABLE * max(stakes.values())]
    stories = [fact for fact in major if fact.is_quoted]
    akin = related([fact.text for fact in stories], [fact.text for fact in facts], words=1)
    return sorted(
        fact.id
        for fact, own in zip(facts, akin, strict=True)
        if fact in major or any(fact.follows(stories[at]) for at in own)
    )


def say_of(stakes: Stakes) -> float:
    """The facilitator's share of the lean. It has no `stakes` unless it reasons."""
    gravity = (max(stakes.values(), default=0) - _SLIGHT) / (_GRAVE - _SLIGHT)
    return _LEAST_SAY + (_MOST_SAY - _LEAST_SAY) * min(max(gravity, 0), 1)
