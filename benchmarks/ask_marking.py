"""Marks an answer against its labels, and against figures worked out here from the simulated rows."""

import re
import tomllib
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic_core import to_json

from local_agents.ask.answer import Answer
from local_agents.market.kinds import Kind
from local_agents.market.store.market_store import MarketStore

Case = dict[str, Any]

AS_OF = date(2024, 6, 14)
_CLOSE = pd.Timestamp("2024-06-14 20:00", tz="UTC")
_FIGURE = re.compile(r"\d{4}-\d\d-\d\d|\d+(?:,\d{3})*(?:\.\d+)?")
_CITATION = re.compile(r'"([^"]+)" \((?:[^()]*, )?(\d{4}-\d\d-\d\d)\)')
_TOOL_OF_MEASURE = {
    "performance": "period_statistics",
    "valuation": "valuation_ratios",
    "growth": "financial_growth",
}


def load_cases() -> list[Case]:
    groups = tomllib.loads(Path(__file__).with_name("ask_questions.toml").read_text(encoding="utf-8"))
    cases = [{"group": group, "route": group} | case for group, own in groups.items() for case in own]
    for case in cases:
        case["tickers"] = [f"SIM-{letter}" for letter in case.get("about", "").split()]
        case.setdefault("tools", ["period_statistics"] if case["route"] == "both" and case["tickers"] else [])
    return cases


def figures(text: str) -> set[str | float]:
    return {each if "-" in each else float(each.replace(",", "")) for each in _FIGURE.findall(text)}


def unsupported(answer: Answer) -> set[str | float]:
    """The numbers and dates of an answer that are in no tool's result."""
    return figures(answer.text) - figures(to_json([each.result for each in answer.tools]).decode())


def faults(case: Case, answer: Answer, store: MarketStore) -> list[str]:
    found = {
        "route": (answer.route or "none") != case["route"],
        "unsupported figure": bool(unsupported(answer)),
    }
    if "says" in case:
        found["statement"] = case["says"] not in answer.text or answer.premise is not None
        return [name for name, wrong in found.items() if wrong]
    calls = [each.call for each in answer.tools]
    reads_news = case["route"] in ("news", "both")
    found["tool"] = {call.name for call in calls} != {*case["tools"], *["search_news"] * reads_news}
    firsts = {call.name: call for call in reversed(calls)}  # later searches follow from what was found
    found["arguments"] = not all(_fits(case, call.name, call.arguments) for call in firsts.values())
    found["premise"] = answer.premise != premise(case, store)
    stated = [each for each in figures(answer.text) if isinstance(each, float)]
    found["figures"] = not all(
        any(abs(abs(due) - each) < 0.011 for each in stated) for due in _due(case, store)
    )
    found["citation"] = reads_news and not _cites_truly(case, answer.text, store)
    return [name for name, wrong in found.items() if wrong]


def premise(case: Case, store: MarketStore) -> bool | None:
    if "claims" not in case:
        return None
    return (_change(store, case["tickers"][0], *case["period"]) > 0) == (case["claims"] == "up")


def _fits(case: Case, tool: str, arguments: Any) -> bool:
    days = [arguments[name] for name in ("start", "end", "date") if name in arguments]
    return (
        arguments.get("tickers", [arguments.get("ticker")]) == case["tickers"]
        and (tool != "compare_tickers" or arguments["measure"] == case.get("measure"))
        and ("period" not in case or days == [str(day) for day in case["period"]])
    )


def _cites_truly(case: Case, text: str, store: MarketStore) -> bool:
    news = store.rows(case["tickers"][0], Kind.NEWS, _CLOSE)
    days = news["known_at"].dt.tz_convert("America/New_York").dt.strftime("%Y-%m-%d")
    cited = set(_CITATION.findall(text))
    return bool(cited) and cited <= set(zip(news["text"], days, strict=True))


def _due(case: Case, store: MarketStore) -> Iterator[float]:
    """The figures that the answer must state: the main one of each tool, and any that the question names."""
    period, asked = case.get("period", [AS_OF]), case["ask"].lower()
    tools = [_TOOL_OF_MEASURE[case["measure"]]] if "measure" in case else case["tools"]
    for ticker in case["tickers"]:
        bars = _bars(store, ticker, period[-1])
        if "price_on_day" in tools:
            yield bars["open" if "opening" in asked else "close"].iloc[-1]
        if "valuation_ratios" in tools:
            rows = store.rows(ticker, Kind.FUNDAMENTALS, bars["known_at"].iloc[-1])
            value = bars["close"].iloc[-1] * rows[rows["metric"] == "shares_outstanding"]["value"].iloc[-1]
            yield bars["close"].iloc[-1] / _years(rows, "eps_diluted").iloc[-1]
            yield from [value / 1e9] * ("cap" in asked)
            yield from [value / _years(rows, "revenue").iloc[-1]] * ("sales" in asked)
        if "financial_growth" in tools:
            metric = "eps_diluted" if "eps" in asked else "net_income" if " earn " in asked else "revenue"
            years = _years(store.rows(ticker, Kind.FUNDAMENTALS, _CLOSE), metric)[: pd.Timestamp(period[-1])]
            yield 100 * (years.iloc[-1] / years.iloc[-5] - 1)
            period = [years.index[-5].date() + timedelta(days=1), years.index[-1].date()]
        if "period_statistics" in tools:
            yield _change(store, ticker, *period)
            inside = bars[bars["date"] >= period[0]]
            closes = bars["close"].iloc[-len(inside) - 1 :]
            returns = (inside["close"] + inside["dividend"]) / closes.shift().iloc[1:]
            yield from [inside["high"].max()] * ("highest" in asked)
            yield from [100 * returns.std() * 252**0.5] * ("volatil" in asked)
            yield from [100 * (1 - closes / closes.cummax()).max()] * ("drawdown" in asked)


def _bars(store: MarketStore, ticker: str, last: date) -> pd.DataFrame:
    bars = store.rows(ticker, Kind.PRICES)
    return bars[bars["date"] <= last]


def _change(store: MarketStore, ticker: str, first: date, last: date) -> float:
    before, after = (_bars(store, ticker, day)["close"].iloc[-1] for day in (first - timedelta(days=1), last))
    return float(100 * (after / before - 1))


def _years(rows: pd.DataFrame, metric: str) -> pd.Series:
    """Twelve-month totals by quarter. A simulated annual report holds the year, and the others a quarter."""
    quarters: dict[pd.Timestamp, float] = {}
    for row in rows[rows["metric"] == metric].itertuples():
        quarters[row.end] = row.value - (sum(list(quarters.values())[-3:]) if row.form == "10-K" else 0)
    return pd.Series(quarters).rolling(4).sum()
