"""A table's content, and how its figures are spelt."""

import math
from collections.abc import Mapping, Sequence
from numbers import Number
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from local_agents.backtest.metrics import Metrics

METRIC_HEADINGS = ("CR %", "AR %", "Sharpe", "MDD %", "Calmar", "trades")


class Table(NamedTuple):
    """A heading may have two lines."""

    headings: Sequence[str]
    rows: Sequence[Sequence[object]]

    @property
    def numeric_columns(self) -> list[int]:
        columns = enumerate(zip(*self.rows, strict=True))
        return [at for at, values in columns if all(isinstance(each, Number | None) for each in values)]


def cell(value: object) -> str:
    """What is undefined is a dash."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    if isinstance(value, float):
        return f"{value:,.2f}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def metric_cells(metrics: "Metrics") -> list[float | None]:
    return [metrics.cr, metrics.ar, metrics.sharpe, metrics.mdd, metrics.calmar, metrics.trades]


def metrics_table(runs: Mapping[str, "Metrics"]) -> Table:
    return Table(("", *METRIC_HEADINGS), [[name, *metric_cells(each)] for name, each in runs.items()])
