import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from local_agents.errors import BadInputError
from local_agents.market.kinds import Kind
from local_agents.market.store.schemas import PRICE_COLUMNS
from local_agents.market.view import Market
from tests.market.samples import daily_bars, put, put_bars, utc

LONG_AGO = utc("2000-01-01")
SPLIT = daily_bars(
    {"2024-01-10": 25, "2024-01-11": 26, "2024-01-12": 27},
    volume=400.0,
    dividend=[0, 0.25, 0],
    split=[1, 1, 4],
)


def moving_average(bars):
    return bars[["close"]].ewm(span=5).mean()


def everything(view):
    cuts = (view.news, view.posts, view.insider_trades, view.book)
    profile = pd.DataFrame([view.profile() or {}])
    frames = [view.prices(), view.derived(moving_average), view.fundamentals(), profile]
    return [*frames, *(cut(LONG_AGO) for cut in cuts), *view.macro().values()]


def with_another_future(frame, at, random):
    later = frame["known_at"] > at
    numbers = {name: frame[name].mask(later, random.uniform(1, 9)) for name in frame.select_dtypes("float")}
    texts = {name: frame[name].mask(later, "Rewritten") for name in frame.select_dtypes("str")}
    return frame.assign(**numbers, **texts)[~later | (random.random(len(frame)) < 0.8)].sample(
        frac=1, random_state=random
    )


def with_a_last_split(bars, ratio):
    adjusted = {name: bars[name] / ratio for name in [*PRICE_COLUMNS, "dividend"]}
    split = np.where(bars.index == bars.index.max(), ratio, 1.0)
    return bars.assign(**adjusted, volume=bars["volume"] * ratio, split=split)


@pytest.mark.parametrize("seed", range(8))
def test_nothing_after_an_instant_changes_one_bit_of_the_view_at_it(planted, planted_market, seed):
    random = np.random.default_rng(seed)
    kinds = {
        kind: frames if kind == Kind.MACRO else {"SIM-A": frames["SIM-A"]}
        for kind, frames in planted.other_kinds.items()
    }
    edges = next(iter([planted.bars, *kinds.values()][seed].values()))["known_at"]
    at = edges.iloc[random.integers(len(edges) * 0.9 + 1)] + pd.Timedelta(random.integers(-1, 2))
    bars = with_a_last_split(
        with_another_future(planted.bars["SIM-A"], at, random), random.choice([3, 7, 0.1])
    )
    altered = Market.of(
        {"SIM-A": bars},
        {
            kind: {name: with_another_future(frame, at, random) for name, frame in frames.items()}
            for kind, frames in kinds.items()
        },
    )
    expected = everything(planted_market.view("SIM-A", at))
    later = altered.view("SIM-A", at + pd.Timedelta(days=900))
    for view in (altered.view("SIM-A", at), altered.until(at).view("SIM-A", at), later.earlier(at)):
        for found, frame in zip(everything(view), expected, strict=True):
            assert_frame_equal(found, frame, check_exact=True)
    original = Market.of({"SIM-A": planted.bars["SIM-A"]}, kinds)
    assert altered.until(at).fingerprints() == original.until(at).fingerprints() != original.fingerprints()


def test_a_view_quotes_prices_as_they_were_on_its_day():
    market = Market({"ACME": SPLIT})
    eve, day = SPLIT["known_at"].iloc[1:]
    before = market.view("ACME", eve).prices()
    assert before[["close", "volume", "dividend", "split"]].to_numpy().tolist() == [
        [100, 100, 0, 1],
        [104, 100, 1, 1],
    ]
    assert market.view("ACME", day).prices()["close"].tolist() == [25, 26, 27]
    assert [market.later_splits("ACME", at) for at in (LONG_AGO, eve, day)] == [4, 4, 1]


def test_a_derivation_runs_once_for_all_views(planted_market):
    lengths = []

    def counted(bars):
        lengths.append(len(bars))
        return bars[["close"]]

    views = [planted_market.view("SIM-A", utc(day)) for day in ("2021-01-06", "2021-01-07")]
    assert ([len(view.derived(counted)) for view in views], lengths) == ([2, 3], [1005])


def test_a_view_cannot_move_forward(planted_market):
    with pytest.raises(ValueError, match="later instant"):
        planted_market.view("SIM-A", utc("2022-01-03")).earlier(utc("2022-01-03 00:01"))


def test_changing_what_a_view_gives_changes_nothing_else(planted):
    market = planted.market()
    before, view = market.fingerprints(), market.view("SIM-A", utc("2022-02-01"))
    for frame in (*everything(view), market.bars("SIM-A")):
        frame.iloc[0] = frame.iloc[-1]
    assert market.fingerprints() == before


