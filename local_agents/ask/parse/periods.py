"""The days that words such as "this week", "Q1" and "since March" mean on a given day."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

from local_agents.errors import BadInputError

EARLIEST = date(1900, 1, 1)
DAY = timedelta(days=1)


@dataclass(frozen=True)
class Period:
    """Both days are included. `contrast`: the question sets now against the day before `first`."""

    first: date
    last: date
    contrast: bool = False


_UNITS = {
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "fortnight": relativedelta(weeks=2),
    "month": relativedelta(months=1),
    "quarter": relativedelta(months=3),
    "year": relativedelta(years=1),
    "decade": relativedelta(years=10),
}
_COUNTS = {"a": 1, "couple": 2, "few": 3} | {
    word: number
    for number, word in enumerate(
        ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"), 1
    )
}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_ORDINALS = ("first", "second", "third", "fourth")
_THIRDS = ("early", "mid", "late")

_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b(?![.,]?\d?%)"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_OF_YEAR = rf"(?:,? (?:of )?(?:{_YEAR}|(?P<relative>this|last|the) year))?"
_UNIT = rf"(?P<unit>{'|'.join(_UNITS)}|wk|mo|yr)s?"
_COUNT = rf"(?P<count>\d{{1,4}}|{'|'.join(_COUNTS)})(?: of)?[ -]?(?:trading )?"
_CALENDAR_UNIT = r"(?P<unit>week|month|quarter|year)"

_Words = dict[str, str]


def rolling(last: date, unit: str, count: int = 1) -> Period:
    return Period(last - _length(unit) * count + DAY, last)


def find_periods(question: str, today: date) -> list[Period]:
    """In the question's order. One that has begun ends today at the latest."""
    text = unread = _DAYS_OF_ONE_MONTH.sub(r"\g<0>\g<month> ", question.lower())
    found = []
    for pattern, meaning in _PHRASES:
        for match in pattern.finditer(unread):
            try:
                period = meaning({name: word for name, word in match.groupdict().items() if word}, today)
            except (ValueError, OverflowError) as error:
                raise BadInputError(f"{match[0]!r} is not a date or a period. Write 2024-03-28.") from error
            found.append((match.start(), match.end(), period))
            unread = unread[: match.start()] + "#" * len(match[0]) + unread[match.end() :]
    periods: list[Period] = []
    previous_end, opened = 0, False
    for start, end, period in sorted(found, key=lambda each: each[0]):
        before = text[previous_end:start]
        if edge := re.search(r"\b(?:(end|close)|start|beginning) of (?:the )?$", before):
            period, before = _day(period.last if edge[1] else period.first), before[: edge.start()]
        elif part := re.search(rf"\b({'|'.join(_THIRDS)})(?: in)?[ -]$", before):
            period, before = _third(period, _THIRDS.index(part[1])), before[: part.start()]
        before = before.removesuffix("the ")
        joins = rf" ?(to|until|till|through|-|\u2013{'|and' * opened}|,? and (sold|held)\b.*) ?"
        if periods and re.fullmatch(joins, before):
            period = _joined(periods.pop(), period)
        elif re.search(r"\b(since|after|(up|down) from) $", before) or _BOUGHT.search(before):
            period = Period(period.first, max(period.first, today))
        elif len(found) == 1 and period.last < today and _CONTRAST.search(before):
            period = Period(period.last + DAY, today, contrast=True)
        periods.append(period)
        previous_end, opened = end, before.endswith("between ")
    ended = (Period(each.first, max(each.first, min(each.last, today)), each.contrast) for each in periods)
    return list(dict.fromkeys(ended))


def _joined(start: Period, end: Period) -> Period:
    """In "March to May 2022" the year is written once."""
    first = start.first
    while first > end.last:
        first -= _UNITS["year"]
    return Period(first, end.last)


def _day(day: date) -> Period:
    return Period(day, day)


def _third(period: Period, number: int) -> Period:
    days = (period.last - period.first).days + 1
    first, last = days * number // 3, days * (number + 1) // 3 - 1
    return Period(period.first + first * DAY, period.first + max(first, last) * DAY)


def _length(unit: str) -> relativedelta:
    return _UNITS.get(unit) or next(length for name, length in _UNITS.items() if name[0] == unit[0])


def _count(words: _Words) -> int:
    count = words.get("count", "1")
    return _COUNTS.get(count) or max(int(count), 1)


def _calendar(day: date, unit: str) -> Period:
    """The week, month, quarter or year that holds the day."""
    first = {
        "week": day - day.weekday() * DAY,
        "month": day.replace(day=1),
        "quarter": date(day.year, day.month - (day.month - 1) % 3, 1),
        "year": date(day.year, 1, 1),
    }[unit]
    return Period(first, first + _UNITS[unit] - DAY)


def _in_year(words: _Words, today: date, month: int, day: int = 1) -> date:
    """With no year, the latest such day that has come."""
    if "year" in words:
        return date(int(words["year"]), month, day)
    last_year = (
        words["relative"] == "last" if "relative" in words else (month, day) > (today.month, today.day)
    )
    return date(today.year - last_year, month, day)


