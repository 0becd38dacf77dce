import json
from datetime import date

import pandas as pd
import pytest

from local_agents import BadInputError, Workspace
from local_agents.ask.mcp.prices import day_price, period_statistics
from local_agents.market.calendar.exchanges import NEW_YORK
from local_agents.market.store.market_store import MarketStore
from tests.market.samples import PRICES, flat_prices

HOLD = "--strategy buy-and-hold --set costs.fee_bps=0 --set costs.slippage_bps=0 --json"
DAYS = NEW_YORK.sessions(pd.Timestamp("2024-01-02"), pd.Timestamp("2024-06-28")).date
HALVING = flat_prices({day: 100 if day < date(2024, 3, 11) else 50 for day in DAYS}).replace(
    ",100\n", ",9e6\n"
)


@pytest.fixture
def save(home):
    def write(name, text):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
        return name

    return write


def test_no_run_crosses_a_jump_until_it_is_explained(cli, save, home):
    cli("data import --kind prices --ticker ACME", save("acme.csv", HALVING))
    for line in (
        f"backtest ACME {HOLD}",
        "backtest ACME --strategy sma --from 2024-04-01",
        "backtest ACME --from 2024-06-03",
        "backtest --weights " + save("weights.csv", "date,ticker,weight\n2024-03-01,ACME,1\n"),
        "decide ACME",
        "tune --tickers ACME",
    ):
        ran = cli(line)
        assert (ran.status, "`local-agents data split ACME 2024-03-11=2`" in ran.err) == (2, True), line
    store = MarketStore(home / "data" / "market.sqlite")
    view = store.load(["ACME"]).view("ACME", store.instant("ACME", "2024-06-28"))
    for question in (
        lambda: day_price(view, date(2024, 3, 11)),
        lambda: period_statistics(view, DAYS[5], None),
    ):
        with pytest.raises(BadInputError, match="data split"):
            question()
    assert period_statistics(view, date(2024, 3, 12), None).change_percent == 0
    assert cli("decide ACME --as-of 2024-03-08").status == 0
    assert cli(f"backtest ACME --from 2024-03-11 {HOLD}").json["metrics"]["cr"] == 0

    for ratio, expected, flagged in (("2:1", 0, False), ("1", -50, True)):
        assert cli(f"data split ACME 2024-03-11={ratio}").status == 0
        result = cli(f"backtest ACME {HOLD}").json
        assert result["metrics"]["cr"] == pytest.approx(expected)
        assert any("jump" in flag for flag in result["flags"]) == flagged


def test_remove_and_undo(cli, save):
    cli("data import --kind prices --ticker ACME", save("acme.csv", PRICES))
    assert cli("data remove acme --kind prices --from 2024-01-12 --json").json["rows"] == 2
    assert [row["origin"] for row in cli("data show ACME --origin --json").json["rows"]] == ["acme.csv"]
    assert [each["command"] for each in cli("data history --json").json["changes"]] == [
        "import acme.csv",
        "remove ACME",
    ]
    assert [cli("data undo --json").json["rows"] for _ in range(2)] == [2, 3]
    assert [cli(line).status for line in ("data undo", "data show ACME", "data remove ACME")] == [2] * 3


def test_a_bad_file_in_a_folder_fails_the_command_and_keeps_the_rest(cli, save, home):
    save("mine/prices/ACME.csv", PRICES)
    save("mine/prices/BOLT.csv", "Date,Volume\n2024-01-11,5\n")
    ran = cli("data import mine --json")
    assert (ran.status, "BOLT.csv" in ran.err) == (2, True)
    assert [each["file"] for each in json.loads(ran.out)["failed"]] == ["mine/prices/BOLT.csv"]
    assert len(cli("data show ACME --json").json["rows"]) == 3
    assert "BOLT.csv" in cli("tune --data mine").err
    with pytest.raises(BadInputError, match="Skipped 1 of 2 files"):
        Workspace(home).import_data("mine")


@pytest.mark.parametrize("ticker", ["005930", "ACME.ZZ"])
def test_a_name_that_gives_no_market_is_refused(cli, save, ticker):
    ran = cli(f"data import --kind prices --ticker {ticker}", save("acme.csv", PRICES))
    assert (ran.status, cli(f"data show {ticker}").status) == (2, 2)


def test_another_companys_statements_are_refused_unless_meant(cli, save):
    header = "company,end,filed,period,revenue\n"
    line = "data import --kind fundamentals --ticker ACME"
    assert cli(line, save("ours.csv", f"{header}Acme Corp,2023-12-31,2024-02-01,FY,100\n")).status == 0
    theirs = save("theirs.csv", f"{header}Bolt Industries,2023-12-31,2024-02-09,FY,7\n")
    ran = cli(line, theirs)
    assert (ran.status, "Bolt Industries" in ran.err) == (2, True)
    assert (cli(line, theirs, "--replace").status, cli("data undo").status) == (0, 0)
    shown = cli("data show ACME --kind fundamentals --json").json
    assert (shown["profile"]["name"], [row["value"] for row in shown["rows"]]) == ("Acme Corp", [100])


def test_the_same_from_python(home, save):
    workspace = Workspace(home)
    workspace.import_data(save("acme.csv", HALVING), kind="prices", ticker="ACME")
    workspace.declare_split("ACME", date(2024, 3, 11), 2)
    assert set(workspace.read_data("ACME")["close"]) == {50}
    assert (workspace.remove_data("ACME", end="2024-01-05"), workspace.undo_data()) == (4, 4)
    other = save("other.csv", flat_prices(dict(zip(DAYS[:6], [7, 9, 6, 8, 5, 7], strict=True))))
    with pytest.raises(BadInputError, match="--replace"):
        workspace.import_data(other, kind="prices", ticker="ACME")
    workspace.import_data(other, kind="prices", ticker="ACME", replace=True)
    assert workspace.read_data("ACME")["close"].tolist() == [7, 9, 6, 8, 5, 7]


def test_both_panels_import_with_no_option(cli, shared_data):
    for panel, files in (("dow", 53), ("stockbench", 40)):
        assert len(cli("data import --json", shared_data.parent / "panels" / panel).json["files"]) == files
