"""Which later corrections to the rules account for an old run that now gives other figures."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from local_agents.backtest.result import Safeguard
from local_agents.errors import BadInputError
from local_agents.market.calendar.exchanges import NEW_YORK, exchange_of
from local_agents.market.view import Market
from local_agents.tracking.manifest import RunManifest

_OF_THE_CALENDAR = {Safeguard.SHUT_DAY, Safeguard.MISSING_SESSIONS}
_THE_DESK = (
    "the desk skims and weighs stories, and its debate brings evidence, so every decision is made anew"
)


@dataclass(frozen=True)
class Fix:
    name: str
    rule: str


@dataclass(frozen=True)
class Replayed:
    """A run's figures as they come out now, and the rules that acted on the way."""

    figures: Mapping[str, object]
    safeguards: Collection[Safeguard] = ()


def fixes_behind(
    manifest: RunManifest,
    market: Market,
    replayed: Replayed,
    differing: Sequence[str],
    relisted: Sequence[str],
) -> list[Fix]:
    """Those that came after the run, acted in it, and can reach a figure that differs.

    `relisted` names the tickers that the run took for New York's.
    """
    if differing and manifest.predates_the_desk:
        return [Fix("desk", _THE_DESK)]
    if not (manifest.predates_fixes and differing):
        return []
    fixes = [Fix(each.value, each.rule) for each in Safeguard if each in replayed.safeguards]
    # On daily bars, the exchange reaches a result only through its calendar.
    by_calendar = market.days_per_year != NEW_YORK.days_per_year or _OF_THE_CALENDAR & {*replayed.safeguards}
    if relisted and (not market.interval.daily or by_calendar):
        fixes.append(Fix("exchange", exchange_rule(relisted)))
    return fixes


def exchange_rule(relisted: Sequence[str]) -> str:
    places = (f"{each} trades by the calendar {exchange_of(each).calendar}" for each in relisted)
    return f"{' and '.join(places)}, and not in New York"


@contextmanager
def refused_since(name: str, manifest: RunManifest, rule: str) -> Iterator[None]:
    """For a check of inputs that are unchanged, so that only the check can be new."""
    try:
        yield
    except BadInputError as error:
        if not manifest.predates_fixes:
            raise
        raise BadInputError(
            f"The run {name!r} cannot be repeated: it was recorded before a fix ({rule}), so do not rely "
            f"on its figures.\n{error}\nThen run its command again for a new result."
        ) from error
