"""Wraps a prompt in a model's own chat template, so that nothing in the prompt can be a control token."""

import re
from collections.abc import Mapping
from typing import NoReturn

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

_PLACEHOLDER = "LOCALAGENTSPROMPT"
_OPEN_THOUGHT = re.compile(r"(<(think|thinking|thought|reasoning)>|\[THINK\])\s*$")


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)


class ChatFormat:
    """The control tokens and text that a template puts round one user message."""

    def __init__(self, template: str, control_tokens: Mapping[str, int], bos: str, eos: str) -> None:
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        # No clock is offered to the template: today's date would reach the prompt and break the cache.
        rendered = environment.from_string(template).render(
            messages=[{"role": "user", "content": _PLACEHOLDER}],
            add_generation_prompt=True,
            enable_thinking=False,
            bos_token=bos,
            eos_token=eos,
            raise_exception=_refuse,
        )
        if rendered.count(_PLACEHOLDER) != 1:
            _refuse("it does not show the user's message exactly once")
        if _OPEN_THOUGHT.search(rendered):
            _refuse("it always starts the answer in thinking mode, where labels cannot be scored")
        longest_first = sorted(control_tokens, key=len, reverse=True)
        control = "|".join(map(re.escape, longest_first)) or "(?!)"
        self._pieces: list[str | int] = [
            control_tokens.get(piece, piece) for piece in re.split(f"({control})", rendered)
        ]

    def pieces(self, prompt: str, lead: str = "") -> list[str | int]:
        """Plain text and control token ids, up to and including the answer's first words."""
        *earlier, last = (
            piece.replace(_PLACEHOLDER, prompt) if isinstance(piece, str) else piece for piece in self._pieces
        )
        return [piece for piece in (*earlier, f"{last}{lead}") if piece != ""]
