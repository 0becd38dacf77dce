"""One decision, from evidence to order. It depends on the view, the settings and the models alone."""

from collections.abc import Callable
from enum import StrEnum
from functools import partial
from statistics import fmean
from typing import NamedTuple

from local_agents.desk.coordinator import MOST_ROUNDS, Budget, Coordinator, DebateState, Move, OverBudgetError
from local_agents.desk.decision import Decision, Outcome, Recollection, Step
from local_agents.desk.memo import MemoizedModels
from local_agents.desk.roster import Roster
from local_agents.desk.settings import DeskSettings
from local_agents.desk.stages.analysts import AnalystEvidence, Analysts, Reports
from local_agents.desk.stages.conditions import Conditions
from local_agents.desk.stages.debate import Debate, Exchanges
from local_agents.desk.stages.memory import hit_rates, precedents, recall
from local_agents.desk.stages.prompt_text import fact_lines
from local_agents.desk.stages.review import HardLimits, Manager, ProposalHistory, Review
from local_agents.desk.stages.trader import Signal, TradeIdea, Trader, plain_idea
from local_agents.desk.transcript import Transcript
from local_agents.evidence.facts import Evidence
from local_agents.llm.model import ModelError
from local_agents.market.view import MarketView
from local_agents.risk.order import Order, Side

_FLAT = Order(side=Side.FLAT, size=0)
_NO_DATA = "No analyst has data, so there is nothing to debate."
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
        self.roster = roster = Roster(settings)
        self.coordinator = coordinator or roster.coordinator
        self.budget = Budget(settings.coordinator, timed)
        self.analysts = Analysts(roster.analysts)
        self.debate = Debate(roster.bull, roster.bear, roster.facilitator)
        self.trader = Trader(roster.trader, settings.trader)
        self.limits = HardLimits(settings.limits)
        weights = tuple(roster.weights[each.role] for each in roster.reviewers)
        self.review = Review(roster.reviewers, weights, roster.trader, settings.review)
        self.manager = Manager(roster.manager)

    async def decide(self, view: MarketView) -> Decision:
        return await _DecisionRun(self, view).decide()


