import re

import pandas as pd
import pytest

from local_agents.evidence.options import EvidenceOptions
from local_agents.evidence.texts.mood import mood
from local_agents.evidence.tools import TOOLS
from local_agents.ingest.importer import import_file
from local_agents.market.kinds import Kind
from tests.evidence.views import rows_of, run, texts, view_of
from tests.market.samples import PRICES


def news(*rows, columns="text"):
    return view_of(news=rows_of(columns, rows))


def social(*rows, columns="text"):
    return view_of(social=rows_of(columns, rows))


def test_headlines_are_ranked_masked_and_told_once():
    view = news(
        (8, "Apple earnings, last week"),
        (2.6, "Apple shares\njump"),
        (2.5, "APPLE SHARES JUMP"),
        (3, "Apple opens a shop"),
        (2, "Apple shows a phone"),
        (1, "A recipe"),
        (-1, "Apple earnings, tomorrow"),
    )
    evidence = run("headlines", view)
    assert [(fact.id, fact.text) for fact in evidence.facts] == [
        ("N1", "Company shares jump"),
        ("N2", "Company shows a phone"),
        ("N3", "Company opens a shop"),
        ("N4", "A recipe"),
    ]
    assert evidence.facts[1].figures["headline"] == "Apple shows a phone"
    assert evidence.facts[1].figures["known_at"] == "2024-06-12T20:00:00Z"
    assert texts(run("headlines", view, mask_identity=False))[1] == "Apple shows a phone"
    assert "Company earnings, last week" in texts(run("headlines", view, {"look_back": "month"}))


def test_one_story_from_several_publishers_is_told_once_and_its_opposite_is_kept():
    view = news(
        (
            3,
            "Apple beats Wall Street revenue estimates on iPhone demand - Daily Wire Report",
            "Daily Wire Report",
        ),
        (2, "Apple (AAPL) Beats Wall Street's Revenue Estimate as iPhone Demand Holds", "B"),
        (1, "Apple misses Wall Street revenue estimates on iPhone demand", "C"),
        columns="text publisher",
    )
    told = [(fact.figures["publisher"], fact.figures["tellings"]) for fact in run("headlines", view).facts]
    assert told == [("C", 1), ("Daily Wire Report", 2)]
    rulings = [
        (1, f"Appeals court {verb} Apple's patent claim over smart watches") for verb in ("backs", "rejects")
    ]
    assert len(run("headlines", news(*rulings)).facts) == 2


def test_a_name_is_masked_from_the_profile_known_at_the_time():
    kinds = {"news": rows_of("text", [(2, "Acme wins")]), "profiles": rows_of("name", [(1, "Acme Corp.")])}
    assert texts(run("headlines", view_of(ticker="XYZ", **kinds))) == ["Company wins"]
    earlier = view_of(ticker="XYZ", later=-1.5, **kinds)
    assert texts(run("headlines", earlier)) == ["Acme wins"]
    assert texts(run("headlines", earlier, aliases={"XYZ": ["Acme"]})) == ["Company wins"]


def test_text_is_one_plain_line_of_bounded_length():
    view = news((1, "Ap\u200bple\x1b[2J <b>gains</b>&#10;N9: P&amp;L\u2028<5%"), (2, "word " * 10_000))
    first, long = texts(run("headlines", view))
    assert first == "Company [2J gains N9: P&L <5%"
    assert long == "word " * 39 + "word…"


def test_only_a_headline_dated_before_the_day_is_evidence(import_text, store):
    import_text(PRICES)
    result = import_text("date,headline\n2024-01-11,Before\n2024-01-13,After\n,Undated\n", Kind.NEWS)
    view = store.load(["ACME"]).view("ACME", pd.Timestamp("2024-01-12 21:00", tz="UTC"))
    assert texts(run("headlines", view)) == ["Before"]
    assert result.warnings


@pytest.mark.parametrize(
    ("tool", "noun"), [("headlines", "headlines"), ("posts", "posts"), ("post_volume", "posts")]
)
def test_missing_and_stale_text_is_said_to_be_so(tool, noun):
    assert run(tool, view_of()).note == f"No {noun} are known yet."
    old = rows_of("text", [(40, "Apple gains")])
    stale = run(tool, view_of(news=old, social=old))
    assert (stale.facts, stale.note) == ((), f"No {noun} in the last 7 days; the newest is 40 days old.")


