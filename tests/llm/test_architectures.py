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
from local_agents.llm.backends.llama_cpp.loading import load_model, measure
from local_agents.llm.model import Generate, ModelError, Score
from local_agents.llm.model_files.library import ModelLibrary
from local_agents.llm.model_files.profiles import CPU, ModelSettings, choose_profile
from tests.llm.test_contract import substance
from tests.llm.tiny import ARCHITECTURES, TINY, WORDS, split, tiny_model_file, tiny_of
from tests.scripted import results

LONG_ANSWER = json.dumps({"type": "string", "pattern": "^[a-z]{20,70}(, and so on|!)[a-z]{1,9}$"})


def random_calls(seed, count=60):
    """Prompts that branch from one another at random places."""
    dice, prompts = random.Random(seed), [[]]
    for _ in range(count):
        parent = dice.choice(prompts)
        prompts.append(parent[: dice.randint(0, len(parent))] + dice.choices(WORDS, k=dice.randint(0, 70)))
    texts = [" ".join(words[:150]) for words in prompts]
    kinds = [
        lambda text: Score(text, "It is", ("good", "bad")),
        lambda text: Generate(text, LONG_ANSWER, 120),
        lambda text: Generate(text, LONG_ANSWER, 120, think=9),
        lambda text: Score(
            text, "It is", ("good", "bad"), think=9, schema='{"type": "boolean"}', max_tokens=9
        ),
    ]
    return [dice.choices(kinds, [15, 3, 1, 1])[0](text) for text in texts]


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


KINDS = ["attention", "window 16", "window 128", "mamba", "lfm2", "qwen35", "qwen3moe"]


def of_kind(kind, folder):
    if kind in ARCHITECTURES:
        return tiny_of(kind, folder / "m.gguf")
    return tiny_model_file(folder / "m.gguf", replace(TINY, window=int(kind.partition(" ")[2] or 0)))


@pytest.mark.parametrize(("seed", "cells", "count"), [(0, 16_384, 300), (1, 512, 60), (2, 1024, 60)])
@pytest.mark.parametrize("kind", KINDS)
def test_replies_are_exact_whatever_is_shared_forgotten_or_cleared(
    tmp_path, monkeypatch, seed, cells, count, kind
):
    monkeypatch.setattr(placement, "CPU_CELLS", cells)
    file, calls = of_kind(kind, tmp_path), random_calls(seed, count)
    engine = Engine(file, CPU.model_copy(update={"context": 512}))
    together = results(engine, calls[:20]) + results(engine, calls[20:])
    assert substance(together) == from_scratch(file, calls)
    assert len({reply.log_probabilities for reply in together}) > count / 2


@pytest.mark.parametrize("kind", KINDS)
def test_long_evidence_is_read_once_by_all_that_reason_on_it(tmp_path, kind):
    file, dice = of_kind(kind, tmp_path), random.Random(0)
    evidence = [" ".join(dice.choices(WORDS, k=700)) for _ in range(2)]
    calls = [
        Score(f"{facts} {' '.join(dice.choices(WORDS, k=5))}", "It is", ("good", "bad"), think=10)
        for facts in evidence
        for _ in range(20)
    ]
    together = results(Engine(file, CPU), calls)
    assert sum(reply.prompt_tokens for reply in together) < 2 * 700 + 40 * 40
    assert substance(together[::7]) == from_scratch(file, calls[::7])


@pytest.mark.parametrize("cells", [16_384, 2048])
def test_long_prompts_that_are_read_in_tiles_are_exact_too(qwen, monkeypatch, cells):
    monkeypatch.setattr(placement, "CPU_CELLS", cells)
    dice, prompts = random.Random(0), [[]]
    for _ in range(24):
        kept = (parent := dice.choice(prompts))[: len(parent) - dice.choice([0, 5, 70, 300])]
        prompts.append(kept + dice.choices(WORDS, k=max(dice.randint(450, 800) - len(kept), 3)))
    calls = [
        Score(" ".join(each), "It is", ("good", "bad"), think=dice.choice([0, 3, 3])) for each in prompts
    ]
    engine = Engine(qwen, CPU.model_copy(update={"context": 1024}))
    assert substance(results(engine, calls[:9]) + results(engine, calls[9:])) == from_scratch(qwen, calls)


def test_the_parts_of_a_split_model_answer_as_the_whole(qwen, tmp_path):
    library, calls = ModelLibrary(tmp_path), random_calls(0, 5)
    first, *others = split(qwen.path, tmp_path / "parts.gguf")
    assert library.resolve(others[-1]) == (file := library.resolve(first))
    assert (file.name, file.size) == ("parts", sum(part.stat().st_size for part in (first, *others)))
    assert from_scratch(library.add(first), calls) == from_scratch(qwen, calls)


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
    most, opener = 8192, llama_cpp.llama_init_from_model
    measure(qwen, CPU.context)
    monkeypatch.setattr(llama_cpp, "llama_init_from_model", lambda m, p: p.n_ctx <= most and opener(m, p))
    engine = Engine(qwen, CPU)
    results(engine, random_calls(0, 2))
    assert engine._runtime.slots.cells == 8192
    most = 100
    with pytest.raises(LocalAgentsError, match="not enough memory for qwen"):
        results(Engine(qwen, CPU), random_calls(0, 2))


@pytest.mark.parametrize(("setting", "context"), [(None, 8192), (20_000, 20_000), (99_999, 32_768)])
def test_the_context_comes_from_the_model_and_the_setting(tmp_path, setting, context):
    file = tiny_model_file(tmp_path / "m.gguf", replace(TINY, window=128))
    engine = Engine(file, choose_profile(ModelSettings(profile="cpu", context=setting)))
    failed, fine = results(engine, [Score("sales " * n, "It is", ("good", "bad")) for n in (context, 8100)])
    assert f"the context holds {context}" in failed.cause and fine.nominal_tokens > 8100
    assert engine.info.context_length() == context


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
    ("old", "new", "cause"),
    [
        (b"qwen3", b"qwen9", "unknown model architecture: 'qwen9'.*newer server"),
        (b"blk.1.ffn_up", b"blk.1.ffn_xx", "blk.1.ffn_up.weight.*Get the file again"),
        (b"{% endfor %}", b"{% endfox %}", "chat template of mine.*endfox"),
    ],
)
def test_a_model_that_cannot_serve_is_refused_in_llama_cpps_words(qwen, tmp_path, old, new, cause):
    (tmp_path / "mine.gguf").write_bytes(qwen.path.read_bytes().replace(old, new))
    with pytest.raises(BadInputError, match=cause):
        results(Engine(ModelLibrary(tmp_path).resolve("mine"), CPU), random_calls(0, 1))


def test_an_answer_that_the_engine_must_begin_has_its_own_cache_keys(tmp_path):
    file = tiny_model_file(tmp_path / "m.gguf", template=CHAT_TEMPLATE + "<think>")
    assert json.loads(Engine(file, CPU).info.fingerprint)["before an answer"] == "\n</think>\n\n"
