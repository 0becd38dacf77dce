"""The time left of decisions that share batches."""

from types import SimpleNamespace

import pytest

from local_agents.desk.deciding import Deciding
from local_agents.desk.desk import Mode
from local_agents.desk.roles import Stage


@pytest.fixture
def left_at():
    """Of 50 votes that compute 200 calls in all."""
    pool = SimpleNamespace(usage=SimpleNamespace(computed_calls=0), waiting=0)
    desk = SimpleNamespace(mode=Mode.VOTE, stages={})
    work = Deciding(desk, pool, 50)

    def left(seconds, calls, done=0):
        pool.usage.computed_calls, pool.waiting, work.done = calls, 200 - calls, done
        desk.stages = dict.fromkeys(range(done, 50), Stage.ANALYSTS)
        found = work.status(seconds).left
        return found and found.seconds

    return left


def test_the_first_calls_of_a_batch_give_no_estimate(left_at):
    assert [left_at(20, 0), left_at(30, 3), left_at(40, 40)] == [None, None, 160]


def test_neither_a_lull_nor_the_few_decisions_that_end_early_throw_it_out(left_at):
    assert [left_at(100, 100), left_at(120, 100, done=2), left_at(150, 150, done=3)] == [100, 120, 50]
