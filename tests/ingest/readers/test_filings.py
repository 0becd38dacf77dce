import json

import pandas as pd
import pytest

from local_agents.errors import BadInputError
from local_agents.ingest.readers.insider import read_insider
from local_agents.ingest.readers.macro import read_macro
from local_agents.ingest.readers.macro_releases import estimate_releases
from local_agents.ingest.readers.statements.layouts import read_fundamentals
from local_agents.ingest.readers.statements.sec import from_company_facts
from local_agents.ingest.tabular.options import ReadOptions
from local_agents.market.view import Market
from tests.market.filings import flat_bars, utc


@pytest.fixture
def read(tmp_path):
    def run(reader, content, ticker="ACME", **options):
        path = tmp_path / ("upload.csv" if isinstance(content, str) else "upload.json")
        path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
        return reader(path, ticker, ReadOptions(**options))

    return run


def days(times):
    return [f"{time:%Y-%m-%d %H:%M}" for time in pd.DatetimeIndex(times).tz_convert("America/New_York")]


def fact(value, filed="2024-02-01", start="2023-01-01", form="10-K", end="2023-12-31"):
    return {"start": start, "end": end, "val": value, "accn": filed, "form": form, "filed": filed}


def company(unit="USD", **concepts):
    tagged = {concept: {"units": {unit: facts}} for concept, facts in concepts.items()}
    return {"entityName": "Acme Inc.", "facts": {"us-gaap": tagged}}


def test_each_filing_gives_its_best_concept_and_proxies_none():
    rows, profile, _ = from_company_facts(
        company(
            "EUR",
            SalesRevenueNet=[fact(90), fact(80, "2024-08-01")],
            Revenues=[fact(100)],
            CostOfRevenue=[fact(60)],
            NetIncomeLoss=[fact(0.007, "2024-04-01", form="DEF 14A")],
        )
    )
    assert rows[["metric", "value"]].values.tolist() == [
        ["gross_profit", 40],
        ["revenue", 100],
        ["revenue", 80],
    ]
    assert days(rows["known_at"]) == ["2024-02-01 23:59", "2024-02-01 23:59", "2024-08-01 23:59"]
    assert profile[["name", "currency"]].values.tolist() == [["", "EUR"], ["Acme Inc.", "EUR"]]
    assert days(profile["known_at"]) == ["2024-02-01 23:59", "2024-08-01 23:59"]


@pytest.mark.parametrize(
    "parts",
    [
        {"LongTermDebtNoncurrent": 90, "LongTermDebtCurrent": 10, "LongTermDebt": 100, "CommercialPaper": 5},
        {"LongTermDebtNoncurrent": 90, "DebtCurrent": 15, "LongTermDebtCurrent": 10, "CommercialPaper": 5},
        {"LongTermDebt": 100, "LongTermDebtCurrent": 10, "CommercialPaper": 5},
    ],
)
def test_no_part_of_debt_is_counted_twice(parts):
    rows, _, _ = from_company_facts(
        company(**{name: [fact(part, start=None)] for name, part in parts.items()})
    )
    assert rows[["metric", "value"]].values.tolist() == [["debt", 105]]


def test_a_figure_filed_before_its_period_ended_is_left_out():
    rows, _, warnings = from_company_facts(company(Revenues=[fact(1), fact(2, end="2032-12-31")]))
    assert rows["value"].tolist() == [1]
    assert warnings == ["1 figure filed before the period ended left out (revenue)"]


def polygon(timeframe, start, **dates):
    lines = {
        "revenues": {"value": 10, "unit": "USD"},
        "diluted_average_shares": {"value": 5, "unit": "shares"},
    }
    report = {"timeframe": timeframe, "start_date": start, "end_date": "2023-12-31", "tickers": ["ACME"]}
    return report | dates | {"financials": {"income_statement": lines}}


