"""What trading costs, and the account that pays for it."""

from typing import Annotated

from pydantic import Field

from local_agents.config import Frozen

BasisPoints = Annotated[float, Field(ge=0, le=1000)]


class CostSettings(Frozen):
    """A basis point is 0.01%."""

    fee_bps: BasisPoints = Field(default=1, description="on each side")
    slippage_bps: BasisPoints = Field(default=5, description="on each side")
    spread_bps: BasisPoints = Field(default=0, description="from bid to ask; a fill pays half")
    impact_bps: BasisPoints = Field(
        default=0, description="for trading a bar's whole volume; a share of it pays by its square root"
    )
    buy_tax_bps: BasisPoints = Field(default=0, description="on the value of a purchase")
    sell_tax_bps: BasisPoints = Field(default=0, description="on the value of a sale")
    borrow_bps: float = Field(default=0, ge=0, le=100_000, description="a year, on the value held short")
    max_volume_share: float | None = Field(
        default=None, gt=0, le=1, description="of a bar's volume; the rest of an order waits"
    )

    @property
    def need_volume(self) -> bool:
        return self.impact_bps > 0 or self.max_volume_share is not None


class AccountSettings(Frozen):
    cash: float = Field(default=100_000, gt=0, description="at the start")
    risk_free_rate: float = Field(
        default=0, gt=-1, lt=1, description="yearly, 0.04 for 4%; cash earns it, and Sharpe is net of it"
    )
    maintenance_margin: float = Field(
        default=0.3, ge=0, lt=1, description="shorts are covered when equity is under this share of them"
    )
