"""Sizing and swapping on a pretended GPU: the models really load, but on the CPU."""

import asyncio
import random
from dataclasses import replace

import pytest

from local_agents.llm.backends.llama_cpp import devices, residence
from local_agents.llm.backends.llama_cpp.engine import Engine
from local_agents.llm.backends.llama_cpp.loading import measure
from local_agents.llm.backends.llama_cpp.placement import BUFFER_BYTES, Footprint, on_gpu
from local_agents.llm.batcher import Batcher
from local_agents.llm.model import Score, Usage
from local_agents.llm.model_files.hardware import GB
from local_agents.llm.model_files.profiles import PROFILES
from tests.llm.tiny import TINY, tiny_model_file

QWEN_4B = Footprint(weight_bytes=2_500_000_000, layers=36, kv_bytes_per_token=147_456)
QWEN_30B = Footprint(weight_bytes=18_600_000_000, layers=48, kv_bytes_per_token=98_304)


def taken(model, placed):
    share = placed.gpu_layers / (model.layers + 1)
    return share * (model.weight_bytes + placed.cells * model.kv_bytes_per_token) + BUFFER_BYTES


@pytest.mark.parametrize(
    ("free_gb", "layers", "cells", "batch"),
    [
        (80, 37, 65_536, 2048),
        (8, 37, 21_504, 1024),  # 3.8 GiB are spare, and half of that holds 13,824 more tokens
        (4.25, 37, 8192, 512),
        (2.5, 18, 8192, 512),  # 1.75 GiB for 3.45 GiB of layers
        (0.5, 0, 8192, 512),
    ],
)
def test_sizes_follow_the_free_memory(free_gb, layers, cells, batch):
    placed = on_gpu(QWEN_4B, int(free_gb * GB))
    assert (placed.gpu_layers, placed.cells, placed.steps.batch) == (layers, cells, batch)


def test_a_placement_fits_and_leaves_room_for_a_partner_that_can():
    dice = random.Random(0)
    for _ in range(300):
        free, (first, second) = dice.randint(GB, 90 * GB), dice.sample([QWEN_4B, QWEN_30B], 2)
        left = free - taken(first, on_gpu(first, free, second))
        assert left >= (second.least_bytes if free >= first.least_bytes + second.least_bytes else 0)


def test_a_footprint_is_read_from_the_header(tmp_path):
    file = tiny_model_file(tmp_path / "m.gguf")
    assert measure(file) == Footprint(file.size, 2, 2 * 1 * 32 * 4, longest_call=32_768)


@pytest.mark.parametrize(("models_that_fit", "loads"), [(2, ["a", "b"]), (1, ["a", "b", "a"])])
def test_two_models_that_do_not_fit_together_take_long_turns(tmp_path, monkeypatch, models_that_fit, loads):
    pair = [
        tiny_model_file(tmp_path / "a.gguf"),
        tiny_model_file(tmp_path / "b.gguf", replace(TINY, hidden=64)),
    ]
    each, loaded = measure(pair[0]).least_bytes, []

    def gpus():
        return [devices.Gpu("pretended", each * (models_that_fit - len(residence._on_gpu)), 0)]

    load = residence.load
    monkeypatch.setattr(residence, "_on_gpu", set())
    monkeypatch.setattr(residence, "usable_gpus", gpus)
    monkeypatch.setattr(residence, "load", lambda *asked: loaded.append(asked[0].name) or load(*asked))
    engines = [Engine(one, PROFILES["gpu-12gb"], other) for one, other in (pair, pair[::-1])]
    first, second = (Batcher(engine, Usage()) for engine in engines)

    async def decision(number):
        stages = [first] * (1 + number % 3) + [second] * (1 + number % 2) + [first]
        for stage, batcher in enumerate(stages):
            await batcher.ask(Score(f"sales {number} {stage}", "It is", ("good", "bad")))

    async def decide_all():
        await asyncio.gather(*map(decision, range(12)))

    asyncio.run(decide_all())
    assert loaded == loads
