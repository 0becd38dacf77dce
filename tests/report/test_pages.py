"""What the reports say. test_pages_in_browser.py opens them."""

import html
import re
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pytest

from local_agents.backtest.metrics import max_drawdown
from local_agents.report.charts.time import drawdown, growth
from tests.scripted import Broken

JANUARY = "--from 2024-01-01 --to 2024-01-31"
TRADING = "--set review.consensus=0 --set debate.consensus=0.5"
STUDY = """
tickers = ["SIM-A"]
sessions = 50
folds = 2
space = {debate.rounds = [0, 1], routing.debate = ["quick", "deep"]}

[settings]
trader.horizon = 3
schedule.every = 3
debate.consensus = 0.5
review.consensus = 0
learning.rounds = 1
"""


def source(path):
    return Path(path).read_text(encoding="utf-8")


def words(path):
    body = re.sub(r"<style.*?</style>|<[^>]*>", " ", source(path), flags=re.DOTALL)
    text = " ".join(html.unescape(body).split())
    assert not re.search(r"\b(nan|None|inf)\b", text)
    return text


def printed_report(ran):
    return re.search(r"^Report: (.*)", ran.out, re.MULTILINE)[1]


def test_curves_start_at_100_and_count_a_loss_on_the_first_bar():
    returns = pd.Series([-0.1, 0.5, -0.2], pd.to_datetime(["2024-01-05", "2024-01-08", "2024-01-09"]))
    equity = growth(returns)
    assert (list(equity), equity.index[0].day) == (pytest.approx([100, 90, 135, 108]), 4)
    assert list(drawdown(equity)) == pytest.approx([0, -10, 0, -20])
    assert drawdown(equity).min() == pytest.approx(-100 * max_drawdown(returns))


def test_a_backtest_page_says_what_the_terminal_says_and_mlflow_has_it(cli, home):
    ran = cli(f"backtest SIM-A SIM-B {JANUARY} {TRADING}")
    path = Path(printed_report(ran))
    text = words(path)
    for start in (
        "desk ",
        "buy-and-hold ",
        "Against",
        "Decisions:",
        "Costs",
        "2024 ",
        "news analyst ",
        "Always",
    ):
        line = next(line for line in ran.out.splitlines() if line.startswith(start))
        assert " ".join(line.split()) in text
    assert "simulated market" in text and "too small" in text
    assert path.is_relative_to(home / "backtests") and str(home) not in source(path)
    assert [source(each) for each in (home / "mlruns").rglob("report.html")] == [source(path)]


def test_a_mark_leads_to_the_last_order_before_its_fill(cli):
    result = cli(f"backtest SIM-A {JANUARY} {TRADING} --json").json
    decisions = cli("show --json").json["decisions"]
    days = [each["date"] for each in decisions if each["order"] or each["closes"] == "long"]
    causes = [max(day for day in days if day < fill["date"]).replace("-", "") for fill in result["fills"]]
    page = source(result["report"])
    assert len(causes) > 1 and sorted(re.findall(r'(?<!"jump" )href="#SIM-A-(\d+)-', page)) == causes
    assert all(f'id="SIM-A-{day}-' in page for day in causes)


def test_in_a_ranked_book_a_trip_leads_to_the_lean_that_ranked_it(cli):
    ranked = "--set portfolio.method=top --set portfolio.count=1 --set debate.consensus=1"
    result = cli(f"backtest SIM-A SIM-B SIM-C {JANUARY} {ranked} --json").json
    days = sorted({each["date"] for each in cli("show --json").json["decisions"]})
    page = source(result["report"])
    assert result["round_trips"] and not result["outcomes"]["trade"]
    for trip in result["round_trips"]:
        day = max(each for each in days if each < trip["opened"]).replace("-", "")
        assert re.search(rf'"jump" href="#{trip["ticker"]}-{day}-\d+">{trip["opened"]}<', page)


def test_a_page_has_the_settings_that_ran_and_no_others(cli, home):
    (home / "prompts").mkdir()
    ran = cli(f"backtest SIM-A {JANUARY} --set debate.rounds=1 --set", f"desk.prompts={home / 'prompts'}")
    text = words(printed_report(ran))
    assert re.search(r"debate.rounds +1 +2 ", ran.out) and "debate.rounds 1 2 " in text
    assert "review.rounds 2 2 " in text and "review.rounds" not in ran.out
    assert "quick model was smollm2-135m" in text and "desk.prompts prompts " in text
    assert str(home) not in html.unescape(source(printed_report(ran)))

    text = words(printed_report(cli(f"backtest SIM-A --strategy sma {JANUARY} --set debate.rounds=1")))
    assert "costs.fee_bps 1 1 " in text and "debate.rounds" not in text and "quick model" not in text


