"""The report of one backtest."""

from collections.abc import Iterator, Sequence

from local_agents.backtest.flags import flag_margin_calls
from local_agents.desk.decision import Decision
from local_agents.report.blocks import Aside, Block, Charts, Decisions, Prose, Report, Section, Source
from local_agents.report.charts.time import equity_chart
from local_agents.report.decision import SCALE
from local_agents.report.diagnostics import diagnostics_blocks, outcomes_text
from local_agents.report.performance import (
    METRICS_EXPLAINED,
    assessment_blocks,
    estimate_lines,
    metrics_table,
)
from local_agents.report.provenance import run_sources, tickers_text
from local_agents.report.settings import settings_blocks
from local_agents.report.terminal import usage_line
from local_agents.report.trades import trade_blocks
from local_agents.strategies.assessment import RecordedBacktest

MOST_DECISIONS = 3000  # past this a browser grows slow


def backtest_report(result: RecordedBacktest) -> Report:
    run, desk, market = result.run, result.desk, result.market
    runs = {result.strategy: run} | {
        name: each for name, each in result.baselines.items() if name != result.strategy
    }
    metrics = metrics_table({name: each.metrics for name, each in runs.items()}, lead=True)
    listed = sorted(run.decisions, key=lambda each: each.as_of)[-MOST_DECISIONS:]
    curves = Charts(lambda: [equity_chart(runs, result.benchmark)])
    sections = [
        Section("Performance", [curves, metrics, Aside(METRICS_EXPLAINED), *assessment_blocks(result)]),
        Section("Trades", [*trade_blocks(result, listed)]),
        Section("Settings", [*settings_blocks(result.ran_with)]),
    ]
    if desk.diagnostics:
        sections.append(Section("Diagnostics", [*diagnostics_blocks(desk.diagnostics)]))
    elif result.strategy == "journal":
        sections.append(Section("Diagnostics", [Prose([f"Decisions: {outcomes_text(run.outcomes)}."])]))
    if listed:
        sections.append(Section("Decisions", [*_decisions(listed, len(run.decisions))]))
    alarms = flag_margin_calls(run.simulation)
    record = [Source("Full record", desk.path)] if desk.path else []
    return Report(
        kind="Backtest",
        title=f"{result.strategy} on {tickers_text(result.provenance.tickers)}",
        subtitle=f"{run.window.first} to {run.window.last}, {market.interval} bars",
        simulated=result.provenance.simulated,
        path=result.report,
        judgement=result.judgement,
        findings=estimate_lines(result.estimates),
        alarms=alarms,
        warnings=[each for each in (*result.flags, desk.notice) if each and each not in alarms],
        sections=sections,
        remarks=[usage_line(desk.usage)] if desk.path else [],
        sources=[*run_sources(result.run_id, result.provenance), *record],
    )


def _decisions(listed: Sequence[Decision], made: int) -> Iterator[Block]:
    if len(listed) < made:
        yield Aside(f"These are the last {len(listed):,} of {made:,} decisions. The record has them all.")
    yield Aside(f"Times are in UTC. {SCALE} `local-agents show` prints a decision with its prompts.")
    yield Decisions(listed)
