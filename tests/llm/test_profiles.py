import pytest

from local_agents.errors import BadInputError
from local_agents.llm.model_files import hardware, profiles
from local_agents.llm.model_files.profiles import (
    CATALOGUE,
    PROFILES,
    ModelSettings,
    choose_profile,
    memory_needed_gb,
    small_model_notice,
)


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    monkeypatch.delenv("LOCAL_AGENTS_DEVICE", raising=False)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(hardware, "is_apple_silicon", lambda: False)


@pytest.fixture
def nvidia_smi(tmp_path, monkeypatch):
    def install(script):
        program = tmp_path / "nvidia-smi"
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path))
    return install


@pytest.mark.parametrize(
    ("visible", "expected"),
    [(None, 24), ("0", 12), ("1,0", 24), ("GPU-aa", 12), ("", 0), ("-1", 0), ("0,7,1", 12)],
)
def test_the_largest_visible_card_counts(nvidia_smi, monkeypatch, visible, expected):
    nvidia_smi("echo '0, GPU-aaaa, 12288'; echo '1, GPU-bbbb, 24576'")
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert hardware.gpu_memory_gb() == expected


@pytest.mark.parametrize("script", [None, "echo 'no driver'; exit 9", "echo '0, GPU-aaaa, [N/A]'"])
def test_no_working_driver_means_no_gpu(nvidia_smi, script):
    if script:
        nvidia_smi(script)
    assert hardware.gpu_memory_gb() == 0


@pytest.mark.parametrize(("total", "expected"), [(24, 16), (64, 48)])
def test_metal_gets_a_share_of_memory(monkeypatch, total, expected):
    monkeypatch.setattr(hardware, "is_apple_silicon", lambda: True)
    monkeypatch.setattr(hardware, "_system_memory_gb", lambda: total)
    assert hardware.gpu_memory_gb() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "card", "expected"),
    [
        # (2.5e9 + 5.1e9 + 8192 x (147,456 + 147,456)) / 2^30 + 1.5
        ("gpu-12gb", 12, 10.83),
        # (2.5e9 + 18.6e9 + 8192 x (147,456 + 98,304)) / 2^30 + 1.5
        ("gpu-24gb", 24, 23.03),
    ],
)
def test_a_gpu_pair_fits_its_card(name, card, expected):
    needed = memory_needed_gb(PROFILES[name])
    assert needed == pytest.approx(expected, abs=0.01)
    assert needed < card - 0.5  # room for a desktop


def test_every_profile_can_be_pulled():
    for profile in PROFILES.values():
        assert {profile.quick, profile.deep} <= CATALOGUE.keys()


@pytest.mark.parametrize(
    ("memory", "expected"),
    [(0, "cpu"), (8, "cpu"), (11.99, "gpu-12gb"), (22.5, "gpu-12gb"), (23.99, "gpu-24gb"), (80, "gpu-24gb")],
)
def test_the_default_follows_the_hardware(monkeypatch, memory, expected):
    monkeypatch.setattr(profiles, "gpu_memory_gb", lambda: memory)
    assert choose_profile(ModelSettings()) == PROFILES[expected]


def test_asking_for_the_cpu_leaves_the_gpu_alone(monkeypatch):
    monkeypatch.setattr(profiles, "gpu_memory_gb", lambda: 24)
    monkeypatch.setenv("LOCAL_AGENTS_DEVICE", "cpu")
    assert choose_profile(ModelSettings()).name == "cpu"
    named = choose_profile(ModelSettings(profile="gpu-12gb"))
    assert (named.deep, named.gpu) == ("qwen3-8b", False)


def test_one_model_can_be_overridden():
    profile = choose_profile(ModelSettings(profile="cpu", deep="/weights/mine.gguf"))
    assert (profile.quick, profile.deep, profile.exact) == ("smollm2-135m", "/weights/mine.gguf", True)


def test_an_unknown_profile_lists_the_known_ones():
    with pytest.raises(BadInputError, match=r"'huge'.*cpu, gpu-12gb, gpu-24gb"):
        choose_profile(ModelSettings(profile="huge"))


@pytest.mark.parametrize(
    "settings", [ModelSettings(profile="cpu"), ModelSettings(profile="gpu-24gb", quick="smollm2-360m")]
)
def test_either_small_model_brings_the_notice(settings):
    assert "too small to judge a market" in small_model_notice(choose_profile(settings))


def test_workstation_models_bring_no_notice():
    assert small_model_notice(PROFILES["gpu-12gb"]) is None
