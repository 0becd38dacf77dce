"""Lets plain `async` code await single calls while the model sees them in batches."""

import asyncio
from contextlib import aclosing
from time import perf_counter

from local_agents.llm.model import Call, Failure, Model, ModelError, Reply, Usage
from local_agents.progress.reporting import under_way
from local_agents.progress.work import Work

_QUIET_TURNS = 16  # more turns of the event loop than nested tasks need to reach their next call

_Asked = tuple[Call, asyncio.Future[Reply | Failure]]

_WARM_UP = 1 / 3  # calls run side by side, so the first to end say little of a batch's pace


class Batcher:
    """Gathers calls until every task is waiting, then runs them together."""

    def __init__(self, model: Model, usage: Usage) -> None:
        self.info = model.info
        self._model = model
        self._usage = usage
        self._asked: list[_Asked] = []
        self._worker: asyncio.Task[None] | None = None
        self._batch = Work(self.info.name)

    @property
    def waiting(self) -> int:
        """How many calls have no answer yet."""
        return len(self._asked) + self._batch.total - self._batch.done

    async def ask(self, call: Call) -> Reply:
        future: asyncio.Future[Reply | Failure] = asyncio.get_running_loop().create_future()
        self._asked.append((call, future))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
            # A second Ctrl-C ends the worker too; unread, that would be logged as a crash at exit.
            self._worker.add_done_callback(lambda worker: worker.cancelled() or worker.exception())
        result = await future
        if isinstance(result, Failure):
            raise ModelError(f"{self.info.name}: {result.cause}")
        return result

    async def _work(self) -> None:
        async with self.info.turn():
            while await self._settle():
                batch, self._asked = self._asked, []
                self._batch = Work(self.info.name, len(batch), "calls in this batch", _WARM_UP)
                try:
                    with under_way(self._batch):
                        await self._answer(batch)
                except Exception as error:  # noqa: BLE001 - raised again in each task that waits
                    for _, future in batch:
                        if not future.done():
                            self._usage.count(Failure(str(error)), seconds=0)
                            future.set_exception(error)
                finally:
                    self._batch.done = self._batch.total

    async def _settle(self) -> bool:
        seen = -1
        while seen != len(self._asked):
            seen = len(self._asked)
            for _ in range(_QUIET_TURNS):
                await asyncio.sleep(0)
        self._asked = [(call, future) for call, future in self._asked if not future.done()]
        return bool(self._asked)

    async def _answer(self, batch: list[_Asked]) -> None:
        started = perf_counter()
        async with aclosing(self._model.run([call for call, _ in batch])) as results:
            async for index, result in results:
                self._usage.count(result, perf_counter() - started)
                if not batch[index][1].done():
                    batch[index][1].set_result(result)
                if isinstance(result, Failure) or not result.cached:
                    self._batch.done += 1
                    await asyncio.sleep(0)  # lets an interrupt or a deadline in
                else:
                    self._batch.total -= 1  # a cached reply says nothing of the pace
                started = perf_counter()
