import json

import pytest

from local_agents.llm.backends.llama_cpp import devices, residence
from local_agents.llm.model_files import doctor, gpu_report
from local_agents.llm.model_files.hardware import GB, Card, Survey
from local_agents.llm.opener import open_model
from tests.llm.tiny import tiny_model_file, tiny_of


@pytest.fixture
def run(cli, tmp_path):
    """On two tiny models that really load."""
    tiny_model_file(tmp_path / "a.gguf"), tiny_of("lfm2", tmp_path / "b.gguf")
    pair = f"--set models.quick={tmp_path}/a.gguf --set models.deep={tmp_path}/b.gguf"
    return lambda line: cli(f"doctor {line} --set models.profile=gpu-12gb {pair}", opener=open_model)


@pytest.fixture
def machine(cli, monkeypatch):
    def pretend(visible_gb, usable_gb):
        monkeypatch.delenv("LOCAL_AGENTS_DEVICE")
        monkeypatch.setattr(doctor, "survey", lambda: Survey((Card("A card", visible_gb),)))
        monkeypatch.setattr(residence, "_on_gpu", set())
        gpus = [devices.Gpu("A card", int(usable_gb * GB), visible_gb * GB)] if usable_gb else []
        for module in (devices, residence):
            monkeypatch.setattr(module, "usable_gpus", lambda: gpus)

    return pretend


def test_a_sound_cpu_machine_has_no_problem_and_is_told_why_it_uses_the_cpu(cli):
    found = cli("doctor --json", opener=open_model).json
    assert (found["uses_gpu"], found["problems"]) == (False, [])
    assert list(found["models"]) == list(found["speeds"]) == ["smollm2-135m", "smollm2-360m"]
    assert all(each["tokens_per_second"] > 0 for each in found["speeds"].values())
    assert found["notes"] == ["Why the CPU: LOCAL_AGENTS_DEVICE=cpu keeps the models off any GPU."]


def test_a_model_that_loads_but_cannot_answer_is_a_problem(run, monkeypatch):
    monkeypatch.setattr("llama_cpp.llama_decode", lambda *_: -3)
    ran = run("")
    assert ran.status == 1 and "could not evaluate a batch" in ran.err


def test_a_gpu_that_the_build_cannot_use_is_a_problem_with_its_cure(run, machine):
    machine(visible_gb=24, usable_gb=0)
    ran = run("")
    assert ran.status == 1
    assert "cannot use it" in ran.err
    assert "CMAKE_ARGS=-DGGML_" in ran.err


@pytest.mark.parametrize(("free", "notes"), [(20, 0), (1, 1)])
def test_a_used_gpu_shows_what_goes_on_it(run, machine, free, notes):
    machine(visible_gb=24, usable_gb=free)
    found = run("--json").json
    assert (found["uses_gpu"], [each["gpu_layers"] for each in found["models"].values()]) == (True, [3, 3])
    assert sum("take turns" in note for note in found["notes"]) == notes


@pytest.mark.parametrize(("allowed", "status"), [(0.75, 0), (-1, 1)])
def test_the_report_has_build_memory_agreement_and_speed(run, machine, home, monkeypatch, allowed, status):
    machine(visible_gb=24, usable_gb=20)
    monkeypatch.setattr(gpu_report, "AGREEMENT", allowed)
    assert run("--report").status == status
    report = json.loads(text := (home / "gpu-report.json").read_text())
    assert "CPU" in report["build"] and str(home.parent) not in text
    assert [len(report[part]) for part in ("memory", "log_odds_from_cpu", "speeds")] == [2, 2, 2]


def test_missing_weights_name_the_command_that_gets_them(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("LOCAL_AGENTS_MODELS", str(tmp_path))
    ran = cli("doctor --json")
    assert (ran.status, len(json.loads(ran.out)["problems"])) == (1, 2)
    assert "models pull" in ran.err
