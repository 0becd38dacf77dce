"""The days that words such as "this week", "Q1" and "since March" mean on a given day."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

import pandas as pd
from dateutil.relativedelta import relativedelta

from local_agents.errors import BadInputError
from local_agents.market.calendar.exchanges import NEW_YORK, Exchange
from local_agents.market.calendar.open_days import open_days

EARLIEST = date(1900, 1, 1)
DAY = timedelta(days=1)


@dataclass(frozen=True)
class Period:
    """Both days are included. `contrast`: the question sets now against the day before `first`.

    `trailing`: it is a length counted back from its last day. `to_date`: it runs up to the as-of day.
    `fiscal`: it is the company's own year.
    """

    first: date
    last: date
    contrast: bool = False
    trailing: bool = field(default=False, compare=False)
    to_date: bool = field(default=False, compare=False)
    fiscal: bool = False

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1


@dataclass(frozen=True)
class Dated:
    """A period, and where its words are in the question."""

    start: int
    end: int
    period: Period


_UNITS = {
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "fortnight": relativedelta(weeks=2),
    "month": relativedelta(months=1),
    "quarter": relativedelta(months=3),
    "year": relativedelta(years=1),
    "decade": relativedelta(years=10),
}
COUNTS = {
    "a": 1,
    "couple": 2,
    "few": 3,
    "fifteen": 15,
    "twenty": 20,
    "thirty": 30,
    "sixty": 60,
    "ninety": 90,
} | {
    word: number
    for number, word in enumerate(
        ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"), 1
    )
}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_ORDINALS = ("first", "second", "third", "fourth")
_THIRDS = ("early", "mid", "late")
_HOLIDAYS = {
    "christmas eve": (12, 24),
    "christmas": (12, 25),
    "new years eve": (12, 31),
    "new years": (1, 1),
    "halloween": (10, 31),
    "valentines": (2, 14),
}

_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b(?![.,]?\d?%)"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_ANY_YEAR = r"(?P<year>(?:19|20|')\d\d)"
_OF_YEAR = rf"(?:,? (?:of |in )?(?:{_ANY_YEAR}|(?P<relative>this|last|the) year))?"
_UNIT = rf"(?P<unit>(?P<sessions>trading (?:day|session)|session)|{'|'.join(_UNITS)}|wk|mo|mth|yr)s?"
_COUNT = rf"(?P<count>\d{{1,4}}|{'|'.join(COUNTS)})(?: of)?[ -]?"
_CALENDAR_UNIT = r"(?P<unit>week|month|quarter|year|wk|mo|qtr|yr)"

_Words = dict[str, str]


def rolling(last: date, unit: str, count: int = 1) -> Period:
    return Period(last - _length(unit) * count + DAY, last, trailing=True)


def find_periods(question: str, today: date, exchange: Exchange = NEW_YORK) -> list[Dated]:
    """In the question's order. One that has begun ends today at the latest."""
    text = "".join(letter.lower()[0] for letter in question)  # of the same length, in any script
    unsliced = _NO_PERIOD.sub(lambda each: "#" * len(each[0]), text)
    found, periods, opened = _phrases(unsliced, today, exchange), list[Dated](), False
    for each in found:
        start, end, period = each.start, each.end, each.period
        previous_end = periods[-1].end if periods else 0
        if edge := _EDGE.search(text[:start], previous_end):
            period, start = _edge(period, edge, exchange), edge.start()
        elif year_end := _YEAR_END.match(text, end):
            period, end = _day(period.last), year_end.end()
        elif cut := next((match for match in _SLICE.finditer(text) if match.end() == start), None):
            period, start = _slice(period, cut), cut.start()
        elif part := _THIRD.search(text[:start], previous_end):
            period, start = _third(period, _THIRDS.index(part[1])), part.start()
        before = text[previous_end:start].removesuffix("the ").removesuffix("its ")
        joins = rf" ?(to|until|till|through|-|\u2013{'|and' * opened}|,? and (sold|held)\b[^,?]*) ?"
        if periods and (anchored := _anchored(periods[-1].period, before, period, today)):
            period, start = anchored, periods.pop().start
        elif periods and re.fullmatch(joins, before):
            period, start = _joined(periods[-1].period, period), periods.pop().start
        elif (until := _UNTIL_NOW.match(text, end)) or _runs_on(before, text[end:]):
            first = period.last + DAY if before.endswith("after ") else period.first
            period, end = Period(first, max(first, today)), until.end() if until else end
        elif len(found) == 1 and period.last < today and _CONTRAST.search(before):
            period = Period(period.last + DAY, today, contrast=True)
        elif periods and period == _day(today) and _BOUGHT.search(text[: periods[-1].start]):
            period = periods[-1].period  # "What would it be worth today?" names the end of the holding
        periods.append(Dated(start, end, period))
        opened = before.endswith("between ")
    return [replace(each, period=_begun(each.period, today)) for each in periods]


