"""Words that name neither a company nor a topic of news."""

import re
from pathlib import Path

_COMMON = frozenset(Path(__file__).with_name("common_words.txt").read_text(encoding="utf-8").split())


def is_common(word: str) -> bool:
    return bool({word.casefold(), word.casefold().removesuffix("s")} & _COMMON)


def uncommon_words(text: str) -> list[str]:
    """In lower case and in order, each once."""
    words = re.findall(r"[^\W\d_]{2,}", text.casefold())
    return list(dict.fromkeys(word for word in words if not is_common(word)))
