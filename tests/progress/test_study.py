from types import SimpleNamespace

from local_agents.progress.work import TimeLeft
from local_agents.tune.time_left import StudyProgress, StudySize

SIZE = StudySize(trials=6, holdout_ratio=2)


def after_trials(*seconds, size=SIZE, search_ends=None):
    clock = SimpleNamespace(now=0)
    progress = StudyProgress(size, search_ends, lambda: clock.now)
    for each in seconds:
        clock.now += each or 0
        progress.count_trial(each)
    return progress, clock


def test_the_first_trial_gives_a_floor_from_itself_and_its_like_on_the_holdout():
    progress, clock = after_trials()
    clock.now = 30
    assert progress.time_left() is None
    assert progress.time_left(TimeLeft(70)) == TimeLeft(70 + 2 * 100, is_floor=True)


def test_the_holdout_counts_from_an_empty_cache_while_the_trials_get_cheap():
    progress, clock = after_trials(100, 10, 10, 10)
    holdout = 2 * (100 + 11 * 10)
    assert progress.time_left() == TimeLeft(2 * 10 + holdout)
    clock.now += 4
    assert progress.time_left() == TimeLeft(6 + 10 + holdout)
    assert progress.time_left(TimeLeft(50)) == TimeLeft(50 + 10 + holdout)

    progress.count_desks(1, 5)
    assert progress.status(200).figures == "1 of 5 desks on the holdout, about 80 s left"


def test_a_budget_cuts_the_search_and_leaves_the_holdout():
    progress, _ = after_trials(100, search_ends=130)
    assert progress.time_left() == TimeLeft(30 + 2 * 12 * 100)


def test_what_cannot_be_timed_is_not_promised():
    assert after_trials(None, None)[0].time_left() is None
    assert after_trials(100, size=StudySize(6, 2, learns=True))[0].time_left().is_floor
