import asyncio
import os
import shutil
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from local_agents.ask.mcp.client import connect
from local_agents.errors import LocalAgentsError
from tests.ask.conftest import files_of

BAD_CALLS = [
    ("price_on_day", {}, "ticker"),
    ("price_on_day", {"ticker": 7}, "valid string"),
    ("price_on_day", {"ticker": "ZZZ"}, "no prices for ZZZ"),
    ("price_on_day", {"ticker": "not a ticker"}, "is not a ticker"),
    ("price_on_day", {"ticker": "AAPL", "date": "Friday"}, "valid date"),
    ("price_on_day", {"ticker": "AAPL", "day": "2024-01-30"}, "no argument 'day'"),
    ("price_on_day", {"ticker": "AAPL", "as_of": "soon"}, "not a date or an instant"),
    ("price_on_day", {"ticker": "AAPL", "date": "2024-02-01", "as_of": "2024-01-30"}, "Nothing is known"),
    ("period_statistics", {"ticker": "AAPL", "start": "2024-02-01", "end": "2024-01-30"}, "after its end"),
    ("period_statistics", {"ticker": "AAPL", "end": "0001-01-01"}, "no price"),
    ("financial_growth", {"ticker": "AAPL", "start": "0001-01-01"}, "as early as"),
    ("financial_growth", {"ticker": "AMZN"}, "No financial statement"),
    ("compare_tickers", {"tickers": ["AAPL"]}, "at least 2"),
    ("compare_tickers", {"tickers": ["AAPL", "aapl"]}, "twice"),
    ("compare_tickers", {"tickers": ["AAPL", "AMZN"], "measure": "luck"}, "performance"),
    ("correlation_and_beta", {"ticker": "AAPL"}, "no prices for SPY"),
    ("correlation_and_beta", {"ticker": "AAPL", "benchmark": "AMZN", "start": "2024-02-01"}, "too few"),
    ("rank_tickers", {"metric": "luck"}, "sharpe"),
    ("rank_tickers", {"count": 0}, "greater than or equal to 1"),
    ("insider_trades", {"ticker": "AAPL"}, "No insider filing"),
    ("desk_decisions", {"ticker": "AAPL"}, "No decision"),
    ("buy", {}, "Unknown tool"),
]
GOOD_CALLS = {
    "price_on_day": {"ticker": "aapl", "date": "2024-01-28"},
    "period_statistics": {"ticker": "AAPL", "start": "2024-01-29"},
    "valuation_ratios": {"ticker": "AAPL", "as_of": "2024-01-30"},
    "financial_growth": {"ticker": "AAPL", "start": "2022-01-01"},
    "compare_tickers": {"tickers": ["AAPL", "AMZN"], "start": "2024-02-02"},
    "correlation_and_beta": {"ticker": "AAPL", "benchmark": "AMZN"},
    "rank_tickers": {},
}


@pytest.fixture(scope="module")
def session(store):
    """One run of the real command, in a workspace with no models. The good calls follow the bad ones."""
    home = str(store.path.parent.parent)
    command = StdioServerParameters(
        command=str(Path(sys.executable).with_name("local-agents")),
        args=["mcp"],
        env=os.environ | {"LOCAL_AGENTS_HOME": home, "LOCAL_AGENTS_MODELS": home},
    )

    async def run():
        async with Client(command) as client:
            bad = [await client.call_tool(name, arguments) for name, arguments, _ in BAD_CALLS]
            good = {name: await client.call_tool(name, arguments) for name, arguments in GOOD_CALLS.items()}
            return (await client.list_tools()).tools, bad, {n: r.structured_content for n, r in good.items()}

    return asyncio.run(run())


def test_each_tool_is_typed_and_points_to_another(session):
    tools = {tool.name: tool for tool in session[0]}
    assert set(tools) == {*GOOD_CALLS, "insider_trades", "desk_decisions"}
    for name, tool in tools.items():
        _, _, pointer = tool.description.partition("Not for")
        assert any(other in pointer for other in tools if other != name)
        assert "as_of" in tool.output_schema["required"]


def test_bad_arguments_are_errors_that_name_the_cause(session):
    for (name, arguments, says), result in zip(BAD_CALLS, session[1], strict=True):
        assert result.is_error and says in result.content[0].text, (name, arguments, result.content)


def test_a_day_with_no_session_gets_the_close_before_it(session):
    price = session[2]["price_on_day"]
    assert (price["date"], price["close"], price["as_of"]) == ("2024-01-26", 100, "2024-02-02")
    assert "no close for 2024-01-28" in price["note"]


def test_statistics_count_from_the_close_before_the_period(session):
    found = session[2]["period_statistics"]
    assert (found["base_close"], found["change_percent"], found["high"], found["low"]) == (100, -8, 103, 89)
    assert (found["max_drawdown_percent"], found["average_close"]) == (11.76, 95.2)  # 90 / 102; 476 / 5
    assert found["volatility_percent"] == 90.98  # 1%, 0.99%, -11.76%, 1.11% and 1.10%: 5.731% a day


def test_valuation_and_growth_come_from_the_last_four_quarters(session):
    valuation, growth = session[2]["valuation_ratios"], session[2]["financial_growth"]
    assert (valuation["price_to_earnings"], valuation["as_of"]) == (21.25, "2024-01-30")  # 102 / 4.80
    assert valuation["market_value"] == {"value": 1.02e9, "text": "1.02 billion"}
    assert (growth["base_end"], growth["revenue"]["twelve_months"]["growth_percent"]) == ("2021-12-31", 50)


def test_a_comparison_has_a_row_for_each_ticker(session):
    rows = session[2]["compare_tickers"]["rows"]
    assert [(row["ticker"], row["change_percent"]) for row in rows] == [("AAPL", 1.1), ("AMZN", 10)]


def test_a_server_that_dies_is_an_error_with_a_cure(store, monkeypatch):
    monkeypatch.setattr(sys, "executable", shutil.which("false"))

    async def run():
        async with connect(store.path, files_of(store)) as server:
            await server.greet()

    with pytest.raises(LocalAgentsError, match="stopped answering"):
        asyncio.run(run())
