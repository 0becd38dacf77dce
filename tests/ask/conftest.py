import asyncio
import json
from contextlib import AsyncExitStack

import pandas as pd
import pytest
from mcp import Client

from local_agents.app.workspace import Workspace
from local_agents.ask.answer import answer
from local_agents.ask.inquiry import resolve
from local_agents.ask.mcp.client import Connection
from local_agents.ask.mcp.server import build_server
from local_agents.ask.router import KINDS, Models
from local_agents.llm.client import Generated, Scored
from local_agents.market.calendar.exchanges import NEW_YORK
from local_agents.market.store.market_store import MarketStore

# Friday 2024-01-26, then Monday to Friday.
WEEK = pd.bdate_range("2024-01-26", "2024-02-02", name="date")
CLOSES = {"AAPL": [100, 101, 102, 90, 91, 92], "AMZN": [50, 50.5, 49, 49.5, 50, 55]}
NEWS = {
    "AAPL": [
        ("2024-01-29 15:00", "Apple opens a museum"),
        ("2024-01-30 22:00", "Apple warns of weak sales"),
        ("2024-02-02 21:01", "Apple sales weak again after the close"),
    ],
    "AMZN": [("2024-02-01 22:00", "Amazon profit is weak")],
    "NFLX": [("2023-06-01 15:00", "Netflix faces a lawsuit"), ("2024-02-01 15:00", "Netflix sales strong")],
}
# Apple's quarters from the first of 2021; each is filed 20 days after its end.
REVENUE = [80e6] * 4 + [100e6] * 4 + [110e6, 110e6, 110e6, 150e6]


def _bars(closes):
    close = pd.Series(closes, WEEK, dtype=float)
    prices = {"open": close, "high": close + 1, "low": close - 1, "close": close}
    return NEW_YORK.closes(WEEK).assign(**prices, volume=2e6, dividend=0.0, split=1.0)


def _statements():
    rows = []
    for quarter, revenue in zip(pd.period_range("2021Q1", "2023Q4", freq="Q"), REVENUE, strict=True):
        start, end = quarter.start_time, quarter.end_time.normalize()
        known = (end + pd.Timedelta(days=20, hours=15)).tz_localize("UTC")
        flows = {"revenue": revenue, "net_income": revenue / 10, "eps_diluted": revenue / 1e8}
        rows += [(metric, start, end, value, known) for metric, value in flows.items()]
        rows.append(("shares_outstanding", pd.NaT, end, 1e7, known))
    return pd.DataFrame(rows, columns=["metric", "start", "end", "value", "known_at"]).assign(estimated=False)


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    """A market small enough to work out by hand. NFLX has news and no prices."""
    store = MarketStore(tmp_path_factory.mktemp("ask") / "data" / "market.sqlite")
    with store.writing() as tables:
        for ticker, closes in CLOSES.items():
            tables.put_bars(ticker, _bars(closes), adjustment="splits")
        for ticker, items in NEWS.items():
            times, texts = zip(*items, strict=True)
            news = pd.DataFrame({"known_at": pd.to_datetime(times, utc=True), "text": texts})
            tables.put("news", ticker, news.assign(estimated=False))
        tables.put("fundamentals", "AAPL", _statements())
    return store


class Reader:
    """A scripted client: scores kinds as told, writes the grammar's last call, and finds "weak" bad."""

    def __init__(self, name="quick", **scores):
        self.name, self.scores, self.schemas = name, scores, []

    async def weigh(self, text, choice, among):
        return Generated({kind: self.scores.get(kind, 0.0) for kind in KINDS}, 1)

    async def generate_json(self, prompt, schema):
        self.schemas.append(schema)
        call = schema["anyOf"][-1]["properties"]
        fixed = call.get("arguments", {}).get("properties", {})
        arguments = {name: each["const"] for name, each in fixed.items()}
        return Generated(json.loads(json.dumps({"tool": call["tool"]["const"], "arguments": arguments})), 1)

    async def score(self, prompt, question):
        headline = prompt.splitlines()[-1]
        return Scored(0.1 if "weak" in headline else 0.9 if "strong" in headline else 0.5, 0.0, 1)


def files_of(store):
    return Workspace(store.path.parent.parent, store.path.parent).decision_files


def call(store, tool, **arguments):
    """A tool's result as a client gets it, or the text of its error."""

    async def run():
        async with Client(build_server(store, files_of(store))) as client:
            result = await client.call_tool(tool, arguments)
        return result.content[0].text if result.is_error else result.structured_content

    return asyncio.run(run())


def ask(store, question, quick=None, deep=None, as_of=None):
    """With the server in this process."""
    quick = quick or Reader()

    async def run():
        async with AsyncExitStack() as stack:
            server = Connection(Client(build_server(store, files_of(store))), stack)
            return await answer(
                resolve(question, as_of, store, {}), Models(quick, deep or quick), server, store
            )

    return asyncio.run(run())
