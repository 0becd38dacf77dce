"""A table of insiders' transactions, as reported on Form 4."""

from pathlib import Path

import pandas as pd

from local_agents.errors import BadInputError
from local_agents.ingest.readers.clean_text import tidy
from local_agents.ingest.readers.known_at import stated_known_at
from local_agents.ingest.readers.result import Reading
from local_agents.ingest.tabular.aliases import aliases_of
from local_agents.ingest.tabular.numbers import read_numbers
from local_agents.ingest.tabular.options import NO_OPTIONS, ReadOptions
from local_agents.ingest.tabular.table import Table, read_table
from local_agents.ingest.tabular.times import read_dates
from local_agents.market.calendar.exchanges import exchange_of

# Form 4 is due in two business days, and other countries allow up to five. This leaves room for late ones.
FILING_LAG = pd.Timedelta(days=14)

_CODES = {
    "P": r"(?:open market )?(?:purchase|buy|bought)",
    "S": r"(?:open market |automatic )?(?:sale|sell|sold)",
    "A": r"(?:stock )?(?:award|grant)",
    "M": r"(?:option )?exercise",
    "F": r"tax",
    "G": r"(?:stock )?gift",
}


def read_insider(path: Path, ticker: str | None, options: ReadOptions = NO_OPTIONS) -> list[Reading]:
    table = read_table(path, aliases_of("insider"), options, ticker=ticker)
    table.require("code", "shares", *([] if table.positions("filed") else ["date"]))
    return [
        Reading(name, _trades(name, part), part.warnings) for name, part in table.by_ticker(ticker).items()
    ]


def _trades(ticker: str, table: Table) -> pd.DataFrame:
    exchange = exchange_of(ticker)
    filed, traded_on = stated_known_at(table, exchange, "filed"), read_dates(table)
    filing_day = filed.dt.tz_convert(exchange.zone).dt.tz_localize(None).dt.normalize()
    table.warn(traded_on > filing_day, "dated after its own filing, taken as traded on the filing day")
    traded_on = traded_on.mask(traded_on.isna() | (traded_on > filing_day), filing_day)
    late = pd.Series(exchange.day_ends(pd.DatetimeIndex(traded_on + FILING_LAG)), index=filed.index)

    numbers = read_numbers(table, {name: tidy(table.text(name)) for name in ("shares", "price", "value")})
    shares = numbers["shares"].abs()
    price = numbers["price"].where(numbers["price"] > 0, numbers["value"].abs() / shares)
    trades = pd.DataFrame(
        {
            "known_at": filed.fillna(late),
            "estimated": filed.isna(),
            "traded_on": traded_on,
            "insider": tidy(table.text("insider")),
            "title": tidy(table.text("title")),
            "code": _codes(tidy(table.text("code"))),
            "shares": shares,
            "price": price.where(price > 0),
        }
    )
    trades = table.without(trades, traded_on.isna(), "with no date left out")
    trades = table.without(trades, ~(trades["shares"] > 0), "with no number of shares left out")
    if trades.empty:
        raise BadInputError("no row has both a date and a number of shares; export it again")
    table.warn(trades["code"] == "", "with no known transaction code, not counted as buying or selling")
    table.warn(trades["estimated"], f"with no filing date, known from {FILING_LAG.days} days after the trade")
    return trades.sort_values("known_at", kind="stable", ignore_index=True)


def _codes(written: pd.Series) -> pd.Series:
    """Form 4's letter, from `S`, `S - Sale` or `Sale`."""
    codes = written.str.upper().str.extract(r"^([A-Z])(?: ?[-:(].*)?$")[0].fillna("")
    for code, words in _CODES.items():
        codes = codes.mask(written.str.lower().str.match(rf"{words}\b"), code)
    return codes
