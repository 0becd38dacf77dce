"""Which days this workspace has shown a desk's results for. Each look makes a holdout less of a test."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from local_agents.app.workspace import Workspace
from local_agents.backtest.window import Window
from local_agents.config import Frozen
from local_agents.market.view import Market
from local_agents.storage import damaged, versioned_json, write_whole
from local_agents.strategies.legs import Leg

FORMAT_VERSION = 1


class HoldoutUse(Frozen):
    """`simulation` is the signal and seed of a simulated market: another seed has other days."""

    format_version: int = FORMAT_VERSION
    tickers: frozenset[str]
    simulation: str | None
    window: Window

    def overlaps(self, other: "HoldoutUse") -> bool:
        days = self.window.first <= other.window.last and other.window.first <= self.window.last
        return days and self.simulation == other.simulation and bool(self.tickers & other.tickers)


def look_at_result(workspace: Workspace, market: Market, legs: Sequence[Leg]) -> int:
    """The same settings with the same returns are the same look, whichever command shows them."""
    shown = [
        (leg.settings.model_dump(mode="json"), leg.simulation.returns.round(10).tolist()) for leg in legs
    ]
    return look_at(workspace, market, Window(first=legs[0].window.first, last=legs[-1].window.last), shown)


def look_at(workspace: Workspace, market: Market, window: Window, shown: object) -> int:
    """Records a look, and counts those that share a day and a ticker with it, itself included."""
    simulation = str(workspace.store.simulation()) if market.simulated else None
    look = HoldoutUse(tickers=frozenset(market.tickers), simulation=simulation, window=window)
    described = json.dumps([sorted(look.tickers), simulation, window.model_dump(mode="json"), shown])
    folder = workspace.home / "data" / "looks"
    looks = {path: _read_look(path) for path in folder.glob("*.json")}
    path = folder / f"{hashlib.sha256(described.encode()).hexdigest()[:16]}.json"
    if path not in looks:
        write_whole(path, look.model_dump_json())
    return sum(map(look.overlaps, (looks | {path: look}).values()))


def _read_look(path: Path) -> HoldoutUse:
    try:
        return HoldoutUse.model_validate(versioned_json(str(path), path.read_bytes(), FORMAT_VERSION))
    except ValueError as error:
        raise damaged(str(path), "it is no record of a look at a holdout", "Delete it.") from error
