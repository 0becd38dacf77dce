"""What every kind of server is asked, and what it gives back."""

from dataclasses import dataclass, field
from typing import Protocol

from local_agents.llm.backends.server.connection import Connection, Json
from local_agents.llm.chat import MARKER

PROCESS = "process"  # in a description: what changes with each start of the server, where it shows that
USUAL_TOP = 20  # tokens whose probabilities OpenAI's protocol lists


@dataclass(frozen=True)
class Request:
    """One stretch of an answer: a thought, JSON under `schema`, or the `top` likeliest tokens after `begun`.

    `thought` is None where the model did not think before it.
    """

    prompt: str
    max_tokens: int
    thinking: bool = False
    thought: str | None = None
    begun: str = ""
    schema: str = ""
    top: int = 0
    stop: tuple[str, ...] = ()
    afresh: bool = False  # with nothing kept from earlier prompts, which changes the rounding


@dataclass(frozen=True)
class Completion:
    """`likeliest` has the log-probabilities at each token that was written."""

    text: str
    prompt_tokens: int
    written_tokens: int
    reused_tokens: int = 0
    cut_off: bool = False
    likeliest: list[dict[str, float]] = field(default_factory=list)


class Dialect(Protocol):
    kind: str
    context: int
    can_prefill: bool
    takes_raw_prompts: bool
    most_top: int
    knows_weights: bool  # whether its description changes whenever the weights do

    async def describe(self, connection: Connection) -> Json:
        """What the server says of the model that can change a reply. Cheap enough to ask often."""

    async def complete(self, connection: Connection, request: Request) -> Completion:
        """Raises ModelError rather than answer from a prompt that was cut short."""


def as_text(text: str) -> str:
    """A server reads a marker such as <|im_end|> as a control token anywhere, unless it is broken."""
    return MARKER.sub(lambda found: f"{found[0][0]} {found[0][1:]}", text)


def likeliest(positions: list[Json] | None) -> list[dict[str, float]]:
    """From `logprobs` as OpenAI and Ollama lay them out. Of tokens that read alike, the likelier counts."""
    return [_by_token(position.get("top_logprobs") or []) for position in positions or []]


def _by_token(listed: list[Json]) -> dict[str, float]:
    scored = (each for each in listed if each["logprob"] is not None)
    return {
        each["token"]: float(each["logprob"]) for each in sorted(scored, key=lambda each: each["logprob"])
    }
