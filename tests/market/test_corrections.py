from datetime import date
from pathlib import Path

import numpy as np
import pytest

from local_agents.errors import BadInputError
from local_agents.ingest.importer import import_file
from local_agents.market.kinds import Kind
from local_agents.market.store.corrections import remove
from local_agents.market.store.history import Change
from local_agents.market.store.schemas import SHAPES
from tests.conftest import CASES
from tests.market.samples import HOURLY, PRICES, daily_bars, flat_prices, hourly_bars, put, put_bars, utc

NEWS = (CASES / "reimport-with-zone" / "news.csv").read_text()
DAYS = [f"2024-03-{day:02}" for day in (4, 5, 6, 7, 8, 11, 12, 13)]
OURS = flat_prices(dict(zip(DAYS[2:6], [100, 103, 101, 104], strict=True)))
THEIRS = flat_prices(dict(zip(DAYS, [31, 30, 33, 32, 34, 31, 30, 35], strict=True)))


def times(store):
    return store.rows("ACME", Kind.NEWS)["known_at"].dt.strftime("%R").tolist()


def closes(store):
    return store.rows("ACME", Kind.PRICES)["close"].tolist()


def everything(store):
    with store.reading() as tables:
        return {series: tables.select(series).to_csv() for series in tables.catalogue()}


@pytest.fixture
def replace_with(store, tmp_path):
    def run(text):
        (path := tmp_path / "right.csv").write_text(text)
        return import_file(store, path, Kind.PRICES, "ACME", overrule=True)

    return run


