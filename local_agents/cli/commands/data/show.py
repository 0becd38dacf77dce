"""`data show`."""

import math
from argparse import Namespace
from typing import TYPE_CHECKING, Any

from local_agents.cli.command import Commands, Context, Output, add_command, add_interval
from local_agents.report.terminal import paragraphs, simulated_mark, table
from local_agents.wording import printable

if TYPE_CHECKING:
    import pandas as pd


def register(actions: Commands) -> None:
    parser = add_command(actions, "show", "print a ticker's rows, oldest first", _show)
    parser.add_argument("ticker", help="or the id of a macro series")
    parser.add_argument(
        "--kind",
        default="prices",
        help="prices (the default), news, social, fundamentals, insider, macro or book",
    )
    parser.add_argument(
        "--as-of", metavar="WHEN", help="only what was known at this date's close, or instant"
    )
    parser.add_argument("--origin", action="store_true", help="add the file or fetch that brought each row")
    add_interval(parser)


def _show(arguments: Namespace, context: Context) -> Output:
    from local_agents.market.kinds import Kind, parse_kind
    from local_agents.market.symbols import is_simulated, normalise_ticker

    store = context.workspace.store
    ticker, kind = normalise_ticker(arguments.ticker), parse_kind(arguments.kind)
    as_of = None if arguments.as_of is None else store.instant(ticker, arguments.as_of)
    rows = store.rows(ticker, kind, as_of, arguments.interval, origins=arguments.origin)
    simulated = is_simulated(ticker)
    document = {"ticker": ticker, "kind": kind, "simulated": simulated, "rows": _records(rows)}
    title = f"{ticker}{simulated_mark(simulated)}: {len(rows):,} rows"
    if kind is Kind.PRICES:
        document["interval"] = arguments.interval
    elif kind is Kind.FUNDAMENTALS:
        profile = next(iter(_records(store.profiles(ticker, as_of).tail(1))), None)
        document["profile"] = profile
        if profile:
            title += "\n" + ", ".join(printable(v) for v in profile.values() if v and isinstance(v, str))
    # Text comes last, as the one column that may be long.
    shown = [name for name in rows if name not in ("known_at", "estimated", "summary")]
    shown.sort(key=lambda name: name == "text")
    columns = [_cells(rows[name]) for name in shown]
    marks = rows["estimated"].map({True: " ~", False: ""}).tolist()
    times = [time + mark for time, mark in zip(_cells(rows["known_at"]), marks, strict=True)]
    cells = list(zip(times, *columns, strict=True))
    legend = "~ marks an estimated time." if rows["estimated"].any() else None
    return Output(document, paragraphs(title, table(("known at (UTC)", *shown), cells), legend))


def _records(rows: "pd.DataFrame") -> list[dict[str, Any]]:
    """Times with no zone are dates, and what is missing is None."""
    rows = rows.assign(**{name: rows[name].dt.date for name in rows.select_dtypes("datetime")})
    records: list[dict[str, Any]] = rows.astype(object).where(rows.notna(), None).to_dict("records")
    return records


def _cells(values: "pd.Series") -> list[str]:
    if values.dtype.kind == "f":
        return _figures(values)
    if values.dtype.kind == "M":
        return list(values.dt.strftime("%Y-%m-%d %H:%M" if values.dt.tz else "%Y-%m-%d").fillna("-"))
    return ["yes" * value if isinstance(value, bool) else printable(str(value)) for value in values.tolist()]


def _figures(values: "pd.Series") -> list[str]:
    """Two decimals would hide an exchange rate's moves, and all of a cheap coin's price."""
    fractions = values[values % 1 > 0].abs()
    decimals = max(2, 4 - math.floor(math.log10(fractions.median()))) if len(fractions) else 0
    figures = ["-" if math.isnan(value) else f"{value:,.{decimals}f}" for value in values]
    width = max(map(len, figures), default=0)
    return [figure.rjust(width) for figure in figures]
