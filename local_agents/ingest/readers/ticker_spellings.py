"""Whether what a file calls a security is the user's ticker, spelt another way."""

import re
from collections.abc import Iterable

from local_agents.errors import BadInputError
from local_agents.market.calendar.exchanges import NEW_YORK, Exchange, exchange_of
from local_agents.market.symbols import normalise_ticker

# NASDAQ:AAPL, SH600000, AAPL.US and AAPL US Equity.
_AROUND_A_SYMBOL = re.compile(
    r"^[A-Z]+: ?|^(?:SH|SZ|BJ|HK)\.?(?=\d{4})|\.(?:US|OQ|XNYS|XNAS)$| [A-Z]{2} EQUITY$"
)
# It keeps Shanghai's hours, but 000001 is a bank there and an index in Shanghai.
_SHENZHEN = re.compile(r"^SZ\W?\d|\.(?:SZ|CS|SZSE|SHE|SHZ|XSHE)$")


def as_ticker(name: str) -> str | None:
    try:
        return normalise_ticker(name)
    except BadInputError:
        return None


def spellings_of(ticker: str, names: Iterable[str]) -> list[str]:
    """The names that are the ticker. Failing that, its symbol on its market, or else with no market."""
    if ticker in (names := list(names)):
        return [ticker]
    own = symbol_of(ticker)
    alike = [name for name in names if symbol_of(name) == own]
    return [name for name in alike if _market(name) == _market(ticker)] or [
        name for name in alike if exchange_of(name) == NEW_YORK and not name.endswith(".US")
    ]


def symbol_of(name: str) -> str:
    """Without its market, its punctuation, and the leading zeros that a spreadsheet drops."""
    symbol = _AROUND_A_SYMBOL.sub("", name)
    if "." in symbol and exchange_of(name) != NEW_YORK:
        symbol = symbol.rpartition(".")[0]
    return re.sub(r"[-./ _]", "", symbol).lstrip("0")


def _market(name: str) -> tuple[Exchange, bool]:
    return exchange_of(name), _SHENZHEN.search(name) is not None
