import dataclasses
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from unittest.mock import patch

import pytest

from local_agents.errors import LocalAgentsError
from scripts import bootstrap, llama_build
from scripts.llama_build import Backend, Build, Machine, Toolkit, choose_build
from tests.progress.watching import finished_works

ROOT = Path(__file__).parent.parent
OLD, NEW = (
    Toolkit("/usr/bin/nvcc", "12.0", frozenset({"89"})),
    Toolkit("nvcc", "12.8", frozenset({"89", "120"})),
)
PLAIN = Machine(apple_silicon=False, architectures=(), nvidia_driver=False, toolkits=(), processor="avx2")
TOOLKIT_ONLY = dataclasses.replace(PLAIN, toolkits=(OLD,))
GPU_ONLY = dataclasses.replace(PLAIN, architectures=("89",), nvidia_driver=True)
WORKSTATION = dataclasses.replace(GPU_ONLY, toolkits=(OLD, NEW))
NEW_CARD = dataclasses.replace(WORKSTATION, architectures=("120",))
MAC = dataclasses.replace(PLAIN, apple_silicon=True)

# Stands in for each environment's Python: it logs pip's work, and fails when a file tells it to.
FAKE_PYTHON = r"""#!/bin/sh
cd "$CLONE"
case "$*" in
  *llama_supports_gpu_offload*) if [ -e no-offload ]; then echo False; else echo True; fi; exit ;;
  *"-m venv"*) mkdir -p "$3/bin"; cp "$0" "$3/bin/python"; exit ;;
  *ninja) exit ;;
  *download*) mkdir -p source; tar czf "${12}/source.tar.gz" source; echo >> downloads; exit ;;
  *--requirement*) step=packages ;;
  *--no-cache-dir*--wheel-dir*)
    step=compile; echo "[7/9] Building"; echo "a.cu(1): error: no luck"
    mkdir -p "$9"; echo "$CMAKE_ARGS $CUDACXX" > "$9/llama.whl" ;;
  *llama.whl) step=llama ;;
  *--editable*) step=project ;;
esac
[ -e "fail-$step" ] && exit 1
echo "$step" >> log
"""


def write_program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture
def clone(tmp_path, monkeypatch):
    def create(folder, **_):
        shutil.rmtree(folder, ignore_errors=True)
        write_program(folder / "bin" / "python", FAKE_PYTHON)

    monkeypatch.setattr(bootstrap.venv, "create", create)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("CXX", "echo")
    monkeypatch.delenv("CMAKE_ARGS", raising=False)
    root = tmp_path / "clone"
    root.mkdir()
    (root / "requirements.lock").write_text("llama-cpp-python==0.3.38\nnumpy==2.4.6\n")
    (root / "pyproject.toml").write_text("[project]\nname = 'local-agents'\n")
    return root


def set_up(root, machine=PLAIN, cpu_only=False, engine=True):
    """The steps that one set-up takes."""
    (root / "log").write_text("")
    with patch.dict(os.environ, CLONE=str(root)):
        bootstrap.Setup(root, machine, cpu_only, engine).run()
    return (root / "log").read_text().split()


@pytest.mark.parametrize(
    ("machine", "cpu_only", "installed", "expected"),
    [
        (PLAIN, False, None, Backend.CPU),
        (TOOLKIT_ONLY, False, None, Backend.CPU),
        (WORKSTATION, False, None, Backend.CUDA),
        (WORKSTATION, False, Backend.CPU, Backend.CUDA),
        (WORKSTATION, True, None, Backend.CPU),
        (GPU_ONLY, True, None, Backend.CPU),
        (GPU_ONLY, False, Backend.CUDA, Backend.CUDA),
        (PLAIN, False, Backend.CUDA, Backend.CPU),
        (MAC, False, None, Backend.METAL),
        (MAC, True, Backend.METAL, Backend.METAL),
    ],
)
def test_the_back_end_follows_the_machine(machine, cpu_only, installed, expected):
    built = installed and Build("1", installed, "avx2", architectures=("89",) * (installed is Backend.CUDA))
    assert choose_build("1", machine, cpu_only, built).backend is expected


@pytest.mark.parametrize(
    ("machine", "cause"),
    [
        (GPU_ONLY, "nvcc. was not found"),
        (dataclasses.replace(NEW_CARD, toolkits=(OLD,)), r"sm_120.*\(12.0\)"),
    ],
)
def test_a_gpu_without_a_toolkit_for_it_stops_set_up(machine, cause):
    with pytest.raises(LocalAgentsError, match=f"{cause}.*SERVER=ADDRESS.*DEVICE=cpu"):
        choose_build("1", machine, False, Build("1", Backend.CPU, "avx2"))


