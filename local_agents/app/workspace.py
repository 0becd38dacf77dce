"""Where a user's stores and results are kept."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from local_agents.errors import BadInputError
from local_agents.llm.model_files.library import ModelLibrary

if TYPE_CHECKING:
    from local_agents.market.store.market_store import MarketStore


@dataclass(frozen=True)
class Workspace:
    home: Path
    models: Path
    cluster: str | None = field(default=None, kw_only=True)  # a Dask scheduler's address

    @classmethod
    def from_environment(
        cls, home: Path | None = None, models: Path | None = None, cluster: str | None = None
    ) -> "Workspace":
        """What is given wins over its variable."""
        source = "The workspace" if home else "LOCAL_AGENTS_HOME"
        home = Path(home or os.environ.get("LOCAL_AGENTS_HOME", "")).expanduser().resolve()
        if home.exists() and not home.is_dir():
            raise BadInputError(f"{source} is {home}, which is not a folder. Name a folder.")
        models = Path(models or os.environ.get("LOCAL_AGENTS_MODELS") or home / "models")
        cluster = cluster or os.environ.get("LOCAL_AGENTS_CLUSTER")
        return cls(home, models.expanduser().resolve(), cluster=cluster)

    @property
    def store(self) -> "MarketStore":
        from local_agents.market.store.market_store import (
            MarketStore,  # brings in pandas, which `models` does not need
        )

        return MarketStore(self.home / "data" / "market.sqlite")

    @property
    def library(self) -> ModelLibrary:
        return ModelLibrary(self.models)

    @property
    def call_cache(self) -> Path:
        return self.home / "data" / "calls.sqlite"

    @property
    def decisions(self) -> Path:
        return self.home / "data" / "decisions"

    @property
    def journal(self) -> Path:
        return self.home / "data" / "journal.jsonl"

    @property
    def backtests(self) -> Path:
        return self.home / "backtests"

    @property
    def backtest_decisions(self) -> Path:
        return self.backtests / "decisions"

    @property
    def exams(self) -> Path:
        return self.home / "data" / "exams"

    @property
    def tuning(self) -> Path:
        return self.home / "tuning"

    @property
    def mlruns(self) -> Path:
        return self.home / "mlruns"
