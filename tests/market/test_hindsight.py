import pandas as pd
import pytest

from local_agents.errors import BadInputError
from local_agents.ingest.readers.macro import read_macro
from local_agents.market.hindsight import is_dated_in_hindsight
from local_agents.market.view import Market
from tests.market.filings import flat_bars, utc


@pytest.fixture
def read(tmp_path):
    def run(content, ticker=None):
        (tmp_path / "series.csv").write_text(content)
        return read_macro(tmp_path / "series.csv", ticker)

    return run


def test_which_series_are_written_after_the_fact():
    late = ["USREC", "USRECD", "USRECQM", "USARECDP", "EUROREC", "4BIGEURORECM", "RECPROUSM156N", "GDPPOT"]
    timely = ["UNRATE", "SAHMREALTIME", "FGRECPT", "GDP", "RRSFS", "JHGDPBRINDX"]
    assert list(filter(is_dated_in_hindsight, late + timely)) == late


@pytest.mark.parametrize(
    ("content", "ticker"),
    [
        ("observation_date,USREC\n2020-03-01,1\n", None),
        ("observation_date,USREC\n2020-03-01,1\n", "SLUMP"),
        ("date,value\n2020-03-01,1\n", "USRECM"),
    ],
)
def test_one_with_no_release_dates_is_refused(read, content, ticker):
    with pytest.raises(BadInputError, match="no release lag makes them safe; import ALFRED's vintages"):
        read(content, ticker)


def test_the_other_series_of_its_file_are_read(read):
    (reading,) = read("observation_date,USREC,UNRATE\n2020-03-01,1,4.4\n")
    assert reading.ticker == "UNRATE" and "USREC cannot be stored" in reading.warnings[-1]


def test_its_vintages_are_read(read):
    (reading,) = read("observation_date,USREC_20200401,USREC_20200609\n2020-03-01,0,1\n")
    assert reading.rows["value"].tolist() == [0, 1] and not reading.rows["estimated"].any()


def test_a_value_that_was_stored_with_an_estimated_release_reaches_no_decision():
    rows = pd.DataFrame(
        {
            "period": pd.to_datetime(["2008-01-01", "2008-02-01", "2008-01-01"]),
            "value": [1.0, 1.0, 1.0],
            "known_at": [utc("2008-04-11"), utc("2008-05-10"), utc("2008-12-02")],
            "estimated": [True, True, False],
        }
    )
    market = Market({"ACME": flat_bars(10.0)}, macro={"USREC": rows, "UNRATE": rows})
    assert list(market.view("ACME", utc("2008-06-01")).macro()) == ["UNRATE"]
    assert market.view("ACME", utc("2009-01-01")).macro()["USREC"]["known_at"].tolist() == [utc("2008-12-02")]
