"""Work reports here that it is under way, and a thread shows how it stands until it ends."""

import logging
import math
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from time import monotonic
from typing import TypeVar

from local_agents.progress.work import Status, TimeLeft, Work

_log = logging.getLogger(__name__)
_Item = TypeVar("_Item")
_Work = TypeVar("_Work", bound=Work)
Display = Callable[[float, Sequence[Status]], None]  # is given the seconds so far, and the outermost first

_TICK_SECONDS = 0.5
_BRIEF_SECONDS = 1  # work that ends sooner is never shown
_GAP_SECONDS = (10, 60)  # between plain lines, at least and at most
_GAP_SHARE = 0.2  # of the time so far
_WORKS_A_LINE = 2


class Monitor:
    def __init__(self, display: Display, clock: Callable[[], float]) -> None:
        self._display, self._clock, self._started = display, clock, clock()
        self._works: dict[Work, tuple[float, float]] = {}  # when each began, and when it must end

    def begin(self, work: Work, deadline: float | None) -> None:
        """The deadlines of the works round it hold for it too."""
        ends = min([deadline or math.inf, *(end for _, end in self._works.values())])
        self._works[work] = self._clock(), ends

    def end(self, work: Work) -> None:
        del self._works[work]

    def tick(self) -> None:
        """Work of unknown size is shown only while nothing inside it is."""
        works, now, shown = self._works.copy(), self._clock(), list[Status]()
        for work, (began, ends) in reversed(works.items()):
            inner = shown[-1].left if shown else None
            status = work.status(now - began, inner)
            if status.elapsed < _BRIEF_SECONDS or status.share == 1 or (status.share is None and shown):
                continue
            shown.append(status._replace(left=bounded(status.left, inner, ends - now)))
        self._display(now - self._started, shown[::-1])


def bounded(left: TimeLeft | None, inner: TimeLeft | None, allowed: float) -> TimeLeft | None:
    """No work ends before the one inside it, nor after its deadline. Past that, its end is unknown."""
    if inner and (left is None or left.seconds < inner.seconds):
        left = inner._replace(is_floor=True)
    if left and left.seconds >= allowed:
        return TimeLeft(allowed) if allowed > 0 else None
    return left


class Lines:
    """A display for a log: a whole line now and then, and less often as the work goes on."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say, self._last = say, 0.0

    def __call__(self, elapsed: float, statuses: Sequence[Status]) -> None:
        least, most = _GAP_SECONDS
        if statuses and elapsed - self._last >= min(max(_GAP_SHARE * elapsed, least), most):
            self._last = elapsed
            line = "; ".join(f"{each.name}: {each.figures}" for each in statuses[:_WORKS_A_LINE])
            self._say(" ".join(line.split()))  # a file's name may hold a line break


_monitor: ContextVar[Monitor | None] = ContextVar("monitor", default=None)


@contextmanager
def monitored(
    display: Display, clock: Callable[[], float] = monotonic, every: float | None = _TICK_SECONDS
) -> Iterator[Monitor]:
    """Shows all work that is reported inside it. With `every` as None, the caller ticks."""
    monitor, ended, outer = Monitor(display, clock), threading.Event(), _monitor.get()

    def keep_ticking() -> None:
        while not ended.wait(every):
            monitor.tick()

    thread = threading.Thread(target=keep_ticking, name="progress", daemon=True)
    try:
        _monitor.set(monitor)
        thread.start()
        yield monitor
    finally:
        ended.set()
        _monitor.set(outer)
        if thread.is_alive():
            thread.join()


@contextmanager
def under_way(work: _Work, deadline: float | None = None) -> Iterator[_Work]:
    """`deadline` is when, on the monotonic clock, the work will be stopped.

    Outside `monitored`, as from Python, it goes to the log in plain lines, if the log takes INFO.
    """
    with ExitStack() as stack:
        monitor = _monitor.get()
        if monitor is None and _log.isEnabledFor(logging.INFO):
            monitor = stack.enter_context(monitored(Lines(_log.info)))
        if monitor:
            monitor.begin(work, deadline)
            stack.callback(monitor.end, work)
        yield work


@contextmanager
def counted(name: str, items: Collection[_Item], unit: str) -> Iterator[Iterator[_Item]]:
    """The items, each of which counts as done when the next is taken."""

    def each(work: Work) -> Iterator[_Item]:
        for item in items:
            yield item
            work.done += 1

    # One item has no count worth showing.
    with under_way(Work(name, len(items) if len(items) > 1 else 0, unit)) as work:
        yield each(work)