def _runs_on(before: str, after: str) -> bool:
    """Whether the words round a period make it only the start of one."""
    return bool(_SINCE.search(before) or _BOUGHT.search(before) or _SINCE_THEN.search(after))


def _phrases(text: str, today: date, exchange: Exchange) -> list[Dated]:
    found = []
    for pattern, meaning in _PHRASES:
        for match in pattern.finditer(text):
            words = {name: word for name, word in match.groupdict().items() if word}
            try:
                period = meaning(words, today)
                if "sessions" in words:
                    period = _in_sessions(period, _count(words), today, exchange)
            except (ValueError, OverflowError) as error:
                raise BadInputError(f"{match[0]!r} is not a date or a period. Write 2024-03-28.") from error
            found.append(Dated(match.start(), match.end(), period))
            text = text[: match.start()] + "#" * len(match[0]) + text[match.end() :]
    return sorted(found, key=lambda each: each.start)


def _edge(period: Period, words: re.Match[str], exchange: Exchange) -> Period:
    if words["session"]:
        days = open_days(exchange, pd.Timestamp(period.first), pd.Timestamp(period.first + 20 * DAY))
        return _day(days[0].date())
    return _day(period.last if words["end"] else period.first)


def _in_sessions(period: Period, count: int, today: date, exchange: Exchange) -> Period:
    days = open_days(exchange, pd.Timestamp(today - (2 * count + 20) * DAY), pd.Timestamp(today)).date
    return replace(period, first=days[-count]) if period.trailing else _day(days[-count - 1])


def _begun(period: Period, today: date) -> Period:
    return replace(period, last=max(period.first, min(period.last, today)), to_date=period.last >= today)


def _anchored(length: Period, between: str, end: Period, today: date) -> Period | None:
    """As in "30-day volatility as of March 1" and "the year to June 2023": one period, and not two."""
    ends_there = re.search(r"\b(ending|ended|as of)( on| in)? $|^ (up )?to $", between)
    apart = re.search(r"[,?;]|\b(and|or|vs|versus|than|compared?|against)\b", between)
    if not length.trailing or apart or not (ends_there or end.days == 1):
        return None
    last = min(end.last, max(today, end.first))
    return Period(last - relativedelta(length.last + DAY, length.first) + DAY, last, trailing=True)


def _joined(start: Period, end: Period) -> Period:
    """In "March to May 2022" the year is written once."""
    first = start.first
    while first > end.last:
        first -= _UNITS["year"]
    return Period(first, end.last)


def _day(day: date) -> Period:
    return Period(day, day)


def _slice(period: Period, words: re.Match[str]) -> Period:
    """As in "the first week of April": its first seven days."""
    length = _UNITS[words["unit"]] * _count({"count": words["count"] or "1"})
    if words["end"] == "first":
        return Period(period.first, min(period.first + length - DAY, period.last))
    return Period(max(period.last + DAY - length, period.first), period.last)


def _third(period: Period, number: int) -> Period:
    days = (period.last - period.first).days + 1
    first, last = days * number // 3, days * (number + 1) // 3 - 1
    return Period(period.first + first * DAY, period.first + max(first, last) * DAY)


def _length(unit: str) -> relativedelta:
    return _UNITS.get(unit) or next(
        (each for name, each in _UNITS.items() if name[0] == unit[0]), _UNITS["day"]
    )


def _count(words: _Words) -> int:
    count = words.get("count", "1")
    return COUNTS.get(count) or max(int(count), 1)


def _calendar(day: date, unit: str) -> Period:
    """The week, month, quarter or year that holds the day."""
    first = {
        "w": day - day.weekday() * DAY,
        "m": day.replace(day=1),
        "q": date(day.year, day.month - (day.month - 1) % 3, 1),
        "y": date(day.year, 1, 1),
    }[unit[0]]
    return Period(first, first + _length(unit) - DAY)


def _in_year(words: _Words, today: date, month: int, day: int = 1) -> date:
    """With no year, the latest such day that has come."""
    if "year" in words:
        return date(_full_year(words), month, day)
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
    one, other, year = int(words["one"]), int(words["other"]), _full_year(words)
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
    return _calendar(today, words["unit"])


