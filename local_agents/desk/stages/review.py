"""One round of risk review: the reviewers weigh the proposal and ask for changes, and the trader answers."""

from collections.abc import Sequence
from statistics import fmean

from local_agents.desk.prompt_text import lines
from local_agents.desk.roles import label
from local_agents.desk.roster import RISK_PREFIX, Seat, Staff
from local_agents.desk.settings import ReviewSettings
from local_agents.desk.stages import risk_tools
from local_agents.desk.stages.proposal import Change, Passage
from local_agents.desk.transcript import Meeting, together
from local_agents.evidence.facts import Evidence, Finding, facts_of
from local_agents.llm.tool_loop import Observation, ToolCall, use_tools

_OBJECTS_BELOW = 0.5
_ACCEPTS_FROM, _COUNTERS_FROM = 0.6, 0.45
_ASKED_FACTOR, _COUNTER_FACTOR = 0.5, 0.75
_WISHES = {Change.SIZE: "the size halved", Change.STOP: "a tighter stop", Change.HORIZON: "an earlier exit"}
_MANAGER_REJECTS_BELOW, _MANAGER_HALVES_BELOW = 0.3, 0.5


class Review:
    def __init__(self, meeting: Meeting, staff: Staff, passage: Passage, settings: ReviewSettings) -> None:
        self._meeting, self._staff, self._passage, self._settings = meeting, staff, passage, settings
        self._round = 0
        self._said: dict[str, str] = {}
        self._findings: dict[str, list[Finding]] = {}

    @property
    def evidence(self) -> dict[str, Evidence]:
        """What each reviewer's tools found."""
        sources = self._passage.conditions.evidence.sources
        return {
            role: Evidence(facts=facts_of(RISK_PREFIX, findings), sources=sources)
            for role, findings in self._findings.items()
        }

    async def hold_round(self) -> bool:
        """Whether the reviewers approve. From the second round each hears what the others last said."""
        self._round += 1
        meeting, reviewers, round_ = self._meeting, self._staff.reviewers, self._round
        shown = {seat: await self._prepare(seat) for seat in reviewers}
        heard = {seat: self._heard_by(seat) for seat in reviewers}
        approvals = await together(meeting.score(seat, "approval", shown[seat], round_) for seat in reviewers)
        if self._said:
            # Others' words move an approval and do not replace it: they swing a small model wildly.
            swayed = (meeting.score(seat, "approval", shown[seat], round_, heard[seat]) for seat in reviewers)
            approvals = [
                own + self._settings.hearing_weight * (after - own)
                for own, after in zip(approvals, await together(swayed), strict=True)
            ]
        if fmean(approvals, [seat.weight for seat in reviewers]) >= self._settings.consensus:
            return True
        objectors = [
            seat
            for seat, approval in zip(reviewers, approvals, strict=True)
            if approval < _OBJECTS_BELOW or approval == min(approvals)
        ]
        wishes = {seat: await self._wishes(seat, shown[seat]) for seat in objectors}
        said = await together(
            meeting.say(seat, wishes[seat][0], lines(heard[seat], shown[seat]), (), round_)
            for seat in objectors
        )
        self._said = {seat.role: statement.text for seat, statement in zip(objectors, said, strict=True)}
        if round_ < self._settings.rounds:
            await self._answer(list(wishes.values()))
        return False

    async def _prepare(self, seat: Seat) -> str:
        """The situation, and what the reviewer's tools find."""
        passage, situation = self._passage, self._passage.in_words()

        async def propose(seen: Sequence[Observation[Finding]]) -> ToolCall | None:
            known = lines(situation, *(each.result[0] for each in seen))
            return await self._meeting.choose_tool(seat, risk_tools.OFFERS, known, self._round)

        async def execute(call: ToolCall) -> Finding:
            finding = risk_tools.measure(call.name, passage.proposal, passage.conditions)
            self._findings.setdefault(seat.role, []).append(finding)
            return finding

        found = await use_tools(propose, execute, self._settings.tool_steps)
        return lines(situation, *(each.result[0] for each in found))

    def _heard_by(self, seat: Seat) -> str:
        others = (role for role in self._said if role != seat.role)
        return lines(*(f"{label(role).capitalize()}: {self._said[role]}" for role in others))

    async def _wishes(self, seat: Seat, shown: str) -> list[Change]:
        """The change that it wants most, and any other that it scores over a half."""
        scores = await together(self._meeting.score(seat, change, shown, self._round) for change in Change)
        ranked = sorted(zip(scores, Change, strict=True), key=lambda pair: -pair[0])
        return [change for rank, (score, change) in enumerate(ranked) if score > 0.5 or not rank]

    async def _answer(self, wishes: Sequence[Sequence[Change]]) -> None:
        """For each change the trader accepts it, counters with half of it, or defends the proposal."""
        trader, passage, round_ = self._staff.trader, self._passage, self._round
        situation = passage.in_words()
        for change in Change:
            if not (askers := sum(change in each for each in wishes)):
                continue
            who = "One reviewer wants" if askers == 1 else "Several reviewers want"
            shown = f"{situation}\n{who} {_WISHES[change]}."
            concession = await self._meeting.score(trader, "concession", shown, round_)
            if concession >= _ACCEPTS_FROM:
                task, factor = "accept", _ASKED_FACTOR
            else:
                task, factor = ("counter", _COUNTER_FACTOR) if concession >= _COUNTERS_FROM else ("defend", 1)
            self._said[trader.role] = (await self._meeting.say(trader, task, shown, (), round_)).text
            if factor < 1:
                note = f"{change} cut by {1 - factor:.0%}"
                passage.revise(passage.proposal.scaled(change, factor), note, round_)


async def sign_off(meeting: Meeting, manager: Seat, passage: Passage) -> tuple[bool, str]:
    """The manager's last word and its reason. It may halve the size as it approves."""
    shown = passage.in_words()
    approval = await meeting.score(manager, "approval", shown)
    if approval < _MANAGER_REJECTS_BELOW:
        return False, (await meeting.say(manager, "reject", shown)).flagged
    halves = approval < _MANAGER_HALVES_BELOW
    if halves:
        passage.revise(passage.proposal.scaled(Change.SIZE, 0.5), "size halved by the manager", round_=0)
    return True, (await meeting.say(manager, "halve" if halves else "approve", shown)).flagged
