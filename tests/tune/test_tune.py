import json
import shutil
import signal
import time
from dataclasses import replace
from datetime import date

import pandas as pd
import pytest

from local_agents.app.workspace import Workspace
from local_agents.backtest.verdict import MIN_DAYS, MIN_DECISIONS
from local_agents.backtest.window import sessions
from local_agents.desk.runner import DeskRunner
from local_agents.desk.schedule import due_views
from local_agents.errors import LocalAgentsError
from local_agents.llm.model_files.profiles import ModelSettings, contamination_warning
from local_agents.market.calendar.intervals import Interval
from local_agents.market.simulated.market import Signal, simulate
from local_agents.tracking.store import Experiment
from local_agents.tune.definition import built_in_study
from local_agents.tune.plan import StudyRequest, plan_study
from tests.conftest import LIBRARY, ROOT
from tests.scripted import Contrary, WordCounter

RULES = ["buy-and-hold", "macd", "kdj-rsi", "zmr", "sma"]
SMALL = """
tickers = ["SIM-A"]
trials = 4
sessions = 50
folds = 2
min_entries = 1

[settings]
trader.horizon = 3
schedule.every = 3
review.consensus = 0
analysts.weights.fundamental = 0
analysts.weights.sentiment = 0
analysts.weights.technical = 0

[space]
"""


@pytest.fixture
def small(home):
    def write(space="debate.rounds = [0, 1]\ndebate.consensus = [0.5, 0.55, 0.6]", top=""):
        (home / "small.toml").write_text(top + SMALL + space)
        return "tune small.toml"

    return write


def children(home, parent):
    runs = Experiment(home / "mlruns", "studies").runs_tagged("mlflow.parentRunId", parent)
    return [run for run in runs if run.data.tags["kind"] == "trial"]


def alter_market_from(day, planted):
    """From that day on, the prices and headlines are those of another seed."""
    other, instant = simulate(Signal.NONE, 5), pd.Timestamp(day, tz="UTC")

    def spliced(own, others):
        return {
            name: pd.concat(
                [rows[rows["known_at"] < instant], others[name][others[name]["known_at"] >= instant]]
            )
            for name, rows in own.items()
        }

    kinds = planted.other_kinds | {"news": spliced(planted.news, other.news)}
    altered = replace(planted, bars=spliced(planted.bars, other.bars), other_kinds=kinds)
    Workspace.from_environment().store.replace_simulation(altered)


def test_the_default_study_reports_logs_and_repeats_for_free(cli, home):
    first = cli("tune --json")
    study = first.json
    assert len({json.dumps(trial["params"]) for trial in study["trials"]}) == 12
    assert all(sum(trial["outcomes"].values()) >= 24 for trial in study["trials"])
    assert study["search"]["to"] < study["holdout"]["from"]
    assert list(study["baselines"]) == ["default", "single", "vote", "debate", "deep", *RULES]
    tokens = [study["baselines"][name]["nominal_tokens"] for name in ("sma", "single", "vote", "debate")]
    assert tokens == sorted(set(tokens))
    answers = [each["answer"] for each in study["beats_vote"].values()]
    assert (len(answers), "too_little_data" in (study["verdict"], *answers)) == (2, False)
    assert list(study["comparisons"])[:4] == ["debate", "deep", "review", "fundamental_analyst"]
    assert study["comparisons"]["debate"]["tokens"] > 0 == study["comparisons"]["review"]["ic"]["mean"]
    assert (study["power"]["days"], study["power"]["decisions"]) == (
        80,
        sum(study["holdout"]["outcomes"].values()),
    )
    assert first.err.index("nine times in ten") < first.err.index("[1/12] trial 0")
    assert study["best"]["number"] in study["pareto_front"]
    assert sum(study["importance"].values()) == pytest.approx(1)
    assert study["usage"]["computed_calls"] < study["estimate"]["new_calls"] < study["estimate"]["calls"]
    assert first.err.index("news analyst") < first.err.index("Estimate:") < first.err.index("[1/12] trial 0")

    again = cli("tune", ROOT / "tuning" / "quick.toml", "--details")
    assert all(part in again.out for part in (" 0 computed", study["best"]["config"], study["run_id"]))
    assert all(
        part in again.out for part in ("(simulated)", "nothing about real markets", "too small to judge")
    )
    assert "quick.toml --tickers AAPL" in again.out
    assert all(part in again.out for part in ("What did debate buy?", "days so far: 1.", "trial's lean"))
    assert "cut-off" not in again.out
    assert "earlier pace" in again.err

    (parent,) = Experiment(home / "mlruns", "studies").runs_tagged("kind", "study")
    logged, holdout = parent.data.metrics, study["holdout"]
    assert logged["usage.computed_calls"] == study["usage"]["computed_calls"] > 0
    assert (logged["holdout.cr"], logged["holdout.beta"]) == (holdout["metrics"]["cr"], holdout["beta"])
    assert logged["holdout.process.roles.desk.brier"] == holdout["process"]["roles"]["desk"]["brier"]

    runs = children(home, study["run_id"])
    (chosen,) = (run.data for run in runs if run.data.tags["chosen"] == "true")
    assert len(runs) == 12
    assert (chosen.metrics["sharpe"], chosen.metrics["nominal_tokens"]) == (
        study["best"]["sharpe"],
        study["best"]["nominal_tokens"],
    )
    assert chosen.params["debate.rounds"] == str(study["best"]["params"]["debate.rounds"])
    assert chosen.params["weights.deep.sha256"] == LIBRARY.resolve("smollm2-360m").sha256
    assert len(chosen.params["data.sha256"]) == 64


