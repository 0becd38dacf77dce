"""The desk as a study uses it: many settings over the same few windows."""

from collections.abc import Hashable

from local_agents.backtest.window import Window
from local_agents.desk.decision import Outcome
from local_agents.desk.desk import Mode
from local_agents.desk.settings import ScheduleSettings
from local_agents.errors import LocalAgentsError
from local_agents.llm.pool import ModelPool
from local_agents.market.view import Market, MarketView
from local_agents.settings import Settings
from local_agents.strategies.desk import replay_decisions, scheduled_views
from local_agents.strategies.legs import Leg
from local_agents.tune.importance import Rulings


class StudyDesk:
    def __init__(self, panel: ModelPool, market: Market) -> None:
        self.panel, self.market = panel, market
        self._views: dict[tuple[Window, ScheduleSettings], list[MarketView]] = {}

    def views(self, window: Window, settings: Settings) -> list[MarketView]:
        if (key := (window, settings.schedule)) not in self._views:
            self._views[key] = scheduled_views(self.market, window, settings)
        return self._views[key]

    def play(
        self,
        window: Window,
        settings: Settings,
        strategy: Mode = Mode.DESK,
        seconds: float | None = None,
    ) -> Leg:
        """Raises TimeoutError after `seconds`. The calls that were computed by then stay in the cache."""
        decisions = self.panel.deliberate(self.views(window, settings), settings, strategy, seconds=seconds)
        if all(each.outcome is Outcome.FAILED for each in decisions):
            raise LocalAgentsError(f"Every decision failed, so the study stops. {decisions[0].reason}")
        return Leg.of(self.market, window, settings, decisions)

    def rulings(self, window: Window, settings: Settings) -> Rulings:
        """Computes no call. A portfolio limit acts at the fill, so the fills count as a ruling too."""
        decisions = self.panel.recollect(self.views(window, settings), settings)
        found: dict[Hashable, Hashable | None] = {
            (each.ticker, each.as_of): None
            if each.outcome is Outcome.FAILED
            else (each.outcome, each.order, each.closes)
            for each in decisions
        }
        whole = None not in found.values()
        found["fills"] = replay_decisions(self.market, window, decisions, settings).fills if whole else None
        return found
