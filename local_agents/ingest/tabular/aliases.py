"""The names by which files call their columns."""

import re
import tomllib
import unicodedata
from collections.abc import Mapping
from functools import cache, lru_cache
from itertools import product
from pathlib import Path

Aliases = Mapping[str, tuple[str, ...]]
"""For each field, the `plain` column names that mean it, best first."""

_DECORATION = re.compile(r"^\d[a-z]?\. |\((?!utc|gmt).*?\)|[\W_]")
_NOT_TIMES = ("update", "edit")  # Alone, these head a text.
_BEFORE = ("", "last", "date", "time")
_AFTER = ("", "at", "on", "time", "date", "datetime", "timestamp", "utc", "at utc", "time utc")


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """`Adj. Close`, `adj_close` and `5. Adj Close (USD)` are one name. A note of UTC is kept."""
    return _DECORATION.sub("", unicodedata.normalize("NFKD", name[:200].strip().casefold()))


@cache
def aliases_of(kind: str) -> Aliases:
    """A section of aliases.toml, with the names that every kind shares after its own."""
    sections = tomllib.loads(Path(__file__).with_name("aliases.toml").read_text(encoding="utf-8"))
    own, shared = sections.get(kind, {}), sections["shared"]
    if "updated" in own:
        own["updated"] = ["".join(words) for words in product(_BEFORE, own["updated"], _AFTER)]
        own["updated"] = [name for name in own["updated"] if name not in _NOT_TIMES]
    return {
        field: tuple(dict.fromkeys(map(plain, own.get(field, []) + shared.get(field, []))))
        for field in own | shared
    }
