import shutil

import pytest

from local_agents.ingest.importer import import_file
from local_agents.market.kinds import Kind
from local_agents.market.store.market_store import MarketStore
from tests.ask.conftest import ask, call

FILINGS = """\
filing_date,transaction_date,insider,title,code,shares,price
2024-01-29,2024-01-26,Ada,Chief Executive Officer,S,1000,100
2024-01-30,2024-01-29,Ben,CFO,S,700,101
2024-01-30,2024-01-29,Ben,CFO,A,9000,0
2024-01-30,2024-01-29,Fund,,S,5000,7
2024-01-31,2024-01-30,Ben,CFO,S,500,102
2024-02-01,2024-01-31,Cy,Director,P,200,90
"""


@pytest.fixture(scope="module")
def filed(store, tmp_path_factory):
    home = tmp_path_factory.mktemp("filed")
    filed = MarketStore(shutil.copytree(store.path.parent, home / "data") / store.path.name)
    (home / "filings.csv").write_text(FILINGS)
    import_file(filed, home / "filings.csv", Kind.INSIDER, "AAPL")
    return filed


def test_insiders_trades_come_from_the_filings_and_not_the_headlines(filed):
    answer = ask(filed, "Are insiders selling?")
    assert [each.call.name for each in answer.tools] == ["insider_trades"]
    # 100,000 + 70,700 + 51,000. Neither the grant nor the fund's sale of a 7 dollar stock counts.
    assert answer.text.startswith(
        "AAPL's insiders sold 2,200 shares for 221,700 USD (3 trades by 2 insiders) and bought 200 shares "
        "for 18,000 USD (1 trade by 1 insider)"
    )


@pytest.mark.parametrize(
    ("question", "opening"),
    [
        ("Any insider buying at Apple?", "AAPL's insiders bought 200 shares"),
        ("Did Apple's CEO sell?", "AAPL's insiders with CEO in their title sold 1,000 shares"),
        ("Which Apple insider sold the most?", "Who sold the most AAPL:\n- Ben (CFO) sold 1,200 shares"),
        ("When did an Apple insider last sell?", "The latest: Ben (CFO) sold 500 shares at 102.00"),
        ("Are Amazon's insiders selling?", "No insider filing for AMZN is stored"),
        ("How much of Apple do insiders own?", "`ask` cannot answer"),
    ],
)
def test_the_answer_opens_with_what_was_asked(filed, question, opening):
    assert ask(filed, question).text.startswith(opening)


def test_a_trade_is_unknown_until_it_is_filed(filed):
    """A filing with no time is known from the end of its day, so not at that day's close."""
    sold = [
        call(filed, "insider_trades", ticker="AAPL", end="2024-02-02", as_of=day)["sales"]["shares"]["value"]
        for day in ("2024-01-30", "2024-01-31", "2024-02-01")
    ]
    assert sold == [1000, 1700, 2200]
    assert "No insider filing" in call(filed, "insider_trades", ticker="AAPL", as_of="2024-01-26")
