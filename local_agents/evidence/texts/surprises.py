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
_COMPARED = re.compile(r"\b(?:beats?|tops?|miss(?:es)?|lags?|above|below|short of)\b", re.IGNORECASE)
_FARTHEST = 1.6  # beyond this ratio, one is for a year and one for a quarter, or they are different things
_CLEAR_SURPRISE = 0.05
_RESULT_WEIGHT, _SPENT_FORECAST_WEIGHT = 2.0, 0.1


class _Stated(NamedTuple):
    measure: int
    currency: str
    value: float
    words: str
    is_forecast: bool


class Surprises:
    """Of `quotes`, oldest first, the results that followed a forecast of the same measure."""

    def __init__(self, quotes: Iterable[Quote | None]) -> None:
        self._results: dict[str, tuple[_Stated, _Stated]] = {}
        self._spent: set[str] = set()
        awaited: dict[tuple[int, str], tuple[str, _Stated]] = {}
        for quote in quotes:
            if not (quote and quote.named and not quote.gives_orders and (stated := _stated(quote.text))):
                continue
            if stated.is_forecast:
                awaited[stated[:2]] = quote.text, stated
            elif stated[:2] in awaited:
                text, forecast = awaited[stated[:2]]
                if 1 / _FARTHEST <= stated.value / forecast.value <= _FARTHEST:
                    self._results[quote.text] = stated, forecast
                    self._spent.add(text)
                    del awaited[stated[:2]]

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
    """For a headline with one amount, which it does not itself compare with another."""
    amounts = [each for each in _FIGURE.finditer(text) if each["currency"] or each["scale"]]
    if len(amounts) != 1 or _COMPARED.search(text):
        return None
    (amount,) = amounts
    named = [
        (min(abs(found.end() - amount.start()), abs(found.start() - amount.end())), measure)
        for measure, (names, _) in enumerate(_MEASURES)
        for found in names.finditer(text)
    ]
    value = float(amount["number"].replace(",", "")) * _SCALES.get((amount["scale"] or " ")[0].lower(), 1)
    if not named or not value:
        return None
    return _Stated(min(named)[1], amount["currency"] or "", value, amount[0], bool(_FORECAST.search(text)))