def test_polygons_fourth_quarter_takes_the_annual_reports_date_and_no_share_count(read):
    annual = polygon(
        "annual", "2023-01-01", filing_date="2024-02-02", acceptance_datetime="2024-02-01T23:48:30Z"
    )
    fourth = polygon("quarterly", "2023-10-01")
    (reading,) = read(read_fundamentals, {"results": [polygon("ttm", "2023-01-02"), fourth, annual]}, None)
    assert (reading.ticker, reading.rows["metric"].tolist()) == (
        "ACME",
        ["diluted_shares", "revenue", "revenue"],
    )
    assert days(reading.rows["known_at"]) == ["2024-02-02 23:59"] * 3
    (alone,) = read(read_fundamentals, [fourth])
    assert (days(alone.rows["known_at"]), alone.rows["estimated"].tolist()) == (["2024-05-02 23:59"], [True])


@pytest.mark.parametrize(
    "text",
    [
        "Period End,Filing Date,Total Revenue,Total Assets\n"
        "2023-09-30,2023-11-01,1200.5,\n2023-12-31,2024-02-01,1300,9000\n",
        "end;filed;period;Sales;assets\n31.12.2023;01.02.2024;Q4;1.300,00;9000\n30.09.2023;01.11.2023;Q3;1.200,50;-\n",
        "metric,start,end,value,filed\nrevenue,2023-07-01,2023-09-30,1200.5,2023-11-01\n"
        "Revenues,2023-10-01,2023-12-31,1300,2024-02-01\nAssets,,2023-12-31,9000,2024-02-01\n"
        "auditor,,2023-12-31,Smith,2024-02-01\n",
    ],
)
def test_long_and_wide_tables_give_the_same_rows(read, text):
    (reading,) = read(read_fundamentals, text)
    assert reading.rows[["metric", "start", "value"]].values.tolist() == [
        ["revenue", pd.Timestamp("2023-07-01"), 1200.5],
        ["assets", pd.NaT, 9000],
        ["revenue", pd.Timestamp("2023-10-01"), 1300],
    ]
    assert days(reading.rows["known_at"]) == ["2023-11-01 23:59", "2024-02-01 23:59", "2024-02-01 23:59"]
    assert not reading.rows["estimated"].any()


def test_a_table_of_several_companies_with_no_filing_dates(read):
    text = "ticker,date,period,capex,currency\nAA,2023-12-31,FY,-5,USD\nBB,2023-12-31,Q4,7,eur\n"
    first, second = read(read_fundamentals, text, None)
    assert first.rows[["start", "value", "estimated"]].values.tolist() == [
        [pd.Timestamp("2023-01-01"), 5, True]
    ]
    assert days(first.rows["known_at"]) == ["2024-05-02 23:59"]
    assert "no filing date" in first.warnings[0]
    assert (second.ticker, second.profile["currency"].tolist()) == ("BB", ["EUR"])


def test_insider_trades_count_from_their_filing(read):
    (reading,) = read(
        read_insider,
        "Filing Date,Trade Date,Insider Name,Title,Trade Type,Qty,Price\n"
        '2024-02-05 16:30:00,2024-02-01,Ann,董事,S - Sale+OE,"-1,000",$10.50\n'
        "2024-02-06,2025-02-01,Bo,,Purchase,200,0\n"
        ",2024-02-01,Cy,CEO,g,5,\n"
        "2024-02-06,2024-02-01,Di,CEO,S,,\n",
    )
    rows = reading.rows
    assert days(rows["known_at"]) == ["2024-02-05 16:30", "2024-02-06 23:59", "2024-02-15 23:59"]
    assert rows[["code", "shares", "estimated"]].values.tolist() == [
        ["S", 1000, False],
        ["P", 200, False],
        ["G", 5, True],
    ]
    assert rows["price"].fillna(-1).tolist() == [10.5, -1, -1]
    assert rows["traded_on"][1] == pd.Timestamp("2024-02-06")
    for cause in ("after its own filing", "no number of shares", "no filing date"):
        assert any(cause in warning for warning in reading.warnings)


