"""Questions that are answered by how likely a model finds each label, and the ways to put one."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from local_agents.llm.model import ModelInfo, Score

_EXAMPLES = 4


class Wording(Enum):
    """In the order in which they are tried. Each has a calibration of its own."""

    PLAIN = auto()
    BOLD = auto()  # for a model that writes ** where the label is expected
    NAMED = auto()  # puts both labels among the few tokens that a server lists
    ONE_WORD = auto()  # needs no lead, for a server that cannot go on from one


def wordings_for(model: ModelInfo) -> list[Wording]:
    return list(Wording) if model.can_prefill else [Wording.ONE_WORD]


@dataclass(frozen=True)
class Question:
    """A choice between two labels. Each anchor is a whole prompt and the second label's due probability.

    `neutral` is a third label, for a text that takes no side. `asks` puts the question for a prompt that
    leaves it to the lead. Where the model writes before it is scored, `schemas` has one for each anchor.
    """

    name: str
    lead: str
    labels: tuple[str, str]
    anchors: tuple[tuple[str, float], ...]
    neutral: str = ""
    asks: str = ""
    schemas: tuple[str, ...] = ()

    def call(self, prompt: str, wording: Wording, think: int = 0, schema: str = "") -> Score:
        labels = (*self.labels, self.neutral) if self.neutral else self.labels
        if wording in (Wording.NAMED, Wording.ONE_WORD):
            request = "Then answer" if schema else "Answer"
            prompt += "\n\n" + f"{self.asks} {request} with one word: {' or '.join(labels)}.".lstrip()
        lead = {Wording.BOLD: f"{self.lead} **", Wording.ONE_WORD: ""}.get(wording, self.lead)
        return Score(prompt, lead, labels, think, schema)


@dataclass(frozen=True)
class Choice:
    """A choice among many labels, read from how likely each of `words` is after `lead`.

    `lead` holds "{text}". Each anchor is a text and its due label. `stored` may hold the anchors' scores
    for some models, by `Client.key_of`, which spares them hundreds of calls in each new workspace.
    """

    name: str
    prompt: str
    lead: str
    words: tuple[str, ...]
    anchors: tuple[tuple[str, str], ...]
    stored: Path | None = None

    def call(self, text: str) -> Score:
        return Score(self.prompt, self.lead.replace("{text}", text), self.words)

    def as_menu(self, text: str, labels: Sequence[str]) -> str:
        """For a model that cannot score `words`: a prompt to name one of `labels`, with examples of each."""
        examples = (
            f'"{example}" is {label}'
            for label in labels
            for example in [anchor for anchor, due in self.anchors if due == label][:_EXAMPLES]
        )
        return "\n".join([self.prompt, "", *examples, "", f'Which is "{text}"? Answer in JSON.'])
