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


BEFORE_LEAD = "\n\n"  # between the JSON that a score call writes and its lead


@dataclass(frozen=True)
class Generate:
    """Asks for JSON text that fits `schema`, itself a JSON Schema as text.

    The model may first think freely, for at most `think` tokens.
    """

    prompt: str
    schema: str
    max_tokens: int = 256
    think: int = 0


@dataclass(frozen=True)
class Score:
    """Asks how likely each label is as the next word of an answer that begins with `lead`.

    Before the lead the model may think, as in `Generate`, and then write JSON that fits a `schema`.
    """

    prompt: str
    lead: str
    labels: tuple[str, ...]
    think: int = 0
    schema: str = ""
    max_tokens: int = 256


Call = Generate | Score


@dataclass(frozen=True)
class Reply:
    """A raw result: the `thought`, the `text` under the schema and the labels' `log_probabilities`.

    A server lists only its likeliest tokens, and a label that is not among them has minus infinity.

    `nominal_tokens` is the call's full length. The other counts are what was computed for it just now, so
    they leave out a shared prefix and are 0 for a cached reply.
    """

    nominal_tokens: int
    text: str = ""
    log_probabilities: tuple[float, ...] = ()
    prompt_tokens: int = 0
    generated_tokens: int = 0
    cached: bool = False
    thought: str = ""

    @property
    def log_odds(self) -> float:
        """Of the second label against the first."""
        first, second, *_ = self.log_probabilities
        return second - first


@dataclass(frozen=True)
class Failure:
    """One call failed; the others in its batch go on."""

    cause: str


def too_long(needed: int | None, context: int) -> str:
    return (
        f"the call needs {needed or 'more'} tokens and the context holds {context}; raise models.context "
        "(and a server's own), or lower debate.rounds, desk.max_characters or desk.max_cites"
    )


Results = AsyncGenerator[tuple[int, Reply | Failure], None]


@dataclass(frozen=True)
class ModelInfo:
    """Which model this is, and what it can do as its back end runs it."""

    name: str
    digest: str  # which model it is, for provenance and exam scores: of a GGUF file, its SHA-256
    fingerprint: str  # for the cache: it stands for everything besides the call that can change a reply
    context_length: Callable[[], int]  # the most tokens of a call; finding out may open the model
    can_score_any_word: bool = True  # and not only the likeliest few
    can_prefill: bool = True  # goes on from an answer's first words
    runs_on: str = "the built-in engine"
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
