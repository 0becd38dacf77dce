"""A report or a table as plain text, and what keeps others' words from driving a terminal."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from local_agents.report.blocks import Block, Cards, Prose, Report, Table, cell

if TYPE_CHECKING:
    from local_agents.llm.model import Usage

# All that can move the cursor, start an escape sequence or turn text round, but for the line feed.
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def report_text(report: Report) -> str:
    """A terminal is left showing the end, so the verdict comes after the sections, and the paths last."""
    verdict = []
    if judgement := report.judgement:
        verdict = [f"Verdict: {judgement.verdict.replace('_', ' ')}. {judgement.reason}", *report.findings]
    sources = [f"{each.name}: {each.value}" for each in report.sources if not each.page_only]
    return paragraphs(
        f"{report.kind}: {report.title}{simulated_mark(report.simulated)}, {report.subtitle}",
        *(f"Note: {alarm}" for alarm in report.alarms),
        *(_block_text(block) for section in report.sections for block in section.blocks),
        "\n".join([*verdict, *(f"Note: {warning}" for warning in report.warnings)]),
        "\n".join([*report.remarks, *sources, f"Report: {report.path}"]),
    )


def _block_text(block: Block) -> str | None:
    match block:
        case Prose(lines):
            return "\n".join(lines)
        case Cards(answers):
            return "\n".join(map(" ".join, answers.items()))
        case Table(headings, rows, note, page_only=False):
            return f"{table(headings, rows)}\n{note}".rstrip()
    return None


def inert(text: str) -> str:
    return _CONTROL.sub(" ", text)


def inert_json(document: str) -> str:
    """The same value: JSON allows some control characters raw, and only inside strings."""
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", document)


def one_line(text: str) -> str:
    """A line break in quoted words could pass for a line of the program's own."""
    return text.replace("\n", " ")


def table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Numbers are set to the right, None is a dash, and a heading may have two lines."""
    upper, _, lower = zip(*(heading.rpartition("\n") for heading in headings), strict=True)
    lines = [list(line) for line in (upper, lower) if any(line)] + [
        [one_line(cell(value)) for value in row] for row in rows
    ]
    numeric = Table(headings, rows).numeric_columns
    for column in range(len(headings)):
        width = max(len(line[column]) for line in lines)
        for line in lines:
            line[column] = line[column].rjust(width) if column in numeric else line[column].ljust(width)
    return "\n".join("  ".join(line).rstrip() for line in lines)


def paragraphs(*parts: str | None) -> str:
    return "\n\n".join(part for part in parts if part)


def usage_line(usage: "Usage") -> str:
    return (
        f"Model calls: {usage.calls:,} asked ({usage.nominal_tokens:,} tokens), "
        f"{usage.computed_calls:,} computed "
        f"({usage.computed_tokens:,} tokens, {usage.model_seconds:.0f} s)."
    )


def simulated_mark(simulated: bool) -> str:
    return " (simulated)" if simulated else ""
