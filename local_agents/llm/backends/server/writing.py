"""JSON under a schema, from a server that takes a begun answer as it stands.

Made to write a sentence's fixed opening under its grammar, a server spells it in odd tokens, and a small
model then goes on in nonsense or in French. So, as in the engine, the opening is given and not sampled.
"""

import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace

from local_agents.llm.backends.server.dialect import Completion, Request
from local_agents.llm.schemas import misfit, with_answers_listed

_OPENING = re.compile(r"\^((?:[^\\.^$*+?()\[\]{}|]|\\\W)+)[(\[]")  # the literal start of a pattern
_SENTENCE_TOKENS = 48

Complete = Callable[[Request], Awaitable[Completion]]


async def write_from_opening(complete: Complete, request: Request) -> str | None:
    """For an object of choices that ends in a sentence with an opening. None leaves it to the grammar."""
    fields = with_answers_listed(json.loads(request.schema)).get("properties") or {"": {}}
    *choices, last = fields
    opening = _OPENING.match(pattern := fields[last].get("pattern", ""))
    if not opening or not all("enum" in fields[name] for name in choices):
        return None
    answer, start = {}, re.sub(r"\\(\W)", r"\1", opening[1]).rstrip()
    if choices:
        schema = json.dumps({"properties": {name: fields[name] for name in choices}, "required": choices})
        if misfit(chosen := (await complete(replace(request, schema=schema))).text, schema):
            return None
        answer = json.loads(chosen)
    begun = _compact(answer | {last: start}).removesuffix('"}')
    most = min(request.max_tokens, _SENTENCE_TOKENS)
    rest = await complete(replace(request, schema="", begun=begun, max_tokens=most, stop=('"', "\n")))
    # The grammar would have ended the sentence where it stops fitting.
    sentences = (start + rest.text[:end] for end in range(len(rest.text), 0, -1))
    sentence = next((each for each in sentences if re.search(pattern, each)), None)
    if sentence is None or (rest.cut_off and sentence == start + rest.text):
        return None
    return _compact(answer | {last: sentence})


def _compact(answer: object) -> str:
    return json.dumps(answer, separators=(",", ":"), ensure_ascii=False)
