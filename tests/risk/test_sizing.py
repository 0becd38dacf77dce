import datetime as dt
from types import SimpleNamespace

import numpy as np
import pytest

from local_agents.app.decide import size_decisions
from local_agents.backtest.window import Window
from local_agents.config import with_values
from local_agents.errors import BadInputError
from local_agents.ingest.readers.portfolio import read_portfolio
from local_agents.market.view import Market
from local_agents.risk.order import Order, Side
from local_agents.risk.sizing import Portfolio
from local_agents.settings import Settings
from local_agents.strategies.desk import backtest_orders
from tests.backtest.markets import day, market_of
from tests.conftest import CASES

MARKET = market_of(A=[100, 100], B=[50, 500])


def read(folder, name, text, encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return read_portfolio(folder / name)


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("p.csv", "ticker,shares\nAAPL,10\nBRK.B,-2.5\nCASH,1200.5\n", "utf-8"),
        (
            "p.csv",
            "Symbol;Quantity\r\naapl;4\r\nBRK.B;-2,5\r\n\r\nCash;1.200,50 €\r\nAAPL;6\r\nX;0",
            "utf-8-sig",
        ),
        (
            "p.txt",
            "My account\nSymbol\tQty\tValue\nAAPL\t10\t1\nBRK.B\t(2.5)\t1\nCASH\t--\t$1,200.50\n",
            "utf-16",
        ),
        ("p.json", '{"cash": 1200.5, "positions": {"aapl": 10, "BRK.B": -2.5}}', "utf-8-sig"),
        ("p.toml", "cash = 1200.5\n[positions]\nAAPL = 10\nBRK.B = -2.5\n", "utf-8"),
        (
            "p.json",
            '[{"ticker": "AAPL", "shares": 10}, {"ticker": "BRK.B", "shares": -2.5},'
            '{"ticker": "CASH", "shares": 1200.5}]',
            "utf-8",
        ),
    ],
)
def test_files_as_people_save_them(tmp_path, name, text, encoding):
    assert read(tmp_path, name, text, encoding) == Portfolio(
        cash=1200.5, positions={"AAPL": 10, "BRK.B": -2.5}
    )


@pytest.mark.parametrize(
    ("name", "cash", "shares"), [("fidelity", 4_000, 10), ("schwab", 4_000, 10), ("typed", 25_000, 120)]
)
def test_a_brokers_cash_rows_are_cash(name, cash, shares):
    found = read_portfolio(CASES / "broker-cash-rows" / f"{name}.csv")
    assert found == Portfolio(cash=cash, positions={"AAPL": shares})


@pytest.mark.parametrize(
    ("row", "cash", "positions"),
    [
        ("FCASH**,HELD IN FCASH,,$40.00", 140, {}),
        ("CORE**,FDIC-INSURED DEPOSIT SWEEP,40,$40.00", 140, {}),
        ("VMFXX,VANGUARD FEDERAL MONEY MARKET INVESTOR,40.5,40.5", 140.5, {}),
        ("SWVXX,,40,", 140, {}),
        ("Pending Activity,,,-$40.00", 60, {}),
        ("Cash and Money Market,--,--,($40.00)", 60, {}),
        (",Cash balance,,40", 140, {}),
        ("USD,,,40", 140, {}),
        ("CASH,,1,40", 140, {}),
        ("Futures Cash,--,--,--", 100, {}),
        ("Positions Total,--,--,$999.00", 100, {}),
        ("Total,,12,999", 100, {}),
        ("Roth account ...123,,,", 100, {}),
        ("COWZ,PACER US CASH COWS 100 ETF,2,$110.00", 100, {"COWZ": 2}),
        ("CASH,PATHWARD FINANCIAL INC,2,$140.00", 100, {"CASH": 2}),
        ("USD,PROSHARES ULTRA SEMICONDUCTORS,2,$130.00", 100, {"USD": 2}),
        ("VTI,VANGUARD TOTAL STOCK MARKET,2,not priced", 100, {"VTI": 2}),
    ],
)
def test_a_row_is_money_or_shares_by_what_it_means(tmp_path, row, cash, positions):
    found = read(tmp_path, "p.csv", f"Symbol,Description,Quantity,Market Value\n{row}\nCASH,,,100\n")
    assert found == Portfolio(cash=cash, positions=positions)


def test_a_last_row_with_no_number_is_not_dropped_in_silence(tmp_path, monkeypatch):
    monkeypatch.setattr("local_agents.ingest.readers.portfolio._log.warning", (warnings := []).append)
    assert read(tmp_path, "p.csv", "ticker,shares\nCASH,5\nAAPL,\n") == Portfolio(cash=5)
    assert "line 3 left out" in warnings[0]


