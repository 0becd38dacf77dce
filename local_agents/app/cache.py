"""What the call cache holds, and pruning it."""

from contextlib import closing
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from local_agents.app.workspace import Workspace
from local_agents.errors import BadInputError
from local_agents.llm.cache import CallCache, Holding


class Held(Holding):
    """`installed` is whether the weights that gave these replies are still on this machine."""

    installed: bool


@dataclass(frozen=True)
class Selection:
    """A call is selected when it meets every condition, so no condition selects all."""

    model: str | None = None
    unused_days: int | None = None
    uninstalled: bool = False

    @property
    def last_used_by(self) -> date:
        if self.unused_days is None:
            return date.max
        return date.fromordinal(max(date.today().toordinal() - self.unused_days, 1))

    def covers(self, held: Held) -> bool:
        return self.model in (None, held.model) and not (self.uninstalled and held.installed)


def cache_bytes(workspace: Workspace) -> int:
    path = workspace.call_cache
    return sum(each.stat().st_size for each in (path, Path(f"{path}-wal")) if each.exists())


def cached_calls(workspace: Workspace, last_used_by: date = date.max) -> list[Held]:
    if not workspace.call_cache.exists():
        return []
    with closing(CallCache(workspace.call_cache)) as cache:
        holdings = cache.holdings(last_used_by)
    hashes = workspace.library.hashes()
    return [
        Held(**dict(each), installed=any(sha256 in each.fingerprint for sha256 in hashes))
        for each in holdings
    ]


def prune_cache(workspace: Workspace, selection: Selection, *, dry_run: bool = False) -> list[Held]:
    """Gives what was selected."""
    if selection.model is not None:
        names = sorted({each.model for each in cached_calls(workspace)})
        if selection.model not in names:
            raise BadInputError(
                f"The cache holds no call of {selection.model!r}. It holds: {', '.join(names) or 'nothing'}."
            )
    selected = list(filter(selection.covers, cached_calls(workspace, selection.last_used_by)))
    # Also with nothing selected, since an earlier prune may have stopped before it freed the space.
    if workspace.call_cache.exists() and not dry_run:
        with closing(CallCache(workspace.call_cache)) as cache:
            cache.remove([each.fingerprint for each in selected], selection.last_used_by)
    return selected
