"""Quarters and twelve-month totals from the overlapping periods that companies report a flow for."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta

import pandas as pd

YEAR = timedelta(days=365)

_DAY = timedelta(days=1)
# Fiscal years of 52 or 53 weeks end up to a week from their calendar date.
_SLACK = timedelta(days=10)
# Some retailers split their year into 12, 12, 12 and 16 or 17 weeks.
_QUARTER_DAYS = range(75, 126)


@dataclass(frozen=True)
class Figure:
    """A flow from `start` to `end`, both included, or a balance at `end` (then `start` is `end`)."""

    start: date
    end: date
    value: float
    known_at: pd.Timestamp

    @property
    def is_quarter(self) -> bool:
        return (self.end - self.start).days in _QUARTER_DAYS

    @property
    def is_year(self) -> bool:
        return near(self.start + YEAR, self.end)


def near(one: date, other: date) -> bool:
    return abs(one - other) <= _SLACK


def quarters_of(reported: Iterable[Figure]) -> list[Figure]:
    """Oldest first. One that was not reported is a longer period less everything before that quarter.

    So it absorbs any restatement that reached the year and not the year's earlier quarters.
    """
    figures = sorted(reported, key=lambda figure: (figure.end, figure.end - figure.start))
    quarters = [figure for figure in figures if figure.is_quarter]
    for whole in figures:
        if any(near(quarter.end, whole.end) for quarter in quarters):
            continue
        to_date = ([figure] for figure in figures if near(figure.start, whole.start))
        for parts in (*to_date, _following(quarters, whole.start, whole.end)):
            if parts and (rest := _combine(parts[-1].end + _DAY, whole.end, [whole], parts)).is_quarter:
                quarters.append(rest)
                break
    return sorted(quarters, key=lambda quarter: quarter.end)


def year_to(end: date, reported: list[Figure], quarters: list[Figure]) -> Figure | None:
    """The twelve months that end at about `end`, or None if part of them is missing."""
    ending = [figure for figure in reported if near(figure.end, end)]
    if year := next((figure for figure in ending if figure.is_year), None):
        return year
    # The last year, plus this year so far, less the same stretch a year ago. That stretch comes restated
    # in the newest report, which the single quarters do not.
    for year in (figure for figure in reported if figure.is_year):
        for so_far in (figure for figure in ending if near(figure.start, year.end)):
            for before in reported:
                if near(before.start, year.start) and near(before.end + YEAR, so_far.end):
                    return _combine(before.end + _DAY, so_far.end, [year, so_far], [before])
    for pieces in (quarters, reported):  # Outside America, many companies report half years.
        parts = _following(pieces, end - YEAR, end + 2 * _SLACK)
        if parts and near(parts[-1].end, end):
            return _combine(parts[0].start, parts[-1].end, parts, [])
    return None


def _following(figures: list[Figure], start: date, before: date) -> list[Figure]:
    """Periods that follow one another from `start` with no gap, as far as they end before `before`."""
    chain = []
    for figure in sorted(figures, key=lambda figure: figure.end):
        if near(figure.start, start) and figure.end < before:
            chain.append(figure)
            start = figure.end + _DAY
    return chain


def _combine(start: date, end: date, added: list[Figure], taken: list[Figure]) -> Figure:
    value = sum(part.value for part in added) - sum(part.value for part in taken)
    return Figure(start, end, value, max(part.known_at for part in added + taken))
