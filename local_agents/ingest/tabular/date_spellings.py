"""One date or time, as people and programs write it."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from dateutil import parser

from local_agents.errors import BadInputError
from local_agents.ingest.tabular.times_of_day import (
    CLOCK,
    LEADING_CLOCK,
    UnknownZoneError,
    named_zone,
    with_plain_time,
)

NUMERIC_DATE = re.compile(r"(?:[A-Za-z]{3,9},? )?(\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{4}|\d\d?)(?![\d:])\.?")
"""Three numbers whose order only the rest of the column can show."""

_YEAR_FIRST = re.compile(
    r"(?:(\d{4}|1?\d\d) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일号]"
    r"|(\d{4}|1\d\d)[./] ?(\d\d?)[./] ?(\d\d?)(?!\d)\.?)"
)
_EAST_ASIAN_WEEKDAY = re.compile(
    r"\([月火水木金土日一二三四五六월화수목금토일]\)|\(?(?:.曜日?|.요일|(?:星期|周|週).)\)?"
)
_DATE_AND_CLOCK = re.compile(rf"(.+?)(?:[ T,]+|(?<=\D))({CLOCK})")
_LEADING_CLOCK = re.compile(LEADING_CLOCK)
_CLOCK_FORMAT = re.compile(r"[ T,]*%[HIp](?:[^%]*%[HIMSfpzZ])*[^%]*$|^%[HIp](?:[^%]*%[HIMSfpzZ])*[^%]*")
_SPREADSHEET_DAY = re.compile(r"\d{5}(?:[.,]\d+)?")
_TAIWAN_YEAR_0 = 1911
_LONGEST = 100


def read_moment(text: str, date_format: str | None, day_first: bool, year_first: bool = False) -> datetime:
    """Raises ValueError or OverflowError if the text is not a whole date, or UnknownZoneError."""
    if len(text) > _LONGEST:
        raise ValueError(text)
    text = " ".join(unicodedata.normalize("NFKC", text).replace("\u2212", "-").split())
    moment = (
        _read_any(text, day_first, year_first) if date_format is None else _read_formatted(text, date_format)
    )
    century_guessed = str(moment.year) not in text and not _SPREADSHEET_DAY.fullmatch(text)
    if century_guessed and moment.year > datetime.now(UTC).year + 1:  # Excel saves 1947 as 47.
        return moment.replace(year=moment.year - 100)
    return moment


def _read_formatted(text: str, date_format: str) -> datetime:
    """By the user's layout, which may leave out a time of day that follows the date."""
    try:
        if "%Z" not in date_format:  # strptime would read a zone's name and then drop it.
            return datetime.strptime(text, unicodedata.normalize("NFKC", date_format))
    except re.error as error:
        raise BadInputError(
            f"--date-format {date_format!r} repeats a field; write one like %d/%m/%Y"
        ) from error
    except ValueError:
        pass
    dated = _DATE_AND_CLOCK.fullmatch(text := _date_first(text))
    day, clock = (dated[1], dated[2]) if dated else (text, "")
    day_format = _CLOCK_FORMAT.sub("", date_format)
    for spelling in (day, day.rstrip("."), day.replace(" ", "").rstrip(".")):  # Korea writes 24. 1. 9.
        with suppress(ValueError, re.error):
            return _read_words(f"{datetime.strptime(spelling, day_format):%Y-%m-%d} {clock}")
    if NUMERIC_DATE.match(text):
        raise ValueError(text)
    # One layout serves a whole folder, whose other files may write dates that need none.
    return _read_any(text, day_first=False, year_first=False)


def _read_any(text: str, day_first: bool, year_first: bool) -> datetime:
    if _SPREADSHEET_DAY.fullmatch(text):
        return datetime(1899, 12, 30) + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
    text = _date_first(text)
    if found := _YEAR_FIRST.match(text):
        text = _with_iso_date(found, *filter(None, found.groups()))
    elif found := NUMERIC_DATE.match(text):
        places = (1, 3, 4) if year_first else (4, 3, 1) if day_first else (4, 1, 3)
        text = _with_iso_date(found, *found.group(*places))
    elif re.fullmatch(r"\d{1,7}(\.\d*)?|\d{4}\D\d{1,2}", text):  # 240102 has three readings.
        raise ValueError(text)
    elif text.isdecimal() and len(text) > 8:  # 202401021530, which fromisoformat would misread.
        return _read_words(text)
    if text.endswith(" UTC"):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text[:-4])
            return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return _read_words(text)


def _date_first(text: str) -> str:
    """With the time of day, if there is one, straight after the date."""
    text = text if text.isascii() else " ".join(_EAST_ASIAN_WEEKDAY.sub(" ", text).split())
    return _LEADING_CLOCK.sub(r"\2 \1", text)


def _with_iso_date(found: re.Match[str], year: str, month: str, day: str) -> str:
    if len(year) == 3:
        number = _TAIWAN_YEAR_0 + int(year)
    else:
        number = datetime.strptime(year, "%Y" if len(year) == 4 else "%y").year
    rest = found.string[found.end() :].lstrip(" T,-_")
    return f"{datetime(number, int(month), int(day)):%Y-%m-%d} {rest}".strip()


def _read_words(text: str) -> datetime:
    text, zone = with_plain_time(text)
    # dateutil reads GMT-5 as five hours east, as POSIX does and nobody who writes a date means.
    text = re.sub(r"(?:GMT|UTC) ?(?=[-+]\d)", "", text.upper())
    # It also fills in whatever is left out, which shows as a difference between two defaults.
    moment: datetime = parser.parse(text, default=datetime(2000, 1, 1), tzinfos=_zone)
    may_be_filled = moment.year == 2000 or 1 in (moment.month, moment.day)
    if may_be_filled and moment != parser.parse(text, default=datetime(2004, 3, 2), tzinfos=_zone):
        raise ValueError(text)
    # An hour that came twice is the later one, which cannot leak the future.
    return moment.replace(tzinfo=zone, fold=1) if zone else moment


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    if name is not None and named_zone(name) is None:
        raise UnknownZoneError(name)
    return named_zone(name or "")