def test_an_interrupted_study_resumes_in_its_run_and_ends_as_an_unbroken_one(
    cli, home, small, use_model, prepared_home, monkeypatch, tmp_path
):
    class Interrupted(WordCounter):
        def run(self, calls):
            if (home / "stop").exists():
                signal.raise_signal(signal.SIGINT)
            return super().run(calls)

    use_model(Interrupted)
    tune = small('debate.rounds = [0, 1]\nrouting.analysts = ["quick", "deep"]\nschedule.every = [2, 3]')
    short = json.loads(cli(f"{tune} --trials 1 --json").out)
    (home / "stop").touch()
    assert cli(tune).status == 130
    (home / "stop").unlink()
    resumed = cli(f"{tune} --json")
    assert "trial 0" in resumed.err.partition("from an earlier run")[0]
    assert resumed.json["run_id"] == short["run_id"]
    assert [run.data.tags["chosen"] for run in children(home, short["run_id"])].count("false") == 3

    monkeypatch.setenv("LOCAL_AGENTS_HOME", str(shutil.copytree(prepared_home, tmp_path / "other")))
    unbroken, resumed = cli(f"{tune} --json").json, resumed.json
    for study in (unbroken, resumed):
        del study["usage"], study["run_id"], study["flags"], study["estimate"]["seconds"]
        del study["best"]["config"], study["holdout"]["looks"], study["report"], study["next"]
    assert resumed == unbroken


def test_other_holdout_data_changes_no_trial_and_no_choice(cli, small, planted):
    before = cli(f"{small()} --json").json
    alter_market_from(pd.Timestamp(before["search"]["to"]) + pd.Timedelta(days=1), planted)
    after = cli(f"{small()} --json").json
    same = ("trials", "pareto_front", "importance", "process", "pbo")
    assert [after[key] for key in same] == [before[key] for key in same]
    assert after["best"]["params"] == before["best"]["params"]
    assert after["run_id"] != before["run_id"]
    assert after["baselines"] != before["baselines"]


def test_a_walk_forward_joins_its_folds_and_each_chooses_from_earlier_days_alone(cli, small, planted):
    before = cli(f"{small()} --walk-forward --json").json
    first, second = before["walk_forward"]
    assert (
        first["search"]["to"] < first["holdout"]["from"] < second["search"]["to"] < second["holdout"]["from"]
    )
    growth = [1 + each["holdout"]["metrics"]["cr"] / 100 for each in (first, second, before)]
    assert growth[0] * growth[1] == pytest.approx(growth[2])
    assert len(before["holdout"]["equity"]) == 15

    alter_market_from(second["holdout"]["from"], planted)
    after = cli(f"{small()} --walk-forward --json").json
    for old, new in zip(before["walk_forward"], after["walk_forward"], strict=True):
        assert (new["trials"], new["best"]["params"]) == (old["trials"], old["best"]["params"])
    assert after["walk_forward"][0]["holdout"] == first["holdout"]
    assert after["baselines"]["buy-and-hold"] != before["baselines"]["buy-and-hold"]


