"""Runs many calls on a runtime at once, evaluating a shared prefix only once."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

from local_agents.llm.backends.llama_cpp.jobs import Job
from local_agents.llm.backends.llama_cpp.runtime import Feed, Runtime
from local_agents.llm.backends.llama_cpp.steps import plan_step, tiled_length
from local_agents.llm.backends.llama_cpp.vocabulary import Vocabulary
from local_agents.llm.model import Call, Failure, ModelError, Reply

_LOOK_AHEAD = 32
_WORTH_A_STATE = 16  # tokens that a recurrent model would otherwise read again

_Finished = tuple[int, Reply | Failure]


class Scheduler:
    def __init__(self, runtime: Runtime, vocabulary: Vocabulary) -> None:
        self._runtime, self._slots, self._vocabulary = runtime, runtime.slots, vocabulary
        self._waiting: list[Job] = []  # the next is the last
        self._active: dict[int, Job] = {}

    def run(self, calls: Sequence[Call]) -> Iterator[_Finished]:
        for index, call in enumerate(calls):
            try:
                self._waiting.append(job := Job(index, call, self._vocabulary, self._runtime.context))
                if call.think and self._runtime.tiles:
                    job.tiled = tiled_length(len(job.tokens))
            except ModelError as error:
                yield index, Failure(str(error))
        self._waiting.sort(key=lambda job: job.tokens, reverse=True)  # common prefixes become neighbours
        if self._slots.recurrent:
            _plan_forks(self._waiting)
        unconfirmed: list[_Finished] = []  # a GPU may report a failed step only at the next
        while self._waiting or self._active:
            if (finished := self._step()) is None:
                self._start_again()
                continue
            yield from unconfirmed if self._runtime.on_gpu else finished
            unconfirmed = finished
        if self._runtime.on_gpu and unconfirmed:
            self._runtime.confirm()
            yield from unconfirmed

    def _step(self) -> list[_Finished] | None:
        feed = self._next_feed()
        ending = {
            slot
            for slot, tokens in feed.items()
            if self._slots.lengths[slot] + len(tokens) == len(self._active[slot].tokens)
        }
        if (logits := self._runtime.advance(feed, ending)) is None:
            return None
        for slot, tokens in feed.items():
            job, length = self._active[slot], int(self._slots.lengths[slot])
            job.evaluated += len(tokens)
            if length in job.forks:
                self._slots.fork(slot, length, busy=set(self._active))
        finished = []
        for slot, row in logits.items():
            if (result := self._active[slot].step(row)) is not None:
                finished.append((self._active.pop(slot).index, result))
                if self._slots.recurrent:  # no call goes on from the end of an answer
                    self._slots.forget(slot)
        return finished

    def _next_feed(self) -> Feed:
        self._admit()
        read = {slot: int(self._slots.lengths[slot]) for slot in self._active}
        for slot, job in self._active.items():
            if read[slot] < job.tiled:
                return {slot: job.tokens[read[slot] : min(read[slot] + self._runtime.steps.batch, job.tiled)]}
        unread = {
            slot: next((fork for fork in job.forks if fork > read[slot]), len(job.tokens)) - read[slot]
            for slot, job in self._active.items()
        }
        return {
            slot: self._active[slot].tokens[read[slot] : read[slot] + count]
            for slot, count in plan_step(unread, self._runtime.steps).items()
        }

    def _admit(self) -> None:
        """Starts waiting jobs, passing over any whose prefix an active one is about to evaluate."""
        place, awaited, misses = len(self._waiting), [-1], 0
        while place and misses < _LOOK_AHEAD and len(self._active) < self._runtime.sequences:
            job = self._waiting[place := place - 1]
            if job.tokens[: len(awaited)] == awaited:
                continue
            source, held = self._slots.longest_prefix(job.tokens, job.tiled)
            if further := self._about_to_be_read(job, held):
                awaited, misses = further, misses + 1
            elif self._has_room(job, held):
                slot = self._slots.fork(source, held, set(self._active), job.tiled)
                self._active[slot] = self._waiting.pop(place)
            elif self._active:
                return
            else:
                self._slots.clear()
                place += 1

    def _about_to_be_read(self, job: Job, held: int) -> list[int]:
        """A longer start of the job than the `held` tokens, which an active job will leave for it."""
        if self._slots.recurrent:
            starts = (
                other.tokens[:fork]
                for slot, other in self._active.items()
                for fork in other.forks
                if max(held, self._slots.lengths[slot]) < fork < len(job.tokens)
            )
            return next((start for start in starts if job.tokens[: len(start)] == start), [])
        further = job.tokens[: held + 1]
        return further if any(self._will_read(slot, further) for slot in self._active) else []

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


def _plan_forks(last_first: list[Job]) -> None:
    """Each job leaves its state wherever a later one parts from it."""
    parting: list[int] = []
    for later, job in pairwise(last_first):
        both = zip(later.tokens[:-1], job.tokens[:-1], strict=False)  # the last token is always read again
        shared = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], both))
        parting = [each for each in parting if each < shared] + [shared]
        job.forks = [fork for before, fork in pairwise([0, *parting]) if fork - before >= _WORTH_A_STATE]
