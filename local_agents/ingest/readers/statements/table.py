"""Statements as a plain table: one figure a row, or one column a metric."""

from pathlib import Path

import pandas as pd

from local_agents.errors import BadInputError
from local_agents.ingest.readers.clean_text import tidy
from local_agents.ingest.readers.known_at import stated_known_at
from local_agents.ingest.readers.result import Reading
from local_agents.ingest.readers.statements.rows import BALANCES, profile_rows, statement_rows
from local_agents.ingest.readers.statements.sec import CONCEPTS
from local_agents.ingest.tabular.aliases import Aliases, aliases_of, plain
from local_agents.ingest.tabular.numbers import read_numbers
from local_agents.ingest.tabular.options import ReadOptions
from local_agents.ingest.tabular.table import Table, read_table
from local_agents.ingest.tabular.times import read_dates
from local_agents.market.calendar.exchanges import exchange_of

_SPANS = {
    3: r"(\d{4}.?)?q[1-4]?(.?(fy)?\d+)?|[1-4]q.*|quarter.*|3m",
    6: r"(\d{4}.?)?h[12](.?\d+)?|half.*|semi.*|6m",
    9: r"9m",
    12: r"fy.?\d*|a|y|annual.*|year.*|12m|ttm",
}
_USUAL_MONTHS = (3, 6, 12)
_OTHER_UNIT = 60  # Beyond any likely split, and short of pence against pounds.


def read_statement_table(path: Path, ticker: str | None, options: ReadOptions) -> list[Reading]:
    named = aliases_of("fundamentals")
    tagged = {metric: (*named[metric], *map(plain, concepts)) for metric, concepts in CONCEPTS.items()}
    table = read_table(path, {**named, **tagged}, options, ticker=ticker)
    table.require("date")
    return [_reading(name, part) for name, part in table.by_ticker(ticker).items()]


def _reading(ticker: str, table: Table) -> Reading:
    exchange = exchange_of(ticker)
    periods = pd.DataFrame(
        {
            "start": read_dates(table, "start"),
            "end": read_dates(table),
            "known_at": stated_known_at(table, exchange, "filed"),
            "form": tidy(table.text("form")),
        }
    )
    table.warn(periods["end"].isna(), "with no date left out")
    figures = _figures(table).join(periods).dropna(subset=["value", "end"])
    figures["start"] = _starts(table, figures)
    distinct = figures.drop_duplicates(["known_at", "metric", "start", "end", "value"])
    if (clash := distinct.duplicated(["known_at", "metric", "start", "end"])).any():
        raise BadInputError(
            f"{table.place(clash)} gives another {distinct['metric'][clash].iloc[0]} for the same period; "
            "add a filed column for restatements, or a period column (Q or FY) for quarters beside years"
        )
    _check_units(figures)
    rows, warnings = statement_rows(figures.reset_index(drop=True), exchange)
    currencies = sorted(set(tidy(table.text("currency")).str.upper()) - {""})
    if len(currencies) > 1:
        raise BadInputError(f"its figures are in {' and '.join(currencies[:3])}; keep those in one currency")
    currency = next(iter(currencies), table.options.currency or "")
    profile = profile_rows(rows, tidy(table.text("name"))[figures["end"].idxmax()], currency)
    marked = tuple(filter(None, table.owners())) if table.whole is None else (ticker,)
    return Reading(ticker, rows, table.warnings + warnings, profile, marked=marked)


def _check_units(figures: pd.DataFrame) -> None:
    """Reports print amounts in millions beside shares in thousands, which would falsify every multiple."""
    sizes = figures[figures["value"] != 0].groupby(["end", "metric"])["value"].first().abs().unstack()
    sizes = sizes.reindex(columns=["net_income", "eps_diluted", "diluted_shares", "shares_outstanding"])
    for shares in ("diluted_shares", "shares_outstanding"):
        ratios = (sizes["eps_diluted"] * sizes[shares] / sizes["net_income"]).dropna()
        if len(ratios) and not 1 / _OTHER_UNIT < ratios.median() < _OTHER_UNIT:
            raise BadInputError(
                f"eps times {shares} is {ratios.median():.3g} times net_income, so their units differ; "
                "give whole shares and currency units, not thousands, millions or pence"
            )


def _figures(table: Table) -> pd.DataFrame:
    """`metric` and `value`, by place in the file."""
    names, values = table.column("metric"), table.column("value")
    if names is not None and values is not None:
        metrics = names.map(plain).map(_metrics_by_name(table.aliases))
        unknown = ", ".join(repr(name[:40]) for name in names[metrics.isna()].unique()[:3])
        table.warn(metrics.isna(), f"left out as no known metric: {unknown}")
        numbers = read_numbers(table, {"value": values.where(metrics.notna(), "")})
        return numbers.assign(metric=metrics.astype("str"))
    columns = {metric: column for metric in CONCEPTS if (column := table.column(metric)) is not None}
    if not columns:
        raise BadInputError(
            f"no column for a metric (found: {table.header()}); name columns such as revenue and net_income, "
            "or metric and value, or give --map revenue=COLUMN"
        )
    return read_numbers(table, columns).melt(var_name="metric", value_name="value", ignore_index=False)


def _metrics_by_name(aliases: Aliases) -> dict[str, str]:
    return {name: metric for metric in CONCEPTS for name in aliases[metric]}


def _starts(table: Table, figures: pd.DataFrame) -> pd.Series:
    """A flow with no start lasts as long as its period column says, or else as its dates lie apart."""
    lacking = (figures["start"].isna() & ~figures["metric"].isin(BALANCES)).to_numpy()
    spans = tidy(table.text("period")).str.lower().loc[figures.index]
    months = pd.Series(0, index=figures.index)
    for length, spelling in _SPANS.items():
        months = months.mask(spans.str.fullmatch(spelling).to_numpy(), length)
    if (unsaid := lacking & (months == 0).to_numpy()).any():
        gap = figures["end"][unsaid].drop_duplicates().sort_values().diff().dt.days.min()
        apart = next((length for length in _USUAL_MONTHS if abs(gap - 30.4 * length) < 20), None)
        if apart is None:
            raise BadInputError(
                "its dates do not show how long a period is; add a start column, or a period column (Q or FY)"
            )
        months = months.mask(unsaid, apart)
    starts = [
        end + pd.Timedelta(days=1) - pd.DateOffset(months=length) if lacks else start
        for start, end, length, lacks in zip(figures["start"], figures["end"], months, lacking, strict=True)
    ]
    return pd.Series(starts, index=figures.index, dtype="datetime64[ns]")
