"""News that must be read together: each week one episode about a company, among filler.

In half of the episodes the loudest headlines point the wrong way, so their tone alone predicts nothing.
"""

from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np
import pandas as pd

from local_agents.config import Frozen, read_toml

WORDINGS = Path(__file__).with_name("wordings")
MEASURED_FROM = pd.Timestamp("2023-01-01")  # earlier weeks have the wording that prompts are developed on

_Item = TypeVar("_Item")
_FILLER, _ELSEWHERE, _SMALL = 4, 2, 3  # stories a week
_EARLY_FORECAST_SHARE = 0.5
_EARLY_FORECAST_DAYS = 10  # before its week begins, and so outside the analysts' usual window


class Tangle(StrEnum):
    DENIAL = "denial"
    REVERSAL = "reversal"
    RIVAL = "rival"
    FORECAST = "forecast"
    BIG_ITEM = "big_item"


class _Sounding(Frozen):
    """`sign` is how its loudest headlines sound."""

    sign: Literal[1, -1]


class _Sequel(_Sounding):
    told: tuple[str, str]
    overturned: str
    upheld: str


class _Contest(_Sounding):
    rival: tuple[str, str]
    own: tuple[str, str]


class _Result(_Sounding):
    more_is_better: bool
    forecast: str
    result: str


class _Items(Frozen):
    good: tuple[str, ...]
    bad: tuple[str, ...]

    def of(self, sign: int) -> tuple[str, ...]:
        return self.good if sign > 0 else self.bad


class _Wording(Frozen):
    rivals: tuple[str, ...]
    strangers: tuple[str, ...]
    filler: tuple[str, ...]
    elsewhere: tuple[str, ...]
    small: _Items
    big: _Items
    denials: tuple[_Sequel, ...]
    reversals: tuple[_Sequel, ...]
    contests: tuple[_Contest, ...]
    results: tuple[_Result, ...]


@dataclass(frozen=True)
class Episode:
    """All its headlines are out by `close`. `sign` is what they mean, and `sounds` how they sound."""

    close: pd.Timestamp
    kind: Tangle
    sign: int
    sounds: int


def draw_episodes(
    closes: pd.Series, company: str, random: np.random.Generator
) -> tuple[list[Episode], pd.DataFrame]:
    """The episodes and their news. Every twenty weeks hold each kind, meaning and sound once."""
    weeks = [week for _, week in closes.groupby(pd.DatetimeIndex(closes.index).to_period("W"))]
    designs = [(kind, sign, sounds) for kind in Tangle for sign in (1, -1) for sounds in (1, -1)]
    order = np.concatenate([random.permutation(len(designs)) for _ in weeks[:: len(designs)]])
    episodes, rows = [], list[tuple[pd.Timestamp, str]]()
    for week, design in zip(weeks, order, strict=False):
        wording = _wording("measurement" if week.index[0] >= MEASURED_FROM else "development")
        episodes.append(episode := Episode(week.iloc[-1], *designs[design]))
        told = _tell(episode, wording, random)
        times = _times(week, len(told), random)
        if episode.kind is Tangle.FORECAST and random.random() < _EARLY_FORECAST_SHARE:
            times[0] = week.iloc[0] - pd.Timedelta(days=_EARLY_FORECAST_DAYS)
        filler = _some(wording.filler, _FILLER, random) + _some(wording.elsewhere, _ELSEWHERE, random)
        times += [_times(week, 1, random)[0] for _ in filler]
        (rival,), (stranger,) = _some(wording.rivals, 1, random), _some(wording.strangers, 1, random)
        texts = (text.format(company=company, rival=rival, stranger=stranger) for text in told + filler)
        rows += zip(times, texts, strict=True)
    news = pd.DataFrame(rows, columns=["known_at", "text"])
    return episodes, news.sort_values(["known_at", "text"], ignore_index=True)


def _tell(episode: Episode, wording: _Wording, random: np.random.Generator) -> list[str]:
    """In order of time."""
    straight = episode.sign == episode.sounds

    def pick(choices: tuple[_Item, ...]) -> _Item:
        return _some(choices, 1, random)[0]

    match episode.kind:
        case Tangle.DENIAL | Tangle.REVERSAL:
            sequels = wording.denials if episode.kind is Tangle.DENIAL else wording.reversals
            sequel = pick(tuple(each for each in sequels if each.sign == episode.sounds))
            return [*sequel.told, sequel.upheld if straight else sequel.overturned]
        case Tangle.RIVAL:
            contest = pick(tuple(each for each in wording.contests if each.sign == episode.sounds))
            return [*(contest.own if straight else contest.rival)]
        case Tangle.FORECAST:
            told = pick(tuple(each for each in wording.results if each.sign == episode.sounds))
            expected = int(random.integers(200, 700))
            surprise = episode.sign * (1 if told.more_is_better else -1) * random.uniform(0.15, 0.35)
            figures = ((told.forecast, expected), (told.result, round(expected * (1 + surprise))))
            return [text.replace("{figure}", str(figure)) for text, figure in figures]
        case Tangle.BIG_ITEM:
            items = _some(wording.small.of(episode.sounds), _SMALL, random)
            items.insert(int(random.integers(_SMALL + 1)), pick(wording.big.of(episode.sign)))
            return items


def _times(week: pd.Series, count: int, random: np.random.Generator) -> list[pd.Timestamp]:
    """In order, each within ten hours before one of the week's closes."""
    closes, minutes = random.integers(len(week), size=count), 1 + random.choice(600, count, replace=False)
    pairs = zip(closes.tolist(), minutes.tolist(), strict=True)
    return sorted(week.iloc[close] - pd.Timedelta(minutes=before) for close, before in pairs)


def _some(choices: tuple[_Item, ...], count: int, random: np.random.Generator) -> list[_Item]:
    return [choices[at] for at in random.choice(len(choices), count, replace=False)]


@cache
def _wording(name: str) -> _Wording:
    return _Wording.model_validate(read_toml(WORDINGS / f"{name}.toml"))
