"""The KV memory as a tree of token sequences: a slot names one path, and paths share their common start."""

import llama_cpp
import numpy as np

COUNT = 255  # llama.cpp has 256 sequence ids
_KEEPER = COUNT


class Slots:
    """Cells are only ever appended, and all freed together.

    Attention sums over cells in their order in memory. Reusing a freed cell would change that order, and
    with it the rounding, so the cells of a forgotten slot pass to a sequence that only keeps them.
    """

    def __init__(self, memory: llama_cpp.llama_memory_t, cells: int, context: int) -> None:
        self._memory = memory
        self._tokens = np.zeros((COUNT, context), np.int32)
        self.cells = cells
        self.clear()

    def clear(self) -> None:
        llama_cpp.llama_memory_clear(self._memory, False)
        self.free_cells = self.cells
        self.lengths = np.zeros(COUNT, np.int32)
        self._forked_at = [0] * COUNT
        self._oldest_first = list(range(COUNT))

    def longest_prefix(self, tokens: list[int]) -> tuple[int, int]:
        """A slot, and how many of `tokens` it holds. Never the last, since logits are not kept."""
        same = self._tokens[:, : len(tokens)] == np.array(tokens, np.int32)
        same[:, -1] = False
        shared = np.minimum(same.argmin(axis=1), self.lengths)
        return int(shared.argmax()), int(shared.max())

    def fork(self, source: int, length: int, busy: set[int]) -> int:
        """Gives the slot that was used longest ago the start of `source`. No cell is copied."""
        slot = next(each for each in self._oldest_first if each != source and each not in busy)
        for used in (source, slot):
            self._oldest_first.remove(used)
            self._oldest_first.append(used)
        llama_cpp.llama_memory_seq_cp(self._memory, slot, _KEEPER, self._forked_at[slot], -1)
        llama_cpp.llama_memory_seq_rm(self._memory, slot, -1, -1)
        llama_cpp.llama_memory_seq_cp(self._memory, source, slot, 0, length)
        self._tokens[slot, :length] = self._tokens[source, :length]
        self.lengths[slot] = self._forked_at[slot] = length
        return slot

    def extend(self, slot: int, tokens: list[int]) -> None:
        """Notes tokens that the model has just read."""
        start = self.lengths[slot]
        self._tokens[slot, start : start + len(tokens)] = tokens
        self.lengths[slot] += len(tokens)
        self.free_cells -= len(tokens)
