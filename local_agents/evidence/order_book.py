"""The spread and imbalance of recent order-book snapshots."""

import numpy as np
import pandas as pd

from local_agents.evidence.facts import (
    SIDELESS_WEIGHT,
    Evidence,
    Finding,
    Source,
    facts_of,
    in_words,
    strength_of,
)
from local_agents.evidence.options import EvidenceOptions
from local_agents.market.kinds import Kind
from local_agents.market.view import MarketView

_SHORTEST_WINDOW = pd.Timedelta(hours=1)
_MOST_SNAPSHOTS = 100
_WEIGHT = 0.1
_SPREADS = ((2, 10, 50), ("very tight", "tight", "wide", "very wide"))  # in basis points
_IMBALANCES = (
    (-0.4, -0.1, 0.1, 0.4),
    (
        "Sell orders far outweigh buy orders.",
        "Sell orders outweigh buy orders.",
        "Buy and sell orders are in balance.",
        "Buy orders outweigh sell orders.",
        "Buy orders far outweigh sell orders.",
    ),
)


def order_book(view: MarketView, options: EvidenceOptions) -> Evidence:
    """Buy orders against sell orders, and the spread."""
    window = max(view.interval.length, _SHORTEST_WINDOW)
    rows = view.book(since=view.at - window).iloc[-_MOST_SNAPSHOTS:]
    sources = (Source.of(Kind.BOOK, rows),)
    if rows.empty:
        hours = window / _SHORTEST_WINDOW
        period = "hour" if hours == 1 else f"{hours:g} hours"
        return Evidence(note=f"No order-book snapshot in the last {period}.", sources=sources)
    bid, ask, bid_size, ask_size, bid_depth, ask_depth = (
        rows[name].to_numpy(float)
        for name in ("bid", "ask", "bid_size", "ask_size", "bid_depth", "ask_depth")
    )
    quoted = (bid > 0) & (ask >= bid)
    if not quoted.any():
        return Evidence(note="The recent order books are all crossed or one-sided.", sources=sources)
    deep = bid_depth + ask_depth > 0
    buying, selling = np.where(deep, bid_depth, bid_size), np.where(deep, ask_depth, ask_size)
    sized = quoted & (buying + selling > 0)
    findings: list[Finding] = []
    if sized.any():
        imbalance = ((buying - selling)[sized] / (buying + selling)[sized]).mean()
        text, figures = in_words(imbalance, *_IMBALANCES), {"imbalance": imbalance, "snapshots": sized.sum()}
        findings.append(Finding(text, figures, strength_of(imbalance, 0.6), _WEIGHT, 0, f"{imbalance:+.0%}"))
    bid, ask = bid[quoted], ask[quoted]
    spread = float(np.median(2e4 * (ask - bid) / (ask + bid)))
    figures = {"spread_bps": spread, "bid": bid[-1], "ask": ask[-1]}
    text = f"The spread between bid and ask is {in_words(spread, *_SPREADS)}."
    findings.append(Finding(text, figures, 0, SIDELESS_WEIGHT, 0, f"{spread:.0f} basis points"))
    note = "" if sized.any() else "The order books give no sizes."
    return Evidence(facts=facts_of("B", findings), note=note, sources=sources)
