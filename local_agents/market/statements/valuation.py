"""A view's price set against its statements."""

from dataclasses import dataclass

import pandas as pd

from local_agents.market.statements.filed_shares import CURE, basis_doubt
from local_agents.market.statements.snapshot import Statements, ratio, statements_of, unusable
from local_agents.market.view import MarketView

_OLDEST_PRICE = pd.Timedelta(days=10)


@dataclass(frozen=True)
class Valuation:
    """At the view's last close. With a `note`, which says why, there is no figure."""

    price: float | None = None
    eps: float | None = None
    market_value: float | None = None
    price_to_earnings: float | None = None
    price_to_sales: float | None = None
    price_to_book: float | None = None
    note: str = ""


def valuation_of(view: MarketView) -> Valuation:
    statements, prices = statements_of(view), view.prices()
    if statements is None or unusable(view):
        return Valuation(note=unusable(view))
    if obstacle := _obstacle(view, statements, prices):
        return Valuation(note=f"There is no valuation: {obstacle}.")
    price = float(prices["close"].array[-1])
    value = None if statements.shares is None else price * statements.shares
    return Valuation(
        price=price,
        eps=statements.eps,
        market_value=value,
        price_to_earnings=ratio(price, statements.eps),
        price_to_sales=ratio(value, statements.trailing("revenue")),
        price_to_book=ratio(value, statements.balance("equity")),
    )


def _obstacle(view: MarketView, statements: Statements, prices: pd.DataFrame) -> str:
    if prices.empty or view.at - prices["known_at"].array[-1] > _OLDEST_PRICE:
        return "there is no recent price"
    reported_in = (view.profile() or {}).get("currency")
    if reported_in and reported_in != view.currency:
        return f"the statements are in {reported_in} and the prices in {view.currency}"
    if statements.foreign_filer and "." not in view.ticker:
        return "a foreign filer's listing may be a receipt for several shares, or for part of one"
    if statements.shares is None and statements.eps is None:
        return "the statements give no share count and no twelve months of earnings a share"
    if statements.float_price is None and not (view.simulated or view.records_splits()):
        return f"the prices do not record splits, and nothing filed shows which shares they count; {CURE}"
    return basis_doubt(prices, statements.filed, statements.float_price)
