"""Which build of llama.cpp this machine should have, and whether the one installed works."""

import hashlib
import json
import os
import platform
import shutil
import subprocess
from dataclasses import astuple, dataclass
from enum import StrEnum
from pathlib import Path
from typing import Self

from local_agents.errors import LocalAgentsError
from local_agents.llm.model_files.hardware import is_apple_silicon, survey

PACKAGE = "llama-cpp-python"

_WITH_AMX = "+amx"
_TOOLKITS = (Path("/usr/local"), Path("/opt"))


class Backend(StrEnum):
    CPU = "CPU"
    CUDA = "CUDA"
    METAL = "Metal"


@dataclass(frozen=True)
class Toolkit:
    """Found by its nvcc, but a build also needs the toolkit's cuBLAS and NVML headers."""

    nvcc: str
    release: str
    architectures: frozenset[str]


@dataclass(frozen=True)
class Machine:
    apple_silicon: bool
    architectures: tuple[str, ...]  # of the visible NVIDIA cards
    nvidia_driver: bool
    toolkits: tuple[Toolkit, ...]  # the one that the user would expect first
    processor: str  # a digest of the instruction set, since the build uses all of it

    @classmethod
    def detect(cls) -> Self:
        architectures = tuple(sorted({card.architecture for card in survey().cards} - {""}))
        features = _cpu_features()
        processor = digest(platform.system(), platform.machine(), *platform.libc_ver(), features)
        return cls(
            apple_silicon=is_apple_silicon(),
            architectures=architectures,
            nvidia_driver=shutil.which("nvidia-smi") is not None,
            toolkits=_find_toolkits() if architectures else (),
            processor=processor + _WITH_AMX * ("amx_int8" in features),
        )


@dataclass(frozen=True)
class Build:
    """All that decides what the compiler makes. When any of it changes, set-up builds again."""

    version: str
    backend: Backend
    processor: str
    own_arguments: str = ""  # the user's CMAKE_ARGS
    architectures: tuple[str, ...] = ()
    nvcc: str = ""
    toolkit: str = ""

    @classmethod
    def from_stamp(cls, stamp: str) -> Self | None:
        try:
            version, backend, processor, own, architectures, *toolkit = json.loads(stamp)
            return cls(version, Backend(backend), processor, own, tuple(architectures), *toolkit)
        except ValueError:
            return None

    @property
    def stamp(self) -> str:
        return json.dumps(astuple(self))

    @property
    def cmake_arguments(self) -> str:
        """The user's come last, so that they win."""
        cuda, metal = ("ON" if self.backend is each else "OFF" for each in (Backend.CUDA, Backend.METAL))
        arguments = f"-DLLAVA_BUILD=OFF -DGGML_CUDA={cuda} -DGGML_METAL={metal}"
        if self.processor.endswith(_WITH_AMX):  # see `load_model`: without it, 4-bit weights run faster
            arguments += " -DCMAKE_C_FLAGS=-U__AMX_INT8__ -DCMAKE_CXX_FLAGS=-U__AMX_INT8__"
        if self.architectures:
            arguments += (
                f" -DCMAKE_CUDA_ARCHITECTURES={';'.join(f'{each}-real' for each in self.architectures)}"
            )
        return f"{arguments} {self.own_arguments}".strip()

    @property
    def folder(self) -> Path:
        """Where the wheel is kept for every clone. It holds no Python extension, so it suits any Python."""
        made_from = digest(self.processor, self.cmake_arguments, *filter(None, [self.toolkit]))
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        return cache / "local-agents" / "wheels" / f"{self.version}-{self.backend.lower()}-{made_from}"

    @property
    def wheel(self) -> Path | None:
        return next(self.folder.glob("*.whl"), None)


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:12]


