"""What a study's runs say at first sight: their times, the reason for the choice, and the way in."""

from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from local_agents.llm.model import Usage
from local_agents.tracking.store import Entry, Experiment
from local_agents.tracking.study_log import open_study
from local_agents.tracking.ui import ways_in
from tests.tracking.saved_views import runs_shown
from tests.tune.test_tune import SMALL

SPACE = "debate.rounds = [0, 1]\ndebate.consensus = [0.5, 0.55]"
NOON = datetime(2025, 1, 1, 12, tzinfo=UTC)
NOON_MS, MINUTE_MS = 1_735_732_800_000, 60_000
DESCRIPTION = "mlflow.note.content"


@pytest.fixture
def minutes(monkeypatch):
    """The backtests' clock moves a minute whenever it is read, so each takes one."""
    ticks = count()

    class Clock(datetime):
        @classmethod
        def now(cls, tz=None):
            return NOON + timedelta(minutes=next(ticks))

    for module in ("backtest.run", "app.signal", "app.decide"):
        monkeypatch.setattr(f"local_agents.{module}.datetime", Clock)


def runs_of(home, study="studies"):
    experiment = Experiment(home / "mlruns", study)
    return {
        run.info.run_name.partition(" of ")[0]: run
        for run in experiment.connection.client.search_runs([experiment.id])
    }


def times_of(runs):
    return {name: (run.info.start_time, run.info.end_time) for name, run in runs.items()}


def test_runs_keep_the_times_of_their_backtests_through_a_resume_a_rerun_and_a_new_store(
    cli, home, minutes, monkeypatch, tmp_path
):
    (home / "small.toml").write_text(SMALL + SPACE)
    cli("tune small.toml --trials 2")
    before = times_of(runs_of(home))
    assert cli("tune small.toml").status == 0
    runs = runs_of(home)
    times = times_of(runs)
    children = {name: times[name] for name, run in runs.items() if run.data.tags["kind"] != "study"}
    assert {end - start for start, end in children.values()} == {MINUTE_MS}
    starts = [times[f"trial {number}"][0] for number in range(4)]
    assert NOON_MS <= starts[0] < starts[1] < before["macd baseline"][0] < starts[2] < starts[3]
    assert times["trial 1"] == before["trial 1"]

    assert cli("tune small.toml").status == 0
    assert times_of(runs_of(home)) == times

    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path / 'other.db'}")
    assert cli("tune small.toml").status == 0
    assert [times_of(runs_of(home))[f"trial {number}"][0] for number in range(4)] == starts


@pytest.mark.parametrize(
    ("command", "experiment"),
    [
        ("backtest SIM-A --strategy macd --from 2024-11-01", "backtests"),
        ("signal --from 2024-11-01", "backtests"),
        ("decide SIM-A", "decisions"),
    ],
)
def test_a_run_lasts_as_long_as_its_work(cli, home, minutes, command, experiment):
    cli(command)
    assert [*times_of(runs_of(home, experiment)).values()] == [(NOON_MS, NOON_MS + MINUTE_MS)]


def test_a_half_logged_run_is_finished_at_the_end_that_it_first_had(home, monkeypatch):
    def lasting(first, last):
        return lambda: Entry(wall_time=(NOON + timedelta(minutes=first), NOON + timedelta(minutes=last)))

    with (
        pytest.raises(TypeError),
        open_study(home / "mlruns", "s", "", {}, Usage()) as log,
        monkeypatch.context() as patch,
    ):
        patch.setattr(Experiment, "log", None)
        log.add_child("holdout", "holdout", lasting(0, 1))
    with open_study(home / "mlruns", "s", "", {}, Usage()) as log:
        log.add_child("holdout", "holdout", lasting(60, 62))
    assert times_of(runs_of(home))["holdout"] == (NOON_MS, NOON_MS + MINUTE_MS)


def test_the_chosen_trial_and_its_study_say_why_and_no_other_run_does(cli, home):
    (home / "small.toml").write_text(SMALL + SPACE)
    cli("tune small.toml --trials 1")
    study = cli("tune small.toml --json").json
    runs = {run.info.run_id: run.data.tags for run in runs_of(home).values()}
    (chosen,) = (run_id for run_id, tags in runs.items() if tags.get("chosen") == "true")
    why = runs[chosen]["why_chosen"]
    assert "4 trials" in why and f"trial {study['best']['number']}" in why.lower()
    for tag in ("why_chosen", DESCRIPTION):
        explained = {run_id: tags[tag] for run_id, tags in runs.items() if tag in tags}
        assert explained == {chosen: why, study["run_id"]: why}


def test_a_reason_leaves_with_the_choice_and_a_description_that_the_user_wrote_stays(home):
    def choose(name):
        with open_study(home / "mlruns", "s", "", {}, Usage()) as log:
            for each in "ab":
                log.add_child(each, each, Entry)
            log.explain_children({}, {name: f"{name} won"})
        runs = runs_of(home)
        return [runs[each].data.tags.get(tag) for each in "ab" for tag in ("why_chosen", DESCRIPTION)]

    assert choose("a") == ["a won", "a won", None, None]
    assert choose("b") == [None, None, "b won", "b won"]
    Experiment(home / "mlruns", "studies").log(
        runs_of(home)["b"].info.run_id, Entry(tags={DESCRIPTION: "mine"})
    )
    assert choose("a") == ["a won", "a won", None, "mine"]
    assert choose("b") == [None, None, "b won", "mine"]


def test_the_first_link_has_the_last_fold_of_the_latest_study_and_an_earlier_one_follows(cli, home):
    assert [*ways_in(home / "mlruns")] == ["all studies", "all backtests", "all decisions"]
    (home / "early.toml").write_text(SMALL + SPACE)
    (home / "late.toml").write_text("walk_forward = true" + SMALL + SPACE)
    early, late = (cli(f"tune {name}.toml --trials 2 --json").json for name in ("early", "late"))
    latest, holdout, earlier, *_ = ways_in(home / "mlruns").values()
    for path, search in ((latest, late["walk_forward"][-1]), (earlier, early)):
        shown = runs_shown(home, path)[1]
        assert {run.params["to"] for run in shown} == {search["search"]["to"]}
        assert sorted(run.metrics["cr"] for run in shown) == sorted(
            each["metrics"]["cr"] for each in search["trials"]
        )
    assert {run.tags.get("baseline"): run.metrics["holdout.cr"] for run in runs_shown(home, holdout)[1]} == {
        name: each["metrics"]["cr"] for name, each in {**late["baselines"], None: late["holdout"]}.items()
    }