def test_a_page_has_every_line_that_a_reviewer_or_the_manager_saw(cli):
    result = cli(
        f"backtest SIM-A {JANUARY} --set debate.consensus=0.5 --set review.consensus=0.3 --json"
    ).json
    shown = re.findall(r'<p class="shown">(.*?)</p>', source(result["report"]))
    on_page = {html.unescape(line) for each in shown for line in re.findall("<bdi>(.*?)</bdi>", each)}
    steps = [step for each in cli("show --json").json["decisions"] for step in each["steps"]]
    asked = [step for step in steps if step["task"] == "approval"]
    assert {"safe_reviewer", "fund_manager"} <= {step["role"] for step in asked}
    assert on_page == {line for step in asked for line in step["prompt"].splitlines() if line}


def test_a_page_says_what_its_limits_left_out(cli, monkeypatch):
    for limit in ("backtest.MOST_DECISIONS", "trades.MOST_FILLS", "trades.MOST_CHARTS"):
        monkeypatch.setattr(f"local_agents.report.{limit}", 1)
    result = cli(f"backtest SIM-A SIM-B {JANUARY} {TRADING} --json").json
    text, page = words(result["report"]), source(result["report"])
    assert f"the last 1 of {sum(result['outcomes'].values())} decisions" in text
    assert f"last 1 of {len(result['fills'])} fills" in text and "1 most traded of 2 tickers" in text
    assert f"last 1 of {len(result['round_trips'])} round trips" in text
    assert (page.count('class="decision"'), page.count("<svg")) == (1, 2)


def test_failed_decisions_over_one_day_still_make_a_page(cli, use_model):
    use_model(Broken)
    text = words(printed_report(cli("backtest SIM-A --from 2024-01-08 --to 2024-01-08")))
    assert "Nothing was traded." in text and "desk 0.00 0.00 - - 0.00 - 0" in text
    assert "Outcome: failed" in text and "the GPU fell off the bus" in text


def test_weights_and_the_journal_have_pages_with_no_list_of_decisions(cli, home):
    (home / "w.csv").write_text("date,ticker,weight\n2024-01-05,SIM-B,-0.5\n")
    text = words(cli(f"backtest --weights w.csv {JANUARY} --json").json["report"])
    assert "weights on SIM-B" in text and "2024-01-08 SIM-B order -" in text and "close short" in text
    assert cli("decide SIM-A --as-of 2024-06-07 --record").status == 0
    text = words(cli("backtest --journal --json").json["report"])
    assert "journal on SIM-A" in text and "no forward test" in text and "Outcome:" not in text


def test_a_definition_has_a_page_that_leads_to_each_backtest(cli, home):
    (home / "two.toml").write_text('tickers = ["SIM-A"]\nstrategies = ["single", "vote"]')
    result = cli(f"backtest two.toml {JANUARY} --json").json
    links = re.findall(r'<a href="([^"]*)"', source(result["report"]))
    led_to = [(Path(result["report"]).parent / unquote(link)).resolve() for link in links]
    assert led_to == [Path(each["report"]) for each in result["backtests"]]
    assert words(result["report"]).count("Too little data to conclude from") == 1


def test_a_study_page_has_every_part_and_what_the_terminal_says(cli, home):
    (home / "s.toml").write_text("min_entries = 1" + STUDY)
    ran = cli("tune s.toml --trials 2 --walk-forward --coordinator learned --details")
    path = Path(printed_report(ran))
    text = words(path)
    parts = ["Verdict", "What next?", "Equity and drawdown", "Pareto front", "Sharpe against tokens"]
    parts += ["debate.rounds chosen:", "Search against holdout", "Walk forward:", "The learned coordinator"]
    assert (places := [text.index(part) for part in parts]) == sorted(places)
    for start in ("What did debate", "Did it beat", "chosen ", "learned ", "vote ", "Luck"):
        line = next(line for line in ran.out.splitlines() if line.startswith(start))
        assert " ".join(line.split()) in text
    assert path.parent.parent == home / "tuning" and str(home) not in source(path)
    assert "Chosen settings: best.toml" in text and f"Chosen settings: {path.parent}" in ran.out
    assert "hit rate" in text and "hit rate" not in ran.out
    assert source(path) in [source(each) for each in (home / "mlruns").rglob("report.html")]


@pytest.mark.parametrize(
    ("more", "status", "said", "charts"),
    [
        ("--trials 2", 1, "No trial is feasible", 4),
        ("--trials 1 --set limits.max_gross=1e-15", 1, "staying in cash: 1.", 0),
        ("--budget 0.001s", 0, "No trial finished", 0),
    ],
    ids=["infeasible", "in cash", "no trial"],
)
def test_a_study_with_no_choice_has_a_page_that_says_why(cli, home, more, status, said, charts):
    (home / "s.toml").write_text("min_entries = 999" + STUDY)
    ran = cli(f"tune s.toml {more}")
    text = words(printed_report(ran))
    assert (ran.status, source(printed_report(ran)).count("<svg")) == (status, charts)
    assert said in text and "the holdout stays unseen" in text
