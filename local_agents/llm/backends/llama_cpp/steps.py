"""How many tokens each sequence reads in the next pass over the weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice

TILE = 64  # from this many tokens a run, a CPU's attention works in tiles, which round differently
_WORTH_TILING = 512
_WORTH_A_STEP = 12  # fewer tokens than this do not pay for a pass


@dataclass(frozen=True)
class StepLimits:
    """In tokens: a step of equal runs, one run in it, and a step of unequal runs.

    llama.cpp lets equal runs attend to their own cells alone, and makes unequal ones scan each other's.
    """

    batch: int
    run: int
    ragged: int

    def halved(self) -> "StepLimits":
        batch = self.batch // 2
        return StepLimits(batch, min(self.run, batch), min(self.ragged, batch))


def tiled_length(prompt_length: int) -> int:
    """How much of a prompt is always read in whole tiles, which is faster and repeats as exactly as none.

    Its last tile or two are not, since that is where calls on the same evidence part.
    """
    return (prompt_length // TILE - 1) * TILE if prompt_length >= _WORTH_TILING else 0


def plan_step(unread: Mapping[int, int], limits: StepLimits) -> dict[int, int]:
    """Prompts are read before any answer goes on, so that as many answers as possible share each step."""
    behind = {slot: count for slot, count in unread.items() if count > 1}
    plan = max(_ragged(behind, limits.ragged), _equal(behind, limits), key=lambda each: sum(each.values()))
    if sum(plan.values()) >= _WORTH_A_STEP or len(plan) == len(unread):
        return plan
    return dict.fromkeys(islice(unread, limits.batch), 1)


def _ragged(unread: Mapping[int, int], room: int) -> dict[int, int]:
    plan = {}
    for slot, count in unread.items():
        if room:
            plan[slot] = min(count, room)
            room -= plan[slot]
    return plan


def _equal(unread: Mapping[int, int], limits: StepLimits) -> dict[int, int]:
    """Of the lengths that end some sequence, and the longest allowed, takes the one that reads most."""
    runs = sorted((min(count, limits.run) for count in unread.values()), reverse=True)
    options = [(min(width, limits.batch // run) * run, run) for width, run in enumerate(runs, start=1)]
    _, run = max(options, default=(0, 1))
    able = (slot for slot, count in unread.items() if count >= run)
    return dict.fromkeys(islice(able, limits.batch // run), run)
