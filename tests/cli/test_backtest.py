import pytest

from local_agents.backtest.flags import flag_outcomes
from local_agents.desk.decision import Outcome

JANUARY = "--from 2024-01-01 --to 2024-01-31"


def flags(**counts):
    return " ".join(flag_outcomes({outcome: counts.get(outcome, 0) for outcome in Outcome}))


def test_a_failure_is_counted_apart_from_a_hold():
    assert (
        flags(trade=8, hold=1, failed=1)
        == "1 of 10 decisions failed. They are not holds, and placed no order."
    )


def test_one_outcome_in_nine_of_ten_decisions_is_flagged():
    assert "One outcome, hold, makes up 90% of the 10 decisions" in flags(trade=1, hold=9)
    assert flags(trade=11, hold=89) == ""


def test_a_rule_needs_no_model_and_equals_its_row_among_the_baselines(cli):
    result = cli(f"backtest SIM-A SIM-B --strategy macd {JANUARY} --json").json
    assert list(result["baselines"]) == ["buy-and-hold", "macd", "kdj-rsi", "zmr", "sma"]
    assert (result["metrics"], result["usage"]["calls"]) == (result["baselines"]["macd"], 0)
    assert 0 < result["exposure"] < 1 and result["turnover"] > 0


def test_the_vote_is_a_desk_that_asks_fewer_calls(cli):
    desk, vote = (cli(f"backtest SIM-A --strategy {name} {JANUARY} --json").json for name in ("desk", "vote"))
    assert sum(vote["outcomes"].values()) == sum(desk["outcomes"].values())
    assert 0 < vote["usage"]["calls"] < desk["usage"]["calls"]


def test_weights_may_be_short_unless_the_run_is_long_only(cli, home):
    (home / "w.csv").write_text("date,name,weight\n2024-01-05,SIM-B,-0.5\n")
    line = f"backtest --weights w.csv --map ticker=name {JANUARY} --set limits.preset=strict"
    (fill,) = cli(f"{line} --json").json["fills"]
    assert fill["shares"] * fill["price"] == pytest.approx(-50_000, rel=0.01)
    refused = cli(f"{line} --set limits.allow_short=false")
    assert (refused.status, "long only" in refused.err) == (2, True)


def test_a_recorded_decision_is_scored_or_pending(cli):
    assert "decide --record" in cli("backtest --journal").err
    assert cli("decide SIM-A --record").status == 0
    waiting = cli("backtest --journal --json").json
    assert (waiting["journal"]["pending"], waiting["metrics"]) == (1, None)
    assert cli("decide SIM-A --as-of 2024-06-07 --record").status == 0
    text = cli("backtest --journal").out
    assert "1 scored, 1 pending" in text and "no forward test" in text and "2024-06-10 13:30" in text
