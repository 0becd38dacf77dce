import logging

import pytest

from local_agents.market.kinds import Kind
from tests.ingest.fetch.standins import FRED_KEY, Fault, fred_error

RELEASES = [
    ("2024-01-01", "2024-02-02", 3.7),
    ("2024-01-01", "2024-03-08", 3.8),
    ("2024-02-01", "2024-03-08", 3.9),
    ("2024-03-01", "2024-04-05", ""),
    ("2024-04-01", "2024-05-03", 4.0),
]
FIRST = [("2024-01", "02-03 04:59", 3.7, False), ("2024-02", "03-09 04:59", 3.9, False)]
FIRST += [("2024-04", "05-04 03:59", 4.0, False)]


@pytest.fixture(autouse=True)
def series(services):
    services.releases["UNRATE"] = list(RELEASES)


@pytest.fixture
def key(monkeypatch):
    monkeypatch.setenv("FRED_API_KEY", FRED_KEY)


def stored(store):
    return [
        (f"{row.period:%Y-%m}", f"{row.known_at:%m-%d %H:%M}", row.value, row.estimated)
        for row in store.rows("UNRATE", Kind.MACRO).itertuples()
    ]


@pytest.mark.parametrize(("page_size", "most_vintages"), [(100, 2000), (1, 2), (2, 3)])
def test_a_key_gives_first_releases_however_they_are_paged(
    fetch, services, store, key, monkeypatch, page_size, most_vintages
):
    services.page_size, services.most_vintages = page_size, most_vintages
    monkeypatch.setattr("local_agents.ingest.fetch.fred.VINTAGES_A_REQUEST", most_vintages)
    assert fetch("--series unrate").status == 0
    assert stored(store) == FIRST


def test_without_a_key_values_are_revised_and_dates_estimated(fetch, store):
    ran = fetch("--series UNRATE")
    assert ran.status == 0 and "set FRED_API_KEY for first releases" in ran.err
    assert stored(store) == [
        ("2024-01", "02-13 04:59", 3.8, True),
        ("2024-02", "03-13 03:59", 3.9, True),
        ("2024-04", "05-14 03:59", 4.0, True),
    ]


def test_a_fetch_without_the_key_adds_no_revision(fetch, store, key, monkeypatch):
    fetch("--series UNRATE --from 2024-02-01")
    monkeypatch.delenv("FRED_API_KEY")
    assert fetch("--series UNRATE").status == 0
    assert stored(store) == [("2024-01", "02-13 04:59", 3.8, True), *FIRST[1:]]


def test_a_series_with_no_vintages_comes_from_the_public_file(fetch, services, store, key):
    services.faults["api."] = fred_error("The series does not exist in ALFRED but may exist in FRED.")
    assert "FRED keeps no first releases of it" in fetch("--series UNRATE").err
    assert [estimated for *_, estimated in stored(store)] == [True] * 3


@pytest.mark.parametrize("given", ["", FRED_KEY])
def test_an_unknown_series_is_bad_input(fetch, monkeypatch, given):
    monkeypatch.setenv("FRED_API_KEY", given)
    ran = fetch("--series NOSUCH")
    assert ran.status == 2 and "NOSUCH: FRED has no such series" in ran.err


@pytest.mark.parametrize(
    "body", ["", "observation_date,UNRATE\n", "<html>\nSorry\n</html>", "DATE,UNRATE\n2024-0"]
)
def test_an_empty_or_broken_public_file_stores_nothing(fetch, services, store, body):
    services.faults["fredgraph"] = Fault(body=body)
    ran = fetch("--series UNRATE")
    assert (ran.status, store.catalogue()) == (1, [])
    assert "nothing stored for UNRATE" in ran.err


def test_a_rate_limit_is_waited_out(fetch, services, store, key):
    services.faults["observations"] = Fault(429, times=2, headers={"Retry-After": 0})
    assert fetch("--series UNRATE").status == 0
    assert stored(store) == FIRST


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (Fault(429), "limiting requests"),
        (Fault(500), "HTTP 500"),
        (Fault(body="{", cut=True), "broke off"),
        (Fault(body={"count": 5, "observations": []}), "incomplete"),
        (fred_error("The value for variable api_key is not registered."), "does not accept the key"),
        (fred_error(f"Cannot serve {FRED_KEY}."), "Cannot serve"),
    ],
)
def test_a_failure_stores_nothing_and_never_shows_the_key(
    fetch, services, store, key, caplog, fault, message
):
    caplog.set_level(logging.DEBUG)
    services.faults["observations"] = fault
    ran = fetch("--series UNRATE --debug --json")
    assert (ran.status, store.catalogue()) == (1, [])
    assert "UNRATE" in ran.err and message in ran.err
    assert "api_key=" in caplog.text
    assert FRED_KEY not in ran.out + ran.err + caplog.text


def test_a_malformed_key_is_refused_without_being_shown(fetch, services, monkeypatch):
    monkeypatch.setenv("FRED_API_KEY", f"'{FRED_KEY}'")
    ran = fetch("--series UNRATE")
    assert (ran.status, services.calls) == (2, [])
    assert "FRED_API_KEY is not a FRED key" in ran.err and FRED_KEY not in ran.err


def test_recession_dates_come_only_as_first_released(fetch, services, store, monkeypatch):
    services.releases["USREC"] = [("2020-03-01", "2020-04-01", "0"), ("2020-03-01", "2020-06-09", "1")]
    ran = fetch("--series USREC UNRATE")
    assert ran.status == 1 and "no release lag makes them safe; set FRED_API_KEY" in ran.err
    assert [series.ticker for series in store.catalogue()] == ["UNRATE"]
    monkeypatch.setenv("FRED_API_KEY", FRED_KEY)
    assert fetch("--series USREC").status == 0
    assert store.rows("USREC", Kind.MACRO)["value"].tolist() == [0]
