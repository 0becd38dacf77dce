import sqlite3

import pandas as pd
import pytest

from local_agents.backtest.metrics import Metrics
from local_agents.errors import BadInputError, LocalAgentsError
from local_agents.tune.definition import StudyDefinition, split_sessions
from local_agents.tune.importance import effects, importance
from local_agents.tune.search import search
from local_agents.tune.trial import Trial, TrialState, choose, pareto_front

SPACE = {"debate.rounds": [0, 1, 2, 3], "review.rounds": [0, 1, 2], "routing.debate": ["quick", "deep"]}


def trial(number, sharpe, ar=10.0, mdd=5.0, steadiness=0.0, tokens=100, missing_entries=0, params=None):
    return Trial(
        number=number,
        params=params or {},
        metrics=Metrics(cr=1, ar=ar, mdd=mdd, sharpe=sharpe, calmar=None, trades=1),
        steadiness=steadiness,
        violations={"entries": missing_entries},
        entries=1,
        outcomes={},
        nominal_tokens=tokens,
        turnover=1,
        exposure=0.5,
        returns=(0.01,),
    )


def evaluate(number, params):
    return trial(number, params["debate.rounds"] or None, ar=-params["review.rounds"], params=params)


def run(folder, evaluate=evaluate, **definition):
    return search(StudyDefinition(**{"space": SPACE} | definition), folder, evaluate, lambda trial: None)


def test_twenty_trials_over_four_settings_are_four_evaluations(tmp_path):
    trials = run(tmp_path, trials=20, space={"debate": {"rounds": [1, 2]}, "review": {"rounds": [0, 1]}})
    assert sorted(tuple(each.params.values()) for each in trials) == [(1, 0), (1, 1), (2, 0), (2, 1)]


@pytest.mark.parametrize("killed_at", [0, 5, 11])
def test_a_killed_study_resumes_to_the_unbroken_result(tmp_path, killed_at):
    evaluated = []

    def dying(number, params):
        evaluated.append(number)
        if evaluated == list(range(killed_at + 1)):
            raise KeyboardInterrupt
        return evaluate(number, params)

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "broken", dying, trials=13)
    assert run(tmp_path / "broken", dying, trials=13) == run(tmp_path / "whole", trials=13)
    assert evaluated == [*range(killed_at + 1), *range(killed_at, 13)]


def test_a_space_is_searched_to_its_end_without_values_that_clash(tmp_path):
    space = {"analysts.weights.news": [0, 1], "analysts.own.x.tools": [["trend"], ["trend", "volume"]]}
    clash = {"analysts.weights.news": 0, "analysts.own.x.tools": ("trend",)}

    def study():
        definition, score = (
            StudyDefinition(space=space),
            lambda number, params: trial(number, 1, params=params),
        )
        return search(definition, tmp_path, score, lambda trial: None, lambda params: params != clash)

    trials = study()
    assert sorted(tuple(each.params.values()) for each in trials) == [
        (0, ("trend", "volume")),
        (1, ("trend",)),
        (1, ("trend", "volume")),
    ]
    assert study() == trials


def test_importance_finds_the_one_setting_that_moves_sharpe(tmp_path):
    definition = StudyDefinition(space=SPACE)
    shares = importance(definition, run(tmp_path, trials=12))
    assert next(iter(shares)) == "debate.rounds"
    assert shares["debate.rounds"] > 0.8
    flat = [trial(each.number, 1, params=each.params) for each in run(tmp_path, trials=12)]
    assert importance(definition, flat) == {}


def test_a_setting_is_idle_only_if_every_decision_is_known_to_be_the_same():
    space = {name: [0, 1] for name in ("idle", "order", "trigger", "uncached")} | {"fixed": [0]}

    def rule(params):
        rulings = {"monday": params["order"], "tuesday": None if params["uncached"] else "hold"}
        return rulings | ({"friday": None} if params["trigger"] else {})

    found = effects(StudyDefinition(space=space), dict.fromkeys(space, 0), rule)
    assert found == {"idle": "none", "order": "changed", "trigger": "changed", "uncached": "unknown"}


def test_each_fold_of_a_walk_forward_searches_up_to_a_gap_before_it():
    days = pd.bdate_range("2024-01-01", periods=50)
    places = [
        [
            days.get_loc(str(day))
            for window in (split.search, split.holdout)
            for day in (window.first, window.last)
        ]
        for split in split_sessions(days, holdout_share=0.3, gap=10, parts=3)
    ]
    assert places == [[0, 24, 35, 39], [0, 29, 40, 44], [0, 34, 45, 49]]


def test_the_seed_changes_the_search(tmp_path):
    assert run(tmp_path / "a", trials=3) != run(tmp_path / "b", trials=3, seed=1)


def test_a_running_newer_or_damaged_study_is_refused(tmp_path):
    with pytest.raises(LocalAgentsError, match="running already"):
        run(tmp_path, lambda number, params: run(tmp_path))
    with sqlite3.connect(tmp_path / "study.db") as database:
        database.execute("UPDATE study_user_attributes SET value_json = '99'")
    with pytest.raises(BadInputError, match="format 99"):
        run(tmp_path)
    (tmp_path / "study.db").write_text("damaged" * 100)
    with pytest.raises(LocalAgentsError, match="is damaged"):
        run(tmp_path)


def test_calmar_has_a_floor_under_its_drawdown():
    assert (trial(0, 1, ar=10, mdd=0.1).calmar, trial(0, 1, ar=10, mdd=20).calmar) == (2, 0.5)


def test_a_trial_that_hardly_trades_is_not_chosen_over_losers():
    idle, lucky, loser = (
        trial(0, None, missing_entries=5),
        trial(1, 9, missing_entries=1),
        trial(2, -2, ar=-9),
    )
    assert (idle.state, lucky.state) == (TrialState.INFEASIBLE, TrialState.INFEASIBLE)
    assert choose([idle, lucky, loser]) == loser
    assert choose([idle, lucky]) is None


def test_the_choice_is_the_steadiest_point_of_the_front_then_the_cheapest():
    trials = [
        trial(0, 3.0, ar=10, steadiness=0.5),
        trial(1, 2.0, ar=20, steadiness=1.02, tokens=200),
        trial(2, 1.0, ar=30, steadiness=0.98, tokens=150),
        trial(3, 1.0, ar=10, steadiness=5.0),
    ]
    assert (pareto_front(trials), choose(trials)) == (trials[:3], trials[2])


def test_the_gap_lies_between_search_and_holdout():
    days = pd.bdate_range("2024-01-01", periods=50)
    (split,) = split_sessions(days, holdout_share=0.3, gap=10)
    assert (split.search.first, split.search.last) == (days[0].date(), days[24].date())
    assert (split.holdout.first, split.holdout.last) == (days[35].date(), days[49].date())
    with pytest.raises(BadInputError, match="25 trading days"):
        split_sessions(days[:25], holdout_share=0.3, gap=10)