def _all_time(_: _Words, today: date) -> Period:
    return Period(EARLIEST, today)


def _rolling(words: _Words, today: date) -> Period:
    return rolling(today, words["unit"], _count(words))


def _days_of_a_month(words: _Words, today: date) -> Period:
    first = _named_month(words, today).first
    return Period(first, first.replace(day=max(int(words["until"]), first.day)))


def _year(words: _Words, _: date) -> Period:
    return _calendar(date(_full_year(words), 1, 1), "year")


def _full_year(words: _Words) -> int:
    year = int(words["year"].lstrip("'"))
    return year + 2000 * (year < 100)


def _quarter_to(words: _Words, today: date) -> Period:
    """A company's quarter may end a few days from the month's last."""
    month = _calendar(_named_month(words, today).first, "month")
    return Period(month.first - 2 * _UNITS["month"], month.last)


def _holiday(words: _Words, today: date) -> Period:
    month, day = _HOLIDAYS[re.sub(r"'| day$", "", words["holiday"])]
    return _day(_in_year(words, today, month, day))


def _week_of(words: _Words, today: date) -> Period:
    day = _iso(words, today) if words["month"].isdigit() else _named_month(words, today)
    return _calendar(day.first, "week")


def _iso(words: _Words, _: date) -> Period:
    return _day(date(int(words["year"]), int(words["month"]), int(words["day"])))


_ISO = rf"{_YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)"
_EDGE = re.compile(
    r"\b(?:(?P<end>year[ -]end|end|(?:close|(?:last|final) (?:trading )?(?:day|session)) of)"
    r"|start|beginning|turn|(?P<session>first (?:trading (?:day|session)|session|day) of))(?: of)? (?:the )?$"
)
_SLICE = re.compile(
    rf"\b(?P<end>first|last|final) (?:{_COUNT})?(?P<unit>day|week|month)s? of (?:the )?"
    r"(?!trading|data|news|head|pric|return|daily|insider|stor|@)"
)
# The "last week" and the "last year" of these are no periods of their own.
_NO_PERIOD = re.compile(
    rf"{_SLICE.pattern}|same (?:quarter|period)(?: of)? (?:last year|a year (?:ago|earlier))"
)
_YEAR_END = re.compile(r" (?:year|month|quarter)[ -]end\b")
_THIRD = re.compile(rf"\b({'|'.join(_THIRDS)})(?: in)?[ -]$")
_SINCE = re.compile(r"\b(since|after|(up|down) from) $")
_SINCE_THEN = re.compile(r"\bsince(?: then\b|\W*$)")
_UNTIL_NOW = re.compile(
    r" (?:(?:to|until|till|through|and) (?:now\b(?! \w)|(?:the )?present)"
    r"|(?:to|until|till|through) (?:now|date)|onwards?)\b"
)
_BOUGHT = re.compile(  # and so has held since
    r"((?<!when )\b(i|we|you)('d|'ve| had| have)? (bought|invested|put)"
    r"|\binvest(ed|ment|ing)|\bputting|\d put|would (a )?\$[\d,]+k?)\b"
    r"((?![,.?;] |\b(why|what|how)\b).)*$"
)
_CONTRAST = re.compile(r"\b(than|vs\.?|versus|compared (to|with)|against) ((it|they) \w+ )?(in |on |at )?$")

