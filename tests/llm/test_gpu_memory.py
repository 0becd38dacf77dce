"""Sizing and swapping on a pretended GPU: the models really load, but on the CPU."""

import asyncio
import os
import random
from dataclasses import replace

import llama_cpp
import pytest

from local_agents.llm.backends.llama_cpp import devices, residence
from local_agents.llm.backends.llama_cpp.engine import Engine
from local_agents.llm.backends.llama_cpp.loading import measure
from local_agents.llm.backends.llama_cpp.placement import BUFFER_BYTES, Footprint, fit_together, on_gpu
from local_agents.llm.batcher import Batcher
from local_agents.llm.model import ModelError, Score, Usage
from local_agents.llm.model_files.catalogue import CATALOGUE
from local_agents.llm.model_files.hardware import GB
from local_agents.llm.model_files.profiles import CPU, PROFILES
from tests.llm.tiny import TINY, tiny_model_file, tiny_of
from tests.scripted import results

QWEN_4B, QWEN_30B = (CATALOGUE[name].footprint for name in ("qwen3-4b", "qwen3-30b-a3b"))
GPU, CALL = PROFILES["gpu-12gb"], Score("sales", "It is", ("good", "bad"))


def taken(model, placed):
    weights = model.weight_bytes - model.expert_bytes * placed.host_expert_layers / model.layers
    memory = placed.cells * model.cell_bytes(placed.quantised_kv) + placed.slots * model.state_bytes
    return placed.gpu_layers / (model.layers + 1) * (weights + memory) + BUFFER_BYTES


@pytest.mark.parametrize(
    ("free_gb", "layers", "cells", "batch", "quantised"),
    [
        (80, 37, 65_536, 2048, False),
        (8, 37, 21_504, 1024, False),  # 3.8 GiB are spare, and half of that holds 13,824 more tokens
        (4.25, 37, 8192, 512, False),
        (3.75, 37, 8192, 512, True),
        (2.5, 22, 8192, 512, True),  # 1.75 GiB for 2.93 GiB of layers
        (0.5, 0, 8192, 512, True),
    ],
)
def test_sizes_follow_the_free_memory(free_gb, layers, cells, batch, quantised):
    placed = on_gpu(QWEN_4B, int(free_gb * GB))
    assert (placed.gpu_layers, placed.cells, placed.steps.batch) == (layers, cells, batch)
    assert placed.quantised_kv == quantised


def test_a_placement_fits_and_leaves_room_for_a_partner_that_can():
    dice = random.Random(0)
    for _ in range(3000):
        free = dice.randint(GB, 50 * GB)
        first, second = (entry.footprint for entry in dice.sample(list(CATALOGUE.values()), 2))
        left = free - taken(first, placed := on_gpu(first, free, second))
        together = fit_together(first, second, free)
        assert left >= second.resident_bytes * together
        assert placed.gpu_layers > first.layers or not together


@pytest.mark.parametrize("pair", [(QWEN_4B, QWEN_30B), (QWEN_30B, QWEN_4B)])
def test_the_24_gb_pair_stays_on_a_card_with_a_display_with_a_few_experts_off_it(pair):
    first = on_gpu(pair[0], free := 22_000 * 2**20, pair[1])
    second = on_gpu(pair[1], int(free - taken(pair[0], first)))
    assert sorted((each.gpu_layers, each.host_expert_layers) for each in (first, second)) == [
        (37, 0),
        (49, 2),
    ]


def test_metal_gets_fewer_cells_and_no_scratch_for_each(pretended, tmp_path, monkeypatch):
    monkeypatch.setattr(residence, "is_apple_silicon", lambda: True)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    pretended(lambda: 80 * GB)
    assert Engine(tiny_model_file(tmp_path / "m.gguf"), GPU).load().slots.cells == 16_384
    assert os.environ["LLAMA_KV_ROWS_DISABLE"] == "1"


def test_each_layer_counts_at_its_own_size(tmp_path):
    file = tiny_model_file(tmp_path / "m.gguf")
    assert measure(file) == Footprint(file.size, 2, 2 * 1 * 32 * 4, context=8192)
    hybrid, experts = (measure(tiny_of(name, tmp_path / f"{name}.gguf")) for name in ("qwen35", "qwen3moe"))
    assert hybrid.kv_bytes_per_token == 1 * 1 * 32 * 4  # one of its two layers attends
    assert hybrid.state_bytes == pytest.approx((3 * 128 + 32 * 64) * 4, rel=0.1)
    assert experts.expert_bytes == 2 * 3 * 4 * 128 * 64 * 34 / 32


@pytest.fixture
def pretended(monkeypatch):
    def pretend(free):
        monkeypatch.setattr(residence, "_on_gpu", set())
        monkeypatch.setattr(residence, "usable_gpus", lambda: [devices.Gpu("pretended", free(), 0)])

    return pretend


def test_a_model_answers_alike_with_quantised_kv_and_experts_on_the_host(pretended, tmp_path):
    file = tiny_of("qwen3moe", tmp_path / "m.gguf")
    pretended(lambda: measure(file).least_bytes() - 1)
    cramped = Engine(file, GPU)
    placed = cramped.load().placement
    assert (placed.quantised_kv, placed.host_expert_layers, placed.gpu_layers) == (True, 1, 3)
    (reply,), (exact,) = (results(each, [CALL]) for each in (cramped, Engine(file, CPU)))
    assert reply.log_probabilities == pytest.approx(exact.log_probabilities, abs=0.1)


def test_no_reply_is_given_from_a_step_whose_failure_is_reported_late(pretended, tmp_path, monkeypatch):
    pretended(lambda: 8 * GB)
    engine, given, decode = Engine(tiny_model_file(tmp_path / "m.gguf"), GPU), [], llama_cpp.llama_decode
    steps = iter([decode, lambda *_: -3])
    monkeypatch.setattr(llama_cpp, "llama_decode", lambda *batch: next(steps, decode)(*batch))

    async def collect():
        async for result in engine.run([CALL]):
            given.append(result)

    with pytest.raises(ModelError, match="status -3"):
        asyncio.run(collect())
    assert given == []
    assert results(engine, [CALL])[0].log_probabilities


@pytest.mark.parametrize(("models_that_fit", "loads"), [(2, ["a", "b"]), (1, ["a", "b", "a"])])
def test_two_models_that_do_not_fit_together_take_long_turns(
    pretended, tmp_path, monkeypatch, models_that_fit, loads
):
    pair = [
        tiny_model_file(tmp_path / "a.gguf"),
        tiny_model_file(tmp_path / "b.gguf", replace(TINY, hidden=64)),
    ]
    each, loaded, load = measure(pair[0]).least_bytes(), [], residence.load
    pretended(lambda: each * (models_that_fit - len(residence._on_gpu)))
    monkeypatch.setattr(residence, "load", lambda *asked: loaded.append(asked[0].name) or load(*asked))
    engines = [Engine(one, GPU, other) for one, other in (pair, pair[::-1])]
    first, second = (Batcher(engine, Usage()) for engine in engines)

    async def decision(number):
        stages = [first] * (1 + number % 3) + [second] * (1 + number % 2) + [first]
        for stage, batcher in enumerate(stages):
            await batcher.ask(Score(f"sales {number} {stage}", "It is", ("good", "bad")))

    async def decide_all():
        await asyncio.gather(*map(decision, range(12)))

    asyncio.run(decide_all())
    assert loaded == loads
