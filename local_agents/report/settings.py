"""Settings as a report lists them: each value beside its default and its meaning."""

import json
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import get_args

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from local_agents.config import flattened
from local_agents.report.blocks import Block, Folded, Prose, Table
from local_agents.settings import Settings

_MODELS = ("models.profile", "models.quick", "models.deep")


def settings_blocks(ran_with: Mapping[str, object]) -> Iterator[Block]:
    """`ran_with` has, by dotted key, the settings that could change the run."""
    defaults = flattened(Settings().in_effect())
    rows = {
        key: [key, value_text(value), value_text(defaults.get(key)), meaning_of(key)]
        for key, value in ran_with.items()
    }
    headings = ("setting", "value", "default", "meaning")
    if "models.quick" in rows:
        yield Prose(
            [f"The quick model was {rows['models.quick'][1]}, and the deep one {rows['models.deep'][1]}."]
        )
    if changed := [row for key, row in rows.items() if row[1] != row[2] and key not in _MODELS]:
        yield Prose(["These settings differ from the defaults:"])
        yield Table(headings, changed)
    else:
        yield Prose(["Every setting had its default."])
    yield Folded("Every setting that applied", Table(headings, [*rows.values()]))


def value_text(value: object) -> str:
    """A page may be shared, so a file goes by its name alone."""
    match to_jsonable_python(value):
        case None | [] | "{}":
            return "-"
        case str(text):
            return PurePath(text).name if text.startswith(("/", "~/")) else text
        case list(items):
            return ", ".join(map(value_text, items))
        case float(number):
            return f"{number:.12g}"
        case other:
            return json.dumps(other)


def meaning_of(key: str) -> str:
    """The description of the innermost field on the way. A name that the user chose is passed over."""
    kind: type[BaseModel] = Settings
    meaning = ""
    for name in key.split("."):
        if field := kind.model_fields.get(name):
            meaning = field.description or meaning
            types = (field.annotation, *get_args(field.annotation))
            groups = (each for each in types if isinstance(each, type) and issubclass(each, BaseModel))
            kind = next(groups, BaseModel)
    return meaning