# Longer phrases come first, and take their words away from the later ones.
_MEANINGS: dict[str, Callable[[_Words, date], Period]] = {
    rf"week (?:of|ending|starting) {_ISO}": _week_of,
    rf"week (?:of|ending|starting) {_MONTH} {_DAY}{_OF_YEAR}": _week_of,
    rf"week (?:of|ending|starting) {_DAY} {_MONTH}{_OF_YEAR}": _week_of,
    r"year(?= (?:ending|ended|to) (?!date))": lambda _, today: rolling(today, "year"),
    _ISO: _iso,
    rf"quarter (?:that )?(?:ended|ending|to)(?: in| on)? {_MONTH}(?: {_DAY})?{_OF_YEAR}": _quarter_to,
    rf"{_MONTH}{_OF_YEAR} quarter": _quarter_to,
    rf"(?P<holiday>(?:christmas|new year'?s)(?: eve| day)?|halloween|valentine'?s day){_OF_YEAR}": _holiday,
    r"(?P<one>\d\d?)/(?P<other>\d\d?)/(?P<year>\d\d)": _slashed,
    rf"{_MONTH} {_DAY} ?(?:to|through|-|\u2013) ?(?P<until>\d\d?)(?:st|nd|rd|th)?(?=[,.?]|$| (?:19|20)\d\d)"
    + _OF_YEAR: _days_of_a_month,
    rf"(?P<one>\d\d?)[-/.](?P<other>\d\d?)[-/.]{_YEAR}": _slashed,
    rf"{_MONTH} (?:the )?{_DAY}{_OF_YEAR}": _named_month,
    rf"{_DAY} (?:of )?{_MONTH}{_OF_YEAR}": _named_month,
    rf"(?!may (?:i|be|have|not)\b)(?P<last>last )?{_MONTH}{_OF_YEAR}": _named_month,
    rf"{_YEAR} ?(?P<part>[qh])(?P<number>[1-4])": _part_of_year,
    r"(?P<number>[1-4])(?P<part>[qh]) ?(?P<year>(?:20|')?\d\d)": _part_of_year,
    r"(?P<part>[qh])(?P<number>[1-4]) ?(?P<year>'?[12]\d)": _part_of_year,
    rf"(?P<part>[qh])(?P<number>[1-4]){_OF_YEAR}": _part_of_year,
    rf"(?P<number>[1-4])(?:st|nd|rd|th) (?:calendar )?(?P<part>quarter|half){_OF_YEAR}": _part_of_year,
    rf"(?P<ordinal>{'|'.join(_ORDINALS)})[ -](?:calendar )?(?P<part>quarter|half){_OF_YEAR}": _part_of_year,
    rf"(?:last|final) quarter of {_ANY_YEAR}": lambda words, _: _calendar(
        date(_full_year(words), 12, 1), "quarter"
    ),
    r"(?:fy|fiscal(?: year)?) ?(?P<year>(?:20)?\d\d)": lambda words, today: replace(
        _year(words, today), fiscal=True
    ),
    rf"(?<!above )(?<!below )(?:(?:calendar |full[ -])?year |cy ?)?{_ANY_YEAR}"
    r"(?!%|\.\d| (?:dollars|usd|shares))": _year,
    r"(?:(?:last|past) )?half[ -](?:a )?year": lambda _, today: rolling(today, "month", 6),
    rf"{_COUNT}{_UNIT} (?:ago|earlier|before|back)": lambda words, today: _day(
        today - _length(words["unit"]) * _count(words)
    ),
    rf"(?:the last(?! (?:quarter|session|trading))|past|trailing) {_UNIT}": _rolling,
    # A "one-day drop" and "shares a day" say how fine a figure is, and not when.
    r"(?:(?:last|past|trailing|previous|prior) )?"
    r"(?!(?:a|one|1)[ -]?(?:day|session|trading)|a year\b(?<!over a year)(?<!in a year))"
    rf"{_COUNT}{_UNIT}": _rolling,
    r"(?:(?:last|past|trailing) )?(?P<count>\d{1,3})(?P<unit>[dwmy])": _rolling,
    rf"(?P<last>last )?(?P<weekday>{'|'.join(_WEEKDAYS)})(?P<week> (?:of )?last week)?": _weekday,
    rf"(?:last|previous|prior) {_CALENDAR_UNIT}": lambda words, today: _calendar(
        today - _length(words["unit"]), words["unit"]
    ),
    rf"next {_CALENDAR_UNIT}": lambda words, today: _calendar(today + _length(words["unit"]), words["unit"]),
    rf"{_CALENDAR_UNIT}[ -]to[ -]date": _to_date,
    r"(?:this|current|the(?= \w+(?:\W*$| so far))|(?:(?<=start of )|(?<=beginning of )|(?<=turn of ))the) "
    + _CALENDAR_UNIT: _to_date,
    r"(?P<unit>[wmqy])td": _to_date,
    r"today|this (?:morning|afternoon)": lambda _, today: _day(today),
    r"yesterday|last night": lambda _, today: _day(today - DAY),
    r"tomorrow": lambda _, today: _day(today + DAY),
    r"lately|recently|of late|(?:in )?recent (?:weeks|days)": lambda _, today: rolling(today, "month"),
    r"aths?|all[ -]time(?: record)?|ever(?! since)|on record|record(?= (?:high|low|clos|peak))"
    r"|(?:full|whole|entire|available|stored) (?:price |stored )?(?:history|sample)": _all_time,
}
_PHRASES = [
    (re.compile(rf"(?<![\w$.])(?:{pattern})(?!\w)"), meaning) for pattern, meaning in _MEANINGS.items()
]
