import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from local_agents import Workspace
from local_agents.tracking.store import Experiment
from tests.scripted import Broken

DAYS = pd.bdate_range("2024-03-04", periods=8)
# Each bar opens at 100, so a close of 103 is a return of 3% over one bar.
CLOSES = {
    "AAA": [100, 101, 104, 101, 101, 101, 101, 101],
    "BBB": [100, 102, 103, 103, 102, 102, 102, 102],
    "CCC": [100, 103, 102, 102, 103, 103, 103, 103],
    "DDD": [100, 104, 101, 108, 104, 104, 104, 104],
}
DESK = "signal --from 2024-01-01 --to 2024-02-09"
ANALYSTS = [f"{name}_analyst" for name in ("fundamental", "news", "sentiment", "technical")]


def store(closes):
    for ticker, own in closes.items():
        bars = pd.DataFrame({"open": 100, "high": 250, "low": 50, "close": own}, DAYS[: len(own)])
        Workspace().import_data(bars.assign(volume=1000), kind="prices", ticker=ticker, replace=True)


@pytest.fixture
def scored(home, use_model):
    """On three days, the later a ticker's name the higher its score. No model may be opened."""
    use_model(None)
    store(CLOSES)
    rows = [f"{day:%Y-%m-%d},{ticker},{rank}" for day in DAYS[:3] for rank, ticker in enumerate(CLOSES)]
    Path("scores.csv").write_text("\n".join(["date,ticker,score", *rows]))


@pytest.mark.usefixtures("scored")
class TestScores:
    def test_the_figures_are_those_worked_by_hand(self, cli, home):
        ran = cli("signal --scores scores.csv --horizon 1 --quantiles 2 --json")
        found = ran.json["signals"]["scores"]
        ics = [1, -1, 0.8]
        assert found["ic"] == pytest.approx(0.8 / 3)
        assert found["ic_t"] == pytest.approx(0.8 / 3 / (np.std(ics, ddof=1) / 3**0.5))
        assert found["quantiles"] == pytest.approx([(1.5 + 3.5 + 2) / 300, (3.5 + 1.5 + 5) / 300])
        assert found["spread"] == pytest.approx(0.01)
        assert (found["turnover"], found["autocorrelation"], found["dates"], found["scores"]) == (0, 1, 3, 12)
        assert {each["horizon"]: each["dates"] for each in found["decay"]} == {1: 3, 2: 3, 5: 3, 10: 0, 20: 0}
        assert found["decay"][-1]["ic"] is None and "NaN" not in ran.out
        assert any("only survivors" in flag for flag in ran.json["flags"])
        assert not (home / "data" / "looks").exists()

    def test_few_tickers_get_fewer_quantiles(self, cli):
        out = cli("signal AAA bbb CCC --scores scores.csv --horizon 1").out
        assert "ranks only 3 tickers, so there are 3 quantiles and not 5" in out and "Q4" not in out

    def test_no_price_after_the_window_counts(self, cli):
        line = "signal --scores scores.csv --horizon 2 --to 2024-03-07 --json"
        before = cli(line).json["signals"]
        store({"AAA": [*CLOSES["AAA"][:4], 120, 120, 120, 120]})
        assert cli(line).json["signals"] == before and before["scores"]["dates"] == 2

    def test_only_a_days_members_are_ranked(self, cli):
        Path("universe.csv").write_text("ticker,to\nAAA,\nBBB,\nCCC,\nDDD,2024-03-05\nEEE,\n")
        found = cli("signal --scores scores.csv --universe universe.csv --horizon 1 --json").json
        assert found["signals"]["scores"]["ic"] == pytest.approx((1 - 1 + 0.5) / 3)
        assert not any("only survivors" in flag for flag in found["flags"])

    def test_a_name_that_is_delisted_counts_until_it_has_no_open(self, cli):
        store({"EEE": [100, 80]})
        Path("scores.csv").write_text(
            Path("scores.csv").read_text() + "\n2024-03-04,EEE,9\n2024-03-05,EEE,9\n"
        )
        found = cli("signal --scores scores.csv --horizon 3 --json --quantiles 4").json
        assert found["signals"]["scores"]["quantiles"][-1] == pytest.approx((-0.2 + 0.04 + 0.04) / 3)
        assert any("Scores left out" in flag and ": 1." in flag for flag in found["flags"])

    def test_scores_that_never_differ_give_a_report_with_no_figures(self, cli):
        Path("scores.csv").write_text("date,AAA,BBB,CCC\n2024-03-04,1,1,1\n")
        found = cli("signal --scores scores.csv --json").json
        assert [found["signals"]["scores"][name] for name in ("ic", "ic_t", "spread")] == [None] * 3
        assert "There is no IC" in Path(found["report"]).read_text()

    @pytest.mark.parametrize("source", ["", "--scores scores.csv"])
    def test_an_unexplained_jump_is_refused(self, cli, source):
        prices = np.array([100.0] * 4 + [25.0] * 4)
        bars = pd.DataFrame({"open": prices, "high": prices + 1, "low": prices - 1, "close": prices}, DAYS)
        Workspace().remove_data("AAA")
        Workspace().import_data(bars.assign(volume=1000), kind="prices", ticker="AAA")
        ran = cli(f"signal --horizon 1 {source}")
        assert ran.status == 2 and "data split AAA" in ran.err

    @pytest.mark.parametrize(
        ("line", "message"),
        [
            ("AAA BBB", "takes at least 3, and this run has only AAA and BBB"),
            ("--horizon 0", "--horizon cannot be 0"),
            ("--horizon 30", "30 bars of their prices after it. Widen the window"),
            ("--quantiles 1", "--quantiles cannot be 1"),
            ("--from 2024-03-08 --to 2024-03-05", "Swap them"),
            ("--from 2024-03-11 --to 2024-03-13", "No date from 2024-03-11"),
            ("--csv nowhere/out.csv", "folder that does not exist"),
            ("--csv data", "is a folder"),
            ("--scores scores.csv --csv ./scores.csv", "would replace a file that this run reads"),
            ("--scores scores.csv --from 2024-03-11", "run from 2024-03-04 to 2024-03-06. Move --from"),
            ("--scores scores.csv AAA BBB ZZZ", "has no score for ZZZ"),
            ("--scores missing.csv", "missing.csv"),
        ],
    )
    def test_bad_input_is_refused_before_any_model(self, cli, line, message):
        ran = cli(f"signal {line}")
        assert ran.status == 2 and message in ran.err

    def test_scores_from_outside_the_prices_are_refused(self, cli):
        for year in (2020, 2026):
            Path("scores.csv").write_text(f"date,AAA,BBB,CCC\n{year}-03-04,1,2,3\n")
            ran = cli("signal --scores scores.csv")
            assert ran.status == 2 and "prices" in ran.err

    def test_python_takes_pandas_objects_and_gives_the_same(self, cli):
        expected = cli("signal --scores scores.csv --horizon 1 --json").json["signals"]["scores"]
        rows = pd.read_csv("scores.csv", parse_dates=["date"])
        series = rows.set_index(["date", "ticker"])["score"]
        for scores in ("scores.csv", rows, series.rename_axis([None, None]), series.unstack()):
            result = Workspace().signal(scores=scores, horizon=1)
            assert result.signals.loc["scores", "ic_t"] == expected["ic_t"]
            assert result.quantiles["scores"].tolist() == expected["quantiles"]
        assert result.ic["scores"].tolist() == pytest.approx([1, -1, 0.8])
        assert result.returns[DAYS[2], "DDD"] == pytest.approx(0.08)
        assert result.scores.index.equals(series.index) and np.isnan(result.decay.loc[20, "scores"])


