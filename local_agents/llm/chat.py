"""What a model's own chat template puts round a prompt, and how the model opens and closes a thought."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import NoReturn, Self

from jinja2 import TemplateError, nodes
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

PROMPT, _THOUGHT, _ANSWER = "LOCALAGENTSPROMPT", "LOCALAGENTSTHOUGHT", "LOCALAGENTSANSWER"
# Today's date would change every prompt each day. This is the one that Llama 3 states when it has no clock.
TEMPLATE_DATE = datetime(2024, 7, 26)
MARKER = re.compile(r"<[^\s<>]{1,40}>|\[/?[A-Z][A-Z_ ]{2,30}\]")

_HARMONY_ANSWER = "<|channel|>final<|message|>"
# For templates that show no earlier thought: a sign of the family, its opening and its closing.
_FAMILIES = (
    ("<|channel|>", "<|channel|>analysis<|message|>", f"<|end|><|start|>assistant{_HARMONY_ANSWER}"),
    ("<|channel>thought", "<|channel>thought\n", "<channel|>"),
    ("<|START_THINKING|>", "<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"),
    ("<|think|>", "<|think|>", "<|end|><|begin|>assistant<|content|>"),
    ("<|inner_prefix|>", "<|inner_prefix|>", "<|inner_suffix|>"),
    ("[BEGIN FINAL RESPONSE]", "Here are my reasoning steps:\n", "\n[BEGIN FINAL RESPONSE]\n"),
    ("[THINK]", "[THINK]", "[/THINK]"),
    *((f"{tag}>", f"<{tag}>\n", f"\n</{tag}>\n\n") for tag in ("think", "thinking", "thought", "reasoning")),
)
_NO_FAMILY = ("", "\n\n")  # a model without a thinking mode reasons in plain words before its answer

Render = Callable[[list[dict[str, str]], bool], str]  # messages, and whether thinking is on


@dataclass(frozen=True)
class ChatFormat:
    """`answering` and `thinking` hold PROMPT, and end where an answer or a thought begins.

    `closing` leads from a thought to the answer. `added` is the end of `answering` that the template
    leaves to the model: the close of a thought that it cannot turn off, or the header of an answer.
    """

    answering: str
    thinking: str
    closing: str
    added: str = ""

    @classmethod
    def of_template(cls, template: str, bos: str = "", eos: str = "") -> Self:
        """Raises TemplateError if it cannot be used."""
        compiled = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols", _Generation]
        ).from_string(template)

        def render(messages: list[dict[str, str]], thinking: bool) -> str:
            try:
                return compiled.render(
                    messages=messages,
                    add_generation_prompt=len(messages) == 1,
                    enable_thinking=thinking,
                    bos_token=bos,
                    eos_token=eos,
                    raise_exception=_refuse,
                    strftime_now=TEMPLATE_DATE.strftime,
                    **({"thinking": True} if thinking else {}),
                )
            except (TypeError, ValueError) as error:
                raise TemplateError(str(error)) from error

        return cls.of_renderer(render, template)

    @classmethod
    def of_renderer(cls, render: Render, source: str) -> Self:
        """`source` is the template's text, in which a family leaves its signs."""
        asked = [{"role": "user", "content": PROMPT}]
        off, on = render(asked, False), render(asked, True)
        if off.count(PROMPT) != 1 or on.count(PROMPT) != 1:
            _refuse("it does not show the user's message exactly once")
        before_thought, closing = _shown_thought(render, asked)
        if before_thought.startswith(_ending(on).rstrip()) and closing.strip():
            thinking = on.removesuffix(_ending(on)) + before_thought
        else:
            known = (each[1:] for each in _FAMILIES if each[0] in source + off + on)
            opening, closing = next(known, _NO_FAMILY)
            thinking = on if on.rstrip().endswith(opening.strip()) else on + opening
        added = _to_reach_the_answer(_ending(off), _ending(thinking), closing)
        return cls(off + added, thinking, closing, added)

    @property
    def end_of_thought(self) -> str:
        """Empty for a model with no thinking mode, which ends its turn instead."""
        return found[0] if (found := MARKER.search(self.closing)) else ""

    def closing_after(self, thought: str) -> str:
        return self.closing.lstrip("\n") if thought.endswith("\n") else self.closing


def _ending(rendered: str) -> str:
    return rendered.partition(PROMPT)[2]


def _shown_thought(render: Render, asked: list[dict[str, str]]) -> tuple[str, str]:
    """What the template writes before and after the thought of a finished answer, if it shows that."""
    answered = {"role": "assistant", "content": _ANSWER, "reasoning_content": _THOUGHT, "thinking": _THOUGHT}
    try:
        before, found, after = _ending(render([*asked, answered], True)).partition(_THOUGHT)
    except TemplateError:
        return "", ""
    closing, answered_too, _ = after.partition(_ANSWER)
    return (before, closing) if found and answered_too else ("", "")


def _to_reach_the_answer(off: str, thinking: str, closing: str) -> str:
    """`off` and `thinking` are what follows the prompt, up to the model's first word."""
    markers = MARKER.findall(closing)
    if not markers:
        return ""
    if off.rstrip() == thinking.rstrip():  # the thought is open whatever was asked
        return closing
    if not thinking.startswith(off) or len(markers) == 1:
        return ""
    # Each part of the answer is a message of its own, whose header says what it is. The closing repeats
    # the header's start, with which `off` ends.
    starts = (closing[place:] for place in range(len(closing), 0, -1) if _repeats(off, closing[:place]))
    return next(starts, markers[-1])


def _repeats(off: str, closing_start: str) -> bool:
    last = [*MARKER.finditer(off)][-1:]
    return bool(last) and closing_start.endswith(off[last[0].start() :])


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)


class _Generation(Extension):
    """`{% generation %}` marks an answer's tokens for training, and changes no text."""

    tags = {"generation"}  # noqa: RUF012 - Jinja declares it so

    def parse(self, parser: Parser) -> list[nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)
