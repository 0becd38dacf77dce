"""One round of risk review: the reviewers weigh the proposal and ask for changes, and the trader answers."""

from collections.abc import Sequence
from statistics import fmean

from local_agents.desk.prompt_text import lines
from local_agents.desk.roles import label
from local_agents.desk.roster import RISK_PREFIX, RoleConfig, Roster
from local_agents.desk.settings import ReviewSettings
from local_agents.desk.stages import risk_tools
from local_agents.desk.stages.proposal import Change, ProposalHistory
from local_agents.desk.transcript import Transcript, together
from local_agents.evidence.facts import Evidence, Finding, facts_of
from local_agents.llm.tool_loop import Observation, ToolCall, use_tools

_OBJECTS_BELOW = 0.5
_ACCEPTS_FROM, _COUNTERS_FROM = 0.6, 0.45
_ASKED_FACTOR, _COUNTER_FACTOR = 0.5, 0.75
_WISHES = {Change.SIZE: "the size halved", Change.STOP: "a tighter stop", Change.HORIZON: "an earlier exit"}
_MANAGER_REJECTS_BELOW, _MANAGER_HALVES_BELOW = 0.3, 0.5


class Review:
    def __init__(
        self, transcript: Transcript, roster: Roster, history: ProposalHistory, settings: ReviewSettings
    ) -> None:
        self._transcript, self._roster, self._history, self._settings = transcript, roster, history, settings
        self._round = 0
        self._said: dict[str, str] = {}
        self._findings: dict[str, list[Finding]] = {}

    @property
    def evidence(self) -> dict[str, Evidence]:
        """What each reviewer's tools found."""
        sources = self._history.conditions.evidence.sources
        return {
            role: Evidence(facts=facts_of(RISK_PREFIX, findings), sources=sources)
            for role, findings in self._findings.items()
        }

    async def hold_round(self) -> bool:
        """Whether the reviewers approve. From the second round each hears what the others last said."""
        self._round += 1
        transcript, reviewers, round_ = self._transcript, self._roster.reviewers, self._round
        shown = {config: await self._prepare(config) for config in reviewers}
        heard = {config: self._heard_by(config) for config in reviewers}
        approvals = await together(
            transcript.score(config, "approval", shown[config], round_) for config in reviewers
        )
        if self._said:
            # Others' words move an approval and do not replace it: they swing a small model wildly.
            swayed = (
                transcript.score(config, "approval", shown[config], round_, heard[config])
                for config in reviewers
            )
            approvals = [
                own + self._settings.hearing_weight * (after - own)
                for own, after in zip(approvals, await together(swayed), strict=True)
            ]
        if fmean(approvals, [config.weight for config in reviewers]) >= self._settings.consensus:
            return True
        objectors = [
            config
            for config, approval in zip(reviewers, approvals, strict=True)
            if approval < _OBJECTS_BELOW or approval == min(approvals)
        ]
        wishes = {config: await self._wishes(config, shown[config]) for config in objectors}
        said = await together(
            transcript.say(config, wishes[config][0], lines(heard[config], shown[config]), (), round_)
            for config in objectors
        )
        self._said = {config.role: statement.text for config, statement in zip(objectors, said, strict=True)}
        if round_ < self._settings.rounds:
            await self._answer(list(wishes.values()))
        return False

    async def _prepare(self, config: RoleConfig) -> str:
        """The situation, and what the reviewer's tools find."""
        history, situation = self._history, self._history.in_words()

        async def propose(seen: Sequence[Observation[Finding]]) -> ToolCall | None:
            known = lines(situation, *(each.result[0] for each in seen))
            return await self._transcript.choose_tool(config, risk_tools.OFFERS, known, self._round)

        async def execute(call: ToolCall) -> Finding:
            finding = risk_tools.measure(call.name, history.proposal, history.conditions)
            self._findings.setdefault(config.role, []).append(finding)
            return finding

        found = await use_tools(propose, execute, self._settings.tool_steps)
        return lines(situation, *(each.result[0] for each in found))

    def _heard_by(self, config: RoleConfig) -> str:
        others = (role for role in self._said if role != config.role)
        return lines(*(f"{label(role).capitalize()}: {self._said[role]}" for role in others))

    async def _wishes(self, config: RoleConfig, shown: str) -> list[Change]:
        """The change that it wants most, and any other that it scores over a half."""
        scores = await together(
            self._transcript.score(config, change, shown, self._round) for change in Change
        )
        ranked = sorted(zip(scores, Change, strict=True), key=lambda pair: -pair[0])
        return [change for rank, (score, change) in enumerate(ranked) if score > 0.5 or not rank]

    async def _answer(self, wishes: Sequence[Sequence[Change]]) -> None:
        """For each change the trader accepts it, counters with half of it, or defends the proposal."""
        trader, history, round_ = self._roster.trader, self._history, self._round
        situation = history.in_words()
        for change in Change:
            if not (askers := sum(change in each for each in wishes)):
                continue
            who = "One reviewer wants" if askers == 1 else "Several reviewers want"
            shown = f"{situation}\n{who} {_WISHES[change]}."
            concession = await self._transcript.score(trader, "concession", shown, round_)
            if concession >= _ACCEPTS_FROM:
                task, factor = "accept", _ASKED_FACTOR
            else:
                task, factor = ("counter", _COUNTER_FACTOR) if concession >= _COUNTERS_FROM else ("defend", 1)
            self._said[trader.role] = (await self._transcript.say(trader, task, shown, (), round_)).text
            if factor < 1:
                note = f"{change} cut by {1 - factor:.0%}"
                history.revise(history.proposal.scaled(change, factor), note, round_)


async def sign_off(transcript: Transcript, manager: RoleConfig, history: ProposalHistory) -> tuple[bool, str]:
    """The manager's last word and its reason. It may halve the size as it approves."""
    shown = history.in_words()
    approval = await transcript.score(manager, "approval", shown)
    if approval < _MANAGER_REJECTS_BELOW:
        return False, (await transcript.say(manager, "reject", shown)).flagged
    halves = approval < _MANAGER_HALVES_BELOW
    if halves:
        history.revise(history.proposal.scaled(Change.SIZE, 0.5), "size halved by the manager", round_=0)
    return True, (await transcript.say(manager, "halve" if halves else "approve", shown)).flagged