def test_the_desk_gives_each_signal_a_run_a_page_and_a_file_that_reads_back(cli, home):
    found = cli(f"{DESK} --csv out.csv --json").json
    signals = found["signals"]
    assert list(signals) == ["lean", "vote", *ANALYSTS] and found["tickers"] == ["SIM-A", "SIM-B", "SIM-C"]
    assert signals["lean"]["dates"] == 5 and len(signals["lean"]["quantiles"]) == 3

    decisions, rows = json.loads(Path(found["record"]).read_text())["decisions"], pd.read_csv("out.csv")
    assert list(rows) == ["date", "ticker", "score", "vote", *ANALYSTS] and rows["date"][0] == "2024-01-05"
    assert rows["score"].tolist() == pytest.approx([each["lean"] for each in decisions])
    assert rows["vote"].tolist() == pytest.approx([each["leans"][0] for each in decisions])
    assert cli(f"{DESK} --scores out.csv --json").json["signals"] == {"scores": signals["lean"]}

    runs = Experiment(home / "mlruns", "backtests").runs_tagged("kind", "signal")
    run = next(each.data for each in runs if each.info.run_id == found["run_id"])
    assert run.metrics["ic"] == run.metrics["lean.ic"] == signals["lean"]["ic"]
    assert run.metrics["vote.spread"] == signals["vote"]["spread"] and run.params["horizon"] == "5"
    assert Path(found["report"]).read_text().count("<svg") == 3
    assert len(list((home / "data" / "looks").glob("*.json"))) == 1
    assert "Run its `signal` command again" in cli("repeat", found["run_id"]).err


def test_a_desk_on_real_tickers_is_warned_of_what_its_models_may_remember(cli):
    store(CLOSES)
    found = cli("signal --horizon 1 --json --set schedule.every=1").json
    assert found["tickers"] == list(CLOSES) and not found["simulated"]
    assert found["signals"]["news_analyst"]["ic"] is None
    assert any("train" in flag for flag in found["flags"])
    assert any("Memory probe" in flag for flag in found["flags"]) and found["memory_probe"]["models"]


def test_a_desk_whose_every_decision_fails_has_no_result(cli, use_model):
    use_model(Broken)
    ran = cli(f"{DESK} --csv out.csv")
    assert ran.status == 1 and "Every decision failed" in ran.err and "fell off the bus" in ran.err
    assert not Path("out.csv").exists()


def test_a_signal_uses_its_days_again_only_with_a_desk_that_was_not_backtested_on_them(cli, home):
    def uses_after(line):
        assert cli(line).status == 0
        return len([*(home / "data" / "looks").glob("*.json")])

    backtest = DESK.replace("signal", "backtest SIM-A SIM-B SIM-C")
    lines = (backtest, DESK, f"{DESK} --set debate.rounds=0", DESK.replace("02-09", "02-16"))
    assert [*map(uses_after, lines)] == [1, 1, 2, 3]


def test_the_analysts_that_ranked_are_named(cli):
    signals, text = cli(f"{DESK} --horizon 1 --json").json["signals"], cli(f"{DESK} --horizon 1").out
    (line,) = (each for each in text.splitlines() if "than chance" in each and "analyst" in each)
    for name in ANALYSTS:
        low, _ = signals[name]["ic_interval"] or (0, 0)
        assert (name.replace("_", " ") in line) == (low > 0)
