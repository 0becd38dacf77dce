"""The day that a user means by `--from` or `--to`, and the instant by `--as-of`."""

import re
from datetime import date, datetime

import pandas as pd

from local_agents.errors import BadInputError
from local_agents.market.calendar.exchanges import Exchange

YEARS = range(1900, 2100)
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?P<time>[T ]\d.*)?")


def parse_day(text: str) -> date:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        day = date.min
    if day.year not in YEARS:
        raise BadInputError(f"{text!r} is not a date from 1900 to 2099; write it as 2024-03-29")
    return day


def parse_instant(text: str, exchange: Exchange) -> pd.Timestamp:
    """A date is its close, or its end if it has no session. A time with no offset is the exchange's."""
    refusal = BadInputError(
        f"{text!r} is not a date or an instant; write 2024-03-28 or 2024-03-28T15:30-04:00"
    )
    written = _ISO.fullmatch(text.strip().upper())
    if written is None:
        raise refusal
    try:
        moment = datetime.fromisoformat(written[0])
    except ValueError as error:
        raise refusal from error
    if moment.year not in YEARS:
        raise refusal
    if moment.tzinfo is not None:
        return pd.Timestamp(moment).tz_convert("UTC").as_unit("ns")
    if written["time"]:
        return exchange.to_utc(pd.DatetimeIndex([moment]))[0]
    return exchange.closes(pd.DatetimeIndex([moment]))["known_at"].iloc[0]