def test_every_nvcc_is_asked_what_it_can_compile_for(tmp_path, monkeypatch):
    for folder, last in (("bin", 89), ("cuda-13/bin", 120)):
        write_program(tmp_path / folder / "nvcc", f"#!/bin/sh\necho compute_75 compute_{last}")
    write_program(tmp_path / "bin/nvidia-smi", "#!/bin/sh\necho '0, GPU-a, 32607, 12.0, RTX 5090'")
    monkeypatch.setattr(llama_build, "_TOOLKITS", [tmp_path])
    for name in ("CUDACXX", "CUDA_HOME", "CUDA_VISIBLE_DEVICES"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert choose_build("1", Machine.detect(), False, None).nvcc == str(tmp_path / "cuda-13/bin/nvcc")


def test_the_second_set_up_does_and_says_nothing(clone, capsys):
    assert set_up(clone) == ["packages", "compile", "llama", "project"]
    assert "Compiling llama.cpp for CPU" in capsys.readouterr().err
    assert set_up(clone) == []
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("old", "new", "steps"), [("2.4.6", "2.4.7", ["packages"]), ("0.3.38", "0.3.39", ["compile", "llama"])]
)
def test_a_changed_pin_redoes_only_its_step(clone, old, new, steps):
    set_up(clone)
    lock = clone / "requirements.lock"
    lock.write_text(lock.read_text().replace(old, new))
    assert set_up(clone) == steps


def test_a_failed_set_up_resumes(clone):
    (clone / "fail-compile").touch()
    with pytest.raises(LocalAgentsError, match=r"could not be built for CPU:\n.*error: no luck"):
        set_up(clone)
    (clone / "fail-compile").unlink()
    assert set_up(clone) == ["compile", "llama", "project"]
    assert (clone / "downloads").read_text() == "\n"


def test_the_compiler_and_pip_say_how_far_they_are(clone, tmp_path):
    with finished_works() as works:
        set_up(clone)
    assert works["Compiling llama.cpp"].amount == "7 of 9 files"

    (tmp_path / "kept-1.0.dist-info").mkdir()
    pins = ["# a comment", "kept==1.0", "ml-dtypes==0.7", "b==2", "c==3", "d==4 ; sys_platform == 'win32'"]
    packages = bootstrap._Packages(tmp_path, pins)
    assert packages.status(60).figures == "60 s so far"
    (tmp_path / "ml_dtypes-0.7.dist-info").mkdir()
    assert packages.status(65).figures == "1 of 3 packages, about 10 s left"


def test_a_copy_gets_its_own_environment_without_compiling(clone, tmp_path, monkeypatch):
    set_up(clone)
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert set_up(shutil.copytree(clone, tmp_path / "copy")) == ["packages", "llama", "project"]


def test_another_processor_gets_its_own_build(clone):
    set_up(clone)
    assert set_up(clone, dataclasses.replace(PLAIN, processor="avx512")) == ["compile", "llama"]


def test_switching_devices_builds_for_the_gpu_once(clone):
    set_up(clone, WORKSTATION, cpu_only=True)
    assert set_up(clone, WORKSTATION) == ["compile", "llama"]
    assert set_up(clone, WORKSTATION, cpu_only=True) == []
    assert set_up(clone, WORKSTATION) == []


def test_a_new_card_a_new_toolkit_or_the_users_own_flags_make_a_new_build(clone, monkeypatch):
    set_up(clone, WORKSTATION)
    assert set_up(clone, NEW_CARD) == ["compile", "llama"]
    assert set_up(clone, dataclasses.replace(WORKSTATION, toolkits=(NEW,))) == ["compile", "llama"]
    monkeypatch.setenv("CMAKE_ARGS", "-DMINE=1")
    assert set_up(clone, NEW_CARD) == ["compile", "llama"]
    assert choose_build("0.3.38", NEW_CARD, False, None).wheel.read_text().split()[1:] == [
        *("-DGGML_CUDA=ON", "-DGGML_METAL=OFF", "-DCMAKE_CUDA_ARCHITECTURES=120-real", "-DMINE=1", "nvcc")
    ]
    monkeypatch.delenv("CMAKE_ARGS")
    assert set_up(clone, NEW_CARD) == []


