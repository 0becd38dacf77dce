import pytest

from local_agents.market.kinds import Kind
from tests.ingest.fetch.standins import Fault, Filing, Listing

BOTH = "--kind fundamentals insider --from 2024-01-01"


def statements(name, sender, filings):
    """`filings` maps a filing day to the revenue that it gives for each year."""
    facts = [
        {"start": f"{year}-01-01", "end": f"{year}-12-31", "val": value}
        | {"accn": f"{sender:010}-{filed[2:4]}-000001", "form": "10-K", "filed": filed}
        for filed, years in filings.items()
        for year, value in years.items()
    ]
    return {"entityName": name, "facts": {"us-gaap": {"Revenues": {"units": {"USD": facts}}}}}


@pytest.fixture
def reorganise(services, monkeypatch):
    """The old filer goes on as a subsidiary, with a revenue of 1."""
    monkeypatch.setenv("SEC_CONTACT", "Ann Lee ann@example.com")

    def run(ticker, new, old, *, sender=7, past=(10, 20)):
        services.listings[ticker], services.ciks[ticker] = Listing(), new
        before = {"2024-02-01": {2022: 10, 2023: 20}, "2025-02-04": {2024: 1}}
        services.facts[old] = statements("Old Finance", old, before)
        after = {"2025-02-03": {2022: past[0], 2023: past[1], 2024: 30}}
        services.facts[new] = statements("New Holdings", sender, after)
        services.filings = [
            Filing("2024-03-05 12:00", [("S", 1, 10)], issuer=old, filer=old),
            Filing("2024-10-01 12:00", [], form="8-K12B", filer=new),
            Filing("2024-11-05 12:00", [("S", 2, 10)], issuer=new, filer=new),
        ]

    return run


def history(store, ticker):
    revenues = store.rows(ticker, Kind.FUNDAMENTALS)["value"].tolist()
    return revenues, store.rows(ticker, Kind.INSIDER)["shares"].tolist()


WHOLE = ([10, 20, 10, 20, 30], [1, 2])


@pytest.mark.parametrize(
    ("ticker", "new", "old", "sender", "options"),
    [
        ("XOM", 2115436, 34088, 7, ""),
        ("BLK", 2012383, 1364742, 7, ""),
        ("ACME", 43, 42, 42, ""),
        ("ACME", 43, 42, 7, "--former-cik 0000000042"),
    ],
)
def test_a_new_filer_gets_the_history_of_its_predecessor(
    fetch, store, reorganise, ticker, new, old, sender, options
):
    reorganise(ticker, new, old, sender=sender)
    ran = fetch(f"{ticker} {BOTH} {options}")
    assert (ran.status, history(store, ticker)) == (0, WHOLE)
    assert f"once filed under CIK {old}" in ran.err
    assert store.profiles(ticker)["name"].tolist() == ["", "New Holdings"]


def test_a_successor_that_has_not_yet_reported(fetch, services, store, reorganise):
    reorganise("XOM", 2115436, 34088)
    del services.facts[2115436]
    services.facts[34088] = statements("Exxon Mobil", 34088, {"2024-02-01": {2023: 20}})
    assert (fetch(f"XOM {BOTH}").status, history(store, "XOM")) == (0, ([20], [1, 2]))


def test_a_spin_off_does_not_get_the_history_of_the_parent_that_filed_for_it(fetch, store, reorganise):
    reorganise("ACME", 43, 42, sender=42, past=(3, 4))
    ran = fetch(f"ACME {BOTH}")
    assert (ran.status, history(store, "ACME")) == (0, ([3, 4, 30], [2]))
    assert "CIK 43 start on 2025-02-03" in ran.err and "--former-cik" in ran.err


def test_a_failed_predecessor_keeps_the_present_statements_and_is_asked_again(
    fetch, services, store, reorganise
):
    reorganise("ACME", 43, 42)
    services.faults["companyfacts/CIK0000000042"] = Fault(503)
    ran = fetch(f"ACME {BOTH} --former-cik 42")
    assert (ran.status, history(store, "ACME")) == (1, ([10, 20, 30], [1, 2]))
    services.faults.clear()
    assert (fetch(f"ACME {BOTH}").status, history(store, "ACME")) == (0, WHOLE)


def test_a_mistyped_id_is_named_and_not_remembered(fetch, reorganise):
    reorganise("ACME", 43, 42)
    ran = fetch(f"ACME {BOTH} --former-cik 24")
    assert ran.status == 1 and ran.err.count("CIK 24; check --former-cik") == 2
    assert fetch(f"ACME {BOTH}").status == 0