@pytest.mark.parametrize(
    "text", ["Symbol,Currency,Quantity\nCASH,USD,4\nCASH,JPY,5\n", "ticker,shares\nUSD Cash,4\nJPY Cash,5\n"]
)
def test_cash_in_two_currencies_is_not_added_up(tmp_path, text):
    with pytest.raises(BadInputError, match="its cash is in JPY and USD"):
        read(tmp_path, "held.csv", text)
    assert read(tmp_path, "held.csv", text.replace("JPY", "USD")).cash == 9


def test_a_class_of_shares_may_follow_a_slash(tmp_path):
    assert read(tmp_path, "held.csv", "ticker,shares\nBRK/B,4\nCASH,5\n").positions == {"BRK-B": 4}


def test_a_table_can_give_the_peak(tmp_path):
    found = read(tmp_path, "p.csv", "ticker,shares\nCASH,5\nPeak equity,9\nNA,1\n")
    assert found == Portfolio(cash=5, peak_equity=9, positions={"NA": 1})


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("p.csv", "ticker,shares\nAAPL,10\n", "no row for cash"),
        ("p.csv", "ticker,weight\nAAPL,0.5\n", "no column for shares"),
        ("p.csv", "ticker,shares\nAAPL,\nCASH,1\n", "line 2: the number of shares is missing"),
        ("p.csv", "ticker,shares\nCASH,1\nApple Inc,1\n", "line 3: 'Apple Inc' is not a ticker"),
        ("p.csv", "ticker,shares\nCASH,1\nAAPL,ten\n", "line 3: shares 'ten' is not a number"),
        ("p.csv", "ticker,shares,value\nAAPL,,1900\nCASH,1,\n", "line 2: the number of shares is missing"),
        ("p.csv", "ticker,shares,worth\nBank sweep,,40\n", "line 2: the amount is missing"),
        ("p.csv", "ticker,shares,value\nCASH,10,700\n", "line 2: .*give the amount once"),
        ("p.csv", "ticker,shares\nCASH,1e308\n", "cash cannot be 1e.308"),
        ("p.json", '{"cash": 1,', "not valid JSON"),
        ("p.json", '{"positions": {"AAPL": 1}}', "cash is missing"),
        ("p.json", '{"cash": 1, "positions": {"AAPL": NaN}}', "positions.AAPL cannot be nan"),
        ("p.json", '{"cash": 1, "holdings": {"AAPL": 1}}', "'holdings' is not one of cash, positions"),
        ("p.toml", "cash = 1\npeak_equity = 0", "peak_equity cannot be 0"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, text, cause):
    with pytest.raises(BadInputError, match=f"{name}: .*{cause}"):
        read(tmp_path, name, text)


def decided(ticker, size=None, side=Side.LONG, closes=None, number=0, **terms):
    at = dt.datetime.combine(day(number), dt.time(21), dt.UTC)
    order = None if size is None else Order(side=side, size=size, **terms)
    return SimpleNamespace(
        ticker=ticker, date=day(number), as_of=at, order=order, closes=closes, revisions=()
    )


def limits(**values):
    free = {"costs.fee_bps": 0, "costs.slippage_bps": 0}
    return with_values(Settings(), free | {f"limits.{key}": value for key, value in values.items()})


def test_with_no_file_the_account_is_cash_shared_equally():
    orders = size_decisions(MARKET, [decided("B", 0.5), decided("A")], None, Settings())
    assert [(each.ticker, each.shares_to_trade, each.weight_after) for each in orders] == [
        ("B", 500, 0.25),
        ("A", 0, 0),
    ]


def test_other_holdings_count_towards_gross_at_the_prices_of_the_day():
    [order] = size_decisions(
        MARKET, [decided("A", 1)], Portfolio(cash=2_000, positions={"B": 160}), Settings()
    )
    assert (order.shares_to_trade, order.weight_after) == pytest.approx((20, 0.2))
    assert [cut.why for cut in order.cuts] == [
        "Cut from 50.0% to 20.0% of equity: all positions together may take 100.0%."
    ]


SIX = market_of(**{name: [100, 100] for name in "ABCDEF"})


