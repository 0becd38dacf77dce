"""Runs many calls on a runtime at once, evaluating a shared prefix only once."""

from collections.abc import Iterator, Sequence

from local_agents.llm.backends.llama_cpp.jobs import Job, start_job
from local_agents.llm.backends.llama_cpp.runtime import Feed, Runtime
from local_agents.llm.backends.llama_cpp.steps import plan_step
from local_agents.llm.model import Call, Failure, ModelError, Reply

_LOOK_AHEAD = 32


class Scheduler:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._slots = runtime, runtime.slots
        self._waiting: list[Job] = []  # the next is the last
        self._active: dict[int, Job] = {}

    def run(self, calls: Sequence[Call]) -> Iterator[tuple[int, Reply | Failure]]:
        for index, call in enumerate(calls):
            try:
                self._waiting.append(start_job(index, call, self._runtime))
            except ModelError as error:
                yield index, Failure(str(error))
        self._waiting.sort(key=lambda job: job.tokens, reverse=True)  # common prefixes become neighbours
        while self._waiting or self._active:
            feed = self._next_feed()
            ending = {
                slot
                for slot, tokens in feed.items()
                if self._slots.lengths[slot] + len(tokens) == len(self._active[slot].tokens)
            }
            if (logits := self._runtime.advance(feed, ending)) is None:
                self._start_again()
                continue
            for slot, tokens in feed.items():
                self._active[slot].evaluated += len(tokens)
            for slot, row in logits.items():
                if (result := self._active[slot].step(row)) is not None:
                    yield self._active.pop(slot).index, result

    def _next_feed(self) -> Feed:
        self._admit()
        lengths = self._slots.lengths
        unread = {slot: len(job.tokens) - int(lengths[slot]) for slot, job in self._active.items()}
        return {
            slot: self._active[slot].tokens[lengths[slot] : lengths[slot] + count]
            for slot, count in plan_step(unread, self._runtime.steps).items()
        }

    def _admit(self) -> None:
        """Starts waiting jobs, passing over any whose prefix an active one is about to evaluate."""
        place, awaited, misses = len(self._waiting), [-1], 0
        while place and misses < _LOOK_AHEAD and len(self._active) < self._runtime.sequences:
            job = self._waiting[place := place - 1]
            if job.tokens[: len(awaited)] == awaited:
                continue
            source, held = self._slots.longest_prefix(job.tokens)
            further = job.tokens[: held + 1]
            if any(self._will_read(slot, further) for slot in self._active):
                awaited, misses = further, misses + 1
            elif self._has_room(job, held):
                slot = self._slots.fork(source, held, busy=set(self._active))
                self._active[slot] = self._waiting.pop(place)
            elif self._active:
                return
            else:
                self._slots.clear()
                place += 1

    def _will_read(self, slot: int, prefix: list[int]) -> bool:
        tokens, last = self._active[slot].tokens, len(prefix) - 1
        return (
            tokens[last : last + 1] == prefix[last:]  # this alone tells most apart
            and tokens[:last] == prefix[:last]
            and bool(self._slots.lengths[slot] <= last)
        )

    def _has_room(self, job: Job, held: int) -> bool:
        promised = sum(each.likely_length - self._slots.lengths[slot] for slot, each in self._active.items())
        return bool(promised + job.likely_length - held <= self._slots.free_cells)

    def _start_again(self) -> None:
        """Memory ran out. Each job keeps its answer so far, which is read again like a prompt."""
        self._waiting += self._active.values()
        self._active.clear()
        self._slots.clear()