@pytest.mark.parametrize(
    "text",
    [
        "observation_date,UNRATE\n2024-01-01,3.7\n2024-02-01,\n2024-03-01,3.8\n",
        "DATE,UNRATE\n2024-01-01,3.7\n2024-02-01,.\n2024-03-01,3.8\n",
        "Datum;Value\n31.03.2024;3,8\n29.02.2024;\n31.01.2024;3,7\n",
    ],
)
def test_macro_values_count_from_a_late_estimate_of_their_release(read, text):
    (reading,) = read(read_macro, text, "UNRATE")
    assert reading.rows["value"].tolist() == [3.7, 3.8]
    assert days(reading.rows["known_at"]) == ["2024-02-12 23:59", "2024-04-12 23:59"]
    assert reading.rows["estimated"].all()
    assert "as last revised" in reading.warnings[-1]


@pytest.mark.parametrize(
    "content",
    [
        "date,release,value\n2024-01-01,2024-03-16,3.9\n2024-01-01,2024-02-02,3.7\n",
        "observation_date,UNRATE_20240202,UNRATE_20240301,UNRATE_20240316\n2024-01-01,3.7,3.7,3.9\n",
        "period_start_date,UNRATE,realtime_start_date,realtime_end_date\n"
        "2024-01-01,3.7,2024-02-02,2024-03-15\n2024-01-01,3.9,2024-03-16,9999-12-31\n",
        {
            "observations": [
                {"realtime_start": day, "realtime_end": "9999-12-31", "date": "2024-01-01", "value": value}
                for day, value in (("2024-02-02", "3.7"), ("2024-03-16", "3.9"))
            ]
        },
    ],
)
def test_a_figure_revised_30_days_after_a_decision_gives_its_first_value(read, content):
    (reading,) = read(read_macro, content, "UNRATE")
    assert (reading.rows["value"].tolist(), reading.warnings) == ([3.7, 3.9], [])
    market = Market({"ACME": flat_bars()}, macro={"UNRATE": reading.rows})
    assert market.view("ACME", utc("2024-02-02 21:00")).macro() == {}
    assert market.view("ACME", utc("2024-02-15 21:00")).macro()["UNRATE"]["value"].tolist() == [3.7]


def test_a_download_of_several_series_at_two_frequencies(read):
    text = "observation_date,DGS10,HOUST\n2024-01-31,4,\n2024-02-01,4.1,1500\n"
    text += "2024-02-02,4.2,\n2024-03-01,4,1400\n"
    yields, starts = read(read_macro, text, "FREDGRAPH", in_folder=True)
    assert (yields.ticker, days(yields.rows["known_at"])[0]) == ("DGS10", "2024-02-01 23:59")
    assert (starts.ticker, days(starts.rows["known_at"])[0]) == ("HOUST", "2024-05-09 23:59")


@pytest.mark.parametrize(
    ("series", "period", "published"),
    [
        ("CPIAUCSL", "2024-01-01", "2024-02-13"),
        ("CPIAUCSL", "2015-01-01", "2015-02-26"),
        ("CPIAUCSL", "2013-09-01", "2013-10-30"),
        ("UNRATE", "2024-12-01", "2025-01-10"),
        ("UNRATE", "2013-09-01", "2013-10-22"),
        ("UNRATE", "2025-09-01", "2025-11-20"),
        ("A191RL1Q225SBEA", "2024-01-01", "2024-04-25"),
        ("A191RL1Q225SBEA", "2018-10-01", "2019-02-28"),
        ("A191RL1Q225SBEA", "2025-07-01", "2025-12-23"),
        ("DGS10", "2024-01-12", "2024-01-16"),  # A Friday before a holiday.
        ("CSUSHPINSA", "2024-02-01", "2024-04-30"),
    ],
)
def test_an_estimate_is_not_before_the_real_release_nor_weeks_after(series, period, published):
    (estimate,) = estimate_releases(series, pd.DatetimeIndex([period]))
    assert utc(f"{published} 22:00") < estimate < utc(published) + pd.Timedelta(days=22)


