import json
import shutil
from pathlib import Path

import pytest

from local_agents import Workspace
from tests.scripted import Contrary, WordCounter

RALLY = "--as-of 2024-06-07"


def test_decide_is_readable_stored_whole_and_free_the_second_time(cli):
    text = cli("decide SIM-A --as-of 2024-06-07").out
    assert all(
        part in text for part in ("News analyst", "Debate, round 1", "Outcome: ", "too small to judge")
    )
    again = cli("decide SIM-A --as-of 2024-06-07 --json").json
    assert again["usage"]["computed_calls"] == 0 < again["usage"]["calls"]
    assert {"role", "model", "round", "prompt", "output"} <= set(again["decisions"][0]["steps"][0])
    stored = json.loads(Path(again["record"]).read_text())
    assert (stored["format_version"], stored["decisions"]) == (2, again["decisions"])


def test_a_decision_is_the_same_alone_as_inside_a_window(cli, home):
    window = cli("backtest SIM-A SIM-B --from 2024-05-20 --to 2024-06-20 --json").json
    for file in (home / "data").glob("calls.sqlite*"):
        file.unlink()
    (alone,) = cli("decide SIM-B --as-of 2024-06-07 --json").json["decisions"]
    assert alone in json.loads(Path(window["record"]).read_text())["decisions"]


def test_the_debate_is_shown_as_it_happens_and_the_orders_come_last(cli, home):
    (home / "held.csv").write_text("ticker,shares\nCASH,5000\nSIM-B,300\n")
    line = f"decide SIM-A sim-a SIM-C {RALLY} --portfolio held.csv --set review.consensus=0"
    ran = cli(line)
    counts = [int(line[1:5]) for line in ran.err.splitlines() if line.startswith("[")]
    assert counts == sorted(counts) and "SIM-C bull: Buy, because" in ran.err
    assert ran.out.split("\n\n")[-1].startswith("Orders\n  SIM-A: trade, long")
    bought, _ = cli(f"{line} --json").json["orders"]
    assert 0 < bought["shares_to_trade"] * bought["price"] <= 5000.01
    assert f"    {bought['cuts'][0]['why']}" in cli("show").out.splitlines()


def test_a_stored_decision_is_shown_again_whole_with_no_model(cli, use_model):
    (decision,) = cli(f"decide SIM-A {RALLY} --json").json["decisions"]
    use_model(None)
    shown = cli("show").out
    for step in decision["steps"]:
        assert all(f"| {line}".rstrip() in shown for line in step["prompt"].splitlines())
    for evidence in decision["evidence"].values():
        assert all(source["sha256"][:12] in shown for source in evidence["sources"])
        assert all(name in shown for fact in evidence["facts"] for name in fact["figures"])
    assert cli("show --json").json["decisions"] == [decision]


def test_figures_and_repeated_scores_are_readable(cli):
    line = f"decide SIM-A {RALLY} --set debate.rounds=1 --set debate.consensus=0.5 --set review.consensus=1"
    (decision,) = cli(f"{line} --json").json["decisions"]
    text = cli(line).out
    revenue = decision["evidence"]["fundamental_analyst"]["facts"][0]["figures"]["revenue"]
    assert f"revenue {revenue / 1e9:g} billion" in text
    assert "e+0" not in text and "publisher ;" not in text
    assert f"The analysts' weighted view is {decision['leans'][0]:.2f}." in text
    assert text.count("(with the thesis, and any words of the others)") == 6


def test_a_backtests_decisions_are_listed_and_then_chosen_from(cli):
    cli("backtest SIM-A SIM-B --from 2024-05-20 --to 2024-06-20")
    assert "Choose with --ticker" in cli("show").out
    assert (
        "SIM-B (simulated) as of 2024-06-07"
        in cli("show --ticker sim-b --from 2024-06-07 --to 2024-06-07").out
    )
    assert "It holds SIM-A, SIM-B from 2024-05-17" in cli("show --ticker X").err


def test_a_recorded_decision_is_scored_from_the_journal(cli):
    assert "Added to" in cli(f"decide SIM-A {RALLY} --record --set review.consensus=0").out
    assert "In the journal already: SIM-A. That entry stands" in cli(f"decide SIM-A {RALLY} --record").out
    assert cli("backtest --journal --json").json["fills"][0]["date"] >= "2024-06-10"


def test_the_exam_passes_a_reader_and_fails_a_model_that_reads_backwards(cli, use_model, home):
    (home / "cases.jsonl").write_text(
        '{"text": "Record profit growth", "label": "Positive"}\n'
        '{"text": "Fraud, loss, cuts", "label": "negative"}'
    )
    read = cli("models exam --model quick --cases cases.jsonl --json").json
    assert (read["model"], read["cases"], read["accuracy"], read["auc"]) == ("smollm2-135m", 2, 1, 1)

    use_model(Contrary)
    assert cli("models exam --cases cases.jsonl --json").json["auc"] == 0
    exam = cli("models exam --json").json
    roles = {each["role"]: each for each in exam["roles"]}
    assert list(exam["skills"]) == ["impact", "subject", "together", "judge", "prose"]
    assert (exam["skills"]["judge"]["passed"], exam["languages"]["zh"]["passed"]) == (False, False)
    assert "gives its verdict little weight" in cli("models exam").out
    assert (roles["safe_reviewer"]["fit"], roles["bull"]["fit"], len(roles)) == (False, True, 12)
    assert "can sway this model" in cli("models exam").out


