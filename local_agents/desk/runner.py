"""Runs many decisions at once on one pool of models, so that their calls share batches."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from time import monotonic
from typing import Any

from local_agents.desk.collector import Collector
from local_agents.desk.deciding import Deciding
from local_agents.desk.decision import Decision
from local_agents.desk.desk import Desk, Mode
from local_agents.desk.memo import MemoizedModels
from local_agents.desk.roster import Analyst
from local_agents.desk.schedule import due_views
from local_agents.desk.settings import DeskSettings, ScheduleSettings
from local_agents.desk.stages.gathering import AnalystEvidence
from local_agents.llm.event_loop import run_to_end
from local_agents.llm.model import Usage
from local_agents.llm.pool import ModelPool
from local_agents.market.view import Market, MarketView
from local_agents.progress.reporting import under_way
from local_agents.progress.work import Work

_AT_ONCE = 256  # decisions: enough to fill any batch, while each one under way takes memory
_log = logging.getLogger(__name__)


class DeskRunner:
    """What decisions work out is remembered by ticker and instant, so one runner serves one market."""

    def __init__(self, pool: ModelPool) -> None:
        self.pool = pool
        self._models = MemoizedModels(pool.clients, pool.usage, stories=pool.stories)
        self._cached_only = replace(self._models, clients=pool.cached_only, usage=Usage())
        self._views: dict[tuple[date, date, ScheduleSettings], list[MarketView]] = {}
        self._checked: set[str] = set()
        self._warned: set[date] = set()
        self._collector = Collector()

    def views(self, market: Market, first: date, last: date, schedule: ScheduleSettings) -> list[MarketView]:
        """One for each decision that is due in these days."""
        if (key := (first, last, schedule)) not in self._views:
            self._views[key] = due_views(market, *key)
        return self._views[key]

    def deliberate(
        self,
        views: Sequence[MarketView],
        settings: DeskSettings,
        mode: Mode = Mode.DESK,
        *,
        deadline: float | None = None,
        **options: Any,
    ) -> list[Decision]:
        """`options` go to the `Desk`.

        At the `deadline`, on the monotonic clock, it raises TimeoutError. Finished calls stay cached.
        """
        desk = Desk(settings, self._models, mode=mode, **options)
        if (roster := desk.roster.digest) not in self._checked:
            desk.roster.check_grammars()
            self._checked.add(roster)
        if desk.coordinator is desk.roster.policy and (trained := desk.roster.policy.trained):
            self._warn_of_hindsight(views, trained.last)
        return self._decide(desk, views, deadline)

    def recollect(
        self, views: Sequence[MarketView], settings: DeskSettings, mode: Mode = Mode.DESK
    ) -> list[Decision]:
        """From the cache alone, and not counted as usage: a decision that needs a new call fails."""
        return self._decide(Desk(settings, self._cached_only, mode=mode), views, None)

    def gather(self, analyst: Analyst, view: MarketView) -> AnalystEvidence:
        """The standard evidence, which takes no model call and is remembered for the decisions."""
        return self._models.remembered(AnalystEvidence, analyst.toolkit, view)

    def forget(self) -> None:
        """Frees the memory of days that no run will come back to. Their calls stay in the cache."""
        self._models.forget_decisions()

    def close(self) -> None:
        self.forget()  # the reports that follow can use its memory
        self._collector.close()
        self.pool.close()

    def _decide(self, desk: Desk, views: Sequence[MarketView], deadline: float | None) -> list[Decision]:
        with under_way(Deciding(desk, self.pool, len(views)), deadline) as work:
            return self._collector.spared(lambda: _decide_all(desk, views, deadline, work), len(views))

    def _warn_of_hindsight(self, views: Sequence[MarketView], last: date) -> None:
        if last not in self._warned and any(view.at.date() < last for view in views):
            self._warned.add(last)
            _log.warning(
                f"coordinator.policy was trained on prices up to {last}, so decisions before then are no "
                "test of it. Start after that day."
            )


def _decide_all(
    desk: Desk, views: Sequence[MarketView], deadline: float | None, work: Work
) -> list[Decision]:
    """Each task takes one view after another, so decisions that need no call need no task of their own."""
    decisions: dict[int, Decision] = {}
    waiting = enumerate(views)

    async def take_turns() -> None:
        for place, view in waiting:
            if deadline is not None and monotonic() >= deadline:
                raise TimeoutError  # the timeout below can stop only a decision that waits
            decisions[place] = await desk.decide(view)
            work.done += 1

    async def decide_all() -> None:
        async with asyncio.timeout_at(deadline):
            await asyncio.gather(*(take_turns() for _ in views[:_AT_ONCE]))

    run_to_end(decide_all())
    return [decisions[place] for place in range(len(views))]
