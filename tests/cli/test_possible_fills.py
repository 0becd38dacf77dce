"""Files with halts, locked bars, filler rows and gaps, from their import to the run's flags."""

import mlflow
import pandas as pd
import pyarrow.parquet as pq
import pytest

from local_agents.market.calendar.exchanges import NEW_YORK
from tests.conftest import CASES
from tests.report.test_pages import words

FREE = "--set costs.fee_bps=0 --set costs.slippage_bps=0"
SESSIONS = NEW_YORK.sessions(pd.Timestamp("2024-01-01"), pd.Timestamp("2024-12-31"))


def play_case(cli, folder, files):
    for ticker, name in files.items():
        assert cli(f"data import --kind prices --ticker {ticker}", CASES / folder / name).status == 0
    return cli(f"backtest {FREE} --json --weights", CASES / folder / "weights.csv").json


def store(cli, home, closes, without=(), halted=()):
    bars = pd.DataFrame(
        {"open": closes, "close": closes}, SESSIONS[: len(closes)].rename("date"), dtype=float
    )
    bars = bars.assign(high=bars["open"] + 1, low=bars["open"] - 1, volume=1e6, dividend=0.0, split=1.0)
    for number in halted:
        bars.iloc[number, :5] = [*[closes[number]] * 4, 0]
    bars.drop(SESSIONS[list(without)]).to_csv(home / "acme.csv")
    assert cli("data import acme.csv --kind prices --ticker ACME").status == 0


@pytest.mark.parametrize(
    ("folder", "ticker", "cr", "flag"),
    [
        ("fill-during-halt", "999990.KS", -25, "a halt, in which nothing trades: 999990.KS on 3 days"),
        # 900 shares for 11,044 in the locked bars, and the other 88,956 at 14.5; all are worth 13.3.
        ("locked-limit-up", "600999.SS", -6.43588, "the rest of the order waited: 600999.SS on 3 days"),
        ("weekend-row-fill", "WKND", 0, "was shut are left out: WKND on 2024-03-10"),
    ],
)
def test_a_case_has_its_true_return_and_its_flag_everywhere(cli, home, folder, ticker, cr, flag):
    result = play_case(cli, folder, {ticker: "prices.csv"})
    assert result["metrics"]["cr"] == pytest.approx(cr, abs=1e-4)
    (found,) = result["flags"]
    client = mlflow.MlflowClient(f"sqlite:///{(home / 'mlruns' / 'mlflow.db').as_uri()[7:]}")
    assert flag in found and found in words(result["report"])
    assert client.get_run(result["run_id"]).data.tags["flags"] == found


def test_the_cash_of_a_delisted_holding_moves_on(cli):
    result = play_case(cli, "delisted-locks-cash", {"GONE": "GONE.csv", "STAY": "STAY.csv"})
    assert (result["metrics"]["cr"], result["to"]) == (pytest.approx(20), "2024-05-24")
    assert [(fill["date"], fill["ticker"], fill["price"], fill["reason"]) for fill in result["fills"]] == [
        ("2024-04-02", "GONE", 20, "order"),
        ("2024-04-19", "GONE", 20, "delisted"),
        ("2024-04-22", "STAY", 100, "order"),
    ]
    assert "cashed as delisted" in result["flags"][-1] and "GONE on 2024-04-19" in result["flags"][-1]
    ran = cli("backtest GONE STAY --strategy buy-and-hold --json")
    assert (ran.json["to"], "give --to 2024-05-24" in ran.err) == ("2024-04-12", True)


def test_a_locked_bars_volume_is_on_the_share_basis_of_its_prices(cli, home):
    (home / "acme.csv").write_text(
        "date,open,high,low,close,volume,split\n2024-03-04,100,101,99,100,9000,1\n"
        "2024-03-05,100,100,100,100,30,1\n2024-03-06,25,26,24,25,36000,4\n"
    )
    assert cli("data import acme.csv --kind prices --ticker ACME").status == 0
    result = cli(f"backtest ACME --strategy buy-and-hold --from 2024-03-05 {FREE} --json").json
    assert (result["fills"][0]["shares"], result["fills"][0]["price"]) == pytest.approx((120, 25))


def test_a_short_through_a_fivefold_gap_leads_with_its_margin_call_and_has_no_alpha(cli, home):
    store(cli, home, [100, 101] * 10 + [522, 523] * 30)
    (home / "w.csv").write_text("date,ticker,weight\n2024-01-01,ACME,-1\n")
    result = cli(f"backtest --weights w.csv {FREE} --json").json
    assert result["metrics"]["cr"] == pytest.approx(-422)
    assert (result["alpha"], result["alpha_interval"], result["metrics"]["sharpe"]) == (None, None, None)
    assert result["flags"][0].startswith("A margin call closed ACME on 2024-01-31. The account had lost all")
    text = cli("backtest --weights w.csv").out
    assert text.index("margin call") < text.index("CR %") and "% a year" not in text


def test_a_desk_in_cash_earns_the_rate(cli):
    line = "backtest SIM-A --from 2024-01-01 --to 2024-03-28 --set limits.max_weight=0.05 --json"
    before, after = (cli(f"{line} --set account.risk_free_rate={rate}").json for rate in (0, 0.05))
    assert after["interest"] == pytest.approx(100_000 * (1.05 ** (61 / 252) - 1), rel=0.06)
    assert after["metrics"]["sharpe"] == pytest.approx(before["metrics"]["sharpe"], abs=0.3)


def test_a_decisions_outcome_starts_at_the_first_open_after_a_halt(cli, home):
    store(cli, home, [*range(71, 101), 100, 100, 80, 88, 90], halted=[30, 31])
    assert cli(f"decide ACME --as-of {SESSIONS[29]:%F} --set trader.horizon=2 --record").status == 0
    assert cli("export").status == 0
    (row,) = pq.read_table(home / "data" / "export" / "decisions.parquet").to_pylist()
    assert row["forward_return"] == pytest.approx(0.1)
    desk = cli(f"backtest ACME --from {SESSIONS[30]:%F} --set schedule.every=0 --set trader.horizon=2 --json")
    assert desk.json["process"]["share_up"] == 1
    for result in (desk.json, cli("backtest --journal --json").json):
        assert any("taken as a halt" in flag for flag in result["flags"])


def test_a_study_runs_across_gaps_and_flags_them(cli, home):
    closes = [100 + n / 4 + 3 * (n % 7 < 4) for n in range(150)]
    store(cli, home, closes, without=[*range(70, 76), *range(130, 136)])
    (home / "gaps.toml").write_text(
        'tickers = ["ACME"]\ntrials = 2\nsessions = 90\nfolds = 2\nmin_entries = 1\nwalk_forward = true\n'
        "settings = {trader.horizon = 3, schedule.every = 3, review.consensus = 0, debate.consensus = 0.5}\n"
        "space = {debate.rounds = [0, 1]}\n"
    )
    study = cli("tune gaps.toml --json").json
    (flag,) = (each for each in study["flags"] if "missing from the prices: ACME on 12 days" in each)
    assert flag in words(study["report"])


def test_clean_real_prices_have_no_flag(cli, shared_data):
    assert cli("data import --kind prices --ticker AMZN", shared_data / "prices" / "AMZN.csv").status == 0
    assert cli("backtest AMZN --strategy buy-and-hold --from 2020-08-10 --json").json["flags"] == []
