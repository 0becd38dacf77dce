"""Settings as users write them: TOML files and dotted keys, laid over one another and then validated."""

import reprlib
import tomllib
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar, cast, dataclass_transform

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.dataclasses import dataclass
from pydantic_core import ErrorDetails

from local_agents.errors import BadInputError
from local_agents.storage import Format, require_format

_DEEPEST = 20  # no file of ours needs more than six levels
# Above any amount of money and any 64-bit seed, yet sums and powers of it stay finite.
_LARGEST = 10**20

Table = dict[str, Any]
Checked = TypeVar("Checked", bound=BaseModel)
_Document = TypeVar("_Document")
_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 200


def read_toml(path: Path) -> Table:
    """The file's table, less its optional `format_version`."""
    try:
        table = require_shallow(tomllib.loads(path.read_text(encoding="utf-8-sig")), str(path))
    except RecursionError as error:
        raise too_deep(str(path)) from error
    except OSError as error:
        raise BadInputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except ValueError as error:
        raise BadInputError(f"{path} is not valid TOML in UTF-8: {error}. Correct the file.") from error
    _require_usable_numbers(table, str(path))
    require_format(str(path), table.pop("format_version", None), Format.TOML)
    return table


def parse_assignments(assignments: Iterable[str]) -> Table:
    """`key=value` pairs as one table. A value is TOML, or else plain text."""
    values: Table = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals):
            raise BadInputError(f"--set {assignment!r} is not key=value. Write, say, --set debate.rounds=2.")
        try:
            values[key] = tomllib.loads(f"value = {text}")["value"]
        except RecursionError as error:
            raise too_deep(f"--set {key[:40]}") from error
        except ValueError:
            values[key] = text
    return nested(values)


def nested(dotted: Mapping[str, Any]) -> Table:
    tables = []
    for key, value in dotted.items():
        table = reduce(lambda inner, name: {name: inner}, key.split(".")[::-1], value)
        tables.append(require_shallow(table, f"The setting {key[:40]}"))
    return merged(*tables)


def require_shallow(document: _Document, subject: str) -> _Document:
    """Checked level by level, since all else that walks a document does so by recursion."""
    level: list[Any] = [document]
    for _ in range(_DEEPEST):
        level = [inner for each in level for _, inner in _parts(each)]
        if not level:
            return document
    raise too_deep(subject)


def too_deep(subject: str) -> BadInputError:
    return BadInputError(f"{subject} is nested too deeply. Use under {_DEEPEST} levels of tables and lists.")


def flattened(table: Mapping[str, Any], prefix: str = "") -> Table:
    flat: Table = {}
    for name, value in table.items():
        flat |= (
            flattened(value, f"{prefix}{name}.") if isinstance(value, dict) else {f"{prefix}{name}": value}
        )
    return flat


def merged(*tables: Mapping[str, Any]) -> Table:
    """Later tables win, key by key at every depth."""
    result: Table = {}
    for table in tables:
        for name, value in table.items():
            earlier = result.get(name)
            both = isinstance(earlier, dict) and isinstance(value, dict)
            result[name] = merged(result[name], value) if both else value
    return result


def validated(kind: type[Checked], table: Mapping[str, Any], source: str = "") -> Checked:
    _require_usable_numbers(require_shallow(table, source or "The input"), source)
    try:
        checked = kind.model_validate(table)
    except ValidationError as error:
        problem = _explain(kind, error.errors()[0])
        raise BadInputError(f"{source}: {problem}" if source else problem) from error
    _require_usable_numbers(checked.model_dump(by_alias=True), source)  # text such as "1e308" is one only now
    return checked


def with_values(settings: Checked, dotted: Mapping[str, Any], source: str = "") -> Checked:
    return validated(type(settings), merged(settings.model_dump(mode="json"), nested(dotted)), source)


def _parts(value: object) -> Iterable[tuple[Any, object]]:
    """What a table holds, by name, or a list, with no names."""
    if isinstance(value, Mapping):
        return value.items()
    return [("", each) for each in value] if isinstance(value, list | tuple) else ()


def _require_usable_numbers(value: object, source: str, key: str = "") -> None:
    """One bound for every number, so that a setting with no natural limit cannot overflow a run."""
    if isinstance(value, int | float) and not abs(value) <= _LARGEST:
        shown = repr(value) if isinstance(value, float) else "so large"
        problem = f"{key} cannot be {shown}. Give a finite number of at most {_LARGEST:.0e}."
        raise BadInputError(f"{source}: {problem}" if source else problem)
    for name, inner in _parts(value):
        _require_usable_numbers(inner, source, f"{key}.{name}".strip("."))


def _explain(kind: type[BaseModel], error: ErrorDetails) -> str:
    key, value = ".".join(str(part) for part in error["loc"] if part != "[key]"), error["input"]
    if not key:  # a rule about several settings
        return f"{error['msg'].removeprefix('Value error, ')}."
    if error["type"] == "missing":
        return f"{key} is missing. Add it."
    if error["type"] == "tuple_type":
        return f"{key} must be a list. Write it in square brackets."
    known = _keys(kind)
    if error["type"] == "model_type":
        return f"{key} is a group of settings. Name one: {', '.join(k for k in known if k.startswith(key))}."
    if error["type"] != "extra_forbidden":
        return f"{key} cannot be {_SHORT.repr(value)}. {error['msg'].removeprefix('Value error, ')}."
    key = next(iter(flattened({key: value})), key)
    if close := get_close_matches(key.lower(), known, n=3, cutoff=0.7):
        return f"There is no setting {key}. Did you mean {' or '.join(close)}?"
    return f"There is no setting {key}. Names start with one of: {', '.join(kind.model_fields)}."


def _keys(kind: type[BaseModel]) -> list[str]:
    keys = []
    for name, field in kind.model_fields.items():
        group = isinstance(field.default, BaseModel)
        keys += [f"{name}.{key}" for key in _keys(type(field.default))] if group else [field.alias or name]
    return keys


_Record = TypeVar("_Record")


class Frozen(BaseModel):
    """Immutable, and strict about names so that a misspelt setting is an error."""

    # Defaults are validated so that they have the same type as the same value read from a file.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True)


def omitted_if(default: Any) -> Any:
    """A field that most records leave at its default, and so is not written then."""
    return Field(default=default, exclude_if=lambda value: value == default)


@dataclass_transform(kw_only_default=True)
def compact(record: type[_Record]) -> type[_Record]:
    """As `Frozen`, for a record that a run holds by the ten thousand: it takes up to 1 KB less."""
    checked = dataclass(record, slots=True, kw_only=True, config=Frozen.model_config)
    return cast(type[_Record], checked)
