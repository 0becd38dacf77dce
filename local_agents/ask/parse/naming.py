"""Which metrics a clause names, in one word or in several: "average close", "biggest one-day drop"."""

import re
from collections.abc import Sequence

from local_agents.ask.metrics import Metric, Tool
from local_agents.ask.parse.clause import MOVES, UPWARD, Clause, metrics_of
from local_agents.ask.parse.requests import Fault
from local_agents.ask.parse.terms import Cue, Meaning, Term

OF_RETURNS = {
    Metric.VOLATILITY,
    Metric.SHARPE,
    Metric.BETA,
    Metric.CORRELATION,
    Metric.DRAWDOWN,
    Metric.ANNUAL_RETURN,
}
OF_CLOSES = {Metric.HIGH: Metric.HIGHEST_CLOSE, Metric.LOW: Metric.LOWEST_CLOSE}
YEAR_DAYS = range(350, 381)


def without_adjectives(clause: Clause, named: list[Term]) -> list[Term]:
    """In "Is its beta high?" and "How low is its P/E?" no high or low of the price is meant."""
    adjectives = [each for each in named if re.fullmatch("(?:how )?(?:high|low)", each.words)]
    others = [
        each for each in named if each not in adjectives and each.meaning not in (Cue.PRICE, Metric.CLOSE)
    ]
    if (
        len(adjectives) != 1
        or not others
        or not clause.says(
            r"how (?:high|low) (?:is|was|are)|(?<![#@] )(?<!its )(?<!the )(?<!an )(?:high|low)$"
            r"|been (?:high|low)"
        )
    ):
        return named
    return others


def named_metrics(clause: Clause, named: Sequence[Term], several: bool) -> tuple[Metric, ...]:
    """One figure, or a few of a kind. Words such as "price" give way to one that says more."""
    meanings: list[Meaning] = list(dict.fromkeys(each.meaning for each in named))
    vague: list[Meaning] = [Cue.PRICE, Cue.VALUATION]
    vague += [Metric.RETURN] * bool(OF_RETURNS.intersection(meanings))
    vague += [Metric.CLOSE] * bool(
        {Metric.BELOW_HIGH, Metric.ABOVE_LOW, Metric.RETURN, Metric.CORRELATION}.intersection(meanings)
    )
    if clause.says(
        r"(?:as of|at|through|on|using) (?:the )?(?:latest |last |most recent |# )?close"
    ) and not clause.says("worth"):
        vague += [Metric.CLOSE] * OF_CLOSES.keys().isdisjoint(meanings)  # it says when, and not what
    vague += [Metric.RETURN] * clause.says(r"how much (?:in )?\w+ did @ do")
    vague += [each.meaning for each in named if each.words == "worth" and Metric.CLOSE in meanings]
    for each in vague:
        others = [
            metrics_of(term)[0].tool
            for term in named
            if term.meaning is not each and term.meaning in meanings
        ]
        fits = Tool.FINANCIAL_GROWTH not in others if each is Cue.PRICE else True
        fits = fits and (each is not Cue.VALUATION or set(others) == {Tool.VALUATION_RATIOS})
        if each in meanings and others and fits:
            meanings.remove(each)
    metrics = tuple(dict.fromkeys(m for each in named if each.meaning in meanings for m in metrics_of(each)))
    if Metric.CLOSE in metrics and (
        extremes := tuple(OF_CLOSES[each] for each in metrics if each in OF_CLOSES)
    ):
        return extremes
    if len(meanings) > 1 and set(metrics) != {Metric.HIGH, Metric.LOW}:
        raise clause.refuse(Fault.COMBINATION, named)
    return _qualified(clause, metrics, named, several)


