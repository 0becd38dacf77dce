"""Stores decisions whole, with every prompt and figure, and reads them back."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, repeat
from pathlib import Path
from typing import Self

from pydantic import JsonValue
from pydantic_core import to_json

from local_agents.config import Frozen
from local_agents.desk.decision import Decision, ScoredAnswer
from local_agents.desk.settings import DeskSettings
from local_agents.errors import BadInputError
from local_agents.market.calendar.intervals import DAILY, Interval
from local_agents.risk.sizing import SizedOrder
from local_agents.storage import Format, drafting, versioned_json


class Record(Frozen):
    """`weights` holds each model's SHA-256. `sizing` is what the portfolio's limits made of the orders."""

    format_version: int = Format.DECISION_RECORD
    settings: dict[str, JsonValue]
    weights: dict[str, str]
    interval: Interval = DAILY
    decisions: tuple[Decision, ...]
    sizing: tuple[SizedOrder, ...] = ()

    @classmethod
    def of(
        cls,
        settings: DeskSettings,
        digests: dict[str, str],
        interval: Interval,
        decisions: Sequence[Decision],
        sizing: Sequence[SizedOrder] = (),
    ) -> Self:
        values = settings.model_dump(mode="json")
        return cls(
            settings=values,
            weights=digests,
            interval=interval,
            decisions=tuple(decisions),
            sizing=tuple(sizing),
        )


def store_record(folder: Path, name: str, record: Record) -> Path:
    """The file's name ends in a hash of its text: a repeat adds no file, and nothing is overwritten."""
    digest = hashlib.sha256()
    for piece in _json_pieces(record):
        digest.update(piece)
    path = folder / f"{name}-{digest.hexdigest()[:12]}.json"
    with drafting(path) as draft, draft.open("wb") as file:
        file.writelines(_json_pieces(record))
    return path


def _json_pieces(record: Record) -> Iterator[bytes]:
    """A decision at a time, since the whole text would take more memory than the decisions do."""
    outline = to_json(record.model_copy(update={"decisions": ()}), indent=1)
    head, opening, tail = outline.partition(b'\n "decisions": [')
    yield head + opening
    for place, decision in enumerate(record.decisions):
        yield (b",\n  " if place else b"\n  ") + to_json(decision, indent=1).replace(b"\n", b"\n  ")
    yield b"\n " + tail


def read_record(path: Path) -> Record:
    try:
        record = Record.model_validate(versioned_json(str(path), path.read_bytes(), Format.DECISION_RECORD))
    except OSError as error:
        raise BadInputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except ValueError as error:
        raise BadInputError(
            f"{path} is not a whole record of decisions. Give a file that `decide` or `backtest` printed."
        ) from error
    if record.format_version == 1:
        return record.model_copy(update={"decisions": tuple(map(_with_strengths, record.decisions))})
    return record


def _with_strengths(decision: Decision) -> Decision:
    """In format 1 an analyst read each of its facts in turn, and only those steps hold their scores."""
    evidence = {}
    for role, own in decision.evidence.items():
        answers = (step.output for step in decision.steps if step.role == role and step.is_reading)
        facts = (
            replace(fact, strength=2 * answer.probability - 1) if isinstance(answer, ScoredAnswer) else fact
            for fact, answer in zip(own.facts, chain(answers, repeat(None)), strict=False)
        )
        evidence[role] = own.model_copy(update={"facts": tuple(facts)})
    return decision.model_copy(update={"evidence": evidence})
