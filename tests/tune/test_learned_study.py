from pathlib import Path

import pytest

from local_agents.desk.runner import DeskRunner
from local_agents.tracking.store import Experiment

STUDY = """
tickers = ["SIM-A"]
trials = 2
sessions = 50
folds = 2
min_entries = 1

[settings]
trader.horizon = 3
schedule.every = 3
analysts.weights = {fundamental = 0, sentiment = 0}
learning.rounds = 1

[space]
debate.rounds = [0, 1]
"""
TUNE = "tune small.toml --coordinator learned"


@pytest.fixture(autouse=True)
def study(home):
    (home / "small.toml").write_text(STUDY)


def test_the_learned_coordinator_stands_on_the_holdout_and_backtest_repeats_it(cli, home):
    result = cli(f"{TUNE} --json").json
    learned, window = result["coordinator"], result["holdout"]
    assert any("Under 300" in flag for flag in result["flags"])
    assert f'last = "{result["search"]["to"]}"' in Path(learned["policy"]).read_text()

    line = f"backtest SIM-A --from {window['from']} --to {window['to']} --json --config"
    again = cli(line, learned["config"]).json
    assert again["metrics"] == result["baselines"]["learned"]["metrics"]
    assert again["usage"]["computed_calls"] == 0
    tokens = learned["holdout"]["nominal_tokens"] / sum(again["outcomes"].values())
    assert learned["holdout"]["net"] == pytest.approx((again["metrics"]["sharpe"] or 0) - tokens / 10_000)

    answer, _, details = cli(f"{TUNE} --details").out.partition("What did learning buy?")
    assert f"it scores {learned['holdout']['net']:.2f} " in details
    assert "Did it beat the chosen settings? Too little data to tell" in answer + details
    experiment = Experiment(home / "mlruns", "coordinators")
    (run,) = experiment.runs_tagged("study_run", result["run_id"])
    assert cli("repeat --json", run.info.run_id).json["same"]
    curve = experiment.connection.client.get_metric_history(run.info.run_id, "curve.later")
    assert {each.step: each.value for each in curve} == {
        point["decisions"]: point["later"] for point in learned["curve"]
    }
    assert len(curve) > 1


def test_a_budget_that_ends_in_training_leaves_the_study_its_report(cli, monkeypatch):
    def deliberate(*arguments, deliberate=DeskRunner.deliberate, **options):
        if options.get("coordinator") and options["deadline"]:
            raise TimeoutError
        return deliberate(*arguments, **options)

    monkeypatch.setattr(DeskRunner, "deliberate", deliberate)
    result = cli(f"{TUNE} --budget 10m --json").json
    assert result["coordinator"] is None and result["holdout"]["metrics"]
    assert any("stopped the coordinator's training" in flag for flag in result["flags"])
