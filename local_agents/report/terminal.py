"""A report or a table as plain text, and what keeps others' words from driving a terminal."""

import re
import textwrap
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from local_agents.report.blocks import Block, Command, Prose, Report, Section, Table, cell

if TYPE_CHECKING:
    from local_agents.llm.model import Usage

# All that can move the cursor, start an escape sequence or turn text round, but for the line feed.
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def report_text(report: Report, *, details: bool = False, width: int | None = None) -> str:
    """A terminal is left showing the end, so the verdict comes after the sections, and the paths last.

    An answer stands alone unless `details` are asked for, and its sentences are wrapped to `width`.
    """
    notes = [f"Note: {warning}" for warning in report.warnings]
    sections = report.sections if details or not report.answer else ()
    ending = ["\n".join(notes)]
    if (judgement := report.judgement) and report.answer:
        *findings, advice = (_answer_text(part, width) for part in report.answer)
        ending = [f"Verdict: {judgement.verdict}.", *findings, _wrapped(notes, width), advice]
    elif judgement:
        ending = ["\n".join([f"Verdict: {judgement.verdict}. {judgement.reason}", *report.findings, *notes])]
    sources = [f"{each.name}: {each.value}" for each in report.sources if not each.page_only]
    return paragraphs(
        f"{report.kind}: {report.title}{simulated_mark(report.simulated)}, {report.subtitle}",
        *(f"Note: {alarm}" for alarm in report.alarms),
        *(_block_text(block) for section in sections for block in section.blocks),
        *ending,
        "\n".join([*report.remarks, *sources, f"Report: {report.path}"]),
    )


def _answer_text(part: Section, width: int | None) -> str:
    """A command is never wrapped, so that it can be pasted."""
    texts = (
        _wrapped(block.lines, width and width - 2) if isinstance(block, Prose) else _block_text(block)
        for block in part.blocks
    )
    return f"{part.title}\n" + textwrap.indent("\n".join(filter(None, texts)), "  ")


def _wrapped(lines: Sequence[str], width: int | None) -> str:
    if width is None:
        return "\n".join(lines)
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, lines))


def _block_text(block: Block) -> str | None:
    match block:
        case Prose(lines):
            return "\n".join(lines)
        case Command(lines):
            return "\n".join(f"  {one_line(line)}" for line in lines)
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
    lines = [*filter(any, (upper, lower)), *rows]
    columns = [[one_line(cell(value)) for value in values] for values in zip(*lines, strict=True)]
    numeric = Table(headings, rows).numeric_columns
    for at, cells in enumerate(columns):
        if at in numeric or at < len(columns) - 1:  # text at the end, often long, needs no measuring
            columns[at] = _padded(cells, str.rjust if at in numeric else str.ljust)
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def _padded(cells: Sequence[str], pad: Callable[[str, int], str]) -> list[str]:
    """A Chinese character takes two places. rich only measures: its own tables are 100 times slower."""
    sizes = [*map(len, cells)]
    if not all(map(str.isascii, cells)):
        from rich.cells import cell_len

        sizes = [cell_len(inert(text)) for text in cells]
    width = max(sizes)
    return [pad(text, width + len(text) - size) for text, size in zip(cells, sizes, strict=True)]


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