def _qualified(
    clause: Clause, metrics: tuple[Metric, ...], named: Sequence[Term], several: bool
) -> tuple[Metric, ...]:
    """The figures that are put together from several words: "biggest one-day drop", "average close"."""
    superlatives = clause.find(Cue.MOST, Cue.LEAST, Cue.BEST, Cue.WORST)
    of_price = metrics in ((), (Metric.CLOSE,))
    moves = clause.find(*MOVES)
    a_day = clause.find(Cue.DAY) or [each for each in clause.find(Cue.WHEN) if each.words != "when"]
    if (
        (of_price or metrics == (Metric.RETURN,))
        and superlatives
        and a_day
        and (moves or not of_price or not metrics)
    ):
        clause.take(Cue.DAY)
        return _extreme_days(clause, superlatives)
    if (
        of_price
        and superlatives
        and not several
        and clause.find(Cue.DOWN)
        and clause.says(r"(?:biggest|largest|worst|deepest) \w+")
    ):
        clause.take(Cue.MOST, Cue.WORST, Cue.DOWN)
        return Metric.WORST_DAY, Metric.DRAWDOWN
    extremes = [
        each for each in clause.find(Cue.MOST, Cue.LEAST) if re.match("highest|lowest|max|min", each.words)
    ]
    if (
        of_price
        and extremes
        and not moves
        and not (several and (not clause.tickers or clause.find(Cue.WHICH, Cue.WHO)))
    ):
        ends = (Metric.HIGH if each.meaning is Cue.MOST else Metric.LOW for each in clause.drop(extremes))
        closes = any(each.meaning is Metric.CLOSE for each in named)
        return tuple(dict.fromkeys(OF_CLOSES[each] if closes else each for each in ends))
    if metrics in ((Metric.CLOSE,), (Metric.VOLUME,)) and clause.take(Cue.AVERAGE):
        return (Metric.AVERAGE_CLOSE if metrics[0] is Metric.CLOSE else Metric.AVERAGE_VOLUME,)
    if metrics == (Metric.RETURN,) and clause.find(Cue.ANNUAL):
        years = any(each.days > YEAR_DAYS.stop for each in clause.periods)
        if clause.says("returns") and years and not clause.says(r"annuali[sz]ed"):  # one for each year
            raise clause.refuse(Fault.COMBINATION, clause.find(Cue.ANNUAL))
        annualised = years or clause.says(r"annuali[sz]ed")
        clause.take(Cue.ANNUAL, *[Cue.AVERAGE] * annualised)
        return (Metric.ANNUAL_RETURN if annualised else Metric.RETURN,)
    if metrics == (Metric.MARKET_VALUE,) and clause.find(Cue.HOLDING):
        return (Metric.RETURN,)
    if metrics == (Metric.MARKET_VALUE,) and clause.find(Cue.PER_SHARE) and clause.says("worth"):
        return (Metric.CLOSE,)
    if metrics == (Metric.NET_INCOME,) and clause.take(Cue.PER_SHARE):
        return (Metric.EPS,)
    if (
        metrics == (Metric.NET_INCOME,)
        and clause.says("ma[kd]\\w+ money|how much money|how much (?:did|does|has) @ ma[kd]e")
        and not several
    ):
        return (
            (Metric.RETURN,) if clause.find(Cue.STOCK, Cue.HOLDING) else (Metric.NET_INCOME, Metric.REVENUE)
        )
    if not metrics and clause.find(Cue.GROWTH) and not clause.find(Cue.STOCK, Cue.HOLDING):
        return (Metric.REVENUE,)
    if (
        not metrics
        and several
        and clause.says("bigger|larger|smaller|biggest|largest|smallest")
        and not (moves or clause.find(Cue.BEST, Cue.WORST))
    ):
        return (Metric.MARKET_VALUE,)
    if of_price and (moves or clause.find(Cue.HOLDING) or (not metrics and _is_about_returns(clause))):
        return (Metric.RETURN,)
    if not metrics:
        raise clause.refuse(Fault.NO_SUBJECT, [])
    return metrics


def _is_about_returns(clause: Clause) -> bool:
    """With no figure named. "Is Apple better than Amazon?" is not: it asks for a judgement."""
    if clause.find(Cue.BETTER, Cue.WORSE, Cue.MORE, Cue.LESS, Cue.MOST, Cue.LEAST) and not clause.find(
        Cue.BEST, Cue.WORST
    ):
        return bool(clause.periods and clause.find(Cue.BETTER, Cue.WORSE))
    if clause.says(r"(?:is|are) the (?:best|worst)(?: stocks?| company)?") and not clause.periods:
        return False
    return not clause.says("difference|differs?") or bool(clause.periods)


def _extreme_days(clause: Clause, superlatives: Sequence[Term]) -> tuple[Metric, ...]:
    ups = {each.meaning is Cue.UP for each in clause.find(Cue.UP, Cue.DOWN)}
    ups = ups or {each.meaning in UPWARD for each in superlatives if each.meaning in (Cue.BEST, Cue.WORST)}
    if clause.find(Cue.LEAST) or not (ups or clause.find(Cue.CHANGE)):
        raise clause.refuse(Fault.COMBINATION, superlatives)
    clause.take(*MOVES, Cue.MOST, Cue.BEST, Cue.WORST)
    return tuple(
        each for each, up in ((Metric.BEST_DAY, True), (Metric.WORST_DAY, False)) if up in ups or not ups
    )
