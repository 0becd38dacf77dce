"""The folder that `export` writes, whole or not at all."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic_core import to_json

from local_agents.errors import BadInputError
from local_agents.storage import Format

MANIFEST = "export.json"

Row = dict[str, Any]

_TEXT, _NUMBER, _COUNT, _FLAG = pa.string(), pa.float64(), pa.int64(), pa.bool_()
_INSTANT, _BY_ROLE = pa.timestamp("us", "UTC"), pa.map_(_TEXT, _NUMBER)
_SHARED = {"decision_id": _TEXT, "ticker": _TEXT, "interval": _TEXT, "as_of": _INSTANT, "simulated": _FLAG}
_JUDGED = {"horizon": _COUNT, "matured_at": _INSTANT, "forward_return": _NUMBER, "right": _FLAG}
_DECISIONS = (
    _SHARED
    | {"date": pa.date32(), "outcome": _TEXT, "reason": _TEXT, "side": _TEXT, "size": _NUMBER, "entry": _TEXT}
    | {"stop": _NUMBER, "target": _NUMBER, "lean": _NUMBER, "stances": _BY_ROLE, "nominal_tokens": _COUNT}
    | {"record": _TEXT}
    | _JUDGED
)
_EXAMPLES = (
    {"messages": pa.list_(pa.struct({"role": _TEXT, "content": _TEXT}))}
    | _SHARED
    | {"role": _TEXT, "task": _TEXT, "round": _COUNT, "model": _TEXT, "kind": _TEXT}
    | {"probability": _NUMBER, "flaw": _TEXT}
    | _JUDGED
)


def check_replaceable(folder: Path) -> None:
    """Only what an earlier export wrote may be lost."""
    if not folder.exists():
        return
    if not folder.is_dir() or folder == Path.cwd():
        raise BadInputError(f"{folder} cannot be replaced by a new folder. Name another with --out.")
    try:
        written = set(json.loads((folder / MANIFEST).read_bytes())["files"])
    except (OSError, ValueError, KeyError, TypeError):
        written = set()
    if others := sorted(path.name for path in folder.iterdir() if path.name not in written):
        raise BadInputError(
            f"{folder} holds {others[0]}, which no export wrote. Move it, or name a new folder with --out."
        )


def write_folder(
    folder: Path, decisions: Sequence[Row], examples: Sequence[Row], about: Mapping[str, Any]
) -> list[Path]:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=f".{folder.name}.", dir=folder.parent) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        new.mkdir()
        for name, rows, columns in (("decisions", decisions, _DECISIONS), ("examples", examples, _EXAMPLES)):
            pq.write_table(pa.Table.from_pylist(rows, pa.schema(columns)), new / f"{name}.parquet")
        for role in {row["role"] for row in examples}:
            with (new / f"{role}.jsonl").open("wb") as file:
                # ASCII, because some readers also end a line at U+2028.
                file.writelines(
                    to_json(row, ensure_ascii=True) + b"\n" for row in examples if row["role"] == role
                )
        names = sorted([MANIFEST, *(path.name for path in new.iterdir())])
        (new / MANIFEST).write_bytes(
            to_json({"format_version": Format.EXPORT, **about, "files": names}, indent=1)
        )
        check_replaceable(folder)
        try:
            if folder.exists():
                folder.rename(old)
            new.rename(folder)
        finally:
            if old.exists() and not folder.exists():
                old.rename(folder)
    return [folder / name for name in names]
