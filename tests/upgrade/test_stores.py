"""Every store of the released version opens whole."""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from local_agents.app.workspace import Workspace
from local_agents.llm.cache import CachedModel, CallCache
from local_agents.llm.model import Score
from local_agents.market.store.schemas import SHAPES
from local_agents.settings import read_config
from local_agents.storage import Format
from local_agents.strategies.journal import read_journal
from local_agents.tracking.connection import Connection
from local_agents.tracking.ui import ways_in
from local_agents.tune.definition import read_definition
from local_agents.tune.search import search
from tests.scripted import results
from tests.tracking.saved_views import runs_shown

# Opens the store, and dies at a statement of the migration. A small cache makes it write to the file by then.
KILLED_AT = """
import os, signal, sqlite3, sys
from pathlib import Path
from local_agents.market.store import database

def connect(*arguments, plain=sqlite3.connect, **options):
    connection = plain(*arguments, **options)
    connection.execute("PRAGMA cache_size = 1")
    connection.set_trace_callback(lambda sql: sys.argv[2] in sql and os.kill(os.getpid(), signal.SIGKILL))
    return connection

sqlite3.connect = connect
with database.reading(Path(sys.argv[1])):
    pass
"""


def like(now, then):
    """`now`, less the fields that are new."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: like(now[key], value) for key, value in then.items() if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [*map(like, now, then)]
    return now


def query(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(sql).fetchall()


def assert_market_is_whole(cli, home, released_home, shown):
    lines = [line for line in shown["commands"] if line.startswith("data show")]
    assert len({line.split()[-1] for line in lines}) == 7
    for line in lines:
        assert like(cli(f"{line} --json").json, shown["commands"][line]) == shown["commands"][line], line
    spans = (
        [
            [each[key] for key in ("ticker", "kind", "interval", "adjustment", "rows")]
            for each in listed["series"]
        ]
        for listed in (cli("data list --json").json, shown["commands"]["data list"])
    )
    assert next(spans) == next(spans)
    assert [name for _, name in Workspace.from_environment().store.names()["ACME"]] == ["Acme Corp"]
    now, then = (each / "data" / "market.sqlite" for each in (home, released_home))
    for table in ("series", "simulation", *(shape.name for shape in SHAPES.values())):
        columns = ", ".join(
            f'"{name}"' for (name,) in query(then, f"SELECT name FROM pragma_table_info('{table}')")
        )
        rows = f"SELECT {columns} FROM {table} ORDER BY {columns}"
        assert query(now, rows) == query(then, rows) != []
    assert query(now, "PRAGMA user_version") == [(Format.MARKET_STORE,)]


def test_the_market_store(cli, home, released_home, shown):
    assert_market_is_whole(cli, home, released_home, shown)


@pytest.mark.parametrize("statement", ["CREATE TABLE former_news", "COMMIT"])
def test_the_market_store_after_its_migration_was_killed(cli, home, released_home, shown, statement):
    store = home / "data" / "market.sqlite"
    killed = subprocess.run([sys.executable, "-c", KILLED_AT, store, statement], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert store.with_name("market.sqlite-journal").exists()
    assert_market_is_whole(cli, home, released_home, shown)


def test_what_was_stored_can_be_corrected_and_nothing_is_there_to_undo(cli, home, released_home, shown):
    assert cli("data undo").status == 2
    assert cli("data remove BOLT --json").json["rows"] == cli("data undo --json").json["rows"] == 124
    assert_market_is_whole(cli, home, released_home, shown)


def test_a_jump_that_was_stored_stops_a_run_until_it_is_explained(cli):
    line = "backtest JUMP --strategy buy-and-hold --from 2024-03-01 --to 2024-06-28 --json"
    refused = cli(line)
    assert (refused.status, "data split JUMP 2024-04-15=4" in refused.err) == (2, True)
    assert cli("data split JUMP 2024-04-15=4").status == 0
    assert cli(line).json["metrics"]["cr"] == pytest.approx(4 * (100 - 73.8116) - 100, abs=0.01)


def test_the_call_cache(cli, home, shown):
    path, then = home / "data" / "calls.sqlite", shown["commands"]["cache show"]
    assert cli("cache show --json").json["calls"] == then["calls"]
    with closing(CallCache(path)) as cache:
        replies = [cache.get(key) for (key,) in query(path, "SELECT key FROM replies")]
    assert sum(reply.nominal_tokens for reply in replies) == then["models"][0]["nominal_tokens"]


def test_decision_records(cli, shown):
    lines = [line for line in shown["commands"] if line.startswith("show")]
    assert len(lines) == 3
    for line in lines:
        assert like(cli(f"{line} --json").json, shown["commands"][line]) == shown["commands"][line]
        said = cli(line).out
        readings = [
            step["output"]["probability"]
            for decision in shown["commands"][line]["decisions"]
            for step in decision["steps"]
            if step["task"] == "reading"
        ]
        assert "Outcome: trade" in said and f"N1 {readings[0]:.2f} " in said


def test_the_journal_is_scored_as_it_was_and_can_grow(cli, home, shown):
    now, then = cli("backtest --journal --json").json, shown["runs"]["journal"]
    assert (like(now["metrics"], then["metrics"]), like(now["fills"], then["fills"])) == (
        pytest.approx(then["metrics"]),
        then["fills"],
    )
    path = home / "data" / "journal.jsonl"
    (first,) = read_journal(path)
    assert cli("decide ACME --config desk.toml --record --json").json["journal"]["added"] == ["ACME"]
    assert read_journal(path)[0] == first


def test_settings_files_are_read_and_decide(cli, home, shown):
    (best,) = (home / "tuning").glob("*/best.toml")
    assert (
        read_config(best)["schedule"]["every"] == shown["runs"]["study"]["best"]["params"]["schedule.every"]
    )
    for path in (best, "desk.toml"):
        assert cli("decide ACME --as-of 2024-06-12 --json --config", path).json["decisions"][0]["lean"]


def test_a_cached_call_is_still_found(home, shown, cached_model):
    (decision,) = shown["runs"]["decision"]["decisions"]
    step = next(each for each in decision["steps"] if each["task"] == "reading")
    with closing(CallCache(home / "data" / "calls.sqlite")) as cache:
        call = Score(step["prompt"], "The news is", ("negative", "positive"))
        (reply,) = results(CachedModel(cached_model, cache), [call])
    assert reply.log_odds == pytest.approx(step["output"]["log_odds"])


def test_the_study_stays_whole_and_its_trials_are_not_mixed_with_those_of_todays_desk(cli, home, shown):
    (earlier,) = (home / "tuning").glob("*/study.db")
    stored = {path: path.read_bytes() for path in earlier.parent.iterdir() if path.is_file()}
    now, then = cli("tune study.toml --config desk.toml --json").json, shown["runs"]["study"]
    assert now["run_id"] != then["run_id"] and {path: path.read_bytes() for path in stored} == stored
    assert len(query(earlier, "SELECT * FROM trials")) == len(then["trials"])


def test_stored_trials_load_though_they_do_not_say_when_they_ran(home, shown):
    (stored,) = (home / "tuning").glob("*/study.db")
    trials = search(read_definition(home / "study.toml"), stored.parent, pytest.fail, lambda _: None)
    assert [(each.metrics.sharpe, each.wall_time) for each in trials] == [
        (each["sharpe"], None) for each in shown["runs"]["study"]["trials"]
    ]


def test_the_ui_opens_a_stored_study_on_its_trials_alone(home, shown):
    then, (trials, holdout, *_) = shown["runs"]["study"], ways_in(home / "mlruns").values()
    view, runs = runs_shown(home, trials)
    assert view["compareRunCharts"][0]["xaxis"]["key"] == "schedule.every"
    assert sorted((run.params["schedule.every"], run.metrics.get("sharpe")) for run in runs) == sorted(
        (str(each["params"]["schedule.every"]), each["sharpe"]) for each in then["trials"]
    )
    view, runs = runs_shown(home, holdout)
    assert (len(runs), view["orderByKey"]) == (1 + len(then["baselines"]), "metrics.`sharpe`")


def test_mlflow_runs_with_their_figures_and_manifests(home, shown):
    client = Connection(home / "mlruns").client
    for then in shown["runs"].values():
        run = client.get_run(then["run_id"])
        assert run.info.status == "FINISHED"
        assert "repeat.json" in [each.path for each in client.list_artifacts(run.info.run_id)]
        recorded = {key: value for key, value in then.get("metrics", {}).items() if value is not None}
        assert like(run.data.metrics, recorded) == recorded
