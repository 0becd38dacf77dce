"""Sets a result in one headline against its forecast in an earlier one. Models take the one for the other."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from local_agents.evidence.facts import Finding, strength_of
from local_agents.evidence.texts.quotes import REMEMBERED, Quote

# Each with 1 where more is better. A headline's measure is the one that it names nearest to its amount.
_MEASURES = tuple(
    (re.compile(rf"\b(?:{names})\b", re.IGNORECASE), sign)
    for names, sign in (
        ("loss(?:es)?|deficit", -1),
        ("cash burn|burn", -1),
        ("write-?downs?|write-?offs?|impairments?|charges?|provisions?", -1),
        ("cash ?flows?", 1),
        ("profits?|earnings|income|eps|ebitda?", 1),
        ("revenues?|sales|turnover", 1),
        ("orders|bookings|backlog", 1),
        ("deliveries|shipments|output|production", 1),
        ("subscribers|users|customers|members", 1),
        ("margins?", 1),
        ("dividends?|payout", 1),
        ("costs?|expenses?|spending", -1),
        ("debts?|borrowings?", -1),
    )
)
_SCALES = {"t": 1e12, "b": 1e9, "m": 1e6, "k": 1e3, "c": 1e7}
_FIGURE = re.compile(
    r"(?<![\w.,])(?P<currency>[$€£¥₹]|(?:USD|EUR|GBP|Rs\.?) ?)?(?P<number>\d{1,3}(?:,\d{3})+|\d+(?:\.\d+)?)"
    r"(?: ?(?P<scale>trillion|billion|million|crore|bl?n|ml?n|[bmk])\b)?(?![\w%]|[.,]\d| per ?cent)",
    re.IGNORECASE,
)
_FORECAST = re.compile(
    r"\b(?:expect|forecast|estimat|predict|project|anticipat|guid|pencil|tipp?|target|poll|survey)\w*"
    r"|\b(?:seen|sees?|consensus|outlook|likely|may|could|should|will|set to|to (?:report|post)|look\w* for"
    r"|analysts?|brokers?|preview|ahead of)\b",
    re.IGNORECASE,
)
# A headline that makes its own comparison, or that doubts its figure.
_UNUSABLE = re.compile(
    r"\b(?:beat\w*|top(?:s|ped|ping)|miss(?:es|ed|ing)?|lag(?:s|ged)?|exceed\w*|above|below|short of"
    r"|den(?:y|ies|ied)|rumou?r\w*|false|not)\b",
    re.IGNORECASE,
)
# What stands before an amount that is negative, or that is a change and not a level.
_NO_LEVEL = re.compile(
    r"(?:[-\u2212(]|\b(?:minus|negative|by|up|down|extra|another|add\w*|gain\w*|lose|loses|cuts?|ris\w+|rose"
    r"|fall\w*|fell|drops?|jumps?|grows?|climbs?) )$",
    re.IGNORECASE,
)
_PERIODS = {
    re.compile(rf"\b(?:{names})\b", re.IGNORECASE)
    for names in (
        *(f"q{n}|{word}.quarter" for n, word in enumerate(("first", "second", "third", "fourth"), start=1)),
        "annual|yearly|full.year",
        "half.year|(?:first|second).half|h[12]",
    )
}
# Before a measure, any other word names a part of the business, as in "phone revenue".
_WHOLE = re.compile(
    r"|company('s)?|\w*(?:s|ed|ing|ly)|[^a-z].*|an?|the|of|in|on|for|to|with|and|as|net|total|group|annual|overall"
    r"|record|strong|weak|\w+er|\w+est|q[1-4]|\w+.(?:year|half)|million|billion|report|post|expect|see|forecast"
    r"|predict|show|book|make|put|project|estimate|say|announce|reveal|take|log"
)
_FARTHEST = 1.6  # beyond this ratio, one is for a year and one for a quarter, or they are different things
_CLEAR_SURPRISE = 0.05
_RESULT_WEIGHT, _SPENT_FORECAST_WEIGHT = 2.0, 0.1


class _Stated(NamedTuple):
    measure: int
    part: str
    currency: str
    value: float
    words: str
    is_forecast: bool
    periods: frozenset[re.Pattern[str]]

    def answers(self, forecast: "_Stated") -> bool:
        same_period = self.periods == forecast.periods or not (self.periods and forecast.periods)
        return same_period and 1 / _FARTHEST <= self.value / forecast.value <= _FARTHEST


class Surprises:
    """Of `quotes`, oldest first, the results that followed a forecast of the same measure."""

    def __init__(self, quotes: Iterable[Quote | None]) -> None:
        self._results: dict[str, tuple[_Stated, _Stated]] = {}
        self._spent: set[str] = set()
        awaited: dict[tuple[int, str, str], tuple[str, _Stated]] = {}
        for quote in quotes:
            if not (quote and quote.named and not quote.gives_orders and (stated := _stated(quote.text))):
                continue
            if stated.is_forecast:
                awaited[stated[:3]] = quote.text, stated
            elif stated[:3] in awaited:
                text, forecast = awaited[stated[:3]]
                if stated.answers(forecast):
                    self._results[quote.text] = stated, forecast
                    self._spent.add(text)
                    del awaited[stated[:3]]

    def revised(self, quote: Quote, finding: Finding) -> Finding:
        if quote.text in self._spent:
            return finding._replace(strength=0.0, weight=finding.weight * _SPENT_FORECAST_WEIGHT)
        if quote.text not in self._results:
            return finding
        result, forecast = self._results[quote.text]
        surprise = (result.value / forecast.value - 1) * _MEASURES[result.measure][1]
        verdict = "better than" if surprise > 0 else "worse than" if surprise else "in line with"
        return finding._replace(
            text=f"{finding.text}. That is {verdict} the forecast of {forecast.words}.",
            figures={**finding.figures, "result": result.value, "forecast": forecast.value},
            strength=strength_of(surprise, _CLEAR_SURPRISE),
            weight=finding.weight * _RESULT_WEIGHT,
        )


@lru_cache(maxsize=REMEMBERED)
def _stated(text: str) -> _Stated | None:
    """For a headline with one plain amount. In any doubt it gives none, and a model reads the headline."""
    text = re.sub(r"(?i)\bcosts? of (?:sales|goods|revenue)", "costs", text.replace("\u2019", "'"))
    # A bare letter is a scale only after a currency: 3M is a company.
    amounts = [each for each in _FIGURE.finditer(text) if each["currency"] or len(each["scale"] or "") > 1]
    if len(amounts) != 1 or _UNUSABLE.search(text) or _NO_LEVEL.search(text[: amounts[0].start()]):
        return None
    (amount,) = amounts
    named = [
        (min(abs(found.end() - amount.start()), abs(found.start() - amount.end())), measure, found.start())
        for measure, (names, _) in enumerate(_MEASURES)
        for found in names.finditer(text)
    ]
    value = float(amount["number"].replace(",", "")) * _SCALES.get((amount["scale"] or " ")[0].lower(), 1)
    if not named or not value:
        return None
    _, measure, start = min(named)
    before = text[:start].rstrip().rpartition(" ")[2].casefold()
    return _Stated(
        measure=measure,
        part="" if _WHOLE.fullmatch(before) or not before[-1].isalpha() else before,
        currency=amount["currency"] or "",
        value=value,
        words=amount[0],
        is_forecast=bool(_FORECAST.search(text)),
        periods=frozenset(each for each in _PERIODS if each.search(text)),
    )
