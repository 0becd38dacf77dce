"""The page of one backtest."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from math import isclose

from local_agents.backtest.result import Fill, FillReason, Simulation
from local_agents.desk.decision import Decision
from local_agents.market.view import Market
from local_agents.report import sections
from local_agents.report.blocks import Table, metrics_table
from local_agents.report.charts.time import equity_chart, fills_chart
from local_agents.report.decision import SCALE
from local_agents.report.findings import cost_lines, estimate_lines, outcomes_text
from local_agents.report.html import (
    Aside,
    Block,
    Charts,
    Decisions,
    Folded,
    Lead,
    Page,
    Prose,
    Section,
    anchor,
    write_page,
)
from local_agents.risk.order import Side
from local_agents.strategies.assessment import RecordedBacktest

# Past these a browser grows slow. The page says what it left out, and where that is.
MOST_DECISIONS, MOST_FILLS, MOST_CHARTS = 3000, 3000, 12


def write_backtest_page(result: RecordedBacktest) -> None:
    run, simulation, desk, market = result.run, result.run.simulation, result.desk, result.market
    runs = {result.strategy: simulation} | {
        name: each.simulation for name, each in result.baselines.items() if name != result.strategy
    }
    performance: list[Block] = [
        Charts([equity_chart({name: each.returns for name, each in runs.items()})]),
        Lead(metrics_table({name: each.metrics for name, each in runs.items()})),
        Aside(sections.METRICS),
    ]
    listed = sorted(run.decisions, key=lambda each: each.as_of)[-MOST_DECISIONS:]
    parts = [Section("Performance", performance), Section("Trades", [*_trades(simulation, market, listed)])]
    if desk.diagnostics:
        parts.append(Section("Process", sections.process_blocks(desk.diagnostics)))
    elif result.strategy == "journal":
        parts.append(Section("Process", [Prose([f"Decisions: {outcomes_text(run.outcomes)}."])]))
    if listed:
        parts.append(Section("Decisions", [*_decisions(listed, len(run.decisions))]))
    record = {"Record": desk.path.name} if desk.path else {}
    page = Page(
        kind="Backtest",
        title=f"{result.strategy} on {sections.tickers_text(result.provenance)}",
        subtitle=f"{run.window.first} to {run.window.last}, {market.interval} bars",
        simulated=result.provenance.simulated,
        judgement=result.judgement,
        findings=estimate_lines(result.estimates),
        warnings=[*filter(None, [desk.notice]), *result.flags],
        sections=parts,
        sources=sections.sources(result.run_id, result.provenance) | record,
    )
    write_page(page, result.report)


def _trades(simulation: Simulation, market: Market, decisions: Sequence[Decision]) -> Iterator[Block]:
    yield Prose(cost_lines(simulation) if simulation.fills or simulation.cuts else ["Nothing was traded."])
    counts, fills = Counter(fill.ticker for fill in simulation.fills), simulation.fills[-MOST_FILLS:]
    drawn = sorted(sorted(market.tickers, key=lambda ticker: (-counts[ticker], ticker))[:MOST_CHARTS])
    causes = [*_causes([fill for fill in simulation.fills if fill.ticker in drawn], decisions)]
    yield Charts(
        [
            fills_chart(
                ticker,
                market.bars(ticker)["close"].reindex(simulation.weights.index).dropna(),
                simulation.weights[ticker],
                {fill: cause for fill, cause in causes[-MOST_FILLS:] if fill.ticker == ticker},
            )
            for ticker in drawn
        ]
    )
    notes = ["Prices are adjusted for later splits, and a mark's price includes slippage."]
    if decisions and fills:
        notes.append("Click a mark to open the decision behind it.")
    if len(drawn) < len(market.tickers):
        notes.append(f"These are the {len(drawn)} most traded of {len(market.tickers):,} tickers.")
    if len(causes) > MOST_FILLS:
        notes.append(f"Only the last {MOST_FILLS:,} fills are marked.")
    yield Aside(" ".join(notes))
    if fills:
        every = len(fills) == len(simulation.fills)
        summary = f"The last {len(fills):,} of {len(simulation.fills):,} fills; --json lists them all"
        table = Table(("filled", "ticker", "reason", "shares", "price", "fee"), [*map(_row, fills)])
        yield Folded("Every fill" if every else summary, [table])


def _row(fill: Fill) -> list[object]:
    when = f"{fill.time:%Y-%m-%d %H:%M}" if fill.time else fill.date
    shares, price = (Decimal(f"{each:.7g}") for each in (fill.shares, fill.price))  # a coin may cost 0.00001
    return [when, fill.ticker, fill.reason, shares, price, fill.fee]


def _causes(fills: Sequence[Fill], decisions: Sequence[Decision]) -> Iterator[tuple[Fill, str | None]]:
    """Each fill, with the latest decision that could have ordered it or set its exit."""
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
        found = (each for each in reversed(own[:earlier]) if each.order or each.closes in closed)
        yield fill, next(map(anchor, found), None)


def _decisions(listed: Sequence[Decision], made: int) -> Iterator[Block]:
    if len(listed) < made:
        yield Prose([f"These are the last {len(listed):,} of {made:,} decisions. The record has them all."])
    yield Aside(f"Times are in UTC. {SCALE} `local-agents show` prints a decision with its prompts.")
    yield Decisions(listed)