def test_a_corrected_zone_leaves_one_copy(store, import_text):
    import_text(NEWS, Kind.NEWS)
    import_text(NEWS, Kind.NEWS, ticker="OTHER")
    warnings = import_text(NEWS, Kind.NEWS, name="renamed.csv", zone="America/Los_Angeles").warnings
    assert (times(store), warnings) == (
        ["22:30"],
        ["it was imported before, and this reading replaces that one"],
    )
    assert store.rows("ACME", Kind.NEWS, store.instant("ACME", "2024-01-18")).empty
    assert store.rows("OTHER", Kind.NEWS)["known_at"].tolist() == [utc("2024-01-18 19:30")]
    store.undo()
    assert times(store) == ["19:30"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_row_that_another_file_gave_too_outlives_a_second_reading(store, import_text, order):
    for text in [NEWS, NEWS.replace("14:30", "14:30-05:00")][::order]:
        import_text(text, Kind.NEWS)
    for zone, expected in (("UTC", ["14:30", "19:30"]), (None, ["19:30"]), ("UTC+1", ["13:30", "19:30"])):
        import_text(NEWS, Kind.NEWS, zone=zone)
        assert times(store) == expected


def test_a_corrected_zone_also_replaces_rows_that_do_not_know_their_file(store, import_text):
    import_text(NEWS + "2024-01-19 14:30,Acme misses earnings forecasts and cuts its guidance\n", Kind.NEWS)
    with store.writing() as tables:
        tables._connection.execute("UPDATE news SET origin = 0")
    import_text(NEWS, Kind.NEWS, zone="America/Los_Angeles")
    assert times(store) == ["22:30", "19:30"]


def test_a_corrected_zone_replaces_the_rows_of_a_file_that_was_saved_again(store, import_text):
    import_text(NEWS, Kind.NEWS)
    import_text(NEWS.replace("\n", "\r\n"), Kind.NEWS, zone="America/Los_Angeles")
    assert times(store) == ["22:30"]


def test_a_corrected_zone_replaces_what_a_longer_export_shares(store, import_text):
    file = NEWS + "2024-01-19 14:30,Acme recovers\n"
    import_text(file, Kind.NEWS)
    import_text(file + "2024-01-22 14:30,Acme hires\n", Kind.NEWS, zone="America/Los_Angeles")
    assert times(store) == ["22:30"] * 3


def test_bars_that_do_not_know_their_file_are_replaced_by_its_right_reading(store, import_text):
    file = flat_prices({"2024-03-04 10:30": 10, "2024-03-04 11:30": 11, "2024-03-04 12:30": 12})
    import_text(file, stamps="start")
    with store.writing() as tables:
        tables._connection.execute("UPDATE prices SET origin = 0")
    import_text(file, stamps="end")
    bars = store.rows("ACME", Kind.PRICES, interval=HOURLY)
    assert (bars["known_at"].dt.hour.tolist(), bars["close"].tolist()) == ([15, 16, 17], [10, 11, 12])


def test_bars_read_again_with_another_date_format_leave_one_copy(store, import_text):
    file = flat_prices({"03/04/2024": 10})
    import_text(file, date_format="%d/%m/%Y", currency="EUR")
    import_text(file, date_format="%m/%d/%Y")
    assert [(each.rows, each.first, each.currency) for each in store.coverage()] == [
        (1, date(2024, 3, 4), "USD")
    ]


def test_importing_again_changes_nothing_and_keeps_no_copy(store, import_text):
    import_text(PRICES, name="first.csv")
    assert import_text(PRICES).warnings == []
    assert {Path(name).name for name in store.rows("ACME", Kind.PRICES, origins=True)["origin"]} == {
        "first.csv"
    }
    assert [store.undo().rows, store.undo().rows] == [0, 3]
    with pytest.raises(BadInputError, match="no import, fetch or removal to take back"):
        store.undo()


def test_another_companys_longer_file_needs_replace(store, import_text, replace_with):
    import_text(OURS)
    with pytest.raises(BadInputError, match=r"contradict.*--replace"):
        import_text(THEIRS)
    assert closes(store) == [100, 103, 101, 104]
    replace_with(THEIRS)
    assert "replaces 8 stored bars" in replace_with(OURS).warnings[0]
    import_text(OURS)
    assert closes(store) == [100, 103, 101, 104]
    assert ([store.undo().rows, store.undo().rows], len(closes(store))) == ([0, 8], 8)


def test_replace_keeps_the_bars_that_the_file_joins(store, import_text, replace_with):
    import_text(flat_prices(dict(zip(DAYS, [98, 99, 33, 32, 34, 31, 105, 106], strict=True))))
    replace_with(OURS)
    assert closes(store) == [98, 99, 100, 103, 101, 104, 105, 106]


def test_remove_goes_by_kind_day_and_interval(store):
    put_bars(store, daily_bars(dict.fromkeys(DAYS, 10)))
    put_bars(store, hourly_bars({"2024-03-05 15:30": 10}), "ACME", HOURLY)
    put(store, Kind.NEWS, known_at=["2024-03-05 03:00", "2024-03-05 15:00"], text="News")
    put(store, "profile", known_at=["2024-01-01"], name="Acme")

    def removed(*arguments, **options):
        return [(each.kind, each.rows) for each in remove(store, ["acme"], *arguments, **options)]

    assert removed(None, last=date(2024, 3, 4), first=date(2024, 3, 1)) == [("prices", 1), ("news", 1)]
    assert removed(interval=HOURLY) == [("prices", 1)]
    assert removed(Kind.FUNDAMENTALS) == [("profile", 1)]
    for options in ({"kind": Kind.SOCIAL}, {"first": date(2025, 1, 1)}):
        with pytest.raises(BadInputError, match="data list"):
            removed(**options)
    assert (removed(), store.catalogue(), store.names()) == ([("prices", 7), ("news", 1)], [], {})


def test_one_command_is_undone_whole_however_many_transactions_it_took(store):
    change = Change("fetch A B")
    for ticker in "AB":
        with store.writing(change) as tables:
            tables.put_bars(ticker, daily_bars({DAYS[0]: 10}))
    undone = store.undo()
    assert (undone.command, undone.tickers, undone.rows, store.catalogue()) == (
        "fetch A B",
        ["A", "B"],
        2,
        [],
    )


@pytest.mark.parametrize("seed", range(4))
def test_undo_walks_back_through_every_state(store, import_text, replace_with, planted, seed):
    random, states = np.random.default_rng(seed), []

    def put_some():
        kind = random.choice([name for name in SHAPES if name != Kind.PRICES])
        frame = next(iter(planted.other_kinds[kind].values())).head(8)
        with store.writing() as tables:
            tables.put(kind, "ACME", frame.sample(5, replace=True, random_state=random))

    commands = [
        put_some,
        put_some,
        lambda: import_text(NEWS, Kind.NEWS, zone=random.choice(["UTC", "UTC+1"])),
        lambda: import_text(NEWS.replace("14:30", "14:30Z"), Kind.NEWS),
        lambda: import_text(random.choice([OURS, THEIRS, PRICES]), currency=random.choice(["EUR", "USD"])),
        lambda: replace_with(random.choice([OURS, THEIRS])),
        lambda: remove(store, ["ACME"], last=date(random.choice([2021, 2024]), 3, 7)),
    ]
    for _ in range(25):
        before = everything(store)
        try:
            random.choice(commands)()
            states.append(before)
        except BadInputError:
            assert everything(store) == before
    assert len(store.history()) == len(states) > 12
    for state in reversed(states):
        store.undo()
        assert everything(store) == state
