"""Everyday words, which name no company, and vague ones, which name no topic of news either."""

import re
from pathlib import Path


def _listed(name: str) -> frozenset[str]:
    return frozenset(Path(__file__).with_name(name).read_text(encoding="utf-8").split())


_VAGUE = _listed("vague_words.txt")
_COMMON = _VAGUE | _listed("common_words.txt")


def is_vague(word: str) -> bool:
    return _is_among(word, _VAGUE)


def is_common(word: str) -> bool:
    return _is_among(word, _COMMON)


def uncommon_words(text: str) -> list[str]:
    """In lower case and in order, each once."""
    words = re.findall(r"[^\W\d_]{2,}", text.casefold())
    return list(dict.fromkeys(word for word in words if not is_common(word)))


def _is_among(word: str, words: frozenset[str]) -> bool:
    return word.casefold() in words or word.casefold().removesuffix("s") in words
