"""The mood of a text, by counting words from a short English list. It is blind to sarcasm."""

import re
import tomllib
from pathlib import Path

_LISTS = tomllib.loads(Path(__file__).with_name("mood.toml").read_text(encoding="utf-8"))
_SIGNS = dict.fromkeys(_LISTS["positive"].split(), 1) | dict.fromkeys(_LISTS["negative"].split(), -1)
_NEGATIONS = frozenset(_LISTS["negations"].split())
_WORD = re.compile(r"\w+(?:'t\b)?|[^\w\s]")
_NEGATION_REACH = 3


def mood(text: str) -> int:
    """1, 0 or -1. A negation turns the next three words, up to any punctuation."""
    total = turned = 0
    for word in _WORD.findall(text.casefold().replace("\u2019", "'")):
        total += _SIGNS.get(word, 0) * (-1 if turned else 1)
        turned = _NEGATION_REACH if word in _NEGATIONS else max(turned - 1, 0) * word.isalnum()
    return (total > 0) - (total < 0)
