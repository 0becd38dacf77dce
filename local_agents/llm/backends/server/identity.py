"""Tells one model from another under the same name, where a server gives no hash of its weights.

The model is asked a few fixed questions. Their scores vary a little with the server's load, so they cannot
be hashed: those of each model seen so far are kept in a file, and a model that gives nearly the same is it.
"""

import hashlib
import json
from pathlib import Path
from statistics import fmean

from local_agents.llm.backends.server.connection import Connection, Json
from local_agents.llm.backends.server.dialect import Dialect, Request
from local_agents.storage import locked, write_whole

Signature = list[dict[str, float]]

# Open questions, so that several tokens are likely and the weights show in their shares.
_QUESTIONS = (
    "Name one animal.",
    "Sales rose and margins fell. In one word, is that positive or negative?",
    "Think of a colour, a city or a tool, and say only that.",
    "Start a story about a lighthouse.",
)
_TOKENS = 5
_SAME = 0.05  # the mean gap in log-probability


async def signature_of(connection: Connection, dialect: Dialect) -> Signature:
    """One question at a time, since a batch changes the rounding."""
    asked = (Request(question, 1, top=_TOKENS, afresh=True) for question in _QUESTIONS)
    return [next(iter((await dialect.complete(connection, each)).likeliest), {}) for each in asked]


def is_alike(one: Signature, other: Signature) -> bool:
    """A token that only one lists is taken to lie just below the other's list."""
    gaps = [
        abs(
            first.get(token, min(first.values(), default=-99))
            - second.get(token, min(second.values(), default=-99))
        )
        for first, second in zip(one, other, strict=True)
        for token in first | second
    ]
    return fmean(gaps or [0]) <= _SAME


def digest_of(description: Json, signature: Signature, seen_path: Path) -> str:
    if not signature:
        return _hash(description)
    with locked(seen_path.with_name(f".{seen_path.name}.lock"), "opening a server's model"):
        try:
            seen = json.loads(seen_path.read_bytes())
        except (FileNotFoundError, ValueError):  # then calls are computed again, which is safe
            seen = {}
        alike = seen.setdefault(_hash(description), [])
        if not (first := next((each for each in alike if is_alike(each, signature)), None)):
            alike.append(first := signature)
            write_whole(seen_path, json.dumps(seen))
    return _hash([description, first])


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