def choose_build(version: str, machine: Machine, cpu_only: bool, installed: Build | None) -> Build:
    if installed and (installed.version, installed.processor) != (version, machine.processor):
        installed = None
    # CMAKE_ARGS need only be given once: a later make without it keeps the build.
    own = os.environ.get("CMAKE_ARGS", installed.own_arguments if installed else "").strip()
    kept = installed if installed and installed.own_arguments == own else None
    if cpu_only or not (machine.apple_silicon or machine.architectures):
        # A GPU build also runs on the CPU, so it stays. Without its driver a CUDA build cannot even load.
        if kept and (kept.backend is not Backend.CUDA or machine.nvidia_driver):
            return kept
        return Build(version, Backend.CPU, machine.processor, own)
    if machine.apple_silicon:
        return Build(version, Backend.METAL, machine.processor, own)
    cards = set(machine.architectures)
    if toolkit := next((each for each in machine.toolkits if cards <= each.architectures), None):
        made_with = (machine.architectures, toolkit.nvcc, toolkit.release)
        return Build(version, Backend.CUDA, machine.processor, own, *made_with)
    if kept and cards <= set(kept.architectures):
        return kept
    found = ", ".join(f"{each.nvcc} ({each.release})" for each in machine.toolkits)
    lack = (
        f"no CUDA toolkit here can compile for its architecture, sm_{' and sm_'.join(sorted(cards))}: "
        f"{found}. Install one that can (RTX 50 cards need 12.8 or later, and GTX 10 cards 12.9 or earlier)"
        if found
        else "the CUDA toolkit (nvcc) was not found. Install the toolkit"
    )
    raise LocalAgentsError(
        f"An NVIDIA GPU is visible, but {lack} and put its nvcc on PATH. Or add SERVER=ADDRESS to the make "
        "command to use a server such as Ollama, or DEVICE=cpu to use the CPU."
    )


def require_compiler() -> None:
    chosen = os.environ.get("CXX", "").split()[:1]
    # Running it also catches the stub that macOS has in place of a compiler.
    if not any(_output(compiler, "--version") for compiler in chosen or ["c++", "g++", "clang++"]):
        raise LocalAgentsError(
            "No C++ compiler was found, and llama.cpp is built from source. Install one (Debian or Ubuntu: "
            "`apt install build-essential`; macOS: `xcode-select --install`) or name it in CXX. A server "
            "such as Ollama needs none: add SERVER=ADDRESS and MODEL=NAME to the make command."
        )


def verify_build(python: Path, backend: Backend, wheel: Path) -> None:
    probe = "import llama_cpp; print(llama_cpp.llama_supports_gpu_offload())"
    result = subprocess.run([python, "-c", probe], capture_output=True, text=True, check=False)
    said = result.stderr.strip().rpartition("\n")[2]
    if result.returncode:
        cause = said or f"exit status {result.returncode}"
        raise LocalAgentsError(f"llama.cpp does not load ({cause}). Delete {wheel} to build it again.")
    if backend is not Backend.CPU and result.stdout.strip() != "True":
        raise LocalAgentsError(
            f"A GPU is visible, but the {backend} build of llama.cpp can only use the CPU"
            f"{f' ({said})' if said else ''}. Check that the driver is as new as the toolkit, and delete "
            f"{wheel} to build it again, or add DEVICE=cpu to the make command."
        )


def _find_toolkits() -> tuple[Toolkit, ...]:
    """Every nvcc, since the first on PATH is often a distribution's old one. CUDACXX admits no other."""
    homes = [Path(home) for home in [os.environ.get("CUDA_HOME")] if home]
    homes += [home for parent in _TOOLKITS for home in sorted(parent.glob("cuda*"), reverse=True)]
    folders = [*os.get_exec_path(), *(str(home / "bin") for home in homes)]
    named = os.environ.get("CUDACXX")
    found = [shutil.which(named)] if named else [shutil.which("nvcc", path=each) for each in folders]
    return tuple(map(_describe, dict.fromkeys(os.path.realpath(each) for each in found if each)))


def _describe(nvcc: str) -> Toolkit:
    release = _output(nvcc, "--version").partition("release ")[2].partition("\n")[0]
    listed = _output(nvcc, "--list-gpu-arch").split()
    return Toolkit(nvcc, release, frozenset(each.removeprefix("compute_") for each in listed))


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