def test_the_exam_masks_the_entity_of_a_case_as_the_desk_would(cli, home, use_model):
    use_model(lambda name: model)
    model = WordCounter()
    (home / "cases.csv").write_text("text,entity,label\nOrla gains on Brask in 2024,Brask,negative\n")
    assert cli("models exam --cases cases.csv").status == 0
    assert model.batches[-1][0].prompt.endswith('"Orla gains on Company in [date]"')


def test_the_exam_takes_the_flags_that_its_errors_advise(cli, home):
    (home / "cases.csv").write_text("story,label\nCafé profit growth,positive\nFraud,negative\n", "cp1252")
    line = "models exam --cases cases.csv"
    assert "--encoding" in cli(line).err
    assert "--map text=" in cli(f"{line} --encoding windows-1252").err
    assert cli(f"{line} --encoding windows-1252 --map text=story --json").json["auc"] == 1


@pytest.mark.parametrize(
    ("day", "files", "role", "figure"),
    [
        (
            "2016-01-27",
            {"prices": "older/AAPL-prices.csv", "social": "social/AAPL.jsonl"},
            "sentiment",
            "post",
        ),
        ("2025-04-04", {"prices": "prices/AAPL.csv", "insider": "insider/AAPL.csv"}, "fundamental", "sold"),
    ],
)
def test_real_posts_and_filings_are_cited(cli, shared_data, home, day, files, role, figure):
    for kind, name in files.items():
        (home / "own" / kind).mkdir(parents=True)
        shutil.copy(shared_data / name, home / "own" / kind / f"AAPL{Path(name).suffix}")
    cli("data import own")
    (decision,) = cli(f"decide AAPL --as-of {day} --set desk.prose=always --json").json["decisions"]
    assert set(decision["stances"]) == {f"{role}_analyst", "technical_analyst"}
    facts = {fact["id"]: fact for fact in decision["evidence"][f"{role}_analyst"]["facts"]}
    (cited,) = next(step for step in decision["steps"] if step["task"] == "report")["output"]["cites"]
    assert any(figure in name for name in facts[cited]["figures"])


def test_hourly_crypto_is_decided_and_backtested(cli, shared_data):
    cli("data import --kind prices --ticker BTCUSDT", shared_data / "intraday" / "BTCUSDT-1h.csv")
    (decision,) = cli("decide BTCUSDT --interval 1h --as-of 2024-11-11T15:30Z --json").json["decisions"]
    assert decision["evidence"]["technical_analyst"]["sources"][0]["last"] == "2024-11-11T15:00:00Z"
    result = cli("backtest BTCUSDT --interval 1h --from 2024-11-10 --to 2024-11-12 --json").json
    assert result["fills"] and sum(result["outcomes"].values()) == 15


@pytest.mark.parametrize("line", ["FRESH STALE", "STALE FRESH", "STALE --portfolio held.csv"])
def test_a_ticker_whose_prices_ended_long_before_the_others_is_refused(cli, home, line):
    bars = Workspace().read_data("SIM-A")[["open", "high", "low", "close", "volume"]]
    for ticker, last in (("FRESH", "2024-12-31"), ("STALE", "2024-06-07")):
        Workspace().import_data(bars.loc[:last], kind="prices", ticker=ticker)
    (home / "held.csv").write_text("ticker,shares\nCASH,5000\nFRESH,3\n")
    line = f"decide {line} --record"
    refused = cli(line)
    assert (refused.status, refused.out, (home / "data" / "journal.jsonl").exists()) == (2, "", False)
    assert "STALE has no price in the 10 days up to 2024-12-31" in refused.err and RALLY in refused.err
    assert cli(f"{line} {RALLY}").status == 0


def test_a_decision_to_buy_says_why_it_adds_nothing_or_which_limit_sells(cli, home):
    (home / "held.csv").write_text("ticker,shares\nCASH,0\nSIM-A,1000\nSIM-B,1\n")
    line = f"decide SIM-A {RALLY} --portfolio held.csv --set review.consensus=0"
    orders = cli(line).out.split("\n\n")[-1]
    assert "SIM-A: trade, long" in orders and "A decision to buy does not sell" in orders
    assert "Sell " not in orders
    orders = cli(f"{line} --set limits.max_weight=0.6").out.split("\n\n")[-1]
    assert "Sell " in orders and "limits.max_weight lets one ticker take 60.0%" in orders


def test_a_decision_on_old_prices_is_said_to_be_no_forward_test_when_it_is_recorded(cli):
    assert (
        "Too late for a forward test, as the market has opened since: SIM-A."
        in cli("decide SIM-A --record").out
    )
