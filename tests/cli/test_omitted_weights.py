"""Weights files that leave names out. A stays at 100, and B and C go from 100 to 120 on the 12th."""

import pandas as pd
import pytest

from local_agents import BadInputError, Workspace

FREE = "--set costs.fee_bps=0 --set costs.slippage_bps=0"
ROTATION = "date,ticker,weight\n2024-03-04,A,1\n2024-03-08,B,1\n"


@pytest.fixture
def play(cli, home):
    days = pd.bdate_range("2024-03-01", "2024-03-15")
    for ticker in "ABC":
        price = [120.0 if ticker != "A" and day.day >= 12 else 100.0 for day in days]
        bars = pd.DataFrame({"open": price, "close": price, "volume": 1e6}, index=days)
        Workspace().import_data(
            bars.assign(high=bars["close"] + 1, low=bars["close"] - 1), kind="prices", ticker=ticker
        )

    def play(text, flags=""):
        (home / "w.csv").write_text(text)
        return cli(f"backtest --weights w.csv {FREE} {flags} --json")

    return play


def test_an_ambiguous_file_is_refused_and_each_reading_runs_and_repeats(cli, play):
    refused = play(ROTATION)
    assert (refused.status, refused.out) == (2, "")
    assert "2024-03-08 leave out A, which would take it to 200% of equity" in refused.err
    for flag, gain in (("--close-omitted", 20), ("--keep-omitted", 0)):
        result = play(ROTATION, flag).json
        assert flag in refused.err and result["metrics"]["cr"] == pytest.approx(gain)
        assert cli(f"repeat {result['run_id']} --json").json["same"]


@pytest.mark.parametrize(
    ("text", "flags", "gain"),
    [
        ("date,ticker,weight\n2024-03-04,B,0.5\n2024-03-08,C,0.5\n", "", 20),
        ("date,ticker,weight\n2024-03-04,A,0.334\n2024-03-05,B,0.334\n2024-03-06,C,0.334\n", "", 13.32),
        ("date,ticker,weight\n2024-03-04,A,1\n2024-03-04,B,1\n", "", 10),  # leverage, which the limit cuts
        ("date,ticker,weight,horizon\n2024-03-04,A,1,4\n2024-03-08,B,1,\n", "", 20),
        ("date,ticker,weight,stop\n2024-03-04,A,1,99.5\n2024-03-08,B,1,\n", "", -0.5 + 99.5 * 0.2),
        (f"{ROTATION}2024-03-09,A,0\n", "", 20),  # both reach Monday's open
        (ROTATION, "--to 2024-03-08", 0),
        ("date,A,B\n2024-03-04,1,\n2024-03-08,,1\n", "", 20),
    ],
)
def test_a_file_that_fits_the_limit_with_what_it_still_holds_runs(play, text, flags, gain):
    assert play(text, flags).json["metrics"]["cr"] == pytest.approx(gain)


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (ROTATION, "--from 2024-03-11"),
        ("date,ticker,weight\n2024-03-04,A,-0.6\n2024-03-08,B,0.6\n", ""),
        ("date,ticker,weight\n2024-03-04,A,0.4\n2024-03-08,B,0.4\n", "--set limits.max_gross=0.5"),
        ("date,ticker,weight,target\n2024-03-04,B,1,120.5\n2024-03-11,A,1,\n", ""),  # B leaves after the open
    ],
)
def test_what_is_held_at_the_open_counts_against_the_runs_limit(play, text, flags):
    refused = play(text, flags)
    assert (refused.status, "is ambiguous" in refused.err) == (2, True)


def test_a_reading_needs_a_file(cli):
    refused = cli("backtest SIM-A --close-omitted")
    assert (refused.status, "Give --weights" in refused.err) == (2, True)


def test_python_has_the_same_choice(play, home):
    (home / "w.csv").write_text(ROTATION)
    free = {"costs.fee_bps": 0, "costs.slippage_bps": 0}
    with pytest.raises(BadInputError, match="is ambiguous"):
        Workspace().backtest_weights("w.csv")
    with pytest.raises(BadInputError, match="keep, close"):
        Workspace().backtest_weights("w.csv", omitted="sell")
    result = Workspace().backtest_weights("w.csv", omitted="close", settings=free)
    assert result.metrics["cr"] == pytest.approx(20)
