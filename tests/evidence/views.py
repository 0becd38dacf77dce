import numpy as np
import pandas as pd

from local_agents.evidence.options import EvidenceOptions
from local_agents.evidence.tools import TOOLS
from local_agents.market.calendar.intervals import Interval
from local_agents.market.view import Market

NOW = pd.Timestamp("2024-06-14 20:00", tz="UTC")


def bars_of(closes, step="1D", **columns):
    """Bars with a range of 2, the last of which closes NOW."""
    known_at = pd.date_range(end=NOW, periods=len(closes), freq=step)
    close = np.array(closes, dtype=float)
    plain = {"open": close, "high": close + 1, "low": close - 1, "close": close, "volume": 10.0}
    index = known_at.tz_localize(None).rename("date")
    return pd.DataFrame(plain | {"dividend": 0.0, "known_at": known_at} | columns, index=index)


def random_bars(count, seed=0, drift=0.0):
    random = np.random.default_rng(seed)
    ticks = 100 * np.exp(random.normal(drift / 8, 0.005, count * 8).cumsum()).reshape(count, 8)
    ranges = {"open": ticks[:, 0], "high": ticks.max(axis=1), "low": ticks.min(axis=1)}
    return bars_of(ticks[:, -1], volume=random.lognormal(12, 0.3, count), **ranges)


def rows_of(columns, rows):
    """Each row starts with its age in days."""
    frame = pd.DataFrame(rows, columns=["age", *columns.split()])
    return frame.assign(known_at=NOW - pd.to_timedelta(frame["age"], unit="D"))


def view_of(bars=None, later=0, ticker="AAPL", interval="1d", **kinds):
    frames = {kind: {ticker: frame} for kind, frame in kinds.items()}
    bars = bars_of([100]) if bars is None else bars
    market = Market({ticker: bars}, interval=Interval.parse(interval), **frames)
    return market.view(ticker, NOW + pd.Timedelta(days=later))


def run(tool, view, arguments=None, **options):
    return TOOLS[tool].run(view, EvidenceOptions(**options), arguments)


def texts(evidence):
    return [fact.text for fact in evidence.facts]
