"""One decision, from evidence to order. It depends on the view, the settings and the weights alone."""

import copy
from collections.abc import Callable
from enum import StrEnum
from functools import partial
from statistics import fmean
from time import monotonic
from typing import NamedTuple

from local_agents.desk.coordinator import MOST_ROUNDS, Coordinator, DebateState, Move, RuleCoordinator
from local_agents.desk.decision import Decision, Outcome, Recollection, Step
from local_agents.desk.prompt_text import fact_lines, lean_in_words
from local_agents.desk.roles import Role, Stage
from local_agents.desk.roster import Roster
from local_agents.desk.settings import DeskSettings
from local_agents.desk.stages.analysts import AnalystReports
from local_agents.desk.stages.debate import Debate
from local_agents.desk.stages.memory import hit_rates, precedents
from local_agents.desk.stages.proposal import ProposalHistory
from local_agents.desk.stages.research import Research
from local_agents.desk.stages.review import Review, sign_off
from local_agents.desk.stages.trader import Plan, outlook_in_words, plain_plan, plan_trade
from local_agents.desk.transcript import Models, Transcript
from local_agents.evidence.facts import Evidence
from local_agents.llm.model import ModelError
from local_agents.market.view import MarketView
from local_agents.risk.order import Order, Side

_FLAT = Order(side=Side.FLAT, size=0)
_NO_DATA = "No analyst has data, so there is nothing to debate."


class Mode(StrEnum):
    DESK = "desk"
    SINGLE = "single"  # one agent sees all the standard evidence, and its score is the lean
    VOTE = "vote"  # the analysts' weighted view is the lean


class Desk:
    """A desk for one set of settings. `timed` starts the clock of `coordinator.time_limit`."""

    def __init__(
        self,
        settings: DeskSettings,
        models: Models,
        *,
        strategy: Mode = Mode.DESK,
        coordinator: Coordinator | None = None,
        on_step: Callable[[str, Step], None] | None = None,
        timed: bool = False,
    ) -> None:
        self.settings, self.models, self.strategy, self.on_step = settings, models, strategy, on_step
        self.roster = Roster(settings)
        self.research = Research(self.roster, models, settings)
        rules = RuleCoordinator(settings.debate, settings.coordinator)
        self.coordinator = coordinator or self.roster.policy or rules
        seconds = settings.coordinator.time_limit
        self.deadline = monotonic() + seconds if timed and seconds else None
        # What stands for the settings of two stages, in the keys of their remembered results.
        self.limits_key = repr(settings.limits)
        lineups = self.roster.lineups
        self.review_key = repr((settings.review, lineups[Stage.REVIEW], lineups[Stage.TRADER]))

    async def decide(self, view: MarketView) -> Decision:
        return await _DecisionRun(self, view).decide()


class _Ruling(NamedTuple):
    outcome: Outcome
    reason: str
    order: Order | None = None
    closes: Side | None = None


class _Reviewed(NamedTuple):
    """`findings` is what the reviewers' tools found."""

    history: ProposalHistory
    findings: dict[str, Evidence]
    outcome: Outcome
    reason: str
    order: Order | None = None


class _OverBudgetError(Exception):
    pass


