"""The KV memory as a tree of token sequences: a slot names one path, and paths share their common start."""

import llama_cpp
import numpy as np

from local_agents.llm.backends.llama_cpp.steps import TILE


class Slots:
    """Cells are only ever appended, and all freed together.

    Attention sums over cells in their order in memory. Reusing a freed cell would change that order, and
    with it the rounding, so the cells of a forgotten slot pass to a sequence that only keeps them.

    A `recurrent` model has a state for the end of each slot only, so a slot can be shared only whole.
    """

    def __init__(
        self, memory: llama_cpp.llama_memory_t, cells: int, context: int, sequence_ids: int, recurrent: bool
    ) -> None:
        self._memory = memory
        self._count = self._keeper = sequence_ids - 1
        self._tokens = np.zeros((self._count, context), np.int32)
        self.cells, self.recurrent = cells, recurrent
        self.clear()

    def clear(self) -> None:
        llama_cpp.llama_memory_clear(self._memory, False)
        self.free_cells = self.cells
        self.lengths = np.zeros(self._count, np.int32)
        self._tiled = np.zeros(self._count, np.int32)
        self._forked_at = [0] * self._count
        self._oldest_first = list(range(self._count))

    def longest_prefix(self, tokens: list[int], tiled: int) -> tuple[int, int]:
        """A slot, and how many of `tokens` it holds. Never the last, since logits are not kept.

        The first `tiled` of them must have been read in whole tiles, and no others.
        """
        same = self._tokens[:, : len(tokens)] == np.array(tokens, np.int32)
        same[:, -1] = False
        shared = np.minimum(same.argmin(axis=1), self.lengths)
        shared = np.where(self._tiled == tiled, shared, np.minimum(shared, np.minimum(self._tiled, tiled)))
        shared -= shared % TILE * (shared < tiled)
        if self.recurrent:
            shared[shared < self.lengths] = 0
        return int(shared.argmax()), int(shared.max())

    def fork(self, source: int, length: int, busy: set[int], tiled: int = 0) -> int:
        """Gives the slot that was used longest ago the start of `source`. No cell is copied."""
        slot = next(each for each in self._oldest_first if each != source and each not in busy)
        for used in (source, slot):
            self._oldest_first.remove(used)
            self._oldest_first.append(used)
        kept_from, end = (-1, -1) if self.recurrent else (self._forked_at[slot], length)
        llama_cpp.llama_memory_seq_cp(self._memory, slot, self._keeper, kept_from, -1)
        llama_cpp.llama_memory_seq_rm(self._memory, slot, -1, -1)
        if length:
            llama_cpp.llama_memory_seq_cp(self._memory, source, slot, 0, end)
        self._tokens[slot, :length] = self._tokens[source, :length]
        self.lengths[slot] = self._forked_at[slot] = length
        self._tiled[slot] = tiled
        return slot

    def forget(self, slot: int) -> None:
        """Makes the slot the next to be reused."""
        self._oldest_first.remove(slot)
        self._oldest_first.insert(0, slot)

    def extend(self, slot: int, tokens: list[int]) -> None:
        """Notes tokens that the model has just read."""
        start = self.lengths[slot]
        self._tokens[slot, start : start + len(tokens)] = tokens
        self.lengths[slot] += len(tokens)
        self.free_cells -= len(tokens)
