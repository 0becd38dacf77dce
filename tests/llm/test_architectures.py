"""The engine's use of KV memory, and the kinds of model that it runs or refuses, on tiny random weights."""

import json
import random
from dataclasses import replace

import llama_cpp
import pytest

from benchmarks.random_weights import CHAT_TEMPLATE
from local_agents.errors import BadInputError, LocalAgentsError
from local_agents.llm.backends.llama_cpp import placement
from local_agents.llm.backends.llama_cpp.engine import Engine
from local_agents.llm.backends.llama_cpp.loading import load_model
from local_agents.llm.model import Generate, ModelError, Score
from local_agents.llm.model_files.profiles import CPU
from tests.llm.test_contract import substance
from tests.llm.tiny import TINY, WORDS, tiny_mamba, tiny_model_file
from tests.scripted import results

LONG_ANSWER = json.dumps({"type": "string", "pattern": "^[a-z]{20,70}(, and so on|!)[a-z]{1,9}$"})


def random_calls(seed, count=60):
    """Prompts that branch from one another at random places."""
    dice, prompts = random.Random(seed), [[]]
    for _ in range(count):
        parent = dice.choice(prompts)
        prompts.append(parent[: dice.randint(0, len(parent))] + dice.choices(WORDS, k=dice.randint(0, 70)))
    texts = [" ".join(words[:150]) for words in prompts]
    return [
        Generate(text, LONG_ANSWER, 120) if dice.random() < 0.2 else Score(text, "It is", ("good", "bad"))
        for text in texts
    ]


def from_scratch(file, calls):
    """Each call alone, in empty memory."""
    engine, replies = Engine(file, CPU), []
    for call in calls:
        replies += results(engine, [call])
        engine._runtime.slots.clear()
    return substance(replies)


@pytest.fixture(scope="module")
def qwen(tmp_path_factory):
    return tiny_model_file(tmp_path_factory.mktemp("tiny") / "qwen.gguf")


@pytest.mark.parametrize(("seed", "cells", "count"), [(0, 16_384, 300), (1, 512, 60), (2, 1024, 60)])
@pytest.mark.parametrize("window", [0, 1024])
def test_replies_are_exact_whatever_is_shared_forgotten_or_cleared(
    tmp_path, monkeypatch, seed, cells, count, window
):
    monkeypatch.setattr(placement, "CPU_CELLS", cells)
    monkeypatch.setattr(placement, "CONTEXT", 512)
    file = tiny_model_file(tmp_path / "m.gguf", replace(TINY, window=window))
    calls, engine = random_calls(seed, count), Engine(file, CPU)
    together = results(engine, calls[:20]) + results(engine, calls[20:])
    assert substance(together) == from_scratch(file, calls)
    assert len({reply.log_probabilities for reply in together}) > count / 2


def test_a_later_round_reads_only_what_is_new(qwen):
    engine, transcript = Engine(qwen, CPU), "sales rose again " * 30
    (first,) = results(engine, [Score(transcript, "It is", ("good", "bad"))])
    results(engine, random_calls(0, 30))
    (second,) = results(engine, [Score(transcript + "fell", "It is", ("good", "bad"))])
    assert first.prompt_tokens > 90
    assert second.prompt_tokens <= first.nominal_tokens - 90


def test_a_batch_that_runs_out_of_memory_shrinks_and_gives_the_same_replies(qwen, monkeypatch):
    calls, decode = random_calls(3, 20), llama_cpp.llama_decode
    expected = from_scratch(qwen, calls)
    monkeypatch.setattr(llama_cpp, "llama_decode", lambda c, b: -2 if b.n_tokens > 16 else decode(c, b))
    engine = Engine(qwen, CPU)
    assert substance(results(engine, calls)) == expected
    assert engine._runtime.steps.batch == 16


def test_memory_that_never_suffices_is_an_error(qwen, monkeypatch):
    monkeypatch.setattr(llama_cpp, "llama_decode", lambda *_: -2)
    with pytest.raises(ModelError, match="memory ran out"):
        results(Engine(qwen, CPU), random_calls(0, 2))


def test_a_context_that_does_not_fit_is_halved_until_it_does(qwen, monkeypatch):
    most, opener = 4096, llama_cpp.llama_init_from_model
    monkeypatch.setattr(llama_cpp, "llama_init_from_model", lambda m, p: p.n_ctx <= most and opener(m, p))
    engine = Engine(qwen, CPU)
    results(engine, random_calls(0, 2))
    assert engine._runtime.slots.cells == 4096
    most = 100
    with pytest.raises(LocalAgentsError, match="not enough memory for qwen"):
        results(Engine(qwen, CPU), random_calls(0, 2))


def test_a_call_longer_than_the_sliding_window_fails(tmp_path):
    engine = Engine(tiny_model_file(tmp_path / "m.gguf", replace(TINY, window=1024)), CPU)
    (failure,) = results(engine, [Score("sales " * 1100, "It is", ("good", "bad"))])
    assert "the context holds 1024" in failure.cause
    assert engine.info.context_length() == 1024


@pytest.mark.parametrize(
    ("features", "repacked"), [(b"AVX2 = 1 |", True), (b"AVX2 = 1 | AMX_INT8 = 1 |", False)]
)
def test_weights_are_not_repacked_for_amx(qwen, monkeypatch, features, repacked):
    """Read from the bytes that llama.cpp gets, since ctypes lets a field that it lacks be assigned."""
    load, sent = llama_cpp.llama_model_load_from_file, []
    monkeypatch.setattr(llama_cpp, "llama_print_system_info", lambda: features)
    monkeypatch.setattr(llama_cpp, "llama_model_load_from_file", lambda f, p: sent.append(p) or load(f, p))
    llama_cpp.llama_model_free(load_model(qwen, gpu_layers=0))
    assert llama_cpp.llama_model_params.from_buffer_copy(*sent).use_extra_bufts is repacked


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (tiny_mamba, r"mine \(mamba\) has recurrent state"),
        (
            lambda path: tiny_model_file(path, replace(TINY, window=128)),
            r"mine \(gemma3\) has a sliding window",
        ),
        (lambda path: tiny_model_file(path, template=CHAT_TEMPLATE + "<think>\n"), "mine .* thinking mode"),
    ],
)
def test_a_model_that_would_give_wrong_results_is_refused_by_name(tmp_path, make, cause):
    with pytest.raises(BadInputError, match=cause):
        results(Engine(make(tmp_path / "mine.gguf"), CPU), random_calls(0, 1))
