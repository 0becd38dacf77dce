import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from threading import Timer

import pytest

from local_agents.errors import BadInputError, LocalAgentsError
from local_agents.llm.model import Usage
from local_agents.tracking import database
from local_agents.tracking.connection import Address, Connection
from local_agents.tracking.store import Entry, Experiment
from local_agents.tracking.study_log import open_study

# Two of these race to make the store. Each then holds a study with a trial half logged, until it is killed.
COMMAND = """
import sys
from pathlib import Path
from local_agents.llm.model import Usage
from local_agents.tracking.store import Entry, Experiment
from local_agents.tracking.study_log import open_study

def hang(*_):
    print("logging", flush=True)
    sys.stdin.read()

with open_study(Path(sys.argv[1]), sys.argv[2], "", {}, Usage()) as log:
    log.add_child("0", "trial 0", Entry)
    Experiment.log = hang
    log.add_child("1", "trial 1", Entry)
"""


def test_two_commands_make_one_store_and_a_killed_study_ends_and_resumes_in_its_own_runs(tmp_path):
    def statuses(study):
        runs = Experiment(tmp_path, "studies").runs_tagged("study", study)
        return sorted((run.info.run_name, run.info.status) for run in runs)

    def expected(study, status):
        return [(f"{study} ", status), (f"trial 0 of {study}", "FINISHED"), (f"trial 1 of {study}", status)]

    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([sys.executable, "-c", COMMAND, tmp_path, "killed"], **options) as killed,
        subprocess.Popen([sys.executable, "-c", COMMAND, tmp_path, "live"], **options) as live,
    ):
        assert [each.stdout.readline() for each in (killed, live)] == ["logging\n"] * 2
        killed.kill()
        assert killed.wait() == -signal.SIGKILL
        assert statuses("killed") == expected("killed", "KILLED")
        dead = [run.info for run in Experiment(tmp_path, "studies").runs_tagged("study", "killed")]
        assert max(run.end_time for run in dead) == max(run.start_time for run in dead)
        with pytest.raises(LocalAgentsError, match="running already"):
            open_study(tmp_path, "live", "", {}, Usage()).__enter__()
        assert statuses("live") == expected("live", "RUNNING")
        live.kill()

    with open_study(tmp_path, "killed", "", {}, Usage()) as log:
        for number in "01":
            log.add_child(number, f"trial {number}", Entry)
    assert statuses("killed") == expected("killed", "FINISHED")

    experiment = Experiment(tmp_path, "studies")
    experiment.log(log.run_id, Entry(metrics={"sharpe": 1}, curves={"equity": {0: 1, 1: 2, 2: 3}}))
    experiment.log(log.run_id, Entry(metrics={"sharpe": None}, curves={"equity": {0: 1, 1: 5}}))
    client = experiment.connection.client
    assert [each.value for each in client.get_metric_history(log.run_id, "equity")] == [1, 5]
    metrics = client.get_run(log.run_id).data.metrics
    assert (metrics["equity"], "sharpe" in metrics) == (5, False)


def test_a_damaged_store_is_named_and_left_as_it_is(tmp_path):
    (tmp_path / "mlflow.db").write_text("notes " * 200)
    with pytest.raises(BadInputError, match=r"mlflow\.db: it is damaged"):
        Connection(tmp_path)
    assert (tmp_path / "mlflow.db").read_text() == "notes " * 200


@pytest.mark.parametrize(
    "uri", ["mlruns", "file:///tmp/mlruns", "sqlite:///", "sqlite:///:memory:", "http://"]
)
def test_a_tracking_uri_that_names_no_store_is_refused(tmp_path, monkeypatch, uri):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    with pytest.raises(BadInputError, match="MLFLOW_TRACKING_URI is"):
        Address(tmp_path)


def test_a_password_is_not_shown(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "postgresql://me:se@cret@127.0.0.1/runs")
    assert Address(tmp_path).shown == "postgresql://127.0.0.1/runs"


def test_metrics_wait_for_another_writer(tmp_path):
    experiment = Experiment(tmp_path, "waiting")
    with (
        experiment.new_run("run", {}) as run_id,
        closing(sqlite3.connect(tmp_path / "mlflow.db", check_same_thread=False)) as other,
    ):
        other.execute("BEGIN IMMEDIATE")
        Timer(0.2, other.rollback).start()
        experiment.log(run_id, Entry(metrics={"sharpe": 1.5}))
    assert experiment.connection.client.get_run(run_id).data.metrics == {"sharpe": 1.5}


def test_the_installed_mlflow_has_a_tested_schema(tmp_path):
    assert Connection(tmp_path).direct == tmp_path / "mlflow.db"


def test_an_untested_schema_is_written_through_the_public_api_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "TESTED_REVISIONS", set())
    monkeypatch.setattr(database, "_transaction", None)
    experiment = Experiment(tmp_path / "here", "later")
    with experiment.new_run("run", {}) as run_id:
        experiment.log(run_id, Entry({"a": 1}, {"sharpe": 1.5}, {"equity": {0: 1, 1: 2}}))
    data = experiment.connection.client.get_run(run_id).data
    assert (data.params, data.metrics) == ({"a": "1"}, {"sharpe": 1.5, "equity": 2})
    with pytest.raises(BadInputError, match="was moved"):
        Connection(shutil.copytree(tmp_path / "here", tmp_path / "there"))
