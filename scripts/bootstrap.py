"""Bring .venv up to date. Each step records what it was done for, and is skipped while that still holds."""

import contextlib
import fcntl
import json
import os
import re
import subprocess
import sys
import tomllib
import venv
from collections.abc import Iterator
from pathlib import Path

from local_agents.errors import LocalAgentsError
from local_agents.progress.reporting import Lines, monitored, under_way
from local_agents.progress.work import Status, TimeLeft, Work
from scripts import llama_build
from scripts.llama_build import Build, Machine, digest
from scripts.llama_compile import compile_wheel

PYTHON_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"


def say(message: str) -> None:
    print(f"[setup] {message}", file=sys.stderr, flush=True)


class _Packages(Work):
    """pip gives no count. It downloads all the packages and then installs them, which shows in `folder`."""

    def __init__(self, folder: Path, pins: list[str]) -> None:
        self._folder = folder
        # A pin with a marker may be for another platform.
        wanted = {_plain(pin) for pin in pins if "==" in pin and ";" not in pin}
        self._missing = wanted - self._installed()
        super().__init__("Installing", len(self._missing), "packages")

    def status(self, elapsed: float, inner: TimeLeft | None = None) -> Status:
        self.done = len(self._missing & self._installed())
        if self.done:
            return super().status(elapsed)
        self.pace.restart(elapsed, 0)
        return Status("Downloading the packages", "", None, None, elapsed)

    def _installed(self) -> set[str]:
        return {_plain(each.stem) for each in self._folder.glob("*.dist-info")}


def _plain(name_and_version: str) -> str:
    return re.sub(r"[-_.=]+", "-", name_and_version.strip().lower())


class Setup:
    def __init__(self, root: Path, machine: Machine, cpu_only: bool, engine: bool = True) -> None:
        """Without `engine`, llama.cpp is neither compiled nor touched."""
        self._root = root
        self._machine = machine
        self._cpu_only, self._engine = cpu_only, engine
        self._venv = root / ".venv"
        self._python = self._venv / "bin" / "python"
        self._packages = self._venv / "lib" / f"python{PYTHON_VERSION}" / "site-packages"
        self._stamps = self._venv / "setup-stamps"

    def run(self) -> None:
        pins = (self._root / "requirements.lock").read_text().splitlines()
        (llama_pin,) = (pin for pin in pins if pin.startswith(f"{llama_build.PACKAGE}=="))
        self._prepare_environment()
        build = self._needed_build(llama_pin.partition("==")[2]) if self._engine else None
        if build and not build.wheel:
            llama_build.require_compiler()  # before the minutes that the packages take
        self._install_packages([pin for pin in pins if pin != llama_pin])
        if build:
            self._install_llama(build)
        self._install_project()

    def _needed_build(self, version: str) -> Build | None:
        installed = Build.from_stamp(self._stamp("llama") or "")
        wanted = llama_build.choose_build(version, self._machine, self._cpu_only, installed)
        return None if wanted == installed else wanted

    def _prepare_environment(self) -> None:
        wanted = f"Python {PYTHON_VERSION} in {self._root}"  # an environment does not survive being moved
        recorded = self._stamp("environment")
        if recorded == wanted and self._python.exists():
            return
        if recorded is not None or not self._environment_works():
            say(f"Creating .venv with Python {PYTHON_VERSION}")
            self._create_environment()
        self._record("environment", wanted)

    def _environment_works(self) -> bool:
        """Whether a .venv made by hand, or by an interrupted set-up, can be kept."""
        pip = self._packages / "pip"
        return self._python.exists() and pip.is_dir() and (self._venv / "bin" / "pip").exists()

    def _create_environment(self) -> None:
        try:
            venv.create(self._venv, clear=True, symlinks=True, with_pip=True)
        except (subprocess.CalledProcessError, SystemExit) as error:  # Debian's venv exits by itself
            raise LocalAgentsError(
                "This Python cannot create an environment with pip. On Debian or Ubuntu run "
                f"`apt install python{PYTHON_VERSION}-venv`, or choose another Python with PYTHON=..."
            ) from error

    def _install_packages(self, pins: list[str]) -> None:
        wanted = digest(*pins)
        if self._stamp("packages") == wanted:
            return
        with self._step("packages", wanted, "Installing the packages in requirements.lock (a few minutes)"):
            requirements = self._venv / "requirements.txt"
            requirements.write_text("\n".join(pins))
            with under_way(_Packages(self._packages, pins)):
                self._pip_install("--requirement", str(requirements))

    def _install_llama(self, build: Build) -> None:
        if (wheel := build.wheel) is None:
            target = " ".join([build.backend, *(f"sm_{each}" for each in build.architectures)])
            say(f"Compiling llama.cpp for {target}. If this is interrupted, the next make goes on with it.")
            wheel = compile_wheel(self._python, build)
        with self._step(
            "llama", build.stamp, f"Installing llama.cpp for {build.backend} from {build.folder}"
        ):
            self._pip_install("--force-reinstall", str(wheel))
            llama_build.verify_build(self._python, build.backend, wheel)

    def _install_project(self) -> None:
        project = tomllib.loads((self._root / "pyproject.toml").read_text())["project"]
        wanted = digest(json.dumps(project))
        if self._stamp("project") == wanted:
            return
        with self._step("project", wanted, "Installing the local-agents command"):
            self._pip_install("--editable", str(self._root))

    def _pip_install(self, *arguments: str) -> None:
        options = ["--quiet", "--quiet", "--no-deps", "--disable-pip-version-check"]  # errors only
        command = [str(self._python), "-m", "pip", "install", *options, *arguments]
        if subprocess.run(command, stdout=2, check=False).returncode:
            raise LocalAgentsError(
                "pip failed with the error above. Set-up needs the network: check it, then run make again "
                "to go on from here."
            )

    @contextlib.contextmanager
    def _step(self, name: str, stamp: str, message: str) -> Iterator[None]:
        say(message)
        (self._stamps / name).unlink(missing_ok=True)  # an interrupted step leaves neither state whole
        yield
        self._record(name, stamp)

    def _stamp(self, name: str) -> str | None:
        path = self._stamps / name
        return path.read_text() if path.exists() else None

    def _record(self, name: str, stamp: str) -> None:
        self._stamps.mkdir(exist_ok=True)
        (self._stamps / name).write_text(stamp)


def main() -> int:
    script = Path(__file__).resolve()
    cpu_only = os.environ.get("LOCAL_AGENTS_DEVICE") == "cpu"
    try:
        with script.open() as lock, monitored(Lines(say)), under_way(Work("Setting up")):
            fcntl.flock(lock, fcntl.LOCK_EX)  # a second make in this clone waits for the first one's set-up
            Setup(script.parent.parent, Machine.detect(), cpu_only, "--no-engine" not in sys.argv).run()
    except (LocalAgentsError, OSError) as error:
        say(str(error))
        return 1
    except KeyboardInterrupt:
        say("Interrupted. Run make again to go on from here.")
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
