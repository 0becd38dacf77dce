"""One decision, from evidence to order. It depends on the view, the settings and the models alone."""

from collections.abc import Callable
from enum import StrEnum
from functools import partial
from typing import NamedTuple

from local_agents.desk.coordinator import MOST_ROUNDS, Budget, Coordinator, DebateState, Move, OverBudgetError
from local_agents.desk.decision import Decision, Outcome, Recollection, Step
from local_agents.desk.memo import MemoizedModels
from local_agents.desk.roles import Stage
from local_agents.desk.roster import Roster, Toolkit
from local_agents.desk.settings import DeskSettings
from local_agents.desk.stages import attribution
from local_agents.desk.stages.analysts import Analysts, Reports
from local_agents.desk.stages.conditions import Conditions
from local_agents.desk.stages.debate import Debate, DebateHistory
from local_agents.desk.stages.gathering import AnalystEvidence
from local_agents.desk.stages.leans import Lean, Vote, judged
from local_agents.desk.stages.memory import hit_rates, precedents, recall
from local_agents.desk.stages.prompt_text import dated_lines
from local_agents.desk.stages.review import HardLimits, Manager, ProposalHistory, Review
from local_agents.desk.stages.skim import unreadable
from local_agents.desk.stages.stakes import say_of
from local_agents.desk.stages.trader import Signal, TradeIdea, Trader, plain_idea
from local_agents.desk.transcript import Transcript
from local_agents.evidence.facts import Evidence, Fact, within
from local_agents.evidence.light_records import slimmed
from local_agents.evidence.results import coming_up
from local_agents.llm.model import ModelError
from local_agents.market.view import MarketView
from local_agents.risk.order import Order, Side

_FLAT = Order(side=Side.FLAT, size=0)
_NO_DATA = "No analyst has data, so there is nothing to debate."
_UNREADABLE = "No analyst has data that its model can read. Use a larger model, or set analysts.languages."
_NO_APPROVAL = "The risk review ended without consensus."


class Mode(StrEnum):
    DESK = "desk"
    SINGLE = "single"  # one agent sees all the standard evidence, and its score is the lean
    VOTE = "vote"  # the analysts' weighted view is the lean


class Desk:
    """The stages for one set of settings. `timed` starts the clock of `coordinator.time_limit`."""

    def __init__(
        self,
        settings: DeskSettings,
        models: MemoizedModels,
        *,
        mode: Mode = Mode.DESK,
        coordinator: Coordinator | None = None,
        on_step: Callable[[str, Step], None] | None = None,
        timed: bool = False,
    ) -> None:
        self.settings, self.models, self.mode, self.on_step = settings, models, mode, on_step
        self.roster = roster = Roster(settings, models.stories)
        self.coordinator = coordinator or roster.coordinator
        self.budget = Budget(settings.coordinator, timed)
        self.analysts = Analysts(roster.analysts)
        self.debate = Debate(roster.bull, roster.bear, roster.facilitator)
        self.trader = Trader(roster.trader, settings.trader)
        self.limits = HardLimits(settings.limits)
        weights = tuple(roster.weights[each.role] for each in roster.reviewers)
        self.review = Review(roster.reviewers, weights, roster.trader, settings.review)
        self.manager = Manager(roster.manager, settings.review.hearing_weight)
        self.stages: dict[MarketView, Stage] = {}  # of the decisions under way

    async def decide(self, view: MarketView) -> Decision:
        self.stages[view] = Stage.ANALYSTS
        try:
            return slimmed(await _DecisionRun(self, view).decide())
        finally:
            self.stages.pop(view, None)


class _Ruling(NamedTuple):
    """`cause` says what kept the desk from acting on its lean."""

    outcome: Outcome
    cause: str
    order: Order | None = None
    closes: Side | None = None


