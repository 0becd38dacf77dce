"""Every store of the table in docs/architecture.md, damaged or from a later release."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.conftest import LIBRARY, ROOT

TUNE = "tune tiny.toml --trials 1 --json"
DECIDE = "decide SIM-A --record --json"
NEWER = '{"format_version": 2, "unheard_of": true}\n'


@pytest.fixture
def tuned(cli, home):
    shutil.copy(ROOT / "tests" / "faults" / "tiny.toml", home)
    return cli(TUNE).json


def execute(path, sql):
    with closing(sqlite3.connect(path)) as connection, connection:
        assert connection.execute(sql).rowcount != 0


def assert_refused(cli, line, path, *words):
    before = path.read_bytes()
    ran = cli(line)
    message = ran.err.partition("error: ")[2]
    assert (ran.status, message.count("\n")) == (2, 1), ran.err
    assert all(word in message for word in (path.name, *words)), message
    assert path.read_bytes() == before


def test_a_store_from_a_later_release_is_refused_and_left_alone(cli, home, tuned):
    (study,), (look, *_) = home.glob("tuning/*/study.db"), home.glob("data/looks/*.json")
    exam = home / "data" / "exams" / f"{LIBRARY.resolve('smollm2-135m').sha256[:16]}.json"
    record, policy = home / "data" / "decisions" / "later.json", home / "policy.toml"
    # In the reverse of the order in which a study reads them, so that none need be put back.
    for path, change, line in (
        (record, NEWER.replace("2", "3"), "export"),
        (home / "data" / "journal.jsonl", NEWER, DECIDE),
        (policy, "format_version = 2", "decide SIM-A --set coordinator.policy=policy.toml"),
        (look, NEWER, TUNE),
        (study, "UPDATE study_user_attributes SET value_json = '2'", TUNE),
        (exam, NEWER, TUNE),
        (
            home / "mlruns" / "mlflow.db",
            "UPDATE experiment_tags SET value = 2 WHERE key LIKE '%version'",
            TUNE,
        ),
        (home / "data" / "calls.sqlite", "PRAGMA user_version = 2", TUNE),
        (home / "data" / "market.sqlite", "PRAGMA user_version = 3", TUNE),
        (home / "tiny.toml", "format_version = 2", TUNE),
    ):
        path.parent.mkdir(exist_ok=True)
        (execute if path.suffix in (".db", ".sqlite") else type(path).write_text)(path, change)
        assert_refused(
            cli,
            line,
            path,
            f"format {2 + (path.name in ('market.sqlite', 'later.json'))}",
            "Upgrade local-agents",
        )


def test_a_damaged_store_is_named_and_its_cure_gives_the_same_study(cli, home, tuned):
    (study,) = home.glob("tuning/*/study.db")
    execute(study, "UPDATE trial_user_attributes SET value_json = '{'")
    assert_refused(cli, TUNE, study, "damaged", "Delete it")
    for path, cure in (
        (study, "Delete it"),
        (home / "data" / "calls.sqlite", "Delete it"),
        (home / "data" / "market.sqlite", "Move it away"),
    ):
        whole = path.read_bytes()
        for damaged in (whole[: len(whole) // 2], whole[:4096].ljust(len(whole), b"\0"), b"<html>" * 999):
            path.write_bytes(damaged)
            assert_refused(cli, TUNE, path, "damaged", cure)
        path.unlink()
    again = cli(TUNE).json
    assert all(again[key] == tuned[key] for key in ("trials", "best", "holdout", "verdict", "run_id"))


def test_a_reply_that_sqlite_finds_no_fault_with_is_computed_again(cli, home):
    first = cli(DECIDE).json
    damage = "UPDATE replies SET log_probabilities = '[-9.0, 0.0]' WHERE text = ''"
    execute(home / "data" / "calls.sqlite", damage)
    again = cli(DECIDE).json
    assert again["usage"]["computed_calls"] > 0
    assert again["decisions"][0]["lean"] == first["decisions"][0]["lean"]
    assert cli(DECIDE).json["usage"]["computed_calls"] == 0
