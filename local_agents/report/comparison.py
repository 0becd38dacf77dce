"""The page of a backtest definition: its strategies side by side, each leading to its own page."""

import os
from collections.abc import Sequence
from pathlib import Path

from local_agents.backtest.verdict import Verdict
from local_agents.report import sections
from local_agents.report.blocks import METRIC_HEADINGS, Table, metric_cells
from local_agents.report.charts.time import equity_chart
from local_agents.report.html import Aside, Charts, Link, Page, Section, write_page
from local_agents.strategies.assessment import Comparison, RecordedBacktest


def write_comparison_page(found: Comparison) -> None:
    name, groups, path = found.name, found.groups, found.report
    results = [result for group in groups for result in group]
    parts = [_group(group, path.parent) for group in groups]
    notes = [f"{runs}: {note}" if runs else note for note, runs in comparison_notes(results).items()]
    page = Page(
        kind="Comparison",
        title=name,
        subtitle=f"{windows_text(results)}, {results[0].market.interval} bars",
        simulated=any(result.provenance.simulated for result in results),
        judgement=None,
        findings=(),
        warnings=[*filter(None, [results[0].desk.notice]), *notes],
        sections=[*parts[:-1], Section(parts[-1].title, [*parts[-1].blocks, Aside(sections.METRICS)])],
        sources={},
    )
    write_page(page, path)


def _group(group: Sequence[RecordedBacktest], folder: Path) -> Section:
    baselines = {name: each.simulation for name, each in group[0].baselines.items()}
    runs = {each.strategy: each.run.simulation for each in group} | dict(baselines)
    rows: list[list[object]] = [
        [Link(each.strategy, os.path.relpath(each.report, folder)), *strategy_cells(each)] for each in group
    ]
    rows += [[name, *metric_cells(each.metrics), 0, ""] for name, each in baselines.items()]
    chart = equity_chart({name: each.returns for name, each in runs.items()})
    table = Table(("", *METRIC_HEADINGS, "tokens", "verdict"), rows)
    return Section(sections.tickers_text(group[0].provenance), [table, Charts([chart])])


def windows_text(results: Sequence[RecordedBacktest]) -> str:
    return ", ".join(dict.fromkeys(f"{each.run.window.first} to {each.run.window.last}" for each in results))


def strategy_cells(result: RecordedBacktest) -> list[object]:
    """The metrics, the tokens and the verdict."""
    tokens = result.run.nominal_tokens
    return [*metric_cells(result.run.simulation.metrics), tokens, result.judgement.verdict]


def comparison_notes(results: Sequence[RecordedBacktest]) -> dict[str, str]:
    """Each note once, with the runs that it is about; with none where that is all of them."""
    notes: dict[str, list[str]] = {}
    for result in results:
        too_little = [result.judgement.reason] if result.judgement.verdict is Verdict.TOO_LITTLE_DATA else []
        for note in (*too_little, *result.flags):
            notes.setdefault(note, []).append(f"{result.provenance.label} {result.strategy}")
    return {note: ", ".join(runs) if len(runs) < len(results) else "" for note, runs in notes.items()}
