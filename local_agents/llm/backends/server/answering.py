"""One call, as the requests that it takes: the thought, the JSON, then the labels' probabilities."""

import math
import re
from dataclasses import replace

import numpy as np

from local_agents.llm.backends.server.connection import Connection, RefusedError
from local_agents.llm.backends.server.dialect import USUAL_TOP, Completion, Dialect, Request
from local_agents.llm.backends.server.writing import write_from_opening
from local_agents.llm.model import BEFORE_LEAD, Call, ModelError, Reply, Score, too_long
from local_agents.llm.schemas import misfit

_TOO_LONG = re.compile(r"context (size|length|window)|too (long|many tokens)|max_model_len", re.IGNORECASE)
_FORMATTING_TOKENS = 3  # that may stand before a label with which an answer begins
_SHORTEST_START = 4  # letters; a shorter token may be the start of any word
_LEAST_LOG_PROBABILITY = -1000  # servers write a probability of 0 as -9999 or less


async def answer(connection: Connection, dialect: Dialect, call: Call) -> Reply:
    """Raises ModelError. The server's prompt cache spares it reading again what the requests share."""
    done: list[Completion] = []

    async def complete(request: Request) -> Completion:
        try:
            done.append(await dialect.complete(connection, request))
        except RefusedError as error:
            raise (
                ModelError(too_long(None, dialect.context)) if _TOO_LONG.search(error.said) else error
            ) from None
        return done[-1]

    thought, text, scores = None, "", tuple[float, ...]()
    if call.think:
        thought = (await complete(Request(call.prompt, call.think, thinking=True))).text
    if call.schema:
        request = Request(call.prompt, call.max_tokens, thought=thought, schema=call.schema)
        guided = await write_from_opening(complete, request) if dialect.takes_raw_prompts else None
        if problem := misfit(text := guided or (await complete(request)).text.strip(), call.schema):
            raise ModelError(
                f"the answer was not finished after {call.max_tokens} tokens"
                if done[-1].cut_off
                else f"the server's answer does not fit the schema: {problem}"
            )
    if isinstance(call, Score):
        begun = f"{text}{BEFORE_LEAD}{call.lead}" if text else call.lead
        request = Request(
            call.prompt, 1 if call.lead else 1 + _FORMATTING_TOKENS, thought=thought, begun=begun
        )
        if begun and not dialect.can_prefill:
            if call.lead:
                raise ModelError("the server does not go on from an answer's first words")
            request = replace(request, thought=f"{thought or ''}\n{text}".strip(), begun="")
        for top in dict.fromkeys((min(USUAL_TOP, dialect.most_top), dialect.most_top)):
            scores = _scores(await complete(replace(request, top=top)), call)
            if -math.inf not in scores:
                break
    return Reply(
        nominal_tokens=done[-1].prompt_tokens + (0 if scores else done[-1].written_tokens),
        text=text,
        log_probabilities=scores,
        thought=(thought or "").strip(),
        prompt_tokens=sum(each.prompt_tokens - each.reused_tokens for each in done),
        generated_tokens=sum(each.written_tokens for each in done if not each.likeliest),
    )


def _scores(completion: Completion, call: Score) -> tuple[float, ...]:
    if not completion.written_tokens and not completion.likeliest:  # it ended its answer, and lists nothing
        return (-math.inf,) * len(call.labels)
    if not (positions := [each for each in completion.likeliest if each]):
        raise ModelError("the server gave no log-probabilities")
    if any(math.isnan(score) or score > 0.01 for each in positions for score in each.values()):
        raise ModelError("the server's log-probabilities are not those of probabilities")
    words = (each for each in positions if re.search(r"\w", max(each, key=each.__getitem__)))
    listed = next(words, positions[0])
    return tuple(_score_of(label, listed, call) for label in call.labels)


def _score_of(label: str, listed: dict[str, float], call: Score) -> float:
    """In lower case or capitalised, as the engine reads it: the whole word, or else its longest start."""
    found = []
    for space in [" "] if call.lead[-1:].isalnum() else ["", " "]:
        for word in dict.fromkeys((label, label.capitalize())):
            starts = (word[:end] for end in range(len(word), min(_SHORTEST_START, len(word)) - 1, -1))
            own = (
                each for each in starts if sum(x.lower().startswith(each.lower()) for x in call.labels) == 1
            )
            found += [listed[space + each] for each in own if space + each in listed][:1]
    return float(
        np.logaddexp.reduce([each for each in found if each > _LEAST_LOG_PROBABILITY] or [-math.inf])
    )
