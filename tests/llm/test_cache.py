import asyncio
import sqlite3
from dataclasses import replace

import pytest

from local_agents.errors import BadInputError, LocalAgentsError
from local_agents.llm.cache import CachedModel, CallCache
from local_agents.llm.model import Failure, Score
from tests.scripted import WordCounter, results, results_of

CALL = Score("Sales rose.", "It is", ("negative", "positive"))


def cached(model, tmp_path, **options):
    """With a connection of its own."""
    return CachedModel(model, CallCache(tmp_path / "calls"), **options)


def test_a_call_is_computed_once_across_batches_and_connections(tmp_path):
    inner = WordCounter()
    first, repeat = results(cached(inner, tmp_path), [CALL, CALL])
    (again,) = results(cached(inner, tmp_path), [CALL])
    assert inner.batches == [[CALL]]
    assert [reply.cached for reply in (first, repeat, again)] == [False, True, True]
    assert again == replace(first, cached=True, prompt_tokens=0)


def test_the_key_covers_the_model_and_every_part_of_the_call(tmp_path):
    others = [replace(CALL, prompt="Sales fell."), replace(CALL, lead="So"), replace(CALL, labels=("a", "b"))]
    results(model := cached(WordCounter(), tmp_path), [CALL])
    replies = results(model, others) + results(cached(WordCounter("x"), tmp_path), [CALL])
    assert [reply.cached for reply in replies] == [False] * 4


def test_a_failure_is_not_remembered(tmp_path):
    inner = WordCounter()
    inner.answer = lambda call: Failure("no")
    model = cached(inner, tmp_path)
    assert results(model, [CALL]) == results(model, [CALL]) == [Failure("no")]
    assert len(inner.batches) == 2


def test_without_computing_a_call_that_is_not_held_fails_alone(tmp_path):
    inner = WordCounter()
    results(cached(inner, tmp_path), [CALL])
    failed, held = results(cached(inner, tmp_path, compute=False), [replace(CALL, lead="So"), CALL])
    assert (failed, held.cached, inner.batches) == (Failure("the call is not in the cache"), True, [[CALL]])


def test_a_reply_is_stored_before_its_batch_ends(tmp_path):
    async def after_the_first_reply():
        await anext(cached(WordCounter(), tmp_path).run([CALL, replace(CALL, lead="So")]))
        return await results_of(cached(WordCounter(), tmp_path), [CALL])

    assert asyncio.run(after_the_first_reply())[0].cached


def test_a_newer_or_damaged_cache_is_named_and_left_alone(tmp_path):
    sqlite3.connect(tmp_path / "newer").execute("PRAGMA user_version = 99")
    with pytest.raises(BadInputError, match="format 99"):
        CallCache(tmp_path / "newer")
    (tmp_path / "damaged").write_text("not a database" * 100)
    with pytest.raises(LocalAgentsError, match="damaged"):
        CallCache(tmp_path / "damaged")
    assert (tmp_path / "damaged").read_text() == "not a database" * 100


def test_a_thought_is_kept_with_its_reply_and_a_budget_is_part_of_the_key(tmp_path):
    calls = [Score("rose", "It is", ("bad", "good"), think=budget) for budget in (0, 5, 6)]
    model = CachedModel(inner := WordCounter(), CallCache(tmp_path / "calls.sqlite"))
    first, again = results(model, calls), results(model, calls)
    assert inner.batches == [calls]
    assert [(each.thought, each.text) for each in first + again] == [
        ("", ""),
        ("Well.", ""),
        ("Well.", ""),
    ] * 2
