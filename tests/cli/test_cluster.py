import os
import shutil
import signal
import socket
from functools import partial

import pytest

from benchmarks.random_weights import write_random_model
from local_agents.llm.backends import dask
from local_agents.llm.opener import open_model
from tests.conftest import ROOT
from tests.llm.tiny import TINY
from tests.llm.workers import two_workers
from tests.scripted import ScriptedOpener, WordCounter

STUDY = "tune tiny.toml --json"


class Mortal(WordCounter):
    """The first worker to finish three batches is killed in the middle of its next."""

    def __init__(self, grave, name):
        super().__init__(name)
        self.grave = grave

    async def run(self, calls):
        async for result in super().run(calls):
            if len(self.batches) > 3 and not self.grave.exists():
                self.grave.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            yield result


def on_workers(kind):
    """An opener whose workers run `kind(name)` where a `WordCounter` is expected."""

    def open_on_cluster(name, profile, library, cluster):
        info = ScriptedOpener()(name, profile, library).info
        return dask.ClusterModel(cluster, info, partial(kind, name))

    return open_on_cluster


def other_model(name):
    return WordCounter("another")


@pytest.fixture(scope="module")
def address():
    with two_workers() as started:
        yield started


def test_a_worker_with_another_engine_is_refused(cli, address):
    ran = cli("decide SIM-A --cluster", address, opener=on_workers(other_model))
    assert (ran.status, "Install the same release" in ran.err) == (2, True)


def test_a_worker_without_the_model_file_says_so(cli, address, tmp_path):
    write_random_model(mine := tmp_path / "mine.gguf", TINY, [])
    ran = cli("decide SIM-A --cluster", address, "--set", f"models.quick={mine}", opener=open_model)
    assert (ran.status, "has no copy of mine" in ran.err) == (2, True)


def test_a_study_survives_a_workers_death_with_the_same_result(cli, home, address, tmp_path, monkeypatch):
    shutil.copy(ROOT / "tests" / "faults" / "tiny.toml", home)
    elsewhere = shutil.copytree(home, tmp_path / "elsewhere")
    alone = cli(STUDY).json
    monkeypatch.setenv("LOCAL_AGENTS_HOME", str(elsewhere))
    spread = cli(STUDY, "--cluster", address, opener=on_workers(partial(Mortal, tmp_path / "grave"))).json
    assert (tmp_path / "grave").exists()

    def substance(study):
        trials = [(each["params"], each["sharpe"], each["outcomes"]) for each in study["trials"]]
        return trials, study["holdout"]["metrics"], study["verdict"], study["usage"]["computed_calls"]

    assert substance(spread) == substance(alone)
    assert cli(STUDY).json["usage"]["computed_calls"] == 0  # the workers' replies are in the one cache


def test_an_address_with_no_scheduler_is_bad_input(cli, monkeypatch):
    monkeypatch.setattr(dask, "_SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        ran = cli("decide SIM-A --cluster", f"tcp://127.0.0.1:{closed.getsockname()[1]}", opener=open_model)
    assert (ran.status, "No Dask scheduler answers" in ran.err) == (2, True)
