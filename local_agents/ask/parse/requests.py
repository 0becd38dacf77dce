"""What a part of a question can ask for."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

from local_agents.ask.metrics import Metric
from local_agents.ask.parse.periods import Period
from local_agents.ask.parse.premise import Claim

MOST_PAIRED = 5  # each pair takes a call


@dataclass(frozen=True)
class Ordering:
    """`count` is how many places are wanted, and `both_ends` that the last few are as well."""

    lowest_first: bool = False
    count: int | None = None
    both_ends: bool = False


@dataclass(frozen=True)
class Explaining:
    """`topic` is a cause that the question suggests. `dates_it`: the topic alone says when the move was."""

    topic: str = ""
    dates_it: bool = False


@dataclass(frozen=True)
class FigureRequest:
    """The metrics all come from one tool. No `periods` means that tool's usual one.

    `ranked`: every stored ticker is wanted, or else the place of the `tickers` among them.
    `compares`: the question is how the tickers stand to one another, and not what each one's figure is.
    `benchmark` is the other side of a beta or a correlation; with none, the tickers are taken in pairs.
    `exact`: only the report on that very period will do, and not the latest.
    `against_last_year`: the report of a year before is wanted too.
    `pace`: the price is set against the metric's growth. `claimed` are the tickers that the `claim` is about.
    """

    tickers: tuple[str, ...]
    periods: tuple[Period, ...]
    metrics: tuple[Metric, ...]
    ordering: Ordering = Ordering()
    ranked: bool = False
    compares: bool = False
    benchmark: str | None = None
    quarterly: bool = False
    exact: bool = False
    pace: bool = False
    against_last_year: bool = False
    invested: float | None = None
    risk_free_rate: float | None = None
    claim: Claim | None = None
    claimed: tuple[str, ...] = ()
    explaining: Explaining | None = None
    caveat: str = ""

    @property
    def in_pairs(self) -> bool:
        return self.metrics[0] is Metric.CORRELATION and not self.benchmark


@dataclass(frozen=True)
class NewsRequest:
    """`unsure`: only its form makes it a question about an event, so the models must agree that it is one."""

    tickers: tuple[str, ...]
    periods: tuple[Period, ...]
    topic: str = ""
    unsure: bool = False


@dataclass(frozen=True)
class OpenRequest:
    """Every word is understood and none says what is wanted, as in "Apple on Monday": the models choose."""

    tickers: tuple[str, ...]
    periods: tuple[Period, ...]
    about_events: bool


@dataclass(frozen=True)
class InsiderRequest:
    """With no `tickers`, it is about all that have filings. `by_person`: it asks who traded the most."""

    tickers: tuple[str, ...]
    periods: tuple[Period, ...]
    buying: bool = False
    latest: bool = False
    by_person: bool = False
    role: str | None = None


@dataclass(frozen=True)
class DeskRequest:
    """`action` is what the question says that the desk did, or with `denied` did not.

    With no `tickers`, it is about all that the desk decided on.
    """

    tickers: tuple[str, ...]
    periods: tuple[Period, ...]
    action: Literal["buy", "sell", "hold"] | None = None
    denied: bool = False
    asserted: bool = False


class Fault(Enum):
    UNKNOWN_WORDS = auto()
    COMBINATION = auto()
    NO_SUBJECT = auto()
    NO_COMPANY = auto()
    FORECAST = auto()
    OTHER_SOURCE = auto()
    PERIOD = auto()
    MEMBERSHIP = auto()
    NO_PAIR = auto()
    ASIDE = auto()


@dataclass(frozen=True)
class Unanswered:
    """`words` are those at fault. `wanted` is what it would have asked for, but for a missing company."""

    fault: Fault
    words: tuple[str, ...] = ()
    wanted: "Request | None" = None


Request = FigureRequest | NewsRequest | OpenRequest | InsiderRequest | DeskRequest


@dataclass(frozen=True)
class Part:
    """A part of a question: its own words, the same with stand-ins for its names, and what it asks for."""

    text: str
    plain: str
    request: Request | Unanswered
