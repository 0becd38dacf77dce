import re

import pandas as pd
import pytest

from local_agents.errors import BadInputError
from local_agents.market.calendar.exchanges import NEW_YORK, exchange_of, require_known_market
from local_agents.market.calendar.intervals import Interval


@pytest.mark.parametrize(
    ("yahoo", "others"),
    [
        ("600519.SS", "600519.SH 600519.SHG 600519.XSHG 600519.CH 600519.CN SH600519 SH.600519 830799.BJ"),
        ("005930.KS", "005930.KO 005930.KR 005930.XKRX"),
        ("7203.T", "7203.JP 7203.JT 7203.TSE 130A.T N225.INDX ^NKX"),
        ("0700.HK", "00700.HK HK.00700 700.XHKG"),
        ("VOD.L", "VOD.UK VOD.LN VOD.LSE VOD.LON VOD.XLON BT.A.L"),
        ("NESN.SW", "NESN.S NESN.VX NESN.CH"),
        ("SAP.DE", "SAP.GY SAP.XETRA SAP.DEX"),
        ("BBD-B.TO", "BBD.B.TO SHOP.CN SHOP.TRT"),
        ("2222.SR", "2222.SE 2222.SA"),
        ("BTC-USD", "BTC-USD.CC BTCUSDT.P BTC.X 1INCH-USD"),
        ("USDJPY=X", "USDJPY USD_JPY USD.JPY USDJPY.FOREX EURJPY.PRO"),
        ("CL=F", "CLZ24.NYM DX-Y.NYB XAUUSD"),
    ],
)
def test_other_vendors_spellings_mean_the_same_market(yahoo, others):
    assert exchange_of(yahoo) != NEW_YORK
    for ticker in others.split():
        require_known_market(ticker)
        assert exchange_of(ticker) == exchange_of(yahoo), ticker


US_NAMES = (
    "AAPL AAPL.US AAPL.O AAPL.OQ IBM.N IBM.XNYS 10107.US BRK.B BF.B BRK-B BRK.B.US ACME.U ACME.UN "
    "ACME.WS ACME.WS.A ACME.RT BAC.PRL BAC.PR.L BAC.PB BAC-PL ^GSPC GSPC.INDX T001 3M SIM-A"
)


@pytest.mark.parametrize("ticker", US_NAMES.split())
def test_us_names_and_share_classes_are_new_yorks(ticker):
    require_known_market(ticker)
    assert exchange_of(ticker) == NEW_YORK


@pytest.mark.parametrize(
    ("ticker", "likely"),
    [
        ("005930", "005930.KS"),
        ("A005930", "005930.KS"),
        ("600519", "600519.SS"),
        ("000001", "000001.SZ"),
        ("7203", "7203.T"),
        ("130A", "130A.T"),
        ("0700", "0700.HK"),
        ("00700", "0700.HK"),
        ("5", "0005.HK"),
        ("600519.XX", "600519.SS"),
        ("600519.A", "600519.SS"),
        ("600519_SH", "600519.SH"),
        ("005930KS", "005930.KS"),
        ("SAP.XETA", "SAP.DE"),
        ("ENEL.IT", "ENEL.MI"),
        ("BAC.PE", "BAC-PE"),
        ("LSE.VOD", "VOD.L"),
        ("ACME.ZZ", "ACME.L"),
    ],
)
def test_a_name_that_gives_no_market_is_refused_with_spellings_that_work(ticker, likely):
    with pytest.raises(BadInputError, match=f"such as {re.escape(likely)}[, ]") as refusal:
        require_known_market(ticker)
    for offered in re.findall(r"\w+\.[A-Z]+", str(refusal.value).partition("such as")[2]):
        require_known_market(offered)
    assert exchange_of(ticker) == NEW_YORK  # What is already stored under it still reads.


@pytest.mark.parametrize(
    ("ticker", "day", "close", "currency"),
    [
        ("600997.SH", "2024-03-05", "07:00", "CNY"),
        ("CEZ.PR", "2024-03-05", "15:20", "CZK"),
        ("SAP.F", "2024-03-05", "21:00", "EUR"),
        ("2222.SR", "2024-03-03", "12:00", "SAR"),
        ("QNBK.QA", "2024-03-03", "10:15", "QAR"),
        ("VNM.VN", "2024-03-05", "08:00", "VND"),
    ],
)
def test_a_markets_close_and_currency(ticker, day, close, currency):
    exchange = exchange_of(ticker)
    closes = exchange.closes(pd.DatetimeIndex([day]))
    assert closes.to_numpy().tolist() == [[pd.Timestamp(f"{day} {close}Z"), False]]
    assert exchange.currency == currency


def test_a_market_with_no_list_of_holidays_keeps_its_weekdays_and_hours():
    doha = exchange_of("QNBK.QA")
    assert doha.sessions(pd.Timestamp("2024-03-07"), pd.Timestamp("2024-03-10")).day.tolist() == [7, 10]
    assert doha.periods_per_year(Interval.parse("1h")) == 252 * 4
