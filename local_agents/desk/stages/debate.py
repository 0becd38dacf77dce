"""One round of debate: bull and bear argue, and the facilitator judges all that has been said."""

from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from statistics import median

from local_agents.desk.memo import Keyed, remembered_stage
from local_agents.desk.roster import PRECEDENT_PREFIX, RoleConfig
from local_agents.desk.stages.analysts import Reports
from local_agents.desk.stages.prompt_text import fact_lines, lines
from local_agents.desk.statements import Statement
from local_agents.desk.transcript import Transcript, together
from local_agents.evidence.facts import Fact, facts_of

Exchanges = tuple[tuple[str, str], ...]  # the bull's point and the bear's, for each round


@dataclass(frozen=True)
class Debate(Keyed):
    bull: RoleConfig
    bear: RoleConfig
    facilitator: RoleConfig

    @remembered_stage
    async def hold_round(
        self,
        transcript: Transcript,
        reports: Reports,
        precedents: tuple[str, ...],
        earlier: Exchanges,
    ) -> tuple[Exchanges, float]:
        """All that has been said, and the facilitator's lean.

        Each side argues from the reports on its half of the stances, and both may cite the `precedents`.
        """
        round_, task = len(earlier) + 1, "answer" if earlier else "case"
        similar = facts_of(PRECEDENT_PREFIX, ((text, {}) for text in precedents))

        def argue(config: RoleConfig, cited: Sequence[Fact], opposing: str) -> Awaitable[Statement]:
            facts = [*cited, *similar]
            return transcript.say(config, task, lines(opposing, fact_lines(facts)), facts, round_)

        middle = median(each.stance for each in reports)
        bullish = [fact for each in reports if each.stance >= middle for fact in each.cited]
        bearish = [fact for each in reports if each.stance <= middle for fact in each.cited]
        bull_said, bear_said = earlier[-1] if earlier else ("", "")
        said = await together([argue(self.bull, bullish, bear_said), argue(self.bear, bearish, bull_said)])
        exchanges = (*earlier, (_point(self.bull, task, said[0]), _point(self.bear, task, said[1])))
        cited = [fact for each in reports for fact in each.cited]
        # Order sways a judge, so it reads the facts and the speakers in both orders.
        shown = (debate_text([*cited, *similar], exchanges, order) for order in (1, -1))
        leans = await together(transcript.score(self.facilitator, "lean", text, round_) for text in shown)
        return exchanges, sum(leans) / 2


def debate_text(facts: Sequence[Fact], exchanges: Sequence[tuple[str, str]], order: int) -> str:
    return lines(fact_lines(facts[::order]), *(point for each in exchanges for point in each[::order]))


def _point(config: RoleConfig, task: str, said: Statement) -> str:
    """Without its forced opening: the word "Sell" alone pulls a small judge down."""
    return f"{config.role.title()}:{said.text.removeprefix(config.prompts.statements[task].opening)}"
