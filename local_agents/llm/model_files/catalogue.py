"""The models that can be pulled by name, any other on Hugging Face, and what their makers say they read."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Self

from local_agents.llm.backends.llama_cpp.placement import Footprint

_GGUF_SOURCE = re.compile(r"(?:(?:https://)?(?:hf|huggingface)\.co/)?(\w[\w.-]*/\w[\w.-]*)(?::([\w.-]+))?")
_USUAL_QUANTISATION = "Q4_K_M"


@dataclass(frozen=True)
class Source:
    """With `convert`, the repository holds safetensors, which are quantised here."""

    repository: str
    quantisation: str = _USUAL_QUANTISATION
    file: str | None = None  # else it is looked up by its quantisation
    convert: bool = False

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """From `owner/repository:QUANTISATION`, as llama.cpp and Ollama write it."""
        found = _GGUF_SOURCE.fullmatch(text)
        if not found or (not found[2] and text.lower().endswith(".gguf")):
            return None
        return cls(found[1], found[2] or _USUAL_QUANTISATION)

    @property
    def name(self) -> str:
        """It has the owner, since two owners' files of one model differ."""
        return f"{self.repository.lower().removesuffix('-gguf')}-{self.quantisation.lower()}".replace(
            "/", "-"
        )


@dataclass(frozen=True)
class CatalogueEntry:
    """The footprint lets a profile be judged before its files are here. Then they are measured."""

    source: Source
    footprint: Footprint


def _converted(repository: str, quantisation: str, size: float, layers: int, kv_width: int) -> CatalogueEntry:
    source = Source(f"HuggingFaceTB/{repository}", quantisation, convert=True)
    return CatalogueEntry(source, Footprint(int(size), layers, layers * kv_width * 4))


def _unsloth(model: str, footprint: Footprint) -> CatalogueEntry:
    return CatalogueEntry(Source(f"unsloth/{model}-GGUF", file=f"{model}-Q4_K_M.gguf"), footprint)


# The names and sizes of the Qwen and gpt-oss files are from public listings, not from a download.
CATALOGUE = {
    "smollm2-135m": _converted("SmolLM2-135M-Instruct", "Q8_0", 145e6, layers=30, kv_width=192),
    "smollm2-360m": _converted("SmolLM2-360M-Instruct", "Q8_0", 387e6, layers=32, kv_width=320),
    "smollm2-1.7b": _converted("SmolLM2-1.7B-Instruct", "Q8_0", 1830e6, layers=24, kv_width=2048),
    "smollm3-3b": _converted("SmolLM3-3B", "Q4_0", 1870e6, layers=36, kv_width=512),
    "qwen3-1.7b": _unsloth("Qwen3-1.7B", Footprint(1_110_000_000, 28, 114_688)),
    "qwen3-4b": _unsloth("Qwen3-4B-Instruct-2507", Footprint(2_500_000_000, 36, 147_456)),
    "qwen3-8b": _unsloth("Qwen3-8B", Footprint(5_100_000_000, 36, 147_456)),
    "qwen3-14b": _unsloth("Qwen3-14B", Footprint(9_010_000_000, 40, 163_840)),
    "qwen3-30b-a3b": _unsloth(
        "Qwen3-30B-A3B-Instruct-2507", Footprint(18_600_000_000, 48, 98_304, expert_bytes=17_500_000_000)
    ),
    "qwen3.5-27b": _unsloth("Qwen3.5-27B", Footprint(16_750_000_000, 64, 65_536, state_bytes=157_000_000)),
    "gpt-oss-20b": CatalogueEntry(
        Source("ggml-org/gpt-oss-20b-GGUF", "MXFP4"),
        Footprint(12_110_000_000, 24, 49_152, expert_bytes=10_100_000_000),
    ),
}

# Only as a maker states it, in the model's card or chat template. None was found for SmolLM2 or Qwen.
_CUTOFFS = {
    r"smollm3": date(2025, 6, 30),
    r"gpt-oss": date(2024, 6, 30),
    r"gemma-?3n": date(2024, 6, 30),
    r"gemma-?3[-:]": date(2024, 8, 31),
    r"gemma-?4[-:]": date(2025, 1, 31),
    r"llama-?3\.[123][-:]": date(2023, 12, 31),
    r"mistral-small-?3\.[12]": date(2023, 10, 31),
    r"granite-?3\.3": date(2024, 4, 30),
}
# A model that was trained further may have read later text than the one that it is named after.
_DERIVED = re.compile(r"distill|nemotron|hermes|dolphin|tulu|merge|lora|sft|tune")


def training_cutoff(name: str) -> date | None:
    """By the family in a model's name, so that it also holds for a file or a server's copy."""
    name = name.lower().rpartition("/")[2] + "-"
    if _DERIVED.search(name):
        return None
    return next((day for family, day in _CUTOFFS.items() if re.search(rf"(?<![a-z]){family}", name)), None)
