"""How much GPU memory this machine offers.

Standard library only, since set-up asks this before any package is installed.
"""

import os
import platform
import subprocess

GB = 2**30  # the unit in which cards are sold


def gpu_memory_gb() -> float:
    """The memory of the largest visible NVIDIA GPU, or Metal's share on Apple Silicon; 0 with neither."""
    if is_apple_silicon():
        return _metal_memory_gb()
    return max(_visible_nvidia_memory_gb(), default=0.0)


def is_apple_silicon() -> bool:
    return platform.system() == "Darwin" and platform.machine() == "arm64"


def _system_memory_gb() -> float:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / GB


def _metal_memory_gb() -> float:
    # macOS keeps the rest for the system, and a larger part of it on a small machine.
    total = _system_memory_gb()
    return total * (2 / 3 if total <= 32 else 3 / 4)


def _visible_nvidia_memory_gb() -> list[float]:
    cards = _nvidia_cards()
    wanted = os.environ.get("CUDA_VISIBLE_DEVICES")
    if wanted is None:
        return [memory for _, _, memory in cards]
    visible = []
    for entry in (part.strip() for part in wanted.split(",")):
        matches = [
            memory
            for index, uuid, memory in cards
            if entry == index or (entry.startswith("GPU-") and uuid.startswith(entry))
        ]
        if len(matches) != 1:
            break  # CUDA ignores everything from the first invalid entry on, which is how "-1" hides all
        visible += matches
    return visible


def _nvidia_cards() -> list[tuple[str, str, float]]:
    """Index, UUID and memory of every card that the driver reports."""
    command = ["nvidia-smi", "--query-gpu=index,uuid,memory.total", "--format=csv,noheader,nounits"]
    try:
        report = subprocess.run(command, capture_output=True, text=True, check=True, timeout=30).stdout
    except (OSError, subprocess.SubprocessError):
        return []
    rows = [[field.strip() for field in line.split(",")] for line in report.splitlines()]
    return [(row[0], row[1], int(row[2]) / 1024) for row in rows if len(row) == 3 and row[2].isdigit()]
