"""How much of a model goes on the GPU, and how much KV memory and batch it gets. Arithmetic alone."""

import math
from dataclasses import dataclass

from local_agents.llm.backends.llama_cpp.steps import StepLimits
from local_agents.llm.model_files.hardware import GB

CONTEXT = 8192
LEAST_CELLS, _MOST_CELLS, CPU_CELLS = 8192, 65_536, 16_384
_MOST_METAL_CELLS = 16_384  # its scratch memory grows with them
BUFFER_BYTES = 3 * GB // 4  # an allowance for one context's working memory and its half of the GPU runtime's
_CPU_BATCH, _CPU_SEQUENCES = 256, 128
# From 64 tokens a run, or a ragged step, a CPU's attention works in tiles, which round differently.
_UNTILED = 60
_SLOTS = 256  # llama.cpp's limit
_FEWEST_STATES, _MOST_STATES = 16, 32  # a recurrent model keeps a whole state for each slot, used or not
_Q8_0_SHARE = 34 / 64  # of the bytes of 32 numbers in f16
_EXPERTS_TO_SPARE = 1 / 4  # the share that may leave the GPU so that another model can stay on it


@dataclass(frozen=True)
class Footprint:
    """`state_bytes` is one sequence's recurrent state, and `context` the most tokens of one call."""

    weight_bytes: int
    layers: int
    kv_bytes_per_token: int
    context: int = CONTEXT
    state_bytes: int = 0
    expert_bytes: int = 0
    kv_can_quantise: bool = True

    def least_bytes(self, quantised: bool = True) -> int:
        """What it takes to run wholly on a GPU."""
        memory = (
            max(LEAST_CELLS, self.context) * self.cell_bytes(quantised) + _FEWEST_STATES * self.state_bytes
        )
        return self.weight_bytes + memory + BUFFER_BYTES

    def cell_bytes(self, quantised: bool) -> int:
        return math.ceil(self.kv_bytes_per_token * (_Q8_0_SHARE if quantised and self.kv_can_quantise else 1))

    @property
    def resident_bytes(self) -> int:
        """The least in which it is better kept beside another model than swapped with it."""
        return self.least_bytes() - int(self.expert_bytes * _EXPERTS_TO_SPARE)


@dataclass(frozen=True)
class Placement:
    """`cells` is the KV memory of all calls together, in tokens, and `context` the most for one.

    The first `host_expert_layers` layers keep their experts in the machine's own memory.
    """

    gpu_layers: int
    cells: int
    steps: StepLimits
    sequences: int
    context: int
    slots: int = _SLOTS
    quantised_kv: bool = False
    host_expert_layers: int = 0


def on_cpu(model: Footprint, *, exact: bool) -> Placement:
    steps = StepLimits(_CPU_BATCH, _UNTILED if exact else _CPU_BATCH, _UNTILED)
    slots = _MOST_STATES if model.state_bytes else _SLOTS
    cells = max(CPU_CELLS, model.context)
    return Placement(0, cells, steps, min(_CPU_SEQUENCES, slots // 2), model.context, slots)


def on_gpu(
    model: Footprint, free_bytes: int, coming: Footprint | None = None, metal: bool = False
) -> Placement:
    """`coming` is a model that will be loaded next, for which room is left if both fit.

    As memory gets short, the KV memory shrinks, then is quantised; then experts leave, and last whole layers.
    """
    room = _share(model, coming, free_bytes) if coming else free_bytes
    quantised = model.kv_can_quantise and room < model.least_bytes(quantised=False)
    spare, layers = (
        room - model.least_bytes(quantised),
        model.layers + 1,
    )  # llama.cpp counts the output as one
    moved = min(max(-spare, 0), model.expert_bytes)
    if -spare > model.expert_bytes:
        layers = max(layers * (room - BUFFER_BYTES) // (room - spare - moved - BUFFER_BYTES), 0)
    # Half of what is spare is left for the working memory of larger batches.
    extra, slots = max(spare, 0) // 2, _SLOTS
    if model.state_bytes:
        slots = min(_FEWEST_STATES + extra // model.state_bytes, _MOST_STATES)
        extra -= (slots - _FEWEST_STATES) * model.state_bytes
    least = max(LEAST_CELLS, model.context)
    cells = least + extra // max(model.cell_bytes(quantised), 1) // 1024 * 1024
    cells = max(min(cells, _MOST_METAL_CELLS if metal else _MOST_CELLS), least)
    batch = 2048 if spare >= 4 * GB else 1024 if spare >= 2 * GB else 512
    return Placement(
        gpu_layers=layers,
        cells=cells,
        steps=StepLimits(batch, batch, batch),
        sequences=min(cells // 128, slots // 2 if model.state_bytes else 192),
        context=model.context,
        slots=slots,
        quantised_kv=quantised,
        host_expert_layers=math.ceil(model.layers * moved / model.expert_bytes) if moved else 0,
    )


def fit_together(first: Footprint, second: Footprint, free_bytes: int) -> bool:
    return first.resident_bytes + second.resident_bytes <= free_bytes


def _share(model: Footprint, other: Footprint, free_bytes: int) -> int:
    if not fit_together(model, other, free_bytes):
        return free_bytes
    for quantised in (False, True):
        if (spare := free_bytes - model.least_bytes(quantised) - other.least_bytes(quantised)) >= 0:
            return model.least_bytes(quantised) + spare // 2
    return min(model.least_bytes(), max(free_bytes - other.least_bytes(), model.resident_bytes))
