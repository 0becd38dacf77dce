"""What a user may say about a file that it does not say itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from local_agents.market.calendar.intervals import Interval

Stamps = Literal["start", "end"]


@dataclass(frozen=True)
class ReadOptions:
    """`columns` gives a field its column, by name or number. `zone` is for times that name none.

    `stamps` says what an intraday bar's time marks, which is otherwise found from the file.

    The files of a folder differ, so with `in_folder` a mapped column may be absent, and the ticker that a
    file is named after gives way when its rows name several.
    """

    date_format: str | None = None
    zone: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    interval: Interval | None = None
    encoding: str | None = None
    currency: str | None = None
    in_folder: bool = False
    stamps: Stamps | None = None


NO_OPTIONS = ReadOptions()
