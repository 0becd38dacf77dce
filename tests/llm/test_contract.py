"""The `Model` contract, for each back end and for everything that wraps or stands in for one."""

import asyncio
import json
import math
import random
from contextlib import ExitStack, aclosing, closing
from dataclasses import replace
from functools import cache

import pytest

from benchmarks.readers import Reader
from local_agents.desk.statements import statement_schema
from local_agents.llm.backends.dask import Cluster
from local_agents.llm.backends.server.raw_prompts import LlamaServer
from local_agents.llm.cache import CachedModel, CallCache
from local_agents.llm.model import Failure, Generate, Reply, Score
from local_agents.llm.model_files.library import ModelLibrary
from local_agents.llm.model_files.profiles import CPU
from local_agents.llm.opener import open_model
from local_agents.llm.trial_calls import AGREEMENT, largest_gap
from tests.conftest import LIBRARY
from tests.llm.servers import PROGRAMS, program, serving
from tests.llm.stand_in import StandIn
from tests.llm.workers import two_workers
from tests.scripted import WordCounter, results, results_of

CONTEXT = 1024  # of a server
SCHEMA = statement_schema("The company", ("N1", "N2"), 1, 40)


def tone(text):
    return Score(f"Is this news positive or negative?\n\n{text}", "The news is", ("negative", "positive"))


def summary(text):
    return Generate(f"N1: {text}\nN2: Costs fell.\nSum up in JSON.", json.dumps(SCHEMA.model_json_schema()))


def substance(replies):
    return [(reply.thought, reply.text, reply.log_probabilities, reply.nominal_tokens) for reply in replies]


class Near(tuple):
    def __eq__(self, other):
        return tuple(self) == pytest.approx(tuple(other), abs=AGREEMENT)


def mixed_calls():
    dice = random.Random(0)
    words = ["Sales", "rose", "fell", "again", "sharply"]
    texts = [" ".join(dice.choices(words, k=3 + 2 * number)) for number in range(10)]
    return [*map(tone, texts), *map(summary, texts[:2])]


@pytest.fixture(scope="module")
def cluster():
    with two_workers() as address, closing(Cluster(address)) as connected:
        yield connected


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Opens the quick model's file on a server, which is started at its first use."""
    with ExitStack() as running:
        folder = tmp_path_factory.mktemp("servers")

        @cache
        def address(name):
            if name == "stand-in":
                return running.enter_context(closing(StandIn())).address
            if not program(name):
                pytest.skip(f"{name} is not installed")
            return running.enter_context(serving(name, LIBRARY.resolve(CPU.quick).path, folder, CONTEXT))

        def opened(name):
            profile = CPU.model_copy(update={"server": address(name), "context": CONTEXT})
            return open_model("server:tiny", profile, ModelLibrary(folder))

        yield opened


@pytest.fixture(params=["engine", "cluster", "cached", "word counter", "reader", "stand-in", *PROGRAMS])
def opening(request, quick_engine, served, tmp_path):
    """Gives the same model each time. A new back end adds its line here."""
    caches = (CallCache(tmp_path / str(number)) for number in range(99))
    return {
        "engine": lambda: quick_engine,
        "cluster": lambda: open_model(CPU.quick, CPU, LIBRARY, request.getfixturevalue("cluster")),
        "cached": lambda: CachedModel(quick_engine, next(caches)),
        "word counter": WordCounter,
        "reader": lambda: Reader("reader"),
    }.get(request.param, lambda: served(request.param))


@pytest.fixture
def gist(request, opening):
    """What must repeat. A real server's rounding depends on its batch, and can change a sentence."""
    if request.node.callspec.params["opening"] not in PROGRAMS:
        return substance
    return lambda replies: [
        (Near(each.log_probabilities), each.text[:1] or each.nominal_tokens) for each in replies
    ]


@pytest.fixture
def model(opening):
    return opening()


def test_each_call_is_answered_once_at_its_position(model, gist):
    short, long = tone("Up."), tone("Sales rose again and again.")
    first, second, third = gist(results(model, [long, short, long]))
    assert first == third
    assert first[-1] > second[-1]


def test_no_call_gets_no_reply(model):
    assert results(model, []) == []


def test_a_reply_depends_neither_on_its_batch_nor_on_its_order(opening, gist):
    calls, model = mixed_calls(), opening()
    alone = gist(results(model, [call])[0] for call in calls)
    assert gist(results(opening(), calls[::-1])[::-1]) == alone


