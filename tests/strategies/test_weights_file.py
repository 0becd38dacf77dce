import pytest

from local_agents.errors import BadInputError
from local_agents.ingest.tabular.options import ReadOptions
from local_agents.market.calendar.intervals import Interval
from local_agents.strategies.weights_file import Omitted, read_weights
from tests.backtest.markets import hold


@pytest.fixture
def read(tmp_path):
    def read(text, allow_short=True, omitted=None, **options):
        path = tmp_path / "weights.csv"
        path.write_bytes(text.encode())
        return read_weights(path, ReadOptions(**options), allow_short=allow_short, omitted=omitted)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "date,ticker,weight\n2024-01-02,AAPL,0.6\n2024-01-15,AAPL,0\n",
        "\ufeffDate, Symbol, Weight\r\n\r\n1/15/2024, aapl ,0\r\n1/2/2024,aapl,.6",
        "My strategy\nticker;date;weight\nAAPL;02.01.2024;0,6\nAAPL;15.01.2024;0\n;;\n",
        "date\tticker\tweight\n2024-01-02\tAAPL\t60%\n2024-01-15\tAAPL\t0%\n",
        "date,ticker,Weight (%)\n2024-01-02,AAPL,60\n2024-01-15,AAPL,0\n",
        ",date,ticker,weight,stop\n0,2024-01-02 00:00:00-05:00,AAPL,0.6,NaN\n1,2024-01-15,AAPL,0.0,\n",
    ],
)
def test_files_as_people_save_them(read, text):
    assert read(text) == [hold(1, "AAPL", 0.6), hold(14, "AAPL", 0)]


def test_stop_and_target_are_optional_on_each_row(read):
    text = (
        'date,ticker,weight,stop,target\n2024-01-01,A,1.5,$95,"1,100.50"\n2024-01-01,B,1,,7\n2024-01-01,C,1\n'
    )
    assert read(text) == [
        hold(0, "A", 1.5, stop=95, target=1100.5),
        hold(0, "B", 1, target=7),
        hold(0, "C", 1),
    ]


def test_a_short_with_every_term(read):
    text = "date,ticker,weight,stop,target,trail,horizon,Zone Low,zone_high\n"
    text += "2024-01-01,NA,-50%,110,90,5,3,100,102"
    assert read(text) == [hold(0, "NA", -0.5, stop=110, target=90, trail=5, horizon=3, zone=(100, 102))]
    with pytest.raises(BadInputError, match=r"line 2: .* long only; .*limits\.allow_short=true"):
        read(text, allow_short=False)


def test_times_of_day_count_on_intraday_bars_alone(read):
    text = "date,ticker,weight\n2024-01-02 10:00,AAPL,1\n2024-01-02 16:00+00:00,AAPL,0\n"
    found = read(text, interval=Interval.parse("1h"))
    assert [f"{target.at:%H:%M %Z}" for target in found] == ["15:00 UTC", "16:00 UTC"]
    with pytest.raises(BadInputError, match="both for AAPL on 2024-01-02;"):
        read(text)


def test_an_ambiguous_date_needs_its_layout(read):
    text = "date,ticker,weight\n02/01/2024,A,1\n"
    with pytest.raises(BadInputError, match="--date-format"):
        read(text)
    assert read(text, date_format="%d/%m/%Y") == [hold(1, "A", 1)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2024-01-01,a,0.2", "line 2 and line 3 are both for A on 2024-01-01"),
        ("2024-01-02,A,-60", "line 3: .* write -60% or -0.6"),
        ("2024-01-02,A,-1,90,100", r"line 3: the stop \(90\) of a short must be above the target"),
        ("2024-01-02,A,1,,,2.5", "line 3: the horizon 2.5 is not a whole number"),
        ("2024-01-02,A,1,,,,99", "line 3: a zone needs both"),
        ("2024-01-02,A,NaN", "line 3: the weight is empty or NaN"),
        ("2024-01-02,A,inf", "line 3: weight 'inf' is not a number"),
        ("2024-01-02,A,half", "line 3: weight 'half' is not a number"),
        ("2024-01-02,A,60", "line 3: .* write 60% or 0.6"),
        ("2024-01-02,,1", "line 3: the ticker is missing"),
        ("2024-01-02,Apple Inc,1", "line 3: 'Apple Inc' is not a ticker"),
        (",A,1", "line 3: the date is missing"),
        ("2024-02-30,A,1", "line 3: '2024-02-30' is not a date"),
        ("2024-01-02,A,1,0,", "line 3: the stop 0 is not a price"),
        ("2024-01-02,A,1,5%,", "line 3: stop '5%' is not a number"),
        ("2024-01-02,A,1,110,100", r"line 3: the stop \(110\) of a long must be below the target"),
    ],
)
def test_a_bad_row_is_named_with_its_cause(read, row, cause):
    with pytest.raises(BadInputError, match=f"weights.csv: {cause}"):
        read(f"date,ticker,weight,stop,target,horizon,zone_low\n2024-01-01,A,1,,\n{row}\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("date,ticker,weight\n", "no rows"),
        ("date,name,share\n2024-01-02,AAPL,0.5\n", "no column for .*ticker, weight"),
        ("date,A,B\n2024-01-02,0.5,50\n", "line 2, column 'B': .* write 50% or 0.5"),
        ("date,A,a\n2024-01-02,0.5,0.5\n", "two columns are headed 'A'"),
        ("date,A,B\n2024-01-02,0.5,\n2024-01-02,,0.5\n", "line 3 repeats an earlier date"),
        ("date,A,B\n2024-01-02,0.5,\n,,0.5\n", "line 3: the date is missing"),
        ("date,A,B\n2024-01-02,0,\n", "holds no position"),
        ("2024-01-02,A,1\n2024-01-03,A,0\n", "no column for .*ticker, weight"),
    ],
)
def test_a_file_of_another_shape_is_refused(read, text, cause):
    with pytest.raises(BadInputError, match=cause):
        read(text)


