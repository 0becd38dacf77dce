"""All that may change or stop a proposal: the hard limits, the rounds of risk review, and the manager."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from statistics import fmean

from local_agents.desk.decision import Revision
from local_agents.desk.exam.skills import reasons, writes_prose
from local_agents.desk.memo import Keyed, remembered_stage
from local_agents.desk.roles import Role, label
from local_agents.desk.roster import RISK_PREFIX, RoleConfig
from local_agents.desk.settings import ReviewSettings
from local_agents.desk.stages import risk_tools
from local_agents.desk.stages.attribution import Thesis
from local_agents.desk.stages.conditions import Conditions
from local_agents.desk.stages.prompt_text import lines
from local_agents.desk.stages.trader import Change, Proposal
from local_agents.desk.transcript import Transcript, together
from local_agents.evidence.facts import Evidence, Finding, facts_of
from local_agents.llm.tool_loop import Observation, ToolCall, use_tools
from local_agents.risk.entry import Status, check_entry
from local_agents.risk.limits import LimitSettings

_OBJECTS_BELOW = 0.5
_ACCEPTS_FROM, _COUNTERS_FROM = 0.6, 0.45
_ASKED_FACTOR, _COUNTER_FACTOR = 0.5, 0.75
_WISHES = {Change.SIZE: "the size halved", Change.STOP: "a tighter stop", Change.HORIZON: "an earlier exit"}
_ANSWERS = {"accept": "I agree.", "counter": "I go halfway.", "defend": "I keep the trade as it is."}
_MANAGER_REJECTS_BELOW, _MANAGER_HALVES_BELOW = 0.3, 0.5


@dataclass(frozen=True, eq=False, slots=True)
class ProposalHistory:
    """`standing` is the last revision that the hard limits let through, or None if they failed the first.

    `said` is each role's words in the last of the `rounds`, and `findings` all that reviewers' tools found.
    """

    proposal: Proposal
    outlook: str
    conditions: Conditions
    limits: LimitSettings
    revisions: tuple[Revision, ...] = ()
    standing: Revision | None = None
    rounds: int = 0
    approved: bool = False
    said: Mapping[str, str] = field(default_factory=dict)
    findings: dict[str, tuple[Finding, ...]] = field(default_factory=dict)

    def revised(self, proposal: Proposal, change: str, round_: int) -> "ProposalHistory":
        """A change that breaks a hard limit is recorded and not made."""
        order = proposal.order(self.conditions)
        checks = check_entry(order, self.conditions.figures, self.limits)
        failed = any(check.status is Status.FAIL for check in checks)
        change = f"{change}, refused by the hard limits" if failed else change
        revisions = (*self.revisions, Revision(round=round_, change=change, order=order, limits=checks))
        if failed:
            return replace(self, revisions=revisions)
        return replace(self, proposal=proposal, revisions=revisions, standing=revisions[-1])

    @property
    def refusal(self) -> str:
        return " ".join(check.detail for check in self.revisions[-1].limits if check.status is Status.FAIL)

    def in_words(self) -> str:
        """It holds no headline, so like situations share the calls that need no thesis."""
        checks = self.standing.limits if self.standing else ()
        flagged = [check.name.replace("_", " ") for check in checks if check.status is not Status.PASS]
        limits = f"Limits flag {' and '.join(flagged)}." if flagged else "All limits pass."
        return lines(self.outlook, self.conditions.volatility, limits, self.proposal.in_words())


@dataclass(frozen=True)
class HardLimits(Keyed):
    settings: LimitSettings

    def check(
        self, transcript: Transcript, proposal: Proposal, outlook: str, conditions: Conditions
    ) -> ProposalHistory:
        history = transcript.models.remembered(HardLimits._first_check, self, proposal, outlook, conditions)
        transcript.evidence[Role.TRADER], transcript.revisions = conditions.evidence, history.revisions
        return history

    def _first_check(self, proposal: Proposal, outlook: str, conditions: Conditions) -> ProposalHistory:
        return ProposalHistory(proposal, outlook, conditions, self.settings).revised(proposal, "proposed", 0)


@dataclass(frozen=True)
class Review(Keyed):
    reviewers: tuple[RoleConfig, ...]
    weights: tuple[float, ...]
    trader: RoleConfig
    settings: ReviewSettings

    @remembered_stage
    async def hold_round(
        self, transcript: Transcript, history: ProposalHistory, thesis: Thesis
    ) -> ProposalHistory:
        """The reviewers approve, or else ask for changes, which the trader answers."""
        history = replace(history, rounds=(round_ := history.rounds + 1), findings={**history.findings})
        shown = {each: await self._prepare(transcript, each, history) for each in self.reviewers}
        heard = {each: _heard_by(each, history.said) for each in self.reviewers}
        asked = {each: (shown[each], heard[each]) for each in self.reviewers}
        approvals = await _approvals(transcript, asked, thesis, self.settings.hearing_weight, round_)
        if fmean(approvals, self.weights) >= self.settings.consensus:
            return replace(history, approved=True)

        objectors = [
            each
            for each, approval in zip(self.reviewers, approvals, strict=True)
            if approval < _OBJECTS_BELOW or approval == min(approvals)
        ]
        wishes = {each: await _wishes(transcript, each, shown[each], round_) for each in objectors}
        said = {each.role: f"I want {_WISHES[wishes[each][0]]}." for each in objectors}
        writers = [each for each in objectors if await writes_prose(transcript, each)]
        written = await together(
            transcript.say(
                each, wishes[each][0], lines(heard[each], thesis.text, shown[each]), thesis.ids, round_
            )
            for each in writers
        )
        said |= {each.role: its.text for each, its in zip(writers, written, strict=True)}
        history = replace(history, said=said)
        if round_ == self.settings.rounds:
            return history
        return await self._answer(transcript, history, Counter(chain(*wishes.values())))

    async def _prepare(self, transcript: Transcript, reviewer: RoleConfig, history: ProposalHistory) -> str:
        """The situation, and what the reviewer's tools find, which is added to this round's `findings`."""
        situation, role, sources = history.in_words(), reviewer.role, history.conditions.evidence.sources

        async def propose(seen: Sequence[Observation[Finding]]) -> ToolCall | None:
            known = lines(situation, *(each.result.text for each in seen))
            return await transcript.choose_tool(reviewer, risk_tools.OFFERS, known, history.rounds)

        async def execute(call: ToolCall) -> Finding:
            finding = risk_tools.measure(call.name, history.proposal, history.conditions)
            history.findings[role] = so_far = (*history.findings.get(role, ()), finding)
            transcript.evidence[role] = Evidence(facts=facts_of(RISK_PREFIX, so_far), sources=sources)
            return finding

        found = await use_tools(propose, execute, self.settings.tool_steps)
        return lines(situation, *(each.result.text for each in found))

    async def _answer(
        self, transcript: Transcript, history: ProposalHistory, askers: Counter[Change]
    ) -> ProposalHistory:
        """For each change the trader accepts it, counters with half of it, or defends the proposal."""
        situation, round_ = history.in_words(), history.rounds
        for change in filter(askers.get, Change):
            who = "One reviewer wants" if askers[change] == 1 else "Several reviewers want"
            shown = f"{situation}\n{who} {_WISHES[change]}."
            concession = (await transcript.score(self.trader, "concession", shown, round_)).probability
            if concession >= _ACCEPTS_FROM:
                task, factor = "accept", _ASKED_FACTOR
            else:
                task, factor = ("counter", _COUNTER_FACTOR) if concession >= _COUNTERS_FROM else ("defend", 1)
            answer = _ANSWERS[task]
            if await writes_prose(transcript, self.trader):
                answer = (await transcript.say(self.trader, task, shown, (), round_)).text
            if factor < 1:
                note = f"{change} cut by {1 - factor:.0%}"
                history = history.revised(history.proposal.scaled(change, factor), note, round_)
                transcript.revisions = history.revisions
        return replace(history, said={**history.said, self.trader.role: answer})


async def _approvals(
    transcript: Transcript,
    asked: Mapping[RoleConfig, tuple[str, str]],
    thesis: Thesis,
    hearing_weight: float,
    round_: int,
) -> list[float]:
    """`asked` has what each role is shown of the trade, and what it has heard others say.

    Other words swing a small model wildly, so they move its approval of the bare trade and do not replace it.
    That holds for the thesis too, unless the role reasons.
    """
    ids = {each: thesis.ids if await reasons(transcript, each) else None for each in asked}
    calls = {}
    for each, (shown, heard) in asked.items():
        contexts = dict.fromkeys(["" if ids[each] is None else thesis.text, lines(heard, thesis.text)])
        calls[each] = [transcript.weigh(each, "approval", shown, ids[each], round_, own) for own in contexts]
    answers = iter(await together(chain(*calls.values())))
    scores = ([next(answers).probability for _ in own] for own in calls.values())
    return [own[0] + hearing_weight * (own[-1] - own[0]) for own in scores]


def _heard_by(reviewer: RoleConfig, said: Mapping[str, str]) -> str:
    return lines(*(f"{label(role).capitalize()}: {said[role]}" for role in said if role != reviewer.role))


async def _wishes(transcript: Transcript, reviewer: RoleConfig, shown: str, round_: int) -> list[Change]:
    """The change that it wants most, and any other that it scores over a half."""
    answers = await together(transcript.score(reviewer, change, shown, round_) for change in Change)
    scores = [each.probability for each in answers]
    ranked = sorted(zip(scores, Change, strict=True), key=lambda pair: -pair[0])
    return [change for rank, (score, change) in enumerate(ranked) if score > 0.5 or not rank]


@dataclass(frozen=True)
class Manager(Keyed):
    config: RoleConfig
    hearing_weight: float

    @remembered_stage
    async def sign_off(
        self, transcript: Transcript, history: ProposalHistory, thesis: Thesis
    ) -> tuple[Revision | None, str]:
        """What it approves, or else why it does not. It may halve the size as it approves."""
        manager, asked = self.config, {self.config: (history.in_words(), "")}
        (approval,) = await _approvals(transcript, asked, thesis, self.hearing_weight, round_=0)
        rejects, halves = approval < _MANAGER_REJECTS_BELOW, approval < _MANAGER_HALVES_BELOW
        if await writes_prose(transcript, manager) and not await reasons(transcript, manager):
            shown = lines(thesis.text, history.in_words())
            await transcript.say(
                manager, "reject" if rejects else "halve" if halves else "approve", shown, thesis.ids
            )
        if rejects:
            return None, f"The fund manager's approval is {approval:.2f}, under {_MANAGER_REJECTS_BELOW}."
        if halves:
            halved = history.proposal.scaled(Change.SIZE, 0.5)
            history = history.revised(halved, "size halved by the manager", round_=0)
            transcript.revisions = history.revisions
        return history.standing, ""
