"""Numbers as people write them: 1,234.5 or 1.234,5 or $1 234.50 or 51.86M."""

import re
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from local_agents.errors import BadInputError
from local_agents.ingest.tabular.locales import comma_groups_thousands, has_whole_prices
from local_agents.ingest.tabular.table import Table

# Korean and Japanese code pages have their currency's sign in the place of the backslash.
_SIGNS = "$€£¥₹₩₽₺₪₫₱฿\\\\"
_UNITS = "人民币|[港美日]?元|[円圆圓원株股주]"
_DECORATION = (
    f"^[A-Z]{{1,3}} ?[$¥]|[ '\u00a0\u202f\u2019{_SIGNS}]|^[A-Z]{{3}}|[A-Z]{{3}}$|^(?:{_UNITS})|(?:{_UNITS})$"
)
_MULTIPLIERS = {"K": 1e3, "M": 1e6, "B": 1e9} | dict.fromkeys("万萬만", 1e4) | dict.fromkeys("亿億억", 1e8)
_MULTIPLIED = "".join(_MULTIPLIERS)
_THOUSANDS = {".": ",", ",": "."}
_EITHER_WAY = rf"[-+]?[1-9]\d{{0,2}}[.,]\d{{3}}[{_MULTIPLIED}]?"


def read_numbers(
    table: Table, columns: Mapping[str, pd.Series], dispensable: Collection[str] = ()
) -> pd.DataFrame:
    """The columns as floats, NaN where blank. One decimal mark holds for the whole file.

    In a `dispensable` column, what is not a number counts as blank.
    """
    if table.separator != ";" and (plain := _plain_numbers(columns)) is not None:
        return plain
    bare = {name: _bare(column) for name, column in columns.items()}
    mark = _decimal_mark(table, [cells for name, cells in bare.items() if name not in dispensable])
    numbers = {}
    for name, cells in bare.items():
        unreadable = (columns[name] != "") & ~cells.str.fullmatch(_pattern(mark))
        if name in dispensable:
            cells = cells.mask(unreadable, "")
        elif unreadable.any():
            raise BadInputError(
                f"{table.place(unreadable)}: {name} {columns[name][unreadable].iloc[0][:40]!r} is not a "
                f"number with {mark!r} as its decimal mark; correct it or remove the row"
            )
        digits = cells.str.rstrip(_MULTIPLIED).str.replace(_THOUSANDS[mark], "").str.replace(mark, ".")
        multiplier = cells.str[-1:].map(_MULTIPLIERS).astype("float64")
        value = digits.mask(digits == "").astype("float64")
        numbers[name] = value.where(multiplier.isna(), (value * multiplier).round(4))
        if (endless := np.isinf(numbers[name])).any() and name not in dispensable:
            raise BadInputError(f"{table.place(endless)}: {name} is too large; correct it or remove the row")
    return pd.DataFrame(numbers)


def _plain_numbers(columns: Mapping[str, pd.Series]) -> pd.DataFrame | None:
    """The quick way, which serves unless a cell is decorated."""
    try:
        cells = (pa.array(column) for column in columns.values())
        values = np.column_stack([pc.if_else(pc.equal(c, ""), None, c).cast("float64") for c in cells])
    except pa.ArrowInvalid:
        return None
    index = next(iter(columns.values())).index
    return None if np.isinf(values).any() else pd.DataFrame(values, index=index, columns=list(columns))


def _bare(column: pd.Series) -> pd.Series:
    if (full_width := column.str.contains("[\uff01-\uff5e\uffe0-\uffe6]")).any():
        column = column.mask(full_width, column.str.normalize("NFKC"))
    cells = column.str.upper().str.replace(_DECORATION, "", regex=True).str.replace("\u2212", "-")
    return cells.str.replace(r"^\((.+)\)$|^(.+)-$", r"-\1\2", regex=True)  # As accountants write a loss.


def _pattern(mark: str) -> str:
    point, thousands = re.escape(mark), re.escape(_THOUSANDS[mark])
    # Groups of two are for lakhs and crores: 12,34,567.
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{thousands}\d{{2,3}})*{thousands}\d{{3}})"
    return rf"[-+]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:E[-+]?\d+)?[{_MULTIPLIED}]?"


def _decimal_mark(table: Table, columns: list[pd.Series]) -> str:
    if mark := _shown_mark(columns):
        return mark
    cells = pd.concat(columns)
    ambiguous = cells.str.fullmatch(_EITHER_WAY)
    if table.separator != ";":  # Only the locales that separate by semicolons write 1.234 for a thousand.
        ambiguous &= cells.str.contains(",")
    if not ambiguous.any():
        return "."
    names = tuple(column.name for column in columns if column.name in table.cells.columns)
    if table.whole is not None and names:
        mark = table.whole.settle(names, lambda whole: _shown_mark([_bare(whole.named(n)) for n in names]))
    if mark:
        return mark
    if cells[ambiguous].str.contains(",").all() and comma_groups_thousands(table.ticker, table.separator):
        if table.ticker is not None and not has_whole_prices(table.ticker):
            table.warnings.append(
                f"{cells[ambiguous].iloc[0]!r} and its like are read as thousands; if the comma is a decimal "
                "mark, save the file with four decimals"
            )
        return "."
    raise BadInputError(
        f"{table.place(ambiguous)}: {cells[ambiguous].iloc[0]!r} could be thousands or a fraction; "
        "save the file without thousands separators, or with four decimals"
    )


def _shown_mark(columns: list[pd.Series]) -> str | None:
    """The decimal mark of most of the numbers that can be read only one way."""
    cells = pd.concat(columns)
    with_point, with_comma = (cells.str.fullmatch(_pattern(mark)) for mark in ".,")
    only_point, only_comma = (with_point & ~with_comma).sum(), (with_comma & ~with_point).sum()
    return None if not (only_point or only_comma) else "." if only_point >= only_comma else ","
