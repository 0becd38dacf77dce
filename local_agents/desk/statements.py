"""What a role says: the facts that it cites, what it claims of them, and one bounded sentence."""

import re
from collections.abc import Iterable
from dataclasses import replace
from enum import StrEnum
from functools import lru_cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, create_model

from local_agents.config import compact, omitted_if

# A full stop ends the sentence unless a digit follows. Control characters could drive a terminal.
_CHARACTER = r'([^"\\.\x00-\x1f\x7f-\x9f]|\.[0-9])'
_REGEX_SYNTAX = re.compile(r"[.^$*+?()\[\]{}|]")
_FIGURE = re.compile(r"(?<![A-Z\d])\d+(?:,\d{3})*(?:\.\d+)?")  # a fact's id, such as T2, is no figure


class ClaimKind(StrEnum):
    SUPPORTS = "supports my side"
    OVERTURNS = "overturns"
    OUTWEIGHS = "outweighs"
    ELSEWHERE = "is about someone else"


@compact
class Claim:
    """A debater's claim for the fact with the id `fact`. Two kinds set it against a `target`."""

    fact: str
    kind: ClaimKind
    target: str = ""

    def __str__(self) -> str:
        return f"{self.fact} {self.kind} {self.target}".rstrip()


@compact
class Statement:
    """`unsupported` lists the figures in `text` that are in none of the facts shown.

    A model that writes no prose gives only its `claims`, and the text is then `worded_by_code`.
    """

    cites: tuple[str, ...] = ()
    text: str
    unsupported: tuple[str, ...] = ()
    claims: tuple[Claim, ...] = omitted_if(())
    worded_by_code: bool = omitted_if(False)

    def checked(self, opening: str, max_characters: int, facts: Iterable[str]) -> "Statement":
        """Also drops repeated cites, and puts an ellipsis for the half word where the bound cut in."""
        text = self.text.strip()
        if len(self.text.removesuffix(".")) > len(opening) + max_characters:
            text = self.text.rpartition(" ")[0].rstrip(" ,") + "..."
        known = {_value(figure) for source in (opening, *facts) for figure in _FIGURE.findall(source)}
        unsupported = (figure for figure in _FIGURE.findall(text) if _value(figure) not in known)
        cites = tuple(dict.fromkeys(self.cites))
        return replace(self, cites=cites, text=text, unsupported=tuple(dict.fromkeys(unsupported)))

    @property
    def is_cut(self) -> bool:
        return self.text.endswith("...")

    @property
    def flagged(self) -> str:
        """The sentence as a person should see it."""
        if not self.unsupported:
            return self.text
        return f"{self.text} [unsupported, not in its evidence: {', '.join(self.unsupported)}]"


@lru_cache(maxsize=4096)
def statement_schema(
    opening: str | None, citable: tuple[str, ...], max_cites: int, max_characters: int, field: str = "cites"
) -> type[BaseModel]:
    """`field` lists some of `citable`. With no `opening` there is no sentence."""
    fields: dict[str, Any] = {}
    if citable:
        choice: Any = Literal[citable]
        fields[field] = Annotated[list[choice], Field(min_length=1, max_length=max_cites)]
    if opening:
        start = _REGEX_SYNTAX.sub(r"\\\g<0>", opening)
        fields["text"] = Annotated[str, Field(pattern=rf"^{start} {_CHARACTER}{{3,{max_characters}}}\.?$")]
    return create_model("Statement", **fields)


def _value(figure: str) -> float:
    return float(figure.replace(",", ""))