class _DecisionRun:
    """The record fills as the stages run, so that a failed decision keeps all that came before."""

    def __init__(self, desk: Desk, view: MarketView) -> None:
        self._desk, self._view, self._settings = desk, view, desk.settings
        self._transcript = Transcript(desk.models, desk.on_step and partial(desk.on_step, view.ticker))
        self._conditions = desk.models.remembered(
            Conditions.of, view, desk.settings.limits.volatility_lookback
        )
        self._weights: dict[str, float] = {}
        self._leans: list[Lean] = []  # the vote, and the lean after each round
        self._acted_on = -1  # which of the leans
        self._memory: tuple[Recollection, ...] = ()
        self._notes: list[str] = []

    async def decide(self) -> Decision:
        try:
            ruling = await (self._alone() if self._desk.mode is Mode.SINGLE else self._deliberate())
        except OverBudgetError as limit:
            ruling = self._cut_short(str(limit))
        except ModelError as error:
            ruling = _Ruling(Outcome.FAILED, str(error))
        leans, reason = self._leans, ruling.cause
        if leans and ruling.outcome is not Outcome.FAILED:
            moved = leans[self._acted_on].reason
            reason = f"{ruling.cause} {moved}" if ruling.cause else moved
        may_be_held = ruling.closes is Side.LONG or self._settings.limits.allow_short
        return Decision(
            ticker=self._view.ticker,
            as_of=self._conditions.as_of,
            date=self._conditions.date,
            simulated=self._view.simulated,
            outcome=ruling.outcome,
            order=ruling.order,
            closes=ruling.closes if may_be_held else None,
            reason=reason,
            drivers=leans[-1].drivers if leans else (),
            unheard=tuple([each.unheard for each in leans]),
            lean=leans[-1].value if leans else None,
            leans=tuple([each.value for each in leans]),
            stances=self._transcript.stances,
            weights=self._weights,
            evidence=self._transcript.evidence,
            revisions=self._transcript.revisions,
            memory=self._memory,
            notes=tuple(self._notes),
            steps=self._transcript.steps,
            nominal_tokens=self._transcript.tokens + sum(past.tokens for past in self._memory),
        )

    async def _deliberate(self) -> _Ruling:
        """The protocol: analysts, weighing, debate, trader, hard limits, risk review and manager."""
        desk, transcript, voting = self._desk, self._transcript, self._desk.mode is Mode.VOTE
        reports = await desk.analysts.report(transcript, self._view, not voting)
        if not transcript.stances:
            unread = any(each.facts for each in transcript.evidence.values())
            return _Ruling(Outcome.NO_CONSENSUS, _UNREADABLE if unread else _NO_DATA)

        vote, hits = await self._weigh(reports)
        if voting:
            return self._without_review()

        desk.stages[self._view] = Stage.DEBATE
        if refusal := await self._debate(vote, hits):
            return _Ruling(Outcome.NO_CONSENSUS, refusal)

        desk.stages[self._view] = Stage.TRADER
        desk.budget.check(transcript.tokens)
        lean = self._leans[self._acted_on]
        signal = Signal.of(lean.value, self._settings.limits.allow_short)
        ahead = desk.models.remembered(_coming_up, desk.roster.analysts[0].toolkit, self._view)
        thesis = lean.thesis.adding(ahead)
        idea = await desk.trader.propose(transcript, thesis, signal, self._conditions)

        ruling, history = self._check_limits(idea, signal)
        if history is None:
            return ruling

        desk.stages[self._view] = Stage.REVIEW
        while not history.approved and history.rounds < self._settings.review.rounds:
            desk.budget.check(transcript.tokens)
            history = await desk.review.hold_round(transcript, history, thesis)
        if history.rounds and not history.approved:
            return _Ruling(Outcome.NO_CONSENSUS, _NO_APPROVAL, None, ruling.closes)

        desk.budget.check(transcript.tokens)
        approved, refusal = await desk.manager.sign_off(transcript, history, thesis)
        if approved is None:
            return _Ruling(Outcome.VETO, refusal, None, ruling.closes)
        return _Ruling(Outcome.TRADE, "", approved.order, ruling.closes)

    async def _weigh(self, reports: Reports) -> tuple[Vote, dict[str, float]]:
        """Sets the first lean, and also gives the hit rates behind it."""
        desk, memory = self._desk, self._settings.memory
        if memory.in_use:
            self._memory = await recall(desk.models, desk.analysts, self._view, memory)
        hits = hit_rates(self._memory) if memory.track_record else {}
        says = {each.role: desk.roster.weights[each.role] * each.support for each in reports}
        self._weights = desk.coordinator.weigh(says, hits)
        vote = desk.models.latest(Vote.of, reports, self._weights)
        self._leans.append(vote.lean)
        return vote, hits

    async def _debate(self, vote: Vote, hits: dict[str, float]) -> str:
        """Why the desk does not act, if it does not."""
        desk, transcript, rules, reports = self._desk, self._transcript, self._settings.debate, vote.reports
        count, figures = self._settings.memory.precedents, self._conditions.figures
        if similar := precedents(self._memory, transcript.stances, count) if count else ():
            transcript.evidence["memory"] = Evidence(facts=similar)
        texts, tokens = tuple([fact.text for fact in similar]), self._settings.analysts.evidence_tokens
        history: DebateHistory | None = desk.models.remembered(DebateHistory.opening, reports, texts, tokens)
        while True:
            state = DebateState(
                volatility_percentile=figures.volatility_percentile,
                stances=transcript.stances,
                hit_rates=hits,
                leans=tuple([each.value for each in self._leans]),
                escalated=transcript.escalated,
                yearly_volatility=figures.volatility,
                unheard=self._leans[-1].unheard,
                exhausted=history is None,
            )
            move = desk.coordinator.move(state)
            if move is Move.STAND_ASIDE:
                return "The coordinator stood aside."
            if move is Move.DEADLOCK or (state.rounds >= MOST_ROUNDS and move is not Move.CONCLUDE):
                return self._deadlock(state)
            if move is Move.CONCLUDE or history is None:
                return ""
            desk.budget.check(transcript.tokens)
            if move is Move.ESCALATE and not transcript.escalated:
                transcript.escalated = True
                self._notes.append(f"The coordinator called in the deep model from round {state.rounds + 1}.")
            history = await desk.debate.hold_round(transcript, self._view, reports, history)
            if history is None:
                self._notes.append("Neither side had a new fact, so the debate ended.")
                continue
            weight = say_of(history.stakes) if rules.judge_weight is None else rules.judge_weight
            self._leans.append(desk.models.latest(judged, history, vote, weight))

    def _deadlock(self, state: DebateState) -> str:
        rules = self._settings.debate
        if rules.on_deadlock == "vote":
            self._acted_on = 0
            return ""
        needed = f"{rules.consensus:g} or more, or {1 - rules.consensus:.10g} or less (debate.consensus)"
        after = f" after round {state.rounds} of the debate" if state.rounds else ""
        return f"The lean is too weak{after}: the desk acts at {needed}."

    def _check_limits(self, idea: TradeIdea, signal: Signal) -> tuple[_Ruling, ProposalHistory | None]:
        """The ruling were there no review, and the proposal if there is one to review."""
        if idea.side is None:
            return _Ruling(Outcome.HOLD, idea.cause), None
        if idea.proposal is None:
            return _Ruling(Outcome.TRADE, "", _FLAT), None
        history = self._desk.limits.check(self._transcript, idea.proposal, signal.outlook, self._conditions)
        if history.standing is None:
            return _Ruling(Outcome.VETO, history.refusal, None, idea.side.opposite), None
        return _Ruling(Outcome.TRADE, "", history.standing.order, idea.side.opposite), history

    def _cut_short(self, cause: str) -> _Ruling:
        self._notes.append(cause)
        if self._settings.debate.on_deadlock == "vote":
            return self._without_review(f"{cause} The desk acts on the analysts' vote.")
        revisions = self._transcript.revisions
        return _Ruling(
            Outcome.NO_CONSENSUS, cause, None, revisions[0].order.side.opposite if revisions else None
        )

    async def _alone(self) -> _Ruling:
        roster, models, transcript = self._desk.roster, self._desk.models, self._transcript
        facts: list[Fact] = []
        for each in roster.analysts:
            found = models.remembered(AnalystEvidence, each.toolkit, self._view).evidence
            unread, note = await unreadable(transcript, roster.trader, found.facts)
            kept = within((fact for fact in found.facts if fact.id not in unread), each.toolkit.tokens)
            changes = {"facts": tuple(kept), "cut": found.cut + len(found.facts) - len(kept)}
            transcript.evidence[each.config.role] = found.model_copy(
                update=changes | {"note": f"{found.note} {note}".strip()}
            )
            facts += kept
        if not facts:
            return _Ruling(Outcome.NO_CONSENSUS, _NO_DATA)
        answer = await transcript.score(roster.trader, "alone", dated_lines(facts))
        self._leans.append(Lean.of(attribution.of_answer(answer, facts), facts))
        return self._without_review()

    def _without_review(self, cause: str = "") -> _Ruling:
        """The first lean goes straight to the hard limits."""
        self._acted_on, lean = 0, self._leans[0].value
        signal = Signal.of(lean, self._settings.limits.allow_short)
        ruling, _ = self._check_limits(plain_idea(lean, signal.side, self._settings.trader), signal)
        return ruling._replace(cause=f"{cause} {ruling.cause}".strip())


def _coming_up(toolkit: Toolkit, view: MarketView) -> str:
    return coming_up(view, toolkit.options)
