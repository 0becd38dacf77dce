"""The control whose signal is in what its stories mean together."""

import hashlib
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from local_agents.market.simulated.market import Signal, simulate
from local_agents.market.simulated.tangled import MEASURED_FROM


@pytest.fixture(scope="module")
def tangled():
    return simulate(Signal.TANGLED, seed=0)


def test_its_news_is_frozen(tangled):
    text = "".join(tangled.news[ticker].to_csv() for ticker in tangled.tickers)
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == "42774777e42405e6"


def test_how_an_episode_sounds_says_nothing_of_what_it_means(tangled):
    for episodes in tangled.episodes.values():
        counts = Counter((each.kind, each.sign, each.sounds) for each in episodes[:200])
        assert len(counts) == 20 and set(counts.values()) == {10}


def test_the_two_wordings_share_no_headline(tangled):
    news = tangled.news["SIM-A"]
    start = MEASURED_FROM.tz_localize("UTC")
    earlier = news["text"][news["known_at"] < start - pd.Timedelta(days=14)]
    assert set(earlier).isdisjoint(news["text"][news["known_at"] >= start])


def test_the_price_follows_an_episode_only_after_its_last_headline(tangled):
    signs, during, after = [], [], []
    for ticker, episodes in tangled.episodes.items():
        closes = tangled.bars[ticker].set_index("known_at")["close"]
        moves = np.diff(np.log(closes[[each.close for each in episodes]].to_numpy()))
        signs += [each.sign for each in episodes[1:-1]]
        during += [*moves[:-1]]
        after += [*moves[1:]]
    assert np.corrcoef(signs, after)[0, 1] == pytest.approx(0.8, abs=0.05)
    assert abs(np.corrcoef(signs, during)[0, 1]) < 0.15
