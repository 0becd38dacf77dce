"""What a study says that it comes to. Every command that it offers is pasted and run."""

import json
import re
import shlex
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from local_agents.app.tune import run_study
from local_agents.app.workspace import Workspace
from local_agents.backtest.statistics import Answer, SharpeComparison
from local_agents.backtest.verdict import Verdict
from local_agents.config import flattened, parse_assignments
from local_agents.report.settings import meaning_of
from local_agents.report.shell import assignments, command
from local_agents.report.study import study_report
from local_agents.report.terminal import report_text
from local_agents.settings import Settings
from local_agents.tune.choice import why_chosen
from local_agents.tune.plan import StudyRequest, plan_study
from local_agents.tune.result import Chosen, Search
from local_agents.tune.trial import Trial, choose
from tests.report.test_pages import printed_report, words

STUDY = """
trials = 2
sessions = 40
min_entries = 1
space.debate.rounds = [0, 1]

[settings]
trader.horizon = 3
debate.consensus = 0.5
review.consensus = 0
analysts.tool_steps = 0
"""
QUESTIONS = [
    "Can I trust it?",
    "What was chosen, and why?",
    "What did debate buy?",
    "What did the deep model buy?",
    "What next?",
]


@pytest.fixture
def study(home):
    (path := home / "my study.toml").write_text(STUDY)
    return path


@pytest.fixture
def real(cli, home, planted_market):
    """The simulated prices under names that count as real."""
    for name, ticker in {"AAA": "SIM-A", "BBB": "SIM-B", "CCC": "SIM-C"}.items():
        (folder := home / "files" / "prices").mkdir(parents=True, exist_ok=True)
        bars = planted_market.bars(ticker)[["open", "high", "low", "close", "volume"]]
        bars.to_csv(folder / f"{name}.csv", index_label="date")
    return home / "files"


def offered(text):
    """Each command's words after the program's name."""
    lines = [shlex.split(line) for line in text.splitlines() if line.startswith("    ")]
    return [line[[Path(each).name for each in line].index("local-agents") + 1 :] for line in lines]


def paste(cli, line):
    return cli("--json", *line).json


def test_the_terminal_and_the_page_open_with_the_same_answer(cli, study):
    ran = cli("tune", study)
    text, lines = words(printed_report(ran)), ran.out.splitlines()
    assert [line for line in lines if line in QUESTIONS] == QUESTIONS
    assert lines[2] == "Verdict: too_little_data." and len(lines) < 45
    assert text.index("What next?") < text.index("Equity and drawdown")
    for line in lines:
        if re.match(r"  \w", line):
            assert " ".join(line.replace("`", " ").split()) in text
    assert "simulated (planted), and says nothing about real markets" in text
    details = cli("tune --details", study).out
    assert details.index("buy-and-hold  ") < details.index("Can I trust it?")


def test_the_offered_backtest_shows_the_holdout_again_and_is_no_new_use_of_it(cli, study):
    fetch, on_real_data, backtest, ui = offered(cli("tune --set costs.fee_bps=7", study).out)
    assert fetch[:2] == ["data", "fetch"] and ui == ["ui"]
    assert on_real_data == ["tune", study.name, "--tickers", *fetch[2:], "--set", "costs.fee_bps=7"]
    shown = paste(cli, backtest)
    again = cli("tune --json --set costs.fee_bps=7", study).json
    assert (shown["metrics"], again["holdout"]["looks"]) == (again["holdout"]["metrics"], 1)
    assert again["next"][1]["commands"][0].endswith(shlex.join(backtest))


def test_after_the_budget_the_offered_command_finishes_the_same_study(cli, home, study, real):
    (home / "mine.toml").write_text("costs.fee_bps = 3")
    flags = "--budget 0.001s --seed 4 --walk-forward --config mine.toml --set limits.max_gross=0.5 --data"
    ran = cli(f"tune {flags}", real, study)
    (line,) = offered(ran.out)
    finished = paste(cli, line)
    assert (finished["report"], finished["stopped_by_budget"]) == (printed_report(ran), False)


def test_with_too_little_data_the_offered_study_reaches_a_verdict(cli, study, real):
    ran = cli("tune", study, "--data", real)
    assert "No: the test is too small to tell skill from luck" in ran.out
    longer = paste(cli, offered(ran.out)[0])
    assert longer["verdict"] != "too_little_data" and longer["power"]["days"] < 70


def test_prices_that_the_longer_study_lacks_are_fetched_first(cli, study, real):
    for path in (real / "prices").iterdir():
        header, *rows = path.read_text().splitlines()
        path.write_text("\n".join([header, *rows[-120:]]))
    fetch, longer, *_ = offered(cli("tune", study, "--data", real).out)
    assert fetch[:5] == ["data", "fetch", "AAA", "BBB", "CCC"] and fetch[5:] == longer[-4:]


def test_with_no_feasible_trial_the_offered_backtest_is_of_the_nearest_and_spares_the_holdout(cli, study):
    study.write_text(STUDY.replace("min_entries = 1", "min_entries = 999"))
    ran = cli("tune", study)
    assert "There is no result to trust yet" in ran.out and "Too few trades stopped most" in ran.out
    shown = paste(cli, offered(ran.out)[0])
    found = json.loads(cli("tune --json", study).out)
    assert shown["metrics"] == max(found["trials"], key=lambda trial: trial["entries"])["metrics"]
    assert shown["to"] == found["search"]["to"]


