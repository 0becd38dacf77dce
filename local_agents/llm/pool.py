"""The two models behind the desk, with the call cache in front of them and a count of their use."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from time import monotonic

from local_agents.llm.backends.dask import Cluster, ClusterModel, open_on_worker
from local_agents.llm.backends.llama_cpp.engine import Engine
from local_agents.llm.batcher import Batcher
from local_agents.llm.cache import CachedModel, CallCache
from local_agents.llm.client import Client
from local_agents.llm.model import Call, Failure, Model, Usage
from local_agents.llm.model_files.library import ModelFile, ModelLibrary
from local_agents.llm.model_files.profiles import (
    ModelSettings,
    Profile,
    Tier,
    choose_profile,
    small_model_notice,
)

_log = logging.getLogger(__name__)
_SECONDS_BETWEEN_SIGNS_OF_LIFE = 20


class ModelPool:
    """Checks both model files at once, and loads one only when the cache lacks a call for it.

    `settings` has the models named, so that a record of them does not depend on the machine. `cached_only`
    has clients that compute nothing and count as no usage.
    """

    def __init__(
        self, library: ModelLibrary, settings: ModelSettings, cache: Path, cluster: str | None
    ) -> None:
        profile = choose_profile(settings)
        files = {Tier.QUICK: library.resolve(profile.quick), Tier.DEEP: library.resolve(profile.deep)}
        self.settings = settings.model_copy(
            update={"profile": profile.name, **profile.model_dump(include={"quick", "deep", "exact"})}
        )
        self.digests = {tier.value: each.sha256 for tier, each in files.items()}
        self.notice = small_model_notice(profile)
        self.usage = Usage()
        self._cache = CallCache(cache)
        self._cluster = Cluster(cluster) if cluster else None
        engines = _engines(list(files.values()), profile, self._cluster)
        clients = {
            digest: Client(Batcher(CachedModel(engine, self._cache), self.usage, self._show_life))
            for digest, engine in engines.items()
        }
        self.clients = {tier: clients[each.sha256] for tier, each in files.items()}
        self.cached_only = {
            tier: Client(
                Batcher(CachedModel(_Mute(engines[each.sha256]), self._cache), Usage(), lambda: None)
            )
            for tier, each in files.items()
        }
        self.count_silence_from_now()

    def count_silence_from_now(self) -> None:
        self._last_sign = monotonic()

    def close(self) -> None:
        self._cache.close()
        if self._cluster:
            self._cluster.close()

    def _show_life(self) -> None:
        if monotonic() - self._last_sign >= _SECONDS_BETWEEN_SIGNS_OF_LIFE:
            self.count_silence_from_now()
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


class _Mute:
    """Has a model's place in the cache, and computes nothing."""

    def __init__(self, model: Model) -> None:
        self.name, self.fingerprint = model.name, model.fingerprint

    def run(self, calls: Sequence[Call]) -> Iterator[tuple[int, Failure]]:
        return ((index, Failure("the call is not in the cache")) for index in range(len(calls)))
