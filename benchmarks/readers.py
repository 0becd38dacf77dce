"""Scripted models for the benchmarks that test the machinery and not a language model."""

import json
import math
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from unittest.mock import patch

from local_agents.app.workspace import Workspace
from local_agents.llm.model import Call, Reply, Score
from local_agents.llm.model_files.library import ModelLibrary
from tests.scripted import fitting_json

_GOOD = re.compile(
    r"\b(rose|ris\w+|above|positive|pass|higher|beats|record|gain\w*|grew|grow\w*|lifts|upgraded|promising|"
    r"improv\w+|solid|wins|winning|expan\w+|healthy|good|better|raises|outstanding|doubles|best|top|excellent|"
    r"surging|soar\w*|booming|successful|strong\w*|bullish|buy\w*|bought|cheap)\b",
    re.IGNORECASE,
)
_BAD = re.compile(
    r"\b(fell|fall\w*|below|negative|flag|lower|misses|loss\w*|los\w+|cuts|weak\w*|slashes|warn\w+|suspends|"
    r"worst|downgrade\w*|shuts|collapse\w*|crisis|plunge\w*|failure|flee|troubles|trims|delays|shrink|"
    r"disappointing|slower|hurts|problems|decline\w*|soft|bearish|sell\w*|sold|expensive)\b",
    re.IGNORECASE,
)


class Reader:
    """Counts good and bad words, with a wobble of its own. Calibration makes probabilities of the count."""

    def __init__(self, name: str) -> None:
        self.name = self.fingerprint = name

    def run(self, calls: Sequence[Call]) -> Iterator[tuple[int, Reply]]:
        for index, call in enumerate(calls):
            tokens = len(call.prompt.split())
            if isinstance(call, Score):
                odds = len(_GOOD.findall(call.prompt)) - len(_BAD.findall(call.prompt))
                odds += zlib.crc32((self.name + call.prompt).encode()) / 2**32
                second = -math.log1p(math.exp(-odds))
                yield index, Reply(tokens, log_probabilities=(second - odds, second))
            else:
                yield index, Reply(tokens, text=fitting_json(json.loads(call.schema)))


@contextmanager
def scripted_workspace(model: Callable[[str], object] = Reader) -> Iterator[Workspace]:
    """An empty workspace whose models are scripted, and so need no weights."""
    with (
        TemporaryDirectory() as folder,
        patch.object(ModelLibrary, "resolve", lambda _, name: SimpleNamespace(name=name, sha256=name)),
        patch("local_agents.llm.pool.Engine", lambda weights, *_: model(weights.name)),
    ):
        yield Workspace(Path(folder), Path(folder))
