"""Sentences for a span's field. The UI reads a string as Markdown, so others' words are made inert."""

import re
from collections.abc import Iterable

from local_agents.wording import printable

_SHOWN_CHARACTERS = 400  # the UI folds the rest of a field behind "See more"
_SYNTAX = re.compile(r"[\\`*_\[\]<>#~|&$]")
# An address becomes a link even when it is escaped, so an invisible word joiner breaks it. Code quotes would
# not do: the fold can cut off the closing one.
_INSIDE_AN_ADDRESS = re.compile(r"(?=://|@)|(?<=www)(?=\.)", re.IGNORECASE)
_WORD_JOINER = "\u2060"


class Sentences:
    """Each is shown on a line of its own, as it is written."""

    def __init__(self, sentences: Iterable[str]) -> None:
        self.markdown = "  \n".join(map(_inert, sentences))


def unfolded(title: str, sentences: Iterable[str]) -> dict[str, Sentences]:
    """As many fields as it takes for the UI to show every sentence without a click."""
    parts: list[list[str]] = []
    for each in sentences:
        if parts and len(Sentences([*parts[-1], each]).markdown) <= _SHOWN_CHARACTERS:
            parts[-1].append(each)
        else:
            parts.append([each])
    return {
        title + f" (part {number})" * (number > 1): Sentences(part)
        for number, part in enumerate(parts, start=1)
    }


def _inert(text: str) -> str:
    return _INSIDE_AN_ADDRESS.sub(_WORD_JOINER, _SYNTAX.sub(r"\\\g<0>", printable(text)))
