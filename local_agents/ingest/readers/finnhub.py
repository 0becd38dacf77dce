"""Finnhub's news, whose times are said to be in UTC and for most sources are New York's wall clock."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from local_agents.ingest.readers.known_at import on_users_clock
from local_agents.ingest.tabular.aliases import plain
from local_agents.ingest.tabular.table import Table
from local_agents.ingest.tabular.times import read_column
from local_agents.market.calendar.exchanges import NEW_YORK

_IN_UTC = ("yahoo",)
_OWN_SPELLINGS = ("SeekingAlpha", "DowJones", "Finnhub")
_LINKS = ("url", "link", "apisource")
_ZONE_STEP, _WIDEST_ZONE = pd.Timedelta(minutes=15), pd.Timedelta(hours=14)


def correct_finnhub_clock(table: Table) -> None:
    """Rewrite the times of Finnhub's rows. A source whose clock is not known gets the later reading."""
    names = [plain(name) for name in table.cells.columns.tolist()]
    dated = table.positions("date")
    at = next((each for each in dated if names[each] == "datetime"), dated[0])
    if not (marked := _from_finnhub(table, names, at)).any():
        return
    times = read_column(table, table.at(at))
    stamps = times["utc"].dt.tz_localize(None)
    if table.options.zone is not None:
        given = on_users_clock(table, NEW_YORK).to_utc(pd.DatetimeIndex(times["clock"])).tz_localize(None)
        stamps = stamps.fillna(pd.Series(given, index=stamps.index))
    theirs = stamps.notna() & marked
    for other in (each for each in dated if each != at):
        _blank_copies(table, other, stamps.where(theirs))
    source = table.column("publisher")
    local = theirs if source is None else theirs & ~source.str.lower().str.startswith(_IN_UTC)
    if local.any():
        cells = table.at(at)
        cells[local.to_numpy()] = _in_new_york(pd.DatetimeIndex(stamps[local]))
        table.cells.isetitem(at, cells)
        table.warn(local, "from Finnhub read on New York's clock, which it gives as UTC for all but Yahoo")


def _from_finnhub(table: Table, names: list[str], at: int) -> np.ndarray:
    """Every row of a file in Finnhub's layout, or else those that link to it."""
    rows = np.zeros(len(table.cells), bool)
    if names[at] == "datetime" and "source" in names:
        spelt = table.at(names.index("source")).isin(_OWN_SPELLINGS).any()
        if spelt or "related" in names or {"category", "headline", "id"} <= set(names):
            rows |= table.at(at).str.fullmatch(r"\d{9,10}(\.0*)?").to_numpy()
    for position in (position for position, name in enumerate(names) if name in _LINKS):
        links = pa.array(table.cells.iloc[:, position])
        rows |= np.asarray(pc.match_substring_regex(links, r"^(https?://(www\.)?)?finnhub"))
    return rows


def _blank_copies(table: Table, position: int, stamps: pd.Series) -> None:
    """Scripts add the same time in words, on their own machine's clock and under any name."""
    cells = table.at(position)
    if cells.str.contains(r"\d\D+\d+\D+\d+\D+\d+:").any():
        apart = (read_column(table, cells)["clock"] - stamps).abs()
        copied = (apart <= _WIDEST_ZONE) & (apart % _ZONE_STEP == pd.Timedelta(0))
        table.cells.isetitem(position, cells.mask(copied, ""))


def _in_new_york(clock: pd.DatetimeIndex) -> np.ndarray:
    """In ISO form with New York's offset. Midnight stays a date alone, which counts from its end."""
    behind = (NEW_YORK.to_utc(clock).tz_localize(None) - clock) // pd.Timedelta(hours=1)
    written = np.datetime_as_string(clock.to_numpy(), "s")
    timed = np.char.add(written, np.where(behind == 4, "-04:00", "-05:00"))
    return np.where(clock == clock.normalize(), written, timed)
