"""The least time that llama.cpp could take: the workload's distinct tokens at its best raw rates."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import fmean
from time import perf_counter
from typing import Any

import llama_cpp

from benchmarks.rivals import Bench
from local_agents.llm.backends.llama_cpp.loading import load_model
from local_agents.llm.model import Generate, Reply

_SHORT = 96  # about the length of the desk's prompts
_SHORT_SHAPES = ((1, 64), (1, 128), (1, 512), (4, 64))  # sequences, and the tokens of each


@dataclass(frozen=True)
class Tokens:
    read: int  # of prompts, each distinct prefix once, and those that a grammar forces
    decoded: int  # sampled, and fed back


def distinct_tokens(bench: Bench, replies: list[Reply]) -> Tokens:
    calls = [call for wave in bench.waves for call in wave]
    prompts = [bench.prompt_of(call) for call in calls]
    read = len({hash(tuple(prompt[: end + 1])) for prompt in prompts for end in range(len(prompt))})
    decoded = 0
    for call, prompt, reply in zip(calls, prompts, replies, strict=True):
        if isinstance(call, Generate):
            decoded += max(reply.generated_tokens - 1, 0)
            read += _forced_before_the_end(bench, call, reply, len(prompt))
        elif call.think:
            decoded += reply.generated_tokens
            read += reply.nominal_tokens - len(prompt) - reply.generated_tokens
    return Tokens(read, decoded)


def _forced_before_the_end(bench: Bench, call: Generate, reply: Reply, prompt_length: int) -> int:
    """The forced token that closes an answer need not be read."""
    return max(reply.nominal_tokens - prompt_length - reply.generated_tokens - 1, 0)


class RawRates:
    """Tokens a second as llama-bench measures them: a bare loop, at the best of several batch shapes.

    Samples are taken all through a round, because a shared machine's speed drifts.
    """

    def __init__(self, context: Any, widths: tuple[int, ...], length: int) -> None:
        """`length` is that of long prompts. Tokens are read and decoded at their depth, not a thought's."""
        self._context, self._memory = context, llama_cpp.llama_get_memory(context)
        self._depth, shapes = (length, ((1, length),)) if length else (_SHORT, _SHORT_SHAPES)
        self._prompts: dict[tuple[int, int], list[float]] = {shape: [] for shape in shapes}
        self._decodes: dict[int, list[float]] = {width: [] for width in widths}
        _decode(context, [(0, at) for at in range(_SHORT)], every_row=False)  # pages the weights in

    def sample(self) -> None:
        for (width, length), seconds in self._prompts.items():
            llama_cpp.llama_memory_clear(self._memory, False)
            seconds.append(self._time([(each, at) for each in range(width) for at in range(length)], False))
        if self._depth == _SHORT:
            llama_cpp.llama_memory_clear(self._memory, False)
            _decode(self._context, [(0, at) for at in range(_SHORT)], every_row=False)
        for sequence in range(1, max(self._decodes)):
            llama_cpp.llama_memory_seq_cp(self._memory, 0, sequence, -1, -1)
        for step, (width, seconds) in enumerate(sorted(self._decodes.items(), reverse=True)):
            seconds.append(self._time([(each, self._depth + step) for each in range(width)], True))

    @property
    def prompt(self) -> float:
        return 1 / min(fmean(seconds) for (width, _), seconds in self._prompts.items() if width == 1)

    @property
    def batched_prompt(self) -> float:
        """A harder limit than llama-bench's: several short prompts at once, with little to attend to."""
        return 1 / min(map(fmean, self._prompts.values()))

    @property
    def decode(self) -> float:
        return 1 / min(map(fmean, self._decodes.values()))

    def _time(self, rows: list[tuple[int, int]], every_row: bool) -> float:
        started = perf_counter()
        _decode(self._context, rows, every_row)
        return (perf_counter() - started) / len(rows)


@contextmanager
def raw_rates(bench: Bench) -> Iterator[RawRates]:
    widths = (64, 256) if bench.gpu else (16, 64, 128)
    thinking = [len(bench.prompt_of(call)) for wave in bench.waves for call in wave if call.think]
    with _context(bench, max(widths)) as context:
        yield RawRates(context, widths, round(fmean(thinking or [0])))


def _decode(context: Any, rows: list[tuple[int, int]], every_row: bool) -> None:
    batch = llama_cpp.llama_batch_init(len(rows), 0, 1)
    for row, (sequence, position) in enumerate(rows):
        batch.token[row], batch.pos[row] = 1000 + sequence + position, position
        batch.n_seq_id[row], batch.seq_id[row][0] = 1, sequence
        batch.logits[row] = every_row or row == len(rows) - 1
    batch.n_tokens = len(rows)
    status = llama_cpp.llama_decode(context, batch)
    llama_cpp.llama_synchronize(context)
    llama_cpp.llama_batch_free(batch)
    if status:
        raise RuntimeError(f"llama.cpp could not evaluate a batch (status {status})")


@contextmanager
def _context(bench: Bench, sequences: int) -> Iterator[Any]:
    model = load_model(bench.file, gpu_layers=-bench.gpu)
    parameters = llama_cpp.llama_context_default_params()
    parameters.n_ctx, parameters.n_seq_max, parameters.kv_unified = 8192, sequences, True
    parameters.n_threads = parameters.n_threads_batch = bench.threads
    parameters.flash_attn_type = llama_cpp.LLAMA_FLASH_ATTN_TYPE_ENABLED
    context = llama_cpp.llama_init_from_model(model, parameters)
    try:
        yield context
    finally:
        llama_cpp.llama_free(context)
        llama_cpp.llama_model_free(model)
