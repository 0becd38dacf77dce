"""The limit settings and their presets."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer

from local_agents.config import Frozen
from local_agents.risk.exposure import MIN_RETURNS

_DEFAULT = {
    "allow_short": False,
    "max_weight": None,
    "max_added_var": None,
    "min_stop_atr": 1.0,
    "review_volatility_percentile": 90.0,
    "volatility_lookback": 252,
}
# Under `strict` the VaR limit binds only once `max_weight` is raised: 5% reaches it at 24% daily volatility.
PRESETS: dict[str, dict[str, Any]] = {
    "default": _DEFAULT,
    "strict": _DEFAULT
    | {"max_weight": 0.05, "max_added_var": 0.02, "min_stop_atr": 2.0, "volatility_lookback": 20},
}


def _preset(key: str) -> Callable[[dict[str, Any]], Any]:
    return lambda earlier: PRESETS[earlier["preset"]][key]


class LimitSettings(Frozen):
    preset: Literal["default", "strict"] = Field(
        default="default", description="`default` or `strict`; limits that you set override it"
    )
    allow_short: bool = Field(default_factory=_preset("allow_short"), description="allow short positions")
    max_weight: float | None = Field(
        default_factory=_preset("max_weight"),
        gt=0,
        le=1,
        description="maximum share of equity in one ticker; unset, an equal share",
    )
    max_gross: float = Field(
        default=1.0, gt=0, le=1, description="maximum share of equity in longs plus shorts"
    )
    max_added_var: float | None = Field(
        default_factory=_preset("max_added_var"),
        gt=0,
        le=1,
        description="share of equity that one trade may add to the portfolio's one-day 95% VaR",
    )
    var_lookback: int = Field(default=252, ge=MIN_RETURNS, le=10_000, description="days of returns for VaR")
    max_drawdown: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        description="no position grows while equity is this far below its peak (0.2 is 20%)",
    )
    min_stop_atr: float = Field(
        default_factory=_preset("min_stop_atr"),
        ge=0,
        description="minimum distance from entry to stop, in ATRs",
    )
    review_volatility_percentile: float = Field(
        default_factory=_preset("review_volatility_percentile"),
        ge=0,
        le=100,
        description="volatility percentile above which reviewers are warned",
    )
    volatility_lookback: int = Field(
        default_factory=_preset("volatility_lookback"),
        ge=2,
        le=10_000,
        description="days over which volatility is ranked",
    )
    max_volatility: float = Field(
        default=1.5, gt=0, description="maximum annualised volatility for an entry; 1.5 is 150%"
    )
    min_traded_value: float = Field(
        default=0, ge=0, description="minimum average daily traded value for an entry"
    )

    @model_serializer(mode="wrap")
    def _leave_to_preset(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A value that came from the preset is left out: read back, it would overrule another preset."""
        given = self.model_fields_set
        return {key: value for key, value in dump(self).items() if key in given or key not in _DEFAULT}

    def allowance(self, ticker_count: int) -> float:
        """The share of equity that an order of size 1 asks for."""
        return 1 / ticker_count if self.max_weight is None else self.max_weight
