import sqlite3
from contextlib import closing
from datetime import date, timedelta

import pytest

from local_agents.app.workspace import Workspace
from local_agents.cli.main import main
from local_agents.llm.cache import CallCache
from local_agents.llm.model import Reply
from local_agents.llm.model_files.profiles import CPU
from tests.commands import Ran
from tests.llm.test_library import write_gguf

REPLY = Reply(10, "words " * 100, cached=True)
TODAY = date.today()


def key(name, number):
    return f"{name} {number}".encode()


@pytest.fixture
def cache(capsys, tmp_path, monkeypatch):
    monkeypatch.setenv("LOCAL_AGENTS_HOME", str(tmp_path))
    monkeypatch.delenv("LOCAL_AGENTS_MODELS", raising=False)
    return lambda line: Ran(main(["cache", *line.split()]), *capsys.readouterr())


@pytest.fixture
def filled(cache, tmp_path):
    """100 calls each of a named model, one used by its path and one deleted since. Half are 40 days old."""
    workspace = Workspace.from_environment()
    files = ("models/named.gguf", "elsewhere/by-path.gguf", "models/gone.gguf")
    with closing(CallCache(workspace.call_cache)) as calls:
        for fill, file in enumerate(files):
            model = workspace.open_model(str(write_gguf(tmp_path / file, fill)), CPU).info
            for number in range(100):
                calls.put(key(model.name, number), model, REPLY)
    (tmp_path / files[-1]).unlink()
    with closing(sqlite3.connect(workspace.call_cache)) as database, database:
        database.execute("UPDATE replies SET used = used - 40 WHERE substr(hex(key), -1) < '5'")
    return workspace


def counts(document):
    return {each["model"]: each["calls"] for each in document["models"]}


def test_show_gives_each_models_calls_and_whether_its_weights_are_there(cache, filled):
    shown = cache("show --json").json
    assert (shown["calls"], shown["bytes"]) == (300, filled.call_cache.stat().st_size)
    assert [(each["model"], each["nominal_tokens"], each["installed"]) for each in shown["models"]] == [
        ("by-path", 1000, True),
        ("gone", 1000, False),
        ("named", 1000, True),
    ]
    assert ["gone", "100", "1,000", str(TODAY), "gone"] in map(str.split, cache("show").out.splitlines())


def test_an_empty_workspace_gets_no_cache(cache, tmp_path):
    assert cache("show --json").json["calls"] == cache("prune --all --json").json["calls"] == 0
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("conditions", "left"),
    [
        ("--all", {}),
        ("--model named", {"by-path": 100, "gone": 100}),
        ("--uninstalled", {"by-path": 100, "named": 100}),
        ("--unused 40", {"by-path": 50, "gone": 50, "named": 50}),
        ("--unused 30 --model named", {"by-path": 100, "gone": 100, "named": 50}),
    ],
)
def test_prune_deletes_what_its_dry_run_showed_and_frees_the_space(cache, filled, conditions, left):
    size = filled.call_cache.stat().st_size
    foreseen = cache(f"prune {conditions} --dry-run --json").json
    assert cache("show --json").json["calls"] == 300
    pruned = cache(f"prune {conditions} --json").json
    assert counts(cache("show --json").json) == left
    assert pruned["calls"] == foreseen["calls"] == 300 - sum(left.values())
    assert (
        pruned["freed_bytes"] == size - filled.call_cache.stat().st_size > len(REPLY.text) * pruned["calls"]
    )


@pytest.mark.parametrize("days", [41, 10**9])
def test_calls_used_since_then_stay(cache, filled, days):
    assert cache(f"prune --unused {days} --json").json["calls"] == 0


def test_reading_a_call_counts_as_using_it(cache, filled):
    with closing(CallCache(filled.call_cache)) as calls:
        assert calls.get(key("named", 0)) == REPLY
    (old,) = cache("prune --unused 30 --model named --json").json["models"]
    assert (old["calls"], old["last_used"]) == (49, str(TODAY - timedelta(40)))


@pytest.mark.parametrize(
    ("line", "cause"),
    [("", "Say what"), ("--all --unused 3", "Say what"), ("--model nmaed", "by-path, gone, named")],
)
def test_an_unclear_prune_deletes_nothing(cache, filled, line, cause):
    ran = cache(f"prune {line}")
    assert (ran.status, cause in ran.err, cache("show --json").json["calls"]) == (2, True, 300)


def test_a_running_command_goes_on_after_a_prune(cache, filled):
    model = filled.open_model("named", CPU).info
    with closing(CallCache(filled.call_cache)) as running:
        running.put(b"before", model, REPLY)
        assert cache("prune --all --json").json["bytes"] < 50_000
        assert running.get(b"before") is None
        running.put(b"after", model, REPLY)
    assert counts(cache("show --json").json) == {"named": 1}
