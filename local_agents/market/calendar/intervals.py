"""How long a bar lasts."""

import re
from typing import Any

import pandas as pd
from pydantic_core import CoreSchema, core_schema

from local_agents.errors import BadInputError

_MINUTES = {"d": 1440, "h": 60, "m": 1}
# Not a capital M alone, by which vendors mean a month.
_SPELLING = re.compile(r"([1-9][0-9]{0,3})(m|(?i:min|h|d))")


class Interval(str):
    """The shortest spelling of a length from a minute to a day. Make one with `parse`."""

    __slots__ = ()

    @classmethod
    def parse(cls, text: str) -> "Interval":
        written = _SPELLING.fullmatch(text.strip())
        minutes = int(written[1]) * _MINUTES[written[2][0].lower()] if written else 0
        if not 0 < minutes <= _MINUTES["d"]:
            raise BadInputError(
                f"{text[:40]!r} is not an interval from a minute to a day; write one like 1d, 1h or 15m"
            )
        return next(cls(f"{minutes // size}{unit}") for unit, size in _MINUTES.items() if minutes % size == 0)

    @property
    def length(self) -> pd.Timedelta:
        return pd.Timedelta(minutes=int(self[:-1]) * _MINUTES[self[-1]])

    @property
    def daily(self) -> bool:
        return self == "1d"

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> CoreSchema:
        return core_schema.no_info_after_validator_function(cls.parse, core_schema.str_schema())


DAILY = Interval.parse("1d")
