"""A time of day and its zone, as people and programs write them."""

import re
from datetime import timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

# These patterns are read by pyarrow's RE2 as well as by `re`, so they cannot look ahead or behind.
_GAP = "[ \u00a0\u202f]?"
_COLON = "[:\uff1a]"
_MORNING = "오전|새벽|上午|早上|凌晨|午前"
_AFTERNOON = "오후|저녁|下午|傍晚|午後"
_MIDDAY, _NIGHT = "中午", "晚上"
_HALF_DAY_WORD = f"{_MORNING}|{_AFTERNOON}|{_MIDDAY}|{_NIGHT}"
_AM_PM = rf"[AaPp]\.?{_GAP}[Mm]\b\.?"
_DIGITS = (
    rf"\d\d?(?:{_COLON}\d\d(?:{_COLON}\d\d(?:[.,]\d+)?)?"
    rf"|[時时点點시](?:{_GAP}\d\d?[分분]?(?:{_GAP}\d\d?[秒초])?)?)"
)
_TIME = (
    rf"(?:(?:{_HALF_DAY_WORD}|\b[AaPp][Mm]){_GAP})?{_DIGITS}(?:{_GAP}(?:{_AM_PM}|{_HALF_DAY_WORD}|Uhr))?"
    rf"|\d\d?(?:\.\d\d)?{_GAP}{_AM_PM}"
)
_OFFSET = r"[-+]\d\d?(?::?\d\d)?"
_ZONE_NAME = r"[A-Z][A-Za-z]+(?:/[A-Z][A-Za-z_-]+)+|[A-Za-z]{1,5}"
# Beside an offset a name adds nothing: GMT-5, +0100 CET, +0530 (India Standard Time), +09:00[Asia/Tokyo].
_ZONE = (
    rf"[(\[]?(?:(?:[A-Za-z]{{3,4}} ?)?(?P<offset>{_OFFSET})(?: ?(?:{_ZONE_NAME}|[(\[].+[)\]]))?"
    rf"|(?P<name>{_ZONE_NAME}))[)\]]?"
)

CLOCK = re.sub(r"\?P<\w+>", "?:", rf"(?:{_TIME})(?:{_GAP}{_ZONE})?")
"""A cell that holds a time of day and no date."""

LEADING_CLOCK = rf"^({CLOCK})[ ,-]+(\d\d?[-/.] ?\d\d?[-/.] ?\d+)$"
"""A time of day and then a numeric date, as in 15:45 09/01/2024."""

# A year may follow the zone, as in Twitter's `Wed Sep 30 22:27:05 +0000 2015`.
_IN_TEXT = re.compile(rf"(?<![\d:./+-])(?P<time>{_TIME})(?![\d:])(?: ?{_ZONE}(?=$|,| \d))?")
_IN_COLUMN_NAME = re.compile(rf"(?i:utc|gmt) ?(?P<offset>{_OFFSET})|[(\[ _](?P<name>{_ZONE_NAME})(?:[)\]]|$)")
# Not CST, IST, BST or AST, each of which names several zones.
_ZONE_HOURS = {
    **{"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8},
    **{"HST": -10, "BRT": -3, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "MEZ": 1},
    **{"MESZ": 2, "EET": 2, "EEST": 3, "SAST": 2, "MSK": 3, "TRT": 3, "PKT": 5, "ICT": 7, "WIB": 7},
    **{"HKT": 8, "SGT": 8, "MYT": 8, "PHT": 8, "AWST": 8, "JST": 9, "KST": 9, "ACST": 9.5, "ACDT": 10.5},
    **{"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}
_REGIONS = {"ET": "America/New_York", "CT": "America/Chicago", "MT": "America/Denver", "PT": "US/Pacific"}


class UnknownZoneError(Exception):
    """A time ends in a name, given as the argument, that does not fix its offset."""


def with_plain_time(text: str) -> tuple[str, tzinfo | None]:
    """The text with its time of day on the 24-hour clock, and the zone that was taken out of it."""
    found = _IN_TEXT.search(text)
    if found is None:
        return text, None
    zone = _zone_of(found)
    if found["offset"] and zone is None:
        raise ValueError(text)
    # Any other word may be a month, or a zone that is unknown.
    word = found["name"] if found["name"] and zone is None else ""
    return f"{text[: found.start()]} {_on_24_hours(found['time'])} {word} {text[found.end() :]}", zone


def zone_of_column(name: str) -> tzinfo | None:
    """The zone that a heading such as `published_utc`, `Time (ET)` or `Date (GMT+8)` names."""
    zone = next(filter(None, map(_zone_of, _IN_COLUMN_NAME.finditer(name.strip()))), None)
    return zone or (named_zone("UTC") if re.search("(?i)utc|gmt", name) else None)


def named_zone(name: str) -> tzinfo | None:
    if name.upper() in _ZONE_HOURS:
        return timezone(timedelta(hours=_ZONE_HOURS[name.upper()]))
    if "/" not in name and name.upper() not in _REGIONS:
        return None
    try:
        return ZoneInfo(_REGIONS.get(name.upper(), name))
    except (KeyError, ValueError, OSError):
        return None


def _zone_of(found: re.Match[str]) -> tzinfo | None:
    if not found["offset"]:
        return named_zone(found["name"] or "")
    sign, digits = found["offset"][0], found["offset"][1:].replace(":", "")
    hours, minutes = (digits, "0") if len(digits) < 3 else (digits[:-2], digits[-2:])
    if int(hours) > 14 or int(minutes) > 59:
        return None
    return timezone(timedelta(hours=int(sign + hours), minutes=int(sign + minutes)))


def _on_24_hours(time: str) -> str:
    hours, minutes, seconds, fraction, *_ = [*re.findall(r"\d+", time), "0", "0", "0"]
    hour = int(hours)
    if re.search(f"[Aa]|{_MORNING}", time):
        if hour > 12:
            raise ValueError(time)
        hour %= 12
    elif _NIGHT in time and hour in (0, 12):  # Midnight, and of which day is anyone's guess.
        raise ValueError(time)
    elif re.search(f"[Pp]|{_HALF_DAY_WORD}", time) and hour < (10 if _MIDDAY in time else 12):
        hour += 12
    return f"{hour:02}:{int(minutes):02}:{int(seconds):02}.{fraction}"
