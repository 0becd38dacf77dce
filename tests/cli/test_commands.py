import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.scripted import Broken

FREE = "--set costs.fee_bps=0 --set costs.slippage_bps=0"


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("data show --help", "--interval"),
        ("tune --wrong", "unrecognized arguments: --wrong"),
        ("backtest A --from 2024-01-02 --to 2024-02-01 --interval 1h --wrong", "arguments: --wrong"),
    ],
)
def test_help_and_a_wrong_flag_import_nothing_slow(line, said):
    code = (
        "import sys; sys.modules.update(pandas=None, pydantic=None, mlflow=None, rich=None);"
        "from local_agents.cli.main import main; main()"
    )
    ran = subprocess.run([sys.executable, "-c", code, *line.split()], capture_output=True, text=True)
    assert said in ran.stdout + ran.stderr


@pytest.mark.parametrize("flag", ["--from", "--to", "--interval"])
def test_a_value_that_cannot_be_read_is_refused_with_its_flag(cli, flag):
    ran = cli("backtest SIM-A", flag, "soon")
    assert (ran.status, ran.err.startswith(f"error: {flag}: 'soon' is not")) == (2, True)


def test_simulated_data_says_so_wherever_it_shows(cli):
    assert cli("data simulate --signal none --seed 3 --json").json["tickers"] == ["SIM-A", "SIM-B", "SIM-C"]
    for line in (
        "data list",
        "data show SIM-A --kind news",
        "decide SIM-A",
        "backtest SIM-A --from 2024-12-02",
    ):
        assert "SIM-A (simulated)" in cli(line).out


def test_imported_rows_are_shown_as_known_at_an_instant(cli, home):
    (home / "p.csv").write_text(
        "Date,Open,High,Low,Close,Volume\n2024-01-02,5,7,4,6,9\n2024-01-03,6,7,4,5,9\n"
    )
    imported = cli("data import p.csv --kind prices --ticker abc --json").json
    assert [imported[key] for key in ("rows", "first", "last", "warnings")] == [
        2,
        "2024-01-02",
        "2024-01-03",
        [],
    ]
    (row,) = cli("data show ABC --kind prices --as-of 2024-01-02 --json").json["rows"]
    assert (row["date"], row["close"], row["known_at"]) == ("2024-01-02", 6, "2024-01-02T21:00:00Z")


@pytest.mark.parametrize(
    ("ticker", "cr", "ar", "sharpe", "mdd", "calmar"),
    [
        ("AAPL", -8.26, -29.95, -1.69, 13.30, -2.25),
        ("GOOGL", 8.94, 42.41, 1.41, 14.40, 2.94),
        ("AMZN", 19.03, 105.38, 2.84, 4.60, 22.91),
    ],
)
def test_buy_and_hold_matches_the_reference(cli, shared_data, ticker, cr, ar, sharpe, mdd, calmar):
    cli(f"data import --kind prices --ticker {ticker}", shared_data / "prices" / f"{ticker}.csv")
    line = f"backtest {ticker} --from 2024-01-01 --to 2024-03-29 --strategy buy-and-hold {FREE} --json"
    metrics = cli(line).json["metrics"]
    assert [metrics["cr"], metrics["sharpe"], metrics["mdd"]] == pytest.approx([cr, sharpe, mdd], abs=0.05)
    assert [metrics["ar"], metrics["calmar"]] == pytest.approx([ar, calmar], rel=0.01)


def test_weights_fill_at_the_next_open(cli, home, planted):
    (home / "w.csv").write_text("date,ticker,weight\n2024-01-05,SIM-B,0.9\n")
    result = cli(f"backtest --weights w.csv --from 2024-01-01 --to 2024-01-31 {FREE} --json").json
    (fill,) = result["fills"]
    assert (fill["date"], fill["price"]) == ("2024-01-08", planted.bars["SIM-B"].loc["2024-01-08", "open"])
    assert fill["shares"] * fill["price"] == pytest.approx(90_000)
    assert (result["verdict"], result["usage"]["calls"]) == ("too_little_data", 0)


@pytest.mark.parametrize("line", ["--weights w.csv", "SIM-A SIM-B SIM-C"])
def test_with_default_settings_the_return_is_what_the_fills_earned(cli, home, planted, line):
    (home / "w.csv").write_text("date,ticker,weight\n2024-01-05,SIM-B,0.3\n2024-02-05,SIM-B,0.1\n")
    result = cli(f"backtest {line} --from 2024-01-01 --to 2024-03-28 --json").json
    earned = sum(
        fill["shares"] * (planted.bars[fill["ticker"]].loc["2024-03-28", "close"] - fill["price"])
        - fill["fee"]
        for fill in result["fills"]
    )
    assert result["fills"]
    assert result["metrics"]["cr"] == pytest.approx(100 * earned / 100_000)


def test_set_overrides_the_config_file_which_overrides_the_defaults(cli, home):
    (home / "s.toml").write_text("[debate]\nrounds = 4\nconsensus = 0.9")
    record = cli("decide SIM-A --config s.toml --set debate.rounds=3 --json").json["record"]
    debate = json.loads(Path(record).read_text())["settings"]["debate"]
    assert (debate["rounds"], debate["consensus"], debate["min_rounds"]) == (3, 0.9, 1)


def test_a_model_that_always_fails_is_status_1_and_never_a_hold(cli, use_model):
    use_model(Broken)
    decided, tested, tuned = map(
        cli, ("decide SIM-A --json", "backtest SIM-A --from 2024-12-02 --json", "tune")
    )
    assert json.loads(decided.out)["decisions"][0]["outcome"] == "failed"
    assert json.loads(tested.out)["outcomes"] == {
        "trade": 0,
        "hold": 0,
        "veto": 0,
        "no_consensus": 0,
        "failed": 5,
    }
    for ran in (decided, tested, tuned):
        assert ran.status == 1
        assert "fell off the bus" in ran.err
    assert "fell off the bus" in cli("decide SIM-A").out
