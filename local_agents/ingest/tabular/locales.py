"""How spreadsheets save text and numbers in the country where a ticker trades."""

from local_agents.market.calendar.exchanges import exchange_of

# Windows' code pages, by the exchange's time zone. Western Europe and the Americas share windows-1252.
_ENCODINGS = {
    "Asia/Seoul": "cp949",
    "Asia/Shanghai": "gbk",
    "Asia/Tokyo": "cp932",
    "Asia/Taipei": "cp950",
    "Asia/Hong_Kong": "big5hkscs or gbk",
    "Asia/Bangkok": "cp874",
    "Asia/Jerusalem": "windows-1255",
    "Europe/Athens": "windows-1253",
    "Europe/Istanbul": "windows-1254",
    "Europe/Warsaw": "windows-1250",
}
_DECIMAL_COMMA = frozenset("ARS BRL DKK EUR NOK PLN SEK TRY".split())  # noqa: SIM905
_NO_FRACTIONS = frozenset(("IDR", "JPY", "KRW"))


def likely_encoding(ticker: str | None) -> str:
    if ticker is None:
        return "windows-1252, gbk, cp949 or cp932"
    return _ENCODINGS.get(exchange_of(ticker).zone, "windows-1252")


def has_whole_prices(ticker: str) -> bool:
    """A currency pair in yen has three decimals, but no share does."""
    exchange = exchange_of(ticker)
    return exchange.currency in _NO_FRACTIONS and not exchange.round_the_clock


def comma_groups_thousands(ticker: str | None, separator: str | None) -> bool:
    """Whether 74,900 is a whole number, in a file where no other number shows the decimal mark.

    Where the comma is that mark, spreadsheets separate by semicolons, but websites still by commas.
    """
    if ticker is None:
        return separator == ","
    return has_whole_prices(ticker) or (
        separator == "," and exchange_of(ticker).currency not in _DECIMAL_COMMA
    )
