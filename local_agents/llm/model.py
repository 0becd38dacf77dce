"""The two kinds of model call, their results, and the protocol that answers them."""

from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from local_agents.errors import LocalAgentsError


class ModelError(LocalAgentsError):
    """A model gave no usable answer."""


class Tier(StrEnum):
    QUICK = "quick"
    DEEP = "deep"


@dataclass(frozen=True)
class Generate:
    """Asks for JSON text that fits `schema`, itself a JSON Schema as text."""

    prompt: str
    schema: str
    max_tokens: int = 256


@dataclass(frozen=True)
class Score:
    """Asks how likely each label is as the next word of an answer that begins with `lead`."""

    prompt: str
    lead: str
    labels: tuple[str, ...]


Call = Generate | Score


@dataclass(frozen=True)
class Reply:
    """A raw result: `text` for a generate call, `log_probabilities` for a score call.

    `nominal_tokens` is the call's full length. The other counts are what was computed for it just now, so
    they leave out a shared prefix and are 0 for a cached reply.
    """

    nominal_tokens: int
    text: str = ""
    log_probabilities: tuple[float, ...] = ()
    prompt_tokens: int = 0
    generated_tokens: int = 0
    cached: bool = False


@dataclass(frozen=True)
class Failure:
    """One call failed; the others in its batch go on."""

    cause: str


Results = AsyncGenerator[tuple[int, Reply | Failure], None]


@dataclass(frozen=True)
class ModelInfo:
    """Which model this is, and what it can do as its back end runs it."""

    name: str
    digest: str  # which model it is, for provenance and exam scores: of a GGUF file, its SHA-256
    fingerprint: str  # for the cache: it stands for everything besides the call that can change a reply
    context_length: Callable[[], int]  # the most tokens of a call; finding out may open the model
    can_score: bool  # gives the probabilities of chosen words
    can_prefill: bool  # goes on from an answer's first words
    can_think: bool  # reasons before it answers
    # A caller holds this from one batch to the next, so that models which share a device take long turns.
    turn: Callable[[], AbstractAsyncContextManager[None]] = nullcontext


class Model(Protocol):
    """Answers calls. A reply depends on the call and the fingerprint alone."""

    info: ModelInfo

    def run(self, calls: Sequence[Call]) -> Results:
        """Yields each call's position and result as it finishes; raises ModelError if none can go on.

        A call that is too long is a Failure that says "the context holds" so many tokens.
        """


@dataclass
class Usage:
    calls: int = 0
    nominal_tokens: int = 0
    computed_calls: int = 0
    prompt_tokens: int = 0
    generated_tokens: int = 0
    model_seconds: float = 0.0

    @property
    def computed_tokens(self) -> int:
        return self.prompt_tokens + self.generated_tokens

    def count(self, result: Reply | Failure, seconds: float) -> None:
        self.calls += 1
        if isinstance(result, Reply):
            self.nominal_tokens += result.nominal_tokens
            self.prompt_tokens += result.prompt_tokens
            self.generated_tokens += result.generated_tokens
        if isinstance(result, Failure) or not result.cached:
            self.computed_calls += 1
            self.model_seconds += seconds