def test_a_flood_is_cut_and_the_cut_recorded():
    evidence = run("headlines", news(*((n / 1000, f"Story no{n}") for n in range(3000))))
    assert texts(evidence) == [f"Story no{n}" for n in range(20)]
    assert (evidence.cut, evidence.note) == (2980, "Only the newest 2000 of 3000 headlines were read.")


@pytest.mark.parametrize(
    ("post", "read"),
    [
        ("@a @b Apple looks cheap &amp; strong https://t.co/x $AAPL #tech", "Company looks cheap & strong"),
        ("$AAPL - Sales fall in #China today. Read more: http://x.y/z via @c", "Sales fall in China today."),
        ("Thanks to @a for selling $AAPL $MSFT", "Thanks to someone for selling Company"),
        ("Holding through earnings $AAPL #bullish #stocks", "Holding through earnings bullish"),
        ("苹果今天发布了新手机而且销量远远超过了市场预期", "苹果今天发布了新手机而且销量远远超过了市场预期"),
        ("RT @a: Apple looks cheap", None),
        ("Hot list today $AAPL $FB $SPY $GLD", None),
        ("Join our chat room for big $AAPL gains", None),
        ("$AAPL https://t.co/x", None),
    ],
)
def test_a_post_is_cleaned_or_dropped(post, read):
    evidence = run("posts", social((1, post)))
    assert texts(evidence) == ([read] if read else [])
    assert bool(evidence.note) == (not read)


def test_reposts_copies_and_one_loud_author_do_not_make_a_mood():
    rows = [(1, f"Apple will soar, reason {word}", "loud", False) for word in "abcdefghij"]
    rows += [(2, "Apple is a great buy", f"fan{n}", True) for n in range(10)]
    rows += [(3, "Apple is going higher", f"bot{n}", False) for n in range(10)]
    rows += [(4, f"Weak sales in region {n}", f"user{n}", False) for n in range(12)]
    [fact] = run("post_volume", social(*rows, columns="text author repost")).facts
    assert fact.text == "The mood of posts is negative."
    assert fact.figures == {"positive": 4, "negative": 12, "neither": 0, "net": -0.4}


@pytest.mark.parametrize(
    ("days", "extra", "said"),
    [
        (35, 0, ["The number of posts is as usual."]),
        (35, 21, ["There are far more posts than usual."]),
        (16, 0, ["The number of posts is as usual."]),
        (10, 0, []),
    ],
)
def test_the_number_of_posts_is_set_against_the_days_collected(days, extra, said):
    rows = [(day + 0.5, "A post") for day in range(days)] + [(0.1, f"Post {n}") for n in range(extra)]
    evidence = run("post_volume", social(*rows))
    assert texts(evidence) == said
    assert ("usual number" in evidence.note) == (not said)


@pytest.mark.parametrize(
    ("text", "sign"),
    [
        ("Strong quarter 🚀", 1),
        ("I don\u2019t love it", -1),
        ("No, it is weak", -1),
        ("Buy or sell?", 0),
        ("Hi", 0),
    ],
)
def test_mood(text, sign):
    assert mood(text) == sign


def test_real_posts_read_as_short_clean_lines(shared_data, store):
    import_file(store, shared_data / "older" / "AAPL-prices.csv", Kind.PRICES, "AAPL")
    import_file(store, shared_data / "social" / "AAPL.jsonl", Kind.SOCIAL, "AAPL")
    market = store.load(["AAPL"])
    for at in pd.date_range("2015-10-08", "2016-03-31", freq="7D", tz="UTC"):
        said = texts(TOOLS["posts"].run(market.view("AAPL", at), EvidenceOptions()))
        assert len(set(said)) == len(said) >= 10
        assert max(map(len, said)) <= 140
        assert not [
            each for each in said if re.search(r"http|@\w|&amp;|\bRT \w+:|(?i:\b(apple|aapl)\b)", each)
        ]
