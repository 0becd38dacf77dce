"""JSON and JSON Lines as rows."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import pandas as pd

from local_agents.errors import BadInputError
from local_agents.ingest.tabular.grid import Cells, Layout, gather, grid_cells
from local_agents.ingest.tabular.text import MAX_DOCUMENT_BYTES, check_size

# Numbers stay as they were written.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
_BATCH_RECORDS = 20_000
_MOST_KEYS = 1_000


def json_cells(lines: Iterator[str], size: int, known: set[str], layout: Layout | None) -> Cells:
    numbered = ((number, line) for number, line in enumerate(lines, start=1) if line.strip())
    top = list(islice(numbered, 2))
    if not top:
        raise BadInputError("it is empty; export it again")
    if len(top) == 2 and _is_whole_value(top[0][1]):
        unit, records = "line", ((number, _parse(line, number)) for number, line in chain(top, numbered))
    else:
        check_size(size, MAX_DOCUMENT_BYTES, "one JSON document (JSON Lines may be larger)")
        document = _parse("".join(chain((line for _, line in top), lines)), top[0][0])
        unit, records = "record", (numbered for numbered in enumerate(_records_in(document), start=1))
    first = list(islice(records, 1))
    if first and isinstance(first[0][1], list):
        rows = (
            (place, list(map(as_text, _of_type(list, row, unit, place))))
            for place, row in chain(first, records)
        )
        return grid_cells((row for row in rows if "".join(row[1]).strip()), known, layout, unit)
    return Cells(_frame(chain(first, records), unit), unit)


def as_text(value: object) -> str:
    if isinstance(value, dict):  # Services give a publisher, a ticker or an author as an object.
        value = next(filter(None, map(value.get, ("screen_name", "username", "symbol", "name"))), None)
    if not isinstance(value, str):
        value = "" if value is None else json.dumps(value, default=str, ensure_ascii=False)
    # JSON can escape half of a surrogate pair, as in a cut-off emoji, which no UTF-8 store can hold.
    return value if value.isascii() else value.encode(errors="replace").decode()


def _is_whole_value(line: str) -> bool:
    try:
        _parse(line, 1)
    except BadInputError:
        return False
    return True


def _parse(text: str, first_line: int) -> Any:
    try:
        return _DECODER.decode(text.rstrip())
    except json.JSONDecodeError as error:
        raise BadInputError(
            f"line {first_line + error.lineno - 1} is cut off or is not valid JSON ({error.msg}); "
            "export it again"
        ) from error
    except RecursionError as error:
        raise BadInputError(
            f"line {first_line} is nested too deeply; give one object for each row"
        ) from error


def _records_in(document: Any) -> list[Any]:
    """The rows of a list, of a wrapper such as {"results": [...]}, of columns, or of a single record."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    lists = {name: value for name, value in document.items() if isinstance(value, list) and value}
    nested = [value for value in lists.values() if isinstance(value[0], dict | list)]
    objects = [value for value in document.values() if isinstance(value, dict) and value]
    if "columns" in lists and {type(row) for row in lists.get("data", [])} == {list}:  # pandas: "split"
        dates = lists.get("index", [""] * len(lists["data"]))
        return [["index", *lists["columns"]], *([d, *r] for d, r in zip(dates, lists["data"], strict=False))]
    if len(nested) == 1:
        return nested[0]
    if not nested and len(lists) > 1 and len(lists) >= len(document) - 1:  # {"t": [...], "o": [...], ...}
        if len({len(values) for values in lists.values()}) > 1:
            raise BadInputError("its columns differ in length; export it again")
        return [dict(zip(lists, values, strict=True)) for values in zip(*lists.values(), strict=True)]
    if objects and len(objects) == len(document):
        if all(name[:1].isdigit() for name in document):  # {"2024-01-02": {"open": ...}, ...}
            return [{"index": name} | record for name, record in document.items()]
        largest = max(objects, key=len)
        if all(
            isinstance(value, dict) for value in largest.values()
        ):  # The same, in Alpha Vantage's wrapper.
            return _records_in(largest)
        return [
            {"index": key} | {name: cells.get(key) for name, cells in document.items()} for key in largest
        ]
    return [document]


def _of_type(expected: type, record: Any, unit: str, place: int) -> Any:
    if not isinstance(record, expected):
        name = "object" if expected is dict else "array"
        raise BadInputError(f"{unit} {place} is not a JSON {name}; give one for each row")
    return record


def _frame(records: Iterable[tuple[int, Any]], unit: str) -> pd.DataFrame:
    remaining, frames, every_name = iter(records), [], set[str]()
    while batch := [(at, _of_type(dict, each, unit, at)) for at, each in islice(remaining, _BATCH_RECORDS)]:
        names = list(dict.fromkeys(chain.from_iterable(record for _, record in batch)))
        if len(every_name := every_name.union(names)) > _MOST_KEYS:
            raise BadInputError(f"its records have over {_MOST_KEYS:,} keys; give each the same few")
        rows = ((place, [as_text(record.get(name)) for name in names]) for place, record in batch)
        frames.append(gather(rows, list(map(as_text, names))))
    return pd.concat(frames).fillna("") if frames else pd.DataFrame()
