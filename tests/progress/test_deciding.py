"""The time left of many decisions, against the time that they then take on the test's clock."""

from contextlib import closing
from datetime import date

import pytest

from local_agents.desk import runner
from local_agents.desk.runner import DeskRunner
from local_agents.llm.model_files.profiles import ModelSettings
from local_agents.llm.pool import ModelPool
from local_agents.market.store.market_store import MarketStore
from local_agents.settings import Settings
from tests.progress.watching import watching
from tests.scripted import WordCounter

FIRST, MIDDLE, LAST = date(2024, 1, 1), date(2024, 4, 30), date(2024, 6, 14)


@pytest.fixture(scope="module")
def market(tmp_path_factory, planted):
    store = MarketStore(tmp_path_factory.mktemp("store") / "market.sqlite")
    store.replace_simulation(planted)
    return store.load(store.tickers(simulated=True))


def decide(market, cache, last):
    """A computed call takes a second, and each decision's start a hundredth."""
    with watching() as watch:

        class Slow(WordCounter):
            def answer(self, call):
                watch.after(1)
                return super().answer(call)

        class Ticking(list):
            def __iter__(self):
                for view in super().__iter__():
                    watch.after(0.01)
                    yield view

        pool = ModelPool(lambda name, *_: Slow(name), ModelSettings(profile="cpu"), cache)
        with closing(DeskRunner(pool)) as desk:
            decisions = desk.deliberate(
                Ticking(desk.views(market, FIRST, last, Settings().schedule)), Settings()
            )
    return decisions, [frame[0] for frame in watch.frames if frame], watch.now


def test_one_batch_of_decisions_advances_before_any_has_ended(market):
    decisions, statuses, seconds = decide(market, None, LAST)
    shares = [each.share for each in statuses]
    assert shares == sorted(shares)
    halfway = next(each for each in statuses if each.elapsed > seconds / 2)
    assert int(halfway.amount.split()[0]) < len(decisions) / 10 and 0.3 < halfway.share < 0.7
    assert 0.5 < halfway.left.seconds / (seconds / 2) < 2
    assert all(
        each.left.seconds <= seconds - each.elapsed
        for each in statuses
        if each.left and each.left.is_floor and each.share < 0.9
    )


def test_a_resumed_run_goes_by_the_decisions_that_were_not_cached(market, tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "_AT_ONCE", 3)
    decide(market, tmp_path / "calls.sqlite", MIDDLE)
    decisions, statuses, seconds = decide(market, tmp_path / "calls.sqlite", LAST)
    early = [
        each for each in statuses if each.left and not each.left.is_floor and 10 < each.elapsed < seconds / 2
    ]
    assert early and all(1 / 3 < each.left.seconds / (seconds - each.elapsed) < 3 for each in early)
    assert decisions == decide(market, None, LAST)[0]
