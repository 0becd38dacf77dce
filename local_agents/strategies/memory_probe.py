"""Measures what each model remembers of a window of real data. Nothing here reaches a decision."""

import asyncio
from collections.abc import Callable, Coroutine
from enum import StrEnum
from functools import partial
from itertools import product
from time import monotonic
from typing import Any

from local_agents.backtest.window import Window
from local_agents.config import Frozen
from local_agents.desk.runner import DeskRunner
from local_agents.desk.settings import DeskSettings
from local_agents.errors import LocalAgentsError
from local_agents.llm.client import Client
from local_agents.llm.event_loop import run_to_end
from local_agents.market.view import Market
from local_agents.progress.reporting import counted
from local_agents.strategies.memory_asking import Measured
from local_agents.strategies.memory_naming import FEWEST_PAIRS, measure_naming, naming_pairs
from local_agents.strategies.memory_recall import FEWEST_SPANS, measure_recall, recall_sample

FALSE_ALARMS = 0.05  # for a whole probe, so its tests share it

_Measure = Callable[[Client], Coroutine[Any, Any, Measured]]


class ProbeState(StrEnum):
    FOUND = "found"
    NOT_FOUND = "not_found"
    TOO_FEW = "too_few_cases"
    UNMASKED = "unmasked"
    FAILED = "failed"


class ProbeTest(Frozen):
    """`share` is of pairs put the right way round, a tie counting half. `p_value` is one-sided."""

    state: ProbeState
    cases: int = 0
    share: float | None = None
    chance: float = 0.5
    p_value: float | None = None
    cause: str = ""

    @property
    def was_run(self) -> bool:
        return self.state in (ProbeState.FOUND, ProbeState.NOT_FOUND)

    def in_words(self, test: str, counted: str) -> str:
        if self.share is None or self.p_value is None:
            return {
                ProbeState.TOO_FEW: f"{test} has too few cases ({self.cases})",
                ProbeState.UNMASKED: f"{test} was not tested, since desk.mask_identity is off",
                ProbeState.FAILED: f"{test} could not be run ({self.cause.rstrip('.')})",
            }[self.state]
        p_value = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.2g}"
        return (
            f"{test} scores {self.share:.0%} on {self.cases} {counted} (chance {self.chance:.0%}, {p_value})"
        )


class ModelMemory(Frozen):
    model: str
    naming: ProbeTest
    recall: ProbeTest


class MemoryProbe(Frozen):
    """A test has found something if its p-value is at most `level`."""

    window: Window
    level: float
    models: tuple[ModelMemory, ...]

    @property
    def found(self) -> bool:
        return any(test.state is ProbeState.FOUND for test in self._tests)

    def lines(self) -> list[str]:
        """A sentence for each model, and then what they come to."""
        figures = [
            f"Memory probe of {each.model}: {each.naming.in_words('naming the masked company', 'pairs')}; "
            f"{each.recall.in_words('recalling price moves', 'cases')}."
            for each in self.models
        ]
        return [*figures, self._conclusion()]

    @property
    def _tests(self) -> list[ProbeTest]:
        return [test for each in self.models for test in (each.naming, each.recall)]

    def _conclusion(self) -> str:
        naming = " and ".join(each.model for each in self.models if each.naming.state is ProbeState.FOUND)
        recall = " and ".join(each.model for each in self.models if each.recall.state is ProbeState.FOUND)
        unmasked = f"{naming} can tell the company through the masking"
        if recall:
            also = f", and {unmasked}" if naming else ""
            return (
                f"{recall} can recall how prices moved in this window{also}, "
                "so the result may be hindsight; test on days after the training cut-off."
            )
        if naming:
            return (
                f"{unmasked}, so whatever it remembers can reach a decision; that no recall of prices was "
                "found is no proof that there is none."
            )
        if any(test.was_run for test in self._tests):
            return (
                f"No test reaches the p of {self.level:g} that counts as a finding, but finding nothing is "
                "no proof: the probe misses a faint memory."
            )
        return "So nothing was measured, and a memory of this window is not ruled out."


def probe_memory(
    desk: DeskRunner, market: Market, window: Window, settings: DeskSettings, deadline: float | None = None
) -> MemoryProbe:
    """At the `deadline`, on the monotonic clock, it raises TimeoutError. Finished calls stay cached."""
    _require_time(deadline)
    clients = list(dict.fromkeys(desk.pool.clients.values()))
    level = FALSE_ALARMS / (2 * len(clients))
    masked = settings.desk.mask_identity
    pairs = naming_pairs(desk, market, window, settings) if masked else []
    sample = recall_sample(market, window, settings)

    def naming(client: Client) -> ProbeTest:
        if len(pairs) < FEWEST_PAIRS:
            return ProbeTest(state=ProbeState.TOO_FEW if masked else ProbeState.UNMASKED, cases=len(pairs))
        return _run(partial(measure_naming, pairs), client, level, deadline)

    def recall(client: Client) -> ProbeTest:
        if len(sample.spans) < FEWEST_SPANS:
            return ProbeTest(state=ProbeState.TOO_FEW, cases=len(sample.spans))
        return _run(partial(measure_recall, sample), client, level, deadline)

    with counted("Probing what the models remember", [*product(clients, (naming, recall))], "tests") as tests:
        found = {(client, test): test(client) for client, test in tests}
    models = [
        ModelMemory(model=each.name, naming=found[each, naming], recall=found[each, recall])
        for each in clients
    ]
    return MemoryProbe(window=window, level=level, models=tuple(models))


def _require_time(deadline: float | None) -> None:
    if deadline is not None and monotonic() >= deadline:
        raise TimeoutError


def _run(measure: _Measure, client: Client, level: float, deadline: float | None) -> ProbeTest:
    async def in_time() -> Measured:
        async with asyncio.timeout_at(deadline):
            return await measure(client)

    _require_time(deadline)
    try:
        cases, share, p_value = run_to_end(in_time())
    except LocalAgentsError as error:
        return ProbeTest(state=ProbeState.FAILED, cause=str(error))
    state = ProbeState.FOUND if p_value <= level else ProbeState.NOT_FOUND
    return ProbeTest(state=state, cases=cases, share=share, p_value=p_value)
