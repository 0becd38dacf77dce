"""Reports and tables as plain text."""

from pathlib import Path

import pytest

from local_agents.backtest.verdict import Judgement, Verdict
from local_agents.report.blocks import (
    Aside,
    Charts,
    Folded,
    Link,
    Prose,
    Report,
    Section,
    Source,
    Table,
)
from local_agents.report.terminal import report_text, table


def test_a_report_prints_its_alarms_first_its_paths_last_and_nothing_meant_for_the_page():
    hidden = Table(["hidden"], [[1]])
    blocks = [
        Charts(lambda: pytest.fail("printing drew a chart")),
        Prose(["One.", "Two."]),
        Table(["run", "CR %"], [[Link("vote", "../vote"), 1.5]], "After costs."),
        hidden._replace(page_only=True),
        Aside("hidden"),
        Folded("hidden", hidden),
    ]
    report = Report(
        kind="Backtest",
        title="vote on SIM-A",
        subtitle="2024",
        simulated=True,
        path=Path("/w/report.html"),
        sections=[Section("Performance", blocks)],
        warnings=["Few decisions."],
        remarks=["No calls."],
        sources=[Source("Full record", Path("/w/record.json")), Source("Data", "hidden", page_only=True)],
        judgement=Judgement(verdict=Verdict.NO_EVIDENCE, reason="Luck.", alpha_p=None, twin_p=None),
        findings=["Beta 1."],
        alarms=["A margin call."],
    )
    assert report_text(report).split("\n\n") == [
        "Backtest: vote on SIM-A (simulated), 2024",
        "Note: A margin call.",
        "One.\nTwo.",
        "run   CR %\nvote  1.50\nAfter costs.",
        "Verdict: no_evidence. Luck.\nBeta 1.\nNote: Few decisions.",
        "No calls.\nFull record: /w/record.json\nReport: /w/report.html",
    ]


def test_numbers_stand_to_the_right_under_headings_of_two_lines():
    assert table(["name", "hit\nrate", ""], [["a", 1234.5, "chosen"], ["b", None, ""]]).splitlines() == [
        "           hit",
        "name      rate",
        "a     1,234.50  chosen",
        "b            -",
    ]


def test_columns_line_up_after_wide_and_combining_characters():
    rows = [["日本電信", 1], ["Cafe\u0301", 22], ["ACME", 333]]
    assert table(["name", "n"], rows).splitlines() == [
        "name        n",
        "日本電信    1",
        "Cafe\u0301       22",
        "ACME      333",
    ]


def test_a_cell_is_never_styled_wrapped_or_cut():
    text = "[bold]:rocket: https://example.com[/bold] " + "long " * 100 + "日本"
    assert table(["text", "n"], [[text, 1]]).splitlines()[1] == f"{text}  1"
