"""Correlation, beta, Sharpe, distance from the high and rankings, against Python's own `statistics`."""

import math
import random
import statistics
from itertools import accumulate

import pandas as pd
import pytest

from local_agents.ask.mcp.financials import year_of_dividends
from local_agents.ingest.importer import import_file
from local_agents.market.calendar.exchanges import NEW_YORK
from local_agents.market.calendar.open_days import open_days
from local_agents.market.kinds import Kind
from local_agents.market.store.market_store import MarketStore
from tests.ask.conftest import ask, call
from tests.conftest import CASES

DAYS = open_days(NEW_YORK, pd.Timestamp("2023-12-29"), pd.Timestamp("2024-03-28")).rename("date")
JANUARY = 21  # its sessions
BETAS = {"SPY": 1.0, "AAPL": 1.5, "AMZN": 0.5, "GOOGL": -0.5, "MSFT": 2.0, "NVDA": 0.0, "TSLA": 1.0}


def _returns():
    draw = random.Random(8)
    market = [draw.gauss(0.001, 0.01) for _ in DAYS[1:]]
    return {
        ticker: [beta * each + draw.gauss(0, 0.01) * (ticker != "SPY") for each in market]
        for ticker, beta in BETAS.items()
    }


RETURNS = _returns()


def closes(ticker):
    return list(accumulate(RETURNS[ticker], lambda close, change: close * (1 + change), initial=100.0))


def sharpe(returns):
    return statistics.mean(returns) / statistics.stdev(returns) * math.sqrt(252)


def _store(folder, sessions):
    store = MarketStore(folder / "data" / "market.sqlite")
    with store.writing() as tables:
        for ticker in BETAS:
            close = pd.Series(closes(ticker), DAYS)
            prices = {"open": close, "high": close + 1, "low": close - 1, "close": close}
            bars = NEW_YORK.closes(DAYS).assign(**prices, volume=1e6, dividend=0.0, split=1.0)
            tables.put_bars(ticker, bars.iloc[: sessions + 1], adjustment="splits")
    return store


@pytest.fixture(scope="module")
def market(tmp_path_factory):
    return _store(tmp_path_factory.mktemp("market"), len(DAYS))


@pytest.fixture(scope="module")
def january(tmp_path_factory):
    return _store(tmp_path_factory.mktemp("january"), JANUARY)


def test_a_correlation_is_asked_for_and_given(market):
    due = statistics.correlation(RETURNS["AAPL"], RETURNS["AMZN"])
    answer = ask(market, "How correlated are Apple and Amazon?")
    assert answer.text.startswith(f"The correlation of AAPL and AMZN was {due:.2f}, over 61 daily returns")
    assert answer.route == "quant" and "P/E" not in answer.text


@pytest.mark.parametrize(
    ("question", "ticker", "benchmark"),
    [
        ("What is Apple's beta to SPY?", "AAPL", "SPY"),
        ("googl beta", "GOOGL", "SPY"),
        ("Beta of SPY to Apple?", "SPY", "AAPL"),
    ],
)
def test_a_beta_is_the_slope_on_the_benchmark(market, question, ticker, benchmark):
    due = statistics.linear_regression(RETURNS[benchmark], RETURNS[ticker]).slope
    assert ask(market, question).text.startswith(f"{ticker}'s beta to {benchmark} was {due:.2f}")


def test_the_most_correlated_pair_leads(market):
    pairs = [("AAPL", "AMZN"), ("AAPL", "MSFT"), ("AMZN", "MSFT")]
    first, second = max(pairs, key=lambda pair: statistics.correlation(*map(RETURNS.get, pair)))
    text = ask(market, "Correlation matrix for AAPL, AMZN and MSFT").text
    assert text.startswith(f"{first} with {second} has the highest correlation")
    assert "two to five stored tickers" in ask(market, "Which two stocks are the most correlated?").text


