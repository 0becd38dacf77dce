"""Rankings, insiders' trades and the desk's decisions as text."""

from collections import Counter
from collections.abc import Sequence

from local_agents.ask.mcp.results import (
    DeskDecision,
    DeskDecisions,
    InsiderLeader,
    InsiderTotal,
    InsiderTrade,
    InsiderTrades,
    Place,
    Ranking,
)
from local_agents.ask.parse.requests import DeskRequest, FigureRequest, InsiderRequest
from local_agents.ask.wording import counted, joined, price
from local_agents.wording import listed

_MOST_REASONS, _MOST_NAMED, _MOST_TOLD = 3, 30, 5
_DID = {
    "buy": "decided to buy {}",
    "sell": "decided to sell any {} that it held",
    "short": "decided to short {}",
    "hold": "held, with no trade in {}",
    "failed": "failed to reach a decision on {}",
}
_OUTCOMES = {"veto": ": its review vetoed the trade", "no_consensus": ": it reached no consensus"}
_SOURCES = {"backtest": ", in a backtest,"}


def ranking_text(ranking: Ranking, request: FigureRequest) -> str:
    label = ranking.metric.label + (f" to {ranking.benchmark}" if ranking.benchmark else "")
    if not ranking.places:
        return joined([f"No stored ticker has a {label} for that period.", _left_out(ranking)])
    first, last = Counter(each.dates for each in ranking.places).most_common(1)[0][0]
    when = f"as of {last}" if first == last else f"from {first} to {last}"
    among = f"of the {counted(ranking.ranked, 'ticker')} ranked"
    count, ends = request.ordering.count, ("lowest", "highest")[:: 1 if ranking.lowest_first else -1]

    def listing(places: Sequence[Place], end: str) -> str:
        lines = (
            f"\n- {each.ticker}: {each.text}" + f" (to {each.dates[1]})" * (each.dates[1] != last)
            for each in places[:count]
        )
        lead = f"{places[0].ticker} has the {end} {label} {among}, {when}: {places[0].text}."
        return lead + ("".join(lines) if places[1:count] else "") + "\n"

    own = [each for each in ranking.places if request.ranked and each.ticker in request.tickers]
    texts = [
        *(
            f"{each.ticker} is number {each.place} {among} by {label}, from the {ends[0]}: {each.text}."
            for each in own
        ),
        listing(ranking.places, ends[0]),
        listing(ranking.places[::-1], ends[1]) if request.ordering.both_ends else "",
    ]
    absent = [each.reason for each in ranking.left_out if each.ticker in request.tickers]
    return joined([*absent, *texts, ranking.note, _left_out(ranking)])


def _left_out(ranking: Ranking) -> str:
    tickers = [each.ticker for each in ranking.left_out]
    if not tickers:
        return ""
    names = listed([*tickers[:_MOST_NAMED], *["others, which --json lists"] * (len(tickers) > _MOST_NAMED)])
    reasons = [each.reason for each in ranking.left_out]
    why = joined(reasons) if len(reasons) <= _MOST_REASONS else f"For one: {reasons[0]}"
    return f"Left out for lack of data: {names}. {why}"


def insiders_text(row: InsiderTrades, request: InsiderRequest) -> str:
    sides = [("sold", row.sales), ("bought", row.purchases)][:: -1 if request.buying else 1]
    who = f"{row.ticker}'s insiders" + (f" with {row.role.upper()} in their title" if row.role else "")
    totals = " and ".join(_total(verb, total, row.currency) for verb, total in sides)
    summary = f"{who} {totals}, on the market, in the filings of {row.start} to {row.end}."
    latest = [f"The latest: {_trade(each)}." for each in row.latest if each.side == sides[0][0]]
    largest = [f"\n- {_trade(each)}" for verb, _ in sides for each in row.largest if each.side == verb]
    leaders = [
        f"\n- {_who(each)} {_total(each.side, each.total, row.currency, by_whom=False)}"
        for each in row.leaders
        if each.side == sides[0][0] and request.by_person
    ]
    others = f"Grants, option exercises, gifts and the like are not counted ({row.other_filings:,} filed)."
    return joined(
        [
            *latest * request.latest,
            f"Who {sides[0][0]} the most {row.ticker}:{''.join(leaders)}\n" * bool(leaders),
            summary,
            f"The largest:{''.join(largest)}\n" * bool(largest and not leaders),
            others * bool(row.other_filings),
            row.note,
        ]
    )