def test_the_choice_backtested_alone_repeats_its_trial_and_its_holdout_and_looks_are_counted(
    cli, home, small
):
    study = cli(f"{small()} --json").json

    def backtest(part, more=""):
        window = f"--from {study[part]['from']} --to {study[part]['to']}"
        return cli(f"backtest SIM-A {window} {more} --json --config", study["best"]["config"]).json

    searched, unseen = backtest("search"), backtest("holdout")
    assert (searched["metrics"], searched["process"]) == (study["best"]["metrics"], study["process"])
    dearer, other = backtest("search", "--set costs.fee_bps=9"), backtest("search", "--set debate.rounds=3")
    in_sample = [
        any("in sample" in flag for flag in run["flags"]) for run in (searched, dearer, unseen, other)
    ]
    assert in_sample == [True, True, False, False]
    assert searched["turnover"] == study["best"]["turnover"] > 0
    for key in ("metrics", "process", "alpha", "beta", "sharpe_interval"):
        assert unseen[key] == study["holdout"][key]
    (logged,) = (
        run.data.metrics
        for run in Experiment(home / "mlruns", "backtests").runs_tagged("verdict", "too_little_data")
        if run.info.run_id == searched["run_id"]
    )
    assert logged["sharpe_interval.low"] == searched["sharpe_interval"][0]
    assert logged["process.vetoes.saved"] == searched["process"]["vetoes"]["saved"]

    assert cli(f"{small()} --json").json["holdout"]["looks"] == study["holdout"]["looks"] == 1
    backtest("holdout", "--set trader.horizon=2")
    assert "has used these days 2 times" in cli(small()).out


def test_any_desk_setting_can_be_searched_and_idle_ones_are_found_with_no_call(cli, small):
    own = 'analysts.own.charts = {brief = "You read charts.", tools = ["trend"], like = "technical"}\n'
    space = """
        analysts.weights.news = [0, 1]
        analysts.own.charts.weight = [0, 1]
        memory.lookback = [10, 20]
        schedule.move_z = [0, 0.5]
        limits.max_weight = [0.5, 1]
    """
    tune = small(space)
    path = Workspace.from_environment().home / "small.toml"
    path.write_text(path.read_text().replace("[settings]\n", f"[settings]\ndebate.consensus = 0.5\n{own}"))
    study = cli(f"{tune} --json").json
    assert study["changed_no_decision"] == ["memory.lookback"]
    assert [study["effects"][key] for key in ("schedule.move_z", "limits.max_weight")] == ["changed"] * 2


def test_a_setting_whose_other_value_was_never_run_is_unknown_and_costs_no_call(cli, small, use_model):
    asked = []

    class Spy(WordCounter):
        def answer(self, call):
            asked.append(call)
            return super().answer(call)

    use_model(Spy)
    study = cli(
        small('routing.analysts = ["quick", "deep"]') + " --trials 1 --set debate.consensus=0.5 --json"
    ).json
    assert (study["effects"], study["changed_no_decision"]) == ({"routing.analysts": "unknown"}, [])
    assert len(asked) == study["usage"]["computed_calls"]


def test_a_budget_stops_inside_a_trial_reports_and_can_be_resumed(cli, small, use_model, monkeypatch):
    late = []

    class Slow(WordCounter):
        def answer(self, call):  # the first call to the deep model takes an hour
            late.extend([3600] if "360" in self.name and not late else [])
            return super().answer(call)

    clock = time.monotonic
    for name in ("time.monotonic", *(f"local_agents.tune.{each}.monotonic" for each in ("study", "holdout"))):
        monkeypatch.setattr(name, lambda: clock() + sum(late))
    quick = "--set routing.debate=quick --set routing.trader=quick --set debate.consensus=0.5"
    tune = small('routing.analysts = ["quick", "deep"]') + f" {quick} --json"
    cli(f"{tune} --trials 1")  # so that the screening of the models is in the cache
    use_model(Slow)
    study = cli(f"{tune} --budget 20m").json
    assert (study["stopped_by_budget"], study["best"]["params"]) == (True, {"routing.analysts": "quick"})
    assert "The budget stopped the search at 1 of 2 trials" in " ".join(study["flags"])
    assert (study["holdout"]["metrics"], study["holdout"]["looks"]) == (None, None)
    assert len(cli(tune).json["trials"]) == 2


