"""No change after an instant alters any tool's result at it."""

import itertools

import numpy as np
import pandas as pd
import pytest

from local_agents.evidence.options import EvidenceOptions
from local_agents.evidence.price_history import price_risk
from local_agents.evidence.tools import TOOLS
from local_agents.market.kinds import Kind
from local_agents.market.store.schemas import PRICE_COLUMNS, PROFILE
from local_agents.market.view import Market

TICKER = "SIM-A"
TICK = pd.Timedelta(1, "ns")


def results(data, at):
    """Every tool, with every choice of its arguments."""
    others = {kind: frames for kind, frames in data.items() if kind != Kind.PRICES}
    view = Market.of(data[Kind.PRICES], others).view(TICKER, at)
    found = {("price_risk",): price_risk(view)}
    for tool in TOOLS.values():
        choices = {name: schema["enum"] for name, schema in tool.arguments["properties"].items()}
        for values in itertools.product(*choices.values()):
            found[tool.name, *values] = tool.run(
                view, EvidenceOptions(), dict(zip(choices, values, strict=True))
            )
    return found


def each_frame(data, change):
    return {kind: {name: change(rows) for name, rows in frames.items()} for kind, frames in data.items()}


def scrambled(rows, random):
    numbers = rows.select_dtypes("float").columns.drop("split", errors="ignore")
    texts = rows.columns.intersection(["text", "name"])
    return rows.assign(
        **{name: rows[name] * random.uniform(0.2, 5, len(rows)) for name in numbers},
        **{name: "Profit " + rows[name].str[::-1] for name in texts},
    )


def alter(data, at, random):
    return each_frame(
        data,
        lambda rows: pd.concat(
            [rows[rows["known_at"] <= at], scrambled(rows[rows["known_at"] > at], random)]
        ),
    )


def delete(data, at, random):
    return each_frame(data, lambda rows: rows[rows["known_at"] <= at])


def add(data, at, random):
    """Known rows come again with other values just afterwards: a restatement, a revision, a new name."""

    def again(rows):
        known = rows[rows["known_at"] <= at]
        if "close" in rows:
            extra = scrambled(known.tail(1), random).assign(known_at=at + TICK).shift(1, freq="h")
            return pd.concat([rows, extra]).sort_index()
        return pd.concat([rows, scrambled(known.tail(60), random).assign(known_at=at + TICK)])

    return each_frame(data, again)


def split_and_pay(data, at, random):
    """A split on the next bar restates every stored price, and a dividend follows."""
    bars, ratio = data[Kind.PRICES][TICKER], random.choice([3, 7, 20, 0.1, 1.5])
    bars = bars.assign(
        **{name: bars[name] / ratio for name in (*PRICE_COLUMNS, "dividend")},
        volume=bars["volume"] * ratio,
        split=bars.get("split", 1.0),
    )
    later = bars.index[bars["known_at"] > at]
    bars.loc[later[0], "split"] *= ratio
    bars.loc[later[1], "dividend"] = bars.loc[later[1], "close"] / 10
    return data | {Kind.PRICES: {TICKER: bars}}


@pytest.fixture(scope="module")
def data(planted):
    kinds = {Kind.PRICES: planted.bars, **planted.other_kinds}
    assert set(kinds) == {*Kind, PROFILE.name}
    return {
        kind: frames if kind == Kind.MACRO else {TICKER: frames[TICKER]} for kind, frames in kinds.items()
    }


@pytest.fixture(scope="module", params=[Kind.PRICES, Kind.FUNDAMENTALS, Kind.INSIDER])
def moment(request, data):
    """An instant that a row misses by a nanosecond, and the results at it."""
    random = np.random.default_rng(list(Kind).index(request.param))
    times = data[request.param][TICKER]["known_at"]
    # From Tuesday to Friday, so that the last order book is fresh, and after weeks with some posts.
    times = times[times.between("2023-01-01", "2024-06-30") & times.dt.day_of_week.between(1, 4)]
    posted = data[Kind.SOCIAL][TICKER]["known_at"]
    week, month = (posted.searchsorted(times - pd.Timedelta(days=days)) for days in (6, 34))
    busy = times[(posted.searchsorted(times) > week) & (week - month >= 10)]
    at = busy.iloc[random.integers(len(busy))] - TICK
    return at, results(data, at)


def test_every_tool_has_facts_to_lose(moment):
    assert {name for (name, *_), found in moment[1].items() if getattr(found, "facts", ())} == set(TOOLS)


@pytest.mark.parametrize("change", [alter, delete, add, split_and_pay])
def test_no_later_change_alters_any_result(data, moment, change):
    at, expected = moment
    assert results(change(data, at, np.random.default_rng(at.value)), at) == expected


def test_the_same_change_made_earlier_alters_every_result(data):
    at = pd.Timestamp("2024-03-13 20:00", tz="UTC")
    changed = results(alter(data, at - pd.Timedelta(days=200), np.random.default_rng(0)), at)
    assert [call for call, found in results(data, at).items() if found == changed[call]] == []
