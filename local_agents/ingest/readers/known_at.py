"""When a row that carries its own date or time became known."""

import re
from dataclasses import replace
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from local_agents.errors import BadInputError
from local_agents.ingest.readers.clean_text import tidy
from local_agents.ingest.tabular.table import Table
from local_agents.ingest.tabular.times import read_column, read_times
from local_agents.market.calendar.exchanges import Exchange

_CLOCK_TOLERANCE = pd.Timedelta(minutes=1)
# Reddit writes false or true, which a spreadsheet translates, and databases write a time of zero.
YES = r"true|t|yes|y|1|1\.0|wahr|vrai"
_NEVER_EDITED = r"false|f|no|n|never|falsch|faux|0|0\.0|-1|000[01]-0[01]-0[01].*"
_OFFSET = re.compile(r"(?:UTC|GMT)?([-+])(0?\d|1[0-4])(?::?([0-5]\d))?")


def read_known_at(table: Table, exchange: Exchange, field: str = "date") -> pd.DataFrame:
    """`known_at` and `estimated`: the latest of a row's times, which is the one that cannot leak."""
    known = _known_at(table, exchange, read_times(table, field))
    for column in table.columns("updated") if field == "date" else []:
        known = _revised(table, exchange, known, column)
    return known


def stated_known_at(table: Table, exchange: Exchange, field: str) -> pd.Series:
    """A filing or release time in UTC, a bare date counting from its end. NaT where the file has none."""
    if (tidy(table.text(field)) == "").all():
        return pd.Series(pd.NaT, index=table.cells.index, dtype="datetime64[ns, UTC]")
    return read_known_at(table, exchange, field)["known_at"]


def _revised(table: Table, exchange: Exchange, known: pd.DataFrame, column: pd.Series) -> pd.DataFrame:
    """A file holds a text as it was last revised, and that wording was not known before."""
    untimed = column.str.fullmatch(YES, case=False)
    column = column.mask(untimed | column.str.fullmatch(_NEVER_EDITED, case=False), "")
    revised = known
    if (column != "").any():
        revised = _known_at(table, exchange, {"updated": read_column(table, column, "updated")})
        later = revised["known_at"].notna() & ~(revised["known_at"] <= known["known_at"])
        table.warn(
            revised["known_at"] - known["known_at"] > _CLOCK_TOLERANCE,
            f"revised after publication, known from the time in {str(column.name)[:40]!r}",
        )
        revised = pd.DataFrame({name: known[name].mask(later, revised[name]) for name in known})
    if not untimed.any():
        return revised
    table.warn(untimed, "edited at a time that is not given, known from the latest time of any row")
    last = revised["known_at"].max()
    return revised.assign(
        known_at=revised["known_at"].mask(untimed, last), estimated=revised["estimated"] | untimed
    )


def _known_at(table: Table, exchange: Exchange, columns: dict[str, pd.DataFrame]) -> pd.DataFrame:
    own, exchange = exchange, on_users_clock(table, exchange)
    timed, days = {}, {}
    for name, times in columns.items():
        day = times["clock"].dt.normalize()
        bare = _is_bare_date(times, day)
        timed[name], days[name] = (
            instants(table, times.mask(bare) if bare.any() else times, exchange),
            day.where(bare),
        )
    if len(timed) == 1:
        (latest_time,), (day,) = timed.values(), days.values()
    else:
        latest_time, day = _latest(table, exchange, pd.DataFrame(timed), pd.DataFrame(days))
    if day.isna().all():
        return pd.DataFrame({"known_at": latest_time, "estimated": False})
    # A date alone may be the exchange's even with --tz, and the later of the two days' ends cannot leak.
    ends = [clock.day_ends(pd.DatetimeIndex(day)) for clock in (own, exchange)]
    day_end = pd.Series(ends[0].where(ends[0] > ends[1], ends[1]), index=day.index)
    estimated = day_end.notna() & ~(latest_time > day_end)
    return pd.DataFrame({"known_at": latest_time.mask(estimated, day_end), "estimated": estimated})


def instants(table: Table, times: pd.DataFrame, exchange: Exchange) -> pd.Series:
    """Times in UTC, those with no zone read on the exchange's clock."""
    zoneless = times["utc"].isna() & times["clock"].notna()
    if not zoneless.any():
        return times["utc"]
    if table.options.zone is None and (zone := _stated_zone(table)):
        exchange = _in_zone(exchange, zone, "in its column of zones,")
    elif table.options.zone is None and exchange.zone != "UTC":
        table.warn(zoneless, f"with no time zone read as {exchange.zone}; --tz sets another")
    return times["utc"].fillna(
        pd.Series(exchange.to_utc(pd.DatetimeIndex(times["clock"])), index=times.index)
    )


def on_users_clock(table: Table, exchange: Exchange) -> Exchange:
    """The exchange with the zone of --tz in place of its own."""
    zone = table.options.zone
    return exchange if zone is None else _in_zone(exchange, zone, "--tz")


def _in_zone(exchange: Exchange, zone: str, source: str) -> Exchange:
    if offset := _OFFSET.fullmatch(zone.upper()):
        return replace(exchange, zone=f"UTC{offset[1]}{int(offset[2]):02}:{offset[3] or '00'}")
    try:
        return replace(exchange, zone=ZoneInfo("UTC" if zone.upper() in ("UTC", "GMT", "Z") else zone).key)
    except (KeyError, ValueError, OSError) as error:
        raise BadInputError(
            f"{source} {zone[:40]!r} is not a time zone; give --tz one like UTC, UTC+8 or America/New_York"
        ) from error


def _stated_zone(table: Table) -> str | None:
    column = table.column("time zone") if "time zone" in table.aliases else None
    zones = [] if column is None else [zone for zone in column.unique() if zone]
    if len(zones) > 1:
        raise BadInputError(
            f"its rows name several time zones, such as {zones[0][:40]!r} and {zones[1][:40]!r}; write each "
            "beside its time, or give one for all with --tz"
        )
    return zones[0] if zones else None


def _is_bare_date(times: pd.DataFrame, day: pd.Series) -> pd.Series:
    """Midnight is how spreadsheets and databases write a bare date.

    It is a time only with a zone, and among other times of day that far outnumber it.
    """
    midnight = times["clock"] == day
    zoned = times["utc"].notna()
    midnights, others = np.count_nonzero(midnight & zoned), np.count_nonzero(times["clock"] > day)
    return midnight & ~zoned if others and midnights <= max(1, others / 20) else midnight


def _latest(
    table: Table, exchange: Exchange, timed: pd.DataFrame, days: pd.DataFrame
) -> tuple[pd.Series, pd.Series]:
    latest_time, day = timed.max(axis=1), days.max(axis=1)
    # A date beside a time on that date only repeats it.
    for zone in (exchange.zone, "UTC"):
        day = day.mask(day == latest_time.dt.tz_convert(zone).dt.tz_localize(None).dt.normalize())
    disagree = (
        (latest_time - timed.min(axis=1) > _CLOCK_TOLERANCE)
        | (day.notna() & latest_time.notna())
        | (day > days.min(axis=1))
    )
    names = ", ".join(timed.columns)
    table.warn(
        disagree, f"whose times disagree ({names}) stored at the later one; --map date=COLUMN picks one"
    )
    return latest_time, day
