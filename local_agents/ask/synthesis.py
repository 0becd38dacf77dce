"""Joins a figure and the news: when the move was made, and whether those days' headlines agree with it."""

from statistics import fmean

from local_agents.ask.mcp.results import (
    DayMove,
    Figures,
    FinancialGrowth,
    Headline,
    NewsSearch,
    PeriodStatistics,
)
from local_agents.ask.news import Tones
from local_agents.ask.parse.periods import DAY, Period
from local_agents.ask.parse.premise import Claim
from local_agents.ask.wording import cited, joined
from local_agents.evidence.texts.mood import mood
from local_agents.evidence.texts.quotes import ABOUT_THE_BUSINESS

_LEAN = 0.08  # how far from even a tone must be to count as good or bad
_LEAST_SHARE_OF_A_STEP = 1 / 3
_MOST_CITED = 3
_CAUTION = "Timing alone does not prove a cause."


def key_days(row: Figures) -> Period | None:
    """The days whose headlines could bear on the figure: a big step, or the filing. None for a drift."""
    if isinstance(row, PeriodStatistics) and not _is_gradual(row):
        return Period(_biggest_step(row).previous, _biggest_step(row).date)
    if isinstance(row, FinancialGrowth):  # results are usually announced a day or a few before they are filed
        return Period(row.filed - 3 * DAY, min(row.filed + DAY, row.as_of))
    return None


def explain(row: Figures, found: NewsSearch, tones: Tones, change: float, refuted: Claim | None) -> str:
    """What follows the sentence that gives the figure. `change` is its move, or 0 if it has none."""
    step, move, when = "", "", _scope(found)
    near = not found.topic and key_days(row) == Period(found.start, found.end)
    if isinstance(row, PeriodStatistics):
        step, move = _steps(row, refuted) if change else "", _verb(change)
        when = "around that day" if near and step else when
    elif isinstance(row, FinancialGrowth):
        move = "growth" if change > 0 else "decline"
        when = f"around the filing of {row.filed}" if near else when
    if not found.headlines:
        return joined([step, none_found(found), "So the stored news cannot say why."])
    if not change:
        return f"The stored data cannot say why. The {_digest(found, tones)}"
    return joined([step, *_bearing(found, tones, when, move, up=change > 0)])


def _bearing(found: NewsSearch, tones: Tones, when: str, move: str, *, up: bool) -> list[str]:
    """Whether the headlines fit the move. What one alone says is not put down to them all."""
    telling = [each for each in found.headlines if _is_telling(each, tones[each])]
    agree = [each for each in telling if (tones[each] > 0.5) == up]
    differ = [each for each in telling if each not in agree]
    with_move, against = ("good", "bad") if up else ("bad", "good")
    headlines, one = f"The headlines {when}", f"One headline {when}"
    if not telling:
        examples = cited(found.headlines[:2])
        return [f"{headlines}, such as {examples}, lean neither way.", f"They do not explain the {move}."]
    if len(agree) > 2 * len(differ):
        subject = f"{headlines} read" if agree[1:] else f"{one} reads"
        return [
            f"{subject} as {with_move} news, which fits the {move}: {cited(agree[:_MOST_CITED])}.",
            _CAUTION,
        ]
    if len(differ) <= 2 * len(agree):
        both = f"the {move} fits {cited(agree[:2])}, but runs against {cited(differ[:1])}"
        return [f"{headlines} are mixed: {both}.", _CAUTION]
    if not differ[1:]:
        return [f"{one} reads as {against} news, and so does not explain the {move}: {cited(differ)}."]
    examples = f"{cited(differ[:2])} read as {against} news"
    return [f"{headlines} disagree with the {move}, and so do not explain it: {examples}."]


def report_news(found: NewsSearch, tones: Tones) -> str:
    return joined([found.note, f"The {_digest(found, tones)}"]) if found.headlines else none_found(found)


def none_found(found: NewsSearch) -> str:
    return joined([f"There is no stored headline on {found.ticker} {_scope(found)}.", found.note])


def _is_telling(headline: Headline, tone: float) -> bool:
    """Small models find a tone in any how-to or review, so off the business its words must bear them out.

    On the business it is enough that its words do not say the opposite.
    """
    backing = mood(headline.text) * (tone - 0.5)
    borne_out = backing > 0 or (backing == 0 and ABOUT_THE_BUSINESS.search(headline.text))
    return bool(borne_out) and abs(tone - 0.5) >= _LEAN


def _is_gradual(row: PeriodStatistics) -> bool:
    return abs(_biggest_step(row).change_percent) < _LEAST_SHARE_OF_A_STEP * abs(row.change_percent)


def _biggest_step(row: PeriodStatistics) -> DayMove:
    return row.best_day if row.change_percent > 0 else row.worst_day


def _verb(change: float) -> str:
    return "rise" if change > 0 else "fall"


def _steps(row: PeriodStatistics, refuted: Claim | None) -> str:
    """The biggest day of the move, after any day that a mistaken question may have had in mind."""
    if row.best_day == row.worst_day or not row.change_percent:
        return ""
    day, other = (row.best_day, row.worst_day)[:: 1 if row.change_percent > 0 else -1]
    step = f"biggest daily {_verb(day.change_percent)}, {abs(day.change_percent):,.2f}%, came on {day.date}."
    mistaken = refuted and refuted.up != (row.change_percent > 0)
    if _is_gradual(row):
        return f"The {_verb(row.change_percent)} was gradual: its {step}"
    if mistaken and other.change_percent * row.change_percent < 0:
        size = f"{abs(other.change_percent):,.2f}%"
        return f"It did {_verb(other.change_percent)} {size} on {other.date}, but its {step}"
    return f"Its {step}"


def _scope(found: NewsSearch) -> str:
    days = f"of {found.start}" if found.start == found.end else f"from {found.start} to {found.end}"
    match = "that match" if found.headlines else "matching"
    return f'{days} {match} "{found.topic}"' if found.topic else days


def _digest(found: NewsSearch, tones: Tones) -> str:
    lean = fmean((tone - 0.5) * _is_telling(each, tone) for each, tone in tones.items())
    tenor = "mixed or neutral" if abs(lean) < _LEAN else f"mostly {'good' if lean > 0 else 'bad'} news"
    newest_first = sorted(found.headlines, key=lambda each: each.date, reverse=True)
    lines = "".join(f"\n- {cited([each])}" for each in newest_first)
    return f"leading headlines on {found.ticker} {_scope(found)} read as {tenor}:{lines}\n"
