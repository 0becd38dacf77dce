"""The settings that every evidence tool is given."""

from pydantic import Field

from local_agents.config import Frozen


class EvidenceOptions(Frozen):
    """`aliases` adds company names by ticker. `news_days` is how far back headlines and posts are read.

    `stories` is the most that a tool gives, with 0 for all. One loses half its weight in `half_life_days`.
    """

    mask_identity: bool = True
    aliases: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    news_days: int = Field(default=7, ge=1)
    stories: int = Field(default=20, ge=0)
    half_life_days: float = Field(default=1, gt=0)
