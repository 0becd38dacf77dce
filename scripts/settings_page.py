"""Prints the settings page from the code: `python -m scripts.settings_page > docs/settings.md`."""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import get_args

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from local_agents.settings import Settings

_HEAD = """\
# Settings

Give settings in a TOML file with `--config`, or one at a time with `--set debate.rounds=3`.

```toml
[debate]
rounds = 3
on_deadlock = "vote"

[desk.aliases]
"0700.HK" = ["Tencent"]
```

[The desk](desk.md), [Limits](limits.md), [Backtests](backtests.md) and [Models](models.md) explain the
terms. A blank default means unset. `scripts/settings_page.py` generates this page.

| setting | default | meaning |
|---|---|---|
"""


def page() -> str:
    """Neighbours with the same default and meaning, such as the analysts' weights, share a row."""
    alike = groupby(_rows(Settings, Settings(), ""), lambda row: row[1])
    return _HEAD + "".join(f"| {', '.join(name for name, _ in rows)} | {cells} |\n" for cells, rows in alike)


def _rows(kind: type[BaseModel], defaults: BaseModel | None, prefix: str) -> Iterator[tuple[str, str]]:
    for name, field in kind.model_fields.items():
        value = getattr(defaults, name) if defaults else None if field.is_required() else field.default
        named = [each for each in get_args(field.annotation) if type(each) is type(BaseModel)]
        if isinstance(value, BaseModel):
            yield from _rows(type(value), value, f"{prefix}{name}.")
        elif named:
            yield from _rows(named[0], None, f"{prefix}{name}.NAME.")
        else:
            default = "" if value in (None, {}, ()) else f"`{json.dumps(to_jsonable_python(value))}`"
            yield f"`{prefix}{name}`", f"{default} | {field.description or ''}"


if __name__ == "__main__":
    print(page(), end="")
