"""The backtests of one definition, as one table."""

from dataclasses import astuple

from local_agents.llm.model import Usage
from local_agents.report.blocks import METRIC_HEADINGS, metric_cells
from local_agents.report.comparison import comparison_notes, strategy_cells, windows_text
from local_agents.report.terminal import paragraphs, table, usage_line
from local_agents.strategies.assessment import Comparison


def comparison_text(found: Comparison) -> str:
    results, rows = [result for group in found.groups for result in group], list[list[object]]()
    for group in found.groups:
        tickers = group[0].provenance.label
        rows += [[tickers, each.strategy, *strategy_cells(each)] for each in group]
        rows += [
            [tickers, name, *metric_cells(each.metrics), 0, ""] for name, each in group[0].baselines.items()
        ]
    usage = Usage(*map(sum, zip(*(astuple(result.desk.usage) for result in results), strict=True)))
    notes = comparison_notes(results)
    return paragraphs(
        windows_text(results),
        table(("", "", *METRIC_HEADINGS, "tokens", "verdict"), rows),
        "\n".join(f"Note ({runs}): {note}" if runs else f"Note: {note}" for note, runs in notes.items()),
        f"{usage_line(usage)}\nEach run is in MLflow, and --json has its fills, process metrics and record."
        f"\nReport: {found.report}",
        results[0].desk.notice,
    )
