import re
from datetime import date

import pytest

from local_agents.errors import BadInputError
from local_agents.llm.backends.llama_cpp.placement import fit_together
from local_agents.llm.model_files import hardware, profiles
from local_agents.llm.model_files.catalogue import CATALOGUE, training_cutoff
from local_agents.llm.model_files.hardware import GB, Card, Survey, survey
from local_agents.llm.model_files.profiles import (
    PROFILES,
    ModelSettings,
    choose_profile,
    small_model_notice,
    why_cpu,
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
    nvidia_smi("echo '0, GPU-aaaa, 12288, 8.6, A'; echo '1, GPU-bbbb, 24576, 8.9, B'")
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert survey().memory_gb == expected


@pytest.mark.parametrize(
    ("script", "maker", "why"),
    [
        (None, None, "No GPU was found"),
        (None, "0x10de", "NVIDIA card but no `nvidia-smi`"),
        (None, "0x1002", "from AMD.*models.server"),
        ("echo 'Driver/library version mismatch'; exit 9", None, "failed .Driver/library version mismatch"),
        ("echo '0, GPU-aaaa, 4096, 7.5, T400'", None, "has 4.0 GiB.*models.profile=gpu-8gb"),
    ],
)
def test_the_cpu_is_never_chosen_without_a_reason(nvidia_smi, monkeypatch, tmp_path, script, maker, why):
    monkeypatch.setattr(hardware, "_PCI_DEVICES", tmp_path / "pci")
    if maker:
        (device := tmp_path / "pci" / "0000:01:00.0").mkdir(parents=True)
        (device / "vendor").write_text(f"{maker}\n")
        (device / "class").write_text("0x030000\n")
    if script:
        nvidia_smi(script)
    assert choose_profile(ModelSettings()).name == "cpu"
    assert re.search(why, why_cpu(ModelSettings()))


def test_a_card_that_shares_the_machines_memory_counts(nvidia_smi, monkeypatch):
    nvidia_smi("echo '0, GPU-aaaa, [N/A], 12.1, NVIDIA GB10'")
    monkeypatch.setattr(hardware, "system_memory_gb", lambda: 120)
    assert survey().cards == (Card("NVIDIA GB10", 90, "121"),)


@pytest.mark.parametrize(("total", "expected"), [(24, 16), (64, 48)])
def test_metal_gets_a_share_of_memory(monkeypatch, total, expected):
    monkeypatch.setattr(hardware, "is_apple_silicon", lambda: True)
    monkeypatch.setattr(hardware, "system_memory_gb", lambda: total)
    assert survey().memory_gb == pytest.approx(expected)


def with_memory(monkeypatch, memory_gb, mac=False):
    monkeypatch.setattr(profiles, "survey", lambda: Survey((Card("A card", memory_gb),)))
    monkeypatch.setattr(profiles, "is_apple_silicon", lambda: mac)


@pytest.mark.parametrize(("least", "profile"), [*profiles.FOR_CARDS.items(), *profiles.FOR_MACS.items()])
def test_a_pair_stays_on_the_smallest_gpu_that_gets_it_beside_a_desktop(least, profile):
    assert fit_together(
        CATALOGUE[profile.quick].footprint, CATALOGUE[profile.deep].footprint, (least - 1) * GB
    )


def test_every_profile_can_be_pulled():
    for profile in PROFILES.values():
        assert {profile.quick, profile.deep} <= CATALOGUE.keys()


@pytest.mark.parametrize(
    ("mib", "mac", "expected"),
    [
        (6144, False, "cpu"),
        (8188, False, "gpu-8gb"),
        (10_240, False, "gpu-8gb"),
        (11_264, False, "gpu-12gb"),
        (15_360, False, "gpu-16gb"),  # a T4
        (23_034, False, "gpu-24gb"),  # an L4
        (46_068, False, "gpu-48gb"),
        (5461, True, "cpu"),
        (10_922, True, "mac-16gb"),
        (16_384, True, "mac-24gb"),
        (21_845, True, "mac-32gb"),
        (49_152, True, "mac-36gb"),
    ],
)
def test_the_default_follows_the_hardware(monkeypatch, mib, mac, expected):
    with_memory(monkeypatch, mib / 1024, mac)
    assert choose_profile(ModelSettings()) == PROFILES[expected]


@pytest.mark.parametrize(
    ("name", "cutoff"),
    [
        ("smollm3-3b", date(2025, 6, 30)),
        ("server:gemma3:4b", date(2024, 8, 31)),
        ("unsloth/gemma-4-31B-it-GGUF:Q4_K_M", date(2025, 1, 31)),
        ("/weights/Meta-Llama-3.1-8B-Instruct.gguf", date(2023, 12, 31)),
        ("Hermes-3-Llama-3.1-8B", None),
        ("/gpt-oss/mine.gguf", None),
        ("qwen3-4b", None),
    ],
)
def test_a_cut_off_is_known_only_where_the_maker_states_one(name, cutoff):
    assert training_cutoff(name) == cutoff


def test_asking_for_the_cpu_leaves_the_gpu_alone(monkeypatch):
    with_memory(monkeypatch, 24)
    monkeypatch.setenv("LOCAL_AGENTS_DEVICE", "cpu")
    assert choose_profile(ModelSettings()).name == "cpu"
    named = choose_profile(ModelSettings(profile="gpu-12gb"))
    assert (named.deep, named.gpu) == ("qwen3-8b", False)


def test_one_model_can_be_overridden():
    profile = choose_profile(ModelSettings(profile="cpu", deep="/weights/mine.gguf"))
    assert (profile.quick, profile.deep, profile.exact) == ("smollm2-135m", "/weights/mine.gguf", True)


def test_an_unknown_profile_lists_the_known_ones():
    with pytest.raises(BadInputError, match=r"'huge'.*cpu, cpu-3b, gpu-8gb, gpu-12gb"):
        choose_profile(ModelSettings(profile="huge"))


@pytest.mark.parametrize(
    "settings", [ModelSettings(profile="cpu"), ModelSettings(profile="gpu-24gb", quick="smollm2-360m")]
)
def test_either_small_model_brings_the_notice(settings):
    assert "too small to judge a market" in small_model_notice(choose_profile(settings))


def test_workstation_models_bring_no_notice():
    assert small_model_notice(PROFILES["gpu-12gb"]) is None
