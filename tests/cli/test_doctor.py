import json

import pytest

from local_agents.llm.backends.llama_cpp import devices
from local_agents.llm.model_files import doctor
from local_agents.llm.model_files.hardware import GB

SMALL_PAIR = "--set models.profile=gpu-12gb --set models.quick=smollm2-135m --set models.deep=smollm2-360m"


@pytest.fixture
def machine(cli, monkeypatch):
    def pretend(visible_gb, usable_gb):
        monkeypatch.delenv("LOCAL_AGENTS_DEVICE")
        monkeypatch.setattr(doctor, "gpu_memory_gb", lambda: visible_gb)
        gpus = [devices.Gpu("A card", int(usable_gb * GB), visible_gb * GB)] if usable_gb else []
        monkeypatch.setattr(devices, "usable_gpus", lambda: gpus)

    return pretend


def test_a_sound_cpu_machine_has_no_problem(cli):
    found = cli("doctor --json").json
    assert (found["uses_gpu"], found["problems"]) == (False, [])
    assert list(found["models"]) == ["smollm2-135m", "smollm2-360m"]


def test_a_gpu_that_the_build_cannot_use_is_a_problem_with_its_cure(cli, machine):
    machine(visible_gb=24, usable_gb=0)
    ran = cli(f"doctor {SMALL_PAIR}")
    assert ran.status == 1
    assert "cannot use it" in ran.err
    assert "CMAKE_ARGS=-DGGML_" in ran.err


@pytest.mark.parametrize(("free", "notes"), [(20, 0), (2, 1)])
def test_a_used_gpu_shows_what_goes_on_it(cli, machine, free, notes):
    machine(visible_gb=24, usable_gb=free)
    found = cli(f"doctor --json {SMALL_PAIR}").json
    assert (found["uses_gpu"], found["models"]["smollm2-135m"]["gpu_layers"]) == (True, 31)
    assert sum("take turns" in note for note in found["notes"]) == notes


def test_missing_weights_name_the_command_that_gets_them(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("LOCAL_AGENTS_MODELS", str(tmp_path))
    ran = cli("doctor --json")
    assert (ran.status, len(json.loads(ran.out)["problems"])) == (1, 2)
    assert "models pull" in ran.err