@pytest.mark.parametrize(
    ("held", "decision", "rules", "shares", "limit", "stays"),
    [
        (170, decided("A", 0.5), {}, 0, None, True),
        (170, decided("A", 1), {}, 0, None, True),  # an equal share is 16.7%, but nobody set it
        (170, decided("A", 0.5), {"max_weight": 0.2}, 0, None, True),
        (170, decided("A", 0.5), {"max_gross": 0.1}, 0, None, True),
        (170, decided("A", 0.5), {"max_weight": 0.12}, -50, "max_weight", True),
        (170, decided("A", 1), {"preset": "strict"}, -120, "max_weight", False),
        (170, decided("A", 1), {"max_weight": 0.2}, 30, None, False),
        (170, decided("A", 0, Side.FLAT), {}, -170, None, False),
        (-170, decided("A", 0.5, Side.SHORT), {"allow_short": True}, 0, None, True),
        (
            -170,
            decided("A", 1, Side.SHORT),
            {"allow_short": True, "max_weight": 0.1},
            70,
            "max_weight",
            False,
        ),
        (-170, decided("A", 0, Side.FLAT), {}, 0, None, True),
        (-170, decided("A", 0, Side.FLAT), {"allow_short": False}, 170, "allow_short", False),
        (-170, decided("A", 1), {"max_weight": 0.1}, 270, None, False),
    ],
)
def test_only_a_limit_that_the_user_set_trades_against_a_decision(
    held, decision, rules, shares, limit, stays
):
    portfolio = Portfolio(cash=99_500 - 100 * held, positions={"A": held} | dict.fromkeys("BCDEF", 1))
    [order] = size_decisions(SIX, [decision], portfolio, limits(**rules))
    assert (order.shares_to_trade, bool(order.note)) == (pytest.approx(shares), stays)
    assert [(cut.limit, f"limits.{limit}" in cut.why) for cut in order.cuts] == [(limit, True)] * bool(limit)


def test_no_trade_goes_against_its_decision_under_the_default_limits():
    random = np.random.default_rng(0)
    for _ in range(40):
        held = dict(zip("ABCDEF", random.integers(-100, 300, 6).tolist(), strict=True))
        sides = [list(Side)[number] for number in random.integers(3, size=6)]
        decisions = [
            decided(name, random.random() * abs(side.sign), side)
            for name, side in zip(held, sides, strict=True)
        ]
        orders = size_decisions(SIX, decisions, Portfolio(cash=70_000, positions=held), Settings())
        for side, order in zip(sides, orders, strict=True):
            assert order.shares_to_trade * (1 if side is Side.LONG else -1) >= 0


@pytest.mark.parametrize(
    ("decision", "shares", "cuts"),
    [
        (decided("A", 1), 0, ["max_drawdown"]),
        (decided("A", 0, Side.FLAT), -30, []),
        (decided("A", closes=Side.LONG), -30, []),
        (decided("A", closes=Side.SHORT), 0, []),
    ],
)
def test_in_a_drawdown_only_sales_pass(decision, shares, cuts):
    portfolio = Portfolio(cash=7_000, positions={"A": 30}, peak_equity=12_500)
    [order] = size_decisions(MARKET, [decision], portfolio, limits(max_drawdown=0.15))
    assert (order.shares_to_trade, [cut.limit for cut in order.cuts]) == (pytest.approx(shares), cuts)


@pytest.mark.parametrize(
    ("portfolio", "cause"),
    [
        (Portfolio(cash=1, positions={"Z": 1}), "holds Z, which has no price"),
        (Portfolio(cash=0, positions={"B": -1}), "worth -50.00"),
    ],
)
def test_a_portfolio_that_cannot_be_valued_is_refused(portfolio, cause):
    with pytest.raises(BadInputError, match=cause):
        size_decisions(MARKET, [decided("A", 1)], portfolio, Settings())


def test_decide_and_the_simulation_cut_alike():
    moves = np.random.default_rng(0).normal(0, 0.03, (2, 40))
    closes = 100 * np.exp(np.c_[moves + moves[0], np.zeros(2)].cumsum(axis=1))
    market, settings = market_of(A=closes[0], B=closes[1]), limits(max_added_var=0.02)
    decisions = [decided("A", 1, number=39), decided("B", 1, Side.SHORT, number=39)]
    orders = size_decisions(market, decisions, None, settings)
    fills = backtest_orders(market, Window(first=day(40), last=day(40)), decisions, settings).simulation.fills
    assert [cut.limit for order in orders for cut in order.cuts] == ["max_added_var"] * 2
    assert {fill.ticker: fill.shares for fill in fills} == pytest.approx(
        {order.ticker: order.shares_to_trade for order in orders}
    )


def test_a_stop_quoted_before_a_split_is_met_on_the_stored_basis():
    bars = market_of(A=[25, 25, (25, 25, 20, 21)]).bars("A").assign(split=[1, 1, 4])
    window = Window(first=day(1), last=day(2))
    fills = backtest_orders(
        Market({"A": bars}), window, [decided("A", 1, stop=90)], limits()
    ).simulation.fills
    assert [fill.price for fill in fills] == [25, 22.5]
