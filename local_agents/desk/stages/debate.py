"""One round of debate: bull and bear argue, and the facilitator judges all that has been said."""

from collections.abc import Awaitable, Sequence
from statistics import median

from local_agents.desk.prompt_text import fact_lines, lines
from local_agents.desk.roles import Stage
from local_agents.desk.roster import RoleConfig, Roster
from local_agents.desk.stages.analysts import AnalystReports
from local_agents.desk.statements import Statement
from local_agents.desk.transcript import Transcript, together
from local_agents.evidence.facts import Fact

_Exchanges = tuple[tuple[str, str], ...]


class Debate:
    """Each side argues from the reports on its half of the stances. Both may cite `precedents`."""

    def __init__(
        self, transcript: Transcript, roster: Roster, hearing: AnalystReports, precedents: Sequence[Fact]
    ) -> None:
        self._transcript, self._roster, self._hearing, self._precedents = (
            transcript,
            roster,
            hearing,
            precedents,
        )
        self._exchanges: _Exchanges = ()

    async def hold_round(self) -> float:
        """The facilitator's lean, averaged over both orders of facts and speakers, as order sways a judge."""
        key = (
            self._roster.lineups[Stage.DEBATE],
            self._hearing,
            fact_lines(self._precedents),
            self._exchanges,
        )
        self._exchanges, lean = await self._transcript.once(key, self._next_round)
        return lean

    async def _next_round(self) -> tuple[_Exchanges, float]:
        stances = [(each.stance, each.cited) for each in self._hearing.reports if each.stance is not None]
        middle = median(stance for stance, _ in stances)
        bullish = [fact for stance, cited in stances if stance >= middle for fact in cited]
        bearish = [fact for stance, cited in stances if stance <= middle for fact in cited]
        bull_said, bear_said = self._exchanges[-1] if self._exchanges else ("", "")
        task, bull, bear = "answer" if self._exchanges else "case", self._roster.bull, self._roster.bear
        said = await together(
            [self._argue(bull, task, bullish, bear_said), self._argue(bear, task, bearish, bull_said)]
        )
        exchanges = (*self._exchanges, (_point(bull, task, said[0]), _point(bear, task, said[1])))
        facts, judge = [*self._hearing.cited, *self._precedents], self._roster.facilitator
        shown = (debate_text(facts, exchanges, order) for order in (1, -1))
        leans = await together(self._transcript.score(judge, "lean", text, len(exchanges)) for text in shown)
        return exchanges, sum(leans) / 2

    def _argue(
        self, config: RoleConfig, task: str, cited: Sequence[Fact], opposing: str
    ) -> Awaitable[Statement]:
        facts = [*cited, *self._precedents]
        shown = lines(opposing, fact_lines(facts))
        return self._transcript.say(config, task, shown, facts, len(self._exchanges) + 1)


def debate_text(facts: Sequence[Fact], exchanges: Sequence[tuple[str, str]], order: int) -> str:
    return lines(fact_lines(facts[::order]), *(point for each in exchanges for point in each[::order]))


def _point(config: RoleConfig, task: str, said: Statement) -> str:
    """Without its forced opening: the word "Sell" alone pulls a small judge down."""
    return f"{config.role.title()}:{said.text.removeprefix(config.brief.statements[task].opening)}"
