"""What a backtest traded: its round trips and its fills, each leading to the decision behind it."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from math import isclose
from statistics import fmean

from local_agents.backtest.result import Fill, FillReason, Simulation
from local_agents.backtest.round_trips import RoundTrip
from local_agents.desk.decision import Decision
from local_agents.market.view import Market
from local_agents.report.blocks import Aside, Block, Charts, Folded, Jump, Prose, Signed, Table, anchor
from local_agents.report.charts.drawing import Chart
from local_agents.report.charts.time import fills_chart
from local_agents.risk.order import Side
from local_agents.strategies.assessment import RecordedBacktest

# Past these a browser grows slow. The page says what it left out, and where that is.
MOST_FILLS, MOST_CHARTS = 3000, 12

_TRIPS_EXPLAINED = (
    "A round trip runs from the fill that opens a position to the one that closes it, with all additions "
    "between, so its prices are averages. A later order may renew it, with a new stop, target and time "
    "limit. Its profit is after costs and includes dividends. One that is still open is valued at the last "
    "close. Click a heading to sort"
)

_Causes = Sequence[str | None]


def trade_blocks(result: RecordedBacktest, decisions: Sequence[Decision]) -> Iterator[Block]:
    """`decisions` are those on the page, in order of time."""
    simulation, trips = result.run.simulation, result.round_trips
    causes = [*_causes(simulation.fills, decisions, is_ranked=result.run.is_ranked)]
    yield Prose([*_trips_summary(trips), *_trading_lines(simulation)])
    if trips:
        yield _trips_table(trips, causes)
    yield from _charts(simulation, result.market, causes)
    if fills := simulation.fills[-MOST_FILLS:]:
        summary = f"The last {len(fills):,} of {len(simulation.fills):,} fills; --json lists them all"
        headings = ("filled", "ticker", "reason", "shares", "price", "fee")
        table = Table(headings, [*map(_fill_row, fills)], sortable=True)
        yield Folded("Every fill" if len(fills) == len(simulation.fills) else summary, table)


def _trips_summary(trips: Sequence[RoundTrip]) -> Iterator[str]:
    closed = [each.profit for each in trips if each.closed]
    groups = {"won": [each for each in closed if each > 0], "lost": [each for each in closed if each <= 0]}
    parts = [f"{len(own):,} {word} ({fmean(own):+,.2f} on average)" for word, own in groups.items() if own]
    if still_open := [each.profit for each in trips if not each.closed]:
        parts.append(f"{len(still_open):,} still open ({sum(still_open):+,.2f} so far)")
    if parts:
        yield f"Round trips: {', '.join(parts)}; {sum(each.profit for each in trips):+,.2f} in all."


def _trading_lines(simulation: Simulation) -> Iterator[str]:
    if simulation.fills or simulation.cuts:
        yield f"Turnover {simulation.turnover:.2f} times equity; average exposure {simulation.exposure:.0%}."
        cuts = Counter(cut.reason for cut in simulation.cuts)
        yield f"Orders cut: {', '.join(f'{count} {reason}' for reason, count in cuts.items()) or 'none'}."
    else:
        yield "Nothing was traded."
    if round(simulation.interest, 2):
        yield f"Cash earned {simulation.interest:,.2f} of interest."


def _trips_table(trips: Sequence[RoundTrip], causes: _Causes) -> Table:
    rows = [
        [
            *(each.ticker, each.side, _linked(each.opened, causes[each.fills[0]])),
            _linked(each.closed, causes[each.fills[1]]) if each.closed else "still open",
            *(each.bars, *map(_significant, (each.shares, each.entry_price, each.exit_price))),
            *(Signed(each.profit), Signed(each.percent), (each.reason or "").replace("_", " ")),
        ]
        for each in trips[-MOST_FILLS:]
    ]
    note = _TRIPS_EXPLAINED + (", and a date to open the decision behind it." if any(causes) else ".")
    if len(rows) < len(trips):
        note += f" These are the last {len(rows):,} of {len(trips):,} round trips; --json lists them all."
    headings = ("ticker", "side", "opened", "closed", "bars", "shares", "entry", "exit", "profit", "profit %")
    return Table((*headings, "closed by"), rows, note, page_only=True, sortable=True)


def _linked(when: date, cause: str | None) -> Jump | str:
    return Jump(_moment(when), cause) if cause else _moment(when)


def _moment(when: date) -> str:
    return f"{when:%Y-%m-%d %H:%M}" if isinstance(when, datetime) else str(when)


def _significant(number: float) -> Decimal:
    """A coin may cost 0.00001."""
    return Decimal(f"{number:.2f}" if abs(number) >= 10 else f"{number:.4g}")


def _charts(simulation: Simulation, market: Market, causes: _Causes) -> Iterator[Block]:
    counts = Counter(fill.ticker for fill in simulation.fills)
    drawn = sorted(sorted(market.tickers, key=lambda ticker: (-counts[ticker], ticker))[:MOST_CHARTS])

    def draw() -> Iterator[Chart]:
        marked = [pair for pair in zip(simulation.fills, causes, strict=True) if pair[0].ticker in drawn]
        for ticker in drawn:
            closes = market.bars(ticker)["close"].reindex(simulation.weights.index).dropna()
            marks = {fill: cause for fill, cause in marked[-MOST_FILLS:] if fill.ticker == ticker}
            yield fills_chart(ticker, closes, simulation.weights[ticker], marks)

    yield Charts(draw)
    notes = ["Prices are adjusted for later splits, and a mark's price includes slippage."]
    if any(causes):
        notes.append("Click a mark to open the decision behind it.")
    if len(drawn) < len(market.tickers):
        notes.append(f"These are the {len(drawn)} most traded of {len(market.tickers):,} tickers.")
    if sum(counts[ticker] for ticker in drawn) > MOST_FILLS:
        notes.append(f"Only the last {MOST_FILLS:,} fills are marked.")
    yield Aside(" ".join(notes))


def _fill_row(fill: Fill) -> list[object]:
    shares, price = (Decimal(f"{each:.7g}") for each in (fill.shares, fill.price))
    return [_moment(fill.time or fill.date), fill.ticker, fill.reason, shares, price, fill.fee]


def _causes(fills: Sequence[Fill], decisions: Sequence[Decision], *, is_ranked: bool) -> Iterator[str | None]:
    """For each fill, the latest decision that could have ordered it or set its exit.

    A ranked book follows each name's latest lean, order or no order.
    """
    by_ticker: dict[str, list[Decision]] = defaultdict(list)
    for decision in decisions:
        by_ticker[decision.ticker].append(decision)
    held: dict[str, float] = defaultdict(float)
    for fill in fills:
        own = by_ticker[fill.ticker]
        if fill.time:  # a decision at one bar's close fills in the bar that starts at that instant
            earlier = bisect_right(own, fill.time, key=lambda each: each.as_of)
        else:
            earlier = bisect_left(own, fill.date, key=lambda each: each.date)
        empties = fill.reason is FillReason.ORDER and isclose(held[fill.ticker], -fill.shares)
        closed = {Side.of(-fill.shares)} if empties else set()
        held[fill.ticker] += fill.shares
        found = (each for each in reversed(own[:earlier]) if is_ranked or each.order or each.closes in closed)
        yield next(map(anchor, found), None)