@pytest.mark.parametrize("series", ["DGS10", "UNRATE", "OTHER"])
@pytest.mark.parametrize(("frequency", "span"), [("MS", 1), ("QS", 3), ("YS", 12)])
def test_estimates_follow_their_periods_in_order(series, frequency, span):
    periods = pd.date_range("1990-01-01", "2027-01-01", freq=frequency)
    estimates = estimate_releases(series, periods)
    assert estimates.is_monotonic_increasing
    assert (estimates.tz_localize(None) > periods + pd.DateOffset(months=span)).all()


@pytest.mark.parametrize(
    ("reader", "content", "cause"),
    [
        (read_fundamentals, company(), "no usable statement figure"),
        (read_fundamentals, company(Revenues=[{"val": 1}]), "not laid out as the SEC's"),
        (read_fundamentals, {"facts": []}, "not laid out as the SEC's"),
        (read_fundamentals, [{"financials": {}}], "not laid out as Polygon's"),
        (read_fundamentals, [polygon("ttm", "2023-01-01")], "no usable statement figure"),
        (read_fundamentals, [polygon("annual", "2023-01-01", cik=n) for n in "12"], "several companies"),
        (read_fundamentals, "date,revenue\n2023-12-31,5\n", "how long a period is"),
        (read_fundamentals, "date,revenue\n2023-12-31,\n", "no usable statement figure"),
        (read_fundamentals, "date,metric,value\n2023-12-31,staff,5\n", "no usable statement figure"),
        (read_fundamentals, "date,staff\n2023-12-31,5\n", "no column for a metric"),
        (
            read_fundamentals,
            "date,period,revenue\n2023-12-31,Q4,5\n2023-12-31,Q4,6\n",
            "line 3 gives another",
        ),
        (read_insider, "filing_date,shares\n2024-01-02,5\n", "no column for code"),
        (read_insider, "filing_date,code,shares\n,S,5\n", "no row has both"),
        (read_macro, "date,value\n2024-01-01,.\n", "no row of ACME"),
        (read_macro, "date,value\n,1\n", "no row of ACME"),
        (read_macro, "date,value\n2024-01-01,1\n2024-01-01,2\n", "line 3 gives a second value"),
        (read_macro, "date,GDP,DFF\n2024-01-01,1,2\n", "no column for ACME"),
    ],
)
def test_bad_files_are_refused_by_cause(read, reader, content, cause):
    with pytest.raises(BadInputError, match=cause):
        read(reader, content)


@pytest.mark.parametrize(
    ("written", "start"),
    [
        *((month, "2023-10-01") for month in ("2023-10", "202310", "2023M10", "Oct 2023")),
        *((quarter, "2023-10-01") for quarter in ("2023Q4", "2023-Q4", "Q4 2023")),
        ("2023", "2023-01-01"),
        ("1/31/62", "1962-01-31"),
        ("31-Jan-62", "1962-01-31"),
        ("1/31/24", "2024-01-31"),
    ],
)
def test_macro_periods_as_offices_and_spreadsheets_write_them(read, written, start):
    (reading,) = read(read_macro, f"date,value\n{written},3.1%\n")
    assert reading.rows[["period", "value"]].to_numpy().tolist() == [[pd.Timestamp(start), 3.1]]


def test_amounts_and_shares_in_different_units_are_refused(read):
    text = "end,period,net_income,eps,shares_outstanding\n2023-09-30,FY,96995,6.13,"
    assert len(read(read_fundamentals, text + "15550")[0].rows) == 3
    with pytest.raises(BadInputError, match="is 983 times net_income, so their units differ"):
        read(read_fundamentals, text + "15550061")


@pytest.mark.parametrize(
    ("zone", "known"), [("Asia/Tokyo", "2024-04-03 23:59"), ("America/Los_Angeles", "2024-04-04 02:59")]
)
def test_a_date_alone_ends_no_sooner_than_the_exchanges_day(read, zone, known):
    (reading,) = read(read_insider, "filing_date,code,shares\n2024-04-03,S,10\n", zone=zone)
    assert days(reading.rows["known_at"]) == [known]