def _total(verb: str, total: InsiderTotal, currency: str, *, by_whom: bool = True) -> str:
    if not total.trades:
        return f"{verb} nothing"
    by = counted(total.trades, "trade") + f" by {counted(total.insiders, 'insider')}" * by_whom
    return f"{verb} {total.shares.text} shares for {total.value.text} {currency} ({by})"


def _who(filer: InsiderTrade | InsiderLeader) -> str:
    return (filer.insider or "An insider") + f" ({filer.title})" * bool(filer.title)


def _trade(trade: InsiderTrade) -> str:
    terms = (f" at {price(trade.price)}" if trade.price else "") + f" on {trade.traded}" * bool(trade.traded)
    return f"{_who(trade)} {trade.side} {trade.shares.text} shares{terms}, filed {trade.filed}"


def desk_text(result: DeskDecisions, request: DeskRequest) -> tuple[str, bool | None]:
    """With whether the desk did what the question takes for granted, if it names a ticker."""
    if request.tickers:
        return _on_one_ticker(result, request)
    own = [
        each for each in result.decisions if request.action is None or _is(each, request) != request.denied
    ]
    latest = [each for each in own if each.date == own[0].date or request.periods]
    shown = [
        each for each in latest if each is next(other for other in latest if other.ticker == each.ticker)
    ]
    if not shown:
        return f"The desk did not {request.action} anything in {_scope(request)}.", None
    more = (
        f"The others are {listed([each.ticker for each in shown[_MOST_TOLD:]])}."
        if shown[_MOST_TOLD:]
        else ""
    )
    return "\n".join(filter(None, [*map(_decision, shown[:_MOST_TOLD]), more])), None


def _on_one_ticker(result: DeskDecisions, request: DeskRequest) -> tuple[str, bool | None]:
    told = newest = result.decisions[0]
    holds: bool | None
    ticker, counts, correction, holds = newest.ticker, result.counts[newest.ticker], "", None
    if request.action and request.denied:
        holds = not _is(newest, request)
        correction = f"The desk did {request.action} {ticker}."
    elif request.action:
        told = next((each for each in result.decisions if _is(each, request)), newest)
        holds = _is(told, request)
        correction = f"The desk did not {request.action} {ticker} in {_scope(request)}."
    if request.action == "hold" and not request.denied and not holds and newest.action == "buy":
        correction, holds = "Its latest decision was a buy, and not a hold.", None  # it may mean "own"
    later = f"Later, on {newest.date}, it {_DID[newest.action].format(ticker)}." * (told is not newest)
    tally = listed([f"{count} {action}" for action, count in counts.items()])
    tally = f"In all, {_scope(request)} on it are {tally}." * (sum(counts.values()) > 1)
    return joined(
        [correction * (not holds), _decision(told), later, tally]
    ), holds if request.asserted else None


def _is(decision: DeskDecision, request: DeskRequest) -> bool:
    return request.action == ("sell" if decision.action == "short" else decision.action)


def _scope(request: DeskRequest) -> str:
    return "that period's stored decisions" if request.periods else "its stored decisions"


def _decision(decision: DeskDecision) -> str:
    did = _DID[decision.action].format(decision.ticker) + _OUTCOMES.get(decision.outcome, "") * (
        decision.action == "hold"
    )
    terms = [
        f"{decision.size_percent:g}% of its allowance" if decision.size_percent else "",
        f"a stop at {price(decision.stop)}" if decision.stop else "",
        f"a target of {price(decision.target)}" if decision.target else "",
    ]
    ordered = f", with {listed([*filter(None, terms)])}" if any(terms) else ""
    idle = decision.shares_to_trade == 0 and decision.action in ("buy", "sell", "short")
    return joined(
        [
            f"On {decision.date}{_SOURCES.get(decision.source, '')} the desk {did}{ordered}.",
            "For the portfolio that it was given, that meant no trade." * idle,
            decision.reason or "The journal keeps no reasons, and the decision's record is not stored.",
            decision.sizing_note,
        ]
    )
