"""Everything that can change a decision, besides the data and the models."""

from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from local_agents.config import Frozen
from local_agents.desk.roles import Role, Routing
from local_agents.evidence.texts.language import LANGUAGES
from local_agents.risk.allocation import PortfolioSettings
from local_agents.risk.limits import LimitSettings

_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]
_Ticker = Annotated[str, StringConstraints(strip_whitespace=True, to_upper=True)]
_Weight = Annotated[float, Field(ge=0, description="relative weight; 0 removes the role")]
Use = Literal["auto", "always", "never"]
_RoleName = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]{0,29}$")]


class PromptSettings(Frozen):
    mask_identity: bool = Field(
        default=True, description="hide tickers, company names and dates from the models"
    )
    aliases: dict[_Ticker, tuple[_Text, ...]] = Field(
        default={}, description="more company names to hide, by ticker"
    )
    max_characters: int = Field(default=120, ge=20, le=400, description="maximum length of a role's sentence")
    max_cites: int = Field(default=2, ge=1, le=5, description="maximum facts that a role cites at once")
    prose: Use = Field(
        default="auto", description="whether roles write sentences: `auto`, `always` or `never`"
    )
    prompts: _Text | None = Field(
        default=None, description="folder of files that override the built-in prompts"
    )


class AnalystWeights(Frozen):
    fundamental: _Weight = 1
    news: _Weight = 1
    sentiment: _Weight = 1
    technical: _Weight = 1


class OwnAnalyst(Frozen):
    brief: _Text = Field(description="the text that opens the analyst's prompts")
    tools: tuple[_Text, ...] = Field(min_length=1, description="tools that always run")
    more_tools: tuple[_Text, ...] = Field(default=(), description="tools that it may choose to call")
    like: Literal["fundamental", "news", "sentiment", "technical"] = Field(
        default="fundamental", description="the built-in analyst whose questions it uses"
    )
    weight: _Weight = 1


class AnalystSettings(Frozen):
    stories: int | None = Field(
        default=None,
        ge=0,
        le=2000,
        description="stories that each analyst reads (0 is all); unset, 20 on a CPU, else all",
    )
    half_life_days: float = Field(
        default=1, ge=0.01, le=365, description="days in which a story's weight halves"
    )
    languages: tuple[_Text, ...] = Field(
        default=(), description="language codes to read even if the model fails their exam"
    )
    evidence_tokens: int = Field(
        default=100, ge=10, le=4000, description="token budget for the facts that a role reads together"
    )
    news_days: int = Field(default=7, ge=1, le=90, description="calendar days of headlines and posts to read")
    tool_steps: int = Field(default=1, ge=0, le=6, description="maximum extra tool calls by an analyst")
    weights: AnalystWeights = AnalystWeights()
    own: dict[_RoleName, OwnAnalyst] = Field(default={}, description="more analysts, by name")

    @field_validator("languages")
    @classmethod
    def _are_known(cls, codes: tuple[str, ...]) -> tuple[str, ...]:
        if set(codes) - set(LANGUAGES):
            raise ValueError(f"Use any of: {', '.join(LANGUAGES)}")
        return codes


class ReasoningSettings(Frozen):
    """A role that reasons writes before it is scored. With `auto` it does if its model passes the exam."""

    analysts: Use = Field(default="auto", description="whether analysts reason: `auto`, `always` or `never`")
    debate: Use = Field(default="auto", description="the same for the facilitator")
    trader: Use = Field(default="auto", description="the same for the trader")
    review: Use = Field(default="auto", description="the same for the reviewers and the fund manager")
    thought_tokens: int = Field(
        default=0, ge=0, le=16_384, description="thinking tokens allowed to a role that reasons"
    )


class DebateSettings(Frozen):
    rounds: int = Field(default=2, ge=0, le=8, description="maximum rounds; with 0 the analysts' vote stands")
    min_rounds: int = Field(default=1, ge=0, le=8, description="minimum rounds, up to `debate.rounds`")
    consensus: float = Field(
        default=0.55, ge=0.5, le=1, description="the lean needed to act; 0.55 also acts at 0.45 or less"
    )
    judge_weight: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="the facilitator's share of the lean; unset, it varies from 0.1 to 0.7",
    )
    on_deadlock: Literal["no_consensus", "vote"] = Field(
        default="no_consensus", description="`vote` falls back on the analysts' vote"
    )


class TraderSettings(Frozen):
    horizon: int = Field(default=10, ge=1, le=252, description="maximum bars that one order holds a position")
    trailing_stop: bool = Field(default=False, description="the stop follows the best price since entry")


class ReviewerWeights(Frozen):
    risky: _Weight = 1
    neutral: _Weight = 1
    safe: _Weight = 1


