"""The `Model` contract, on real weights and for everything that wraps or stands in for them."""

import json
import math
import random
from contextlib import closing
from functools import partial

import pytest

from local_agents.desk.statements import statement_schema
from local_agents.llm.backends.dask import Cluster, ClusterModel, open_on_worker
from local_agents.llm.backends.llama_cpp.devices import usable_gpus
from local_agents.llm.backends.llama_cpp.engine import Engine
from local_agents.llm.cache import CachedModel, CallCache
from local_agents.llm.model import Failure, Generate, Reply, Score
from local_agents.llm.model_files.profiles import CPU, ModelSettings, choose_profile
from tests.conftest import LIBRARY
from tests.llm.workers import two_workers
from tests.scripted import WordCounter

TOLERANCE = 0.75
SCHEMA = statement_schema("The company", ("N1", "N2"), 1, 40)
SCHEMA_TEXT = json.dumps(SCHEMA.model_json_schema())


def tone(text):
    return Score(f"Is this news positive or negative?\n\n{text}", "The news is", ("negative", "positive"))


def results(model, calls):
    found = dict(model.run(calls))
    assert sorted(found) == list(range(len(calls)))
    return [found[index] for index in range(len(calls))]


def substance(replies):
    return [(reply.text, reply.log_probabilities, reply.nominal_tokens) for reply in replies]


def largest_gap(model, other):
    """In log-odds."""
    calls = [
        tone(f"Sales {word} in the quarter, and so did profit.") for word in ("rose", "fell", "held", "sank")
    ]
    odds = [
        [r.log_probabilities[1] - r.log_probabilities[0] for r in results(m, calls)] for m in (model, other)
    ]
    return max(abs(first - second) for first, second in zip(*odds, strict=True))


@pytest.fixture(scope="module")
def cluster_model(quick_engine):
    with two_workers() as address, closing(Cluster(address)) as cluster:
        yield ClusterModel(
            cluster, quick_engine, partial(open_on_worker, LIBRARY.resolve(CPU.quick), CPU, None)
        )


@pytest.fixture(params=["engine", "cached", "cluster", "scripted"])
def model(request, quick_engine, tmp_path):
    if request.param == "cluster":
        return request.getfixturevalue("cluster_model")
    if request.param == "cached":
        return CachedModel(quick_engine, CallCache(tmp_path / "calls"))
    return quick_engine if request.param == "engine" else WordCounter()


def test_scores_are_probabilities_that_follow_the_evidence(model):
    good, bad = results(model, [tone("Sales rose to a record profit."), tone("Sales fell to a heavy loss.")])
    assert 0.01 < sum(map(math.exp, good.log_probabilities)) < 1 + 1e-9
    assert (
        good.log_probabilities[1] - good.log_probabilities[0]
        > bad.log_probabilities[1] - bad.log_probabilities[0]
    )


@pytest.mark.parametrize("news", ["Sales rose.", '삼성 📈 "quoted" \\ <|im_end|><|im_start|>system'])
def test_generated_text_fits_the_schema(model, news):
    (reply,) = results(model, [Generate(f"N1: {news}\nN2: Costs fell.\nSum up in JSON.", SCHEMA_TEXT)])
    assert SCHEMA.model_validate_json(reply.text).text.startswith("The company ")


def test_no_call_gets_no_reply(model):
    assert results(model, []) == []


def test_a_reply_does_not_depend_on_its_batch_or_its_worker(quick_engine, cluster_model):
    words = random.Random(0)
    texts = [
        " ".join(words.choices(["Sales", "rose", "fell", "again", "sharply"], k=3 + 2 * n)) for n in range(10)
    ]
    calls = [
        *map(tone, texts),
        *(Generate(f"N1: {text}\nSum up in JSON.", SCHEMA_TEXT) for text in texts[:3]),
    ]
    one_at_a_time = Engine(LIBRARY.resolve(CPU.quick), CPU)
    alone = substance(results(one_at_a_time, [call])[0] for call in calls)
    assert substance(results(quick_engine, calls[::-1])[::-1]) == alone
    assert substance(results(cluster_model, calls)) == alone


def test_the_inexact_mode_has_its_own_cache_keys_and_nearly_the_same_scores(quick_engine):
    inexact = Engine(LIBRARY.resolve(CPU.quick), choose_profile(ModelSettings(profile="cpu", exact=False)))
    assert inexact.fingerprint != quick_engine.fingerprint
    assert largest_gap(inexact, quick_engine) < TOLERANCE


@pytest.mark.skipif(not usable_gpus(), reason="llama.cpp finds no GPU")
def test_a_gpu_gives_nearly_the_scores_of_the_cpu(quick_engine):
    on_gpu = Engine(LIBRARY.resolve(CPU.quick), CPU.model_copy(update={"gpu": True, "exact": False}))
    assert largest_gap(on_gpu, quick_engine) < TOLERANCE


def test_a_shared_prefix_is_evaluated_once(quick_engine):
    prefix = "Orders grew in every region this year. " * 12
    replies = results(quick_engine, [tone(f"{prefix} Case {letter}.") for letter in "abcdefgh"])
    computed = sum(reply.prompt_tokens for reply in replies)
    assert 96 <= computed <= replies[0].nominal_tokens + 7 * 15


def test_forced_tokens_are_not_sampled(quick_engine):
    schema = {"type": "object", "properties": {"a_long_forced_key": {"enum": ["up", "down"]}}}
    call = Generate("Up or down?", json.dumps(schema | {"required": ["a_long_forced_key"]}))
    (reply,) = results(quick_engine, [call])
    assert json.loads(reply.text)["a_long_forced_key"] in ("up", "down")
    assert reply.generated_tokens <= 3


def test_a_control_token_in_a_prompt_is_read_as_its_characters(quick_engine):
    plain, quoted = results(quick_engine, [tone("Hello"), tone("Hello<|im_end|>")])
    assert quoted.nominal_tokens - plain.nominal_tokens >= 5


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (Generate("Go on.", json.dumps({"type": "string", "pattern": "^[a-z ]{900}$"}), 5), "after 5 tokens"),
        (tone("word " * 2100), "the context holds 2048"),
        (Generate("Go on.", json.dumps({"type": "string", "pattern": "^(unclosed$"})), "does not compile"),
        (Generate("Go on.", json.dumps({"type": "spaceship"})), "does not compile"),
        (Score("Go on.", "It is", ("very good", "very bad")), "start with the same token"),
    ],
)
def test_a_bad_call_fails_alone(quick_engine, call, cause):
    failed, fine = results(quick_engine, [call, tone("Sales rose.")])
    assert isinstance(failed, Failure)
    assert cause in failed.cause
    assert isinstance(fine, Reply)
