"""India's National Stock Exchange lists a company's shares, bonds and warrants under one symbol."""

from local_agents.ingest.tabular.table import NoRowsError, Table

# A share moves between these as its rules of settlement change.
_SHARES = ["EQ", "BE", "BZ", "SM", "ST", "SZ"]


def add_market_suffix(table: Table) -> None:
    """A bare symbol would be taken for one of New York."""
    series, symbols = table.column("series"), table.positions("ticker")
    if series is not None and symbols and series.isin(_SHARES).any():
        names = table.ticker_names().str.replace(r"^([^.]+)$", r"\1.NS", regex=True)
        table.cells.isetitem(symbols[0], names.array)


def keep_shares(table: Table) -> None:
    """Of one symbol's rows, those of its shares if it has any."""
    series = table.column("series")
    if series is None:
        return
    if (shares := series.isin(_SHARES)).any():
        table.warn(~shares, "of another series than the shares left out")
        table.cells = table.cells[shares]
    elif table.whole is not None and series.nunique() > 1:
        raise NoRowsError("it has several series, and none of shares; keep the rows of one")