def test_a_user_with_a_server_needs_no_compiler_or_toolkit(clone, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert set_up(clone, GPU_ONLY, engine=False) == ["packages", "project"]


def test_a_cpu_only_build_beside_a_gpu_stops_every_set_up(clone):
    (clone / "no-offload").touch()
    for _ in range(2):
        with pytest.raises(LocalAgentsError, match=r"can only use the CPU.*DEVICE=cpu"):
            set_up(clone, WORKSTATION)
    assert set_up(clone, WORKSTATION, cpu_only=True) == ["compile", "llama", "project"]


def test_a_missing_compiler_is_reported_before_any_download(clone, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(LocalAgentsError, match=r"No C\+\+ compiler"):
        set_up(clone)
    assert (clone / "log").read_text() == ""


def test_set_up_needs_only_the_standard_library():
    command = [sys.executable, "-S", "-c", "import scripts.bootstrap"]
    assert subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stderr == ""


def test_the_lock_pins_every_dependency_and_names_no_location():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = project["dependencies"] + project["optional-dependencies"]["dev"]
    lock = (ROOT / "requirements.lock").read_text()
    pinned = re.findall(r"^([\w-]+)==", lock, flags=re.MULTILINE)
    assert {re.match(r"[\w-]+", requirement)[0] for requirement in wanted} <= set(pinned)
    assert "/" not in lock


@pytest.fixture
def make(tmp_path):
    """The Makefile, run beside a `local-agents` that prints its device and arguments."""
    shutil.copy(ROOT / "Makefile", tmp_path)
    write_program(tmp_path / ".venv/bin/python", "#!/bin/sh\n")
    write_program(tmp_path / ".venv/bin/local-agents", '#!/bin/sh\nIFS="|"; echo "$LOCAL_AGENTS_DEVICE:$*"\n')

    def run(*arguments, **environment):
        environment["PATH"] = os.environ["PATH"]
        command = ["make", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return run


def test_make_tune_passes_awkward_values_whole(make):
    result = make(
        "tune",
        "STUDY=my study.toml",
        "DATA=Ann's $data",
        "TICKERS=M&M.NS ^GSPC",
        "FROM=2024-01-01",
        "TO=2024-03-29",
        "PROFILE=cpu",
        "ARGS=--trials 3",
    )
    assert result.stdout.splitlines() == [
        "cpu:models|pull|--profile|cpu",
        "cpu:tune|my study.toml|--data|Ann's $data|--tickers|M&M.NS|^GSPC|--from|2024-01-01|--to|2024-03-29"
        "|--set|models.profile=cpu|--trials|3",
    ]


def test_make_ignores_a_stray_environment(make):
    result = make("tune", DATA="/data", FROM="me", PROFILE="cpu", DEVICE="eth0", ARGS="-x")
    assert result.stdout.splitlines() == [":models|pull", ":tune"]


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("PYTHON=false", "not Python 3.11, 3.12 or 3.13"),
        ("DEVICE=tpu", "DEVICE can only be cpu"),
        ("SERVER=http://127.0.0.1:1", "add MODEL=NAME"),
        ("MODEL=qwen3:8b", "add SERVER=ADDRESS"),
        ("QUICK=qwen3:4b", "add SERVER=ADDRESS"),
    ],
)
def test_make_explains_a_bad_choice(make, argument, message):
    result = make("tune", argument)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_make_tune_first_fetches_the_tickers_that_the_store_lacks(make):
    result = make("tune", "TICKERS=M&M.NS ^GSPC", "FROM=2024-01-01", "ARGS=--trials 3 --interval 1h")
    assert result.stdout.splitlines()[:2] == [
        ":data|fetch|--missing|M&M.NS|^GSPC|--from|2024-01-01|--interval=1h",
        ":models|pull",
    ]


def test_make_tune_runs_no_study_after_a_failed_fetch(make, tmp_path):
    write_program(tmp_path / ".venv/bin/local-agents", '#!/bin/sh\necho "$1"; test "$1" != data\n')
    result = make("tune", "TICKERS=AAPL AMZN")
    assert (result.returncode, result.stdout) == (2, "data\n")


@pytest.mark.parametrize(
    ("arguments", "flags"),
    [
        (
            ["SERVER=http://127.0.0.1:1", "MODEL=big:8b", "QUICK=small"],
            "--set|models.server=http://127.0.0.1:1|--set|models.deep=server:big:8b|--set|models.quick=server:small",
        ),
        (
            ["MODEL=server:big", "ARGS=--config server.toml"],
            "--set|models.deep=server:big|--set|models.quick=server:big|--config|server.toml",
        ),
        (["ARGS=--set models.deep=server:big"], "--set|models.deep=server:big"),
    ],
)
def test_make_tune_on_a_server_compiles_and_pulls_nothing(make, tmp_path, arguments, flags):
    write_program(tmp_path / ".venv/bin/python", '#!/bin/sh\ntest "$1" = -c || echo "$@"\n')
    assert make("tune", *arguments).stdout.splitlines() == [
        "-m scripts.bootstrap --no-engine",
        f":tune|{flags}",
    ]


def test_amx_is_left_out_where_the_processor_has_it(monkeypatch):
    for features, left_out in (("avx2", False), ("avx2 amx_int8", True)):
        monkeypatch.setattr(llama_build, "_cpu_features", lambda features=features: features)
        assert (
            "-U__AMX_INT8__" in choose_build("1", Machine.detect(), True, None).cmake_arguments
        ) == left_out
