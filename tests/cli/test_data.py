import pytest

from local_agents.market.kinds import Kind
from local_agents.market.store.market_store import MarketStore
from tests.market.samples import HOURLY, daily_bars, hourly_bars, put, put_bars


@pytest.fixture
def store(home):
    return MarketStore(home / "data" / "market.sqlite")


@pytest.mark.parametrize("kind", Kind)
def test_show_gives_every_kind_oldest_first_up_to_an_instant(cli, kind):
    line = f"data show {'SIM-UNRATE' if kind is Kind.MACRO else 'SIM-A'} --kind {kind} --as-of"
    times = [row["known_at"] for row in cli(f"{line} 2021-03-01 --json").json["rows"]]
    assert times == sorted(times)
    assert "2020-11-01" < times[-1] <= "2021-03-01T21:00:00Z"
    assert f"(simulated): {len(times)} rows" in cli(f"{line} 2021-03-01").out
    assert "(simulated): 0 rows" in cli(f"{line} 2010-03-01").out


def test_show_gives_prices_as_stored_at_each_interval(cli, store):
    put_bars(store, daily_bars({"2024-01-11": 0.012345, "2024-01-12": 0.0125}, split=[1, 4]))
    put_bars(store, hourly_bars({"2024-01-11 20:30": 0.0124}), "ACME", HOURLY)
    (daily,) = cli("data show acme --as-of 2024-01-11 --json").json["rows"]
    (hourly,) = cli("data show acme --interval 60m --json").json["rows"]
    assert [(row["date"], row["known_at"], row["close"]) for row in (daily, hourly)] == [
        ("2024-01-11", "2024-01-11T21:00:00Z", 0.012345),
        ("2024-01-11T20:30:00Z", "2024-01-11T21:00:00Z", 0.0124),
    ]
    assert "0.012345" in cli("data show acme").out
    assert cli("data show acme --interval 1wk").status == 2


def test_show_withholds_a_later_profile(cli, store):
    put(store, "profile", known_at=["2024-01-20"], name="Acme")
    line = "data show ACME --kind fundamentals --json"
    assert cli(line).json["profile"]["name"] == "Acme"
    assert cli(f"{line} --as-of 2024-01-12").json["profile"] is None


def test_show_keeps_stored_text_from_driving_the_terminal(cli, store):
    text = "Café \x1b[2Jnews\r\nsecond \u202eline"
    put(store, Kind.NEWS, known_at=["2024-01-20"], text=text, publisher="A\x07B", estimated=True)
    assert (
        "2024-01-20 00:00 ~  A B        Café [2Jnews second line\n" in cli("data show ACME --kind news").out
    )
    assert cli("data show ACME --kind news --json").json["rows"][0]["text"] == text


def test_list_shows_interval_estimates_and_gaps(cli, store):
    put_bars(store, daily_bars(dict.fromkeys(["2024-01-09", "2024-01-11", "2024-01-13", "2024-01-19"], 10)))
    line = next(line for line in cli("data list").out.splitlines() if line.startswith("ACME"))
    assert " ".join(line.split()) == (
        "ACME prices 1d USD 4 2024-01-09 2024-01-19 1 2, the longest 2024-01-12 to 2024-01-18"
    )
    assert cli("data list --json").json["series"][0]["gaps"][0] == {
        "first": "2024-01-10",
        "last": "2024-01-10",
    }
