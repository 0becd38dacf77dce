"""Others' words stay text in the terminal and in exported files. test_pages_in_browser.py has the pages."""

import json
import unicodedata

import pyarrow.parquet as pq
import pytest

from local_agents.report.terminal import inert_json, table
from tests.cli.hostile import HEADLINE, PROSE, Heckler, plant_headline

DECIDE = "decide SIM-A --as-of 2024-06-07 --set desk.prose=always"


@pytest.fixture
def heckled(cli, home, planted, use_model):
    plant_headline(home, planted)
    use_model(Heckler)
    return cli


def controls(text):
    return {each for each in text if unicodedata.category(each) in ("Cc", "Cf")} - {"\n"}


def test_no_command_prints_a_control_character(heckled):
    for line in (DECIDE, "show", "data show SIM-A --kind news --as-of 2024-06-07"):
        text, document = heckled(line), heckled(f"{line} --json")
        assert "=SUM(A1) profit rose" in text.out
        assert controls(text.out + text.err + document.out + document.err) == set(), line
    assert document.json["rows"][-1]["text"] == HEADLINE
    assert "onerror=alert(1)>  honest" in heckled(DECIDE).err


def test_an_error_that_quotes_its_input_prints_no_control_character(cli):
    refused = cli("show", "no\x1b[2Jfile")
    assert (refused.status, "no [2Jfile" in refused.err, controls(refused.err)) == (2, True, set())


def test_json_keeps_its_value_and_a_cell_its_line():
    assert inert_json('{\n"a": "\x9b\u202e"}') == '{\n"a": "\\u009b\\u202e"}'
    assert table(["text"], [["one\nVerdict: edge"]]) == "text\none Verdict: edge"


def test_an_export_has_typed_text_and_no_file_that_a_spreadsheet_would_evaluate(heckled, home):
    assert heckled(DECIDE).status == heckled("export").status == 0
    folder = home / "data" / "export"
    assert {path.suffix for path in folder.iterdir()} == {".json", ".jsonl", ".parquet"}
    lines = (folder / "news_analyst.jsonl").read_text(encoding="ascii").splitlines()
    for examples in ([*map(json.loads, lines)], pq.read_table(folder / "examples.parquet").to_pylist()):
        turns = [turn["content"] for each in examples for turn in each["messages"]]
        assert any("=SUM(A1) profit rose" in turn for turn in turns)
        assert any(PROSE.split("\u202e")[0] in turn for turn in turns)
