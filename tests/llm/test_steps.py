import random

import pytest

from local_agents.llm.backends.llama_cpp.steps import StepLimits, plan_step

LIMITS = StepLimits(batch=256, run=60, ragged=60)


@pytest.mark.parametrize(
    ("unread", "plan"),
    [
        ([30, 30, 40, 5, 1], {0: 30, 1: 30, 2: 30}),  # 90 in equal runs beats 60 in unequal ones
        ([25, 20, 9, 1], {0: 25, 1: 20, 2: 9}),  # 54 beats 2 x 20, and the answer waits
        ([3, 1, 1], {0: 1, 1: 1, 2: 1}),  # too few for a step of their own
        ([500], {0: 60}),
        ([2], {0: 2}),
    ],
)
def test_a_step_reads_as_many_prompt_tokens_as_it_can(unread, plan):
    assert plan_step(dict(enumerate(unread)), LIMITS) == plan


def test_every_step_makes_progress_within_its_limits():
    dice = random.Random(0)
    for _ in range(500):
        limits = dice.choice([LIMITS, LIMITS.halved().halved().halved(), StepLimits(8, 8, 8)])
        longest = dice.choice([1, 3, 20, 400])
        unread = {slot: dice.randint(1, longest) for slot in range(dice.randint(1, 128))}
        plan = plan_step(unread, limits)
        assert all(0 < count <= min(unread[slot], limits.run) for slot, count in plan.items())
        assert 0 < sum(plan.values()) <= (limits.batch if len(set(plan.values())) == 1 else limits.ragged)
