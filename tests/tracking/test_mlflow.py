import json
import shutil
from pathlib import Path

import pytest

from local_agents.tracking.connection import Connection
from local_agents.tracking.store import Experiment
from tests.tracking.ui_server import await_port, started_ui
from tests.tune.test_tune import SMALL

SHARED = {"cr", "ar", "mdd", "trades", "entries", "turnover", "exposure", "nominal_tokens", "equity"}
MACD = "backtest SIM-A --strategy macd --from 2024-11-01 --json"


@pytest.fixture
def tune(home):
    (home / "small.toml").write_text(SMALL + "debate.rounds = [0, 1]\ndebate.consensus = [0.5, 0.55]")
    return "tune small.toml --json"


def curve(client, run_id, key="equity"):
    return {each.step: each.value for each in client.get_metric_history(run_id, key)}


def traces_of(client, run_id):
    return client.search_traces(locations=[client.get_run(run_id).info.experiment_id], run_id=run_id)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_every_run_of_a_study_compares_with_a_backtest_and_repeats(cli, home, tune):
    study = cli(tune).json
    experiment = Experiment(home / "mlruns", "studies")
    client, runs = experiment.connection.client, experiment.runs_tagged("mlflow.parentRunId", study["run_id"])
    assert len({run.info.run_name for run in runs}) == len(runs) == 4 + 1 + len(study["baselines"])
    trials = {int(run.data.tags["trial"]): run for run in runs if run.data.tags["kind"] == "trial"}
    for tag, numbers in (("pareto", study["pareto_front"]), ("chosen", [study["best"]["number"]])):
        assert sorted(number for number, run in trials.items() if run.data.tags[tag] == "true") == numbers
    baselines = {run.data.tags["baseline"]: run.data for run in runs if "baseline" in run.data.tags}
    assert {name: each.metrics["holdout.cr"] for name, each in baselines.items()} == {
        name: each["metrics"]["cr"] for name, each in study["baselines"].items()
    }
    assert (baselines["deep"].params["routing.debate"], baselines["sma"].params["strategy"]) == (
        "deep",
        "sma",
    )

    window = f"--from {study['search']['from']} --to {study['search']['to']}"
    alone = cli(f"backtest SIM-A {window} --json --config", study["best"]["config"]).json["run_id"]
    chosen, backtest = trials[study["best"]["number"]], client.get_run(alone)
    assert chosen.data.params == backtest.data.params
    assert chosen.inputs.dataset_inputs[0].dataset == backtest.inputs.dataset_inputs[0].dataset
    assert curve(client, chosen.info.run_id) == curve(client, alone) == curve(client, study["run_id"])
    assert "schedule.every=3" in backtest.info.run_name

    for run in (*runs, backtest, client.get_run(study["run_id"])):
        days = "holdout." * (run.data.tags["kind"] in ("holdout", "baseline"))
        metrics, equity = run.data.metrics, curve(client, run.info.run_id, f"{days}equity")
        assert set(metrics) >= {days + name for name in SHARED}
        assert not (days and set(metrics) & {*SHARED, "sharpe", "sortino", "calmar"})
        assert 100 * (equity[len(equity) - 1] / equity[0] - 1) == pytest.approx(
            metrics[f"{days}cr"], abs=1e-9
        )
        if run.data.tags.get("baseline", "sma") in ("sma", "single", "vote"):
            assert cli("repeat --json", run.info.run_id).json["same"], run.info.run_name

    traces = traces_of(client, chosen.info.run_id)
    assert len(traces) == sum(study["best"]["outcomes"].values())
    assert all("News analyst" in (span.name for span in each.data.spans) for each in traces)


def test_a_copy_leaves_its_original_alone_and_a_moved_study_resumes_with_its_files_and_traces(
    cli, home, tune, tmp_path, monkeypatch
):
    first = cli(f"{tune} --trials 2").json
    (home / "weights.csv").write_text("date,ticker,weight\n2024-11-01,SIM-A,1\n")
    own = cli("backtest --from 2024-11-01 --json --weights", home / "weights.csv").json["run_id"]
    before, copy = files_in(home), shutil.copytree(home, tmp_path / "copy é")
    monkeypatch.setenv("LOCAL_AGENTS_HOME", str(copy))
    monkeypatch.chdir(copy)
    resumed = cli(tune)
    assert (resumed.json["run_id"], resumed.err.count("from an earlier run")) == (first["run_id"], 2)
    cli(MACD)
    assert files_in(home) == before

    shutil.rmtree(home)
    experiment = Experiment(copy / "mlruns", "studies")
    client = experiment.connection.client
    config = client.download_artifacts(first["run_id"], "best.toml", tmp_path)
    assert Path(config).read_text() == Path(resumed.json["best"]["config"]).read_text()
    trials = {run.data.tags["trial"]: run.info.run_id for run in experiment.runs_tagged("kind", "trial")}
    chosen = trials[str(first["best"]["number"])]
    assert len(trials) == len(experiment.runs_tagged("kind", "trial")) == 4
    assert len(traces_of(client, chosen)) == sum(first["best"]["outcomes"].values())
    assert [run.data.tags["current"] for run in experiment.runs_tagged("kind", "holdout")].count("true") == 1
    assert all(cli("repeat --json", run_id).json["same"] for run_id in (chosen, own))


def test_the_tracking_uri_is_honoured_as_a_database_by_the_ui_and_as_a_server(
    cli, home, tmp_path, monkeypatch
):
    shared = shutil.move(home / "mlruns", tmp_path / "shared")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{shared}/mlflow.db")
    direct = cli(MACD).json["run_id"]
    with started_ui() as (server, port):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url := f"http://127.0.0.1:{port}")
        assert cli("ui --json").json == {"url": url}
        await_port(server, port)
        served, decided = (cli(line).json["run_id"] for line in (MACD, "decide SIM-A --json"))
        client = Connection(home / "mlruns").client
        assert curve(client, served) == curve(client, direct)
        assert client.get_run(served).data.to_dictionary()["metrics"] == client.get_run(direct).data.metrics
        assert client.get_run(served).data.params == client.get_run(direct).data.params
        assert "News analyst" in (span.name for span in traces_of(client, decided)[0].data.spans)
        assert json.loads(cli("repeat --json", served).out)["same"]
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    down = cli(MACD)
    assert (down.status, url in down.err, "unset MLFLOW_TRACKING_URI" in down.err) == (1, True, True)
    assert not (home / "mlruns" / "mlflow.db").exists()
