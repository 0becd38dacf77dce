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
from local_agents.llm.backends.llama_cpp import kv_cache
from local_agents.llm.backends.llama_cpp.loading import load_model, read_vocabulary
from local_agents.llm.backends.llama_cpp.placement import Placement
from local_agents.llm.model import ModelError
from local_agents.llm.model_files.library import ModelFile

Logits = NDArray[np.float32]
Feed = dict[int, list[int]]

_log = logging.getLogger(__name__)
_NO_MEMORY = -2
_LEAST_BATCH = 8


class Runtime:
    """A call has at most `context` tokens. At most `sequences` calls are under way."""

    def __init__(self, file: ModelFile, placement: Placement, *, gpu: bool, threads: int) -> None:
        model = load_model(file, placement.gpu_layers)
        release_model = weakref.finalize(self, llama_cpp.llama_model_free, model)
        self.vocabulary = read_vocabulary(model, file)
        while not (opened := llama_cpp.llama_init_from_model(model, _parameters(placement, gpu, threads))):
            if placement.cells <= placement.context:
                raise LocalAgentsError(
                    f"There is not enough memory for {file.name}, even with room for one call. Free some, "
                    "or choose a smaller profile with --set models.profile=NAME."
                )
            cells = max(placement.cells // 2, placement.context)
            placement = replace(placement, cells=cells, steps=placement.steps.halved())
        release_model.detach()
        self.close = weakref.finalize(self, _release, opened, model)
        self._context: llama_cpp.llama_context_p = opened
        self._rows = _Rows(placement.steps.batch)
        self.context, self.steps, self.sequences = placement.context, placement.steps, placement.sequences
        memory = llama_cpp.llama_get_memory(opened)
        assert memory
        self.slots = kv_cache.Slots(memory, placement.cells, placement.context)

    def advance(self, feed: Feed, ending: Collection[int]) -> dict[int, Logits] | None:
        """Appends tokens to slots, and gives the logits that follow each slot in `ending`.

        They hold until the next step. None means that memory ran out, and the slots must be cleared.
        """
        if sum(map(len, feed.values())) > self.slots.free_cells:
            return None
        last_rows = self._rows.fill(feed, self.slots.lengths, ending)
        status = llama_cpp.llama_decode(self._context, self._rows.batch)
        if status == _NO_MEMORY and self.steps.batch > _LEAST_BATCH:
            self.steps = self.steps.halved()
            _log.warning(f"Memory ran out, so the model now reads {self.steps.batch} tokens at a time.")
            return None
        if status:
            self.slots.clear()
            cause = "memory ran out" if status == _NO_MEMORY else f"status {status}"
            raise ModelError(f"llama.cpp could not evaluate a batch ({cause})")
        for slot, tokens in feed.items():
            self.slots.extend(slot, tokens)
        shape = (self.vocabulary.size,)
        return {
            slot: np.ctypeslib.as_array(llama_cpp.llama_get_logits_ith(self._context, row), shape)
            for slot, row in last_rows.items()
        }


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


def _parameters(placement: Placement, gpu: bool, threads: int) -> llama_cpp.llama_context_params:
    parameters: llama_cpp.llama_context_params = llama_cpp.llama_context_default_params()
    parameters.n_ctx, parameters.n_ubatch = placement.cells, placement.steps.batch
    parameters.n_seq_max = parameters.n_outputs_max = kv_cache.COUNT + 1
    parameters.n_batch = max(placement.steps.batch, parameters.n_seq_max)
    parameters.n_threads = parameters.n_threads_batch = threads
    parameters.op_offload = parameters.offload_kqv = gpu
    # With these two, sequences share cells and each attends to its own alone.
    parameters.flash_attn_type = llama_cpp.LLAMA_FLASH_ATTN_TYPE_ENABLED
    parameters.kv_unified = True
    parameters.swa_full = True  # a sliding window must keep its early tokens for a prefix to be reused
    return parameters


def _release(context: llama_cpp.llama_context_p, model: llama_cpp.llama_model_p) -> None:
    llama_cpp.llama_free(context)
    llama_cpp.llama_model_free(model)
