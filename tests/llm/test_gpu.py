"""The engine on a GPU, against the CPU. Random weights are enough, so these need no download."""

from dataclasses import replace

import pytest

from local_agents.llm.backends.llama_cpp import residence
from local_agents.llm.backends.llama_cpp.devices import usable_gpus
from local_agents.llm.backends.llama_cpp.engine import Engine
from local_agents.llm.backends.llama_cpp.loading import measure
from local_agents.llm.backends.llama_cpp.placement import on_gpu
from local_agents.llm.model import Reply, Score
from local_agents.llm.model_files.hardware import GB
from local_agents.llm.model_files.profiles import CPU
from tests.llm.test_architectures import KINDS, of_kind, random_calls
from tests.llm.tiny import TINY, tiny_model_file
from tests.scripted import results

pytestmark = pytest.mark.skipif(not usable_gpus(), reason="llama.cpp finds no GPU")

GPU = CPU.model_copy(update={"gpu": True, "exact": False, "context": 512})
WIDE_HEADS = replace(TINY, width=256, head_size=128)  # CUDA has no attention kernel for the tiny heads
ROUNDING = 0.25


def assert_agrees_with_the_cpu(file):
    calls, engine = random_calls(0, 300), Engine(file, GPU)
    ours = results(engine, calls[:20]) + results(engine, calls[20:])
    engine.unload()
    assert all(isinstance(reply, Reply) for reply in ours)
    pairs = [
        (one.log_odds, other.log_odds)
        for call, one, other in zip(calls, ours, results(Engine(file, CPU), calls), strict=True)
        if isinstance(call, Score) and not call.think  # a near tie may change a thought
    ]
    gap, on_cpu = max(abs(one - other) for one, other in pairs), [other for _, other in pairs]
    assert gap < ROUNDING < (max(on_cpu) - min(on_cpu)) / 2


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_model_scores_as_on_the_cpu(tmp_path, kind):
    assert_agrees_with_the_cpu(of_kind(kind, tmp_path))


@pytest.mark.parametrize("window", [0, 16])
@pytest.mark.parametrize(
    "change", [{}, {"cells": 1024}, {"quantised_kv": True}, {"gpu_layers": 2}, {"gpu_layers": 0}], ids=str
)
def test_each_way_of_saving_memory_scores_as_on_the_cpu(tmp_path, monkeypatch, change, window):
    file = tiny_model_file(tmp_path / "m.gguf", replace(WIDE_HEADS, window=window))
    placement = replace(on_gpu(measure(file, GPU.context), 2 * GB), **change)
    monkeypatch.setattr(residence, "_make_room", lambda *_: placement)
    assert_agrees_with_the_cpu(file)


def test_experts_kept_on_the_host_score_as_on_the_cpu(tmp_path, monkeypatch):
    file = of_kind("qwen3moe", tmp_path)
    placement = replace(on_gpu(measure(file, GPU.context), 2 * GB), host_expert_layers=1)
    monkeypatch.setattr(residence, "_make_room", lambda *_: placement)
    assert_agrees_with_the_cpu(file)
