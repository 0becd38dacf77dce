"""The settings that every evidence tool is given."""

from pydantic import Field

from local_agents.config import Frozen


class EvidenceOptions(Frozen):
    """`aliases` adds company names by ticker. `news_days` is how far back headlines and posts are read."""

    mask_identity: bool = True
    aliases: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    news_days: int = Field(default=7, ge=1)
