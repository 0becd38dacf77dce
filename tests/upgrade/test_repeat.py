"""`repeat` of runs that the released version recorded."""

import json

import pytest

from local_agents.tracking.runs import run_figures
from tests.scripted import WordCounter


@pytest.fixture
def repeat(cli, shown, cached_model):
    return lambda name, flags="--json": cli(f"repeat {shown['runs'][name]['run_id']} {flags}")


def edit_manifest(home, run_id, revision=None, **changes):
    (path,) = home.glob(f"mlruns/artifacts/{run_id}/**/repeat.json")
    manifest = json.loads(path.read_text())
    manifest |= {} if revision is None else {"revision": revision}
    path.write_text(json.dumps(manifest | {"result": manifest["result"] | changes}))


@pytest.mark.parametrize("name", ["clean", "simulated", "rotation", "shanghai", "journal"])
def test_a_run_that_no_fix_changes_gives_the_same_result(repeat, name):
    result = repeat(name).json
    assert (result["same"], result["fixes"], result["usage"]["computed_calls"]) == (True, [], 0)


@pytest.mark.parametrize(
    ("name", "fixes", "figure"),
    [
        ("halt", ["halt"], "cr"),
        ("gone", ["delisting"], "cr"),
        ("gap", ["missing_sessions"], "ar"),
        ("yuan", ["missing_sessions", "exchange"], "ar"),
        ("korea", ["missing_sessions"], "ar"),  # a bare code names no market, so keeps New York's calendar
        ("interest", ["interest"], "cr"),
    ],
)
def test_the_fix_that_changes_a_result_is_named(repeat, name, fixes, figure):
    ran = repeat(name)
    result = json.loads(ran.out)
    assert (ran.status, [each["name"] for each in result["fixes"]]) == (1, fixes)
    assert figure in [each["figure"] for each in result["differences"]]
    assert f"which change its result:\n  {result['fixes'][0]['rule']}" in repeat(name, "").out


@pytest.mark.parametrize(
    ("name", "cause"),
    [("jump", "data split JUMP 2024-04-15=4"), ("mixed", "600997.SH trades by the calendar XSHG")],
)
def test_a_run_that_a_fix_refuses_says_so(repeat, name, cause):
    ran = repeat(name)
    assert (ran.status, "recorded before a fix" in ran.err, cause in ran.err) == (2, True, True)


def test_an_ambiguous_weights_file_keeps_its_reading_with_a_warning(repeat):
    assert "--close-omitted" in repeat("rotation").err


def test_a_figure_that_was_not_recorded_is_no_difference(repeat, monkeypatch):
    before = repeat("clean").json
    monkeypatch.setattr("local_agents.app.repeat.run_figures", lambda *run: run_figures(*run) | {"new": 1})
    assert repeat("clean").json == before


@pytest.mark.parametrize(("name", "changes"), [("clean", {"cr": 9.0}), ("shanghai", {"cr": 9.0})])
def test_no_fix_is_blamed_for_a_run_that_it_did_not_touch(repeat, home, shown, name, changes):
    edit_manifest(home, shown["runs"][name]["run_id"], **changes)
    ran = repeat(name)
    assert (ran.status, json.loads(ran.out)["fixes"], "fix" in ran.err) == (1, [], False)


@pytest.mark.parametrize("name", ["decision", "stale", "portfolio", "study"])
def test_a_run_of_the_earlier_desk_is_made_anew_and_says_why_it_differs(repeat, opener, cached_model, name):
    opener.kind = WordCounter
    ran = repeat(name)
    assert (ran.status, [each["name"] for each in json.loads(ran.out)["fixes"]]) == (1, ["desk"])


def test_nor_in_a_run_that_had_the_fix(cli, home):
    run_id = cli("backtest --weights halt.csv --from 2024-03-01 --to 2024-06-28 --json").json["run_id"]
    assert cli(f"repeat {run_id} --json").json["same"]
    edit_manifest(home, run_id, cr=9.0)
    ran = cli(f"repeat {run_id} --json")
    assert (ran.status, json.loads(ran.out)["fixes"], "fix" in ran.err) == (1, [], False)


@pytest.mark.parametrize(("revision", "fixes"), [(1, ["desk"]), (None, [])])
def test_the_desk_is_blamed_only_for_a_run_from_before_it(cli, home, revision, fixes):
    edit_manifest(home, run_id := cli("decide SIM-A --json").json["run_id"], revision, **{"SIM-A.lean": 0.1})
    assert [each["name"] for each in json.loads(cli(f"repeat {run_id} --json").out)["fixes"]] == fixes


def test_other_prices_under_a_ticker_that_changed_exchange_are_still_a_change(cli, repeat):
    assert cli("data remove 600997.SH --from 2024-03-04 --to 2024-03-04").status == 0
    ran = repeat("shanghai")
    assert (ran.status, "data: prices 600997.SH has changed" in ran.err) == (2, True)
