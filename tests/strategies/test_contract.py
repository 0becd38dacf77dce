"""What every strategy owes to `backtest`. A new one with a name joins by itself."""

import datetime as dt
import math
import sys

import numpy as np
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
from local_agents.market.store.schemas import PRICE_COLUMNS
from local_agents.market.view import Market
from local_agents.risk.order import Order, Side
from local_agents.settings import Settings
from local_agents.strategies import named
from local_agents.strategies.journal import Entry, ForwardTest
from local_agents.strategies.named import NamedStrategy, strategy_names
from local_agents.strategies.weights import WeightsFile
from tests.conftest import ROOT
from tests.scripted import WordCounter

SETTINGS = with_values(Settings(), {"limits.allow_short": True})
WINDOW = Window(first=dt.date(2024, 9, 2), last=dt.date(2024, 11, 29))
EXAMPLE = (ROOT / "docs" / "architecture.md").read_text("utf-8").split("```python")[1].split("```")[0]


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
def build(request, tmp_path, planted_market):
    """Gives the strategy anew each time, since a desk remembers its market."""
    if request.param == "journal":
        return lambda: ForwardTest(journal(planted_market), SETTINGS.limits)
    if request.param == "weights":
        path = tmp_path / "weights.csv"
        path.write_text("date,ticker,weight\n2024-09-10,SIM-A,0.5\n2024-11-01,SIM-B,-0.3\n")
        return lambda: WeightsFile(path=path, options=NO_OPTIONS, allow_short=True).build(SETTINGS)
    return lambda: NamedStrategy(strategy=request.param).build(SETTINGS, scripted_desk(WordCounter()))


def with_another_future(planted, day, random):
    """After `day`, prices go wild and nothing else is published."""
    end, bars = pd.Timestamp(day, tz="UTC") + pd.Timedelta(days=1), {}
    for ticker, rows in planted.bars.items():
        factors = np.exp(np.cumsum((rows["known_at"] >= end) * random.normal(0, 0.3, len(rows))))
        bars[ticker] = rows.assign(**{name: rows[name] * factors for name in PRICE_COLUMNS})
    known = {
        kind: {name: rows[rows["known_at"] < end] for name, rows in frames.items()}
        for kind, frames in planted.other_kinds.items()
    }
    return Market.of(bars, known)


def days_that_see_ahead(build, planted):
    targets, random = build().plan(planted.market(), WINDOW).targets, np.random.default_rng(0)
    days = sorted({each.date for each in targets})
    assert days
    for day in days[:: math.ceil(len(days) / 6)]:
        again = build().plan(with_another_future(planted, day, random), WINDOW).targets
        if [each for each in again if each.date <= day] != [each for each in targets if each.date <= day]:
            yield day


def test_no_target_depends_on_a_later_day(build, planted):
    assert not [*days_that_see_ahead(build, planted)]


def test_it_counts_its_decisions_and_fills_inside_the_window(build, planted_market):
    run = backtest(build(), planted_market, WINDOW, SETTINGS.costs, SETTINGS.account)
    assert list(run.outcomes) == list(Outcome) and sum(run.outcomes.values()) > 0
    assert all(WINDOW.first <= fill.date <= WINDOW.last for fill in run.simulation.fills)


@pytest.mark.parametrize(("later", "caught"), [(0, False), (1, True), (7, True)])
def test_the_example_is_caught_if_it_looks_ahead(planted, later, caught):
    names = {}
    exec(EXAMPLE.replace("(ticker, close)", f"(ticker, close + pd.Timedelta(days={later}))"), names)
    assert any(days_that_see_ahead(names["Momentum"], planted)) is caught


@pytest.fixture
def add_file(tmp_path, monkeypatch):
    """As if it lay in the package's own folder."""
    (folder := tmp_path / "more").mkdir()
    monkeypatch.setattr(strategies, "__path__", [*strategies.__path__, str(folder)])
    named._without_models.cache_clear()
    yield (folder / "added.py").write_text
    named._without_models.cache_clear()
    sys.modules.pop(f"{strategies.__name__}.added", None)


def test_one_new_file_gives_a_strategy_that_runs_and_repeats_and_is_no_baseline(cli, add_file):
    add_file(EXAMPLE.replace('"momentum"', '"example"'))
    result = cli("backtest SIM-A --strategy example --from 2024-09-01 --json").json
    assert result["strategy"] == "example" and result["fills"] and "example" not in result["baselines"]
    assert cli("repeat --json", result["run_id"]).json["same"]
    refused = cli("backtest SIM-A --strategy best")
    assert refused.status == 2 and ", example, " in refused.err


@pytest.mark.parametrize("name", ["sma", "desk"])
def test_a_name_cannot_be_taken_twice(add_file, name):
    add_file(EXAMPLE.replace('"momentum"', repr(name)))
    with pytest.raises(LocalAgentsError, match=f"Two strategies are named '{name}'"):
        strategy_names()
