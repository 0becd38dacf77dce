import logging
import threading

import pytest

from local_agents.progress.reporting import Lines, counted, under_way
from local_agents.progress.work import BYTES, FileReading, Work, duration
from tests.progress.watching import watching


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(0, "1 s"), (41.2, "42 s"), (100, "2 min"), (3590, "1 h 0 min"), (8100, "2 h 15 min")],
)
def test_durations(seconds, words):
    assert duration(seconds) == words


def test_a_steady_pace_gives_the_time_left():
    with watching() as watch, counted("Reading", range(10), "files") as files:
        seen = [watch.after(4)["Reading"] for _ in files]
    assert seen[0] == "0 of 10 files, 4 s so far"
    assert seen[6] == "6 of 10 files, about 16 s left"


def test_a_race_that_ends_in_a_crawl_promises_no_seconds():
    with watching() as watch, under_way(Work("Fetching", 1000, "names")) as work:
        for _ in range(60):
            work.done += 15
            watch.after(1)
        assert watch.after(6) == {"Fetching": "900 of 1,000 names, 66 s so far"}
        work.done += 1
        assert watch.after(0) == {"Fetching": "901 of 1,000 names, about 10 min left"}  # 99 at 6 s


def test_a_count_that_goes_back_starts_a_new_pace():
    work = Work("Downloading", 100_000_000, BYTES)
    for elapsed, work.done in ((1, 90_000_000), (2, 0), (4, 20_000_000)):
        status = work.status(elapsed)
    assert status.figures == "20 of 100 MB, about 8 s left"


def test_a_file_is_followed_by_its_position_also_once_closed(tmp_path):
    (path := tmp_path / "big").write_bytes(bytes(1000))
    with path.open("rb", buffering=0) as file:
        work = FileReading("Reading", file, 1000)
        file.read(250)
        assert work.status(1).share == 0.25
    assert work.status(2).share == 0.25


def test_work_ends_neither_before_the_work_inside_it_nor_after_a_deadline():
    with watching() as watch, under_way(Work("Outer", 3, "runs"), deadline=100):
        with under_way(Work("Inner", 10, "calls")) as inner:
            inner.done = 1
            assert watch.after(5) == {
                "Outer": "0 of 3 runs, at least 45 s left",
                "Inner": "1 of 10 calls, about 45 s left",
            }
            inner.done = 2
            assert [each.partition(", ")[2] for each in watch.after(55).values()] == ["about 40 s left"] * 2
            assert watch.after(41)["Inner"] == "2 of 10 calls, 2 min so far"
        assert list(watch.after(1)) == ["Outer"]


def test_work_of_unknown_size_is_shown_only_while_nothing_inside_it_is():
    with watching() as watch, under_way(Work("Running")):
        assert watch.after(0.5) == {}
        with under_way(Work("Reading", 2, "files")) as work:
            assert list(watch.after(0.5)) == ["Running"]
            assert list(watch.after(1)) == ["Reading"]
            work.done = 2
            assert watch.after(1) == {"Running": "3 s so far"}


def test_plain_lines_start_after_ten_seconds_and_thin_out_to_one_a_minute():
    said = {}
    lines = Lines(lambda line: said.update({watch.now: line}))
    with watching(lines) as watch, under_way(Work("Reading a\nb.csv", 1000, "rows")) as work:
        for work.done in range(1, 601):
            watch.after(1)
    times = list(said)
    assert (times[:5], times[-1] - times[-2]) == ([10, 20, 30, 40, 50], 60)
    assert said[10] == "Reading a b.csv: 10 of 1,000 rows, about 16 min left"


@pytest.mark.parametrize(("level", "threads"), [(logging.WARNING, 0), (logging.INFO, 1)])
def test_from_python_only_a_log_that_listens_costs_a_thread_and_an_error_ends_it(caplog, level, threads):
    def count():
        return sum(each.name == "progress" for each in threading.enumerate())

    caplog.set_level(level, "local_agents")
    with pytest.raises(KeyboardInterrupt), under_way(Work("Outer")), under_way(Work("Inner")):
        assert count() == threads
        raise KeyboardInterrupt
    assert count() == 0


def test_there_is_no_estimate_during_a_warm_up():
    work, left = Work("batch", 90, "calls", warm_up=1 / 3), []
    for elapsed, work.done in ((20, 2), (30, 30)):
        left.append(work.status(elapsed).left)
    assert left[0] is None and left[1].seconds == 60
