"""Which llama.cpp back end this machine should have, and a wheel of llama-cpp-python built for it."""

import hashlib
import os
import platform
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Self

from local_agents.errors import LocalAgentsError
from local_agents.llm.model_files.hardware import gpu_memory_gb, is_apple_silicon

PACKAGE = "llama-cpp-python"


class Backend(StrEnum):
    CPU = "CPU"
    CUDA = "CUDA"
    METAL = "Metal"


@dataclass(frozen=True)
class Machine:
    apple_silicon: bool
    gpu_visible: bool
    nvidia_driver: bool
    nvcc: str | None
    processor: str  # a digest of the instruction set, since the build uses all of it

    @classmethod
    def detect(cls) -> Self:
        return cls(
            apple_silicon=is_apple_silicon(),
            gpu_visible=gpu_memory_gb() > 0,
            nvidia_driver=shutil.which("nvidia-smi") is not None,
            nvcc=_find_nvcc(),
            processor=digest(platform.system(), platform.machine(), *platform.libc_ver(), _cpu_features()),
        )


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:12]


def choose_backend(machine: Machine, cpu_only: bool, installed: Backend | None) -> Backend:
    if cpu_only or not machine.gpu_visible:
        # A GPU build also runs on the CPU, so it stays. Without its driver a CUDA build cannot even load.
        usable = installed is not Backend.CUDA or machine.nvidia_driver
        return installed if installed and usable else Backend.CPU
    if machine.apple_silicon:
        return Backend.METAL
    if machine.nvcc or installed is Backend.CUDA:
        return Backend.CUDA
    raise LocalAgentsError(
        "An NVIDIA GPU is visible, but the CUDA toolkit (nvcc) was not found. Install the toolkit and put "
        "nvcc on PATH, or add DEVICE=cpu to the make command to use the CPU."
    )


def wheel_folder(version: str, backend: Backend, machine: Machine) -> Path:
    """Where the wheel is kept for every clone. It holds no Python extension, so it suits any Python."""
    parts = [machine.processor, _cmake_args(backend)]
    if backend is Backend.CUDA:
        parts += [
            _output(machine.nvcc or "nvcc", "--version"),
            _output("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"),
        ]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "local-agents" / "wheels" / f"{version}-{backend.lower()}-{digest(*parts)}"


def find_wheel(folder: Path) -> Path | None:
    return next(folder.glob("*.whl"), None)


def require_compiler() -> None:
    chosen = os.environ.get("CXX", "").split()[:1]
    # Running it also catches the stub that macOS has in place of a compiler.
    if not any(_output(compiler, "--version") for compiler in chosen or ["c++", "g++", "clang++"]):
        raise LocalAgentsError(
            "No C++ compiler was found, and llama.cpp is built from source. Install one (Debian or Ubuntu: "
            "`apt install build-essential`; macOS: `xcode-select --install`) or name it in CXX."
        )


def build_wheel(python: Path, version: str, backend: Backend, machine: Machine, folder: Path) -> Path:
    environment = os.environ | {"CMAKE_ARGS": _cmake_args(backend)}
    environment.setdefault("CMAKE_BUILD_PARALLEL_LEVEL", str(os.cpu_count() or 1))
    if backend is Backend.CUDA and machine.nvcc:
        environment["CUDACXX"] = machine.nvcc
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as draft:
        # pip's own cache ignores CMAKE_ARGS, and would hand back a build for another back end.
        options = ["--no-cache-dir", "--no-deps", "--no-binary", PACKAGE, "--wheel-dir", draft]
        command = [str(python), "-m", "pip", "wheel", *options, f"{PACKAGE}=={version}"]
        if subprocess.run(command, env=environment, stdout=2, check=False).returncode:
            escape = "" if backend is Backend.CPU else ", or add DEVICE=cpu to the make command"
            raise LocalAgentsError(
                f"llama.cpp could not be built for {backend}. Mend the error above and try again{escape}."
            )
        (wheel,) = Path(draft).glob("*.whl")
        return wheel.replace(folder / wheel.name)


def verify_build(python: Path, backend: Backend, wheel: Path) -> None:
    probe = "import llama_cpp; print(llama_cpp.llama_supports_gpu_offload())"
    result = subprocess.run([python, "-c", probe], capture_output=True, text=True, check=False)
    if result.returncode:
        cause = result.stderr.strip().rpartition("\n")[2] or f"exit status {result.returncode}"
        raise LocalAgentsError(f"llama.cpp does not load ({cause}). Delete {wheel} to build it again.")
    if backend is not Backend.CPU and result.stdout.strip() != "True":
        raise LocalAgentsError(
            f"A GPU is visible, but the {backend} build of llama.cpp can only use the CPU. Check that the "
            f"driver suits the toolkit and delete {wheel} to build it again, or add DEVICE=cpu to the "
            "make command."
        )


def _cmake_args(backend: Backend) -> str:
    cuda, metal = ("ON" if backend is each else "OFF" for each in (Backend.CUDA, Backend.METAL))
    return f"-DLLAVA_BUILD=OFF -DGGML_CUDA={cuda} -DGGML_METAL={metal}"


def _find_nvcc() -> str | None:
    toolkit = os.environ.get("CUDA_HOME") or "/usr/local/cuda"
    return shutil.which(os.environ.get("CUDACXX") or "nvcc") or shutil.which(f"{toolkit}/bin/nvcc")


def _cpu_features() -> str:
    if platform.system() == "Darwin":
        return _output("/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string")
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next((line for line in lines if line.startswith(("flags", "Features"))), "")


def _output(*command: str) -> str:
    """What a command prints, or nothing if it is missing or fails."""
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return ""