def _named_month(words: _Words, today: date) -> Period:
    month = _MONTHS.index(words["month"][:3]) + 1
    if "day" in words:
        return _day(_in_year(words, today, month, int(words["day"])))
    return _calendar(
        _in_year(words, today.replace(day=1) - DAY if "last" in words else today, month), "month"
    )


def _slashed(words: _Words, _: date) -> Period:
    one, other, year = int(words["one"]), int(words["other"]), int(words["year"])
    if one != other and max(one, other) <= 12:
        raise BadInputError(
            f"{one}/{other}/{year} could have the day or the month first. Write it as YYYY-MM-DD."
        )
    return _day(date(year, min(one, other), max(one, other)))


def _part_of_year(words: _Words, today: date) -> Period:
    months = 3 if words["part"].startswith("q") else 6
    number = int(words["number"]) if "number" in words else _ORDINALS.index(words["ordinal"]) + 1
    first = _in_year(words, today, (number - 1) * months + 1)
    return Period(first, first + relativedelta(months=months) - DAY)


def _weekday(words: _Words, today: date) -> Period:
    weekday = _WEEKDAYS.index(words["weekday"])
    if "week" in words:
        return _day(_calendar(today - 7 * DAY, "week").first + weekday * DAY)
    return _day(today - ((today.weekday() - weekday) % 7 or 7 * ("last" in words)) * DAY)


def _to_date(words: _Words, today: date) -> Period:
    return _calendar(today, {"w": "week", "m": "month", "q": "quarter", "y": "year"}[words["unit"][0]])


def _rolling(words: _Words, today: date) -> Period:
    return rolling(today, words["unit"], _count(words))


_DAYS_OF_ONE_MONTH = re.compile(  # "March 4 to 8" is read as "March 4 to March 8"
    rf"\b{_MONTH} {_DAY} ?(?:to|and|through|-|\u2013) ?(?=\d\d?(?:st|nd|rd|th)?(?:[,.?]|$| (?:19|20)\d\d))"
)
_BOUGHT = re.compile(  # and so has held since
    r"(?<!when )\b(i|we|you)('d|'ve| had| have)? (bought|invested|put)\b((?![,.?;] |\b(why|what|how)\b).)*$"
)
_CONTRAST = re.compile(r"\b(than|vs\.?|versus|compared (to|with)|against) ((it|they) \w+ )?(in |on |at )?$")

# Longer phrases come first, and take their words away from the later ones.
_MEANINGS: dict[str, Callable[[_Words, date], Period]] = {
    rf"{_YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)": lambda words, _: _day(
        date(int(words["year"]), int(words["month"]), int(words["day"]))
    ),
    rf"(?P<one>\d\d?)[-/.](?P<other>\d\d?)[-/.]{_YEAR}": _slashed,
    rf"{_MONTH} (?:the )?{_DAY}{_OF_YEAR}": _named_month,
    rf"{_DAY} (?:of )?{_MONTH}{_OF_YEAR}": _named_month,
    rf"(?!may (?:i|be|have|not)\b)(?P<last>last )?{_MONTH}{_OF_YEAR}": _named_month,
    rf"{_YEAR} ?(?P<part>[qh])(?P<number>[1-4])": _part_of_year,
    rf"(?P<part>[qh])(?P<number>[1-4]){_OF_YEAR}": _part_of_year,
    rf"(?P<ordinal>{'|'.join(_ORDINALS)})[ -](?P<part>quarter|half){_OF_YEAR}": _part_of_year,
    rf"(?:fy ?)?{_YEAR}(?!%|\.\d)": lambda words, _: _calendar(date(int(words["year"]), 1, 1), "year"),
    rf"{_COUNT}{_UNIT} (?:ago|earlier|before|back)": lambda words, today: _day(
        today - _length(words["unit"]) * _count(words)
    ),
    rf"(?:(?:the last|past|trailing) (?:{_COUNT})?){_UNIT}": _rolling,
    rf"{_COUNT}{_UNIT}": _rolling,
    r"(?P<count>\d\d?)(?P<unit>[dwy])": _rolling,
    rf"(?P<last>last )?(?P<weekday>{'|'.join(_WEEKDAYS)})(?P<week> (?:of )?last week)?": _weekday,
    rf"(?:last|previous|prior) {_CALENDAR_UNIT}": lambda words, today: _calendar(
        today - _UNITS[words["unit"]], words["unit"]
    ),
    rf"next {_CALENDAR_UNIT}": lambda words, today: _calendar(today + _UNITS[words["unit"]], words["unit"]),
    rf"{_CALENDAR_UNIT}[ -]to[ -]date": _to_date,
    rf"(?:this|current|the(?= \w+(?:\W*$| so far))|(?<=(?:art|ing) of )the) {_CALENDAR_UNIT}": _to_date,
    r"(?P<unit>[wmqy])td": _to_date,
    r"today|this (?:morning|afternoon)": lambda _, today: _day(today),
    r"yesterday|last night": lambda _, today: _day(today - DAY),
    r"tomorrow": lambda _, today: _day(today + DAY),
    r"lately|recently": lambda _, today: rolling(today, "month"),
    r"all[ -]time": lambda _, today: Period(EARLIEST, today),
}
_PHRASES = [
    (re.compile(rf"(?<![\w$.])(?:{pattern})(?!\w)"), meaning) for pattern, meaning in _MEANINGS.items()
]
