"""The calls that the engine is timed on. Run this to record anew those of 30 decisions.

These are kept in a file so that every engine, and every version of ours, answers the very same calls.
"""

import asyncio
import gzip
import random
import re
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
from local_agents.llm.model import Call, Model, Results, Score, Tier, Usage
from local_agents.llm.model_files.profiles import CPU
from local_agents.market.simulated.market import Signal, simulate
from local_agents.settings import Settings

Waves = list[list[Call]]

_FILE = Path(__file__).with_name("workload.json.gz")
_WAVES = TypeAdapter(Waves)
_FACT, _FACTS_A_FILE = re.compile(r"^[A-Z]\d+(?: \(.*?\))?: (.*)", re.MULTILINE), 80
_ROLES = ("news analyst", "technical analyst", "bull", "bear", "facilitator", "trader", "reviewer", "manager")
_TEN_WEEKS = Window(first=date(2024, 1, 2), last=date(2024, 3, 8))


def load_workload() -> Waves:
    return _WAVES.validate_json(gzip.decompress(_FILE.read_bytes()))


def reasoning_workload() -> Waves:
    """Eight roles read each of four long files of evidence, think for 200 tokens, and are scored after it."""
    prompts = (call.prompt for wave in load_workload() for call in wave)
    facts = sorted({line for prompt in prompts for line in _FACT.findall(prompt)})
    calls: list[Call] = []
    for seed in range(4):
        drawn = random.Random(seed).choices(facts, k=_FACTS_A_FILE)
        evidence = "\n".join(f"{number}. {fact}" for number, fact in enumerate(drawn, start=1))
        for role in _ROLES:
            task = f"You are the {role}. Write a long, detailed analysis of these facts, step by step."
            prompt = f"Facts about a company:\n{evidence}\n\n{task} Is the outlook positive or negative?"
            calls.append(Score(prompt, "The outlook is", ("negative", "positive"), think=200))
    return [calls]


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
