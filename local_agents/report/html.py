"""What a page is made of, and its way to a file. The template escapes every string in it."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from local_agents.backtest.verdict import Judgement
from local_agents.desk.decision import Decision
from local_agents.report import decision as minutes
from local_agents.report.blocks import Table, cell
from local_agents.report.charts.drawing import MOST_KEYS, Chart
from local_agents.storage import drafting


@dataclass(frozen=True)
class Prose:
    lines: Sequence[str]


@dataclass(frozen=True)
class Aside:
    """How to read what stands above it."""

    text: str


@dataclass(frozen=True)
class Cards:
    """Short answers, by their questions."""

    answers: Mapping[str, str]


@dataclass(frozen=True)
class Charts:
    charts: Sequence[Chart]


@dataclass(frozen=True)
class Lead:
    """A table whose first row is the one that the page is about."""

    table: Table


@dataclass(frozen=True)
class Folded:
    summary: str
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Decisions:
    decisions: Sequence[Decision]


@dataclass(frozen=True)
class Link:
    """A table's cell that leads to another page, by a relative path."""

    text: str
    path: str


Block = Prose | Aside | Cards | Charts | Table | Lead | Folded | Decisions


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    """`findings` stand under the verdict, and `sources` say what the page was made from."""

    kind: str
    title: str
    subtitle: str
    simulated: bool
    judgement: Judgement | None
    findings: Sequence[str]
    warnings: Sequence[str]
    sections: Sequence[Section]
    sources: Mapping[str, str]


def anchor(decision: Decision) -> str:
    return f"{decision.ticker}-{decision.as_of:%Y%m%d-%H%M%S}"


def write_page(page: Page, path: Path) -> None:
    """In pieces, so that thousands of decisions are never in memory as one text."""
    pieces = _template().generate(page=page)
    # A file's name can hold bytes that are no UTF-8.
    with drafting(path) as draft, draft.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(pieces)


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("local_agents.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cell": cell, "anchor": anchor, "kind": lambda each: type(each).__name__}
    script = environment.get_template("marks.js").render()  # the one script that the page's policy allows
    digest = b64encode(sha256(script.encode()).digest()).decode()
    names = {"script": Markup(script), "script_hash": digest, "wording": minutes, "most_keys": MOST_KEYS}
    return environment.get_template("page.html", globals=names)
