"""Fields that a file may leave out altogether."""

import pandas as pd

from local_agents.ingest.readers.clean_text import tidy
from local_agents.ingest.readers.known_at import read_known_at
from local_agents.ingest.tabular.table import Table
from local_agents.market.calendar.exchanges import Exchange


def stated_text(table: Table, field: str) -> pd.Series:
    column = table.column(field)
    return pd.Series("", index=table.cells.index, dtype="str") if column is None else tidy(column)


def stated_known_at(table: Table, exchange: Exchange, field: str) -> pd.Series:
    """A filing or release time in UTC, a bare date counting from its end. NaT where the file has none."""
    if (stated_text(table, field) == "").all():
        return pd.Series(pd.NaT, index=table.cells.index, dtype="datetime64[ns, UTC]")
    return read_known_at(table, exchange, field)["known_at"]