class _DecisionRun:
    """The record fills as the stages run, so that a failed decision keeps all that came before."""

    def __init__(self, desk: Desk, view: MarketView) -> None:
        self._desk, self._view, self._settings = desk, view, desk.settings
        self._transcript = Transcript(desk.models, desk.on_step and partial(desk.on_step, view.ticker))
        self._moment = desk.research.moment(view)
        self._evidence: dict[str, Evidence] = {}
        self._stances: dict[str, float] = {}
        self._weights: dict[str, float] = {}
        self._leans: list[float] = []
        self._memory: tuple[Recollection, ...] = ()
        self._notes: list[str] = []
        self._history: ProposalHistory | None = None

    async def decide(self) -> Decision:
        try:
            ruling = await (self._alone() if self._desk.strategy is Mode.SINGLE else self._deliberate())
        except _OverBudgetError as limit:
            ruling = self._cut_short(str(limit))
        except ModelError as error:
            ruling = _Ruling(Outcome.FAILED, str(error))
        return Decision(
            ticker=self._view.ticker,
            as_of=self._moment.as_of,
            date=self._moment.date,
            simulated=self._view.simulated,
            **ruling._asdict(),
            lean=self._leans[-1] if self._leans else None,
            leans=tuple(self._leans),
            stances=self._stances,
            weights=self._weights,
            evidence=self._evidence,
            revisions=self._history.revisions if self._history else (),
            memory=self._memory,
            notes=tuple(self._notes),
            steps=self._transcript.steps,
            nominal_tokens=self._transcript.tokens + sum(past.tokens for past in self._memory),
        )

    async def _deliberate(self) -> _Ruling:
        desk, voting = self._desk, self._desk.strategy is Mode.VOTE
        hearing = await self._hear_analysts(in_writing=not voting)
        if not self._stances:
            return _Ruling(Outcome.NO_CONSENSUS, _NO_DATA)
        hits = await self._weigh_analysts()
        if voting:
            return self._without_review(self._leans[0], "The analysts' vote")
        lean = await self._debate(hearing, hits)
        if lean is None:
            return _Ruling(Outcome.NO_CONSENSUS, "The debate ended without consensus.")

        self._keep_to_budget()
        plan = await plan_trade(
            self._transcript, desk.roster, hearing, lean, self._moment.conditions, self._settings
        )
        ruling = self._past_limits(plan, lean)
        if self._history is None or ruling.outcome is Outcome.VETO:
            return ruling
        return await self._past_review(self._history, ruling)

    async def _hear_analysts(self, *, in_writing: bool) -> AnalystReports:
        hearing = await self._desk.research.hear(self._transcript, self._view, in_writing=in_writing)
        self._transcript.take_in(hearing.steps, hearing.tokens)
        self._evidence, self._stances = hearing.evidence.copy(), hearing.stances
        if hearing.failure:
            raise ModelError(hearing.failure)
        return hearing

    async def _weigh_analysts(self) -> dict[str, float]:
        """Sets the first lean, and gives the hit rates behind it."""
        desk, memory = self._desk, self._settings.memory
        if memory.track_record or memory.precedents:
            self._memory = await desk.research.recall(self._view)
        hits = hit_rates(self._memory) if memory.track_record else {}
        given = {role: desk.roster.analyst_weights[role] for role in self._stances}
        self._weights = desk.coordinator.weigh(given, hits)
        self._leans.append(fmean(self._stances.values(), [self._weights[role] for role in self._stances]))
        return hits

    async def _debate(self, hearing: AnalystReports, hits: dict[str, float]) -> float | None:
        """The lean that the desk acts on, or None."""
        transcript, rules, vote = self._transcript, self._settings.debate, self._leans[0]
        count = self._settings.memory.precedents
        similar = precedents(self._memory, self._stances, count) if count else ()
        if similar:
            self._evidence["memory"] = Evidence(facts=similar)
        debate = Debate(transcript, self._desk.roster, hearing, similar)
        figures = self._moment.conditions.figures
        rank, level = figures.volatility_percentile, figures.volatility
        while True:
            state = DebateState(rank, self._stances, hits, tuple(self._leans), transcript.escalated, level)
            move = self._desk.coordinator.move(state)
            if move in (Move.CONCLUDE, Move.STAND_ASIDE):
                return self._leans[-1] if move is Move.CONCLUDE else None
            if move is Move.DEADLOCK or state.rounds >= MOST_ROUNDS:
                return vote if rules.on_deadlock == "vote" else None
            self._keep_to_budget()
            if move is Move.ESCALATE and not transcript.escalated:
                transcript.escalated = True
                self._notes.append(f"The coordinator called in the deep model from round {state.rounds + 1}.")
            # The judge moves the analysts' view and does not replace it: alone, a small one does worse.
            self._leans.append(vote + rules.judge_weight * (await debate.hold_round() - vote))

    def _past_limits(self, plan: Plan, lean: float) -> _Ruling:
        """The plan as a ruling, were there no review."""
        if plan.side is None:
            return _Ruling(Outcome.HOLD, plan.reason)
        if plan.proposal is None:
            return _Ruling(Outcome.TRADE, plan.reason, _FLAT)
        proposal, outlook, conditions = plan.proposal, outlook_in_words(lean), self._moment.conditions
        self._evidence[Role.TRADER] = conditions.evidence
        self._history = history = self._desk.models.remembered(
            (proposal, outlook, conditions, self._desk.limits_key),
            lambda: ProposalHistory(proposal, outlook, conditions, self._settings.limits),
        )
        if history.standing is None:
            return _Ruling(Outcome.VETO, history.refusal, None, plan.side.opposite)
        return _Ruling(Outcome.TRADE, plan.reason, history.standing.order, plan.side.opposite)

    async def _past_review(self, proposed: ProposalHistory, ruling: _Ruling) -> _Ruling:
        budget = self._settings.coordinator.token_budget
        key = (proposed, self._desk.review_key, budget - self._transcript.tokens if budget else None)
        reviewed = await self._transcript.once(key, lambda: self._review(proposed))
        self._history = reviewed.history
        self._evidence |= reviewed.findings
        if reviewed.order is None:
            return _Ruling(reviewed.outcome, reviewed.reason, None, ruling.closes)
        return _Ruling(Outcome.TRADE, ruling.reason, reviewed.order, ruling.closes)

    async def _review(self, proposed: ProposalHistory) -> _Reviewed:
        self._history = history = copy.copy(proposed)  # other desks start from the same one
        review = Review(self._transcript, self._desk.roster, history, self._settings.review)
        try:
            agreed = await self._reviewers_approve(review)
        finally:
            self._evidence |= (findings := review.evidence)
        if not agreed:
            return _Reviewed(
                history, findings, Outcome.NO_CONSENSUS, "The risk review ended without consensus."
            )
        self._keep_to_budget()
        approved, reason = await sign_off(self._transcript, self._desk.roster.manager, history)
        if not (approved and history.standing):
            return _Reviewed(history, findings, Outcome.VETO, reason)
        return _Reviewed(history, findings, Outcome.TRADE, reason, history.standing.order)

    async def _reviewers_approve(self, review: Review) -> bool:
        for _ in range(self._settings.review.rounds):
            self._keep_to_budget()
            if await review.hold_round():
                return True
        return not self._settings.review.rounds

    def _keep_to_budget(self) -> None:
        """Asked before each stage and round, so a decision passes its budget by one of them at most."""
        budget, deadline = self._settings.coordinator.token_budget, self._desk.deadline
        if budget and self._transcript.tokens > budget:
            raise _OverBudgetError(f"The decision passed its budget of {budget:,} tokens.")
        if deadline is not None and monotonic() > deadline:
            raise _OverBudgetError(
                f"The decision passed its limit of {self._settings.coordinator.time_limit:g} s."
            )

    def _cut_short(self, cause: str) -> _Ruling:
        self._notes.append(cause)
        if self._settings.debate.on_deadlock == "vote":
            return self._without_review(self._leans[0], f"{cause} The analysts' vote")
        closes = self._history.proposal.side.opposite if self._history else None
        return _Ruling(Outcome.NO_CONSENSUS, cause, None, closes)

    async def _alone(self) -> _Ruling:
        for analyst in self._desk.roster.analysts:
            self._evidence[analyst.config.role] = self._desk.research.gather(analyst, self._view).evidence
        if not (facts := [fact for evidence in self._evidence.values() for fact in evidence.facts]):
            return _Ruling(Outcome.NO_CONSENSUS, _NO_DATA)
        self._leans.append(await self._transcript.score(self._desk.roster.trader, "alone", fact_lines(facts)))
        return self._without_review(self._leans[0], "The agent's outlook")

    def _without_review(self, lean: float, whose: str) -> _Ruling:
        return self._past_limits(plain_plan(lean, f"{whose} is {lean_in_words(lean)}.", self._settings), lean)
