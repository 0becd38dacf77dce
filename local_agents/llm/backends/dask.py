"""The `Model` that spreads calls over the workers of a Dask cluster, each with the model resident."""

import asyncio
import math
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from threading import Lock
from typing import Any

from local_agents.errors import BadInputError, LocalAgentsError
from local_agents.llm.model import Call, Failure, Model, ModelInfo, Reply, Results

_MOST_CALLS_A_PIECE = 128  # enough to fill a batch, and little to lose with a worker
_SECONDS_TO_CONNECT, _SECONDS_WITHOUT_WORKERS = 10, 60

_resident: dict[str, Model] = {}  # on a worker, by fingerprint
_one_at_a_time = Lock()


class Cluster:
    """Connects at the first call, so that a run answered from the cache needs no cluster."""

    def __init__(self, address: str) -> None:
        self.address = address
        self._client: Any = None

    def count_workers(self) -> int:
        """Waits a while for the first, since one that died may be restarting."""
        client = self.client()
        try:
            client.wait_for_workers(1, timeout=_SECONDS_WITHOUT_WORKERS)
            return len(client.nthreads()) or 1
        except OSError as error:  # a timeout is one too
            raise LocalAgentsError(
                f"The cluster at {self.address} has no worker. Start one with `dask worker {self.address}`."
            ) from error

    def close(self) -> None:
        if self._client:
            self._client.close()

    def client(self) -> Any:
        if self._client is None:
            try:
                from distributed import Client
            except ImportError as error:
                raise BadInputError("A cluster needs Dask. Run `pip install distributed`.") from error
            try:
                self._client = Client(self.address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
            except (OSError, ValueError, TypeError) as error:
                raise BadInputError(
                    f"No Dask scheduler answers at {self.address} ({error}). Start one with "
                    "`dask scheduler`, and give the address that it prints."
                ) from error
        return self._client


class ClusterModel:
    """Answers as the model of `info` would. `open_model` is sent to each worker, which calls it once.

    CPU workers give the same bits as a local run only where all machines have the same kind of processor.
    """

    def __init__(self, cluster: Cluster, info: ModelInfo, open_model: Callable[[], Model]) -> None:
        self.info, self._cluster, self._open_model = info, cluster, open_model

    async def run(self, calls: Sequence[Call]) -> Results:
        order = sorted(range(len(calls)), key=lambda index: calls[index].prompt)  # keeps prefixes together
        size = min(math.ceil(len(calls) / self._cluster.count_workers()), _MOST_CALLS_A_PIECE) or 1
        executor, pieces = self._cluster.client().get_executor(pure=False), {}
        for start in range(0, len(order), size):
            indices = order[start : start + size]
            piece = _Piece(self.info.fingerprint, self._open_model, [calls[index] for index in indices])
            pieces[executor.submit(piece)] = indices
        try:
            while pieces:  # Dask gives a dead worker's pieces to the others
                done, _ = wait(pieces, timeout=5, return_when=FIRST_COMPLETED)
                if not done:
                    self._cluster.count_workers()
                for future in done:
                    indices = pieces.pop(future)
                    for place, result in self._results_of(future):
                        yield indices[place], result
        finally:
            executor.shutdown(wait=False)

    def _results_of(self, future: Any) -> list[tuple[int, Reply | Failure]]:
        try:
            return list(future.result())
        except LocalAgentsError:
            raise
        except Exception as error:
            raise LocalAgentsError(
                f"The cluster at {self._cluster.address} failed ({type(error).__name__}: {error}). See the "
                "workers' logs, and check that each has this release of local-agents."
            ) from error


class _Piece:
    """Calls for one worker. As one opaque object, Dask does not take it apart to look for futures."""

    def __init__(self, fingerprint: str, open_model: Callable[[], Model], calls: list[Call]) -> None:
        self._fingerprint, self._open_model, self._calls = fingerprint, open_model, calls

    def __call__(self) -> list[tuple[int, Reply | Failure]]:
        with _one_at_a_time:
            if self._fingerprint not in _resident:
                model = self._open_model()
                if (info := model.info).fingerprint != self._fingerprint:
                    raise BadInputError(
                        f"A worker would run {info.name} as {info.fingerprint}, not {self._fingerprint}. "
                        "Install the same release of local-agents on every machine."
                    )
                _resident[self._fingerprint] = model
            return asyncio.run(self._answer(_resident[self._fingerprint]))

    async def _answer(self, model: Model) -> list[tuple[int, Reply | Failure]]:
        return [finished async for finished in model.run(self._calls)]
