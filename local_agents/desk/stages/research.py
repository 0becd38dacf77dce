"""All that a decision learns from the data: reports, memory and price conditions, each worked out once."""

import asyncio
import copy
import datetime as dt
from collections.abc import Hashable
from dataclasses import dataclass

from local_agents.desk.decision import Recollection
from local_agents.desk.roster import Analyst, Roster
from local_agents.desk.schedule import session_days
from local_agents.desk.settings import DeskSettings
from local_agents.desk.stages.analysts import AnalystEvidence, AnalystReports, Report, analyse
from local_agents.desk.stages.conditions import Conditions
from local_agents.desk.stages.memory import matured
from local_agents.desk.transcript import Models, Transcript, together
from local_agents.evidence.options import EvidenceOptions
from local_agents.llm.model import ModelError
from local_agents.market.view import MarketView


@dataclass(frozen=True)
class Moment:
    as_of: dt.datetime
    date: dt.date
    conditions: Conditions


class Research:
    """Results are kept in `models.answered` under all that they depend on, for other desks to find."""

    def __init__(self, roster: Roster, models: Models, settings: DeskSettings) -> None:
        self.roster, self._models, self.settings = roster, models, settings
        desk, analysts = settings.desk, settings.analysts
        self._options = EvidenceOptions(
            mask_identity=desk.mask_identity, aliases=desk.aliases, news_days=analysts.news_days
        )
        self._gathering = repr((self._options, analysts.evidence_tokens, analysts.tool_steps))
        self._analysts = repr([(each.key, each.config.tier) for each in roster.analysts])
        self._under_way: dict[Hashable, asyncio.Task[Report]] = {}

    def moment(self, view: MarketView) -> Moment:
        lookback = self.settings.limits.volatility_lookback
        return self._models.remembered(
            (Moment, view.ticker, view.at, lookback),
            lambda: Moment(
                view.at.to_pydatetime(), session_days(view)[-1].item(), Conditions.of(view, lookback)
            ),
        )

    def gather(self, analyst: Analyst, view: MarketView) -> AnalystEvidence:
        """The standard evidence, which is the same for either model. The caller may add to its copy."""
        key = (AnalystEvidence, analyst.key, self._gathering, view.ticker, view.at)
        budget = self.settings.analysts.evidence_tokens
        return copy.copy(
            self._models.remembered(key, lambda: AnalystEvidence(analyst, view, self._options, budget))
        )

    async def hear(self, transcript: Transcript, view: MarketView, *, in_writing: bool) -> AnalystReports:
        key = (AnalystReports, self._analysts, self._gathering, view.ticker, view.at, in_writing)
        hearing: AnalystReports | None = self._models.answered.get(key)
        if hearing:
            self._models.count_reuse(len(hearing.steps), hearing.tokens)
            return hearing
        found = [self._start(transcript, analyst, view, in_writing) for analyst in self.roster.analysts]
        finished = iter(await together(each for each in found if not isinstance(each, Report)))
        hearing = AnalystReports.of([each if isinstance(each, Report) else next(finished) for each in found])
        if hearing.failure is None:
            self._models.answered[key] = hearing
        return hearing

    async def recall(self, view: MarketView) -> tuple[Recollection, ...]:
        async def recollect(past: MarketView, outcome: float) -> Recollection:
            hearing = await self.hear(Transcript(self._models), past, in_writing=False)
            if hearing.failure:
                raise ModelError(f"Memory of {past.at:%Y-%m-%d}: {hearing.failure}")
            return Recollection(
                as_of=past.at.to_pydatetime(), stances=hearing.stances, outcome=outcome, tokens=hearing.tokens
            )

        situations = matured(view, self.settings.memory)
        memory = await together(asyncio.ensure_future(recollect(*each)) for each in situations)
        return tuple(past for past in memory if past.stances)

    def _start(
        self, transcript: Transcript, analyst: Analyst, view: MarketView, in_writing: bool
    ) -> Report | asyncio.Task[Report]:
        key = (analyst.key, analyst.config.tier, self._gathering, view.ticker, view.at, in_writing)
        if known := self._models.answered.get(key):
            self._models.count_reuse(len(known.steps), known.tokens)
            assert isinstance(known, Report)
            return known

        async def compute() -> Report:
            try:
                gathered, steps = self.gather(analyst, view), self.settings.analysts.tool_steps
                report = await analyse(transcript.aside(), analyst, gathered, steps, in_writing=in_writing)
            finally:
                del self._under_way[key]
            if report.failure is None:
                self._models.answered[key] = report
            return report

        async def join(task: asyncio.Task[Report]) -> Report:
            report = await task
            self._models.count_reuse(len(report.steps), report.tokens)
            return report

        if key in self._under_way:  # many decisions remember the same day at once
            return asyncio.create_task(join(self._under_way[key]))
        self._under_way[key] = asyncio.create_task(compute())
        return self._under_way[key]
