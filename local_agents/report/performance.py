"""A run's metrics and estimates, as every report gives them."""

from collections.abc import Mapping

from local_agents.backtest.metrics import Metrics
from local_agents.backtest.statistics import ConfidenceInterval, Estimates
from local_agents.report.blocks import Table

METRIC_HEADINGS = ("CR %", "AR %", "Sharpe", "MDD %", "Calmar", "trades")
METRICS_EXPLAINED = (
    "After costs. CR is the cumulative return, AR the annual return and MDD the maximum drawdown. "
    "A dash is undefined, as for a run that stayed in cash."
)


def metric_cells(metrics: Metrics) -> list[float | None]:
    return [metrics.cr, metrics.ar, metrics.sharpe, metrics.mdd, metrics.calmar, metrics.trades]


def metrics_table(runs: Mapping[str, Metrics], *, lead: bool = False, page_only: bool = False) -> Table:
    rows = [[name, *metric_cells(each)] for name, each in runs.items()]
    return Table(("", *METRIC_HEADINGS), rows, lead=lead, page_only=page_only)


def estimate_lines(estimates: Estimates) -> list[str]:
    if estimates.alpha is None:
        return []
    span = estimates.sharpe_interval
    sharpe = " Sharpe's 90% interval is {:.2f} to {:.2f}.".format(*span) if span else ""
    return [
        f"Against buy-and-hold: beta {estimates.beta:.2f}, alpha {estimates.alpha:.1f}% a year"
        f"{interval_text(estimates.alpha_interval) or ', which may be luck: it has no interval'}.{sharpe}"
    ]


def interval_text(interval: ConfidenceInterval | None) -> str:
    return " (90% interval {:.2f} to {:.2f})".format(*interval) if interval else ""
