"""Times the import of a large market through the command line, then one decision's evidence from it."""

import argparse
import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import numpy as np
import pandas as pd

from local_agents.evidence.options import EvidenceOptions
from local_agents.evidence.tools import TOOLS
from local_agents.market.calendar.exchanges import NEW_YORK
from local_agents.market.kinds import Kind
from local_agents.market.simulated.headlines import write_headline
from local_agents.market.simulated.market import Signal, simulate
from local_agents.market.store.market_store import MarketStore
from local_agents.report.terminal import table

_FIRST, _LAST = pd.Timestamp("2015-01-01"), pd.Timestamp("2024-12-31")
_DECISIONS_A_TICKER = 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tickers", type=int, default=500)
    parser.add_argument("--headlines", type=int, default=1_000_000)
    size = parser.parse_args()
    tickers = [f"T{number:03}" for number in range(size.tickers)]
    with TemporaryDirectory() as name:
        folder = Path(name)
        rows = write_files(folder, tickers, size.headlines)
        print(
            f"{len(tickers):,} tickers, {rows - size.headlines:,} daily bars, {size.headlines:,} headlines\n"
        )
        timings = [
            (label, *_time_import(folder / files, folder / f"home of {files}", rows))
            for label, files in (("two files a ticker", "by ticker"), ("two files in all", "joined"))
        ]
        print(table(("import", "seconds", "CPU seconds", "peak MB"), timings), end="\n\n", flush=True)
        _time_evidence(MarketStore(folder / "home of by ticker" / "data" / "market.sqlite"), tickers)


def write_files(folder: Path, tickers: list[str], headlines: int) -> int:
    """The same rows as a file of each kind for each ticker, and as one of each kind. Gives their count."""
    random = np.random.default_rng(0)
    sessions = NEW_YORK.sessions(_FIRST, _LAST)
    stories = [write_headline("{}", tone, random) for tone in random.normal(size=5000)]
    counts = np.diff(np.linspace(0, headlines, len(tickers) + 1).round().astype(int))
    for ticker, count in zip(tickers, counts, strict=True):
        frames = {"prices": _prices(sessions, random), "news": _news(ticker, stories, count, random)}
        for kind, frame in frames.items():
            own, joined = folder / "by ticker" / kind / f"{ticker}.csv", folder / "joined" / kind / "all.csv"
            for path in (own, joined):
                path.parent.mkdir(parents=True, exist_ok=True)
            frame.to_csv(own, index=False)
            frame.assign(Symbol=ticker).to_csv(joined, index=False, mode="a", header=not joined.exists())
    return len(sessions) * len(tickers) + headlines


def _prices(sessions: pd.DatetimeIndex, random: np.random.Generator) -> pd.DataFrame:
    """As yfinance saves them, with every digit of each price."""
    days = len(sessions)
    close = 50 * np.exp(np.cumsum(random.normal(0, 0.015, days)))
    opens = close * np.exp(random.normal(0, 0.005, days))
    payout = np.where(np.arange(days) % 63 == 40, 0.004, 0.0)
    return pd.DataFrame(
        {
            "Date": sessions.tz_localize(NEW_YORK.zone),
            "Open": opens,
            "High": np.maximum(opens, close) * 1.004,
            "Low": np.minimum(opens, close) * 0.996,
            "Close": close,
            "Adj Close": close * np.prod(1 - payout) / np.cumprod(1 - payout),
            "Volume": random.integers(10**5, 10**7, days),
            "Dividends": (close * payout).round(2),
            "Stock Splits": 0.0,
        }
    )


def _news(ticker: str, stories: list[str], count: int, random: np.random.Generator) -> pd.DataFrame:
    seconds = np.sort(random.integers(_FIRST.value // 10**9, _LAST.value // 10**9, count))
    chosen = enumerate(random.integers(len(stories), size=count))
    return pd.DataFrame(
        {
            "published_at": np.datetime_as_string(seconds.astype("M8[s]"), timezone="UTC"),
            "headline": [f"{stories[story].format(ticker)}, says note {ticker}/{n}" for n, story in chosen],
            "publisher": random.choice(["Wire", "The Daily Ledger", "Marché Soir"], count),
            "url": [f"https://example.com/news/{ticker}/{second}" for second in seconds],
        }
    )


def _time_import(files: Path, home: Path, rows: int) -> tuple[float, float, int]:
    command = [str(Path(sys.executable).with_name("local-agents")), "data", "import", str(files), "--json"]
    started = perf_counter()
    environment = os.environ | {"LOCAL_AGENTS_HOME": str(home)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as child:
        output = child.stdout.read() if child.stdout else b""
        _, status, usage = os.wait4(child.pid, 0)
    seconds = perf_counter() - started
    if status or sum(file["rows"] for file in json.loads(output)["files"]) != rows:
        raise SystemExit("The import failed, or left rows out.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return seconds, usage.ru_utime + usage.ru_stime, peak // 10**6


def _time_evidence(store: MarketStore, tickers: list[str]) -> None:
    """The measured tickers borrow the simulated market's other kinds, so that every tool has rows to read."""
    simulation = simulate(Signal.NONE, seed=0)
    names = dict(zip(simulation.tickers, tickers, strict=False))
    with store.writing() as tables:
        for kind, frames in simulation.other_kinds.items():
            for name, frame in frames.items():
                if kind == Kind.MACRO or (kind != Kind.NEWS and name in names):
                    tables.put(kind, names.get(name, name.removeprefix("SIM-")), frame)
    started = perf_counter()
    market, options = store.load(names.values()), EvidenceOptions()
    closes = market.bars(tickers[0])["known_at"].iloc[-7 * _DECISIONS_A_TICKER :: 7]
    for ticker in market.tickers:
        for tool in TOOLS.values():
            tool.run(market.view(ticker, closes.iloc[0]), options)
    print(f"Loading {len(names)} tickers and a first decision for each: {perf_counter() - started:.1f} s\n")
    spent, facts = defaultdict(list), defaultdict(list)
    for ticker in market.tickers:
        for close in closes.iloc[1:]:
            began = process_time()
            view = market.view(ticker, close)
            for name, tool in TOOLS.items():
                before = process_time()
                facts[name].append(len(tool.run(view, options).facts))
                spent[name].append(process_time() - before)
            spent["one decision"].append(process_time() - began)
            facts["one decision"].append(sum(facts[name][-1] for name in TOOLS))
    rows = [(name, median(times) * 1000, round(median(facts[name]))) for name, times in spent.items()]
    print(table(("evidence", "median CPU ms", "facts"), rows))


if __name__ == "__main__":
    main()
