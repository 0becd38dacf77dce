"""Compiles llama-cpp-python in a folder that outlives an interruption, and says how far it has got."""

import fcntl
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

from local_agents.errors import LocalAgentsError
from local_agents.llm.model_files.hardware import system_memory_gb
from local_agents.progress.reporting import under_way
from local_agents.progress.work import Work
from scripts.llama_build import PACKAGE, Backend, Build

# pip's own build environment is new each time, which would make CMake start again.
_TOOLS = ("scikit-build-core", "cmake", "ninja")
_STEP = re.compile(r"\s*\[(\d+)/(\d+)\] ")  # Ninja's count of files
_QUOTED_LINES = 15
_GB_A_JOB = 2  # nvcc's largest files need this much


def compile_wheel(python: Path, build: Build) -> Path:
    build.folder.mkdir(parents=True, exist_ok=True)
    with (build.folder / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # another clone may be at the same work
        if wheel := build.wheel:
            return wheel
        work = build.folder / "unfinished"
        if not (work / "ready").exists():
            with under_way(Work("Fetching the source of llama.cpp")):
                fetch_source(python, build.version, work)
        _compile(build, work)
        (wheel,) = (work / "wheel").glob("*.whl")
        wheel = wheel.replace(build.folder / wheel.name)
        shutil.rmtree(work)
        return wheel


def fetch_source(python: Path, version: str, work: Path) -> None:
    """Replaces all in `work` with the folders `source` and `tools`, and last the file `ready`."""
    shutil.rmtree(work, ignore_errors=True)
    pip = [
        work / "tools" / "bin" / "python",
        "-m",
        "pip",
        "--quiet",
        "--quiet",
        "--disable-pip-version-check",
    ]
    source_only = ["--no-deps", "--no-build-isolation", "--no-binary", PACKAGE, "--dest", work]
    for command in (
        [python, "-m", "venv", work / "tools"],
        [*pip, "install", *_TOOLS],
        [*pip, "download", *source_only, f"{PACKAGE}=={version}"],
    ):
        if subprocess.run(list(map(str, command)), stdout=2, check=False).returncode:
            raise LocalAgentsError(
                "The source of llama.cpp could not be fetched. Check the network, then run make again."
            )
    with tarfile.open(next(work.glob("*.tar.gz"))) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # Debian 12's Python lacks it
        archive.extractall(work / "source")
    # The library of llama.cpp's own programs is half of a CPU build, and is not even put in the wheel.
    for recipe in work.glob("source/*/CMakeLists.txt"):
        recipe.write_text(recipe.read_text().replace("LLAMA_BUILD_COMMON ON", "LLAMA_BUILD_COMMON OFF"))
    (work / "ready").touch()


def _compile(build: Build, work: Path) -> None:
    tools, log = work / "tools" / "bin", work / "build.log"
    environment = os.environ | {
        "CMAKE_ARGS": build.cmake_arguments,
        "PATH": os.pathsep.join([str(tools), *os.get_exec_path()]),
        "SKBUILD_BUILD_DIR": str(work / "objects"),
        "SKBUILD_CMAKE_VERBOSE": "false",
    }
    environment.setdefault("CMAKE_BUILD_PARALLEL_LEVEL", str(_jobs()))
    if build.nvcc:
        environment["CUDACXX"] = build.nvcc
    # pip's cache ignores CMAKE_ARGS, and would hand back a build for another back end.
    options = [
        "--verbose",
        "--no-cache-dir",
        "--no-deps",
        "--no-build-isolation",
        "--wheel-dir",
        work / "wheel",
    ]
    command = [tools / "python", "-m", "pip", "wheel", *options, next((work / "source").iterdir())]
    with (
        under_way(Work("Compiling llama.cpp", unit="files")) as compiled,
        log.open("w", buffering=1) as kept,
        subprocess.Popen(
            list(map(str, command)),
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        ) as pip,
    ):
        for line in pip.stdout or ():
            kept.write(line)
            if step := _STEP.match(line):
                compiled.done, compiled.total = int(step[1]), int(step[2])
    if pip.returncode:
        (work / "objects" / "CMakeCache.txt").unlink(missing_ok=True)  # it remembers what was not found
        raise LocalAgentsError(_failure(build, log))


def _failure(build: Build, log: Path) -> str:
    lines = log.read_text().splitlines()
    first = next((place for place, line in enumerate(lines) if re.search(r"Error|error:|FAILED", line)), None)
    quoted = lines[-_QUOTED_LINES:] if first is None else lines[first : first + _QUOTED_LINES]
    escape = "" if build.backend is Backend.CPU else ", or add DEVICE=cpu to the make command"
    return "\n".join(
        [
            f"llama.cpp could not be built for {build.backend}:",
            *quoted,
            f"The whole log is {log}. Mend the error and run make again to go on from here{escape}.",
        ]
    )


def _jobs() -> int:
    return max(min(os.cpu_count() or 1, int(system_memory_gb() // _GB_A_JOB)), 1)