class OwnReviewer(Frozen):
    brief: _Text = Field(description="the text that opens the reviewer's prompts")
    like: Literal["risky", "neutral", "safe"] = Field(
        default="neutral", description="the built-in reviewer whose questions it uses"
    )
    weight: _Weight = 1


class ReviewSettings(Frozen):
    rounds: int = Field(default=2, ge=0, le=8, description="maximum rounds; 0 skips the risk reviewers")
    consensus: float = Field(
        default=0.5, ge=0, le=1, description="the reviewers' mean approval that a trade needs"
    )
    hearing_weight: float = Field(
        default=0.3, ge=0, le=1, description="how far the thesis and other roles' words move an approval"
    )
    tool_steps: int = Field(default=1, ge=0, le=3, description="maximum tool calls by a reviewer in a round")
    weights: ReviewerWeights = ReviewerWeights()
    own: dict[_RoleName, OwnReviewer] = Field(default={}, description="more reviewers, by name")


class ScheduleSettings(Frozen):
    every: int = Field(default=5, ge=0, le=10_000, description="bars between decisions; 0 is no schedule")
    move_z: float = Field(
        default=0, ge=0, description="also decide after a move of this many standard deviations; 0 is off"
    )
    on_filing: bool = Field(default=False, description="also decide after each new financial statement")


class CoordinatorSettings(Frozen):
    """A case is hard when volatility is high or the analysts disagree."""

    high_volatility: float = Field(
        default=90, ge=0, le=100, description="volatility percentile above which a case is hard"
    )
    disagreement: float = Field(
        default=0.3, gt=0, le=1, description="gap between opposed analysts' stances that makes a case hard"
    )
    extra_rounds: int = Field(default=0, ge=0, le=4, description="extra debate rounds for a hard case")
    escalate: bool = Field(default=False, description="a hard case gets the deep model from the debate on")
    token_budget: int = Field(
        default=0, ge=0, description="tokens allowed for one decision, cached or not; 0 is off"
    )
    time_limit: float = Field(default=0, ge=0, description="seconds allowed, in `decide` only; 0 is off")
    policy: _Text | None = Field(
        default=None, description="file of a learned coordinator, which replaces these rules"
    )


class MemorySettings(Frozen):
    track_record: bool = Field(default=False, description="weight each analyst by its past hit rate")
    precedents: int = Field(default=0, ge=0, le=5, description="similar past situations shown in the debate")
    lookback: int = Field(default=120, ge=1, le=2520, description="bars of history to remember")
    every: int = Field(default=5, ge=1, le=252, description="bars between remembered situations")
    horizon: int = Field(
        default=5, ge=1, le=252, description="bars over which a situation's outcome is measured"
    )

    @property
    def in_use(self) -> bool:
        return self.track_record or self.precedents > 0


class DeskSettings(Frozen):
    desk: PromptSettings = PromptSettings()
    schedule: ScheduleSettings = ScheduleSettings()
    routing: Routing = Routing()
    analysts: AnalystSettings = AnalystSettings()
    reasoning: ReasoningSettings = ReasoningSettings()
    debate: DebateSettings = DebateSettings()
    trader: TraderSettings = TraderSettings()
    review: ReviewSettings = ReviewSettings()
    limits: LimitSettings = LimitSettings()
    portfolio: PortfolioSettings = PortfolioSettings()
    coordinator: CoordinatorSettings = CoordinatorSettings()
    memory: MemorySettings = MemorySettings()

    @property
    def own_roles(self) -> list[str]:
        analysts = [f"{name}_analyst" for name in self.analysts.own]
        return analysts + [f"{name}_reviewer" for name in self.review.own]

    def for_its_book(self) -> Self:
        """Naming `long-short` allows shorts. That is not stored, as a study may go on to another method."""
        if not self.portfolio.is_long_short:
            return self
        return self.model_copy(update={"limits": self.limits.model_copy(update={"allow_short": True})})

    @model_validator(mode="after")
    def _check_shorts(self) -> Self:
        forbidden = "allow_short" in self.limits.model_fields_set and not self.limits.allow_short
        if forbidden and self.portfolio.is_long_short:
            raise ValueError("portfolio.method is long-short, but limits.allow_short is false; drop one")
        return self

    @model_validator(mode="after")
    def _check_roles(self) -> Self:
        own = self.own_roles
        if taken := [role for role in own if role in tuple(Role)]:
            raise ValueError(f"{taken[0]} is built in, so give your own role another name")
        if unknown := [role for role in self.routing.roles if role not in (*Role, *own)]:
            raise ValueError(f"routing.roles names {unknown[0]}; the roles are {', '.join([*Role, *own])}")
        for name, group in (("analysts", self.analysts), ("review", self.review)):
            weights = [*dict(group.weights).values(), *(each.weight for each in group.own.values())]
            if not any(weights):
                raise ValueError(f"Every one of {name}.weights is 0; raise at least one")
        return self
