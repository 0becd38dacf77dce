"""The two models behind the desk, with the call cache in front of them and a count of their use."""

import asyncio
import gc
import logging
from collections.abc import Iterator, Sequence
from datetime import date
from functools import partial
from time import monotonic
from typing import Any

from local_agents.app.workspace import Workspace
from local_agents.desk.decision import Decision
from local_agents.desk.desk import Desk, Mode
from local_agents.desk.roster import Roster
from local_agents.desk.settings import DeskSettings
from local_agents.desk.stages.research import Research
from local_agents.desk.transcript import Models
from local_agents.llm.backends.dask import Cluster, ClusterModel, open_on_worker
from local_agents.llm.backends.llama_cpp.engine import Engine
from local_agents.llm.batcher import Batcher
from local_agents.llm.cache import CachedModel, CallCache
from local_agents.llm.client import Client
from local_agents.llm.event_loop import run_to_end
from local_agents.llm.model import Call, Failure, Model, Usage
from local_agents.llm.model_files.library import ModelFile
from local_agents.llm.model_files.profiles import (
    ModelSettings,
    Profile,
    Tier,
    choose_profile,
    small_model_notice,
)
from local_agents.market.view import MarketView
from local_agents.settings import Settings

_log = logging.getLogger(__name__)
_SECONDS_BETWEEN_SIGNS_OF_LIFE = 20
_AT_ONCE = 256  # decisions: enough to fill any batch, while each one under way takes memory


class ModelPool:
    """Checks both weights files at once, and loads one only when the cache lacks a call for it."""

    def __init__(self, workspace: Workspace, settings: ModelSettings) -> None:
        profile = choose_profile(settings)
        library = workspace.library
        weights = {Tier.QUICK: library.resolve(profile.quick), Tier.DEEP: library.resolve(profile.deep)}
        self._pinned = settings.model_copy(
            update={"profile": profile.name, **profile.model_dump(include={"quick", "deep", "exact"})}
        )
        self.hashes = {tier.value: each.sha256 for tier, each in weights.items()}
        self.notice = small_model_notice(profile)
        self.usage = Usage()
        self._cache = CallCache(workspace.call_cache)
        self._cluster = Cluster(workspace.cluster) if workspace.cluster else None
        engines = _engines(list(weights.values()), profile, self._cluster)
        clients = {
            digest: Client(Batcher(CachedModel(engine, self._cache), self.usage, self._show_life))
            for digest, engine in engines.items()
        }
        self.clients = {tier: clients[each.sha256] for tier, each in weights.items()}
        self._warned: set[date] = set()
        self._models = Models(self.clients, self.usage)
        cached_only = {
            tier: Client(
                Batcher(CachedModel(_Mute(engines[each.sha256]), self._cache), Usage(), lambda: None)
            )
            for tier, each in weights.items()
        }
        self._cached_only = Models(cached_only, answered=self._models.answered)
        self._checked: set[str] = set()
        self._last_sign = monotonic()

    def deliberate(
        self,
        views: Sequence[MarketView],
        settings: DeskSettings,
        strategy: Mode = Mode.DESK,
        *,
        seconds: float | None = None,
        **options: Any,
    ) -> list[Decision]:
        """Many decisions run at once, so that their calls share batches. `options` go to the `Desk`.

        Reports are remembered by ticker and instant, so one panel serves one market. After `seconds` it
        raises TimeoutError.
        """
        desk = Desk(settings, self._models, strategy=strategy, **options)
        if (roster := desk.roster.digest) not in self._checked:
            desk.roster.check_grammars()
            self._checked.add(roster)
        if desk.coordinator is desk.roster.policy and (trained := desk.roster.policy.trained):
            self._warn_of_hindsight(views, trained.last)
        self._last_sign = monotonic()
        return _decide_all(desk, views, seconds)

    def recollect(self, views: Sequence[MarketView], settings: DeskSettings) -> list[Decision]:
        """From the cache alone, and not counted as usage: a decision that needs a new call fails."""
        return _decide_all(Desk(settings, self._cached_only), views, None)

    def research(self, settings: DeskSettings) -> Research:
        """What it gathers is remembered for the decisions."""
        return Research(Roster(settings), self._models, settings)

    def pin(self, settings: Settings) -> Settings:
        """The settings with the models named, so that a record of them does not depend on the machine."""
        return settings.model_copy(update={"models": self._pinned})

    def close(self) -> None:
        self._models.answered.clear()  # the reports that follow can use its memory
        self._cache.close()
        if self._cluster:
            self._cluster.close()

    def _warn_of_hindsight(self, views: Sequence[MarketView], last: date) -> None:
        if last not in self._warned and any(view.at.date() < last for view in views):
            self._warned.add(last)
            _log.warning(
                f"coordinator.policy was trained on prices up to {last}, so decisions before then are no "
                "test of it. Start after that day."
            )

    def _show_life(self) -> None:
        if monotonic() - self._last_sign >= _SECONDS_BETWEEN_SIGNS_OF_LIFE:
            self._last_sign = monotonic()
            tokens = self.usage.computed_tokens
            _log.info(f"  ... {self.usage.computed_calls:,} calls and {tokens:,} tokens computed so far")


def _engines(pair: list[ModelFile], profile: Profile, cluster: Cluster | None) -> dict[str, Model]:
    """By hash, so that one file in both tiers is loaded once."""
    engines: dict[str, Model] = {}
    for weights, other in (pair, pair[::-1]):
        wanted = (weights, profile, None if other.sha256 == weights.sha256 else other)
        engine = Engine(*wanted)
        engines[weights.sha256] = (
            ClusterModel(cluster, engine, partial(open_on_worker, *wanted)) if cluster else engine
        )
    return engines


def _decide_all(desk: Desk, views: Sequence[MarketView], seconds: float | None) -> list[Decision]:
    """Each task takes one view after another, so decisions that need no call need no task of their own."""
    decisions: dict[int, Decision] = {}
    waiting = enumerate(views)

    async def take_turns() -> None:
        for place, view in waiting:
            decisions[place] = await desk.decide(view)

    async def decide_all() -> None:
        async with asyncio.timeout(seconds):
            await asyncio.gather(*(take_turns() for _ in views[:_AT_ONCE]))

    gc.disable()  # it would walk all that is remembered again and again, and find nothing to free
    try:
        run_to_end(decide_all())
    finally:
        gc.enable()
    return [decisions[place] for place in range(len(views))]


class _Mute:
    """Has a model's place in the cache, and computes nothing."""

    def __init__(self, model: Model) -> None:
        self.name, self.fingerprint = model.name, model.fingerprint

    def run(self, calls: Sequence[Call]) -> Iterator[tuple[int, Failure]]:
        return ((index, Failure("the call is not in the cache")) for index in range(len(calls)))
