"""A clean file saved again in other ways gives the same rows, or a message that names the cause."""

import csv
import io
import random
from datetime import datetime, timedelta

import pytest

from local_agents.errors import BadInputError
from local_agents.ingest.importer import READERS
from local_agents.ingest.tabular.options import ReadOptions
from local_agents.market.kinds import Kind

DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y", "%b %d, %Y", "%d-%b-%Y", "%Y/%m/%d"]
CLOCKS = [" %H:%M", " %H:%M:%S", " %I:%M %p"]
WORDS = ["Café", "sales,", "profit;", '"up"', "€5", "falls", "it's", "a|b", "12.5%"]


def clean_rows(kind, draw):
    start = datetime(2024, draw.randint(1, 12), draw.choice([1, 2, 11]))
    days = [start + timedelta(days=n) for n in range(draw.randint(2, 8))]
    if kind is Kind.PRICES:
        level = draw.choice([2, 300, 15_000])
        prices = ([round(level * (1 + draw.random() / 9), 2)] * 4 for _ in days)
        rows = ([day, *four, draw.randint(1, 10**7)] for day, four in zip(days, prices, strict=True))
        return [["Date", "Open", "High", "Low", "Close", "Volume"], *rows]
    timed = (day + timedelta(minutes=draw.randint(1, 1439)) for day in days)
    return [["Date", "Headline", "Source"], *([at, " ".join(draw.sample(WORDS, 4)), "Wire"] for at in timed)]


def save(rows, date, separator=",", marks=".", case=str, end="\n", empty=(), title=False, encoding="utf-8"):
    def spell(value):
        if isinstance(value, datetime):
            return case(value.strftime(date))
        if isinstance(value, str):
            return value
        return format(value, "," * (len(marks) - 1)).translate(str.maketrans(".,"[: len(marks)], marks))

    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=end)
    writer.writerows([["History for Acme, Inc."], []] * title + [map(case, rows[0])])
    for row in rows[1:]:
        writer.writerows([*empty, map(spell, row)])
    return text.getvalue().encode(encoding)


@pytest.mark.parametrize("kind", [Kind.PRICES, Kind.NEWS])
def test_a_file_saved_again(kind, tmp_path):
    def read(content, **options):
        (path := tmp_path / "file.csv").write_bytes(content)
        return READERS[kind](path, "ACME", ReadOptions(**options))[0].rows

    draw, cures = random.Random(0), set()
    for _ in range(25):
        rows, timed = clean_rows(kind, draw), kind is Kind.NEWS
        date, encoding = draw.choice(DATES), draw.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
        content = save(
            rows,
            date + draw.choice(CLOCKS) * timed,
            separator=draw.choice(",;\t|"),
            marks=draw.choice([".", ",", ".,", ",.", ", "]),
            case=draw.choice([str, str.upper, str.lower]),
            end=draw.choice(["\n", "\r\n", "\r"]),
            empty=draw.choice([[], [[]], [[""] * len(rows[0])]]),
            title=draw.random() < 0.5,
            encoding=encoding,
        )
        try:
            again = read(content)
        except BadInputError as error:
            (cure,) = (flag for flag in ("--encoding", "--date-format") if flag in str(error))
            cures.add(cure)
            again = read(content, date_format=date, encoding="cp1252" if encoding == "cp1252" else None)
        assert again.equals(read(save(rows, "%Y-%m-%d" + " %H:%M" * timed))), content
    assert "--date-format" in cures
