"""Which of a company's Form 4s the stored trades do not yet account for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

import pandas as pd

from local_agents.market.calendar.exchanges import NEW_YORK


@dataclass(frozen=True)
class Filing:
    """An entry in a filer's list. `accepted` is on New York's clock for some filers, and UTC for others."""

    cik: int
    form: str
    accession: str
    filed: date
    accepted: datetime


def unread(filings: Sequence[Filing], stored: pd.DataFrame) -> list[Filing]:
    """The store alone decides, so a filing that failed, or whose trades were removed, is read again.

    A fetched trade is known from its filing's acceptance. Any other was imported, and the days that those
    span are left alone, as the same trades would be stored twice. So list the filings of every stored day.
    """
    clock = pd.DatetimeIndex([each.accepted for each in filings])
    instants = list(zip(clock.tz_localize("UTC"), NEW_YORK.to_utc(clock), strict=True))
    listed = Counter(instant for either in instants for instant in either)
    # Several insiders may file in one second, and then each of them must be there.
    insiders = stored.groupby("known_at")["insider"].nunique()
    read = {instant for instant, count in insiders.items() if count >= listed[instant]}
    imported = NEW_YORK.local_dates(stored["known_at"][~stored["known_at"].isin(list(listed))]).date
    return [
        filing
        for filing, either in zip(filings, instants, strict=True)
        if read.isdisjoint(either) and not (len(imported) and imported[0] <= filing.filed <= imported[-1])
    ]
