"""JSON Schemas as calls carry them, and whether an answer fits one."""

import json
from collections.abc import Mapping
from functools import lru_cache
from itertools import chain, permutations, product
from math import perm, prod
from typing import Any

from pydantic import BaseModel

_MOST_LISTED = 256


def schema_text(schema: Mapping[str, Any]) -> str:
    return json.dumps(_without_titles(schema))


@lru_cache(maxsize=4096)
def schema_text_of(kind: type[BaseModel]) -> str:
    return schema_text(kind.model_json_schema())


@lru_cache(maxsize=256)  # most answers are one of a few tool calls
def misfit(answer: str, schema: str) -> str | None:
    """A grammar ignores numeric bounds, so an answer can still miss its schema."""
    import jsonschema  # slow to import

    try:
        jsonschema.Draft202012Validator(json.loads(schema)).validate(json.loads(answer))
    except (ValueError, jsonschema.ValidationError) as error:
        return str(error).splitlines()[0]
    return None


def _without_titles(schema: object) -> object:
    """Titles and descriptions come from class names and docstrings, which must not change a call's key."""
    if isinstance(schema, list):
        return [_without_titles(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: _without_titles(value)
        for key, value in schema.items()
        if not (key in ("title", "description") and isinstance(value, str))
    }


def with_answers_listed(schema: Any) -> Any:
    """Each part that admits only a few answers becomes a list of them.

    llama.cpp's servers write a listed value without white space, as the engine does. Free to add it, a small
    model chooses differently.
    """
    if not isinstance(schema, dict):
        return schema
    if answers := _answers(schema):
        return {"enum": answers}
    if "properties" not in schema:
        return schema
    return schema | {
        "properties": {key: with_answers_listed(own) for key, own in schema["properties"].items()}
    }


def _answers(schema: dict[str, Any]) -> list[Any]:
    """Empty where they are too many."""
    if "const" in schema or "enum" in schema:
        return [schema["const"]] if "const" in schema else list(schema["enum"])
    if "anyOf" in schema:
        choices = [_answers(each) for each in schema["anyOf"]]
        return [*chain(*choices)] if all(choices) else []
    if schema.get("minItems") == 1 and "maxItems" in schema:  # a repeated item would say nothing more
        items, lengths = _answers(schema.get("items", {})), range(1, schema["maxItems"] + 1)
        if sum(perm(len(items), length) for length in lengths) > _MOST_LISTED:
            return []
        return [[*each] for length in lengths for each in permutations(items, length)]
    if not (fields := schema.get("properties")) or set(fields) != set(schema.get("required", ())):
        return []
    values = [_answers(each) for each in fields.values()]
    if prod(map(len, values)) > _MOST_LISTED:
        return []
    return [dict(zip(fields, each, strict=True)) for each in product(*values)]
