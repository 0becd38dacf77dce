import sqlite3
from dataclasses import replace

import pytest

from local_agents.errors import BadInputError, LocalAgentsError
from local_agents.llm.cache import CachedModel, CallCache
from local_agents.llm.model import Failure, Score
from tests.scripted import WordCounter

CALL = Score("Sales rose.", "It is", ("negative", "positive"))


def test_a_call_is_computed_once_across_batches_and_connections(tmp_path):
    inner = WordCounter()
    first = dict(CachedModel(inner, CallCache(tmp_path / "calls")).run([CALL, CALL]))
    again = dict(CachedModel(inner, CallCache(tmp_path / "calls")).run([CALL]))
    assert inner.batches == [[CALL]]
    assert [reply.cached for reply in (first[0], first[1], again[0])] == [False, True, True]
    assert again[0] == replace(first[0], cached=True, prompt_tokens=0)


def test_the_key_covers_the_model_and_every_part_of_the_call(tmp_path):
    cache = CallCache(tmp_path / "calls")
    others = [replace(CALL, prompt="Sales fell."), replace(CALL, lead="So"), replace(CALL, labels=("a", "b"))]
    list(CachedModel(WordCounter(), cache).run([CALL]))
    replies = [
        *CachedModel(WordCounter(), cache).run(others),
        *CachedModel(WordCounter("x"), cache).run([CALL]),
    ]
    assert [reply.cached for _, reply in replies] == [False] * 4


def test_a_failure_is_not_remembered(tmp_path):
    inner = WordCounter()
    inner.answer = lambda call: Failure("no")
    model = CachedModel(inner, CallCache(tmp_path / "calls"))
    assert list(model.run([CALL])) == list(model.run([CALL])) == [(0, Failure("no"))]
    assert len(inner.batches) == 2


def test_a_reply_is_stored_before_its_batch_ends(tmp_path):
    next(CachedModel(WordCounter(), CallCache(tmp_path / "calls")).run([CALL, replace(CALL, lead="So")]))
    assert dict(CachedModel(WordCounter(), CallCache(tmp_path / "calls")).run([CALL]))[0].cached


def test_a_newer_or_damaged_cache_is_named_and_left_alone(tmp_path):
    sqlite3.connect(tmp_path / "newer").execute("PRAGMA user_version = 99")
    with pytest.raises(BadInputError, match="format 99"):
        CallCache(tmp_path / "newer")
    (tmp_path / "damaged").write_text("not a database" * 100)
    with pytest.raises(LocalAgentsError, match="damaged"):
        CallCache(tmp_path / "damaged")
    assert (tmp_path / "damaged").read_text() == "not a database" * 100
