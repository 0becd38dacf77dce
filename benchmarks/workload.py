"""The model calls of 30 decisions, in the waves in which the desk asks them. Run this to record them anew.

They are kept in a file so that every engine, and every version of ours, answers the very same calls.
"""

import asyncio
import gzip
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import TypeAdapter

from local_agents.app.workspace import Workspace
from local_agents.backtest.window import Window
from local_agents.desk.desk import Desk
from local_agents.desk.memo import MemoizedModels
from local_agents.desk.schedule import due_views
from local_agents.llm.batcher import Batcher
from local_agents.llm.cache import CachedModel, CallCache
from local_agents.llm.client import Client
from local_agents.llm.model import Call, Model, Results, Tier, Usage
from local_agents.llm.model_files.profiles import CPU
from local_agents.market.simulated.market import Signal, simulate
from local_agents.settings import Settings

Waves = list[list[Call]]

_FILE = Path(__file__).with_name("workload.json.gz")
_WAVES = TypeAdapter(Waves)
_TEN_WEEKS = Window(first=date(2024, 1, 2), last=date(2024, 3, 8))


def load_workload() -> Waves:
    return _WAVES.validate_json(gzip.decompress(_FILE.read_bytes()))


class _Recorder:
    """Stands behind the cache, so it sees each distinct call once."""

    def __init__(self, model: Model) -> None:
        self.info, self._model = model.info, model
        self.waves: Waves = []

    def run(self, calls: Sequence[Call]) -> Results:
        self.waves.append(list(calls))
        return self._model.run(calls)


def main() -> None:
    settings = Settings()
    views = due_views(
        simulate(Signal.PLANTED, seed=0).market(), _TEN_WEEKS.first, _TEN_WEEKS.last, settings.schedule
    )
    recorder = _Recorder(Workspace.from_environment().open_model(CPU.quick, CPU))

    async def decide_all(desk: Desk) -> None:
        await asyncio.gather(*map(desk.decide, views))

    with TemporaryDirectory() as folder:
        cached = CachedModel(recorder, CallCache(Path(folder) / "calls.sqlite"))
        client = Client(Batcher(cached, Usage()))
        asyncio.run(decide_all(Desk(settings, MemoizedModels(dict.fromkeys(Tier, client)))))
    _FILE.write_bytes(gzip.compress(_WAVES.dump_json(recorder.waves), mtime=0))
    print(f"{len(views)} decisions asked {sum(map(len, recorder.waves))} distinct calls.")


if __name__ == "__main__":
    main()
