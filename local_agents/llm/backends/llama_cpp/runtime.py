"""One model loaded into llama.cpp: tokens in, logits out."""

import ctypes
import logging
import weakref
from collections.abc import Collection
from dataclasses import replace

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from local_agents.errors import LocalAgentsError
from local_agents.llm.backends.llama_cpp.kv_cache import Slots
from local_agents.llm.backends.llama_cpp.loading import context_parameters, cure_for, is_recurrent, load_model
from local_agents.llm.backends.llama_cpp.log import heard
from local_agents.llm.backends.llama_cpp.placement import Placement
from local_agents.llm.backends.llama_cpp.steps import TILE
from local_agents.llm.model import ModelError
from local_agents.llm.model_files.library import ModelFile

Logits = NDArray[np.float32]
Feed = dict[int, list[int]]

_log = logging.getLogger(__name__)
_NO_MEMORY = -2
_LEAST_BATCH, _LEAST_OPENING_BATCH = 8, 64


class Runtime:
    """A call has at most `context` tokens. At most `sequences` calls are under way."""

    def __init__(self, file: ModelFile, placement: Placement, *, gpu: bool, threads: int) -> None:
        model = load_model(file, placement.gpu_layers, placement.host_expert_layers)
        release_model = weakref.finalize(self, llama_cpp.llama_model_free, model)
        self._context, self.placement = _open(model, file.name, placement, gpu, threads)
        release_model.detach()
        self.close = weakref.finalize(self, _release, self._context, model)
        placement, self.on_gpu = self.placement, gpu
        self._logits_shape = (llama_cpp.llama_vocab_n_tokens(llama_cpp.llama_model_get_vocab(model)),)
        self._rows = _Rows(placement.steps.batch)
        self.context, self.steps, self.sequences = placement.context, placement.steps, placement.sequences
        recurrent = is_recurrent(model)
        # Where steps are kept short to be exact. With a window, a tile's cells would depend on its run.
        self.tiles = self.steps.run < TILE and not (recurrent or llama_cpp.llama_model_n_swa(model))
        memory = llama_cpp.llama_get_memory(self._context)
        assert memory
        self.slots = Slots(memory, placement.cells, placement.context, placement.slots, recurrent)

    def advance(self, feed: Feed, ending: Collection[int]) -> dict[int, Logits] | None:
        """Appends tokens to slots, and gives the logits that follow each slot in `ending`.

        They hold until the next step. None means that memory ran out, and the slots must be cleared.
        """
        if sum(map(len, feed.values())) > self.slots.free_cells:
            return None
        last_rows = self._rows.fill(feed, self.slots.lengths, ending)
        with heard(show_errors=self.on_gpu) as log:
            status = llama_cpp.llama_decode(self._context, self._rows.batch)
        if status == _NO_MEMORY and self.steps.batch > _LEAST_BATCH:
            self.steps = self.steps.halved()
            _log.warning(f"Memory ran out, so the model now reads {self.steps.batch} tokens at a time.")
            return None
        if status:
            self.close()  # Metal does no more work after a failure, so the next run loads the model again
            cause = "memory ran out" if status == _NO_MEMORY else f"status {status}"
            raise ModelError(f"llama.cpp could not evaluate a batch ({cause}): {log.cause}")
        for slot, tokens in feed.items():
            self.slots.extend(slot, tokens)
        return {
            slot: np.ctypeslib.as_array(
                llama_cpp.llama_get_logits_ith(self._context, row), self._logits_shape
            )
            for slot, row in last_rows.items()
        }

    def confirm(self) -> None:
        """Metal reports a failed step only at the next, so this takes one more."""
        while self.advance({(slot := self.slots.fork(0, 0, busy=set())): [0]}, [slot]) is None:
            self.slots.clear()
        self.slots.forget(slot)


class _Rows:
    """A llama.cpp batch over numpy arrays, so that a run of tokens is written at once."""

    def __init__(self, size: int) -> None:
        self._tokens, self._positions, self._slots, self._ones = np.ones((4, size), np.int32)
        self._wanted = np.zeros(size, np.int8)
        self._slot_addresses = self._slots.ctypes.data + self._slots.itemsize * np.arange(
            size, dtype=np.uintp
        )
        integers = ctypes.POINTER(ctypes.c_int32)
        self.batch = llama_cpp.llama_batch(
            token=self._tokens.ctypes.data_as(integers),
            pos=self._positions.ctypes.data_as(integers),
            n_seq_id=self._ones.ctypes.data_as(integers),
            seq_id=self._slot_addresses.ctypes.data_as(ctypes.POINTER(integers)),
            logits=self._wanted.ctypes.data_as(ctypes.POINTER(ctypes.c_int8)),
        )

    def fill(self, feed: Feed, lengths: NDArray[np.int32], ending: Collection[int]) -> dict[int, int]:
        """Gives the last row of each slot in `ending`."""
        end, last_rows = 0, {}
        for slot, tokens in feed.items():
            start, end = end, end + len(tokens)
            self._tokens[start:end], self._slots[start:end], self._wanted[start:end] = tokens, slot, False
            self._positions[start:end] = lengths[slot] + np.arange(len(tokens))
            if slot in ending:
                self._wanted[end - 1], last_rows[slot] = True, end - 1
        self.batch.n_tokens = end
        return last_rows


def _open(
    model: llama_cpp.llama_model_p, name: str, placement: Placement, gpu: bool, threads: int
) -> tuple[llama_cpp.llama_context_p, Placement]:
    """With less and less memory, until it fits."""
    while True:
        parameters = context_parameters(placement.cells, placement.slots, quantised_kv=placement.quantised_kv)
        parameters.n_ubatch, parameters.n_batch = (
            placement.steps.batch,
            max(placement.steps.batch, placement.slots),
        )
        parameters.n_threads = parameters.n_threads_batch = threads
        parameters.op_offload = parameters.offload_kqv = gpu
        with heard() as log:
            if opened := llama_cpp.llama_init_from_model(model, parameters):
                return opened, placement
        if placement.cells <= placement.context and placement.steps.batch <= _LEAST_OPENING_BATCH:
            cure = cure_for(
                log.cause, "Free some, or choose a smaller profile with --set models.profile=NAME."
            )
            raise LocalAgentsError(
                f"There is not enough memory for {name}, even with room for one call of "
                f"{placement.context:,} tokens (models.context): {log.cause}. {cure}"
            )
        steps = placement.steps.halved() if placement.steps.batch > _LEAST_OPENING_BATCH else placement.steps
        placement = replace(placement, cells=max(placement.cells // 2, placement.context), steps=steps)


def _release(context: llama_cpp.llama_context_p, model: llama_cpp.llama_model_p) -> None:
    llama_cpp.llama_free(context)
    llama_cpp.llama_model_free(model)
