"""Which days this workspace has shown a desk's results for. Each use makes a holdout less of a test."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from local_agents.backtest.run import Backtest
from local_agents.backtest.window import Window
from local_agents.config import Frozen
from local_agents.market.store.market_store import MarketStore
from local_agents.market.view import Market
from local_agents.settings import Settings
from local_agents.storage import Format, damaged, versioned_json, write_whole


class HoldoutUse(Frozen):
    """`simulation` is the signal and seed of a simulated market: another seed has other days."""

    format_version: int = Format.HOLDOUT_USE
    tickers: frozenset[str]
    simulation: str | None
    window: Window

    def overlaps(self, other: "HoldoutUse") -> bool:
        days = self.window.first <= other.window.last and other.window.first <= self.window.last
        return days and self.simulation == other.simulation and bool(self.tickers & other.tickers)


@dataclass(frozen=True)
class HoldoutUses:
    """Those kept in one folder. Each method records a use, and counts those that share a day and a ticker
    with it, itself included.
    """

    folder: Path
    store: MarketStore

    def add_backtest(self, market: Market, run: Backtest, settings_by_fold: Sequence[Settings]) -> int:
        """The same settings with the same returns are the same use, whichever command shows them."""
        shown = [
            (settings.that_affect_results(), fold.simulation.returns.round(10).tolist())
            for fold, settings in zip(run.folds, settings_by_fold, strict=True)
        ]
        return self.add(market, run.window, shown)

    def add(self, market: Market, window: Window, shown: object) -> int:
        simulation = str(self.store.simulation()) if market.simulated else None
        use = HoldoutUse(tickers=frozenset(market.tickers), simulation=simulation, window=window)
        described = json.dumps([sorted(use.tickers), simulation, window.model_dump(mode="json"), shown])
        uses = {path: _read_use(path) for path in self.folder.glob("*.json")}
        path = self.folder / f"{hashlib.sha256(described.encode()).hexdigest()[:16]}.json"
        if path not in uses:
            write_whole(path, use.model_dump_json())
        return sum(map(use.overlaps, (uses | {path: use}).values()))


def _read_use(path: Path) -> HoldoutUse:
    try:
        return HoldoutUse.model_validate(versioned_json(str(path), path.read_bytes(), Format.HOLDOUT_USE))
    except ValueError as error:
        raise damaged(str(path), "it is no record of a holdout's use", "Delete it.") from error
