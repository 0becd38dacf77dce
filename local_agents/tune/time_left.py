"""The progress of a study: its trials, and then the desks that are run on the holdout."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean
from time import monotonic

from local_agents.progress.work import Status, TimeLeft, Work

HOLDOUT_PASSES = 12  # of the whole desk: the choice, the default, and those that differ in one thing

_FEWEST_RECENT = 3


@dataclass(frozen=True)
class StudySize:
    """`holdout_ratio` is the holdout's decisions over a trial's. With `learns`, a coordinator follows."""

    trials: int
    holdout_ratio: float
    learns: bool = False


class StudyProgress(Work):
    """Trials get cheaper as the cache fills, so the later ones say most of those to come.

    The holdout starts with an empty cache again, so its desks are taken to cost what the first trials did.
    `search_ends` is when the budget stops the search, on the `clock`.
    """

    def __init__(
        self, size: StudySize, search_ends: float | None = None, clock: Callable[[], float] = monotonic
    ) -> None:
        super().__init__("Study")
        self._size, self._search_ends, self._clock = size, search_ends, clock
        self._trials, self._timed = 0, list[float]()
        self._desks, self._planned_desks, self._searching = 0, HOLDOUT_PASSES, True
        self._step_began = clock()

    def begin_step(self) -> None:
        self._step_began = self._clock()

    def count_trial(self, seconds: float | None) -> None:
        """An earlier release stored no `seconds` with its trials."""
        self._timed += [] if seconds is None else [seconds]
        self._trials += 1
        self.begin_step()

    def count_desks(self, done: int, planned: int) -> None:
        self._desks, self._planned_desks, self._searching = done, planned, False
        self.begin_step()

    def status(self, elapsed: float, inner: TimeLeft | None = None) -> Status:
        trials, desks, ratio = self._size.trials, self._planned_desks, self._size.holdout_ratio
        if self._searching:
            amount, searched = f"{self._trials} of {trials} trials", self._trials
        else:
            amount, searched = f"{self._desks} of {desks} desks on the holdout", trials
        share = (searched + ratio * self._desks) / (trials + ratio * desks)
        return Status(self.name, amount, share, self.time_left(inner), elapsed)

    def time_left(self, inner: TimeLeft | None = None) -> TimeLeft | None:
        """`inner` is that of the trial or desk in hand."""
        now, ratio, timed = self._clock(), self._size.holdout_ratio, [*self._timed]
        spent, in_hand = now - self._step_began, inner.seconds if inner else 0
        if timed:
            recent = fmean(timed[-max(len(timed) // 2, _FEWEST_RECENT) :])
        elif inner:  # only this trial and its like on the holdout are sure to cost anything
            timed, recent = [(spent + in_hand) * self._searching], 0
        else:
            return None
        trials = [recent] * (self._size.trials - self._trials) * self._searching
        desks = [
            ratio * each
            for each in (timed + [recent] * self._planned_desks)[self._desks : self._planned_desks]
        ]
        if current := trials or desks:
            current[0] = max(current[0] - spent, in_hand)
        search = min(sum(trials), max(self._search_ends - now, 0)) if self._search_ends else sum(trials)
        return TimeLeft(search + sum(desks), is_floor=not self._timed or self._size.learns)
