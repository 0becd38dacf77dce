"""Files of headlines and of social posts."""

from pathlib import Path

import pandas as pd

from local_agents.errors import BadInputError
from local_agents.ingest.readers.clean_text import tidy
from local_agents.ingest.readers.finnhub import correct_finnhub_clock
from local_agents.ingest.readers.known_at import YES, read_known_at
from local_agents.ingest.readers.result import Reading
from local_agents.ingest.tabular.aliases import aliases_of
from local_agents.ingest.tabular.date_column import find_date_column
from local_agents.ingest.tabular.options import NO_OPTIONS, ReadOptions
from local_agents.ingest.tabular.table import NoRowsError, Table, read_table
from local_agents.market.calendar.exchanges import exchange_of

MAX_TEXT_CHARACTERS = 20_000

_SIGNED = "^(.*\\S)[ \u00a0]{2}(\\S.*)$"
_TAKEN_DOWN = r"(?i)\[ ?(?:removed|deleted)[^\]]*\]"


def read_news(path: Path, ticker: str | None, options: ReadOptions = NO_OPTIONS) -> list[Reading]:
    return _read_table(path, "news", ticker, options).read_each(ticker, _read_headlines)


def read_social(path: Path, ticker: str | None, options: ReadOptions = NO_OPTIONS) -> list[Reading]:
    return _read_table(path, "social", ticker, options).read_each(ticker, _read_posts)


def _read_table(path: Path, kind: str, ticker: str | None, options: ReadOptions) -> Table:
    table = read_table(path, aliases_of(kind), options, ticker=ticker)
    find_date_column(table)
    table.require("date", "title" if table.positions("title") else "text")
    if kind == "news":
        correct_finnhub_clock(table)
    table.drop_unknown_columns()  # Links and whole articles may be most of a file.
    return table


def _read_headlines(ticker: str, table: Table) -> Reading:
    text, publisher, summary = (_texts(table, name) for name in ("text", "publisher", "summary"))
    if text.str.contains("[ \u00a0]{2}").any():
        signed = text.str.match(_SIGNED) & (publisher == "")
        # Google News signs every headline this way. In other files two spaces are a slip of the hand.
        if signed.sum() >= (text != "").sum() / 2:
            publisher = publisher.mask(signed, text.str.replace(_SIGNED, r"\2", regex=True))
            text = text.mask(signed, text.str.replace(_SIGNED, r"\1", regex=True))
    columns = {"text": tidy(text), "publisher": tidy(publisher), "summary": tidy(summary)}
    return _dated(ticker, table, columns, "publisher")


def _read_posts(ticker: str, table: Table) -> Reading:
    text, author = _with_titles(table), tidy(_texts(table, "author"))
    repost = text.str.startswith("RT @") | _texts(table, "repost").str.fullmatch(YES, case=False)
    return _dated(ticker, table, {"text": text, "author": author, "repost": repost}, "author")


def _with_titles(table: Table) -> pd.Series:
    """Each post's title and then its body, which on a forum may be missing, taken down or very long."""
    if not table.positions("title") or ("text" in table.mapped and "title" not in table.mapped):
        return tidy(_texts(table, "text"))
    title, written = tidy(_texts(table, "title")), table.column("text")
    if written is None:
        return title
    body = tidy(written.mask(written.str.fullmatch(_TAKEN_DOWN) | (written == title), ""))
    stop = title.mask(title.str.contains(r"[^.!?:。]$"), title + ".")
    return (stop + " " + body).str.strip().where(body != "", title).str[:MAX_TEXT_CHARACTERS]


def _texts(table: Table, field: str) -> pd.Series:
    column = table.text(field)
    if (too_long := column.str.len() > MAX_TEXT_CHARACTERS).any():
        raise BadInputError(
            f"{table.place(too_long)}: the {field} is over the limit of {MAX_TEXT_CHARACTERS:,} characters; "
            "import headlines and posts, not whole articles"
        )
    return column


def _dated(ticker: str, table: Table, columns: dict[str, pd.Series], voice: str) -> Reading:
    rows = pd.DataFrame(columns | dict(read_known_at(table, exchange_of(ticker)).items()))
    rows = table.without(rows, rows["known_at"].isna(), "with no date left out")
    rows = table.without(rows, rows["text"] == "", "with no text left out")
    if rows.empty:
        raise NoRowsError("no row has both a date and a text; export it again")
    if not rows["known_at"].is_unique:
        rows = table.without(rows, rows.duplicated(["known_at", "text", voice]), "left out as repeated")
    table.warn(rows["estimated"], "with no time of day, known from that day's end")
    return Reading(ticker, rows.sort_values("known_at", kind="stable", ignore_index=True), table.warnings)
