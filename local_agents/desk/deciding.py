"""The progress of many decisions.

They share batches, so they go through the stages side by side and end almost together. Their count would
stand still for most of the time, so the time left goes by model calls: those waiting, and those to come.
"""

from local_agents.desk.desk import Desk, Mode
from local_agents.desk.roles import Stage
from local_agents.llm.pool import ModelPool
from local_agents.progress.work import Status, TimeLeft, Work

_CALLS_A_ROUND, _TRADER_CALLS, _CALLS_A_REVIEWER = 4, 1, 2  # that a decision usually computes
_GO_ON = 0.5  # the share that hold a further round of debate, and the share that reach the review
_REST_OF_A_STAGE = 0.5  # the share of its calls that follow those now waiting
_NEARLY = 0.99
_FIRST_CALLS, _FIRST_SHARE = 20, 0.1  # until either is passed, the time has gone on prompts that calls share


class Deciding(Work):
    def __init__(self, desk: Desk, pool: ModelPool, count: int) -> None:
        super().__init__("Deciding", count, "decisions")
        self._desk, self._pool, self._calls_before = desk, pool, pool.usage.computed_calls
        self._from_cache, self._computing_since, self._share = 0, 0.0, 0.0

    def status(self, elapsed: float, inner: TimeLeft | None = None) -> Status:
        plain, calls = super().status(elapsed), self._pool.usage.computed_calls - self._calls_before
        done, stages = self.done, [*self._desk.stages.copy().values()]
        if not calls:
            self._from_cache = done
            if self._pool.waiting:
                return plain._replace(left=None)
            # Decisions that the cache answers say nothing of those that it will not.
            self._computing_since = elapsed
            return plain._replace(left=plain.left and plain.left._replace(is_floor=True))

        to_come = self._pool.waiting + sum(map(self._calls_ahead().__getitem__, stages))
        begun = done + len(stages)
        to_come += (self.total - begun) * (calls + to_come) / max(begun - self._from_cache, 1)
        self._share = min(max(self._share, done / self.total, calls / (calls + to_come)), _NEARLY)
        left = None
        if calls >= min(_FIRST_CALLS, _FIRST_SHARE * to_come):
            each = (elapsed - self._computing_since) / calls  # calls end in bursts, so a recent pace misleads
            # The analysts' calls are the shortest, and mostly go to the quick model.
            is_early = done == self._from_cache and 2 * stages.count(Stage.ANALYSTS) > len(stages)
            left = TimeLeft(each * to_come, is_floor=is_early)
        return Status(self.name, f"{plain.amount}, {calls:,} calls computed", self._share, left, elapsed)

    def _calls_ahead(self) -> dict[Stage, float]:
        """For a decision in each stage."""
        if self._desk.mode is not Mode.DESK:
            return dict.fromkeys(Stage, 0)
        rules, reviewers = self._desk.settings.debate, len(self._desk.roster.reviewers)
        debate = _CALLS_A_ROUND * min(rules.rounds, rules.min_rounds + _GO_ON)
        review = _CALLS_A_REVIEWER * reviewers * min(self._desk.settings.review.rounds, 1) + 1
        later = _TRADER_CALLS + _GO_ON * review
        return {
            Stage.ANALYSTS: debate + later,
            Stage.DEBATE: _REST_OF_A_STAGE * debate + later,
            Stage.TRADER: later,
            Stage.REVIEW: _REST_OF_A_STAGE * review,
        }