@pytest.mark.parametrize(
    ("day", "before", "after"),
    [("2024-01-12", "15:59", "16:01"), ("2024-07-12", "15:59", "16:01"), ("2024-11-29", "12:59", "13:01")],
)
def test_news_counts_until_the_close(store, day, before, after):
    put_bars(store, daily_bars({day: 10}))
    times = pd.DatetimeIndex([f"{day} {before}", f"{day} {after}"], tz="America/New_York")
    put(store, Kind.NEWS, known_at=times, text=["Before", "After"])
    view = store.load(["ACME"]).view("ACME", store.instant("ACME", day))
    assert view.news(LONG_AGO)["text"].tolist() == ["Before"]
    assert view.news(view.at - pd.Timedelta(minutes=1)).empty
    assert view.prices().index.tolist() == [pd.Timestamp(day)]


def test_a_later_profile_filing_and_macro_revision_are_withheld(store):
    put_bars(store, SPLIT)
    put(store, "profile", known_at=["2024-01-20", "2024-02-20"], name=["Acme", "Acme Holdings"])
    put(
        store,
        Kind.FUNDAMENTALS,
        known_at=["2024-02-01"],
        metric="cash",
        end=pd.Timestamp("2023-12-31"),
        value=5,
    )
    releases = ["2024-01-05", "2024-02-11"]
    put(store, Kind.MACRO, "UNRATE", known_at=releases, period=pd.Timestamp("2023-12-01"), value=[3.7, 3.9])
    market = store.load(["ACME"])
    early, late = (market.view("ACME", utc(day)) for day in ("2024-01-12", "2024-02-15"))
    assert (early.profile(), len(early.fundamentals())) == (None, 0)
    assert (late.profile()["name"], len(late.fundamentals())) == ("Acme", 1)
    assert [view.macro()["UNRATE"]["value"].tolist() for view in (early, late)] == [[3.7], [3.7]]


def test_a_view_before_all_data_is_empty(planted_market):
    view = planted_market.view("SIM-A", LONG_AGO)
    assert all(frame.empty for frame in everything(view))
    assert view.macro() == {}


def test_the_fingerprint_covers_every_kind(planted):
    def fingerprint(without):
        kinds = {kind: frames for kind, frames in planted.other_kinds.items() if kind != without}
        return str(Market.of({"SIM-A": planted.bars["SIM-A"]}, kinds).fingerprints())

    assert len({fingerprint(kind) for kind in (None, *planted.other_kinds)}) == 8


def test_the_fingerprint_follows_the_data_and_not_the_order_of_imports(store):
    fingerprints = []
    for texts in (["Alpha", "Beta"], ["Beta", "Alpha"], ["Alpha", "Gamma"]):
        store.path.unlink(missing_ok=True)
        put_bars(store, SPLIT)
        for text in texts:
            put(store, Kind.NEWS, known_at=["2024-01-11"], text=text)
        fingerprints.append(store.load(["ACME"]).fingerprints())
    assert fingerprints[0] == fingerprints[1] != fingerprints[2]


@pytest.mark.parametrize(
    ("tickers", "message"),
    [
        (["ACME", "BTC-USD"], r"stock tickers \(ACME\) and crypto tickers \(BTC-USD\)"),
        (["ACME", "SIM-A"], r"stock tickers \(ACME\) and simulated tickers \(SIM-A\)"),
        (["ACME", "BRK.B", "0700.HK"], r"USD tickers \(ACME, BRK.B\) and HKD tickers \(0700.HK\)"),
        (["BTCUSDT", "BTC-USD", "ETH-EUR"], r"USD tickers \(BTCUSDT, BTC-USD\) and EUR tickers \(ETH-EUR\)"),
        (["EURUSD=X", "JPY=X"], r"USD tickers \(EURUSD=X\) and JPY tickers \(JPY=X\)"),
    ],
)
def test_mixed_markets_and_currencies_are_refused_by_name(tickers, message):
    with pytest.raises(BadInputError, match=f"cannot mix {message}"):
        Market(dict.fromkeys(tickers, SPLIT))


def test_pence_are_not_pounds(store):
    put_bars(store, SPLIT, "VOD.L")
    put_bars(store, SPLIT, "VUSA.L", currency="GBP")
    with pytest.raises(BadInputError, match=r"GBp tickers \(VOD.L\) and GBP tickers \(VUSA.L\)"):
        store.load(["VOD.L", "VUSA.L"])
