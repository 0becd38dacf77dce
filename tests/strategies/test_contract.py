"""What every strategy owes to `backtest`. A new one with a name joins by itself."""

import datetime as dt
import sys

import pandas as pd
import pytest

from benchmarks.stormy import scripted_desk
from local_agents import strategies
from local_agents.backtest.run import backtest
from local_agents.backtest.window import Window
from local_agents.config import with_values
from local_agents.desk.decision import Outcome
from local_agents.errors import LocalAgentsError
from local_agents.ingest.tabular.options import NO_OPTIONS
from local_agents.market.calendar.intervals import DAILY
from local_agents.risk.order import Order, Side
from local_agents.settings import Settings
from local_agents.strategies import named
from local_agents.strategies.journal import Entry, ForwardTest
from local_agents.strategies.named import NamedStrategy, strategy_names
from local_agents.strategies.weights import WeightsFile
from tests.scripted import WordCounter

SETTINGS = with_values(Settings(), {"limits.allow_short": True})
WINDOW = Window(first=dt.date(2024, 9, 2), last=dt.date(2024, 11, 29))
HALFWAY = pd.Timestamp("2024-10-15 23:00", tz="UTC")


def journal(market):
    bars = market.bars("SIM-A").loc["2024-09-03":"2024-11-20":10]
    return [
        Entry(
            **dict.fromkeys(("recorded_at", "as_of", "closed_at"), bar.known_at),
            **{"ticker": "SIM-A", "interval": DAILY, "date": bar.Index.date(), "close": bar.close},
            **{"outcome": Outcome.TRADE, "closes": None, "allowance": 0.5},
            order=Order(side=Side.LONG, size=1, horizon=4),
        )
        for bar in bars.itertuples()
    ]


@pytest.fixture(params=[*strategy_names(), "weights", "journal"])
def run(request, tmp_path, planted_market):
    def build():
        if request.param == "journal":
            return ForwardTest(journal(planted_market), SETTINGS.limits)
        if request.param == "weights":
            path = tmp_path / "weights.csv"
            path.write_text("date,ticker,weight\n2024-09-10,SIM-A,0.5\n2024-11-01,SIM-B,-0.3\n")
            return WeightsFile(path=path, options=NO_OPTIONS, allow_short=True).build(SETTINGS)
        return NamedStrategy(strategy=request.param).build(SETTINGS, scripted_desk(WordCounter()))

    return lambda market, window: backtest(build(), market, window, SETTINGS.costs, SETTINGS.account)


def test_it_counts_its_decisions_and_fills_nothing_that_depends_on_a_later_day(run, planted_market):
    whole = run(planted_market, WINDOW)
    assert list(whole.outcomes) == list(Outcome) and sum(whole.outcomes.values()) > 0
    assert all(WINDOW.first <= fill.date <= WINDOW.last for fill in whole.simulation.fills)

    cut = run(planted_market.until(HALFWAY), Window(first=WINDOW.first, last=HALFWAY.date()))
    assert cut.simulation.fills == tuple(f for f in whole.simulation.fills if f.date <= HALFWAY.date())
    assert cut.simulation.equity.equals(whole.simulation.equity.loc[: str(HALFWAY.date())])


@pytest.fixture
def add_file(tmp_path, monkeypatch):
    """As if it lay in the package's own folder."""
    (folder := tmp_path / "more").mkdir()
    monkeypatch.setattr(strategies, "__path__", [*strategies.__path__, str(folder)])
    named._without_models.cache_clear()
    yield (folder / "added.py").write_text
    named._without_models.cache_clear()
    sys.modules.pop(f"{strategies.__name__}.added", None)


EXAMPLE = re.search(r"```python
(.*?)```", (ROOT / "docs" / "architecture.md").read_text("utf-8"), re.DOTALL)[1]


def test_one_new_file_gives_a_strategy_that_runs_and_repeats_and_is_no_baseline(cli, add_file):
    add_file(EXAMPLE)
    result = cli("backtest SIM-A --strategy breakout --from 2024-11-01 --json").json
    assert result["strategy"] == "breakout" and result["fills"] and "breakout" not in result["baselines"]
    assert cli("repeat --json", result["run_id"]).json["same"]
    refused = cli("backtest SIM-A --strategy brakeout")
    assert refused.status == 2 and "breakout, buy-and-hold" in refused.err


@pytest.mark.parametrize("name", ["sma", "desk"])
def test_a_name_cannot_be_taken_twice(add_file, name):
    add_file(EXAMPLE.replace('"breakout"', repr(name)))
    with pytest.raises(LocalAgentsError, match=f"Two strategies are named '{name}'"):
        strategy_names()
