"""The two models behind the desk, with the call cache in front of them and a count of their use."""

import logging
from collections.abc import Callable
from pathlib import Path

from local_agents.llm.backends.dask import Cluster
from local_agents.llm.batcher import Batcher
from local_agents.llm.cache import CachedModel, CallCache
from local_agents.llm.client import Client
from local_agents.llm.model import Model, Tier, Usage
from local_agents.llm.model_files.profiles import (
    ModelSettings,
    Profile,
    choose_profile,
    cpu_only,
    small_model_notice,
    why_cpu,
)

_log = logging.getLogger(__name__)


class ModelPool:
    """Opens both models at once, and runs one only when the cache lacks a call for it.

    `settings` has the models named, so that a record of them does not depend on the machine. `cached_only`
    has clients that compute nothing and count as no usage.
    """

    def __init__(
        self,
        open_model: Callable[[str, Profile, Cluster | None], Model],
        settings: ModelSettings,
        cache: Path | None,
        cluster: str | None = None,
    ) -> None:
        profile = choose_profile(settings)
        self._cluster = Cluster(cluster) if cluster else None
        if profile.idle_server_notice:
            _log.info(profile.idle_server_notice)
        if profile.on_engine and not profile.gpu and settings.profile is None and not cpu_only():
            _log.info(f"Running on the CPU. {why_cpu(settings)}")
        opened = {name: open_model(name, profile, self._cluster) for name in profile.models}
        models = {tier: opened[getattr(profile, tier)] for tier in Tier}
        self.settings = settings.model_copy(
            update={"profile": profile.name, **profile.model_dump(include={"quick", "deep", "exact"})}
        )
        self.digests = {tier.value: model.info.digest for tier, model in models.items()}
        self.notice = small_model_notice(profile)
        self.stories = profile.stories
        self.usage = Usage()
        self._cache = CallCache(cache) if cache else None
        self._batchers = {}  # by digest, so that one model in both tiers is loaded once
        self.cached_only: dict[Tier, Client] = {}
        for tier, model in models.items():
            if self._cache:
                self.cached_only[tier] = Client(
                    Batcher(CachedModel(model, self._cache, compute=False), Usage())
                )
                model = CachedModel(model, self._cache)
            self._batchers[model.info.digest] = Batcher(model, self.usage)
        clients = {digest: Client(batcher) for digest, batcher in self._batchers.items()}
        self.clients = {tier: clients[self.digests[tier]] for tier in Tier}

    @property
    def waiting(self) -> int:
        """How many calls have no answer yet."""
        return sum(batcher.waiting for batcher in self._batchers.values())

    def close(self) -> None:
        for opened in (self._cache, self._cluster):
            if opened:
                opened.close()