def test_an_unfinished_holdout_shows_no_figures_counts_as_no_look_and_resumes(cli, home, small, monkeypatch):
    tune = f"{small()} --budget 20m"

    def deliberate(desk, views, *arguments, deliberate=DeskRunner.deliberate, **options):
        if views[-1].at.date() > date(2024, 12, 20):
            assert options["deadline"]
            deliberate(desk, views[:2], *arguments, **options)
            raise TimeoutError
        return deliberate(desk, views, *arguments, **options)

    with monkeypatch.context() as patched:
        patched.setattr(DeskRunner, "deliberate", deliberate)
        cut, text = cli(f"{tune} --json").json, cli(tune).out
    assert (cut["stopped_by_budget"], len(cut["trials"]), cut["best"] is None) == (True, 4, False)
    assert (cut["holdout"]["metrics"], cut["holdout"]["looks"], cut["baselines"]) == (None, None, {})
    assert "counts as no look" in text and "buy-and-hold" not in text
    assert not Experiment(home / "mlruns", "studies").runs_tagged("kind", "holdout")
    whole = cli(f"{tune} --json").json
    assert (whole["stopped_by_budget"], whole["holdout"]["looks"], whole["run_id"]) == (
        False,
        1,
        cut["run_id"],
    )


def test_a_comparison_is_the_difference_of_two_backtests_that_share_all_else(cli, small):
    tune = small("debate.consensus = [0.5, 0.52]") + " --tickers SIM-A SIM-B SIM-C --from 2024-07-01"
    study = cli(f"{tune} --json").json
    window = f"SIM-A SIM-B SIM-C --from {study['holdout']['from']} --to {study['holdout']['to']} --json"
    runs, signals = (
        [
            cli(f"{command} {window} --set debate.rounds={n} --config", study["best"]["config"]).json
            for n in (2, 0)
        ]
        for command in ("backtest", "signal")
    )
    found, leans = study["comparisons"]["debate"], [each["signals"]["lean"]["ic"] for each in signals]
    assert found["sharpe"]["lead"] == pytest.approx(
        runs[0]["metrics"]["sharpe"] - runs[1]["metrics"]["sharpe"]
    )
    # Not from `usage`, which also counts the exam that a model sits once.
    tokens = [each["process"]["tokens_per_decision"] * sum(each["outcomes"].values()) for each in runs]
    assert found["tokens"] == pytest.approx(tokens[0] - tokens[1])
    assert found["ic"]["mean"] == pytest.approx(leans[0] - leans[1])


def test_a_fold_that_the_budget_cut_off_is_not_called_infeasible(cli, small, monkeypatch):
    walk = f"{small()} --trials 1 --walk-forward --budget 20m --set debate.consensus=0.5"
    ends = []

    def deliberate(desk, views, *arguments, deliberate=DeskRunner.deliberate, **options):
        if options.get("deadline"):
            ends.append((views[0].at, views[-1].at))
            if ends[-1][0] == ends[0][0] and ends[-1] > ends[0]:  # the second search
                raise TimeoutError
        return deliberate(desk, views, *arguments, **options)

    monkeypatch.setattr(DeskRunner, "deliberate", deliberate)
    text = cli(f"{walk} --details").out
    assert "No trial finished for fold 2" in text and "feasible" not in text
    assert "The Calmar objective counts a drawdown under 5%" in text


def test_a_budget_too_short_for_one_trial_leaves_the_holdout_unseen(cli, small):
    study = cli(f"{small()} --budget 0.001s --json").json
    assert (study["trials"], study["best"], study["holdout"]["looks"]) == ([], None, None)
    assert "No trial finished" in cli(f"{small()} --budget 0.001s").out


