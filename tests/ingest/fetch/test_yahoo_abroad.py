"""Outside the US, Yahoo mixes units and currencies."""

import pytest

from tests.ingest.fetch.standins import DAYS, Fault, Listing
from tests.ingest.fetch.test_yahoo import bars

PRICES = "ACME.L --kind prices"
EX_DAY = DAYS[10]


def london(closes, currency="GBp", **fields):
    return Listing(dict(zip(DAYS, closes, strict=False)), zone="Europe/London", currency=currency, **fields)


def steps(before, after):
    return [before] * 10 + [after] * 9


@pytest.mark.parametrize("closes", [steps(250.0, 2.5), steps(2.5, 250.0), [250.0, 2.5, 2.5, *[250.0] * 16]])
def test_pounds_among_pence_are_mended(fetch, services, store, closes):
    services.listings["ACME.L"] = london(closes)
    assert "a hundred times off" in fetch(PRICES).err
    assert bars(store, "ACME.L")["close"].tolist() == [250] * 19


@pytest.mark.parametrize(
    ("currency", "closes", "listed", "paid"),
    [("GBp", (250.0, 245.0), 0.05, 5), ("GBP", (2.5, 2.45), 5, 0.05)],
)
def test_a_dividend_in_the_other_unit_is_mended(fetch, services, store, currency, closes, listed, paid):
    services.listings["ACME.L"] = london(steps(*closes), currency, dividends={EX_DAY: listed})
    assert "dividend in another unit" in fetch(PRICES).err
    assert bars(store, "ACME.L")["dividend"].sum() == pytest.approx(paid)


@pytest.mark.parametrize(
    ("paid_in", "listed", "paid"),
    [("USD", 0.05, 4), ("EUR", 0.09, 8), ("GBP", 0.04, 4), ("GBp", 4, 4)],  # a dollar is £0.80 or €0.90
)
def test_a_dividend_in_another_currency_is_converted_at_the_close_before(
    fetch, services, store, paid_in, listed, paid
):
    adjusted = dict(zip(DAYS, steps(250 - listed, 250.0 - paid), strict=True))
    services.listings |= {
        "ACME.L": london(
            steps(250.0, 250.0 - paid), dividends={EX_DAY: listed}, paid_in=paid_in, adjusted=adjusted
        ),
        "GBP=X": london(steps(0.8, 0.7)),
        "EUR=X": london(steps(0.9, 0.95)),
    }
    assert ("converted to GBp" in fetch(PRICES).err) == (paid_in != "GBp")
    assert bars(store, "ACME.L")["dividend"].sum() == pytest.approx(paid)


def test_a_dividend_that_cannot_be_converted_is_not_stored_as_listed(fetch, services, store):
    services.listings["ACME.L"] = london(steps(250.0, 246.0), dividends={EX_DAY: 0.05}, paid_in="USD")
    services.faults["GBP=X"] = Fault(503)
    ran = fetch(PRICES)
    assert (ran.status, store.catalogue()) == (1, [])
    assert "the dollar's rate in GBP for its dividends" in ran.err


@pytest.mark.parametrize(("dividend", "adjusted"), [(1, 90.0), (10, 90.0), (10, 81.0)])
def test_a_funds_capital_gain_is_paid_once(fetch, services, store, dividend, adjusted):
    """It is listed beside the dividend or in it, and then Yahoo may adjust for it twice."""
    services.listings["ACME"] = Listing(
        dict(zip(DAYS, steps(100.0, 90.0), strict=True)),
        dividends={EX_DAY: dividend},
        gains={EX_DAY: 9},
        adjusted=dict(zip(DAYS, steps(adjusted, 90.0), strict=True)),
        meta={"instrumentType": "MUTUALFUND"},
    )
    fetch("ACME --kind prices")
    assert bars(store)["dividend"].sum() == pytest.approx(10)


def test_a_split_that_yahoo_has_not_applied_is_mended(fetch, services, store):
    services.listings["ACME.L"] = london(steps(1000.0, 250.0), splits={EX_DAY: 4})
    assert "had not been adjusted for" in fetch(PRICES).err
    assert bars(store, "ACME.L")["close"].tolist() == [250] * 19


@pytest.mark.parametrize(
    ("closes", "currency"),
    [([2.5] * 19, "GBp"), ([2.5] * 19, "GBP"), ([250.0] * 17 + [2.5] * 2, "GBp"), ([250.0] * 19, "GBP")],
)
def test_a_few_new_bars_take_the_unit_of_the_stored_ones(fetch, services, store, closes, currency):
    services.listings["ACME.L"] = london([250.0] * 17)
    fetch(PRICES)
    services.listings["ACME.L"] = london(closes, currency)
    assert fetch(f"{PRICES} --from {DAYS[-1]}").status == 0
    assert bars(store, "ACME.L")["close"].tolist() == [250] * 19
    assert store.catalogue()[0].currency == "GBp"


def test_a_consolidation_of_a_hundred_shares_is_no_change_of_unit(fetch, services, store):
    services.listings["ACME.L"] = london([2.5] * 17)
    fetch(PRICES)
    services.listings["ACME.L"] = london([250.0] * 19, splits={DAYS[17]: 0.01})
    fetch(f"{PRICES} --from {DAYS[-1]}")
    assert bars(store, "ACME.L")["close"].tolist() == [250] * 19


def test_hourly_bars_that_share_none_with_the_stored_ones_take_their_unit(fetch, services, store):
    for day, close in (("2024-03-04", 250.0), ("2024-03-05", 2.5)):
        listing = services.listings["ACME.L"] = london([])
        listing.closes = {f"{day} 09:00": close, f"{day} 10:00": close}
        assert fetch(f"{PRICES} --interval 1h").status == 0
    assert bars(store, "ACME.L", "1h")["close"].tolist() == [250] * 4
