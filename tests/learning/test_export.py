import json

import pandas as pd
import pyarrow.parquet as pq
import pytest

from tests.scripted import Broken

# The bars after the decision: open, close, dividend, split.
AFTER = [(50, 51, 1, 2), (51, 52, 0, 1), (52, 50, 2, 1), (50, 40, 0, 1)]
DECIDE = "decide ACME --as-of 2024-02-09 --set trader.horizon=3 --set desk.prose=always"


@pytest.fixture
def decided(cli, home):
    days = pd.bdate_range(end="2024-02-09", periods=27).strftime("%Y-%m-%d")
    rows = [
        f"{day},{40 + n / 3},{41 + n / 3},{39 + n / 3},{40.2 + n / 3},1e9,0,1" for n, day in enumerate(days)
    ]
    rows += [
        f"2024-02-{12 + n},{open_},60,30,{close},1e9,{dividend},{split}"
        for n, (open_, close, dividend, split) in enumerate(AFTER)
    ]
    (home / "acme.csv").write_text("\n".join(["date,open,high,low,close,volume,dividend,split", *rows]))
    assert cli("data import acme.csv --kind prices --ticker ACME").status == 0
    return cli(f"{DECIDE} --json").json["decisions"][0]


def rows(home, name):
    return pq.read_table(home / "data" / "export" / f"{name}.parquet").to_pylist()


def chat(home, role):
    return [json.loads(line) for line in (home / "data/export" / f"{role}.jsonl").read_text().splitlines()]


def answers(home, role, task):
    return {each["messages"][1]["content"] for each in chat(home, role) if each["task"] == task}


def test_a_decision_is_paired_with_the_total_return_from_the_next_open(cli, home, decided):
    assert cli("export --json").json["decisions"] == 1
    (row,) = rows(home, "decisions")
    # Bought at 50, too late for the first dividend; worth 50 three bars on, with a dividend of 2.
    assert row["forward_return"] == pytest.approx(0.04)
    assert row["matured_at"] == pd.Timestamp("2024-02-14 21:00Z")
    assert (row["side"], row["right"], row["simulated"], row["horizon"]) == ("long", True, False, 3)

    examples = rows(home, "examples")
    asked = dict.fromkeys((step["role"], step["prompt"]) for step in decided["steps"])
    assert [(each["role"], each["messages"][0]["content"]) for each in examples] == list(asked)
    assert sum(len(chat(home, role)) for role in {step["role"] for step in decided["steps"]}) == len(examples)
    assert answers(home, "trader", "outlook") == {"The outlook is positive"}
    assert answers(home, "technical_analyst", "tools") == {'{"tool":"report"}'}
    assert answers(home, "bull", "case") == {
        json.dumps(
            {"claims": [f"{cited} supports my side"], "text": "Buy, because of the facts."}, separators=",:"
        )
        for step in decided["steps"]
        if step["role"] == "bull"
        for cited in step["output"]["cites"]
    }


def test_answers_can_be_kept_by_outcome_or_given_in_hindsight(cli, home, decided):
    (home / "news.csv").write_text("date,headline\n2024-02-05,ACME cuts a product line")
    cli("data import news.csv --kind news --ticker ACME")
    cli(DECIDE)  # again, now that the bear has a fact
    kept = cli("export --keep right --json").json["examples"]
    assert "bull" in kept and "bear" not in kept
    assert {each["task"] for each in chat(home, "trader")} == {"outlook", "buy"}  # no price judges the terms

    kept = cli("export --keep right --horizon 4 --json").json["examples"]  # by then the price has fallen
    assert "bear" in kept and "bull" not in kept
    assert not (home / "data/export/bull.jsonl").exists()
    assert "bull" in cli("export --keep wrong --horizon 4 --json").json["examples"]

    assert cli("export --answers hindsight --horizon 4").status == 0
    assert answers(home, "trader", "outlook") == {"The outlook is negative"}
    assert answers(home, "fund_manager", "approval") == {"The risk is high"}
    assert [row["right"] for row in rows(home, "decisions") if row["side"]] == [False]


def test_only_matured_outcomes_are_written(cli, home, decided):
    for early in ("--as-of 2024-02-13", "--as-of 2024-02-14T20:59Z", "--horizon 5"):
        ran = cli(f"export {early}")
        assert ran.status == 2 and "1 not yet matured" in ran.err
    assert not (home / "data/export").exists()
    assert cli("export --as-of 2024-02-14").status == 0


def test_a_decision_taken_in_a_session_counts_from_the_open_after_it(cli, home, decided):
    assert cli("decide ACME --as-of 2024-02-12T17:00Z").status == 0
    assert cli("export --horizon 1").status == 0
    assert [row["forward_return"] for row in rows(home, "decisions")] == pytest.approx(
        [51 / 50 - 1, 52 / 51 - 1]
    )


def test_repeats_count_once_and_failures_not_at_all(cli, home, decided, use_model):
    once = cli("export --json").json["examples"]
    cli(f"{DECIDE} --set costs.fee_bps=3")
    cli(f"{DECIDE} --set review.rounds=0")
    use_model(lambda name: Broken(f"broken {name}"))
    assert cli(DECIDE).status == 1
    result = cli("export --json").json
    assert (result["decisions"], result["examples"]) == (2, once)
    assert result["left_out"] == {"repeated": 1, "failed": 1, "not_matured": 0, "prices_gone": 0}


def test_simulated_decisions_are_marked_and_not_judged_by_another_simulation(cli, home, decided):
    record = cli("decide SIM-A --as-of 2023-06-02 --json").json["record"]
    assert "1 (1 simulated)" in cli("export", record).out
    assert all(each["simulated"] for each in chat(home, "bull") + rows(home, "decisions"))
    assert cli("export --ticker acme --json").json["simulated"] == 0
    cli("data simulate --signal planted --seed 1")
    assert cli("export --json").json["left_out"]["prices_gone"] == 1


def test_nothing_is_lost_to_a_failed_or_misdirected_export(cli, home, decided, monkeypatch):
    def snapshot():
        return {path: path.read_bytes() for path in (home / "data").glob("*export*/*")}

    assert cli("export").status == 0
    (home / "data/export/adapter.bin").write_text("mine")
    before = snapshot()
    (home / "cut.json").write_text("{")
    for line, cause in [
        ("", "adapter.bin"),
        ("--out data", "no export wrote"),
        ("--out acme.csv", "cannot be replaced"),
        ("cut.json --out new", "not a whole record"),
        ("--horizon 0 --out new", "--horizon"),
        ("--from 2025-01-01 --out new", "none matches"),
    ]:
        ran = cli(f"export {line}")
        assert ran.status == 2 and cause in ran.err
    assert snapshot() == before and not (home / "new").exists()

    def full_disk(table, path):
        raise OSError("No space left on device")

    del before[home / "data/export/adapter.bin"]
    (home / "data/export/adapter.bin").unlink()
    monkeypatch.setattr(pq, "write_table", full_disk)
    assert cli("export --keep wrong").status == 1
    assert snapshot() == before