@pytest.mark.parametrize("budget", ["20", "0m", "soon", "1d", "m", "1e9s"])
def test_a_budget_that_is_no_length_of_time_is_refused(cli, budget):
    ran = cli("tune --budget", budget)
    assert (ran.status, "90s, 20m or 1h30m" in ran.err) == (2, True)


def test_a_data_folder_is_read_with_the_options_of_an_import(cli, home, planted):
    for kind in ("prices", "news"):
        (home / "mine" / kind).mkdir(parents=True)
    bars = planted.bars["SIM-A"][["open", "high", "low", "close"]].tail(300)
    bars.rename(columns={"close": "Fixing"}).to_csv(home / "mine/prices/ACME.csv")
    (home / "mine/news/ACME.csv").write_text("date,text\n01/02/2024 09:30,Café sales rise\n", "windows-1252")
    assert "--encoding" in cli("tune --data mine --map close=Fixing --estimate").err

    options = "--map close=Fixing --encoding windows-1252 --date-format %d/%m/%Y --tz Europe/Berlin"
    assert cli(f"tune --data mine {options} --currency EUR --estimate").status == 0
    (row,) = cli("data show ACME --kind news --json").json["rows"]
    assert (row["text"], pd.Timestamp(row["known_at"])) == (
        "Café sales rise",
        pd.Timestamp("2024-02-01 08:30Z"),
    )


def test_an_estimate_runs_nothing(cli, home):
    assert cli("tune --estimate --json").json["estimate"]["trials"] == 12
    assert not (home / "tuning").exists()


@pytest.mark.parametrize(
    ("top", "pinned", "broken"),
    [("", 1, ["entries"]), ("max_tokens = 10\nmax_drawdown = 0.001", 0.5, ["drawdown", "tokens"])],
)
def test_a_pinned_setting_leaves_the_search_and_no_feasible_trial_is_said(cli, small, top, pinned, broken):
    ran = cli(f"{small(top=top)} --trials 20 --set debate.consensus={pinned} --json")
    study = json.loads(ran.out)
    assert (ran.status, study["best"], study["holdout"]["metrics"]) == (1, None, None)
    assert [(trial["state"], trial["breaks"]) for trial in study["trials"]] == [("infeasible", broken)] * 2
    assert "debate.consensus" not in study["trials"][0]["params"]
    assert "No trial is feasible" in study["verdict_reason"]


def test_thin_data_is_warned_of_before_any_model_runs(cli, shared_data, use_model):
    class Stop(WordCounter):
        def run(self, calls):
            raise LocalAgentsError("a model was reached")

    use_model(Stop)
    for ticker, kind in (("AAPL", "prices"), ("SPY", "prices")):
        cli(f"data import --kind {kind} --ticker {ticker}", shared_data / kind / f"{ticker}.csv")
    ran = cli("tune --tickers AAPL SPY --from 2024-01-01 --to 2024-03-29")
    assert "warning: The news analyst has no news for over half of the window for AAPL, SPY." in ran.err
    assert "a model was reached" in ran.err


def test_a_study_on_hourly_bars_warns_of_an_unknown_cut_off(cli, small, planted):
    hours = pd.date_range("2024-03-01", periods=24 * 30, freq="h", name="date")
    bars = planted.bars["SIM-A"].iloc[: len(hours)].set_axis(hours)
    bars = bars.assign(known_at=hours.tz_localize("UTC") + pd.Timedelta(hours=1), estimated=False)
    with Workspace.from_environment().store.writing() as tables:
        tables.put_bars("BTC-USD", bars, Interval.parse("1h"))
    pinned = "--set schedule.every=24 --set debate.consensus=0.5 --set limits.max_volatility=9"
    pinned += " --set analysts.weights.technical=1"
    study = cli(f"{small()} --tickers BTC-USD --interval 1h {pinned} --json").json
    assert (study["search"], study["holdout"]["from"]) == (
        {"from": "2024-03-01", "to": "2024-03-20"},
        "2024-03-22",
    )
    assert (study["interval"], len(study["holdout"]["equity"])) == ("1h", 9 * 24)
    assert any(
        "No training cut-off is known for smollm2-135m or smollm2-360m" in flag for flag in study["flags"]
    )


