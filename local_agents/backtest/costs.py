"""What trading costs, and the account that pays for it."""

from typing import Annotated

from pydantic import Field

from local_agents.config import Frozen

BasisPoints = Annotated[float, Field(ge=0, le=1000)]


class CostSettings(Frozen):
    """A basis point is 0.01%."""

    fee_bps: BasisPoints = Field(default=1, description="fee on each fill, in basis points")
    slippage_bps: BasisPoints = Field(default=5, description="slippage on each fill")
    spread_bps: BasisPoints = Field(default=0, description="bid-ask spread; a fill pays half")
    impact_bps: BasisPoints = Field(
        default=0, description="a fill pays this times the square root of its share of the bar's volume"
    )
    buy_tax_bps: BasisPoints = Field(default=0, description="tax on each purchase")
    sell_tax_bps: BasisPoints = Field(default=0, description="tax on each sale")
    borrow_bps: float = Field(default=0, ge=0, le=100_000, description="yearly fee on the value held short")
    max_volume_share: float | None = Field(
        default=None, gt=0, le=1, description="maximum share of a bar's volume to trade; the rest waits"
    )

    @property
    def need_volume(self) -> bool:
        return self.impact_bps > 0 or self.max_volume_share is not None


class AccountSettings(Frozen):
    cash: float = Field(default=100_000, gt=0, description="initial cash")
    risk_free_rate: float = Field(
        default=0,
        gt=-1,
        lt=1,
        description="yearly interest on cash (0.04 is 4%); Sharpe and alpha are net of it",
    )
    maintenance_margin: float = Field(
        default=0.3,
        ge=0,
        lt=1,
        description="shorts are covered when equity falls to this share of their value",
    )
