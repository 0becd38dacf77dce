"""Scripted models for the benchmarks that test the machinery and not a language model."""

import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from local_agents.app.workspace import Workspace
from local_agents.llm.model import Call, Reply, Score
from tests.scripted import WordCounter, evidence_of, fitting_json, scores_of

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


class Reader(WordCounter):
    """Knows more words. Calibration makes probabilities of its count."""

    def answer(self, call: Call) -> Reply:
        self.batches.clear()  # their memory is not the desk's
        tokens = len(call.prompt.split())
        if not isinstance(call, Score):
            return Reply(tokens, text=fitting_json(json.loads(call.schema)))
        odds = len(_GOOD.findall(evidence := evidence_of(call))) - len(_BAD.findall(evidence))
        odds += zlib.crc32((self.name + call.prompt).encode()) / 2**32
        return Reply(tokens, log_probabilities=scores_of(call, odds))


def open_reader(name: str, *_: object) -> Reader:
    return Reader(name)


@contextmanager
def scripted_workspace() -> Iterator[Workspace]:
    """An empty workspace whose models are scripted, and so need no files."""
    with TemporaryDirectory() as folder:
        yield Workspace(Path(folder), Path(folder), opener=open_reader)
