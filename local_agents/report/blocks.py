"""What a report is made of. html.py shows every block, and terminal.py those that suit a terminal."""

import math
from collections.abc import Callable, Iterable, Sequence
from numbers import Number
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from local_agents.backtest.verdict import Judgement
    from local_agents.desk.decision import Decision
    from local_agents.report.charts.drawing import Chart


class Prose(NamedTuple):
    lines: Sequence[str]


class Command(NamedTuple):
    """Lines to paste: `here` in the user's shell, and `in_workspace` for a page, with no private path."""

    here: Sequence[str]
    in_workspace: Sequence[str]


class Table(NamedTuple):
    """A heading may have two lines. With `lead`, the first row is the one that the report is about."""

    headings: Sequence[str]
    rows: Sequence[Sequence[object]]
    note: str = ""
    lead: bool = False
    page_only: bool = False
    sortable: bool = False

    @property
    def numeric_columns(self) -> list[int]:
        columns = enumerate(zip(*self.rows, strict=True))
        return [at for at, values in columns if all(isinstance(each, Number | None) for each in values)]


class Link(NamedTuple):
    """A table's cell that leads to another page, by a relative path."""

    text: str
    path: str

    def __str__(self) -> str:
        return self.text


class Jump(NamedTuple):
    """A table's cell that opens a decision on the same page."""

    text: str
    anchor: str


class Signed(float):
    """A table's cell that is a gain or a loss."""


class Aside(NamedTuple):
    """How to read what stands above it."""

    text: str


class Charts(NamedTuple):
    """Drawing is slow, so it waits until a page is written."""

    draw: Callable[[], Iterable["Chart"]]


class Folded(NamedTuple):
    summary: str
    table: Table


class Decisions(NamedTuple):
    decisions: Sequence["Decision"]


Block = Prose | Command | Table | Aside | Charts | Folded | Decisions


class Section(NamedTuple):
    title: str
    blocks: Sequence[Block]


class Source(NamedTuple):
    """What a result came from or was stored in. A page may be shared, so it gives only a file's name."""

    name: str
    value: str | Path
    page_only: bool = False


class Report(NamedTuple):
    """`path` is the page's file. `findings` stand under the verdict, and `remarks` above the `sources`.

    `alarms` are the warnings that change what every figure means. A report with an `answer` opens with that,
    and the terminal leaves out its `sections` unless it is asked for them.
    """

    kind: str
    title: str
    subtitle: str
    simulated: bool
    path: Path
    sections: Sequence[Section]
    warnings: Sequence[str]
    remarks: Sequence[str]
    sources: Sequence[Source]
    judgement: "Judgement | None" = None
    findings: Sequence[str] = ()
    alarms: Sequence[str] = ()
    answer: Sequence[Section] = ()


def cell(value: object) -> str:
    """What is undefined is a dash."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    if isinstance(value, float):
        return f"{value:+,.2f}" if isinstance(value, Signed) else f"{value:,.2f}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def anchor(decision: "Decision") -> str:
    """The id by which a mark or a round trip finds its decision on the page."""
    return f"{decision.ticker}-{decision.as_of:%Y%m%d-%H%M%S}"
