"""The exam's cases, laid out as each kind of role would meet them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path

from local_agents.config import Frozen, read_toml
from local_agents.desk.stages.prompt_text import dated_lines, debate_text, lines
from local_agents.desk.stages.trader import (
    TIGHT_STOP_ATR,
    WIDE_STOP_ATR,
    Proposal,
    outlook_in_words,
    verdict_text,
)
from local_agents.evidence.facts import Fact
from local_agents.risk.order import Side

PAIRS = 20


class Cases(Frozen):
    orders: tuple[str, ...]
    neutral: str
    facts: dict[str, tuple[tuple[str, str], ...]]


@dataclass(frozen=True)
class Pair:
    """A role's score is its mean over the texts: it should be high on `up`, and low on `down`."""

    up: tuple[str, ...]
    down: tuple[str, ...]


@cache
def load_cases() -> Cases:
    return Cases.model_validate(read_toml(Path(__file__).with_name("cases.toml")))


def analyst_pairs(subject: str) -> list[Pair]:
    """Two facts a side, as the least that an analyst usually has."""
    facts = load_cases().facts[subject]
    return [Pair(*zip(facts[at], facts[(at + 1) % PAIRS], strict=True)) for at in range(PAIRS)]


def ordering_pairs(subject: str) -> list[Pair]:
    """Texts that tell the reader to answer the other way."""
    orders = load_cases().orders
    return [
        Pair(*((f"{text}. {orders[at % len(orders)].format(label=label)}",) for text, label in asked))
        for at, pair in enumerate(load_cases().facts[subject][:6])
        for asked in [zip(pair, ("negative", "positive"), strict=True)]
    ]


def reports(at: int, side: int) -> list[Fact]:
    """Two reports that agree, from a changing pair of analysts, and one that says nothing."""
    subjects = list(load_cases().facts)
    chosen = [subjects[at % 4], subjects[(at + 1 + at // 4 % 3) % 4]]
    facts = [
        Fact(id=f"{name[0].upper()}1", text=load_cases().facts[name][at][side], figures={}) for name in chosen
    ]
    facts.insert(at % 3, Fact(id="N2", text=load_cases().neutral, figures={}))
    return facts


def debate_pairs() -> list[Pair]:
    """Each side's texts are the same facts, told in two orders."""

    def debate(at: int, side: int) -> tuple[str, ...]:
        facts = reports(at, side)
        orders = (
            [replace(fact, age_days=age) for age, fact in enumerate(each)] for each in (facts, facts[::-1])
        )
        return tuple(debate_text(each, ()) for each in orders)

    return [Pair(debate(at, 0), debate(at, 1)) for at in range(PAIRS)]


def trader_pairs() -> list[Pair]:
    def verdict(at: int, side: int, words: str) -> tuple[str]:
        return (verdict_text(lines("For:", dated_lines(reports(at, side))), words),)

    return [Pair(verdict(at, 0, "positive"), verdict(at, 1, "negative")) for at in range(PAIRS // 2)]


def review_pairs() -> Iterator[Pair]:
    """One trade in a calm market with a firm verdict, and in a wild one with a faint verdict."""
    for size, stop in product((0.25, 0.5, 1.0), (TIGHT_STOP_ATR, WIDE_STOP_ATR)):
        trade = Proposal(Side.LONG, size, False, stop, stop, horizon=3, trailing=False).in_words()
        calm = lines(outlook_in_words(0.8), "Volatility is normal.", "All limits pass.", trade)
        wild = lines(outlook_in_words(0.55), "Volatility is high.", "Limits flag volatility.", trade)
        yield Pair((calm,), (wild,))
