"""A piece of long work: how much of it is done, and how long the rest should take."""

import math
import os
from bisect import bisect_right
from contextlib import suppress
from operator import itemgetter
from typing import BinaryIO, NamedTuple

BYTES = "bytes"

_LATELY_SECONDS = 5
_SLOWDOWN = 3  # a pace this many times slower than before is a new pace, and not noise


class TimeLeft(NamedTuple):
    """It is a floor when part of what remains cannot be timed yet."""

    seconds: float
    is_floor: bool = False

    def __str__(self) -> str:
        return f"{'at least' if self.is_floor else 'about'} {duration(self.seconds)} left"


class Status(NamedTuple):
    """One work at one instant. `share` runs from 0 to 1, and is None for work of unknown size."""

    name: str
    amount: str
    share: float | None
    left: TimeLeft | None
    elapsed: float

    @property
    def figures(self) -> str:
        return ", ".join(filter(None, [self.amount, str(self.left or f"{duration(self.elapsed)} so far")]))


class Work:
    """Whoever does the work only raises `done`. Another thread reads it now and then, and does the sums.

    A `total` of 0 is unknown. There is no estimate until the share `warm_up` is done.
    """

    def __init__(self, name: str, total: int = 0, unit: str = "", warm_up: float = 0) -> None:
        self.name, self.total, self.unit, self._warm_up = name, total, unit, warm_up
        self.done = 0
        self.pace = Pace()

    def status(self, elapsed: float, inner: TimeLeft | None = None) -> Status:
        """`inner` is the time left of the work inside it, for an estimate that can use it."""
        if not (total := self.total):
            return Status(self.name, "", None, None, elapsed)
        done = min(self.done, total)
        each = self.pace.seconds_a_unit(elapsed, done)
        left = None if each is None or done < self._warm_up * total else TimeLeft(each * (total - done))
        if self.unit == BYTES:
            amount = f"{done / 1e6:,.0f} of {total / 1e6:,.0f} MB"
        else:
            amount = f"{done:,} of {total:,} {self.unit}"
        return Status(self.name, amount, done / total, left, elapsed)


class FileReading(Work):
    """Goes by the file's position, so that it follows any library's reader."""

    def __init__(self, name: str, file: BinaryIO, size: int) -> None:
        super().__init__(name, size, BYTES)
        self._file = file

    def status(self, elapsed: float, inner: TimeLeft | None = None) -> Status:
        with suppress(ValueError, OSError):  # its reader has closed it
            # Not `tell`, which changes the buffer's state without taking its lock.
            self.done = os.lseek(self._file.fileno(), 0, os.SEEK_CUR)
        return super().status(elapsed)


class Pace:
    """That of the later half of the time, so that a fast start, such as from a cache, is soon forgotten."""

    def __init__(self) -> None:
        self._steps: list[tuple[float, float]] = [(0, 0)]  # when each new amount was first seen

    def restart(self, elapsed: float, done: float) -> None:
        self._steps = [(elapsed, done)]

    def seconds_a_unit(self, elapsed: float, done: float) -> float | None:
        """None before the first step, and while the next is so overdue that the pace says nothing."""
        if done < self._steps[-1][1]:
            self.restart(elapsed, done)
        elif done > self._steps[-1][1]:
            self._steps.append((elapsed, done))
        if (usual := self._since((self._steps[0][0] + elapsed) / 2)) is None:
            return None
        if lately := self._since(elapsed - _LATELY_SECONDS):
            return lately if lately > _SLOWDOWN * usual else usual
        return None if elapsed - self._steps[-1][0] > _SLOWDOWN * usual else usual

    def _since(self, instant: float) -> float | None:
        began, before = self._steps[max(bisect_right(self._steps, instant, key=itemgetter(0)) - 1, 0)]
        ended, after = self._steps[-1]
        return (ended - began) / (after - before) if after > before else None


def duration(seconds: float) -> str:
    if seconds <= 99:
        return f"{max(math.ceil(seconds), 1)} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours:,} h {minutes} min" if hours else f"{minutes} min"
