"""Who sits on the desk, and which of the two models speaks for each."""

from enum import StrEnum
from functools import cache

from pydantic import Field

from local_agents.config import Frozen
from local_agents.llm.model import Tier


class Role(StrEnum):
    """The built-in roles. A user's own is named `NAME_analyst` or `NAME_reviewer`."""

    FUNDAMENTAL_ANALYST = "fundamental_analyst"
    NEWS_ANALYST = "news_analyst"
    SENTIMENT_ANALYST = "sentiment_analyst"
    TECHNICAL_ANALYST = "technical_analyst"
    BULL = "bull"
    BEAR = "bear"
    FACILITATOR = "facilitator"
    TRADER = "trader"
    RISKY_REVIEWER = "risky_reviewer"
    NEUTRAL_REVIEWER = "neutral_reviewer"
    SAFE_REVIEWER = "safe_reviewer"
    FUND_MANAGER = "fund_manager"


class Stage(StrEnum):
    ANALYSTS = "analysts"
    DEBATE = "debate"
    TRADER = "trader"
    REVIEW = "review"

    @staticmethod
    @cache
    def of(role: str) -> "Stage":
        if role.endswith("_analyst"):
            return Stage.ANALYSTS
        if role.endswith("_reviewer") or role == Role.FUND_MANAGER:
            return Stage.REVIEW
        return Stage.TRADER if role == Role.TRADER else Stage.DEBATE


class Routing(Frozen):
    analysts: Tier = Field(default=Tier.QUICK, description="the analysts' model: `quick` or `deep`")
    debate: Tier = Field(default=Tier.DEEP, description="the model for the bull, bear and facilitator")
    trader: Tier = Field(default=Tier.DEEP, description="the model for the trader and the `single` strategy")
    review: Tier = Field(default=Tier.QUICK, description="the model for the reviewers and the fund manager")
    roles: dict[str, Tier] = Field(
        default_factory=dict, description="the model for individual roles, by name"
    )

    def tier(self, role: str) -> Tier:
        return self.roles.get(role, getattr(self, Stage.of(role)))


def label(role: str) -> str:
    return role.replace("_", " ")
