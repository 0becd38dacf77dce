import pytest

from local_agents.ingest.importer import import_file
from local_agents.market.kinds import Kind
from local_agents.market.store.market_store import MarketStore
from tests.ask.conftest import Reader, ask


@pytest.fixture(scope="module")
def amazon(shared_data, tmp_path_factory):
    store = MarketStore(tmp_path_factory.mktemp("amazon") / "market.sqlite")
    import_file(store, shared_data / "prices" / "AMZN.csv", Kind.PRICES, "AMZN")
    import_file(store, shared_data / "fundamentals" / "AMZN.json", Kind.FUNDAMENTALS, "AMZN")
    return store


def test_price_and_revenue_are_compared_over_the_same_dates(amazon):
    text = ask(amazon, "Has AMZN's stock kept pace with its revenue growth?", Reader(pace=1)).text
    assert text.startswith("AMZN's stock has more than kept pace")
    assert "rose 13.53%, from 193.25 USD at the close of 2024-06-28 to 219.39 on 2025-06-30" in text
    assert "revenue rose 10.87%, to 670.04 billion USD in the twelve months to 2025-06-30" in text


def test_earnings_a_share_are_on_one_basis_across_a_split(amazon):
    answer = ask(amazon, "Amazon's EPS since 2022", Reader(growth=1))
    before = answer.tools[0].result.eps.twelve_months.before
    assert before.value == pytest.approx(64.81 / 20, abs=0.01)  # as filed for 2021, then split 20 for 1


def test_an_old_price_says_that_it_is_adjusted(amazon):
    question = "Amazon on 3 January 2022"
    assert "adjusted for the split of 2022-06-06" in ask(amazon, question, Reader(price=1)).text
    assert "closed at 3,408.09" in ask(amazon, question, Reader(price=1), as_of="2022-02-01").text