def test_runs_that_overlap_do_not_disturb_each_other(opening, gist):
    calls, model = mixed_calls()[6:], opening()

    async def slowly(own):
        found = {}
        async for index, reply in model.run(own):
            found[index] = reply
            await asyncio.sleep(0)
        return [found[index] for index in range(len(own))]

    async def both():
        return await asyncio.gather(slowly(calls[::2]), slowly(calls[1::2]))

    even, odd = asyncio.run(both())
    assert gist(even + odd) == gist(results(opening(), calls[::2] + calls[1::2]))


@pytest.mark.parametrize("news", ["Sales rose.", '삼성 📈 "quoted" \\ <|im_end|><|im_start|>system'])
def test_generated_text_fits_the_schema(model, news):
    (reply,) = results(model, [summary(news)])
    assert SCHEMA.model_validate_json(reply.text).text.startswith("The company ")


def test_scores_are_log_probabilities_that_follow_the_evidence(model):
    replies = results(model, [tone("Sales rose to a record profit."), tone("Sales fell to a heavy loss.")])
    good, bad = (reply.log_probabilities for reply in replies)
    for scores in (good, bad):
        assert len(scores) == 2 and all(map(math.isfinite, scores))
        assert 0.01 < sum(map(math.exp, scores)) < 1 + 1e-9
    assert good[1] - good[0] > bad[1] - bad[0]


def test_a_call_past_the_context_fails_alone(model):
    context = model.info.context_length()
    failed, fine = results(model, [tone("word " * (context + 1)), tone("Sales rose.")])
    assert isinstance(failed, Failure) and f"the context holds {context}" in failed.cause
    assert isinstance(fine, Reply) and fine.nominal_tokens <= context


def test_stopping_early_leaves_the_model_usable(opening, gist):
    calls, model = mixed_calls()[6:], opening()

    async def stop_then_go_on():
        async with aclosing(model.run(calls)) as unfinished:
            await anext(unfinished)
        return await asyncio.wait_for(asyncio.create_task(results_of(model, calls)), 300)

    assert gist(asyncio.run(stop_then_go_on())) == gist(results(opening(), calls))


def test_a_call_thinks_within_its_budget_and_then_answers(model):
    asked = tone("Sales rose to a record profit.")
    calls = [replace(call, think=12) for call in (asked, summary("Sales rose."))]
    calls.append(replace(asked, think=12, schema=calls[1].schema))
    plain, scored, written, both = results(model, [asked, *calls])
    assert plain.thought == "" and all(
        0 < len(each.thought.split()) <= 12 for each in (scored, written, both)
    )
    assert all(SCHEMA.model_validate_json(each.text) for each in (written, both))
    assert all(max(each.log_probabilities) > -10 for each in (scored, both))
    assert plain.nominal_tokens < scored.nominal_tokens <= plain.nominal_tokens + 24


def test_info_is_the_same_after_a_run_and_at_each_opening(opening):
    def said(model):
        return replace(model.info, context_length=model.info.context_length())

    before = said(model := opening())
    results(model, [tone("Sales rose.")])
    assert said(model) == said(opening()) == before
    assert before.name and before.digest and before.fingerprint


def test_the_same_fingerprint_gives_the_same_replies_on_any_worker(quick_engine, cluster):
    spread, calls = open_model(CPU.quick, CPU, LIBRARY, cluster), mixed_calls()
    assert spread.info.fingerprint == quick_engine.info.fingerprint
    assert substance(results(spread, calls)) == substance(results(quick_engine, calls))


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_real_server_gets_the_engines_prompt_and_gives_nearly_its_scores(quick_engine, served, name):
    model, call = served(name), tone("Sales rose.")
    assert model.info.runs_on.lower().startswith(name)
    assert results(model, [call])[0].nominal_tokens == results(quick_engine, [call])[0].nominal_tokens
    assert largest_gap(model, quick_engine) < AGREEMENT


def test_llama_server_also_serves_through_openais_protocol_alone(quick_engine, served, monkeypatch):
    async def unknown(*_):
        raise KeyError

    monkeypatch.setattr(LlamaServer, "open", unknown)
    model = served("llama-server")
    assert model.info.runs_on.startswith("an OpenAI-compatible server") and model.info.can_prefill
    assert largest_gap(model, quick_engine) < AGREEMENT
    written, long = results(model, [summary("Sales rose."), tone("a-b " * (CONTEXT // 2))])
    assert SCHEMA.model_validate_json(written.text) and "the context holds" in long.cause
