"""What a role says: the facts that it cites, and one bounded sentence that decides nothing."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, create_model

from local_agents.config import compact

# A full stop ends the sentence unless a digit follows. Control characters could drive a terminal.
_CHARACTER = r'([^"\\.\x00-\x1f\x7f-\x9f]|\.[0-9])'
_REGEX_SYNTAX = re.compile(r"[.^$*+?()\[\]{}|]")
_FIGURE = re.compile(r"(?<![A-Z\d])\d+(?:,\d{3})*(?:\.\d+)?")  # a fact's id, such as T2, is no figure


@compact
class Statement:
    """`unsupported` lists the figures in `text` that are in none of the facts shown."""

    cites: tuple[str, ...] = ()
    text: str
    unsupported: tuple[str, ...] = ()

    def checked(self, opening: str, max_characters: int, facts: Iterable[str]) -> "Statement":
        """Also drops repeated cites, and puts an ellipsis for the half word where the bound cut in."""
        text = self.text.strip()
        if len(self.text.removesuffix(".")) > len(opening) + max_characters:
            text = self.text.rpartition(" ")[0].rstrip(" ,") + "..."
        known = {_value(figure) for source in (opening, *facts) for figure in _FIGURE.findall(source)}
        unsupported = (figure for figure in _FIGURE.findall(text) if _value(figure) not in known)
        return Statement(
            cites=tuple(dict.fromkeys(self.cites)), text=text, unsupported=tuple(dict.fromkeys(unsupported))
        )

    @property
    def is_cut(self) -> bool:
        return self.text.endswith("...")

    @property
    def flagged(self) -> str:
        """The sentence as a person should see it."""
        if not self.unsupported:
            return self.text
        return f"{self.text} [unsupported, not in its evidence: {', '.join(self.unsupported)}]"


@cache
def statement_schema(
    opening: str, citable: tuple[str, ...], max_cites: int, max_characters: int
) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    if citable:
        fact_id: Any = Literal[citable]
        fields["cites"] = Annotated[list[fact_id], Field(min_length=1, max_length=max_cites)]
    start = _REGEX_SYNTAX.sub(r"\\\g<0>", opening)
    fields["text"] = Annotated[str, Field(pattern=rf"^{start} {_CHARACTER}{{3,{max_characters}}}\.?$")]
    return create_model("Statement", **fields)


def _value(figure: str) -> float:
    return float(figure.replace(",", ""))
