"""A table of holdings, typed by hand or exported by a broker: which rows are shares, and which are money."""

import math
import re
from collections import defaultdict
from typing import Any, NamedTuple

import pandas as pd

from local_agents.errors import BadInputError, naming
from local_agents.ingest.tabular.aliases import Aliases, plain
from local_agents.ingest.tabular.numbers import read_numbers
from local_agents.ingest.tabular.table import Table
from local_agents.market.symbols import normalise_ticker

ALIASES: Aliases = {
    "ticker": ("ticker", "symbol", "asset", "instrument", "tickersymbol", "symbolcusip"),
    "shares": ("shares", "quantity", "qty", "units", "position", "amount"),
    "value": ("value", "marketvalue", "currentvalue", "mktval", "mktvalue", "totalvalue", "positionvalue"),
    "currency": ("currency", "ccy", "currencycode"),
    # Not "type", under which brokers mark the shares of a cash account as "Cash".
    "description": (
        *("description", "securitydescription", "name", "securityname", "investmentname"),
        *("securitytype", "assettype", "assetclass"),
    ),
}
_MONEY = re.compile(
    r"\b(?:cash|money|sweep|deposits?|pending|unsettled|settlement"
    r"|core position|(?:margin|credit) balance)\b",
    re.IGNORECASE,
)
# US money-market funds have five letters that end in XX, and asterisks mark an account's sweep fund.
_MONEY_FUND = re.compile(r"[A-Z]{3}XX\**|\w+\*\*")
_CURRENCY = re.compile(
    r"\b(?:USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|HKD|CN[HY]|KRW|TWD|SGD|INR|SEK|NOK|DKK|MXN|BRL|ZAR)\b"
)
_TOTAL = re.compile(r"\b(?:sub)?totals?\b", re.IGNORECASE)


class _Row(NamedTuple):
    """A number is NaN where the row gives none. `has_figures` looks at every cell but the name."""

    name: str
    description: str
    shares: float
    value: float
    has_figures: bool
    currency: str


def read_holdings(table: Table) -> dict[str, Any]:
    """The fields of a `Portfolio`. Rows of money are added up, as are a ticker's lots."""
    table.require("ticker", "shares")
    sums, positions = defaultdict[str, float](float), defaultdict[str, float](float)
    currencies = set[str]()
    for place, row in _rows(table).items():
        with naming(place):
            if plain(row.name) == "peakequity":
                sums["peak_equity"] += _given(row.value if math.isnan(row.shares) else row.shares, "amount")
            elif _is_total(row):
                continue
            elif _is_money(row):
                sums["cash"] += (amount := _given(_amount(row), "amount"))
                if amount:
                    currencies.update(_CURRENCY.findall(f"{row.currency.upper()} {row.name}")[:1])
            elif " " in row.name and not row.has_figures:
                table.warnings.append(f"{place} left out as a heading: {row.name[:60]!r}")
            else:
                ticker = normalise_ticker(row.name.replace("/", "-"))
                positions[ticker] += _given(row.shares, "number of shares")
    if len(currencies) > 1:
        raise BadInputError(
            f"its cash is in {' and '.join(sorted(currencies))}, and currencies are not converted; give it "
            "as one sum in the currency of the prices"
        )
    if "cash" not in sums:
        raise BadInputError("it has no row for cash; add one with the ticker CASH, even if it is 0")
    return {"positions": dict(positions), **sums}


def _given(number: float, what: str) -> float:
    if math.isnan(number):
        raise BadInputError(f"the {what} is missing; fill it in or remove the row")
    return number


def _rows(table: Table) -> dict[str, _Row]:
    named, names = table.positions("ticker")[0], table.ticker_names()
    others = (table.at(at).str.contains(r"\d") for at in range(table.cells.shape[1]) if at != named)
    figures = pd.concat(others, axis="columns").any(axis="columns")
    blank = pd.Series("", index=names.index, dtype="str")
    descriptions = blank.str.cat([blank, *table.columns("description")], sep=" ").str.strip()
    shares, values = table.columns("shares")[0], table.text("value")
    # A holding's value is never used, so it need not be a number.
    may_be_money = (shares == "") | pd.Series(map(_sounds_like_money, names, descriptions), index=names.index)
    numbers = read_numbers(table, {"shares": shares, "value": values.where(may_be_money, "")})
    currencies = next(iter(table.columns("currency")), blank)
    rows = map(_Row, names, descriptions, numbers["shares"], numbers["value"], figures, currencies)
    return {f"{table.unit} {at}": row for at, row in zip(names.index, rows, strict=True)}


def _sounds_like_money(name: str, description: str) -> bool:
    # In a name of one word, such as MONEY.L, the word is a ticker.
    words = f"{name} {description}" if " " in name else description
    return plain(name) == "cash" or bool(_MONEY.search(words) or _MONEY_FUND.fullmatch(name))


def _is_total(row: _Row) -> bool:
    """A sum's label ends with the word, or has no count of shares: "Total Stock Market" is a fund."""
    label = row.name or row.description
    return bool(_TOTAL.search(label)) and (
        math.isnan(row.shares) or plain(label).endswith(("total", "totals"))
    )


def _is_money(row: _Row) -> bool:
    """Money has no count of shares, or one that equals its value. A fund named for cash flow has neither."""
    if not _sounds_like_money(row.name, row.description):
        return row.name.upper() == "USD" and math.isnan(row.shares)
    if math.isnan(row.shares) or math.isclose(row.shares, row.value, abs_tol=0.01):
        return True
    if plain(row.name) == "cash":  # It is also the ticker of a bank, which a description tells apart.
        return math.isnan(row.value) or not row.description or bool(_MONEY.search(row.description))
    return (
        " " in row.name or not row.name or (math.isnan(row.value) and bool(_MONEY_FUND.fullmatch(row.name)))
    )


def _amount(row: _Row) -> float:
    if math.isnan(row.value):
        return 0.0 if " " in row.name and not row.has_figures else row.shares  # a broker's "--" is none
    if row.shares in (0, 1) or not abs(row.shares - row.value) > 0.01:
        return row.value
    raise BadInputError(
        f"{row.name[:40]!r} reads as cash, but its quantity is {row.shares:,.2f} and its value "
        f"{row.value:,.2f}; give the amount once"
    )