@pytest.mark.parametrize(("first", "warned"), [(date(2024, 6, 30), True), (date(2024, 7, 1), False)])
def test_a_window_before_a_known_cut_off_is_warned_of(first, warned):
    warning = contamination_warning(ModelSettings(profile="cpu", training_cutoff=date(2024, 6, 30)), first)
    assert ("before the training cut-off of 2024-06-30" in warning) if warned else warning is None


def test_the_default_study_follows_the_profile_and_the_gpu_one_is_long_enough_for_a_verdict(
    home, monkeypatch
):
    monkeypatch.delenv("LOCAL_AGENTS_DEVICE")
    for profile, name in (("cpu", "quick"), ("gpu-12gb", "workstation")):
        request = StudyRequest(pinned={"models": {"profile": profile}}, changes={"tickers": ["SIM-A"]})
        plan = plan_study(Workspace.from_environment().store, request)
        assert (ROOT / "tuning" / f"{name}.toml").resolve() == built_in_study(gpu=profile != "cpu").resolve()
        assert plan.name == name
        assert plan.definition.simulated.signal == ("planted" if profile == "cpu" else "tangled")
    assert (
        len(due_views(plan.market, plan.holdout.first, plan.holdout.last, plan.settings.schedule))
        >= MIN_DECISIONS
    )
    assert len(sessions(plan.market, plan.holdout)) >= MIN_DAYS


@pytest.mark.parametrize(
    ("changes", "search", "holdout"),
    [
        ({}, 35, 80),
        ({"tickers": ["SIM-A"]}, 115, 240),
        ({"from": date(2024, 1, 1), "to": date(2024, 3, 29)}, 40, 16),  # too short to spare 80 days
        ({"from": date(2022, 1, 1)}, 559, 189),
    ],
)
def test_the_cpu_studys_holdout_grows_to_reach_a_verdict_where_the_window_allows(
    home, changes, search, holdout
):
    plan = plan_study(Workspace.from_environment().store, StudyRequest(changes=changes))
    assert [len(sessions(plan.market, days)) for days in (plan.split.search, plan.holdout)] == [
        search,
        holdout,
    ]


def test_a_study_simulates_its_own_market_only_where_the_workspace_has_none(home, tmp_path):
    request = StudyRequest(definition=built_in_study(gpu=True))
    empty, filled = Workspace(tmp_path, tmp_path).store, Workspace.from_environment().store
    assert [len(plan_study(store, request).market.tickers) for store in (empty, filled)] == [50, 3]
    assert [store.simulation() for store in (empty, filled)] == [("tangled", 0), ("planted", 0)]


def test_the_shipped_backtest_gives_one_table_of_each_stock_alone(cli, shared_data):
    definition, tickers = ROOT / "backtests" / "tech-2024.toml", ("AAPL", "GOOGL", "AMZN")
    for ticker in tickers:
        ran = cli("backtest", definition)
        assert (ran.status, ticker in ran.err, "decisions from" in ran.err) == (2, True, False)
        cli(f"data import --kind prices --ticker {ticker}", shared_data / "prices" / f"{ticker}.csv")
    ran = cli("backtest --set schedule.every=30 --set costs.fee_bps=0 --set costs.slippage_bps=0", definition)
    rows = {
        tuple(line.split()[:2]): line.split()[2] for line in ran.out.splitlines() if line.startswith(tickers)
    }
    assert list(rows) == [(ticker, name) for ticker in tickers for name in ("desk", "single", "vote", *RULES)]
    held = [float(rows[ticker, "buy-and-hold"]) for ticker in tickers]
    assert held == pytest.approx([-8.26, 8.94, 19.03], abs=0.05)
    assert ran.out.count("No training cut-off is known") == 1


def test_a_study_warns_of_a_role_whose_model_fails_the_exam(cli, small, use_model):
    use_model(lambda name: (Contrary if name == "smollm2-360m" else WordCounter)(name))
    warnings = [line for line in cli(small(), "--trials", 1).err.splitlines() if "fails the exam" in line]
    assert "warning: smollm2-360m fails the exam as facilitator, trader." in warnings[-1]
    assert not any("reviewer" in line for line in warnings)
