"""All settings of a run, and their file."""

from pathlib import Path
from typing import Literal, Self

import tomli_w
from pydantic import Field

from local_agents.backtest.costs import AccountSettings, CostSettings
from local_agents.config import Frozen, Table, read_toml, validated
from local_agents.desk.settings import DeskSettings
from local_agents.llm.model_files.profiles import ModelSettings
from local_agents.storage import Format, write_whole


class LearningSettings(Frozen):
    reward: Literal["sharpe", "calmar"] = Field(
        default="sharpe", description="what a learned coordinator maximises: `sharpe` or `calmar`"
    )
    token_price: float = Field(
        default=0.1, ge=0, le=1000, description="reward that it forfeits for each 1,000 tokens a decision"
    )
    rounds: int = Field(default=2, ge=0, le=4, description="maximum debate rounds that it may hold, up to 4")

    def bill(self, tokens: float) -> float:
        return self.token_price * tokens / 1000


class Settings(DeskSettings):
    models: ModelSettings = ModelSettings()
    costs: CostSettings = CostSettings()
    account: AccountSettings = AccountSettings()
    learning: LearningSettings = LearningSettings()

    def with_models(self, models: ModelSettings) -> Self:
        return self.model_copy(update={"models": models})

    def that_affect_results(self) -> Table:
        """Where a server is and how hard it is driven change no reply: its models are known by digest."""
        return self.model_dump(mode="json", exclude={"models": {"server", "parallel", "timeout"}})

    def in_effect(self) -> Table:
        """Those that affect results, with the limits that come from the preset too."""
        values = self.that_affect_results()
        return values | {"limits": dict(self.limits) | values["limits"]}


def read_config(path: Path | None) -> Table:
    """Checked on its own, so that an error names the file."""
    config = read_toml(path) if path else {}
    validated(Settings, config, str(path))
    return config


def write_settings(settings: Settings, path: Path) -> None:
    """Every value but a preset's is written, so that the file means the same if a default changes."""
    table = {"format_version": Format.TOML, **settings.model_dump(mode="json", exclude_none=True)}
    write_whole(path, tomli_w.dumps(table))
