"""What the engine does beyond the contract, on real weights."""

import hashlib
import json
from importlib.metadata import version

import pytest

from local_agents.llm.backends.llama_cpp.devices import usable_gpus
from local_agents.llm.model import Failure, Generate, Reply, Score
from local_agents.llm.model_files.profiles import CPU, ModelSettings, choose_profile
from local_agents.llm.opener import open_model
from local_agents.llm.trial_calls import AGREEMENT, largest_gap
from tests.conftest import LIBRARY
from tests.llm.test_contract import tone
from tests.scripted import results


def test_the_digest_is_the_files_and_the_fingerprint_is_that_of_stored_caches(quick_engine):
    with LIBRARY.path_of(CPU.quick).open("rb") as file:
        assert quick_engine.info.digest == (digest := hashlib.file_digest(file, "sha256").hexdigest())
    assert quick_engine.info.fingerprint == (
        f'{{"weights": "{digest}", "gpu": false, "exact": true, "sampling": "greedy", "decoding": 2, '
        f'"llama.cpp": "{version("llama-cpp-python")}"}}'
    )


def test_the_inexact_mode_has_its_own_cache_keys_and_nearly_the_same_scores(quick_engine):
    inexact = open_model(CPU.quick, choose_profile(ModelSettings(profile="cpu", exact=False)), LIBRARY)
    assert inexact.info.fingerprint != quick_engine.info.fingerprint
    assert inexact.info.digest == quick_engine.info.digest
    assert largest_gap(inexact, quick_engine) < AGREEMENT


@pytest.mark.skipif(not usable_gpus(), reason="llama.cpp finds no GPU")
def test_a_gpu_gives_nearly_the_scores_of_the_cpu(quick_engine):
    on_gpu = open_model(CPU.quick, CPU.model_copy(update={"gpu": True, "exact": False}), LIBRARY)
    assert largest_gap(on_gpu, quick_engine) < AGREEMENT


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
