"""Which days this workspace has shown a desk's results for. Each use makes a holdout less of a test."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import JsonValue

from local_agents.backtest.run import Backtest
from local_agents.backtest.window import Window
from local_agents.config import Frozen, Table, flattened
from local_agents.market.store.market_store import MarketStore
from local_agents.market.view import Market
from local_agents.settings import Settings
from local_agents.storage import Format, damaged, digest, versioned_json, write_whole

_CHOICES = "choices"
_Use = TypeVar("_Use", bound="HoldoutUse")


class HoldoutUse(Frozen):
    """`simulation` is the signal and seed of a simulated market: another seed has other days.

    `desk` is a digest of the settings of a backtest, if it had only one set.
    """

    format_version: int = Format.HOLDOUT_USE
    tickers: frozenset[str]
    simulation: str | None
    window: Window
    desk: str | None = None

    def covers(self, other: "HoldoutUse") -> bool:
        days = self.window.first <= other.window.first and other.window.last <= self.window.last
        return days and self.simulation == other.simulation and self.tickers >= other.tickers

    def overlaps(self, other: "HoldoutUse") -> bool:
        days = self.window.first <= other.window.last and other.window.first <= self.window.last
        return days and self.simulation == other.simulation and bool(self.tickers & other.tickers)


class Choice(HoldoutUse):
    """The values that a study chose, and the days of its search."""

    values: dict[str, JsonValue]


@dataclass(frozen=True)
class HoldoutUses:
    """Those kept in one folder. Adding a use counts those that share a day and a ticker with it, itself
    included.
    """

    folder: Path
    store: MarketStore

    def add_backtest(self, market: Market, run: Backtest, settings_by_fold: Sequence[Settings]) -> int:
        """The same settings with the same returns are the same use, whichever command shows them."""
        shown = [
            (settings.that_affect_results(), fold.simulation.returns.round(10).tolist())
            for fold, settings in zip(run.folds, settings_by_fold, strict=True)
        ]
        desk = _desk(settings_by_fold[0]) if len(settings_by_fold) == 1 else None
        return self.add(market, run.window, shown, desk)

    def add_signal(self, market: Market, window: Window, settings: Settings, horizon: int) -> None:
        """To look closer at a desk that has been backtested on these days tries no new one."""
        use, desk = self._use(market, window), _desk(settings)
        if not any(each.desk == desk and each.covers(use) for each in self._uses().values()):
            self.add(market, window, ["signal", settings.that_affect_results(), horizon])

    def add(self, market: Market, window: Window, shown: object, desk: str | None = None) -> int:
        use, uses = self._use(market, window).model_copy(update={"desk": desk}), self._uses()
        if (path := self.folder / _file_name(use, shown)) not in uses:
            write_whole(path, use.model_dump_json())
        return sum(map(use.overlaps, (uses | {path: use}).values()))

    def add_choice(self, market: Market, window: Window, settings: Settings, searched: Iterable[str]) -> None:
        """`searched` names the settings that the study varied. This is no use of its own."""
        chosen = _values(settings)
        values = {key: chosen[key] for key in searched if key in chosen}
        choice = Choice(**dict(self._use(market, window)), values=values)
        if values:
            write_whole(self.folder / _CHOICES / _file_name(choice, values), choice.model_dump_json())

    def flag_in_sample(self, market: Market, window: Window, settings: Settings) -> list[str]:
        """Settings are known by their values, so a copy of `best.toml`, or other costs, changes nothing."""
        use, values = self._use(market, window), _values(settings)
        choices = (_read(path, Choice) for path in (self.folder / _CHOICES).glob("*.json"))
        found = [
            each.window
            for each in choices
            if each.overlaps(use) and all(values.get(key) == value for key, value in each.values.items())
        ]
        if not found:
            return []
        first, last = min(each.first for each in found), max(each.last for each in found)
        return [
            f"This result is in sample: a study chose these settings for how they did from {first} to "
            f"{last}, so it flatters them. For a test, start after {last}."
        ]

    def _uses(self) -> dict[Path, HoldoutUse]:
        return {path: _read(path, HoldoutUse) for path in self.folder.glob("*.json")}

    def _use(self, market: Market, window: Window) -> HoldoutUse:
        simulation = str(self.store.simulation()) if market.simulated else None
        return HoldoutUse(tickers=frozenset(market.tickers), simulation=simulation, window=window)


def _desk(settings: Settings) -> str:
    return digest(settings.that_affect_results())


def _values(settings: Settings) -> Table:
    return flattened(settings.model_dump(mode="json"))


def _file_name(use: HoldoutUse, shown: object) -> str:
    described = json.dumps([sorted(use.tickers), use.simulation, use.window.model_dump(mode="json"), shown])
    return f"{hashlib.sha256(described.encode()).hexdigest()[:16]}.json"


def _read(path: Path, kind: type[_Use]) -> _Use:
    try:
        return kind.model_validate(versioned_json(str(path), path.read_bytes(), Format.HOLDOUT_USE))
    except ValueError as error:
        raise damaged(str(path), "it is no record of a holdout's use", "Delete it.") from error
