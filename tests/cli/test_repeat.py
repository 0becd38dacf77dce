import json
from dataclasses import replace

import pandas as pd
import pytest

from local_agents.app.workspace import Workspace
from local_agents.llm.opener import open_model
from local_agents.market.share_basis import rebased
from tests.scripted import Contrary
from tests.tune.test_tune import SMALL

WINDOW = "--from 2024-05-20 --to 2024-06-07 --json"
END = pd.Timestamp("2024-06-08", tz="UTC")


def changes(cli, run_id):
    ran = cli("repeat", run_id)
    assert (ran.status, ran.out, ran.err[:7]) == (2, "", "error: "), ran.err
    return [line.strip() for line in ran.err.splitlines() if line.startswith("  ")]


def store(planted, **changed):
    Workspace.from_environment().store.replace_simulation(replace(planted, **changed))


def test_later_data_is_no_change_and_earlier_data_is_named_by_kind_and_ticker(cli, planted):
    def known(frames):
        return {name: rows[rows["known_at"] < END] for name, rows in frames.items()}

    kinds = planted.other_kinds
    store(planted, bars=known(planted.bars), other_kinds={kind: known(each) for kind, each in kinds.items()})
    lines = (
        "decide SIM-A --json",
        "backtest SIM-A --from 2024-05-20 --json",
        f"backtest SIM-A --strategy macd {WINDOW}",
    )
    decided, desk, rule = (cli(line).json["run_id"] for line in lines)

    split = rebased(planted.bars["SIM-A"], 1 / 3)
    split.loc[split.index[-1], "split"] = 3
    store(planted, bars=planted.bars | {"SIM-A": split})
    assert all("The same result" in cli("repeat", each).out for each in (decided, desk, rule))

    store(planted, other_kinds=kinds | {"news": {"SIM-A": planted.news["SIM-A"].iloc[1:]}, "social": {}})
    expected = ["data: news SIM-A has changed", "data: social SIM-A is missing"]
    assert changes(cli, decided) == changes(cli, desk) == expected
    assert cli("repeat --json", rule).json["same"]

    store(planted, bars=planted.bars | {"SIM-A": planted.bars["SIM-A"].iloc[-20:]})
    assert changes(cli, rule) == ["data: prices SIM-A is missing"]


def test_changed_prompts_tools_and_models_are_named_from_any_folder(cli, home, opener, tmp_path, monkeypatch):
    (home / "words").mkdir()
    (home / "words" / "bull.toml").write_text('brief = "You like stocks."')
    (home / "mine.py").write_text(
        "from local_agents import Evidence\n\ndef calm(view, options):\n    'Calm.'\n    return Evidence()\n"
    )
    own = 'analysts.own.mine={brief="You read.",tools=["trend"],more_tools=["mine.py:calm"]}'
    run_id = cli("decide SIM-A --json --set desk.prompts=words --set", own).json["run_id"]
    monkeypatch.chdir(tmp_path)
    assert cli("repeat --json", run_id).json["same"]

    (home / "words" / "bull.toml").write_text('brief = "You love stocks."')
    (home / "words" / "bear.toml").write_text('brief = "You fear stocks."')
    (home / "mine.py").unlink()
    opener.behind = lambda _, *host: open_model("smollm2-135m", *host)
    model, *files = changes(cli, run_id)
    assert model.startswith("weights: the deep model smollm2-360m has changed")
    assert files == [
        "file: mine.py:calm is missing",
        "file: words/bear.toml is new",
        "file: words/bull.toml has changed",
    ]


def test_a_weights_file_repeats_with_its_options_until_it_changes(cli, home):
    (home / "own.csv").write_text("when,ticker,weight\n03/06/2024,SIM-A,-0.5\n")
    run_id = cli(f"backtest --weights own.csv --map date=when --date-format %d/%m/%Y {WINDOW}").json["run_id"]
    assert cli("repeat --json", run_id).json["same"]
    (home / "own.csv").write_text("when,ticker,weight\n03/06/2024,SIM-A,0.5\n")
    assert changes(cli, run_id) == ["file: own.csv has changed"]


def test_a_journal_may_grow_after_the_window_but_not_inside_it(cli, home):
    cli("decide SIM-A --record --as-of 2024-05-20")
    run_id = cli(f"backtest --journal {WINDOW}").json["run_id"]
    cli("decide SIM-A --record --as-of 2024-06-20")
    assert cli("repeat --json", run_id).json["same"]
    cli("decide SIM-A --record --as-of 2024-05-28")
    assert changes(cli, run_id) == [f"file: {home}/data/journal.jsonl has other entries in the run's window"]


def test_a_fresh_repeat_passes_the_cache_by_and_shows_what_differs(cli, home, use_model):
    (home / "held.csv").write_text("ticker,shares\nCASH,5000\nSIM-B,300\n")
    decided = cli("decide SIM-A --as-of 2024-06-07 --portfolio held.csv --json").json
    again = cli("repeat --fresh --json", decided["run_id"]).json
    assert (again["same"], again["usage"]["computed_calls"]) == (True, decided["usage"]["computed_calls"])

    use_model(Contrary)
    ran = cli("repeat --fresh --json", decided["run_id"])
    differences = {each["figure"]: each for each in json.loads(ran.out)["differences"]}
    assert (ran.status, differences["SIM-A.lean"]["recorded"]) == (1, decided["decisions"][0]["lean"])
    assert "SIM-A.lean" in cli("repeat --fresh", decided["run_id"]).out
    assert cli("repeat --json", decided["run_id"]).json["same"]


def test_a_walk_forward_is_searched_again_from_its_first_trial(cli, home, use_model):
    (home / "small.toml").write_text(SMALL + "debate.consensus = [0.5, 0.55]")
    run_id = cli("tune small.toml --walk-forward --json").json["run_id"]
    (home / "small.toml").unlink()
    assert cli("repeat --json", run_id).json["same"]
    use_model(lambda name: Contrary(f"other {name}"))
    differences = json.loads(cli("repeat --json", run_id).out)["differences"]
    assert any(each["figure"].startswith("fold 1 trial 0.") for each in differences)


@pytest.mark.parametrize("run_id", ["0" * 32, "it's %", ""])
def test_an_unknown_run_is_bad_input(cli, run_id):
    ran = cli("repeat", run_id)
    assert (ran.status, "There is no run" in ran.err) == (2, True)


def test_other_settings_and_a_lost_damaged_or_later_recipe_are_refused(cli, home):
    run_id = cli(f"backtest SIM-A --strategy sma {WINDOW}").json["run_id"]
    assert "own settings" in cli("repeat --set costs.fee_bps=9", run_id).err
    (manifest,) = (home / "mlruns").rglob("repeat.json")
    for text, message in (("[1]", "damaged"), ("{", "damaged"), ('{"format_version": 2}', "Upgrade")):
        manifest.write_text(text)
        ran = cli("repeat", run_id)
        assert (ran.status, message in ran.err) == (2, True)
    manifest.unlink()
    assert "has no repeat.json" in cli("repeat", run_id).err