@pytest.fixture
def result(cli, home, study, real, opener):
    workspace = Workspace.from_environment(opener=opener)
    found = run_study(workspace, plan_study(workspace.store, StudyRequest(definition=study, data=real)))
    return replace(found, notice=None, memory=None)


def judged(result, verdict, **changes):
    judgement = result.judgement.model_copy(update={"verdict": verdict})
    return report_text(study_report(replace(result, judgement=judgement, **changes)))


def test_an_edge_is_trusted_only_where_nothing_else_explains_it(cli, result, monkeypatch):
    monkeypatch.setattr("local_agents.report.answer.contamination_warning", lambda *_: None)
    clean = judged(result, Verdict.EDGE)
    assert "Enough to test it further" in clean
    assert paste(cli, offered(clean)[1])["journal"]["added"] == ["AAA", "BBB", "CCC"]
    doubts = {
        "used these days 3 times": {"holdout_uses": 3},
        "too small to judge": {"notice": "Small."},
        "the memory probe shows": {"memory": SimpleNamespace(found=True)},
    }
    for doubt, change in doubts.items():
        assert re.search(f"Not yet\\. .*, but .*{doubt}", judged(result, Verdict.EDGE, **change))
    monkeypatch.setattr("local_agents.report.answer.contamination_warning", lambda *_: "Trained later.")
    assert "but the models may have been trained on what happened" in judged(result, Verdict.EDGE)

    none = judged(result, Verdict.NO_EVIDENCE)
    assert "Do not trade on it" in none and "lean" in paste(cli, offered(none)[0])["signals"]

    sharpe = SharpeComparison(answer=Answer.NO, lead=-1.5, interval=(-2.25, -0.5))
    changes = {"sharpe": sharpe, "tokens": 500, "tokens_with": 1500, "tokens_without": 1000}
    comparisons = {"debate": result.holdout.comparisons["debate"].model_copy(update=changes)}
    text = judged(result, Verdict.EDGE, holdout=replace(result.holdout, comparisons=comparisons))
    assert "It did harm" in text and "by -1.50 (90% interval -2.25 to -0.50), for 50% more tokens" in text
    assert "Not tested: the quick and the deep model are the same" in text


def test_on_a_terminal_sentences_are_wrapped_and_commands_are_not(result):
    wide, narrow = (report_text(study_report(result), width=width) for width in (None, 60))
    assert offered(narrow) == offered(wide) and narrow.split() == wide.split()
    assert max(map(len, narrow.split("Can I trust it?")[1].split("What was")[0].splitlines())) <= 60


def trial(number, sharpe, ar, steadiness=0.0, tokens=10, broken=0):
    metrics = {"cr": 1, "ar": ar, "mdd": 5, "sharpe": sharpe, "sortino": 1, "calmar": 1, "trades": 9}
    rest = {"params": {}, "entries": 9, "outcomes": {}, "turnover": 1, "exposure": 1, "returns": ()}
    own = {"steadiness": steadiness, "nominal_tokens": tokens, "violations": {"entries": broken}}
    return Trial(number=number, metrics=metrics, **own, **rest)


@pytest.mark.parametrize(
    ("trials", "said"),
    [
        ([trial(0, 1, 1)], "Trial 0 was the only trial"),
        ([trial(0, 9, 9, broken=1), trial(1, 1, 1)], "only trial 1 met"),
        ([trial(0, 1, 1, 5), trial(1, 2, 2)], "trial 1 was the best of those on both"),
        ([trial(0, 2, 1, 0.3), trial(1, 1, 2, 0.9)], "Trial 1 was the steadiest.*0.9, against 0.3"),
        ([trial(0, 2, 1, 0.54, 30), trial(1, 1, 2, 0.5)], r"Trial 1 tied.*fewest tokens \(10 against 30\)"),
        ([trial(0, 2, 1), trial(1, 1, 2)], "Trial 0 tied.*came first"),
    ],
)
def test_the_reason_is_the_step_that_decided(trials, said):
    assert re.search(said, why_chosen(Search(None, trials, Chosen(choose(trials), None, None), False)))


def test_a_setting_survives_being_written_as_a_flag():
    values = {"a": "quick", "b": "true", "c": "3", "d": 0.5, "e": False, "f": ["x y", "é"], "g": "/a b/c"}
    assert flattened(parse_assignments([*assignments(values)][1::2])) == values


def test_a_command_names_its_workspace_where_the_shell_is_elsewhere_and_a_page_does_not(
    tmp_path, monkeypatch
):
    monkeypatch.delenv("LOCAL_AGENTS_MODELS", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    desk = tmp_path / "my desk"
    here, on_page = command(desk, ["tune", tmp_path / "s.toml", "--config", desk / "best.toml", "$(x)"])
    variable, _, *rest = shlex.split(here[0])
    assert variable == f"LOCAL_AGENTS_HOME={desk}"
    assert rest == ["tune", "s.toml", "--config", "my desk/best.toml", "$(x)"]
    assert on_page == ["local-agents tune '~/s.toml' --config best.toml '$(x)'"]


def test_every_setting_has_a_meaning():
    own = ["analysts.own.charts.weight", "routing.roles.bull"]
    assert [key for key in [*flattened(Settings().model_dump()), *own] if not meaning_of(key)] == []
