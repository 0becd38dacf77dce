import pytest

from local_agents.desk.coordinator import MOST_ROUNDS, Move, RuleCoordinator
from local_agents.desk.decision import Outcome
from local_agents.desk.roles import Role, Stage
from tests.desk.scripted_desk import last_round, news_view, run, settings_of, steps_of

DEMANDING = {
    "coordinator": {"extra_rounds": 2, "escalate": True, "high_volatility": 100},
    "routing": {"debate": "quick", "trader": "quick"},
    "debate": {"judge_weight": 1},
    "analysts": {"evidence_tokens": 10},
}


@pytest.mark.parametrize(
    ("settings", "hard"),
    [
        ({"coordinator.disagreement": 0.4}, False),
        ({"coordinator.disagreement": 0.3}, True),
        ({"coordinator.high_volatility": 0}, True),
    ],
)
def test_a_hard_case_gets_more_rounds_and_the_deep_model(planted, settings, hard):
    # The news analyst's stance is 0.2, and the technical one's just over a half.
    losses = ((0, f"Quorvane Systems loses lot{n}") for n in range(9))
    decision = run(news_view(planted, *losses), DEMANDING | settings, reading=0.2)
    later = {step.model for step in decision.steps if Stage.of(step.role) is not Stage.ANALYSTS}
    assert (last_round(decision, Role.FACILITATOR), later) == ((3, {"deep"}) if hard else (1, {"quick"}))
    assert len(decision.notes) == hard


def test_a_decision_stops_at_the_first_stage_past_its_budget(view):
    whole = run(view, {"debate.min_rounds": 2})
    endings = set()
    for budget in range(
        sum(step.tokens for step in whole.steps if step.stage is Stage.ANALYSTS) - 10,
        whole.nominal_tokens,
        20,
    ):
        decision = run(view, {"debate.min_rounds": 2, "coordinator.token_budget": budget})
        last = decision.steps[-1]
        stage = (last.stage, last.round)
        assert sum(step.tokens for step in decision.steps if (step.stage, step.round) != stage) <= budget
        if last.role != Role.FUND_MANAGER:
            assert (decision.outcome, decision.order) == (Outcome.NO_CONSENSUS, None)
            assert decision.reason.startswith(f"The decision passed its budget of {budget} tokens. The lean")
        endings.add(stage)
    assert len(endings) >= 5


def test_past_its_budget_the_vote_decides_with_no_further_call(view):
    decision = run(view, {"coordinator.token_budget": 1, "debate.on_deadlock": "vote"})
    assert (decision.outcome, decision.order.side) == (Outcome.TRADE, "long")
    assert {Stage.of(step.role) for step in decision.steps} == {Stage.ANALYSTS}


def test_the_time_limit_acts_only_on_a_timed_desk(view):
    hurried = {"coordinator.time_limit": 1e-9}
    assert run(view, hurried).outcome is Outcome.TRADE
    assert "passed its limit" in run(view, hurried, desk={"timed": True}).reason


def coordinated(view, move, **script):
    class Stubborn(RuleCoordinator):
        def move(self, state):
            return move

    stubborn = Stubborn(settings_of().debate, settings_of().coordinator)
    return run(
        view, {"analysts.stories": 0, "analysts.evidence_tokens": 10}, {"coordinator": stubborn}, **script
    )


def test_another_policy_can_stand_aside(view):
    decision = coordinated(view, Move.STAND_ASIDE)
    assert (decision.outcome, steps_of(decision, Role.BULL)) == (Outcome.NO_CONSENSUS, [])


@pytest.mark.parametrize(("stories", "outcome"), [(40, Outcome.NO_CONSENSUS), (3, Outcome.TRADE)])
def test_no_policy_can_debate_for_ever_or_past_the_last_new_fact(planted, stories, outcome):
    view = news_view(planted, *((0, f"Quorvane Systems wins lot{n}") for n in range(stories)))
    decision = coordinated(view, Move.ARGUE)
    assert (decision.outcome, last_round(decision, Role.BULL) == MOST_ROUNDS) == (outcome, stories == 40)