def test_a_date_alone_among_times_waits_for_its_close(read):
    text = "date,ticker,weight\n2025-01-02 10:00,BTCUSDT,1\n2025-01-03 00:00,BTCUSDT,-1\n2025-01-03,BTCUSDT,0"
    found = read(text, interval=Interval.parse("1h"))
    assert [f"{target.at:%d %H:%M}" for target in found] == ["02 10:00", "03 00:00", "03 23:59"]


@pytest.mark.parametrize(
    ("written", "ticker", "day"),
    [
        ("2024-01-09T21:00-05:00", "7203.T", 10),
        ("2024-01-09T21:00-05:00", "BTC-USD", 10),
        ("2024-01-10T06:00+09:00", "AAPL", 9),
        ("2024-01-10T00:00Z", "AAPL", 10),
    ],
)
def test_a_time_in_another_zone_counts_on_the_exchanges_day(read, written, ticker, day):
    assert read(f"date,ticker,weight\n{written},{ticker},1\n")[0].date.day == day


def test_a_side_column_may_not_contradict_the_weight(read):
    assert read("date,ticker,weight,side\n2024-01-02,A,-0.5,short\n")[0].weight == -0.5
    with pytest.raises(BadInputError, match="line 2: 'Side' says Short but the weight is a long"):
        read("date,ticker,weight,Side\n2024-01-02,A,0.5,Short\n")


ROTATION = [hold(1, "A", 0.6), hold(1, "DAY", 0.4), hold(14, "A", 0), hold(14, "DAY", 1), hold(15, "DAY", 0)]


@pytest.mark.parametrize(
    "text",
    [
        "date,A,DAY,NEVER\n2024-01-02,0.6,0.4,\n2024-01-15,,1,\n2024-01-16,,,\n",
        "date,A,DAY\n2024-01-16,0.0,0.0\n2024-01-15,NaN,1.0\n2024-01-02,0.6,0.4\n",
        ",Date,a,day,Cash,Total\n0,2024-01-02,60%,40%,0%,100%\n1,2024-01-15,-,100%,0%,100%\n2,2024-01-16,,,100%,\n",
        "Date;A (%);DAY (%)\n02.01.2024;60,0;40\n15.01.2024;;100\n16.01.2024;;\n",
    ],
)
def test_each_row_of_a_matrix_is_the_whole_portfolio(read, text):
    assert read(text) == ROTATION


def test_a_matrix_may_have_its_dates_as_an_unnamed_index(read):
    assert read(",A,B,C\n2024-01-02,0.6,,-0.4\n") == [hold(1, "A", 0.6), hold(1, "C", -0.4)]


def test_a_matrix_keeps_its_blanks_on_request(read):
    found = read("date,A,B\n2024-01-02,0.6,\n2024-01-03,,0.4\n2024-01-04,0,\n", omitted=Omitted.KEEP)
    assert found == [hold(1, "A", 0.6), hold(2, "B", 0.4), hold(3, "A", 0)]


def test_a_name_that_is_left_out_is_closed_once(read):
    text = "date,ticker,weight\n2024-01-04,C,1\n2024-01-03,B,1\n2024-01-02,A,-0.5\n2024-01-02,B,0.5\n"
    assert read(text, omitted=Omitted.CLOSE) == [
        *(hold(1, "A", -0.5), hold(1, "B", 0.5)),
        *(hold(2, "A", 0), hold(2, "B", 1)),
        *(hold(3, "B", 0), hold(3, "C", 1)),
    ]


def test_one_instant_is_one_portfolio_though_it_is_two_dates(read):
    rows = [f"2024-01-09T21:00-05:00,{ticker},0.5" for ticker in ("AAPL", "7203.T")]
    found = read("\n".join(["date,ticker,weight", *rows]), omitted=Omitted.CLOSE)
    assert found == [hold(8, "AAPL", 0.5), hold(9, "7203.T", 0.5)]


def test_on_intraday_bars_each_time_is_a_portfolio(read):
    text = "date,ticker,weight\n2024-01-02 10:00,A,1\n2024-01-02 12:00,B,1\n"
    found = read(text, omitted=Omitted.CLOSE, interval=Interval.parse("1h"))
    assert [(f"{each.at:%H:%M}", each.ticker, each.weight) for each in found] == [
        ("15:00", "A", 1),
        ("17:00", "A", 0),
        ("17:00", "B", 1),
    ]
