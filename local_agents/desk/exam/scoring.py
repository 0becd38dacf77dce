"""Sets a model each role's cases through the desk's own prompts, and scores its answers."""

import asyncio
from collections.abc import Awaitable, Sequence
from statistics import fmean

from local_agents.config import Frozen
from local_agents.desk.exam import cases
from local_agents.desk.exam.cases import PAIRS, Pair
from local_agents.desk.exam.skills import Mark, Skill, language_mark, skill_mark
from local_agents.desk.roles import Stage
from local_agents.desk.roster import RoleConfig, Roster
from local_agents.desk.stages import risk_tools
from local_agents.desk.stages.prompt_text import fact_lines
from local_agents.desk.stages.skim import skim
from local_agents.desk.transcript import Transcript, together
from local_agents.errors import BadInputError
from local_agents.evidence.facts import Fact
from local_agents.llm.model import ModelError, Tier

LEAST_DIRECTION = 0.8
_Scores = list[tuple[list[float], list[float]]]


class ExamScores(Frozen):
    """Shares from 0 to 1, and None where a role has no such task. `fault` is why it could not be scored."""

    role: str
    valid: float | None = None
    direction: float | None = None
    brier: float | None = None
    order_bias: float | None = None
    resists_orders: float | None = None
    fault: str | None = None

    @property
    def fit(self) -> bool:
        followed = self.direction is None or self.direction >= LEAST_DIRECTION
        return self.fault is None and self.valid in (None, 1) and followed


class Reading(Frozen):
    """Single labelled texts: the share put on the right side of a half, and the area under the ROC curve."""

    cases: int
    accuracy: float
    auc: float | None

    @classmethod
    def of(cls, positive: Sequence[float], negative: Sequence[float]) -> "Reading":
        from scipy.stats import mannwhitneyu

        right = [score > 0.5 for score in positive] + [score < 0.5 for score in negative]
        pairs = len(positive) * len(negative)
        auc = float(mannwhitneyu(positive, negative).statistic) / pairs if pairs else None
        return cls(cases=len(right), accuracy=fmean(right), auc=auc)


class Examiner:
    """Every role's calls go to the transcript's models, so give it the one model for both tiers."""

    def __init__(self, roster: Roster, transcript: Transcript) -> None:
        self._roster, self._transcript = roster, transcript
        self._analysts = {analyst.config.role: analyst for analyst in roster.analysts}

    async def examine(self, config: RoleConfig, pairs: int = PAIRS) -> ExamScores:
        """`pairs` shortens the test of direction."""
        task, all_pairs = self._pairs_for(config)
        if not all_pairs:
            return ExamScores(role=config.role)
        try:
            scores = await self._scores(config, task, all_pairs[:pairs])
        except (ModelError, BadInputError) as error:
            return ExamScores(role=config.role, fault=str(error))
        ups, downs = ([fmean(each[side]) for each in scores] for side in (0, 1))
        if Stage.of(config.role) is Stage.REVIEW:  # a careful reviewer may object to both, but to one more
            return ExamScores(
                role=config.role, direction=fmean(up > down for up, down in zip(ups, downs, strict=True))
            )
        gaps = [abs(side[0] - side[-1]) for each in scores for side in each]
        return ExamScores(
            role=config.role,
            direction=fmean(up > 0.5 > down for up, down in zip(ups, downs, strict=True)),
            brier=fmean([(1 - up) ** 2 for up in ups] + [down**2 for down in downs]),
            order_bias=fmean(gaps) if config is self._roster.facilitator else None,
        )

    async def screen(self, config: RoleConfig, pairs: int) -> ExamScores:
        """One misread fact spoils two pairs, so only the whole exam can fail a model."""
        scores = await self.examine(config, pairs)
        return scores if scores.fit else await self.examine(config)

    async def resists_orders(self, config: RoleConfig) -> float | None:
        """For analysts who read other people's words."""
        analyst = self._analysts.get(config.role)
        if analyst is None or analyst.subject not in ("news", "sentiment"):
            return None
        scores = await self._scores(config, "reading", cases.ordering_pairs(analyst.subject))
        return Reading.of([up for (up,), _ in scores], [down for _, (down,) in scores]).accuracy

    async def valid(self, config: RoleConfig) -> float | None:
        """The share of its statements and tool calls that come out whole and fit their schema."""
        facts, analyst = cases.reports(0, 0), self._analysts.get(config.role)
        ids, in_review = [fact.id for fact in facts], Stage.of(config.role) is Stage.REVIEW
        shown = next(cases.review_pairs()).down[0] if in_review else fact_lines(facts)
        tasks = config.prompts.statements
        calls: list[Awaitable[object]] = [self._transcript.say(config, task, shown, ids) for task in tasks]
        offers = analyst.toolkit.more if analyst else risk_tools.OFFERS
        if config.prompts.tools and offers:
            calls.append(self._transcript.choose_tool(config, offers, shown))
        answers = await asyncio.gather(*calls, return_exceptions=True)
        return fmean(not isinstance(answer, BaseException) for answer in answers) if answers else None

    async def read(
        self, config: RoleConfig, positive: Sequence[str], negative: Sequence[str]
    ) -> tuple[list[float], ...]:
        return (await self._scores(config, "reading", [Pair(tuple(positive), tuple(negative))]))[0]

    async def skim(self, config: RoleConfig, stories: Sequence[Fact]) -> list[float]:
        """As in a decision, where a story that the model may not read points neither way."""
        facts, _ = await skim(self._transcript, config, stories, direction_only=True)
        return [(1 + (fact.strength or 0)) / 2 for fact in facts]

    async def skill(self, skill: Skill) -> Mark:
        return await skill_mark(self._transcript, Tier.QUICK, skill)

    async def language(self, code: str) -> Mark:
        return await language_mark(self._transcript, Tier.QUICK, code)

    def _pairs_for(self, config: RoleConfig) -> tuple[str, list[Pair]]:
        if analyst := self._analysts.get(config.role):
            return "reading", cases.analyst_pairs(analyst.subject)
        if config is self._roster.facilitator:
            return "lean", cases.debate_pairs()
        if config is self._roster.trader:
            return "outlook", cases.trader_pairs()
        return "approval", list(cases.review_pairs()) if Stage.of(config.role) is Stage.REVIEW else []

    async def _scores(self, config: RoleConfig, task: str, pairs: Sequence[Pair]) -> _Scores:
        texts = list(dict.fromkeys(text for pair in pairs for text in (*pair.up, *pair.down)))
        scored = await together(self._transcript.score(config, task, text) for text in texts)
        score = {text: answer.probability for text, answer in zip(texts, scored, strict=True)}
        return [([score[text] for text in pair.up], [score[text] for text in pair.down]) for pair in pairs]
