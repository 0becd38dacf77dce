"""One date or time, as people and programs write it."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from dateutil import parser

from local_agents.errors import BadInputError

CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[AaPp]\.? ?[Mm]\.?)? ?(?:[A-Z]{1,4}|[-+]\d\d:?\d\d)?"
DAY_AND_MONTH = re.compile(r"(?:[A-Za-z]{3,9},? )?(\d{1,2})([-/. ]) ?(\d{1,2})\2 ?(\d{4}|\d\d)(?!\d)")
_EAST_ASIAN = re.compile(r"(\d{4}) ?[年년] ?(\d{1,2}) ?[月월] ?(\d{1,2}) ?[日일]")
_SPREADSHEET_DAY = re.compile(r"\d{5}(?:[.,]\d+)?")
_DOTTED_HALF_DAY = re.compile(r"(?<=\d) ?([AP])\.? ?M\b\.?")
_NAME_AFTER_OFFSET = re.compile(r"(:\d\d ?[-+]\d{4}) \(.+\)$|([-+]\d\d:\d\d)\[.+\]$")  # JavaScript, Java.
_BRACKETED_ZONE = re.compile(r"\(([A-Z]{2,4}|[-+][\d:]+)\)$")
_LONGEST = 100
_ZONE_HOURS = {
    **{"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"CET": 1, "CEST": 2, "HKT": 8, "JST": 9},
}


class UnknownZoneError(Exception):
    """A time ends in a name, given as the argument, that does not fix its offset."""


def read_moment(text: str, date_format: str | None, day_first: bool) -> datetime:
    """Raises ValueError or OverflowError if the text is not a whole date, or UnknownZoneError."""
    if len(text) > _LONGEST:
        raise ValueError(text)
    text = " ".join(text.split())
    moment = _read_any(text, day_first) if date_format is None else _read_formatted(text, date_format)
    century_guessed = str(moment.year) not in text and not _SPREADSHEET_DAY.fullmatch(text)
    if century_guessed and moment.year > datetime.now(UTC).year + 1:  # Excel saves 1947 as 47.
        return moment.replace(year=moment.year - 100)
    return moment


def _read_formatted(text: str, date_format: str) -> datetime:
    """By the user's layout, which may leave out a time of day that follows the date."""
    try:
        return datetime.strptime(text, date_format)
    except re.error as error:
        raise BadInputError(
            f"--date-format {date_format!r} repeats a field; write one like %d/%m/%Y"
        ) from error
    except ValueError:
        if dated := re.fullmatch(rf"(.+?)[ T,]+({CLOCK})", text):
            with suppress(ValueError):
                return _read_words(f"{datetime.strptime(dated[1], date_format):%Y-%m-%d} {dated[2]}")
        if DAY_AND_MONTH.match(text):
            raise
    # One layout serves a whole folder, whose other files may write dates that need none.
    return _read_any(text, day_first=False)


def _read_any(text: str, day_first: bool) -> datetime:
    if _SPREADSHEET_DAY.fullmatch(text):
        return datetime(1899, 12, 30) + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
    if found := DAY_AND_MONTH.match(text):
        day, month = (found[1], found[3]) if day_first else (found[3], found[1])
        year = datetime.strptime(found[4], "%Y" if len(found[4]) == 4 else "%y").year
        text = f"{datetime(year, int(month), int(day)):%Y-%m-%d}{text[found.end() :]}"
    elif re.fullmatch(r"\d{1,7}(\.\d*)?|\d{4}\D\d{1,2}", text):  # 240102 has three readings.
        raise ValueError(text)
    elif text.isdecimal() and len(text) > 8:  # 202401021530, which fromisoformat would misread.
        return _read_words(text)
    text = _EAST_ASIAN.sub(r"\1-\2-\3 ", text).strip()
    if text.endswith(" UTC"):
        with suppress(ValueError):
            return datetime.fromisoformat(text[:-4]).replace(tzinfo=UTC)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return _read_words(text)


def _read_words(text: str) -> datetime:
    # dateutil reads GMT-5 as five hours east, as POSIX does and nobody who writes a date means.
    text = re.sub(r"(?:GMT|UTC)(?=[-+]\d)", "", text.upper())
    text = _DOTTED_HALF_DAY.sub(r" \1M", text)
    text = _BRACKETED_ZONE.sub(r"\1", _NAME_AFTER_OFFSET.sub(r"\1\2", text))
    # It also fills in whatever is left out, which shows as a difference between two defaults.
    moment: datetime = parser.parse(text, default=datetime(2000, 1, 1), tzinfos=_zone)
    may_be_filled = moment.year == 2000 or 1 in (moment.month, moment.day)
    if may_be_filled and moment != parser.parse(text, default=datetime(2004, 3, 2), tzinfos=_zone):
        raise ValueError(text)
    return moment


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    if name is None:
        return None
    if name == "ET":
        return ZoneInfo("America/New_York")
    if name not in _ZONE_HOURS:  # CST, IST and BST each name several zones.
        raise UnknownZoneError(name)
    return timezone(timedelta(hours=_ZONE_HOURS[name]))
