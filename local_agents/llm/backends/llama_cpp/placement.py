"""How much of a model goes on the GPU, and how much KV memory and batch it gets. Arithmetic alone."""

from dataclasses import dataclass

from local_agents.llm.backends.llama_cpp.steps import StepLimits
from local_agents.llm.model_files.hardware import GB

CONTEXT = 2048
LEAST_CELLS, _MOST_CELLS, CPU_CELLS = 8192, 65_536, 16_384
BUFFER_BYTES = 3 * GB // 4  # an allowance for one context's working memory and its half of the GPU runtime's
_CPU_BATCH, _CPU_SEQUENCES = 256, 128
# From 64 tokens a run, or a ragged step, a CPU's attention works in tiles, which round differently.
_UNTILED = 60


def f16_kv_bytes(layers: int, kv_heads: int, head_size: int) -> int:
    return layers * kv_heads * head_size * 2 * 2  # a key and a value, two bytes a number


@dataclass(frozen=True)
class Footprint:
    weight_bytes: int
    layers: int
    kv_bytes_per_token: int
    longest_call: int = CONTEXT

    @property
    def context(self) -> int:
        return min(CONTEXT, self.longest_call)

    @property
    def least_bytes(self) -> int:
        """What it takes to run wholly on a GPU."""
        return self.weight_bytes + LEAST_CELLS * self.kv_bytes_per_token + BUFFER_BYTES


@dataclass(frozen=True)
class Placement:
    """`cells` is the KV memory of all calls together, in tokens, and `context` the most for one."""

    gpu_layers: int
    cells: int
    steps: StepLimits
    sequences: int
    context: int


def on_cpu(model: Footprint, *, exact: bool) -> Placement:
    steps = StepLimits(_CPU_BATCH, _UNTILED if exact else _CPU_BATCH, _UNTILED)
    return Placement(0, CPU_CELLS, steps, _CPU_SEQUENCES, model.context)


def on_gpu(model: Footprint, free_bytes: int, coming: Footprint | None = None) -> Placement:
    """`coming` is a model that will be loaded next. If both fit, they share what is left over."""
    spare, layers = free_bytes - model.least_bytes, model.layers + 1  # llama.cpp counts the output as one
    if coming and spare >= coming.least_bytes:
        spare = (spare - coming.least_bytes) // 2
    if spare < 0:
        layers = max(layers * (free_bytes - BUFFER_BYTES) // (model.least_bytes - BUFFER_BYTES), 0)
    # Half of what is spare is left for the working memory of larger batches.
    cells = min(LEAST_CELLS + max(spare, 0) // 2 // model.kv_bytes_per_token // 1024 * 1024, _MOST_CELLS)
    batch = 2048 if spare >= 4 * GB else 1024 if spare >= 2 * GB else 512
    steps = StepLimits(batch, batch, batch)
    return Placement(layers, cells, steps, min(cells // 128, 192), model.context)