class _Ruling(NamedTuple):
    outcome: Outcome
    reason: str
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
        self._leans: list[float] = []
        self._memory: tuple[Recollection, ...] = ()
        self._notes: list[str] = []

    async def decide(self) -> Decision:
        try:
            ruling = await (self._alone() if self._desk.mode is Mode.SINGLE else self._deliberate())
        except OverBudgetError as limit:
            ruling = self._cut_short(str(limit))
        except ModelError as error:
            ruling = _Ruling(Outcome.FAILED, str(error))
        return Decision(
            ticker=self._view.ticker,
            as_of=self._conditions.as_of,
            date=self._conditions.date,
            simulated=self._view.simulated,
            **ruling._asdict(),
            lean=self._leans[-1] if self._leans else None,
            leans=tuple(self._leans),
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
            return _Ruling(Outcome.NO_CONSENSUS, _NO_DATA)

        hits = await self._weigh()
        if voting:
            return self._without_review("The analysts' vote")

        lean = await self._debate(reports, hits)
        if lean is None:
            return _Ruling(Outcome.NO_CONSENSUS, "The debate ended without consensus.")

        desk.budget.check(transcript.tokens)
        signal = Signal.of(lean, self._settings.limits.allow_short)
        idea = await desk.trader.propose(transcript, reports, signal, self._conditions)

        ruling, history = self._check_limits(idea, signal)
        if history is None:
            return ruling

        while not history.approved and history.rounds < self._settings.review.rounds:
            desk.budget.check(transcript.tokens)
            history = await desk.review.hold_round(transcript, history)
        if history.rounds and not history.approved:
            return _Ruling(Outcome.NO_CONSENSUS, _NO_APPROVAL, None, ruling.closes)

        desk.budget.check(transcript.tokens)
        approved, reason = await desk.manager.sign_off(transcript, history)
        if approved is None:
            return _Ruling(Outcome.VETO, reason, None, ruling.closes)
        return _Ruling(Outcome.TRADE, idea.reason, approved.order, ruling.closes)

    async def _weigh(self) -> dict[str, float]:
        """Sets the first lean, and gives the hit rates behind it."""
        desk, memory, stances = self._desk, self._settings.memory, self._transcript.stances
        if memory.in_use:
            self._memory = await recall(desk.models, desk.analysts, self._view, memory)
        hits = hit_rates(self._memory) if memory.track_record else {}
        self._weights = desk.coordinator.weigh({role: desk.roster.weights[role] for role in stances}, hits)
        self._leans.append(fmean(stances.values(), [self._weights[role] for role in stances]))
        return hits

    async def _debate(self, reports: Reports, hits: dict[str, float]) -> float | None:
        """The lean that the desk acts on, or None."""
        desk, transcript, rules, vote = self._desk, self._transcript, self._settings.debate, self._leans[0]
        count, figures = self._settings.memory.precedents, self._conditions.figures
        if similar := precedents(self._memory, transcript.stances, count) if count else ():
            transcript.evidence["memory"] = Evidence(facts=similar)
        citable, rank = tuple([fact.text for fact in similar]), figures.volatility_percentile
        exchanges: Exchanges = ()
        while True:
            leans = tuple(self._leans)
            state = DebateState(
                rank, transcript.stances, hits, leans, transcript.escalated, figures.volatility
            )
            move = desk.coordinator.move(state)
            if move in (Move.CONCLUDE, Move.STAND_ASIDE):
                return leans[-1] if move is Move.CONCLUDE else None
            if move is Move.DEADLOCK or state.rounds >= MOST_ROUNDS:
                return vote if rules.on_deadlock == "vote" else None
            desk.budget.check(transcript.tokens)
            if move is Move.ESCALATE and not transcript.escalated:
                transcript.escalated = True
                self._notes.append(f"The coordinator called in the deep model from round {state.rounds + 1}.")
            exchanges, judged = await desk.debate.hold_round(transcript, reports, citable, exchanges)
            # The judge moves the analysts' view and does not replace it: alone, a small one does worse.
            self._leans.append(vote + rules.judge_weight * (judged - vote))

    def _check_limits(self, idea: TradeIdea, signal: Signal) -> tuple[_Ruling, ProposalHistory | None]:
        """The ruling were there no review, and the proposal if there is one to review."""
        if idea.side is None:
            return _Ruling(Outcome.HOLD, idea.reason), None
        if idea.proposal is None:
            return _Ruling(Outcome.TRADE, idea.reason, _FLAT), None
        history = self._desk.limits.check(self._transcript, idea.proposal, signal.outlook, self._conditions)
        if history.standing is None:
            return _Ruling(Outcome.VETO, history.refusal, None, idea.side.opposite), None
        return _Ruling(Outcome.TRADE, idea.reason, history.standing.order, idea.side.opposite), history

    def _cut_short(self, cause: str) -> _Ruling:
        self._notes.append(cause)
        if self._settings.debate.on_deadlock == "vote":
            return self._without_review(f"{cause} The analysts' vote")
        revisions = self._transcript.revisions
        return _Ruling(
            Outcome.NO_CONSENSUS, cause, None, revisions[0].order.side.opposite if revisions else None
        )

    async def _alone(self) -> _Ruling:
        roster, models, evidence = self._desk.roster, self._desk.models, self._transcript.evidence
        for each in roster.analysts:
            evidence[each.config.role] = models.remembered(AnalystEvidence, each.toolkit, self._view).evidence
        if not (facts := [fact for each in evidence.values() for fact in each.facts]):
            return _Ruling(Outcome.NO_CONSENSUS, _NO_DATA)
        self._leans.append(await self._transcript.score(roster.trader, "alone", fact_lines(facts)))
        return self._without_review("The agent's outlook")

    def _without_review(self, whose: str) -> _Ruling:
        """The first lean goes straight to the hard limits."""
        lean = self._leans[0]
        signal = Signal.of(lean, self._settings.limits.allow_short)
        idea = plain_idea(lean, signal.side, f"{whose} is {signal.verdict}.", self._settings.trader)
        return self._check_limits(idea, signal)[0]
