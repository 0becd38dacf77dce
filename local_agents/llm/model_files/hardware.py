"""Which GPU this machine offers, or why it offers none.

Standard library only, since set-up asks this before any package is installed.
"""

import os
import platform
import subprocess
from dataclasses import dataclass
from pathlib import Path

GB = 2**30  # the unit in which cards are sold

_PCI_DEVICES = Path("/sys/bus/pci/devices")
_DISPLAY_CLASS, _NVIDIA = "0x03", "0x10de"
_OTHER_MAKERS = {"0x1002": "AMD", "0x8086": "Intel"}


@dataclass(frozen=True)
class Card:
    """`architecture` is an NVIDIA card's compute capability as nvcc writes it, such as 89."""

    name: str
    memory_gb: float
    architecture: str = ""


@dataclass(frozen=True)
class Survey:
    """With no card, `why_none` gives the cause, and the cure if there is one."""

    cards: tuple[Card, ...] = ()
    why_none: str = ""

    @property
    def memory_gb(self) -> float:
        return max((card.memory_gb for card in self.cards), default=0.0)


def survey() -> Survey:
    """The visible NVIDIA cards, or Metal's share of the memory on Apple Silicon."""
    if is_apple_silicon():
        return Survey((Card("Apple Silicon", _shared_memory_gb()),))
    fields = "--query-gpu=index,uuid,memory.total,compute_cap,name"
    try:
        command = ["nvidia-smi", fields, "--format=csv,noheader,nounits"]
        report = subprocess.run(command, capture_output=True, text=True, check=False, timeout=30)
    except FileNotFoundError:
        return Survey(why_none=_without_nvidia_driver())
    except (OSError, subprocess.TimeoutExpired) as error:
        return Survey(why_none=f"`nvidia-smi` failed ({error}). Check NVIDIA's driver.")
    rows = [[field.strip() for field in line.split(",", 4)] for line in report.stdout.splitlines()]
    if report.returncode or not (rows := [row for row in rows if len(row) == 5]):
        said = (report.stdout + report.stderr).strip().partition("\n")[0] or "it lists no card"
        return Survey(why_none=f"`nvidia-smi` failed ({said}). Restart, or install NVIDIA's driver again.")
    cards = tuple(
        # A card that shares the machine's memory, as in a DGX Spark, reports [N/A].
        Card(name, int(memory) / 1024 if memory.isdigit() else _shared_memory_gb(), major.replace(".", ""))
        for _, _, memory, major, name in _visible(rows)
    )
    return Survey(cards, "" if cards else "CUDA_VISIBLE_DEVICES hides every card. Unset it to use them.")


def is_apple_silicon() -> bool:
    return platform.system() == "Darwin" and platform.machine() == "arm64"


def system_memory_gb() -> float:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / GB


def _shared_memory_gb() -> float:
    # macOS keeps the rest for the system, and a larger part of it on a small machine.
    total = system_memory_gb()
    return total * (2 / 3 if total <= 32 else 3 / 4)


def _visible(rows: list[list[str]]) -> list[list[str]]:
    wanted = os.environ.get("CUDA_VISIBLE_DEVICES")
    if wanted is None:
        return rows
    visible = []
    for entry in (part.strip() for part in wanted.split(",")):
        matches = [
            row for row in rows if entry == row[0] or (entry[:4] == "GPU-" and row[1].startswith(entry))
        ]
        if len(matches) != 1:
            break  # CUDA ignores everything from the first invalid entry on, which is how "-1" hides all
        visible += matches
    return visible


def _without_nvidia_driver() -> str:
    makers = {
        (device / "vendor").read_text().strip()
        for device in _PCI_DEVICES.glob("*")
        if (device / "class").read_text().startswith(_DISPLAY_CLASS)
    }
    if _NVIDIA in makers:
        return "This machine has an NVIDIA card but no `nvidia-smi`. Install NVIDIA's driver."
    if others := [name for code, name in _OTHER_MAKERS.items() if code in makers]:
        return (
            f"Set-up builds for NVIDIA and Apple GPUs, and this machine's is from {' and '.join(others)}. "
            "To use it, run Ollama or LM Studio and set models.server."
        )
    return "No GPU was found."