def test_a_sharpe_ratio_is_in_excess_of_the_rate_given(market):
    excess = [each - (1.04 ** (1 / 252) - 1) for each in RETURNS["AAPL"]]
    assert f"was {sharpe(RETURNS['AAPL']):.2f} " in ask(market, "Apple's Sharpe this year").text
    assert (
        f"was {sharpe(excess):.2f} " in ask(market, "Apple's Sharpe this year, at a 4% risk-free rate").text
    )


def test_the_best_sharpe_is_not_the_best_return(market):
    best = max(BETAS, key=lambda each: sharpe(RETURNS[each]))
    assert best != max(BETAS, key=lambda each: closes(each)[-1])
    text = ask(market, "Which had the best Sharpe?").text
    assert text.startswith(f"{best} has the highest Sharpe ratio of the 7 tickers ranked")
    assert f"- {best}: {sharpe(RETURNS[best]):.2f}" in text


def test_the_five_worst_are_of_everything_stored(market):
    worst = sorted(BETAS, key=lambda each: closes(each)[-1])[:5]
    lines = ask(market, "The five worst in my universe?").text.splitlines()[1:]
    assert lines == [f"- {each}: {closes(each)[-1] - 100:.2f}%" for each in worst]


def test_the_distance_from_the_high_comes_before_the_high(market):
    high = max(closes("AMZN")[1:]) + 1
    due = f"AMZN is {100 * (1 - closes('AMZN')[-1] / high):.2f}% below its high of {high:.2f}"
    assert ask(market, "How far off its high is Amazon?").text.startswith(due)


def test_a_ranking_names_those_without_the_figure(store):
    ranking = call(store, "rank_tickers", metric="price_to_earnings")
    assert [(each["ticker"], each["value"]) for each in ranking["places"]] == [("AAPL", 19.17)]  # 92 / 4.80
    assert [each["ticker"] for each in ranking["left_out"]] == ["AMZN"]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("correlation_and_beta", {"ticker": "AAPL"}),
        ("period_statistics", {"ticker": "AAPL"}),
        *(("rank_tickers", {"metric": each}) for each in ("return", "sharpe", "beta", "below_high", "close")),
    ],
)
def test_later_bars_change_nothing(market, january, tool, arguments):
    then = call(market, tool, **arguments, as_of="2024-01-31")
    assert then["as_of"] == "2024-01-31"
    assert then == call(january, tool, **arguments) != call(market, tool, **arguments)


@pytest.fixture(scope="module")
def lookalikes(tmp_path_factory):
    """Holds the shares DOW, TECH and NET, and the index ^DJI."""
    store = MarketStore(tmp_path_factory.mktemp("lookalikes") / "data" / "market.sqlite")
    import_file(store, CASES / "word-taken-for-ticker" / "prices.csv", Kind.PRICES, None)
    return store


@pytest.mark.parametrize(
    ("question", "tickers"),
    [
        ("Did ACME beat the Dow?", ["ACME", "^DJI"]),
        ("Did ACME beat DOW?", ["ACME", "DOW"]),
        ("Why did ACME fall in the tech sell-off?", ["ACME"]),
        ("What is ACME's net income?", ["ACME"]),
        ("How did TECH do this week?", ["TECH"]),
    ],
)
def test_a_word_is_not_taken_for_a_ticker(lookalikes, question, tickers):
    arguments = ask(lookalikes, question).tools[0].call.arguments
    assert arguments.get("tickers", [arguments.get("ticker")]) == tickers


@pytest.mark.parametrize(
    ("last", "due"),
    [("2023-02-08", 4), ("2023-02-10", 4), ("2024-02-09", 4), ("2024-12-31", 1), ("2025-06-02", 0)],
)
def test_a_year_holds_four_quarterly_dividends_however_their_dates_drift(last, due):
    days = (
        "2022-02-04 2022-05-06 2022-08-05 2022-11-04 2023-02-10 2023-05-12 2023-08-11 2023-11-10 2024-02-09"
    )
    paid = pd.Series(1.0, pd.to_datetime(days.split()))
    assert year_of_dividends(paid.reindex(pd.bdate_range("2022-01-03", last), fill_value=0)) == due
