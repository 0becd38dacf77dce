"""Kills, interrupts, full disks and second commands. One file, so that one worker loads the libraries."""

import json
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, suppress
from multiprocessing import forkserver
from pathlib import Path

import pandas as pd
import pytest

from local_agents.llm.model_files.library import ModelLibrary
from local_agents.market.store.market_store import MarketStore
from local_agents.strategies.journal import read_journal
from tests.conftest import ROOT
from tests.faults.hub import Hub
from tests.faults.processes import (
    FORKS,
    TUNE,
    Command,
    Fault,
    fill_disk,
    furnish,
    interrupt,
    kill,
    pause,
    run,
)
from tests.llm.test_convert import checkpoint  # noqa: F401 - a fixture

PULL = "models pull smollm2-135m --json"
DECIDE = "decide SIM-A --record --config desk.toml --json"
RESUME = "Interrupted. Finished work is kept: run the same command to go on."
# How many of a study's 20 kills fall on each place. The first two are written only in a new workspace.
KILLS = {"market": 1, "new mlflow": 1, "cache": 4, "study": 5, "mlflow": 5, "files": 4}


@pytest.fixture(scope="module")
def hub():
    with Hub() as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        yield hub
        hub.shutdown()


@pytest.fixture(scope="module", autouse=True)
def forks(hub, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("LOCAL_AGENTS_MODELS", "MLFLOW_TRACKING_URI", "HF_TOKEN", "HF_HUB_OFFLINE"):
            patch.delenv(name, raising=False)
        patch.setenv("PYTHONPATH", str(ROOT))
        patch.setenv("LOCAL_AGENTS_DEVICE", "cpu")
        patch.setenv("HF_ENDPOINT", hub.url)
        patch.setenv("HF_HOME", str(tmp_path_factory.mktemp("hub")))
        patch.setenv("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        patch.setenv("no_proxy", "127.0.0.1")
        FORKS.set_forkserver_preload(["tests.faults.preloaded"])
        forkserver.ensure_running()


@pytest.fixture(scope="module")
def used(tmp_path_factory):
    """A workspace with a market and an MLflow store, which take seconds to make."""
    home = furnish(tmp_path_factory.mktemp("used") / "home")
    (home / "desk.toml").write_text('models.deep = "smollm2-135m"')
    assert run(home, "data simulate --signal planted").status == 0
    assert run(home, "backtest SIM-B --strategy buy-and-hold --from 2024-06-01").status == 0
    return home


@pytest.fixture
def home(used, tmp_path):
    return shutil.copytree(used, tmp_path / "home")


@pytest.fixture
def new(tmp_path):
    return furnish(tmp_path / "new")


@pytest.fixture(scope="module")
def unbroken(used, tmp_path_factory):
    """The study's steps, the calls that it computed, and its result."""
    home = shutil.copytree(used, tmp_path_factory.mktemp("unbroken") / "home")
    command = Command(home, TUNE)
    study = command.end().json
    assert (len(study["trials"]), study["holdout"]["looks"]) == (3, 1)
    return command.steps, study["usage"]["computed_calls"], result_of(study, home)


def query(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(sql).fetchall()


def result_of(study, home):
    """All that a study gives and leaves, less what differs between two unbroken ones."""
    name, runs = Path(study["best"]["config"]).parent.name, home / "mlruns" / "mlflow.db"
    study = json.loads(json.dumps(study).replace(str(home), ""))
    del study["usage"], study["run_id"], study["estimate"]["seconds"]
    own = f"run_uuid IN (SELECT run_uuid FROM tags WHERE key = 'study' AND value = '{name}')"
    tables = {
        "tags": "key, iif(key LIKE 'mlflow.%', '', value)",
        "params": "key, value",
        "metrics": "key, step, iif(key LIKE 'usage.%', 0, value)",
    }
    logged = {
        table: sorted(
            query(runs, f"SELECT name, {columns} FROM runs JOIN {table} USING (run_uuid) WHERE {own}")
        )
        for table, columns in tables.items()
    }
    listed = query(runs, f"SELECT name, status, run_uuid FROM runs WHERE {own}")
    return study | {
        "runs": sorted((name, status) for name, status, _ in listed),
        "logged": logged,
        "artifacts": sorted(
            (name, path.name)
            for name, _, run_id in listed
            for path in home.glob(f"mlruns/artifacts/{run_id}/artifacts/*")
        ),
        "traces": query(runs, "SELECT count(DISTINCT trace_id), count(*) FROM spans"),
        "files": sorted(path.name for path in (home / "tuning" / name).iterdir()),
    }


def leftovers(home):
    patterns = (".draft-*", "*-journal", "*-wal", "*.partial", "*.incomplete")
    return [path for pattern in patterns for path in home.rglob(pattern)]


def finished_trials(ran):
    return sum(line.startswith("[") for line in ran.err.splitlines())


def assert_clear_failure(ran, status, *words):
    message = ran.err.partition("error: ")[2]
    assert (ran.status, message.count("\n") in (1, 2), "Traceback" in ran.err) == (status, True, False), (
        ran.err
    )
    assert all(word in message for word in words), message


def write_prices(home, *tickers):
    days = pd.bdate_range("2024-02-01", "2024-02-15", name="date")
    folder = home / "-".join(tickers) / "prices"
    folder.mkdir(parents=True)
    for ticker in tickers:
        bars = pd.DataFrame({"open": 10, "high": 12, "low": 9, "close": 11, "volume": 100}, days)
        bars.to_csv(folder / f"{ticker}.csv")
    return f"data import {folder.parent.name}"


def stored(home):
    store = MarketStore(home / "data" / "market.sqlite")
    return {ticker: len(store.load([ticker]).bars(ticker)) for ticker in store.tickers(simulated=False)}


@pytest.fixture
def empty(tmp_path):
    (tmp_path / "empty").mkdir()
    return tmp_path / "empty"


@pytest.fixture
def served(hub, checkpoint):  # noqa: F811
    hub.files, hub.sent = {path.name: path.read_bytes() for path in checkpoint.iterdir()}, []
    return hub


# Kills


@pytest.mark.parametrize(
    ("place", "part"), [(place, part) for place in KILLS for part in range(KILLS[place])]
)
def test_a_killed_study_resumes_to_the_unbroken_result(request, unbroken, place, part):
    steps, computed, result = unbroken
    count, parts = steps.count(place), KILLS[place]
    home = request.getfixturevalue("home" if count else "new")
    # One seeded step in each of the place's equal parts. A new store takes over a hundred.
    within = range(part * count // parts, (part + 1) * count // parts) or range(100)
    number = 1 + random.Random(f"{place} {part}").choice(within)

    killed = run(home, TUNE, Fault(kill, place, number))
    assert killed.status == -signal.SIGKILL
    resumed = run(home, TUNE)

    assert result_of(resumed.json, home) == result
    assert {status for _, status in result["runs"]} == {"FINISHED"}
    assert resumed.err.count("from an earlier run") >= finished_trials(killed)
    struck = [index for index, each in enumerate(steps) if each == place][number - 1] if count else 0
    lost = resumed.json["usage"]["computed_calls"] - steps[struck:].count("model")
    assert steps.count("model") == computed
    assert lost in (0, 1)  # a reply that was on its way into the cache
    assert leftovers(home) == []


def test_a_killed_import_stores_nothing_and_can_be_run_again(empty):
    assert run(empty, write_prices(empty, "AAA")).status == 0
    line = write_prices(empty, "BBB", "CCC")
    whole = Command(shutil.copytree(empty, empty.with_name("whole")), line)
    assert whole.end().status == 0
    last = whole.steps.count("market")
    for number in (1, last // 3, 2 * last // 3, last):
        assert run(empty, line, Fault(kill, "market", number)).status == -signal.SIGKILL
        assert stored(empty) == {"AAA": 11}
    assert run(empty, line).status == 0
    assert (stored(empty), leftovers(empty)) == ({"AAA": 11, "BBB": 11, "CCC": 11}, [])


def test_a_pull_killed_anywhere_shows_no_part_of_a_model_and_keeps_what_arrived(served, tmp_path):
    def folder(name):
        (tmp_path / name).mkdir()
        return tmp_path / name

    whole = Command(folder("whole"), PULL)
    (wanted,) = (each["sha256"] for each in whole.end().json["models"])
    for number in range(whole.steps.count("files"), 0, -3):
        home = folder(str(number))
        assert run(home, PULL, Fault(kill, "files", number)).status == -signal.SIGKILL
        library, served.sent = ModelLibrary(home / "models"), []
        assert [each.sha256 for each in library.installed()] == [wanted] * len(
            list(home.glob("models/*.gguf"))
        )
        arrived = {path.name for path in home.glob("models/.*.partial/*")}
        assert run(home, PULL).json["models"][0]["sha256"] == wanted
        assert (arrived & set(served.sent), leftovers(home)) == (set(), [])


def test_pulls_that_are_killed_again_and_again_pile_up_nothing(served, empty):
    for _ in range(3):
        assert run(empty, PULL, Fault(kill, "arrival")).status == -signal.SIGKILL
    assert len(list(empty.rglob("*.incomplete"))) == 1


# Ctrl-C


def swallowed(parent):
    """As in a callback from C, after which the command would go on."""
    with suppress(KeyboardInterrupt):
        interrupt(parent)
    pause(parent)


def turned_into_another_error(parent):
    """As numpy and other extensions do while they are imported."""
    with suppress(KeyboardInterrupt):
        interrupt(parent)
    raise ImportError("numpy._core.multiarray failed to import")


@pytest.mark.parametrize("strike", [interrupt, turned_into_another_error])
def test_ctrl_c_ends_a_study_and_its_run_and_says_how_to_resume(home, strike):
    ran = run(home, TUNE, Fault(strike, "model", 5))
    assert (ran.status, ran.err.endswith(f"{RESUME}\n"), "rror" in ran.err) == (130, True, False), ran.err
    assert query(home / "mlruns" / "mlflow.db", "SELECT name FROM runs WHERE status = 'RUNNING'") == []


def test_ctrl_c_ends_a_command_that_does_not_notice_it(empty):
    ran = run(empty, write_prices(empty, "AAA"), Fault(swallowed, "market", 20))
    assert (ran.status, ran.err.strip(), stored(empty)) == (130, RESUME, {})


@pytest.mark.parametrize(
    "module", ["local_agents.cli.main", "pydantic_core", "numpy._core._multiarray_umath"]
)
def test_ctrl_c_while_libraries_load_shows_no_traceback(empty, module):
    code = (
        "import signal, sys; from local_agents.cli.program import run;"
        f"sys.addaudithook(lambda e, a: e == 'import' and a[0] == {module!r} and signal.raise_signal(2));"
        "run()"
    )
    environment = os.environ | {"LOCAL_AGENTS_HOME": str(empty)}
    ran = subprocess.run(
        [sys.executable, "-c", code, "tune"], capture_output=True, text=True, env=environment
    )
    assert (ran.returncode, ran.stderr.strip()) == (130, RESUME)


# A full disk


def test_a_study_that_fills_the_disk_says_so_and_resumes_once_there_is_room(home, unbroken):
    for place, number, named in (
        ("mlflow", 1, "MLflow store"),
        ("cache", 20, "call cache"),
        ("study", 1, "the study"),
        ("draft", 1, "best.toml"),
    ):
        assert_clear_failure(
            run(home, TUNE, Fault(fill_disk, place, number)), 1, named, "Free some disk space"
        )
    assert (result_of(run(home, TUNE).json, home), leftovers(home)) == (unbroken[2], [])


def test_an_import_that_fills_the_disk_stores_nothing(empty):
    assert run(empty, write_prices(empty, "AAA")).status == 0
    ran = run(empty, write_prices(empty, "BBB"), Fault(fill_disk, "market", 5))
    assert_clear_failure(ran, 1, "market store", "Free some disk space")
    assert stored(empty) == {"AAA": 11}


@pytest.mark.parametrize(("place", "downloads"), [("arrival", 1), ("conversion", 4)])
def test_a_pull_that_fills_the_disk_keeps_what_arrived(served, empty, place, downloads):
    assert_clear_failure(run(empty, PULL, Fault(fill_disk, place)), 1, "Free some disk space")
    assert (len(served.sent), list(empty.rglob("*.gguf"))) == (downloads, [])
    assert run(empty, PULL).status == 0
    assert len(served.sent) == 4


# Two commands at once


def one_behind_the_other(home, first, place, second, number=1):
    """The second starts while the first is held inside its write."""
    ahead = Command(home, first, Fault(pause, place, number)).paused()
    behind = Command(home, second).saying("Waiting for another command")
    return ahead.go_on().end(), behind.end()


def test_two_imports_are_both_stored(empty):
    both = one_behind_the_other(empty, write_prices(empty, "AAA"), "market", write_prices(empty, "BBB"), 15)
    assert ([ran.status for ran in both], stored(empty)) == ([0, 0], {"AAA": 11, "BBB": 11})


def test_two_pulls_download_once(served, empty):
    first, second = one_behind_the_other(empty, PULL, "arrival", PULL)
    assert (first.json, sorted(served.sent)) == (second.json, sorted(served.files))


def test_two_recorded_decisions_are_both_in_the_journal(home):
    both = one_behind_the_other(home, DECIDE, "journal", DECIDE.replace("SIM-A", "SIM-B"))
    assert [ran.status for ran in both] == [0, 0]
    assert [entry.ticker for entry in read_journal(home / "data" / "journal.jsonl")] == ["SIM-A", "SIM-B"]


def test_a_running_study_refuses_its_twin_and_outlasts_a_prune(home, unbroken):
    steps, _, result = unbroken
    first = Command(home, TUNE, Fault(pause, "model", steps.count("model") // 2)).paused()
    assert_clear_failure(run(home, TUNE), 1, "running already", "Wait")
    assert run(home, "cache prune --all --json").json["calls"] > 0
    assert result_of(first.go_on().end().json, home) == result


def test_two_studies_and_a_backtest_start_together_in_a_new_workspace(new, unbroken):
    write_prices(new, "AAA")
    assert run(new, "data import AAA").status == 0
    elsewhen = f"{TUNE} --trials 1 --to 2024-09-30"  # on the same days it would be a second look
    lines = (TUNE, elsewhen, "backtest AAA --strategy buy-and-hold --json")
    study, other, backtest = (command.end().json for command in [Command(new, line) for line in lines])
    found, expected = result_of(study, new), unbroken[2]
    assert found | {"traces": None} == expected | {"traces": None}
    statuses = dict(query(new / "mlruns" / "mlflow.db", "SELECT run_uuid, status FROM runs"))
    assert {other["run_id"], backtest["run_id"]} < statuses.keys()
    assert set(statuses.values()) == {"FINISHED"}
