"""Where a user's stores and results are kept."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from local_agents.errors import BadInputError
from local_agents.llm.model_files.library import ModelLibrary, models_folder
from local_agents.llm.model_files.profiles import ModelSettings, Profile

if TYPE_CHECKING:
    from local_agents.ask.mcp.decision_files import DecisionFiles
    from local_agents.llm.backends.dask import Cluster
    from local_agents.llm.model import Model
    from local_agents.llm.opener import Opener
    from local_agents.llm.pool import ModelPool
    from local_agents.market.store.market_store import MarketStore


class Workspace:
    """`cluster` is a Dask scheduler's address, and `opener` takes the place of `llm.opener.open_model`."""

    def __init__(
        self, home: Path, models: Path, cluster: str | None = None, opener: "Opener | None" = None
    ) -> None:
        self.home, self.models, self.cluster, self.opener = home, models, cluster, opener
        self.library = ModelLibrary(models)
        self.call_cache = home / "data" / "calls.sqlite"
        self.decisions = home / "data" / "decisions"
        self.journal = home / "data" / "journal.jsonl"
        self.exams = home / "data" / "exams"
        self.holdout_uses = home / "data" / "looks"
        self.export = home / "data" / "export"
        self.backtests = home / "backtests"
        self.backtest_decisions = home / "backtests" / "decisions"
        self.tuning = home / "tuning"
        self.mlruns = home / "mlruns"

    @classmethod
    def from_environment(
        cls,
        home: Path | None = None,
        models: Path | None = None,
        cluster: str | None = None,
        opener: "Opener | None" = None,
    ) -> "Workspace":
        """What is given wins over its variable."""
        source = "The workspace" if home else "LOCAL_AGENTS_HOME"
        home = Path(home or os.environ.get("LOCAL_AGENTS_HOME", "")).expanduser().resolve()
        if home.exists() and not home.is_dir():
            raise BadInputError(f"{source} is {home}, which is not a folder. Name a folder.")
        models = models.expanduser().resolve() if models else models_folder(home)
        return cls(home, models, cluster=cluster or os.environ.get("LOCAL_AGENTS_CLUSTER"), opener=opener)

    def open_model(self, spec: str, profile: Profile, cluster: "Cluster | None" = None) -> "Model":
        from local_agents.llm.opener import open_model  # brings in asyncio

        return (self.opener or open_model)(spec, profile, self.library, cluster)

    def open_models(self, settings: ModelSettings, cache: Path | None = None) -> "ModelPool":
        """`cache` takes the place of the workspace's own. The caller closes the pool."""
        from local_agents.llm.pool import ModelPool  # brings in numpy

        return ModelPool(self.open_model, settings, cache or self.call_cache, self.cluster)

    @property
    def decision_files(self) -> "DecisionFiles":
        from local_agents.ask.mcp.decision_files import DecisionFiles  # only `ask` and `mcp` need it

        return DecisionFiles(self.decisions, self.backtest_decisions, self.journal)

    @property
    def store(self) -> "MarketStore":
        from local_agents.market.store.market_store import MarketStore  # brings in pandas

        return MarketStore(self.home / "data" / "market.sqlite")

    def records(self) -> list[Path]:
        """Those of `decide` and of `backtest`, oldest first."""
        found = [*self.decisions.glob("*.json"), *self.backtest_decisions.glob("*.json")]
        if not found:
            raise BadInputError("No decision is stored in this workspace. Run `decide` or `backtest` first.")
        return sorted(found, key=lambda path: (path.stat().st_mtime, path))
